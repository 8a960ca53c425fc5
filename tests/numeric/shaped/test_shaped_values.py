"""Matrix formulas against NumPy on benign data, where the textbook's way of computing is accurate too."""

import math

import numpy as np
import pytest
from numpy.linalg import det, inv
from scipy import linalg, special, stats

import derivant as dv

DECLARED = [
    *("matrix X : n x p", "vector y, w : n", "vector b, m : p", "spd A, L : p", "matrix B : p x p"),
    *("matrix r : 1 x p", "positive s", "let M = X.T*X", "let H = X*inv(M)*X.T", "let fit = inv(M)*X.T*y"),
    *("let ybar = Sum(y[i], (i, 1, n))/n", "let L_n = L + M", "let m_n = inv(L_n)*(L*m + X.T*y)"),
]
CASES = {
    "fit": lambda v: v.fit,
    "norm(y - X*fit)**2/(n - p)": lambda v: np.sum((v.y - v.X @ v.fit) ** 2) / (v.n - v.p),
    "norm(s*y)": lambda v: v.s * np.linalg.norm(v.y),
    "m_n": lambda v: inv(v.L + v.X.T @ v.X) @ (v.L @ v.m + v.X.T @ v.y),
    "sqrt(det(L)/det(L_n))": lambda v: math.sqrt(det(v.L) / det(v.L + v.X.T @ v.X)),
    "det(-s*B)": lambda v: det(-v.s * v.B),
    "det(inv(B))*det(M)": lambda v: det(v.X.T @ v.X) / det(v.B),
    "inv(B)": lambda v: inv(v.B),
    "b.T*inv(B).T*inv(A)": lambda v: v.b @ inv(v.B).T @ inv(v.A),
    "inv(inv(A) + inv(L))": lambda v: inv(inv(v.A) + inv(v.L)),
    "r*inv(M)*r.T": lambda v: v.r @ inv(v.X.T @ v.X) @ v.r,
    "b.T*m*A*b*m.T": lambda v: v.b @ v.m * np.outer(v.A @ v.b, v.m),
    "trace(I - H)": lambda v: v.n - v.p,
    "(I - H)*y": lambda v: v.y - v.H @ v.y,
    "H": lambda v: v.H,
    "trace((I - H)**2*diag(w))": lambda v: np.trace((v.I - v.H) @ np.diag(v.w)),
    "trace(diag(w)*(s*I + H)*(I + y*w.T))": lambda v: np.trace(
        np.diag(v.w) @ (v.s * v.I + v.H) @ (v.I + np.outer(v.y, v.w))
    ),
    "Vector(H[i, i], (i, 1, n))": lambda v: np.diag(v.H),
    "y.T*inv(s*I + X*B*B.T*X.T)*w": lambda v: v.y @ inv(v.s * v.I + v.X @ v.B @ v.B.T @ v.X.T) @ v.w,
    "log(det(diag(w) + X*A*X.T))": lambda v: np.linalg.slogdet(np.diag(v.w) + v.X @ v.A @ v.X.T)[1],
    "inv(diag(w) + X*B*X.T/100).T*y": lambda v: inv(np.diag(v.w) + v.X @ v.B @ v.X.T / 100).T @ v.y,
    "inv(X.T*inv(diag(w))*X)*X.T*inv(diag(w))*y": lambda v: inv(v.X.T / v.w @ v.X) @ (v.X.T / v.w) @ v.y,
    "inv(X.T*(I + y*w.T)*X)*X.T*(I + y*w.T)*y": lambda v: np.linalg.solve(
        v.X.T @ (v.I + np.outer(v.y, v.w)) @ v.X, v.X.T @ (v.y + v.y * (v.w @ v.y))
    ),
    "b.T*inv(X.T*(I + y*w.T)*X)": lambda v: v.b @ inv(v.X.T @ (v.I + np.outer(v.y, v.w)) @ v.X),
    "(I - ones(n)*ones(n).T/n)*y": lambda v: v.y - v.y.mean(),
    "A**(1/2)*b": lambda v: linalg.sqrtm(v.A) @ v.b,
    "sqrt(A) + B**3 - B**(-2)": lambda v: linalg.sqrtm(v.A) + v.B @ v.B @ v.B - inv(v.B @ v.B),
    "det([[A, b], [m.T, s]])": lambda v: det(v.A) * (v.s - v.m @ inv(v.A) @ v.b),
    "[[I, B], [0, A]]": lambda v: np.block([[np.eye(v.p), v.B], [0 * v.A, v.A]]),
    "Sum((y[i] - ybar)**2, (i, 1, n))": lambda v: v.n * v.y.var(),
    "Sum((y[i] - Sum(X[i, j]*b[j], (j, 1, p)))**2, (i, 1, n))": lambda v: np.sum((v.y - v.X @ v.b) ** 2),
    "Sum(Sum(Abs(y[i] - y[j]), (j, 1, i - 1)), (i, 1, n))": lambda v: np.abs(v.y[:, None] - v.y).sum() / 2,
    "Sum(y[i]*w[j]*delta(i, j), (i, 1, n), (j, 1, n))": lambda v: v.y @ v.w,
    "Sum(y[i]*Sum(w[i], (i, 1, n)), (i, 2, n))": lambda v: v.y[1:].sum() * v.w.sum(),
    "Sum(log(det(A + b[k]**2*L)), (k, 1, p))": lambda v: sum(math.log(det(v.A + c**2 * v.L)) for c in v.b),
    "Sum(b[k]*A**k, (k, 1, p))": lambda v: sum(c * np.linalg.matrix_power(v.A, k) for k, c in enumerate(v.b, 1)),
    "Product(-y[i]**3/w[i], (i, 1, n))": lambda v: np.prod(-(v.y**3) / v.w),
    "Product(gamma(b[k] - 3), (k, 1, p))": lambda v: np.prod(special.gamma(v.b - 3)),
    "Max(y) - Min(X*b)": lambda v: v.y.max() - (v.X @ v.b).min(),
    "diff(norm(y - X*b)**2, b)": lambda v: -2 * v.X.T @ (v.y - v.X @ v.b),
    "diff(b.T*B*b, b, 2)": lambda v: v.B + v.B.T,
    "diff(log(det(B*B.T)) + trace(A*B) + b.T*inv(B)*m, B)": lambda v: (
        2 * inv(v.B).T + v.A.T - np.outer(inv(v.B).T @ v.b, inv(v.B) @ v.m)
    ),
    "diff(Sum(log(1 + exp((X*b)[i])), (i, 1, n)), b)": lambda v: v.X.T @ special.expit(v.X @ v.b),
    "diff(Sum(B[k, 1]**2, (k, 1, p)), B)": lambda v: 2 * v.B * (np.arange(v.p) == 0),
    "diff(log(det(A + s*L)), s)": lambda v: np.trace(inv(v.A + v.s * v.L) @ v.L),
    "log(Normal(y | X*m, cov=s*I + X*A*X.T))": lambda v: stats.multivariate_normal.logpdf(
        v.y, v.X @ v.m, v.s * v.I + v.X @ v.A @ v.X.T
    ),
    "StudentT(b | 3, m, shape=s*A)": lambda v: stats.multivariate_t.pdf(v.b, v.m, v.s * v.A, df=3),
    "log(Product(Gamma(w[i] | s, rate=2), (i, 1, n)))": lambda v: stats.gamma.logpdf(v.w, v.s, scale=0.5).sum(),
}


class Data:
    def __init__(self, n, p, s=0.7):
        rng = np.random.default_rng(n)
        self.n, self.p, self.s, self.I = n, p, s, np.eye(n)
        self.X, self.y, self.w = rng.normal(size=(n, p)), rng.normal(size=n) + 1, rng.uniform(0.5, 2, n)
        self.b, self.m, self.r = rng.normal(size=(3, p))
        self.B = rng.normal(size=(p, p)) + 2 * np.eye(p)
        self.A, self.L = (root @ root.T + np.eye(p) for root in rng.normal(size=(2, p, p)))
        self.fit, self.H = np.linalg.lstsq(self.X, self.y)[0], self.X @ np.linalg.pinv(self.X)

    def arguments(self, function):
        return {name: getattr(self, name) for name in function.arguments}


@pytest.mark.parametrize("formula", CASES)
def test_the_printed_source_and_the_evaluator_agree_with_numpy(formula):
    function = dv.evaluator(formula, assume=DECLARED)
    pasted = {}
    exec(function.source, pasted)
    for data in (Data(7, 3), Data(90, 2), Data(4, 1)):  # at 90 rows, n x n matrices are kept as factors
        expected = CASES[formula](data)
        parameters = pasted["evaluate"].__code__.co_varnames[: pasted["evaluate"].__code__.co_argcount]
        with np.errstate(all="ignore"):
            unguarded = pasted["evaluate"](*(getattr(data, name) for name in parameters))
        assert function(**data.arguments(function)) == pytest.approx(expected, rel=1e-9)
        if "gamma(b" not in formula:  # a negative gamma function is left to the guard
            assert unguarded == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("formula", [formula for formula in CASES if "s*" in formula or " s" in formula])
def test_a_scalar_broadcasts(formula):
    function, grid = dv.evaluator(formula, assume=DECLARED), np.array([[0.3, 0.9], [1.5, 4.0]])
    found = function(**Data(7, 3, grid).arguments(function))
    for place in np.ndindex(2, 2):
        assert found[place] == pytest.approx(CASES[formula](Data(7, 3, grid[place])), rel=1e-9)


@pytest.mark.parametrize("formula", [formula for formula in CASES if "diff" not in formula and "[" not in formula])
def test_digits_on_compressed_data_agree_with_numpy(formula):
    function, data = dv.evaluator(formula, assume=DECLARED, digits=30), Data(24, 2)
    assert np.asarray(function(**data.arguments(function)), float) == pytest.approx(CASES[formula](data), rel=1e-9)
