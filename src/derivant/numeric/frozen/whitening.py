"""Triangular factors that standardise a positive definite matrix, with the size of their error."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from derivant.numeric.scalars.extended import LONG

_WELL_CONDITIONED = 200.0
_MAX_REFINED = 400  # rows, since long floats are multiplied without BLAS
_SAFETY = 2.0


class Whitener(NamedTuple):
    """For a matrix S, or each in a stack: a factor W with WᵀW = S⁻¹, and log det S.

    `error` bounds the relative error of a quadratic form ‖Wr‖² as computed, and the absolute error of `log_det`.
    """

    factor: Any
    log_det: Any
    error: Any


def whitener(matrix: Any, inverted: bool, real: Any) -> Whitener:
    """In floats of the type `real`. With `inverted` it is that of the matrix's inverse. Raises LinAlgError.

    Rounding acts as a relative change in each entry of S, which κ = Σᵢ Sᵢᵢ (S⁻¹)ᵢᵢ magnifies, whatever the scales of
    the variables. Where κ is large, the residual E = W S Wᵀ - I in long floats takes the factor's own error away.
    """
    factor = np.linalg.inv(np.linalg.cholesky(matrix / 2 + matrix.mT / 2)) * np.tri(matrix.shape[-1])
    kappa = np.einsum("...ij,...ij,...jj->...", factor, factor, matrix)
    logs = np.log(factor.diagonal(axis1=-2, axis2=-1).astype(real))
    log_det, eps = -2 * logs.sum(axis=-1), np.finfo(real).eps
    error = kappa * np.finfo(float).eps
    if (real is LONG or kappa.max() > _WELL_CONDITIONED) and matrix.shape[-1] <= _MAX_REFINED:
        factor = factor.astype(LONG)
        residual = factor @ matrix @ factor.mT - np.eye(matrix.shape[-1])
        factor = factor - (residual + residual.mT) / 4 @ factor
        log_det = log_det + np.trace(residual, axis1=-2, axis2=-1).astype(real)
        error = error**2 + kappa * np.finfo(LONG).eps + np.sqrt(kappa) * eps
    if inverted:
        factor, log_det = factor @ matrix, -log_det
    return Whitener(factor.astype(real), log_det, _SAFETY * error)
