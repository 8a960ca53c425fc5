"""Proposals for any other variable: gather its sufficient statistics, and recognise the family."""

from __future__ import annotations

from contextlib import suppress

from derivant.distributions.families import CATEGORICAL, DIRICHLET
from derivant.errors import NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.models.rounds import Round, Split
from derivant.notation import ops
from derivant.notation.build import side_by_side, symbol
from derivant.search.certificates.proposer import workspace
from derivant.tactics.presenting import size


def gather(round_: Round) -> Split | None:
    if (found := round_.kernel.proposal()) is None:
        return None
    return Split(round_.factors, found.rest(), found.density, found.lines(), found.kernels, found.last.reason)


def mixture(round_: Round) -> ops.Density | None:
    """The law of one category drawn with Dirichlet weights: its probabilities are their means."""
    laws = {factor.law.family: factor for factor in round_.factors if isinstance(factor, ops.Density)}
    if len(round_.factors) != 2 or laws.keys() != {DIRICHLET, CATEGORICAL}:
        return None
    weights, k = laws[DIRICHLET].law.parameters[0], symbol(round_.derivation.names.variable("k", "j", "l").name)
    return ops.Density(
        laws[CATEGORICAL].at,
        CATEGORICAL.of(weights / ops.Sum(ops.Entry(weights, k), k, 1, weights.rows)),
    )


def obstacle(round_: Round, cause: NotDerivedError | None = None) -> NotDerivedError:
    """Why a variable has no closed form: the kernel that was reached, and the term in the way."""
    x, derivation, support_ = round_.variable, round_.derivation, round_.support
    kernel = round_.kernel.collected
    with suppress(Unproved):
        whole = support_.total(kernel, x)
        if round_.may_diverge and workspace(derivation.context).integrals.diverges(whole):
            return NotDerivedError(f"the posterior is improper: the integral of {kernel} over {x} diverges", derivation)
    if round_.may_diverge and cause is not None and "converges only if" in str(cause):
        return NotDerivedError(f"the posterior may be improper: {cause}", derivation)
    factors = ops.factors_of(kernel)
    awkward = [f for f in factors if not (f is x or (isinstance(f, ops.Pow) and f.base is x))]
    without = (
        f
        for f in awkward
        if x.shape is None and round_.kernel.recognised(side_by_side(*(g for g in factors if g is not f)))
    )
    culprits = list(without) or awkward or list(factors)
    culprit = max(culprits, key=lambda factor: (not isinstance(factor, ops.Exp), size(factor)))
    return NotDerivedError(
        f"derivant found no closed form for {x}: its kernel is {kernel}, which is of no known family "
        f"because of {culprit}; a full conditional may still exist, with the other variables in `given`",
        derivation,
    )
