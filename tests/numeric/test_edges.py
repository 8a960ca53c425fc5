"""Poles, infinities, large integers, float32 and labels. Expected values are worked by hand or come from mpmath."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import derivant as dv

BIG = 1_700_000_000_000_000_001  # a time stamp in nanoseconds
DATA = ["vector y : n", "matrix X : n x p", "matrix A : p x p", "let H = X*inv(X.T*X)*X.T"]


def value(formula, assume=(), **arguments):
    return dv.evaluator(formula, assume)(**arguments)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("Min(x**(-1), 5)", 5),
        ("Max(log(x), -5)", -5),
        ("atan(1/x) + tanh(1/x)", math.pi / 2 + 1),
        ("1 + exp(3/(-2*x**2))", 1),
        ("Min(1/x, exp(1e-20) - 1 - 1e-20)", 5e-41),
        ("Sum(Min(1/(k*x), 2), (k, 1, 100))", 200),
        ("Min(x/x, 5)", math.nan),
        ("Min(sin(1/x), 5)", math.nan),
        ("Min(1/x, sqrt(x - 1))", math.nan),
    ],
)
def test_a_pole_inside_a_function(formula, expected):
    assert_allclose([value(formula, x=0), value(formula, x=np.r_[0.0, 2:20])[0]], expected, rtol=1e-12)


def test_poles_among_matrices_and_digits():
    assert value("Min(Sum(1/y[i], (i, 1, n)), 5)", DATA, y=[0, 1]) == 5
    assert value("Max(log(det(A)), -5)", DATA, A=[[1, 2], [2, 4]]) == -5
    assert mpmath.nstr(dv.evaluator("Min(1/x, 1/3)", digits=30)(x=0), 30) == "0." + "3" * 30


def test_an_infinite_argument_costs_no_digits():
    tail = float(mpmath.erfc(10))
    assert_allclose(value("erf(b) - erf(a)", a=10, b=math.inf), tail, rtol=1e-12)
    found = value("erf(b) - erf(a)", a=[10, -10, math.nan], b=[math.inf, -math.inf, math.inf])
    assert_allclose(found, [tail, -tail, math.nan], rtol=1e-12)


@pytest.mark.parametrize("rest", [1e-6, 1e-10, 1e-14])
def test_the_incomplete_beta_function_near_one(rest):
    x = 1 - rest
    assert_allclose(value("betainc(1/2, 1/2, x)", x=x), 1 - 2 / math.pi * math.asin((1 - x) ** 0.5), rtol=1e-14)


def test_the_incomplete_beta_function_at_a_subnormal_number():
    assert_allclose(value("betainc(a, 2, x)", a=0.02, x=5e-324), 1.02 * 5e-324**0.02, rtol=1e-12)


def test_literal_matrices():
    assert_allclose(value("det([[2, 1], [1, 3]])"), 5, rtol=1e-12)
    assert_allclose(value("[[4000000000, 0], [0, 1]]**4")[0, 0], 256e36, rtol=1e-12)
    with pytest.raises(dv.DerivantError, match="singular"):
        value("inv([[1, 2], [2, 4]])")


@pytest.mark.parametrize("x", [[BIG + 1, 0.5], np.array([BIG + 1]), np.ma.array([BIG + 1, 3], mask=[0, 1])])
def test_large_integers_are_exact(x):
    assert value("x - y", x=x, y=BIG)[0] == 1


def test_large_integers_in_vectors():
    y = np.array([BIG, BIG + 3])
    assert value("y[2] - y[1]", [*DATA, "y[2] > y[1]"], y=y) == 3
    assert value("Sum(y[i] - m, (i, 1, n))", DATA, y=y, m=BIG) == 3
    assert value("Sum(delta(y[i], m), (i, 1, n))", DATA, y=y, m=BIG) == 1


def test_conditions_on_exact_numbers_are_exact():
    assert value("x", ["x <= 1/3"], x=Fraction(1, 3)) == 1 / 3
    assert value("Poisson(x/2 | 1)", x=2**53 + 1) == 0
    for fact, x in [("x >= 9007199254740993", 2**53), ("x + 1 <= 10**13", 10**13)]:
        with pytest.raises(dv.DerivantError, match="does not hold"):
            value("x", [fact], x=x)


def test_float32_meets_an_equation_to_its_own_precision():
    assert_allclose(value("a*b", ["a + b == 1"], a=np.float32(0.1), b=np.float32(0.9)), 0.09, rtol=1e-6)
    with pytest.raises(dv.DerivantError, match="does not hold"):
        value("a*b", ["a + b == 1"], a=np.float32(0.1), b=np.float32(0.9001))


def test_pandas_labels_must_agree():
    pd = pytest.importorskip("pandas")
    x = pd.Series([1, 2], index=["a", "b"])
    assert list(value("x - y", x=x, y=2 * x)) == [-1, -2]
    assert value("x - y", x=pd.DataFrame({"time": [BIG + 1], "size": [0.5]}), y=BIG).iloc[0, 0] == 1
    for call in (
        lambda: value("x - y", x=x, y=x[::-1]),
        lambda: value("X.T*y", DATA, X=x.to_frame(), y=x[::-1]),
        lambda: dv.Normal(x, sd=1).pdf(x[::-1]),
        lambda: dv.Dirichlet(x).pdf(pd.DataFrame({"b": [0.25], "a": [0.75]})),
    ):
        with pytest.raises(dv.DerivantError, match=r"differ: at position 0"):
            call()


def test_long_residuals_keep_their_digits():
    """The pattern 1, -1, -1, 1 is orthogonal to a line, so it is the residual."""
    x, pattern = np.arange(4000.0), np.tile([1, -1, -1, 1], 1000)
    found = value("(I - H)*y", DATA, X=np.column_stack([x**0, x]), y=1e9 + 7 * x + pattern)
    assert_allclose(found, pattern, rtol=1e-12)


def test_a_large_ill_conditioned_system_is_not_passed_in_silence():
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(400, 400)))[0]
    with pytest.warns(RuntimeWarning, match="relative error"):
        value("inv(A)*b", [*DATA, "vector b : p"], A=basis * np.logspace(0, -9, 400) @ basis.T, b=np.ones(400))
