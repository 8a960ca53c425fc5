"""Parts of a formula held whole under passing names, so that normal forms do not multiply them out."""

from __future__ import annotations

from collections.abc import Callable

from derivant.errors import LimitError
from derivant.notation import Expr, abbreviations, ops, walk
from derivant.notation.build import let
from derivant.notation.context import Context
from derivant.notation.rewrite import replace, transform
from derivant.tactics.presenting import simplify, size

MAX_TERMS = 8  # a longer sum stands as it is: over one denominator it would grow exponentially


def is_statistic(part: Expr) -> bool:
    """Whether this is a scalar made of vectors or matrices, such as a sum of data or a quadratic form."""
    if part.shape or isinstance(part, (ops.Let, ops.Entry, ops.Density, ops.SumOverCounts)):
        return False
    over_data = isinstance(part, (ops.Sum, ops.Product)) and part.has(ops.Entry)
    return over_data or any(
        arg.shape or isinstance(arg, ops.Norm) for arg in part.args if not isinstance(part, ops.Integral)
    )


class Held:
    """`expr` is the formula with its statistics named, and `folded` all its names that are free of the variables."""

    def __init__(self, formula: Expr, *variables: Expr, chosen: Callable[[Expr], bool] = is_statistic) -> None:
        def is_held(part: Expr) -> bool:
            return (
                chosen(part)
                and not isinstance(part, ops.Derivative)
                and not any(x.name in part.free for x in variables)
            )

        def is_open(part: Expr) -> bool:
            return not (isinstance(part, (ops.Let, ops.Sum, ops.Product)) or is_held(part))

        parts = [part for part in walk(formula, enter=is_open) if is_held(part)]
        self._names = {part: let(f"held {k}", part) for k, part in enumerate(parts)}
        self.expr = replace(formula, self._names)
        fixed = (name for name in abbreviations(self.expr) if not any(x.name in name.free for x in variables))
        self.folded = frozenset(name for name in fixed if not name.has(ops.Block))

    def released(self, expr: Expr) -> Expr:
        names = set(self._names.values())
        return transform(expr, lambda part: part.definition if part in names else part) if names else expr


def tidy(expr: Expr, context: Context) -> Expr:
    """A scalar worked out with names, sums and matrix products kept whole, if that is clearly shorter."""
    if size(expr) <= 2 or expr.shape:
        return expr
    held = Held(expr)
    if any(len(ops.terms_of(part)) > MAX_TERMS for part in walk(held.expr, enter=lambda part: part not in held.folded)):
        return expr
    try:
        worked = held.released(simplify(held.expr, context, held.folded))
    except LimitError:  # a long sum stands as it is
        return expr
    return worked if held.expr is expr or size(worked) < 0.8 * size(expr) else expr
