"""log p(y) >= E[log p(y, z)] - E[log q(z)], with equality if q is the posterior."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.conditionals import BAYES, LogJoint
from derivant.kernel.probability.logarithms import equated, over
from derivant.kernel.seal import inferred
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, build, ops
from derivant.notation.draws import Draw, draws_of


def log_density_of(draw: Draw) -> Expr:
    return over(draw.plates, ops.Log(ops.Density(draw.element, draw.law)))


def log_densities(joint: LogJoint, factors: Sequence[Draw]) -> list[Expr]:
    """That of each line of the model, then that of each factor."""
    wholes = [factor.whole for factor in factors]
    return [*(joint.in_terms_of(wholes, line) for line in joint.lines), *map(log_density_of, factors)]


def bound(joint: LogJoint, factors: Sequence[Draw], values: Sequence[Theorem], posterior: str | None = None) -> Theorem:
    """`values` show that each of the `log_densities` has an expectation when the latent variables follow the factors.

    If the factors together are the posterior, `posterior` is their name.
    """
    terms, laws = [ops.Expectation(line) for line in log_densities(joint, factors)], {q.statement for q in factors}
    if len({q.name for q in draws_of(laws)}) < len(factors):
        raise Unproved("each factor must be the law of all of a variable of its own")
    given = [*(fact for q in factors for fact in (ops.IsRandom(q.whole), q.statement)), *joint.priors_as_written]
    for term, value in zip(terms, values, strict=True):
        stated = {fact for fact in value.assumptions if fact.has(ops.Follows, ops.IsRandom)}
        random = {ops.IsRandom(factor.whole) for factor in factors if factor.name in term.free}
        if equated(value)[0] is not term or not stated <= {*given} or not random <= set(value.assumptions):
            raise Unproved(f"{value.statement} does not give {term} under these factors")
    for factor in factors:
        support = factor.law.family.membership(factor.element, factor.law.parameters)
        if factor.whole in joint.distances.values():
            fits = support == (ops.Greater(factor.element, 0),)
        else:
            fits = factor.name not in joint.observed and joint.has_support(factor.element, support)
        if not fits:
            raise Unproved(f"the factor for {factor.name} does not have the support of a latent variable")
    latent, count = [joint.variable_of(factor.whole) for factor in factors], len(joint.lines)
    evidence = joint.evidence([x.name for x in latent])
    total = build.plus(*terms[:count], *(-term for term in terms[count:]))
    if posterior is None:
        return inferred(ops.AtLeast(evidence, total), values, "the evidence lower bound", assuming=given)
    others = [x.symbol for x in joint.variables.values() if x.symbol not in latent]
    exact = ops.Equal(build.probability(latent, (), posterior), build.probability(latent, others))
    return inferred(ops.Equal(evidence, total), values, BAYES, assuming=[*given, exact])
