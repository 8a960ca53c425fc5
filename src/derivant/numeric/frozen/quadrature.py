"""A law of positive numbers with no formula for its distribution function. The density of log x is log-concave."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from derivant.errors import LimitError
from derivant.numeric.arguments import Values, to_float
from derivant.numeric.frozen.continuous import ContinuousLaw
from derivant.numeric.frozen.scalars import Goal

_LEVELS = range(4, 11)  # the rule's step is 2 to the minus this
_AGREEMENT = 2e-12  # of two rules; where a flat density ends abruptly, the finer one has just one digit more
_BLOCK = 1024  # points at a time
_NEWTON_STEPS = 100


@cache
def _rule(level: int) -> tuple[Any, Any]:
    """Nodes and weights on (0, ∞): Takahasi and Mori's s = exp(u - exp(-u)), at equal steps of u."""
    u = np.arange(-4 * 2**level, 5 * 2**level + 1) / 2**level
    nodes = np.exp(u - np.exp(-u))
    return nodes, nodes * (1 + np.exp(-u)) / 2**level


class IntegratedLaw(ContinuousLaw):
    """Each tail is integrated in t = log x, on the side where the integrand falls. The other tail is what is left."""

    def _height(self, x: Any) -> Any:
        """The log density of t."""
        with np.errstate(all="ignore"):
            return np.fmax(self.density(x, log=True) + np.log(x), -np.inf)

    @cached_property
    def _peak(self) -> tuple[float, float]:
        """The x at which the density of t is highest, and how far t goes from there before that falls by e."""
        t, reach = 0.0, 680.0  # the next grid goes on to 700; floats that overflow there are slow to mend
        while reach > 1e-11:
            grid = t + np.linspace(-reach, reach, 65)
            t, reach = grid[np.argmax(self._height(np.exp(grid)))], reach / 32
        steps, peak = 2.0 ** np.arange(-40, 10), np.exp(t)
        with np.errstate(over="ignore"):
            heights = np.maximum(self._height(peak * np.exp(steps)), self._height(peak * np.exp(-steps)))
        return float(peak), float(steps[np.argmax(heights < self._height(np.array([peak])) - 1)])

    def _integrals(self, x: Any, side: Any, weight: Callable[[Any], Any] | None = None) -> tuple[Any, Any]:
        """The height at each x, and the integral from there towards its side, as a multiple of the density of t."""
        top, result, left = (
            np.atleast_1d(self._height(x if len(x) > 1 else x.item())),
            np.ones(len(x)),
            np.arange(len(x)),
        )
        left = left[np.isfinite(top)]
        for level in _LEVELS:
            nodes, weights = (self._peak[1] * part for part in _rule(level))
            with np.errstate(all="ignore"):
                points = x[left, None] * np.exp(side[left, None] * nodes)
                heights = self._height(points)
                terms = np.exp(np.minimum(heights - top[left, None], 1)) * weights
                terms = np.where(terms > 0, terms * weight(heights - np.log(points)), 0) if weight else terms
            result[left], coarse = terms.sum(axis=1), 2 * terms[:, ::2].sum(axis=1)
            # Far out, the heights' own rounding limits the agreement, and is lost in the logarithm of the tail.
            allowed = (_AGREEMENT + 1e-13 * abs(top[left])) * abs(terms).sum(axis=1)
            if not len(left := left[~(abs(result[left] - coarse) <= allowed)]):
                return top, result
        raise LimitError(f"this {self.family.title} law cannot be integrated accurately from {x[left[0]]}")

    def _log_tail_within(self, x: Any, values: Values, upper: bool) -> Any:
        if self.shape:
            return type(self)(self.form, values)._for_each_law(lambda law, at: law.tail(at, upper, log=True), x)
        points = np.ravel(x if np.ndim(x) else to_float(x)).astype(float)
        side, logs = np.where(points > self._peak[0], 1.0, -1.0), np.empty(len(points))
        for start in range(0, len(points), _BLOCK):
            block = slice(start, start + _BLOCK)
            top, integral = self._integrals(points[block], side[block])
            logs[block] = top + np.log(integral)
        logs = np.where((side > 0) == upper, logs, np.log1p(-np.exp(logs)))
        return logs.reshape(np.shape(x)) if np.ndim(x) else float(logs[0])

    def _tail_within(self, x: Any, values: Values, upper: bool) -> Any:
        tail = np.exp(self._log_tail_within(x, values, upper))
        return tail if np.ndim(tail) else float(tail)

    def _excess(self, x: Any, goal: Goal) -> Any:
        with np.errstate(over="ignore"):
            logs = self._tail(x, goal.values, goal.upper, log=True) - np.log(np.asarray(goal.target, float))
            return goal.rising * np.expm1(logs)

    def _guess(self, goal: Goal) -> Any:
        """Newton's method on the log of the tail, which is concave in t. A step is at most a few widths long."""
        if self.shape:
            each = type(self)(self.form, goal.values)
            return each._for_each_law(lambda law, chance: law.quantile(chance, goal.upper), goal.target)
        (peak, width), wanted = self._peak, np.log(np.atleast_1d(goal.target))
        x, left = np.full(len(wanted), peak), np.arange(len(wanted))
        for _ in range(_NEWTON_STEPS):
            logs = self.tail(x[left], goal.upper, log=True)
            step = np.clip((wanted[left] - logs) * np.exp(logs - self._height(x[left])), -2 * width, 2 * width)
            x[left] *= np.exp(goal.rising * step)
            if not len(left := left[abs(wanted[left] - logs) > 1e-6]):
                break
        return x.reshape(np.shape(goal.target))

    def _entropy(self) -> Any:
        if self.shape:
            return self._for_each_law(lambda law: law.summary("entropy"))
        top, halves = self._integrals(np.full(2, self._peak[0]), np.array([-1.0, 1.0]), np.negative)
        return np.exp(top) @ halves
