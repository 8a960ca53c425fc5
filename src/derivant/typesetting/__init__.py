"""Formulas, set for LaTeX, MathML and a terminal at once."""
