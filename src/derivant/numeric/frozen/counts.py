"""Laws of counts. Nearly all the mass lies on few of them, so many points are looked up in a table of those."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import Any

import numpy as np

from derivant.errors import LimitError
from derivant.notation import ops
from derivant.numeric.arguments import Number, Values, as_number
from derivant.numeric.frozen.methods import Form
from derivant.numeric.frozen.scalars import Goal, ScalarLaw, Within, compiled, is_floats

MAX_TABLE = 2**20  # counts
_SHORT = 200  # counts; in a longer table a tail is a running sum, since incomplete functions of large shapes are slow
_SPREADS = 16  # standard deviations on each side of the mean that a table covers
_MANY = 16  # quantiles, from which SciPy's estimates are worth their import
_ACCURACY = 2e-12  # of a tail probability, with room to spare
_SUBNORMAL = 2.0**-1060  # the absolute error of a tail probability that is below the normal floats


class CountLaw(ScalarLaw):
    def __init__(self, form: Form, values: Values) -> None:
        super().__init__(form, values)
        self._tables: dict[tuple[str, bool], Any] = {}
        self._is_summed = form.instance(self.family.cdf).has(ops.Sum)  # then only a table gives tails quickly

    @cached_property
    def _window(self) -> range:
        """The counts that the tables cover: none, if there are too many or the parameters are not single floats."""
        if self.shape or self._float_ends is None:
            return range(0)
        first, last = self._float_ends
        if not self._is_summed:
            mean, reach = self.summary("mean"), _SPREADS * self.summary("std") + 20
            first, last = max(first, mean - reach), min(last, mean + reach)
        return range(math.ceil(first), int(last) + 1) if last - first < MAX_TABLE and last < 2**52 else range(0)

    def _table(self, kind: str, flag: bool) -> Any:
        """The "mass", with a flag for its logarithm, or the "tail" or "log tail", with a flag for the upper one."""
        if (kind, flag) not in self._tables:
            counts = np.arange(self._window.start, self._window.stop, dtype=float)
            tabulate = {"mass": self._masses, "tail": self._tails, "log tail": self._log_tails}[kind]
            self._tables[kind, flag] = tabulate(counts, flag)
        return self._tables[kind, flag]

    def _masses(self, counts: Any, log: bool) -> Any:
        return compiled(self.form, self.form.density, log)(counts, self.values)

    def _tails(self, counts: Any, upper: bool) -> Any:
        first, last = self._ends(self.values)
        direct = partial(super()._tail_within, upper=upper)
        tail = partial(self._piecewise, values=self.values, ends=(first - 1, last), within=direct)
        if len(counts) <= _SHORT and not self._is_summed:
            return tail(counts, outside=(upper, not upper))
        masses, start = self._table("mass", False), float(counts[-1] if upper else counts[0] - 1)
        terms = np.append(tail(start, outside=(upper, not upper)), masses[:0:-1] if upper else masses)
        sums = np.minimum(np.cumsum(terms, dtype=np.longdouble), 1).astype(float)
        return sums[::-1] if upper else sums[1:]

    def _log_tails(self, counts: Any, upper: bool) -> Any:
        """NaN where the tail has underflowed."""
        tail, other = self._table("tail", upper), self._table("tail", not upper)
        with np.errstate(divide="ignore"):
            return np.where(tail > 0.5, np.log1p(-other), np.log(np.where(tail > 1e-290, tail, np.nan)))

    def _looked_up(self, x: Any, values: Values, key: tuple[str, bool], direct: Within, always: bool = False) -> Any:
        """At whole numbers in the support. A table serves if there are enough of them to pay for it."""
        is_single = type(x) is float
        if (is_single and not always) or not (window := self._window) or not (is_single or x.dtype == float):
            return direct(x, values)
        if is_single:
            found = float(self._table(*key)[int(x) - window.start]) if window.start <= x < window.stop else math.nan
            return found if found == found else direct(x, values)
        if len(window) > max(8 * x.size, _SHORT) and not always:
            return direct(x, values)
        places = x - window.start
        if places.min() >= 0 and places.max() < len(window):
            result = self._table(*key).take(places.astype(np.intp))
        else:
            result = np.append(self._table(*key), np.nan)[np.clip(places, -1, len(window)).astype(np.intp)]
        if (missing := np.isnan(result)).any():
            result[missing] = direct(x[missing], values)
        return result

    def _density(self, x: Number, values: Values, log: bool = False) -> Any:
        if (ends := self._plain_ends(x, values)) is None:
            return self._density_in_general(x, values, log)
        if type(x) is float:
            x = -1.0 if x % 1 > 0 else x
        elif (is_fraction := np.floor(x) < x).any():
            x = np.where(is_fraction, -1.0, x)
        none = -np.inf if log else 0.0
        return self._piecewise(x, values, (ends[0] - 1, ends[1] + 1), partial(self._mass, log=log), (none, none))

    def _mass(self, x: Any, values: Values, log: bool) -> Any:
        return self._looked_up(x, values, ("mass", log), compiled(self.form, self.form.density, log))

    def _tail_within(self, x: Any, values: Values, upper: bool) -> Any:
        direct = partial(super()._tail_within, upper=upper)
        return self._looked_up(x, values, ("tail", upper), direct, self._is_summed)

    def _log_tail_within(self, x: Any, values: Values, upper: bool) -> Any:
        return self._looked_up(x, values, ("log tail", upper), partial(super()._log_tail_within, upper=upper))

    def _quantile_within(self, chance: Any, values: Values, upper: bool) -> Any:
        """The table decides, unless the chance is within its error of an entry without being that very entry."""
        if not self._window:
            return self._searched(chance, values, upper)
        (rising, sure_from, sure_to), key = self._steps(upper), -chance if upper else chance
        places = rising.searchsorted(key)
        is_sure = (sure_from[places] < key) & ((key <= sure_to[places]) | (key == rising[places]))
        if type(chance) is float:
            return float(places + self._window.start) if is_sure else self._searched(chance, values, upper)
        result = places + float(self._window.start)
        if not is_sure.all():
            result[~is_sure] = self._searched(chance[~is_sure], values, upper)
        return result

    def _steps(self, upper: bool) -> Any:
        """The tail, negated if it falls; and for each count, the keys between which it is surely the quantile."""
        if ("steps", upper) not in self._tables:
            rising = np.maximum.accumulate(self._table("tail", upper) * (-1 if upper else 1))
            slack = _ACCURACY * abs(rising) + _SUBNORMAL
            before = -np.inf if self._window.start == self._ends(self.values)[0] else np.inf
            rows = [*rising, np.inf], [before, *(rising + slack)], [*(rising - slack), -np.inf]
            self._tables["steps", upper] = tuple(map(np.array, rows))
        return self._tables["steps", upper]

    def _estimate(self, goal: Goal) -> tuple[Any, Any]:
        if len(goal.chance) < _MANY or not self.family.scipy:
            return goal.chance, np.zeros(len(goal.chance), bool)
        peer = self.to_scipy(goal.values)
        x = peer.isf(goal.target) if goal.upper else peer.ppf(goal.target)
        return x, (self._side(x, goal) >= 0) & (self._side(x - 1, goal) < 0)

    def _side(self, x: Any, goal: Goal) -> Any:
        """The computed tail gives the sign, unless it is within its error of the target."""
        tail, target = self._tail(x, goal.values, goal.upper), goal.target.astype(float)
        gap = goal.rising * (tail - target)
        close = (abs(gap) <= _ACCURACY * target + _SUBNORMAL) & self._is_short_of_ends(x, goal.values)
        near = np.flatnonzero(close | (abs(gap) <= _ACCURACY * goal.chance.astype(float)))
        tied = np.zeros(len(x), bool)
        if len(near) and goal.chance.dtype == float:
            tied[near] = self._is_rounded_tail(x[near], self._part_of(goal, near))
        if (close := close & ~tied).any():
            gap[close] = self._excess(x[close], self._part_of(goal, close))
        return np.where(tied, 0.0, gap)

    def _is_short_of_ends(self, x: Any, values: Values) -> Any:
        below, above = self._beyond(x, values)
        return ~(below | above)

    def _is_rounded_tail(self, x: Any, goal: Goal) -> Any:
        """Whether the chance stands for the tail at this count and at no other, so that ppf(cdf(k)) is k.

        It does if it is two roundings from what `tail` gives: on an array, from the table, or at the single point.
        """
        values, upper = goal.values, goal.asked_upper
        spacing, next_mass = np.spacing(goal.chance), self._density(x + 1, values)
        slack, is_distinct = np.minimum(2 * spacing, next_mass / 64), next_mass > spacing / 2
        is_distinct &= self._is_short_of_ends(x, values)
        tied = abs(self._tail(x, values, upper) - goal.chance) <= slack
        for k in np.flatnonzero(is_distinct & ~tied):
            tails = [self._tail(float(x[k]), self._part_of(goal, k).values, upper)]
            tails += [self._table("tail", upper)[int(x[k]) - self._window.start]] if int(x[k]) in self._window else []
            tied[k] = any(abs(tail - goal.chance[k]) <= slack[k] for tail in tails)
        return tied & is_distinct

    def _entropy(self) -> Any:
        if self.family.entropy:
            return super()._entropy()
        return self._for_each_law(CountLaw._summed_entropy) if self.shape else self._summed_entropy()

    def _summed_entropy(self) -> float:
        """Masses that fade away smoothly on both sides need not all be added: the trapezoidal rule is as good."""
        (first, last), mean, spread = self._ends(self.values), self.summary("mean"), self.summary("std")
        reach = np.inf if self._is_summed else _SPREADS * spread + 20
        while mean == mean:
            low, high = np.floor(max(first, mean - reach)), min(last, mean + reach)
            stride = max(spread // 16, 1.0) if first < low and high < last else 1.0
            if (high - low) / stride > 4 * MAX_TABLE or high > 2**52:
                raise LimitError(f"the entropy of this {self.family.title} law is a sum of too many terms")
            logs = self.density(np.arange(low, high + 1, stride), log=True)
            terms = -np.exp(logs) * np.maximum(logs, -1e300)
            total = stride * math.fsum(terms)
            if max(terms[0] * (first < low), terms[-1] * (high < last)) * (spread + 1) <= 1e-16 * total:
                return float(total)
            reach *= 2
        return math.nan


class CategoricalLaw(CountLaw):
    """Its parameter is its table."""

    @cached_property
    def _weights(self) -> Any:
        return np.ravel(self._own_parameters[0])

    @cached_property
    def _float_ends(self) -> list[Any] | None:
        return None if np.isnan(self._weights).any() else self._ends(self.values)

    def _ends(self, values: Values) -> list[Any]:
        return [float(k + 1) for k in np.flatnonzero(self._weights)[[0, -1]]]

    def _density(self, x: Number, values: Values, log: bool = False) -> Any:
        if not is_floats(x):  # what no float equals is no category
            x = as_number("x", np.frompyfunc(lambda cell: cell if isinstance(cell, float) else 0.0, 1, 1)(x))
        return super()._density(x, values, log)

    def _masses(self, counts: Any, log: bool) -> Any:
        masses = self._weights[counts.astype(int) - 1]
        with np.errstate(divide="ignore"):
            return np.log(masses) if log else masses

    def _mass(self, x: Any, values: Values, log: bool) -> Any:
        return self._looked_up(x, values, ("mass", log), compiled(self.form, self.form.density, log), always=True)
