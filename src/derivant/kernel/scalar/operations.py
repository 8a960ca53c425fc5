"""Scalar formulas to normal form. Each rule first requires what makes its operation defined."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from math import floor
from typing import TYPE_CHECKING

from derivant.kernel.outcome import NEGATIVE, NONNEGATIVE, NONPOSITIVE, NULL, POSITIVE, Unproved, within
from derivant.kernel.scalar.forms import Form, total
from derivant.notation import ONE, PI, Expr, ops
from derivant.notation.build import exp, number, symbol
from derivant.notation.ops import fresh_name

if TYPE_CHECKING:
    from derivant.kernel.normaliser import Normaliser

HALF = number(Fraction(1, 2))
MAX_ORDER = 20  # of a polygamma function


def scalar_form(normaliser: Normaliser, expr: Expr) -> Form:
    algebra, special, args, of = normaliser.algebra, normaliser.special, expr.args, normaliser.scalar
    if (meaning := _meaning(expr)) is not None:
        return of(meaning)
    match expr:
        case ops.Number():
            return algebra.constant(expr.value)
        case ops.Pi():
            return algebra.pi
        case ops.Symbol():
            return algebra.atom("symbol", expr, lambda: expr, integer=normaliser.facts.has(ops.IsInteger, expr))
        case ops.Add():
            return total(algebra.ring, [of(arg) for arg in args])
        case ops.Neg():
            return -of(expr.operand)
        case ops.Mul():
            factors = [of(arg) for arg in args]
            while len(factors) > 1:  # in pairs, so that a long product is not rebuilt for each factor
                factors = [a * b for a, b in zip(factors[::2], factors[1::2], strict=False)] + factors[-1:] * (
                    len(factors) % 2
                )
            return factors[0]
        case ops.Div():
            top = of(expr.top)
            return top * _reciprocal(normaliser, expr.bottom)
        case ops.Pow():
            return _power(normaliser, *args)
        case ops.Exp():
            return algebra.exp(of(expr.argument))
        case ops.Log():
            normaliser.require(ops.Greater(expr.argument, 0), f"the argument of {expr} may not be positive")
            return _log(normaliser, expr.argument)
        case ops.Abs():
            sign = normaliser.sign(expr.argument)
            if within(sign, NONNEGATIVE) or within(sign, NONPOSITIVE):
                return of(expr.argument) * (-1 if sign & NEGATIVE else 1)
            return (
                algebra.power(of(expr.argument), algebra.one)
                if not algebra.is_zero(of(expr.argument))
                else algebra.zero
            )
        case ops.Sign():
            sign = normaliser.sign(expr.argument)
            if sign & NULL and sign != NULL:
                normaliser.unsettled.append((expr.argument, True))
                return special.opaque("sign", of(expr.argument), sign=sign, integer=True)
            return algebra.zero if sign == NULL else of(ops.Div(expr.argument, ops.Abs(expr.argument)))
        case ops.Floor():
            inner = of(expr.argument)
            if inner.value is not None:
                return algebra.constant(floor(inner.value))
            return inner if inner.is_integer else special.opaque("floor", inner, integer=True)
        case ops.Delta():
            gap = of(expr.argument) - of(expr.other)
            if not gap or not algebra.sign(gap) & NULL:
                return algebra.zero if gap else algebra.one
            pair = [of(arg) for arg in args]
            pair = pair[::-1] if algebra.find("delta", tuple(pair[::-1])) else pair
            return special.opaque("delta", *pair, sign=NONNEGATIVE, integer=True)
        case ops.Extreme():
            return _extreme_entry(normaliser, expr)
        case ops.Gamma():
            _require_no_pole(normaliser, expr.argument, expr)
            return special.gamma(of(expr.argument))
        case ops.LogGamma():
            normaliser.require(ops.Greater(expr.argument, 0), f"the argument of {expr} may not be positive")
            return algebra.log(special.gamma(of(expr.argument)))
        case ops.Polygamma():
            order = of(expr.order).value
            if order is None or order not in range(MAX_ORDER + 1):
                raise Unproved(f"the order of {expr} must be a whole number up to {MAX_ORDER}")
            _require_no_pole(normaliser, expr.argument, expr)
            return special.polygamma(int(order), of(expr.argument))
        case ops.Binomial():
            return special.binomial(of(expr.n), of(expr.k))
        case ops.Erf() | ops.Atan():
            return special.odd(expr.op, of(expr.argument))
        case ops.Cos() | ops.Sin():
            return special.cos_sin(of(expr.argument))[isinstance(expr, ops.Sin)]
        case ops.Density():
            for fact in expr.requirements:
                normaliser.require(fact, f"{expr} is given by its formula only if {fact}")
            return of(expr.formula)
        case ops.Apply():
            key = (expr.data, tuple(normaliser.matrix(arg).key if not arg.ops & _NO_VALUE else arg for arg in args))
            return algebra.atom("apply", key, lambda: expr)
    raise Unproved(f"the kernel has no rule for {expr}")


_NO_VALUE = frozenset({"==", "!=", "<", "<=", ">", ">=", "law", "follows", "oo"})  # as in P(X > 0)


def _meaning(expr: Expr) -> Expr | None:
    """The definition, for a function that is defined through others."""
    args = expr.args
    u = expr.args[0] if args else ONE
    match expr:
        case ops.Sqrt():
            return ops.Pow(u, HALF)
        case ops.Inverse():
            return ops.Div(1, u)
        case ops.Transpose() | ops.Det() | ops.Trace() | ops.Diag():
            return u
        case ops.Norm():
            return ops.Abs(u) if u.shape is None else ops.Sqrt(_squared_norm(u))
        case ops.Pow() if isinstance(u, ops.Norm) and u.matrix.shape and expr.exponent is number(2):
            return _squared_norm(u.matrix)
        case ops.Extreme() if u.shape is None:
            if len(args) == 1:
                return u
            rest = type(expr)(*args[1:])
            gap = ops.Abs(ops.Add(u, ops.Neg(rest)))
            return ops.Div(ops.Add(u, rest, gap if isinstance(expr, ops.Max) else ops.Neg(gap)), 2)
        case ops.Factorial():
            return ops.Gamma(ops.Add(u, 1))
        case ops.Beta():
            return ops.Div(ops.Mul(*(ops.Gamma(arg) for arg in args)), ops.Gamma(ops.Add(*args)))
        case ops.Erfc():
            return ops.Add(1, ops.Neg(ops.Erf(u)))
        case ops.Tan() | ops.Tanh():
            return ops.Div(ops.operator("sin" + expr.op[3:])(u), ops.operator("cos" + expr.op[3:])(u))
        case ops.Cosh() | ops.Sinh():
            return (exp(u) + (exp(-u) if isinstance(expr, ops.Cosh) else -exp(-u))) / 2
    return None


def _squared_norm(vector: Expr) -> Expr:
    return ops.Mul(*((vector.T, vector) if vector.is_vector else (vector, vector.T)))


def _reciprocal(normaliser: Normaliser, divisor: Expr) -> Form:
    """Factor by factor, so that a sum of unlike terms is named before it is multiplied out."""
    form = normaliser.scalar(divisor)
    normaliser.require(ops.Unequal(divisor, 0), f"the denominator {divisor} may be zero")
    if len(form.terms) > 1 and isinstance(divisor, ops.Mul) and not any(arg.shape for arg in divisor.factors):
        return normaliser.scalar(ops.Mul(*(ops.Div(1, arg) for arg in divisor.factors)))
    if len(form.terms) > 1 and isinstance(divisor, ops.Pow) and isinstance(divisor.exponent, ops.Number):
        return normaliser.scalar(ops.Pow(divisor.base, ops.Neg(divisor.exponent)))
    return normaliser.algebra.inverse(form)


def _factored(normaliser: Normaliser, expr: Expr) -> Form:
    """The same value as one term, with the sums in a product named rather than multiplied out."""
    algebra, form, args = normaliser.algebra, normaliser.scalar(expr), expr.args
    if len(form.terms) <= 1:
        return form
    if isinstance(expr, ops.Mul) and not any(arg.shape for arg in args):
        product = algebra.one
        for arg in args:
            product = product * _factored(normaliser, arg)
        return product
    if isinstance(expr, ops.Div):
        return _factored(normaliser, expr.top) * _reciprocal(normaliser, expr.bottom)
    if isinstance(expr, ops.Pow) and (k := normaliser.scalar(expr.exponent).value) and k > 0 and k.denominator == 1:
        return _factored(normaliser, expr.base) ** int(k)
    return Form.of(*algebra.single(form))


def _log(normaliser: Normaliser, argument: Expr) -> Form:
    return normaliser.algebra.log(_factored(normaliser, argument))


def _power(normaliser: Normaliser, base: Expr, exponent: Expr) -> Form:
    algebra, form, degree = normaliser.algebra, normaliser.scalar(base), normaliser.scalar(exponent)
    value = degree.value
    if value is not None and value.denominator == 1:
        return form ** int(value) if value >= 0 else _reciprocal(normaliser, base) ** -int(value)
    if algebra.is_zero(form):
        if normaliser.sign(exponent) != POSITIVE:
            raise Unproved(f"the base of a power is zero, and its exponent {exponent} may not be positive")
        return algebra.zero
    if degree.is_integer and normaliser.sign(base) != POSITIVE:
        normaliser.require(ops.Unequal(base, 0), f"the base {base} may be zero", defining=False)
        return algebra.integer_power(_factored(normaliser, base), degree)
    relation = ">=" if value is not None and value > 0 else ">"
    normaliser.require(ops.operator(relation)(base, 0), f"the base {base} of a power may be negative")
    return algebra.power(_factored(normaliser, base), degree)


def _require_no_pole(normaliser: Normaliser, argument: Expr, call: Expr) -> None:
    form = normaliser.scalar(argument)
    if form.value is not None and form.value.denominator != 1:
        return
    if not within(normaliser.sign(argument), NONNEGATIVE) and not form.is_integer:
        for k in range(1, 4):  # above -k there are only k poles to avoid
            if normaliser.algebra.sign(form + k) == POSITIVE:
                for j in range(k):
                    normaliser.require(ops.Unequal(argument + j, 0), f"{call} may be at a pole", defining=False)
                return
        # The poles are isolated, so a real argument may simply avoid the integers.
        with suppress(Unproved):
            normaliser.require(ops.Unequal(ops.Sin(PI * argument), 0), "", defining=False)
            return
    normaliser.require(ops.Greater(argument, 0), f"{call} may be at a pole")


def _extreme_entry(normaliser: Normaliser, expr: Expr) -> Form:
    """Max(v) is some entry of v, so it has their sign."""
    vector = expr.args[0]
    k = symbol(fresh_name("k", vector.free))
    over = normaliser.bind(ops.Sum(ops.Entry(vector, k), k, 1, vector.rows), ONE, vector.rows, discrete=True)
    sign = normaliser.sign(ops.Entry(vector, over.variable))
    return normaliser.algebra.atom(expr.op, normaliser.matrix(vector).key, lambda: expr, sign)
