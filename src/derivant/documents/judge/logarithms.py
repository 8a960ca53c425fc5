"""Proofs of equations between log densities, which the prover alone would find slowly or not at all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from derivant.algorithms.derive.joint import Terms, gathered
from derivant.documents.meaning.grammar.calls import CONSTANT
from derivant.documents.meaning.guesses import Problem
from derivant.errors import DerivantError
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability import logarithms as rules
from derivant.kernel.probability.network import Variable
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, Expr, abbreviations, ops, walk
from derivant.notation.build import plus
from derivant.notation.context import Context
from derivant.notation.draws import draws_of
from derivant.notation.rewrite import unfold
from derivant.proving.decide import verdict_of
from derivant.proving.verdict import Verdict
from derivant.search.certificates.proposer import SEARCH, workspace
from derivant.tactics.mean_field import with_logs_taken
from derivant.tactics.statistics import NotLinear


def without_constant(formula: Expr) -> Expr:
    return plus(*(term for term in ops.terms_of(formula) if term is not CONSTANT))


def by_logarithms(problem: Problem, varying: Sequence[Expr]) -> Verdict | None:
    """For an equation up to a constant, the mean of a log density, or the definition of an inverse scatter."""
    left, right = map(without_constant, problem.sides)
    with suppress(Unproved, DerivantError):
        if (left, right) != problem.sides:
            theorem = _up_to_constant(left, right, varying, problem.context) if varying else None
        elif isinstance(left, ops.Expectation) and left.has(ops.Density) and draws_of(problem.context.facts):
            prover = Prover(SEARCH, problem.context)
            written = rules.equal(left.subject, _written_out(left.subject, problem.context), prover)
            theorem = rules.in_expectation(written, right, prover)
        elif isinstance(left, ops.Let) and any(isinstance(p, ops.Inverse) and p.has(ops.Sum) for p in walk(right)):
            theorem = rules.equal(left, right, Prover(SEARCH, problem.context))
        else:
            return None
        return (theorem and verdict_of(theorem, problem.context)) or None
    return None


def _written_out(formula: Expr, context: Context) -> Expr:
    """A log density over plates has an indicator for each random label, so that its terms can be averaged."""
    line = formula
    while isinstance(line, ops.Sum) and line.lower is ONE:
        line = line.body
    variables = [Variable(draw.whole, draw.law, draw.plates) for draw in draws_of(context.facts)]
    if isinstance(line, ops.Log) and isinstance(line.argument, ops.Density):
        constants = formula.free.union(*(fact.free for fact in context.facts))
        with suppress(NotLinear):
            return gathered(Terms(variables, [x.name for x in variables], constants).of(formula))
    return with_logs_taken(formula, context)


def _up_to_constant(left: Expr, right: Expr, varying: Sequence[Expr], context: Context) -> Theorem | None:
    prover, names = Prover(SEARCH, context), {x.name for x in varying if isinstance(x, ops.Symbol)}
    given = frozenset(abbreviations(left)) & frozenset(abbreviations(right))
    for constant in _constants(left, right, names, rules.near(left - right, context)):
        with suppress(Unproved):
            return rules.up_to_constant(left, right, constant, varying, prover, given)
    return None


def _constants(left: Expr, right: Expr, names: set[str], context: Context) -> Iterator[Expr]:
    """What the sides may differ by. Beside a density, its normaliser is tried first."""
    if isinstance(right, ops.Log) and isinstance(right.argument, ops.Density):
        yield -plus(*(term for term in ops.terms_of(with_logs_taken(right, context)) if names.isdisjoint(term.free)))
    yield workspace(context).scalar(unfold(left - right)).tree()
