"""Exercises for which SymPy proposes the answer, each against mpmath at one point; and the bounds on its work."""

import subprocess
import sys

import mpmath
import pytest
import sympy

import derivant as dv
from derivant.errors import NotDerivedError
from derivant.search.certificates import sympy_search
from derivant.search.certificates.allowance import Spent, allowance

ASSUME = ["positive a, b, c", "positive integer n"]
POINT = {"a": sympy.Rational(13, 10), "b": sympy.Rational(7, 10), "c": sympy.Rational(21, 10), "n": 7}


def number(value):
    return float(sympy.sympify(value).subs(POINT))


def function(text, variable):
    return sympy.lambdify(variable, sympy.sympify(text).subs(POINT), "mpmath")


@pytest.fixture
def unremembered():
    sympy_search._ask.cache_clear()
    yield
    sympy_search._ask.cache_clear()


@pytest.mark.parametrize(
    ("body", "lower", "upper"),
    [
        ("x**2*cos(a*x)", "0", "c"),
        ("exp(-a*x)*sin(b*x)", "0", "oo"),
        ("sin(2*x)*sin(3*x)", "0", "1"),
        ("exp(x/365)*sin(x)", "0", "1"),
        ("sin(x/2)**2", "0", "pi"),
        ("1/(1 + x**3)", "0", "1"),
        ("3*x**2/(1 + x**3)**2", "0", "oo"),
        ("x**4*(1 - x)**4/(1 + x**2)", "0", "1"),
        ("1/(x**2 - 2)", "0", "1"),
        ("1/((x**2 + 1)*(x**2 + 4))", "-oo", "oo"),
        ("sqrt(x**2 + a**2)", "0", "c"),
        ("1/sqrt(x**2 - 1)", "2", "3"),
        ("sqrt(4 - x**2)", "0", "1"),
        ("asin(x)", "0", "1/2"),
        ("exp(sqrt(x))", "0", "1"),
        ("x*atan(x)", "0", "1"),
        ("tanh(x)", "0", "1"),
    ],
)
def test_an_integral(body, lower, upper):
    derivation = dv.integrate(body, ("x", lower, upper), assume=ASSUME)
    assert derivation.status == "proved"
    expected = mpmath.quad(function(body, "x"), [number(lower), number(upper)])
    assert number(derivation.result) == pytest.approx(float(expected), rel=1e-7)


@pytest.mark.parametrize(
    "term",
    [
        "k*factorial(k)",
        "binomial(2*k, k)/4**k",
        "binomial(k + a, k)",
        "2**k*(k - 1)/(k*(k + 1))",
        "k/(k**4 + k**2 + 1)",
        "1/k",
    ],
)
def test_a_sum(term):
    derivation = dv.summation(term, ("k", 1, "n"), assume=ASSUME)
    assert derivation.status == "proved"
    assert number(derivation.result) == pytest.approx(float(sum(map(function(term, "k"), range(1, 8)))))


@pytest.mark.parametrize(
    ("verb", "objective", "start"),
    [
        (dv.minimize, "x**3 - 3*x", 1),
        (dv.maximize, "x**3 - 3*x", -1),
        (dv.maximize, "a*x - b*exp(x)", 1),
        (dv.minimize, "a*exp(x) + b*exp(-x)", 0),
        (dv.minimize, "sqrt(1 + x**2) - x/2", 1),
    ],
)
def test_the_root_chosen_is_of_the_kind_asked_for(verb, objective, start):
    expected = mpmath.findroot(function(sympy.diff(objective, "x"), "x"), start)
    assert number(verb(objective, "x", assume=ASSUME).results["x"]) == pytest.approx(float(expected))


def test_the_root_chosen_is_in_range():
    found = dv.maximize("6*log(x) - x**2 - x", "x", assume=["x > 0"])
    assert found.results["x"] == sympy.Rational(3, 2)  # and not -2


def test_a_square_is_completed_in_the_exponent_of_a_gaussian():
    x = sympy.Symbol("x")
    completed = dv.complete_square("exp(2*x)*exp(-x**2)", "x").result
    assert completed == sympy.exp(1 - (x - 1) ** 2)


def test_the_spread_of_a_normal_is_the_root_mean_square_deviation():
    likelihood = "Sum(log(Normal(y[i] | mu, sd=s)), (i, 1, n))"
    found = dv.maximize(likelihood, ["mu", "s"], assume=["vector y : n", "s > 0", "n > 1"])
    assert found.status == "proved"
    assert found.evaluator("s")(y=[2, 4, 4, 4, 5, 5, 7, 9]) == pytest.approx(2)


def test_an_antiderivative_that_jumps_inside_the_range_is_not_used():
    with pytest.raises(NotDerivedError):  # SymPy's has tan(x/2) in it, and would give 0
        dv.integrate("1/(2 + cos(x))", ("x", 0, "4*pi"))
    assert dv.integrate("1/(2 + cos(x))", ("x", 0, "2*pi")).result == 2 * sympy.pi / sympy.sqrt(3)


def test_a_wrong_answer_is_not_used(monkeypatch, unremembered):
    monkeypatch.setattr(sympy_search, "gosper_term", lambda term, k: 2 / k)
    with pytest.raises(NotDerivedError):
        dv.summation("j*factorial(j)/3", ("j", 1, "m"), assume=["positive integer m"])


def test_a_search_that_is_stopped_leaves_sympy_working(monkeypatch, unremembered):
    monkeypatch.setattr(sympy_search, "MAX_CALLS", 5000)
    x = sympy.Symbol("x", positive=True)
    body = x**2 * sympy.cos(5 * x)
    assert sympy_search._ask(sympy_search._by_hand, body, x) == ()
    assert sympy.expand(sympy.integrate(body, x, manual=True).diff(x) - body) == 0


def test_a_high_rate_is_not_a_polynomial_for_sympy_to_factor():
    with pytest.raises(NotDerivedError, match="no closed form"):
        dv.minimize("exp(100000*x) + exp(-x) + exp(3*x)", "x")


def test_an_allowance_stops_endless_work_and_gives_the_tracer_back():
    before = sys.gettrace()
    with pytest.raises(Spent), allowance(10_000, "sympy"):
        while True:
            sympy.Dummy()
    assert sys.gettrace() is before


def test_the_usual_densities_do_not_import_sympy():
    script = """
import sys, derivant as dv
assume = ["positive a, b, c", "0 < q < 1"]
dv.integrate("x**2*Normal(x | m, sd=a)", ("x", 0, "c"), assume=assume)
dv.integrate("log(x)*Gamma(x | a, rate=b)", ("x", 0, "oo"), assume=assume)
dv.integrate("a/(pi*(a**2 + x**2))", ("x", "-oo", "c"), assume=assume)
dv.summation("k*q*(1 - q)**k", ("k", 0, "oo"), assume=assume)
dv.maximize("a*log(x) - b*x", "x", assume=[*assume, "x > 0"])
assert "sympy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
