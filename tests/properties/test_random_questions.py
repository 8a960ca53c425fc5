"""Random questions against enumeration, quadrature and simulation. See test_random_models for the settings.

A question may be refused, but an answer must be right. Each formula is text that NumPy can evaluate as well.
"""

import os
import random
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from scipy import integrate, special, stats

import derivant as dv

CASES = int(os.environ.get("DERIVANT_CASES", "10"))
SEED = int(os.environ.get("DERIVANT_SEED", "0"))
NUMPY = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "Abs": np.abs, "Max": np.maximum, "Min": np.minimum}
NUMPY |= {"sign": np.sign, "median": np.median, "erfinv": special.erfinv, "probit": special.ndtri}
NUMPY["indicator"] = lambda holds: 1.0 * holds


def value_of(formula, **values):
    with np.errstate(all="ignore"):
        return eval(formula, NUMPY | values)


def check_most(case, share=0.5, cases=CASES):
    """Runs each case, and requires that this share of them be answered."""
    answered = 0
    for number in range(cases):
        with suppress(dv.NotDerivedError):
            case(random.Random(f"{SEED} {case.__name__} {number}"))
            answered += 1
    assert answered >= share * cases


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


# A law with the parameter {}, in scipy.stats too.
MIXED = {
    "Normal(0, var={})": lambda a: stats.norm(0, a**0.5),
    "Laplace({}, scale=1)": stats.laplace,
    "Poisson({})": stats.poisson,
    "Gamma({}, rate=1)": stats.gamma,
    "Gamma(2, rate={})": lambda a: stats.gamma(2, scale=1 / a),
    "InvGamma(9, scale={})": lambda a: stats.invgamma(9, scale=a),
    "Uniform(-1, {})": lambda a: stats.uniform(-1, 1 + a),
}


def test_an_expectation_that_is_proved_exists():
    """It is 0 given A. It exists if its size, which grows as a power of A, is outweighed by the tail of A."""

    def existence(chance):
        law, parameter, power = chance.choice(list(MIXED)), chance.choice(["A", "1/A"]), chance.choice([1, 2, 3])
        values = (quantiles(MIXED[law](value_of(parameter, A=a)), 5000) ** power for a in (16, 64))
        near, far = (np.abs(each - np.median(each)).mean() for each in values)
        growth = round(2 * np.log(far / near) / np.log(4)) / 2 + 2

        def status(tail):
            laws = [f"A ~ Pareto({tail}, scale=1)", *(f"{x} ~ {law.format(parameter)}" for x in "XY")]
            return dv.prove(f"E[A**2*(X**{power} - Y**{power})] == 0", laws).status

        assert growth <= 0 or status(growth) != "proved", (law, parameter, power)
        if status(20) != "proved":
            raise dv.NotDerivedError("refused")

    check_most(existence, cases=3 * CASES)


def test_a_normal_vector_with_a_wishart_precision_has_the_moments_of_a_t():
    def existence(chance):
        size, order = chance.choice([2, 3]), chance.choice([1, 3])
        laws = [f"spd S : {size}", f"vector a : {size}", "L ~ Wishart({}, scale=S)", "x ~ Normal(0*a, cov=inv(L))"]
        for spare in (0, 1):  # its degrees of freedom are dof - size + 1
            verdict = dv.prove(f"E[(a.T*x)**{order}] == 0", [law.format(size - 1 + order + spare) for law in laws])
            assert (verdict.status == "proved") == spare, (size, order)

    check_most(existence, 1)


def test_a_random_sum_agrees_with_enumeration():
    def moment(chance):
        count, rate = chance.choice(list(FIRST)[:4]), chance.choice(["1/3", "1/(N + 2)"])
        term, weight = chance.choice(["x[i]", "(3*x[i] - 2)", "N*x[i]"]), chance.choice(["1", "N", "2**(-N)"])
        question = f"E[{weight}*Sum({term}, (i, 1, N))**{(power := chance.choice([1, 2]))}]"
        laws = [f"N ~ {count}", f"x[i] ~ Bernoulli({rate}) for i in 1..N"]
        n, ones = np.meshgrid(np.arange(60.0), np.arange(60.0))
        at_0, at_1 = (value_of(term, N=n, x=[x], i=0) for x in (0, 1))
        values = value_of(weight, N=n) * (ones * at_1 + (n - ones) * at_0) ** power
        expected = np.sum(values * FIRST[count].pmf(n) * stats.binom.pmf(ones, n, value_of(rate, N=n)))
        assert dv.work_out(question, laws).evaluator()() == pytest.approx(expected), (question, laws)

    check_most(moment)


MATRICES = {
    "Wishart(4, scale=S)": lambda s, a: stats.wishart(4, s),
    "InvWishart(11, scale=S)": lambda s, a: stats.invwishart(11, s),
    "MatrixNormal(A, rowcov=S, colcov=S*S)": lambda s, a: stats.matrix_normal(a, s, s @ s),
}
QUADRATICS = ["X*A*X", "X.T*A*X", "X*A*X.T", "trace(A*X)*X"]


def test_the_second_moments_of_a_matrix_agree_with_simulation():
    def moment(chance):
        law, subject = chance.choice(list(MATRICES)), chance.choice(QUADRATICS)
        rng = np.random.default_rng(chance.getrandbits(32))
        a, root = rng.normal(size=(2, 2, 2))
        s = root @ root.T + np.eye(2)
        x = MATRICES[law](s, a).rvs(30_000, random_state=rng)
        xt = x.swapaxes(1, 2)
        sample = [x @ a @ x, xt @ a @ x, x @ a @ xt, np.einsum("ij,nji,nkl->nkl", a, x, x)][QUADRATICS.index(subject)]
        found = dv.work_out(f"E[{subject}]", ["matrix A : 2 x 2", "spd S : 2", f"X ~ {law}"]).evaluator()(A=a, S=s)
        assert np.all(np.abs(found - sample.mean(axis=0)) < 5 * stats.sem(sample)), (law, subject)

    check_most(moment, 1)


def test_an_integral_over_the_line_agrees_with_quadrature():
    def integral(chance):
        centre = chance.choice(["x", "(x - 1)"])
        factors = chance.choices(["1", "x", "x**2", f"Abs({centre})", f"sign({centre})", centre, "exp(x/2)"], k=2)
        body = "*".join([*factors, chance.choice([f"exp(-2*Abs({centre}))", f"exp(-{centre}**2)"])])
        pieces = (integrate.quad(lambda x: value_of(body, x=x), *ends)[0] for ends in ((-40, 0), (0, 1), (1, 40)))
        assert dv.work_out(f"Integral({body}, (x, -oo, oo))").evaluator()() == pytest.approx(sum(pieces), abs=1e-7), (
            body
        )

    check_most(integral)


def test_the_law_of_a_function_of_a_part_agrees_with_counting():
    def density(chance):
        part = chance.choice(["(X + Y)", "Max(X, Y)", "Min(X, Y)"])
        subject = chance.choice(["{}/Z", "{} - Z", "exp(-{})", "{} + X"]).format(part)
        found = dv.law_of(subject, "u", [f"{x} ~ Exponential(rate=2)" for x in "XYZ"]).evaluator()
        draws = np.random.default_rng(0).exponential(0.5, (3, 400_000))
        values = value_of(subject, **dict(zip("XYZ", draws, strict=True)))
        for lower in (-0.4, 0.2, 0.6, 1.2):
            share = np.mean((lower < values) & (values < lower + 0.05)) / 0.05
            assert found(u=lower + 0.025) == pytest.approx(share, rel=0.05, abs=0.01), (subject, lower)

    check_most(density)


def test_an_extreme_of_counts_agrees_with_enumeration():
    def mass(chance):
        kind, law = chance.choice(["Max", "Min"]), chance.choice(["Poisson(1/2)", "Geometric(3/4)"])
        size, u = chance.choice([2, 3]), chance.choice([1, 2, 3])
        found = dv.law_of(f"{kind}(x)", "u", [f"x[i] ~ {law} for i in 1..{size}"]).evaluator()(u=u)
        points = np.indices([25] * size)
        expected = FIRST[law].pmf(points).prod(axis=0)[NUMPY[kind].reduce(points) == u].sum()
        assert found == pytest.approx(expected), (kind, law, size, u)

    check_most(mass)


# A quantity, and what may be assumed of it. Each is in the text notation, then for NumPy.
SIGNED = [
    ("median(v)", "median(v)", "v[i] {} 0 for i in 1..2", "v {} 0"),
    ("Sum(M[j, k], (k, 1, 2))", "M[0].sum()", "M[j, k] {} 0 for k in 1..2", "M[0] {} 0"),
    ("Sum(M[k, j], (k, 1, 2))", "M[:, 0].sum()", "M[j, k] {} 0 for k in 1..2", "M[0] {} 0"),
    ("erfinv(2*q - 1)", "erfinv(2*q - 1)", "2*q {} 1", "2*q {} 1"),
    ("probit(1 - q)", "probit(1 - q)", "2*q {} 1", "2*q {} 1"),
]


@pytest.mark.parametrize(("quantity", "in_numpy", "fact", "fact_in_numpy"), SIGNED)
def test_a_sign_is_proved_only_if_every_point_has_it(quantity, in_numpy, fact, fact_in_numpy):
    rng, relations = np.random.default_rng(SEED), [">", ">=", "<", "!="]
    points = [{"v": v, "M": m, "q": (2 + v[0]) / 4} for v, *m in rng.integers(-1, 2, (300, 3, 2))]
    points = [point | {"M": np.array(point["M"])} for point in points]
    declared, proved = ["vector v : 2", "matrix M : 2 x 2", "j in 1..2", "0 < q < 1"], 0
    for given, claimed in product(relations, repeat=2):
        if dv.prove(f"{quantity} {claimed} 0", [*declared, fact.format(given)]).status == "proved":
            inside = (point for point in points if np.all(value_of(fact_in_numpy.format(given), **point)))
            assert all(value_of(f"{in_numpy} {claimed} 0", **point) for point in inside), (given, claimed)
            proved += 1
    assert bool(proved) != quantity.startswith("Sum(M[k")  # a row tells nothing of a column


def test_no_point_beats_the_median():
    found = dv.Model("y[i] ~ Laplace(m, scale=2) for i in 1..n\nobserve y").estimate("m").evaluator("m")
    for number in range(CASES):
        y = np.random.default_rng([SEED, number]).integers(-3, 4, 1 + number % 6)
        assert np.abs(y - found(y=y)).sum() == np.abs(y - np.arange(-3, 4)[:, None]).sum(axis=1).min()
