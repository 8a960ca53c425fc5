"""The matrix operations that generated code calls. A vector is a column here, and indices count from 1.

Each takes many matrices as readily as one, and then a number may be an array with the same leading axes.
"""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from derivant.errors import DomainError
from derivant.numeric.arguments import Array
from derivant.numeric.shaped import structure
from derivant.numeric.shaped.factors import applied, well_conditioned
from derivant.numeric.shaped.factors import gram_solver as gram_solver
from derivant.numeric.shaped.factors import least_squares as least_squares
from derivant.numeric.shaped.factors import solver as solver
from derivant.numeric.shaped.properties import has_full_rank as has_full_rank
from derivant.numeric.shaped.properties import is_spd as is_spd
from derivant.numeric.shaped.properties import is_symmetric as is_symmetric
from derivant.numeric.shaped.structure import Inverses, LowRank, Matrix, Solver, are_many, explicit, is_thin
from derivant.numeric.shaped.structure import dense as dense
from derivant.numeric.shaped.structure import transpose as transpose

SHARED_FROM = 64  # entries of a matrix, from which it is not copied for each point where all pick the same one
_SIDE_BY_SIDE = 8  # columns, from which a call of BLAS pays


def column(vector: Any) -> Array:
    return np.asarray(vector, dtype=float).reshape(-1, 1)


def identity(size: float) -> LowRank:
    return LowRank.of_diagonal(1.0, int(size))


def diag(vector: Matrix) -> Array | LowRank:
    if are_many(vector):
        return np.where(np.eye(vector.shape[-2], dtype=bool), dense(vector), 0.0)
    return LowRank.of_diagonal(dense(vector), vector.shape[0])


def ones(size: float) -> Array:
    return structure.zeros(int(size), 1) + 1


def zero(rows: float, cols: float) -> Array | LowRank:
    if is_thin(int(rows), 0, int(cols)):
        return LowRank(0.0, np.empty((int(rows), 0)), np.empty((0, 0)), np.empty((int(cols), 0)))
    return structure.zeros(int(rows), int(cols))


def cell(number: Array | float) -> Array:
    """As a 1 x 1 matrix."""
    return np.asarray(number, dtype=float)[..., None, None]


def block(*rows: list[Any]) -> Array:
    cells = [[np.atleast_2d(dense(part)).astype(float, copy=False) for part in row] for row in rows]
    points = np.broadcast_shapes(*(part.shape[:-2] for row in cells for part in row))
    return np.block([[np.broadcast_to(part, points + part.shape[-2:]) for part in row] for row in cells])


def scale(factor: Any, matrix: Matrix) -> Array | LowRank:
    if np.ndim(factor):
        return np.asarray(cell(factor) * dense(matrix))
    matrix = explicit(matrix)
    if isinstance(matrix, LowRank):
        return LowRank(factor * matrix.diagonal, matrix.left, factor * matrix.core, matrix.right)
    return np.asarray(factor * matrix)


def add(*terms: Matrix) -> Array | LowRank:
    return reduce(_add, map(dense if are_many(*terms) else explicit, terms))


def subtract(left: Matrix, right: Matrix) -> Array | LowRank:
    return dense(left) - dense(right) if are_many(left, right) else add(left, scale(-1.0, right))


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
        if isinstance(first, np.ndarray) and isinstance(last, np.ndarray) and not are_many(*chain):
            rank = max(first.shape[1], len(last))
            if is_thin(len(first), rank, last.shape[1]):
                return _thin(first, product(*middle) if middle else np.eye(rank), last.T)
        k = min(range(len(chain) - 1), key=lambda k: chain[k].shape[-2] * chain[k + 1].shape[-1])
        chain[k : k + 2] = [_times(chain[k], chain[k + 1])]
    return chain[0]


def _thin(left: Array, core: Matrix, right: Array) -> LowRank:
    """U(R'R)⁻¹V' is kept as (UR⁻¹)(VR⁻¹)', since writing the inverse out would square R's condition number."""
    upper = core.triangle if isinstance(core, Solver) else None
    if upper is None or (basis := well_conditioned(left, upper)[0]) is left:
        return LowRank(0.0, left, dense(core), right)
    return LowRank(0.0, basis, np.eye(len(upper)), basis if _same(left, right) else well_conditioned(right, upper)[0])


def _times_many(a: Matrix, b: Matrix) -> Array:
    """Along an axis where one factor is the same, the other's matrices go side by side, so that BLAS does the work."""
    if not are_many(a):
        return applied(a, dense(b))
    if not are_many(b):
        return applied(transpose(b), dense(transpose(a))).swapaxes(-1, -2)
    axes = max(len(a.shape), len(b.shape))
    left, right = (dense(part)[(None,) * (axes - len(part.shape))] for part in (a, b))
    for axis in range(axes - 2):
        if left.shape[axis] == 1 == right.shape[-1] and right.shape[axis] > _SIDE_BY_SIDE:
            return np.asarray(left @ right.swapaxes(axis, -1)).swapaxes(axis, -1)
        if right.shape[axis] == 1 == left.shape[-2] and left.shape[axis] > _SIDE_BY_SIDE:
            return np.asarray(left.swapaxes(axis, -2) @ right).swapaxes(axis, -2)
    is_large = min(left.shape[-2:]) > _SIDE_BY_SIDE
    return np.asarray(left @ right if is_large else np.einsum("...ij,...jk->...ik", left, right))


def _times(a: Matrix, b: Matrix) -> Array | LowRank:
    if isinstance(a, Inverses) or isinstance(b, Inverses) or are_many(a, b):
        return _times_many(a, b)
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
        if not np.all(is_symmetric(square)) or np.any(values[..., 0] < -1e-12 * values[..., -1]):
            raise DomainError("only a positive semidefinite matrix has a symmetric root")
        return np.asarray(vectors * np.maximum(values[..., None, :], 0) ** exponent @ vectors.swapaxes(-1, -2))
    base = explicit(solver(matrix)) if exponent < 0 else matrix
    result: Matrix = identity(matrix.shape[-1])
    for bit in f"{abs(int(exponent)):b}":
        result = product(result, result, base) if bit == "1" else product(result, result)
    return result


def kron(left: Matrix, right: Matrix) -> Array:
    cells = dense(left)[..., :, None, :, None] * dense(right)[..., None, :, None, :]
    return np.asarray(cells.reshape(*cells.shape[:-4], left.shape[-2] * right.shape[-2], -1))


def pinv(matrix: Matrix) -> Array:
    """No small singular value is dropped: where the rank is in doubt, the guard turns to exact arithmetic."""
    values = dense(matrix)
    return np.linalg.pinv(values, 0.0) if np.isfinite(values).all() else np.nan * values.swapaxes(-1, -2)


def inner(*factors: Matrix) -> Any:
    """A product that is 1 x 1."""
    return dense(product(*factors))[..., 0, 0][()]


def squared_norm(vector: Matrix) -> Any:
    return np.sum(np.square(dense(vector)), axis=(-2, -1))


def log_shares(logs: Array) -> Array:
    """The largest weight is left out of the sum, so that a share near 1 keeps the digits of its logarithm."""
    largest = logs.argmax(axis=-2, keepdims=True)
    relative = logs - np.take_along_axis(logs, largest, axis=-2)
    others = np.exp(relative)
    np.put_along_axis(others, largest, 0.0, axis=-2)
    return np.asarray(relative - np.log1p(others.sum(axis=-2, keepdims=True)))


def trace(matrix: Matrix) -> Any:
    matrix = explicit(matrix)
    if not isinstance(matrix, LowRank):
        return np.trace(matrix, 0, -2, -1)
    on_diagonal = np.sum(matrix.diagonal) if np.ndim(matrix.diagonal) else matrix.diagonal * len(matrix.left)
    return float(on_diagonal + np.sum(matrix.core * (matrix.left.T @ matrix.right)))


def entries(matrix: Matrix, row: Array | float, col: Array | float = 1) -> Array:
    """At one place, or at arrays of places."""
    matrix = explicit(matrix)
    if not isinstance(matrix, LowRank):
        return layer(matrix, row, col, axes=2)
    i, j = (_positions(index, size) for index, size in zip((row, col), matrix.shape, strict=True))
    on_diagonal = np.broadcast_to(matrix.diagonal, (len(matrix.left), 1))[i, 0] * (i == j)
    on_diagonal = on_diagonal + 0 * (row + col)  # an index may be NaN
    return np.asarray(on_diagonal + np.einsum("...k,...k", matrix.left[i] @ matrix.core, matrix.right[j]))


def row(matrix: Matrix, index: Array | float) -> Array:
    """As a column."""
    return layer(dense(matrix), index, axes=2)[..., None]


def layer(array: Array, *indices: Array | float, axes: int) -> Array:
    """array[indices], for an array with so many axes of its own. It is read-only, as a copy of exact data."""
    points, sizes = array.shape[:-axes], array.shape[-axes:]
    if axes == 3 and not points and sizes[1] * sizes[2] >= SHARED_FROM and np.size(indices[0]):
        indices = indices if np.ptp(indices[0]) else (np.ravel(indices[0])[0],)  # NaN differs from itself
    places = [_positions(index, size) for index, size in zip(indices, sizes, strict=False)]
    result = np.asarray(array[(*np.indices(points, sparse=True), *places)])
    if (unknown := reduce(np.logical_or, map(np.isnan, indices))).any():
        result = np.where(unknown[(..., *[None] * (axes - len(indices)))], np.nan, result)
    result.flags.writeable = False
    return result


def _positions(index: Array | float, size: int) -> Array:
    """A NaN is sent to the first place."""
    positions = np.asarray(index).astype(np.intp)
    if (wrong := (positions != index) | (positions < 1) | (positions > size)).any():
        if (known := np.asarray(index)[wrong & ~np.isnan(index)]).size:
            raise DomainError(f"the index {known[0]:g} is not one of 1..{size}")
        positions = np.where(wrong, 1, positions)
    return np.asarray(positions - 1)


def median(vector: Matrix) -> Array:
    return np.asarray(np.median(dense(vector), (-2, -1)))
