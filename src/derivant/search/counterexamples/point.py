"""A value for each symbol, with one finite joint distribution for those that are random."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod

from derivant.balls import Outcome, OutOfReach, Scalar, Scope, Value
from derivant.balls.frame import MAX_WORK, no_limits
from derivant.notation import Expr, ops
from derivant.reals.matrices import size
from derivant.reals.values import matrix
from derivant.search.counterexamples.linear import Row, confine

MAX_ENTRIES = 5000  # of one symbol


@dataclass
class Unknown:
    """A symbol that needs a value."""

    symbol: Expr
    properties: dict[type[Expr], Expr] = field(default_factory=dict)  # the facts that declare it spd, say, by kind
    is_dimension: bool = False
    is_index: bool = False
    is_count: bool = False  # it is an index, or a limit of a sum, and so is kept small
    place: int = 0  # in the order in which unknowns get their values
    bounds: list[Row] = field(default_factory=list)  # on each coordinate, in terms of the unknowns by place
    facts: list[Expr] = field(default_factory=list)  # those that the qualities and the bounds do not ensure

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def is_integer(self) -> bool:
        return self.is_dimension or self.is_index or ops.IsInteger in self.properties

    @property
    def is_random(self) -> bool:
        return ops.IsRandom in self.properties

    @property
    def is_symmetric(self) -> bool:
        return ops.IsSymmetric in self.properties or ops.IsDefinite in self.properties


@dataclass
class Point:
    """`coordinates` are the numbers that can be chosen freely: a symmetric matrix has its lower triangle."""

    chances: tuple[Scalar, ...] = ()
    case: tuple[Expr, ...] = ()  # for each fact with an `or`, the alternative that it was drawn to meet
    coordinates: dict[str, list[Scalar]] = field(default_factory=dict)
    values: dict[str, Value] = field(default_factory=dict)  # a random symbol has its first outcome here
    outcomes: dict[str, Sequence[Value]] = field(default_factory=dict)

    def scope(self, limits: Callable[[Expr, Scope], Value] = no_limits, work: int = MAX_WORK) -> Scope:
        joint = [
            Outcome(chance, {name: values[k] for name, values in self.outcomes.items()})
            for k, chance in enumerate(self.chances if self.outcomes else ())
        ]
        return Scope(self.values, joint, limits, work)

    def by_place(self, j: int) -> dict[int, Scalar]:
        """What the bounds on an unknown's coordinate j depend on: each scalar, and that entry of each array."""
        return {place: each[j % len(each)] for place, each in enumerate(self.coordinates.values())}

    def confined(self, unknown: Unknown, coordinates: list[Scalar]) -> list[Scalar] | None:
        """The coordinates, each moved within the unknown's bounds if it is not there."""
        if not unknown.bounds:
            return coordinates
        place, bounds, integer = unknown.place, unknown.bounds, unknown.is_integer
        moved = [confine(x, place, bounds, self.by_place(j), integer) for j, x in enumerate(coordinates)]
        return None if any(x is None for x in moved) else moved

    def sizes(self, symbol: Expr) -> list[int]:
        """Those of its plates, then its rows and columns."""
        if symbol.shape is None:
            return [1, 1]
        scope = Scope(self.values)
        sizes = [size(scope.value(side)) for side in (*symbol.plates, *symbol.shape)]
        if prod(sizes) > MAX_ENTRIES:
            raise OutOfReach(f"{symbol} is too large to sample")
        return sizes

    def layout(self, unknown: Unknown) -> tuple[int, int, int]:
        """How many matrices it needs, over its plates and outcomes, and their rows and columns."""
        *plates, rows, cols = self.sizes(unknown.symbol)
        return prod(plates) * (len(self.chances) if unknown.is_random else 1), rows, cols

    def freedom(self, unknown: Unknown) -> int:
        """How many coordinates it has."""
        copies, rows, cols = self.layout(unknown)
        return copies * (rows * (rows + 1) // 2 if unknown.is_symmetric else rows * cols)

    def assign(self, unknown: Unknown, coordinates: list[Scalar]) -> None:
        name, sizes = unknown.name, self.sizes(unknown.symbol)
        self.coordinates[name] = coordinates
        if unknown.is_random:
            self.outcomes[name] = _assembled(unknown, coordinates, [len(self.chances), *sizes])
            self.values[name] = self.outcomes[name][0]
        else:
            self.values[name] = _assembled(unknown, coordinates, sizes)


def _assembled(unknown: Unknown, coordinates: list[Scalar], sizes: list[int]) -> Value:
    """Each size before the last two makes a tuple."""
    *plates, rows, cols = sizes
    if plates:
        each = len(coordinates) // plates[0]
        return tuple(_assembled(unknown, coordinates[k * each : (k + 1) * each], sizes[1:]) for k in range(plates[0]))
    if unknown.symbol.shape is None:
        return coordinates[0]
    if unknown.is_symmetric:
        pairs = ((max(i, j), min(i, j)) for i in range(rows) for j in range(cols))
        coordinates = [coordinates[i * (i + 1) // 2 + j] for i, j in pairs]
    return matrix(rows, cols, coordinates)


def coordinates_of(unknown: Unknown, value: Value) -> list[Scalar]:
    rows = value.tolist()
    return [cell for i, row in enumerate(rows) for cell in (row[: i + 1] if unknown.is_symmetric else row)]
