"""Evaluators beside plain lambdify and scipy.stats: the best time of several, and the worst error against mpmath.

Then formulas in long data, whose times should grow tenfold from one column to the next.
"""

import timeit
from functools import partial

import mpmath
import numpy as np
import sympy
from scipy import special, stats

import derivant as dv

RNG = np.random.default_rng(0)
POINTS = 10**6
T_LOG = "loggamma((a + 1)/2) - loggamma(a/2) - log(a*pi*b**2)/2 - (a + 1)/2*log(1 + (x/b)**2/a)"
GAMMA_LOG = "a*log(b) - loggamma(a) + (a - 1)*log(x) - b*x"


def t_log(x, a, b):
    return stats.t.logpdf(x, a, scale=b)


def gamma_log(x, a, b):
    return stats.gamma.logpdf(x, a, scale=1 / b)


# Title, formula, SciPy's function, then x, a and b.
CASES = [
    ("normal density", "exp(-(x - a)**2/(2*b**2))/sqrt(2*pi*b**2)", stats.norm.pdf, RNG.normal(size=POINTS), 0.5, 2.0),
    (
        "normal log density",
        "-(x - a)**2/(2*b**2) - log(2*pi*b**2)/2",
        stats.norm.logpdf,
        RNG.normal(size=POINTS),
        0.5,
        2.0,
    ),
    ("logistic cdf", "1/(1 + exp(-(x - a)/b))", stats.logistic.cdf, RNG.normal(size=POINTS), 0.5, 2.0),
    ("t log density", T_LOG, t_log, RNG.normal(size=POINTS), 7.0, 1.5),
    ("t log density, ν = 1e12", T_LOG, t_log, RNG.normal(size=POINTS), 1e12, 1.5),
    ("gamma log density", GAMMA_LOG, gamma_log, RNG.gamma(4, size=POINTS), 4.0, 0.8),
    ("gamma log density, shape 1e9", GAMMA_LOG, gamma_log, RNG.normal(1, 3e-5, POINTS), 1e9, 1e9),
]


def seconds(function, x, a, b):
    calls = 1 if np.size(x) > 1000 else 200
    return min(timeit.repeat(lambda: function(x=x, a=a, b=b), number=calls, repeat=5)) / calls


def worst_error(function, exact, x, a, b):
    with mpmath.workdps(60):
        truth = [exact(*map(mpmath.mpf, (value, a, b))) for value in x]
        return float(max(abs(got / want - 1) for got, want in zip(function(x=x, a=a, b=b), truth, strict=True)))


MIXTURE = """
positive vector alpha : K
w ~ Dirichlet(alpha)
mu[k] ~ Normal(0, var=100) for k in 1..K
z[i] ~ Categorical(w) for i in 1..n
y[i] ~ Normal(mu[z[i]], var=1) for i in 1..n
observe y
"""
ROWS = ["matrix X : n x p", "vector y : n", "vector b : p"]


def mixture(n):
    z, mu = RNG.integers(1, 4, n), np.array([-2.0, 0.0, 3.0])
    return {"z": z, "y": RNG.normal(mu[z - 1]), "mu": mu, "w": [0.25, 0.25, 0.5]}


def logistic_optimum(n):
    X, b = RNG.normal(size=(n, 5)), np.zeros(5)
    y = 1.0 * (RNG.random(n) < special.expit(X.mean(axis=1)))
    for _ in range(8):
        p = special.expit(X @ b)
        b += np.linalg.solve(X.T * p * (1 - p) @ X, X.T @ (y - p))
    return {"X": X, "y": y, "b": b}


def perfect_line(n):
    return {"X": np.column_stack([np.ones(n), np.arange(n)]), "y": 3.0 * np.arange(n) + 1}


def long_data():
    jobs = {
        "a mixture's labels": (dv.Model(MIXTURE).posterior("z", given="w, mu").evaluator(log=True), mixture),
        "a logistic gradient at its root": (
            dv.evaluator("Sum((y[i] - sigmoid(X[i].T*b))*X[i], (i, 1, n))", ROWS),
            logistic_optimum,
        ),
        "the residuals of a perfect fit": (dv.evaluator("y - X*inv(X.T*X)*X.T*y", ROWS[:2]), perfect_line),
    }
    print("\n| formula | 10⁴ rows (ms) | 10⁵ rows (ms) | 10⁶ rows (ms) |\n|---|--:|--:|--:|")
    for title, (function, data) in jobs.items():
        times = (min(timeit.repeat(partial(function, **data(10**k)), number=1, repeat=2)) for k in (4, 5, 6))
        print(f"| {title} | {' | '.join(f'{1e3 * each:,.0f}' for each in times)} |", flush=True)


def densities():
    print("| formula | by | one point (µs) | 1,000 points (µs) | 10⁶ points (ms) | worst error in 200 |")
    print("|---|---|--:|--:|--:|--:|")
    names = sympy.symbols("x a b")
    for title, text, peer, x, a, b in CASES:
        formula = sympy.sympify(text)
        exact = sympy.lambdify(names, formula, "mpmath")
        contenders = {
            "derivant": dv.evaluator(text, assume="positive a, b"),
            "lambdify": sympy.lambdify(names, formula, ["scipy", "numpy"], cse=True),
            "scipy.stats": lambda x, a, b, peer=peer: peer(x, a, b),
        }
        for name, function in contenders.items():
            one, some, many = (seconds(function, at, a, b) for at in (float(x[0]), x[:1000], x))
            error = worst_error(function, exact, x[:200], a, b)
            print(f"| {title} | {name} | {one * 1e6:.1f} | {some * 1e6:.0f} | {many * 1e3:.1f} | {error:.0e} |")


if __name__ == "__main__":
    densities()
    long_data()
