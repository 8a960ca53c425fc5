"""The formula tree, its operators, declarations, and the way in from text."""

from derivant.notation import build, ops
from derivant.notation.ops.arithmetic import INFINITE, MINUS_INFINITY
from derivant.notation.tree import ANY_SIZE, INFINITY, ONE, PI, TWO, ZERO, Expr, Operand, abbreviations, symbols, walk

__all__ = ["ANY_SIZE", "INFINITE", "INFINITY", "MINUS_INFINITY", "ONE", "PI", "TWO", "ZERO"]
__all__ += ["Expr", "Operand", "abbreviations", "build", "ops", "symbols", "walk"]
