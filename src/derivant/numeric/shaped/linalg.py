"""The matrix operations that generated code calls. A vector is a column here, and indices count from 1."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from derivant.errors import DomainError
from derivant.numeric.arguments import Array
from derivant.numeric.shaped import structure
from derivant.numeric.shaped.factors import gram_solver as gram_solver
from derivant.numeric.shaped.factors import least_squares as least_squares
from derivant.numeric.shaped.factors import solver as solver
from derivant.numeric.shaped.factors import well_conditioned
from derivant.numeric.shaped.properties import has_full_rank as has_full_rank
from derivant.numeric.shaped.properties import is_integer as is_integer
from derivant.numeric.shaped.properties import is_spd as is_spd
from derivant.numeric.shaped.properties import is_symmetric as is_symmetric
from derivant.numeric.shaped.structure import LowRank, Matrix, Solver, explicit, is_thin
from derivant.numeric.shaped.structure import dense as dense


def column(vector: Any) -> Array:
    return np.asarray(vector, dtype=float).reshape(-1, 1)


def identity(size: float) -> LowRank:
    return LowRank.of_diagonal(1.0, int(size))


def diag(vector: Matrix) -> LowRank:
    return LowRank.of_diagonal(dense(vector), vector.shape[0])


def ones(size: float) -> Array:
    return structure.zeros(int(size), 1) + 1


def zero(rows: float, cols: float) -> Array | LowRank:
    if is_thin(int(rows), 0, int(cols)):
        return LowRank(0.0, np.empty((int(rows), 0)), np.empty((0, 0)), np.empty((int(cols), 0)))
    return structure.zeros(int(rows), int(cols))


def block(*rows: list[Matrix | float]) -> Array:
    cells: Any = [[dense(cell) if isinstance(cell, LowRank | Solver) else cell for cell in row] for row in rows]
    return np.block(cells).astype(float, copy=False)  # numerals alone would make integers, which wrap around


def scale(factor: float, matrix: Matrix) -> Array | LowRank:
    matrix = explicit(matrix)
    if isinstance(matrix, LowRank):
        return LowRank(factor * matrix.diagonal, matrix.left, factor * matrix.core, matrix.right)
    return factor * matrix


def add(*terms: Matrix) -> Array | LowRank:
    return reduce(_add, map(explicit, terms))


def subtract(left: Matrix, right: Matrix) -> Array | LowRank:
    return add(left, scale(-1.0, right))


def _add(a: Array | LowRank, b: Array | LowRank) -> Array | LowRank:
    if not isinstance(a, LowRank):
        return b.added_to(a) if isinstance(b, LowRank) else a + b
    if not isinstance(b, LowRank):
        return a.added_to(b)
    diagonal = a.diagonal + b.diagonal
    if not (a.core.size and b.core.size):
        thin = a if a.core.size else b
        return LowRank(diagonal, thin.left, thin.core, thin.right)
    if _same(a.left, b.left) and _same(a.right, b.right):
        return LowRank(diagonal, a.left, a.core + b.core, a.right)
    joined = LowRank(diagonal, np.hstack([a.left, b.left]), block_diag(a.core, b.core), np.hstack([a.right, b.right]))
    return joined if is_thin(a.shape[0], len(joined.core), a.shape[1]) else dense(joined)


def _same(a: Array, b: Array) -> bool:
    """Whether these are views of the same memory, as X and X.T.T are."""
    return bool(a.__array_interface__ == b.__array_interface__)


def product(*factors: Matrix) -> Matrix:
    """Neighbours with the smallest product go first, so that X·inv(M)·X'·y never forms the hat matrix."""
    chain = [factor.low_rank or factor if isinstance(factor, Solver) else factor for factor in factors]
    while len(chain) > 1:
        first, *middle, last = chain
        if isinstance(first, np.ndarray) and isinstance(last, np.ndarray):
            rank = max(first.shape[1], len(last))
            if is_thin(len(first), rank, last.shape[1]):
                return _thin(first, product(*middle) if middle else np.eye(rank), last.T)
        k = min(range(len(chain) - 1), key=lambda k: chain[k].shape[0] * chain[k + 1].shape[1])
        chain[k : k + 2] = [_times(chain[k], chain[k + 1])]
    return chain[0]


def _thin(left: Array, core: Matrix, right: Array) -> LowRank:
    """U(R'R)⁻¹V' is kept as (UR⁻¹)(VR⁻¹)', since writing the inverse out would square R's condition number."""
    upper = core.triangle if isinstance(core, Solver) else None
    if upper is None or (basis := well_conditioned(left, upper)[0]) is left:
        return LowRank(0.0, left, dense(core), right)
    return LowRank(0.0, basis, np.eye(len(upper)), basis if _same(left, right) else well_conditioned(right, upper)[0])


def _times(a: Matrix, b: Matrix) -> Array | LowRank:
    if isinstance(b, np.ndarray):
        if not isinstance(a, np.ndarray):
            return a.apply(b)
        return LowRank(0.0, a, np.eye(len(b)), b.T) if is_thin(len(a), len(b), b.shape[1]) else a @ b
    if isinstance(a, np.ndarray):
        return b.T.apply(a.T).T
    if isinstance(a, Solver) or isinstance(b, Solver):
        return _times(a, dense(b)) if isinstance(a, Solver) else _times(dense(a), b)
    # (D + UCV')(E + WFZ') = DE + U·C(V'W)F·Z' + UC(EV)' + (DW)FZ'
    terms = [LowRank(a.diagonal * b.diagonal, a.left, a.core @ (a.right.T @ b.left) @ b.core, b.right)]
    if np.any(b.diagonal):
        terms.append(_rows_scaled(b.diagonal, a.T).T)
    if np.any(a.diagonal):
        terms.append(_rows_scaled(a.diagonal, b))
    return add(*terms)


def _rows_scaled(diagonal: Array | float, matrix: LowRank) -> LowRank:
    """D times the thin part of the matrix."""
    if np.ndim(diagonal):
        return LowRank(0.0, diagonal * matrix.left, matrix.core, matrix.right)
    return LowRank(0.0, matrix.left, diagonal * matrix.core, matrix.right)


def power(matrix: Matrix, exponent: float) -> Matrix:
    """A whole power by squaring; any other is that of a symmetric matrix, through its eigenvalues."""
    matrix = explicit(matrix)
    if isinstance(matrix, LowRank) and not matrix.core.size:
        return LowRank.of_diagonal(np.power(matrix.diagonal, exponent), len(matrix.left))
    if exponent % 1:
        square = dense(matrix)
        values, vectors = np.linalg.eigh(square)
        if not is_symmetric(square) or values[0] < -1e-12 * values[-1]:
            raise DomainError("only a positive semidefinite matrix has a symmetric root")
        return np.asarray(vectors * np.maximum(values, 0) ** exponent @ vectors.T)
    base = explicit(solver(matrix)) if exponent < 0 else matrix
    result: Matrix = identity(matrix.shape[0])
    for bit in f"{abs(int(exponent)):b}":
        result = product(result, result, base) if bit == "1" else product(result, result)
    return result


def inner(*factors: Matrix) -> float:
    """A product that is 1 x 1."""
    return float(dense(product(*factors))[0, 0])


def squared_norm(vector: Matrix) -> float:
    return float(np.sum(np.square(dense(vector))))


def trace(matrix: Matrix) -> float:
    matrix = explicit(matrix)
    if not isinstance(matrix, LowRank):
        return float(np.trace(matrix))
    on_diagonal = np.sum(matrix.diagonal) if np.ndim(matrix.diagonal) else matrix.diagonal * len(matrix.left)
    return float(on_diagonal + np.sum(matrix.core * (matrix.left.T @ matrix.right)))


def entries(matrix: Matrix, row: Array | float, col: Array | float = 1) -> Array:
    """At one place, or at arrays of places."""
    matrix = explicit(matrix)
    i, j = (_positions(index, size) for index, size in zip((row, col), matrix.shape, strict=True))
    if not isinstance(matrix, LowRank):
        return np.asarray(matrix[i, j])
    on_diagonal = np.broadcast_to(matrix.diagonal, (len(matrix.left), 1))[i, 0] * (i == j)
    return np.asarray(on_diagonal + np.einsum("...k,...k", matrix.left[i] @ matrix.core, matrix.right[j]))


def _positions(index: Array | float, size: int) -> Array:
    positions = np.asarray(index).astype(np.intp)
    if (wrong := (positions != index) | (positions < 1) | (positions > size)).any():
        raise DomainError(f"the index {np.asarray(index)[wrong].flat[0]:g} is not one of 1..{size}")
    return np.asarray(positions - 1)
