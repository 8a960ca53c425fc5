"""One form of a formula on arrays: its constant parts come from balls, and the rest is worked block by block."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from derivant.errors import LimitError
from derivant.notation import ZERO, Expr, ops, walk
from derivant.notation.ops import rational
from derivant.numeric import last_resort
from derivant.numeric.arguments import Number, Values
from derivant.numeric.machine import empty
from derivant.numeric.scalars import extended, wide
from derivant.numeric.scalars.analysis import Analysis, NoFastPath
from derivant.numeric.scalars.blocks import Kernel
from derivant.numeric.scalars.log_space import Signs
from derivant.numeric.scalars.rounding import Rounded
from derivant.numeric.scalars.steps import step
from derivant.numeric.scalars.tape import Tape


class Plan:
    """For calls in which these names are arrays, these are fractions, and the others are single floats."""

    def __init__(self, form: Expr, facts: Sequence[Expr], arrays: frozenset[str], fractions: frozenset[str]) -> None:
        self.form, self._signs = form, Signs(facts)

        def is_leaf(part: Expr) -> bool:  # a change of sign is exact, so it is left to floats
            is_constant = arrays.isdisjoint(part.free) and not isinstance(part, (ops.Neg, ops.Condition))
            return is_constant or isinstance(part, ops.Symbol)

        leaves = [part for part in walk(form, enter=lambda part: not is_leaf(part)) if is_leaf(part)]
        # A part that mentions the index of a sum belongs to that sum, which only balls evaluate.
        leaves = [
            part
            for part in leaves
            if rational(part) is None and part.free <= form.free and not isinstance(part, ops.Law)
        ]
        self._arrays = [part for part in leaves if not arrays.isdisjoint(part.free)]
        self._floats = [part for part in leaves if isinstance(part, ops.Symbol) and part.name not in arrays | fractions]
        self._constants = [part for part in leaves if part not in (*self._arrays, *self._floats)]
        self.bounds = [  # the facts such as x > 0, which the guard checks in passing
            fact
            for fact in facts
            if isinstance(fact, (ops.Less, ops.Greater)) and fact.left in self._arrays and fact.right is ZERO
        ]
        self._scalar_names = sorted(form.free - arrays)
        self._scalars = lru_cache(maxsize=16)(self._scalars_at)

    def _enclosures(self, bits: int, *scalars: Number) -> list[Any]:
        values, found = dict(zip(self._scalar_names, scalars, strict=True)), []
        for part in self._constants:
            try:
                found.append(last_resort.enclosure([part], {name: values[name] for name in part.free}, bits, wide.TINY))
            except LimitError:
                found.append(None)
        return found

    def _scalars_at(self, is_long: bool, *scalars: Number) -> list[Any]:
        """The kernel's scalar arguments, as NumPy's floats, which divide by 0 without raising."""
        given = [scalars[self._scalar_names.index(part.name)] for part in self._floats]
        if is_long:
            return [*map(extended.LONG, given), *map(extended.long_float, self._enclosures(extended.BITS, *scalars))]
        constants = [tape(*scalars) for tape in self._tapes]
        if any(map(math.isnan, constants)):
            constants = list(map(_normal_float, self._enclosures(60, *scalars)))
        return list(np.array([*given, *constants]))

    @cached_property
    def _tapes(self) -> list[Tape]:
        return [Tape(part, self._scalar_names) for part in self._constants]

    @cached_property
    def _leaves(self) -> dict[Expr, Rounded]:
        parts = (*self._arrays, *self._floats, *self._constants)
        return {
            part: Rounded(
                step("name", f"x{k}"), 1.01 * (part in self._constants), 0.0, self._signs(part), part in self._arrays
            )
            for k, part in enumerate(parts)
        }

    @cached_property
    def _kernel(self) -> Kernel | None:
        leaves = self._leaves
        try:
            steps = Analysis(leaves, self._signs).vouched(self.form)
        except NoFastPath:
            return None
        hasty = Analysis(leaves, self._signs).hasty(self.form)
        sides = ((leaves[fact.left].value, isinstance(fact, ops.Less)) for fact in self.bounds)
        bounds = [step("<", array, 0.0) if is_less else step("<", 0.0, array) for array, is_less in sides]
        return Kernel(steps + bounds, hasty and hasty + bounds, len(self._arrays), len(leaves) - len(self._arrays))

    def in_floats(self, values: Values, shape: tuple[int, ...]) -> tuple[Number, Any]:
        """The values, and the flat indices of those that the guard does not vouch for."""
        result = empty(shape)
        if self._kernel is None or not self._arrays or not result.size:
            return result, np.arange(result.size)
        scalars = self._scalars(False, *(values[name] for name in self._scalar_names))
        return result, self._kernel(result, [values[part.name] for part in self._arrays], scalars)

    @cached_property
    def _in_long_floats(self) -> Callable[..., tuple[Any, Any]] | None:
        return extended.in_long_floats(self.form, self._leaves, self._signs) if self._arrays else None

    def mend(self, result: Number, left: Any, values: Values) -> Any:
        """Fill these flat indices of the result where long floats are sure, and return the others."""
        if self._in_long_floats is None:
            return left
        arrays = (values[part.name] for part in self._arrays)
        points = [(a if a.shape == result.shape else np.broadcast_to(a, result.shape)).flat[left] for a in arrays]
        found, sure = self._in_long_floats(points, self._scalars(True, *(values[name] for name in self._scalar_names)))
        result.flat[left] = found
        return left[~sure]

    def in_wide(self, values: Values, count: int) -> tuple[Number, Any, Any]:
        """For flat arrays: the values, where they are sure, and where the form has none. Raises NoFastPath."""
        balls = self._enclosures(wide.BITS, *(values[name] for name in self._scalar_names))
        leaves = dict(zip(self._constants, map(wide.Wide.of, balls), strict=True))
        leaves |= {part: wide.Wide.exactly(values[part.name]) for part in self._floats}
        found, sure, undefined = np.empty(count), np.empty(count, bool), np.empty(count, bool)
        for start in range(0, count, wide.BLOCK):
            block = slice(start, start + wide.BLOCK)
            leaves |= {part: wide.Wide.exactly(values[part.name][block]) for part in self._arrays}
            value, undefined[block] = wide.evaluate(self.form, leaves)
            found[block], sure[block] = value.rounded()
        return found, sure, undefined


def _normal_float(ball: Any) -> float:
    """A constant that is not within one rounding of a float becomes NaN, which fails every guard."""
    value = math.nan if ball is None else float(ball)
    return value if ball is not None and (ball.is_zero() or (1e-307 < abs(value) < math.inf)) else math.nan
