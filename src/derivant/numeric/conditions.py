"""Facts about scalar arguments: where they hold, and the error when one that must hold does not."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from derivant.errors import DomainError
from derivant.notation.build import make, minus, rational
from derivant.notation.tree import INFINITY, MINUS_INFINITY, RELATIONS, Expr, walk
from derivant.numeric.analysis import Analysis
from derivant.numeric.arguments import Number, Values, common_shape, everywhere, has_nan, select, to_float
from derivant.numeric.blocks import BULK
from derivant.numeric.formula import Formula
from derivant.numeric.program import step
from derivant.numeric.rounding import UNIT

EQUALITY = 1e-12  # computed sides this close, relatively, count as equal: 0.3 + 0.7 == 1
_COMPARISONS = dict(
    zip(
        ("<", "<=", ">", ">=", "==", "!="),
        (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne),
        strict=True,
    )
)


def is_about_scalars(fact: Expr) -> bool:
    return fact.op in (*RELATIONS, "integer") and not any(part.shape for part in walk(fact))


class Fact:
    """A relation, or `integer`, among scalars."""

    def __init__(self, expr: Expr) -> None:
        self.expr = expr
        self._numerals = [_numeral(side) for side in expr.args]
        pairs = zip(expr.args, self._numerals, strict=True)
        self._is_plain = all(side.op == "symbol" or numeral is not None for side, numeral in pairs)

    @cached_property
    def _formulas(self) -> list[Formula]:
        return [Formula(side) for side in self.expr.args]

    @cached_property
    def _gap(self) -> Formula:
        return Formula(make("add", self.expr.args[0], minus(self.expr.args[1])))

    def _sides(self, values: Values) -> list[Number]:
        """A numeral is rounded as an argument was, so that 0.1 meets x <= 0.1."""
        sides = []
        for k, (side, numeral) in enumerate(zip(self.expr.args, self._numerals, strict=True)):
            is_float = side.op == "symbol" or numeral is not None
            sides.append((values[side.name] if numeral is None else numeral) if is_float else self._formulas[k](values))
        return sides

    def holds(self, values: Values) -> Any:
        """A bool or an array of them. The answer at a NaN means nothing."""
        values = {name: values[name] for name in self.expr.free}
        shape = common_shape(values)
        if self.expr.op in RELATIONS and (self._is_plain or "oo" in self.expr.ops):
            return _compared(self.expr.op, *self._sides(values))
        with np.errstate(all="ignore"):
            if self.expr.op == "integer":
                return self._sides(values)[0] % 1 == 0
            compare = _COMPARISONS[self.expr.op]
            gap = self._gap(values)
            if self.expr.op in ("==", "<=", ">="):
                return compare(gap, 0) | (abs(gap) <= EQUALITY * abs(self._sides(values)[0]))
            holds, vanished = np.array(compare(gap, 0)), np.asarray(gap == 0)
            if vanished.any():  # perhaps by underflow
                holds[vanished] = compare(self._gap.to_digits(select(values, shape, vanished), 1), 0)
            return holds

    def is_tight(self, values: Values) -> Any:
        """Where a strict inequality fails only just, its sides being equal."""
        return self.expr.op in ("<", ">") and operator.eq(*self._sides(values))

    def guard(self, analysis: Analysis) -> None:
        """Add checks that pass only where this certainly holds. Raises NoFastPath."""
        if self.expr.op == "integer":
            analysis.checks.append(step("==", step("%", analysis(self._formulas[0].expr).value, 1.0), 0.0))
        elif self._is_plain:
            pairs = zip(self.expr.args, self._numerals, strict=True)
            sides = (analysis(side).value if numeral is None else numeral for side, numeral in pairs)
            analysis.checks.append(step(self.expr.op, *sides))
        else:
            gap = analysis(self._gap.expr)
            analysis.checks += [step(self.expr.op, gap.value, 0.0), step("<=", gap.error * (2 * UNIT), gap.size)]
            analysis.require_finite(gap)
            analysis.require(0.0, "<", gap.size)


def _compared(mark: str, left: Number, right: Number) -> Any:
    compare = _COMPARISONS[mark]
    if isinstance(left, np.ndarray) and left.size > BULK and not np.ndim(right) and mark[0] in "<>":
        nearest = left.min() if mark[0] == ">" else left.max()
        return compare(nearest, right) or compare(left, right)  # as a rule, without making an array
    return compare(left, right)


def _numeral(side: Expr) -> float | None:
    value = rational(side)
    return {INFINITY: np.inf, MINUS_INFINITY: -np.inf}.get(side) if value is None else to_float(value)


class Conditions:
    """Those of the facts that speak of scalars alone."""

    def __init__(self, facts: Iterable[Expr]) -> None:
        self.facts = [Fact(fact) for fact in dict.fromkeys(facts) if is_about_scalars(fact)]
        self.names = frozenset[str]().union(*(fact.expr.free for fact in self.facts))

    def check(self, values: Values, known: Collection[Expr] = ()) -> None:
        """Raise DomainError at the first that is broken. One that mentions a name not given, or a NaN, is passed."""
        for fact in self.facts:
            if (
                fact.expr not in known
                and fact.expr.free <= values.keys()
                and not everywhere(holds := fact.holds(values))
            ):
                own = {name: value for name, value in values.items() if name in fact.expr.free}
                if np.any(broken := ~(holds | has_nan(own))):
                    raise DomainError(_broken(fact.expr, own, broken))


def _broken(fact: Expr, values: Values, broken: Any) -> str:
    place = tuple(map(int, np.unravel_index(np.argmax(broken), np.shape(broken))))
    at = ", ".join(f"{name} = {value}" for name, value in select(values, np.shape(broken), place).items())
    index = f" (index {', '.join(map(str, place))})" if place else ""
    return f"the condition {fact} does not hold{' at ' * bool(at)}{at}{index}"
