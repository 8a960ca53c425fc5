"""Integrals without limits: an antiderivative, or an integral over all the values of its variable."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeGuard

from derivant.documents.meaning.domains import must_be_positive
from derivant.documents.meaning.grammar.binders import limits_of_all
from derivant.documents.meaning.grammar.calls import CONSTANT
from derivant.documents.meaning.guesses import Problem
from derivant.notation import INFINITY, MINUS_INFINITY, ONE, ZERO, Expr, ops, walk
from derivant.notation.build import plus, symbol
from derivant.notation.ops import terms_of
from derivant.notation.rewrite import at
from derivant.notation.rewrite import replace as swap


def with_limits(problem: Problem, relation: str, is_termwise: bool = False) -> Problem:
    """Integrals of unknown functions keep their unknown limits. `is_termwise`: the integrands seem to be equal."""
    loose = loose_integrals(*problem.sides)
    if is_termwise and relation == "==" and (pointwise := _integrands(problem)):
        return pointwise
    if not loose or any(part.body.has(ops.Apply) and part.body not in loose for part in loose):
        return problem
    variable = loose[0].variable
    if variable.name in problem.free and relation == "==" and not variable.shape:
        return _differentiated(problem, variable) or problem

    def over_all(part: Expr) -> Expr:
        return over_all_values(part, problem.context.facts) if _is_loose(part) else part

    return replace(problem.transformed(over_all), must_converge=True)


def _is_loose(part: Expr) -> TypeGuard[ops.Integral]:
    return isinstance(part, ops.Integral) and (part.lower, part.upper) == limits_of_all(part.variable.name)


def loose_integrals(*formulas: Expr) -> list[ops.Integral]:
    return [part for part in walk(*formulas) if _is_loose(part)]


def over_all_values(integral: ops.Integral, facts: Sequence[Expr] = ()) -> ops.Integral:
    """Those that the facts allow, or else those at which its powers and logarithms are defined."""
    variable = integral.variable
    bounds = [fact for fact in facts if isinstance(fact, ops.Order) and variable in fact.args]
    ordered = [fact.args if -1 in fact.signs else fact.args[::-1] for fact in bounds]
    positive = [] if variable.shape else must_be_positive(integral.body)
    if any(variable in ops.factors_of(part.top if isinstance(part, ops.Div) else part) for part in positive):
        ordered += [(ZERO, variable), *[(variable, ONE)] * (ops.Add(ONE, ops.Neg(variable)) in positive)]
    lower = next((low for low, high in ordered if high is variable), MINUS_INFINITY)
    upper = next((high for low, high in ordered if low is variable), INFINITY)
    return ops.Integral(integral.body, variable, lower, upper)


def _integrands(problem: Problem) -> Problem | None:
    """If each term is a multiple of an integral over one range, it is enough that the sides agree at every point."""
    terms = [term for side in problem.sides for term in terms_of(side)]
    found = [[part for part in walk(term, enter=_is_no_integral) if isinstance(part, ops.Integral)] for term in terms]
    if any(len(each) != 1 for each in found) or len({each[0].args[1:] for each in found}) != 1:
        return None
    first, stand_in = found[0][0], symbol("\\int")
    if first.variable.name in problem.free or len(problem.sides) > 2:
        return None
    for term, (integral,) in zip(terms, found, strict=True):
        if not _is_multiple(swap(term, {integral: stand_in}), stand_in, first.variable):
            return None
    # What is said of the name holds of all its values, but not between limits that may lie outside them.
    variable = first.variable if _is_loose(first) else problem.fresh(first.variable)
    sides = tuple(swap(side, {integral: at(integral, variable) for (integral,) in found}) for side in problem.sides)
    pointwise = replace(problem, sides=sides, must_converge=True, taken=(*problem.taken, "that its integrals converge"))
    pointwise = pointwise.doubting("only the integrands were compared")
    return pointwise if variable.shape else pointwise.within(first, variable)


def _is_no_integral(part: Expr) -> bool:
    return not isinstance(part, ops.Integral)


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
