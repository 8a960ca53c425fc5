"""Formulas with vectors, matrices and sums over data, compiled to factorisations, solves and reductions."""
