"""The entries of a formula in one long index, as scalar formulas, and their values on many indices at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
from flint import arb

from derivant import balls
from derivant.balls.binding import whole_limit
from derivant.balls.frame import Frame
from derivant.notation import ONE, ZERO, Expr, ops
from derivant.notation.build import number, symbol
from derivant.notation.rewrite import at
from derivant.numeric.arguments import Array
from derivant.numeric.point import Point
from derivant.numeric.scalars import wide
from derivant.numeric.scalars.analysis import NoFastPath
from derivant.numeric.scalars.wide import Wide
from derivant.numeric.shaped.indices import tabulated
from derivant.numeric.trees import joined, meaning, split_product

LONG = 2000  # an axis, from which balls are too slow to go along it
_MAX_PARTS = 20_000


class Entrywise:
    """Short sums and matrix products are written out. What does not depend on the index is left to the scope's balls.

    Raises balls.OutOfReach where that cannot be done.
    """

    def __init__(self, index: Expr, point: Point, scope: Frame) -> None:
        self._index, self._point, self._scope = index, point, scope
        self._done: dict[tuple[Expr, Expr, Expr], Expr] = {}
        self._constants: dict[Expr, Wide] = {}
        self._tables: dict[Expr, tuple[tuple[int, ...], Callable[[Any], Wide]]] = {}
        self._lookups: dict[tuple[Expr, ops.Args], Expr] = {}  # each array and its indices, with the symbol for that

    def entries(self, expr: Expr) -> list[Expr]:
        """Row by row."""
        return [self._entry(expr, *place) for place in product(self._range(expr.rows), self._range(expr.cols))]

    def values(self, formulas: Sequence[Expr], indices: Array) -> list[Wide]:
        try:
            return wide.evaluate_all(formulas, self._leaves(formulas, indices))[0]
        except NoFastPath as part:
            raise balls.OutOfReach(f"{part} is not computed on whole arrays") from None

    def require_defined(self, formulas: Sequence[Expr], index: Array) -> None:
        """At a single index, in balls. Raises balls.Undefined."""
        leaves = self._leaves(formulas, index)
        if all(leaf.is_known for leaf in leaves.values()):
            values = {name.name: leaf.as_ball() for name, leaf in leaves.items()}
            for formula in formulas:
                balls.evaluate(formula, values, past_poles=self._scope.past_poles)

    def _leaves(self, formulas: Sequence[Expr], indices: Array) -> dict[Expr, Wide]:
        leaves = {**self._constants, self._index: Wide.exactly(indices)}
        used = frozenset[str]().union(*(formula.free for formula in formulas))
        for (_, places), name in reversed(self._lookups.items()):  # a label comes before the entry that it picks
            used = used.union(*(place.free for place in places)) if name.name in used else used
        for (array, places), name in self._lookups.items():
            if name.name in used:
                shape, look_up = self._tables[array]
                leaves[name] = look_up(tuple(map(_positions, wide.evaluate_all(places, leaves)[0], shape)))
        return leaves

    def _length(self, size: Expr) -> int:
        return whole_limit(size, self._scope)

    def _range(self, upper: Expr, lower: Expr = ONE) -> list[Expr]:
        if self._index.name in upper.free | lower.free or self._length(upper) - self._length(lower) + 1 >= LONG:
            raise balls.OutOfReach("it takes too many operations to evaluate")
        return [number(k) for k in range(self._length(lower), self._length(upper) + 1)]

    def _entry(self, expr: Expr, row: Expr = ONE, col: Expr = ONE) -> Expr:
        key = meaning(expr), *((row, col) if expr.shape else (ONE, ONE))
        if key not in self._done:
            if len(self._done) > _MAX_PARTS:
                raise balls.OutOfReach("it takes too many operations to evaluate")
            self._done[key] = self._written_out(*key)
        return self._done[key]

    def _is_at_hand(self, array: Expr) -> bool:
        """Whether it is an argument, or the same at each index and small enough for balls."""
        is_fixed = self._index.name not in array.free
        return is_fixed and (isinstance(array, ops.Symbol) or all(self._length(axis) < LONG for axis in array.axes))

    def _written_out(self, expr: Expr, row: Expr, col: Expr) -> Expr:
        if expr is self._index or isinstance(expr, ops.Number):
            return expr
        if expr.shape is None and self._index.name not in expr.free and not isinstance(expr, ops.Condition):
            name = symbol(f"constant {len(self._constants)}")
            self._constants[name] = Wide.of(arb(self._scope.value(expr)))
            return name
        if isinstance(expr, ops.Indexed):
            array, places = expr.path
            is_in_row = isinstance(expr, ops.Entry) and expr.whole.rows is ONE and len(expr.indices) == 1
            rest = [row, col] if expr.shape else [ONE]
            return self._at(array, [*places[:-1], *[ONE] * is_in_row, places[-1], *rest])
        if expr.shape and self._is_at_hand(expr):
            return self._at(expr, [row, col])
        return self._composed(expr, row, col)

    def _at(self, array: Expr, places: list[Expr]) -> Expr:
        """Places beyond the array's axes are ignored."""
        array = meaning(array)
        delta = at(array, places[0]) if isinstance(array, ops.Vector) and isinstance(array.body, ops.Delta) else None
        if delta and self._index.name not in delta.free:  # a unit vector, as in a gradient
            return ONE if self._scope.value(delta) else ZERO
        if self._is_at_hand(array):
            if array not in self._tables:
                self._tables[array] = self._table(array)
            key = array, tuple(map(self._entry, places[: len(array.plates) + 2]))
            return self._lookups.setdefault(key, symbol(f"entry {len(self._lookups)}"))
        if not array.plates:
            return self._entry(array, *places[:2])
        if isinstance(array, ops.Vector):
            return self._at(at(array, places[0]), places[1:])
        raise balls.OutOfReach(f"{array} is not computed on whole arrays")

    def _composed(self, expr: Expr, row: Expr, col: Expr) -> Expr:
        match expr:
            case ops.Transpose(matrix):
                return self._entry(matrix, col, row)
            case ops.Mul(factors) if any(factor.shape for factor in factors):
                scalars, closed, chain = split_product(factors)
                parts = [*map(self._entry, scalars), *(self._chained(run, ONE, ONE) for run in closed)]
                return joined(ops.Mul, parts + ([self._chained(chain, row, col)] if chain else []))
            case ops.Vector():
                return self._entry(at(expr, row), col)
            case ops.Sum() | ops.Product() if expr.domain.is_finite:
                terms = [self._entry(at(expr, k), row, col) for k in self._range(expr.upper, expr.lower)]
                return joined(ops.Add if isinstance(expr, ops.Sum) else ops.Mul, terms)
            case ops.Ones():
                return ONE
            case ops.Norm(matrix):
                return ops.Sqrt(joined(ops.Add, [ops.Mul(x, x) for x in self.entries(matrix)]))
            case ops.Trace(matrix):
                return joined(ops.Add, [self._entry(matrix, k, k) for k in self._range(matrix.rows)])
        is_scalar = not isinstance(expr, ops.Binder) and not any(part.shape for part in (expr, *expr.args))
        if is_scalar or isinstance(expr, (ops.Add, ops.Neg, ops.Div)):
            return expr.with_args([self._entry(arg, row, col) for arg in expr.args])
        if not isinstance(expr, ops.Condition) and (found := tabulated(expr, self._index.free, {}) or expr.meaning()):
            return self._entry(found, row, col)
        raise balls.OutOfReach(f"{expr} is not computed on whole arrays")

    def _chained(self, factors: list[Expr], row: Expr, col: Expr) -> Expr:
        first, *rest = factors
        if not rest:
            return self._entry(first, row, col)
        right = joined(ops.Mul, rest)
        if isinstance(diagonal := meaning(first), ops.Diag) and diagonal.matrix.is_vector:
            return ops.Mul(self._entry(diagonal.matrix, row), self._entry(right, row, col))
        pairs = ((self._entry(first, row, k), self._entry(right, k, col)) for k in self._range(first.cols))
        kept = (pair for pair in pairs if pair[1] is not ZERO or not isinstance(pair[0], ops.Symbol))
        return joined(ops.Add, [left if other is ONE else ops.Mul(left, other) for left, other in kept])

    def _table(self, array: Expr) -> tuple[tuple[int, ...], Callable[[Any], Wide]]:
        """Its shape, and the function from positions to entries."""
        if isinstance(array, ops.Symbol):
            data, nearest = self._point.matrices[array.name], self._point.floats[array.name]
            if data.dtype != object:
                return data.shape, lambda places: Wide.exactly(data[places])
            if np.any(data[abs(nearest) < 1e-250] != 0):
                raise balls.OutOfReach(f"an entry of {array} is too small for a pair of floats")
            if (key := (array.name, Wide)) not in self._point.cache:
                rest = np.vectorize(_remainder, [float])(data, nearest)
                self._point.cache[key] = Wide((nearest, rest), abs(rest) * 2.0**-52)
            return data.shape, self._point.cache[key].__getitem__
        shape = tuple(map(self._length, (*array.plates, array.rows, array.cols)))
        cells = Wide.stacked([Wide.of(arb(cell)) for cell in balls.entries(self._scope.value(array))])
        return shape, lambda places: cells[np.ravel_multi_index(places, shape)]


def _remainder(exact: Fraction | float, nearest: float) -> float:
    (p, q), (a, b) = exact.as_integer_ratio(), nearest.as_integer_ratio()
    return (p * b - a * q) / (q * b)


def _positions(index: Wide, size: int) -> Array:
    values, _ = index.rounded()
    if not np.all((values >= 1) & (values <= size) & (values == np.rint(values))):
        raise balls.OutOfReach("an index is out of range")
    return np.asarray(values.astype(np.intp) - 1)
