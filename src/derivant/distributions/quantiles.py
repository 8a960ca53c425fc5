"""The inverse of a monotone function, by bisection on the floats themselves."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

_MAGNITUDE = np.int64(2**63 - 1)


def _rank(x: Any) -> Any:
    """Floats as integers in the same order, so that halving an interval halves the number of floats in it."""
    bits = np.ascontiguousarray(x, dtype=float).view(np.int64)
    return np.where(bits < 0, -(bits & _MAGNITUDE), bits)


def _unrank(rank: Any) -> Any:
    return np.copysign(abs(rank).view(float), rank)


def _middle_float(low: Any, high: Any) -> Any:
    a, b = _rank(low), _rank(high)
    return _unrank((a >> 1) + (b >> 1) + (a & b & 1))


def _middle_integer(low: Any, high: Any) -> Any:
    """With no upper end yet, double."""
    with np.errstate(over="ignore"):
        return np.where(high < np.inf, np.floor(low / 2 + high / 2), 2 * abs(low) + 8)


def first_reaching(excess: Callable[[Any, Any], Any], low: Any, high: Any, discrete: bool) -> Any:
    """For each place, the least float or integer in (low, high] at which a rising function is not negative.

    `excess(x, places)` gives its values, and only their signs need be right. The brackets are narrowed in place.
    """
    while True:
        middle = (_middle_integer if discrete else _middle_float)(low, high)
        if not len(places := np.flatnonzero((low < middle) & (middle < high))):
            return high
        x = middle[places]
        found = excess(x, places)
        high[places] = np.where(found < 0, high[places], x)
        low[places] = np.where(found < 0 if discrete else found <= 0, x, low[places])
