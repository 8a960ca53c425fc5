"""Block matrices, multiplied out cell by cell on the tree so that normal forms never meet one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from derivant.errors import ShapeError, UnsupportedError
from derivant.kernel.outcome import Unproved
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.ops import rational

Grid = list[list[Expr]]
MAX_BLOCKS = 6  # along one side, for an inverse or a determinant


@lru_cache(maxsize=4096)
def is_blocked(expr: Expr) -> bool:
    """Whether this is a matrix with a block matrix in it, other than inside a scalar."""
    if expr.shape is None or not expr.has(ops.Block):
        return False
    return isinstance(expr, ops.Block) or any(map(is_blocked, expr.args))


def _sum(terms: list[Expr]) -> Expr:
    return ops.Add(*terms) if len(terms) > 1 else terms[0]


def _sizes(cells: Grid) -> tuple[list[Expr], list[Expr]]:
    return [row[0].rows for row in cells], [cell.cols for cell in cells[0]]


def _partitioned(expr: Expr, rows: list[Expr], cols: list[Expr]) -> Grid:
    """A matrix cut to match its neighbour. Only a multiple of the identity, or zero, can be cut anywhere."""
    cells = grid(expr)
    if _sizes(cells) == (rows, cols):
        return cells
    if isinstance(expr, ops.Zero) or (isinstance(expr, ops.Identity) and rows == cols):
        unit = isinstance(expr, ops.Identity)
        return [
            [ops.Identity(r) if unit and i == j else ops.Zero(r, c) for j, c in enumerate(cols)]
            for i, r in enumerate(rows)
        ]
    if isinstance(expr, (ops.Neg, ops.Mul)) and sum(arg.shape is not None for arg in expr.args) == 1:
        inner = next(arg for arg in expr.args if arg.shape)
        return [
            [type(expr)(*(cell if arg is inner else arg for arg in expr.args)) for cell in row]
            for row in _partitioned(inner, rows, cols)
        ]
    raise Unproved(f"{expr} is not cut into the same blocks as its neighbour")


def _product(left: Grid, right: Grid) -> Grid:
    if _sizes(left)[1] != _sizes(right)[0]:
        raise Unproved("two factors are not cut into matching blocks")
    columns = list(zip(*right, strict=True))
    return [[_sum([ops.Mul(a, b) for a, b in zip(row, col, strict=True)]) for col in columns] for row in left]


def grid(expr: Expr) -> Grid:
    if not is_blocked(expr) and not (isinstance(expr, ops.Mul) and any(map(is_blocked, expr.factors))):
        return [[expr]]
    args = expr.args
    match expr:
        case ops.Block() if not any(map(is_blocked, args)):
            return expr.grid
        case ops.Let():
            return grid(expr.definition)
        case ops.Neg(whole) | ops.Expectation(whole):
            return [[type(expr)(cell) for cell in row] for row in grid(whole)]
        case ops.Div(top, bottom):
            return [[ops.Div(cell, bottom) for cell in row] for row in grid(top)]
        case ops.Transpose():
            return [[ops.Transpose(cell) for cell in column] for column in zip(*grid(expr.matrix), strict=True)]
        case ops.Add():
            sizes = _sizes(grid(next(filter(is_blocked, args))))
            grids = [_partitioned(arg, *sizes) for arg in args]
            return [[_sum(list(cells)) for cells in zip(*rows, strict=True)] for rows in zip(*grids, strict=True)]
        case ops.Mul():
            cells = [[ONE]]
            for factor in args:
                if factor.shape is None:
                    cells = [[ops.Mul(cell, factor) for cell in row] for row in cells]
                elif _sizes(cells) == ([ONE], [ONE]):
                    cells = [[ops.Mul(cells[0][0], cell) for cell in row] for row in grid(factor)]
                else:
                    cells = _product(cells, grid(factor))
            return cells
        case ops.Kron(left, right) if (entries := scalar_cells(left)) is not None:
            return [[ops.Mul(a, b) for a in row for b in inner] for row in entries for inner in grid(right)]
        case ops.Vec(whole) if (entries := scalar_cells(whole)) is not None:
            return [[cell] for column in zip(*entries, strict=True) for cell in column]
        case ops.Inverse():
            return _inverse(_square(expr.matrix))
        case ops.Pow() if (k := rational(expr.exponent)) and k.denominator == 1 and abs(k) <= 4:
            return grid(ops.Mul(1, *[expr.base if k > 0 else ops.Inverse(expr.base)] * abs(int(k))))
    raise Unproved(f"the kernel has no rule for the block matrix {expr}")


def scalar_cells(expr: Expr) -> Grid | None:
    """The entries of a matrix that is written out entry by entry."""
    try:
        cells = grid(expr)
    except (Unproved, ShapeError):
        return None
    return None if any(cell.shape for row in cells for cell in row) else cells


def _square(expr: Expr) -> Grid:
    cells = grid(expr)
    rows, cols = _sizes(cells)
    if rows != cols or len(rows) > MAX_BLOCKS:
        raise Unproved(f"{expr} needs square blocks on its diagonal, {MAX_BLOCKS} at most")
    return cells


def _minor(cells: Grid, i: int, j: int) -> Grid:
    return [row[:j] + row[j + 1 :] for k, row in enumerate(cells) if k != i]


def _complement(cells: Grid) -> Grid:
    """The Schur complement of the first block."""
    pivot = ops.Inverse(cells[0][0])
    return [
        [ops.Add(cell, ops.Neg(ops.Mul(row[0], pivot, top))) for top, cell in zip(cells[0][1:], row[1:], strict=True)]
        for row in cells[1:]
    ]


def pivots(expr: Expr) -> Iterator[Expr]:
    """The blocks that are inverted on the way to its inverses and determinants, which may exist without that."""
    for part in walk(expr, enter=lambda part: part is expr or is_blocked(part)):
        is_inverted = isinstance(part, ops.Pow) and (rational(part.exponent) or 0) < 0
        is_wanted = part is expr or part.shape
        if is_wanted and (is_inverted or isinstance(part, ops.Inverse | ops.Det)) and is_blocked(part.args[0]):
            with suppress(Unproved, ShapeError):  # then it is not taken by blocks
                cells = _square(part.args[0])
                while len(cells) > 1 and any(cell.shape for row in cells for cell in row):
                    yield cells[0][0]
                    cells = _complement(cells)


def _determinant(cells: Grid) -> Expr:
    if len(cells) <= 1:
        return ops.Det(cells[0][0]) if cells else ONE
    if any(cell.shape for row in cells for cell in row):
        return ops.Mul(ops.Det(cells[0][0]), _determinant(_complement(cells)))
    return _sum([ops.Mul((-1) ** j, cell, _determinant(_minor(cells, 0, j))) for j, cell in enumerate(cells[0])])


def _inverse(cells: Grid) -> Grid:
    size = range(len(cells))
    if not any(cell.shape for row in cells for cell in row):
        whole = _determinant(cells)
        return [
            [ops.Div(ops.Mul((-1) ** (i + j), _determinant(_minor(cells, j, i))), whole) for j in size] for i in size
        ]
    pivot: Grid = [[ops.Inverse(cells[0][0])]]
    if len(cells) == 1:
        return pivot
    rest = _inverse(_complement(cells))
    across, down = _product(pivot, [cells[0][1:]]), _product([row[:1] for row in cells[1:]], pivot)
    top, side = _product(across, rest), _product(rest, down)
    corner = ops.Add(pivot[0][0], _product(top, down)[0][0])
    return [[corner, *(ops.Neg(cell) for cell in top[0])]] + [
        [ops.Neg(first), *row] for [first], row in zip(side, rest, strict=True)
    ]


def without_blocks(scalar: Expr) -> Expr:
    """A scalar made from a block matrix, in terms of the blocks."""
    try:
        match scalar:
            case ops.Mul():
                [[cell]] = grid(scalar)
                return cell
            case ops.Det(matrix):
                return _determinant(_square(matrix))
            case ops.Trace(matrix):
                return _sum([ops.Trace(row[k]) for k, row in enumerate(_square(matrix))])
            case ops.Norm(matrix):
                return ops.Sqrt(_sum([ops.Pow(ops.Norm(cell), 2) for row in grid(matrix) for cell in row]))
            case ops.Entry(matrix):
                cells, places = grid(matrix), [rational(index) for index in scalar.indices]
                flat = [cell for row in cells for cell in row]
                limits = (len(cells), len(cells[0])) if len(places) == 2 else (len(flat),)
                if not any(cell.shape for cell in flat) and all(
                    k in range(1, n + 1) for k, n in zip(places, limits, strict=True)
                ):
                    first, last = int(places[0] or 0), int(places[-1] or 0)
                    return cells[first - 1][last - 1] if len(places) == 2 else flat[first - 1]
    except (ShapeError, UnsupportedError) as error:
        raise Unproved(f"the blocks do not match: {error}") from error
    raise Unproved(f"the kernel has no rule for {scalar}")
