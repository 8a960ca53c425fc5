"""Facts about the arguments: where they hold, and the error when one that must hold does not."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache, cached_property, lru_cache, reduce
from typing import Any

import numpy as np

from derivant import balls
from derivant.errors import DomainError
from derivant.notation import INFINITY, MINUS_INFINITY, ONE, ZERO, Expr, ops
from derivant.notation.build import minus, symbol
from derivant.notation.context import Context
from derivant.notation.ops import fresh_name, rational
from derivant.numeric import last_resort
from derivant.numeric.arguments import Array, Number, everywhere, has_nan, narrow_type, to_float
from derivant.numeric.point import Point
from derivant.numeric.quantity import CHEAP_WORK, Quantity
from derivant.numeric.scalars.blocks import BULK
from derivant.numeric.shaped.indices import through_label
from derivant.numeric.shaped.ranges import laid_out
from derivant.numeric.trees import has_matrices, term_count

EQUALITY = 1e-12  # computed sides this close, relatively, count as equal: 0.3 + 0.7 == 1
_ROUGH = 1e-6  # the accuracy of a side. Where the two are about this close, their difference is computed
_NEAR_MISS = 1e-6  # as of numbers that have been through float32
_LARGEST_COUNT = 2.0**64  # a float beyond this is whole by accident
_NO_FRACTION = 2.0**52  # from here on, every float is whole
_DEAR = 50_000  # terms
_COMPARISONS: dict[type[Expr], Callable[[Any, Any], Any]] = {
    ops.Less: operator.lt,
    ops.AtMost: operator.le,
    ops.Greater: operator.gt,
    ops.AtLeast: operator.ge,
    ops.Equal: operator.eq,
    ops.Unequal: operator.ne,
}


def is_checkable(fact: Expr) -> bool:
    """Numbers cannot show whether a fact about random variables holds, or one for each of infinitely many indices."""
    is_endless = isinstance(fact, ops.Every) and fact.upper is INFINITY
    return not is_endless and not fact.has(
        ops.IsRandom, ops.Follows, ops.Proportional, ops.Optimum, ops.Moment, ops.Apply
    )


class Condition:
    """Its methods take points at which each of its symbols has a value."""

    def __init__(self, fact: Expr) -> None:
        self.stated, fact = fact, _opened(fact)
        self.fact = fact
        self._inner = [Condition(part) for part in fact.args if isinstance(part, ops.Condition)]
        self._terms = (fact.lower, fact.upper) if isinstance(fact, ops.Every) else () if self._inner else fact.args
        self._numerals = [_numeral(term) for term in self._terms]
        pairs = zip(self._terms, self._numerals, strict=True)
        self._by_label = cache(self._find_label)
        self._is_plain = all(_is_argument(term) or numeral is not None for term, numeral in pairs)

    @cached_property
    def _quantities(self) -> list[Quantity]:
        if not isinstance(self.fact, ops.Relation):
            return list(map(Quantity, self._terms))
        is_sign = isinstance(self.fact, ops.Order) and ZERO in self._terms
        return [Quantity(term, tolerance=_ROUGH, sign_only=is_sign) for term in self._terms]

    @cached_property
    def _gap(self) -> Quantity:
        """What must be 0 for the sides to be equal, or for the subject to be whole."""
        first, last = self._terms[0], self._terms[-1]
        return Quantity(ops.Add(first, minus(last if isinstance(self.fact, ops.Relation) else ops.Floor(first))))

    @cached_property
    def _indicator(self) -> Quantity:
        return Quantity(ops.Indicator(self.fact))

    def _find_label(self, arrays: frozenset[str]) -> tuple[Quantity, str, Condition] | None:
        if (found := through_label(self.fact, arrays, {})) is None:
            return None
        fact, index, label, _ = found
        return Quantity(label), index.name, Condition(fact)

    def holds(self, point: Point, closed: bool = False) -> Any:
        """A bool, or one for each point. A NaN in a matrix breaks nothing; at a NaN scalar the answer means nothing.

        With `closed` the fact is a support, taken with its edges, and a near miss of an equation is an error.
        """
        point = point.about(self.fact.free)
        match self.fact:
            case ops.Relation():
                return self._relation_holds(self.fact, point, closed)
            case ops.IsInteger():
                return self._is_whole(point)
            case ops.Every() if len(point.arrays) == 1 and (found := self._by_label(point.arrays)):
                labels, name, condition = found  # as in theta[z[i], k] > 0 for each k: one check for each label
                distinct, places = np.unique(labels(point), return_inverse=True)
                holds = condition.holds(point.with_scalars({**point.scalars, name: distinct}), closed)
                return (holds | np.isnan(distinct))[places]
            case ops.Every():
                indexed, owners = self._for_each_index(self.fact, point)
                failures = owners[~np.broadcast_to(self._inner[0].holds(indexed, closed), owners.shape)]
                return np.bincount(failures, minlength=np.prod(point.shape, dtype=int)).reshape(point.shape) == 0
            case ops.Not():
                return np.logical_not(self._inner[0].holds(point)) | (not point.is_finite())
            case ops.Connective():
                join = np.logical_and if isinstance(self.fact, ops.And) else np.logical_or
                return reduce(join, (part.holds(point, closed) for part in self._inner))
        return self._has_property(point)

    def is_dear(self, point: Point) -> bool:
        """Whether it computes so many terms that a proof would be quicker."""
        innermost = self
        while isinstance(innermost.fact, ops.Every):
            innermost = innermost._inner[0]
        return not innermost._is_plain and term_count(self.fact, point.scalars) >= _DEAR

    def require(self, point: Point) -> None:
        """Raise DomainError where it is broken. It is passed at a NaN, and if one of its symbols has no value."""
        if self.fact.free <= {*point.scalars, *point.matrices} and not everywhere(holds := self.holds(point)):
            point = point.about(self.fact.free)
            if np.any(broken := ~np.broadcast_to(holds | has_nan(point.scalars), point.shape)):
                raise DomainError(f"the condition {self.stated} does not hold{self._example(point, broken)}")

    def _sides(self, point: Point) -> list[Number]:
        """A numeral is rounded as an argument was, so that the float 0.1 meets x <= 0.1, and 1/10 does too."""
        is_exact = self._is_plain and not point.matrices and point.exact
        sides = []
        for k, (term, numeral) in enumerate(zip(self._terms, self._numerals, strict=True)):
            if numeral is not None:
                sides.append(rational(term) or numeral if is_exact else numeral)
            elif self._is_plain and isinstance(term, ops.Symbol):
                sides.append(point.scalars[term.name])
            else:
                sides.append(self._quantities[k](point))
        return sides

    def _relation_holds(self, fact: ops.Relation, point: Point, closed: bool) -> Any:
        left, right = self._sides(point)
        if (self._is_plain and not (point.matrices and point.exact)) or fact.has(ops.Infinity):
            holds = _compared(fact, left, right)
            holds = holds | (left == right) if closed and isinstance(fact, ops.Order) else holds
        else:
            with np.errstate(all="ignore"):
                holds = self._computed_holds(fact, point, left, right, closed)
        if point.matrices and not everywhere(holds) and not point.is_finite():
            holds = holds | np.isnan(left) | np.isnan(right)
        if fact.left.shape:
            join = np.any if isinstance(fact, ops.Unequal) else np.all
            return join(np.reshape(holds, (*point.shape, -1)), axis=-1)
        if (
            closed
            and isinstance(fact, ops.Equal)
            and np.any(near := np.logical_not(holds) & _are_close(left, right, _NEAR_MISS))
        ):
            raise DomainError(f"{fact} nearly holds, but not quite{self._example(point, near)}: rescale the point")
        return holds

    def _computed_holds(self, fact: ops.Relation, point: Point, left: Number, right: Number, closed: bool) -> Array:
        """Entry by entry."""
        compare = _COMPARISONS[type(fact)]
        holds, near = np.array(compare(left, right)), np.array(_are_close(left, right, 8 * _ROUGH))
        if not near.any():
            return holds
        closed = closed and isinstance(fact, ops.Order)
        share = _equality(point) if 0 in fact.signs else 0.0 if closed else np.nan  # of the left side, as slack
        slack = np.where(_are_counts(point) | self._is_plain, np.nan, share * abs(left))
        holds |= (equal := abs(left - right) <= slack)
        if (near := near & ~equal).any():
            gap = self._gap(point)[near] if fact.left.shape else self._gap.off_zero(point.where(near))
            holds[near] = (
                compare(gap, 0) | (abs(gap) <= np.broadcast_to(slack, near.shape)[near]) | (closed & (gap == 0))
            )
        return holds

    def _is_whole(self, point: Point) -> Any:
        (subject,) = self._sides(point)
        with np.errstate(invalid="ignore"):
            whole = subject % 1 == 0
        if point.matrices:
            return whole | (np.isnan(subject) & (not point.is_finite()))
        if not self._is_plain and (large := (whole := np.array(whole)) & (abs(subject) >= _NO_FRACTION)).any():
            whole[large] = self._gap(point.where(large)) == 0
        return whole

    def _has_property(self, point: Point) -> Array:
        if not point.is_finite():
            return np.asarray(True)
        try:
            holds = self._indicator.in_floats(point.flat()) != 0
        except np.linalg.LinAlgError:
            holds = np.zeros(point.flat().shape, bool)
        holds = np.array(holds).reshape(point.shape)
        if isinstance(self.fact, ops.SquareProperty):  # a computed matrix may have lost the property to rounding
            with suppress(balls.NoValue):
                for place in map(tuple, np.argwhere(~holds)):
                    holds[place] = last_resort.holds(
                        self._indicator.expr, point.where(place), CHEAP_WORK / np.sum(~holds)
                    )
        return holds

    def _for_each_index(self, fact: ops.Every, point: Point) -> tuple[Point, Array]:
        """A point for each index of each point, and the place of the point that it comes from."""
        point = point.flat()
        lower, upper = (np.broadcast_to(np.asarray(end, float), point.shape or 1) for end in self._sides(point))
        owners, indices = laid_out(lower, upper)
        return point.with_scalars({**point.where(owners).scalars, fact.variable.name: indices}), owners

    def _example(self, point: Point, broken: Any) -> str:
        """The first point at which it is broken, to end a message."""
        place = tuple(map(int, np.unravel_index(np.argmax(broken), np.shape(broken))))
        shown, condition, indices = point.arrays if point.matrices else point.scalars.keys(), self, []
        point = point.where(place)
        at = [f"{name} = {value}" for name, value in point.scalars.items() if name in shown]
        while isinstance(fact := condition.fact, ops.Every):
            point, condition = condition._for_each_index(fact, point)[0], condition._inner[0]
            point = point.where(np.argmin(condition.holds(point)))
            indices.append(f"{fact.variable} = {point.scalars[fact.variable.name]:.0f}")
        terms = [term for term in condition._terms if has_matrices(term) and not term.shape]
        sides = " and ".join(f"{term} is {float(Quantity(term, tolerance=_ROUGH)(point))!r}" for term in terms)
        where, index = ", ".join([*indices, *at]), f" (index {', '.join(map(str, place))})" * bool(place)
        return f"{': ' * bool(sides)}{sides}{' at ' * bool(where)}{where}{index}"


class Conditions:
    """All that must hold, in order. On long data, one that the kernel proves from those before it is not computed."""

    def __init__(self, facts: Iterable[Expr], named: tuple[Expr, ...]) -> None:
        self._each, self._named = list(map(Condition, facts)), named

    def require(self, point: Point, seen: Collection[Expr] = ()) -> None:
        """Those that have been `seen` to hold are passed."""
        given, held = point.values.keys(), list[Expr]()
        for condition in self._each:
            if condition.fact.free <= given:
                is_dear = point.matrices and condition.is_dear(point)
                if condition.fact not in seen and not (is_dear and _follows(condition.stated, self._named, *held)):
                    condition.require(point)
                held.append(condition.stated)


class _NoSearch:
    def answer(self, question: object) -> None:
        return None


@lru_cache(maxsize=1024)
def _follows(fact: Expr, named: tuple[Expr, ...], *facts: Expr) -> bool:
    from derivant.kernel.rules.premises import Prover

    return Prover(_NoSearch(), Context(named, facts)).follows(fact)


def _opened(fact: Expr) -> Expr:
    """With `not` taken inside, and a vector's integers one by one, so that an error can name the entry."""
    match fact:
        case ops.Not([inner]):
            return ops.negation(inner)
        case ops.IsInteger(subject) if subject.shape:
            index = symbol(fresh_name("i", fact.free, "j", "k"))
            length = subject.cols if subject.rows is ONE and not subject.plates else subject.axes[0]
            return ops.Every(ops.IsInteger(ops.indexed(subject, index)), index, ONE, length)
    return fact


def _is_argument(term: Expr) -> bool:
    """Whether it is a scalar that was passed, alone or in an array."""
    whole = term
    while isinstance(whole, ops.Indexed):
        whole = whole.whole
    return isinstance(whole, ops.Symbol) and not term.shape


def _numeral(side: Expr) -> float | None:
    """The float that stands for it. None does for a whole number that is not itself a float."""
    value = rational(side)
    if value is not None and value.denominator == 1 and to_float(value) != value and abs(value) <= _LARGEST_COUNT:
        return None
    return {INFINITY: np.inf, MINUS_INFINITY: -np.inf}.get(side) if value is None else to_float(value)


def _equality(point: Point) -> float:
    """How close the sides must be to count as equal. Arguments in float32 can meet an equation only to their own ε."""
    types = (narrow_type(point.given[name]) for name in point.values if name in point.given)
    return max((8 * float(np.finfo(narrow).eps) for narrow in types if narrow is not None), default=EQUALITY)


def _are_close(left: Number, right: Number, share: float) -> Any:
    return (abs(left - right) <= share * abs(left)) | (left == right)


def _are_counts(point: Point) -> Any:
    """Where all arguments are whole scalars. Those were not rounded, so no allowance is made for rounding."""
    whole = ((value % 1 == 0) & (abs(value) <= _LARGEST_COUNT) for value in point.scalars.values())
    return np.False_ if point.matrices else reduce(np.logical_and, whole, np.bool_(bool(point.scalars)))


def _compared(fact: ops.Relation, left: Number, right: Number) -> Any:
    compare = _COMPARISONS[type(fact)]
    if isinstance(left, np.ndarray) and left.size > BULK and not np.ndim(right) and isinstance(fact, ops.Order):
        nearest = left.min() if 1 in fact.signs else left.max()
        return compare(nearest, right) or compare(left, right)  # as a rule, without making an array
    return compare(left, right)
