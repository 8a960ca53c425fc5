"""The points tried so far for one claim, and what each of them shows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from derivant.balls import Imprecise, NoValue, Scalar, Undefined
from derivant.notation import ops
from derivant.search.counterexamples.compare import Comparer, Comparison
from derivant.search.counterexamples.dice import Style
from derivant.search.counterexamples.evidence import Counterexample, fields_of
from derivant.search.counterexamples.infinite.growth import Diverges, Unsettled
from derivant.search.counterexamples.point import Point
from derivant.search.counterexamples.shrink import shrink
from derivant.search.counterexamples.space import Space

MIXTURE: tuple[Style, ...] = ("round", "generic", "wide", "generic", "special", "wide")
_PIECEWISE = (ops.Abs, ops.Extreme, ops.Sqrt, ops.Pow, ops.Norm)


class Refuted(Exception):
    """Ends the search."""

    def __init__(self, reason: str, find: Callable[[], Comparison], note: str = "") -> None:
        def describe() -> dict[str, Any]:
            found = find()
            left, right = (explain(side) if isinstance(side, NoValue) else side for side in (found.left, found.right))
            return fields_of(found.point, left, right, found.gap, note)

        self.reason, self.counterexample = reason, Counterexample(describe)


def explain(failure: NoValue) -> str:
    """Why a side has no value."""
    part = str(failure.part)
    part = part if len(part) <= 80 else f"{part[:77]}..."
    if isinstance(failure, Diverges):
        return f"has no value: {part} diverges"
    if isinstance(failure, Undefined):
        return f"is undefined at {part}: {failure}"
    return f"was not evaluated at {part}: {failure}"


def why_unknown(found: Comparison) -> str:
    if found.failure is not None and not isinstance(found.failure, Imprecise):
        return f"the {found.failing_side} side {explain(found.failure)}"
    return "the sides could not be told apart, nor shown to agree, at the precision in reach"


class Trial:
    def __init__(self, space: Space, comparer: Comparer) -> None:
        self.space, self.comparer = space, comparer
        self._seen: dict[str, Comparison] = {}
        self.generic: list[Comparison] = []
        self.doubts: list[str] = []  # any one of these rules out `tested`

    @property
    def comparisons(self) -> list[Comparison]:
        return list(self._seen.values())

    @property
    def held(self) -> int:
        """The number of generic points at which the claim holds."""
        return sum(found.result == "holds" for found in self.generic)

    def sample(self, styles: Iterable[Style], keeping: Mapping[str, list[Scalar]] | None = None) -> None:
        for style in styles:
            if self.comparer.work_left > 0 and (point := self.space.draw(style, keeping)):
                found = self.visit(point)
                self.generic += [found] * (style == "generic")

    def visit(self, point: Point) -> Comparison:
        key = str((point.coordinates, point.chances))
        if key not in self._seen:
            self._seen[key] = self.comparer.compare(point)
            self.judge(self._seen[key])
        return self._seen[key]

    def judge(self, found: Comparison) -> None:
        """Raise Refuted if the comparison shows that the claim is false."""
        if (
            found.result in ("fails", "undefined")
            or (found.result == "diverges" and self._persists(found, 6))
            or (found.result == "singular" and self._is_singular_on_a_region(found))
        ):
            raise self._refutation(found)
        if found.result == "unknown" and isinstance(found.failure, Unsettled):
            self.doubts.append(why_unknown(found))

    def _refutation(self, found: Comparison) -> Refuted:
        bits, tries = found.precision, 8 if found.approximated else 60
        rounder = partial(shrink, found, self.space, lambda point: self.comparer.compare(point, bits, bits), tries)
        if found.result != "fails":
            verb = "diverges" if found.result == "diverges" else "is undefined"
            return Refuted(f"the {found.failing_side} side {verb}", rounder)
        if isinstance(self.comparer.claim, ops.Equal):
            return Refuted("the sides differ", rounder)
        return Refuted(f"the sides are {'equal' if found.side == 0 else 'the other way round'}", rounder)

    def _persists(self, found: Comparison, tries: int) -> bool:
        """Whether the same happens at two generic points close by, and so not only on a null set."""
        start, dice, alike = found.point, self.space.dice, 0
        for _ in range(tries if self.space.reals else 0):
            nudged = {
                name: [x + (x if x != 0 else 1) * dice.real("generic") / 1000 for x in start.coordinates[name]]
                for name in self.space.reals
            }
            point = self.space.moved(start, nudged)
            alike += point is not None and self.comparer.compare(point).result == found.result
            if alike == 2:
                return True
        return not self.space.reals

    def _is_singular_on_a_region(self, found: Comparison) -> bool:
        """As 1/(x + |x|) is. If it is singular all over, the integers are to blame, as n = 1 is in 1/(n - 1)."""
        part = found.failure.part if found.failure else None
        is_piecewise = part is not None and (part.has(*_PIECEWISE) or ops.may_jump(part))
        if not is_piecewise or found.point.outcomes or not self.space.reals:
            return False
        setting = self.space.setting(found.point)
        points = (self.space.draw(style, setting) for style in MIXTURE)
        same = (point for point in points if point and self.space.setting(point) == setting)
        return self._persists(found, 2) and any(self.comparer.compare(point).result == "holds" for point in same)
