"""Rigorous real numbers and matrices: exact fractions while possible, and otherwise balls around the value."""
