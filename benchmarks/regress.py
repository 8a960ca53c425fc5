"""Regression and matrix formulas, beside LAPACK, statsmodels and the textbook's NumPy: time, accuracy and memory.

Digits are those of the worst entry, against rational arithmetic. Memory is the peak that Python traces, which leaves
out LAPACK's own copies.
"""

import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from flint import arb, fmpq, fmpq_mat, fmpz_mat
from scipy import linalg, stats

import derivant as dv

RNG = np.random.default_rng(0)
WITH_STATSMODELS = """
import json, sys, pandas, statsmodels.api as sm
table = pandas.read_csv(sys.argv[1])
print(json.dumps({"coefficients": sm.OLS(table.pop("y"), sm.add_constant(table)).fit().params.tolist()}))
"""


def report(job, method, work, exact, size=None):
    seconds = []
    while len(seconds) < 5 and sum(seconds) < 3:
        start = time.perf_counter()
        found = work()
        seconds.append(time.perf_counter() - start)
    memory = ""
    if size:
        tracemalloc.start()
        work()
        memory = f"{tracemalloc.get_traced_memory()[1] / size:.1f}x"
        tracemalloc.stop()
    error = np.max(np.abs(np.asarray(found) / exact - 1))
    print(
        f"| {job} | {method} | {1000 * min(seconds):,.2f} | {max(0, -np.log10(max(error, 1e-16))):.1f} | {memory} |",
        flush=True,
    )


def exact_gram(X, y):
    """Of [X y], in integers a block at a time."""
    data, scale = np.column_stack([X, y]), 2**110
    total = fmpz_mat(data.shape[1], data.shape[1])
    for block in np.array_split(data * float(scale), len(data) // 10_000 + 1):
        integers = fmpz_mat([list(map(int, row)) for row in block.tolist()])
        total += integers.transpose() * integers
    return fmpq_mat(total) / scale**2


def solved(gram):
    *rows, _ = gram.tolist()
    solution = fmpq_mat([row[:-1] for row in rows]).solve(fmpq_mat([row[-1:] for row in rows]))
    return np.array([float(Fraction(int(cell.p), int(cell.q))) for cell in solution.entries()])


def designs():
    for n, p in ((50, 3), (10**4, 20), (10**5, 20), (10**6, 20)):
        yield f"{n:,} x {p}", RNG.normal(size=(n, p)) + 1
    yield "80 x 11, powers", np.vander(RNG.uniform(3, 9, 80), 11)
    X = RNG.normal(size=(10**6, 5))
    X[:, 0], X[:, 1] = 1, 1.7e9 + RNG.uniform(0, 3600, len(X))
    yield "1,000,000 x 5, timestamps", X


def regression(job, X):
    y = X @ (RNG.uniform(1, 2, X.shape[1]) / np.abs(X).max(axis=0)) + RNG.normal(size=len(X)) / 100
    exact, size = solved(exact_gram(X, y)), X.nbytes if X.size > 10**6 else None
    formula = dv.evaluator("inv(X.T*X)*X.T*y", ["matrix X : n x p", "vector y : n"])
    methods = {
        "dv.regress": lambda: dv.regress(X, y).coefficients,
        "dv.evaluator": lambda: formula(X=X, y=y),
        "LAPACK gelsd": lambda: np.linalg.lstsq(X, y)[0],
        "LAPACK gelsy": lambda: linalg.lstsq(X, y, lapack_driver="gelsy")[0],
        "statsmodels": lambda: sm.OLS(y, X).fit().params,
    }
    for method, work in methods.items():
        report(f"least squares, {job}", method, work, exact, size)


def command(n, folder, style):
    millionths = RNG.integers(-(10**8), 10**8, size=(n, 10))
    path = Path(folder) / "data.csv"
    np.savetxt(path, millionths / 1e6, style, ",", header="a,b,c,d,e,f,g,h,i,y", comments="")
    exact = solved(exact_gram(np.column_stack([np.full(n, 1e6), millionths[:, :-1]]), millionths[:, -1]))
    for method, words in {
        "derivant regress": ["-m", "derivant", "regress", path, "--response", "y", "--json"],
        "pandas and statsmodels": ["-c", WITH_STATSMODELS, path],
    }.items():
        run = [sys.executable, *words]
        report(
            f"CSV, {n:,} x 10, {style}",
            method,
            lambda r=run: json.loads(subprocess.check_output(r))["coefficients"],
            exact,
        )


def nanoseconds(n):
    """Time stamps that no float equals. The others round them first."""
    X = np.column_stack([np.ones(n, int), 1_700_000_000 * 10**9 + RNG.integers(0, 10**12, n)])
    y = RNG.integers(0, 1000, n)
    integers = fmpz_mat(np.column_stack([X, y]).tolist())
    exact, job = solved(fmpq_mat(integers.transpose() * integers)), f"least squares, {n:,} x 2, nanoseconds"
    report(job, "dv.regress", lambda: dv.regress(X, y).coefficients, exact)
    report(job, "statsmodels", lambda: sm.OLS(y, X).fit().params, exact)


def evidence(n, p=10):
    """The log density of N(0, I + XX') at y, which the matrix determinant lemma takes from the Gram matrix."""
    X, y = RNG.normal(size=(n, p)), RNG.normal(size=n)
    gram = exact_gram(X, y) + fmpq_mat(np.diag([1] * p + [0]).tolist())
    inner = fmpq_mat([row[:-1] for row in gram.tolist()[:-1]]).det()
    exact = float(-(n * (2 * arb.pi()).log() + arb(inner).log() + fmpq(gram.det() / inner)) / 2)
    formula = dv.evaluator("Normal(y | 0, cov=I + X*X.T)", ["matrix X : n x p", "vector y : n"], log=True)
    job, size = f"log evidence, {n:,} x {p}", X.nbytes if n > 1000 else None
    report(job, "dv.evaluator", lambda: formula(X=X, y=y), exact, size)
    if n <= 2000:
        report(job, "scipy.stats", lambda: stats.multivariate_normal.logpdf(y, cov=np.eye(n) + X @ X.T), exact, size)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The design matrix is rank-deficient")  # the digits say so
    print("| job | method | ms | digits | memory / data |\n|---|---|--:|--:|--:|")
    for job, X in designs():
        regression(job, X)
    nanoseconds(10**5)
    with tempfile.TemporaryDirectory() as folder:
        for n, style in ((100, "%.6f"), (10**6, "%.6f"), (10**6, "%.14e")):
            command(n, folder, style)
    for n in (50, 2000, 10**6):
        evidence(n)
