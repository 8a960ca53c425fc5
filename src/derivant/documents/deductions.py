"""The steps of solving: an equation that is no identity may still follow from the one before it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from derivant.documents.claims import Claim
from derivant.documents.judge import proof_of
from derivant.documents.knowledge import Knowledge
from derivant.errors import DerivantError
from derivant.notation import ZERO, Expr, ops, symbols, walk
from derivant.notation.ops import terms_of
from derivant.proving.verdict import Verdict

_MIRRORED = {"==": "==", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
_MOST_UNKNOWNS = 2  # tried as the one that is being solved for


def deduce(claim: Claim, premise: Claim, known: Knowledge) -> Verdict | None:
    """A proof that the same thing was done to both sides of the premise."""
    old, new = (one.left.free | one.right.free for one in (premise, claim))
    if not (old and new and (old <= new or new <= old)) or premise.relation not in _MIRRORED:
        return None
    if set(premise.sides) == set(claim.sides):
        return None  # saying a thing twice does not prove it
    try:
        for identities in _sufficient(
            replace(claim, facts=(*claim.facts, *premise.facts), label=None, is_speculative=True), premise
        ):
            verdict = None
            if all(verdict := proof_of(identity, known) for identity in identities):
                return verdict
    except DerivantError:
        pass
    return None


def _sufficient(claim: Claim, premise: Claim) -> Iterator[list[Claim]]:
    def identity(left: Expr, right: Expr) -> Claim:
        return replace(claim, left=left, relation="==", right=right)

    (a, b), (c, d) = premise.sides, claim.sides
    before, after = _gap(a, b), _gap(c, d)
    if claim.relation == premise.relation:
        yield [identity(after, before)]
    if claim.relation == _MIRRORED[premise.relation]:
        yield [identity(after, ops.Neg(before))]
    if {claim.relation, premise.relation} != {"=="} or before.shape or after.shape:
        return
    for function in (ops.Log, ops.Exp):
        if c.has(function) or d.has(function) or before.has(ops.Log, ops.Exp):
            yield [identity(function(a), c), identity(function(b), d)]
    # Both sides were multiplied by a factor that is free of some unknown, and so is not the gap itself.
    unknowns = [part for part in symbols(before) if part.name in after.free and not part.shape]
    unknowns.sort(key=lambda part: -sum(part in walk(term) for side in (a, b, c, d) for term in terms_of(side)))
    for unknown in unknowns[:_MOST_UNKNOWNS] if not (before.has(ops.Apply) or after.has(ops.Apply)) else ():
        yield [replace(claim, left=after, relation="propto", right=before, varying=(unknown,))]
    if ZERO not in (a, b, c, d):
        yield [identity(ops.Mul(c, b), ops.Mul(a, d))]


def _gap(left: Expr, right: Expr) -> Expr:
    return ops.Add(left, ops.Neg(right))
