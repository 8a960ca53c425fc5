"""The numerical methods of a law, computed from its family's declaration by evaluators."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from derivant.distributions.family import Family
from derivant.distributions.quantiles import crossing
from derivant.errors import DomainError, NotDerivedError, ShapeError
from derivant.notation.build import make, symbol
from derivant.notation.context import Context
from derivant.notation.rewrite import fresh_name
from derivant.notation.tree import INFINITY, MINUS_INFINITY, Expr
from derivant.numeric.arguments import Number, Values, as_number, common_shape, has_nan, select
from derivant.numeric.conditions import Conditions, Fact
from derivant.numeric.evaluator import Evaluator

_MANY = 16  # quantiles, from which SciPy's estimates are worth their import


@lru_cache(maxsize=512)
def _evaluator(expr: Expr, context: Context, log: bool, accepts: frozenset[str]) -> Evaluator:
    return Evaluator(expr, context, log=log, accepts=accepts)


class NumericLaw:
    """A `law` node with a value for each of its symbols. Its vectors and matrices are plain symbols."""

    def __init__(self, node: Expr, context: Context, values: Values) -> None:
        self.family: Family = node.data
        self._node, self._values = node, values
        self._is_shaped = any(parameter.shape for parameter in node.args)
        name = fresh_name("x", node.free)
        self._x = symbol(name, self.family.size(node.args)) if self.family.over_vectors else symbol(name)
        self._context = context.assuming(*self.family.constraints(self._x, node.args)).with_dimensions_of(node)
        self._functions: dict[tuple[Expr | str, bool], Callable[..., Any]] = {}
        if infinite := [name for name, value in values.items() if np.any(abs(value) == np.inf)]:
            raise DomainError(f"the parameters of a law must be finite, and {infinite[0]} is not")
        if self._is_shaped:
            self.moment(1)  # its evaluator checks the conditions on vectors and matrices
        else:
            common_shape(values)
            Conditions(self._context.facts).check(values)

    def _function(self, formula: Expr | str | None, log: bool = False) -> Callable[..., Any]:
        """A tree, or a formula of the declaration, as a function of a mapping that may hold more than it needs."""
        if formula is None:
            raise NotDerivedError(f"a {self.family.title} law has no distribution function")
        if (formula, log) not in self._functions:
            expr = self._instance(formula) if isinstance(formula, str) else formula
            needed = expr.free | self._node.free if self._is_shaped else expr.free
            evaluate = _evaluator(expr, self._context, log, needed)
            self._functions[formula, log] = lambda values: evaluate(**{k: values[k] for k in needed if k in values})
        return self._functions[formula, log]

    def _instance(self, formula: str) -> Expr:
        return self.family.instance(formula, self._x, self._node.args)

    def _over(self, function: Callable[..., Any], x: Number, values: Values) -> Any:
        """The function at x. Where the parameters are vectors they do not broadcast, so x goes point by point."""
        if not self._is_shaped:
            return function({**values, self._x.name: x})
        if np.ndim(x) <= self.family.over_vectors:
            return np.nan if np.isnan(x).any() else function({**values, self._x.name: x})
        return np.array([self._over(function, point, values) for point in x])

    @cached_property
    def _density(self) -> Expr:
        return make("density", self._x, self._node)

    def density(self, x: object, log: bool = False) -> Any:
        x = as_number("x", x)
        if self.family.over_vectors and not np.ndim(x):
            raise ShapeError(f"a {self.family.title} density is evaluated at a vector, or at rows of them")
        return self._over(self._function(self._density, log), x, self._values)

    def _ends(self, values: Values) -> list[Any]:
        ends = self.family.limits(self._x, self._node.args)
        return [{INFINITY: np.inf, MINUS_INFINITY: -np.inf}.get(end) or self._function(end)(values) for end in ends]

    def _shape(self, **more: Number) -> tuple[int, ...]:
        return common_shape(more if self._is_shaped else {**self._values, **more})

    def tail(self, x: object, upper: bool, values: Values | None = None) -> Any:
        """P(X ≤ x), or with `upper` P(X > x)."""
        function = self._function(self.family.sf if upper else self.family.cdf)
        x = as_number("x", x)
        shape = self._shape(x=x) if values is None else np.shape(x)
        values = self._values if values is None else values
        first, last = self._ends(values)
        if self.family.discrete:
            with np.errstate(invalid="ignore"):
                x = np.where(abs(x) < np.inf, x // 1, x)
        below, above = x < first if self.family.discrete else x <= first, x >= last
        inside = self._over(function, np.where(below | above, np.nan, x), values)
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
        known = ~np.isnan(chance) & self._has_numbers(values)
        result = np.where(known, np.where(chance == upper, first, last), np.nan)
        # Work in the nearer tail: 1 - chance is exact from 1/2 up.
        for flipped in (False, True):
            places = np.flatnonzero(known & (chance > 0) & (chance < 1) & ((chance > 0.5) == flipped))
            if len(places):
                target = 1 - chance[places] if flipped else chance[places]
                if self.family.discrete:  # so that the quantile of a rounded cdf(k) is k
                    target = target + (1 if upper != flipped else -1) * (2e-12 * target + flipped * 2.0**-54)
                here = self._select(values, chance.shape, places)
                result[places] = self._invert(target, upper != flipped, here, first[places], last[places])
        return _plain(result.reshape(shape), shape)

    def _has_numbers(self, values: Values) -> Any:
        return True if self._is_shaped else ~has_nan(values)

    def _select(self, values: Values, shape: tuple[int, ...], places: Any) -> Values:
        return values if self._is_shaped else select(values, shape, places)

    def _invert(self, target: Any, upper: bool, values: Values, first: Any, last: Any) -> Any:
        discrete, rising = self.family.discrete, -1.0 if upper else 1.0
        name = fresh_name("p", self._density.free)
        # An evaluator is accurate relatively, so the sign of this is right however near the root.
        ratio = make("div", self._instance((self.family.sf if upper else self.family.cdf) or ""), symbol(name)) - 1

        def excess(x: Any, places: Any) -> Any:
            here = self._select(values, target.shape, places)
            if discrete:
                return rising * (self.tail(x, upper, here) - target[places])
            point = {**here, self._x.name: x, name: target[places]}
            if len(x) == 1:  # single floats are far quicker than arrays
                point = {name: np.asarray(value).item() for name, value in point.items()}
            return rising * np.atleast_1d(self._function(ratio)(point))

        low, high = first - float(discrete), last.astype(float)
        if len(target) >= _MANY and self.family.scipy:
            estimate, good = self._estimate(target, upper, values)
            low[good] = high[good] = estimate[good]
        return crossing(excess, low, high, discrete)

    def _estimate(self, target: Any, upper: bool, values: Values) -> tuple[Any, Any]:
        """SciPy's quantiles, after a step of Newton's method if they are continuous, and where they prove right."""
        rising = -1.0 if upper else 1.0
        with np.errstate(all="ignore"):
            peer = self.to_scipy(values)
            x = peer.isf(target) if upper else peer.ppf(target)
            gap = rising * (self.tail(x, upper, values) - target)
            if self.family.discrete:
                return x, (gap >= 0) & (rising * (self.tail(x - 1, upper, values) - target) < 0)
            move = gap / self._over(self._function(self._density), x, values)
            return x - move, (abs(gap) <= 1e-9 * target) & (abs(move) <= 1e-7 * abs(x)) & (target > 1e-300)

    def moment(self, order: int) -> Any:
        """The mean or the variance. One that diverges is inf, or NaN if the mean does so in both directions."""
        family = self.family
        formula = (family.mean, family.variance)[order - 1]
        if formula is None:
            raise NotDerivedError(f"the {family.title} family declares no moments")
        exists = [np.asarray(Fact(self._instance(need)).holds(self._values)) for need in family.moments_need[:order]]
        value = self._function(formula)(self._values)
        if exists:
            is_undefined = ~exists[0] & (family.support == ("-oo", "oo")) | ~np.asarray(self._has_numbers(self._values))
            value = np.where(is_undefined, np.nan, np.where(exists[-1], value, np.inf))
        return _plain(value, np.shape(value) if self._is_shaped else self._shape())

    def to_scipy(self, values: Values | None = None) -> Any:
        from scipy import stats

        if self.family.scipy is None:
            raise NotDerivedError(f"scipy.stats has no {self.family.title} distribution")
        name, arguments = self.family.scipy
        values = self._values if values is None else values
        return getattr(stats, name)(**{key: self._function(formula)(values) for key, formula in arguments.items()})


def as_probability(value: object) -> Any:
    chance = np.asarray(as_number("probability", value), dtype=float)
    if np.any(outside := (chance < 0) | (chance > 1)):
        raise DomainError(f"a probability is between 0 and 1, and {chance[outside][0]} is not")
    return chance


def _plain(value: Any, shape: tuple[int, ...]) -> Any:
    return np.broadcast_to(value, shape).astype(float) if shape else float(value)
