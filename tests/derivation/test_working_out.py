"""`work_out` and `law_of`, against SciPy and finite differences."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy import special, stats

import derivant as dv
from derivant.cli import main
from derivant.derivation.inputs import understand
from derivant.tactics.mean_field import averaged

S = np.array([[1.5, 0.3], [0.3, 0.7]])
STANDARD = ["X ~ Normal(0, var=1)", "Y ~ Normal(0, var=1)"]
NORMALS = "x[i] ~ Normal(m, var=1) for i in 1..n"
UNIFORM = ["X ~ Uniform(0, 1)", "Y ~ Uniform(0, 1)"]


@pytest.mark.parametrize(
    ("formula", "assume", "values", "expected"),
    [
        ("Var[X]", ["X ~ Beta(a, b)"], {"a": 2, "b": 3.5}, stats.beta(2, 3.5).var()),
        ("Var[Y]", ["r ~ Gamma(a, rate=b)", "Y ~ Poisson(r)"], {"a": 3, "b": 1.5}, stats.nbinom(3, 0.6).var()),
        ("E[X | X < c]", STANDARD, {"c": 0.4}, stats.truncnorm(-np.inf, 0.4).mean()),
        ("E[Abs(X - Y)]", UNIFORM, {}, 1 / 3),
        ("entropy(Gamma(a, rate=b))", [], {"a": 2.5, "b": 4}, stats.gamma(2.5, scale=0.25).entropy()),
        ("entropy(Dirichlet(a))", ["vector a : K"], {"a": [1.5, 2, 4]}, stats.dirichlet([1.5, 2, 4]).entropy()),
        ("entropy(Wishart(nu, scale=V))", ["spd V : p"], {"nu": 4, "V": S}, stats.wishart(4, S).entropy()),
        ("KL(Bernoulli(p), Bernoulli(q))", [], {"p": 0.2, "q": 0.7}, stats.entropy([0.2, 0.8], [0.7, 0.3])),
        ("KL(Poisson(a), Poisson(b))", [], {"a": 2, "b": 3}, stats.entropy(*stats.poisson.pmf(range(60), [[2], [3]]))),
        ("Var[q | K == 2]", ["q ~ Beta(a, 3)", "K ~ Binomial(7, q)"], {"a": 1.5}, stats.beta(3.5, 8).var()),
        (
            "E[1/Sum(x[i], (i, 1, 4))]",
            ["x[i] ~ Exponential(rate=r) for i in 1..4"],
            {"r": 2},
            stats.invgamma(4, scale=2).mean(),
        ),
        ("Var[Sum(x[i]**2, (i, 1, n)) - Sum(x[i], (i, 1, n))**2/n]", [NORMALS], {"n": 6, "m": 3}, stats.chi2(5).var()),
        ("E[Abs(X)**k]", ["k > 0", *STANDARD], {"k": 3}, stats.halfnorm.moment(3)),
        (
            "E[X | X > c and X < 2]",
            ["c < 2", "X ~ Normal(0, sd=s)"],
            {"c": 1, "s": 2},
            stats.truncnorm(0.5, 1, 0, 2).mean(),
        ),
        ("E[Min(X, c)]", ["c > 0", *UNIFORM], {"c": [0.5, 2]}, [0.375, 0.5]),
        ("E[indicator(X > 2)]", ["X ~ Gamma(a, rate=3)"], {"a": 2.5}, stats.gamma(2.5).sf(6)),
        ("Var[L[1, 2]]", ["spd V : 2", "L ~ Wishart(4, scale=V)"], {"V": S}, stats.wishart(4, S).var()[0, 1]),
        ("Var[L[1, 2]]", ["spd V : 2", "L ~ InvWishart(7, scale=V)"], {"V": S}, stats.invwishart(7, S).var()[0, 1]),
        ("Var[L[1, 1]]", ["spd V : 2", "L ~ InvWishart(7, scale=V)"], {"V": S}, stats.invwishart(7, S).var()[0, 0]),
        (
            "E[X.T*X]",
            ["spd V : p", "X ~ MatrixNormal(0, rowcov=V, colcov=inv(V))"],
            {"V": S},
            S.trace() * np.linalg.inv(S),
        ),
        ("-E[diff(log(Poisson(K | r)), r, 2)]", ["K ~ Poisson(r)"], {"r": 4}, 0.25),
        (
            "2*Integral(x**a*exp(-x), (x, 0, oo)) + Sum(k, (k, 1, 4))",
            ["a > 0"],
            {"a": 1.5},
            2 * special.gamma(2.5) + 10,
        ),
    ],
)
def test_value(formula, assume, values, expected):
    derivation = dv.work_out(formula, assume)
    assert derivation.status == "proved" and derivation.theorem is not None
    assert_allclose(derivation.evaluator()(**values), expected, rtol=1e-10)


@pytest.mark.parametrize(
    "body", ["w.T*S*w/(w.T*w)", "log(Normal(w | 0, cov=S))", "Sum(log(sigmoid(S[i].T*w)), (i, 1, p))"]
)
def test_gradient_and_hessian(body):
    assume, w = ["spd S : p", "vector w : p"], np.array([0.4, -1.1])
    function = dv.evaluator(body, assume)
    for formula in (f"diff({body}, w)", f"diff({body}, w, w)"):
        derivation = dv.work_out(formula, assume)
        slopes = [(function(S=S, w=w + h) - function(S=S, w=w - h)) / 2e-6 for h in 1e-6 * np.eye(2)]
        function = derivation.evaluator()
        assert_allclose(function(S=S, w=w), slopes, rtol=1e-6)
        assert derivation.status == "proved" and "differential" in str(derivation)


def test_an_entrywise_gradient_is_written_with_whole_vectors():
    loss = "y.T*log(sigmoid(X*w)) + (ones(n) - y).T*log(ones(n) - sigmoid(X*w))"
    gradient = dv.work_out(f"diff({loss}, w)", ["matrix X : n x p", "vector y : n", "vector w : p"])
    assert str(gradient.quantity()) == "X.T*(y - sigmoid(X*w))"


def test_an_expected_log_joint_keeps_its_sums_and_squares():
    assume = [
        *("vector x[i] : d for i in 1..n", "vector m[k] : d for k in 1..K", "spd W[k] : d for k in 1..K"),
        *("positive vector b, nu : K", "simplex r[i] : K for i in 1..n", "z[i] ~ Categorical(r[i]) for i in 1..n"),
        *("L[k] ~ Wishart(nu[k], scale=W[k]) for k in 1..K", "mu[k] ~ Normal(m[k], precision=b[k]*L[k]) for k in 1..K"),
    ]
    formula = "E[Sum(Sum(delta(z[i], k)*((x[i] - mu[k]).T*L[k]*(x[i] - mu[k])), (k, 1, K)), (i, 1, n))]"
    (expectation,), context, _ = understand([formula], assume)
    value = str(averaged(expectation, context))
    assert "(x[i] - m[k]).T*W[k]*(x[i] - m[k]) + d/b[k]" in value
    assert dv.prove(f"{formula} == {value}", assume).status == "proved"


@pytest.mark.parametrize(
    ("formula", "assume", "message"),
    [
        ("E[X]", ["X ~ InvGamma(a, scale=1)"], "add `a > 1`"),
        ("E[X]", ["X ~ Cauchy(0, 1)"], "finite value"),
        ("E[X | X*Y == 1]", ["X ~ Normal(0, var=1)", "Y ~ Normal(0, var=1)"], "indicator|probability 0"),
        ("X > 0", STANDARD, "takes a quantity"),
    ],
)
def test_refusal(formula, assume, message):
    with pytest.raises(dv.DerivantError, match=message):
        dv.work_out(formula, assume)


@pytest.mark.parametrize(
    ("formula", "assume", "values", "family", "peer"),
    [
        ("exp(X)", STANDARD, {}, "LogNormal", stats.lognorm(1)),
        ("X**2", STANDARD, {}, "Gamma", stats.chi2(1)),
        ("X/sqrt(V/n)", [*STANDARD, "V ~ ChiSquared(n)"], {"n": 5}, "StudentT", stats.t(5)),
        ("X + Y", UNIFORM, {}, None, stats.triang(0.5, scale=2)),
        ("Min(x)", ["x[i] ~ Uniform(0, 1) for i in 1..n"], {"n": 4}, "Beta", stats.beta(1, 4)),
        ("X*(1 - X)*4", UNIFORM, {}, "Beta", stats.beta(1, 0.5)),
        ("sin(pi*(X - 1/2))", UNIFORM, {}, None, stats.arcsine(-1, 2)),
        ("1/X**2", STANDARD, {}, "InvGamma", stats.levy()),
        ("X/Y", STANDARD, {}, "Cauchy", stats.cauchy()),
        ("tan(pi*(X - 1/2))", UNIFORM, {}, "Cauchy", stats.cauchy()),
        ("log(X/(1 - X))", UNIFORM, {}, "Logistic", stats.logistic()),
        ("m - 2*log(-log(X))", UNIFORM, {"m": 1}, "Gumbel", stats.gumbel_r(1, 2)),
        ("sqrt(X**2 + Y**2)", STANDARD, {}, "Weibull", stats.rayleigh()),
        ("X**2", ["X ~ StudentT(n)"], {"n": 4}, "F", stats.f(1, 4)),
        ("X + Y + Z", [*UNIFORM, "Z ~ Uniform(0, 1)"], {}, None, stats.irwinhall(3)),
        ("Max(X, Y)", STANDARD, {}, None, stats.skewnorm(1)),
        ("Sum(x[i]**2, (i, 1, n))", ["x[i] ~ Normal(0, var=1) for i in 1..n"], {"n": 3}, "ChiSquared", stats.chi2(3)),
    ],
)
def test_density(formula, assume, values, family, peer):
    derivation, points = dv.law_of(formula, "u", assume), np.array([-0.5, 0.3, 0.9, 1.6, 2.5])
    assert derivation.status == "proved" and (derivation.law and derivation.law.name) == family
    assert_allclose(derivation.evaluator()(u=points, **values), peer.pdf(points), rtol=1e-10)


def test_a_branch_that_ends_early_makes_a_density_piecewise():
    density = dv.law_of("X**2", "u", ["X ~ Uniform(-1, 2)"]).evaluator()
    assert_allclose(density(u=np.array([0.25, 2.25, 5])), [2 / 3, 1 / 9, 0])


def test_a_linear_map_of_a_normal_vector():
    assume = ["spd S : p", "matrix A : q x p", "full rank A", "q <= p", "vector m : p", "x ~ Normal(m, cov=S)"]
    assert str(dv.law_of("A*x", "u", assume).law) == "Normal(A*m, cov=A*S*A.T)"


def test_a_page_with_laws_does_not_stop_the_checker(tmp_path):
    pages = [dv.work_out("Var[X + Y]", STANDARD), dv.law_of("X - Y", "u", UNIFORM), dv.work_out("diff(x**3, x)")]
    (path := tmp_path / "page.tex").write_text("\n".join(page.latex() for page in pages), encoding="utf-8")
    assert main(["check", str(path)]) == 0


def test_the_extremes_of_counts_allow_for_ties():
    counts, k = ["x[i] ~ Poisson(2) for i in 1..n"], np.arange(4)
    below, above = stats.poisson.cdf([k, k - 1], 2) ** 3, stats.poisson.sf([k - 1, k], 2) ** 3
    for formula, (reaching, past) in (("Max(x)", below), ("Min(x)", above)):
        assert_allclose(dv.law_of(formula, "k", counts).evaluator()(k=k, n=3), reaching - past)


def test_a_named_law_holds_where_a_step_towards_it_does_not():
    total = dv.law_of("X + Y", "u", ["X ~ Cauchy(0, a)", "Y ~ Cauchy(0, b)"])
    assert_allclose(total.evaluator()(u=0, a=1, b=1), stats.cauchy(0, 2).pdf(0))


def test_sums_of_counts():
    assert str(dv.law_of("X + Y", "k", ["X ~ Poisson(a)", "Y ~ Poisson(b)"]).law) == "Poisson(a + b)"
    total = dv.law_of("Sum(x[i], (i, 1, n))", "k", ["x[i] ~ Bernoulli(p) for i in 1..n"])
    assert_allclose(total.evaluator()(k=2, n=5, p=0.3), stats.binom(5, 0.3).pmf(2))


def test_a_law_with_symbols_has_symbolic_moments():
    a, b = sympy.symbols("a b", positive=True)
    assert dv.Gamma(a, rate=b).var() == a / b**2
    mean = dv.InvGamma(a, scale=b).mean()
    assert mean.subs({a: 3, b: 4}) == 2 and mean.subs({a: 0.5, b: 4}) is sympy.nan


def test_a_sum_of_exponentials_says_that_their_rates_must_differ():
    total = dv.law_of("X + Y", "u", ["X ~ Exponential(rate=a)", "Y ~ Exponential(rate=b)"])
    assert "a ≠ b" in str(total)
    assert_allclose(total.evaluator()(u=1, a=1, b=2), 2 * (np.exp(-1) - np.exp(-2)))
    with pytest.raises(dv.DerivantError, match="a != b"):
        total.evaluator()(u=1, a=2, b=2)
