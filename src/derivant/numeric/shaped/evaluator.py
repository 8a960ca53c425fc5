"""A formula with vectors or matrices in it, as a function of keyword arguments."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import mpmath
import numpy as np

from derivant import balls
from derivant.errors import LimitError, ShapeError
from derivant.notation import Expr, ops, symbols, walk
from derivant.notation.context import Context
from derivant.notation.ops import describe, is_unsized
from derivant.notation.rewrite import transform
from derivant.numeric.arguments import check_names
from derivant.numeric.conditions import Conditions, is_about_scalars
from derivant.numeric.evaluator import density_facts, require_quantity
from derivant.numeric.log_space import outside_binders
from derivant.numeric.precise import checked_digits
from derivant.numeric.shaped.conditions import Condition
from derivant.numeric.shaped.gradients import without_derivatives
from derivant.numeric.shaped.point import Point, read_point
from derivant.numeric.shaped.precise import to_mpmath
from derivant.numeric.shaped.prepare import meaning
from derivant.numeric.shaped.quantity import MAX_WORK, Quantity
from derivant.numeric.shaped.structure import Array


class ShapedEvaluator:
    """The context's facts are conditions on the arguments. Where a fact in `support` fails, the result is 0.

    `accepts` names further arguments that may be passed: they are checked, and they may fix a dimension.
    """

    def __init__(
        self,
        expr: Expr,
        context: Context,
        *,
        log: bool = False,
        digits: int | None = None,
        support: Sequence[Expr] = (),
        accepts: Collection[str] = (),
    ) -> None:
        require_quantity(expr)
        if is_unsized(expr):
            raise ShapeError(f"nothing fixes the size of I in {expr}: write eye(n)")
        if log and expr.shape:
            raise ShapeError(f"log=True needs a scalar, not {describe(expr)}")
        self._remake = partial(ShapedEvaluator, expr, context, log=log, digits=digits, support=support, accepts=accepts)
        self._digits = checked_digits(digits)
        if not log and isinstance(expr, ops.Log) and isinstance(meaning(expr.argument), ops.Density):
            expr, log = expr.argument, True
        self._outside = -math.inf if log else 0.0
        conditions, membership = _requirements(expr)
        support = [*support, *membership]
        facts = [
            fact for fact in (*context.facts, *conditions) if not isinstance(fact, ops.IsRandom) and fact not in support
        ]
        self._scalar_conditions = Conditions(facts)
        self._conditions = [Condition(_plain(fact)) for fact in dict.fromkeys(facts) if not is_about_scalars(fact)]
        self._support = [Condition(_plain(fact)) for fact in dict.fromkeys(support)]
        self._quantity = Quantity(_plain(ops.Log(expr) if log else expr))
        self.source = self._quantity.program().source

        needed = symbols(expr, *support)
        declared = (*context.named, *symbols(*facts), *needed)
        self._shaped = {part.name: part for part in declared if isinstance(part, ops.Symbol) and part.shape}
        self._needed = [part.name for part in needed]
        sizes = frozenset[str]().union(*(size.free for part in needed for size in part.args))
        self._dimensions = expr.free & {name for part in walk(expr) for side in part.shape or () for name in side.free}
        self.arguments = tuple(name for name in self._needed if name not in sizes)
        self._sizes = frozenset[str]().union(*(size.free for part in self._shaped.values() for size in part.args))
        self._used = self._sizes.union(self._needed, self._shaped, *(fact.free for fact in context.facts))
        self._allowed = sizes.union(accepts, self._shaped, *(fact.free for fact in context.facts))

    def __call__(self, /, **given: Any) -> Any:
        check_names(given, [name for name in self.arguments if name not in self._sizes or name in given], self._allowed)
        point, shape = read_point({name: given[name] for name in given if name in self._used}, self._shaped)
        check_names(point.floats, self._needed, point.floats)
        if unknown := [name for name in self._dimensions if not np.isfinite(point.floats[name]).all()]:
            raise ShapeError(f"{unknown[0]} is a dimension, so it must be a positive integer")
        self._scalar_conditions.check(
            point.numbers | {name: a.reshape(shape) for name, a in point.arrays.items()}, given
        )
        for condition in self._conditions:
            if condition.fact.free <= point.floats.keys():
                condition.require(point)
        result = self._on_support(point)
        result = result.reshape(shape + result.shape[1:])
        return result if result.ndim else result.item()

    def __repr__(self) -> str:
        return f"<evaluator ({', '.join(self.arguments)}) -> {self._quantity.expr}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._remake, ()

    def _on_support(self, point: Point) -> Array:
        """At an end of its support a density takes its limit; where that reads 0·∞, the exponential decay wins."""
        inside, at_end = np.ones(point.count, dtype=bool), np.zeros(point.count, dtype=bool)
        for condition in self._support:
            if (fails := condition.fails(point)).any():
                condition.refuse_near_miss(point)
                at_end |= (tight := condition.is_tight(point))
                inside &= ~fails | tight
        result = self._filled(point)
        if inside.any():
            within = point.where(inside)
            result[inside] = self._quantity(within) if self._digits is None else self._to_digits(within, self._digits)
        if at_end.any():
            result[at_end & (result != result)] = self._outside
        return result

    def _filled(self, point: Point) -> Array:
        """The value outside the support, at every point."""
        cell = self._quantity.filled(replace(point, arrays={}), self._outside)
        cells = np.repeat(cell[None], point.count, axis=0)
        return cells if self._digits is None else np.frompyfunc(mpmath.mpf, 1, 1)(cells)

    def _to_digits(self, point: Point, digits: int) -> Array:
        bits = mpmath.libmp.dps_to_prec(digits) + 8
        result = self._filled(point)
        for place, cells in enumerate(result.reshape(len(result), -1)):
            try:
                value = self._quantity.in_balls(point.at(place), MAX_WORK, bits)
            except balls.OutOfReach as reason:
                raise LimitError(f"this cannot be evaluated to {digits} digits: {reason}") from None
            cells[:] = mpmath.mpf(value) if isinstance(value, float) else to_mpmath(value, bits)
        return result


def _requirements(expr: Expr) -> tuple[list[Expr], list[Expr]]:
    """As `density_facts`, with the densities under sums and products too."""
    required, support = density_facts(expr)
    factors = set(walk(expr, enter=lambda part: isinstance(part, (ops.Let, ops.Mul))))
    for part in outside_binders(expr):
        if isinstance(part, (ops.Sum, ops.Product, ops.Vector)) and part.has(ops.Density):
            needs, within = _requirements(part.body)
            required += [_for_each(fact, part) for fact in needs]
            if isinstance(part, ops.Product) and part in factors:
                support += [_for_each(fact, part) for fact in within]
    return required, support


def _for_each(fact: Expr, binder: Expr) -> Expr:
    return ops.Every(fact, *binder.args[1:]) if binder.args[1].name in fact.free else fact


def _plain(expr: Expr) -> Expr:
    """With densities and derivatives written out."""
    return without_derivatives(transform(expr, lambda part: part.formula if isinstance(part, ops.Density) else part))
