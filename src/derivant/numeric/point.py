"""The arguments of one call, checked against the declared shapes, with the dimensions that they fix."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from derivant.errors import ShapeError
from derivant.notation import ONE, Expr
from derivant.notation.ops import describe, rational, terms_of
from derivant.numeric.arguments import Array, Converted, Number, Values, as_number, common_shape, select, to_float
from derivant.numeric.labels import labelled_axes, require_aligned


@dataclass
class Point:
    """Scalars may be arrays that broadcast, and then it is many points. A vector is a matrix of one column."""

    scalars: Values
    matrices: Mapping[str, Array] = field(default_factory=dict)
    given: Mapping[str, object] = field(default_factory=dict)  # the arguments as they were passed
    cache: dict[object, Any] = field(default_factory=dict)  # of what depends on the matrices alone

    @property
    def shape(self) -> tuple[int, ...]:
        return common_shape(self.scalars)

    @property
    def arrays(self) -> frozenset[str]:
        """The scalars that differ from point to point."""
        return frozenset(name for name, value in self.scalars.items() if isinstance(value, np.ndarray))

    @property
    def values(self) -> dict[str, Number]:
        return {**self.scalars, **self.matrices}

    @cached_property
    def floats(self) -> dict[str, Any]:
        """Every value, rounded if it was given as a fraction."""
        for name, matrix in self.matrices.items():
            if (name, float) not in self.cache:
                self.cache[name, float] = _rounded(matrix)
        matrices = {name: self.cache[name, float] for name in self.matrices}
        return {name: _rounded(value) for name, value in self.scalars.items()} | matrices

    @property
    def exact(self) -> list[str]:
        """The values that hold a fraction or a large integer, which no float equals."""
        return [
            name
            for name, value in self.values.items()
            if type(value) is not float and np.asarray(value).dtype == object
        ]

    def is_finite(self) -> bool:
        """Whether all is finite that the points share."""
        for name in self.matrices.keys() - self.cache.keys():
            self.cache[name] = np.isfinite([self.floats[name].min(initial=0), self.floats[name].max(initial=0)]).all()
        singles = (value for value in self.scalars.values() if not isinstance(value, np.ndarray))
        return all(self.cache[name] for name in self.matrices) and all(abs(value) < np.inf for value in singles)

    def with_scalars(self, scalars: Values) -> Point:
        return Point(scalars, self.matrices, self.given, self.cache)

    def where(self, places: Any) -> Point:
        """The points at a mask or at indices. Those of one place make single numbers."""
        chosen = select(self.scalars, self.shape, places)
        return self.with_scalars({name: float(x) if isinstance(x, float) else x for name, x in chosen.items()})

    def flat(self) -> Point:
        return self if len(shape := self.shape) < 2 else self.where(np.ones(shape, bool))

    def changed(self, values: Values) -> Point:
        groups = self.scalars, self.matrices
        scalars, matrices = ({name: values.get(name, value) for name, value in group.items()} for group in groups)
        return Point(scalars, matrices)

    def about(self, names: frozenset[str]) -> Point:
        scalars = {name: value for name, value in self.scalars.items() if name in names}
        matrices = self.matrices and {name: value for name, value in self.matrices.items() if name in names}
        return Point(scalars, matrices, self.given, self.cache)


def _rounded(value: Number) -> Any:
    return value.astype(float, copy=False) if isinstance(value, np.ndarray) else to_float(value)


def read_point(arguments: Mapping[str, object], shaped: Mapping[str, Expr]) -> Point:
    """`shaped` has the symbols of the arguments that are not scalars."""
    given = {name: as_number(name, value) for name, value in arguments.items()}
    matrices = {name: _matrix(shaped[name], np.asarray(value)) for name, value in given.items() if name in shaped}
    scalars = {name: value for name, value in given.items() if name not in shaped}
    if matrices:
        scalars |= _dimensions([shaped[name] for name in matrices], matrices, scalars)
    require_aligned(labelled_axes(arguments, shaped))
    nearest: dict[object, Any] = {
        (name, float): value.nearest.reshape(matrix.shape)
        for name, matrix in matrices.items()
        if isinstance(value := arguments[name], Converted)
    }
    return Point(scalars, matrices, arguments, nearest)


def _matrix(declared: Expr, value: Array) -> Array:
    if value.ndim < 2 and not declared.plates and ONE in (declared.rows, declared.cols):
        return value.reshape((-1, 1) if declared.is_vector else (1, -1))
    if declared.is_vector and value.ndim == len(declared.axes):
        return value[..., None]
    if value.ndim != len(declared.args):
        wanted = f"a {len(declared.axes)}-D array"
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
