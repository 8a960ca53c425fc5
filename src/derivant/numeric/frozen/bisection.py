"""The inverse of a monotone function, by bisection on the floats themselves."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from derivant.errors import NotDerivedError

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
    return np.where(high < np.inf, np.floor(low / 2 + high / 2), 2 * abs(low) + 8)


def _secant(low: Any, high: Any, below: Any, above: Any) -> Any:
    """Strictly inside each bracket that is narrow enough to be nearly straight, and otherwise NaN."""
    x = np.clip(low + (high - low) * (below / (below - above)), np.nextafter(low, high), np.nextafter(high, low))
    return np.where(high - low < abs(low) / 16, x, np.nan)


def crossing(excess: Callable[[Any, Any], Any], low: Any, high: Any, discrete: bool) -> Any:
    """Where a rising function meets 0 in each (low, high]: the nearest float, or the first integer not below 0.

    `excess(x, places)` gives its values, whose signs must be right. Every other step at least is a bisection.
    The brackets are narrowed in place.
    """
    below, above = np.full((2, len(low)), np.nan)
    for turn in count():
        with np.errstate(all="ignore"):
            middle = (_middle_integer if discrete else _middle_float)(low, high)
            places = np.flatnonzero((low < middle) & (middle < high))
            if turn % 2 and not discrete:
                secant = _secant(low, high, below, above)
                middle = np.where(np.isnan(secant), middle, secant)
        if not len(places):
            break
        x = middle[places]
        found = excess(x, places)
        if np.isnan(found).any():
            raise NotDerivedError(f"the distribution function has no value at {x[np.isnan(found)][0]}")
        for end, value, moves in ((high, above, found >= 0), (low, below, found < 0 if discrete else found <= 0)):
            end[places[moves]], value[places[moves]] = x[moves], found[moves]
    return high if discrete else np.where((-below < above) | np.isnan(below), low, high)
