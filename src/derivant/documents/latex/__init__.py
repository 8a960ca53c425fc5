"""LaTeX to tree: tokens, macros, brackets, the layout of a display, and the grammar of a formula."""
