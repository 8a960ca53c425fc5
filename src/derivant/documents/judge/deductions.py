"""The steps of solving: an equation that is no identity may still follow from the one before it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from derivant.documents.judge.attempts import Posed
from derivant.documents.meaning.claims import Claim
from derivant.documents.meaning.knowledge import Knowledge
from derivant.documents.report import Outcome
from derivant.errors import DerivantError
from derivant.kernel.outcome import Unproved
from derivant.kernel.rules.premises import Prover
from derivant.kernel.rules.solving import by_factors, by_function, gap
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, ZERO, Expr, ops
from derivant.notation.context import Context
from derivant.notation.ops import factors_of, terms_of
from derivant.proving.decide import verdict_of
from derivant.proving.verdict import Verdict
from derivant.search.certificates.proposer import SEARCH, workspace
from derivant.search.counterexamples import witness

_MOST_FACTORS = 6  # tried as the matrix by which both sides were multiplied


def deduce(claim: Claim, premise: Claim, known: Knowledge) -> Outcome | None:
    """A proof that the same thing was done to both sides of the premise."""
    old, new = (one.left.free | one.right.free for one in (premise, claim))
    if not (old and new and (old <= new or new <= old)) or not {premise.relation, claim.relation} <= {*ops.RELATIONS}:
        return None
    if set(premise.sides) == set(claim.sides):
        return None  # saying a thing twice does not prove it
    with suppress(DerivantError):
        posed = Posed(replace(claim, facts=(*claim.facts, *premise.facts), premise=premise.sides), known)
        problem = posed.problem
        after, before = (
            ops.RELATIONS[claim.relation](*problem.sides[:2]),
            ops.RELATIONS[premise.relation](*problem.sides[2:]),
        )
        if posed.fits and (verdict := _verdict(after, before, problem.context)):
            return Outcome.of(verdict, posed.notes(f"given {premise.origin}"))
    return None


def _verdict(claim: ops.Relation, premise: ops.Relation, context: Context) -> Verdict | None:
    for rule in _rules(claim, premise, context):
        with suppress(DerivantError, Unproved):
            if verdict := verdict_of(rule(), context):
                return verdict
    return None


def _rules(claim: ops.Relation, premise: ops.Relation, context: Context) -> Iterator[Callable[[], Theorem]]:
    prover = Prover(SEARCH, context)
    for stated in (premise, premise.mirrored()):
        yield partial(by_factors, claim, stated, prover)
    if not (isinstance(claim, ops.Equal) and isinstance(premise, ops.Equal)):
        return
    for function in (ops.Log, ops.Exp):
        if claim.has(function) or premise.has(ops.Log, ops.Exp):
            yield partial(by_function, claim, premise, prover, function)
    if not claim.left.shape and not premise.left.shape:
        yield partial(_by_ratio, claim, premise, prover)
        return
    yield partial(by_function, claim, premise, prover, ops.Transpose)
    sizes = [factor for side in (*claim.args, *premise.args) for term in terms_of(side) for factor in _ends(term)]
    matrices = list(dict.fromkeys(factor for factor in sizes if factor.shape and factor.rows is factor.cols))
    for stated in (premise, premise.mirrored()):
        for factor in (ops.TWO, ONE / 2):
            yield partial(by_factors, claim, stated, prover, factor)
        for matrix in matrices[:_MOST_FACTORS]:
            for factor in (matrix, ops.Inverse.tidy(matrix)):
                yield partial(by_factors, claim, stated, prover, factor)
                yield partial(by_factors, claim, stated, prover, ONE, factor)


def _ends(term: Expr) -> list[Expr]:
    factors = factors_of(term.operand if isinstance(term, ops.Neg) else term)
    return [factors[0], factors[-1]]


def _by_ratio(claim: ops.Relation, premise: ops.Relation, prover: Prover) -> Theorem:
    """Unless the premise cancels from the ratio of the gaps, the proof leaves out every point at which it holds."""
    ratio = workspace(prover.context).scalar(ops.Div(gap(claim), gap(premise))).tree()
    theorem = by_factors(claim, premise, prover, ratio)
    provisos = [*theorem.provisos, ops.Unequal(ratio, ZERO)]
    if ops.rational(ratio) or (
        not any(fact.has(ops.Apply) for fact in (claim, premise))
        and any(witness(prover.context.assuming(equation), provisos) for equation in (claim, premise))
    ):
        return theorem
    raise Unproved("the premise does not cancel")
