"""A few points that meet the facts. A sign seen at one of them cannot be ruled out, so the search for it is skipped.

This only ever saves work: a mistake here loses a proof, and cannot make one.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from math import inf, prod
from random import Random

from derivant.kernel.outcome import NEGATIVE, NULL, POSITIVE
from derivant.kernel.scalar.rational import Atom, Rational

PROBES, REPAIRS = 6, 4


class Probes:
    def __init__(self, facts: Mapping[Rational, bool]) -> None:
        self._facts = facts  # each is >= 0
        self._points: list[dict[Atom, float]] = [{} for _ in range(PROBES)]
        self._valid: list[dict[Atom, float]] | None = None

    @cached_property
    def _random(self) -> Random:
        return Random(0)

    def outdate(self) -> None:
        self._valid = None

    def signs_seen(self, polynomial: Rational) -> int:
        seen = 0
        try:
            if self._valid is None:
                self._valid = [point for point in self._points if self._repair(point)]
            for point in self._valid:
                terms = self._terms(polynomial, point)
                if abs(value := sum(terms)) > 1e-9 * sum(map(abs, terms)):
                    seen |= POSITIVE if value > 0 else NEGATIVE
        except OverflowError:
            pass
        return seen

    def _terms(self, polynomial: Rational, point: dict[Atom, float]) -> list[float]:
        for atom in polynomial.atoms:
            if atom not in point or not _allows(atom, point[atom]):
                size = 10 ** self._random.uniform(-1.5, 1.5)
                point[atom] = next(filter(lambda v: _allows(atom, v), self._random.sample((size, -size), 2)), 0.0)
        return [float(c) * prod(point[atom] ** k for atom, k in monomial) for c, monomial in polynomial.monomials()]

    def _repair(self, point: dict[Atom, float]) -> bool:
        """Mend each broken fact by moving one of its atoms: if possible, to where all the facts allow it."""
        for _ in range(REPAIRS):
            broken = [fact for fact in self._facts if self._fails(fact, point)]
            if not broken:
                return True
            for fact in broken:
                for facts in ([*self._facts], [fact]):
                    atoms = reversed(fact.atoms) if len(facts) > 1 else fact.atoms
                    if not self._fails(fact, point) or any(self._move(atom, fact, facts, point) for atom in atoms):
                        break
        return False

    def _fails(self, fact: Rational, point: dict[Atom, float]) -> bool:
        terms = self._terms(fact, point)
        return sum(terms) < -1e-12 * sum(map(abs, terms))

    def _move(self, atom: Atom, broken: Rational, facts: list[Rational], point: dict[Atom, float]) -> bool:
        lower, upper = -inf if atom.sign & NEGATIVE else 0.0, inf if atom.sign & POSITIVE else 0.0
        for fact in facts:
            if atom in fact.atoms:
                terms = zip(self._terms(fact, point), fact.monomials(), strict=True)
                by_degree = [0.0, 0.0, 0.0]
                for value, (_, monomial) in terms:
                    by_degree[min(dict(monomial).get(atom, 0), 2)] += value
                if by_degree[1] and not by_degree[2]:
                    bound = -by_degree[0] / by_degree[1] * point[atom]
                    lower, upper = (
                        (max(lower, bound), upper) if by_degree[1] * point[atom] > 0 else (lower, min(upper, bound))
                    )
                elif fact is broken:
                    return False
        if lower > upper:
            return False
        share = self._random.uniform(0.1, 0.9)
        if upper == inf or lower == -inf:
            point[atom] = lower + 4 * share * (abs(lower) or 1) if upper == inf else upper - share * (abs(upper) or 1)
        else:
            point[atom] = lower + share * (upper - lower)
        return True


def _allows(atom: Atom, value: float) -> bool:
    return bool(atom.sign & (POSITIVE if value > 0 else NEGATIVE if value < 0 else NULL))
