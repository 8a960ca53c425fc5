"""What the laws of single numbers share: densities, tails and the search for quantiles.

Where parameters and ends are floats, the points inside the support go straight to a guarded formula, with no conditions
to check again. Everything else, such as an end that no float equals, goes through an evaluator.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from derivant.errors import DomainError
from derivant.notation import INFINITE, INFINITY, ONE, ZERO, Expr, ops
from derivant.notation.build import symbol
from derivant.notation.ops import fresh_name
from derivant.numeric.arguments import Number, Values, as_number, common_shape, everywhere
from derivant.numeric.frozen.bisection import crossing
from derivant.numeric.frozen.methods import Form, NumericLaw, plain
from derivant.numeric.scalars.formula import Formula

# Above these a tail's logarithm comes from the other tail: for incomplete functions, and for those right to a few ulps.
_NEAR_ONE, _VERY_NEAR_ONE = 0.9, 0.995
FEW = 12  # points are quicker one by one
_NEAR_UNDERFLOW = 1e-290
_LARGEST_END = 2.0**52  # of a range of counts, so that its neighbours are floats too

Within = Callable[[Any, Values], Any]  # a function of points inside the support, and of the parameters there


class Goal(NamedTuple):
    """Quantiles to find. They are sought in the nearer tail, since 1 - chance is exact from 1/2 up."""

    chance: Any
    asked_upper: bool
    flipped: bool
    values: Values

    @property
    def target(self) -> Any:
        return 1 - self.chance if self.flipped else self.chance

    @property
    def upper(self) -> bool:
        return self.asked_upper != self.flipped

    @property
    def rising(self) -> float:
        return -1.0 if self.upper else 1.0


@lru_cache(maxsize=1024)
def compiled(form: Form, formula: Expr | str, log: bool = False) -> Within:
    """A formula for points at which all is known to be valid."""
    name, expr = form.x.name, form.instance(formula) if isinstance(formula, str) else formula
    if form.is_shaped:
        return lambda x, values: form.function(expr, log)({**values, name: x})
    is_positive = form.ends[0] in (ZERO, ONE) or ops.Greater(form.ends[0], 0) in form.context.facts
    expr = ops.Log(expr) if log else expr
    guarded = Formula(expr, [*form.context.facts, *[ops.AtLeast(form.x, 0)] * is_positive])
    if name not in guarded.expr.free:  # as of the uniform density
        return lambda x, values: (
            guarded.at({**values, name: 0.0}) + (0.0 if type(x) is float else np.zeros(np.shape(x)))
        )
    return lambda x, values: guarded.at({**values, name: x})


class ScalarLaw(NumericLaw):
    def density(self, x: Any, log: bool = False) -> Any:
        return self._density(x, self.values, log)

    def tail(self, x: Any, upper: bool, log: bool = False) -> Any:
        return self._tail(x, self.values, upper, log)

    def _density(self, x: Number, values: Values, log: bool = False) -> Any:
        raise NotImplementedError

    @cached_property
    def _float_ends(self) -> list[Any] | None:
        """The ends of the support, if they are exact as floats, and so are the parameters."""
        if not all(is_floats(value) and everywhere(value == value) for value in self.values.values()):
            return None
        if not all(end in (*INFINITE, ZERO, ONE) or isinstance(end, ops.Symbol) for end in self.form.ends):
            return None
        ends = self._ends(self.values)
        is_too_long = self.family.discrete and np.any((ends[1] > _LARGEST_END) & (ends[1] < np.inf))
        return None if is_too_long else ends

    def _plain_ends(self, x: Number, values: Values) -> list[Any] | None:
        """The ends, where floats alone can place x between them."""
        if self._float_ends is None or not is_floats(x):
            return None
        return self._ends(values) if self.shape and values is not self.values else self._float_ends

    def _piecewise(self, x: Any, values: Values, ends: Any, within: Within, outside: Any) -> Any:
        """`within` strictly between the two ends, and the two values of `outside` from those ends on."""
        low, high = ends
        if not self.shape:
            if type(x) is float:
                return within(x, values) if low < x < high else outside[0] if x <= low else outside[1] if x == x else x
            if x.size and low < x.item(x.argmin()) and x.item(x.argmax()) < high:
                return within(x, values)
        shape = self._shape_with(x, values)
        inside = np.broadcast_to((low < x) & (x < high), shape)
        if inside.size and inside.all():
            return within(x, values)
        result = np.empty(shape)
        result[...] = np.where(x <= low, outside[0], np.where(x >= high, outside[1], np.nan))
        if inside.any():
            result[inside] = within(np.broadcast_to(x, shape)[inside], self._select(values, shape, inside))
        return result if shape else float(result)

    def _shape_with(self, x: Number, values: Values, name: str = "x") -> tuple[int, ...]:
        return np.shape(x) if self.form.is_shaped else common_shape({**values, fresh_name(name, values): x})

    def _density_in_general(self, x: Number, values: Values, log: bool) -> Any:
        value = self.form.function(self.form.density, log)({**values, self.form.x.name: x})
        if not np.any(far := abs(x) == np.inf):
            return value
        far = far & self._has_numbers(values)  # there a formula may be ∞/∞, and every family's density tends to 0
        return plain(np.where(far, -np.inf if log else 0.0, value), np.shape(value))

    def _tail(self, x: Number, values: Values, upper: bool, log: bool = False) -> Any:
        within = partial(self._log_tail_within if log else self._tail_within, upper=upper)
        none, whole = (-np.inf, 0.0) if log else (0.0, 1.0)
        outside = (whole, none) if upper else (none, whole)
        if self.family.discrete:
            x = _floor(x)
        if ends := self._plain_ends(x, values):
            return self._piecewise(x, values, (ends[0] - self.family.discrete, ends[1]), within, outside)
        shape = self._shape_with(x, values)
        below, above = self._beyond(x, values)
        is_known = np.broadcast_to((x == x) & self._has_numbers(values), shape)
        result = np.where(is_known, np.where(below, *outside), np.nan)
        if (inside := is_known & ~(below | above)).any():
            result[inside] = within(np.broadcast_to(x, shape)[inside], self._select(values, shape, inside))
        return plain(result, shape)

    def _tail_within(self, x: Any, values: Values, upper: bool) -> Any:
        return compiled(self.form, self.family.sf if upper else self.family.cdf)(x, values)

    def _log_of_formula(self, x: Any, values: Values, upper: bool) -> Any:
        match tail := self.form.instance(self.family.sf if upper else self.family.cdf):
            case ops.Add([one, ops.Neg(ops.Exp(power))]) if one is ONE:  # no precision tells exp(-1e-999999) from 1
                tail = 2 * ops.Exp(power / 2) * ops.Sinh(-power / 2)
        return compiled(self.form, tail, True)(x, values)

    def _log_tail_within(self, x: Any, values: Values, upper: bool) -> Any:
        if isinstance(self.form.instance(self.family.sf if upper else self.family.cdf), ops.Exp | ops.Pow):
            return self._log_of_formula(x, values, upper)
        tail, near_one = self._tail_within(x, values, upper), _VERY_NEAR_ONE if self.family.ppf else _NEAR_ONE
        if not isinstance(tail, np.ndarray):
            if tail > near_one:
                return math.log1p(-self._tail_within(x, values, not upper))
            return self._log_of_formula(x, values, upper) if tail < _NEAR_UNDERFLOW else math.log(tail)
        result = np.log(np.maximum(tail, _NEAR_UNDERFLOW))
        x = x if np.shape(x) == tail.shape else np.broadcast_to(x, tail.shape)
        if len(points := x[high := (tail > near_one).nonzero()]) > FEW or (self.shape and len(points)):
            result[high] = np.log1p(-self._tail_within(points, self._select(values, x.shape, high), not upper))
        else:
            result[high] = [math.log1p(-self._tail_within(one, values, not upper)) for one in points.tolist()]
        if np.count_nonzero(low := tail < _NEAR_UNDERFLOW):
            result[low] = self._log_of_formula(x[low], self._select(values, x.shape, low), upper)
        return result

    def _beyond(self, x: Number, values: Values) -> tuple[Any, Any]:
        """Where all the mass lies above x, and where none does. An end need not be a float, so it is not rounded."""
        sides, form = [], self.form
        for end in form.ends:
            if end in INFINITE:
                sides.append((x, np.inf if end is INFINITY else -np.inf))
            elif form.is_shaped or end in (ZERO, ONE):
                sides.append((x, form.value(end, values)))
            elif isinstance(end, ops.Symbol):
                sides.append((x, values[end.name]))
            else:
                sides.append((form.function(form.x - end)({**values, form.x.name: x}), 0.0))
        (left, first), (right, last) = sides
        with np.errstate(invalid="ignore"):
            return np.asarray(left < first if self.family.discrete else left <= first), np.asarray(right >= last)

    def quantile(self, chance: Any, upper: bool) -> Any:
        if ends := self._plain_ends(chance, self.values):
            within = partial(self._quantile_within, upper=upper)
            return self._piecewise(chance, self.values, (0.0, 1.0), within, ends[::-1] if upper else ends)
        return self._searched(chance, self.values, upper)

    def _quantile_within(self, chance: Any, values: Values, upper: bool) -> Any:
        raise NotImplementedError

    def _searched(self, chance: Number, values: Values, upper: bool) -> Any:
        """Quantiles at any numbers: estimates where they prove right, and elsewhere bisection."""
        shape = self._shape_with(chance, values, "probability")
        whole = np.ones(shape, bool)
        chance, values = np.broadcast_to(chance, shape)[whole], self._select(values, shape, whole)
        first, last = (np.broadcast_to(end, chance.shape) for end in self._ends(values))
        known = (chance == chance) & self._has_numbers(values)
        result = np.where(known, np.where(chance == upper, first, last), np.nan)
        chance = np.where(known, chance, 0.0)
        for flipped in (False, True):
            places = np.flatnonzero((chance > 0) & (chance < 1) & ((chance > 0.5) == flipped))
            if len(places):
                goal = Goal(chance[places], upper, flipped, self._select(values, chance.shape, places))
                result[places] = self._invert(goal, first[places], last[places])
        return plain(result.reshape(shape), shape)

    def _invert(self, goal: Goal, first: Any, last: Any) -> Any:
        low, high = first.astype(float) - self.family.discrete, last.astype(float)
        if goal.chance.dtype == float:
            with np.errstate(all="ignore"):
                estimate, good = self._estimate(goal)
            if everywhere(good):
                return estimate
            low[good] = high[good] = estimate[good]
        return crossing(lambda x, places: self._side(x, self._part_of(goal, places)), low, high, self.family.discrete)

    def _estimate(self, goal: Goal) -> tuple[Any, Any]:
        """Quantiles found quickly, and where they prove right."""
        raise NotImplementedError

    def _part_of(self, goal: Goal, places: Any) -> Goal:
        return goal._replace(chance=goal.chance[places], values=self._select(goal.values, goal.chance.shape, places))

    def _side(self, x: Any, goal: Goal) -> Any:
        """A number with the sign of `_excess`, which is all that bisection needs."""
        return self._excess(x, goal)

    def _excess(self, x: Any, goal: Goal) -> Any:
        """How far the tail at x is past its target, as a share of it, to full accuracy however near the root."""
        name, ratio = _ratio(self.form, goal.upper)
        values, ratio_at = {**goal.values, name: goal.target}, compiled(self.form, ratio)
        if np.shape(x) == (1,) and not self.form.is_shaped:  # single floats are far quicker than arrays
            return goal.rising * np.array([ratio_at(x.item(), {k: np.asarray(v).item() for k, v in values.items()})])
        return goal.rising * ratio_at(x, values)


@lru_cache(maxsize=512)
def _ratio(form: Form, upper: bool) -> tuple[str, Expr]:
    """A name p for the target, and tail/p - 1."""
    name, family = fresh_name("p", form.density.free), form.node.family
    return name, ops.Div(form.instance(family.sf if upper else family.cdf), symbol(name)) - 1


def is_floats(value: Number) -> bool:
    return type(value) is float or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


def _floor(x: Number) -> Number:
    if type(x) is float:
        return x // 1 if math.isfinite(x) else x
    with np.errstate(invalid="ignore"):
        return np.floor(x) if is_floats(x) else as_number("x", np.where(abs(x) < np.inf, x // 1, x))


def as_probability(value: object) -> Any:
    chance = as_number("probability", value)
    if type(chance) is float and 0 <= chance <= 1:
        return chance
    with np.errstate(invalid="ignore"):
        outside = (chance < 0) | (chance > 1)
    if np.count_nonzero(outside):
        raise DomainError(f"a probability is between 0 and 1, and {np.asarray(chance)[outside][0]} is not")
    return chance
