"""Derivations that a user writes, completing the square, and optimisation."""

import numpy as np
import pytest
import sympy

import derivant as dv
from derivant.errors import NotDerivedError, RefutedError


def test_each_line_is_checked_as_it_is_added():
    d = dv.Derivation("(a + b)**2", ["positive a, b"]).step("a**2 + 2*a*b + b**2", "expand")
    with pytest.raises(RefutedError) as caught:
        d.step("a**2 + b**2", "a tampered step")
    assert caught.value.verdict.counterexample.point.keys() == {"a", "b"}
    d.step("a**2 + b**2", "drop `2*a*b`", relation=">").conclude()
    assert [step.verdict.status for step in d.steps] == ["proved", "proved"]
    assert r"\boxed" in d.latex() and "<math" in d._repr_html_()


def test_a_step_that_is_only_tested_lowers_the_status():
    d = dv.Derivation("gamma(x)*gamma(1 - x)", ["0 < x < 1"]).step("pi/sin(pi*x)")
    assert d.status == "tested"
    with pytest.raises(NotDerivedError):
        d.require_proof()


def test_proportions_name_what_varies():
    d = dv.Derivation("Gamma(x | a, rate=b)", ["positive x, a, b"]).proportional("x**(a - 1)*exp(-b*x)", "x")
    assert d.status == "proved"
    with pytest.raises(RefutedError):
        d.proportional("x**a*exp(-b*x)", "x")


def test_a_supposition_ends_with_its_block():
    d = dv.Derivation(assume=["s != 0"])
    with d.supposing("s > 0"):
        d.claim("sqrt(s**2) == s")
    with pytest.raises(RefutedError):
        d.claim("sqrt(s**2) == s")


def test_the_law_of_a_linear_map_is_checked():
    d = dv.Derivation("A*e + b", ["matrix A : n x p", "vector e : p", "vector b : n", "spd C : p"])
    noise = {"e": "Normal(0, cov=C)"}
    assert d.distributed("Normal(b, cov=A*C*A.T)", noise).status == "proved"
    assert d.start("A*e + b").distributed("Normal(b, cov=A*A.T)", noise).status == "undecided"


def test_users_text_stays_text():
    d = dv.Derivation("x + x", title=r"50% of \input{secret} <b>").step("2*x", "costs $5 & `not a formula`")
    assert r"\input{secret}" not in d.latex() and "<b>" not in d.html()


@pytest.mark.parametrize(
    ("quadratic", "variable", "vertex"),
    [
        ("3*t**2 - 12*t + 1", "t", "2"),
        ("(u - a)**2/v + (b - 2*u)**2", "u", "(a + 2*b*v)/(1 + 4*v)"),
        ("k*z*(1 - z)", "z", "1/2"),
    ],
)
def test_complete_square_in_any_symbol(quadratic, variable, vertex):
    d = dv.complete_square(quadratic, variable, ["v > 0"])
    x = sympy.Symbol(variable)
    [square] = [power for power in d.result.atoms(sympy.Pow) if power.has(x)]
    assert d.status == "proved" and sympy.simplify(d.result - sympy.sympify(quadratic)) == 0
    assert square.exp == 2 and sympy.simplify(square.base.subs(x, sympy.sympify(vertex))) == 0


def test_complete_square_lists_its_condition_and_refuses_a_cubic():
    assert dv.complete_square("q*y**2 + y", "y").conditions == ("q != 0",)
    with pytest.raises(NotDerivedError, match="not a quadratic"):
        dv.complete_square("x**3", "x")


def test_complete_square_in_a_vector():
    d = dv.complete_square("x.T*A*x - 2*c.T*x + k", "x", ["spd A : p", "vector x, c : p"])
    assert d.status == "proved" and str(d.line) == "(x - x_hat).T*A*(x - x_hat) + k - x_hat.T*A*x_hat"


def test_ridge_regression_by_minimize():
    d = dv.minimize(
        "norm(y - X*b)**2 + k*norm(b)**2", "b", ["matrix X : n x p", "vector y : n", "vector b : p", "k > 0"]
    )
    X, y = np.arange(6.0).reshape(3, 2), np.array([1.0, 0, 2])
    np.testing.assert_allclose(d.evaluator("b")(X=X, y=y, k=2), np.linalg.solve(X.T @ X + 2 * np.eye(2), X.T @ y))


def test_simple_regression_by_minimize():
    assume = ["vector x, y : n", "n*Sum(x[i]**2, (i, 1, n)) > Sum(x[i], (i, 1, n))**2"]
    d = dv.minimize("Sum((y[i] - a - b*x[i])**2, (i, 1, n))", ["a", "b"], assume)
    x, y = [1.0, 2, 4, 7], [2.0, 1, 5, 6]
    np.testing.assert_allclose([d.evaluator(name)(x=x, y=y) for name in "ba"], np.polyfit(x, y, 1))


@pytest.mark.parametrize(
    ("objective", "assume", "best"),
    [
        ("k*log(p) + (n - k)*log(1 - p)", ["0 < p < 1", "0 < k < n"], "k/n"),
        ("n*log(p) - p*t", ["positive p, n, t"], "n/t"),
        ("t*p - n*exp(p)", ["positive n, t"], "log(t/n)"),
        ("-n*log(p) - t/(2*p**2)", ["positive p, n, t"], "sqrt(t/n)"),
    ],
)
def test_maximum_likelihood(objective, assume, best):
    d = dv.maximize(objective, "p", assume)
    at = {"k": 2, "n": 5, "t": 3}
    assert d.status == "proved" and float(d.results["p"].subs(at)) == pytest.approx(float(sympy.sympify(best).subs(at)))


@pytest.mark.parametrize(
    ("objective", "variables"), [("x**2 - y**2", ["x", "y"]), ("-x**2", "x"), ("x", "x"), ("a*x**2", "x")]
)
def test_what_is_no_minimum_is_refused(objective, variables):
    with pytest.raises(NotDerivedError):
        dv.minimize(objective, variables)


def test_rewriting_applies_only_what_was_proved_there():
    d = dv.Derivation(assume=["a > 0"]).claim("exp(x)*exp(y) == exp(x + y)")
    merged = d.last_step
    assert d.start("a*exp(y)*exp(x)").rewrite("exp(x + y)*a", [merged]).status == "proved"
    assert d.start("a*exp(y)*exp(x)").rewrite("exp(x + y)", [merged]).last_step.verdict.status == "undecided"
    with d.supposing("x > 0"):
        d.claim("Abs(x) == x")
        positive = d.last_step
        d.start("Integral(Abs(x), (x, -1, 1))").rewrite("Integral(x, (x, -1, 1))", [positive])
        assert d.last_step.verdict.status == "undecided"
    assert d.start("Abs(x)").rewrite("x", [positive]).last_step.verdict.status == "undecided"
