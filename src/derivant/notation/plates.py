"""Plates, as in `y[i, j] ... for i in 1..m, j in 1..n`: the arrays that they make, and facts on each of their parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from derivant.errors import NotationError, ShapeError
from derivant.notation import ops
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.reader import Reader
from derivant.notation.ties import shared_size
from derivant.notation.tree import ONE, ZERO, Expr, describe

Plate = tuple[Expr, Expr, Expr]  # an index, and its first and last values


def read_indexed_name(reader: Reader) -> tuple[str, list[Expr]]:
    """`y`, or `y[i, j]`."""
    name, indices = reader.name(), list[Expr]()
    if reader.accept("["):
        while not indices or reader.accept(","):
            indices.append(symbol(reader.name()))
        reader.expect("]")
    return name, indices


def read_plates(reader: Reader) -> list[Plate]:
    """`for i in 1..m, j in 1..n`, outermost first; none if there is no `for`."""
    plates: list[Plate] = []
    while reader.accept("," if plates else "for"):
        index = symbol(reader.name())
        reader.expect("in")
        first, last = reader.limits()
        plates.append((index, first, shared_size(last, reader.context)))
    return plates


def write_plates(plates: Sequence[Plate], write: Callable[[Expr], str]) -> str:
    return " for " * bool(plates) + ", ".join("{} in {}..{}".format(*map(write, plate)) for plate in plates)


def in_order(name: str, indices: Sequence[Expr], plates: Sequence[Plate]) -> list[Plate]:
    """The plate of each of a name's indices."""
    by_index = {plate[0]: plate for plate in plates}
    if not len(indices) == len(plates) == len(by_index) or set(indices) != by_index.keys():
        raise NotationError(f"each index of {name} needs one range, as in `{name}[i] ... for i in 1..n`")
    if any(index.name in end.free for _, *ends in plates for end in ends for index in indices):
        raise NotationError(f"the ranges of {name} may not depend on each other: use labels, as in `g[i] in 1..m`")
    return [by_index[index] for index in indices]


def for_all(fact: Expr, plates: Sequence[Plate]) -> Expr:
    for plate in reversed(plates):
        fact = ops.Every(fact, *plate)
    return fact


def opened_product(expr: Expr) -> tuple[Expr, list[Plate]]:
    """The general factor of a product over plates, and those plates, outermost first."""
    plates: list[Plate] = []
    while isinstance(expr, ops.Product):
        plates.append((expr.variable, expr.lower, expr.upper))
        expr = expr.body
    return expr, plates


def checked_size(size: Expr) -> Expr:
    for part in ops.terms_of(size):
        whole = isinstance(part, ops.Number) and part.decimal is None and part is not ZERO
        if not whole and (not isinstance(part, ops.Symbol) or part.shape):
            raise NotationError(f"a size is a name, a positive integer or a sum of those, and {size} is not")
    return ops.total_size([size])


def array(name: str, rows: Expr, cols: Expr, plates: Sequence[Plate]) -> Expr:
    """The symbol that has a part of this shape at each index of the plates."""
    for index, first, _ in plates:
        if first is not ONE:
            raise NotationError(f"the parts of {name} are counted from 1, so write `for {index} in 1..n`")
    own = (rows, cols) if cols is not ONE else (rows,) if rows is not ONE else ()
    axes = (*(checked_size(last) for _, _, last in plates), *own)
    return ops.Symbol(*axes, *[ONE] * (len(axes) == 1), data=name)


def with_array(context: Context, whole: Expr) -> Context:
    """Declare a symbol's shape, unless it has that shape already."""
    if whole.name not in context.names:
        if any(whole.name in expr.free for expr in (*context.facts, *context.named, *whole.args)):
            raise NotationError(f"{whole} is already in use as a scalar: declare its shape first")
        return context.naming(whole)
    if (known := context.lookup(whole.name)).axes != whole.axes:
        raise ShapeError(f"{describe(known)} cannot also be {' x '.join(map(str, whole.args or (1, 1)))}")
    return context
