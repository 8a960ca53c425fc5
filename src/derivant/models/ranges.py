"""Ranges as a page shows them: one end on each side, and no condition that the others imply."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from derivant.derivation.derivation import Derivation
from derivant.models.joint import Range
from derivant.notation import INFINITY, MINUS_INFINITY, Expr, ops
from derivant.notation.context import Context
from derivant.notation.ops import rational
from derivant.proving.decide import prove_only

EXTREMES = (ops.Max, ops.Min, ops.Abs)


def holds(context: Context, fact: Expr) -> bool:
    """Whether a fact is proved, with no points left out."""
    values = [value for side in fact.args if (value := rational(side)) is not None]
    if len(values) == len(fact.args) and isinstance(fact, (ops.IsInteger, ops.Less, ops.Greater)):
        return (
            values[0].denominator == 1
            if isinstance(fact, ops.IsInteger)
            else values[isinstance(fact, ops.Greater)] < values[isinstance(fact, ops.Less)]
        )
    return fact in context.facts or ((verdict := prove_only(fact, context)) is not None and not verdict.provisos)


def not_implied(facts: Iterable[Expr], context: Context) -> list[Expr]:
    """The facts, less those that follow from the context and the ones that are kept."""
    kept = list(dict.fromkeys(facts))
    for fact in list(kept):
        others = [other for other in kept if other is not fact]
        if not isinstance(fact, ops.Every) and holds(context.assuming(*others), fact):
            kept = others
    return kept


def support(span: Range, derivation: Derivation) -> ops.Domain:
    lower = _extreme(ops.Max, span.lowers, derivation) if span.lowers else MINUS_INFINITY
    upper = _extreme(ops.Min, span.uppers, derivation) if span.uppers else INFINITY
    return (ops.Integers if span.discrete else ops.Simplex if span.on_simplex else ops.Interval)(lower, upper)


def _extreme(op: type[ops.Extreme], ends: Sequence[Expr], derivation: Derivation) -> Expr:
    kept = list(ends)
    for end in ends:
        others = [other for other in kept if other is not end]
        if any(
            holds(derivation.context, (ops.AtLeast if op is ops.Max else ops.AtMost)(other, end)) for other in others
        ):
            kept = others
    if len(kept) == 1:
        return kept[0]
    if op is ops.Max and len(kept) == 2 and kept[0] is -kept[1]:
        return ops.Abs(kept[isinstance(kept[0], ops.Neg)])
    with derivation.names.showing(derivation.names.varying):
        return derivation.names.abbreviate(op(*kept), "M" if op is ops.Max else "L", "c")
