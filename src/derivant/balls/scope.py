"""A point at which formulas are evaluated, each part once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from flint import fmpq

from derivant.balls.costs import cost_for
from derivant.balls.poles import extended
from derivant.balls.rules import Rule, is_strict, rule_for
from derivant.notation import Expr, walk
from derivant.reals.values import NoValue, OutOfReach, Scalar, Value, bounded, is_infinite

MAX_WORK = 400_000  # operations in one scope, with all the scopes inside it
_LONG = 1024  # bits of a rational, beyond which its arithmetic costs extra


class Outcome(NamedTuple):
    """One atom of the random symbols' finite joint distribution."""

    probability: Scalar
    values: Mapping[str, Value]


def no_limits(expr: Expr, scope: Scope) -> Value:
    raise OutOfReach(f"{expr.op} needs a limit, or too many terms, to be evaluated")


class Scope:
    """Values by name. It remembers what it computes, so use it under one `working_precision` only.

    `limits` gives the value of what is not a finite calculation: an integral, a series, a bracket at infinity.
    With `past_poles`, a pole is an infinity and not a failure.
    """

    __slots__ = ("_known", "_varying", "_work", "is_outcome", "limits", "outcomes", "parent", "past_poles", "values")

    def __init__(
        self,
        values: Mapping[str, Value],
        outcomes: Sequence[Outcome] = (),
        limits: Callable[[Expr, Scope], Value] = no_limits,
        work: int = MAX_WORK,
        past_poles: bool = False,
    ) -> None:
        self.values, self.outcomes, self.past_poles = values, outcomes, past_poles
        self.limits: Callable[[Expr, Scope], Value] = limits
        self.parent: Scope | None = None
        self.is_outcome = False
        self._varying: frozenset[str] | None = None
        self._known: dict[Expr, Value] = {}
        self._work = [work]

    def at(self, values: Mapping[str, Value], is_outcome: bool = False) -> Scope:
        """An inner scope. What does not mention these names is still computed out here, once."""
        outcomes = self.outcomes
        if outcomes and not is_outcome and not outcomes[0].values.keys().isdisjoint(values):
            outcomes = [
                Outcome(chance, {k: v for k, v in drawn.items() if k not in values}) for chance, drawn in outcomes
            ]
        inner = Scope({**self.values, **values}, outcomes, self.limits, past_poles=self.past_poles)
        inner.parent, inner.is_outcome, inner._varying, inner._work = self, is_outcome, frozenset(values), self._work
        return inner

    @property
    def work_left(self) -> int:
        return self._work[0]

    def charged_to(self, other: Scope) -> Scope:
        """This scope, drawing from now on from the other's allowance of work."""
        self._work = other._work
        return self

    def computed(self) -> list[Expr]:
        """The parts evaluated so far."""
        return list(self._known)

    def spend(self, operations: int) -> None:
        self._work[0] -= operations
        if self._work[0] < 0:
            raise OutOfReach("it takes too many operations to evaluate")

    def value(self, expr: Expr) -> Value:
        """A relation or a property evaluates to a bool. Raises NoValue."""
        known = self._known
        if expr in known:
            return known[expr]
        steps = _plan(expr, self._varying)
        self.spend(len(steps))
        try:
            for part, rule, args, cost, is_outer in steps:
                if part in known:
                    continue
                operands = (self,) if args is None else [known[arg] for arg in args]
                if cost:
                    self.spend(cost(*operands))
                value = extended(part, rule, operands, known) if self.past_poles and args else rule(*operands)
                if type(value) is not fmpq:
                    if not is_outer and not (self.past_poles and is_infinite(value)):
                        value = bounded(value)
                elif value.height_bits() > _LONG:
                    self.spend(value.height_bits() // _LONG * 4)
                    value = bounded(value)
                known[part] = value
        except NoValue as failure:
            failure.part = failure.part or part
            raise
        return known[expr]


class _Step(NamedTuple):
    part: Expr
    rule: Rule
    args: tuple[Expr, ...] | None  # None passes the scope instead
    cost: Callable[..., int] | None = None
    is_outer: bool = False  # then it is bounded already, and a matrix is not read again for each term of a sum


@lru_cache(maxsize=4096)
def _plan(expr: Expr, varying: frozenset[str] | None) -> list[_Step]:
    """The parts in order of evaluation. Those without a varying name are left to the outer scope."""

    def is_outer(part: Expr) -> bool:
        return varying is not None and varying.isdisjoint(part.free)

    def step(part: Expr) -> _Step:
        if is_outer(part):
            return _Step(part, lambda scope: scope.parent.value(part), None, is_outer=True)
        if is_strict(part):
            return _Step(part, rule_for(part), part.args, cost_for(part))
        return _Step(part, rule_for(part), None)

    return [step(part) for part in walk(expr, enter=lambda part: is_strict(part) and not is_outer(part))]
