"""Derived updates and objectives against textbook formulas that are written out here."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import digamma, gammaln, logsumexp, softmax

import derivant as dv
from derivant import catalog
from derivant.cli import main

RNG = np.random.default_rng(3)
Y = np.concatenate([RNG.normal(-2, 1, 12), RNG.normal(3, 0.5, 8)])
LABELS = np.repeat([1, 2], 10)
NORMAL = """
positive a, b, kappa
tau ~ Gamma(a, rate=b)
mu ~ Normal(m0, precision=kappa*tau)
y[i] ~ Normal(mu, precision=tau) for i in 1..n
observe y
"""


def sweeps(algorithm, values, count=1, **start):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warnings.warn", lambda *_, **__: None)
        return algorithm.run(values, start=start, sweeps=count, tolerance=0)


def test_an_exact_factorisation_gives_the_evidence_and_a_coarser_one_less():
    a, b, kappa, n = 2.0, 1.5, 0.5, len(Y)
    rate = b + (np.sum((Y - Y.mean()) ** 2) + kappa * n / (kappa + n) * (Y.mean() - 1) ** 2) / 2
    evidence = gammaln(a + n / 2) - gammaln(a) + a * np.log(b) - (a + n / 2) * np.log(rate)
    evidence += np.log(kappa / (kappa + n)) / 2 - n * np.log(2 * np.pi) / 2
    model, values = dv.Model(NORMAL), {"y": Y, "a": a, "b": b, "kappa": kappa, "m0": 1}
    exact = sweeps(model.variational(together=[["mu", "tau"]]), values)
    assert exact.trace[-1] == pytest.approx(evidence, rel=1e-12)
    assert exact.mean("tau") == pytest.approx((a + n / 2) / rate)
    assert evidence - 0.1 < sweeps(model.variational(), values, 20).trace[-1] < evidence - 1e-4


def test_one_variational_sweep_of_a_mixture():
    values = {"y": Y, "alpha": [1.0, 2.0], "a": 2.0, "b": 1.0, "v0": 9.0}
    run = sweeps(catalog.derive("mixture-variational"), values, z=LABELS, tau=[1.0, 2.0])
    r = np.eye(2)[LABELS - 1]
    counts = r.sum(0)
    alpha, v = values["alpha"] + counts, 1 / (1 / 9 + np.array([1, 2]) * counts)
    m = v * [1, 2] * (Y @ r)
    squares = (Y[:, None] - m) ** 2 + v
    a, b = 2 + counts / 2, 1 + (r * squares).sum(0) / 2
    log_w, log_tau = digamma(alpha) - digamma(alpha.sum()), digamma(a) - np.log(b)
    weights = log_w + (log_tau - a / b * squares - np.log(2 * np.pi)) / 2
    assert run.mean("mu") == pytest.approx(m)
    assert run.mean("tau") == pytest.approx(a / b)
    assert run.mean("z") == pytest.approx(softmax(weights, axis=1))
    priors = np.log(2) + log_w[1] + np.sum(log_tau - a / b) + np.sum(stats.norm.logpdf(m, 0, 3) - v / 18)
    entropies = stats.dirichlet(alpha).entropy() + np.sum(
        stats.norm(m, v**0.5).entropy() + stats.gamma(a, 0, 1 / b).entropy()
    )
    assert run.trace[-1] == pytest.approx(logsumexp(weights, axis=1).sum() + priors + entropies, rel=1e-12)


def test_one_em_sweep_of_a_mixture():
    def weights(w, mu, tau):
        return np.log(w) + stats.norm.logpdf(Y[:, None], mu, np.power(tau, -0.5))

    start = {"w": [0.4, 0.6], "mu": [-1.0, 1.0], "tau": [1.0, 0.5]}
    run = sweeps(catalog.derive("mixture-em"), {"y": Y}, **start)
    r = softmax(weights(**start), axis=1)
    mu = Y @ r / r.sum(0)
    new = {"w": r.mean(0), "mu": mu, "tau": r.sum(0) / (r * (Y[:, None] - mu) ** 2).sum(0)}
    for name, value in new.items():
        assert run.estimates[name] == pytest.approx(value)
    assert run.trace[-1] == pytest.approx(logsumexp(weights(**new), axis=1).sum(), rel=1e-12)


def test_em_gives_the_likelihood_of_principal_components_and_its_known_maximum():
    model = dv.Model("""
        matrix W : d x q
        positive s
        vector z[i] : q for i in 1..n
        z[i] ~ Normal(0, cov=I) for i in 1..n
        x[i] ~ Normal(W*z[i], cov=s*I) for i in 1..n
        observe x
    """)
    x = np.outer(Y, [1, 0.5, -1]) + RNG.normal(size=(len(Y), 3))
    run = sweeps(model.em(["s", "W"]), {"x": x}, 600, W=np.ones((3, 1)), s=1.0)
    w, s = run.estimates["W"], run.estimates["s"]
    assert run.trace[-1] == pytest.approx(stats.multivariate_normal(cov=w @ w.T + s * np.eye(3)).logpdf(x).sum())
    assert s == pytest.approx(np.linalg.eigvalsh(x.T @ x / len(x))[:2].mean(), rel=1e-5)


def test_a_probit_sampler_against_quadrature():
    model = dv.Model("""
        vector t : n
        b ~ Normal(0, var=1)
        u[i] ~ Normal(b*t[i], var=1) for i in 1..n
        y[i] = indicator(u[i] < 1) for i in 1..n
        observe y
    """)
    t, y, grid = np.array([1.0, -0.5, 2, 0.3]), np.array([0, 1, 0, 1]), np.linspace(-8, 8, 2001)
    density = stats.norm.pdf(grid) * stats.norm.cdf((2 * y - 1) * (1 - np.outer(grid, t))).prod(1)
    draws = model.gibbs().run({"t": t, "y": y}, draws=6000, seed=1).draws["b"]
    assert draws.mean() == pytest.approx(np.average(grid, weights=density), abs=0.06)


def test_em_gives_the_probit_likelihood():
    model = dv.Model("""
        vector t : n
        u[i] ~ Normal(b*t[i], var=1) for i in 1..n
        y[i] = indicator(u[i] > 1) for i in 1..n
        observe y
    """)
    t, y, grid = np.array([1.0, -0.5, 2, 0.3, 1.5]), np.array([1, 0, 1, 1, 0]), np.linspace(-3, 3, 60001)
    likelihood = stats.norm.logcdf((2 * y - 1) * (np.outer(grid, t) - 1)).sum(1)
    run = sweeps(em := model.em("b"), {"t": t, "y": y}, 100, b=0.0)
    assert run.estimates["b"] == pytest.approx(grid[likelihood.argmax()], abs=1e-4)
    assert run.trace[-1] == pytest.approx(likelihood.max())
    far = sweeps(em, {"t": t, "y": y}, 1, b=100.0)  # the last u is then 149 deviations into a tail
    ends = np.where(y, [[1], [np.inf]], [[-np.inf], [1]]) - 100 * t
    assert far.estimates["b"] == pytest.approx(t @ stats.truncnorm.mean(*ends, 100 * t) / (t @ t))


def test_em_gives_the_likelihood_of_factor_analysis():
    model = dv.Model("""
        matrix W : d x q
        positive vector psi : d
        vector z[i] : q for i in 1..n
        z[i] ~ Normal(0, cov=I) for i in 1..n
        x[i] ~ Normal(W*z[i], cov=diag(psi)) for i in 1..n
        observe x
    """)
    x = np.outer(Y, [1, 0.5, -1]) + np.random.default_rng(1).normal(size=(len(Y), 3))
    run = sweeps(model.em(["W", "psi"]), {"x": x}, W=np.ones((3, 1)), psi=np.ones(3))
    m = x.sum(1) / 4  # and the variance is 1/4
    w = x.T @ m / (m @ m + len(x) / 4)
    psi = (x**2).mean(0) - w * (x.T @ m) / len(x)
    assert run.estimates["psi"] == pytest.approx(psi)
    assert run.trace[-1] == pytest.approx(stats.multivariate_normal(cov=np.outer(w, w) + np.diag(psi)).logpdf(x).sum())


def test_a_factor_for_a_switch_is_exact_when_it_is_alone():
    model = dv.Model("z[i] ~ Bernoulli(1/4) for i in 1..n\ny[i] ~ Normal(3*z[i], var=4) for i in 1..n\nobserve y")
    off, on = 0.75 * stats.norm.pdf(Y, 0, 2), 0.25 * stats.norm.pdf(Y, 3, 2)
    run = sweeps(model.variational(), {"y": Y})
    assert run.mean("z") == pytest.approx(on / (on + off))
    assert run.trace[-1] == pytest.approx(np.log(on + off).sum())


def test_a_mean_that_does_not_exist_is_no_number():
    model = dv.Model("positive a\ns ~ InvGamma(a, scale=1)\ny ~ Normal(0, var=s)\nobserve y").variational()
    assert sweeps(model, {"a": 1.5, "y": 2.0}).mean("s") == pytest.approx(3)
    with np.errstate(all="ignore"):
        assert np.isnan(sweeps(model, {"a": 0.25, "y": 2.0}).mean("s"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b ~ Normal(0, var=1)\ny ~ Bernoulli(sigmoid(b))", r"for b: the term .*sigmoid\(b\).* is in the way"),
        ("a ~ Gamma(1, rate=1)\ny ~ Gamma(a, rate=1)", r"for a: the term -loggamma\(a\) is in the way"),
        ("t ~ Gamma(2, rate=1)\ny ~ Uniform(0, t)", "confines t"),
        ("t > 0\nprior t : 1/t**3\ny ~ Exponential(rate=t)", "t has a gamma kernel, which is a density only if"),
    ],
)
def test_a_refusal_names_the_variable_and_the_term(text, message):
    with pytest.raises(dv.NotDerivedError, match=message):
        dv.Model(f"{text}\nobserve y").gibbs()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.em("sigma"), "'sigma' cannot be estimated"),
        (lambda model: model.em("n"), "'n' cannot be estimated"),
        (lambda model: model.em([]), "name the parameters"),
        (lambda model: model.em("mu, tau"), "no latent variable"),
        (lambda model: model.variational([["mu", "y"]]), "y has no factor"),
        (lambda model: model.variational([["mu", "tau"], ["tau", "mu"]]), "mu is in two groups"),
        (lambda model: model.variational(["mu", "tau"]), "two variables or more"),
    ],
)
def test_a_question_that_makes_no_sense(ask, message):
    with pytest.raises(dv.DerivantError, match=message):
        ask(dv.Model(NORMAL))


def test_the_command_writes_the_page(tmp_path, capsys):
    (path := tmp_path / "normal.model").write_text(NORMAL)
    assert main(["derive", str(path), "--gibbs"]) == 0
    assert "τ ∼ Gamma(a_τ, b_τ)" in capsys.readouterr().out
    assert main(["derive", str(path), "--gibbs", "--evidence"]) == 2
