"""`regress` against least squares in exact fractions, written here, and against scipy.stats."""

import pickle
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from flint import arb, fmpq, fmpq_mat
from scipy import stats

import derivant as dv
from derivant import catalog
from derivant.notation import ops
from derivant.regression import triangle
from derivant.regression.formulas import FORMULAS


def exact_fit(X, y):
    X, y = (fmpq_mat([[fmpq(*x.as_integer_ratio()) for x in row] for row in a.tolist()]) for a in (X, y[:, None]))
    inverse = (X.transpose() * X).inv()
    beta = inverse * (X.transpose() * y)
    variance = sum(r * r for r in (y - X * beta).entries()) / (X.nrows() - X.ncols())
    errors = [float(arb(variance * inverse[k, k]).sqrt()) for k in range(X.ncols())]
    return [float(arb(b)) for b in beta.entries()], errors, float(arb(variance).sqrt())


def assert_fits(X, y, tolerance):
    fit = dv.regress(X, y)
    for found, expected in zip((fit.coefficients, fit.standard_errors, fit.residual_sd), exact_fit(X, y), strict=True):
        np.testing.assert_allclose(found, expected, rtol=tolerance)
    return fit


def sample(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 1
    return X, X @ rng.uniform(1, 2, p) + rng.normal(size=n)


@pytest.mark.parametrize(
    "design",
    [
        lambda t: np.vander(t + 5, 9, increasing=True),
        lambda t: np.column_stack([np.ones_like(t), 1.7e9 + t, t**2]),
        lambda t: np.column_stack([1e-170 * t, 1e170 * t**2, np.exp(-90 * t)]),
        lambda t: np.column_stack([np.ones_like(t), 2.0**52 + np.arange(len(t))]),
    ],
    ids=["polynomial", "timestamps", "extreme scales", "whole numbers at the end of the floats"],
)
def test_an_ill_conditioned_fit_is_right_to_the_last_digit(design):
    rng = np.random.default_rng(1)
    t = rng.uniform(0, 1, 60)
    assert_fits(design(t), np.sin(3 * t) + rng.normal(size=60) / 100, 1e-15)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_response_whose_squares_leave_the_floats(scale):
    X, y = sample(30, 2)
    fit = assert_fits(X, scale * y, 1e-15)
    many = np.tile(X[0], (2100, 1))
    assert fit.predict(many).upper[-1] == pytest.approx(scale * dv.regress(X, y).predict(X[0]).upper[0], rel=1e-13)


@pytest.mark.parametrize(("offset", "is_exact"), [(0, False), (1e6, True)])
def test_large_data_take_floats_only_where_that_is_accurate(monkeypatch, offset, is_exact):
    monkeypatch.setattr(triangle, "SMALL_ENTRIES", 0)
    X, y = sample(9000, 3)
    X[:, :2] += offset
    assert triangle.reduce_floats(X, y, "abc").is_exact == is_exact
    assert_fits(X, y, 1e-14)


def test_many_correlated_columns_go_through_householder(monkeypatch):
    monkeypatch.setattr(triangle, "WIDE", 40)
    X, y = sample(100, 41)
    X += 30
    assert not triangle.reduce_floats(X, y, ["x"] * 41).is_exact
    np.testing.assert_allclose(dv.regress(X, y).coefficients, np.linalg.lstsq(X, y)[0], rtol=1e-9)
    X[:, 9] = X[:, 2]
    with pytest.raises(dv.DerivantError, match=r"X\[:, 9\] is a linear combination of X\[:, 2\]"):
        dv.regress(X, y)


@pytest.mark.parametrize("rows", [5, 3000])
def test_predictions_and_posteriors_are_the_textbooks(rows):
    (X, y), new = sample(25, 3), sample(rows, 3, seed=1)[0]
    beta, (squares,), *_ = np.linalg.lstsq(X, y)
    shape = squares / 22 * np.linalg.inv(X.T @ X)
    of_mean = np.einsum("ij,jk,ik->i", new, shape, new)
    fit = dv.regress(X, y)
    expected = [
        new @ beta,
        *stats.t.interval(0.9, 22, new @ beta, np.sqrt(of_mean + squares / 22)),
        *stats.t.interval(0.9, 22, new @ beta, np.sqrt(of_mean)),
    ]
    np.testing.assert_allclose(fit.predict(new, level=0.9), expected, rtol=1e-9)
    np.testing.assert_allclose(fit.intervals(0.8).T, stats.t.interval(0.8, 22, beta, np.sqrt(shape.diagonal())))
    assert fit.posterior_s.cdf(1.3) == pytest.approx(stats.invgamma.cdf(1.3, 11, scale=squares / 2))
    assert fit.posterior_beta.logpdf(beta + 0.1) == pytest.approx(
        stats.multivariate_t.logpdf(beta + 0.1, beta, shape, 22)
    )


def test_many_predictions_beside_timestamps():
    rng = np.random.default_rng(2)
    t = 1.7e9 + rng.uniform(0, 1e4, 40)
    X = np.column_stack([t**0, t])
    fit = dv.regress(X, rng.normal(size=40))
    few, many = fit.predict(X), fit.predict(np.tile(X, (60, 1)))
    np.testing.assert_allclose((many.mean_upper - many.mean)[:40], few.mean_upper - few.mean, rtol=1e-8)
    np.testing.assert_allclose(many.mean[:40], few.mean, atol=1e-9)


def test_the_posterior_density_beside_timestamps():
    rng = np.random.default_rng(3)
    seconds, y = rng.integers(0, 50, 40), rng.normal(size=40)
    far, near = (dv.regress(np.column_stack([np.ones(40), origin + seconds]), y) for origin in (2**30, 0))
    # Moving the origin shears the coefficients, which keeps their density.
    expected = near.posterior_beta.to_scipy().logpdf([0.5, 2**-10])
    assert far.posterior_beta.logpdf([0.5 - 2**20, 2**-10]) == pytest.approx(expected, rel=1e-12)


def test_one_column_and_one_row_may_be_flat():
    fit = dv.regress([1, 2, 3], [2, 4, 7])
    assert fit.coefficients == pytest.approx([31 / 14])
    assert fit.predict([1, 14]).mean == pytest.approx([31 / 14, 31])
    assert fit.posterior_beta.mean() == pytest.approx([31 / 14])
    assert dv.regress([[1, 0], [0, 1], [1, 1]], [1, 2, 6]).predict([1, 1]).mean == pytest.approx([5])


def test_a_missing_value_in_a_new_row_spoils_only_that_row():
    fit = dv.regress(*sample(10, 2))
    assert np.isnan(fit.predict([[1, np.nan], [1, 2]]).upper).tolist() == [True, False]
    assert fit.predict(np.empty((0, 2))).mean.shape == (0,)


def test_a_data_frame_is_matched_by_name():
    X, y = sample(10, 2)
    frame = pd.DataFrame(X, columns=["dose", "age"])
    fit = dv.regress(frame, pd.Series(y))
    assert "dose" in repr(fit)
    np.testing.assert_allclose(fit.predict(frame[["age", "dose"]]).mean, X @ fit.coefficients)


def test_a_perfect_fit_has_zero_errors_and_no_posterior():
    x = np.arange(6.0)
    fit = dv.regress(np.column_stack([x**0, x, x**2]), 3 + 0.5 * x**2)
    assert fit.coefficients.tolist() == [3, 0, 0.5]
    assert (fit.standard_errors.tolist(), fit.residual_sd) == ([0, 0, 0], 0)
    assert [float(end[0]) for end in fit.predict([1, 10, 100])] == [53] * 5
    assert "improper" in fit.summary()
    with pytest.raises(dv.DerivantError, match="improper"):
        _ = fit.posterior_s


@pytest.mark.parametrize("rows", [20, 70_000])
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda X: 2 * X[:, 1], "d is a linear combination of b;"),
        (lambda X: 0.1 * X[:, 0] + X[:, 2] / 3, "d is a linear combination of a, c, to within rounding"),
        (lambda X: 0 * X[:, 0], "d is 0 in every row"),
        (lambda X: np.where(np.arange(len(X)) == 7, np.nan, X[:, 0] ** 2), "d is nan at row index 7"),
    ],
)
def test_a_bad_column_is_refused_by_name(rows, column, message):
    X, y = sample(rows, 3)
    with pytest.raises(dv.DerivantError, match=message):
        dv.regress(np.column_stack([X, column(X)]), y, names="abcd")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dv.regress(*sample(3, 3)), "n = 3 and p = 3"),
        (lambda: dv.regress(np.ones((5, 2)), np.ones(4)), r"\(5, 2\) and \(4,\)"),
        (lambda: dv.regress([1, 2, 3], [1, np.inf, 2]), "y is inf at row index 1"),
        (lambda: dv.regress([1, "two", 3], [1, 2, 2]), "real numbers"),
        (lambda: dv.regress(*sample(9, 3)).predict([[1, 2]]), r"\(1, 2\), but X had shape \(9, 3\)"),
        (lambda: dv.regress(*sample(9, 1)).predict([1], level=95), "between 0 and 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(dv.DerivantError, match=message):
        call()


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_data_are_not_copied(offset):
    X, y = sample(200_000, 5)
    X += offset
    dv.regress(X, y)
    tracemalloc.start()
    dv.regress(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


STAMPS = [1_700_000_000_000_000_001 + 1000 * k for k in range(5)]


@pytest.mark.parametrize(
    "X",
    [
        np.array([[1, t] for t in STAMPS]),
        [[1.0, t] for t in STAMPS],
        pd.DataFrame({"one": 1.0, "t": STAMPS}),
        pd.DataFrame({"one": 1.0, "t": pd.array(STAMPS, "Int64")}),
        [[1, Decimal(t)] for t in STAMPS],
    ],
    ids=["int64", "list", "frame", "nullable", "decimals"],
)
def test_integers_beyond_the_floats_are_not_rounded(X):
    fit = dv.regress(X, [1, 2, 3, 4, 5])
    assert fit.coefficients[1] == 0.001 and fit.is_perfect
    assert fit.predict(X).mean.tolist() == [1, 2, 3, 4, 5]
    assert fit.predict([[1.0, t] for t in STAMPS] * 10).mean.tolist() == [1, 2, 3, 4, 5] * 10


def test_a_response_beyond_the_floats_is_not_rounded():
    assert dv.regress([[1, k] for k in range(5)], STAMPS).coefficients[1] == 1000


def polynomial_in_years(degree):
    year = np.linspace(2000, 2020, 50)
    return dv.regress(np.vander(year, degree + 1, increasing=True), np.sin(year / 4) + np.cos(37 * year) / 20)


@pytest.mark.parametrize("degree", [2, 5])
def test_many_predictions_keep_the_digits_of_a_few(degree):
    fit, rows = polynomial_in_years(degree), np.vander(np.linspace(1990, 2030, 9000), degree + 1, increasing=True)
    np.testing.assert_allclose(np.array(fit.predict(rows))[:, ::300], fit.predict(rows[::300]), rtol=1e-12, atol=1e-13)


def test_draws_from_an_ill_conditioned_posterior():
    fit = polynomial_in_years(3)
    frozen, row = fit.posterior_beta.to_scipy(), 2010.0 ** np.arange(4)
    draws, at = frozen.rvs(20_000, random_state=0), fit.predict(row, level=0.8)
    np.testing.assert_allclose(draws.std(axis=0), fit.standard_errors * (46 / 44) ** 0.5, rtol=0.03)
    assert np.mean((at.mean_lower < draws @ row) & (draws @ row < at.mean_upper)) == pytest.approx(0.8, abs=0.01)


def test_the_posterior_in_scipy_is_scipys_own_where_that_works():
    X, y = sample(25, 3)
    beta, (squares,), *_ = np.linalg.lstsq(X, y)
    ours = dv.regress(X, y).posterior_beta.to_scipy()
    theirs = stats.multivariate_t(beta, squares / 22 * np.linalg.inv(X.T @ X), 22)
    assert ours.pdf(beta + 0.1) == pytest.approx(theirs.pdf(beta + 0.1))
    assert ours.entropy() == pytest.approx(theirs.entropy())
    assert (ours.rvs().shape, ours.rvs((2, 4)).shape) == ((3,), (2, 4, 3))


def test_householder_keeps_the_digits_of_an_exact_fit(monkeypatch):
    X, y = sample(60, 4)
    X += 1e7
    y = np.sin(y)
    exact = dv.regress(X, y)
    for name in ("WIDE", "SMALL_COLUMNS"):
        monkeypatch.setattr(triangle, name, 2)
    assert not triangle.reduce_floats(X, y, "abcd").is_exact
    found = assert_fits(X, y, 1e-12).posterior_beta.logpdf(exact.coefficients)
    assert found == pytest.approx(exact.posterior_beta.logpdf(exact.coefficients), abs=1e-6)


def test_a_fit_can_be_pickled_after_use():
    fit, row = polynomial_in_years(4), 2010.0 ** np.arange(5)
    density = fit.posterior_beta.logpdf(fit.coefficients)
    copy = pickle.loads(pickle.dumps(fit))
    assert copy.predict(row) == fit.predict(row) and copy.posterior_beta.logpdf(fit.coefficients) == density


def test_labels_are_never_ignored():
    frame = pd.DataFrame({"one": 1.0, "x": [0.0, 1, 2, 3]})
    y = 2 + 3 * frame.x
    for fit in (
        dv.regress(frame, y),
        dv.regress(frame, y, names=["intercept", "slope"]),
        dv.regress(frame.to_numpy(), y, names=frame.columns),
    ):
        for new in (pd.Series({"x": 10, "one": 1}), pd.DataFrame({"x": [10], "one": [1]}), pd.Series([1, 10])):
            assert fit.predict(new).mean.tolist() == [32]
        with pytest.raises(dv.DerivantError, match="no column one"):
            fit.predict(pd.Series({"x": 10, "z": 1}))
    assert dv.regress(frame[["x"]], 3 * frame.x).predict(frame.x).mean.tolist() == [0, 3, 6, 9]
    with pytest.raises(dv.DerivantError, match="row 0 is labelled 0 in X but 3 in y"):
        dv.regress(frame, y[::-1])
    with pytest.raises(dv.DerivantError, match="would call the column one x"):
        dv.regress(frame, y, names=["x", "one"])


def test_the_formulas_are_those_that_the_catalogue_proves():
    derived = catalog.derive("linear-model")
    assert derived.status == "proved"
    for name, formula in FORMULAS.items():
        quantity = derived.quantity(name)
        assert (quantity.law if isinstance(formula, ops.Law) else quantity) is formula


@pytest.mark.parametrize("typed", [np.array, pd.DataFrame])
def test_columns_of_long_integers_give_the_fit_of_exact_cells(typed):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(40, int), -(2**62) + rng.integers(0, 5000, 40)])
    for y in (rng.normal(size=40), 2**60 + rng.integers(0, 9, 40), [Fraction(k * k, 3) for k in range(40)]):
        exact = dv.regress(X.astype(object), np.array(y, object))
        assert np.array_equal(dv.regress(typed(X), y).coefficients, exact.coefficients)
