"""Whether a matrix of floats has a declared property, as far as rounding lets one tell."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from derivant.numeric.arguments import Array
from derivant.numeric.shaped.factors import triangular_factor
from derivant.numeric.shaped.structure import LowRank, Matrix, dense, explicit

ASYMMETRY = 1e-8  # numpy.linalg.inv of a symmetric matrix is symmetric only to rounding, times its condition number
RANK_TOLERANCE = 2e-15  # for the least singular value, once each column has length 1


def is_symmetric(matrix: Matrix) -> Array:
    square = _restricted(matrix)
    roots = np.sqrt(np.abs(square.diagonal(0, -2, -1)))
    scale = np.maximum(roots[..., :, None] * roots[..., None, :], np.abs(square))
    return np.asarray(np.all(np.abs(square - square.swapaxes(-1, -2)) <= ASYMMETRY * scale, axis=(-2, -1)))


def is_spd(matrix: Matrix) -> Array:
    matrix = explicit(matrix)
    if isinstance(matrix, LowRank) and np.count_nonzero(np.ravel(matrix.diagonal) > 0) < np.size(matrix.diagonal):
        failing = np.count_nonzero(np.broadcast_to(matrix.diagonal, (len(matrix.left), 1)) <= 0)
        if failing > len(matrix.core):  # a change of rank k lifts k eigenvalues at most
            return np.asarray(False)
    square = _restricted(matrix)
    try:
        np.linalg.cholesky(square)
    except np.linalg.LinAlgError:  # which does not say of which
        factors = np.vectorize(lambda one: not lapack.dpotrf(one)[1], [bool], signature="(n,n)->()")
        return np.asarray(is_symmetric(square) & factors(square))
    return is_symmetric(square)


def _restricted(matrix: Matrix) -> Array:
    """D + UCV' is congruent to I + D^(-1/2)·UCV'·D^(-1/2), which is the identity outside the span of U and V."""
    matrix = explicit(matrix)
    if not isinstance(matrix, LowRank) or (np.ndim(matrix.diagonal) and np.any(matrix.diagonal <= 0)):
        return dense(matrix)
    rank, left, right, diagonal = len(matrix.core), matrix.left, matrix.right, matrix.diagonal
    if np.ndim(diagonal):
        left, right, diagonal = left / np.sqrt(diagonal), right / np.sqrt(diagonal), 1.0
    upper = triangular_factor(left, right) if rank else np.empty((0, 0))
    return np.asarray(diagonal * np.eye(2 * rank) + upper[:, :rank] @ matrix.core @ upper[:, rank:].T)


def has_full_rank(matrix: Matrix) -> bool:
    tall = dense(matrix)
    tall = tall if len(tall) >= tall.shape[1] else tall.T
    gram = tall.T @ tall
    lengths = np.sqrt(gram.diagonal())
    cosines = gram / np.outer(lengths, lengths)
    if np.isfinite(cosines).all() and np.linalg.eigvalsh(cosines)[0] > 1e-8:
        return True
    upper = triangular_factor(tall)
    lengths = np.hypot.reduce(upper, axis=0)
    return bool(lengths.all() and np.linalg.svd(upper / lengths, compute_uv=False)[-1] > RANK_TOLERANCE)
