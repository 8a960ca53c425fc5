"""Textbook models, checked against their joint density as scipy.stats gives it.

Bayes' rule says that log joint - log posterior is the log evidence, whatever the value of the latent variables.
Since each posterior is a normalised law, agreement at two values checks the posterior and the evidence at once.
"""

import numpy as np
import pytest
from scipy import integrate, stats

import derivant as dv
from derivant.errors import DomainError, NotationError, NotDerivedError, ShapeError

RANDOM = np.random.default_rng(11)
Y, X, WIDE = np.array([1.3, 0.4, 2.2, 1.7, 0.9]), RANDOM.normal(size=(5, 2)), RANDOM.normal(size=(5, 7))
COUNTS, T = np.array([2, 1, 5, 3, 1]), np.array([0.5, 1.0, 2.0, 1.5, 0.8])
GRAM = WIDE @ WIDE.T
norm, gamma, inverse_gamma, multi = (
    stats.norm.logpdf,
    stats.gamma.logpdf,
    stats.invgamma.logpdf,
    stats.multivariate_normal.logpdf,
)

# name: the model, its data and constants, two values of the latent variables, and the log joint density
MODELS = {
    "known mean": (
        "positive nu0, s0\nv ~ InvGamma(nu0/2, scale=nu0*s0**2/2)\nx[j] ~ Normal(m, var=v) for j in 1..N\nobserve x",
        {"x": Y, "nu0": 3, "s0": 0.7, "m": 1},
        [{"v": 0.4}, {"v": 2}],
        lambda v: inverse_gamma(v, 1.5, scale=0.735) + norm(Y, 1, v**0.5).sum(),
    ),
    "by deviation": (
        "positive sigma, tau\ntheta ~ Normal(mu, sd=tau)\ny ~ Normal(2*theta + 1, sd=sigma)\nobserve y",
        {"y": 0.3, "mu": 1, "sigma": 0.5, "tau": 2},
        [{"theta": 0.1}, {"theta": -1}],
        lambda theta: norm(theta, 1, 2) + norm(0.3, 2 * theta + 1, 0.5),
    ),
    "unequal variances": (
        "positive vector v : J\nmu ~ Normal(0, precision=1/4)\ny[j] ~ Normal(mu, var=v[j]) for j in 1..J\nobserve y",
        {"y": Y, "v": T},
        [{"mu": 1}, {"mu": 0}],
        lambda mu: norm(mu, 0, 2) + norm(Y, mu, T**0.5).sum(),
    ),
    "two samples": (
        "mu ~ Normal(0, var=1)\nx[i] ~ Normal(mu, var=2) for i in 1..n\n"
        "y[j] ~ Normal(3*mu, var=1) for j in 1..m\nobserve x, y",
        {"x": Y, "y": T[:3]},
        [{"mu": 0.5}, {"mu": 0}],
        lambda mu: norm(mu) + norm(Y, mu, 2**0.5).sum() + norm(T[:3], 3 * mu).sum(),
    ),
    "log-normal": (
        "v ~ InvGamma(2, scale=3)\nmu ~ Normal(0, var=v/2)\ny[i] ~ LogNormal(mu, var=v) for i in 1..n\nobserve y",
        {"y": Y},
        [{"mu": 0.2, "v": 0.5}, {"mu": -1, "v": 2}],
        lambda mu, v: (
            inverse_gamma(v, 2, scale=3)
            + norm(mu, 0, (v / 2) ** 0.5)
            + stats.lognorm.logpdf(Y, v**0.5, scale=np.exp(mu)).sum()
        ),
    ),
    "scalar coefficients": (
        "vector x : n\nb0 ~ Normal(0, var=4)\nb1 ~ Normal(1, var=1)\n"
        "y[i] ~ Normal(b0 + b1*x[i], var=1/2) for i in 1..n\nobserve y",
        {"y": Y, "x": T},
        [{"b0": 0.2, "b1": 1}, {"b0": 1, "b1": -0.3}],
        lambda b0, b1: norm(b0, 0, 2) + norm(b1, 1) + norm(Y, b0 + b1 * T, 0.5**0.5).sum(),
    ),
    "ridge with p > n": (
        "matrix Phi : n x p\nvector w : p\npositive alpha, beta\nw ~ Normal(0, precision=alpha*I)\n"
        "t ~ Normal(Phi*w, precision=beta*I)\nobserve t",
        {"t": Y, "Phi": WIDE, "alpha": 2, "beta": 4},
        [{"w": np.zeros(7)}, {"w": WIDE[0]}],
        lambda w: norm(w, 0, 0.5**0.5).sum() + norm(Y, WIDE @ w, 0.5).sum(),
    ),
    "g-prior": (
        "matrix X : n x p\nn > p\nfull rank X\ng > 0\nphi ~ Gamma(1, rate=2)\n"
        "b ~ Normal(0, cov=g/phi*inv(X.T*X))\ny ~ Normal(X*b, precision=phi*I)\nobserve y",
        {"y": Y, "X": X, "g": 5},
        [{"b": X[0], "phi": 0.5}, {"b": X[1], "phi": 2}],
        lambda b, phi: (
            gamma(phi, 1, scale=0.5)
            + multi(b, [0, 0], 5 / phi * np.linalg.inv(X.T @ X))
            + norm(Y, X @ b, phi**-0.5).sum()
        ),
    ),
    "Gaussian process": (
        "spd K : n\nsigma > 0\nf ~ Normal(0, cov=K)\ny ~ Normal(f, cov=sigma**2*I)\nobserve y",
        {"y": Y, "K": GRAM, "sigma": 0.3},
        [{"f": Y}, {"f": T}],
        lambda f: multi(f, np.zeros(5), GRAM) + norm(Y, f, 0.3).sum(),
    ),
    "state space": (
        "x1 ~ Normal(0, var=2)\nx2 ~ Normal(a*x1, var=1/2)\nx3 ~ Normal(a*x2, var=1/2)\n"
        "y1 ~ Normal(x1, var=1)\ny3 ~ Normal(x3, var=1)\nobserve y1, y3",
        {"y1": 0.5, "y3": -1, "a": 0.9},
        [{"x1": 0.1, "x2": 0.2, "x3": -0.5}, {"x1": 1, "x2": -1, "x3": 0}],
        lambda x1, x2, x3: (
            norm(x1, 0, 2**0.5) + norm([x2, x3], [0.9 * x1, 0.9 * x2], 0.5**0.5).sum() + norm([0.5, -1], [x1, x3]).sum()
        ),
    ),
    "hierarchical means": (
        "mu ~ Normal(0, var=9)\ntheta[j] ~ Normal(mu, var=2) for j in 1..J\n"
        "y[j] ~ Normal(theta[j], var=1) for j in 1..J\nobserve y",
        {"y": Y},
        [{"theta": T, "mu": 1}, {"theta": Y, "mu": 0}],
        lambda theta, mu: norm(mu, 0, 3) + norm(theta, mu, 2**0.5).sum() + norm(Y, theta).sum(),
    ),
    "exposures": (
        "positive vector t : n\nrate ~ Gamma(2, scale=3)\nk[i] ~ Poisson(rate*t[i]) for i in 1..n\nobserve k",
        {"k": COUNTS, "t": T},
        [{"rate": 1}, {"rate": 2.5}],
        lambda rate: gamma(rate, 2, scale=3) + stats.poisson.logpmf(COUNTS, rate * T).sum(),
    ),
    "gamma data": (
        "c > 0\nr ~ Gamma(2, rate=1)\ny[i] ~ Gamma(c, rate=r) for i in 1..n\nobserve y",
        {"y": Y, "c": 2.5},
        [{"r": 1}, {"r": 2.5}],
        lambda r: gamma(r, 2) + gamma(Y, 2.5, scale=1 / r).sum(),
    ),
    "exponential by its mean": (
        "theta ~ InvGamma(3, scale=2)\ny[i] ~ Exponential(scale=theta) for i in 1..n\nobserve y",
        {"y": Y},
        [{"theta": 1}, {"theta": 0.3}],
        lambda theta: inverse_gamma(theta, 3, scale=2) + stats.expon.logpdf(Y, scale=theta).sum(),
    ),
    "Bernoulli": (
        "q ~ Beta(1/2, 1/2)\nz[i] ~ Bernoulli(1 - q) for i in 1..n\nobserve z",
        {"z": COUNTS % 2},
        [{"q": 0.3}, {"q": 0.8}],
        lambda q: stats.beta.logpdf(q, 0.5, 0.5) + stats.bernoulli.logpmf(COUNTS % 2, 1 - q).sum(),
    ),
    "binomial groups": (
        "positive integer vector m : G\nq ~ Uniform(0, 1)\nk[g] ~ Binomial(m[g], q) for g in 1..G\nobserve k",
        {"k": COUNTS, "m": COUNTS + 2},
        [{"q": 0.3}, {"q": 0.8}],
        lambda q: stats.binom.logpmf(COUNTS, COUNTS + 2, q).sum(),
    ),
    "geometric": (
        "q ~ Beta(2, 3)\nk[i] ~ Geometric(q) for i in 1..n\nobserve k",
        {"k": COUNTS},
        [{"q": 0.3}, {"q": 0.8}],
        lambda q: stats.beta.logpdf(q, 2, 3) + stats.geom.logpmf(COUNTS, q).sum(),
    ),
    "Pareto and uniform": (
        "positive a, c\ntheta ~ Pareto(a, scale=c)\ny[i] ~ Uniform(0, theta) for i in 1..n\nobserve y",
        {"y": Y, "a": 2, "c": 1},
        [{"theta": 2.5}, {"theta": 4}],
        lambda theta: stats.pareto.logpdf(theta, 2) - 5 * np.log(theta),
    ),
    "Pareto index": (
        "alpha ~ Gamma(2, rate=1)\ny[i] ~ Pareto(alpha, scale=1/4) for i in 1..n\nobserve y",
        {"y": Y},
        [{"alpha": 0.5}, {"alpha": 2}],
        lambda alpha: gamma(alpha, 2) + stats.pareto.logpdf(Y, alpha, scale=0.25).sum(),
    ),
    "Dirichlet": (
        "positive vector alpha : K\ntheta ~ Dirichlet(alpha)\nz[i] ~ Categorical(theta) for i in 1..n\nobserve z",
        {"z": [1, 3, 3, 2, 3], "alpha": [0.5, 1, 2]},
        [{"theta": np.array([0.25, 0.25, 0.5])}, {"theta": np.array([0.125, 0.5, 0.375])}],
        lambda theta: stats.dirichlet.logpdf(theta, [0.5, 1, 2]) + np.log(theta) @ [1, 1, 3],
    ),
    "thinning": (
        "N ~ Poisson(6)\nk ~ Binomial(N, 1/3)\nobserve k",
        {"k": 2},
        [{"N": 2}, {"N": 7}],
        lambda N: stats.poisson.logpmf(N, 6) + stats.binom.logpmf(2, N, 1 / 3),
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_bayes_rule(name):
    text, data, points, log_joint = MODELS[name]
    model = dv.Model(text)
    posterior, evidence = model.posterior(list(points[0])), model.evidence()
    assert posterior.status == evidence.status == "proved"
    for point in points:
        total = posterior.evaluator(log=True)(**data, **point) + evidence.evaluator(log=True)(**data)
        assert total == pytest.approx(log_joint(**point), rel=1e-10)


@pytest.mark.parametrize(
    ("name", "line", "law", "at", "likelihood", "span"),
    [
        ("known mean", "z ~ Normal(m, var=v)", "StudentT", 0.2, lambda v: stats.norm.pdf(0.2, 1, v**0.5), (0, np.inf)),
        ("exposures", "z ~ Poisson(2*rate)", "NegativeBinomial", 3, lambda r: stats.poisson.pmf(3, 2 * r), (0, 30)),
        (
            "exponential by its mean",
            "z ~ Exponential(scale=theta)",
            "Lomax",
            2,
            lambda t: np.exp(-2 / t) / t,
            (0, np.inf),
        ),
        ("gamma data", "z ~ Gamma(c, rate=r)", "BetaPrime", 2, lambda r: stats.gamma.pdf(2, 2.5, scale=1 / r), (0, 30)),
        ("binomial groups", "z ~ Binomial(4, q)", "BetaBinomial", 3, lambda q: stats.binom.pmf(3, 4, q), (0, 1)),
        ("Bernoulli", "z2 ~ Bernoulli(q)", "Bernoulli", 1, lambda q: q, (0, 1)),
        ("Pareto and uniform", "z ~ Uniform(0, theta)", None, 3, lambda theta: 1 / theta, (3, np.inf)),
    ],
)
def test_predictive_against_quadrature(name, line, law, at, likelihood, span):
    text, data, _, log_joint = MODELS[name]
    model, target = dv.Model(f"{text}\n{line}"), line.split()[0]
    predictive = model.predictive(target)
    expected = integrate.quad(lambda x: np.exp(log_joint(x)) * likelihood(x), *span, epsabs=0)[0]
    assert (predictive.law and predictive.law.name) == law
    assert predictive.evaluator()(**data, **{target: at}) * model.evidence().evaluator()(**data) == pytest.approx(
        expected, rel=1e-7
    )


def test_reference_prior_by_deviation_gives_students_t():
    model = dv.Model(
        "sigma > 0\nn > 1\nprior mu, sigma : 1/sigma\ny[i] ~ Normal(mu, sd=sigma) for i in 1..n\nobserve y"
    )
    assert model.posterior("mu").evaluator()(y=Y, mu=1) == pytest.approx(stats.t.pdf(1, 4, Y.mean(), stats.sem(Y)))
    assert model.posterior("sigma").evaluator()(y=Y, sigma=0.8) == pytest.approx(
        1.6 * stats.invgamma.pdf(0.64, 2, scale=2.5 * Y.var())
    )


def test_a_density_is_zero_outside_its_support():
    text, data, *_ = MODELS["Pareto and uniform"]
    assert dv.Model(text).posterior("theta").evaluator()(**data, theta=2) == 0


def test_a_chain_of_twenty_agrees_with_the_joint_normal():
    lines = ["x1 ~ Normal(0, var=1)", *(f"x{k} ~ Normal(x{k - 1}, var=q)" for k in range(2, 21))]
    model = dv.Model("\n".join(["q > 0", *lines, "y ~ Normal(x20, var=1)", "observe y"]))
    total = 2 + 19 * 0.5
    assert model.posterior("x1").evaluator()(y=3, q=0.5, x1=0) == pytest.approx(
        stats.norm.pdf(0, 3 / total, (1 - 1 / total) ** 0.5)
    )


SEMI_CONJUGATE = (
    "mu ~ Normal(0, var=1)\ntau ~ Gamma(2, rate=1)\ny[i] ~ Normal(mu, precision=tau) for i in 1..n\nobserve y"
)


def test_full_conditionals_exist_where_the_marginal_does_not():
    model = dv.Model(SEMI_CONJUGATE)
    with pytest.raises(NotDerivedError, match=r"no closed form for tau: its kernel is .* because of"):
        model.posterior("mu")
    found = model.posterior("tau", given=["mu"]).evaluator()(y=Y, mu=1, tau=2)
    assert found == pytest.approx(stats.gamma.pdf(2, 4.5, scale=1 / (1 + np.sum((Y - 1) ** 2) / 2)))
    assert set(model.everything().results) == {"mu_given_tau", "tau_given_mu"}


def test_abbreviations_avoid_the_users_names():
    model = dv.Model(
        "positive a_n, b_n\nr ~ Gamma(a_n, rate=b_n)\ny[i] ~ Exponential(rate=r*y_bar**2 + 0) for i in 1..n\n"
        "y_bar > 0\nobserve y"
    )
    found = model.posterior("r").evaluator()(y=Y, a_n=2, b_n=1, y_bar=2, r=0.3)
    assert found == pytest.approx(stats.gamma.pdf(0.3, 7, scale=1 / (1 + 4 * Y.sum())))


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("y ~ Normal(0, var=v)", DomainError, "line 1: .* only if v > 0"),
        ("w ~ Normal(0, var=1)\ny ~ Normal(0, var=w)", DomainError, "line 2"),
        ("a ~ Normal(b, var=1)\nb ~ Normal(a, var=1)", NotationError, "cycle"),
        ("matrix X : n x p\nvector b : n\ny ~ Normal(X*b, cov=I)", ShapeError, "line 3: .*n x p.*n x 1"),
        ("y ~ Normal(0, 3)", NotationError, "var=3.*sd=3"),
        ("y ~ Normal(0, var=1)\nobserve z", NotationError, "line 2: z is observed"),
        ("positive m\nm ~ Normal(0, var=1)", DomainError, "truncated"),
        ("prior m : m\ny ~ Normal(m, var=1)", DomainError, "may be negative"),
        ("", NotationError, "no random variable"),
    ],
)
def test_bad_models_are_refused_with_the_cause(text, error, message):
    with pytest.raises(error, match=message):
        dv.Model(text)


def test_improper_answers_are_refused():
    text = "positive s\nprior mu, s : 1/s\ny[i] ~ Normal(mu, var=s) for i in 1..n\nobserve y"
    with pytest.raises(NotDerivedError, match=r"improper.*n > 1"):
        dv.Model(text).posterior("s")
    with pytest.raises(NotDerivedError, match="evidence is not defined"):
        dv.Model(text + "\nn > 1").evidence()
    with pytest.raises(NotDerivedError, match="improper"):
        dv.Model("prior a, b : 1\ny ~ Normal(a + b, var=1)\nobserve y").posterior("a")


def test_meta_analysis_weighs_each_study_by_its_total_variance():
    model = dv.Model("""
        positive vector se : K
        positive tau
        prior mu : 1
        theta[k] ~ Normal(mu, sd=tau) for k in 1..K
        y[k] ~ Normal(theta[k], sd=se[k]) for k in 1..K
        observe y
    """)
    weights = 1 / (T**2 + 0.7**2)
    wanted = norm(0.3, weights @ Y / weights.sum(), weights.sum() ** -0.5)
    assert np.log(model.posterior("mu").evaluator()(mu=0.3, y=Y, se=T, tau=0.7)) == pytest.approx(wanted)
    precision = np.diag(T**-2.0) + (np.eye(len(Y)) - 1 / len(Y)) / 0.7**2
    means = model.posterior("theta").law.at(y=Y, se=T, tau=0.7).mean()
    assert means == pytest.approx(np.linalg.solve(precision, Y / T**2))


def test_a_model_without_data_says_so():
    with pytest.raises(dv.DerivantError, match="observe"):
        dv.Model("x ~ Normal(0, var=1)\ny ~ Normal(x, var=1)").evidence()
