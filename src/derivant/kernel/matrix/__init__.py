"""Matrices: words in letters that do not commute, and blocks."""
