"""Distributions with numbers for their parameters."""
