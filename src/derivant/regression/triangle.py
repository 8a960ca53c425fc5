"""Data to the small triangle T with T'T = [X y]'[X y], which is all that the linear model's results depend on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq_mat
from scipy.linalg import cho_solve, lapack, solve_triangular

from derivant.errors import DomainError
from derivant.numeric.arguments import Array, to_float
from derivant.numeric.shaped.factors import BENIGN, condition, triangular_factor
from derivant.numeric.tall.gram import PRECISION, Gram, balls_of
from derivant.reals.precision import working_precision
from derivant.regression.products import power_above, product

BLOCK_ENTRIES = 20_000  # a block stays in the cache
SMALL_ENTRIES, SMALL_COLUMNS = 20_000, 40  # up to these, exact arithmetic takes only milliseconds
WIDE = 100  # columns, beyond which it is slow enough to be the last resort
_GROWTH = 1e4  # of rounding errors in Householder's triangle, beyond which it is refined
_FRACTION_ROWS = 512  # at a time, which bounds their common denominator


@dataclass(frozen=True)
class Reduction:
    triangle: Array  # of floats, or of balls that enclose the exact factor
    rows: int

    @property
    def is_exact(self) -> bool:
        return self.triangle.dtype == object

    @property
    def is_perfect(self) -> bool:
        """Whether y lies exactly in the span of X. Only an exact reduction ever says so."""
        return bool(self.triangle[-1, -1] == 0)

    def __reduce__(self) -> tuple[Any, ...]:
        """FLINT's balls cannot be pickled, but the integers that make their midpoints and radii can."""
        if not self.is_exact:
            return Reduction, (self.triangle, self.rows)
        parts = [[[tuple(map(int, x.man_exp())) for x in (a.mid(), a.rad())] for a in row] for row in self.triangle]
        return _unpickled, (parts, self.rows)


def _unpickled(parts: list[Any], rows: int) -> Reduction:
    with working_precision(PRECISION):
        return Reduction(np.array([[arb(*ball) for ball in row] for row in parts]), rows)


def reduce_arrays(design: Array, response: Array, names: Sequence[str]) -> Reduction:
    """Of floats, or of objects where no float equals some cell, as with fractions. Those stay exact."""
    if object not in (design.dtype, response.dtype):
        return reduce_floats(design, response, names)
    require_more_rows(*design.shape)
    cells = np.column_stack([design, response])
    nearest = np.frompyfunc(to_float, 1, 1)(cells).astype(float)
    require_finite(nearest, [*names, "y"])
    total = fmpq_mat(len(names) + 1, len(names) + 1)
    for start in range(0, len(cells), _FRACTION_ROWS):
        block = balls_of(cells[start : start + _FRACTION_ROWS])
        total += block.transpose() * block
    rounding = [0.0 if Fraction in map(type, cells[:, k]) else _rounding(nearest[:, k]) for k in range(len(names))]
    return reduce_exactly(Gram.of_rationals(total), len(cells), names, rounding)


def reduce_pairs(nearest: Array, rest: Array, names: Sequence[str]) -> Reduction:
    """Exactly, of [X y] = nearest + rest."""
    if nearest.dtype == object:
        cells = np.where(
            rest == 0, nearest, np.frompyfunc(lambda a, b: b and Fraction(a) + Fraction(b), 2, 1)(nearest, rest)
        )
        return reduce_arrays(cells[:, :-1], cells[:, -1], names)
    require_more_rows(len(nearest), len(names))
    require_finite(nearest, [*names, "y"])
    gram, width = Gram.of_floats(nearest, rest), len(names) + 1
    sums = (gram.integers * np.outer(gram.units, gram.units)).reshape(2, width, 2, width).sum(axis=(0, 2))
    rounding = [0.0 if rest[:, k].any() else _rounding(nearest[:, k]) for k in range(len(names))]
    return reduce_exactly(Gram.of_rationals(fmpq_mat(sums.tolist())), len(nearest), names, rounding)


def reduce_floats(design: Array, response: Array, names: Sequence[str]) -> Reduction:
    """By the quickest method that loses no more than the data's own rounding does."""
    rows, width = design.shape
    require_more_rows(rows, width)
    if design.size > SMALL_ENTRIES or width > SMALL_COLUMNS:
        with np.errstate(all="ignore"):
            triangle = _by_cholesky(design, response)
            triangle = _by_householder(design, response, names) if triangle is None and width > WIDE else triangle
        if triangle is not None:
            return Reduction(triangle, rows)
    require_finite(design, names)
    require_finite(response[:, None], ["y"])
    gram = Gram.of_floats(design, response[:, None])
    return reduce_exactly(gram, rows, names, [_rounding(column) for column in design.T])


def reduce_exactly(gram: Gram, rows: int, names: Sequence[str], rounding: Sequence[float]) -> Reduction:
    triangle = gram.triangle()
    require_independent(triangle, names, rounding)
    return Reduction(triangle, rows)


def require_more_rows(rows: int, width: int) -> None:
    if rows <= width:
        raise DomainError(f"the fit needs more rows than coefficients (n > p), but n = {rows} and p = {width}")


def require_finite(values: Array, names: Sequence[str]) -> None:
    if values.size and not np.isfinite([values.min(), values.max()]).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise DomainError(f"{names[column]} is {values[row, column]} at row index {row}: no row is dropped for you")


def require_independent(triangle: Array, names: Sequence[str], rounding: Sequence[float]) -> None:
    """Refuse a column that the earlier ones explain exactly, or to within each column's relative `rounding`.

    With columns of length 1, a diagonal entry is the distance from its column to the span of those before it.
    """
    columns = triangle[: len(names), : len(names)]
    lengths = np.sqrt([column @ column if np.any(column != 0) else column[0] + 1 for column in columns.T])
    upper = (columns / lengths).astype(float)
    for k, name in enumerate(names):
        weights = np.abs(solve_triangular(upper[:k, :k], upper[:k, k], check_finite=False))
        if abs(upper[k, k]) <= rounding[k] + weights @ np.array(rounding[:k]):
            others = [names[j] for j in np.flatnonzero(weights > 1e-9 * weights.max(initial=0)).tolist()]
            relation = f"a linear combination of {', '.join(others)}" if others else "0 in every row"
            nearly = ", to within rounding" * bool(upper[k, k])
            raise DomainError(f"the columns are linearly dependent: {name} is {relation}{nearly}; leave one out")


def _rounding(column: Array) -> float:
    """The relative error that a column of floats may carry. Whole numbers carry none."""
    is_whole = all(np.all((np.abs(part) <= 2**53) & (part == np.rint(part))) for part in (column[:16], column))
    return 0.0 if is_whole else float(np.finfo(float).eps)


def _by_cholesky(design: Array, response: Array) -> Array | None:
    """Factor X'X, and then find y's column from the residuals of a first solution, since y'y − ŷ'ŷ cancels."""
    width = design.shape[1]
    step = max(min(BLOCK_ENTRIES // width, 2048), 4 * width)
    blocks = [slice(start, start + step) for start in range(0, len(design), step)]
    gram, projection = np.zeros((width, width), np.longdouble), np.zeros(width)
    for block in blocks:
        gram += design[block].T @ design[block]
        projection += response[block] @ design[block]
    upper, failed = lapack.dpotrf(gram.astype(float))
    if failed or condition(upper) > BENIGN:
        return None
    first = cho_solve((upper, False), projection, check_finite=False)
    squares, projection = np.longdouble(0), np.zeros(width)
    for block in blocks:
        residuals = response[block] - design[block] @ first
        squares += residuals @ residuals
        projection += residuals @ design[block]
    correction = solve_triangular(upper, projection, trans="T", check_finite=False)
    last = np.append(upper @ first + correction, np.sqrt(float(squares) - correction @ correction))
    if not _has_residual(last, 1e-4):
        return None
    return np.column_stack([np.vstack([upper, np.zeros(width)]), last])


def _by_householder(design: Array, response: Array, names: Sequence[str]) -> Array | None:
    triangle = triangular_factor(design, response[:, None])
    if not is_in_range(triangle):
        return None
    if condition(triangle[:-1, :-1]) < 1e10:
        return _refined(triangle, design, response) if _has_residual(triangle[:, -1], 1e-10) else None
    require_independent(triangle, names, [8 * np.finfo(float).eps] * len(names))
    return None


def _refined(triangle: Array, design: Array, response: Array) -> Array:
    """Householder's triangle is off by its condition number times rounding, which is near enough to invert.

    With W that inverse, [X y]W has nearly orthonormal columns, so its own triangle U loses nothing; and T = UW⁻¹.
    """
    units = power_above(np.linalg.norm(triangle, axis=0))
    inverse = solve_triangular(triangle / units, np.eye(len(units)))
    if np.abs(inverse).max() < _GROWTH:
        return triangle
    gram, step = np.zeros_like(triangle), 16 * len(units)
    for start in range(0, len(design), step):
        block = product(
            np.column_stack([design[start : start + step], response[start : start + step]]) / units, inverse
        )
        gram += block.T @ block
    return np.asarray(solve_triangular(inverse, np.linalg.cholesky(gram), trans="T").T * units)


def is_in_range(columns: Array) -> bool:
    """Whether floats hold the squares and the ratios of these columns' sizes."""
    sizes = np.abs(columns.astype(float)).max(axis=0)
    return bool(np.all((sizes > 1e-70) & (sizes < 1e70)))


def _has_residual(last: Array, share: float) -> bool:
    """Whether the residuals are far enough above the rounding errors in y − Xβ."""
    return is_in_range(last) and bool(abs(last[-1]) > share * np.linalg.norm(last))
