"""Scalar formulas to normal form. Each rule first requires what makes its operation defined."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from math import floor
from typing import TYPE_CHECKING

from derivant.kernel.forms import Form, total
from derivant.kernel.outcome import NEGATIVE, NONNEGATIVE, NONPOSITIVE, NULL, POSITIVE, Unproved, within
from derivant.notation.build import exp, make, number, symbol
from derivant.notation.rewrite import density_formula, density_requirements, fresh_name
from derivant.notation.tree import ONE, PI, Expr

if TYPE_CHECKING:
    from derivant.kernel.normaliser import Normaliser

HALF = number(Fraction(1, 2))
MAX_ORDER = 20  # of a polygamma function


def scalar_form(normaliser: Normaliser, expr: Expr) -> Form:
    algebra, special, args, of = normaliser.algebra, normaliser.special, expr.args, normaliser.scalar
    if (meaning := _meaning(expr)) is not None:
        return of(meaning)
    match expr.op:
        case "number":
            return algebra.constant(expr.data[0])
        case "pi":
            return algebra.pi
        case "symbol":
            return algebra.atom("symbol", expr, lambda: expr, integer=normaliser.facts.has("integer", expr))
        case "add":
            return total(algebra.ring, [of(arg) for arg in args])
        case "neg":
            return -of(args[0])
        case "mul":
            factors = [of(arg) for arg in args]
            while len(factors) > 1:  # in pairs, so that a long product is not rebuilt for each factor
                factors = [a * b for a, b in zip(factors[::2], factors[1::2], strict=False)] + factors[-1:] * (
                    len(factors) % 2
                )
            return factors[0]
        case "div":
            top = of(args[0])
            return top * _reciprocal(normaliser, args[1])
        case "pow":
            return _power(normaliser, *args)
        case "exp":
            return algebra.exp(of(args[0]))
        case "log":
            normaliser.require(make(">", args[0], 0), f"the argument of {expr} may not be positive")
            return _log(normaliser, args[0])
        case "Abs":
            sign = normaliser.sign(args[0])
            if within(sign, NONNEGATIVE) or within(sign, NONPOSITIVE):
                return of(args[0]) * (-1 if sign & NEGATIVE else 1)
            return algebra.power(of(args[0]), algebra.one) if not algebra.is_zero(of(args[0])) else algebra.zero
        case "sign":
            sign = normaliser.sign(args[0])
            if sign & NULL and sign != NULL:
                normaliser.unsettled.append((args[0], True))
                return special.opaque("sign", of(args[0]), sign=sign, integer=True)
            return algebra.zero if sign == NULL else of(make("div", args[0], make("Abs", args[0])))
        case "floor":
            inner = of(args[0])
            if inner.value is not None:
                return algebra.constant(floor(inner.value))
            return inner if inner.is_integer else special.opaque("floor", inner, integer=True)
        case "delta":
            gap = of(args[0]) - of(args[1])
            if not gap or not algebra.sign(gap) & NULL:
                return algebra.zero if gap else algebra.one
            pair = [of(arg) for arg in args]
            pair = pair[::-1] if algebra.find("delta", tuple(pair[::-1])) else pair
            return special.opaque("delta", *pair, sign=NONNEGATIVE, integer=True)
        case "Max" | "Min":
            return _extreme_entry(normaliser, expr)
        case "gamma":
            _require_no_pole(normaliser, args[0], expr)
            return special.gamma(of(args[0]))
        case "loggamma":
            normaliser.require(make(">", args[0], 0), f"the argument of {expr} may not be positive")
            return algebra.log(special.gamma(of(args[0])))
        case "polygamma":
            order = of(args[0]).value
            if order is None or order not in range(MAX_ORDER + 1):
                raise Unproved(f"the order of {expr} must be a whole number up to {MAX_ORDER}")
            _require_no_pole(normaliser, args[1], expr)
            return special.polygamma(int(order), of(args[1]))
        case "binomial":
            return special.binomial(of(args[0]), of(args[1]))
        case "erf" | "atan":
            return special.odd(expr.op, of(args[0]))
        case "cos" | "sin":
            return special.cos_sin(of(args[0]))[expr.op == "sin"]
        case "density":
            for fact in density_requirements(expr):
                normaliser.require(fact, f"{expr} is given by its formula only if {fact}")
            return of(density_formula(expr))
        case "apply":
            key = (expr.data, tuple(normaliser.matrix(arg).key if not arg.ops & _NO_VALUE else arg for arg in args))
            return algebra.atom("apply", key, lambda: expr)
    raise Unproved(f"the kernel has no rule for {expr}")


_NO_VALUE = frozenset({"==", "!=", "<", "<=", ">", ">=", "law", "follows", "oo"})  # as in P(X > 0)


def _meaning(expr: Expr) -> Expr | None:
    """The definition, for a function that is defined through others."""
    args = expr.args
    u = args[0] if args else ONE
    match expr.op:
        case "sqrt":
            return make("pow", u, HALF)
        case "inv":
            return make("div", 1, u)
        case "T" | "det" | "trace" | "diag":
            return u
        case "norm":
            return make("Abs", u) if u.shape is None else make("sqrt", _squared_norm(u))
        case "pow" if u.op == "norm" and u.args[0].shape and args[1] is number(2):
            return _squared_norm(u.args[0])
        case "Max" | "Min" if u.shape is None:
            if len(args) == 1:
                return u
            rest = make(expr.op, *args[1:])
            gap = make("Abs", make("add", u, make("neg", rest)))
            return make("div", make("add", u, rest, gap if expr.op == "Max" else make("neg", gap)), 2)
        case "factorial":
            return make("gamma", make("add", u, 1))
        case "beta":
            return make("div", make("mul", *(make("gamma", arg) for arg in args)), make("gamma", make("add", *args)))
        case "erfc":
            return make("add", 1, make("neg", make("erf", u)))
        case "tan" | "tanh":
            return make("div", make("sin" + expr.op[3:], u), make("cos" + expr.op[3:], u))
        case "cosh" | "sinh":
            return (exp(u) + (exp(-u) if expr.op == "cosh" else -exp(-u))) / 2
    return None


def _squared_norm(vector: Expr) -> Expr:
    return make("mul", *((vector.T, vector) if vector.is_vector else (vector, vector.T)))


def _reciprocal(normaliser: Normaliser, divisor: Expr) -> Form:
    """Factor by factor, so that a sum of unlike terms is named before it is multiplied out."""
    form = normaliser.scalar(divisor)
    normaliser.require(make("!=", divisor, 0), f"the denominator {divisor} may be zero")
    if len(form.terms) > 1 and divisor.op == "mul" and not any(arg.shape for arg in divisor.args):
        return normaliser.scalar(make("mul", *(make("div", 1, arg) for arg in divisor.args)))
    if len(form.terms) > 1 and divisor.op == "pow" and divisor.args[1].op == "number":
        return normaliser.scalar(make("pow", divisor.args[0], make("neg", divisor.args[1])))
    return normaliser.algebra.inverse(form)


def _factored(normaliser: Normaliser, expr: Expr) -> Form:
    """The same value as one term, with the sums in a product named rather than multiplied out."""
    algebra, form, args = normaliser.algebra, normaliser.scalar(expr), expr.args
    if len(form.terms) <= 1:
        return form
    if expr.op == "mul" and not any(arg.shape for arg in args):
        product = algebra.one
        for arg in args:
            product = product * _factored(normaliser, arg)
        return product
    if expr.op == "div":
        return _factored(normaliser, args[0]) * _reciprocal(normaliser, args[1])
    if expr.op == "pow" and (k := normaliser.scalar(args[1]).value) and k > 0 and k.denominator == 1:
        return _factored(normaliser, args[0]) ** int(k)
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
        normaliser.require(make("!=", base, 0), f"the base {base} may be zero", defining=False)
        return algebra.integer_power(_factored(normaliser, base), degree)
    relation = ">=" if value is not None and value > 0 else ">"
    normaliser.require(make(relation, base, 0), f"the base {base} of a power may be negative")
    return algebra.power(_factored(normaliser, base), degree)


def _require_no_pole(normaliser: Normaliser, argument: Expr, call: Expr) -> None:
    form = normaliser.scalar(argument)
    if form.value is not None and form.value.denominator != 1:
        return
    if not within(normaliser.sign(argument), NONNEGATIVE) and not form.is_integer:
        for k in range(1, 4):  # above -k there are only k poles to avoid
            if normaliser.algebra.sign(form + k) == POSITIVE:
                for j in range(k):
                    normaliser.require(make("!=", argument + j, 0), f"{call} may be at a pole", defining=False)
                return
        # The poles are isolated, so a real argument may simply avoid the integers.
        with suppress(Unproved):
            normaliser.require(make("!=", make("sin", PI * argument), 0), "", defining=False)
            return
    normaliser.require(make(">", argument, 0), f"{call} may be at a pole")


def _extreme_entry(normaliser: Normaliser, expr: Expr) -> Form:
    """Max(v) is some entry of v, so it has their sign."""
    vector = expr.args[0]
    k = symbol(fresh_name("k", vector.free))
    over = normaliser.bind(make("Sum", make("entry", vector, k), k, 1, vector.rows), ONE, vector.rows, discrete=True)
    sign = normaliser.sign(make("entry", vector, over.variable))
    return normaliser.algebra.atom(expr.op, normaliser.matrix(vector).key, lambda: expr, sign)
