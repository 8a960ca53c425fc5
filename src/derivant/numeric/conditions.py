"""Facts about scalar arguments: where they hold, and the error when one that must hold does not."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, reduce
from typing import Any

import numpy as np

from derivant.errors import DomainError
from derivant.notation import INFINITY, MINUS_INFINITY, Expr, ops, walk
from derivant.notation.build import minus
from derivant.notation.ops import rational
from derivant.numeric.analysis import Analysis
from derivant.numeric.arguments import Number, Values, common_shape, everywhere, has_nan, narrow_type, select, to_float
from derivant.numeric.blocks import BULK
from derivant.numeric.formula import Formula
from derivant.numeric.program import step
from derivant.numeric.rounding import UNIT

EQUALITY = 1e-12  # computed sides this close, relatively, count as equal: 0.3 + 0.7 == 1
_LARGEST_COUNT = 2.0**64  # a float beyond this is whole by accident
_NO_FRACTION = 2.0**52  # from here on, every float is whole
_COMPARISONS = dict(
    zip(
        ("<", "<=", ">", ">=", "==", "!="),
        (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne),
        strict=True,
    )
)


def equality_for(fact: Expr, given: Mapping[str, object]) -> float:
    """How close the sides must be to count as equal. Arguments in float32 can meet an equation only to their own ε."""
    types = (narrow_type(given[name]) for name in fact.free if name in given)
    return max((8 * float(np.finfo(narrow).eps) for narrow in types if narrow is not None), default=EQUALITY)


def is_about_scalars(fact: Expr) -> bool:
    return isinstance(fact, (ops.Relation, ops.IsInteger)) and not any(part.shape for part in walk(fact))


class Fact:
    """A relation, or `integer`, among scalars."""

    def __init__(self, expr: Expr) -> None:
        self.expr = expr
        self._numerals = [_numeral(side) for side in expr.args]
        pairs = zip(expr.args, self._numerals, strict=True)
        self._is_plain = all(isinstance(side, ops.Symbol) or numeral is not None for side, numeral in pairs)

    @cached_property
    def _formulas(self) -> list[Formula]:
        return [Formula(side) for side in self.expr.args]

    @cached_property
    def _gap(self) -> Formula:
        return Formula(ops.Add(self.expr.args[0], minus(self.expr.args[1])))

    def _sides(self, values: Values) -> list[Number]:
        """A numeral is rounded as an argument was, so that the float 0.1 meets x <= 0.1, and 1/10 does too."""
        is_exact = self._is_plain and any(_is_exact(values[name]) for name in self.expr.free)
        sides = []
        for k, (side, numeral) in enumerate(zip(self.expr.args, self._numerals, strict=True)):
            if numeral is not None:
                sides.append(rational(side) or numeral if is_exact else numeral)
            else:
                sides.append(values[side.name] if isinstance(side, ops.Symbol) else self._formulas[k](values))
        return sides

    def holds(self, values: Values, equality: float = EQUALITY) -> Any:
        """A bool or an array of them. The answer at a NaN means nothing."""
        values = {name: values[name] for name in self.expr.free}
        shape = common_shape(values)
        if isinstance(self.expr, ops.Relation) and (self._is_plain or self.expr.has(ops.Infinity)):
            return _compared(self.expr.op, *self._sides(values))
        with np.errstate(all="ignore"):
            if isinstance(self.expr, ops.IsInteger):
                return self._is_integer(values, shape)
            compare = _COMPARISONS[self.expr.op]
            gap = self._gap(values)
            if isinstance(self.expr, (ops.Equal, ops.AtMost, ops.AtLeast)):
                if everywhere(holds := compare(gap, 0)):
                    return holds
                return holds | ((abs(gap) <= equality * abs(self._sides(values)[0])) & ~_are_counts(values))
            holds, vanished = np.array(compare(gap, 0)), np.asarray(gap == 0)
            if vanished.any():  # perhaps by underflow
                holds[vanished] = compare(self._gap.to_digits(select(values, shape, vanished), 1), 0)
            return holds

    def _is_integer(self, values: Values, shape: tuple[int, ...]) -> Any:
        (side,) = self._sides(values)
        if self._is_plain:
            return side % 1 == 0
        whole = np.array(side % 1 == 0)
        if (large := whole & (abs(side) >= _NO_FRACTION)).any():
            fraction = Formula(ops.Add(self.expr.args[0], minus(ops.Floor(self.expr.args[0]))))
            whole[large] = fraction(select(values, shape, large)) == 0
        return whole

    def is_tight(self, values: Values) -> Any:
        """Where a strict inequality fails only just, its sides being equal."""
        if not isinstance(self.expr, (ops.Less, ops.Greater)):
            return False
        values = {name: values[name] for name in self.expr.free}
        equal = operator.eq(*self._sides(values))
        if self._is_plain or self.expr.has(ops.Infinity):
            return equal
        return (self._gap(values) == 0) | (equal & ~_are_counts(values))

    def guard(self, analysis: Analysis) -> None:
        """Add checks that pass only where this certainly holds. Raises NoFastPath."""
        if isinstance(self.expr, ops.IsInteger):
            side = analysis(self._formulas[0].expr)
            analysis.checks.append(step("==", step("%", side.value, 1.0), 0.0))
            if not self._is_plain:
                analysis.require(side.size, "<", _NO_FRACTION)
        elif self._is_plain:
            pairs = zip(self.expr.args, self._numerals, strict=True)
            sides = (analysis(side).value if numeral is None else numeral for side, numeral in pairs)
            analysis.checks.append(step(self.expr.op, *sides))
        else:
            gap = analysis(self._gap.expr)
            analysis.checks += [step(self.expr.op, gap.value, 0.0), step("<=", gap.error * (2 * UNIT), gap.size)]
            analysis.require_finite(gap)
            analysis.require(0.0, "<", gap.size)


def _is_exact(value: Number) -> bool:
    return type(value) is not float and np.asarray(value).dtype == object


def _are_counts(values: Values) -> Any:
    """Where all arguments are whole numbers. Those were not rounded, so no allowance is made for rounding."""
    with np.errstate(invalid="ignore"):
        whole = ((value % 1 == 0) & (abs(value) <= _LARGEST_COUNT) for value in values.values())
        return reduce(np.logical_and, whole, np.bool_(bool(values)))


def _compared(mark: str, left: Number, right: Number) -> Any:
    compare = _COMPARISONS[mark]
    if isinstance(left, np.ndarray) and left.size > BULK and not np.ndim(right) and mark[0] in "<>":
        nearest = left.min() if mark[0] == ">" else left.max()
        return compare(nearest, right) or compare(left, right)  # as a rule, without making an array
    return compare(left, right)


def _numeral(side: Expr) -> float | None:
    """The float that stands for it. None does for a whole number that is not itself a float."""
    value = rational(side)
    if value is not None and value.denominator == 1 and to_float(value) != value and abs(value) <= _LARGEST_COUNT:
        return None
    return {INFINITY: np.inf, MINUS_INFINITY: -np.inf}.get(side) if value is None else to_float(value)


class Conditions:
    """Those of the facts that speak of scalars alone."""

    def __init__(self, facts: Iterable[Expr]) -> None:
        self.facts = [Fact(fact) for fact in dict.fromkeys(facts) if is_about_scalars(fact)]
        self.names = frozenset[str]().union(*(fact.expr.free for fact in self.facts))

    def check(self, values: Values, given: Mapping[str, object], known: Collection[Expr] = ()) -> None:
        """Raise DomainError at the first that is broken. One that mentions a name not given, or a NaN, is passed.

        `given` has the values as they were passed.
        """
        for fact in self.facts:
            if fact.expr not in known and fact.expr.free <= values.keys() and not everywhere(fact.holds(values)):
                own = {name: value for name, value in values.items() if name in fact.expr.free}
                if np.any(broken := ~(fact.holds(values, equality_for(fact.expr, given)) | has_nan(own))):
                    raise DomainError(_broken(fact.expr, own, broken))


def _broken(fact: Expr, values: Values, broken: Any) -> str:
    place = tuple(map(int, np.unravel_index(np.argmax(broken), np.shape(broken))))
    at = ", ".join(f"{name} = {value}" for name, value in select(values, np.shape(broken), place).items())
    index = f" (index {', '.join(map(str, place))})" if place else ""
    return f"the condition {fact} does not hold{' at ' * bool(at)}{at}{index}"
