import math

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy import stats

import derivant as dv
from derivant.derivation.inputs import understand
from derivant.distributions.families import ALL
from derivant.errors import DerivantError
from derivant.numeric.frozen.distribution import Law

SAMPLES = {"n": 9, "p": 0.3, "lower": -1.5, "upper": 2.25, "mean": 0.375, "loc": -0.7, "b": 4.5, "scale": 1.3}
SAMPLES |= {"dof": 14.5, "dfd": 7.5, "var": 4.0}
VECTOR, MATRIX = np.array([0.2, 0.3, 0.5]), np.array([[2, 0.5, 0], [0.5, 1, 0.25], [0, 0.25, 3]])
CHANCES = np.array([1e-6, 0.01, 0.33, 0.52, 0.8, 0.999])


def sample_values(family):
    return {
        part.name: VECTOR if part.is_vector else MATRIX if part.shape else SAMPLES.get(part.name, 3.25)
        for part in family.generic()[1]
    }


def sample(family):
    """A law of any family, from nothing but its declaration."""
    return Law(family.of(*family.generic()[1])).at(**sample_values(family))


@pytest.mark.parametrize("family", ALL, ids=lambda family: family.title)
def test_every_declaration(family):
    law = sample(family)
    if family.axes:
        peer = law.to_scipy()
        draws = peer.rvs(size=40_000, random_state=1)
        density = peer.logpmf if family.discrete else peer.logpdf
        assert_allclose(law.logpdf(draws[:2]), [density(point) for point in draws[:2]], rtol=1e-11)
        assert_allclose(law.mean(), draws.mean(axis=0), atol=0.03 * law.var().max() ** 0.5)
        spread = np.cov(draws.T) if family.over_vectors else draws.var(axis=0)
        assert_allclose(law.var(), spread, atol=0.1 * law.var().max())
        assert_allclose(law.entropy(), -law.logpdf(draws).mean(), atol=0.08)
        return
    if family.scipy:
        peer = law.to_scipy()
    else:
        from scipy.stats import rv_discrete

        peer = rv_discrete(values=([1, 2, 3], VECTOR))
    ends = [end for end in peer.support() if math.isfinite(end)]
    points = np.array([*peer.ppf(CHANCES), *ends, -2.5, 0.5, 40, np.nan])
    assert_allclose(law.pdf(points), peer.pmf(points) if family.discrete else peer.pdf(points), rtol=1e-11)
    assert_allclose(law.logpdf(points[:6]), np.log(law.pdf(points[:6])), rtol=1e-11)
    if family.mean:
        assert_allclose([law.mean(), law.var()], [peer.mean(), peer.var()], rtol=1e-11)
    assert list(law.pdf([-np.inf, np.inf])) == [0, 0]
    assert_allclose([law.median(), *law.support()], [peer.median(), *peer.support()], rtol=1e-9)
    assert_allclose(law.entropy(), peer.entropy(), rtol=1e-7)
    assert_allclose(law.logsf(points[:6]), np.log(law.sf(points[:6])), rtol=1e-9)
    assert_allclose(law.cdf(law.ppf(0.6)), np.mean(law.rvs(4000, seed=1) <= law.ppf(0.6)), atol=0.03)
    assert_allclose(law.cdf(points), peer.cdf(points), rtol=1e-9)
    if family.cdf is None:  # SciPy's upper tail is then 1 - cdf, so mpmath is the judge
        return
    assert_allclose(law.sf(points), peer.sf(np.floor(points) if family.discrete else points), rtol=1e-10)
    assert_allclose(law.ppf(CHANCES), peer.ppf(CHANCES), rtol=1e-9)
    assert_allclose(law.isf(np.tile(CHANCES, 3)), peer.isf(np.tile(CHANCES, 3)), rtol=1e-9)
    assert list(law.cdf([-np.inf, np.inf])) == [0, 1]


@pytest.mark.parametrize("family", [family for family in ALL if family.sampler], ids=lambda family: family.title)
def test_a_sampler_has_the_declared_moments(family):
    law, values = sample(family), sample_values(family).values()
    draws = family.sampler(np.random.default_rng(1), (2, 30_000), *map(np.asarray, values))
    draws = draws.reshape(60_000, *draws.shape[2:])
    assert_allclose(draws.mean(axis=0), law.mean(), atol=0.03 * np.max(law.var()) ** 0.5)
    assert_allclose(
        np.cov(draws.T) if family.over_vectors else draws.var(axis=0), law.var(), atol=0.1 * np.max(law.var())
    )


@pytest.mark.parametrize("p", [-0.5, 0.5])
def test_the_inverse_gaussian_draws(p):
    law = dv.GIG(p, 2, 5)
    draws = law.family.sampler(np.random.default_rng(1), (5000,), *map(np.asarray, (p, 2, 5)))
    assert stats.kstest(draws, law.to_scipy().cdf).pvalue > 0.001


@pytest.mark.parametrize("ends", [(0.5, np.inf), (-np.inf, 0.5), (-np.inf, np.inf), (30, np.inf)])
def test_a_normal_law_truncated_on_one_side(ends):
    law = dv.TruncatedNormal(1, sd=2, lower=ends[0], upper=ends[1])
    peer = stats.truncnorm((ends[0] - 1) / 2, (ends[1] - 1) / 2, 1, 2)
    points = peer.ppf([0.1, 0.6])
    for method in ("pdf", "cdf", "sf"):
        assert_allclose(getattr(law, method)(points), getattr(peer, method)(points), rtol=1e-9)
    assert_allclose([law.mean(), law.var(), law.to_scipy().mean()], [peer.mean(), peer.var(), peer.mean()], rtol=1e-6)


def test_a_bare_identity_or_zero_is_sized_to_fit():
    text = "MatrixNormal(Y | 0, rowcov=I, colcov=2*I)"
    y = np.arange(6.0).reshape(3, 2)
    assert_allclose(dv.evaluator(text, "matrix Y : n x q")(Y=y), stats.norm.pdf(y, scale=2**0.5).prod())


def t_tail(t, dof):
    """P(T < -t), by quadrature-free series in mpmath."""
    with mpmath.workdps(60):
        t, dof = mpmath.mpf(t), mpmath.mpf(dof)
        return mpmath.betainc(dof / 2, 0.5, 0, dof / (dof + t * t), regularized=True) / 2


@pytest.mark.parametrize(("t", "dof"), [(3e70, 4), (1e190, 0.02), (25, 400), (1e-7, 7), (6, 3e4)])
def test_student_t_in_the_far_tails(t, dof):
    law, tail = dv.StudentT(dof), float(t_tail(t, dof))
    assert_allclose([law.cdf(-t), law.sf(t), law.cdf([-t] * 20)[0]], tail, rtol=1e-12)
    root = law.ppf(tail)
    assert t_tail(-root * (1 + 1e-12), dof) < tail < t_tail(-root * (1 - 1e-12), dof)


def test_quantiles_where_scipy_fails():
    # With 2 degrees of freedom the quantile is (2p - 1)/sqrt(2p(1 - p)).
    chances = np.array([1e-280, 0.5 + 2**-40, 0.5, 1 - 2**-50] * 5)
    exact = (2 * chances - 1) / np.sqrt(2 * chances * (1 - chances))
    assert_allclose([dv.StudentT(2).ppf(p) for p in chances[:4]], exact[:4], rtol=1e-13)
    assert_allclose(dv.StudentT(3).cdf(dv.StudentT(3).ppf(np.full(20, 1e-250))), 1e-250, rtol=1e-12)


def test_a_huge_number_of_degrees_of_freedom_is_normal():
    assert_allclose(dv.StudentT(1e30).sf(30), float(mpmath.ncdf(-30)), rtol=1e-12)
    assert_allclose(dv.StudentT(1e30).interval(0.95), (-1.959963984540054, 1.959963984540054), rtol=1e-14)


def test_a_discrete_quantile_undoes_the_cdf():
    law, counts = dv.Poisson(6.5), np.arange(25)
    assert list(law.ppf(law.cdf(counts))) == list(counts)
    assert [law.ppf(law.cdf(k)) for k in (0, 3, 7, 20)] == [0, 3, 7, 20]


def test_the_ends_of_the_support():
    assert list(dv.Gamma([0.5, 1, 2], rate=3).pdf(0)) == [np.inf, 3, 0]
    assert dv.InvGamma(2, scale=1).logpdf(0) == -np.inf
    assert dv.Beta(1, 3).pdf(0) == 3
    assert dv.Exponential(rate=2).interval(1) == (0, np.inf)


def test_parameters_broadcast():
    law = dv.Normal([[0], [1]], sd=[1, 2, 4])
    assert law.cdf(0).shape == law.mean().shape == law.ppf(0.3).shape == (2, 3)
    assert_allclose(law.interval(math.erf(2**-0.5))[1], [[1, 2, 4], [2, 3, 5]])


def test_a_tiny_spread_is_not_squared():
    assert_allclose(dv.Normal(0, sd=1e-200).pdf(1e-200), 1e200 * math.exp(-0.5) / math.sqrt(2 * math.pi), rtol=1e-13)


def test_moments_that_diverge():
    assert_allclose(dv.StudentT([0.5, 1.5, 4]).var(), [np.nan, np.inf, 2])
    assert dv.Pareto(1, scale=2).mean() == np.inf


def test_symbolic_parameters():
    s = sympy.Symbol("s", positive=True)
    law = dv.Normal("m + 1", sd=s)
    assert law.parameters == {"mean": sympy.Symbol("m") + 1, "var": s**2}
    assert repr(law.at(m=2)) == "Normal(3, var=s**2)"
    assert law.at(m=2).at(s=3).var() == 9
    with pytest.raises(DerivantError, match=r"\.at\(s=\.\.\.\)"):
        law.at(m=2).pdf(0)


def test_parameters_that_are_formulas_in_matrices():
    (node,), context, _ = understand(["StudentT(n - 1, loc=y.T*y)"], "vector y : n")
    law = Law(node, context).at(y=[1, 2, 2, 0])
    assert (law.mean(), law.var()) == (9, 3)


def test_a_multivariate_normal():
    law = dv.Normal(0, cov=np.diag([1, 4]))
    assert law.pdf([1, 2]) == pytest.approx(math.exp(-1) / (4 * math.pi), rel=1e-13)
    assert list(law.std()) == [1, 2]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: dv.Normal(0, 3), r"Normal\(0, var=3\) or Normal\(0, sd=3\)"),
        (lambda: dv.Normal(0, sd=-2), "sd > 0"),
        (lambda: dv.Normal(0, sd="-2"), "-2 > 0"),
        (lambda: dv.TruncatedNormal(0, 1, 0, 2), r"TruncatedNormal\(0, var=1\)"),
        (lambda: dv.TruncatedNormal(0, sd=1, lower=np.inf), "cannot be oo"),
        (lambda: dv.Wishart(1, scale=np.eye(3)), "dof > d - 1"),
        (lambda: dv.StudentT(0), "dof > 0"),
        (lambda: dv.StudentT(math.inf), "finite"),
        (lambda: dv.Binomial(2.5, 0.5), "integer n"),
        (lambda: dv.Poisson(1, size=3), "size"),
        (lambda: dv.Poisson(1).ppf(1.5), "between 0 and 1"),
        (lambda: dv.Normal([0, 0], sd=[1, 2, 3]), "broadcast"),
        (lambda: dv.Normal([0, 0], cov=[[1, 2], [2, 1]]), "cov"),
        (lambda: dv.Dirichlet([1, 2]).cdf([0.5, 0.5]), "no distribution function"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(DerivantError, match=message):
        mistake()


def test_dirichlet_takes_its_limit_on_an_edge():
    edge = [0, 0.25, 0.75]
    assert_allclose(dv.Dirichlet([1, 2, 2]).pdf([edge, [-0.25, 0.5, 0.75]]), [24 * 0.25 * 0.75, 0], rtol=1e-12)
    assert [dv.Dirichlet([a, 2, 2]).logpdf(edge) for a in (0.5, 2)] == [np.inf, -np.inf]


def test_a_simplex_in_float32():
    point = np.array([0.6, 0.3, 0.1], dtype=np.float32)
    assert_allclose(dv.Dirichlet([2, 1, 1]).pdf(point), 6 * 0.6, rtol=1e-6)
    assert_allclose(dv.Categorical(point).mean(), 1.5, rtol=1e-6)
    with pytest.raises(DerivantError, match="nearly holds"):
        dv.Dirichlet([2, 1, 1]).pdf(point.tolist())


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_a_standard_deviation_whose_square_is_no_float(scale):
    laws = dv.Normal(0, sd=scale), dv.Gamma(4, scale=scale), dv.Uniform(0, scale), dv.StudentT(4, 0, scale)
    assert_allclose([law.std() / scale for law in laws], [1, 2, 12**-0.5, 2**0.5], rtol=1e-12)


def test_standard_deviations_of_vectors():
    assert_allclose(dv.Dirichlet([1, 1e200]).std(), [1e-200, 1e-200], rtol=1e-12)
    assert list(dv.StudentT(2, 0, shape=np.eye(2)).std()) == [np.inf, np.inf]


@pytest.mark.parametrize("count", [1, 20])
def test_a_discrete_quantile_is_the_least_count(count):
    with mpmath.workdps(50):
        least = int(mpmath.ceil(mpmath.log(0.25) / mpmath.log1p(-mpmath.mpf(3e-14))))
    assert dv.Geometric(3e-14).ppf([0.75] * count)[0] == dv.Geometric(3e-14).isf([0.25] * count)[0] == least
    assert list(dv.Binomial(2, 0.5).ppf([0.25, 0.25 + 1e-13] * count)[:2]) == [0, 1]


def test_quantiles_near_the_centre_keep_their_digits():
    chances = 0.5 + np.logspace(-12, -2, 20)
    assert_allclose(dv.StudentT(1).ppf(chances), np.tan(np.pi * (chances - 0.5)), rtol=1e-12)
    assert_allclose(dv.Uniform(-1, 1).interval(1e-20), (-1e-20, 1e-20), rtol=1e-12)


def test_ends_that_are_no_floats():
    start = 2**60 + 1
    assert list(dv.Uniform(start, start + 4).cdf([start - 1, start + 1, start + 5])) == [0, 0.25, 1]


def test_an_ill_conditioned_precision_is_not_inverted():
    r = 1 - 2.0**-30
    expected = math.log((1 - r) * (1 + r)) / 2 - math.log(2 * math.pi) - (1 + r)
    assert_allclose(dv.Normal(0, precision=np.array([[1, r], [r, 1]])).logpdf([1, 1]), expected, rtol=1e-12)
