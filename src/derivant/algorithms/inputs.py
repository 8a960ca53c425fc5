"""The values of a run: complete, finite, of the declared shapes, and within the model's conditions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from derivant.algorithms.levels import label_sizes, numbered
from derivant.algorithms.scheme import Scheme
from derivant.errors import DomainError, ShapeError
from derivant.notation import Expr, ops, symbols
from derivant.notation.ops import indexed
from derivant.notation.plates import for_all
from derivant.numeric.arguments import check_names
from derivant.numeric.conditions import Condition, is_checkable
from derivant.numeric.point import read_point

Values = dict[str, Any]


class Inputs:
    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self.unknown = {variable.name: variable for block in scheme.blocks for variable in block.variables}
        parts = [
            part for line in scheme.lines for part in (line.target, line.value, *(last for *_, last in line.plates))
        ]
        indices = {index.name for line in scheme.lines for index, _, _ in line.plates}
        derived = {line.target.name for line in scheme.lines} - scheme.observed
        self.symbols = {symbol.name: symbol for symbol in symbols(*parts) if symbol.name not in indices}
        self.known = [name for name in self.symbols if name not in derived and name not in self.unknown]

    @cached_property
    def _facts(self) -> list[Expr]:
        return list(dict.fromkeys((*self._scheme.context.facts, *self._supports())))

    @cached_property
    def _conditions(self) -> list[Condition]:
        return [Condition(fact) for fact in self._facts if is_checkable(fact)]

    @cached_property
    def labels(self) -> dict[str, Expr]:
        """The known vectors of labels, each with how many labels there are."""
        return {name: size for name, size in label_sizes(self._facts).items() if name in self.known}

    def with_labels_numbered(self, values: Mapping[str, object]) -> tuple[Values, dict[Expr, list[str]]]:
        """As `numbered`. The labels give their size, if nothing else does."""
        coded, levels = numbered(values, self.labels)
        axes = {axis for name, symbol in self.symbols.items() if name in values for axis in symbol.axes}
        sizes = {
            size.name: len(names) for size, names in levels.items() if isinstance(size, ops.Symbol) and size not in axes
        }
        return sizes | coded, levels

    def _supports(self) -> Iterator[Expr]:
        for line in self._scheme.lines:
            part = indexed(line.target, *(index for index, _, _ in line.plates))
            if isinstance(law := line.value, ops.Law):
                facts = law.family.membership(part, law.parameters)
            else:
                is_binary = isinstance(line.value, ops.Indicator)
                facts = ops.Integers(ops.ZERO, ops.ONE).facts(part) if is_binary else ()
            yield from (for_all(fact, line.plates) for fact in facts)

    def require_startable(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.unknown:
                raise DomainError(f"{name} cannot be started: the run finds {', '.join(self.unknown)}")

    def read(self, values: Mapping[str, object], start: Mapping[str, object]) -> tuple[Values, Values]:
        """The known values, with every dimension, and the starting values."""
        for name in values.keys() & self.unknown.keys():
            raise DomainError(f"{name} is what the run finds: to begin from a value, pass it in `start`")
        self.require_startable(start)
        given = {**values, **start}
        sizes = {name for symbol in self.symbols.values() for size in symbol.axes for name in size.free}
        check_names(values, [name for name in self.known if name not in sizes], self.known)
        point = read_point(given, {name: symbol for name, symbol in self.symbols.items() if symbol.shape})
        for name in point.arrays:
            raise ShapeError(f"{name} is a scalar in this model, and an array was given")
        if missing := sorted(sizes - point.scalars.keys()):
            raise DomainError(f"no array gives the size {missing[0]}, so pass it by name with the values")
        arrays = {name: self._shaped(name, value) for name, value in point.floats.items()}
        for name in sizes:
            if not (arrays[name] >= 1 and arrays[name].is_integer()):
                raise DomainError(f"{name} is a size, so it must be a positive integer, not {arrays[name]:g}")
        for condition in self._conditions:
            condition.require(point)
        known = {name: int(value) if name in sizes else value for name, value in arrays.items() if name not in start}
        return known, {name: arrays[name] for name in start}

    def _shaped(self, name: str, value: Any) -> Any:
        value = value[..., 0] if name in self.symbols and self.symbols[name].is_vector else np.float64(value)
        if not (finite := np.isfinite(value)).all():
            place = np.argwhere(~finite)[0]
            entry = f"{name}[{', '.join(map(str, place + 1))}]" if len(place) else name
            raise DomainError(
                f"{entry} is {value[tuple(place)]}, and a run needs finite values: drop or fill that entry"
            )
        return value
