"""Factorisations, each made into a Solver, and least squares."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import lapack, solve_triangular

from derivant.numeric.arguments import Array
from derivant.numeric.machine import threads_for
from derivant.numeric.shaped.structure import Inverses, LowRank, Matrix, Solver, are_many, dense, explicit

BLOCK_ROWS = 8192
BENIGN = 30  # a condition number whose square costs under three digits


def solver(matrix: Matrix) -> Solver | Inverses:
    if not are_many(matrix):
        return _solver(matrix)
    sign, log_abs = np.linalg.slogdet(squares := dense(matrix))
    return Inverses(squares, np.where(np.isnan(log_abs), np.nan, sign), np.where(sign == 0, 0.0, log_abs))


def _solver(matrix: Matrix) -> Solver:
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
    if np.isnan(factors).any():  # pivoting may step around a NaN
        factors.fill(np.nan)
    swaps = np.count_nonzero(pivots != np.arange(len(pivots)))
    sign, log_abs = _signed_log_product(factors.diagonal())

    def solve(right: Array, transposed: int = 0) -> Array:
        solution: Array = lapack.dgetrs(factors, pivots, right, trans=transposed)[0]
        return solution

    return Solver(len(square), solve, partial(solve, transposed=1), sign * (-1.0) ** swaps or 0.0, log_abs)


def gram_solver(matrix: Matrix, weights: Matrix | None = None) -> Solver | Inverses:
    """Factor A'A, or A'WA, through the QR factorisation of A, which does not square the condition number."""
    design = dense(matrix)
    if are_many(design, weights):
        return solver(_weighted_rows(design, weights) @ design)
    upper = triangular_factor(design)
    if weights is None:
        return _from_triangle(upper)
    basis, upper = well_conditioned(design, upper)
    inner, outer = _solver(basis.T @ applied(weights, basis)), _from_triangle(upper)

    def solve(middle: Solver, right: Array) -> Array:
        return _substituted(upper, middle.apply(_substituted(upper, right, "T")))

    sign, log_abs = inner.det_sign * outer.det_sign, inner.log_abs_det + outer.log_abs_det
    return Solver(len(upper), partial(solve, inner), partial(solve, inner.T), sign, log_abs)


def least_squares(matrix: Matrix, targets: Matrix, weights: Matrix | None = None) -> Array:
    """(A'A)⁻¹A'B by one QR factorisation of [A B]; with weights, (A'WA)⁻¹A'WB."""
    design, targets = dense(matrix), explicit(targets)
    if are_many(design, weights):
        return np.asarray(dense(gram_solver(design, weights)) @ (_weighted_rows(design, weights) @ dense(targets)))
    if are_many(targets):
        return applied(partial(least_squares, design, weights=weights), dense(targets))
    width = design.shape[1]
    if weights is None and isinstance(targets, np.ndarray) and targets.shape[1] <= 4 * width:
        upper = triangular_factor(design, targets)
        return _substituted(upper[:width, :width], upper[:width, width:])
    basis, upper = well_conditioned(design, triangular_factor(design))
    weighted = basis if weights is None else applied(weights.T, basis)
    return _substituted(upper, _solver(weighted.T @ basis).apply(applied(targets.T, weighted).T))


def well_conditioned(design: Array, upper: Array) -> tuple[Array, Array]:
    """A·R⁻¹ and R; but where R is well conditioned, A itself and the identity, which saves a copy of A."""
    if condition(upper) < BENIGN:
        return design, np.eye(len(upper))
    return _substituted(upper, design.T, "T").T, upper


def condition(upper: Array) -> float:
    """The condition number of a triangle once its columns have length 1, or inf if their squares leave the floats."""
    lengths = np.linalg.norm(upper, axis=0)
    return float(np.linalg.cond(upper / lengths)) if np.all((lengths > 1e-70) & (lengths < 1e70)) else np.inf


def applied(matrix: Matrix | Callable[[Array], Array], other: Array) -> Array:
    """One matrix or linear map, on one matrix or on many, which it takes side by side."""
    if other.ndim > 2:
        columns = np.moveaxis(other, -2, 0)
        result = applied(matrix, columns.reshape(len(columns), -1))
        return np.moveaxis(result.reshape(len(result), *columns.shape[1:]), 0, -2)
    if isinstance(matrix, LowRank | Solver):
        return matrix.apply(other)
    return matrix(other) if callable(matrix) else dense(matrix) @ other


def _weighted_rows(design: Array, weights: Matrix | None) -> Array:
    """A'W, where either is many matrices."""
    if weights is not None:
        design = dense(weights).swapaxes(-1, -2) @ design if are_many(weights) else applied(weights.T, design)
    return design.swapaxes(-1, -2)


def _substituted(upper: Array, right: Array, transposed: str = "N") -> Array:
    return np.asarray(solve_triangular(upper, right, trans=transposed, check_finite=False))


def triangular_factor(*columns: Array) -> Array:
    """The square R of the QR factorisation of these arrays side by side, taken a block of rows at a time."""
    width = sum(part.shape[1] for part in columns)
    rows, step = len(columns[0]), max(BLOCK_ROWS, 8 * width)
    with threads_for(rows, width):
        blocks = (np.hstack([part[start : start + step] for part in columns]) for start in range(0, rows, step))
        stacked = np.vstack([np.linalg.qr(block, "r") for block in blocks])
    # The blocks' triangles are factored together: folding them in one by one would let rounding errors pile up.
    return triangular_factor(stacked) if rows > step else np.pad(stacked, [(0, width - len(stacked)), (0, 0)])


def _from_triangle(upper: Array) -> Solver:
    """For R'R."""
    sign, log_abs = _signed_log_product(upper.diagonal())

    def solve(right: Array) -> Array:
        solution: Array = lapack.dpotrs(upper, right)[0]
        return solution

    return Solver(len(upper), solve, solve, abs(sign), 2 * log_abs, triangle=upper)


def _woodbury(matrix: LowRank) -> Solver:
    """(D + UCV')⁻¹ = D⁻¹ − D⁻¹U K⁻¹C V'D⁻¹ and det(D + UCV') = det D · det K, where K = I + CV'D⁻¹U."""
    size, diagonal, left, core, right = len(matrix.left), matrix.diagonal, matrix.left, matrix.core, matrix.right
    sign, log_abs = _signed_log_product(np.asarray(diagonal))
    if not np.ndim(diagonal):
        sign, log_abs = sign**size, log_abs * size
    inverse = LowRank.of_diagonal(1 / diagonal, size)
    if core.size:
        if np.ndim(diagonal):
            scaled, factor = left / diagonal, 1.0
            scaled_right = scaled if right is left else right / diagonal
        else:  # a number goes into the core, so that nothing tall is copied
            scaled, scaled_right, factor = left, right, 1 / float(diagonal)
        capacitance = _solver(np.eye(len(core)) + factor * core @ (right.T @ scaled))
        inverse = LowRank(1 / diagonal, scaled, -factor * capacitance.apply(factor * core), scaled_right)
        sign, log_abs = sign * capacitance.det_sign, log_abs + capacitance.log_abs_det
    return Solver(size, inverse.apply, inverse.T.apply, sign, log_abs, inverse)


def _signed_log_product(values: Array) -> tuple[float, float]:
    sign = float(np.prod(np.sign(values)))
    return sign, float(np.sum(np.log(np.abs(values)))) if sign else 0.0


def _singular(right: Array) -> Array:
    raise np.linalg.LinAlgError("the matrix is singular")
