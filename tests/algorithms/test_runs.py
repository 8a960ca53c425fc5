"""What must be true of any derived algorithm's run, and how a run fails."""

import functools
import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import special, stats

import derivant as dv
from derivant.algorithms import diagnostics, driver
from derivant.cli import main

MODELS = {
    "normal": "positive a, b; tau ~ Gamma(a, rate=b); mu ~ Normal(0, precision=tau); "
    "y[i] ~ Normal(mu, precision=tau) for i in 1..n; observe y",
    "counts": "positive a, b; rate ~ Gamma(a, rate=b); y[i] ~ Poisson(rate) for i in 1..n; observe y",
    "groups": "g[i] in 1..m for i in 1..n; tau ~ Gamma(3, rate=2); theta[j] ~ Normal(0, precision=tau) for j in 1..m; "
    "y[i] ~ Normal(theta[g[i]], var=1) for i in 1..n; observe y",
    "mixture": "positive vector alpha : K; w ~ Dirichlet(alpha); mu[k] ~ Normal(0, var=9) for k in 1..K; "
    "z[i] ~ Categorical(w) for i in 1..n; y[i] ~ Normal(mu[z[i]], var=1) for i in 1..n; observe y",
    "components": "simplex w : K; vector mu : K; positive vector v : K; z[i] ~ Categorical(w) for i in 1..n; "
    "y[i] ~ Normal(mu[z[i]], var=v[z[i]]) for i in 1..n; observe y",
}
RNG = np.random.default_rng(5)
Y = np.concatenate([RNG.normal(-4, 1, 90), RNG.normal(0, 1, 60), RNG.normal(5, 1, 150)])
START = {"w": [0.3, 0.3, 0.4], "mu": [-3.0, 1.0, 4.0], "v": [1.0, 1.0, 1.0]}


@functools.cache
def derived(name, method, *arguments):
    return getattr(dv.Model(MODELS[name].replace("; ", "\n")), method)(*arguments)


def em():
    return derived("components", "em", ("w", "mu", "v"))


def test_the_bound_is_the_evidence_when_the_factorisation_is_exact():
    y, a, b = np.array([2, 0, 5, 3]), 2.5, 0.8
    total = a + y.sum()
    evidence = (
        a * np.log(b) - total * np.log(b + 4) + special.gammaln([total, a]) @ [1, -1] - special.gammaln(y + 1).sum()
    )
    run = derived("counts", "variational").run({"y": y, "a": a, "b": b})
    assert run.converged and run.trace[-1] == pytest.approx(evidence, rel=1e-12)
    assert run.factor("rate") == pytest.approx({"shape": total, "rate": b + 4})


def test_a_uniform_prior_adds_nothing_to_the_bound():
    coin = dv.Model("p ~ Beta(1, 1)\ny[i] ~ Bernoulli(p) for i in 1..n\nobserve y").variational()
    assert coin.run({"y": [1, 1, 0]}).trace[-1] == pytest.approx(np.log(1 / 12))


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_rises_and_stays_below_the_evidence(seed):
    y, a, b = np.random.default_rng(seed).normal(seed, 2, 3 + seed), 1.5, 0.7
    evidence = stats.multivariate_t(shape=b / a * (np.eye(len(y)) + 1), df=2 * a).logpdf(y)
    trace = derived("normal", "variational").run({"y": y, "a": a, "b": b}, sweeps=30, tolerance=0, seed=seed).trace
    assert len(trace) == 30 and np.all(np.diff(trace) > -1e-12)
    assert evidence - 0.3 < trace[-1] < evidence
    joint = derived("normal", "variational", (("mu", "tau"),)).run({"y": y, "a": a, "b": b})
    assert joint.trace[-1] == pytest.approx(evidence, rel=1e-10)


def test_a_mixtures_bound_stays_below_the_sum_over_all_labellings():
    y, terms = np.array([-3.0, -2.5, 0.4, 2.0, 3.1]), []
    for z in np.ndindex((2,) * 5):
        members = np.eye(2)[list(z)]
        terms.append(
            special.betaln(*(1 + members.sum(0)))
            + stats.multivariate_normal(cov=np.eye(5) + 9 * members @ members.T).logpdf(y)
        )
    trace = derived("mixture", "variational").run({"y": y, "alpha": [1, 1]}).trace
    assert special.logsumexp(terms) - 2 < trace[-1] < special.logsumexp(terms)


def test_a_sweep_of_em_is_the_textbooks():
    w, mu, v = map(np.array, START.values())
    r = w * stats.norm.pdf(Y[:, None], mu, v**0.5)
    r /= r.sum(1, keepdims=True)
    w, mu = r.mean(0), Y @ r / r.sum(0)
    v = (r * (Y[:, None] - mu) ** 2).sum(0) / r.sum(0)
    run = em().run({"y": Y}, start=START, sweeps=1, tolerance=0)
    np.testing.assert_allclose([run.estimates[name] for name in START], [w, mu, v], rtol=1e-12)
    np.testing.assert_allclose(run.trace, [np.log(stats.norm.pdf(Y[:, None], mu, v**0.5) @ w).sum()], rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_good_start_is_found_at_any_scale(scale):
    run = em().run({"y": Y * scale, "K": 3})
    assert run.converged and np.sort(run.estimates["mu"]) / scale == pytest.approx([-4, 0, 5], abs=0.4)


def test_a_sampler_keeps_the_joint_distribution():
    """Geweke's test: sweeps from a draw of the model give a draw of the model."""
    rng, g, sampler, changes = np.random.default_rng(1), np.array([1, 1, 1, 2]), derived("groups", "gibbs"), []
    for seed in range(500):
        tau = rng.gamma(3, 1 / 2)
        theta = rng.normal(0, tau**-0.5, 3)
        y = rng.normal(theta[g - 1])
        run = sampler.run({"y": y, "g": g}, start={"tau": tau, "theta": theta}, draws=1, warmup=4, seed=seed)
        pairs = (tau, theta), (run.draws["tau"][0], run.draws["theta"][0])
        before, after = (np.array([np.log(t), t * m @ m, *m, (y - m[g - 1]) @ (y - m[g - 1])]) for t, m in pairs)
        changes.append(after - before)
    assert np.all(np.std(changes, axis=0) > 0.1) and stats.ttest_1samp(changes, 0).pvalue.min() > 1e-3


def test_chains_are_seeded_and_kept_apart():
    sampler, values = derived("mixture", "gibbs"), {"y": Y, "alpha": [1, 1, 1]}
    run, again = (sampler.run(values, draws=802, warmup=50, seed=3) for _ in range(2))
    assert run.draws["mu"].shape == (802, 3) and run.chains["z"].shape == (4, 200, 300)
    assert np.array_equal(run.draws["mu"], again.draws["mu"]) and not np.array_equal(*run.chains["mu"][:2])
    assert run.converged and run.mean("mu") == pytest.approx([-4, 0, 5], abs=0.4)
    assert [axes.get_ylabel() for axes in run.plot().axes][:2] == ["w[1]", "w[2]"]


def test_diagnostics_on_chains_whose_autocorrelation_is_known():
    noise, chains = np.random.default_rng(0).normal(size=(2, 4, 20_000))
    for t in range(1, 20_000):
        chains[:, t] = 0.8 * chains[:, t - 1] + 0.6 * noise[:, t]
    assert diagnostics.effective_size(chains) == pytest.approx(80_000 * 0.2 / 1.8, rel=0.1)
    assert diagnostics.r_hat(chains) < 1.005
    assert diagnostics.r_hat(chains + np.eye(4, 1)) > 1.05 and diagnostics.r_hat(chains * (1 + 3 * np.eye(4, 1))) > 1.05


def test_the_code_runs_alone_to_the_same_trace(tmp_path):
    (tmp_path / "mixture.py").write_text(em().code(start=START), encoding="utf-8")
    script = (
        "import sys, itertools, numpy as np, mixture\n"
        f"sweeps = mixture.sweeps(**{{name: np.array(value) for name, value in {START | {'y': Y.tolist()}}.items()}})\n"
        "print([float(objective) for objective, _ in itertools.islice(sweeps, 1, 6)])\n"
        "assert 'derivant' not in sys.modules"
    )
    output = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True).stdout
    assert json.loads(output) == list(em().run({"y": Y}, start=START, sweeps=5, tolerance=0).trace)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ({"y": [1, 2, np.nan], "K": 2}, {}, r"y\[3\] is nan"),
        ({"y": Y}, {}, "no array gives the size K"),
        ({"y": Y, "K": 2.5}, {}, "K is a size"),
        ({"y": Y, "K": 2, "mu": [0, 1]}, {}, "pass it in `start`"),
        ({"Y": Y, "K": 2}, {}, "unknown argument Y"),
        ({"y": Y}, {"start": START | {"v": [1, -1, 1]}}, r"v\[.\] > 0"),
        ({"y": Y}, {"start": START, "draws": 10}, "not draws"),
        ({"y": Y}, {"start": START, "sweeps": 0}, "sweeps must be"),
        ({"y": [*Y, 90]}, {"start": START | {"mu": [-4, 5, 90]}}, "collapsed"),
        ({"y": [*Y, *[0.1 + 90] * 3]}, {"start": START | {"mu": [-4, 5, 90]}}, "collapsed"),
        ({"y": Y}, {"start": START | {"mu": [-4, 5, 900]}}, "emptied"),
    ],
)
def test_failure_is_loud(values, options, message):
    with pytest.raises(dv.DerivantError, match=message):
        em().run(values, **options)


def test_a_label_out_of_range_is_named():
    with pytest.raises(dv.DomainError, match="g"):
        derived("groups", "gibbs").run({"y": [1, 2], "g": [0, 1], "m": 2})


def test_no_convergence_is_stated():
    with pytest.warns(UserWarning, match="had not converged after 2 sweeps"):
        run = em().run({"y": Y}, start=START, sweeps=2)
    assert not run.converged and "had not converged" in str(run)


def test_an_interruption_keeps_the_sweeps_so_far(monkeypatch):
    def interrupted(sweeps, _):
        yield from (sweep for _, sweep in zip(range(9), sweeps, strict=False))
        raise KeyboardInterrupt

    monkeypatch.setattr(driver, "_with_progress", interrupted)
    with pytest.warns(UserWarning, match="interrupted"):
        assert len(em().run({"y": Y}, start=START, tolerance=0).trace) == 9
        assert len(derived("counts", "gibbs").run({"y": [1], "a": 1, "b": 1}, warmup=0).draws["rate"]) == 9


def test_the_command(tmp_path, capsys):
    model, data, picture = (tmp_path / name for name in ("m.model", "d.csv", "trace.png"))
    model.write_text(MODELS["components"].replace("; ", "\n"))
    data.write_text("Y\n" + "\n".join(map(str, Y)))
    command = ["fit", str(model), "--data", str(data), "K=3", "--em", "w,mu,v"]
    assert main([*command, "--json", "--plot", str(picture)]) == 0
    assert sorted(json.loads(capsys.readouterr().out)["estimate"]["mu"]) == pytest.approx([-4, 0, 5], abs=0.4)
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert main([*command, "--sweeps", "1"]) == 1 and "had not converged" in capsys.readouterr().out
