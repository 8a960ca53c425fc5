"""Expectations of random variables with laws."""
