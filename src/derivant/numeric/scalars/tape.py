"""A formula in balls at one precision, for the odd point at which floats lose a few digits, as near a root.

A part is computed again only when its own symbols change, so the work on a law's parameters is done once.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from flint import arb

from derivant import balls
from derivant.balls.rules import is_strict, rule_for
from derivant.notation import Expr, ops, walk
from derivant.notation.rewrite import transform
from derivant.numeric.last_resort import FLOAT_BITS
from derivant.reals.values import bounded

_PRECISION = 96


class Tape:
    """Call it with the values of `names`, in order. It gives NaN unless it is sure of a normal float."""

    def __init__(self, expr: Expr, names: Sequence[str]) -> None:
        parts = list(walk(_in_strict_terms(expr)))
        if not all(is_strict(part) or isinstance(part, ops.Symbol) for part in parts):
            parts = []  # a sum or an integral evaluates its own parts
        places = {part: k for k, part in enumerate(parts)}
        bits = {name: 1 << k for k, name in enumerate(names)}
        self._inputs = [(names.index(part.name), places[part]) for part in parts if isinstance(part, ops.Symbol)]
        self._steps = [
            (places[part], sum(bits[name] for name in part.free), rule_for(part), [places[arg] for arg in part.args])
            for part in parts
            if not isinstance(part, ops.Symbol)
        ]
        self._cells: list[Any] = [None] * len(parts)
        self._last: Sequence[Any] | None = None  # the point that the cells hold

    def __call__(self, *point: Any) -> float:
        if not self._cells or not all(isinstance(x, float) and math.isfinite(x) for x in point):
            return math.nan
        with balls.working_precision(_PRECISION):  # which also gives this thread the cells
            last, self._last, cells, changed = self._last, None, self._cells, 0
            for k, place in self._inputs:
                if last is None or last[k] != point[k]:
                    cells[place], changed = balls.exact(point[k]), changed | 1 << k
            try:
                for place, needs, rule, args in self._steps:
                    if last is None or needs & changed:
                        cells[place] = bounded(rule(*[cells[arg] for arg in args]))
            except (balls.NoValue, ArithmeticError):
                return math.nan
            self._last, ball = point, arb(cells[-1])
            value = float(ball)
            return value if 1e-300 < abs(value) < 1e300 and ball.rel_accuracy_bits() >= FLOAT_BITS else math.nan


def _in_strict_terms(expr: Expr) -> Expr:
    def opened(part: Expr) -> Expr:
        meaning = part.meaning() if isinstance(part, ops.Function) and not is_strict(part) else None
        return part if meaning is None else _in_strict_terms(meaning)

    return transform(expr, opened)
