"""A value for each symbol, with one finite joint distribution for those that are random."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from derivant.balls import Outcome, Scalar, Scope, Value
from derivant.balls.scope import MAX_WORK, no_limits
from derivant.notation.tree import Expr


@dataclass
class Point:
    """`coordinates` are the numbers that can be chosen freely: a symmetric matrix has one for each pair of entries."""

    chances: tuple[Scalar, ...] = ()
    coordinates: dict[str, list[Scalar]] = field(default_factory=dict)
    values: dict[str, Value] = field(default_factory=dict)  # a random symbol has its first outcome here
    outcomes: dict[str, Sequence[Value]] = field(default_factory=dict)

    def scope(self, limits: Callable[[Expr, Scope], Value] = no_limits, work: int = MAX_WORK) -> Scope:
        joint = [
            Outcome(chance, {name: values[k] for name, values in self.outcomes.items()})
            for k, chance in enumerate(self.chances if self.outcomes else ())
        ]
        return Scope(self.values, joint, limits, work)
