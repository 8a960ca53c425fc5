"""Laws with a parameter at an end of its range, where the declared formulas read 0·log 0."""

from __future__ import annotations

from typing import Any

import numpy as np

from derivant.errors import ShapeError
from derivant.notation import ops
from derivant.notation.context import Context
from derivant.numeric.arguments import Values
from derivant.numeric.frozen.arrays import ArrayLaw
from derivant.numeric.frozen.counts import CountLaw
from derivant.numeric.frozen.methods import Form, NumericLaw, form_of, plain


def atoms(form: Form, values: Values) -> Any:
    """For each of the laws, the point that has all its mass, or else NaN. None if no law has such a point."""
    family, found = form.node.family, None
    for (name, end), point in family.edges.items():
        parameter = form.node.parameters[family.parameters.index(name)]
        is_there = values[parameter.name] == end if isinstance(parameter, ops.Symbol) else None
        is_there = form.value(parameter - end, values) == 0 if is_there is None else is_there
        if is_there is not False and np.any(is_there):
            found = np.where(is_there, form.value(form.instance(point), values), np.nan if found is None else found)
    return found


class WithAtoms(NumericLaw):
    """Laws of counts, some of which are sure of their value. The others are computed as ever."""

    def __init__(self, form: Form, values: Values, points: Any) -> None:
        super().__init__(form, values)
        self._point, self._is_sure = points, ~np.isnan(points)
        others = dict(values)
        for edge in {form.node.parameters[self.family.parameters.index(name)] for name, _ in self.family.edges}:
            stand_in = 0.5 if isinstance(edge, ops.Symbol) else np.nan  # NaN is always valid, but slow
            others |= {name: np.where(self._is_sure, stand_in, values[name]) for name in edge.free}
        self._others = CountLaw(form_of(form.node, Context()), others) if not self._is_sure.all() else None

    def _either(self, sure: Any, method: str, x: Any, *options: bool, log: bool = False) -> Any:
        """`sure` where the law has an atom, or its logarithm."""
        with np.errstate(divide="ignore"):
            sure = np.where(x == x, np.log(1.0 * sure) if log else sure, np.nan)
        result = np.where(self._is_sure, sure, getattr(self._others, method)(x, *options)) if self._others else sure
        return plain(result, np.broadcast_shapes(self.shape, np.shape(result)))

    def density(self, x: Any, log: bool = False) -> Any:
        return self._either(x == self._point, "density", x, log, log=log)

    def tail(self, x: Any, upper: bool, log: bool = False) -> Any:
        return self._either(x < self._point if upper else x >= self._point, "tail", x, upper, log, log=log)

    def quantile(self, chance: Any, upper: bool) -> Any:
        return self._either(self._point, "quantile", chance, upper)

    def _ends(self, values: Values) -> list[Any]:
        return [np.where(self._is_sure, self._point, end) for end in super()._ends(values)]

    def _entropy(self) -> Any:
        return np.where(self._is_sure, 0.0, self._others.summary("entropy")) if self._others else 0.0


class WithEmptyCells(ArrayLaw):
    """A multinomial law with weights of 0. It is that of the other categories, if those have all the counts."""

    def __init__(self, form: Form, values: Values) -> None:
        super().__init__(form, values)
        weights = form.node.parameters[-1]
        self._is_kept = np.ravel(values[weights.name]) != 0
        kept = {weights.name: np.ravel(values[weights.name])[self._is_kept]}
        kept |= dict.fromkeys(weights.rows.free, float(self._is_kept.sum()))
        self._others = ArrayLaw(form, {**values, **kept})

    def density(self, x: Any, log: bool = False) -> Any:
        if np.shape(x)[-1:] != self._is_kept.shape:
            raise ShapeError(f"a point of this law has {self._is_kept.size} counts, and x has shape {np.shape(x)}")
        strays = abs(x[..., ~self._is_kept]).astype(float).sum(axis=-1)
        value, none = self._others.density(x[..., self._is_kept], log), -np.inf if log else 0.0
        strays = np.reshape(strays, np.shape(strays) + (1,) * len(self.shape))
        return plain(np.where(strays == 0, value, np.where(strays > 0, none, np.nan)), np.shape(value))

    def _entropy(self) -> Any:
        return self._others.summary("entropy")
