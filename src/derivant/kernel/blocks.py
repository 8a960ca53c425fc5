"""Block matrices, multiplied out cell by cell on the tree so that normal forms never meet one."""

from __future__ import annotations

from functools import lru_cache

from derivant.errors import ShapeError, UnsupportedError
from derivant.kernel.outcome import Unproved
from derivant.notation import build
from derivant.notation.build import make, rational
from derivant.notation.tree import ONE, Expr

Grid = list[list[Expr]]
MAX_BLOCKS = 6  # along one side, for an inverse or a determinant


@lru_cache(maxsize=4096)
def is_blocked(expr: Expr) -> bool:
    """Whether this is a matrix with a block matrix in it, other than inside a scalar."""
    if expr.shape is None or "block" not in expr.ops:
        return False
    return expr.op == "block" or any(map(is_blocked, expr.args))


def _sum(terms: list[Expr]) -> Expr:
    return make("add", *terms) if len(terms) > 1 else terms[0]


def _sizes(cells: Grid) -> tuple[list[Expr], list[Expr]]:
    return [row[0].rows for row in cells], [cell.cols for cell in cells[0]]


def _partitioned(expr: Expr, rows: list[Expr], cols: list[Expr]) -> Grid:
    """A matrix cut to match its neighbour. Only a multiple of the identity, or zero, can be cut anywhere."""
    cells = grid(expr)
    if _sizes(cells) == (rows, cols):
        return cells
    if expr.op == "zero" or (expr.op == "identity" and rows == cols):
        unit = expr.op == "identity"
        return [
            [make("identity", r) if unit and i == j else make("zero", r, c) for j, c in enumerate(cols)]
            for i, r in enumerate(rows)
        ]
    if expr.op in ("neg", "mul") and sum(arg.shape is not None for arg in expr.args) == 1:
        inner = next(arg for arg in expr.args if arg.shape)
        return [
            [make(expr.op, *(cell if arg is inner else arg for arg in expr.args)) for cell in row]
            for row in _partitioned(inner, rows, cols)
        ]
    raise Unproved(f"{expr} is not cut into the same blocks as its neighbour")


def _product(left: Grid, right: Grid) -> Grid:
    if _sizes(left)[1] != _sizes(right)[0]:
        raise Unproved("two factors are not cut into matching blocks")
    columns = list(zip(*right, strict=True))
    return [[_sum([make("mul", a, b) for a, b in zip(row, col, strict=True)]) for col in columns] for row in left]


def grid(expr: Expr) -> Grid:
    if not is_blocked(expr) and not (expr.op == "mul" and any(map(is_blocked, expr.args))):
        return [[expr]]
    args = expr.args
    match expr.op:
        case "block" if not any(map(is_blocked, args)):
            return build.rows_of(expr)
        case "let":
            return grid(args[0])
        case "neg" | "div" | "E":
            return [[make(expr.op, cell, *args[1:]) for cell in row] for row in grid(args[0])]
        case "T":
            return [[make("T", cell) for cell in column] for column in zip(*grid(args[0]), strict=True)]
        case "add":
            sizes = _sizes(grid(next(filter(is_blocked, args))))
            grids = [_partitioned(arg, *sizes) for arg in args]
            return [[_sum(list(cells)) for cells in zip(*rows, strict=True)] for rows in zip(*grids, strict=True)]
        case "mul":
            cells = [[ONE]]
            for factor in args:
                if factor.shape is None:
                    cells = [[make("mul", cell, factor) for cell in row] for row in cells]
                elif _sizes(cells) == ([ONE], [ONE]):
                    cells = [[make("mul", cells[0][0], cell) for cell in row] for row in grid(factor)]
                else:
                    cells = _product(cells, grid(factor))
            return cells
        case "inv":
            return _inverse(_square(args[0]))
        case "pow" if (k := rational(args[1])) and k.denominator == 1 and abs(k) <= 4:
            return grid(make("mul", 1, *[args[0] if k > 0 else make("inv", args[0])] * abs(int(k))))
    raise Unproved(f"the kernel has no rule for the block matrix {expr}")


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
    pivot = make("inv", cells[0][0])
    return [
        [
            make("add", cell, make("neg", make("mul", row[0], pivot, top)))
            for top, cell in zip(cells[0][1:], row[1:], strict=True)
        ]
        for row in cells[1:]
    ]


def _determinant(cells: Grid) -> Expr:
    if len(cells) <= 1:
        return make("det", cells[0][0]) if cells else ONE
    if any(cell.shape for row in cells for cell in row):
        return make("mul", make("det", cells[0][0]), _determinant(_complement(cells)))
    return _sum([make("mul", (-1) ** j, cell, _determinant(_minor(cells, 0, j))) for j, cell in enumerate(cells[0])])


def _inverse(cells: Grid) -> Grid:
    size = range(len(cells))
    if not any(cell.shape for row in cells for cell in row):
        whole = _determinant(cells)
        return [
            [make("div", make("mul", (-1) ** (i + j), _determinant(_minor(cells, j, i))), whole) for j in size]
            for i in size
        ]
    pivot = [[make("inv", cells[0][0])]]
    if len(cells) == 1:
        return pivot
    rest = _inverse(_complement(cells))
    across, down = _product(pivot, [cells[0][1:]]), _product([row[:1] for row in cells[1:]], pivot)
    top, side = _product(across, rest), _product(rest, down)
    corner = make("add", pivot[0][0], _product(top, down)[0][0])
    return [[corner, *(make("neg", cell) for cell in top[0])]] + [
        [make("neg", first), *row] for [first], row in zip(side, rest, strict=True)
    ]


def without_blocks(scalar: Expr) -> Expr:
    """A scalar made from a block matrix, in terms of the blocks."""
    matrix = scalar.args[0]
    try:
        match scalar.op:
            case "mul":
                [[cell]] = grid(scalar)
                return cell
            case "det":
                return _determinant(_square(matrix))
            case "trace":
                return _sum([make("trace", row[k]) for k, row in enumerate(_square(matrix))])
            case "norm":
                return make("sqrt", _sum([make("pow", make("norm", cell), 2) for row in grid(matrix) for cell in row]))
            case "entry":
                cells, places = grid(matrix), [rational(index) for index in scalar.args[1:]]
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
