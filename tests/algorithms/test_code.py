"""Generated code against the evaluator, which shares no lowering with it, and against hand-written NumPy."""

import tracemalloc

import numpy as np
import pytest
from scipy import stats

import derivant as dv
from derivant.algorithms.code.program import Program, Report
from derivant.algorithms.scheme import Update
from derivant.distributions.families import FAMILIES
from derivant.notation.build import symbol
from derivant.notation.declarations import read_declarations
from derivant.notation.plates import array
from derivant.notation.reader import read

DECLARED = [
    "matrix x : n x d",
    "vector y : n",
    "matrix r : n x K",
    "matrix m : K x d",
    "spd S[k] : d for k in 1..K",
    "spd A : d",
    "positive vector w : K",
    "vector b : d",
    "g[i] in 1..K for i in 1..n",
    "positive s",
]
CONTEXT = read_declarations(DECLARED)


def values(n, d=3, K=4):
    rng = np.random.default_rng(n)
    roots = rng.normal(size=(K + 1, d, d + 2))
    A, *S = roots @ roots.mT
    arrays = {"x": rng.normal(size=(n, d)), "y": rng.normal(size=n), "r": rng.random((n, K)), "b": rng.normal(size=d)}
    arrays |= {"m": rng.normal(size=(K, d)), "S": np.array(S), "A": A, "w": rng.random(K), "s": 1.7}
    return arrays | {"g": rng.integers(1, K + 1, n).astype(float), "n": n, "d": d, "K": K}


def program(formula, **plates):
    value = read(formula, CONTEXT, FAMILIES)
    ranges = tuple((symbol(index), dv.notation.ONE, symbol(size)) for index, size in plates.items())
    target = array("out", value.rows, value.cols, ranges)
    return Program("", [], [Update(target, ranges, value), Report(None, (target,))], {symbol("n")})


def computed(formula, given, **plates):
    return next(program(formula, **plates)(given, np.random.default_rng(0)))[1]["out"]


@pytest.mark.parametrize(
    "formula",
    [
        "Sum((y[i] - w[g[i]])**2, (i, 1, n))/2 + s",
        "Sum(Sum(indicator(g[i] == k)*(y[i] - w[k])**2, (i, 1, n)), (k, 1, K))",
        "Sum(Sum(r[i, k]*(log(w[k]) - (x[i] - m[k]).T*inv(S[k])*(x[i] - m[k])/2), (k, 1, K)), (i, 1, n))",
        "Sum(log(Sum(w[k]*Normal(x[i] | m[k], cov=S[k]), (k, 1, K))), (i, 1, n))",
        "Sum(log(Normal(x[i] | m[g[i]], cov=S[g[i]])), (i, 1, n))",
        "log(Normal(y | x*b, precision=s*I))",
        "inv(inv(A) + s*x.T*x)*x.T*y",
        "trace(x*A*x.T) + norm(y - x*b)**2 - trace(s*eye(n))",
        "x.T*diag(y)*x - Sum(x[i]*x[i].T + A, (i, 1, n))",
        "Sum(r[i, g[i]]*x[i, 2], (i, 1, n)) + Sum(A[j, j]*j, (j, 2, d))",
        "Sum((y[i] - y[i - 1])**2, (i, 2, n))",
        "b*b.T*A*b/(b.T*b) + (b.T*A*b)*b*(b.T*b)",
        "A**2*det(A) - A**(-1) + eye(d)",
        "log(gamma(Sum(w[k], (k, 1, K)))/Product(gamma(w[k]), (k, 1, K))) + polygamma(0, s)",
        "Sum(indicator(y[i] > 0 and not g[i] == 2)*Max(y[i], s/9)**(3/2), (i, 1, n))",
        "[[1, s], [2, 3]]*[s, 1]",
        "hadamard(A, b*b.T)*exp(b) + softmax(b)*logsumexp(w) + diag(A)*diag(A).T*sigmoid(b)",
        "Sum(1 - s, (i, 1, n)) - Sum(Sum(delta(j, k)*w[j]*w[k], (j, 1, K)), (k, 1, K))",
    ],
)
@pytest.mark.parametrize("n", [2, 30])
def test_code_agrees_with_the_evaluator(formula, n):
    given, evaluator = values(n), dv.evaluator(formula, assume=DECLARED)
    expected = evaluator(**{name: given[name] for name in {*evaluator.arguments, "x", "w"}})
    np.testing.assert_allclose(computed(formula, given), np.squeeze(expected), rtol=1e-10, atol=1e-12)


def test_statistics_of_each_component_over_many_blocks_of_rows():
    given = values(20_011)
    x, m, r, g = (given[name] for name in "xmrg")
    gaps = x[:, None] - m
    scatter = "Sum({}*(x[i] - m[k])*(x[i] - m[k]).T, (i, 1, n))"
    for weight, weights in [("r[i, k]", r), ("indicator(g[i] == k)", g[:, None] == np.arange(1, 5))]:
        expected = np.einsum("ik,ika,ikb->kab", weights, gaps, gaps)
        np.testing.assert_allclose(computed(scatter.format(weight), given, k="K"), expected, rtol=1e-9)
    densities = [stats.multivariate_normal(*pair).logpdf(x) for pair in zip(m, given["S"], strict=True)]
    found = computed("log(Normal(x[i] | m[k], cov=S[k]))", given, i="n", k="K")
    np.testing.assert_allclose(found, np.transpose(densities), rtol=1e-10)


@pytest.mark.parametrize(
    ("formula", "plates"),
    [
        ("log(Normal(y | x*b, precision=s*I)) + trace(x*A*x.T)", {}),
        ("Sum(indicator(g[i] == k)*(y[i] - w[k])**2, (i, 1, n))", {"k": "K"}),
    ],
)
def test_memory_is_linear_in_the_data(formula, plates):
    given = values(5000, K=500)
    compiled = program(formula, **plates)
    next(compiled(given))
    tracemalloc.start()
    next(compiled(given))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 8 * 5000


@pytest.mark.parametrize(
    ("law", "twin"),
    [
        ("Normal(s, var=4)", stats.norm(1.7, 2)),
        ("Gamma(s, rate=4)", stats.gamma(1.7, scale=0.25)),
        ("InvGamma(3, scale=s)", stats.invgamma(3, scale=1.7)),
        ("Beta(s, 2)", stats.beta(1.7, 2)),
        ("Exponential(rate=s)", stats.expon(scale=1 / 1.7)),
        ("Laplace(1, scale=s)", stats.laplace(1, 1.7)),
        ("TruncatedNormal(s, var=4, lower=0)", stats.truncnorm(-0.85, np.inf, 1.7, 2)),
        ("TruncatedNormal(s, var=1, lower=60)", stats.truncnorm(58.3, np.inf, 1.7)),
        ("TruncatedNormal(s, var=1, upper=-50)", stats.truncnorm(-np.inf, -51.7, 1.7)),
        ("TruncatedNormal(s, var=1, lower=0, upper=2)", stats.truncnorm(-1.7, 0.3, 1.7)),
    ],
)
def test_draws_have_their_law(law, twin):
    assert stats.kstest(computed(law, values(4000), i="n"), twin.cdf).pvalue > 1e-3


def test_squares_by_group_keep_their_digits_far_from_the_origin():
    given = values(50, K=60)  # some groups are empty
    given |= {"y": given["y"] + 1e7, "w": given["w"] + 1e7}
    expected = np.square(given["y"] - given["w"][given["g"].astype(int) - 1]).sum()
    assert computed("Sum((w[g[i]] - y[i])**2, (i, 1, n))", given) == pytest.approx(expected, rel=1e-8)


def test_a_name_cannot_become_code():
    target, value = symbol("x = 1\nimport os"), symbol("lambda") + symbol("np") * symbol("print")
    compiled = Program("", [], [Update(target, (), value), Report(None, (target,))], ())
    assert next(compiled({"lambda": 1, "np": 2, "print": 3}))[1] == {target.name: 7}
    assert "\nimport os" not in compiled.source
