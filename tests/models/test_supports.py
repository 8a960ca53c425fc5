"""Supports that depend on other variables, and the causes that a refusal names. The values are worked by hand."""

from math import exp, log

import numpy as np
import pytest
import sympy
from scipy import stats

import derivant as dv
from derivant.errors import DomainError, NotDerivedError


def model(text):
    return dv.Model(text.replace("; ", "\n"))


NESTED = "a ~ Beta(2, 1); b ~ Uniform(0, a); c ~ Uniform(0, b)"
ORDERED = "a < b; prior a : 1; prior b : 1; x ~ Normal(a, var=1); y ~ Normal(b, var=1); observe x, y"
LENGTH = "q ~ Beta(1, 1); n ~ Geometric(q); y[i] ~ Normal(0, var=1) for i in 1..n"
norm = stats.norm


@pytest.mark.parametrize(
    ("text", "target", "values", "expected"),
    [
        (NESTED, "c", {"c": [-1, 0.5, 2]}, [0, 2 * log(2) - 1, 0]),
        (f"{NESTED}; observe c", "a", {"c": 0.5, "a": [0.4, 0.8, 2]}, [0, log(1.6) / (log(2) - 0.5), 0]),
        ("a ~ Uniform(0, 1); b ~ Uniform(a, a + 1)", "b", {"b": [-1, 0.25, 1.5, 3]}, [0, 0.25, 0.5, 0]),
        (ORDERED, "a", {"a": 1, "x": 1, "y": 0}, norm.pdf(0) * norm.cdf(-1) / norm.cdf(-(0.5**0.5))),
        (ORDERED, "b, a", {"a": [0, 2], "b": 1, "x": 1, "y": 0}, [norm.pdf(1) ** 2 / norm.cdf(-(0.5**0.5)), 0]),
        (
            "p > 0; q > 0; p + q < 1; prior p, q : 1; k ~ Binomial(5, p); observe k",
            "p",
            {"p": 0.3, "k": 2},
            stats.beta.pdf(0.3, 3, 5),
        ),
        (
            "t ~ Pareto(2, scale=1); y[i] ~ Uniform(-t, t) for i in 1..n; observe y",
            "t",
            {"t": 4, "y": [-3, 0.5]},
            stats.pareto.pdf(4, 4, scale=3),
        ),
        ("N ~ Binomial(4, 1/2); k ~ Binomial(N, 1/3)", "k", {"k": [1, 5]}, [stats.binom.pmf(1, 4, 1 / 6), 0]),
        ("z ~ Bernoulli(1/3); x ~ Uniform(0, z + 1); observe x", "z", {"x": 1.5, "z": [0, 1]}, [0, 1]),
        ("z ~ Bernoulli(1/2); x ~ Normal(z, var=1); observe x", "z", {"x": 2, "z": 1}, 1 / (1 + exp(-1.5))),
        (
            "a < b; b < c; prior b : 1; x ~ Normal(b, var=1); observe x",
            "b",
            {"a": 0, "c": 1, "x": 0, "b": [0.5, 2]},
            stats.truncnorm.pdf([0.5, 2], 0, 1),
        ),
        ("0 < p < 1; prior p : 1; k ~ Binomial(5, p)", "k", {"k": 2}, 1 / 6),
        (f"{LENGTH}; observe y", "q", {"q": 0.25, "n": 3}, stats.beta.pdf(0.25, 2, 3)),
    ],
)
def test_a_density_inside_and_outside_its_support(text, target, values, expected):
    answer = model(text).predictive(target)
    assert answer.status == "proved"
    assert answer.evaluator()(**values) == pytest.approx(expected, rel=1e-10)


def test_impossible_data_have_no_posterior_and_evidence_zero():
    nested = model(f"{NESTED}; observe c")
    assert nested.evidence().evaluator()(c=2) == 0
    with pytest.raises(DomainError, match="c < 1"):
        nested.posterior("a").evaluator()(a=0.5, c=2)


def test_a_plate_leaves_a_condition_on_each_entry():
    text = "u[i] ~ Uniform(0, 1) for i in 1..n; y[i] ~ Uniform(0, u[i]) for i in 1..n; observe y"
    evidence = model(text).evidence().evaluator()
    assert evidence(y=[0.1, 0.2, 0.5]) == pytest.approx(log(10) * log(5) * log(2))
    assert evidence(y=[0.1, 2]) == 0


def test_the_page_gives_a_support_that_the_model_does_not_state():
    assert "0 unless c > 0 and c < 1" in str(model(NESTED).predictive("c"))


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        (f"{LENGTH}; observe y", "n", "n is known as the length"),
        (LENGTH, "y", "size of y depends on n"),
        ("t ~ Gamma(2, rate=1); prior w : exp(-t*w**2/2); y ~ Exponential(rate=t); observe y", "t", "may depend on t"),
        ("a < b; prior a : 1; prior b : 1; x ~ Normal(a, var=1); observe x", "a", "improper"),
        (
            "t ~ Exponential(rate=1); prior a : 1; y ~ Normal(t*a, var=1); m ~ Normal(y, var=1); observe y",
            "t",
            "improper",
        ),
        ("t != Abs(t); prior t : exp(-t**2); y ~ Normal(t, var=1); observe y", "t", "could not be solved for t"),
        ("t ~ Uniform(1, 2); y ~ Uniform(0, t**2); observe y", "t", "could not be solved for t"),
    ],
)
def test_a_refusal_names_its_cause(text, target, message):
    with pytest.raises(dv.DerivantError, match=message):
        model(text).predictive(target)


def test_laws_alone_are_never_called_improper():
    with pytest.raises(NotDerivedError, match="no closed form") as refusal:
        model("z ~ Exponential(rate=1); x ~ Gamma(z, rate=1); observe x").posterior("z")
    assert "improper" not in str(refusal.value)
    assert "only if" not in str(refusal.value)


def test_a_regression_posterior_reaches_sympy_as_matrices():
    text = "matrix X : 3 x 2; s ~ InvGamma(2, scale=1); vector b : 2; b ~ Normal(0, cov=s*I); Y ~ Normal(X*b, cov=s*I)"
    result = model(f"{text}; observe Y").posterior("b").result
    assert not result.has(sympy.Sum)
    x, y, b = np.array([[1.0, 0], [1, 1], [1, 3]]), np.array([1.0, 2, 2]), np.array([0.5, 0.4])
    precision = np.eye(2) + x.T @ x
    mean = np.linalg.solve(precision, x.T @ y)
    shape = (2 + y @ y - mean @ precision @ mean) / 7 * np.linalg.inv(precision)
    values, names = {"X": x, "Y": y[:, None], "b": b[:, None]}, list(result.free_symbols)
    plain = result.replace(sympy.Determinant, sympy.Function("det"))  # which lambdify cannot print
    found = sympy.lambdify(names, plain, [{"det": np.linalg.det}, "scipy"])(*(values[name.name] for name in names))
    assert found == pytest.approx(stats.multivariate_t.pdf(b, mean, shape, df=7))
