"""The formula tree, its shapes, declarations, and the ways in and out: text and SymPy."""

# The tree's operators need the constructors, so the tree is always loaded first.
from derivant.notation.tree import Expr

__all__ = ["Expr"]
