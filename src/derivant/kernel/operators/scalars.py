"""Scalar formulas to normal form. Each rule first requires what makes its operation defined."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from math import factorial, floor
from operator import add, mul

from derivant.kernel.attempt import Attempt
from derivant.kernel.operators.functions import function_form
from derivant.kernel.operators.switches import delta_form, indicator_form
from derivant.kernel.outcome import (
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    NULL,
    POSITIVE,
    Unproved,
    signs_of,
    within,
)
from derivant.kernel.scalar.forms import Form
from derivant.kernel.scalar.quotients import in_pairs
from derivant.notation import ONE, PI, TWO, Expr, ops

MAX_ORDER = 20  # of a polygamma function


def scalar_form(attempt: Attempt, expr: Expr) -> Form:
    algebra, special, of = attempt.algebra, attempt.special, attempt.scalar
    if (meaning := expr.meaning()) is not None:
        return of(meaning)
    match expr:
        case ops.Number():
            return algebra.constant(expr.value)
        case ops.Pi():
            return algebra.pi
        case ops.EulerGamma():
            return -special.polygamma(0, algebra.one)
        case ops.Symbol():
            return algebra.atom("symbol", expr, lambda: expr, integer=attempt.facts.has(ops.IsInteger, expr))
        case ops.Add():
            return in_pairs(add, [of(term) for term in expr.terms])
        case ops.Neg():
            return -of(expr.operand)
        case ops.Mul():
            return in_pairs(mul, [of(factor) for factor in expr.factors])
        case ops.Div():
            top = of(expr.top)
            return top * _reciprocal(attempt, expr.bottom)
        case ops.Inverse(divisor):
            return _reciprocal(attempt, divisor)
        case ops.Transpose(same) | ops.Det(same) | ops.Trace(same) | ops.Diag(same):
            return of(same)
        case ops.Norm(vector):
            return of(ops.Sqrt(_squared_norm(vector)) if vector.shape else ops.Abs(vector))
        case ops.Pow(ops.Norm(vector), exponent) if vector.shape and exponent is TWO:
            return of(_squared_norm(vector))
        case ops.Pow(base, exponent):
            return _power(attempt, base, exponent)
        case ops.Indicator():
            return indicator_form(attempt, expr.condition)
        case ops.Exp():
            return algebra.exp(of(expr.argument))
        case ops.Log():
            _require_sign(attempt, ops.Greater, expr.argument, "the argument of {} may not be positive", expr)
            return algebra.log(_factored(attempt, expr.argument))
        case ops.Abs():
            sign = attempt.sign(expr.argument)
            if within(sign, NONNEGATIVE) or within(sign, NONPOSITIVE):
                return of(expr.argument) * (-1 if sign & NEGATIVE else 1)
            return (
                algebra.power(of(expr.argument), algebra.one)
                if not algebra.is_zero(of(expr.argument))
                else algebra.zero
            )
        case ops.Sign():
            sign = attempt.sign(expr.argument)
            if sign & NULL and sign != NULL:
                attempt.unsettled.append((expr.argument, True))
                return special.opaque(ops.Sign, of(expr.argument), sign=sign, integer=True)
            return algebra.zero if sign == NULL else of(ops.Div(expr.argument, ops.Abs(expr.argument)))
        case ops.Floor():
            inner = of(expr.argument)
            if inner.value is not None:
                return algebra.constant(floor(inner.value))
            return inner if inner.is_integer else special.opaque(ops.Floor, inner, integer=True)
        case ops.Delta():
            return delta_form(attempt, of(expr.argument), of(expr.other))
        case ops.Extreme() | ops.Median():
            return _extreme_entry(attempt, expr)
        case ops.Gamma():
            _require_no_pole(attempt, expr.argument, expr)
            return special.gamma(of(expr.argument))
        case ops.LogGamma():
            _require_sign(attempt, ops.Greater, expr.argument, "the argument of {} may not be positive", expr)
            return algebra.log(special.gamma(of(expr.argument)))
        case ops.Polygamma():
            order = of(expr.order).value
            if order is None or order not in range(MAX_ORDER + 1):
                raise Unproved(f"the order of {expr} must be a whole number up to {MAX_ORDER}")
            _require_no_pole(attempt, expr.argument, expr)
            return special.polygamma(int(order), of(expr.argument))
        case ops.Zeta(argument) if (s := of(argument).value) is not None and s in range(2, MAX_ORDER + 2):
            return special.polygamma(int(s) - 1, algebra.one) * Fraction((-1) ** int(s), factorial(int(s) - 1))
        case ops.Binomial():
            return special.binomial(of(expr.n), of(expr.k))
        case ops.Cos() | ops.Sin():
            return special.cos_sin(of(expr.argument))[isinstance(expr, ops.Sin)]
        case ops.Function():
            return function_form(attempt, expr)
        case ops.Density():
            for fact in expr.requirements:
                attempt.require(fact, f"{expr} is given by its formula only if {fact}")
            return of(expr.formula)
        case ops.Apply():
            key = (
                expr.data,
                tuple(arg if arg.plates or arg.has(*_NO_VALUE) else attempt.matrix(arg).key for arg in expr.args),
            )
            return algebra.atom("apply", key, lambda: expr)
    raise Unproved(f"the kernel has no rule for {expr}")


_NO_VALUE = (ops.Condition, ops.Law, ops.Infinity)  # as in P(X > 0)


def _require_sign(attempt: Attempt, relation: type[ops.Relation], subject: Expr, failure: str, named: Expr) -> None:
    """It nearly always holds, so the fact and the words for its failure are made only if it does not."""
    if not within(attempt.sign(subject), signs_of(relation)):
        attempt.require(relation(subject, 0), failure.format(named))


def _squared_norm(vector: Expr) -> Expr:
    return ops.Mul(*((vector.T, vector) if vector.is_vector else (vector, vector.T)))


def _reciprocal(attempt: Attempt, divisor: Expr) -> Form:
    """Factor by factor, so that a sum of unlike terms is named before it is multiplied out."""
    form = attempt.scalar(divisor)
    _require_sign(attempt, ops.Unequal, divisor, "the denominator {} may be zero", divisor)
    if len(form.terms) > 1 and isinstance(divisor, ops.Mul) and divisor.is_of_scalars:
        return attempt.scalar(ops.Mul(*(ops.Div(1, arg) for arg in divisor.factors)))
    if len(form.terms) > 1 and isinstance(divisor, ops.Pow) and isinstance(divisor.exponent, ops.Number):
        return attempt.scalar(ops.Pow(divisor.base, ops.Neg(divisor.exponent)))
    return attempt.algebra.inverse(form)


def _factored(attempt: Attempt, expr: Expr) -> Form:
    """The same value as one term, with the sums in a product named rather than multiplied out."""
    algebra, form = attempt.algebra, attempt.scalar(expr)
    if len(form.terms) <= 1:
        return form
    if isinstance(expr, ops.Mul) and expr.is_of_scalars:
        product = algebra.one
        for arg in expr.factors:
            product = product * _factored(attempt, arg)
        return product
    if isinstance(expr, ops.Div):
        return _factored(attempt, expr.top) * _reciprocal(attempt, expr.bottom)
    if isinstance(expr, ops.Pow) and (k := attempt.scalar(expr.exponent).value) and k > 0 and k.denominator == 1:
        return _factored(attempt, expr.base) ** int(k)
    return Form.of(*algebra.single(form))


def _power(attempt: Attempt, base: Expr, exponent: Expr) -> Form:
    algebra, form, degree = attempt.algebra, attempt.scalar(base), attempt.scalar(exponent)
    value = degree.value
    if value is not None and value.denominator == 1:
        return form ** int(value) if value >= 0 else _reciprocal(attempt, base) ** -int(value)
    if algebra.is_zero(form):
        if attempt.sign(exponent) != POSITIVE:
            raise Unproved(f"the base of a power is zero, and its exponent {exponent} may not be positive")
        return algebra.zero
    if degree.is_integer and attempt.sign(base) != POSITIVE:
        attempt.require(ops.Unequal(base, 0), f"the base {base} may be zero", defining=False)
        return algebra.integer_power(_factored(attempt, base), degree)
    relation = ops.AtLeast if value is not None and value > 0 else ops.Greater
    _require_sign(attempt, relation, base, "the base {} of a power may be negative", base)
    return algebra.power(_factored(attempt, base), degree)


def _require_no_pole(attempt: Attempt, argument: Expr, call: Expr) -> None:
    form = attempt.scalar(argument)
    if form.value is not None and form.value.denominator != 1:
        return
    if not within(attempt.sign(argument), NONNEGATIVE) and not form.is_integer:
        for k in range(1, 4):  # above -k there are only k poles to avoid
            if attempt.algebra.sign(form + k) == POSITIVE:
                for j in range(k):
                    attempt.require(ops.Unequal(argument + j, 0), f"{call} may be at a pole", defining=False)
                return
        # The poles are isolated, so a real argument may simply avoid the integers.
        with suppress(Unproved):
            attempt.require(ops.Unequal(ops.Sin(PI * argument), 0), "", defining=False)
            return
    _require_sign(attempt, ops.Greater, argument, "{} may be at a pole", call)


def _extreme_entry(attempt: Attempt, expr: Expr) -> Form:
    """Max(v) is some entry of v, so it has their sign. A median may lie between two of them."""
    [vector] = expr.args
    over = attempt.ranges.bind(vector, ONE, vector.rows, discrete=True, name="k")
    sign = attempt.sign(ops.Entry(vector, over.variable))
    sign = ANY if isinstance(expr, ops.Median) and sign == NONZERO else sign
    return attempt.algebra.atom(expr.spelling, attempt.matrix(vector).key, lambda: expr, sign)
