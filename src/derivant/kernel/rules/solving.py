"""The steps of solving: the same thing is done to both sides of a relation, which becomes a hypothesis."""

from __future__ import annotations

from derivant.kernel.outcome import Unproved
from derivant.kernel.rules.premises import Prover
from derivant.kernel.seal import inferred
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, Expr, ops


def gap(relation: ops.Relation) -> Expr:
    return ops.Add(relation.left, ops.Neg(relation.right))


def by_factors(
    claim: ops.Relation, premise: ops.Relation, prover: Prover, left: Expr = ONE, right: Expr = ONE
) -> Theorem:
    """The gap between the claim's sides is that of the premise, with these factors on its left and its right."""
    if type(claim) is not type(premise) or not (isinstance(claim, ops.Equal) or left is right is ONE):
        raise Unproved(f"{claim} is another relation than {premise}")
    return _given(claim, premise, prover, ops.Equal(gap(claim), ops.Mul(left, gap(premise), right)))


def by_function(claim: ops.Relation, premise: ops.Relation, prover: Prover, function: type[Expr]) -> Theorem:
    """Each side of the claim is this function of a side of the premise."""
    if not (isinstance(claim, ops.Equal) and isinstance(premise, ops.Equal)):
        raise Unproved("a function keeps only an equation")
    sides = zip(premise.args, claim.args, strict=True)
    return _given(claim, premise, prover, *(ops.Equal(function(old), new) for old, new in sides))


def _given(claim: Expr, premise: Expr, prover: Prover, *identities: Expr) -> Theorem:
    proofs = []
    for identity in identities:
        if not (proof := prover(identity)):
            raise Unproved(f"{claim} did not follow from {premise}")
        proofs.append(proof)
    return inferred(claim, proofs, assuming=[premise])
