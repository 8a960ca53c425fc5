"""Chains of checked steps, and the public verbs that make them."""
