"""The sums, products and stacks that generated code calls.

A `term` is a function of an index and of operands. It is called on a block of indices at once, which run along a new
first axis. So each operand, and each limit, is one number or an array with an axis for each loop around the sum, and
a matrix that varies has those axes before its rows. `width` is the number of entries in the largest such matrix. If
that is large the indices go one at a time, as plain numbers, so that matrices keep their structure.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from derivant.errors import DomainError, LimitError
from derivant.numeric.arguments import Array
from derivant.numeric.pairs import exact_sum
from derivant.numeric.shaped import linalg, structure
from derivant.numeric.shaped.structure import Matrix, dense

Numbers: TypeAlias = Array | float
Term: TypeAlias = Callable[..., Any]
Matches: TypeAlias = Sequence[tuple[Term, Numbers]]  # only the indices at which each function equals its key count
Shape: TypeAlias = tuple[int, ...]

CHUNK, CHUNK_ENTRIES = 2**16, 2**18  # terms, and entries of them, in memory at a time
MAX_WIDTH = 2**14
MAX_TERMS = 10**9
MAX_LOOP = 2 * 10**6  # turns of a loop whose body is not vectorised
_PAIRWISE_FROM = 128  # terms: `reduce` adds rows one after another, and `reduceat` in pairs
_BLAS_FROM = 256  # entries of an outer product, from which each group's sum is a matrix product
_GROUP_ENTRIES = 2**16  # in the copies of a matrix that a group would pick, from which it gets blocks of its own


class Groups(NamedTuple):
    """The terms pick a matrix by this label. Among those with one label it is shared, and so the `width` is less."""

    label: Term
    width: float = 1


def _reduce(
    operation: np.ufunc,
    empty: Any,
    term: Term,
    lower: Numbers,
    upper: Numbers,
    *operands: Numbers,
    width: float = 1,
    where: Matches = (),
    by: Groups | None = None,
) -> Any:
    """`empty` is the result of no terms: a number, or a matrix of zeros."""
    has_one_end = operation is np.add and bool(np.ndim(lower)) != bool(np.ndim(upper)) and width <= MAX_WIDTH
    if has_one_end and not operands and isinstance(empty, float) and not np.isnan(upper - lower).any():
        return _running(term, lower, upper, width)
    if np.ndim(lower) or np.ndim(upper) or (where and width <= MAX_WIDTH):
        return _by_pairs(operation, empty, term, lower, upper, operands, width, where)
    points, shape = np.broadcast_shapes(*map(np.shape, operands)), getattr(empty, "shape", ())
    if np.isnan(upper - lower):
        return np.full(shape, np.nan)
    result = empty
    for index in _blocks(lower, upper, points, width, by):
        terms = term(index, *operands)
        if np.ndim(index):
            terms = _reduced(operation, terms, (len(index), *points), shape)
        elif isinstance(terms, tuple):
            terms = linalg.product(*terms)
        result = linalg.add(result, terms) if shape else operation(result, terms)
    return result


total = log_total = partial(_reduce, np.add, 0.0)  # the shadow run takes a -∞ among logarithms at its word
product = partial(_reduce, np.multiply, 1.0)


def largest(term: Term, *limits_and_operands: Numbers, **options: Any) -> Any:
    """0 where no term is finite."""
    return np.nan_to_num(_reduce(np.fmax, np.nan, term, *limits_and_operands, **options), posinf=0, neginf=0)


def matrix_total(zero: Matrix, term: Term, *rest: Numbers, **options: Any) -> Any:
    """A term may be a column and a row, which stand for their product."""
    return _reduce(np.add, zero, term, *rest, **{"width": math.inf, **options})


def stack(
    term: Term,
    lower: float,
    upper: float,
    *operands: Numbers,
    shape: Any = (),
    width: float = 1,
    by: Groups | None = None,
) -> Array:
    """Terms of this shape, along a new axis before their own."""
    points, shape = np.broadcast_shapes(*map(np.shape, operands)), tuple(map(int, shape))
    result = structure.zeros(*points, int(_count(lower, upper)), *shape)
    along_index = np.moveaxis(result, len(points), 0)
    for index in _blocks(lower, upper, points, width, by):
        places = (np.ravel(index) - lower).astype(np.intp)
        along_index[places if by else slice(places[0], places[-1] + 1)] = dense(term(index, *operands))
    return result


def vector(term: Term, *limits_and_operands: Any, **options: Any) -> Array:
    """The column of the terms."""
    return stack(term, *limits_and_operands, **options)[..., None]


def rows(term: Term, *limits_and_operands: Any, **options: Any) -> Array:
    """The matrix whose rows are these columns."""
    return stack(term, *limits_and_operands, **options)[..., 0]


def each(function: Term, *operands: Numbers, width: float = math.inf) -> Numbers:
    """A scalar function of arguments that broadcast, for when a matrix differs from point to point."""
    points = np.broadcast_shapes(*map(np.shape, operands))
    flat = [np.broadcast_to(operand, points).ravel() for operand in operands]

    def at(place: Numbers) -> Any:
        return function(*(operand[np.asarray(place, np.intp)] for operand in flat))

    return stack(at, 0, math.prod(points) - 1, width=width).reshape(points)


def laid_out(lower: Array, upper: Array) -> tuple[Array, Array]:
    """These ranges end to end: for each of their indices, the place of its range, and the index itself."""
    counts = _count(lower, upper)
    structure.require_room(int(counts.sum()))
    return next(_end_to_end(lower, counts, structure.MAX_ENTRIES), (np.arange(0), np.arange(0.0)))


def _block_length(width: float, points: int = 1) -> int:
    return max(int(min(CHUNK, CHUNK_ENTRIES / width) / max(points, 1)), 1)


def _blocks(lower: Any, upper: Any, points: Shape, width: float, by: Groups | None = None) -> Iterator[Any]:
    count = int(_count(lower, upper))
    _require_within(count * math.prod(points), MAX_TERMS)
    axes = (-1, *(1 for _ in points))
    if by and count and by.width <= MAX_WIDTH and width >= linalg.SHARED_FROM:
        every = lower + np.arange(count, dtype=float)
        order = np.argsort(labels := by.label(every), kind="stable")
        groups = np.split(every[order], 1 + np.flatnonzero(np.diff(labels[order])))
        if count * width >= _GROUP_ENTRIES * len(groups):
            length = _block_length(by.width, math.prod(points))
            return (group[k : k + length].reshape(axes) for group in groups for k in range(0, len(group), length))
    if width > MAX_WIDTH:
        _require_within(count, MAX_LOOP)
        return (float(lower + k) for k in range(count))
    length = _block_length(width, math.prod(points))
    return ((lower + np.arange(k, min(k + length, count), dtype=float)).reshape(axes) for k in range(0, count, length))


def _spread(terms: Any, places: Shape, shape: Shape) -> Any:
    """A term at each of these places, although it may not differ along some of their axes."""
    if isinstance(terms, tuple):
        return _spread(terms[0], places, (shape[0], 1)), _spread(terms[1], places, (1, shape[1]))
    return np.broadcast_to(dense(terms), (*places, *shape))


def _reduced(operation: np.ufunc, terms: Any, places: Shape, shape: Shape) -> Any:
    """Along the first axis."""
    terms = _spread(terms, places, shape)
    if isinstance(terms, tuple):
        return terms[0].swapaxes(0, -1)[0] @ terms[1].swapaxes(0, -2)[0]
    if len(terms) < _PAIRWISE_FROM:
        return operation.reduce(terms, dtype=float)
    return operation.reduceat(terms, [0], dtype=float)[0]


def _running(term: Term, lower: Numbers, upper: Numbers, width: float) -> Array:
    """Sums of the same terms that share one limit, as running totals from it."""
    counts, (start, direction) = _count(lower, upper), (upper, -1) if np.ndim(lower) else (lower, 1)
    terms = stack(lambda k: term(start + direction * k), 0, counts.max(initial=0) - 1, width=width)
    totals = np.cumsum(np.append(0.0, terms))
    lost = np.nan_to_num(exact_sum(totals[:-1], terms)[1])  # by each addition, or errors would pile up
    return np.asarray((totals + np.cumsum(np.append(0.0, lost)))[counts])


def _by_pairs(
    operation: np.ufunc,
    empty: Any,
    term: Term,
    lower: Numbers,
    upper: Numbers,
    operands: Sequence[Numbers],
    width: float,
    where: Matches,
) -> Any:
    """Where each point has indices of its own. Only those pairs of a point and an index are visited."""
    keys = [key for _, key in where]
    points, shape = np.broadcast_shapes(*map(np.shape, (lower, upper, *operands, *keys))), getattr(empty, "shape", ())

    def flat(numbers: Numbers) -> Array:
        return np.broadcast_to(numbers, points).ravel()

    result = structure.zeros(math.prod(points), *shape) + dense(empty)
    unknown, columns = flat(np.isnan(upper - lower + sum(keys))).copy(), list(map(flat, operands))
    length = 1 if width > MAX_WIDTH else _block_length(width)
    if where:
        pairs = _matching([(label, flat(key)) for label, key in where], lower, upper, length, unknown)
    else:
        counts = flat(_count(lower, upper))
        _require_within(counts.sum(dtype=float), MAX_LOOP if width > MAX_WIDTH else MAX_TERMS)
        pairs = _end_to_end(flat(lower), counts, length)
    for owners, index in pairs:
        arguments = index, *(column.take(owners) for column in columns)
        terms = _spread(term(*(part.item() if width > MAX_WIDTH else part for part in arguments)), index.shape, shape)
        starts = np.append(0, 1 + np.flatnonzero(owners[1:] != owners[:-1]))
        result[owners[starts]] = operation(result[owners[starts]], _reduced_runs(operation, terms, starts))
    result[unknown] = np.nan
    return result.reshape((*points, *shape))[()]


def _reduced_runs(operation: np.ufunc, terms: Any, starts: Array) -> Any:
    if isinstance(terms, tuple):
        left, right = terms
        if left[0].size * right[0].size >= _BLAS_FROM:
            runs = zip(np.split(left[:, :, 0], starts[1:]), np.split(right[:, 0], starts[1:]), strict=True)
            return np.array([columns.T @ lines for columns, lines in runs])
        terms = left * right
    return operation.reduceat(terms, starts, dtype=float)


def _end_to_end(firsts: Array, counts: Array, length: int) -> Iterator[tuple[Array, Array]]:
    """Ranges laid end to end, in blocks of this length: the place of each index's range, and the index."""
    ends = np.cumsum(counts)
    starts = ends - counts
    for begin in range(0, int(counts.sum()), length):
        end = min(begin + length, ends[-1])
        places = np.arange(np.searchsorted(ends, begin, "right"), np.searchsorted(ends, end) + 1)
        lengths = np.minimum(ends[places], end) - np.maximum(starts[places], begin)
        offsets = np.repeat(firsts[places] - starts[places], lengths)
        yield np.repeat(places, lengths), offsets + np.arange(begin, end, dtype=offsets.dtype)


def _matching(
    where: Sequence[tuple[Term, Array]], lower: Numbers, upper: Numbers, length: int, unknown: Array
) -> Iterator[tuple[Array, Array]]:
    """The points and indices whose keys and labels agree, in order of the points. A NaN label marks all as `unknown`.

    Points with the same keys make a group, and each index is looked up among the groups.
    """
    groups, tables = np.zeros(len(unknown), np.intp), []
    for _, key in where:
        values, places = np.unique(key, return_inverse=True)
        codes, groups = np.unique(groups * len(values) + places, return_inverse=True)
        tables.append((values, codes))
    members, sizes = np.argsort(groups), np.bincount(groups)
    firsts = np.cumsum(sizes) - sizes
    for index in _blocks(lower, upper, (), 1) if len(unknown) else ():
        group, agrees = np.zeros(len(index), np.intp), np.ones(len(index), bool)
        for (label, _), (values, codes) in zip(where, tables, strict=True):
            unknown |= np.isnan(labels := label(index)).any()
            group = _looked_up(codes, group * len(values) + _looked_up(values, labels, agrees), agrees)
        index, group = index[agrees], group[agrees]
        _require_within(sizes[group].sum(), MAX_TERMS)
        for which, member in _end_to_end(firsts[group], sizes[group], length):
            order = np.argsort(owners := members[member], kind="stable")
            yield owners[order], index[which[order]]


def _looked_up(table: Array, wanted: Array, found: Array) -> Array:
    """Their places in a sorted table. `found` is cleared where one has none."""
    places = np.minimum(np.searchsorted(table, wanted), len(table) - 1)
    found &= table[places] == wanted
    return np.asarray(places)


def _count(lower: Numbers, upper: Numbers) -> Array:
    """0 where a limit is NaN."""
    if not np.ndim(span := upper - lower) and 0 <= span < MAX_TERMS and lower % 1 == upper % 1 == 0:
        return np.array(int(span) + 1)
    if np.any(np.mod(lower, 1) > 0) or np.any(np.mod(upper, 1) > 0):
        raise DomainError("the limits of a sum or a product must be integers")
    counts = np.fmax(upper - lower + 1, 0)
    _require_within(np.max(counts, initial=0), MAX_TERMS)
    return np.asarray(counts, dtype=np.int64)


def _require_within(count: float, limit: int) -> None:
    if count > limit:
        raise LimitError(f"this sum has {count:.3g} terms, and the limit is {limit:.0e}")
