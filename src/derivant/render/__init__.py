"""Formulas and pages in LaTeX, Markdown, HTML, JSON and the terminal."""
