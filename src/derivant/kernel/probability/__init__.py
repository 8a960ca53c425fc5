"""Expectations, laws and Bayes' rule."""
