"""Move an unknown's coordinates so that they meet its facts, where those are linear or quadratic in it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from flint import fmpq

from derivant.balls import Scalar, Scope, Value, entries
from derivant.notation import Expr, ops
from derivant.notation.ops import RELATIONS
from derivant.reals import functions, matrices
from derivant.search.counterexamples.constraints import gaps, relation_of, worlds
from derivant.search.counterexamples.linear import Row, confine, degree, triangular
from derivant.search.counterexamples.point import Point, Unknown
from derivant.search.counterexamples.proposals import maker_for

MAX_SOLVED = 150  # coordinates
_HALF = fmpq(1, 2)


class Mender:
    """`scope` gives a scope at the point as it then stands."""

    def __init__(self, unknown: Unknown, point: Point, scope: Callable[[], Scope]) -> None:
        self.unknown, self.point, self._scope = unknown, point, scope
        solvable = (relation for fact in unknown.facts if (relation := _as_relation(fact)))
        self.linear = [fact for fact in solvable if _degree(fact, unknown) == 1]
        self.quadratic = [fact for fact in unknown.facts if _is_quadric(fact, unknown)][:1]

    def solve(self, propose: Callable[[], list[Scalar]]) -> list[Expr] | None:
        """Assign a solution, and return the facts that are still to be checked; None if there is no solution."""
        unknown = self.unknown
        start = self.point.coordinates[unknown.name]
        if len(start) > MAX_SOLVED or not (self.linear or self.quadratic):
            return None
        levels = triangular(self._rows(len(start)), len(start))
        solution = self._within(levels, start)
        if solution and self.quadratic:
            if (variance := _variance_in(self.quadratic[0], unknown)) is not None:
                solution = self._rescaled(solution, variance)
            else:
                other = self._within(levels, propose())
                solution = other and self._on_quadric(solution, other)
            scalars = self.point.scalars()
            if any(confine(x, unknown.place, unknown.bounds, scalars, False) is not x for x in solution or ()):
                return None
        # Balls cannot confirm an equation, so one that was solved need only be consistent with them.
        solved = [fact for fact in self.linear + self.quadratic if relation_of(fact) == "=="]
        if not solution or any(gap != 0 for _, gap in self._gaps(solved, solution)):
            return None
        return [fact for fact in unknown.facts if fact not in solved]

    def _gaps(self, facts: Sequence[Expr], coordinates: list[Scalar]) -> list[tuple[str, Scalar]]:
        self.point.assign(self.unknown, coordinates)
        scope = self._scope()
        return [
            (relation_of(fact), gap) for fact in facts for world in worlds(fact, scope) for gap in gaps(fact, world)
        ]

    def _rows(self, count: int) -> list[Row]:
        """The linear facts, read off at the origin and the unit vectors, and the bounds on each coordinate."""
        span, place, scalars = range(count), self.unknown.place, self.point.scalars()
        origin, *units = (self._gaps(self.linear, [fmpq(int(i == j)) for i in span]) for j in (-1, *span))
        rows = [
            Row.of({j: units[j][r][1] - constant for j in span}, constant, relation)
            for r, (relation, constant) in enumerate(origin)
        ]
        for bound in self.unknown.bounds:
            slope = bound.slopes[place]
            rows += [Row({j: slope}, -slope * bound.solved_for(place, scalars), bound.relation) for j in span]
        return rows

    def _within(self, levels: Sequence[Sequence[Row]], proposal: Sequence[Scalar]) -> list[Scalar] | None:
        chosen: dict[int, Scalar] = {}
        for j, level in enumerate(levels):
            chosen[j] = confine(proposal[j], j, level, chosen, "integer" in self.unknown.qualities)
            if chosen[j] is None:
                return None
        return list(chosen.values())

    def _on_quadric(self, start: list[Scalar], end: list[Scalar]) -> list[Scalar]:
        """Where the line through two solutions of the linear facts meets the quadratic equation."""

        def along(t: Scalar) -> list[Scalar]:
            return [a + t * (b - a) for a, b in zip(start, end, strict=True)]

        before, c, after = (self._gaps(self.quadratic, along(t))[0][1] for t in (-1, 0, 1))
        a, b = (after + before) / 2 - c, (after - before) / 2
        return along(functions.divide(functions.power(b * b - 4 * a * c, _HALF) - b, 2 * a))

    def _rescaled(self, coordinates: list[Scalar], variance: Expr) -> list[Scalar]:
        """m + √V·Var[z]^(-1/2)·(z - m) has the mean m of z, and the variance V."""
        self.point.assign(self.unknown, coordinates)
        scope, z = self._scope(), self.unknown.symbol

        def root(value: Value, exponent: fmpq) -> Value:
            return (matrices.power if z.shape else functions.power)(value, exponent)

        mean = scope.value(ops.Expectation(z))
        stretch = root(scope.value(variance), _HALF) * root(scope.value(ops.Variance(z)), -_HALF)
        return [x for value in self.point.outcomes[z.name] for x in entries(mean + stretch * (value - mean))]


def _degree(fact: Expr, unknown: Unknown) -> int:
    return degree(fact, frozenset([unknown.name]))


def _as_relation(fact: Expr) -> Expr | None:
    """What can be solved for in a fact."""
    if isinstance(fact, (ops.IsSymmetric, ops.IsDefinite)):
        return ops.Equal(fact.subject, ops.Transpose(fact.subject))
    return fact if relation_of(fact) in RELATIONS.keys() - {"!="} else None


def _variance_in(fact: Expr, unknown: Unknown) -> Expr | None:
    """V, if the fact is Var[z] == V."""
    for side, other in (fact.args, fact.args[::-1]):
        if isinstance(side, ops.Variance) and side.subject is unknown.symbol and unknown.name not in other.free:
            return other if "random" in unknown.qualities else None
    return None


def _is_quadric(fact: Expr, unknown: Unknown) -> bool:
    if not isinstance(fact, ops.Equal) or "integer" in unknown.qualities or _degree(fact, unknown) != 2:
        return False
    return fact.left.shape is None or _variance_in(fact, unknown) is not None


def is_beyond_solving(fact: Expr, unknown: Unknown) -> bool:
    """An equation in reals whose solutions cannot be drawn at random."""
    if relation_of(fact) != "==" or "integer" in unknown.qualities:
        return False
    return not (_degree(fact, unknown) == 1 or _is_quadric(fact, unknown) or maker_for(fact, unknown))
