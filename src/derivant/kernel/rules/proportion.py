"""Proportionality: left = c*right, where c is not zero and is the same at any two values of what varies."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.kernel.outcome import Unproved
from derivant.kernel.seal import sealed
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, ops, symbols, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute


class Premises:
    """The two claims that make a proportion: one ratio at two points, and a left side that is not zero."""

    def __init__(self, claim: ops.Proportional, context: Context) -> None:
        self.tied = _tied_to(claim.varying, context)
        taken = claim.free.union(*(fact.free for fact in context.facts))
        self.copies: dict[str, Expr] = {
            x.name: ops.Symbol(*x.args, data=ops.fresh_name(f"{x.name}_other", taken))
            for x in (*claim.varying, *self.tied)
        }
        self.at_both = context.assuming(*(substitute(fact, self.copies) for fact in context.facts))
        ratio, reciprocal = ops.Div(claim.left, claim.right), ops.Div(1, claim.left)
        self.constant = ops.Equal(ratio, substitute(ratio, self.copies))
        self.nonzero = ops.Equal(reciprocal, reciprocal)

    def at_the_first_point(self, facts: Sequence[Expr]) -> list[Expr]:
        return [fact for fact in facts if not any(copy.name in fact.free for copy in self.copies.values())]


def proportional(claim: ops.Proportional, context: Context, constant: Theorem, nonzero: Theorem) -> Theorem:
    """From proofs of the two `Premises`."""
    premises = Premises(claim, context)
    for theorem, wanted, known in (
        (constant, premises.constant, premises.at_both),
        (nonzero, premises.nonzero, context),
    ):
        unknown = (fact for fact in theorem.assumptions if fact not in known.facts)
        if theorem.statement is not wanted or not all(isinstance(fact, ops.IsRandom) for fact in unknown):
            raise Unproved(f"{theorem} is no premise of {claim}")
    provisos = premises.at_the_first_point(constant.provisos)
    provisos += [fact for fact in nonzero.provisos if fact.free.isdisjoint(premises.copies)]  # which keep c from 0
    assumptions = (*context.about(claim).facts, *premises.at_the_first_point(constant.assumptions))
    return sealed(claim, (*assumptions, *nonzero.assumptions), provisos, (*constant.axioms, *nonzero.axioms))


def _equates(fact: Expr, x: Expr) -> bool:
    """Not if its only equations are among other symbols, as in x > indicator(g == 1)."""
    return any(isinstance(part, ops.Equal) and x.name in part.free for part in walk(fact))


def _tied_to(varying: Sequence[Expr], context: Context) -> list[Expr]:
    """The other symbols that assumed equations move along with these, as p + q == 1 moves q. Dimensions stay."""
    equations = [fact for fact in context.facts if fact.has(ops.Equal)]
    sizes = frozenset[str]().union(*(size.free for x in symbols(*equations) for size in x.axes))
    moving = list(varying)
    for x in moving:  # the list grows as it is read
        linked = symbols(*(fact for fact in equations if x.name in fact.free and _equates(fact, x)))
        moving += [other for other in linked if other not in moving and other.name not in sizes]
    return moving[len(varying) :]
