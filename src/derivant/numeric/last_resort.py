"""The last resort: one point at a time in ball arithmetic, at as much precision as the answer needs.

Tall data are compressed first, so that the work stays linear.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np
from flint import arb

from derivant import balls
from derivant.balls.binding import WORK_PER_TERM
from derivant.errors import LimitError
from derivant.notation import ONE, Expr, ops, symbols, walk
from derivant.notation.rewrite import transform
from derivant.numeric.arguments import Values
from derivant.numeric.point import Point
from derivant.numeric.tall.compression import Compressed, compress
from derivant.numeric.tall.gram import PRECISION, Gram, balls_of
from derivant.numeric.tall.weights import with_weights_applied
from derivant.numeric.trees import has_matrices, term_count
from derivant.reals.precision import working_precision

FLOAT_BITS = 60
NEGLIGIBLE = arb(2) ** -1100  # it rounds to the float 0
MAX_COLUMNS = 200  # of data that are compressed
_SCALAR_PRECISION, _SCALAR_WORK = 16384, 4_000_000
_MAX_RATIONAL = 400  # entries of a matrix that is kept exact; the fractions in a larger inverse grow too long
_FLOPS_PER_STEP = 20  # multiplications inside FLINT that take as long as one step of the evaluator


def enclose(
    expr: Expr,
    point: Point,
    work: float,
    bits: int = FLOAT_BITS,
    negligible: Any = NEGLIGIBLE,
    past_poles: bool = False,
) -> balls.Value:
    """The value at a single point, in about so many steps at most. Raises balls.NoValue.

    Balls cannot prove a 0, so even where nothing is `negligible`, one that stays around 0 at every precision passes.
    """
    is_scalar = not has_matrices(expr)
    precision = _SCALAR_PRECISION + 4 * bits if is_scalar else max(PRECISION, 4 * bits)
    small, values = (expr, point.scalars) if is_scalar else _for_balls(expr, point, work, precision)

    def refine(part: Expr) -> balls.Value:
        try:
            return balls.refine(part, values, bits, negligible, precision, int(work), past_poles)
        except balls.Imprecise:
            if negligible != 0:
                raise
        return balls.refine(part, values, bits, arb(2) ** (-precision // 2), precision, int(work), past_poles)

    while True:
        try:
            return refine(small)
        except balls.NoValue as failure:
            is_stuck = is_scalar or not isinstance(failure, balls.Imprecise)
            if is_stuck or not (vanishing := _vanishing(failure.part, small, refine)):
                failure.part = expr if failure.part is small else failure.part
                raise
            small = transform(small, lambda part: ops.Zero(part.rows, part.cols) if part in vanishing else part)


def enclosure(
    forms: Sequence[Expr],
    values: Values,
    bits: int = FLOAT_BITS,
    negligible: Any = NEGLIGIBLE,
    past_poles: bool = False,
) -> Any:
    """A ball around a scalar formula, or None where its first form has no value. The other forms are equal to it."""
    if not (point := Point(values)).is_finite():
        return None
    failure = None
    for form in forms:
        work = _SCALAR_WORK if form.has(ops.Binder) else sys.maxsize  # only sums can outgrow their formula
        try:
            value = enclose(form, point, work, bits, negligible, past_poles)
        except balls.NoValue as error:
            if isinstance(error, balls.Undefined) and failure is None:
                return None
            failure = failure or error
        else:
            with working_precision(bits + 20):
                return arb(value)
    assert failure is not None
    part = failure.part or forms[0]
    hint = "; derive its closed form first, with integrate or summation" * isinstance(part, (ops.Integral, ops.Sum))
    at = ", ".join(f"{name} = {value}" for name, value in values.items() if name in part.free)
    raise LimitError(f"{part} could not be evaluated{' at ' * bool(at)}{at}: {failure}{hint}")


def holds(fact: Expr, point: Point, work: float) -> bool:
    """Raises balls.NoValue."""
    return bool(balls.evaluate(*_for_balls(fact, point, work, PRECISION), PRECISION // 4, int(work)))


def rounded(value: balls.Value, bits: int | None = None) -> list[Any]:
    """The entries as floats, or with `bits` as mpmath's numbers. One that cannot be told from 0 is 0."""
    with working_precision((bits or FLOAT_BITS) + 60):
        cells = map(arb, balls.entries(value))
        return [_to_mpmath(x, bits) if bits else 0.0 if abs(x) < NEGLIGIBLE else float(x) for x in cells]


def _to_mpmath(ball: arb, bits: int) -> Any:
    if not ball.is_finite():
        return mpmath.mpf(float(ball))
    return mpmath.mpf(tuple(map(int, ball.mid().man_exp())) if ball.rel_accuracy_bits() >= bits else 0, prec=bits)


def _for_balls(expr: Expr, point: Point, work: float, precision: int) -> tuple[Expr, dict[str, Any]]:
    point = point.about(expr.free)
    if not point.is_finite():
        raise balls.OutOfReach("an argument is not finite")
    if expr.has(ops.Indexed):
        expr, point = _with_rows_taken(expr, point)
    if expr.has(ops.Diag):
        expr, point = with_weights_applied(expr, point)
    values: dict[str, Any] = dict(point.scalars)
    for size in dict.fromkeys(free.rows for free in symbols(expr) if free.shape and isinstance(free.rows, ops.Symbol)):
        if (small := _compress(expr, size)) and (columns := _columns(small, point, size, precision)):
            expr = small.expr
            values |= columns
    if _matrix_work(expr, values) > work:
        raise balls.OutOfReach("its matrices are too large")
    linear = MAX_COLUMNS * sum(matrix.size for matrix in point.matrices.values())
    if term_count(expr, point.scalars) > max(work / WORK_PER_TERM, linear):
        raise balls.OutOfReach("its sums have too many terms")
    for name, matrix in point.matrices.items():
        if name in expr.free and name not in values:
            values[name] = matrix.tolist() if matrix.size <= _MAX_RATIONAL else balls_of(matrix)
    return expr, values


def _with_rows_taken(expr: Expr, point: Point) -> tuple[Expr, Point]:
    """Where i is an argument, X[i] becomes one too, so that the other rows are never read."""
    given = point.scalars.keys() - {part.variable.name for part in walk(expr) if isinstance(part, ops.Binder)}
    rows: dict[str, Any] = {}

    def taken(part: Expr) -> Expr:
        match part:
            case ops.Indexed(ops.Symbol() as whole, [ops.Symbol() as index, *rest]) if index.name in given:
                array, place = point.matrices[whole.name], point.scalars[index.name]
                if ONE not in whole.args and place % 1 == 0 and 1 <= place <= len(array):
                    row = ops.Symbol(*whole.args[1:], *[ONE] * (array.ndim == 2), data=f"{whole}[{index}]")
                    rows[row.name] = array[int(place) - 1][(..., *[None] * (array.ndim == 2))]
                    return ops.indexed(row, *rest)
        return part

    expr = transform(expr, taken)
    return expr, Point(point.scalars, {**point.matrices, **rows}) if rows else point


def _vanishing(part: Expr | None, whole: Expr, refine: Callable[[Expr], balls.Value]) -> list[Expr]:
    """The part's arguments that stay around 0 at every precision, as the residuals of a perfect fit do.

    Such a ball has no root or sign, so it has to be replaced by 0 itself.
    """
    found = []
    for arg in part.args if part and part.free <= whole.free else ():
        with suppress(balls.NoValue):
            if not balls.is_exact(value := refine(arg)) and all(cell.contains(0) for cell in balls.entries(value)):
                found.append(arg)
    return found


_compress = lru_cache(maxsize=256)(compress)


def _columns(small: Compressed, point: Point, size: Expr, precision: int) -> dict[str, Any] | None:
    """The values that the compressed formula takes, unless the data are not tall."""
    count = int(point.scalars[size.name])
    parts = [point.matrices[part.name] if isinstance(part, ops.Symbol) else np.ones((count, 1)) for part in small.tall]
    ends = np.cumsum([part.shape[1] for part in parts])
    if ends[-1] > MAX_COLUMNS or count <= max(2 * ends[-1], 16):
        return None
    key = (tuple(small.tall), precision)
    if key not in point.cache:
        if any(part.dtype == object for part in parts):
            exact = balls_of(np.hstack(parts))
            gram = Gram.of_rationals(exact.transpose() * exact)
        else:
            gram = Gram.of_floats(*parts)
        point.cache[key] = np.vstack([gram.triangle(precision), np.zeros(ends[-1])])
    columns = map(balls_of, np.hsplit(point.cache[key], ends[:-1]))
    return {small.rows: int(ends[-1]) + 1, **dict(zip(small.tall.values(), columns, strict=True))}


def _matrix_work(expr: Expr, values: dict[str, Any]) -> float:
    """Balls multiply from left to right and write every matrix out, so their cost is known from the shapes."""

    def length(size: Expr) -> float:
        known = {name: values[name] for name in size.free & values.keys()}
        return float(balls.evaluate(size, known)) if size is not ONE and len(known) == len(size.free) else 1.0

    work = 0.0
    for part in walk(expr):
        factors = [arg for arg in part.args if arg.shape]
        work += math.prod(map(length, part.axes))
        if isinstance(part, ops.Mul) and factors:
            rows = length(factors[0].rows)
            work += sum(rows * length(f.cols) * (1 + length(f.rows) / _FLOPS_PER_STEP) for f in factors[1:])
        elif isinstance(part, (ops.Inverse, ops.Det, ops.Pow, ops.Sqrt, ops.IsDefinite)) and factors:
            work += (
                length(factors[0].rows) ** 3 * (1 if isinstance(part, (ops.Inverse, ops.Det)) else 20) / _FLOPS_PER_STEP
            )
    return work
