"""Verdicts: the kernel's proof where there is one, otherwise what sampling finds."""
