"""New rows in the coordinates in which X has orthonormal columns. There, floats lose nothing to X's conditioning."""

from __future__ import annotations

import math

import numpy as np
from flint import arb, ctx

from derivant.numeric.shaped.gram import PRECISION, balls_of
from derivant.numeric.shaped.structure import Array
from derivant.regression.reduction import Reduction

_BLOCK_ENTRIES = 20_000  # the slices of a block stay in the cache
_USUAL_BITS = 256  # enough for a condition number of 1e60


def inverse(upper: Array) -> Array:
    """Of a triangle of floats or balls, in balls."""
    for precision in (_USUAL_BITS + 128, PRECISION):
        with ctx.workprec(precision):
            result = np.array(balls_of(upper).inv(nonstop=True).tolist())
        if all(ball.rel_accuracy_bits() > _USUAL_BITS for ball in result[np.triu_indices(len(upper))]):
            break
    return result


def whitened(reduction: Reduction, new: Array) -> tuple[Reduction, Array]:
    """With X = QR, the same fit on the columns Q, and the rows new·R⁻¹ that correspond to `new`."""
    triangle = reduction.triangle.astype(float)
    units = np.ldexp(1.0, np.frexp(np.linalg.norm(triangle[:-1, :-1], axis=0))[1])
    with ctx.workprec(PRECISION):
        rows = _product(new / units, inverse(reduction.triangle[:-1, :-1]) * units[:, None])
    triangle[:-1, :-1] = np.eye(len(units))
    return Reduction(triangle, reduction.rows), rows


def _product(left: Array, right: Array) -> Array:
    """Floats times balls, right to the last digits of each row however much cancels.

    Both are cut into slices so short that BLAS multiplies them exactly. Added from the largest down, the products
    cancel without rounding until what is left is of the size of the result.
    """
    bits = (49 - len(right).bit_length()) // 2
    exponent = int(np.frexp(np.abs(right.astype(float)).max())[1])
    count = math.ceil((53 + exponent + len(right).bit_length()) / bits)
    rights = _slices(right * arb(2) ** -exponent, bits, count)
    result, step = np.zeros(left.shape), max(_BLOCK_ENTRIES // len(right), 256)
    for start in range(0, len(left), step):
        block, total = left[start : start + step], result[start : start + step]
        units = np.ldexp(1.0, np.frexp(np.abs(block).max(axis=1, keepdims=True))[1])
        lefts = _slices(block / units, bits, count)
        for level in range(count):
            for k in range(level + 1):
                total += lefts[k] @ rights[level - k]
        total *= units * 2.0**exponent
    return result


def _slices(rest: Array, bits: int, count: int) -> list[Array]:
    """Of entries up to 1: their first so many bits, as floats, then the next."""
    slices = []
    for k in range(1, count + 1):
        slices.append(np.rint(rest.astype(float, copy=False) * 2.0 ** (bits * k)) * 2.0 ** (-bits * k))
        rest = rest - slices[-1]
    return slices
