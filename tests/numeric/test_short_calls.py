"""Short arrays take a path of their own, which must agree with the general one; and pandas' labels come back."""

from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import derivant as dv


def test_one_evaluator_takes_each_kind_of_call_in_turn():
    f, x = dv.evaluator("a*x + 1/b", "b > 0"), np.array([1.0, 2.0])
    for _ in range(2):
        assert_array_equal(f(x=x, a=2, b=0.5), [4, 6])
        assert f(x=1, a=2, b=0.5) == 4
        assert_array_equal(f(x=x, a=x, b=1.0), [2, 5])
        assert_array_equal(f(x=x, a=x[:, None], b=1.0), [[2, 3], [3, 5]])
        assert_array_equal(f(x=np.array([1, 2]), a=Fraction(1, 2), b=1), [1.5, 2])
        assert f(x=x[:0], a=1.0, b=1.0).shape == (0,)


@pytest.mark.parametrize(
    ("fact", "bad"), [("x > 0", 0), ("x <= a", 4), ("integer x", 1.5), ("x != 2", 2), ("x < 0 or x >= 1", 0.5)]
)
def test_one_point_that_breaks_a_condition_is_found(fact, bad):
    f = dv.evaluator("a*x**2 + 1", fact)
    assert_array_equal(f(x=np.array([1.0, 3.0]), a=3.0), [4, 28])
    with pytest.raises(dv.DomainError, match="index 1"):
        f(x=np.array([1.0, bad, 3.0]), a=3.0)


def test_one_hard_point_among_easy_ones_is_right():
    x = np.array([2.0, 1 + 2.0**-30, np.nan, 3.0])
    with mpmath.workdps(50):
        exact = [float(v - 1 - mpmath.log(v)) for v in map(mpmath.mpf, x)]
    assert_allclose(dv.evaluator("x - 1 - log(x)")(x=x), exact, rtol=1e-12)


def test_counts_are_taken_exactly_and_the_support_is_kept():
    assert_array_equal(dv.evaluator("k - 2**53")(k=np.array([2**53 + 1, 2**53 + 3])), [1, 3])
    k = np.arange(-1, 5)
    assert_allclose(dv.evaluator("Poisson(k | r)")(k=k, r=2.0), stats.poisson.pmf(k, 2), rtol=1e-12)


def test_the_result_is_never_the_argument_and_numpy_stays_as_it_was():
    x, state = np.array([1.0, 800.0]), np.geterr()
    assert dv.evaluator("x")(x=x) is not x
    with np.errstate(all="raise"):
        assert dv.evaluator("exp(-x)")(x=x)[1] == 0
    assert np.geterr() == state


def test_a_keyword_that_python_folds():
    assert dv.evaluator("\N{MICRO SIGN}*x")(μ=2, x=3) == 6


def test_a_series_in_gives_a_series_out():
    x = pd.Series([1.0, 2.0, 4.0], index=list("cab"))
    pd.testing.assert_series_equal(dv.evaluator("a*x")(x=x, a=2), 2 * x)
    pd.testing.assert_frame_equal(dv.evaluator("x + 1")(x=x.to_frame("v")), x.to_frame("v") + 1)
    with pytest.raises(dv.ShapeError, match="differ"):
        dv.evaluator("a*x")(x=x, a=x.sort_index())


def test_each_axis_of_a_matrix_formula_keeps_its_labels():
    X = pd.DataFrame({"one": 1.0, "dose": [1.0, 2.0, 4.0]}, index=list("cab"))
    y, assume = 2 * X["dose"] + 1, ["matrix X : n x p", "vector y : n"]
    assert dv.evaluator("inv(X.T*X)*X.T*y", assume)(X=X, y=y).to_dict() == pytest.approx({"one": 1, "dose": 2})
    assert list(dv.evaluator("y.T*X", assume)(X=X, y=y).index) == ["one", "dose"]
    pd.testing.assert_frame_equal(dv.evaluator("X.T*X", assume)(X=X), X.T @ X)
    assert type(dv.evaluator("y.T*y", assume)(y=y)) is float
    assert dv.evaluator("s*y", assume)(y=y, s=[1, 2]).shape == (2, 3)


@pytest.mark.parametrize("count", [100, 20_000])
@pytest.mark.parametrize(("weight", "rest"), [(2.0, 5.0), (1e12, 5.0), (2.0, 0.0)])
def test_a_logarithm_near_1_keeps_its_digits_where_the_sum_needs_them(count, weight, rest):
    x = np.geomspace(1, 1e-15, count)
    assert_allclose(dv.evaluator("a*log(1 + x) + b")(x=x, a=weight, b=rest), weight * np.log1p(x) + rest, rtol=1e-12)
