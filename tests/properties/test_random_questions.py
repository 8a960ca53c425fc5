"""Random moments, laws, maxima and algorithms against enumeration and grids. See test_random_models for the settings.

A question may be refused, but an answer must be right. Each formula is text that NumPy can evaluate as well.
"""

import os
import random
from contextlib import suppress

import numpy as np
import pytest
from scipy import special, stats

import derivant as dv

CASES = int(os.environ.get("DERIVANT_CASES", "10"))
SEED = int(os.environ.get("DERIVANT_SEED", "0"))
NUMPY = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "Abs": np.abs, "Max": np.maximum, "Min": np.minimum}
NUMPY["indicator"] = lambda holds: 1.0 * holds


def value_of(formula, **values):
    with np.errstate(all="ignore"):
        return eval(formula, NUMPY | values)


def check_most(case, share=0.5):
    """Runs each case, and requires that this share of them be answered."""
    answered = 0
    for number in range(CASES):
        with suppress(dv.NotDerivedError):
            case(random.Random(f"{SEED} {case.__name__} {number}"))
            answered += 1
    assert answered >= share * CASES


def quantiles(law, count):
    return law.ppf((np.arange(count) + 0.5) / count)


# Laws of counts below 60, but for a negligible tail. The second may depend on the first.
FIRST = {
    "Bernoulli(1/3)": stats.bernoulli(1 / 3),
    "Binomial(3, 1/4)": stats.binom(3, 0.25),
    "Poisson(1/2)": stats.poisson(0.5),
    "Geometric(3/4)": stats.geom(0.75),
    "Categorical([1/4, 3/4])": stats.bernoulli(0.75, loc=1),
}
SECOND = {text: lambda _, law=law: law for text, law in FIRST.items()} | {
    "Binomial(X, 1/3)": lambda x: stats.binom(x, 1 / 3),
    "Poisson((X + 1)/2)": lambda x: stats.poisson((x + 1) / 2),
    "Bernoulli(1/(X + 2))": lambda x: stats.bernoulli(1 / (x + 2)),
    "Binomial(X + 1, 1/2)": lambda x: stats.binom(x + 1, 0.5),
}
FACTORS = ["X", "Y", "(X - Y)", "(Y + 2)", "X**2", "2**(-Y)", "(-1)**X", "indicator(X > 0)", "indicator(Y == 1)"]
EVENTS = ["", "", "", "X > 0", "X == 1", "Y == 1", "X + Y == 2", "Y < 2"]


def test_a_moment_agrees_with_enumeration():
    def moment(chance):
        first, second, event = chance.choice(list(FIRST)), chance.choice(list(SECOND)), chance.choice(EVENTS)
        subject, kind = "*".join(chance.choices(FACTORS, k=chance.choice([1, 2]))), chance.choice(["E", "E", "Var"])
        question, laws = f"{kind}[{subject}{' | ' * bool(event)}{event}]", [f"X ~ {first}", f"Y ~ {second}"]
        answer = dv.work_out(question, laws)
        x, y = np.meshgrid(np.arange(60.0), np.arange(60.0))
        weights = FIRST[first].pmf(x) * SECOND[second](x).pmf(y) * value_of(event or "1", X=x, Y=y)
        values = value_of(subject, X=x, Y=y)
        mean = np.average(values, weights=weights)
        expected = mean if kind == "E" else np.average((values - mean) ** 2, weights=weights)
        assert answer.evaluator()() == pytest.approx(expected, abs=1e-9), (question, laws)
        assert dv.prove(f"{question} == {answer.quantity()} + 1/1000", laws).status != "proved"

    check_most(moment, 0.4)


CONTINUOUS = {
    "Uniform(0, 1)": stats.uniform(),
    "Uniform(-1, 2)": stats.uniform(-1, 3),
    "Exponential(rate=2)": stats.expon(scale=0.5),
    "Gamma(2, rate=2)": stats.gamma(2, scale=0.5),
    "Normal(1, var=4)": stats.norm(1, 2),
    "Beta(2, 1)": stats.beta(2, 1),
}
FUNCTIONS = ["1 - 2*X", "X**2", "Abs(X)", "exp(-X)", "1/X", "log(X)", "X/(1 + X)", "X + Y", "X - Y", "X/Y", "Max(X, Y)"]


def test_a_density_agrees_with_counting():
    def density(chance):
        subject, names = chance.choice(FUNCTIONS), chance.choices(list(CONTINUOUS), k=2)
        laws = [f"{x} ~ {name}" for x, name in zip("XY", names, strict=True) if x in subject]
        found = dv.law_of(subject, "u", laws).evaluator()
        counts = (1201, 1000) if "Y" in subject else (100_000, 1)
        x, y = np.meshgrid(*(quantiles(CONTINUOUS[name], count) for name, count in zip(names, counts, strict=True)))
        values = value_of(subject, X=x, Y=y)
        assert np.isfinite(values).all(), (subject, laws)
        for lower in (-2.1, -0.9, -0.4, 0.2, 0.6, 1.2, 2.3):  # no density here has a jump or a pole in these cells
            share = np.mean((lower < values) & (values < lower + 0.05)) / 0.05
            assert found(u=lower + 0.025) == pytest.approx(share, rel=0.05, abs=0.01), (subject, laws, lower)

    check_most(density)


FALLING = ["-x**2", "-(x - 2)**2", "-3*x", "-x**4"]
OTHER = ["3*x", "-x", "2*log(x)", "-1/x", "x**3", "sqrt(x)", "x**2/4", "Abs(x - 1)"]
RANGES = [["x > 0"], ["x > 0", "x < 3"], ["x >= 1"], ["x > 0", "x <= 1/2"], ["x >= 0"], []]


def test_no_point_of_a_grid_beats_a_maximum():
    def maximum(chance):
        objective, ends = f"{chance.choice(FALLING)} + {chance.choice(OTHER)}", chance.choice(RANGES)
        answer = dv.maximize(objective, "x", ends)
        best = answer.evaluator("x")()
        assert all(value_of(end, x=best) for end in ends), (objective, ends)
        x = np.linspace(-30, 30, 6001) if answer.is_global else best + np.linspace(-1e-3, 1e-3, 21)
        others = value_of(objective, x=x)[np.all([x == x, *(value_of(end, x=x) for end in ends)], axis=0)]
        assert np.nanmax(others) <= value_of(objective, x=best) + 1e-9, (objective, ends)

    check_most(maximum, 0.2)


# A prior and a likelihood, as text and in scipy.stats.
PAIRS = [
    ("Normal(1, var=2)", stats.norm(1, 2**0.5), "Normal({}, var=4)", lambda t: stats.norm(t, 2)),
    ("Gamma(3, rate=2)", stats.gamma(3, scale=0.5), "Poisson(2*{})", lambda t: stats.poisson(2 * t)),
    ("Gamma(3, rate=2)", stats.gamma(3, scale=0.5), "Exponential(rate={})", lambda t: stats.expon(scale=1 / t)),
    ("InvGamma(3, scale=2)", stats.invgamma(3, scale=2), "Normal(1, var={})", lambda t: stats.norm(1, t**0.5)),
    ("Beta(2, 3)", stats.beta(2, 3), "Binomial(4, {})", lambda t: stats.binom(4, t)),
]


@pytest.mark.parametrize("number", range(max(CASES // 5, 1)))
def test_the_objectives_of_a_mixture_agree_with_its_evidence(number):
    prior_text, prior, text, likelihood = PAIRS[(SEED + number) % len(PAIRS)]
    rng = np.random.default_rng([SEED, number])
    y, w = likelihood(prior.rvs(4, random_state=rng)).rvs(random_state=rng), rng.dirichlet([5, 5])
    lines = ["simplex w : 2", f"t[k] ~ {prior_text} for k in 1..2", "z[i] ~ Categorical(w) for i in 1..n"]
    model = dv.Model("\n".join([*lines, f"y[i] ~ {text.format('t[z[i]]')} for i in 1..n", "observe y"]))

    def log_density(t):
        law = likelihood(np.asarray(t)[:, None])
        return (law.logpmf if hasattr(law, "logpmf") else law.logpdf)(y)

    run = model.em(estimate=["t"]).run({"y": y, "w": w}, tolerance=1e-12)
    t = run.estimates["t"]
    expected = special.logsumexp(log_density(t), b=w[:, None], axis=0).sum() + prior.logpdf(t).sum()
    assert run.trace[-1] == pytest.approx(expected)

    # With each t at its best factor, the bound is a sum of integrals over one t, and the labels' entropy.
    run = model.variational().run({"y": y, "w": w}, tolerance=1e-12)
    shares, each = run.factor("z")["p"], log_density(quantiles(prior, 20_000))
    expected = special.logsumexp(each @ shares, b=1 / len(each), axis=0).sum() - special.rel_entr(shares, w).sum()
    assert run.trace[-1] == pytest.approx(expected, abs=2e-3)
