"""What the kernel asks for: how to evaluate an integral or a sum, and relations between matrices."""
