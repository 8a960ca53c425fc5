"""The M step: the maximum of the expected log joint density in one parameter after another."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.algorithms.derive.appendix import Appendix
from derivant.algorithms.derive.blocks import domain_of
from derivant.errors import NotDerivedError
from derivant.estimation.one_parameter import maximise_in
from derivant.kernel.probability.logarithms import equal, near
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import transform
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics.monomials import product, tidy, transposed
from derivant.tactics.moves import prose


def maximised(
    appendix: Appendix, objective: Expr, parameters: Sequence[Expr], context: Context
) -> list[tuple[Theorem, int]]:
    """The optimum in each parameter, with the number of its equation."""
    page, optima = appendix.page, []
    context = near(objective, context)
    # That each row of a label's probabilities sums to 1 is slow to take in, and no maximum needs it.
    needed = (fact for fact in context.facts if any(x.name in fact.free for x in parameters) or not fact.has(ops.Equal))
    context = context if objective.has(ops.Expectation) else Context(context.named, tuple(needed))
    # A variance is estimated about the new mean, so that the steps together reach the joint maximum.
    for parameter in sorted(parameters, key=lambda x: domain_of(x, context) not in (ops.REALS, ops.SIMPLEX)):
        page.section(prose("The M step for {}", parameter))
        page.context = context
        if (own := _by_entries(objective, parameter)) is not objective:
            theorem = equal(objective, own, Prover(SEARCH, context))
            appendix.chain(context, (theorem, prose("write out the diagonal matrix")))
        try:
            found = maximise_in(page, _without_k(own), parameter)
        except NotDerivedError as failure:
            raise NotDerivedError(f"no closed form was found for the M step in {parameter}: {failure}", page) from None
        if not found.is_global:
            raise NotDerivedError(
                f"the M step for {parameter} may give only a local maximum, which could lower Q", page
            )
        optima.append((found.theorem, appendix.last_equation))
    return optima


def _without_k(objective: Expr) -> Expr:
    """With its sums over k written in another index, which leaves k for the parameter's entries."""
    taken = {part.name for part in walk(objective) if isinstance(part, ops.Symbol)}
    k, other = build.symbol("k"), build.symbol(ops.fresh_name("j", taken, "l"))
    return objective if "k" in objective.free else transform(objective, lambda part: other if part is k else part)


def _by_entries(objective: Expr, v: Expr) -> Expr:
    """With each tr(u' diag(v) u C), or the same for the inverse, as a sum over the entries of v."""
    if not v.is_vector or not objective.has(ops.Diag):
        return objective
    taken = {part.name for part in walk(objective) if isinstance(part, ops.Symbol)}
    j, diagonal = build.symbol(ops.fresh_name("j", taken, "l")), ops.Diag(v)

    def opened(part: Expr) -> Expr:
        inner = part.matrix if isinstance(part, ops.Trace) else part
        match list(inner.factors) if isinstance(inner, ops.Mul) and not part.shape else []:
            case [left, weight, u, *rest] if weight in (diagonal, ops.Inverse(diagonal)) and left is transposed(u):
                row, entry = ops.indexed(u, j), ops.Entry(v, j)
                square = product(product(row.T, *rest, row))
                return ops.Sum(product(square, entry if weight is diagonal else 1 / entry), j, 1, v.rows)
        return part

    return tidy(transform(objective, opened))
