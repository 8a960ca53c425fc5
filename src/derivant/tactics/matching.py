"""Laws that have a given mean and variance, from the families' declared moments."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from derivant.distributions.families import (
    BINOMIAL,
    CHI_SQUARED,
    GAMMA,
    MULTIVARIATE_NORMAL,
    NEGATIVE_BINOMIAL,
    NORMAL,
    POISSON,
)
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, build, ops
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute
from derivant.search.certificates.proposer import workspace
from derivant.tactics.inverting import root
from derivant.tactics.presenting import Presenter

_OF_SUMS = (POISSON, BINOMIAL, NEGATIVE_BINOMIAL, CHI_SQUARED, GAMMA, NORMAL)  # closed under addition


def with_moments(mean: Expr, variance: Expr, discrete: bool, context: Context) -> Iterator[ops.Law]:
    """Their parameters may be invalid."""
    if mean.shape:
        yield MULTIVARIATE_NORMAL.of(mean, variance)
        return
    for family in (family for family in _OF_SUMS if family.discrete == discrete):
        unknowns = [build.symbol(f"the {name}") for name in family.parameters]
        declared = (family.instance(str(text), build.symbol("x"), unknowns) for text in (family.mean, family.variance))
        gaps = [own - given for own, given in zip(declared, (mean, variance), strict=True)]
        with suppress(Unproved):
            values = list(unknowns)
            for unknown, k in zip(unknowns, range(2), strict=False):
                solved = {unknown.name: root(gaps[k], unknown, context)}
                gaps, values = ([substitute(each, solved) for each in exprs] for exprs in (gaps, values))
            normaliser = workspace(context)
            if all(map(normaliser.is_zero, gaps)):
                yield family.of(*map(Presenter(normaliser, mean, variance).of, values))
