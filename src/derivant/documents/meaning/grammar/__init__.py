"""From the tokens of one formula to its tree."""
