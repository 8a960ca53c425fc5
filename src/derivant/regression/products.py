"""Matrix products that are right to the last digits of each row, however much cancels, at a few times BLAS's cost."""

from __future__ import annotations

import math

import numpy as np

from derivant.numeric.arguments import Array

_BLOCK_ENTRIES = 20_000  # the slices of a block stay in the cache


def power_above(sizes: Array) -> Array:
    """The next power of two, which scales floats without rounding them."""
    return np.asarray(np.ldexp(1.0, np.frexp(sizes)[1]))


def product(left: Array, right: Array) -> Array:
    """Of floats whose columns are alike in size, and the floats or balls that nearly invert such rows.

    Both are cut into slices so short that BLAS multiplies them exactly. Added from the largest down, the products
    cancel without rounding until what is left is of the size of the result.
    """
    bits = (49 - len(right).bit_length()) // 2
    exponent = int(np.frexp(np.abs(right.astype(float)).max())[1])
    count = math.ceil((53 + exponent + len(right).bit_length()) / bits)
    rights = _slices(right * 2.0**-exponent, bits, count)
    result, step = np.zeros(left.shape), max(_BLOCK_ENTRIES // len(right), 256)
    for start in range(0, len(left), step):
        block, total = left[start : start + step], result[start : start + step]
        units = power_above(np.abs(block).max(axis=1, keepdims=True))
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
