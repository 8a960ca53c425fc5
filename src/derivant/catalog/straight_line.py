"""The evidence for a straight line with normal priors, by combining one Gaussian factor at a time."""

from __future__ import annotations

from collections.abc import Sequence

from derivant import forms
from derivant.catalog.gaussians import combine
from derivant.derivation.derivation import Derivation
from derivant.errors import DerivantError
from derivant.forms import Formula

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
    slope_prior, intercept_prior = (forms.normal(d, d.formula(m), _squared(d, sd)) for m, sd in (slope, intercept))
    variance = _squared(d, noise)
    w, b, k, y, sd = (forms.new_symbol(d, name) for name in ("w", "b", "k", "y", "sigma"))

    def normal(at: Formula, mean: Formula, spread: Formula) -> Formula:
        return forms.density(d, at, forms.normal(d, mean, spread))

    def named(formula: Formula, *names: str) -> Formula:
        """A formula that is affine in w. Numbers are worked out, and symbolic coefficients get these names."""
        if formula.free <= {w.name}:
            return forms.factored(d, formula, w)
        pairs = zip(forms.coefficients(d, formula, w), names, strict=False)
        return sum((forms.named(d, c, name) * w**power for power, (c, name) in enumerate(pairs)), d.formula(0))

    def total(*factors: Formula) -> Formula:
        return forms.integral(d, forms.integral(d, forms.product(d, *factors), b), w)

    d.say(
        f"The slope and the intercept have the priors `{w} ~ {slope_prior}` and `{b} ~ {intercept_prior}`. "
        f"An observation at `{k}` is `{y} ~ {forms.normal(d, k * w + b, variance)}`. The data are"
    )
    d.table([f"`{k}`", f"`{y}`"], points)
    with d.supposing(f"{sd} != 0"):
        d.start(normal(y, k * w + b, sd**2)).step(
            normal(b, y - k * w, sd**2), f"each observation is a density in `{b}`"
        )

    d.section("Phase 1: the intercept")
    law, heights, rows, combinations = intercept_prior, [], list[list[str | Formula]](), []
    likelihood = [normal(seen, at * w + b, variance) for at, seen in points]
    for number, (at, seen) in enumerate(points, 1):
        height, mean, spread = combine(d, law, forms.normal(d, seen - at * w, variance))
        d.start(forms.density(d, b, law) * likelihood[number - 1])
        law = forms.normal(d, named(mean, f"m_{number}", f"c_{number}"), named(spread, f"v_{number}"))
        heights.append(forms.named(d, height := forms.simplified(d, height), f"K_{number}"))
        d.step(height * forms.density(d, b, law), "combine the prior with each observation in turn" * (number == 1))
        rows.append([str(number), *law.parameters])
        combinations.append(d.last_step)
    d.say(f"Each step leaves a factor that is free of `{b}`, and a normal law for it:").table(_HEADER, rows)
    d.say(f"The last is a density in `{b}`, so it integrates to 1.")

    d.section("Phase 2: the slope").say("The factors that phase 1 left are").display(*heights)
    intercept_law, law, constants, rows = law, slope_prior, [], []
    for number, height in enumerate(heights, 1):
        d.start(forms.density(d, w, law) * height)
        mean, spread = forms.normal_of_kernel(d, d.line, w).parameters
        constant = forms.factored(d, d.line / normal(w, mean, spread), w)
        constants.append(forms.named(d, constant, f"C_{number}") if constant.free else constant)
        law = forms.normal(d, named(mean, f"mu_{number}"), named(spread, f"tau_{number}"))
        line = forms.product(d, constants[-1], forms.density(d, w, law))
        d.step(line, "combine the prior with each in turn" * (number == 1))
        rows.append([str(number), *law.parameters])
        combinations.append(d.last_step)
    d.say(f"The laws for `{w}` are:").table(_HEADER, rows)

    d.section("The evidence")
    priors = forms.density(d, w, slope_prior), forms.density(d, b, intercept_prior)
    posterior = forms.density(d, w, law), forms.density(d, b, intercept_law)
    d.start(total(*priors, *likelihood), label=f"p({y})")
    d.rewrite(total(*constants, *posterior), combinations, "by the two phases").require_proof()
    constant = forms.factored(d, forms.product(d, *constants), w)
    return d.step(constant, "each density integrates to 1").conclude().record("evidence")


def _squared(d: Derivation, sd: object) -> Formula:
    return forms.simplified(d, d.formula(sd) ** 2)
