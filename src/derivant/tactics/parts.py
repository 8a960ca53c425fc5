"""The parts of a function of random variables that are worth a law of their own: totals and extremes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

from derivant.kernel.expectation.one_draw import degree
from derivant.notation import Expr, build, ops, walk
from derivant.notation.draws import Draw, ancestors
from derivant.notation.rewrite import replace, transform

MOST_TERMS = 5  # of a sum whose subsets are tried


def parts(formula: Expr, name: Expr, draws: Sequence[Draw]) -> Iterator[tuple[Expr, Expr]]:
    """Each part that shares no variable with the rest, and the formula with the name in its place. Largest first."""
    random = {draw.name for draw in draws}

    def reached(expr: Expr) -> set[str]:
        return ancestors(expr.free, draws) & random

    for part, rest in _candidates(formula, name, random):
        if rest is not name and part.free <= formula.free and reached(part).isdisjoint(reached(rest)):
            yield part, rest


def _candidates(formula: Expr, name: Expr, random: set[str]) -> Iterator[tuple[Expr, Expr]]:
    for part in sorted(walk(formula), key=lambda part: -len(part.free & random)):
        moving = [arg for arg in part.args if arg.free & random]
        if part.shape or not moving or part.has(ops.Moment):
            continue
        if isinstance(part, ops.Add) and 1 < len(moving) <= MOST_TERMS:
            for terms in (each for count in range(len(moving), 1, -1) for each in combinations(moving, count)):
                yield build.plus(*terms), transform(formula, partial(_gathered, terms, name))
        elif isinstance(part, ops.Sum | ops.Extreme) or (
            isinstance(part, ops.Mul | ops.Div | ops.Pow) and (len(moving) > 1 or _is_array(moving[0]))
        ):
            yield part, replace(formula, {part: name})


def _is_array(expr: Expr) -> bool:
    return bool(expr.shape) or isinstance(expr, ops.Norm)


def _gathered(terms: Sequence[Expr], name: Expr, expr: Expr) -> Expr:
    if not isinstance(expr, ops.Add) or any(expr.terms.count(term) != terms.count(term) for term in terms):
        return expr
    return build.plus(*(name if term is terms[0] else term for term in expr.terms if term not in terms[1:]))


def is_a_total(formula: Expr, draws: Sequence[Draw]) -> bool:
    """Whether its generating function is likely to be in reach: a sum of terms in one variable each, or a quadratic."""
    random = {draw.name for draw in draws}
    moving = [arg for arg in formula.args if arg.free & random]
    match formula:
        case _ if formula.has(ops.Extreme):
            return False
        case ops.Add():
            return all(is_a_total(term, draws) or _is_of_one_scalar(term, draws) for term in moving)
        case ops.Let() | ops.Neg() | ops.Mul() | ops.Div() if len(moving) == 1 and not formula.shape:
            if not isinstance(formula, ops.Div) or moving[0] is formula.top:
                return is_a_total(moving[0], draws)
    return isinstance(formula, ops.Sum) or sum(degree(formula, name) for name in random) <= 2


def _is_of_one_scalar(term: Expr, draws: Sequence[Draw]) -> bool:
    own = [draw for draw in draws if draw.name in term.free]
    return len(own) == 1 and not own[0].whole.shape
