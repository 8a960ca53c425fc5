"""The part of an equation that a step changes. If that part keeps its value, so does the whole, wherever it has one.

The rest need not be understood: it may hold an unknown matrix, or a logarithm whose argument has no known sign.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from derivant.documents.meaning.guesses import Problem
from derivant.documents.meaning.members import is_sequence
from derivant.errors import DerivantError
from derivant.notation import ONE, Expr, ops
from derivant.notation.build import plus
from derivant.notation.ops import factors_of, terms_of
from derivant.notation.rewrite import at

_NOTE = "that what it leaves unchanged is defined"


def narrowed(problem: Problem) -> Iterator[Problem]:
    """Smaller and smaller equations, each of which implies the one before."""
    problem = replace(problem, taken=(*problem.taken, _NOTE))
    with suppress(DerivantError):
        while inner := _inner(problem):
            yield (problem := inner)


def _inner(problem: Problem) -> Problem | None:
    left, right = problem.sides
    if left is right:
        return None if left is ONE else replace(problem, sides=(ONE, ONE))
    if sides := _without_terms(left, right) or _without_factors(left, right):
        return replace(problem, sides=sides)
    if type(left) is not type(right) or left.data != right.data or len(left.args) != len(right.args):
        return None
    if isinstance(left, (ops.Termwise, ops.Integral)) and isinstance(right, ops.Binder):
        return _bodies(problem, left, right) if left.args[1:] == right.args[1:] else None
    changed = [pair for pair in zip(left.args, right.args, strict=True) if pair[0] is not pair[1]]
    is_opaque = isinstance(left, (ops.Symbol, ops.Binder, ops.Indexed, ops.Derivative, ops.Let)) or is_sequence(left)
    # A derivative depends on more than the value at one point, where a stated equation may alone hold.
    is_local = isinstance(left, ops.Apply) and any(fact.has(ops.Equal) for fact in problem.context.facts)
    return replace(problem, sides=changed[0]) if len(changed) == 1 and not (is_opaque or is_local) else None


def _without_terms(left: Expr, right: Expr) -> tuple[Expr, Expr] | None:
    first, second = Counter(terms_of(left)), Counter(terms_of(right))
    return (plus(*(first - second).elements()), plus(*(second - first).elements())) if first & second else None


def _without_factors(left: Expr, right: Expr) -> tuple[Expr, Expr] | None:
    """Those at either end, since they may be matrices."""
    first, second = factors_of(left), factors_of(right)
    while first[1:] and second[1:] and (first[0] is second[0] or first[-1] is second[-1]):
        kept = slice(1, None) if first[0] is second[0] else slice(-1)
        first, second = first[kept], second[kept]
    if len(first) == len(factors_of(left)):
        return None
    return ops.Mul(*first) if first[1:] else first[0], ops.Mul(*second) if second[1:] else second[0]


def _bodies(problem: Problem, left: ops.Binder, right: ops.Binder) -> Problem:
    """The variable gets a name of its own, of which only its range is known."""
    variable = problem.fresh(left.variable)
    ranged = problem.assuming(*left.domain.facts(variable)) if isinstance(left, ops.Termwise) else problem
    ranged = ranged.within(left, variable) if isinstance(left, ops.Integral) and not variable.shape else ranged
    return replace(ranged, sides=(at(left, variable), at(right, variable)))
