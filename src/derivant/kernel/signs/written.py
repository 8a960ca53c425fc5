"""The sign that a formula has by the way that it is written. Expanding would hide it: a square becomes three terms."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from functools import reduce

from derivant.kernel.attempt import Attempt
from derivant.kernel.outcome import (
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    POSITIVE,
    Unproved,
    negated,
    sign_of_product,
    sign_of_square,
    sign_of_sum,
    within,
)
from derivant.kernel.signs.definiteness import Definiteness
from derivant.notation import ONE, TWO, Expr, ops
from derivant.notation.rewrite import by_definition


def written_sign(attempt: Attempt, definiteness: Definiteness, expr: Expr) -> int:
    """For a scalar formula that is already known to be defined."""
    sign = attempt.sign
    match expr:
        case ops.Let():
            return attempt.summary(expr).sign if expr in attempt.folded else sign(expr.definition)
        case ops.Entry() if (defined := by_definition(expr, attempt.folded)) is not None:
            return sign(defined)
        case ops.Entry() if (array := expr.path[0]) in attempt.folded:
            return attempt.summary(array).sign
        case ops.Neg():
            return negated(sign(expr.operand))
        case ops.Add():
            found = sign(expr.terms[0])
            for arg in expr.terms[1:]:
                found = ANY if found == ANY else sign_of_sum(found, sign(arg))
            return found
        case ops.Mul() if not expr.is_of_scalars:
            return definiteness.sign_of_word(expr)
        case ops.Mul():
            return reduce(sign_of_product, map(sign, expr.factors))
        case ops.Div():
            return sign_of_product(sign(expr.top), sign(expr.bottom) & NONZERO)
        case ops.Pow() if isinstance(expr.base, ops.Norm) and expr.exponent is TWO:
            return written_sign(attempt, definiteness, expr.base)
        case ops.Pow():
            degree, of_base = attempt.scalar(expr.exponent), sign(expr.base)
            if not degree:
                return POSITIVE
            if within(of_base, NONNEGATIVE) or (degree * Fraction(1, 2)).is_integer:
                return sign_of_square(of_base) | (POSITIVE if degree.value is None else 0)
            return of_base if degree.value is not None else ANY
        case ops.Function() if expr.is_positive:
            return POSITIVE
        case ops.Sqrt() | ops.Abs():
            return sign_of_square(sign(expr.argument))
        case ops.Norm():
            return POSITIVE if definiteness.has_independent_columns(expr.matrix) else NONNEGATIVE
        case ops.Variance() | ops.Density() | ops.Indicator():
            return NONNEGATIVE
        case ops.Expectation():
            with suppress(Unproved):  # a sum of a random number of terms has no form of its own
                return _one_sided(sign(expr.subject))
        case ops.Extreme() if expr.choices[0].shape is None:
            signs = [sign(arg) if isinstance(expr, ops.Max) else negated(sign(arg)) for arg in expr.choices]
            floor = (
                POSITIVE if POSITIVE in signs else NONNEGATIVE if any(within(s, NONNEGATIVE) for s in signs) else ANY
            )
            found = floor & reduce(int.__or__, signs)
            return found if isinstance(expr, ops.Max) else negated(found)
        case ops.Det():
            return (ANY, NONNEGATIVE, POSITIVE)[definiteness.of(expr.matrix)]
        case ops.Trace():
            return definiteness.sign_of_word(expr)
        case ops.Sum() if not expr.upper.has(ops.Infinity) and attempt.scalar(expr.upper - expr.lower).value is None:
            term, over = attempt.ranges.open(expr)
            if attempt.ranges.is_nonempty(over):
                return _one_sided(sign(term))
        case ops.Sum() if expr.lower is ONE and isinstance(expr.upper, ops.Number) and expr.body.has(ops.Indexed):
            with suppress(Unproved), attempt.tentatively():  # a short sum over an array may not have been written out
                term, over = attempt.ranges.open(expr)
                return _one_sided(sign(term)) if attempt.ranges.is_nonempty(over) else ANY
        case ops.Log():
            return sign(ops.Add(expr.argument, ops.Neg(1))) if isinstance(expr.argument, (ops.Add, ops.Div)) else ANY
    return ANY


def _one_sided(sign: int) -> int:
    """The sign of a sum or an average of values that each have this sign."""
    return ANY if sign & POSITIVE and sign & NEGATIVE else sign


def is_worth_noting(expr: Expr) -> bool:
    """Whether this scalar's written sign would be lost once it is part of a larger polynomial."""
    match expr:
        case ops.Mul(factors):
            matrices = [factor for factor in factors if factor.shape]
            return bool(matrices) and expr.shape is None and matrices[0] is matrices[-1].T  # a quadratic form
        case ops.Pow(base):
            return isinstance(base, ops.Norm)
        case ops.Entry():
            return isinstance(expr.path[0], ops.Let)
    return expr.shape is None and isinstance(expr, (ops.Sum, ops.Det, ops.Let, ops.Variance, ops.Expectation))


def vanishing_factors(expr: Expr, through_names: bool = False) -> list[Expr]:
    """Formulas, one of which vanishes wherever this one does."""
    match expr:
        case ops.Pow(ops.Norm()):
            pass
        case ops.Neg(part) | ops.Div(part) | ops.Sqrt(part) | ops.Abs(part) | ops.Pow(part):
            return vanishing_factors(part, through_names)
        case ops.Mul(factors) if expr.is_of_scalars:
            return [factor for part in factors for factor in vanishing_factors(part, through_names)]
        case ops.Let(definition) if through_names and (inner := vanishing_factors(definition, True)) != [definition]:
            return inner
    return [expr]


def is_bounded(expr: Expr, names: set[str]) -> bool:
    """Whether, by the way that it is written, it stays bounded as these symbols vary."""
    match expr:
        case _ if expr.free.isdisjoint(names):
            return True
        case ops.Add() | ops.Mul() | ops.Neg():
            return all(is_bounded(arg, names) for arg in expr.args)
        case ops.Div(top, bottom):
            return is_bounded(top, names) and bottom.free.isdisjoint(names)
        case ops.Pow(base, ops.Number()):
            return is_bounded(base, names)
    return isinstance(expr, ops.Sin | ops.Cos) or (isinstance(expr, ops.Function) and expr.supremum() is not None)
