"""Sums whose terms only compare their index with an outer one, split there, so that they become running totals."""

from __future__ import annotations

from derivant.notation import ONE, ZERO, Expr, ops
from derivant.notation.build import minus
from derivant.notation.rewrite import at, transform


def split_at_indices(expr: Expr) -> Expr:
    """Inside a range over c, Σᵢ f(i, [i ≤ c]) is Σ_{i<c} f(i, 1) + f(c, 1) + Σ_{i>c} f(i, 0). So for a product."""

    def inside(outer: Expr) -> Expr:
        if not isinstance(outer, ops.Termwise) or not outer.body.has(ops.Indicator):
            return outer
        return outer.with_body(transform(outer.body, lambda part: _split(part, outer)))

    return transform(expr, inside) if expr.has(ops.Order) else expr


def _split(inner: Expr, outer: ops.Termwise) -> Expr:
    cut = outer.variable
    if not isinstance(inner, (ops.Sum, ops.Product)) or inner.shape or cut.name not in inner.free:
        return inner
    if (inner.lower, inner.upper) != (outer.lower, outer.upper) or inner.body.has(ops.Binder):
        return inner
    before, after = (_decided(inner.body, inner.variable, cut, side) for side in (-1, 1))
    if cut.name in before.free:
        return inner
    first = type(inner)(before, inner.variable, inner.lower, ops.Add(cut, minus(ONE)))
    last = type(inner)(after, inner.variable, ops.Add(cut, ONE), inner.upper)
    return (ops.Add if isinstance(inner, ops.Sum) else ops.Mul)(first, at(inner, cut), last)


def _decided(term: Expr, index: Expr, cut: Expr, side: int) -> Expr:
    """The term, where index - cut has this sign."""

    def decided(part: Expr) -> Expr:
        match part:
            case ops.Indicator([ops.Order(left, right) as test]) if {left, right} == {index, cut}:
                return ONE if (side if left is index else -side) in test.signs else ZERO
        return part

    return transform(term, decided)
