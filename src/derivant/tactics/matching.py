"""Laws that may be that of a function of random variables: by its density, or by its mean and variance."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from derivant.distributions.families import (
    BETA_PRIME,
    BINOMIAL,
    CAUCHY,
    CHI_SQUARED,
    EXPONENTIAL,
    GAMMA,
    GUMBEL,
    LOGISTIC,
    LOMAX,
    MULTIVARIATE_NORMAL,
    NEGATIVE_BINOMIAL,
    NORMAL,
    POISSON,
    STUDENT_T,
    WEIBULL,
    F,
)
from derivant.kernel.outcome import Unproved
from derivant.notation import INFINITY, ONE, ZERO, Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute
from derivant.search.certificates.proposer import workspace
from derivant.tactics.inverting import root
from derivant.tactics.presenting import Presenter, simplify
from derivant.tactics.recognition import recognise

_OF_SUMS = (POISSON, BINOMIAL, NEGATIVE_BINOMIAL, CHI_SQUARED, GAMMA, NORMAL)  # closed under addition


def with_density(density: Expr, u: Expr, domain: ops.Domain, context: Context) -> Iterator[ops.Law]:
    """Proposals, the most particular first. The caller proves that the density is theirs."""
    if (law := recognise(density, u, domain, context)) is not None:
        if law.family is STUDENT_T and law.parameters[0] is ONE:
            yield CAUCHY.of(*law.parameters[1:])
        if law.family in (BETA_PRIME, LOMAX) and law.parameters[-1] is not ONE:
            a, b, scale = (ONE, *law.parameters)[-3:]
            if workspace(context).is_zero(scale * a - b):
                yield F.of(*(simplify(2 * half, context) for half in (a, b)))
        yield law
    elif not domain.discrete and domain.upper is INFINITY:
        with suppress(Unproved):
            yield from _images(density, u, domain, context)


def _images(density: Expr, u: Expr, domain: ops.Domain, context: Context) -> Iterator[ops.Law]:
    """The families whose scores are not rational: each is a power or a logarithm of one whose score is."""
    w, inside = build.symbol("the image"), context.assuming(*domain.facts(u))
    positive = context.assuming(ops.Greater(w, 0))

    def law_of_image(inverse: Expr, jacobian: Expr) -> ops.Law | None:
        kernel = substitute(density, {u.name: inverse}) * jacobian
        return recognise(kernel, w, ops.Interval(ZERO, INFINITY), positive, among=(EXPONENTIAL, LOMAX))

    exponents = (part.argument for part in walk(density) if isinstance(part, ops.Exp) and u.name in part.free)
    for exponent in exponents:
        slope = ops.Derivative(exponent, u)
        read_off = 1 + u * ops.Derivative(slope, u) / slope if domain.lower is ZERO else ops.Abs(1 / slope)
        normaliser = workspace(inside)
        if u.name in (value := Presenter(normaliser, density).of(read_off)).free:
            continue
        if domain.lower is ZERO:  # u**value is exponential
            if (law := law_of_image(w ** (1 / value), w ** (1 / value - 1))) and law.family is EXPONENTIAL:
                yield WEIBULL.of(value, simplify(law.parameters[0] ** (-1 / value), context))
        elif law := law_of_image(-value * ops.Log(w), 1 / w):
            shift = value * ops.Log(law.parameters[-1])
            family, loc = (GUMBEL, shift) if law.family is EXPONENTIAL else (LOGISTIC, -shift)
            yield family.of(Presenter(workspace(context), density).of(loc), value)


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
