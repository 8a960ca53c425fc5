"""A second run of a program with noise in every step. How far its result moves shows what rounding did to the first.

Bounds carried through a chain of matrix products soon say nothing; this estimate does not grow unless the error does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from derivant.numeric.arguments import Array
from derivant.numeric.shaped import linalg, ranges
from derivant.numeric.shaped.structure import Inverses, LowRank, Solver

NOISE = 2.0**-48  # 32 times a rounding error
_UNDERFLOW = 2.0**-1068  # so that a result which was flushed to 0 moves too
_PERIOD = 8191
_draws = np.random.default_rng(0).uniform(-0.5, 0.5, _PERIOD)
_PATTERN = np.tile(_draws + np.copysign(0.5, _draws), 2)
_ROUNDING = ("add", "scale", "product", "inner", "squared_norm", "trace", "power", "diag", "block", "kron", "pinv")
_OVER_RANGES = ("total", "log_total", "matrix_total", "vector", "rows", "stack")
_FACTORING = ("solver", "gram_solver", "least_squares")


class Shadow:
    """`modules` stands in for `linalg` and `ranges`. The noise is seeded, so a verdict is the same on every run."""

    def __init__(self, inputs: Iterable[Array], seed: int, noise: float) -> None:
        self._inputs, self._noise = list(inputs), noise
        self._cursor = 2749 * seed
        self._latest: Any = None  # the last term or sum, which needs no more noise if it is a term in its turn
        self._shaken_inputs: dict[str, Array] = {}

    def modules(self) -> dict[str, Any]:
        matrices = {name: self._noisy(getattr(linalg, name)) for name in (*_ROUNDING, *_FACTORING)}
        matrices["subtract"] = lambda *sides: self._result(linalg.subtract(*sides), in_place=True)  # it rounds once
        matrices["log_shares"] = lambda logs: self._result(linalg.log_shares(np.fmax(logs, -np.inf)))  # of a weight 0
        sums = {name: self._over_range(name) for name in _OVER_RANGES}
        return {"la": SimpleNamespace(**vars(linalg) | matrices), "ranges": SimpleNamespace(**vars(ranges) | sums)}

    def _noisy(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Each of these functions makes a new array, so its noise can be added in place."""
        return lambda *operands: self._result(function(*map(self._operand, operands)), in_place=True)

    def _over_range(self, name: str) -> Callable[..., Any]:
        """The terms get noise, and so does the result. The other operands may be indices, which are exact."""

        def shake(value: Any, is_sum: bool = False) -> Any:
            if name == "log_total":
                self._latest = self._shaken(np.where(value < np.inf, value, np.nan), True) + _UNDERFLOW * (not is_sum)
            elif is_sum and name != "matrix_total":  # adding does not underflow, so a sum of no terms stays 0
                self._latest = self._shaken(np.where(np.isfinite(value), value, np.nan), True)
            elif value is not self._latest:
                self._latest = self._result(value, in_place=is_sum)
            return self._latest

        def noisy(term: Any) -> Any:
            return (lambda *values: shake(term(*values))) if callable(term) else term

        return lambda *operands, **named: shake(getattr(ranges, name)(*map(noisy, operands), **named), is_sum=True)

    def _operand(self, operand: Any) -> Any:
        """Results have their noise already. The user's matrices get theirs here, and so do read-only parts of them."""
        if not isinstance(operand, np.ndarray) or operand.ndim < 2:
            return operand
        if operand.ndim > 2 or not any(np.may_share_memory(operand, given) for given in self._inputs):
            return operand if operand.flags.writeable else self._shaken(operand)
        if operand.strides[0] < operand.strides[1]:
            return self._operand(operand.T).T
        key = str(operand.__array_interface__)
        if key not in self._shaken_inputs:
            self._shaken_inputs[key] = self._shaken(operand)
        return self._shaken_inputs[key]

    def _result(self, result: Any, in_place: bool = False) -> Any:
        if isinstance(result, tuple):
            return tuple(map(self._result, result))
        if isinstance(result, Inverses):
            return replace(result, log_abs_det=self._result(result.log_abs_det))
        if isinstance(result, Solver):
            low_rank = result.low_rank and self._result(result.low_rank)
            return replace(result, log_abs_det=self._result(result.log_abs_det), low_rank=low_rank)
        if isinstance(result, LowRank):
            return replace(result, diagonal=self._shaken(result.diagonal), core=self._result(result.core))
        if not (finite := np.isfinite(result)).all():  # an overflow must reach the result, unless it is never used
            result = np.where(finite, result, np.nan)
        noisy = self._shaken(result, in_place)
        noisy += _UNDERFLOW
        return noisy

    def _shaken(self, values: Any, in_place: bool = False) -> Any:
        self._cursor = (self._cursor + 1021) % _PERIOD
        return shaken(values, self._cursor, self._noise, in_place)


def shaken(values: Any, start: int, size: float, in_place: bool = False) -> Any:
    """With each entry moved by size/2 to size, relatively, in a fixed pattern that is entered at `start`."""
    if not np.ndim(values):
        return float(values) * (1 + size * _PATTERN[start])
    noisy = values if in_place and values.flags.forc and values.flags.writeable else np.array(values, dtype=float)
    flat, whole = noisy.ravel("K"), noisy.size - noisy.size % _PERIOD
    factors = 1 + size * _PATTERN[start : start + min(noisy.size, _PERIOD)]
    if whole:
        flat[:whole].reshape(-1, _PERIOD)[:] *= factors
    flat[whole:] *= factors[: noisy.size - whole]
    return noisy
