"""A normal law that the data put on one side of a threshold, as they do for the latent scores of a probit model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from derivant.distributions.families import TRUNCATED_NORMAL
from derivant.errors import DomainError
from derivant.notation import Expr, ops, symbols
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.plates import Plate, write_plates
from derivant.numeric.arguments import check_names
from derivant.numeric.evaluator import Evaluator
from derivant.numeric.frozen.distribution import Law
from derivant.numeric.frozen.methods import NumericLaw

_TRUNCATED = TRUNCATED_NORMAL.of(*map(symbol, TRUNCATED_NORMAL.parameters))


class SidedLaw(Law):
    """No formula can say which end is infinite, so it becomes a plain truncated normal only once it has numbers."""

    def __init__(
        self,
        parts: Sequence[Expr],
        context: Context,
        plates: Sequence[Plate],
        given: Mapping[str, object] | None = None,
    ) -> None:
        """The parts are the mean, the variance, the threshold, and what is 1 on its upper side and 0 on its lower."""
        super().__init__(TRUNCATED_NORMAL.of(*parts[:2], *_TRUNCATED.parameters[2:]), context)
        self.parts, self.plates, self._given = tuple(parts), tuple(plates), dict(given or {})

    def __repr__(self) -> str:
        mean, variance, threshold, above = self.parts
        side = f"above {threshold} if {ops.Equal(above, 1)}, and otherwise below"
        return f"TruncatedNormal({mean}, var={variance}) {side}{write_plates(self.plates, str)}"

    def _arrays(self, given: Mapping[str, object]) -> list[Expr]:
        arrays = list(self.parts)
        for plate in (plate for plate in reversed(self.plates) if plate[0].name not in given):
            arrays = [ops.Vector(each, *plate) for each in arrays]
        return arrays

    def _missing(self, given: Mapping[str, object]) -> list[str]:
        needed = symbols(*self._arrays(given))
        sizes = frozenset[str]().union(*(size.free for x in needed for size in x.args))
        return [x.name for x in needed if x.name not in {*given, *sizes}]

    def at(self, /, **values: object) -> Law:
        names = frozenset(self.context.names).union(*(part.free for part in (*self.parts, *self.context.facts)))
        check_names(values, (), names)
        if self._missing(given := self._given | values):
            return SidedLaw(self.parts, self.context, self.plates, given)
        mean, variance, threshold, above = (
            Evaluator(each, self.context, accepts=names)(**given) for each in self._arrays(given)
        )
        lower, upper = np.where(above, threshold, -np.inf), np.where(above, np.inf, threshold)
        return Law(_TRUNCATED).at(mean=mean, var=variance, lower=lower[()], upper=upper[()])

    @cached_property
    def _numeric(self) -> NumericLaw:
        wanted = ", ".join(f"{name}=..." for name in self._missing(self._given))
        raise DomainError(f"{self} needs numbers: give them with .at({wanted})")

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: value for name, value in super().parameters.items() if name in ("mean", "var")}
