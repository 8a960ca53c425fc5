"""Random draws from the laws whose twins in SciPy take one set of parameters at a time.

Each function takes a NumPy Generator, the shape of the batch to draw, and the family's parameters in order. These are
arrays whose last axes are a vector's or a matrix's, and whose first axes broadcast to the batch.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # NumPy is not imported until something is drawn, since proofs need only the declarations
    from numpy.random import Generator

Batch = tuple[int, ...]


def _root(matrix: Any) -> Any:
    from numpy.linalg import cholesky

    return cholesky(matrix)


def _inverse(matrix: Any) -> Any:
    from numpy.linalg import inv

    return inv(matrix)


def normal(rng: Generator, batch: Batch, mean: Any, cov: Any) -> Any:
    noise, root = rng.standard_normal((*batch, cov.shape[-1])), _root(cov)
    return mean + (noise @ root.T if root.ndim == 2 else (root @ noise[..., None])[..., 0])


def student(rng: Generator, batch: Batch, dof: Any, loc: Any, shape: Any) -> Any:
    return loc + normal(rng, batch, 0, shape) / (rng.chisquare(dof, batch) / dof)[..., None] ** 0.5


def matrix_normal(rng: Generator, batch: Batch, mean: Any, rowcov: Any, colcov: Any) -> Any:
    noise = rng.standard_normal((*batch, rowcov.shape[-1], colcov.shape[-1]))
    right = _root(colcov).swapaxes(-1, -2)
    mixed = (noise.reshape(-1, len(right)) @ right).reshape(noise.shape) if right.ndim == 2 else noise @ right
    return mean + _root(rowcov) @ mixed


def dirichlet(rng: Generator, batch: Batch, alpha: Any) -> Any:
    """Gamma(a) is Gamma(a + 1) U^(1/a). It is drawn as a logarithm, since for a small a every entry may underflow."""
    import numpy as np

    if alpha.ndim == 1 and alpha.min() >= 1:
        return rng.dirichlet(alpha, batch)
    size = (*batch, alpha.shape[-1])
    logs = np.log(rng.standard_gamma(alpha + 1, size)) - rng.standard_exponential(size) / alpha
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def categorical(rng: Generator, batch: Batch, p: Any) -> Any:
    totals = p.cumsum(axis=-1)
    if p.ndim == 1:
        return 1 + totals[:-1].searchsorted(rng.random(batch) * totals[-1], "right")
    return 1 + (totals[..., :-1] <= rng.random((*batch, 1)) * totals[..., -1:]).sum(axis=-1)


def multinomial(rng: Generator, batch: Batch, n: Any, p: Any) -> Any:
    return rng.multinomial(n.astype(int), p / p.sum(axis=-1, keepdims=True), batch)


def _bartlett(rng: Generator, batch: Batch, dof: Any, size: int) -> Any:
    """The lower triangular A for which A Aᵀ is Wishart with the identity as its scale."""
    import numpy as np

    factor, k = np.tril(rng.standard_normal((*batch, size, size)), -1), np.arange(size)
    factor[..., k, k] = rng.chisquare(dof[..., None] - k, (*batch, size)) ** 0.5
    return factor


def wishart(rng: Generator, batch: Batch, dof: Any, scale: Any) -> Any:
    factor = _root(scale) @ _bartlett(rng, batch, dof, scale.shape[-1])
    return factor @ factor.swapaxes(-1, -2)


def inverse_wishart(rng: Generator, batch: Batch, dof: Any, scale: Any) -> Any:
    factor = _root(scale) @ _inverse(_bartlett(rng, batch, dof, scale.shape[-1])).swapaxes(-1, -2)
    return factor @ factor.swapaxes(-1, -2)


def generalised_inverse_gaussian(rng: Generator, batch: Batch, p: Any, a: Any, b: Any) -> Any:
    """At p = -1/2 it is Wald's law, and at 1/2 the reciprocal of one. SciPy draws the others one by one."""
    if (p == -0.5).all():
        return rng.wald((b / a) ** 0.5, b, batch)
    if (p == 0.5).all():
        return 1 / rng.wald((a / b) ** 0.5, a, batch)
    from scipy.stats import geninvgauss

    return geninvgauss.rvs(p, (a * b) ** 0.5, scale=(b / a) ** 0.5, size=batch, random_state=rng)
