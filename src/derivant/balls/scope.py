"""A point at which formulas are evaluated, each part once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from derivant.balls.rules import Rule, is_strict, rule_for
from derivant.balls.values import NoValue, OutOfReach, Scalar, Value, bounded
from derivant.notation.tree import Expr, walk

MAX_WORK = 400_000  # operations in one scope, with all the scopes inside it


class Outcome(NamedTuple):
    """One atom of the random symbols' finite joint distribution."""

    probability: Scalar
    values: Mapping[str, Value]


def no_limits(expr: Expr, scope: Scope) -> Value:
    raise OutOfReach(f"{expr.op} needs a limit, or too many terms, to be evaluated")


class Scope:
    """Values by name. It remembers what it computes, so use it under one `flint.ctx.prec` only.

    `limits` gives the value of what is not a finite calculation: an integral, a series, a bracket at infinity.
    """

    __slots__ = ("_known", "_varying", "_work", "is_outcome", "limits", "outcomes", "parent", "values")

    def __init__(
        self,
        values: Mapping[str, Value],
        outcomes: Sequence[Outcome] = (),
        limits: Callable[[Expr, Scope], Value] = no_limits,
        work: int = MAX_WORK,
    ) -> None:
        self.values, self.outcomes = values, outcomes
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
        inner = Scope({**self.values, **values}, outcomes, self.limits)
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
            for part, rule, args in steps:
                if part not in known:
                    known[part] = bounded(rule(self) if args is None else rule(*[known[arg] for arg in args]))
        except NoValue as failure:
            failure.part = failure.part or part
            raise
        return known[expr]


@lru_cache(maxsize=4096)
def _plan(expr: Expr, varying: frozenset[str] | None) -> list[tuple[Expr, Rule, tuple[Expr, ...] | None]]:
    """The parts in order of evaluation, each with its rule and the rule's arguments; None passes the scope."""

    def is_outer(part: Expr) -> bool:
        return varying is not None and varying.isdisjoint(part.free)

    def step(part: Expr) -> tuple[Expr, Rule, tuple[Expr, ...] | None]:
        if is_outer(part):
            return part, lambda scope: scope.parent.value(part), None
        return part, rule_for(part), part.args if is_strict(part) else None

    return [step(part) for part in walk(expr, enter=lambda part: is_strict(part) and not is_outer(part))]
