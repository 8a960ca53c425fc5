"""Abbreviations on a page: those made to fit a line, and the way an array's definition is shown."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from string import ascii_lowercase

from derivant.notation import ONE, Expr, abbreviations, ops, walk
from derivant.notation.build import let, symbol
from derivant.notation.rewrite import at, replace
from derivant.typesetting.printer import Printer
from derivant.typesetting.setter import Style

_SHORT_CELL = 4  # em


def shortened(formulas: Sequence[Expr], printer: Printer) -> dict[Expr, Expr]:
    """Each matrix or exponent too wide for the printer's room, which cannot be broken, with its parts named."""
    initials = {name[:1].lower() for name in printer.names}
    stem = next((letter for letter in "uwz" + ascii_lowercase if letter not in initials), "u")
    numbers = (k for k in count(1) if not {f"{stem}_{k}", f"{stem.upper()}_{k}"} & printer.names.keys())
    names: dict[Expr, Expr] = {}

    def named(part: Expr) -> Expr:
        if part not in names:
            names[part] = let(f"{stem.upper() if part.shape else stem}_{next(numbers)}", part)
        return names[part]

    short: dict[Expr, Expr] = {}
    for node in walk(*formulas, enter=lambda node: node.has(ops.Block, ops.Pow)):
        if isinstance(node, ops.Block) and printer.box(node, Style.DISPLAY).width > printer.room + 4:
            cells = (named(c) if printer.box(c, Style.INLINE).width > _SHORT_CELL else c for c in node.args)
            short[node] = node.with_args([*cells])
        elif isinstance(node, ops.Pow) and printer.box(node.exponent, Style.SCRIPT).width > printer.room:
            short[node] = ops.Pow(node.base, named(node.exponent))
    return short


def general_entries(formulas: Sequence[Expr]) -> dict[Expr, Expr]:
    """For each array that is defined index by index, the equation that defines its general entry, as N_k = ... does."""
    in_use, shown = frozenset[str]().union(*(formula.free for formula in formulas)), dict[Expr, Expr]()
    in_use -= {index.name for part in walk(*formulas) if isinstance(part, ops.Indexed) for index in _symbols(part)}
    for name in abbreviations(*formulas):
        part, indices = name.definition, list[Expr]()
        while isinstance(part, ops.Vector) and part.upper is not ONE:
            taken = in_use | name.free | {index.name for index in indices}
            if part.variable.name in taken:  # nor may the new index be one that the body binds
                taken |= {inner.name for inner in walk(part) if isinstance(inner, (ops.Symbol, ops.Let))}
            indices.append(symbol(ops.fresh_name(part.variable.name, taken, *"kjil")))
            part = at(part, indices[-1])
        if indices:
            shown[name] = unshadowed(ops.Equal(ops.indexed(name, *indices), part))
    return shown


def unshadowed(statement: Expr) -> Expr:
    """With another index for any sum whose own is also free in the statement, as in N_k / Σ_k N_k."""
    taken = {part.name for part in walk(statement) if isinstance(part, (ops.Symbol, ops.Let))}

    def renamed(part: Expr) -> Expr:
        if not isinstance(part, (ops.Sum, ops.Product)) or part.variable.name not in statement.free:
            return part
        index = symbol(ops.fresh_name("j", taken, *"lkm"))
        return type(part)(at(part, index), index, part.lower, part.upper)

    shadowing = [
        part for part in walk(statement, enter=lambda part: not isinstance(part, ops.Let)) if renamed(part) is not part
    ]
    return replace(statement, {part: renamed(part) for part in shadowing})


def _symbols(part: ops.Indexed) -> list[Expr]:
    return [index for index in part.indices if isinstance(index, ops.Symbol)]
