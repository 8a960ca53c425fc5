"""The names of one law's parameters, as a textbook would choose them: m and v, or a hat on the prior's letter."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import count

from derivant.algorithms.derive.vocabulary import Vocabulary
from derivant.distributions.families import MULTIVARIATE_NORMAL, NORMAL
from derivant.kernel.probability.network import Variable
from derivant.notation import ONE, Expr, ops
from derivant.notation.plates import Plate

NORMALS = (NORMAL, MULTIVARIATE_NORMAL)
_STEMS = {"mean": "m", "var": "v", "cov": "S", "shape": "a", "alpha": "a", "rate": "b", "scale": "b", "dof": "nu"}


@dataclass(frozen=True)
class Naming:
    vocabulary: Vocabulary
    variable: Variable
    plates: tuple[Plate, ...]
    given: Collection[str]  # the variables after it in its block, which no name may hide
    names_all: bool  # even a value that is a plain symbol or a numeral
    _slots: Iterator[int] = field(default_factory=count)

    def __call__(self, value: Expr, parameter: str) -> Expr:
        if not value.free.isdisjoint(self.given):
            return self._in_parts(value, parameter)
        is_plain = not value.free or isinstance(value, (ops.Symbol, ops.Indexed, ops.Let))
        if is_plain and not self.names_all:
            return value
        if parameter == "var" and self.vocabulary.names_precisions:
            return 1 / self._named(1 / value, "lambda")
        return self._named(value, self._stem(value, parameter))

    def _in_parts(self, value: Expr, parameter: str) -> Expr:
        """With a name for each largest part that is free of the given variables, as β in inv(L)/β."""
        if not value.free.isdisjoint(self.given):
            is_leaf = isinstance(value, (ops.Symbol, ops.Indexed))
            return value if is_leaf else value.with_args([self._in_parts(arg, parameter) for arg in value.args])
        if not value.free or value in self.vocabulary.parameters:
            return value
        is_scale = not value.shape and parameter in ("var", "cov")
        return self._named(value, "beta" if is_scale else self._stem(value, parameter))

    def _stem(self, value: Expr, parameter: str) -> str:
        law = self.variable.law
        if law and parameter in law.family.parameters and law.family not in NORMALS:
            prior = law.parameters[law.family.parameters.index(parameter)]
            if isinstance(prior, ops.Symbol) and (letters := prior.name.rstrip("_0")).isalpha():
                return letters
        return "W" if parameter == "scale" and value.shape else _STEMS.get(parameter, parameter)

    def _named(self, value: Expr, stem: str) -> Expr:
        match value:
            case ops.Div(top, ops.Add() as bottom) if top is ONE and bottom.has(ops.Div):
                value = ops.Pow(bottom, -1)  # and not a fraction of fractions
        slot = (self.variable.name, next(self._slots))
        return self.vocabulary.parameter(slot, stem, self.variable.symbol, value, self.plates)
