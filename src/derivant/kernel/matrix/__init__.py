"""Matrices: words in letters that do not commute, determinants and definiteness."""
