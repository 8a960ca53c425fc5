"""Seeded proposals for values. Only `random()` and integer arithmetic are used, so every platform draws the same."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import Literal, TypeAlias, TypeVar

from flint import fmpq, fmpq_mat

# round: small whole numbers and halves. generic: no coincidences, of moderate size. wide: generic, of any size.
# special: 0, the formulas' own constants and their neighbours.
Style: TypeAlias = Literal["round", "generic", "wide", "special"]
_Item = TypeVar("_Item")

_ROUND = [fmpq(k) for k in (1, 2, 3, -1, -2, 2, 1, -3, 4)] + [fmpq(1, 2), fmpq(-1, 2), fmpq(3, 2), fmpq(0)]
_ROUND_ENTRIES = [fmpq(k) for k in (0, 1, 2, 3, -1, -2, 1)]
_MODERATE = [fmpq(1, 4), fmpq(1), fmpq(1), fmpq(3), fmpq(3), fmpq(10)]
_PRIME = 10007


class Dice:
    def __init__(self, anchors: Callable[[], list[fmpq]]) -> None:
        self._random = Random(0).random
        self._find_anchors = anchors

    @cached_property
    def anchors(self) -> list[fmpq]:
        return list(dict.fromkeys([fmpq(0), fmpq(1), fmpq(2), *self._find_anchors()]))

    def between(self, lowest: int, highest: int) -> int:
        return lowest + int(self._random() * (highest - lowest + 1))

    def pick(self, items: Sequence[_Item]) -> _Item:
        return items[int(self._random() * len(items))]

    def _unit(self) -> fmpq:
        """A generic number in (-1, 1)."""
        return fmpq(2 * self.between(-_PRIME, _PRIME - 1) + 1, 2 * _PRIME)

    def _magnitude(self) -> fmpq:
        reach = self.pick((2, 3, 3, 6, 12, 60))
        return fmpq(10) ** self.between(-reach, reach)

    def real(self, style: Style) -> fmpq:
        if style == "round":
            return self.pick(_ROUND)
        if style == "special":
            anchor = self.pick(self.anchors) * self.pick((1, 1, -1))
            nudge = self._unit() / 10 ** self.between(0, self.pick((3, 15)))
            return self.pick((anchor, anchor, anchor + nudge, anchor * (1 + nudge), anchor * self.pick(_ROUND)))
        return self._unit() * (self.pick(_MODERATE) if style == "generic" else self._magnitude())

    def integer(self, style: Style) -> fmpq:
        if style in ("round", "generic"):
            return fmpq(self.between(-2, 4) if style == "round" else self.between(-9, 14))
        return fmpq((self.real(style) * (10 if style == "wide" else 1)).floor() + self.between(-1, 1))

    def count(self, style: Style, largest: int) -> fmpq:
        """An integer that sets the amount of work: a dimension, or the limit of a sum."""
        if style == "special":
            near = abs(self.pick(self.anchors)).floor() + self.between(0, 1)
            return fmpq(near if near <= 5 * largest else 1)
        return fmpq(self.between(*{"round": (1, 3), "generic": (2, 6), "wide": (1, largest)}[style]))

    def reals(self, style: Style, count: int) -> list[fmpq]:
        """Entries that belong together. Now and then they share a sign or a value."""
        if style == "round":
            return [self.pick(_ROUND_ENTRIES) for _ in range(count)]
        if style == "special":
            few = [self.real(style) for _ in range(self.between(1, 3))]
            return [self.pick(few) for _ in range(count)]
        scale = self.pick(_MODERATE) if style == "generic" else self._magnitude()
        shift = self.pick((0, 0, 0, 0, 1, -1))
        return [scale * (self._unit() + shift) for _ in range(count)]

    def positive_definite(self, style: Style, size: int) -> fmpq_mat:
        """L·Lᵀ for a triangular L with no 0 on its diagonal."""
        cells = self.reals("round" if style == "special" else style, size * size)
        factor = fmpq_mat(size, size)
        for i in range(size):
            for j in range(i + 1):
                cell = cells[i * size + j]
                factor[i, j] = fmpq(1) if i == j and cell == 0 else cell
        return factor * factor.transpose()

    def chances(self, style: Style, count: int) -> tuple[fmpq, ...]:
        """Unequal probabilities."""
        weights = [self.between(1, 3 if style == "round" else 9) ** (4 if style == "wide" else 1) for _ in range(count)]
        return tuple(fmpq(weight, sum(weights)) for weight in weights)
