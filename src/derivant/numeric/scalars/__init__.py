"""Scalar formulas on floats and arrays of them, each point with a bound on its rounding error."""
