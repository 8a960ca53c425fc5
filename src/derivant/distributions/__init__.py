"""The families of distributions, each declared once."""
