"""A matrix or an exponent cannot be broken over lines, so where one is too wide its parts are given names."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from string import ascii_lowercase

from derivant.notation import Expr, ops, walk
from derivant.notation.build import let
from derivant.render.printer import Printer
from derivant.render.setter import Style

_SHORT_CELL = 4  # em


def shortened(formulas: Sequence[Expr], printer: Printer) -> dict[Expr, Expr]:
    """Each node too wide for this printer's room, and the same node with new abbreviations in it."""
    initials = {name[:1].lower() for name in printer.names}
    stem = next((letter for letter in "uwz" + ascii_lowercase if letter not in initials), "u")
    numbers = (k for k in count(1) if not {f"{stem}_{k}", f"{stem.upper()}_{k}"} & printer.names.keys())
    names: dict[Expr, Expr] = {}

    def named(part: Expr) -> Expr:
        if part not in names:
            names[part] = let(f"{stem.upper() if part.shape else stem}_{next(numbers)}", part)
        return names[part]

    short = {}
    for node in walk(*formulas, enter=lambda node: node.has(ops.Block, ops.Pow)):
        if isinstance(node, ops.Block) and printer.box(node, Style.DISPLAY).width > printer.room + 4:
            cells = (named(c) if printer.box(c, Style.INLINE).width > _SHORT_CELL else c for c in node.args)
            short[node] = node.with_args([*cells])
        elif isinstance(node, ops.Pow) and printer.box(node.exponent, Style.SCRIPT).width > printer.room:
            short[node] = ops.Pow(node.base, named(node.exponent))
    return short
