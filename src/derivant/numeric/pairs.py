"""Double-double arithmetic on arrays: a number is the unevaluated sum of two floats, which hold 106 bits."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from flint import arb

from derivant.reals.precision import working_precision

Array: TypeAlias = Any
Pair: TypeAlias = tuple[Array, Array]

_TABLE = 1024  # exp(x) = 2^(k/_TABLE)·exp(r)


def exact_sum(a: Array, b: Array) -> Pair:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def ordered_sum(large: Array, small: Array) -> Pair:
    total = large + small
    return total, small - (total - large)


def _halves(a: Array) -> Pair:
    spread = 134217729.0 * a
    high = spread - (spread - a)
    return high, a - high


def plus(a: Pair, b: Pair) -> Pair:
    (high, carry), (low, rest) = exact_sum(a[0], b[0]), exact_sum(a[1], b[1])
    high, carry = ordered_sum(high, carry + low)
    return ordered_sum(high, carry + rest)


def times(a: Pair, b: Pair) -> Pair:
    high, (a1, a2), (b1, b2) = a[0] * b[0], _halves(a[0]), _halves(b[0])
    return ordered_sum(high, ((a1 * b1 - high) + a1 * b2 + a2 * b1 + a2 * b2) + (a[0] * b[1] + a[1] * b[0]))


def from_ball(ball: Any) -> Pair:
    high = float(ball)
    return high, float(ball - high)


def power_of_two(exponent: Array) -> Array:
    return np.ldexp(1.0, np.minimum(np.maximum(exponent, -1100), 1100).astype(np.int32))


@cache
def constants() -> dict[str, Pair]:
    with working_precision(200):
        named = {"log 2": arb.const_log2(), "log √2π": (2 * arb.pi()).log() / 2, "1/6": 1 / arb(6), "1/12": 1 / arb(12)}
        table = np.array([from_ball(arb(2) ** (arb(k) / _TABLE)) for k in range(_TABLE)]).T.copy()
        return {name: from_ball(value) for name, value in named.items()} | {"table": (table[0], table[1])}


def exp(x: Pair) -> tuple[Pair, Array]:
    """exp(x) as a pair and a power of two. With |r| < 3.4e-4, floats suffice for the terms from r⁴ on."""
    known = constants()
    count = np.rint(x[0] * (_TABLE / math.log(2)))
    r = plus(x, times(known["log 2"], (-count / _TABLE, 0.0)))
    tail = r[0] * np.polyval([1 / math.factorial(k) for k in range(8, 3, -1)], r[0])
    series = plus(known["1/6"], (tail, 0.0))
    for coefficient in (0.5, 1.0, 1.0):
        high, low = times(series, r)
        high, carry = ordered_sum(coefficient, high)
        series = (high, carry + low)
    exponent = np.floor(count / _TABLE)
    index = (count - exponent * _TABLE).astype(np.intp)
    high, low = (column.take(index, mode="clip") for column in known["table"])
    return times(series, (high, low)), exponent
