"""Formulas on long data where floats cancel, against exact arithmetic; and those that must stay linear in n."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import derivant as dv

N = 12_000  # past what the cheap attempt in balls takes
ROWS = ["matrix X : n x p", "vector y : n", "vector b : p"]
LABELS = ["vector y : n", "z[i] in 1..K for i in 1..n"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def no_term_by_term_balls(monkeypatch):
    monkeypatch.setattr("derivant.numeric.quantity.MAX_WORK", 1)


@pytest.fixture(scope="module")
def optimum():
    """A logistic regression at its maximum, and the gradient there to 40 digits."""
    rng = np.random.default_rng(1)
    X = np.column_stack([np.ones(N), rng.normal(size=N)])
    y, b = 1.0 * (rng.random(N) < special.expit(X @ [0.3, 1])), np.zeros(2)
    for _ in range(8):
        p = special.expit(X @ b)
        b += np.linalg.solve(X.T * p * (1 - p) @ X, X.T @ (y - p))
    with mpmath.workdps(40):
        errors = [k - mpmath.sigmoid(mpmath.fdot(row, b)) for row, k in zip(X.tolist(), y.tolist(), strict=True)]
        return {"X": X, "y": y, "b": b}, [float(mpmath.fdot(column, errors)) for column in X.T.tolist()]


@pytest.mark.parametrize(
    "gradient",
    [
        "diff(Sum(y[i]*(X*b)[i] - log(1 + exp((X*b)[i])), (i, 1, n)), b)",
        "Sum((y[i] - sigmoid(X[i].T*b))*X[i], (i, 1, n))",
        "X.T*(y - Vector(sigmoid((X*b)[i]), (i, 1, n)))",
    ],
)
def test_a_gradient_at_its_root(optimum, gradient):
    values, exact = optimum
    assert np.abs(exact).max() < 1e-10
    np.testing.assert_allclose(dv.evaluator(gradient, ROWS)(**values), exact, rtol=1e-12)


def test_third_moments_of_groups_that_cancel(rng):
    y, z = 1e6 + rng.normal(size=N), rng.integers(1, 3, N)
    count, mean = "Sum(delta(z[j], k), (j, 1, n))", "Sum(delta(z[j], k)*y[j], (j, 1, n))"
    moments = f"Vector(Sum(indicator(z[i] == k)*(y[i] - {mean}/{count})**3, (i, 1, n)), (k, 1, K))"
    groups = [list(map(Fraction, y[z == k])) for k in (1, 2)]
    exact = [float(sum((x - m) ** 3 for x in group)) for group in groups for m in [sum(group) / len(group)]]
    np.testing.assert_allclose(dv.evaluator(moments, LABELS)(y=y, z=z, K=2), exact, rtol=1e-12)


def test_centred_data_far_from_0(rng):
    y = 1e9 + rng.normal(size=N)
    mean = sum(map(Fraction, y)) / N
    centred = dv.evaluator("Vector(y[i] - Sum(y[j], (j, 1, n))/n, (i, 1, n))", LABELS[:1])(y=y)
    np.testing.assert_allclose(centred, [float(Fraction(x) - mean) for x in y], rtol=1e-12)


def test_a_product_with_matrices_picked_by_labels_that_cancels(rng):
    assume = ["vector x[i] : d for i in 1..n", LABELS[1], "spd S[k] : d for k in 1..K"]
    formula = dv.evaluator("log(Product(Normal(x[i] | 0, cov=S[z[i]]), (i, 1, n))) - c", assume)
    x, z, S = rng.integers(-3, 4, (N, 2)), rng.integers(1, 3, N), [[[2, 1], [1, 1]], [[4, 0], [0, 1]]]
    inverses = np.array([[[1, -1], [-1, 2]], [[0.25, 0], [0, 1]]])
    with mpmath.workdps(40):
        squares = mpmath.mpf(np.einsum("ia,iab,ib", x, inverses[z - 1], x))
        exact = -N * mpmath.log(2 * mpmath.pi) - int(np.sum(z == 2)) * mpmath.log(2) - squares / 2
        c = float(exact) + 1e-3
        assert formula(x=x, z=z, S=S, c=c) == pytest.approx(float(exact - c), rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "formula",
    [
        "Sum(indicator(y[i] > 9)*y[i], (i, 1, n))/Sum(indicator(y[i] > 9), (i, 1, n))",
        "Sum(y[i]/y[i], (i, 1, n))",
        "Sum(sqrt(y[i] - 1/2), (i, 1, n))",
    ],
)
def test_no_value_is_nan_however_long_the_data(formula):
    assert np.isnan(dv.evaluator(formula, LABELS[:1])(y=np.linspace(1, 0, N)))


def test_a_perfect_fit_has_no_residuals():
    t = np.arange(N)
    residuals = dv.evaluator("y - X*inv(X.T*X)*X.T*y", ROWS[:2])
    assert not residuals(X=np.column_stack([np.ones(N), t]), y=3 * t + 1).any()


@pytest.mark.parametrize("d", [10, 130])
def test_large_matrices_picked_by_labels(rng, d):
    assume = ["vector x[i] : d for i in 1..n", LABELS[1], "spd S[k] : d for k in 1..K"]
    x, z, S = rng.normal(size=(3000, d)), rng.integers(1, 3, 3000), [np.eye(d) + 0.1, 2 * np.eye(d) + 0.2]
    logs = np.where(z == 1, *(stats.multivariate_normal(cov=cov).logpdf(x) for cov in S))
    each = "log(Normal(x[i] | 0, cov=S[z[i]]))"
    np.testing.assert_allclose(dv.evaluator(f"Vector({each}, (i, 1, n))", assume)(x=x, z=z, S=S), logs, rtol=1e-11)
    assert dv.evaluator(f"Sum({each}, (i, 1, n))", assume)(x=x, z=z, S=S) == pytest.approx(logs.sum(), rel=1e-11)


@pytest.mark.parametrize(
    ("inner", "exact"),
    [
        ("Sum(y[j], (j, 1, i - 1))", lambda y: np.cumsum(y) - y),
        ("Sum(y[j], (j, i, n))", lambda y: np.cumsum(y[::-1])[::-1]),
        ("Sum(y[j]*(2*indicator(j <= i) + indicator(i < j)), (j, 1, n))", lambda y: np.cumsum(y) + y.sum()),
    ],
)
def test_running_totals_have_no_square_of_terms(rng, inner, exact):
    y = rng.integers(1, 100, 100_000)  # 10¹⁰ pairs are past the limit
    assert np.array_equal(dv.evaluator(f"Vector({inner}, (i, 1, n))", LABELS[:1])(y=y), exact(y))


def test_a_condition_that_does_not_follow_is_still_checked_on_long_data():
    formula = dv.evaluator("Product(Poisson(k[i] | a + y[i]), (i, 1, n))", ["vector k, y : n", "a > 0"], log=True)
    with pytest.raises(dv.DomainError, match="i = 60000"):
        formula(k=np.ones(60_000), y=np.append(np.ones(59_999), -2), a=1)


def test_terms_that_vanish_need_no_digits_of_their_own(rng, monkeypatch):
    monkeypatch.delattr("derivant.numeric.scalars.formula.Formula._at_hard_points")
    k, h = rng.poisson(0.5, N), 0.5 + rng.random(N)
    formula = dv.evaluator("Product(h[i]**k[i]/factorial(k[i]), (i, 1, n))", ["vector k, h : n"], log=True)
    assert formula(k=k, h=h) == pytest.approx(np.sum(k * np.log(h) - special.gammaln(k + 1)), rel=1e-12)


def test_long_decimals_are_taken_exactly(rng):
    y = [10**6 + Fraction(int(k), 1000) for k in rng.integers(0, 1000, N)]
    third = dv.evaluator("Sum((y[i] - Sum(y[j], (j, 1, n))/n)**3, (i, 1, n))", LABELS[:1])(y=y)
    mean = sum(y) / N
    assert third == pytest.approx(float(sum((x - mean) ** 3 for x in y)), rel=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_no_residual_of_a_nearly_perfect_fit_is_left_as_noise(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=N)
    y = x * rng.normal()
    exact_x, exact_y = np.vectorize(Fraction)(x), np.vectorize(Fraction)(y)
    expected = (exact_y - exact_x * (exact_x @ exact_y / (exact_x @ exact_x))).astype(float)
    found = dv.evaluator("y - X*inv(X.T*X)*X.T*y", ROWS)(X=x[:, None], y=y)
    assert np.allclose(found, expected, rtol=1e-11, atol=1e-11 * np.median(abs(expected)))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("Max(v, 0)", 0.25), ("indicator(v > 0)", 1), ("sigmoid(v)", special.expit(0.25)), ("exp(v)", np.exp(0.25))],
)
def test_a_function_that_levels_off_does_not_hide_cancellation(formula, expected):
    variance = "let v = Sum(y[i]**2, (i, 1, n))/n - Sum(y[i], (i, 1, n))**2/n**2"
    f = dv.evaluator(formula, ["vector y : n", variance])
    for offset in np.geomspace(1e8, 1e12, 8).round():
        assert f(y=offset + np.arange(120_000) % 2) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_terms_that_cancel_within_and_then_among_themselves(seed):
    y = 1 + 3e-4 * np.random.default_rng(seed).normal(size=5000)
    with mpmath.workdps(40):
        expected = float(mpmath.fsum(mpmath.log(mpmath.mpf(value) / y.mean()) for value in y))
    found = dv.evaluator("Sum(log(y[i]/c), (i, 1, n))", ["vector y : n"])(y=y, c=y.mean())
    assert found == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("n", [1500, 1999, 2000, 2001])
def test_a_weighted_gradient_at_its_root_on_either_side_of_long(rng, monkeypatch, n):
    monkeypatch.setattr("derivant.numeric.quantity.MAX_WORK", 10**7 if n < 2000 else 1)
    x, y, w = rng.normal(size=n), rng.normal(size=n), rng.uniform(size=n)
    b = (w * x) @ y / ((w * x) @ x)
    expected = sum(p * q * (r - q * Fraction(b)) for p, q, r in np.vectorize(Fraction)(np.c_[w, x, y]))
    found = dv.evaluator("X.T*diag(w)*(y - X*b)", [*ROWS, "vector w : n"])(X=x[:, None], y=y, w=w, b=[b])
    assert found[0] == pytest.approx(float(expected), rel=1e-12, abs=0)
