"""The quick ways to a law's values, against its declared formulas in balls and against mpmath."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import derivant as dv
from derivant.notation import ops
from derivant.notation.context import Context
from derivant.numeric.evaluator import Evaluator

RNG = np.random.default_rng(0)
CHANCES = np.concatenate([RNG.random(300), np.logspace(-12, -1, 20), 1 - np.logspace(-12, -1, 20)])


def correlated(size, gap):
    scales = np.logspace(-3, 1, size)
    return ((1 - gap) * np.ones((size, size)) + gap * np.eye(size)) * np.outer(scales, scales)


def declared(law, formula, x):
    """To 25 digits, by a route that shares nothing with the law's but the declaration."""
    variable = law.family.variable(law.node.parameters)
    if formula is None:
        expr = ops.Log(law.family.density(variable, law.node.parameters))
    else:
        expr = law.family.instance(formula, variable, law.node.parameters)
    values = {name: value for name, value in law._values.items() if name in expr.free}
    evaluate = Evaluator(expr, Context(), digits=25)
    return np.array([evaluate(x=point, **values) for point in x])


@pytest.mark.parametrize(
    "law",
    [
        dv.Normal(1, sd=2),
        dv.StudentT(4.5),
        dv.StudentT(3, 1.5, 2),
        dv.Gamma(0.3, rate=5),
        dv.BetaPrime(2, 0.7),
        dv.TruncatedNormal(1, sd=2, lower=-1, upper=9),
        dv.Cauchy(1, 2),
        dv.Gumbel(-1, 2),
    ],
    ids=str,
)
def test_many_quantiles_bracket_their_chances(law):
    zero = law.cdf(0.0)
    near_zero = zero * (1 + np.outer([-1, 1], np.logspace(-13, -1.5, 12)).ravel())
    chances = np.concatenate([CHANCES, near_zero[near_zero > 0]])
    for quantiles, tail, side in ((law.ppf(chances), law.family.cdf, 1), (law.isf(chances), law.family.sf, -1)):
        x, wanted = quantiles[280:], chances[280:]
        assert (declared(law, tail, x - side * 1e-12 * abs(x)) < wanted).all()
        assert (declared(law, tail, x + side * 1e-12 * abs(x)) > wanted).all()


@pytest.mark.parametrize("law", [dv.Beta(50, 80), dv.Gamma(3, rate=9), dv.Normal(0, sd=0.1)], ids=str)
def test_a_log_density_keeps_its_digits_where_it_passes_through_zero(law):
    low, high = law.median(), law.isf(1e-9)
    for _ in range(40):
        low, high = ((low + high) / 2, high) if law.logpdf((low + high) / 2) > 0 else (low, (low + high) / 2)
    x = low * (1 + np.logspace(-12, -1, 30))
    exact = declared(law, None, x).astype(float)
    assert_allclose(law.logpdf(x), exact, rtol=1e-12)
    assert_allclose([law.logpdf(point) for point in x], exact, rtol=1e-12)


@pytest.mark.parametrize("gap", [0.5, 1e-4, 1e-9])
@pytest.mark.parametrize(
    "make",
    [
        lambda matrix: dv.Normal([1, 2, 3], cov=matrix),
        lambda matrix: dv.Normal([1, 2, 3], precision=matrix),
        lambda matrix: dv.StudentT(1e6, [1, 2, 3], shape=matrix),
        lambda matrix: dv.Wishart(4.5, scale=matrix),
        lambda matrix: dv.InvWishart(7.5, scale=matrix),
        lambda matrix: dv.MatrixNormal(np.ones((3, 2)), matrix, matrix[1:, 1:]),
        lambda matrix: dv.Dirichlet(3 / (1 - matrix[2, 1] / (matrix[1, 1] * matrix[2, 2]) ** 0.5) + np.arange(3)),
        lambda matrix: dv.Multinomial(int(1 / (1 - matrix[2, 1] / (matrix[1, 1] * matrix[2, 2]) ** 0.5)), [0.25, 0.75]),
    ],
)
def test_vectors_and_matrices(make, gap):
    law = make(correlated(3, gap))
    x = law.rvs(6, seed=1)
    x = (x + x.mT) / 2 if "Wishart" in law.name else x.astype(float)
    exact = declared(law, None, x)
    assert_allclose([*law.logpdf(x), law.logpdf(x[0])], [*exact.astype(float), float(exact[0])], rtol=1e-12)
    assert_allclose(law.pdf(x), [float(mpmath.exp(value)) for value in exact], rtol=1e-12)


def test_points_off_the_support_among_others():
    assert_allclose(dv.Multinomial(2, [0.5, 0.5]).pmf([[1, 1], [0.5, 1.5], [-1, 3], [1, 2]]), [0.5, 0, 0, 0])
    law, good = dv.Wishart(3, scale=np.eye(2)), np.eye(2)
    assert_allclose(law.pdf([good, -good, [[1, 0.5], [0, 1]]]), [law.to_scipy().pdf(good), 0, 0])


@pytest.mark.parametrize(
    "law", [dv.Poisson(7), dv.Poisson(3e4), dv.Binomial(2000, 0.3), dv.BetaBinomial(300, 2, 3)], ids=str
)
def test_tables_of_counts(law):
    peer, counts = law.to_scipy(), law.rvs(1000, seed=1)
    assert_allclose(law.cdf(counts)[:8], declared(law, law.family.cdf, counts[:8]).astype(float), rtol=1e-12)
    assert_allclose(law.sf(counts)[:8], declared(law, law.family.sf, counts[:8]).astype(float), rtol=1e-12)
    assert list(law.ppf(CHANCES[:20])) == list(peer.ppf(CHANCES[:20]))
    assert list(law.ppf(law.cdf(counts))) == list(law.isf(law.sf(counts))) == list(counts)
    assert [law.ppf(law.cdf(k)) for k in counts[:3]] == list(counts[:3])


@pytest.mark.parametrize(("mean", "shape"), [(1, 1), (3, 1e-3), (0.5, 1e4)])
def test_the_integrated_tails_of_the_inverse_gaussian_law(mean, shape):
    law = dv.GIG(-0.5, shape / mean**2, shape)

    def tails(x):
        with mpmath.workdps(400):
            a, b, x = map(mpmath.mpf, (shape / mean**2, shape, x))
            u, v = mpmath.sqrt(a * x), mpmath.sqrt(b / x)
            mirror = mpmath.exp(2 * u * v) * mpmath.ncdf(-u - v)
            return float(mpmath.ncdf(u - v) + mirror), float(mpmath.ncdf(v - u) - mirror)

    chances = np.array([1e-100, 1e-5, 0.3])
    x = np.concatenate([law.ppf(chances), law.isf(chances)])
    exact = np.transpose([tails(point) for point in x])
    assert_allclose([law.cdf(x), law.sf(x)], exact, rtol=1e-12)
    assert_allclose([exact[0, :3], exact[1, 3:]], [chances, chances], rtol=1e-10)
    assert_allclose(law.entropy(), stats.invgauss(mean / shape, scale=shape).entropy(), rtol=1e-10)


@pytest.mark.parametrize("large", [1e26, 1e40, 1e250])
def test_gamma_functions_that_cancel_in_the_constant_of_a_vector_law(large):
    normal = -np.log(2 * np.pi) - 2.5
    assert dv.StudentT(large, [0, 0], shape=np.eye(2)).logpdf([1.0, 2.0]) == pytest.approx(normal, rel=1e-13)
    assert dv.Dirichlet([large, 1]).pdf([1.0, 1e-300]) == pytest.approx(large, rel=1e-12)


@pytest.mark.filterwarnings("error")
def test_many_quantiles_beside_the_largest_float_give_no_warning():
    law, chances = dv.InvGamma(0.0057, scale=1), np.linspace(0.1, 0.9, 300)
    assert np.allclose(law.sf(law.isf(chances)), chances, rtol=1e-12, atol=0)


@pytest.mark.parametrize("trials", [10**4, 10**6, 9 * 10**6])
@pytest.mark.parametrize("count", [1, 4, 19])
def test_few_successes_in_many_trials(trials, count):
    p = 1.3 * (count + 1) / trials
    with mpmath.workdps(40):
        q = mpmath.mpf(p)
        lower = mpmath.fsum(mpmath.binomial(trials, k) * q**k * (1 - q) ** (trials - k) for k in range(count + 1))
    law = dv.Binomial(trials, p)
    assert_allclose([law.cdf(count), law.sf(count)], [float(lower), float(1 - lower)], rtol=1e-12)


def test_an_integrated_tail_of_a_law_that_is_nearly_gamma():
    p, a, b, x = 0.8626199340502899, 1.8847418577288221e-06, 0.001200317121049424, 838468.9587296942
    with mpmath.workdps(25):
        knots = [mpmath.log(x) + k / 2 for k in range(14)]
        tail = mpmath.quad(lambda t: mpmath.exp(p * t - (a * mpmath.exp(t) + b * mpmath.exp(-t)) / 2), knots)
        tail *= (a / b) ** (p / 2) / 2 / mpmath.besselk(p, (a * b) ** 0.5)
    assert_allclose(dv.GIG(p, a, b).sf(x), float(tail), rtol=1e-12)
