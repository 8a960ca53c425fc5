"""Make a counterexample's numbers smaller and rounder."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from flint import fmpq

from derivant.balls import Scalar, is_exact
from derivant.reals.values import exponent_of
from derivant.search.counterexamples.compare import Comparison
from derivant.search.counterexamples.point import Point
from derivant.search.counterexamples.space import Space

_SIMPLEST = [fmpq(1), fmpq(-1), fmpq(2), fmpq(0), fmpq(1, 2), fmpq(-2), fmpq(3), fmpq(-1, 2)]


def shrink(found: Comparison, space: Space, compare: Callable[[Point], Comparison], tries: int) -> Comparison:
    """Change one symbol at a time, for as long as the claim fails in the same way."""
    for unknown in space.unknowns:
        name = unknown.name
        smaller = [[fmpq(2)], [fmpq(3)]] if unknown.is_dimension else []
        for coordinates in (*smaller, *_rounder(found.point.coordinates[name], name in space.integers)):
            if tries <= 0:
                return found
            point = space.moved(found.point, {name: coordinates})
            if point and _cost(point) < _cost(found.point):
                tries -= 1
                if _manner(trial := compare(point)) == _manner(found):
                    found = trial
                    break
    return found


def _manner(found: Comparison) -> tuple[object, ...]:
    return found.result, found.failing_side, found.side == 0


def _ugliness(value: Scalar) -> int:
    if not is_exact(value):
        return 1000
    if value.height_bits() <= 3:
        return 0 if value.q == 1 else 1
    if value.height_bits() > 3000:
        return 1000
    digits = len(str(value.p).strip("-0")) + len(str(value.q).rstrip("0"))
    return digits + abs(exponent_of(value)) // 6


def _cost(point: Point) -> int:
    return sum(1 + _ugliness(value) for coordinates in point.coordinates.values() for value in coordinates)


def _rounder(coordinates: list[Scalar], integer: bool) -> Iterator[list[Scalar]]:
    if max(map(_ugliness, coordinates)) == 0 or not all(map(is_exact, coordinates)):
        return
    size = max(map(exponent_of, coordinates)) * 30103 // 100000
    if len(coordinates) == 1:
        side, reach = (1 if number > 0 else -1 for number in (coordinates[0], size))
        milder = [side * fmpq(10) ** (reach * k) for k in (1, 2, 3, 4, 6, 9, 15, 30) if k <= abs(size)]
        yield from ([value] for value in _SIMPLEST + milder if not integer or value.q == 1)
    for digits in (0, 1, 2, 3, 5, 8, 12):
        unit = fmpq(10) ** (max(size - digits, 0) if integer else size - digits)
        yield [(value / unit).round() * unit for value in coordinates]
