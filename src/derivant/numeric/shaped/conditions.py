"""Whether a fact about vectors and matrices holds of the arguments."""

from __future__ import annotations

import operator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from derivant import balls
from derivant.errors import DomainError
from derivant.notation import Expr, ops
from derivant.notation.build import minus
from derivant.numeric.conditions import equality_for
from derivant.numeric.shaped.point import Point
from derivant.numeric.shaped.precise import holds
from derivant.numeric.shaped.quantity import CHEAP_WORK, Quantity
from derivant.numeric.shaped.structure import Array

_NEAR_MISS = 1e-6  # as of numbers that have been through float32
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Condition:
    def __init__(self, fact: Expr) -> None:
        self.fact = fact
        self._is_property = not isinstance(fact, (ops.Relation, ops.Every)) and fact.args[0].shape is not None
        self._inner = Condition(fact.body) if isinstance(fact, ops.Every) else None
        parts = (fact,) if self._is_property else fact.args[2:] if self._inner else fact.args
        self._sides = [Quantity(part) for part in parts]

    @cached_property
    def _gap(self) -> Quantity:
        """It tells apart sides that round to one float, as large integers do."""
        return Quantity(ops.Add(self.fact.args[0], minus(self.fact.args[1])))

    def fails(self, point: Point) -> Array:
        """One truth value, or one for each point if the fact mentions an array. A NaN fails nothing."""
        point = point.about(self.fact)
        if point.arrays and (self._inner or self._sides[0].expr.shape):
            return np.array([self.fails(point.at(place)) for place in range(point.count)], dtype=bool)
        if self._inner:
            return np.asarray(self._inner.fails(self._over_indices(point)).any())
        if self._is_property:
            return self._lacks_property(point)
        left, right = self._sides[0](point), self._sides[-1](point)
        if (
            self.fact.op in (*_ORDERS, "!=")
            and point.rounded
            and not self.fact.has(ops.Infinity)
            and np.any(left == right)
        ):
            left, right = np.where(left == right, self._gap(point), left), np.where(left == right, 0.0, right)
        known = ~np.isnan(left) & ~np.isnan(right)
        if self.fact.op in _ORDERS:
            failed = known & ~_ORDERS[self.fact.op](left, right)
            is_computed = any(
                side.expr.free and not isinstance(side.expr, (ops.Symbol, ops.Entry)) for side in self._sides
            )
            if isinstance(self.fact, (ops.AtMost, ops.AtLeast)) and is_computed and failed.any():
                failed = failed & ~self._are_equal(left, right, point)
            return np.asarray(failed)
        if isinstance(self.fact, ops.Unequal):
            return np.asarray(np.all(left == right) if self._sides[0].expr.shape else left == right)
        if isinstance(self.fact, ops.Equal):
            unequal = known & ~self._are_equal(left, right, point)
            return np.asarray(unequal.any() if self._sides[0].expr.shape else unequal)
        return np.asarray(known & (left != np.floor(left)) if isinstance(self.fact, ops.IsInteger) else left != right)

    def _are_equal(self, left: Array, right: Array, point: Point) -> Array:
        return np.isclose(left, right, rtol=equality_for(self.fact, point.given), atol=0)

    def is_tight(self, point: Point) -> Array:
        """Where a strict inequality fails only just, its sides being equal; of many, where all that fail do so."""
        if self._inner is None:
            return np.asarray(
                isinstance(self.fact, (ops.Less, ops.Greater)) and self._sides[0](point) == self._sides[1](point)
            )
        if (point := point.about(self.fact)).arrays:
            return np.array([self.is_tight(point.at(place)) for place in range(point.count)], dtype=bool)
        indices = self._over_indices(point)
        failed = self._inner.fails(indices)
        return np.asarray(failed.any() and not np.any(failed & ~self._inner.is_tight(indices)))

    def refuse_near_miss(self, point: Point) -> None:
        """A point that is off an equation of the support by a hair was meant to be on it, and 0 would mislead."""
        if isinstance(self.fact, ops.Equal) and not point.arrays:
            left, right = (side(point) for side in self._sides)
            if np.allclose(left, right, rtol=_NEAR_MISS, atol=0):
                raise DomainError(f"`{self.fact}` nearly holds, but {self._example(point)}: rescale the point")

    def require(self, point: Point) -> None:
        if (failed := self.fails(point)).any():
            example = self._example(point.at(int(np.argmax(failed))) if point.arrays and failed.ndim else point)
            raise DomainError(f"the condition `{self.fact}` does not hold{f': {example}' * bool(example)}")

    def _example(self, point: Point) -> str:
        if self._inner:
            indices = self._over_indices(point)
            place, index = int(np.argmax(self._inner.fails(indices))), self.fact.args[1].name
            return f"{self._inner._example(indices.at(place))} at {index} = {indices.arrays[index][place]:g}"
        sides = [side for side in self._sides if side.expr.free and side.expr.shape is None and not self._is_property]
        return " and ".join(f"{side.expr} is {float(side(point))!r}" for side in sides)

    def _over_indices(self, point: Point) -> Point:
        lower, upper = (float(side(point)) for side in self._sides)
        indices, name = np.arange(lower, upper + 1), self.fact.args[1].name
        numbers = {key: value for key, value in point.numbers.items() if key != name}
        return replace(point, numbers=numbers, arrays={name: indices})

    def _lacks_property(self, point: Point) -> Array:
        if not point.is_finite():
            return np.asarray(False)
        quantity = self._sides[0]
        try:
            lacks = np.asarray(quantity.in_floats(point) == 0)
        except np.linalg.LinAlgError:
            lacks = quantity.filled(point, True)
        if isinstance(
            self.fact, (ops.IsDefinite, ops.IsSymmetric)
        ):  # a computed matrix may have lost the property to rounding
            with suppress(balls.NoValue):
                for place in np.flatnonzero(lacks).tolist():
                    lacks.flat[place] = not holds(quantity.expr, point.at(place), CHEAP_WORK)
        return lacks
