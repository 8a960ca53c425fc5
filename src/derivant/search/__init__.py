"""Search, none of which is trusted: for certificates that the kernel can check, and for counterexamples."""
