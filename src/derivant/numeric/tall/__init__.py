"""Exact rewrites that bring formulas in long data within the reach of balls."""
