"""Many quantiles of one law, from polynomials through a few hundred of them.

A quantile is a smooth function of the log odds, however its law's tails fall. So that range is cut into short pieces,
each with a Chebyshev series whose last terms show its error.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

_PIECES, _WIDTH, _TERMS = 32, 0.5, 13  # on each side of the median, in log odds, in a series
_TOLERANCE = 1e-12
_BLOCK = 8192  # points at a time, to stay in the cache


class QuantileTable:
    """`solve(chances, upper)` gives quantiles in that tail, NaN where it fails, and the sizes of their errors."""

    def __init__(self, solve: Callable[[Any, bool], tuple[Any, Any]]) -> None:
        nodes = chebyshev.chebpts1(_TERMS)
        depths = _WIDTH * (np.arange(_PIECES) + (nodes[:, None] + 1) / 2)
        chances = 1 / (1 + np.exp(depths.ravel()))
        lower, upper = (np.reshape(solve(chances, side), (2, *depths.shape)) for side in (False, True))
        values, noise = np.concatenate([lower[:, ::-1, ::-1], upper], axis=2)  # in order of the log odds
        centres = values[_TERMS // 2]
        with np.errstate(all="ignore"):
            series = np.linalg.inv(chebyshev.chebvander(nodes, _TERMS - 1)) @ (values - centres)
            errors = 2 * (abs(series[-2:]).sum(axis=0) + noise.max(axis=0))
            powers, least = _in_powers() @ series, errors / _TOLERANCE
            powers[0] += centres
        beyond = [(0, 0), (1, 1)]  # a piece of NaN on each side
        self._powers = np.pad(powers, beyond, constant_values=np.nan)
        self._least = np.pad(least, beyond[1])  # the size from which a value is accurate enough

    def __call__(self, chance: Any, upper: bool) -> Any:
        """For chances strictly between 0 and 1. It is NaN where the table is not accurate enough."""
        result, chances = np.empty(chance.size), chance.ravel()
        for start in range(0, chance.size, _BLOCK):
            result[start : start + _BLOCK] = self._block(chances[start : start + _BLOCK], upper)
        return result.reshape(chance.shape)

    def _block(self, chance: Any, upper: bool) -> Any:
        place = np.log(chance / (1 - chance)) * ((-1 if upper else 1) / _WIDTH)
        whole = np.floor(place)
        piece, t = np.clip(whole.astype(np.intp) + (_PIECES + 1), 0, 2 * _PIECES + 1), 2 * (place - whole) - 1
        x = self._powers[-1].take(piece)
        for coefficients in self._powers[-2::-1]:
            x *= t
            x += coefficients.take(piece)
        return np.where(abs(x) >= self._least.take(piece), x, np.nan)


class NearZero:
    """Quantiles near 0, where a table's error is large beside them: a series for the slope of the chord from there.

    `centre` is about the tail at 0, and `solve` gives one quantile to the last digits.
    """

    def __init__(self, centre: float, solve: Callable[[float], float]) -> None:
        self._centre, self._start, self._reach = centre, solve(centre), min(centre, 1 - centre) / 32
        nodes = chebyshev.chebpts1(10)
        slopes = [
            (solve(chance) - self._start) / (chance - centre) for chance in (centre + self._reach * nodes).tolist()
        ]
        series = np.linalg.solve(chebyshev.chebvander(nodes, len(nodes) - 1), slopes)
        self._powers = chebyshev.cheb2poly(series)
        if not abs(series[-2:]).sum() < _TOLERANCE / 16 * abs(series[0]):
            self._reach = np.nan

    def __call__(self, chance: Any) -> Any:
        """NaN out of its reach."""
        gap = chance - self._centre  # which is exact within the reach
        t = gap / self._reach
        x = self._start + gap * (np.vander(t, len(self._powers), increasing=True) @ self._powers)
        return np.where((abs(t) <= 1) & (abs(x) >= abs(self._start) / 2), x, np.nan)


def _in_powers() -> Any:
    """The matrix that turns a Chebyshev series into a polynomial."""
    columns = (chebyshev.cheb2poly([0] * k + [1]) for k in range(_TERMS))
    return np.column_stack([np.pad(column, (0, _TERMS - len(column))) for column in columns])
