"""A value for each symbol, with one finite joint distribution for those that are random."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from derivant.balls import Outcome, OutOfReach, Scalar, Scope, Value
from derivant.balls.frame import MAX_WORK, no_limits
from derivant.notation import Expr
from derivant.reals.matrices import size
from derivant.reals.values import matrix
from derivant.search.counterexamples.linear import Row

MAX_ENTRIES = 5000  # of one symbol


@dataclass
class Unknown:
    """A symbol that needs a value."""

    symbol: Expr
    qualities: set[str] = field(default_factory=set)  # of PROPERTIES, and "dimension" or "count"
    place: int = 0  # in the order in which unknowns get their values
    bounds: list[Row] = field(default_factory=list)  # on each coordinate, in terms of the unknowns by place
    facts: list[Expr] = field(default_factory=list)  # those that the qualities and the bounds do not ensure

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def is_symmetric(self) -> bool:
        return "symmetric" in self.qualities or "spd" in self.qualities


@dataclass
class Point:
    """`coordinates` are the numbers that can be chosen freely: a symmetric matrix has its lower triangle."""

    chances: tuple[Scalar, ...] = ()
    coordinates: dict[str, list[Scalar]] = field(default_factory=dict)
    values: dict[str, Value] = field(default_factory=dict)  # a random symbol has its first outcome here
    outcomes: dict[str, Sequence[Value]] = field(default_factory=dict)

    def scope(self, limits: Callable[[Expr, Scope], Value] = no_limits, work: int = MAX_WORK) -> Scope:
        joint = [
            Outcome(chance, {name: values[k] for name, values in self.outcomes.items()})
            for k, chance in enumerate(self.chances if self.outcomes else ())
        ]
        return Scope(self.values, joint, limits, work)

    def scalars(self) -> dict[int, Scalar]:
        """The first coordinate of each unknown, by place."""
        return {k: coordinates[0] for k, coordinates in enumerate(self.coordinates.values())}

    def sides(self, symbol: Expr) -> tuple[int, int]:
        if symbol.shape is None:
            return 1, 1
        rows, cols = (size(Scope(self.values).value(side)) for side in symbol.shape)
        if rows * cols > MAX_ENTRIES:
            raise OutOfReach(f"{symbol} is too large to sample")
        return rows, cols

    def freedom(self, unknown: Unknown) -> int:
        """How many coordinates it has."""
        rows, cols = self.sides(unknown.symbol)
        copies = len(self.chances) if "random" in unknown.qualities else 1
        return copies * (rows * (rows + 1) // 2 if unknown.is_symmetric else rows * cols)

    def assign(self, unknown: Unknown, coordinates: list[Scalar]) -> None:
        name = unknown.name
        self.coordinates[name] = coordinates
        if "random" in unknown.qualities:
            each = len(coordinates) // len(self.chances)
            parts = (coordinates[start : start + each] for start in range(0, len(coordinates), each))
            self.outcomes[name] = [self._assemble(unknown, part) for part in parts]
            self.values[name] = self.outcomes[name][0]
        else:
            self.values[name] = self._assemble(unknown, coordinates)

    def _assemble(self, unknown: Unknown, coordinates: list[Scalar]) -> Value:
        if unknown.symbol.shape is None:
            return coordinates[0]
        rows, cols = self.sides(unknown.symbol)
        if unknown.is_symmetric:
            pairs = ((max(i, j), min(i, j)) for i in range(rows) for j in range(cols))
            coordinates = [coordinates[i * (i + 1) // 2 + j] for i, j in pairs]
        return matrix(rows, cols, coordinates)


def coordinates_of(unknown: Unknown, value: Value) -> list[Scalar]:
    rows = value.tolist()
    return [cell for i, row in enumerate(rows) for cell in (row[: i + 1] if unknown.is_symmetric else row)]
