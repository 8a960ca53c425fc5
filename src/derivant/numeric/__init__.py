"""Formula to function: a guarded fast path in floats, and higher precision wherever the guard fails."""
