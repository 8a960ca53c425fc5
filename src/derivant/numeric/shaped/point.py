"""The arguments of one call, checked against the declared shapes, with the dimensions that they fix."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from derivant.errors import ShapeError
from derivant.notation import ONE, Expr
from derivant.notation.ops import describe, rational, terms_of
from derivant.numeric.arguments import Number, as_number, common_shape, to_float
from derivant.numeric.labels import labelled_axes, require_aligned
from derivant.numeric.shaped.structure import Array


@dataclass(frozen=True)
class Point:
    """Matrices are 2-D, vectors too. The scalars given as arrays are broadcast together, and flattened."""

    matrices: dict[str, Number]
    numbers: dict[str, Number]
    arrays: dict[str, Number]
    cache: dict[object, Any] = field(default_factory=dict)  # of what depends on the matrices alone
    given: Mapping[str, object] = field(default_factory=dict)  # the arguments as they were passed

    @property
    def count(self) -> int:
        """How many points the arrays hold."""
        return next(map(len, self.arrays.values()), 1)

    @cached_property
    def floats(self) -> dict[str, Any]:
        """Every value, rounded if it was given as a fraction."""
        arrays = {name: np.asarray(array, dtype=float) for name, array in (self.matrices | self.arrays).items()}
        return arrays | {name: to_float(number) for name, number in self.numbers.items()}

    @cached_property
    def rounded(self) -> dict[str, Any]:
        """Of each value that `floats` has changed, where it has: at a fraction or at a large integer."""
        values = self.matrices | self.arrays | self.numbers
        exact = {name: value for name, value in values.items() if np.asarray(value).dtype == object}
        return {name: np.asarray(value != self.floats[name], dtype=bool) for name, value in exact.items()}

    def is_finite(self) -> bool:
        """Whether all is finite that the points share."""
        for name in self.matrices.keys() - self.cache.keys():
            self.cache[name] = np.isfinite([self.floats[name].min(initial=0), self.floats[name].max(initial=0)]).all()
        return all(self.cache[name] for name in self.matrices) and all(abs(x) < np.inf for x in self.numbers.values())

    def at(self, place: int) -> Point:
        fixed = {name: array.item(place) for name, array in self.arrays.items()}
        return replace(self, numbers=self.numbers | fixed, arrays={})

    def where(self, kept: Array) -> Point:
        return replace(self, arrays={name: array[kept] for name, array in self.arrays.items()})

    def changed(self, values: Mapping[str, Number]) -> Point:
        matrices, numbers, arrays = (
            {name: values.get(name, value) for name, value in group.items()}
            for group in (self.matrices, self.numbers, self.arrays)
        )
        return Point(matrices, numbers, arrays)

    def about(self, expr: Expr) -> Point:
        """Only what this formula mentions."""
        matrices, numbers, arrays = (
            {name: value for name, value in group.items() if name in expr.free}
            for group in (self.matrices, self.numbers, self.arrays)
        )
        return Point(matrices, numbers, arrays, self.cache, self.given)


def read_point(arguments: Mapping[str, object], shaped: Mapping[str, Expr]) -> tuple[Point, tuple[int, ...]]:
    """The point, and the shape that its scalars broadcast to."""
    given = {name: as_number(name, value) for name, value in arguments.items()}
    matrices = {name: _matrix(shaped[name], np.asarray(value)) for name, value in given.items() if name in shaped}
    scalars = {name: value for name, value in given.items() if name not in shaped}
    sizes = _dimensions([shaped[name] for name in matrices], matrices, scalars)
    shape = common_shape(scalars)
    require_aligned(labelled_axes(arguments, shaped))
    numbers = {name: value for name, value in scalars.items() if not np.ndim(value)} | sizes
    arrays = {name: np.broadcast_to(value, shape).ravel() for name, value in scalars.items() if np.ndim(value)}
    return Point(matrices, numbers, arrays, given=arguments), shape


def _matrix(declared: Expr, value: Array) -> Array:
    if value.ndim < 2 and ONE in (declared.rows, declared.cols):
        return value.reshape((-1, 1) if declared.is_vector else (1, -1))
    if value.ndim != 2:
        wanted = "a 1-D array" if declared.is_vector else "a 2-D array"
        raise ShapeError(f"{describe(declared)} must be {wanted}, not one of shape {value.shape}")
    return value


def _dimensions(declared: Iterable[Expr], matrices: dict[str, Array], scalars: dict[str, Number]) -> dict[str, float]:
    """A size may be a sum, such as n + p; it fixes whichever of its terms is left unknown by the others."""
    sides = [(size, matrix, side) for matrix in declared for side, size in enumerate(matrix.args)]
    known: dict[str, tuple[float, str]] = {}
    for size, matrix, side in sorted(sides, key=lambda item: len(item[0].free)):
        actual = matrices[matrix.name].shape
        shown = f"{describe(matrix)} has shape {actual[:1] if matrix.is_vector and actual[1] == 1 else actual}"
        for name in size.free & scalars.keys() - known.keys():
            if np.ndim(scalars[name]):
                raise ShapeError(f"{name} is a dimension of {matrix}, so it cannot be an array")
            known[name] = float(scalars[name]), f"{name} = {float(scalars[name]):g} was given"
        unknown = [term for term in terms_of(size) if not term.free <= known.keys()]
        total = sum(float(rational(term) or known[term.name][0]) for term in terms_of(size) if term not in unknown)
        if len(set(unknown)) == 1:
            known[unknown[0].name] = (actual[side] - total) / len(unknown), shown
        elif not unknown and total != actual[side]:
            raise ShapeError(", but ".join([shown, *(known[name][1] for name in sorted(size.free))]))
    return {name: value for name, (value, _) in known.items()}
