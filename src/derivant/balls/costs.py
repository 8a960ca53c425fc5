"""What the dear operations cost, in units of one ordinary operation. They are charged before they are begun."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from flint import arb, ctx

from derivant.balls.functions import MAX_FACTORS
from derivant.balls.values import Scalar, Value, is_exact, is_matrix
from derivant.notation.tree import Expr

# Each with its cost for one unit of cubic work, in sixteenths.
_CUBIC = {"det": 2, "full rank": 2, "inv": 8, "spd": 16, "pow": 64, "sqrt": 64}


def cost_for(expr: Expr) -> Callable[..., int] | None:
    """A function of the arguments' values, or None for an ordinary operation."""
    if expr.op in ("identity", "ones", "zero"):
        return lambda *sides: _capped(sides[0], 10**9) * (1 if expr.op == "ones" else _capped(sides[-1], 10**9)) // 16
    if expr.op in ("entry", "let") or not any(arg.shape for arg in expr.args):
        return _SPECIAL.get(expr.op)
    if expr.op in _CUBIC:
        return partial(_cubic, _CUBIC[expr.op])
    return _product if expr.op == "mul" else lambda *values: sum(map(_bulk, values)) // 16


def _capped(value: Scalar, most: int) -> int:
    return int(float(abs(value))) if abs(value) < most else most


def _bulk(value: Value) -> int:
    """About the number of machine words in it."""
    if not is_matrix(value):
        return 1
    rows, cols = value.nrows(), value.ncols()
    bits = value[rows - 1, cols - 1].height_bits() if is_exact(value) else 4 * ctx.prec
    return int(rows * cols * (1 + bits // 64))


def _cubic(rate: int, value: Value, exponent: Scalar = 1) -> int:
    side = min(value.nrows(), value.ncols()) if is_matrix(value) else 1
    return (
        rate * _bulk(value) * side * (1 + side // 16) * (_capped(exponent, 2**20).bit_length() or 8) // 16 + rate * side
    )


def _product(*factors: Value) -> int:
    first, *rest = filter(is_matrix, factors)
    total, rows, words = _bulk(first), first.nrows(), _bulk(first) // (first.nrows() * first.ncols())
    for factor in rest:
        total += rows * (_bulk(factor) + words * factor.nrows() * factor.ncols())
    return int(total // 32)


def _series() -> int:
    """Of a special function at the working precision."""
    return int(2 + (ctx.prec // 256) ** 2)


def _factors(count: Scalar) -> int:
    return _capped(count, MAX_FACTORS) if is_exact(count) and count.q == 1 else _series()


def _polygamma(order: Scalar, x: Scalar) -> int:
    shifts = _capped(x, MAX_FACTORS) if x < 0 else 0
    return (_series() + shifts) * (20 + _capped(order, 10**6)) if order != 0 else _series()


def _betainc(a: Scalar, b: Scalar, x: Scalar) -> int:
    return 20 * _series() + _capped(arb(a).max(arb(b)), 10**9) * (1 + int(ctx.prec) // 512)


_SPECIAL: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("loggamma", "erf", "erfc"), lambda x: _series()),
    **dict.fromkeys(("gamma", "factorial"), lambda x: _series() + _factors(x) // 32),
    **dict.fromkeys(("gammainc", "gammaincc"), lambda a, x: _series() * (10 if a < 1000 else 300)),
    "beta": lambda a, b: 3 * _series(),
    "binomial": lambda n, k: _factors(k),
    "polygamma": _polygamma,
    "betainc": _betainc,
}
