"""Every family and method beside scipy.stats: how many times faster derivant is, in the best CPU time of a few calls.

Words on the command line choose the rows, as in `python benchmarks/laws.py gamma ppf`.
"""

import statistics
import subprocess
import sys
import time
from functools import partial

import numpy as np
from scipy import stats

import derivant as dv

RNG = np.random.default_rng(0)
SIZES = (1, 1000, 100_000)
TOO_SLOW = 1.0  # seconds; a size at which SciPy would take longer is left out
COV, WEIGHTS = np.array([[2, 0.5, 0], [0.5, 1, 0.25], [0, 0.25, 3]]), np.array([0.2, 0.3, 0.5])
LAWS = [
    partial(dv.Normal, 1.0, sd=2.0),
    partial(dv.LogNormal, 0.3, sd=0.6),
    partial(dv.Exponential, rate=2.5),
    partial(dv.Gamma, 3.5, rate=4.0),
    partial(dv.ChiSquared, 5.0),
    partial(dv.InvGamma, 3.5, scale=2.0),
    partial(dv.Laplace, 0.5, scale=1.5),
    partial(dv.Uniform, -1.0, 3.0),
    partial(dv.Beta, 2.5, 4.0),
    partial(dv.Lomax, 3.5, scale=2.0),
    partial(dv.BetaPrime, 2.5, 4.0),
    partial(dv.Pareto, 3.5, scale=2.0),
    partial(dv.StudentT, 6.5),
    partial(dv.HalfNormal, sd=2.0),
    partial(dv.TruncatedNormal, 0.5, sd=2.0, lower=-1.0, upper=4.0),
    partial(dv.GIG, 1.5, 2.0, 3.0),
    partial(dv.Cauchy, 0.5, 2.0),
    partial(dv.Weibull, 1.7, scale=2.0),
    partial(dv.Gumbel, 0.5, 2.0),
    partial(dv.Logistic, 0.5, 2.0),
    partial(dv.F, 5.0, 12.0),
    partial(dv.Poisson, 12.0),
    partial(dv.Bernoulli, 0.3),
    partial(dv.Binomial, 40, 0.3),
    partial(dv.Geometric, 0.2),
    partial(dv.NegativeBinomial, 4.0, 0.3),
    partial(dv.BetaBinomial, 30, 2.0, 3.0),
    partial(dv.Categorical, WEIGHTS),
    partial(dv.Normal, WEIGHTS, cov=COV),
    partial(dv.StudentT, 6.5, WEIGHTS, shape=COV),
    partial(dv.Dirichlet, 10 * WEIGHTS),
    partial(dv.Multinomial, 20, WEIGHTS),
    partial(dv.Wishart, 6.5, scale=COV),
    partial(dv.InvWishart, 8.5, scale=COV),
    partial(dv.MatrixNormal, np.ones((3, 2)), COV, COV[:2, :2]),
]
FIRST_CALLS = {
    "derivant": "import derivant as dv; dv.Gamma(3.5, rate=4).ppf(0.3)",
    "scipy.stats": "from scipy import stats; stats.gamma(3.5, scale=0.25).ppf(0.3)",
}


def seconds(work):
    times = []
    while len(times) < 2 or (len(times) < 20 and sum(times) < 0.02):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def methods(law):
    densities = ["pmf", "logpmf"] if law.family.discrete else ["pdf", "logpdf"]
    return [*densities, *(() if law.family.axes else ("cdf", "sf", "logcdf", "logsf", "ppf", "isf")), "rvs"]


def ratios(law, method):
    """By size."""
    peer = law.to_scipy() if law.family.scipy else stats.rv_discrete(values=([1, 2, 3], WEIGHTS))
    for size in SIZES:
        if method == "rvs":
            ours, theirs = (partial(each.rvs, size=size, random_state=RNG) for each in (law, peer))
        else:
            points = RNG.random(size) if method in ("ppf", "isf") else law.rvs(size, RNG)
            points = points[0] if size == 1 else points
            along_last = size > 1 and law.name in ("Dirichlet", "Wishart", "InvWishart")  # as SciPy wants them
            ours = partial(getattr(law, method), points)
            theirs = partial(getattr(peer, method), np.moveaxis(points, 0, -1) if along_last else points)
        yield size, (scipy := seconds(theirs)) / seconds(ours)
        if scipy * (100 if size > 1 else 200) > TOO_SLOW:
            return


def main(words):
    found = {}
    print("| law | method | " + " | ".join(f"{size:,}" for size in SIZES) + " |\n|---|---|--:|--:|--:|")
    for law in (make() for make in LAWS):
        for method in methods(law):
            if all(word in (law.name.lower(), method) for word in map(str.lower, words)):
                row = dict(ratios(law, method))
                print(f"| {law.family.title} | {method} | " + " | ".join(f"{r:.1f}" for r in row.values()) + " |")
                found |= {(law.family.title, method, size): ratio for size, ratio in row.items()}
    print()
    for size in SIZES:
        if column := {key: ratio for key, ratio in found.items() if key[2] == size}:
            worst, mean = min(column, key=column.get), statistics.geometric_mean(column.values())
            print(
                f"At {size:,}: {mean:.1f}x in the geometric mean; at worst {column[worst]:.1f}x, {' '.join(worst[:2])}"
            )
    if not words:
        print(f"Making a law: {statistics.median(map(seconds, LAWS)) * 1e6:.0f} µs in the median")
        for name, code in FIRST_CALLS.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", code], check=True)
            print(f"A new process that finds one quantile with {name}: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main(sys.argv[1:])
