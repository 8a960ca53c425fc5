"""Move an unknown's coordinates so that they meet its facts, where those are linear or quadratic in it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import cast

from flint import fmpq

from derivant.balls import Scalar, Scope, Value, entries
from derivant.balls.binding import whole_limit
from derivant.notation import Expr, ops
from derivant.notation.build import number
from derivant.notation.rewrite import at
from derivant.reals import functions, matrices
from derivant.reals.values import whole
from derivant.search.counterexamples.arrays import opened, recipe_for
from derivant.search.counterexamples.constraints import SOLVABLE, gaps, holds, is_equation, worlds
from derivant.search.counterexamples.dice import Dice
from derivant.search.counterexamples.first_guesses import maker_for
from derivant.search.counterexamples.linear import Kind, Row, confine, degree, triangular
from derivant.search.counterexamples.point import Point, Unknown

MAX_SOLVED = 150  # coordinates
_HALF = fmpq(1, 2)


class Mender:
    """`scope` gives a scope at the point as it then stands."""

    def __init__(self, unknown: Unknown, point: Point, scope: Callable[[], Scope], dice: Dice) -> None:
        self.unknown, self.point, self._scope, self._dice = unknown, point, scope, dice
        solvable = (relation for fact in unknown.facts for relation in self._relations(fact))
        self.linear = [fact for fact in solvable if _degree(fact, unknown) == 1]
        self.quadratic = [fact for fact in unknown.facts if _is_quadric(fact, unknown)][:1]

    def _relations(self, fact: Expr) -> Iterator[Expr]:
        """What can be solved for in a fact. Of alternatives one is chosen, at each index apart."""
        match fact:
            case ops.IsSymmetric(subject) | ops.IsDefinite(subject):
                yield ops.Equal(subject, ops.Transpose(subject))
            case ops.Every() if isinstance(opened(fact)[0], ops.Or):
                scope = self._scope()
                for k in range(whole_limit(fact.lower, scope), whole_limit(fact.upper, scope) + 1):
                    yield from self._relations(at(fact, number(k)))
            case ops.Or(alternatives):
                scope, name = self._scope(), self.unknown.name
                cases = [ops.conjuncts(each) for each in alternatives]
                possible = [case for case in cases if all(name in part.free or holds(part, scope) for part in case)]
                met = [case for case in possible if all(holds(part, scope) for part in case)]
                for part in self._dice.pick(met or possible or cases):
                    yield from self._relations(part)
            case _ if isinstance(opened(fact)[0], SOLVABLE):
                yield fact

    def construct(self) -> list[Expr] | None:
        """Like `solve`, for an array whose one equation says how to fill it."""
        unknown, equations = self.unknown, list(filter(is_equation, self.unknown.facts))
        recipe = recipe_for(equations[0], unknown.symbol) if len(equations) == 1 else None
        if recipe is None or unknown.is_symmetric or unknown.is_random or (recipe.is_total and not unknown.bounds):
            return None
        made = recipe.follow(self.point.coordinates[unknown.name], self._scope(), unknown.is_integer)
        if not made or not self._is_within_bounds(made) or (unknown.is_integer and None in map(whole, made)):
            return None
        self.point.assign(unknown, made)
        return [fact for fact in unknown.facts if fact not in equations]

    def _is_within_bounds(self, coordinates: list[Scalar]) -> bool:
        confined = self.point.confined(self.unknown, coordinates)
        return confined is not None and all(x is y or x == y for x, y in zip(coordinates, confined, strict=True))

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
            if solution and not self._is_within_bounds(solution):
                return None
        # Balls cannot confirm an equation, so one that was solved need only be consistent with them.
        solved = [fact for fact in self.linear + self.quadratic if is_equation(fact)]
        if not solution or any(gap != 0 for _, gap in self._gaps(solved, solution)):
            return None
        return [fact for fact in unknown.facts if fact not in solved]

    def _gaps(self, facts: Sequence[Expr], coordinates: list[Scalar]) -> list[tuple[Kind, Scalar]]:
        self.point.assign(self.unknown, coordinates)
        scope = self._scope()
        return [(_kind(fact), gap) for fact in facts for world in worlds(fact, scope) for gap in gaps(fact, world)]

    def _rows(self, count: int) -> list[Row]:
        """The linear facts, read off at the origin and the unit vectors, and the bounds on each coordinate."""
        span, place = range(count), self.unknown.place
        origin, *units = (self._gaps(self.linear, [fmpq(int(i == j)) for i in span]) for j in (-1, *span))
        rows = [
            Row.of({j: units[j][r][1] - constant for j in span}, constant, relation)
            for r, (relation, constant) in enumerate(origin)
        ]
        for bound in self.unknown.bounds:
            slope = bound.slopes[place]
            rows += [
                Row({j: slope}, -slope * bound.solved_for(place, self.point.by_place(j)), bound.relation) for j in span
            ]
        return rows

    def _within(self, levels: Sequence[Sequence[Row]], proposal: Sequence[Scalar]) -> list[Scalar] | None:
        chosen: dict[int, Scalar] = {}
        for j, level in enumerate(levels):
            chosen[j] = confine(proposal[j], j, level, chosen, self.unknown.is_integer)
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


def _kind(fact: Expr) -> Kind:
    return cast(Kind, type(opened(fact)[0]))


def _variance_in(fact: Expr, unknown: Unknown) -> Expr | None:
    """V, if the fact is Var[z] == V."""
    for side, other in (fact.args, fact.args[::-1]):
        if isinstance(side, ops.Variance) and side.subject is unknown.symbol and unknown.name not in other.free:
            return other if unknown.is_random else None
    return None


def _is_quadric(fact: Expr, unknown: Unknown) -> bool:
    if not isinstance(fact, ops.Equal) or unknown.is_integer or _degree(fact, unknown) != 2:
        return False
    return fact.left.shape is None or _variance_in(fact, unknown) is not None


def is_beyond_solving(fact: Expr, unknown: Unknown) -> bool:
    """An equation in reals whose solutions cannot be drawn at random."""
    if not is_equation(fact) or unknown.is_integer:
        return False
    return not (_degree(fact, unknown) == 1 or _is_quadric(fact, unknown) or maker_for(fact, unknown))
