"""From a model to the derivation of its posteriors, predictives and evidence."""
