"""What a rule sees of the point at which it is evaluated: the values, the work left, and the scopes around it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from derivant.notation import Expr
from derivant.reals.values import OutOfReach, Scalar, Value

MAX_WORK = 400_000  # operations in one scope, with all the scopes inside it


class Outcome(NamedTuple):
    """One atom of the random symbols' finite joint distribution."""

    probability: Scalar
    values: Mapping[str, Value]


def no_limits(expr: Expr, scope: Frame) -> Value:
    raise OutOfReach(f"{expr.spelling} needs a limit, or too many terms, to be evaluated")


class Frame:
    """Values by name. It remembers what it computes, so use it under one `working_precision` only.

    `limits` gives the value of what is not a finite calculation: an integral, a series, a bracket at infinity.
    With `past_poles`, a pole is an infinity and not a failure.
    """

    __slots__ = ("_known", "_varying", "_work", "is_outcome", "limits", "outcomes", "parent", "past_poles", "values")

    def __init__(
        self,
        values: Mapping[str, Value],
        outcomes: Sequence[Outcome] = (),
        limits: Callable[[Expr, Any], Value] = no_limits,
        work: int = MAX_WORK,
        past_poles: bool = False,
    ) -> None:
        self.values, self.outcomes, self.past_poles = values, outcomes, past_poles
        self.limits = limits
        self.parent: Self | None = None
        self.is_outcome = False
        self._varying: frozenset[str] | None = None
        self._known: dict[Expr, Value] = {}
        self._work = [work]

    def at(self, values: Mapping[str, Value], is_outcome: bool = False) -> Self:
        """An inner scope. What does not mention these names is still computed out here, once."""
        outcomes = self.outcomes
        if outcomes and not is_outcome and not outcomes[0].values.keys().isdisjoint(values):
            outcomes = [
                Outcome(chance, {k: v for k, v in drawn.items() if k not in values}) for chance, drawn in outcomes
            ]
        inner = type(self)({**self.values, **values}, outcomes, self.limits, past_poles=self.past_poles)
        inner.parent, inner.is_outcome, inner._varying, inner._work = self, is_outcome, frozenset(values), self._work
        return inner

    @property
    def work_left(self) -> int:
        return self._work[0]

    def charged_to(self, other: Frame) -> Self:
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
        raise NotImplementedError
