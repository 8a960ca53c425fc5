"""Matrices that are never written out: a diagonal plus a thin product, and an inverse held as a factorisation.

An array with more than two axes is many matrices, one for each index of the loops around it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from derivant.errors import LimitError
from derivant.numeric.arguments import Array

MAX_ENTRIES = 2**27  # of a matrix that has to be written out


@dataclass(frozen=True)
class LowRank:
    """diag(diagonal) + left·core·right', such as s·I + X·A·X'. The diagonal is a number or a column."""

    diagonal: Array | float
    left: Array
    core: Array
    right: Array

    @classmethod
    def of_diagonal(cls, diagonal: Array | float, size: int) -> LowRank:
        return cls(diagonal, np.empty((size, 0)), np.empty((0, 0)), np.empty((size, 0)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    @property
    def T(self) -> LowRank:
        return LowRank(self.diagonal, self.right, self.core.T, self.left)

    def apply(self, other: Array) -> Array:
        if not self.core.size and len(self.left) == len(other):
            return self.diagonal * other
        result: Array = self.left @ (self.core @ (self.right.T @ other))
        if np.any(self.diagonal):
            result += self.diagonal * other
        return result

    def added_to(self, other: Array) -> Array:
        result: Array = other + self.left @ self.core @ self.right.T
        if np.any(self.diagonal):
            result[np.diag_indices(len(result))] += np.ravel(self.diagonal)
        return result


@dataclass(frozen=True)
class Solver:
    """The inverse of a square matrix, as the solves that apply it, with that matrix's determinant."""

    size: int
    apply: Callable[[Array], Array]
    apply_transposed: Callable[[Array], Array]
    det_sign: float
    log_abs_det: float
    low_rank: LowRank | None = None  # the same inverse, where Woodbury's identity gives it
    triangle: Array | None = None  # R, where the matrix is R'R

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size

    @property
    def T(self) -> Solver:
        low_rank = self.low_rank and self.low_rank.T
        return replace(self, apply=self.apply_transposed, apply_transposed=self.apply, low_rank=low_rank)


@dataclass(frozen=True)
class Inverses:
    """Of many small matrices, with their determinants. They are written out only if they are wanted."""

    squares: Array
    det_sign: Array
    log_abs_det: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.squares.shape

    @property
    def T(self) -> Array:
        return self.written_out.swapaxes(-1, -2)

    @cached_property
    def written_out(self) -> Array:
        is_regular = (abs(self.det_sign) == 1)[..., None, None]
        return np.where(is_regular, np.linalg.inv(np.where(is_regular, self.squares, np.eye(self.shape[-1]))), np.nan)


Matrix: TypeAlias = Array | LowRank | Solver | Inverses


def are_many(*matrices: Matrix | None) -> bool:
    return any(matrix is not None and len(matrix.shape) > 2 for matrix in matrices)


def transpose(matrix: Matrix) -> Matrix:
    return matrix.swapaxes(-1, -2) if isinstance(matrix, np.ndarray) else matrix.T


def require_room(*sizes: int) -> None:
    if math.prod(sizes) > MAX_ENTRIES:
        shape = " x ".join(map(str, (*sizes, 1)[: max(len(sizes), 2)]))
        raise LimitError(f"this needs a {shape} matrix in memory, and the limit is {MAX_ENTRIES} entries")


def zeros(*sizes: int) -> Array:
    require_room(*sizes)
    return np.zeros(sizes)


def dense(matrix: Matrix) -> Array:
    if isinstance(matrix, Inverses):
        return matrix.written_out
    if isinstance(matrix, Solver):
        return dense(matrix.low_rank) if matrix.low_rank else matrix.apply(np.eye(matrix.size))
    return matrix.added_to(zeros(*matrix.shape)) if isinstance(matrix, LowRank) else matrix


def explicit(matrix: Matrix) -> Array | LowRank:
    """An inverse has to become a matrix when it is added to one, or when its entries are wanted."""
    if isinstance(matrix, Solver) and matrix.low_rank:
        return matrix.low_rank
    return matrix if isinstance(matrix, LowRank) else dense(matrix)


def is_thin(rows: int, rank: int, cols: int) -> bool:
    """Whether a product of this rank is better kept as its factors."""
    return min(rows, cols) > max(64, 4 * rank)
