import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import derivant as dv
from derivant.derivation.inputs import understand
from derivant.errors import DerivantError, DomainError, LimitError
from derivant.numeric import last_resort
from derivant.numeric.evaluator import Evaluator

T_DENSITY = "gamma((nu + 1)/2)/(gamma(nu/2)*sqrt(nu*pi))*(1 + t**2/nu)**(-(nu + 1)/2)"

# Each value is a limit or an exact case, worked out by hand.
HARD = [
    (T_DENSITY, {"t": 3.0, "nu": 1e40}, math.exp(-4.5) / math.sqrt(2 * math.pi)),
    (T_DENSITY, {"t": 1e120, "nu": 1.0}, 1e-240 / math.pi),
    ("sqrt(x**2 + y**2)", {"x": 3 * 2.0**-900, "y": 4 * 2.0**-900}, 5 * 2.0**-900),
    ("sqrt(x + 1) - sqrt(x)", {"x": 1e200}, 5e-101),
    ("(1 + r/n)**n", {"r": 2.0, "n": 1e25}, math.exp(2)),
    ("(1 - cos(x))/x**2", {"x": 1e-90}, 0.5),
    ("log(exp(a) + exp(b) + exp(c))", {"a": -5e3, "b": -5e3, "c": -5e3}, math.log(3) - 5e3),
    ("log(1/(1 + exp(-x)))", {"x": 600.0}, -math.exp(-600)),
    ("gamma(x + 1)/gamma(x)", {"x": 1e280}, 1e280),
    ("x*y - z", {"x": 1 + 2.0**-40, "y": 1 - 2.0**-40, "z": 1.0}, -(2.0**-80)),
    ("x**y*y**x", {"x": -2.0, "y": 3.0}, -8 / 9),
    ("binomial(n, k)", {"n": 3.0, "k": 5.0}, 0.0),
    ("log(x*y) - log(x) - log(y)", {"x": 3.0, "y": 7.0}, 0.0),
    ("Sum(k**2, (k, 1, n))", {"n": 100.0}, 338350.0),
    ("diff(x**x, x)", {"x": 1.0}, 1.0),
]


@pytest.mark.parametrize(("formula", "at", "value"), HARD)
def test_hard_points_singly_and_in_arrays(formula, at, value):
    f = dv.evaluator(formula)
    assert_allclose(f(**at), value, rtol=1e-12)
    assert_allclose(f(**{name: np.full(20, x) for name, x in at.items()}), value, rtol=1e-12)


@pytest.fixture
def few_balls(monkeypatch):
    """Fails the test if many points go to ball arithmetic one by one."""
    calls, enclosure = [], last_resort.enclosure
    monkeypatch.setattr(last_resort, "enclosure", lambda *args: calls.append(args) or enclosure(*args))
    yield
    assert len(calls) < 50


X = np.random.default_rng(3).uniform(1, 2, 3000)
MANY_HARD = [
    ("x*y/sqrt(x**2 + y**2)", {"x": X * 2.0**-800, "y": X * 2.0**-800}, X * 2.0**-800 / math.sqrt(2)),
    ("loggamma(x + 1) - loggamma(x)", {"x": X * 1e11}, np.log(X * 1e11)),
    ("x**2 - y**2", {"x": X, "y": X}, 0),
    ("x*log(y)", {"x": X, "y": 0 * X}, -np.inf),
    ("sigmoid(x) - 1", {"x": 15 * X}, -1 / (1 + np.exp(15 * X))),
    ("log(sigmoid(x))", {"x": -1000 * X}, -1000 * X),
    ("asin(x/2)", {"x": X}, np.arcsin(X / 2)),
    ("indicator(x/3 < 1/2 or not x <= 1.9)", {"x": X}, (X < 1.5) | (X > 1.9)),
    ("log(indicator(x > 1.5 and x < 3))", {"x": X}, np.where(X > 1.5, 0, -np.inf)),
    ("x**y", {"x": -X, "y": X}, np.nan),
    ("log(erfc(x)/2)", {"x": 100 * X}, stats.norm.logsf(100 * X * math.sqrt(2))),
]


@pytest.mark.parametrize(("formula", "at", "value"), MANY_HARD)
def test_many_hard_points_stay_vectorised(formula, at, value, few_balls):
    assert_allclose(dv.evaluator(formula)(**at), value, rtol=1e-12)


def test_one_hard_point_is_found_among_many_blocks(few_balls):
    x = np.ones((700, 1000))
    x[512, 77], x[3, 4] = 1e-30, np.nan
    expected = np.where(x == 1, math.sqrt(2) - 1, x / 2)
    f = dv.evaluator("sqrt(c + x) - sqrt(c)", "x > 0")
    assert_allclose(f(x=x.T, c=1), expected.T, rtol=1e-12)
    x[600, 1] = -0.5
    with pytest.raises(DomainError, match=r"x > 0 does not hold at x = -0.5 \(index 600, 1\)"):
        f(x=x, c=1)


@pytest.mark.parametrize("kept", [lambda r: r, lambda r: r[5:].T[::2], memoryview, lambda r: pd.Series(r, copy=False)])
def test_a_large_result_is_not_overwritten_while_any_view_of_it_lives(kept):
    f, x = dv.evaluator("x + c"), np.zeros(600_000)
    view = kept(f(x=x, c=1))
    for c in (2, 3):
        assert (f(x=x, c=c) == c).all()
    assert (np.asarray(view) == 1).all()


def test_calls_from_many_threads():
    f, x = dv.evaluator("c*x + x**2"), np.arange(600_000.0)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda c: np.array_equal(f(x=x, c=c), c * x + x**2), range(24)))


@pytest.mark.parametrize(("condition", "sign"), [("x > 0", 1), ("x < 0", -1)])
def test_a_sign_is_checked_in_bulk(condition, sign):
    x = np.full(20_000, sign, float)
    x[17_000] = 0
    with pytest.raises(DomainError, match="index 17000"):
        dv.evaluator("exp(x)", condition)(x=x)


def test_an_exponential_on_the_brink_of_overflow():
    x = np.resize([1, 709.782, 709.783, np.nan], 20_000)
    assert_allclose(dv.evaluator("exp(x)")(x=x)[:4], [math.e, math.exp(709.782), np.inf, np.nan], rtol=1e-12)


def test_a_factor_joins_the_exponent_that_holds_its_logarithm(few_balls):
    x = np.geomspace(1e-30, 1e30, 20_000)
    f = dv.evaluator("exp(-log(x)**2/(2*s**2))/(x*s*sqrt(2*pi))", "positive x, s")
    assert_allclose(f(x=x, s=3), stats.lognorm.pdf(x, 3), rtol=1e-12)


def test_log_space():
    f = dv.evaluator("w*exp(-x**2/2) + (1 - w)*exp(-(x - 1)**2/2)", log=True)
    assert f(x=1e5, w=0.75) == pytest.approx(math.log(0.25) - 99999**2 / 2, rel=1e-14)


def test_digits_and_exact_arguments():
    f = dv.evaluator("exp(x) - 1", digits=60)
    with mpmath.workdps(80):
        for x in (Fraction(1, 10**30), Decimal("1e-30"), sympy.Rational(1, 10**30), mpmath.mpf(10) ** -30):
            assert abs(f(x=x) / mpmath.expm1(mpmath.mpf(10) ** -30) - 1) < 1e-60
        assert abs(f(x=[1, 2])[0] - (mpmath.e - 1)) < 1e-60
    assert dv.evaluator("log(x**2) - 2*log(x)", digits=20)(x=3) == 0
    assert dv.evaluator("3*x - y")(x=Fraction(1, 3), y=[1, 2]).tolist() == [0, -1]


def test_kinds_of_array():
    f = dv.evaluator("x**3 + 0*y")
    assert f(x=np.array([10**7]), y=0) == [1e21]  # int64 would wrap
    assert_array_equal(f(x=pd.Series([1, 2]), y=[[0], [0]]), [[1, 8], [1, 8]])
    assert_array_equal(f(x=pd.Series([2, None], dtype="Int64"), y=0), [8, np.nan])
    assert_array_equal(f(x=2, y=[np.nan, 1]), [np.nan, 8])
    assert f(x=np.float32(0.1), y=0) == pytest.approx(float(np.float32(0.1)) ** 3, rel=1e-15)
    assert f(x=[], y=0).shape == (0,)
    assert dv.evaluator("x - y")(x=np.array([2**60 + 1]), y=2**60) == [1]
    assert dv.evaluator("2*pi")() == 2 * math.pi


@pytest.mark.parametrize("formula", ["Max(x, 1)", "Min(1, x)", "x**0", "1**x", "sign(x)", "delta(x, 1)", "1/x"])
def test_nan_in_nan_out(formula):
    f = dv.evaluator(formula)
    assert math.isnan(f(x=math.nan))
    assert np.isnan(f(x=[np.nan, 2])).tolist() == [True, False]


def test_where_there_is_no_value():
    assert_array_equal(dv.evaluator("log(x)")(x=[-1, 0, np.inf]), [np.nan, -np.inf, np.inf])
    assert math.isnan(dv.evaluator("x/x")(x=0))
    assert_array_equal(dv.evaluator("indicator(log(x) > 0)")(x=[-1, 1, 2, np.nan]), [np.nan, 0, 1, np.nan])
    assert_array_equal(dv.evaluator("asin(x/3)")(x=[3, np.nextafter(3, 4), np.inf]), [math.pi / 2, np.nan, np.nan])
    assert math.isnan(dv.evaluator("(1 + 1/n)**n")(n=math.inf))
    assert dv.evaluator("exp(x)")(x=1e3) == math.inf


@pytest.mark.parametrize(
    ("assume", "good", "bad", "message"),
    [
        ("a > b", (2, 1), (1, 1), "a > b does not hold at a = 1.0, b = 1.0"),
        ("integer a", (2, 0), (2.5, 0), "integer a"),
        ("a <= 0.1", (0.1, 0), (0.11, 0), "a <= 0.1"),
        ("a + b == 1", (0.3, 0.7), (0.3, 0.8), r"a \+ b == 1"),
        (["let v = a**2 + b**2", "v != 0"], (1e-200, 0), (0, 0), "v != 0"),
    ],
)
def test_a_broken_condition_is_named(assume, good, bad, message):
    f = dv.evaluator("a - b", assume)
    assert f(a=good[0], b=good[1]) == f(a=[good[0]], b=good[1]) == good[0] - good[1]
    for a in (bad[0], [bad[0]]):
        with pytest.raises(DomainError, match=message):
            f(a=a, b=bad[1])


def test_a_condition_on_a_name_not_given_is_passed():
    f = dv.evaluator("n", "n > p")
    assert f(n=1) == 1
    with pytest.raises(DomainError, match="n > p"):
        f(n=1, p=2)


def test_support_comes_before_the_same_condition():
    (expr, inside), context, _ = understand(["r*exp(-r*x)", "x > 0"], "positive r, x")
    f = Evaluator(expr, context, log=True, support=[inside], accepts=["data"])
    assert_allclose(f(x=[-1, 0, 1, np.nan], r=2, data="unused"), [-np.inf, math.log(2), math.log(2) - 2, np.nan])
    with pytest.raises(DomainError, match="r > 0"):
        f(x=-1, r=0)


def test_a_density_brings_its_own_support_and_conditions():
    f = dv.evaluator("4*Poisson(k | m)/2")
    assert_allclose(f(k=[-1, 0.5, 2], m=3), [0, 0, 9 * math.exp(-3)])
    with pytest.raises(DomainError, match="m > 0"):
        f(k=1, m=-1)


def test_the_source_runs_alone_whatever_the_names():
    names = ["lambda", "pi", "log", "t1", r"\sigma_{y}", "σ", "x\nraise SystemExit"]
    parts = [sympy.Symbol(name) for name in names]
    f = dv.evaluator(sympy.pi * sympy.log(sum((k + 1) * part for k, part in enumerate(parts))))
    module = {}
    exec(f.source, module)
    assert module["f"](*[1.0] * 7) == f(**dict.fromkeys(names, 1.0)) == pytest.approx(math.pi * math.log(28))


def test_it_can_be_pickled():
    assert pickle.loads(pickle.dumps(dv.evaluator("x + 1", log=True)))(x=0) == 0


def test_shared_parts_are_computed_once():
    lets = ["let a0 = x", *(f"let a{k + 1} = (a{k} + a{k}*a{k}/a{k})/2" for k in range(60))]
    assert_allclose(dv.evaluator("a60", lets)(x=[1.5, 3.0]), [1.5, 3.0], rtol=1e-12)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rate": 1}, "missing argument x"),
        ({"x": 1, "rat": 1}, "did you mean rate"),
        ({"x": "1", "rate": 1}, "real numbers"),
        ({"x": [1j], "rate": 1}, "real numbers"),
        ({"x": [1, 2], "rate": [1, 2, 3]}, "broadcast"),
        ({"x": [[1], [1, 2]], "rate": 1}, "differ in length"),
    ],
)
def test_bad_arguments_are_named(given, message):
    with pytest.raises(DerivantError, match=message):
        dv.evaluator("rate*x")(**given)


def test_what_is_out_of_reach_is_refused():
    with pytest.raises(LimitError, match="integrate"):
        dv.evaluator("Integral(exp(-t), (t, 0, x))")(x=1)
    with pytest.raises(DerivantError, match="no numerical value"):
        dv.evaluator("x == 1")


def test_a_name_that_python_reserves_is_shown_as_it_must_be_passed():
    double = dv.evaluator("2*lambda")
    with pytest.raises(dv.DerivantError, match=r'\*\*\{"lambda"'):
        double(lambda_=3)
    assert double(**{"lambda": 3}) == 6
