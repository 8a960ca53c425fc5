"""Random models with plates, labels and matrix laws, against Bayes' rule. See test_random_models for the settings.

A full conditional must change between two points just as the joint density does, which scipy.stats gives term by term.
That leaves its constant, which is right if it is the density of a named law.
"""

import os
import random

import numpy as np
import pytest
from scipy import stats

import derivant as dv

CASES = int(os.environ.get("DERIVANT_CASES", "8"))
SEED = int(os.environ.get("DERIVANT_SEED", "0"))
K, N, D = 3, 5, 2
PSI = np.array([[2, 0.5], [0.5, 1]])

# A parameter's law as text, and in scipy.stats.
REAL, POSITIVE = ("Normal(1, var=2)", stats.norm(1, 2**0.5)), ("Gamma(3, rate=2)", stats.gamma(3, scale=0.5))
VARIANCE, CHANCE = ("InvGamma(3, scale=2)", stats.invgamma(3, scale=2)), ("Beta(2, 3)", stats.beta(2, 3))
SWITCH = ("Bernoulli(2/5)", stats.bernoulli(0.4))
VECTOR = ("Normal(0, cov=Psi)", stats.multivariate_normal(cov=PSI))
COVARIANCE = ("InvWishart(d + 2, scale=Psi)", stats.invwishart(D + 2, PSI))
PRECISION = ("Wishart(d + 2, scale=Psi)", stats.wishart(D + 2, PSI))
LIKELIHOODS = [
    ("Normal({}, precision={})", [REAL, POSITIVE], lambda m, t: stats.norm(m, t**-0.5)),
    ("Normal(2*{} - 1, var={})", [REAL, VARIANCE], lambda m, v: stats.norm(2 * m - 1, v**0.5)),
    ("Normal({}, cov={})", [VECTOR, COVARIANCE], stats.multivariate_normal),
    ("Normal({}, precision={})", [VECTOR, PRECISION], lambda m, p: stats.multivariate_normal(m, np.linalg.inv(p))),
    ("Poisson({}*{})", [POSITIVE, POSITIVE], lambda a, b: stats.poisson(a * b)),
    ("Exponential(rate={})", [POSITIVE], lambda a: stats.expon(scale=1 / a)),
    ("Binomial(4, {})", [CHANCE], lambda p: stats.binom(4, p)),
    ("Normal({}, var=1 + 8*{})", [REAL, SWITCH], lambda m, b: stats.norm(m, (1 + 8 * b) ** 0.5)),
]
PLACES = {
    "": "",
    "[z[i]]": "[k] ~ {} for k in 1..K",
    "[i]": "[i] ~ {} for i in 1..n",
}  # shared, by label, or each's own


def log_density(law, x):
    return (law.logpmf if hasattr(law, "logpmf") else law.logpdf)(x)


@pytest.mark.parametrize("number", range(CASES))
def test_a_full_conditional_agrees_with_bayes_rule(number):
    chance, rng = random.Random(f"{SEED} {number}"), np.random.default_rng([SEED, number])
    text, priors, likelihood = LIKELIHOODS[number % len(LIKELIHOODS)]
    parameters = {name: (*prior, chance.choice(list(PLACES))) for name, prior in zip("ab", priors, strict=False)}
    lines = ["spd Psi : d", "positive vector alpha : K", "w ~ Dirichlet(alpha)", "observe y"]
    lines += ["z[i] ~ Categorical(w) for i in 1..n"]
    lines += [name + (PLACES[place] or " ~ {}").format(law) for name, (law, _, place) in parameters.items()]
    lines += [f"y[i] ~ {text.format(*(name + place for name, (*_, place) in parameters.items()))} for i in 1..n"]
    counts = {"": None, "[z[i]]": K, "[i]": N}

    def draw():
        point = {"w": rng.dirichlet([1, 2, 3]), "z": rng.integers(1, K + 1, N)}
        for name, (_, law, place) in parameters.items():
            each = np.array([law.rvs(random_state=rng) for _ in range(counts[place] or 1)])
            point[name] = each if place else each[0]
        return point

    def law_of_y(point, i):
        places = {"": (), "[z[i]]": point["z"][i] - 1, "[i]": i}
        return likelihood(*(point[name][places[place]] for name, (*_, place) in parameters.items()))

    def log_joint(point):
        total = stats.dirichlet.logpdf(point["w"], [1, 2, 3]) + np.log(point["w"][point["z"] - 1]).sum()
        for name, (_, law, place) in parameters.items():
            total += sum(log_density(law, each) for each in (point[name] if place else [point[name]]))
        return total + sum(log_density(law_of_y(point, i), y[i]) for i in range(N))

    first, other = draw(), draw()
    y = np.array([law_of_y(first, i).rvs(random_state=rng) for i in range(N)])
    target = chance.choice([*parameters, *parameters, "w", "z"])
    second = first | {target: other[target]}
    answer = dv.Model("\n".join(lines)).posterior(target, given=[name for name in first if name != target])
    assert answer.status == "proved"
    assert answer.law is not None
    found = [answer.evaluator(log=True)(y=y, Psi=PSI, alpha=[1, 2, 3], **point) for point in (first, second)]
    assert found[0] - found[1] == pytest.approx(log_joint(first) - log_joint(second), abs=1e-8), (lines, target)


# Normal effects, as the lines that draw them, their term in the mean of y[i], and their part of the covariance of y.
SHARED = [
    ("a ~ Normal(0, var=3)", "a", lambda x: np.full((N, N), 3)),
    ("a ~ Normal(0, var=3)", "a*x[i, 1]", lambda x: 3 * np.outer(x[:, 0], x[:, 0])),
    ("a ~ Normal(0, cov=Psi)", "x[i].T*a", lambda x: x @ PSI @ x.T),
]
GROUPED = [
    ("u[k] ~ Normal(0, var=2) for k in 1..K", "u[g[i]]", lambda x: np.full((N, N), 2)),
    ("u[k] ~ Normal(0, var=2) for k in 1..K", "u[g[i]]*x[i, 2]", lambda x: 2 * np.outer(x[:, 1], x[:, 1])),
    ("u[k] ~ Normal(0, cov=Psi) for k in 1..K", "x[i].T*u[g[i]]", lambda x: x @ PSI @ x.T),
]


@pytest.mark.parametrize("number", range(CASES))
def test_the_evidence_of_a_mixed_model_is_a_multivariate_normal_density(number):
    chance, rng = random.Random(f"{SEED} {number}"), np.random.default_rng([SEED, number])
    (shared, first, across), (grouped, second, within) = chance.choice(SHARED), chance.choice(GROUPED)
    lines = ["spd Psi : d", "matrix x : n x d", "d >= 2", "g[i] in 1..K for i in 1..n", shared, grouped, "observe y"]
    lines += [f"y[i] ~ Normal({first} + {second}, var={(noise := chance.randint(1, 3))}) for i in 1..n"]
    x, y, g = rng.normal(size=(N, D)), rng.normal(size=N), rng.integers(1, K + 1, N)
    spread = across(x) + (g[:, None] == g) * within(x) + noise * np.eye(N)
    found = dv.Model("\n".join(lines)).evidence().evaluator(log=True)(x=x, y=y, g=g, K=K, Psi=PSI)
    assert found == pytest.approx(stats.multivariate_normal.logpdf(y, cov=spread), abs=1e-8), lines
