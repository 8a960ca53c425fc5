"""From a scheme to a module of NumPy code. A run executes that module, so what runs is what `.code()` shows."""
