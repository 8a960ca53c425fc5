"""The facts in force, as they were stated."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from derivant.kernel.outcome import Unproved
from derivant.notation import ZERO, Expr, ops, walk
from derivant.notation.draws import depends_through_laws, draws_of
from derivant.notation.rewrite import at


def gap_of(relation: ops.Relation) -> Expr:
    """The left side less the right."""
    return relation.left if ops.is_zero(relation.right) else ops.Add(relation.left, ops.Neg(relation.right))


class Facts:
    def __init__(self, facts: Iterable[Expr]) -> None:
        self.stated = dict.fromkeys(part for fact in facts for part in ops.conjuncts(fact))
        self._given = tuple(self.stated)
        self.draws = {draw.name: draw for draw in draws_of(self._given) if self.has(ops.IsRandom, draw.whole)}
        self.random = frozenset(subject.name for subject in self.having(ops.IsRandom))

    def has(self, quality: type[ops.Property], subject: Expr) -> bool:
        return quality.existing(subject) in self.stated

    def state(self, fact: Expr) -> bool:
        """Whether it is one of them, whatever its indices are called."""
        if fact in self.stated or not isinstance(fact, ops.Every):
            return fact in self.stated
        return _whatever_its_indices(fact) in (_whatever_its_indices(f) for f in self.stated if f.free == fact.free)

    def having(self, quality: type[ops.Property]) -> list[Expr]:
        return [fact.subject for fact in self.stated if isinstance(fact, quality)]

    def bounds_on_entries(self, array: Expr) -> list[Expr]:
        """Each K of a fact such as `z[i] <= K for i in 1..n`."""
        facts = (fact.opened() for fact in self.stated if isinstance(fact, ops.Every))
        return [
            part.right
            for body, plates in facts
            for part in ops.conjuncts(body)
            if isinstance(part, ops.AtMost) and isinstance(part.left, ops.Entry) and part.left.whole is array
            if not any(index.name in part.right.free for index, _, _ in plates)
        ]

    def say_nonzero(self, vector: Expr) -> bool:
        return any(ops.Unequal(v, ZERO) in self.stated for v in (vector, vector.T))

    def is_random(self, expr: Expr) -> bool:
        if self.random.isdisjoint(expr.free):
            return False
        leaves = walk(expr, enter=lambda part: not isinstance(part, ops.Moment))
        return any(isinstance(part, ops.Symbol) and part.name in self.random for part in leaves)

    def require_unhidden(self, binder: ops.Binder) -> None:
        if depends_through_laws(binder.body, binder.variable.name, self.draws.values()):
            raise Unproved(f"{binder} runs over a parameter of a law: work out the moments in it first")

    def require_laws_unconfined(self) -> None:
        """X > 0 is at odds with a normal law, and under the two anything would follow."""
        if self._at_odds is not None:
            raise Unproved(f"`{self._at_odds}` may be at odds with a law: to condition on an event, write E[X | X > 0]")

    @cached_property
    def _at_odds(self) -> Expr | None:
        own = {_whatever_its_indices(f) for draw in self.draws.values() for f in (draw.statement, *draw.support)}
        about = (fact for fact in self._given if not fact.free.isdisjoint(self.draws) and self.is_random(fact))
        return next((f for f in about if not isinstance(f, ops.IsRandom) and _whatever_its_indices(f) not in own), None)


def _whatever_its_indices(fact: Expr, depth: int = 0) -> object:
    if not isinstance(fact, ops.Every):
        return fact
    return _whatever_its_indices(at(fact, ops.Symbol(data=f"index {depth}")), depth + 1), fact.lower, fact.upper
