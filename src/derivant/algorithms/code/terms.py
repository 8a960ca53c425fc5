"""Index notation: a term is a product of formulas' entries, summed over some axes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from derivant.algorithms.code.arrays import Array, Axis
from derivant.notation import Expr

Index = Axis | Array  # an axis, or an array of positions on one, from 0
Indices = Mapping[str, Index]  # by the name of each bound index


class Stored(NamedTuple):
    """A symbol's value. Its `axes` are in the symbol's order; the array may order them otherwise, or lack some."""

    array: Array
    axes: tuple[Axis, ...]


class Factor(NamedTuple):
    """The entry of a formula `at` its own axes."""

    expr: Expr
    at: tuple[Index, ...]
    indices: Indices
    divides: bool = False


@dataclass(frozen=True)
class Term:
    factors: tuple[Factor, ...] = ()
    summed: tuple[Axis, ...] = ()
    is_negative: bool = False
    equal: tuple[tuple[Index, Index], ...] = ()  # it is 0 unless these are equal

    def __mul__(self, other: Term) -> Term:
        sign = self.is_negative != other.is_negative
        return Term(self.factors + other.factors, self.summed + other.summed, sign, self.equal + other.equal)

    def with_index(self, old: Axis, new: Index) -> Term:
        def put(index: Index) -> Index:
            return new if index is old else index

        factors = tuple(
            Factor(expr, tuple(map(put, at)), {name: put(index) for name, index in indices.items()}, divides)
            for expr, at, indices, divides in self.factors
        )
        summed = tuple(axis for axis in self.summed if axis is not old)
        return Term(factors, summed, self.is_negative, tuple((put(a), put(b)) for a, b in self.equal))


def spanned(*indices: Index) -> set[Axis]:
    return {axis for index in indices for axis in ((index,) if isinstance(index, Axis) else index.axes)}


def axes_in(factor: Factor) -> set[Axis]:
    return spanned(*factor.at, *(index for name, index in factor.indices.items() if name in factor.expr.free))
