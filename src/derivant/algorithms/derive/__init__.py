"""From a model to the page of an algorithm, and its scheme. Nothing here is trusted: the kernel proves each line."""
