"""The points that meet a context's facts.

Symbols get their values in turn. A proposal that breaks a fact is mended if it can be, and otherwise drawn again.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from math import prod

from flint import fmpq

from derivant.balls import NoValue, Scalar, Scope, is_exact
from derivant.notation import Expr, ops, walk
from derivant.notation.context import Context
from derivant.reals.precision import working_precision
from derivant.search.counterexamples.constraints import arrange, binding_facts, equations_in, holds, plain_facts
from derivant.search.counterexamples.dice import Dice, Style
from derivant.search.counterexamples.first_guesses import propose
from derivant.search.counterexamples.mending import Mender, is_beyond_solving
from derivant.search.counterexamples.point import Point, Unknown

MAX_WORK = 400_000  # operations spent on finding points, for one question
SOLVING_PRECISION = 1024  # an irrational solution of an equation is kept as a ball of this many bits
_RETRIES: tuple[Style, ...] = ("generic", "wide", "special", "wide", "special") * 3


class Space:
    def __init__(self, context: Context, formulas: Sequence[Expr]) -> None:
        self.facts, self._formulas = binding_facts(context, formulas), formulas
        self.unknowns = arrange(context, self.facts, formulas)
        self._context, self._choices = context, [fact for fact in self.facts if isinstance(fact, ops.Or)]
        self._by_case: dict[tuple[Expr, ...], list[Unknown]] = {(): self.unknowns}
        self.integers = [each.name for each in self.unknowns if each.is_integer]
        self.reals = [each.name for each in self.unknowns if not each.is_integer]
        self.dimensions = [each.name for each in self.unknowns if each.is_dimension]
        self.has_equations = any(equations_in(fact) for each in self.unknowns for fact in each.facts)
        self.by_luck = False  # whether an equation in reals was met only because a special value happened to fit
        self.dice = Dice(self._anchors)
        self._budget = Scope({}, work=MAX_WORK)
        with working_precision(SOLVING_PRECISION):
            self._possible = all(holds(fact, self._budget) for fact in self.facts if not fact.free)

    @cached_property
    def constants(self) -> dict[Expr, Scalar]:
        """The values of the scalar parts that have no symbol, in the formulas and the facts."""
        found, scope = {}, Scope({}, work=20_000)
        with working_precision(64):
            for part in walk(*self._formulas, *self.facts):
                if not part.free and not part.shape:
                    with suppress(NoValue):
                        found[part] = scope.value(part)
        return {part: value for part, value in found.items() if not isinstance(value, bool)}

    def _anchors(self) -> list[fmpq]:
        usable = (value for value in self.constants.values() if fmpq(1, 2**2000) < abs(value) < 2**2000)
        rationals = [abs(value if is_exact(value) else value.mid().fmpq()) for value in usable]
        return [*rationals, *(1 / value for value in rationals)]

    def draw(self, style: Style, keeping: Mapping[str, list[Scalar]] | None = None, tries: int = 12) -> Point | None:
        """A point in this style, as far as the facts allow, with the given coordinates as first proposals."""
        for attempt in range(tries):
            manner = style if attempt < 4 else self.dice.pick(_RETRIES)
            case = tuple(self.dice.pick(choice.conditions) for choice in self._choices)
            if point := self._attempt(Point(case=case), keeping or {}, (manner, manner, manner, *_RETRIES)):
                return point
        return None

    def moved(self, point: Point, changes: Mapping[str, list[Scalar]]) -> Point | None:
        """The point with these coordinates changed, and others too if the facts then demand it."""
        return self._attempt(Point(point.chances, point.case), {**point.coordinates, **changes}, ("round",))

    def setting(self, point: Point) -> dict[str, list[Scalar]]:
        return {name: point.coordinates[name] for name in self.integers}

    def admits(self, point: Point) -> bool:
        """Whether every fact rigorously holds, for every value in the point's balls."""
        return self._all_hold(self.facts, point)

    def _arranged(self, case: tuple[Expr, ...]) -> list[Unknown]:
        if case not in self._by_case:
            facts = [fact for fact in self.facts if fact not in self._choices]
            facts += [part for alternative in case for part in plain_facts(alternative)]
            self._by_case[case] = arrange(self._context, facts, [*self._formulas, *self._choices])
        return self._by_case[case]

    def _attempt(self, point: Point, wanted: Mapping[str, list[Scalar]], styles: Sequence[Style]) -> Point | None:
        with working_precision(SOLVING_PRECISION if self.has_equations else 256):
            for unknown in self._arranged(point.case):
                for turn, style in enumerate(styles if unknown.facts else styles[:1]):
                    with suppress(NoValue):
                        if self._settle(point, unknown, style, None if turn else wanted.get(unknown.name)):
                            break
                else:
                    return None
            return point if self._possible and self._all_hold(self._choices, point) else None

    def _settle(self, point: Point, unknown: Unknown, style: Style, wanted: list[Scalar] | None) -> bool:
        """Give the unknown a value that meets its facts."""
        self._budget.spend(8)
        if unknown.is_random and not point.chances:
            point.chances = self._chances(point, style)
        reused = wanted is not None and len(wanted) == point.freedom(unknown)
        proposal = wanted if wanted and reused else propose(unknown, point, self.dice, style)
        self._budget.spend(len(proposal) * (1 + len(unknown.bounds)))
        coordinates = point.confined(unknown, [x if is_exact(x) else x.mid().fmpq() for x in proposal])
        if coordinates is None:
            return False
        point.assign(unknown, coordinates)
        definite = [unknown.properties[ops.IsDefinite]] if ops.IsDefinite in unknown.properties else []
        if self._all_hold(unknown.facts + (definite if reused or unknown.is_integer or unknown.bounds else []), point):
            if style in ("round", "special") and not reused:
                self.by_luck |= any(is_beyond_solving(fact, unknown) for fact in unknown.facts)
            return True
        mender = Mender(unknown, point, lambda: self._scope(point), self.dice)
        if (unchecked := mender.construct()) is not None and self._all_hold(unchecked, point):
            return True
        unchecked = mender.solve(lambda: propose(unknown, point, self.dice, style))
        return unchecked is not None and self._all_hold(unchecked + definite, point)

    def _chances(self, point: Point, style: Style) -> tuple[fmpq, ...]:
        """Enough outcomes that the random symbols are not tied to each other by accident."""
        random = [each for each in self.unknowns if each.is_random]
        spanned = sum(prod(point.sizes(each.symbol)[:-1]) + len(each.facts) for each in random)
        return self.dice.chances(style, 3 if style == "round" else spanned + self.dice.between(2, 4))

    def _scope(self, point: Point) -> Scope:
        self._budget.spend(8)
        return point.scope().charged_to(self._budget)

    def _all_hold(self, facts: Sequence[Expr], point: Point) -> bool:
        scope = point.scope().charged_to(self._budget) if facts else self._budget
        return all(holds(fact, scope) for fact in facts)
