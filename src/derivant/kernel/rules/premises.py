"""How a rule proves its premises."""

from __future__ import annotations

from dataclasses import dataclass

from derivant.errors import DerivantError
from derivant.kernel.certificates import Search
from derivant.kernel.outcome import Unproved
from derivant.kernel.proof import prove
from derivant.kernel.seal import inferred
from derivant.kernel.theorem import Theorem
from derivant.notation import ZERO, Expr, ops
from derivant.notation.context import Context
from derivant.notation.ties import with_tied_random


@dataclass(frozen=True)
class Prover:
    """Proofs from the facts that bear on each claim, with this search for certificates."""

    search: Search
    context: Context

    def __call__(self, claim: Expr, given: frozenset[Expr] | None = None) -> Theorem | None:
        try:
            return prove(claim, with_tied_random(self.context.about(claim), claim), self.search, given)
        except (Unproved, DerivantError, RecursionError):
            return None

    def within(self, context: Context) -> Prover:
        return Prover(self.search, context)

    def assuming(self, *facts: Expr) -> Prover:
        return self.within(self.context.assuming(*facts))

    def follows(self, fact: Expr) -> bool:
        """With no point left out."""
        return (theorem := self(fact)) is not None and not theorem.provisos

    def defined(self, expr: Expr) -> Theorem | None:
        return self(ops.Equal(expr, expr))

    def almost_surely(self, fact: Expr) -> Theorem | None:
        """A strict inequality holds wherever the logarithm of its gap is defined, so it may take provisos."""
        match fact:
            case ops.Less():
                theorem = self.almost_surely(fact.mirrored())
            case ops.Greater(left, right) | ops.Unequal(left, right) if left.shape is None:
                gap = left if right is ZERO else ops.Add(left, ops.Neg(right))
                theorem = self.defined(ops.Log(gap) if isinstance(fact, ops.Greater) else ops.Div(1, gap))
            case _:
                return self(fact)
        return theorem and inferred(fact, [theorem])
