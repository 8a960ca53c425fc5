"""Ball arithmetic on whole arrays, with about 100 bits and an unbounded exponent.

This takes the points that floats cannot vouch for, some hundred times faster than balls do one by one. A value is
(high + low ± radius)·2^exponent, where high + low is a double-double. A NaN means "not known".
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from flint import arb

from derivant.notation import Expr, ops, walk
from derivant.notation.ops import rational
from derivant.numeric import pairs
from derivant.numeric.pairs import Array, Pair
from derivant.numeric.scalars.analysis import NoFastPath
from derivant.numeric.scalars.log_space import small_power
from derivant.numeric.scalars.rounding import NEGLIGIBLE, TOLERANCE
from derivant.reals.precision import working_precision

BITS = 110  # to which a constant is computed
BLOCK = 8192  # points at a time, so that the work stays in the cache
TINY = arb(2) ** -4000  # a constant below this need not be told from 0
_ROUNDING = 2.0**-101  # of one operation on pairs
_EXPONENT_OF_ZERO = -(2.0**40)
_STIRLING_FROM = 16
_STIRLING = (-1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400, 43867 / 244188)


class Wide:
    """Normalised so that |high| + radius is in [1/2, 1), or is 0."""

    __slots__ = ("exponent", "high", "low", "radius")

    def __init__(self, pair: Pair, radius: Array = 0.0, exponent: Array = 0.0) -> None:
        size, shift = np.frexp(abs(pair[0]) + radius)
        self.high, self.low, self.radius = (np.ldexp(part, -shift) for part in (*pair, radius))
        self.exponent: Array = np.where(size == 0, _EXPONENT_OF_ZERO, np.add(exponent, shift, dtype=float))

    @classmethod
    def exactly(cls, floats: Array) -> Wide:
        return cls((floats, 0.0 * floats))

    @classmethod
    def of(cls, ball: Any) -> Wide:
        """A constant; None is one without a value."""
        if ball is None or not ball.is_finite() or (not ball.is_zero() and abs(_magnitude(ball)) > 2**30):
            return cls.exactly(math.nan)
        exponent = 0 if ball.is_zero() else _magnitude(ball)
        with working_precision(2 * BITS):
            scaled = ball * arb(2) ** -exponent
            high, low = pairs.from_ball(scaled)
            return cls((high, low), 2 * float(abs(scaled - high - low).upper()), float(exponent))

    @classmethod
    def stacked(cls, parts: Sequence[Wide]) -> Wide:
        """Along a new first axis."""
        fields = (np.broadcast_arrays(*(getattr(part, name) for part in parts)) for name in cls.__slots__)
        exponent, high, low, radius = map(np.array, fields)
        return cls((high, low), radius, exponent)

    def __getitem__(self, places: Any) -> Wide:
        return Wide((self.high[places], self.low[places]), self.radius[places], self.exponent[places])

    def as_ball(self) -> Any:
        """Of a single value that is known."""
        with working_precision(2 * BITS):
            return (arb(float(self.high), float(self.radius)) + float(self.low)) * arb(2) ** int(self.exponent)

    def scaled(self, exponent: Array = 0.0) -> tuple[Pair, Array]:
        """The pair and the radius, in units of 2^exponent. The radius covers what underflows."""
        scale = pairs.power_of_two(self.exponent - exponent)
        lost = 2.0**-1000 * ((scale < 1) & (self.exponent > _EXPONENT_OF_ZERO))
        return (self.high * scale, self.low * scale), self.radius * scale + lost

    @property
    def share(self) -> Array:
        """A bound on the relative error, or NaN where it is not small."""
        return np.where(self.radius < 2.0**-20 * abs(self.high), 1.01 * self.radius / abs(self.high), np.nan)

    @property
    def is_known(self) -> Array:
        return np.isfinite(self.high + self.radius)

    @property
    def is_zero(self) -> Array:
        return (self.high == 0) & (self.radius == 0)

    @property
    def is_negative(self) -> Array:
        return self.high < -2 * self.radius

    def where(self, chosen: Array, other: Wide) -> Wide:
        exponent, high, low, radius = (np.where(chosen, getattr(self, k), getattr(other, k)) for k in self.__slots__)
        return Wide((high, low), radius, exponent)

    def __neg__(self) -> Wide:
        return Wide((-self.high, -self.low), self.radius, self.exponent)

    def __abs__(self) -> Wide:
        return Wide((abs(self.high), np.sign(self.high) * self.low), self.radius, self.exponent)

    def __add__(self, other: Wide) -> Wide:
        exponent = np.maximum(self.exponent, other.exponent)
        (a, r), (b, s) = self.scaled(exponent), other.scaled(exponent)
        total = pairs.plus(a, b)
        return Wide(total, r + s + _ROUNDING * abs(total[0]), exponent)

    def __sub__(self, other: Wide) -> Wide:
        return self + -other

    def __mul__(self, other: Wide) -> Wide:
        product, exponent = pairs.times((self.high, self.low), (other.high, other.low)), self.exponent + other.exponent
        radius = self.radius * (abs(other.high) + other.radius) + other.radius * abs(self.high)
        radius = radius + _ROUNDING * abs(product[0]) * ((self.low != 0) | (other.low != 0))  # of floats, it is exact
        return Wide(product, np.where(abs(exponent) < 2.0**50, radius, np.nan), exponent)

    def reciprocal(self) -> Wide:
        guess = 1 / self.high
        high, low = pairs.times((self.high, self.low), (guess, 0.0))
        correction = guess * ((1 - high) - low)
        return Wide(pairs.ordered_sum(guess, correction), abs(guess) * (self.share + _ROUNDING), -self.exponent)

    def sqrt(self) -> Wide:
        half = np.floor(self.exponent / 2)
        (high, low), _ = self.scaled(2 * half)
        guess = np.sqrt(high)
        square, rest = pairs.times((guess, 0.0), (guess, 0.0))
        correction = (((high - square) - rest) + low) / (2 * guess)
        parts = (*pairs.ordered_sum(guess, correction), guess * (self.share + _ROUNDING))
        high, low, radius = (np.where(self.is_zero, 0.0, part) for part in parts)
        return Wide((high, low), radius, half)

    def exp(self) -> Wide:
        x, radius = self.scaled()
        pair, exponent = pairs.exp(x)
        size = abs(x[0])
        share = np.where(
            (radius < 2.0**-20) & (size < 2.0**29), 1.01 * radius + 2.0**-96 + 4 * _ROUNDING * size, np.nan
        )
        vanishes = self.is_negative & (self.exponent > 29)  # x < -2²⁶, so 0 < exp(x) < 2^(-2²⁶)
        high, low = (np.where(vanishes, 0.0, part) for part in pair)
        return Wide((high, low), np.where(vanishes, 1.0, share * high), np.where(vanishes, -(2.0**26), exponent))

    def log(self) -> Wide:
        guess = np.log(self.high)
        pair, exponent = pairs.exp((-guess, 0.0))
        high, low = (part * pairs.power_of_two(exponent) for part in pairs.times(pair, (self.high, self.low)))
        excess = (high - 1) + low  # one Newton step, to second order
        whole = pairs.times(pairs.constants()["log 2"], (self.exponent, 0.0))
        total = pairs.plus(whole, pairs.exact_sum(guess, excess - excess * excess / 2))
        return Wide(total, self.share + 2.0**-95 + 2 * _ROUNDING * abs(whole[0]))

    def loggamma(self) -> Wide:
        """Stirling's series, after Γ(x) = Γ(x + 16)/(x(x + 1)…(x + 15)) if any x is small. Only for x > 0."""
        x, shift = self, None
        if (self.exponent <= math.log2(_STIRLING_FROM)).any():
            shift = reduce(Wide.__mul__, (self + Wide.exactly(float(k)) for k in range(_STIRLING_FROM))).log()
            x = self + Wide.exactly(float(_STIRLING_FROM))
        inverse = x.reciprocal()
        (small, _), _ = inverse.scaled()
        rest = small**3 * np.polyval(_STIRLING[::-1], small * small)
        series = Wide(
            (rest, 0.0), np.where(self.high > 0, abs(rest) * (2.0**-48 + 4 * x.share) + 2 * small**19, np.nan)
        )
        total = (x - Wide.exactly(0.5)) * x.log() - x + Wide(pairs.constants()["log √2π"], _ROUNDING)
        total = total + inverse * Wide(pairs.constants()["1/12"], _ROUNDING) + series
        return total if shift is None else total - shift

    def erfc(self) -> Wide:
        """From exp(x²)·erfc(x), which SciPy has to a few roundings, and whose relative slope is below 1/x and 2."""
        from scipy.special import erfcx

        (size, _), radius = abs(self).scaled()
        scaled = erfcx(size)
        tail = Wide((scaled, 0.0), scaled * (2.0**-47 + 4 * radius / (1 + size))) * (-(self * self)).exp()
        return tail.where(self.high >= 0, Wide.exactly(2.0) - tail)

    def small_power(self, doubled: int) -> Wide:
        whole, half = divmod(abs(doubled), 2)
        result = reduce(Wide.__mul__, [self] * whole + ([self.sqrt()] if half else []))
        return result.reciprocal() if doubled < 0 else result

    def maximum(self, other: Wide) -> Wide:
        gap = self - other
        doubt = Wide((0.0, 0.0), np.where(abs(gap.high) > 2 * gap.radius, 0.0, 4 * gap.radius), gap.exponent)
        return self.where(gap.high > 0, other) + doubt

    def has_sign(self, *signs: int) -> Wide:
        """1 where its sign is one of these, and 0 elsewhere."""
        is_known = self.is_zero | (abs(self.high) > 2 * self.radius)
        return Wide.exactly(np.where(is_known, np.isin(np.sign(self.high), signs), np.nan))

    def rounded(self) -> tuple[Array, Array]:
        """The nearest floats, and where they are within the tolerance."""
        exponent = np.minimum(np.maximum(self.exponent, -2200), 2200).astype(np.int32)
        sure = (self.radius <= TOLERANCE * abs(self.high)) | (np.ldexp(self.radius, exponent) < NEGLIGIBLE)
        return np.ldexp(self.high, exponent), sure & self.is_known


def _magnitude(ball: Any) -> int:
    mantissa, exponent = ball.abs_upper().man_exp()
    return int(exponent) + int(mantissa.bit_length())


def _is_fractional(x: Wide) -> Array:
    (high, low), radius = x.scaled()
    return abs(high - np.rint(high)) > 2 * (abs(low) + radius)


def _factorial(x: Wide) -> Wide:
    return (x + Wide.exactly(1.0)).loggamma().exp()


_RULES: dict[type[Expr], Callable[..., Wide]] = {
    **dict.fromkeys((ops.Mul, ops.And, ops.Indicator), lambda *factors: reduce(Wide.__mul__, factors)),
    **{kind: lambda left, right, signs=kind.signs: (left - right).has_sign(*signs) for kind in ops.RELATIONS.values()},
    ops.Or: lambda *truths: reduce(Wide.__add__, truths).has_sign(1),
    ops.Not: lambda truth: truth.has_sign(0),
    ops.Delta: lambda left, right: (left - right).has_sign(0),
    ops.Add: lambda *terms: reduce(Wide.__add__, terms),
    ops.Div: lambda top, bottom: top * bottom.reciprocal(),
    ops.Pow: lambda base, exponent: (exponent * base.log()).exp(),
    ops.Neg: Wide.__neg__,
    ops.Abs: Wide.__abs__,
    ops.Sqrt: Wide.sqrt,
    ops.Exp: Wide.exp,
    ops.Log: Wide.log,
    ops.Erfc: Wide.erfc,
    ops.Erf: lambda x: Wide.exactly(1.0) - x.erfc(),
    ops.LogGamma: Wide.loggamma,
    ops.Gamma: lambda x: x.loggamma().exp(),
    ops.Binomial: lambda n, k: _factorial(n) * (_factorial(k) * _factorial(n - k)).reciprocal(),
    ops.Max: lambda *args: reduce(Wide.maximum, args),
    ops.Min: lambda *args: -reduce(Wide.maximum, (-arg for arg in args)),
}
_UNDEFINED: dict[type[Expr], Callable[..., Array]] = {
    ops.Log: lambda x: x.is_zero | x.is_negative,
    ops.Sqrt: lambda x: x.is_negative,
    ops.Div: lambda _, bottom: bottom.is_zero,
    ops.Pow: lambda base, exponent: base.is_negative & _is_fractional(exponent),
}


def evaluate(expr: Expr, leaves: Mapping[Expr, Wide]) -> tuple[Wide, Array]:
    """The value, and where the formula certainly has none. Raises NoFastPath."""
    (value,), undefined = evaluate_all([expr], leaves)
    return value, undefined


def evaluate_all(exprs: Sequence[Expr], leaves: Mapping[Expr, Wide]) -> tuple[list[Wide], Array]:
    done, undefined = dict(leaves), np.False_

    def value(whole: Expr) -> Wide:
        nonlocal undefined
        for part in walk(whole, enter=lambda part: part not in done and type(part) in _RULES):
            if part in done:
                continue
            if (numeral := rational(part)) is not None:
                done[part] = _numeral(numeral)
            elif type(part) in _RULES:
                args = [done[arg] for arg in part.args]
                doubled = isinstance(part, ops.Pow) and small_power(part.exponent)
                done[part] = args[0].small_power(doubled) if doubled else _RULES[type(part)](*args)
                if type(part) in _UNDEFINED:
                    undefined = undefined | _UNDEFINED[type(part)](*args)
            elif meaning := part.meaning():
                done[part] = value(meaning)
            else:
                raise NoFastPath(part)
        return done[whole]

    return list(map(value, exprs)), undefined


@lru_cache(maxsize=1024)
def _numeral(value: Fraction) -> Wide:
    with working_precision(2 * BITS):
        return Wide.of(arb(value.numerator) / value.denominator)
