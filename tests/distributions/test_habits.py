"""What a user of scipy.stats and pandas expects of a law."""

import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import derivant as dv

COV = np.array([[2, 0.5], [0.5, 1]])


@pytest.mark.parametrize(
    ("law", "method", "x", "exact"),
    [
        (dv.Normal(1, sd=2), "logcdf", -200, lambda: mpmath.log(mpmath.ncdf(-100.5))),
        (dv.Normal(1, sd=2), "logcdf", 41, lambda: -mpmath.ncdf(-20)),
        (dv.Normal(1, sd=2), "logsf", 2e9 + 1, lambda: mpmath.log(mpmath.ncdf(-(10**9)))),
        (dv.Gamma(3, rate=2), "logsf", 1000, lambda: mpmath.log(1 + 2000 + 2000**2 / 2) - 2000),
        (dv.Gamma(3, rate=2), "logcdf", 2.0**-900, lambda: -3 * 899 * mpmath.log(2) - mpmath.log(6)),
        (dv.Gumbel(0, 1), "logsf", 1e6, lambda: -1e6),
        (dv.StudentT(1), "logsf", 1e305, lambda: -mpmath.log(mpmath.pi * 1e305)),
        (dv.Poisson(4), "logsf", 900, lambda: mpmath.log(mpmath.gammainc(901, 0, 4, regularized=True))),
        (dv.Poisson(2000), "logcdf", 1, lambda: mpmath.log(2001) - 2000),
        (dv.Binomial(3000, 0.5), "logsf", 2998, lambda: mpmath.log(3001) - 3000 * mpmath.log(2)),
        (dv.BetaBinomial(999, 1, 1), "logcdf", 998, lambda: mpmath.log(mpmath.mpf(999) / 1000)),
        (dv.Categorical([1, 1e-30]), "logcdf", 1, lambda: -1e-30),
    ],
)
def test_log_tails(law, method, x, exact):
    with mpmath.workdps(40):
        expected = float(exact())
    assert_allclose([getattr(law, method)(x), *getattr(law, method)([x] * 300)], expected, rtol=1e-12)


def test_log_tails_outside_the_support():
    assert_array_equal(dv.Beta(2, 3).logcdf([-1, 0, 1, 2, np.nan]), [-np.inf, -np.inf, 0, 0, np.nan])
    assert_array_equal(dv.Binomial(3, 0.5).logsf([-0.5, 3, np.inf]), [0, -np.inf, -np.inf])


def test_draws_have_scipys_shapes_and_follow_the_seed():
    assert isinstance(dv.Normal(0, sd=1).rvs(), float)
    assert dv.Poisson(3).rvs(size=(2, 5)).dtype.kind == dv.Categorical([0.5, 0.5]).rvs(3).dtype.kind == "i"
    assert dv.Gamma([1, 2, 3], rate=1).rvs().shape == (3,)
    assert dv.Binomial([5, 9], 0.5).rvs((4, 2)).shape == (4, 2)
    assert dv.Wishart(4, scale=COV).rvs().shape == (2, 2)
    law = dv.Normal([0, 0], cov=COV)
    first = law.rvs(5, seed=3)
    assert first.shape == (5, 2)
    assert_array_equal(first, law.rvs(size=5, random_state=np.random.default_rng(3)))
    assert_array_equal(*(law.rvs(2, np.random.RandomState(1)) for _ in range(2)))
    assert not np.array_equal(law.rvs(5), law.rvs(5))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: dv.Poisson(3).rvs(2.5), "size is a whole number"),
        (lambda: dv.Poisson(3).rvs(-1), "size is a whole number"),
        (lambda: dv.Poisson([1, 2]).rvs(3), r"does not broadcast to the size \(3,\)"),
        (lambda: dv.Poisson(3).rvs(seed="a"), "a seed is"),
        (lambda: dv.Poisson(np.nan).rvs(), "NaN"),
        (lambda: dv.Geometric(0), "p > 0"),
        (lambda: dv.Binomial(3, 1.5), "p <= 1"),
        (lambda: dv.Categorical([-0.5, 1.5]), ">= 0"),
        (lambda: dv.Normal(0, sigma=2), "sigma= is written sd="),
        (lambda: dv.Normal(µ=0, sd=2), "is written mean="),
        (lambda: dv.Normal(loc=0, scale=2), "loc= is written mean="),
        (lambda: dv.Poisson(lam=2), "lam= is written rate="),
        (lambda: dv.StudentT(df=2), "df= is written dof="),
        (lambda: dv.Gamma(2, rte=2), "rte= is written rate="),
        (lambda: dv.Model("y ~ dnorm(0, 1)"), r"Normal\(mean, var=\.\.\. or sd="),
        (lambda: dv.Model("y ~ norm(0, 1)"), r"Normal\(mean, "),
        (lambda: dv.Model("y ~ gamma(2, 1)"), r"Gamma\(shape, rate="),
        (lambda: dv.Model("y ~ student_t(3, 0, 1)"), r"StudentT\(dof"),
        (lambda: dv.Model("y ~ Normal(0, sigma=1)"), "sigma= is written sd="),
        (lambda: dv.evaluator("dbinom(k, n, p)"), r"Binomial\(n, p\)"),
    ],
)
def test_mistakes_are_answered(mistake, message):
    with pytest.raises(dv.DerivantError, match=message):
        mistake()


@pytest.mark.parametrize(
    ("name", "ours"),
    [("norm", "Normal"), ("dnorm", "Normal"), ("Gaussian", "Normal"), ("chi2", "ChiSquared"), ("Poison", "Poisson")],
)
def test_another_librarys_name_is_answered_with_ours(name, ours):
    with pytest.raises(AttributeError, match=rf"{ours}\("):
        getattr(dv, name)


@pytest.mark.parametrize(
    ("law", "point"),
    [
        (dv.Binomial(7, 1), 7),
        (dv.Binomial(7, 0), 0),
        (dv.Bernoulli(1), 1),
        (dv.Poisson(0), 0),
        (dv.Geometric(1), 1),
        (dv.NegativeBinomial(2.5, 1), 0),
        (dv.Categorical([0, 1, 0]), 2),
        (dv.Binomial(7, "1 - q").at(q=0), 7),
    ],
    ids=str,
)
def test_a_law_that_is_sure_of_its_value(law, point):
    near = np.array([-1, 0, 0.5, 1]) + point
    assert list(law.pmf(near)) == [0, 1, 0, 0]
    assert list(law.cdf(near)) == [0, 1, 1, 1]
    assert list(law.logsf(near)) == [0, -np.inf, -np.inf, -np.inf]
    assert {*law.ppf([0, 0.3, 1]), *law.support(), law.median(), law.mean(), *law.rvs(5)} == {point}
    assert law.var() == law.entropy() == 0


def test_a_grid_of_parameters_with_its_ends():
    grid, counts = np.linspace(0, 1, 5), np.arange(-1, 6)[:, None]
    law, peer = dv.Binomial(4, grid), stats.binom(4, grid)
    for method in ("pmf", "cdf", "sf"):
        assert_allclose(getattr(law, method)(counts), getattr(peer, method)(counts), rtol=1e-13)
    assert_allclose([law.ppf(0.4), law.entropy(), law.var()], [peer.ppf(0.4), peer.entropy(), peer.var()])


def test_weights_of_zero():
    law = dv.Categorical([0.25, 0, 0.75, 0])
    assert list(law.pmf([1, 2, 3, 4])) == [0.25, 0, 0.75, 0]
    assert law.pmf(Fraction(1, 3)) == 0
    assert list(law.ppf([0.25, 0.25 + 1e-14, 0.26, 1])) == [1, 3, 3, 3]
    assert_allclose(law.entropy(), stats.entropy([1, 3]))
    counts = dv.Multinomial(3, [0.25, 0, 0.75])
    assert_allclose(counts.pmf([[1, 0, 2], [1, 1, 1], [1, 0, 1]]), [27 / 64, 0, 0])
    assert_allclose(counts.entropy(), stats.binom(3, 0.25).entropy())
    assert counts.logpmf([0, 3, 0]) == -np.inf
    assert dv.Multinomial(3, [0, 1]).pmf([0, 3]) == 1


def test_the_micro_sign_and_mu_name_one_argument():
    for written, passed in ("\u00b5\u03bc", "\u03bc\u00b5"):
        assert dv.evaluator(f"{written}*x")(x=3, **{passed: 2}) == 6
        assert dv.Normal(written, sd=1).at(**{passed: 2}).mean() == 2
    both = {"\u00b5": 5, "\u03bc": 2}
    assert dv.evaluator(" - ".join(both))(**both) == 3
    with pytest.raises(dv.DerivantError, match="micro sign"):
        dv.Model("\u03bc ~ Normal(0, sd=1)\ny ~ Normal(\u00b5, sd=1)")


def test_draws_from_an_ill_conditioned_posterior():
    year = 1e9 + np.arange(50.0)
    fit = dv.regress(np.column_stack([np.ones(50), year]), np.sin(np.arange(50) / 4))
    draws = fit.posterior_beta.rvs(4000, seed=0)
    assert_allclose(draws.std(axis=0), fit.standard_errors, rtol=0.1)
    assert_allclose(fit.posterior_beta.entropy(), -fit.posterior_beta.logpdf(draws).mean(), atol=0.1)


def test_the_law_of_a_plate():
    model = dv.Model("""
        rate[i] ~ Gamma(2, rate=1) for i in 1..n
        y[i] ~ Poisson(rate[i]) for i in 1..n
        observe y
    """)
    law, peer = model.posterior("rate").law.at(y=[0, 3, 9]), stats.gamma([2, 5, 11], scale=0.5)
    assert_allclose([law.median(), law.entropy(), law.logsf(2)], [peer.median(), peer.entropy(), peer.logsf(2)])
    assert_allclose(pickle.loads(pickle.dumps(law)).rvs(4000, seed=1).mean(axis=0), peer.mean(), rtol=0.05)
    model = dv.Model("""
        vector mu[i] : d for i in 1..n
        vector y[i] : d for i in 1..n
        mu[i] ~ Normal(0, cov=I) for i in 1..n
        y[i] ~ Normal(mu[i], cov=I) for i in 1..n
        observe y
    """)
    y = np.arange(6.0).reshape(3, 2)
    law = model.posterior("mu").law.at(y=y)
    assert_allclose(law.rvs(4000, seed=1).mean(axis=0), y / 2, atol=0.05)
    assert_allclose(law.entropy(), [math.log(math.pi * math.e)] * 3)


def test_a_law_pickles_after_use():
    for law, x in ((dv.Gamma([2, 3], rate=1), 1.5), (dv.Normal([0, 0], cov=COV), [1, 2]), (dv.Binomial(3, 1), 3)):
        before = law.logpdf(x)
        assert_array_equal(pickle.loads(pickle.dumps(law)).logpdf(x), before)
    assert pickle.loads(pickle.dumps(dv.Normal("m", sd=2))).at(m=1).mean() == 1


def test_labels_are_kept():
    x = pd.Series([0.25, 0.5], index=["a", "b"], name="dose")
    law = dv.Exponential(rate=2)
    pd.testing.assert_series_equal(law.sf(x), np.exp(-2 * x))
    pd.testing.assert_series_equal(law.interval(x)[1], -np.log((1 - x) / 2) / 2)
    pd.testing.assert_frame_equal(law.sf(frame := pd.DataFrame({"u": x, "v": 2 * x})), np.exp(-2 * frame))
    pd.testing.assert_series_equal(dv.Exponential(rate=x).mean(), 1 / x.rename(None))
    assert list(dv.Exponential(rate=x).cdf(1).index) == ["a", "b"]
    vectors = dv.Normal(frame.mean(), cov=COV)
    assert list(vectors.logpdf(frame).index) == ["a", "b"]
    assert list(vectors.mean().index) == list(vectors.var().columns) == ["u", "v"]


def test_the_entropy_of_counts_is_summed_however_wide():
    rate = 1e9
    assert_allclose(dv.Poisson(rate).entropy(), math.log(2 * math.pi * math.e * rate) / 2 - 1 / (12 * rate), rtol=1e-12)
    assert_allclose(dv.NegativeBinomial(1, 0.01).entropy(), stats.geom(0.01).entropy(), rtol=1e-12)


def test_a_truncated_normal_law_far_in_the_tail():
    """Beyond a, it is nearly a plus an exponential variable of rate a."""
    for law, side in (
        (dv.TruncatedNormal(0, sd=1, lower=1e4), 1),
        (dv.TruncatedNormal(0, sd=1, lower=-2e4, upper=-1e4), -1),
    ):
        assert_allclose([law.mean(), law.var()], [side * (1e4 + 1e-4 - 2e-12), 1e-8 - 6e-16], rtol=1e-12)
        assert_allclose([law.median(), law.entropy()], [side * (1e4 + math.log(2) / 1e4), 1 - math.log(1e4)], rtol=1e-8)
