"""Factorisations, each made into a Solver, and least squares."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.linalg import lapack

from derivant.numeric.shaped.structure import Array, LowRank, Matrix, Solver, dense, explicit
from derivant.numeric.shaped.threads import threads_for

BLOCK_ROWS = 8192


def solver(matrix: Matrix) -> Solver:
    """Factor a square matrix: by Woodbury's identity, Cholesky or LU, whichever applies first."""
    matrix = explicit(matrix)
    if isinstance(matrix, LowRank) and np.all(matrix.diagonal):
        return _woodbury(matrix)
    if isinstance(matrix, LowRank) and np.count_nonzero(matrix.diagonal) + len(matrix.core) < len(matrix.left):
        return Solver(len(matrix.left), _singular, _singular, 0.0, 0.0)
    square = dense(matrix)
    if np.array_equal(square, square.T):
        upper, failed = lapack.dpotrf(square)
        if not failed:
            return _from_triangle(upper)
    factors, pivots, _ = lapack.dgetrf(square)
    swaps = np.count_nonzero(pivots != np.arange(len(pivots)))
    sign, log_abs = _signed_log_product(factors.diagonal())

    def solve(right: Array, transposed: int = 0) -> Array:
        solution: Array = lapack.dgetrs(factors, pivots, right, trans=transposed)[0]
        return solution

    return Solver(len(square), solve, partial(solve, transposed=1), sign * (-1.0) ** swaps, log_abs)


def gram_solver(matrix: Matrix) -> Solver:
    """Factor A'A through the QR factorisation of A, which does not square the condition number."""
    return _from_triangle(triangular_factor(dense(matrix)))


def least_squares(matrix: Matrix, targets: Matrix) -> Array:
    """(A'A)⁻¹A'B, by one QR factorisation of [A B]."""
    design, targets = dense(matrix), explicit(targets)
    width = design.shape[1]
    if isinstance(targets, LowRank) or targets.shape[1] > 4 * width:
        projected = targets.T.apply(design).T if isinstance(targets, LowRank) else design.T @ targets
        return gram_solver(design).apply(projected)
    upper = triangular_factor(design, targets)
    solution, singular = lapack.dtrtrs(upper[:width, :width], upper[:width, width:])
    return _singular(solution) if singular else np.asarray(solution)


def triangular_factor(*columns: Array) -> Array:
    """The square R of the QR factorisation of these arrays side by side, taken a block of rows at a time."""
    width = sum(part.shape[1] for part in columns)
    upper, step = np.zeros((0, width)), max(BLOCK_ROWS, 8 * width)
    with threads_for(len(columns[0]), width):
        for start in range(0, len(columns[0]), step):
            rows = np.hstack([part[start : start + step] for part in columns])
            upper = np.asarray(np.linalg.qr(np.vstack([upper, rows]), "r"))
    return np.vstack([upper, np.zeros((width - len(upper), width))])


def _from_triangle(upper: Array) -> Solver:
    """For R'R."""
    sign, log_abs = _signed_log_product(upper.diagonal())

    def solve(right: Array) -> Array:
        solution: Array = lapack.dpotrs(upper, right)[0]
        return solution

    return Solver(len(upper), solve, solve, abs(sign), 2 * log_abs)


def _woodbury(matrix: LowRank) -> Solver:
    """(D + UCV')⁻¹ = D⁻¹ − D⁻¹U K⁻¹C V'D⁻¹ and det(D + UCV') = det D · det K, where K = I + CV'D⁻¹U."""
    size, diagonal, left, core, right = len(matrix.left), matrix.diagonal, matrix.left, matrix.core, matrix.right
    sign, log_abs = _signed_log_product(np.broadcast_to(diagonal, (size, 1)))
    inverse = LowRank.of_diagonal(1 / diagonal, size)
    if core.size:
        if np.ndim(diagonal):
            scaled, factor = left / diagonal, 1.0
            scaled_right = scaled if right is left else right / diagonal
        else:  # a number goes into the core, so that nothing tall is copied
            scaled, scaled_right, factor = left, right, 1 / float(diagonal)
        capacitance = solver(np.eye(len(core)) + factor * core @ (right.T @ scaled))
        inverse = LowRank(1 / diagonal, scaled, -factor * capacitance.apply(factor * core), scaled_right)
        sign, log_abs = sign * capacitance.det_sign, log_abs + capacitance.log_abs_det
    return Solver(size, inverse.apply, inverse.T.apply, sign, log_abs, inverse)


def _signed_log_product(values: Array) -> tuple[float, float]:
    sign = float(np.prod(np.sign(values)))
    return sign, float(np.sum(np.log(np.abs(values)))) if sign else 0.0


def _singular(right: Array) -> Array:
    raise np.linalg.LinAlgError("the matrix is singular")
