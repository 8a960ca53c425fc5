"""The log densities of vectors and matrices at many points, with the work on the parameters done once.

Each function takes a type of floats and the family's parameters in order, a positive definite one as a `Definite`.
It gives a function of a point or a stack of them, whose results are the log densities and bounds on their errors. Off
the support, or on its edge, one of the two is not finite. Tests compare each with its family's declared formula.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from derivant.distributions import families
from derivant.distributions.family import Family
from derivant.numeric.conditions import EQUALITY
from derivant.numeric.frozen.whitening import Whitener, whitener
from derivant.numeric.scalars.extended import BITS, long_float
from derivant.reals.precision import working_precision

_MAX_FACTORIALS = 2**20

Kernel = Callable[[Any], tuple[Any, Any]]


class Definite(NamedTuple):
    """A parameter, or its inverse if it was given so: inverting it in floats would lose digits."""

    given: Any
    is_inverse: bool


def _precisely(real: Any, formula: Callable[[], arb]) -> Any:
    """Logarithms of Γ at large arguments cancel, by up to as many bits as the largest float has."""
    with working_precision(128):
        ball = formula()
    if not (ball.rel_accuracy_bits() >= BITS or ball.is_exact()):
        with working_precision(1280):
            ball = formula()
    return real(long_float(ball.mid()))


def _eps(real: Any) -> Any:
    return 2 * np.finfo(real).eps  # a few roundings


def _squares(white: Whitener, centre: Any, x: Any) -> Any:
    if x.ndim == 1:
        return (standard := white.factor.dot(x - centre)).dot(standard)
    standard = white.factor @ (np.ascontiguousarray(x.T) - centre[:, None])
    return np.einsum("ij,ij->j", standard, standard)


def normal(real: Any, mean: Any, matrix: Definite) -> Kernel:
    cov = whitener(*matrix, real)
    scale = _precisely(real, lambda: len(mean) * (2 * arb.pi()).log())
    constant, share = -(scale + cov.log_det) / 2, cov.error + _eps(real)
    fixed = cov.error + _eps(real) * (scale + abs(cov.log_det))

    def kernel(x: Any) -> tuple[Any, Any]:
        half = _squares(cov, mean, x) * 0.5
        return constant - half, share * half + fixed

    return kernel


def student(real: Any, dof: float, loc: Any, matrix: Definite) -> Kernel:
    d, nu, shape = len(loc), arb(dof), whitener(*matrix, real)
    scale = _precisely(real, lambda: ((nu + d) / 2).lgamma() - (nu / 2).lgamma() - d * (nu * arb.pi()).log() / 2)
    constant, share, power = scale - shape.log_det / 2, shape.error + 2 * _eps(real), (real(dof) + d) / 2
    fixed = shape.error + _eps(real) * (abs(scale) + abs(shape.log_det))

    def kernel(x: Any) -> tuple[Any, Any]:
        fall = power * np.log1p(_squares(shape, loc, x) / dof)
        return constant - fall, share * fall + fixed

    return kernel


def matrix_normal(real: Any, mean: Any, *matrices: Definite) -> Kernel:
    (d, e), (rowcov, colcov) = mean.shape, [whitener(*matrix, real) for matrix in matrices]
    terms = np.array([_precisely(real, lambda: d * e * (2 * arb.pi()).log()), e * rowcov.log_det, d * colcov.log_det])
    constant, share = -terms.sum() / 2, rowcov.error + colcov.error + rowcov.error * colcov.error / _eps(real)
    fixed, halves = e * rowcov.error + d * colcov.error + _eps(real) * abs(terms).sum(), np.full(d, 0.5)

    def kernel(x: Any) -> tuple[Any, Any]:
        columns = colcov.factor @ (x - mean).reshape(-1, e).T  # each side is one product for the whole stack
        standard = columns.reshape(-1, d) @ rowcov.factor.T
        half = (np.square(standard) @ halves).reshape(e, *x.shape[:-2]).sum(axis=0)
        return constant - half, share * half + fixed

    return kernel


def dirichlet(real: Any, alpha: Any) -> Kernel:
    shapes = list(map(arb, alpha.tolist()))
    constant = _precisely(real, lambda: sum(shapes, arb(0)).lgamma() - sum(a.lgamma() for a in shapes))
    powers, ones = alpha.astype(real) - 1, np.ones(len(alpha))
    sizes, fixed = -_eps(real) * abs(powers), _eps(real) * abs(constant)

    def kernel(x: Any) -> tuple[Any, Any]:
        logs, is_on = np.log(x), abs(x.dot(ones) - 1) <= EQUALITY / 2
        return constant + logs.dot(powers), (abs(logs.dot(sizes)) + fixed) / is_on

    return kernel


def multinomial(real: Any, n: float, p: Any) -> Kernel:
    from scipy.special import gammaln

    constant, logs, ones = _precisely(real, lambda: arb(n + 1).lgamma()), np.log(p.astype(real)), np.ones(len(p))

    share = _eps(real) if n < 2**52 else np.inf

    known = np.full(int(min(n, _MAX_FACTORIALS)) + 2, np.nan, real)  # filled as they are needed

    def log_factorials(x: Any) -> Any:
        if real is np.float64:
            return gammaln(x + 1)
        counts = np.clip(x.astype(float), -1, len(known) - 1).astype(np.intp, casting="unsafe") % len(known)
        if (is_new := np.isnan(known.take(counts)) & (counts < len(known) - 1)).any():
            for count in np.unique(counts[is_new]).tolist():
                known[count] = _precisely(real, arb(count + 1).lgamma)
        return known.take(counts)

    def kernel(x: Any) -> tuple[Any, Any]:
        fall = log_factorials(x).dot(ones) - x.dot(logs)
        is_on = (x.dot(ones) == n) & (np.floor(x).dot(ones) == n)
        return constant - fall, share * (constant + fall) / is_on

    return kernel


def wishart(real: Any, dof: float, matrix: Definite, side: int = 1) -> Kernel:
    """`side` is 1, or -1 for the inverse law: the trace is that of (scale⁻¹ x) to this power."""
    scale = whitener(matrix.given, matrix.is_inverse != (side < 0), real)
    d, nu = len(scale.factor), arb(dof)
    gammas = (((nu - j) / 2).lgamma() for j in range(d))
    total = _precisely(real, lambda: nu * d / 2 * arb(2).log() + d * (d - 1) * arb.pi().log() / 4 + sum(gammas))
    constant, power = -total - dof * scale.log_det / 2, (side * real(dof) - d - 1) / 2
    fixed = dof * scale.error + _eps(real) * (abs(total) + dof * abs(scale.log_det))
    weights, eps = (scale.factor.T @ scale.factor).ravel() / 2, _eps(real)

    def kernel(x: Any) -> tuple[Any, Any]:
        own, sizes = whitener(x.astype(float, copy=False), False, real), x.diagonal(axis1=-2, axis2=-1)
        other = (x if side > 0 else own.factor.mT @ own.factor).reshape(*x.shape[:-2], -1)
        half, logs = other.dot(weights), power * own.log_det
        error = fixed + (scale.error + own.error) * half + abs(power) * own.error
        error += eps * (abs(logs) + abs(other).dot(abs(weights)))
        is_symmetric = (np.square(x - x.mT) <= 1e-30 * sizes[..., None] * sizes[..., None, :]).all(axis=(-2, -1))
        return constant + logs - half, error / is_symmetric

    return kernel


KERNELS: dict[Family, Callable[..., Kernel]] = {
    families.MULTIVARIATE_NORMAL: normal,
    families.MULTIVARIATE_T: student,
    families.MATRIX_NORMAL: matrix_normal,
    families.DIRICHLET: dirichlet,
    families.MULTINOMIAL: multinomial,
    families.WISHART: wishart,
    families.INVERSE_WISHART: partial(wishart, side=-1),
}
