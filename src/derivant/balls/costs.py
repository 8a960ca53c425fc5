"""What the dear operations cost, in units of one ordinary operation. They are charged before they are begun."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from flint import ctx

from derivant.notation import Expr, ops
from derivant.reals.functions import MAX_FACTORS
from derivant.reals.values import Scalar, Value, is_exact, is_matrix

# The operations that eliminate, by their relative cost.
_CUBIC: dict[type[Expr], int] = {
    ops.Det: 2,
    ops.HasFullRank: 2,
    ops.Inverse: 8,
    ops.IsDefinite: 16,
    ops.Pow: 64,
    ops.Sqrt: 64,
}


def cost_for(expr: Expr) -> Callable[..., int] | None:
    """A function of the arguments' values, or None for an ordinary operation."""
    if isinstance(expr, (ops.Identity, ops.Ones, ops.Zero)):
        return lambda *sides: (
            _capped(sides[0], 10**9) * (1 if isinstance(expr, ops.Ones) else _capped(sides[-1], 10**9)) // 16
        )
    if isinstance(expr, ops.Slice):
        return None
    if isinstance(expr, (ops.Entry, ops.Let)) or not any(arg.shape for arg in expr.args):
        return _SPECIAL.get(type(expr))
    if type(expr) in _CUBIC:
        return partial(_cubic, _CUBIC[type(expr)])
    return _product if isinstance(expr, ops.Mul) else lambda *values: sum(map(_bulk, values)) // 16


def _capped(value: Scalar, most: int) -> int:
    return int(float(abs(value))) if abs(value) < most else most


def _bulk(value: Value) -> int:
    """About the number of machine words in it."""
    if not is_matrix(value):
        return 1
    rows, cols = value.nrows(), value.ncols()
    bits = value[rows - 1, cols - 1].height_bits() if is_exact(value) else ctx.prec // 8
    return int(rows * cols * (1 + bits // 64))


def _cubic(rate: int, value: Value, exponent: Scalar = 1) -> int:
    side = min(value.nrows(), value.ncols()) if is_matrix(value) else 1
    growth = 8 + side // 2 if is_exact(value) else 1  # exact entries lengthen during elimination
    rounds = _capped(exponent, 2**20).bit_length() or 8  # of squaring, or of the iteration for a root
    return rate * _bulk(value) * side * growth * rounds // 128 + rate * side


def _product(*factors: Value) -> int:
    first, *rest = filter(is_matrix, factors)
    total, rows, words = _bulk(first), first.nrows(), _bulk(first) // (first.nrows() * first.ncols())
    for factor in rest:
        total += rows * (_bulk(factor) + words * factor.nrows() * factor.ncols())
    return int(total // 32)


def _series(*_: Scalar) -> int:
    """Of a special function at the working precision."""
    return int(2 + (ctx.prec // 256) ** 2)


def _factors(count: Scalar) -> int:
    return _capped(count, MAX_FACTORS) if is_exact(count) and count.q == 1 else _series()


def _gamma(*args: Scalar) -> int:
    return _series() + _factors(*args) // 32


def _polygamma(order: Scalar, x: Scalar) -> int:
    shifts = _capped(x, MAX_FACTORS) if x < 0 else 0
    return (_series() + shifts) * (20 + _capped(order, 10**6)) if order != 0 else _series()


def _incomplete(*args: Scalar) -> int:
    return 20 * _series() + (16 * int(ctx.prec) if any(shape > 100 for shape in args[:-1]) else 0)


_SPECIAL: dict[type[Expr], Callable[..., int]] = {
    **dict.fromkeys((ops.LogGamma, ops.Erf, ops.Erfc), _series),
    **dict.fromkeys((ops.Gamma, ops.Factorial), _gamma),
    **dict.fromkeys((ops.GammaInc, ops.GammaIncC, ops.BetaInc), _incomplete),
    ops.Beta: lambda a, b: 3 * _series(),
    ops.Binomial: lambda n, k: _factors(k),
    ops.Polygamma: _polygamma,
}
