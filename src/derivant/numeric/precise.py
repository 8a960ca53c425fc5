"""The last resort: one point at a time in ball arithmetic, at as much precision as the answer needs."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

import mpmath
from flint import arb

from derivant import balls
from derivant.errors import LimitError
from derivant.notation import Expr, ops
from derivant.numeric.arguments import Values
from derivant.reals.precision import working_precision

MAX_DIGITS = 10_000
_MAX_WORK = 4_000_000
_BELOW_FLOATS = arb(2) ** -1100


def enclosure(
    forms: Sequence[Expr], values: Values, bits: int = 60, negligible: Any = _BELOW_FLOATS, past_poles: bool = False
) -> Any:
    """A ball around the value of the first form, or None where it has none. The other forms are equal to it."""
    if not all(-math.inf < value < math.inf for value in values.values()):
        return None
    failure = None
    for form in forms:
        work = sys.maxsize if not form.has(ops.Binder) else _MAX_WORK  # only sums can outgrow their formula
        try:
            value = balls.refine(form, values, bits, negligible, _most_precision(bits), work, past_poles)
        except balls.NoValue as error:
            if isinstance(error, balls.Undefined) and failure is None:
                return None
            failure = failure or error
        else:
            with working_precision(bits + 20):
                return arb(value)
    assert failure is not None
    part = failure.part or forms[0]
    hint = (
        "; derive its closed form first, with integrate or summation"
        if isinstance(part, (ops.Integral, ops.Sum))
        else ""
    )
    at = ", ".join(f"{name} = {value}" for name, value in values.items() if name in part.free)
    raise LimitError(f"{part} could not be evaluated{' at ' * bool(at)}{at}: {failure}{hint}")


def _most_precision(bits: int) -> int:
    return 16384 + 4 * bits


def nearest_float(ball: Any) -> float:
    return 0.0 if abs(ball) < _BELOW_FLOATS else float(ball)


def to_digits(forms: Sequence[Expr], values: Values, digits: int, past_poles: bool = False) -> Any:
    """An mpmath number with that many correct digits, or None. Balls cannot prove a 0, so a tiny one around 0 is 0."""
    bits = mpmath.libmp.dps_to_prec(digits) + 8
    try:
        ball = enclosure(forms, values, bits, 0, past_poles)
    except LimitError:
        ball = enclosure(forms, values, bits, arb(2) ** (-_most_precision(bits) // 2), past_poles)
        if ball is not None and ball.rel_accuracy_bits() < bits:
            return mpmath.mpf(0)
    if balls.is_infinite(ball):
        return mpmath.mpf(float(ball))
    return None if ball is None else mpmath.mpf(tuple(map(int, ball.mid().man_exp())), prec=bits)


def checked_digits(digits: int | None) -> int | None:
    if digits is not None and not (isinstance(digits, int) and 1 <= digits <= MAX_DIGITS):
        raise LimitError(f"digits must be a whole number from 1 to {MAX_DIGITS}, not {digits!r}")
    return digits
