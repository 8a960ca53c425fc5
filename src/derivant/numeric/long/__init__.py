"""Long sums and vectors on whole arrays, in about 100 bits, for where floats cancel and balls are too slow."""
