"""Scalars: normal forms, special functions and signs."""
