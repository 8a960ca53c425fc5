"""The facts in force, as they were stated."""

from __future__ import annotations

from collections.abc import Iterable

from derivant.notation import ZERO, Expr, ops, walk


def gap_of(relation: ops.Relation) -> Expr:
    """The left side less the right."""
    return relation.left if ops.is_zero(relation.right) else ops.Add(relation.left, ops.Neg(relation.right))


class Facts:
    def __init__(self, facts: Iterable[Expr]) -> None:
        self.stated = dict.fromkeys(part for fact in facts for part in ops.conjuncts(fact))
        self._random = frozenset(subject.name for subject in self.having(ops.IsRandom))

    def has(self, quality: type[ops.Property], subject: Expr) -> bool:
        return quality.existing(subject) in self.stated

    def having(self, quality: type[ops.Property]) -> list[Expr]:
        return [fact.subject for fact in self.stated if isinstance(fact, quality)]

    def say_nonzero(self, vector: Expr) -> bool:
        return any(ops.Unequal(v, ZERO) in self.stated for v in (vector, vector.T))

    def is_random(self, expr: Expr) -> bool:
        if self._random.isdisjoint(expr.free):
            return False
        leaves = walk(expr, enter=lambda part: not isinstance(part, ops.Moment))
        return any(isinstance(part, ops.Symbol) and part.name in self._random for part in leaves)
