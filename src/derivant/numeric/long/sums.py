"""A formula in long data, in balls, with each long sum taken on whole arrays to about 100 bits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import arb, fmpq

from derivant import balls
from derivant.balls.binding import WORK_PER_TERM, whole_limit
from derivant.balls.frame import Frame
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import symbol
from derivant.notation.ops import fresh_name
from derivant.notation.rewrite import transform
from derivant.numeric.arguments import Array
from derivant.numeric.long.entrywise import LONG, Entrywise
from derivant.numeric.point import Point
from derivant.numeric.scalars.wide import BITS, BLOCK, Wide
from derivant.numeric.shaped.indices import selectors
from derivant.numeric.tall.gram import balls_of
from derivant.numeric.trees import joined
from derivant.reals.values import matrix

# A radius takes each rounding at its worst, and all of one sign. Along thousands of terms that overstates the error
# a thousandfold and more, so a sum that is sure to 2⁻³⁰ is estimated to be within 1e-12.
_SURE_BITS = 30
_STEPS_PER_ENTRY, _SPARE_STEPS = 100, 2 * 10**7  # so that the time stays in proportion to the data


class LongData:
    """At a single point. Its methods raise balls.NoValue, and OutOfReach if 100 bits are not enough."""

    def __init__(self, expr: Expr, point: Point) -> None:
        if all(size < LONG for array in point.matrices.values() for size in array.shape):
            raise balls.OutOfReach("the data are not long")
        self._point, self._index = (
            point,
            symbol(fresh_name("row", {x.name for x in walk(expr) if isinstance(x, ops.Symbol)})),
        )
        self._steps = _SPARE_STEPS + _STEPS_PER_ENTRY * sum(array.size for array in point.matrices.values())
        self._expr = transform(expr, self._with_sums)

    def enclose(self, past_poles: bool = False) -> balls.Value:
        """A result that is short."""
        with balls.working_precision(2 * BITS), np.errstate(all="ignore"):
            try:
                value = self._scope(past_poles).value(self._expr)
            except balls.Imprecise as failure:
                raise balls.OutOfReach(str(failure)) from None
            cells = map(arb, balls.entries(value))
            if balls.is_infinite(value) or all(cell.rel_accuracy_bits() >= _SURE_BITS for cell in cells):
                return value
        raise balls.OutOfReach("100 bits are not enough")

    def rows(self, count: int) -> Array:
        """Those of a long vector or matrix. An entry below the median size is judged beside that."""
        with balls.working_precision(2 * BITS), np.errstate(all="ignore"):
            try:
                entrywise = Entrywise(self._index, self._point, self._scope())
                formulas = entrywise.entries(ops.indexed(self._expr, self._index))
            except (balls.Imprecise, balls.Undefined) as failure:
                raise balls.OutOfReach(str(failure)) from None
            blocks = [
                _side_by_side(entrywise, formulas, block) for block in self._blocks(formulas, np.arange(1.0, count + 1))
            ]
        values, radii = np.concatenate(blocks, axis=-1)
        if np.all(radii <= 2.0**-_SURE_BITS * np.maximum(abs(values), np.median(abs(values)))):
            return np.asarray(values.T)
        raise balls.OutOfReach("100 bits are not enough")

    def _scope(self, past_poles: bool = False) -> Frame:
        """It has too little work for a long sum, and so hands each one over."""
        values = {name: balls.exact(value) for name, value in self._point.scalars.items()}
        values |= {name: balls_of(array) for name, array in self._point.matrices.items() if max(array.shape) < LONG}
        return balls.Scope(values, limits=self._reduced, work=WORK_PER_TERM * (LONG - 2), past_poles=past_poles)

    def _is_long(self, size: Expr) -> bool:
        return isinstance(size, ops.Symbol) and self._point.scalars.get(size.name, 0) >= LONG

    def _with_sums(self, part: Expr) -> Expr:
        """A'B, for long A and B, as the sum of the products of their rows; and a vector of sums as one sum."""
        if isinstance(part, ops.Vector) and isinstance(total := part.body, ops.Sum) and self._is_long(total.upper):
            is_apart = (
                part.variable.name not in total.lower.free | total.upper.free and total.variable.name not in part.free
            )
            if is_apart and total.variable is not part.variable and not part.plates and not selectors(total.body):
                return total.with_body(part.with_body(total.body))
        if isinstance(part, ops.Norm) and part.matrix.is_vector and self._is_long(part.matrix.rows):
            return ops.Sqrt(self._with_sums(ops.Mul(part.matrix.T, part.matrix)))
        if not isinstance(part, ops.Mul) or not any(self._is_long(factor.cols) for factor in part.factors):
            return part
        factors: list[Expr] = []
        run: list[Expr] = []
        for factor in part.factors:
            opens = self._is_long(factor.cols) and not self._is_long(factor.rows)
            (run if factor.shape and (run or opens) else factors).append(factor)
            if run and not self._is_long(run[-1].cols):
                index = symbol(fresh_name(self._index.name, {x.name for x in walk(part) if isinstance(x, ops.Symbol)}))
                left, right = (ops.indexed(side, index) for side in (run[0].T, joined(ops.Mul, run[1:])))
                factors, run = [*factors, ops.Sum(ops.Mul(left, right.T), index, ONE, run[0].cols)], []
        return joined(ops.Mul, [*factors, *run])

    def _blocks(self, formulas: Sequence[Expr], indices: Array) -> list[Array]:
        self._steps -= len(indices) * len(list(walk(*formulas)))
        if self._steps < 0:
            raise balls.OutOfReach("it takes too many operations to evaluate")
        return [indices[start : start + BLOCK] for start in range(0, len(indices), BLOCK)]

    def _reduced(self, whole: Expr, scope: Frame) -> balls.Value:
        if not isinstance(whole, (ops.Sum, ops.Product)) or not whole.domain.is_finite:
            raise balls.OutOfReach(f"{whole.spelling} is not computed on whole arrays")
        is_sum, entrywise = isinstance(whole, ops.Sum), Entrywise(whole.variable, self._point, scope)
        combine, empty = (Wide.__add__, 0.0) if is_sum else (Wide.__mul__, 1.0)
        indices, formulas = self._counted(whole, entrywise, scope), entrywise.entries(whole.body)
        width = min(BLOCK, 2 ** len(indices).bit_length())
        totals = [Wide.exactly(np.full(width, empty))] * len(formulas)
        for block in self._blocks(formulas, indices):
            terms = entrywise.values(formulas, np.resize(block, width))
            if len(block) < width:
                terms = [term.where(np.arange(width) < len(block), Wide.exactly(empty)) for term in terms]
            totals = list(map(combine, totals, terms))
            if not (known := np.all([total.is_known for total in totals], axis=0)).all():
                try:
                    entrywise.require_defined(formulas, block[np.argmin(known)])
                except balls.Undefined as failure:
                    failure.part = whole if self._expr.shape else failure.part
                    raise
                raise balls.OutOfReach("a term is out of range")
        cells = [_folded(combine, total) for total in totals]
        rows, cols = (whole_limit(side, scope) for side in (whole.rows, whole.cols))
        return matrix(rows, cols, cells) if whole.shape else cells[0]

    def _counted(self, whole: ops.Termwise, entrywise: Entrywise, scope: Frame) -> Array:
        """Its indices, but for those that a factor such as delta(z[i], k) rules out."""
        lower, upper = (whole_limit(limit, scope) for limit in (whole.lower, whole.upper))
        if upper - lower > self._steps:
            raise balls.OutOfReach("it takes too many operations to evaluate")
        indices = np.arange(lower, upper + 1.0)
        for equation in selectors(whole.body if isinstance(whole, ops.Sum) else ops.Log(whole.body)):
            sides = [formula for side in equation for formula in entrywise.entries(side)]
            pairs = (entrywise.values(sides, block) for block in self._blocks(sides[:1], indices))
            indices = indices[np.hstack([np.empty(0, bool), *(a.rounded()[0] == b.rounded()[0] for a, b in pairs)])]
        return indices


def _side_by_side(entrywise: Entrywise, formulas: Sequence[Expr], indices: Array) -> Array:
    """The values of each formula at each index, and then their radii."""
    found = Wide.stacked([Wide.exactly(indices), *entrywise.values(formulas, indices)])[1:]
    return np.array([found.rounded()[0], found.scaled()[1]])


def _folded(combine: Callable[[Wide, Wide], Wide], terms: Wide) -> Any:
    """Their number is a power of 2."""
    while len(terms.high) > 1:
        terms = combine(terms[::2], terms[1::2])
    if not terms.is_known.all():
        raise balls.OutOfReach("a product is out of range")
    return fmpq(0) if terms.is_zero.all() else terms[0].as_ball()
