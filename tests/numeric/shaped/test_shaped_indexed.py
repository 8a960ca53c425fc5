"""Stacks, labels and plates. The oracles are loops over NumPy and SciPy, and the evaluator's own balls."""

import math
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.linalg import det, inv
from numpy.testing import assert_allclose
from scipy import linalg, special, stats

import derivant as dv
from derivant.numeric import quantity
from derivant.numeric.shaped import ranges

DECLARED = [
    *("vector x[i] : d for i in 1..n", "vector y, z, word : n", "vector mu[k] : d for k in 1..K", "simplex w : K"),
    *("spd S[k] : d for k in 1..K", "spd A : d", "matrix theta : K x V", "positive s"),
    "let N = Vector(Sum(delta(z[i], k), (i, 1, n)), (k, 1, K))",
    "let P = Vector(inv(inv(A) + N[k]*inv(S[k])), (k, 1, K))",
    "let m = Vector(P[k]*inv(S[k])*Sum(indicator(z[i] == k)*x[i], (i, 1, n)), (k, 1, K))",
    "let rho = Vector(Vector(w[k]*Normal(x[i] | mu[k], cov=S[k]), (k, 1, K)), (i, 1, n))",
    "let r = Vector(rho[i]/Sum(rho[i, j], (j, 1, K)), (i, 1, n))",
]


def data(n, d, K, spread=1.0, V=4):
    rng = np.random.default_rng(n)
    roots = rng.normal(size=(K + 1, d, d))
    A, *S = roots @ roots.swapaxes(1, 2) / d + np.eye(d)
    v = SimpleNamespace(n=n, d=d, K=K, V=V, s=0.7, A=A, S=np.array(S), w=rng.dirichlet(np.ones(K)))
    v.z, v.word, v.theta = rng.integers(1, K + 1, n), rng.integers(1, V + 1, n), rng.uniform(1, 2, (K, V))
    v.x, v.y, v.mu = spread * rng.normal(size=(n, d)), rng.normal(size=n) + 3, rng.normal(size=(K, d))
    v.at = v.z - 1
    return v


def call(function, v, **changed):
    return function(**{name: getattr(v, name) for name in function.arguments} | changed)


def by_label(v, summary):
    return np.array([summary(v.z == k + 1, k) for k in range(v.K)])


def log_rho(v):
    return np.log(v.w) + by_label(v, lambda _, k: stats.multivariate_normal.logpdf(v.x, v.mu[k], v.S[k])).T


def log_r(v):
    return special.log_softmax(log_rho(v), axis=1)


def posterior(v):
    P = by_label(v, lambda own, k: inv(inv(v.A) + own.sum() * inv(v.S[k])))
    return by_label(v, lambda own, k: P[k] @ inv(v.S[k]) @ v.x[own].sum(axis=0)), P


CASES = {
    "x[2]": lambda v: v.x[1],
    "S[2]*mu[1] + S[1][1]": lambda v: v.S[1] @ v.mu[0] + v.S[0, 0],
    "Sum(x[i]*x[i].T, (i, 1, n))": lambda v: v.x.T @ v.x,
    "Sum(y[i]*(x[i]*x[i].T + A), (i, 2, n))": lambda v: v.x[1:].T * v.y[1:] @ v.x[1:] + v.y[1:].sum() * v.A,
    "N": lambda v: np.bincount(v.at, minlength=v.K),
    "P": lambda v: posterior(v)[1],
    "m": lambda v: posterior(v)[0],
    "r": lambda v: np.exp(log_r(v)),
    "Vector(Sum(delta(k, z[i])*(x[i] - mu[k])*(x[i] - mu[k]).T, (i, 1, n)), (k, 1, K))": lambda v: by_label(
        v, lambda own, k: (v.x[own] - v.mu[k]).T @ (v.x[own] - v.mu[k])
    ),
    "Vector(Sum(r[i, k]*x[i]*x[i].T, (i, 1, n))/Sum(r[i, k], (i, 1, n)), (k, 1, K))": lambda v: by_label(
        v, lambda _, k: v.x.T * special.softmax(log_r(v)[:, k]) @ v.x
    ),
    "Vector(Vector(Sum(indicator(z[i] == k and word[i] == t), (i, 1, n)), (t, 1, V)), (k, 1, K))": lambda v: by_label(
        v, lambda own, _: np.bincount(v.word[own] - 1, minlength=v.V)
    ),
    "Vector(Sum(delta(z[i], k)*exp(s*y[i]), (i, 1, n)), (k, 1, K))": lambda v: np.bincount(
        v.at, np.exp(v.s * v.y), v.K
    ),
    "Sum(Sum(delta(z[i], k)*x[i].T*inv(s*A + S[k])*x[i], (k, 1, K)), (i, 1, n))": lambda v: sum(
        x @ inv(v.s * v.A + v.S[k]) @ x for x, k in zip(v.x, v.at, strict=True)
    ),
    "Sum(Sum(x[i].T*S[z[j]]*x[j], (j, 1, i - 1)), (i, 1, n))": lambda v: np.tril(
        v.x @ np.einsum("jab,jb->aj", v.S[v.at], v.x), -1
    ).sum(),
    "Sum(log(theta[z[i], word[i]]) + S[z[i]][1, d], (i, 1, n))": lambda v: np.sum(
        np.log(v.theta[v.at, v.word - 1]) + v.S[v.at, 0, -1]
    ),
    "Sum(trace(inv(S[z[i]])*A) + det(P[z[i]] + s*I), (i, 1, n))": lambda v: np.sum(
        (np.trace(inv(v.S) @ v.A, 0, 1, 2) + det(posterior(v)[1] + v.s * np.eye(v.d)))[v.at]
    ),
    "Sum(sqrt(S[k]) + S[k]**(-2) + diag(mu[k]), (k, 1, K))": lambda v: sum(
        linalg.sqrtm(S) + inv(S @ S) + np.diag(mu) for S, mu in zip(v.S, v.mu, strict=True)
    ),
    "Sum(norm([[1], [x[i]]]) + Max(x[i]), (i, 1, n))": lambda v: np.sum(np.sqrt(1 + (v.x**2).sum(1)) + v.x.max(1)),
    "Sum(inv(x.T*x)*x.T*Vector(r[i, k], (i, 1, n))*k, (k, 1, K))": lambda v: (
        np.linalg.pinv(v.x) @ np.exp(log_r(v)) @ np.arange(1, v.K + 1)
    ),
    "log(Product(Normal(x[i] | mu[z[i]], cov=s*S[z[i]]), (i, 1, n)))": lambda v: sum(
        stats.multivariate_normal.logpdf(x, v.mu[k], v.s * v.S[k]) for x, k in zip(v.x, v.at, strict=True)
    ),
    "log(Product(Product(Normal(x[i] | mu[k], cov=S[k])**delta(z[i], k), (i, 1, n)), (k, 1, K)))": lambda v: np.sum(
        (log_rho(v) - np.log(v.w))[np.arange(v.n), v.at]
    ),
    "log(Product(Sum(w[k]*Normal(x[i] | mu[k], cov=S[k]), (k, 1, K)), (i, 1, n)))": lambda v: np.sum(
        special.logsumexp(log_rho(v), axis=1)
    ),
    "log(Product(Normal(mu[k] | m[k], cov=P[k]), (k, 1, K)))": lambda v: sum(
        map(stats.multivariate_normal.logpdf, v.mu, *posterior(v))
    ),
    "log(Product(InvWishart(S[k] | d + N[k], scale=P[k]), (k, 1, K)))": lambda v: sum(
        map(stats.invwishart.logpdf, v.S, v.d + CASES["N"](v), posterior(v)[1])
    ),
    "log(Product(Categorical(z[i] | r[i]), (i, 1, n)))": lambda v: log_r(v)[np.arange(v.n), v.at].sum(),
    "Sum(Sum(r[i, k]*log(r[i, k]), (k, 1, K)), (i, 1, n))": lambda v: np.sum(np.exp(log_r(v)) * log_r(v)),
    "log(Product(Product(Normal(theta[k, t] | mu[k].T*x[t], var=s), (t, 1, V)), (k, 1, K)))": lambda v: np.sum(
        stats.norm.logpdf(v.theta, v.mu @ v.x[: v.V].T, math.sqrt(v.s))
    ),
    "log(Product(det(S[k])**(-N[k]/2)/Product(gamma((N[k] + d + 1 - j)/2), (j, 1, d)), (k, 1, K)))": lambda v: by_label(
        v,
        lambda own, k: (
            -own.sum() / 2 * math.log(det(v.S[k]))
            - special.multigammaln((own.sum() + v.d) / 2, v.d)
            + v.d * (v.d - 1) / 4 * math.log(math.pi)
        ),
    ).sum(),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("formula", CASES)
def test_the_source_and_the_evaluator_agree_with_loops(formula, monkeypatch):
    function, pasted = dv.evaluator(formula, DECLARED), {}
    exec(function.source, pasted)
    code = pasted["evaluate"].__code__
    for v in (data(7, 2, 3), data(5, 1, 6), data(60, 17, 2)):
        expected = CASES[formula](v)
        assert_allclose(call(function, v), expected, rtol=1e-9)
        for limit in ({}, {"CHUNK": 11}, {"MAX_WIDTH": 1}) if v.n < 10 else ({},):  # short blocks, and none at all
            with monkeypatch.context() as patch, np.errstate(all="ignore"):
                for name, value in limit.items():
                    patch.setattr(ranges, name, value)
                found = pasted["evaluate"](*(getattr(v, name) for name in code.co_varnames[: code.co_argcount]))
            assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("formula", CASES)
def test_balls_give_the_same_values(formula):
    v = data(5, 2, 3)
    found = call(dv.evaluator(formula, DECLARED, digits=25), v)
    assert_allclose(np.asarray(found, float), CASES[formula](v), rtol=1e-10)


@pytest.mark.parametrize("formula", [formula for formula in CASES if "s*" in formula or "=s" in formula])
def test_a_scalar_broadcasts(formula):
    function, v = dv.evaluator(formula, DECLARED), data(7, 2, 3)
    assert_allclose(call(function, v, s=[0.7, 2.0]), [CASES[formula](v), call(function, v, s=2.0)], rtol=1e-9)


@pytest.mark.filterwarnings("error")
def test_responsibilities_do_not_underflow():
    formula, v = "log(Product(Categorical(z[i] | r[i]), (i, 1, n)))", data(20_000, 2, 3, spread=100)
    assert np.exp(log_r(v)).min() == np.exp(log_rho(v)).max(axis=1).min() == 0
    assert_allclose(call(dv.evaluator(formula, DECLARED), v), CASES[formula](v), rtol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "share",
    [
        "r[i, z[i]]",
        "Vector(rho[i, k]/Sum(rho[i, j], (j, 1, K)), (k, 1, K))[z[i]]",
        "w[z[i]]*Normal(x[i] | mu[z[i]], cov=S[z[i]])/Sum(w[k]*Normal(x[i] | mu[k], cov=S[k]), (k, 1, K))",
    ],
)
def test_labels_that_are_all_but_certain(share):
    v = data(20_000, 2, 2)
    v.mu = np.array([[0, 0], [20, 20]])
    v.x += v.mu[v.at]
    own, other = (log_rho(v)[np.arange(v.n), k] for k in (v.at, 1 - v.at))
    found = call(dv.evaluator(f"Product({share}, (i, 1, n))", DECLARED, log=True), v)
    assert -1e-12 < found < 0
    assert_allclose(found, -np.log1p(np.exp(other - own)).sum(), rtol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("N", CASES["N"]),
        ("Sum(Sum(delta(z[i], k)*y[i]*w[k], (k, 1, K)), (i, 1, n))", lambda v: v.y @ v.w[v.at]),
        ("log(Product(Categorical(z[i] | w), (i, 1, n)))", lambda v: np.log(v.w[v.at]).sum()),
        ("Sum(log(det(S[z[i]]))*N[z[i]], (i, 1, n))", lambda v: np.log(det(v.S)) @ CASES["N"](v) ** 2),
    ],
)
def test_many_labels_need_no_table_of_rows_by_labels(formula, expected):
    """Such a table would pass the limit on terms."""
    function, v = dv.evaluator(formula, DECLARED), data(200_000, 2, 20_000)
    tracemalloc.start()
    found = call(function, v)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(found, expected(v), rtol=1e-11)
    assert peak < 200 * v.n


def test_a_law_under_a_label_is_checked_once_for_each_label():
    function, v = (
        dv.evaluator("Product(Categorical(word[i] | theta[z[i]]), (i, 1, n))", DECLARED, log=True),
        data(50_000, 1, 3, V=5000),
    )
    v.theta /= v.theta.sum(axis=1, keepdims=True)
    assert_allclose(call(function, v), np.log(v.theta[v.at, v.word - 1]).sum(), rtol=1e-12)
    v.theta[1, 6] *= -1
    with pytest.raises(dv.DerivantError, match=f"at i = {np.argmax(v.z == 2) + 1}, .* = 7"):
        call(function, v)


@pytest.mark.filterwarnings("error")
def test_exact_zeros_in_long_data(monkeypatch):
    monkeypatch.setattr(quantity, "MAX_WORK", 0)
    v = data(50_000, 1, 2)
    assert call(dv.evaluator("Sum(indicator(N[k] > 0), (k, 1, K))", DECLARED), v, K=5) == 2
    signs = "Product(indicator(y[i] > 3)**z[i]*indicator(y[i] <= 3)**(1 - z[i])*exp(-y[i]), (i, 1, n))"
    function = dv.evaluator(signs, DECLARED, log=True)
    assert_allclose(function(y=v.y, z=v.y > 3), -v.y.sum(), rtol=1e-12)
    assert function(y=v.y, z=v.y > 3.001) == -math.inf


def test_each_matrix_is_factored_once_under_a_label(monkeypatch):
    counts, invert = [], np.linalg.inv
    monkeypatch.setattr(np.linalg, "inv", lambda many: counts.append(many[..., 0, 0].size) or invert(many))
    call(dv.evaluator("Sum(x[i].T*inv(S[z[i]])*x[i], (i, 1, n))", DECLARED), data(200_000, 2, 3))
    assert counts == [3, 3]  # the run and its shadow


def test_an_ill_conditioned_matrix_of_a_stack_goes_to_balls():
    S = [np.eye(2), [[1, 1], [1, 1 + 2.0**-40]]]
    found = dv.evaluator("Sum(det(S[z[i]]/3), (i, 1, n))", DECLARED)(S=S, z=[2, 2])
    assert_allclose(found, 2.0**-39 / 9, rtol=1e-12)
    found = dv.evaluator("Sum(x[i].T*S[z[i]]*x[i], (i, 1, n))", DECLARED)(S=S, z=[2], x=[[0.1, -0.1]])
    assert_allclose(found, 2.0**-40 * 0.01, rtol=1e-12)


def test_a_nan_stays_in_its_group():
    sums = dv.evaluator("Vector(Sum(delta(z[i], k)*y[i], (i, 1, n)), (k, 1, K))", DECLARED)
    assert_allclose(sums(z=[1, 2, 9], y=[5, np.nan, 1], K=3), [5, np.nan, 0])
    assert np.isnan(sums(z=[1, np.nan], y=[5, 1], K=2)).all()
    assert_allclose(dv.evaluator("Vector(y[z[i]], (i, 1, n))", DECLARED)(z=[2, np.nan], y=[5, 1]), [1, np.nan])


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"z": [1, 2, 4]}, r"z\[i\] <= K .*: z\[i\] is 4.0 at i = 3"),
        ({"z": [1, 0, 1]}, r"z\[i\] is 0.0 at i = 2"),
        ({"z": [1.5, 1, 1]}, r"integer z\[i\] .*: z\[i\] is 1.5 at i = 1"),
        ({"x": [[1, 2], [3], [4, 5]]}, r"x\[2\] has shape \(1,\)"),
        ({"S": [np.eye(2), [[1, 2], [2, 1]], np.eye(2)]}, r"spd S\[k\] .* at k = 2"),
        ({"S": np.eye(2)}, "must be a 3-D array"),
        ({"S": [np.eye(2)] * 2}, r"has shape \(2, 2, 2\)"),
    ],
)
def test_bad_data_are_named(changed, message):
    function = dv.evaluator("Product(Normal(x[i] | mu[z[i]], cov=S[z[i]]), (i, 1, n))", DECLARED)
    with pytest.raises(dv.DerivantError, match=message):
        call(function, data(3, 2, 3), **changed)


def test_connectives_as_conditions():
    function = dv.evaluator("y.T*y + a", ["vector y : n", "y[i] < 0 or y[i] > 1 for i in 1..n", "not 0 < a < 1"])
    assert function(y=[-1, 2], a=[0, 1]).tolist() == [5, 6]
    with pytest.raises(dv.DerivantError, match="at i = 2"):
        function(y=[-1, 0.5], a=0)
    with pytest.raises(dv.DerivantError, match=r"a = 0\.5"):
        function(y=[-1, 2], a=0.5)


def test_laws_take_many_points():
    v = data(500, 3, 3)
    points = np.vstack([1e4 + v.x, np.full(3, np.nan)]).reshape(3, -1, 3)
    found = dv.Normal(1e4 + v.mu[0], cov=v.A).logpdf(points)
    assert_allclose(found, stats.multivariate_normal.logpdf(points, 1e4 + v.mu[0], v.A), rtol=1e-12)
    points = special.softmax(v.x, axis=1)
    assert_allclose(dv.Dirichlet([2, 3, 4]).logpdf(points), stats.dirichlet.logpdf(points.T, [2, 3, 4]), atol=1e-13)
    assert dv.Dirichlet([1, 1, 2]).pdf([[0, 0.5, 0.5], [0.5, 0.5, 0.5], [-1, 1, 1]]) == pytest.approx([3, 0, 0])
    assert_allclose(dv.Categorical(v.w).pmf([3, 1, 0, 1.5, np.nan]), [v.w[2], v.w[0], 0, 0, np.nan])
    assert_allclose(dv.Categorical(v.w).cdf([0, 2.5, 7]), [0, v.w[:2].sum(), 1])
    stack = np.vstack([v.S, [-v.A]])
    for law in (dv.Wishart(4.5, scale=v.A), dv.InvWishart(4.5, scale=v.A)):
        assert_allclose(law.logpdf(stack), [*map(law.to_scipy().logpdf, v.S), -np.inf], rtol=1e-12)
