"""Laws of vectors and matrices. Each point goes to floats, then to long floats, and last to an evaluator."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any, cast

import numpy as np

from derivant.errors import ShapeError
from derivant.notation import ops
from derivant.notation.build import symbol
from derivant.notation.ops import fresh_name
from derivant.numeric.arguments import Values
from derivant.numeric.frozen.methods import Form, NumericLaw
from derivant.numeric.frozen.multivariate import KERNELS, Definite, Kernel
from derivant.numeric.scalars.extended import LONG

_TOLERANCE = 1e-12
_UNDERFLOW = -750.0  # a log density below which the density is 0
_BLOCK = 2**16  # entries at a time, to stay in the cache


class ArrayLaw(NumericLaw):
    def __init__(self, form: Form, values: Values) -> None:
        super().__init__(form, values)
        self._kernels: dict[Any, Any] = {}

    def density(self, x: Any, log: bool = False) -> Any:
        own = len(self._point_shape)
        if np.ndim(x) < own:
            kind = "a vector, or at rows" if own == 1 else "a matrix, or at a stack"
            raise ShapeError(f"a {self.family.title} density is evaluated at {kind} of them")
        if x.dtype != float or x.shape[-own:] != self._point_shape or not x.size or not self._kernel(np.float64):
            return self._in_general(x, log)
        if x.ndim == own and (value := self._at_one(x, log)) is not None:
            return value
        points = x.reshape(-1, *self._point_shape)
        result = self._vouched(points, np.float64, log)
        if (left := np.isnan(result)).any():
            result[left] = self._vouched(points[left].astype(LONG), LONG, log)
            if (left := np.isnan(result)).any():
                result[left] = self._in_general(points[left] if x.ndim > own else x, log)
        return result.reshape(x.shape[:-own]) if x.ndim > own else float(result[0])

    @cached_property
    def _point_shape(self) -> tuple[int, ...]:
        return tuple(int(self.form.value(size, self.values)) for size in self.form.x.axes)

    def _kernel(self, real: Any) -> Kernel | None:
        if real not in self._kernels:
            self._kernels[real] = None
            if (parameters := self._exact_parameters) is not None and self.family in KERNELS:
                with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
                    self._kernels[real] = KERNELS[self.family](real, *parameters)
        return cast("Kernel | None", self._kernels[real])

    @cached_property
    def _exact_parameters(self) -> list[Any] | None:
        """As the kernels take them, unless they are no floats, or are many laws' at once."""
        if self.shape or not all(np.asarray(value).dtype.kind == "f" for value in self.values.values()):
            return None
        parameters: list[Any] = []
        for own, parameter in zip(self.family.generic()[1], self.form.node.parameters, strict=True):
            given = parameter.matrix if isinstance(parameter, ops.Inverse) else parameter
            value = self.values[given.name] if isinstance(given, ops.Symbol) else self.form.value(given, self.values)
            value = np.asarray(value, float)
            if not np.isfinite(value).all():
                return None
            if len(own.axes) == 2 and own.rows is own.cols:
                parameters.append(Definite(value, given is not parameter))
            else:
                parameters.append(value.ravel() if own.is_vector else value if own.shape else float(value))
        return parameters

    @np.errstate(all="ignore")
    def _at_one(self, x: Any, log: bool) -> float | None:
        try:
            value, error = self._kernels[np.float64](x)
        except np.linalg.LinAlgError:
            return None
        return float(value if log else np.exp(value)) if error < _TOLERANCE * (abs(value) if log else 1) else None

    def _vouched(self, points: Any, real: Any, log: bool) -> Any:
        """NaN where the kernel's error may be too large."""
        if len(points) > (rows := max(_BLOCK // points[0].size, 256)):
            return np.concatenate([self._vouched(points[k : k + rows], real, log) for k in range(0, len(points), rows)])
        if kernel := self._kernel(real):
            with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
                value, error = kernel(points)
                if log:
                    return np.where(error < _TOLERANCE * abs(value), value, np.nan).astype(float, copy=False)
                is_sure = (error < _TOLERANCE) | (value + error < _UNDERFLOW)
                return np.where(is_sure, np.exp(value), np.nan).astype(float, copy=False)
        return np.full(len(points), np.nan)

    def _in_general(self, points: Any, log: bool) -> Any:
        form, own = self.form, len(self.form.x.axes)
        if points.ndim == own:
            return form.function(form.density, log)({**self.values, form.x.name: points})
        shape, points = points.shape[:-own], points.reshape(-1, *points.shape[-own:])
        is_finite = np.isfinite(points.astype(float, copy=False)).all(axis=tuple(range(1, own + 1)))
        result = np.empty((len(points), *self.shape))
        # With an array for i, the evaluator takes x[i] of all the points at once.
        count, index = (symbol(fresh_name(name, form.density.free)) for name in ("points", "i"))
        each = ops.Slice(ops.Symbol(count, *form.x.axes, data=form.x.name), index)
        for places in filter(np.any, (is_finite, ~is_finite)):  # a NaN among them would turn the guard off for all
            indices = np.arange(1.0, np.count_nonzero(places) + 1).reshape(-1, *[1] * len(self.shape))
            at = {form.x.name: points[places], index.name: indices}
            result[places] = form.function(ops.Density(each, form.node), log)({**self.values, **at})
        return result.reshape(shape + self.shape)
