"""Rules of inference: each makes a theorem from others, which it is given or proves."""
