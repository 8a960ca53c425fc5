"""Derived algorithms beside scikit-learn's: the time to derive each, and the time of 20 sweeps, checks included."""

import time
import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import BayesianRidge
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

import derivant as dv

RNG = np.random.default_rng(0)
SIZES = [(50, 2, 2), (5_000, 10, 4), (50_000, 3, 10), (1_000_000, 2, 3)]
LABELLED = "z[i] ~ Categorical(w) for i in 1..n\nx[i] ~ Normal(mu[z[i]], {}=S[z[i]]) for i in 1..n\nobserve x"
COMPONENTS = f"""
simplex w : K
vector mu[k] : d for k in 1..K
spd S[k] : d for k in 1..K
{LABELLED.format("cov")}"""
WITH_PRIORS = f"""
positive vector alpha : K
spd W : d
w ~ Dirichlet(alpha)
S[k] ~ Wishart(d + 1, scale=W) for k in 1..K
mu[k] ~ Normal(0, precision=S[k]) for k in 1..K
{LABELLED.format("precision")}"""
REGRESSION = """
matrix X : n x d
vector b : d
alpha ~ Gamma(1, rate=1)
tau ~ Gamma(1, rate=1)
b ~ Normal(0, precision=alpha*I)
y ~ Normal(X*b, precision=tau*I)
observe y"""


def least_seconds(work):
    seconds = []
    while len(seconds) < 5 and sum(seconds) < 2:
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def derived(title, text, method, **options):
    start = time.perf_counter()
    algorithm = getattr(dv.Model(text), method)(**options)
    return f"{title} | {time.perf_counter() - start:.1f}", algorithm


def main():
    warnings.simplefilter("ignore")
    em = derived("mixture, EM", COMPONENTS, "em", estimate=["w", "mu", "S"])
    bayes = derived("mixture, variational", WITH_PRIORS, "variational", together=[["mu", "S"]])
    gibbs = derived("mixture, Gibbs", WITH_PRIORS, "gibbs")
    ridge = derived("regression, variational", REGRESSION, "variational")
    print("| algorithm | deriving (s) | n, d, K | derivant (ms) | scikit-learn (ms) |\n|---|--:|---|--:|--:|")
    for n, d, count in SIZES:
        centres, z = 3 * RNG.normal(size=(count, d)), RNG.integers(count, size=n)
        x = centres[z] + RNG.normal(size=(n, d))
        y = x.sum(axis=1) + RNG.normal(size=n)
        start = {"w": np.full(count, 1 / count), "mu": centres, "S": np.array([np.eye(d)] * count)}
        priors, labels = {"x": x, "alpha": np.ones(count), "W": np.eye(d)}, {"z": z + 1}
        twenty, peer = {"sweeps": 20, "tolerance": 0}, {"max_iter": 20, "tol": 0, "init_params": "random"}
        for (title, algorithm), values, options, other in [
            (em, {"x": x}, twenty | {"start": start}, partial(GaussianMixture(count, **peer).fit, x)),
            (
                bayes,
                priors,
                twenty | {"start": labels},
                partial(BayesianGaussianMixture(n_components=count, **peer).fit, x),
            ),
            (gibbs, priors, {"start": labels, "draws": 20, "warmup": 0, "chains": 1, "keep": ["mu"]}, None),
            (ridge, {"X": x, "y": y}, twenty, partial(BayesianRidge(max_iter=20, tol=1e-300).fit, x, y)),
        ]:
            ours = least_seconds(partial(algorithm.run, values, **options))
            theirs = f"{1000 * least_seconds(other):,.0f}" if other else ""
            print(f"| {title} | {n:,}, {d}, {count} | {1000 * ours:,.0f} | {theirs} |", flush=True)


if __name__ == "__main__":
    main()
