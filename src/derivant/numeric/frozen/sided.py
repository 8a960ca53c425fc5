"""A normal law that the data put on one side of a threshold, as they do for the latent scores of a probit model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from derivant.distributions.families import TRUNCATED_NORMAL
from derivant.errors import DomainError
from derivant.notation import INFINITY, MINUS_INFINITY, Expr, ops, symbols
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.plates import Plate, write_plates
from derivant.numeric.arguments import check_names
from derivant.numeric.evaluator import Evaluator
from derivant.numeric.frozen.distribution import Law
from derivant.numeric.frozen.methods import NumericLaw

_MEAN, _VAR, _CUT = map(symbol, ("mean", "var", "threshold"))
_SIDES = [Law(TRUNCATED_NORMAL.of(_MEAN, _VAR, *ends)) for ends in ((_CUT, INFINITY), (MINUS_INFINITY, _CUT))]


class _EitherSide(NumericLaw):
    """At each place, the upper side's answer or the lower side's."""

    def __init__(self, above: Any, values: Mapping[str, Any]) -> None:
        self.above, self.sides = above, [side.at(**values)._numeric for side in _SIDES]
        super().__init__(self.sides[0].form, self.sides[0].values)

    def _picked(self, answer: Callable[[NumericLaw], Any]) -> Any:
        return np.where(self.above, *map(answer, self.sides))[()]

    def density(self, x: Any, log: bool = False) -> Any:
        return self._picked(lambda side: side.density(x, log))

    def tail(self, x: Any, upper: bool, log: bool = False) -> Any:
        return self._picked(lambda side: side.tail(x, upper, log))

    def quantile(self, chance: Any, upper: bool) -> Any:
        return self._picked(lambda side: side.quantile(chance, upper))

    def _summary(self, name: str) -> Any:
        return self._picked(lambda side: side.summary(name))

    def draws(self, size: Any, generator: Any) -> Any:
        return self._picked(lambda side: side.draws(size, generator))

    def to_scipy(self, values: Mapping[str, Any] | None = None) -> Any:
        from scipy.stats import truncnorm

        mean, scale = self.values["mean"], np.sqrt(self.values["var"])
        return truncnorm(*((self.summary(end) - mean) / scale for end in ("lowest", "highest")), mean, scale)


class SidedLaw(Law):
    """No formula can say which end is infinite, so the ends are known only with the numbers."""

    def __init__(
        self,
        parts: Sequence[Expr],
        context: Context,
        plates: Sequence[Plate],
        given: Mapping[str, object] | None = None,
    ) -> None:
        """The parts are the mean, the variance, the threshold, and what is 1 on its upper side and 0 on its lower."""
        super().__init__(TRUNCATED_NORMAL.of(*parts[:2], symbol("lower"), symbol("upper")), context)
        self.parts, self.plates, self._given = tuple(parts), tuple(plates), dict(given or {})

    def __repr__(self) -> str:
        mean, variance, threshold, above = self.parts
        side = f"above {threshold} if {ops.Equal(above, 1)}, and otherwise below"
        return f"TruncatedNormal({mean}, var={variance}) {side}{write_plates(self.plates, str)}"

    @cached_property
    def _arrays(self) -> list[Expr]:
        arrays = list(self.parts)
        for plate in (plate for plate in reversed(self.plates) if plate[0].name not in self._given):
            arrays = [ops.Vector(each, *plate) for each in arrays]
        return arrays

    @cached_property
    def _missing(self) -> list[str]:
        needed = symbols(*self._arrays)
        sizes = frozenset[str]().union(*(size.free for x in needed for size in x.args))
        return [x.name for x in needed if x.name not in {*self._given, *sizes}]

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.context.names).union(*(part.free for part in (*self.parts, *self.context.facts)))

    def at(self, /, **values: object) -> Law:
        check_names(values, (), self._names)
        law = SidedLaw(self.parts, self.context, self.plates, self._given | values)
        if not law._missing:
            _ = law._numeric  # refuse invalid values now
        return law

    @cached_property
    def _numeric(self) -> NumericLaw:
        if self._missing:
            wanted = ", ".join(f"{name}=..." for name in self._missing)
            raise DomainError(f"{self} needs numbers: give them with .at({wanted})")
        *values, above = (Evaluator(each, self.context, accepts=self._names)(**self._given) for each in self._arrays)
        return _EitherSide(above, dict(zip(("mean", "var", "threshold"), values, strict=True)))

    def _moment(self, order: int) -> Any:
        return self._summary(("mean", "var")[order - 1])

    @property
    def parameters(self) -> dict[str, Any]:
        if self._missing:
            return super().parameters
        values = self._numeric.values
        return dict(zip(self.family.parameters, (values["mean"], values["var"], *self.support()), strict=True))
