"""Gibbs sampling, variational Bayes and EM: from a model to proved updates, and from those to a run."""
