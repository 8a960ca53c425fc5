"""The numerical methods of a law, computed from its family's declaration by evaluators."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from derivant.distributions.family import Family
from derivant.errors import DomainError, NotDerivedError, ShapeError
from derivant.notation import INFINITY, MINUS_INFINITY, ONE, ZERO, Expr, ops, symbols
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.ops import fresh_name
from derivant.numeric.arguments import Number, Values, as_number, as_vectors, common_shape, has_nan, select
from derivant.numeric.conditions import Condition, is_checkable
from derivant.numeric.evaluator import Evaluator
from derivant.numeric.frozen.quantiles import crossing
from derivant.numeric.point import Point

_MANY = 16  # quantiles, from which SciPy's estimates are worth their import
_ACCURACY = 2e-12  # of a tail probability, with room to spare
_TYPICAL_ERROR = 2.0**-49  # of a tail probability near the centre of its law
_SUBNORMAL = 2.0**-1060  # the absolute error of a tail probability that is below the normal floats


@lru_cache(maxsize=512)
def _evaluator(expr: Expr, context: Context, log: bool, accepts: frozenset[str]) -> Evaluator:
    return Evaluator(expr, context, log=log, accepts=accepts)


_condition = lru_cache(maxsize=512)(Condition)


class _Goal(NamedTuple):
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


class NumericLaw:
    """A `law` node with a value for each of its symbols. Its vectors and matrices are symbols, or their inverses."""

    def __init__(self, node: ops.Law, context: Context, values: Values) -> None:
        self.family: Family = node.family
        self._node, self._values = node, values
        self._is_shaped = any(parameter.shape for parameter in node.parameters)
        name = fresh_name("x", node.free)
        self._x = symbol(name, *self.family.shape(node.parameters) or ())
        self._context = context.assuming(*self.family.constraints(self._x, node.parameters)).with_dimensions_of(node)
        self._functions: dict[tuple[Expr | str, bool], Callable[..., Any]] = {}
        if infinite := [name for name, value in values.items() if np.any(abs(value) == np.inf)]:
            raise DomainError(f"the parameters of a law must be finite, and {infinite[0]} is not")
        if self._is_shaped:
            self._function(ONE)(values)  # its evaluator checks the conditions
        else:
            common_shape(values)
            for fact in filter(is_checkable, self._context.facts):
                _condition(fact).require(Point(values))

    def _function(self, formula: Expr | str | None, log: bool = False) -> Callable[..., Any]:
        """A tree, or a formula of the declaration, as a function of a mapping that may hold more than it needs."""
        if formula is None:
            raise NotDerivedError(f"a {self.family.title} law has no distribution function in closed form")
        if (formula, log) not in self._functions:
            expr = self._instance(formula) if isinstance(formula, str) else formula
            needed = expr.free | self._node.free if self._is_shaped else expr.free
            evaluate = _evaluator(expr, self._context, log, needed)
            self._functions[formula, log] = lambda values: evaluate(**{k: values[k] for k in needed if k in values})
        return self._functions[formula, log]

    def _instance(self, formula: str) -> Expr:
        return self.family.instance(formula, self._x, self._node.parameters)

    @cached_property
    def _density(self) -> Expr:
        return ops.Density(self._x, self._node)

    def _density_at(self, x: Number, values: Values, log: bool = False) -> Any:
        return self._function(self._density, log)({**values, self._x.name: x})

    def density(self, x: object, log: bool = False) -> Any:
        own = len(self._x.axes)
        points = (as_vectors if own else as_number)("x", x)
        if np.ndim(points) < own:
            kind = "a vector, or at rows" if own == 1 else "a matrix, or at a stack"
            raise ShapeError(f"a {self.family.title} density is evaluated at {kind} of them")
        if own and points.ndim > own:
            return self._density_at_many(points, log)
        value = self._density_at(points, self._values, log)
        if own or not np.any(far := abs(points) == np.inf):
            return value
        far = far & self._has_numbers(self._values)  # there a formula may be ∞/∞, and every family's density tends to 0
        return _plain(np.where(far, -np.inf if log else 0.0, value), np.shape(value))

    def _density_at_many(self, points: Any, log: bool) -> Any:
        own = len(self._x.axes)
        shape, points = points.shape[:-own], points.reshape(-1, *points.shape[-own:])
        is_finite = np.isfinite(points.astype(float, copy=False)).all(axis=tuple(range(1, own + 1)))
        scalars = {part.name: self._values[part.name] for part in symbols(self._node) if not part.shape}
        result = np.empty((len(points), *common_shape(scalars)))
        for places in filter(np.any, (is_finite, ~is_finite)):  # a NaN among them would turn the guard off for all
            index = np.arange(1.0, np.count_nonzero(places) + 1).reshape(-1, *[1] * (result.ndim - 1))
            each, density = self._density_of_each
            at = {each.whole.name: points[places], each.indices[0].name: index}
            result[places] = self._function(density, log)({**self._values, **at})
        return result.reshape(shape + result.shape[1:])

    @cached_property
    def _density_of_each(self) -> tuple[ops.Slice, Expr]:
        """x[i] of many points, and its density. With an array for i, the evaluator takes them all at once."""
        count, index = (symbol(fresh_name(name, self._density.free)) for name in ("points", "i"))
        each = ops.Slice(ops.Symbol(count, *self._x.axes, data=self._x.name), index)
        return each, ops.Density(each, self._node)

    def _ends(self, values: Values) -> list[Any]:
        return [self._value(end, values) for end in self.family.limits(self._x, self._node.parameters)]

    def _value(self, expr: Expr, values: Values) -> Any:
        return {INFINITY: np.inf, MINUS_INFINITY: -np.inf}.get(expr) or self._function(expr)(values)

    def _beyond(self, x: Number, values: Values) -> tuple[Any, Any]:
        """Where all the mass lies above x, and where none does. An end need not be a float, so it is not rounded."""
        sides = []
        for end in self.family.limits(self._x, self._node.parameters):
            if end in (INFINITY, MINUS_INFINITY):
                sides.append((x, np.inf if end is INFINITY else -np.inf))
            elif self._is_shaped or end in (ZERO, ONE):
                sides.append((x, self._function(end)(values)))
            elif isinstance(end, ops.Symbol):
                sides.append((x, values[end.name]))
            else:
                sides.append((self._function(self._x - end)({**values, self._x.name: x}), 0.0))
        (left, first), (right, last) = sides
        return np.asarray(left < first if self.family.discrete else left <= first), np.asarray(right >= last)

    def _shape(self, **more: Number) -> tuple[int, ...]:
        return common_shape(more if self._is_shaped else {**self._values, **more})

    def tail(self, x: object, upper: bool, values: Values | None = None) -> Any:
        """P(X ≤ x), or with `upper` P(X > x)."""
        function = self._function(self.family.sf if upper else self.family.cdf)
        x = as_number("x", x)
        shape = self._shape(x=x) if values is None else np.shape(x)
        values = self._values if values is None else values
        with np.errstate(invalid="ignore"):
            if self.family.discrete:
                x = as_number("x", np.where(abs(x) < np.inf, x // 1, x))
            below, above = self._beyond(x, values)
        inside = function({**values, self._x.name: np.where(below | above, np.nan, x)})
        result = np.where(below, float(upper), np.where(above, float(not upper), inside))
        return _plain(np.where((x == x) & self._has_numbers(values), result, np.nan), shape)

    def quantile(self, chance: object, upper: bool) -> Any:
        """The least x with P(X ≤ x) ≥ chance, or with `upper` the least with P(X > x) ≤ chance."""
        self._function(self.family.cdf)
        chance = as_probability(chance)
        shape = self._shape(probability=chance)
        everywhere = np.ones(shape, bool)
        chance = np.broadcast_to(chance, shape)[everywhere]
        values = self._select(self._values, shape, everywhere)
        first, last = (np.broadcast_to(end, chance.shape) for end in self._ends(values))
        known = (chance == chance) & self._has_numbers(values)
        result = np.where(known, np.where(chance == upper, first, last), np.nan)
        chance = np.where(known, chance, 0.0)
        for flipped in (False, True):
            places = np.flatnonzero((chance > 0) & (chance < 1) & ((chance > 0.5) == flipped))
            if len(places):
                here = self._select(values, chance.shape, places)
                result[places] = self._invert(_Goal(chance[places], upper, flipped, here), first[places], last[places])
        return _plain(result.reshape(shape), shape)

    def interval(self, confidence: object) -> tuple[Any, Any]:
        inside = as_probability(confidence)
        if np.any((inside > 0) & (inside < 0.01)):  # 1 - inside would round its digits away
            inside = np.frompyfunc(lambda cell: Fraction(cell) if cell == cell else cell, 1, 1)(inside)
        outside = (1 - inside) / 2
        return self.quantile(outside, upper=False), self.quantile(outside, upper=True)

    def _has_numbers(self, values: Values) -> Any:
        return True if self._is_shaped else ~has_nan(values)

    def _select(self, values: Values, shape: tuple[int, ...], places: Any) -> Values:
        return values if self._is_shaped else select(values, shape, places)

    def _part_of(self, goal: _Goal, places: Any) -> _Goal:
        return goal._replace(chance=goal.chance[places], values=self._select(goal.values, goal.chance.shape, places))

    def _invert(self, goal: _Goal, first: Any, last: Any) -> Any:
        discrete = self.family.discrete
        excess = self._excess_at_counts if discrete else self._excess
        low, high = first.astype(float) - discrete, last.astype(float)
        if len(low) >= _MANY and self.family.scipy and goal.chance.dtype == float:
            with np.errstate(all="ignore"):
                estimate, good = self._estimate(goal)
            low[good] = high[good] = estimate[good]
        return crossing(lambda x, places: excess(x, self._part_of(goal, places)), low, high, discrete)

    @cached_property
    def _ratios(self) -> tuple[str, list[Expr]]:
        """A name p for the target, then cdf/p - 1 and sf/p - 1."""
        name = fresh_name("p", self._density.free)
        tails = (self._instance(formula or "") for formula in (self.family.cdf, self.family.sf))
        return name, [ops.Div(tail, symbol(name)) - 1 for tail in tails]

    def _excess(self, x: Any, goal: _Goal) -> Any:
        """How far the tail at x is past its target, as a share of it. The sign is right however near the root."""
        name, ratios = self._ratios
        point = {**goal.values, self._x.name: x, name: goal.target}
        if len(x) == 1 and not self._is_shaped:  # single floats are far quicker than arrays
            point = {name: np.asarray(value).item() for name, value in point.items()}
        return goal.rising * np.atleast_1d(self._function(ratios[goal.upper])(point))

    def _excess_at_counts(self, x: Any, goal: _Goal) -> Any:
        """Only the sign counts. The computed tail gives it, unless that is within its error of the target."""
        tail, target = self.tail(x, goal.upper, goal.values), goal.target.astype(float)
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

    def _is_rounded_tail(self, x: Any, goal: _Goal) -> Any:
        """Whether the chance stands for the tail at this count and at no other, so that ppf(cdf(k)) is k.

        It does if it is two roundings from what `tail` gives, on an array or at the single point.
        """
        spacing, next_mass = np.spacing(goal.chance), self._density_at(x + 1, goal.values)
        slack, is_distinct = np.minimum(2 * spacing, next_mass / 64), next_mass > spacing / 2
        is_distinct &= self._is_short_of_ends(x, goal.values)
        tied = abs(self.tail(x, goal.asked_upper, goal.values) - goal.chance) <= slack
        for k in np.flatnonzero(is_distinct & ~tied):
            single = self.tail(float(x[k]), goal.asked_upper, self._part_of(goal, k).values)
            tied[k] = abs(single - goal.chance[k]) <= slack[k]
        return tied & is_distinct

    def _estimate(self, goal: _Goal) -> tuple[Any, Any]:
        """SciPy's quantiles, after a step of Newton's method if they are continuous, and where they prove right."""
        peer, target = self.to_scipy(goal.values), goal.target
        x = peer.isf(target) if goal.upper else peer.ppf(target)
        if self.family.discrete:
            return x, (self._excess_at_counts(x, goal) >= 0) & (self._excess_at_counts(x - 1, goal) < 0)
        excess = goal.rising * (self.tail(x, goal.upper, goal.values) / target - 1)
        reach = target / self._density_at(x, goal.values)  # dx = reach·d(log tail)
        good = (abs(excess) <= 1e-9) & (abs(excess * reach) <= 1e-7 * abs(x)) & (target > 1e-300) & (reach > 0)
        # Where the tail is flat its rounding error moves x far, so the step is taken from the accurate excess.
        flat = good & (reach > 4 * abs(x)) & ((abs(excess) + _TYPICAL_ERROR) * reach > 5e-13 * abs(x))
        if flat.any():
            excess[flat] = self._excess(x[flat], self._part_of(goal, flat))
        return x - excess * reach, good & (abs(excess * reach) <= 1e-7 * abs(x))

    def moment(self, order: int, root: bool = False) -> Any:
        """The mean or the variance. One that diverges is inf, or NaN if the mean does so in both directions.

        A `root` is taken inside the formula, since the variance may be beyond the floats where its root is not.
        """
        family = self.family
        formula = (family.mean, family.variance)[order - 1]
        if formula is None:
            raise NotDerivedError(f"the {family.title} family declares no moments")
        point = Point(self._values)
        exists = [np.asarray(_condition(self._instance(need)).holds(point)) for need in family.moments_need[:order]]
        if self._x.is_vector and order == 2 and not all(exists):
            variances = np.full(len(self.moment(1)), np.inf if exists[0] else np.nan)
            return variances if root else np.where(np.eye(len(variances)), variances, np.nan)
        value = self._root(formula) if root else self._function(formula)(self._values)
        if exists:
            is_undefined = ~exists[0] & (family.support == ("-oo", "oo")) | ~np.asarray(self._has_numbers(self._values))
            value = np.where(is_undefined, np.nan, np.where(exists[-1], value, np.inf))
        return _plain(value, np.shape(value) if self._is_shaped else self._shape())

    def _root(self, formula: str) -> Any:
        variance = self._instance(formula)
        if not variance.shape:
            return self._function(ops.Sqrt(variance))(self._values)
        if not self._x.is_vector:  # a matrix has a variance for each entry
            return np.sqrt(self._function(variance)(self._values))
        k = symbol(fresh_name("k", self._density.free))
        indices = np.arange(1.0, len(self.moment(1)) + 1)
        return self._function(ops.Sqrt(ops.Entry(variance, k, k)))({**self._values, k.name: indices})

    def to_scipy(self, values: Values | None = None) -> Any:
        from scipy import stats

        if self.family.scipy is None:
            raise NotDerivedError(f"scipy.stats has no {self.family.title} distribution")
        name, arguments = self.family.scipy
        values = self._values if values is None else values
        return getattr(stats, name)(
            **{key: self._value(self._instance(text), values) for key, text in arguments.items()}
        )


def as_probability(value: object) -> Any:
    chance = np.asarray(as_number("probability", value))
    with np.errstate(invalid="ignore"):
        outside = (chance < 0) | (chance > 1)
    if np.any(outside):
        raise DomainError(f"a probability is between 0 and 1, and {chance[outside][0]} is not")
    return chance


def _plain(value: Any, shape: tuple[int, ...]) -> Any:
    return np.broadcast_to(value, shape).astype(float) if shape else float(value)
