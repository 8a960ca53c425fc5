"""Integrals without limits: an antiderivative, or an integral over all the values of its variable."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeGuard

from derivant.documents.meaning.grammar.binders import limits_of_all
from derivant.documents.meaning.grammar.calls import CONSTANT
from derivant.documents.meaning.guesses import Problem
from derivant.notation import INFINITY, MINUS_INFINITY, Expr, ops, walk
from derivant.notation.build import plus, symbol
from derivant.notation.ops import terms_of
from derivant.notation.rewrite import replace as swap


def with_limits(problem: Problem, relation: str) -> Problem:
    """Integrals of unknown functions keep their unknown limits."""
    loose = loose_integrals(*problem.sides)
    if not loose or any(part.body.has(ops.Apply) and part.body not in loose for part in loose):
        return problem
    variable = loose[0].variable
    if variable.name in problem.free and relation == "==" and not variable.shape:
        return _differentiated(problem, variable) or problem

    def over_all(part: Expr) -> Expr:
        return ops.Integral(part.body, part.variable, *_range(part.variable, problem)) if _is_loose(part) else part

    return replace(problem.transformed(over_all), must_converge=True)


def _is_loose(part: Expr) -> TypeGuard[ops.Integral]:
    return isinstance(part, ops.Integral) and (part.lower, part.upper) == limits_of_all(part.variable.name)


def loose_integrals(*formulas: Expr) -> list[ops.Integral]:
    return [part for part in walk(*formulas) if _is_loose(part)]


def _range(variable: Expr, problem: Problem) -> tuple[Expr, Expr]:
    facts = [fact for fact in problem.context.facts if isinstance(fact, ops.Order) and variable in fact.args]
    ordered = [fact.args if -1 in fact.signs else fact.args[::-1] for fact in facts]
    lower = next((low for low, high in ordered if high is variable), MINUS_INFINITY)
    return lower, next((high for low, high in ordered if low is variable), INFINITY)


def _differentiated(problem: Problem, variable: Expr) -> Problem | None:
    """Two antiderivatives are equal, up to a constant, if their derivatives are. None unless they enter linearly."""
    stand_in, sides = symbol("\\int"), []
    for side in problem.sides:
        slopes: list[Expr] = []
        for term in terms_of(side):
            integrals = loose_integrals(term)
            if not integrals:
                slopes += [ops.Derivative(term, variable)] * (term is not CONSTANT)
                continue
            marked = swap(term, {integrals[0]: stand_in})
            if (
                len(integrals) > 1
                or integrals[0].variable is not variable
                or not _is_multiple(marked, stand_in, variable)
            ):
                return None
            slopes.append(swap(term, {integrals[0]: integrals[0].body}))
        sides.append(plus(*slopes))
    return replace(problem, sides=tuple(sides))


def _is_multiple(term: Expr, of: Expr, variable: Expr) -> bool:
    factors = term.args if isinstance(term, (ops.Mul, ops.Neg)) else (term.top,) if isinstance(term, ops.Div) else ()
    holding = [factor for factor in factors if of.name in factor.free]
    is_alone = len(holding) == 1 and sum(of.name in arg.free for arg in term.args) == 1
    return term is of or (variable.name not in term.free and is_alone and _is_multiple(holding[0], of, variable))
