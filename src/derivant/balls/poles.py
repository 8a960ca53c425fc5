"""Values past a pole. As in IEEE arithmetic 1/0 is ∞, so that Min(1/x, 5) is 5 at 0. No verdict rests on this."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from flint import arb, fmpq

from derivant.notation import Expr, ops
from derivant.reals.values import Scalar, Singular, Undefined, Value, exact, is_infinite, is_matrix, sign, whole

# At -∞ and at ∞, in the last argument. None is for no limit.
_LIMITS: dict[type[Expr], tuple[float | None, float | None]] = {
    **dict.fromkeys((ops.Erf, ops.Tanh, ops.Sign), (-1, 1)),
    **dict.fromkeys((ops.Sinh, ops.Floor), (-math.inf, math.inf)),
    **dict.fromkeys((ops.Log, ops.Sqrt, ops.Gamma, ops.LogGamma, ops.Factorial), (None, math.inf)),
    ops.Cosh: (math.inf, math.inf),
    ops.Exp: (0, math.inf),
    ops.Erfc: (2, 0),
    ops.GammaInc: (None, 1),
    ops.GammaIncC: (None, 0),
}
_BY_ARB = (ops.Let, ops.Neg, ops.Add, ops.Mul, ops.Div, ops.Abs, ops.Extreme, ops.Atan, ops.Sum, ops.Product)


def extended(part: Expr, rule: Callable[..., Value], operands: Sequence[Value], known: Mapping[Expr, Value]) -> Value:
    """The rule's value, where it and the operands may be infinite."""
    try:
        return _at_infinity(part, rule, operands) if any(map(is_infinite, operands)) else rule(*operands)
    except Singular:
        if part.shape or not (side := _side_of_pole(part, known)):
            raise
        return arb(side * math.inf)


def _at_infinity(part: Expr, rule: Callable[..., Value], operands: Sequence[Value]) -> Scalar:
    *shapes, last = operands
    limit = None
    if isinstance(part, _BY_ARB) and not any(map(is_matrix, operands)):
        value = rule(*operands)
        if type(value) is fmpq or value.is_finite() or is_infinite(value):
            return value
    elif isinstance(part, ops.Pow) and not is_matrix(operands[0]):
        limit = _power(*operands)
    elif type(part) in _LIMITS and all(shape > 0 and not is_infinite(shape) for shape in shapes):
        limit = _LIMITS[type(part)][last > 0]
    if limit is None:
        raise Undefined("it has no limit there")
    return arb(limit) if math.isinf(limit) else exact(limit)


def _power(base: Scalar, exponent: Scalar) -> float | None:
    count = None if is_infinite(exponent) else whole(exponent)
    growth = sign(abs(base) - 1) * sign(exponent)
    if not growth or (base < 0 and count is None):
        return 1 if count == 0 else None
    return 0 if growth < 0 else -math.inf if base < 0 and count and count % 2 else math.inf


def _side_of_pole(part: Expr, known: Mapping[Expr, Value]) -> int:
    """The sign of the infinity, or 0 if it has none."""
    if isinstance(part, ops.Div):
        return sign(known[part.top]) * _side(part.bottom, known)
    if isinstance(part, ops.Pow):
        return _side(part, known)
    if isinstance(part, ops.Gamma):
        return _side(part.argument, known) if known[part.argument] == 0 else 0
    if isinstance(part, ops.Polygamma):
        return 1 if (whole(known[part.order]) or 0) % 2 else -1 * (known[part.argument] == 0)
    return -1 if isinstance(part, ops.Log) else int(isinstance(part, ops.LogGamma))


def _side(part: Expr, known: Mapping[Expr, Value]) -> int:
    """The sign of a scalar. A 0 has one too, as in floats: -2·x² is -0 at x = 0."""
    if part in known and (own := sign(known[part])):
        return own
    if isinstance(part, (ops.Let, ops.Neg, ops.Mul, ops.Div)) and all(
        arg in known and not arg.shape for arg in part.args
    ):
        return math.prod((_side(arg, known) for arg in part.args), start=-1 if isinstance(part, ops.Neg) else 1)
    if (
        isinstance(part, ops.Pow)
        and part.exponent in known
        and (known[part.exponent] / 2).floor() * 2 + 1 == known[part.exponent]
    ):
        return _side(part.base, known)
    return 1
