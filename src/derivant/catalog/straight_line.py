"""The evidence for a straight line with normal priors, by combining one Gaussian factor at a time."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.catalog.gaussians import combine, simplify_parameters
from derivant.derivation.derivation import Derivation
from derivant.errors import DerivantError
from derivant.notation import INFINITY, MINUS_INFINITY, Expr, ops
from derivant.notation.build import plus, probability, side_by_side
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.proposer import keeping_names
from derivant.tactics.moves import prose
from derivant.tactics.normal_laws import law_of_kernel, normal
from derivant.tactics.presenting import Presenter

DATA = [("1", "2.5"), ("2", "3.8"), ("3", "4.5"), ("4", "6.2"), ("5", "8.0")]
_HEADER = ["step", "mean", "variance"]


def straight_line_evidence(
    data: Sequence[Sequence[object]] = DATA,
    slope: Sequence[object] = (0, 3),
    intercept: Sequence[object] = (0, 3),
    noise: object = "1/2",
    assume: object = (),
) -> Derivation:
    """`data` holds pairs (x, y), each prior is (mean, standard deviation), and `noise` is a standard deviation."""
    if not len(data) or any(len(pair) != 2 for pair in (*data, slope, intercept)):
        raise DerivantError("the data are pairs (x, y), one at least, and each prior is (mean, standard deviation)")
    d = Derivation(assume=assume, title="The evidence for a straight line")
    points = [(d.formula(x), d.formula(y)) for x, y in data]
    slope_prior, intercept_prior = (normal(d.formula(m), _squared(d.formula(sd), d)) for m, sd in (slope, intercept))
    variance = _squared(d.formula(noise), d)
    w, b, k, y, sd = (d.formula(d.names.variable(name)) for name in ("w", "b", "k", "y", "sigma"))
    d.say(
        prose(
            "The slope and the intercept have the priors {} and {}. An observation at {} is {}. The data are",
            ops.Follows(w, slope_prior),
            ops.Follows(b, intercept_prior),
            k,
            ops.Follows(y, normal(k * w + b, variance)),
        )
    )
    d.table([(k,), (y,)], points)
    with d.supposing(ops.Unequal(sd, 0)):
        d.start(ops.Density(y, normal(k * w + b, sd**2)))
        d.step(ops.Density(b, normal(y - k * w, sd**2)), prose("each observation is a density in {}", b))

    d.section("Phase 1: the intercept")
    law, heights, rows, combinations = intercept_prior, [], list[list[str | Expr]](), []
    likelihood = [ops.Density(seen, normal(at * w + b, variance)) for at, seen in points]
    for number, (at, seen) in enumerate(points, 1):
        factor = normal(seen - at * w, variance)
        height, mean, spread = combine(law, factor)
        d.start(ops.Density(b, law) * likelihood[number - 1])
        law = normal(_named(mean, w, d, f"m_{number}", f"c_{number}"), _named(spread, w, d, f"v_{number}"))
        heights.append(d.names.abbreviate(simplify_parameters(height, d), f"K_{number}"))
        d.step(
            heights[-1].args[0] * ops.Density(b, law),
            "combine the prior with each observation in turn" * (number == 1),
        )
        rows.append([str(number), *law.args])
        combinations.append(d.last_step)
    d.say(prose("Each step leaves a factor that is free of {}, and a normal law for it:", b)).table(_HEADER, rows)
    d.claim(
        ops.Greater(law.args[1], 0),
        prose("like each before it, the last variance is positive, so {} integrates out", b),
    )

    d.section("Phase 2: the slope").say("The factors that phase 1 left are").display(*heights)
    intercept_law, law, constants, rows = law, slope_prior, [], []
    for number, height in enumerate(heights, 1):
        d.start(ops.Density(w, law) * height)
        mean, spread = law_of_kernel(d.line, w, d.context.about(d.line)).args
        constant = _worked(d.line / ops.Density(w, normal(mean, spread)), w, d)
        constants.append(d.names.abbreviate(constant, f"C_{number}") if constant.free else constant)
        law = normal(_named(mean, w, d, f"mu_{number}"), _named(spread, w, d, f"tau_{number}"))
        d.step(side_by_side(constants[-1], ops.Density(w, law)), "combine the prior with each in turn" * (number == 1))
        rows.append([str(number), *law.args])
        combinations.append(d.last_step)
    d.say(prose("The laws for {} are:", w)).table(_HEADER, rows)
    d.claim(ops.Greater(law.args[1], 0), "the last variance is positive")

    d.section("The evidence")
    priors = ops.Density(w, slope_prior), ops.Density(b, intercept_prior)
    posterior = ops.Density(w, law), ops.Density(b, intercept_law)
    d.start(_integral(_integral(side_by_side(*priors, *likelihood), b), w), label=probability([y]))
    d.rewrite(_integral(_integral(side_by_side(*constants, *posterior), b), w), combinations, "by the two phases")
    constant = _worked(side_by_side(*constants), w, d)
    d.require_proof().step(constant, "each density integrates to 1").conclude().record("evidence")
    return d.claim(ops.Greater(constant, 0), "the constant is positive")


def _integral(body: Expr, x: Expr) -> Expr:
    return ops.Integral(body, x, MINUS_INFINITY, INFINITY)


def _squared(sd: Expr, d: Derivation) -> Expr:
    return simplify_parameters(ops.Pow(sd, 2), d)


def _worked(expr: Expr, w: Expr, d: Derivation) -> Expr:
    normaliser = keeping_names(expr, d.context.about(expr), w)
    return Presenter(normaliser).as_product(normaliser.scalar(expr))


def _named(expr: Expr, w: Expr, d: Derivation, *names: str) -> Expr:
    """A formula that is affine in w. Numbers are worked out, and symbolic coefficients get these names."""
    if expr.free <= {w.name}:
        return _worked(expr, w, d)
    normaliser = keeping_names(expr, d.context.about(expr), w)
    present, coefficients = Presenter(normaliser), Variable(normaliser, w).polynomial(normaliser.scalar(expr)) or []
    return plus(
        *(
            d.names.abbreviate(present(c), name) * w**k
            for k, (c, name) in enumerate(zip(coefficients, names, strict=False))
        )
    )
