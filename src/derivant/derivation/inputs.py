"""What the public functions are given (text, SymPy, numbers or trees) as trees in one context."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

from derivant.bridge.python_numbers import from_number
from derivant.distributions.families import FAMILIES
from derivant.errors import NotationError
from derivant.notation import Expr, abbreviations, ops, symbols
from derivant.notation.context import Context
from derivant.notation.declarations import read_declaration
from derivant.notation.reader import read

if TYPE_CHECKING:
    from derivant.bridge.inward import SympyReader


class Understood(NamedTuple):
    exprs: list[Expr]
    context: Context
    symbols: dict[str, Any]  # the user's own SymPy symbols, by name


def understand(formulas: Sequence[object], assume: object = ()) -> Understood:
    """Read formulas under `assume`: a Context, or one or several declarations (text, SymPy relations or trees)."""
    context, assumptions = (assume, []) if isinstance(assume, Context) else (Context(), _listed(assume))
    given = (*formulas, *assumptions)
    if trees := [item for item in given if isinstance(item, Expr)]:
        for named in (*symbols(*trees), *abbreviations(*trees)):
            if named.args and named.name not in context.names:
                context = context.naming(named)
    reader = _sympy_reader([item for item in given if _is_sympy(item)], context)
    context = reader.context if reader else context

    for item in assumptions:
        if isinstance(item, str):
            context = read_declaration(item, context, FAMILIES)
        elif reader and _is_sympy(item):
            reader.context = context
            facts = reader.assumption(item)
            context = reader.context.assuming(*facts)
        elif isinstance(item, Expr) and isinstance(item, (ops.Relation, ops.Property, ops.Every)):
            context = context.assuming(item)
        else:
            raise NotationError(f"an assumption is text such as 'x > 0' or a SymPy relation, not {item!r}")

    converted: dict[int, Expr] = {}
    if reader:  # SymPy goes first, since it may give shapes to names that the text uses
        reader.context = context
        converted = {k: reader.read(item) for k, item in enumerate(formulas) if _is_sympy(item)}
        context = reader.context
    exprs = [converted.get(k) or _formula(item, context) for k, item in enumerate(formulas)]
    if reader:
        context = context.assuming(*reader.flags(*exprs, *context.facts))
    if not context.having(ops.IsRandom) and (moment := next((e for e in exprs if e.has(ops.Moment)), None)):
        raise NotationError(f"nothing in `{moment}` is random: declare what is, as in `random X, Y`")
    return Understood(exprs, context.with_dimensions_of(*exprs), reader.symbols if reader else {})


def _listed(assume: object) -> list[object]:
    if assume is None:
        return []
    several = isinstance(assume, Iterable) and not isinstance(assume, str) and not _is_sympy(assume)
    return list(assume) if several else [assume]  # type: ignore[call-overload]


def _is_sympy(item: object) -> bool:
    """Whoever holds a SymPy object has imported SymPy, so we need not."""
    sympy = None if isinstance(item, str) else sys.modules.get("sympy")
    return sympy is not None and isinstance(item, sympy.Basic | sympy.MatrixBase)


def _sympy_reader(values: list[object], context: Context) -> SympyReader | None:
    if not values:
        return None
    from derivant.bridge.inward import SympyReader

    return SympyReader(values, context)


def _formula(item: object, context: Context) -> Expr:
    if isinstance(item, str):
        return read(item, context, FAMILIES)
    if isinstance(item, Expr):
        return item
    if isinstance(item, bool):
        raise NotationError(f"Python has already reduced this to {item}: write the claim as text, or with sympy.Eq")
    if isinstance(item, Real | Decimal):
        return from_number(item)
    raise NotationError(f"a formula is text, a SymPy expression or a number, not {type(item).__name__}")
