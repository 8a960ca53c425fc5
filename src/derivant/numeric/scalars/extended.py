"""A formula in the processor's long floats, for the points at which floats lose a few digits, as near a root.

The steps and their error bounds are those of floats, counted in a smaller unit. Where long floats are no longer than
floats, this vouches for nothing new.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from derivant.notation import Expr, ops, walk
from derivant.notation.ops import rational
from derivant.numeric.scalars.analysis import Analysis
from derivant.numeric.scalars.log_space import Signs
from derivant.numeric.scalars.rounding import TOLERANCE, Rounded
from derivant.numeric.scalars.steps import compiled
from derivant.reals.precision import working_precision

LONG: Any = np.longdouble
BITS = 80  # to which a constant is computed
_UNIT = max(float(np.finfo(LONG).eps) / 2, 2.0**-64)
_ELEMENTARY = (
    *(ops.Add, ops.Neg, ops.Mul, ops.Div, ops.Pow, ops.Sqrt, ops.Exp, ops.Log),
    *(ops.Abs, ops.Sign, ops.Min, ops.Max, ops.Tan, ops.Atan),
)


def long_float(ball: Any) -> Any:
    """NaN unless it is 0, or well inside the range of floats."""
    if ball is None or not (ball.is_zero() or 1e-280 < abs(float(ball)) < 1e280):
        return LONG("nan")
    with working_precision(2 * BITS):
        return LONG(first := float(ball)) + float(ball - first)


def in_long_floats(form: Expr, leaves: Mapping[Expr, Rounded], signs: Signs) -> Callable[..., tuple[Any, Any]] | None:
    """A function of the leaves, x0, x1, ..., which gives floats and where they are sure.

    It is None unless NumPy has each operation in long floats, and each numeral is a float.
    """
    for part in walk(form, enter=lambda part: part not in leaves and rational(part) is None):
        number = rational(part)
        if not (part in leaves or isinstance(part, _ELEMENTARY) if number is None else _is_float(number)):
            return None
    analysis = Analysis(leaves, signs)
    result = analysis(form)
    outputs = [result.value, result.error, *dict.fromkeys(analysis.checks)]
    function = compiled([f"x{k}" for k in range(len(leaves))], outputs)

    def vouched(arrays: Sequence[Any], scalars: Sequence[Any]) -> tuple[Any, Any]:
        value, error, *checks = function(*(array.astype(LONG) for array in arrays), *scalars)
        size = abs(value)
        is_sure = (error * (_UNIT / TOLERANCE) <= size) & (size > 1e-280) & (size < 1e280)
        return value.astype(float), reduce(np.logical_and, checks, is_sure)

    return vouched


def _is_float(number: Any) -> bool:
    return bool(abs(number) < 2**53 and float(number) == number)
