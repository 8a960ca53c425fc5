"""Z'Z without rounding, and a small triangle T with T'T = Z'Z. Tall data enter least squares only through these."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz_mat

from derivant.balls import Value, exact
from derivant.numeric.arguments import Array
from derivant.numeric.machine import threads_for
from derivant.reals.precision import working_precision

# Numbers are cut into slices of 20 bits. Then 4096 products of two slices add up to less than 2**53, so BLAS
# multiplies slices exactly, and 1024 such blocks add up within an int64.
SLICE_BITS, BLOCK_ROWS, BLOCKS_PER_SUM = 20, 4096, 1024
MAX_SLICES = 16  # of a float: what is 2**-320 of its column's largest entry is dropped
PRECISION = 2400  # bits in the triangle: enough to tell an exact 0 from the least float, after any loss to conditioning


class Gram:
    """The Gram matrix of columns that are integers times a `unit` each."""

    def __init__(self, integers: Array, units: Sequence[fmpq]) -> None:
        self.integers, self.units = integers, units

    @classmethod
    def of_floats(cls, *parts: Array) -> Gram:
        """Of these 2-D arrays side by side. They must be finite."""
        largest = np.hstack([np.maximum(part.max(axis=0), -part.min(axis=0)) for part in parts])
        exponents = np.frexp(largest)[1]
        units = [fmpq(2) ** (int(exponent) - SLICE_BITS * MAX_SLICES) for exponent in exponents]
        with threads_for(len(parts[0]), len(units)):
            return cls(_sliced_gram(parts, exponents), units)

    @classmethod
    def of_rationals(cls, gram: fmpq_mat) -> Gram:
        numerators, denominator = gram.numer_denom()
        return cls(np.array((numerators * denominator).tolist()), [fmpq(1, denominator)] * gram.nrows())

    def __len__(self) -> int:
        return len(self.units)

    def of_columns(self, columns: Sequence[int]) -> Gram:
        return Gram(self.integers[np.ix_(columns, columns)], [self.units[k] for k in columns])

    @cached_property
    def independent(self) -> list[int]:
        """The columns that are not combinations of earlier ones."""
        echelon, _, rank = fmpz_mat(self.integers.tolist()).rref()
        return [next(k for k, cell in enumerate(row) if cell) for row in echelon.tolist()[:rank]]

    def triangle(self, precision: int = PRECISION) -> Array:
        """Cholesky's factor, as an array of balls. The row of a dependent column is exactly 0."""
        upper = np.full((len(self), len(self)), arb(0))
        with working_precision(precision):
            for k in self.independent:
                row = self.integers[k, k:] - upper[:k, k] @ upper[:k, k:] + arb(0)
                upper[k, k:] = row / row[0].sqrt()
            return np.asarray(upper * np.array([arb(unit) for unit in self.units]))


def balls_of(array: Array) -> Value:
    """An array of floats, balls or fractions as FLINT's matrix, or as a stack of them."""
    if array.ndim > 2:
        return tuple(map(balls_of, array))
    return (exact if array.dtype == object else arb_mat)(array.tolist())


def _sliced_gram(parts: Sequence[Array], exponents: Array) -> Array:
    """In Python integers, counting units of the last of MAX_SLICES slices."""
    width, blocks = len(exponents), _slices(parts, exponents)
    gram = np.zeros((width, width), dtype=object)
    for _ in range(0, len(parts[0]), BLOCK_ROWS * BLOCKS_PER_SUM):
        sums = np.zeros((width, width), dtype=np.int64)
        for stacked in islice(blocks, BLOCKS_PER_SUM):
            sums = np.pad(sums, (0, len(stacked) - len(sums))) if len(stacked) > len(sums) else sums
            sums[: len(stacked), : len(stacked)] += (stacked @ stacked.T).astype(np.int64)
        count = len(sums) // width
        for a, b in np.ndindex(count, count):
            pair = sums.reshape(count, width, count, width)[a, :, b]
            gram += pair.astype(object) << SLICE_BITS * (2 * MAX_SLICES - 2 - a - b)
    return gram


def _slices(parts: Sequence[Array], exponents: Array) -> Iterator[Array]:
    """For each block of rows, transposed: the leading slice of every column, then the next, until nothing is left."""
    shifts = (SLICE_BITS - exponents)[:, None]
    space = np.empty(MAX_SLICES * len(exponents) * min(BLOCK_ROWS, len(parts[0])))
    for start in range(0, len(parts[0]), BLOCK_ROWS):
        rest = np.ldexp(np.vstack([part[start : start + BLOCK_ROWS].T for part in parts]), shifts, order="C")
        slices, count = space[: MAX_SLICES * rest.size].reshape(MAX_SLICES, *rest.shape), 0
        while count < MAX_SLICES and rest.any():
            rest -= np.rint(rest, out=slices[count])
            rest *= 2.0**SLICE_BITS
            count += 1
        yield slices[:count].reshape(-1, rest.shape[1])
