"""Any formula at any point, guarded.

Scalars alone carry a bound on their rounding errors. Through matrices such a bound soon says nothing, so there floats
stand where a shadow run agrees with them, and balls take over where it does not.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import mpmath
import numpy as np
from flint import arb

from derivant import balls
from derivant.errors import DomainError, LimitError, ShapeError
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.rewrite import transform
from derivant.numeric.arguments import Array
from derivant.numeric.last_resort import FLOAT_BITS, NEGLIGIBLE, enclose, rounded
from derivant.numeric.long.entrywise import LONG
from derivant.numeric.long.sums import LongData
from derivant.numeric.point import Point
from derivant.numeric.scalars.formula import Formula, Verifier
from derivant.numeric.shaped.gradients import without_derivatives
from derivant.numeric.shaped.program import Program
from derivant.numeric.shaped.shadow import NOISE, Shadow, shaken
from derivant.numeric.shaped.structure import require_room
from derivant.numeric.tall.association import from_the_right
from derivant.numeric.trees import has_matrices

TOLERANCE = 1e-12  # on how far the shadow run moves, which is about 30 times the rounding error
HOPELESS = 1e-2
CHEAP_WORK, MAX_WORK = 200_000, 50_000_000  # steps in balls
_WORK_PER_ENTRY = 12  # of the arguments: enough for balls to pass over them a few times
_EXAGGERATION = NOISE / 2**-52  # of the rounding error by the shadow run
_MILD = 4  # a magnification of the noise that a few steps bring about without cancelling
_NUDGE = 2.0**-30
_BELOW_NORMAL = 2.0**-1030
_SMALL = 100_000  # entries in the arguments, up to which a second shadow run checks the first
_COPIES = (ops.Symbol, ops.Indexed, ops.Number, ops.Infinity, ops.Neg, ops.Transpose)  # nothing is rounded in these
_LEVELLING = (
    *(ops.Extreme, ops.Indicator, ops.Sign, ops.Floor, ops.Sigmoid, ops.Tanh),
    *(ops.Erf, ops.Erfc, ops.NormalCdf, ops.Incomplete),
)
_is_fraction = np.vectorize(lambda cell: type(cell) is Fraction, [bool])
_FAILURES = (DomainError, ArithmeticError, np.linalg.LinAlgError)


class Quantity:
    """The caller sees to it that the `facts` hold. With `sign_only` any number of the right sign will do."""

    def __init__(
        self, expr: Expr, facts: Sequence[Expr] = (), tolerance: float = TOLERANCE, sign_only: bool = False
    ) -> None:
        self.formula = None if has_matrices(expr) else Formula(expr, facts)
        self.expr = expr if self.formula else without_derivatives(transform(expr, _without_density))
        self._tolerance, self._sign_only = tolerance, sign_only
        self._is_copy = all(isinstance(part, _COPIES) for part in walk(expr))
        self._programs: dict[frozenset[str], Program] = {}

    def program(self, arrays: frozenset[str] = frozenset()) -> Program:
        """It is compiled once for each choice of the scalars that come as arrays."""
        if arrays not in self._programs:
            self._programs[arrays] = Program(self.expr, arrays, self._sign_only)
        return self._programs[arrays]

    def __call__(self, point: Point, verify: Verifier = lambda seen: None) -> Any:
        """A float, or an array with the points' axes and then its own. `verify` is as `Formula` takes it."""
        if self.formula:
            return self.formula(point.scalars, verify)
        verify(())
        own = point.about(self.expr.free)
        if self.expr.shape and own.arrays:
            return self._each(point, self._guarded, 0.0)
        result = self._guarded(own.flat())
        result = result.reshape(own.shape) if own.arrays else result
        if own.shape != point.shape:
            result = np.array(np.broadcast_to(result, point.shape + result.shape[len(own.shape) :]))
        return result if result.ndim else result.item()

    def off_zero(self, point: Point) -> Any:
        """The value, but the least float of its sign where a scalar formula has underflowed."""
        value = np.array(self(point))
        if self.formula and (vanished := value == 0).any():
            exact = self.to_digits(point.where(vanished), 1)
            value[vanished] = 5e-324 * (1 * (exact > 0) - (exact < 0))
        return value

    def to_digits(self, point: Point, digits: int) -> Any:
        """An mpmath number, or an object array of them."""
        bits = mpmath.libmp.dps_to_prec(digits) + 8
        if self.formula:
            return self.formula.to_bits(point.scalars, bits)
        try:
            return self._each(point, lambda single: self._in_balls(single, MAX_WORK, bits), mpmath.mpf(0))
        except balls.OutOfReach as reason:
            raise LimitError(f"this cannot be evaluated to {digits} digits: {reason}") from None

    def _each(self, point: Point, entries: Callable[[Point], Any], zero: Any) -> Any:
        result = self.filled(point, zero)
        for place in np.ndindex(point.shape):
            cell = result[(*place, ...)]
            cell[...] = np.reshape(entries(point.where(place).about(self.expr.free)), cell.shape)
        return result if result.ndim else result.item()

    def filled(self, point: Point, value: Any) -> Array:
        """An array of the result's shape."""
        sides = [*self.expr.plates, *(side for side in self.expr.shape or () if side is not ONE or self.expr.plates)]
        if varying := [side for side in sides if side.free & point.arrays]:
            raise ShapeError(f"{varying[0]} is a dimension of the result, so it cannot be an array")
        shape = [int(balls.evaluate(side, point.about(side.free).scalars)) for side in sides]
        require_room(*shape)
        return np.full((*point.shape, *shape), value)

    def in_floats(self, point: Point, modules: dict[str, Any] | None = None) -> Array:
        """At flat points, without the guard."""
        if self.formula:
            return np.asarray(self(point))
        value = self.program(point.arrays)(point.floats, modules)
        return np.array(np.broadcast_to(value, point.shape) if point.arrays else value, dtype=float)

    def _guarded(self, point: Point) -> Array:
        failure = None
        try:
            result = self.in_floats(point)
        except _FAILURES as error:
            failure, result = error, self.filled(point, np.nan)
        if not point.is_finite() or (failure is None and self._is_copy):
            return result
        seeds = range(1 + (sum(matrix.size for matrix in point.matrices.values()) <= _SMALL))
        runs = [(seed, NOISE) for seed in seeds]
        if self._may_be_flat or (not self.expr.shape and not result.all()):
            runs.append((0, -NOISE))  # Max(v, 0) or an underflow hides noise of one sign, but not of both
        error_size = np.max([self._shadow_movement(result, point, *run) for run in runs], axis=0)
        if self._has_terms and self._magnifies(result, error_size):
            with suppress(*_FAILURES):
                result = self.in_floats(point, self.program(point.arrays).fine_formulas())
        doubtful = np.array(~(error_size <= self._tolerance * np.abs(result)) | np.isinf(result))
        doubtful &= ~((result == 0) & (error_size < _BELOW_NORMAL))
        for name in point.arrays:
            doubtful &= np.isfinite(point.floats[name])
        if doubtful.any():
            self._mend(result, error_size, doubtful, point, failure)
        return result

    def _magnifies(self, result: Array, error: Array) -> bool:
        """Whether floats may do, but the result would show the error inside each term, which no shadow run sees."""
        size = np.abs(result)
        cancels = (error > _MILD * NOISE * size) & (error <= _EXAGGERATION * self._tolerance * size)
        return bool(cancels.mean() > 0.5 if result.size >= LONG and self.expr.shape else cancels.any())

    @cached_property
    def _has_terms(self) -> bool:
        return self.expr.has(ops.Termwise) and not self._sign_only

    @cached_property
    def _may_be_flat(self) -> bool:
        """Whether a function that levels off is applied to a sum or to a result of matrix algebra."""
        flat = (part for part in walk(self.expr) if isinstance(part, _LEVELLING))
        return any(arg.has(ops.Termwise, ops.Transpose, ops.Norm, ops.Invariant) for part in flat for arg in part.args)

    @cached_property
    def _regrouped(self) -> Expr:
        """It makes large problems possible, and so would make the cheap attempt slow."""
        return from_the_right(self.expr)

    def _in_balls(self, point: Point, work: float, bits: int | None = None) -> list[Any]:
        """The entries, as `rounded` gives them. A scalar function may be infinite or NaN. Raises balls.OutOfReach."""
        expr = self.expr if work <= CHEAP_WORK else self._regrouped
        return self._settled(partial(enclose, expr, point, work, bits or FLOAT_BITS, 0 if bits else NEGLIGIBLE), bits)

    def _settled(self, attempt: Callable[..., balls.Value], bits: int | None = None) -> list[Any]:
        try:
            return rounded(attempt(), bits)
        except (balls.Undefined, balls.Imprecise) as failure:
            part = failure.part or self.expr
            if self.expr.shape or isinstance(part, ops.Binder) or any(arg.shape for arg in part.args):
                raise DomainError(f"{part} has no value here: {failure}") from None
            if isinstance(failure, balls.Imprecise):
                raise balls.OutOfReach(str(failure)) from None
        with suppress(balls.Undefined, balls.Imprecise):
            return rounded(attempt(past_poles=True), bits)
        return rounded(arb.nan(), bits)

    def _shadow_movement(self, result: Array, point: Point, seed: int, noise: float) -> Array:
        """An argument that no float equals has an error before any step is taken."""
        for k, name in enumerate(point.exact):
            nearest = point.floats[name]
            noisy = np.where(_is_fraction(point.values[name]), shaken(nearest, 7 * k + 50 * seed, noise), nearest)
            point = point.changed({name: noisy[()]})
        shadow = Shadow([point.floats[name] for name in point.matrices], seed, noise)
        return self._movement(result, point, shadow.modules())

    def _movement(self, result: Array, point: Point, modules: dict[str, Any] | None = None) -> Array:
        try:
            with np.errstate(all="ignore"):
                moved = self.in_floats(point, modules)
                return np.where(moved == result, 0.0, np.abs(moved - result))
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
        doubtful &= ~(error <= _EXAGGERATION * self._tolerance * scale) | (np.isinf(result) & (error != 0))
        if not doubtful.any():
            return None
        if self.expr.is_vector and not self.expr.plates and doubtful.mean() > 0.5 and self._vanishes(point):
            return result.fill(0.0)
        if not point.arrays:
            with suppress(balls.OutOfReach):
                return self._replace_in_wide(result, point)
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
        return warnings.warn(message, RuntimeWarning, stacklevel=6)

    def _vanishes(self, point: Point) -> bool:
        """Whether a vector is 0, as the residuals of a perfect fit are. Its length needs only the data's triangle."""
        with suppress(balls.NoValue):
            square = enclose(ops.Pow(ops.Norm(self.expr), 2), point, CHEAP_WORK, negligible=NEGLIGIBLE**2)
            return bool(abs(arb(square)) < NEGLIGIBLE**2)
        return False

    def _replace_in_wide(self, result: Array, point: Point) -> None:
        """About 100 bits, on whole arrays. Raises balls.OutOfReach."""
        data = LongData(self._regrouped, point)
        if result.ndim and len(result) >= LONG:  # all of it: among so many, some escape doubt by chance
            result[...] = data.rows(len(result)).reshape(result.shape)
        else:
            found = np.reshape(self._settled(data.enclose), result.shape)
            np.copyto(result, found, where=~(np.isnan(found) & np.isinf(result)))

    def _replace(self, result: Array, doubtful: Array, point: Point, work: float) -> None:
        places = np.flatnonzero(doubtful).tolist() if point.arrays else [0]
        found = np.ravel([self._in_balls(point.where(place), work / len(places)) for place in places])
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


def _without_density(part: Expr) -> Expr:
    return part.formula if isinstance(part, ops.Density) else part
