"""Estimates and information, against SciPy's fits and the formulas of the textbooks."""

import numpy as np
import pytest
import sympy
from scipy import optimize, special, stats

import derivant as dv
from derivant.cli import main

EACH = " for i in 1..n\nobserve y"
Y = np.array([1.6, 2.4, 2.8, 1.2, 1.8, 4.3])
T = np.array([0.1, 0.5, -1, 2, 0.7, 0.3])
X, PAIRS, COUNTS, G = np.c_[np.ones(6), T], np.c_[Y, T], np.array([1, 0, 3, 2, 2, 5]), np.array([1, 2, 3, 1, 2, 2])
ROWS = "vector x[i] : p for i in 1..n\nvector b : p\n"
LINE = np.linalg.lstsq(X, Y)[0]
LOGISTIC = ROWS + "y[i] ~ Bernoulli(sigmoid(x[i].T*b))" + EACH

CLOSED = {
    "normal": ("positive s\ny[i] ~ Normal(m, sd=s)", {"y": Y}, {"s": Y.std(), "m": Y.mean()}),
    "laplace": ("positive b\ny[i] ~ Laplace(m, scale=b)", {"y": Y}, dict(zip("mb", stats.laplace.fit(Y), strict=True))),
    "gumbel": ("y[i] ~ Gumbel(m, 2)", {"y": Y}, {"m": stats.gumbel_r.fit(Y, fscale=2)[0]}),
    "marginal": (
        "positive t\nu[i] ~ Normal(m, var=t) for i in 1..n\ny[i] ~ Normal(u[i], var=1/4)",
        {"y": Y},
        {"m": Y.mean(), "t": Y.var() - 1 / 4},
    ),
    "coin": ("0 < p < 1\ny[i] ~ Bernoulli(p)", {"y": [1, 0, 0]}, {"p": 1 / 3}),
    "log odds": ("y[i] ~ Bernoulli(sigmoid(a))", {"y": [1, 0, 0]}, {"a": -np.log(2)}),
    "beta mode": ("p ~ Beta(2, 3)\ny[i] ~ Bernoulli(p)", {"y": [1, 1, 0]}, {"p": 3 / 6}),
    "curved": ("positive t\ny[i] ~ Normal(t, var=t)", {"y": Y}, {"t": (np.sqrt(1 + 4 * np.mean(Y**2)) - 1) / 2}),
    "restricted": ("0 <= m <= 1\ny[i] ~ Normal(m, var=1)", {"y": Y}, {"m": 1}),
    "interval": ("a < b\ny[i] ~ Uniform(a, b)", {"y": Y}, {"a": 1.2, "b": 4.3}),
    "symmetric": ("positive b\ny[i] ~ Uniform(-b, b)", {"y": -T}, {"b": 2}),
    "prior's edge": ("positive c\nb ~ Pareto(3, scale=c)\ny[i] ~ Uniform(0, b)", {"y": Y, "c": 5}, {"b": 5}),
    "pareto": ("positive a, c\ny[i] ~ Pareto(a, scale=c)", {"y": Y}, {"a": 1 / np.log(Y / 1.2).mean(), "c": 1.2}),
    "line": ("vector x : n\ny[i] ~ Normal(a + b*x[i], var=1)", {"y": Y, "x": T}, {"a": LINE[0], "b": LINE[1]}),
    "rows": (
        ROWS + "positive v\ny[i] ~ Normal(x[i].T*b, var=v)",
        {"y": Y, "x": X},
        {"b": LINE, "v": np.var(Y - X @ LINE)},
    ),
    "covariance": (
        "vector m : d\nspd S : d\ny[i] ~ Normal(m, cov=S)",
        {"y": PAIRS},
        {"m": PAIRS.mean(0), "S": np.cov(PAIRS.T, bias=True)},
    ),
    "precision": (
        "spd L : d\ny[i] ~ Normal(0, precision=L)",
        {"y": PAIRS},
        {"L": 6 * np.linalg.inv(PAIRS.T @ PAIRS)},
    ),
    "coefficients": (
        "vector x[i] : p for i in 1..n\nmatrix W : d x p\nspd S : d\ny[i] ~ Normal(W*x[i], cov=S)",
        {"y": np.c_[Y, COUNTS], "x": X},
        {"W": np.linalg.lstsq(X, np.c_[Y, COUNTS])[0].T},
    ),
    "shares": ("simplex w : K\ny[i] ~ Categorical(w)", {"y": G, "K": 3}, {"w": np.array([2, 3, 1]) / 6}),
    "groups": (
        "g[i] in 1..m for i in 1..n\npositive vector r : m\ny[i] ~ Poisson(r[g[i]])",
        {"y": COUNTS, "g": G, "m": 3},
        {"r": [1.5, 7 / 3, 3]},
    ),
}


@pytest.mark.parametrize("name", CLOSED)
def test_a_closed_form_is_the_global_maximum(name):
    text, data, wanted = CLOSED[name]
    found = dv.Model(text + EACH).estimate(list(wanted))
    assert (found.status, found.theorem.statement.kind) == ("proved", "maximum")
    for parameter, value in wanted.items():
        np.testing.assert_allclose(found.evaluator(parameter)(**data), value, rtol=1e-10)


@pytest.mark.parametrize(
    ("name", "parameter", "data"),
    [("coin", "p", {"y": [0, 0]}), ("normal", "s", {"y": [2, 2]}), ("shares", "w", {"y": [1, 1, 3], "K": 3})],
)
def test_data_with_no_maximum_in_the_range_are_an_error(name, parameter, data):
    text, _, wanted = CLOSED[name]
    with pytest.raises(dv.DomainError):
        dv.Model(text + EACH).estimate(list(wanted)).evaluator(parameter)(**data)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_newton_fits_a_gamma_law_in_any_unit(unit):
    found = dv.Model("positive a, r\ny[i] ~ Gamma(a, rate=r)" + EACH).estimate("a, r")
    shape, _, scale = stats.gamma.fit(Y, floc=0)
    assert found.status == "proved"
    assert found.evaluator("a")(y=Y * unit) == pytest.approx(shape, rel=1e-8)
    assert found.evaluator("r")(y=Y * unit) == pytest.approx(1 / (scale * unit), rel=1e-8)


def test_newton_fits_a_logistic_regression_and_fails_on_separated_data():
    fit, y = dv.Model(LOGISTIC).estimate("b").evaluator("b"), np.array([1, 0, 1, 1, 0, 0])
    root = optimize.root(lambda b: X.T @ (y - special.expit(X @ b)), np.zeros(2), tol=1e-13).x
    np.testing.assert_allclose(fit(x=X, y=y), root, rtol=1e-8)
    with pytest.raises(dv.NotDerivedError, match="did not converge"):
        fit(x=X, y=(T > 0.4).astype(int))
    with pytest.raises(dv.NotDerivedError, match="did not converge"):
        fit(x=np.c_[T, 2 * T], y=y)


def test_a_root_is_not_called_global_where_the_likelihood_may_have_several_modes():
    found = dv.Model("y[i] ~ Cauchy(m, scale=1)" + EACH).estimate("m")
    assert "perhaps not the global" in " ".join(str(found).split())
    assert found.evaluator("m")(y=[-10, 10, 10.5], m=-9) < 0 < found.evaluator("m")(y=[-10, 10, 10.5])


def test_information():
    gamma = dv.Model("positive a, r\ny[i] ~ Gamma(a, rate=r)" + EACH).information(["r", "a"])
    wanted = 3 * np.array([[2 / 25, -1 / 5], [-1 / 5, special.polygamma(1, 2)]])
    np.testing.assert_allclose(gamma.evaluator()(a=2, r=5, n=3), wanted)
    assert dv.Model("y[i] ~ Cauchy(m, scale=1)" + EACH).information("m").evaluator()(n=6) == 3
    chance, logistic = special.expit(X @ [0.3, -1]), dv.Model(LOGISTIC).information("b")
    np.testing.assert_allclose(logistic.evaluator()(x=X, b=[0.3, -1]), X.T * (chance * (1 - chance)) @ X)
    assert gamma.status == logistic.status == "proved"


def test_a_prior_adds_nothing_to_the_information():
    model = dv.Model("m ~ Normal(0, var=1)\ny[i] ~ Normal(m, var=2)" + EACH)
    assert model.information("m").evaluator()(n=6) == 3


@pytest.mark.parametrize(
    ("text", "question", "names", "message"),
    [
        ("y[i] ~ Normal(m, var=1)", "estimate", "q", "no real parameter"),
        ("y[i] ~ Normal(m, var=1)", "estimate", "y", "is observed"),
        ("y[i] ~ Normal(m, var=1)", "estimate", [], "name a parameter"),
        ("m ~ Normal(a, var=1)\ny[i] ~ Normal(m, var=1)", "information", "a", "neither observed nor named"),
        ("a > 0\nm ~ Gamma(a, rate=1)\ny[i] ~ Uniform(0, m)", "estimate", "a", "neither observed nor named"),
        ("vector x : n\ny[i] ~ Laplace(m*x[i], scale=1)", "estimate", "m", "two derivatives"),
        ("y[i] ~ Uniform(a, a + 1)", "estimate", "a", "no one maximum"),
        ("positive b\ny[i] ~ Uniform(0, b)", "information", "b", "not regular"),
        ("simplex w : K\ny[i] ~ Categorical(w)", "information", "w", "range freely"),
    ],
)
def test_refusals(text, question, names, message):
    with pytest.raises(dv.DerivantError, match=message):
        getattr(dv.Model(text + EACH), question)(names)


def test_commands(tmp_path, capsys):
    (model := tmp_path / "gamma.model").write_text("positive a, r\ny[i] ~ Gamma(a, rate=r)" + EACH)
    (table := tmp_path / "data.csv").write_text("\n".join(["y", *map(str, Y)]))
    assert main(["estimate", str(model), "a,r", "--data", str(table)]) == 0
    assert f"a = {stats.gamma.fit(Y, floc=0)[0]:.10f}"[:-4] in capsys.readouterr().out
    assert main(["information", str(model), "r", "a=2", "r=4", "n=8"]) == 0
    assert capsys.readouterr().out.endswith("\n1.0\n")


def test_the_information_at_a_kink_is_the_variance_of_the_score():
    found = dv.Model("positive b\ny[i] ~ Laplace(m, scale=b)" + EACH).information("m, b")
    np.testing.assert_allclose(found.evaluator()(b=2, n=8), 2 * np.eye(2))


def test_the_information_of_a_probit_regression():
    found, b = dv.Model(ROWS + "y[i] ~ Bernoulli(Phi(x[i].T*b))" + EACH).information("b"), np.array([0.3, -0.8])
    weights = stats.norm.pdf(X @ b) ** 2 / (stats.norm.cdf(X @ b) * stats.norm.sf(X @ b))
    np.testing.assert_allclose(found.evaluator()(x=X, b=b), X.T * weights @ X)


def test_discriminant_analysis_pools_the_covariance():
    declared = "simplex w : K\nvector m[k] : d for k in 1..K\nspd S : d\nz[i] ~ Categorical(w) for i in 1..n\n"
    found = dv.Model(declared + "y[i] ~ Normal(m[z[i]], cov=S)" + EACH + ", z").estimate("w, m, S")
    residuals = PAIRS - np.array([PAIRS[label == G].mean(0) for label in G])
    np.testing.assert_allclose(found.evaluator("S")(y=PAIRS, z=G, K=3), residuals.T @ residuals / 6)


def test_newton_fits_a_probit_regression():
    y = np.array([1, 0, 1, 1, 0, 0])
    best = optimize.minimize(lambda b: -stats.norm.logcdf((2 * y - 1) * (X @ b)).sum(), np.zeros(2), tol=1e-10).x
    found = dv.Model(ROWS + "y[i] ~ Bernoulli(Phi(x[i].T*b))" + EACH).estimate("b")
    np.testing.assert_allclose(found.evaluator("b")(x=X, y=y), best, atol=1e-5)


def test_estimates_with_extremes_or_nested_vectors_reach_sympy():
    width = dv.Model("positive b\ny[i] ~ Uniform(-b, b) for i in 1..n\nobserve y").estimate(["b"]).result
    assert str(width) == "Max(max_entry(y), -min_entry(y))"
    labels = "w ~ Dirichlet([2, 3, 4])\nz[i] ~ Categorical(w) for i in 1..4\nobserve z"
    mode = dv.Model(labels).estimate(["w"]).result
    [z] = mode.free_symbols
    entries = [mode[k, 0].doit().subs(z, sympy.ImmutableMatrix([1, 3, 3, 2])).doit() for k in range(3)]
    assert entries == [sympy.Rational(k, 10) for k in (2, 3, 5)]
