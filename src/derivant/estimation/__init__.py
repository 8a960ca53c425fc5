"""Estimators: the maximum of a log likelihood, parameter by parameter, and the information in the data."""
