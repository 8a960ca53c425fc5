"""The laws of the independent entries of a plate, taken together."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from derivant.errors import DomainError
from derivant.notation import INFINITE, ONE, Expr, ops, symbols
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.plates import Plate, array, write_plates
from derivant.numeric.evaluator import Evaluator
from derivant.numeric.frozen.distribution import Law
from derivant.numeric.frozen.kinds import numeric_law
from derivant.numeric.frozen.methods import NumericLaw, drawing
from derivant.numeric.frozen.randomness import as_generator, as_size


class PlateLaw(Law):
    """Parameters, arguments and results have the plates for their first axes. `.at(k=2)` picks the law of one entry."""

    def __init__(self, node: Expr, context: Context, symbols: Mapping[str, Any], plates: Sequence[Plate]) -> None:
        super().__init__(node, context, symbols)
        self.plates = tuple(plates)

    def at(self, /, **values: object) -> Law:
        law = super().at(**values)
        if all(index.name in law._values for index, _, _ in self.plates):
            return law
        whole = PlateLaw(self.node, self.context, self._symbols, self.plates)
        whole._values, whole._axes = law._values, law._axes
        return whole

    def __repr__(self) -> str:
        return f"{self._shown}{write_plates(self.plates, str)}"

    def _for_each(self, formula: Expr) -> Expr:
        for plate in reversed(self.plates):
            formula = ops.Vector(formula, *plate)
        return formula

    def _values_of(self, formula: Expr, log: bool = False, **more: object) -> Any:
        """An array with the formula's value at each entry."""
        whole, values = self._for_each(formula), self._values | more
        sizes = frozenset[str]().union(*(size.free for part in symbols(whole) for size in part.args))
        if missing := [part.name for part in symbols(whole) if part.name not in {*values, *sizes}]:
            raise DomainError(f"{self} needs numbers: give them with .at({', '.join(f'{n}=...' for n in missing)})")
        whole = self._for_each(ops.Log(formula)) if log else whole
        return Evaluator(whole, self.context)(**{name: values[name] for name in whole.free if name in values})

    @property
    def parameters(self) -> dict[str, Any]:
        if not all(self._for_each(part).free <= self._values.keys() for part in self.node.parameters):
            return super().parameters
        return dict(zip(self.family.parameters, map(self._values_of, self.node.parameters), strict=True))

    @cached_property
    def _has_arrays(self) -> bool:
        """Whether one entry, or a parameter of its law, is itself a vector or a matrix."""
        return any(parameter.shape for parameter in self.node.parameters)

    @cached_property
    def _numeric(self) -> NumericLaw:
        if self._has_arrays:
            one = ", ".join(f"{index}=1" for index, _, _ in self.plates)
            raise DomainError(f"ask this of one entry's law, as in .at({one})")
        own = dict(zip(self.family.parameters, self.node.parameters, strict=True))
        node = self.family.of(*(value if value in INFINITE else symbol(name) for name, value in own.items()))
        return numeric_law(node, Context(), {name: self._values_of(own[name]) for name in node.free})

    @cached_property
    def _entry(self) -> Expr:
        """One entry of an array of points."""
        rows, cols = self.family.shape(self.node.parameters) or (ONE, ONE)
        points = array(ops.fresh_name("x", self.node.free | self.context.names.keys()), rows, cols, self.plates)
        return ops.indexed(points, *(index for index, _, _ in self.plates))

    def _density(self, x: object, log: bool) -> Any:
        if not self._has_arrays:
            return self._at_each("x", x, self._numeric.density, log)
        assert isinstance(self._entry, ops.Indexed)
        return self._values_of(ops.Density(self._entry, self.node), log, **{self._entry.path[0].name: x})

    def pdf(self, x: object) -> Any:
        """The density of each entry."""
        return self._density(x, log=False)

    def logpdf(self, x: object) -> Any:
        return self._density(x, log=True)

    pmf, logpmf = pdf, logpdf

    def _of_each_entry(self, work: Callable[[Law], Any]) -> Any:
        shape, names = self._values_of(ONE).shape, [index.name for index, _, _ in self.plates]
        laws = (self.at(**{name: k + 1 for name, k in zip(names, place, strict=True)}) for place in np.ndindex(shape))
        results = np.array([work(law) for law in laws])
        return results.reshape(*shape, *results.shape[1:])

    def _summary(self, name: str) -> Any:
        """Where a moment may be infinite, each entry's law decides."""
        if not self._has_arrays:
            return self._numeric.summary(name)
        formula = {"mean": self.family.mean, "var": self.family.variance}.get(name)
        needs = (self.family.instance(need, self._entry, self.node.parameters) for need in self.family.moments_need)
        if formula and all(self._values_of(ops.Indicator(need)).all() for need in islice(needs, 1 + (name == "var"))):
            return self._values_of(self.family.instance(formula, self._entry, self.node.parameters))
        return self._of_each_entry(lambda law: law._numeric.summary(name))

    def _moment(self, order: int) -> Any:
        return self._summary(("mean", "var")[order - 1])

    def rvs(self, size: int | Sequence[int] | None = None, random_state: Any = None, *, seed: Any = None) -> Any:
        """Draws of the whole plate: the axes of `size`, then the plates, then those of one entry."""
        batch, rng = as_size(size) or (), as_generator(random_state, seed)
        if not self._has_arrays:
            return self._numeric.draws((*batch, *self._numeric.shape), rng)
        assert self.family.sampler
        parameters = [np.asarray(self._values_of(parameter)) for parameter in self.node.parameters]
        with drawing(self.family, not any(np.isnan(parameter).any() for parameter in parameters)):
            return self.family.sampler(rng, (*batch, *parameters[0].shape[: len(self.plates)]), *parameters)
