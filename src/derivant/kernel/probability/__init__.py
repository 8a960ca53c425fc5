"""Laws and Bayes' rule."""
