"""The sums and loops that generated code calls.

A `term` is a function of an index and of operands. Each operand, and each limit, is one number or a 1-D array with a
number for every point of whatever encloses the sum: an outer index, or the arguments that broadcast.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from derivant.errors import DomainError, LimitError
from derivant.numeric.arguments import Array
from derivant.numeric.shaped import linalg, structure
from derivant.numeric.shaped.structure import Matrix

Numbers: TypeAlias = Array | float
CHUNK = 2**16  # terms in memory at a time
MAX_TERMS = 10**9
MAX_LOOP = 2 * 10**6  # turns of a loop whose body is not vectorised


def total(term: Callable[..., Numbers], lower: Numbers, upper: Numbers, *operands: Numbers) -> Numbers:
    return _reduce(np.add, 0.0, term, lower, upper, operands)


def product(term: Callable[..., Numbers], lower: Numbers, upper: Numbers, *operands: Numbers) -> Numbers:
    return _reduce(np.multiply, 1.0, term, lower, upper, operands)


def largest(term: Callable[..., Numbers], lower: Numbers, upper: Numbers, *operands: Numbers) -> Numbers:
    """0 where no term is finite."""
    return np.nan_to_num(_reduce(np.fmax, np.nan, term, lower, upper, operands), posinf=0, neginf=0)


def _reduce(
    operation: np.ufunc,
    empty: float,
    term: Callable[..., Numbers],
    lower: Numbers,
    upper: Numbers,
    operands: tuple[Numbers, ...],
) -> Numbers:
    """The terms of all the points are laid end to end, so that nested and triangular sums are vectorised too."""
    shape = np.broadcast_shapes(*map(np.shape, (lower, upper, *operands)))
    firsts, counts = (np.broadcast_to(part, shape or 1) for part in (lower, _count(lower, upper, MAX_TERMS)))
    _require_within(counts.sum(dtype=float), MAX_TERMS)
    ends = np.cumsum(counts)
    starts = ends - counts
    results = np.full(len(counts), empty)
    for begin in range(0, int(counts.sum()), CHUNK):
        end = min(begin + CHUNK, ends[-1])
        points = np.arange(np.searchsorted(ends, begin, "right"), np.searchsorted(ends, end) + 1)
        points = points[counts[points] > 0]
        offsets = np.maximum(starts[points], begin) - begin
        lengths = np.diff(offsets, append=end - begin)
        index = np.arange(begin, end, dtype=float) + np.repeat(firsts[points] - starts[points], lengths)
        spread = (np.repeat(np.asarray(part)[points], lengths) if np.ndim(part) else part for part in operands)
        terms = np.broadcast_to(term(index, *spread), index.shape)
        results[points] = operation(results[points], operation.reduceat(terms, offsets, dtype=float))
    return results if shape else float(results[0])


def vector(term: Callable[..., Numbers], lower: float, upper: float, *operands: float) -> Array:
    """The column of the terms."""
    result = structure.zeros(int(_count(lower, upper, MAX_TERMS)), 1)
    for begin in range(0, len(result), CHUNK):
        index = lower + np.arange(begin, min(begin + CHUNK, len(result)), dtype=float)
        result[begin : begin + CHUNK, 0] = term(index, *operands)
    return result


def matrix_total(start: Matrix, term: Callable[..., Matrix], lower: float, upper: float, *operands: float) -> Matrix:
    for step in range(int(_count(lower, upper, MAX_LOOP))):
        start = linalg.add(start, term(float(lower + step), *operands))
    return start


def each(function: Callable[..., Any], *operands: Numbers) -> Numbers:
    """The function at each point in turn: for when a matrix differs from point to point."""
    points = np.broadcast(*operands)
    _require_within(points.size, MAX_LOOP)
    return np.array([function(*point) for point in zip(*points.iters, strict=True)], float).reshape(points.shape)


def laid_out(lower: Array, upper: Array) -> tuple[Array, Array]:
    """These ranges end to end: for each of their indices, the place of its range, and the index itself."""
    counts = _count(lower, upper, MAX_TERMS)
    structure.require_room(int(counts.sum()))
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (lower + counts - np.cumsum(counts))[owners]


def _count(lower: Numbers, upper: Numbers, limit: int) -> Array:
    if np.any(np.mod(lower, 1)) or np.any(np.mod(upper, 1)):
        raise DomainError("the limits of a sum or a product must be integers")
    counts = np.maximum(upper - lower + 1, 0)
    _require_within(np.max(counts, initial=0), limit)
    return np.asarray(counts, dtype=np.int64)


def _require_within(count: float, limit: int) -> None:
    if count > limit:
        raise LimitError(f"this sum has {count:.3g} terms, and the limit is {limit:.0e}")
