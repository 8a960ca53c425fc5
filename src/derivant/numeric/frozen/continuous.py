"""Continuous laws of single numbers. A quantile comes from its formula, or from a guess and a Newton step."""

from __future__ import annotations

from functools import cached_property
from typing import Any, cast

import numpy as np

from derivant.numeric.arguments import Number, Values
from derivant.numeric.frozen.interpolation import NearZero, QuantileTable
from derivant.numeric.frozen.scalars import FEW, Goal, ScalarLaw, compiled

_TYPICAL_ERROR = 2.0**-47  # of a tail probability near the centre of its law
_MANY = 200  # quantiles are worth a table


class ContinuousLaw(ScalarLaw):
    def _density(self, x: Number, values: Values, log: bool = False) -> Any:
        if (ends := self._plain_ends(x, values)) is None:
            return self._density_in_general(x, values, log)
        none = -np.inf if log else 0.0
        result = self._piecewise(x, values, ends, compiled(self.form, self.form.density, log), (none, none))
        for side in self.form.finite_ends:  # there it takes its limit
            if (at_end := x == ends[side]) is not False and np.count_nonzero(at_end):
                limit = self._density_in_general(ends[side], values, log) if self.shape else self._limit(side, log)
                result = np.where(at_end, limit, result) if np.ndim(result) else limit
        return result

    def _limit(self, side: int, log: bool) -> Any:
        if (name := f"density at end {side}, {log}") not in self._summaries:
            self._summaries[name] = self._density_in_general(self._ends(self.values)[side], self.values, log)
        return self._summaries[name]

    def _quantile_within(self, chance: Any, values: Values, upper: bool) -> Any:
        if formula := self.family.isf if upper else self.family.ppf:
            return compiled(self.form, formula)(chance, values)
        if self.shape:
            return self._searched(chance, values, upper)
        if type(chance) is float:
            with np.errstate(all="ignore"):
                x, is_good = self._estimate(Goal(chance, upper, chance > 0.5, values))
            return float(x) if is_good else self._searched(chance, values, upper)
        result = self._table(chance, upper) if chance.size >= _MANY else np.full(chance.shape, np.nan)
        if chance.size >= _MANY and (unsure := np.isnan(result)).any() and (near_zero := self._near_zero(upper)):
            result[unsure] = near_zero(chance[unsure])
        left = chance[unsure := np.isnan(result)]
        if left.size > FEW:
            result[unsure] = self._searched(left, values, upper)
        elif left.size:
            result[unsure] = [self._quantile_within(one, values, upper) for one in left.tolist()]
        return result

    @cached_property
    def _table(self) -> QuantileTable:
        def solve(chance: Any, upper: bool) -> tuple[Any, Any]:
            with np.errstate(all="ignore"):
                x, is_good = self._estimate(Goal(chance, upper, False, self.values))
                reach = chance / self._density(x, self.values)
            return np.where(is_good, x, np.nan), _TYPICAL_ERROR * (reach + abs(x))

        return QuantileTable(solve)

    def _near_zero(self, upper: bool) -> NearZero | None:
        def solve(chance: float) -> float:
            goal = Goal(chance, upper, False, self.values)
            x = self._quantile_within(chance, self.values, upper)
            return float(x - self._excess(x, goal) * chance / self.density(x))

        if (name := f"near zero, {upper}") not in self._summaries:
            at_zero = self.tail(0.0, upper)
            self._summaries[name] = NearZero(at_zero, solve) if 1e-6 < at_zero < 1 - 1e-6 else None
        return cast("NearZero | None", self._summaries[name])

    def _guess(self, goal: Goal) -> Any:
        assert self.family.guess
        parameters = self._parameters(goal.values) if self.shape else self._own_parameters
        return self.family.guess(goal.target, goal.upper, *parameters)

    def _estimate(self, goal: Goal) -> tuple[Any, Any]:
        """On arrays, or on a single float."""
        target, values = goal.target, goal.values
        if formula := self.family.isf if goal.upper else self.family.ppf:
            return (x := compiled(self.form, formula)(target, values)), x == x
        if not np.ndim(x := self._guess(goal)):
            x = np.asarray(x).item()
        excess: Any = goal.rising * (self._tail(x, values, goal.upper) / target - 1)
        reach = np.divide(target, self._density(x, values))  # dx = reach·d(log tail)
        # A guess may be as near as floats allow and still miss the tail by much, beside an end other than 0.
        is_near = (abs(excess) <= 1e-9) | ((abs(excess) < 0.1) & (abs(excess * reach) <= 1e-14 * abs(x)))
        is_near &= (target > 1e-300) & (reach > 0) & (reach < np.inf)
        # Where the tail is flat its rounding error moves x far, so the step is taken from the accurate excess.
        flat = is_near & (reach > 4 * abs(x)) & (_TYPICAL_ERROR * reach > 5e-13 * abs(x))
        if not np.ndim(flat):
            excess = self._excess(x, goal) if flat else excess
        elif flat.any():
            excess[flat] = self._excess(x[flat], self._part_of(goal, flat))
        return x - excess * reach, is_near & (abs(excess * reach) <= 1e-7 * abs(x))
