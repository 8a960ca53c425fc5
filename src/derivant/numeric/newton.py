"""Newton's method for a maximum, on evaluators of the objective and of its first two derivatives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import Any

import numpy as np

from derivant.errors import DerivantError, DomainError, NotDerivedError, ShapeError
from derivant.notation import Expr, ops
from derivant.notation.context import Context
from derivant.numeric.evaluator import Evaluator

MAX_STEPS, MAX_HALVINGS, MAX_STARTS = 200, 60, 200
TOLERANCE = 1e-10  # of the last step, relative to each parameter or else to its standard error
ROUNDING = 1e-11  # of the objective, relatively


@dataclass(frozen=True)
class Newton:
    """Call it with the data by name. A value given for a parameter is where the iteration starts.

    It gives `wanted` at a point where the score vanishes and the Hessian is negative definite, or else raises.
    """

    objective: Evaluator
    score: Evaluator
    hessian: Evaluator
    parameters: Sequence[Expr]
    wanted: Expr
    context: Context

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(name for name in self.objective.arguments if all(name != x.name for x in self.parameters))

    def __call__(self, /, **given: Any) -> Any:
        data = {name: value for name, value in given.items() if all(name != x.name for x in self.parameters)}
        sizes = [np.size(given[x.name]) if x.name in given else self._size(x, data) for x in self.parameters]

        def at(point: Any) -> dict[str, Any]:
            parts = zip(self.parameters, np.split(point, np.cumsum(sizes)[:-1]), strict=True)
            return data | {x.name: part if x.shape else float(part[0]) for x, part in parts}

        def height(point: Any) -> float:
            with suppress(DomainError):
                return float(np.nan_to_num(self.objective(**at(point)), nan=-np.inf, neginf=-np.inf))
            return -np.inf

        point = max(islice(self._starts(given, sizes), MAX_STARTS), key=height)
        if np.ndim(level := self.objective(**at(point))):  # which raises if the data are at fault
            raise ShapeError("an estimate that is found by iteration takes one number for each scalar")
        for _ in range(MAX_STEPS):
            score, hessian = np.ravel(self.score(**at(point))), np.atleast_2d(self.hessian(**at(point)))
            if not (np.isfinite(score).all() and np.isfinite(hessian).all() and np.diag(hessian).all()):
                break
            step, errors, is_concave = _ascent(score, hessian)
            size = np.maximum(np.abs(point), np.minimum(errors, 1))
            if is_concave and (np.abs(step) <= TOLERANCE * size).all():
                return at(point + step)[self.wanted.name]
            floor = level - ROUNDING * abs(level)
            trials = (point + step / 2**k for k in range(MAX_HALVINGS))
            if (found := next(((p, h) for p in trials if (h := height(p)) >= floor), None)) is None:
                break
            point, level = found
        last = ", ".join(f"{x} = {np.round(at(point)[x.name], 6)}" for x in self.parameters)
        raise NotDerivedError(
            f"Newton's method did not converge, and stopped at {last}: these data may have no single maximum inside "
            "the range. To start elsewhere, pass each parameter a value"
        )

    def _size(self, x: Expr, data: Mapping[str, Any]) -> int:
        """The length of a vector, from a dimension that is given, or from an array that shares it."""
        if (length := ops.rational(x.rows)) is not None:
            return int(length)
        if x.rows.name in data:
            return int(data[x.rows.name])
        for array in self.context.named:
            if array.name in data and x.rows in array.axes and np.ndim(data[array.name]) == len(array.axes):
                return int(np.shape(data[array.name])[array.axes.index(x.rows)])
        raise DerivantError(f"nothing gives the length of {x}: pass {x.rows}")

    def _starts(self, given: Mapping[str, Any], sizes: Sequence[int]) -> Iterator[Any]:
        """Plain numbers, and the centre and the spread of the data."""
        plain = [0.0, 1.0, 0.5, -1.0, 3.0]
        for name in self.arguments:
            with suppress(KeyError, TypeError, ValueError):
                if (column := np.asarray(given[name], dtype=float)).ndim == 1 and column.size:
                    plain += [float(np.median(column)), float(np.std(column))]
        choices = [
            [np.ravel(given[x.name]).astype(float)] if x.name in given else [np.full(size, v) for v in plain]
            for x, size in zip(self.parameters, sizes, strict=True)
        ]
        level = ([each[k % len(each)] for each in choices] for k in range(len(plain)))
        return map(np.concatenate, chain(level, product(*choices)))


def _ascent(score: Any, hessian: Any) -> tuple[Any, Any, bool]:
    """Newton's step, with each curvature taken as negative so that it leads uphill; and the standard errors."""
    scale = 1 / np.sqrt(np.abs(np.diag(hessian)))
    curvatures, axes = np.linalg.eigh(-hessian * np.outer(scale, scale))
    floor = 1e-13 * np.abs(curvatures).max()
    inverse = (axes / np.maximum(np.abs(curvatures), floor)) @ axes.T * np.outer(scale, scale)
    return inverse @ score, np.sqrt(np.diag(inverse)), bool(curvatures.min() > floor)
