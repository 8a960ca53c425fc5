"""The guard: floats where a shadow run agrees with them, and balls where it does not."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np

from derivant import balls
from derivant.errors import DomainError, LimitError, ShapeError
from derivant.notation import ONE, Expr, ops
from derivant.numeric.shaped.association import from_the_right
from derivant.numeric.shaped.point import Point
from derivant.numeric.shaped.precise import FLOAT_BITS, enclose, to_floats
from derivant.numeric.shaped.program import Program
from derivant.numeric.shaped.shadow import NOISE, Shadow, shaken
from derivant.numeric.shaped.structure import Array, zeros

TOLERANCE = 1e-12  # on how far the shadow run moves, which is about 30 times the rounding error
HOPELESS = 1e-2
CHEAP_WORK, MAX_WORK = 200_000, 50_000_000  # steps in balls
_WORK_PER_ENTRY = 12  # of the arguments: enough for balls to pass over them a few times
_EXAGGERATION = NOISE / 2**-52  # of the rounding error by the shadow run
_NUDGE = 2.0**-30
_SMALL = 100_000  # entries in the arguments, up to which a second shadow run checks the first
_COPIES = {"symbol", "entry", "number", "oo", "neg", "T"}  # nothing is rounded in these
_FAILURES = (DomainError, ArithmeticError, np.linalg.LinAlgError)


class Quantity:
    """A formula without derivatives. It is compiled once for each choice of the scalars that come as arrays."""

    def __init__(self, expr: Expr) -> None:
        self.expr = expr
        self._programs: dict[frozenset[str], Program] = {}

    def program(self, arrays: frozenset[str] = frozenset()) -> Program:
        if arrays not in self._programs:
            self._programs[arrays] = Program(self.expr, arrays)
        return self._programs[arrays]

    def __call__(self, point: Point) -> Array:
        """The value, with a first axis for the points if the formula mentions an array."""
        point = point.about(self.expr)
        if self.expr.shape and point.arrays:
            return np.array([self(point.at(place)) for place in range(point.count)])
        failure = None
        try:
            result = self.in_floats(point)
        except _FAILURES as error:
            failure, result = error, self.filled(point, np.nan)
        if not point.is_finite() or (failure is None and self.expr.ops <= _COPIES):
            return result
        seeds = range(1 + (sum(matrix.size for matrix in point.matrices.values()) <= _SMALL))
        error_size = np.max([self._shadow_movement(result, point, seed) for seed in seeds], axis=0)
        doubtful = np.array(~(error_size <= TOLERANCE * np.abs(result)) | np.isinf(result))
        for name in point.arrays:
            doubtful &= np.isfinite(point.floats[name])
        if doubtful.any():
            self._mend(result, error_size, doubtful, point, failure)
        return result

    def in_floats(self, point: Point, modules: dict[str, Any] | None = None) -> Array:
        value = self.program(frozenset(point.arrays))(point.floats, modules)
        return np.array(np.broadcast_to(value, point.count) if point.arrays else value, dtype=float)

    @cached_property
    def _regrouped(self) -> Expr:
        """It makes large problems possible, and so would make the cheap attempt slow."""
        return from_the_right(self.expr)

    def in_balls(self, point: Point, work: float, bits: int = FLOAT_BITS) -> balls.Value:
        """Where a scalar function has no value, a float: an infinity or NaN. Raises balls.OutOfReach."""
        expr = self.expr if work <= CHEAP_WORK else self._regrouped
        try:
            return enclose(expr, point, work, bits)
        except (balls.Undefined, balls.Imprecise) as failure:
            part = failure.part or self.expr
            if self.expr.shape or isinstance(part, ops.Binder) or any(arg.shape for arg in part.args):
                raise DomainError(f"{part} has no value here: {failure}") from None
            if isinstance(failure, balls.Imprecise):
                raise balls.OutOfReach(str(failure)) from None
        with suppress(balls.Undefined, balls.Imprecise):
            value = enclose(expr, point, work, bits, past_poles=True)
            return float(value) if balls.is_infinite(value) else value
        return np.nan

    def filled(self, point: Point, value: Any) -> Array:
        """An array of the result's shape."""
        if self.expr.shape is None:
            return np.full(point.count if point.arrays else (), value)
        sides = [side for side in self.expr.shape if side is not ONE]
        if varying := [side for side in sides if not side.free <= point.numbers.keys()]:
            raise ShapeError(f"{varying[0]} is a dimension of the result, so it cannot be an array")
        shape = [int(balls.evaluate(side, point.about(side).numbers)) for side in sides]
        return np.full_like(zeros(shape[0], math.prod(shape[1:])), value).reshape(shape)

    def _shadow_movement(self, result: Array, point: Point, seed: int) -> Array:
        """An argument that no float equals has an error before any step is taken."""
        if point.rounded:
            noisy = {name: shaken(point.floats[name], 7 * k + 50 * seed, NOISE) for k, name in enumerate(point.rounded)}
            point = point.changed(
                {name: np.where(where, noisy[name], point.floats[name])[()] for name, where in point.rounded.items()}
            )
        return self._movement(result, point, Shadow([point.floats[name] for name in point.matrices], seed).modules())

    def _movement(self, result: Array, point: Point, modules: dict[str, Any] | None = None) -> Array:
        try:
            with np.errstate(all="ignore"):
                return np.asarray(np.abs(self.in_floats(point, modules) - result))
        except _FAILURES:
            return np.full(result.shape, np.nan)

    def _mend(self, result: Array, error: Array, doubtful: Array, point: Point, failure: Exception | None) -> None:
        """Balls if they are cheap; else floats, if their error is within the tolerance after all; else dearer balls.

        Where the data themselves allow floats no better, balls get time in proportion to the data and no more.
        """
        with suppress(balls.OutOfReach):
            return self._replace(result, doubtful, point, CHEAP_WORK)
        scale = np.abs(result)
        if self.expr.shape and (sure := scale[error < HOPELESS * scale]).size:  # some entries are near 0 by chance
            scale = np.fmax(scale, np.median(sure))
        doubtful &= ~(error <= _EXAGGERATION * TOLERANCE * scale) | np.isinf(result)
        if not doubtful.any():
            return None
        work = MAX_WORK
        if np.all((error <= np.minimum(self._sensitivity(result, point), HOPELESS * scale))[doubtful]):
            work = min(work, CHEAP_WORK + _WORK_PER_ENTRY * sum(map(np.size, point.floats.values())))
        try:
            return self._replace(result, doubtful, point, work)
        except balls.OutOfReach as reason:
            excuse = f"higher precision is out of reach, as {reason}"
        if isinstance(failure, DomainError):
            raise failure
        with np.errstate(all="ignore"):
            worst = np.max(np.asarray(error / scale)[doubtful])
        if not worst < HOPELESS:
            raise LimitError(f"floats give no correct digit of this formula (is a matrix singular?), and {excuse}")
        message = f"the result may have a relative error of {worst / _EXAGGERATION:.0e}: {excuse}"
        return warnings.warn(message, RuntimeWarning, stacklevel=5)

    def _replace(self, result: Array, doubtful: Array, point: Point, work: float) -> None:
        def floats(single: Point, work: float) -> list[float]:
            value = self.in_balls(single, work)
            return [value] if isinstance(value, float) else to_floats(value)

        places = np.flatnonzero(doubtful).tolist() if point.arrays else [0]
        found = np.ravel([floats(point.at(place), work / len(places)) for place in places])
        cells = places if point.arrays else slice(None)
        result.flat[cells] = np.where(np.isnan(found) & np.isinf(result.flat[cells]), result.flat[cells], found)

    def _sensitivity(self, result: Array, point: Point) -> Array:
        """How far a shadow run may move for the arguments' sake alone: by nudging them at random, and all one way.

        The nudge is far above the noise and is then scaled down, or the formula's own rounding would excuse itself.
        """
        movement = np.zeros(result.shape)
        nudges: list[Callable[[Any], Any]] = [partial(shaken, start=0, size=_NUDGE), partial(np.multiply, 1 + _NUDGE)]
        varied = [name for name, value in point.floats.items() if np.any(value != np.rint(value))]
        for nudge in nudges:
            movement += self._movement(result, point.changed({name: nudge(point.floats[name]) for name in varied}))
        return np.asarray(8 * NOISE / _NUDGE * (np.max(movement) if self.expr.shape else movement))
