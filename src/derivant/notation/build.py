"""Constructors for formulas that we write ourselves: no stray 0 or 1, signs in front, order kept.

Readers must keep what the user wrote, so they call `shapes.node` instead.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from derivant.notation import shapes
from derivant.notation.tree import ONE, ZERO, Expr, Operand

_TALL = frozenset({"exp", "Integral", "Product", "density"})  # these stand beside a fraction, not on its bar


def make(op: str, *args: Operand, data: Any = None) -> Expr:
    """`shapes.node`, taking Python numbers too."""
    return shapes.node(op, *map(number, args), data=data)


def number(value: Operand) -> Expr:
    if isinstance(value, Expr):
        return value
    return _numeral(value.numerator, value.denominator)


@lru_cache(maxsize=4096)
def _numeral(top: int, bottom: int) -> Expr:
    if top < 0:
        return make("neg", _numeral(-top, bottom))
    return make("div", top, bottom) if bottom != 1 else shapes.node("number", data=(Fraction(top), None))


def rational(expr: Expr) -> Fraction | None:
    """The value of a numeral, a fraction of numerals, or the negative of either."""
    if expr.op == "number":
        value: Fraction = expr.data[0]
        return value
    if expr.op == "neg":
        inner = rational(expr.args[0])
        return None if inner is None else -inner
    if expr.op == "div":
        top, bottom = map(rational, expr.args)
        return top / bottom if top is not None and bottom else None
    return None


def symbol(name: str, rows: Expr | None = None, cols: Expr = ONE) -> Expr:
    return shapes.node("symbol", *(() if rows is None else (rows, cols)), data=name)


def let(name: str, definition: Expr) -> Expr:
    return shapes.node("let", definition, data=name)


def is_zero(expr: Expr) -> bool:
    return expr is ZERO or expr.op == "zero"


def terms_of(expr: Expr) -> tuple[Expr, ...]:
    return expr.args if expr.op == "add" else (expr,)


def factors_of(expr: Expr) -> tuple[Expr, ...]:
    return expr.args if expr.op == "mul" else (expr,)


def minus(operand: Operand) -> Expr:
    expr = number(operand)
    if expr.op == "neg":
        return expr.args[0]
    return expr if is_zero(expr) else make("neg", expr)


def plus(*operands: Operand) -> Expr:
    """A flat sum. Its numerals are added up, where the first of them stood."""
    given = [term for operand in operands for term in terms_of(number(operand))]
    terms = [term for term in given if not is_zero(term)]
    numerals = [k for k, term in enumerate(terms) if rational(term) is not None]
    if len(numerals) > 1:
        terms[numerals[0]] = number(sum((rational(terms[k]) or 0 for k in numerals), Fraction(0)))
        terms = [term for k, term in enumerate(terms) if k not in numerals[1:] and term is not ZERO]
    if not terms:
        return next((term for term in given if term.op == "zero"), ZERO)
    return terms[0] if len(terms) == 1 else make("add", *terms)


def times(*operands: Operand) -> Expr:
    """A flat product: sign, numeral, then the factors in order. A factor 1/b is as a rule made a divisor."""
    coefficient, factors, divisors = Fraction(1), [], []
    pending = [number(operand) for operand in reversed(operands)]
    while pending:
        factor = pending.pop()
        if (value := rational(factor)) is not None and not (factor.op == "number" and factor.data[1]):
            coefficient *= value
        elif factor.op == "neg":
            coefficient = -coefficient
            pending.append(factor.args[0])
        elif factor.op == "mul" and (factor.shape or not any(arg.shape for arg in factor.args)):
            pending.extend(reversed(factor.args))
        elif factor.op == "div" and factor.args[0] is ONE and not (pending and pending[-1].op in _TALL):
            divisors.append(factor.args[1])
        else:
            factors.append(factor)
    if any(factor.shape and factor.op != "identity" for factor in factors):
        factors = [factor for factor in factors if factor.op != "identity"] if _chained(factors) else factors
    elif len(identities := [factor for factor in factors if factor.op == "identity"]) > 1:
        factors = [factor for factor in factors if factor.op != "identity"] + identities[:1]
    if coefficient == 0 or any(map(is_zero, factors)):
        whole = _product(factors)
        return make("zero", whole.rows, whole.cols)
    top = _product([number(abs(coefficient.numerator)), *factors])
    if divisors or coefficient.denominator != 1:
        top = over(top, times(coefficient.denominator, *divisors))
    return minus(top) if coefficient < 0 else top


def _chained(factors: Sequence[Expr]) -> bool:
    """Whether the product has the same shape without its identities; x.T*x*I does not."""
    return _product(factors).shape == _product([factor for factor in factors if factor.op != "identity"]).shape


def _product(factors: Sequence[Expr]) -> Expr:
    kept = [factor for factor in factors if factor is not ONE]
    return make("mul", *kept) if len(kept) > 1 else kept[0] if kept else ONE


def over(numerator: Operand, denominator: Operand) -> Expr:
    """A quotient on one bar: a/(b/c) is ac/b, and whole numerals are cancelled."""
    top, bottom = number(numerator), number(denominator)
    if bottom is ONE or is_zero(top):
        return top
    if top.op == "neg":
        return minus(over(top.args[0], bottom))
    if bottom.op == "neg":
        return minus(over(top, bottom.args[0]))
    if bottom.op == "div":
        return over(times(top, bottom.args[1]), bottom.args[0])
    if top.op == "div":
        return over(top.args[0], times(top.args[1], bottom))
    (above, rest_above), (below, rest_below) = _leading_integer(top), _leading_integer(bottom)
    if below and (ratio := Fraction(above, below)).denominator != below:
        return over(_product([number(ratio.numerator), *rest_above]), times(ratio.denominator, *rest_below))
    return make("div", top, bottom)


def _leading_integer(expr: Expr) -> tuple[int, tuple[Expr, ...]]:
    factors = factors_of(expr)
    if factors[0].op == "number" and factors[0].data[1] is None:
        return int(factors[0].data[0]), factors[1:]
    return 1, factors


def power(base: Operand, exponent: Operand) -> Expr:
    base, exponent = number(base), number(exponent)
    if exponent is ONE or base is ONE:
        return base
    if exponent is ZERO:
        return make("identity", base.rows)
    value, degree = rational(base), rational(exponent)
    if degree is not None and degree.denominator == 1:
        if value is not None and 0 < degree <= 16:
            return number(value ** int(degree))
        if base.op == "neg" and degree % 2 == 0:
            return power(base.args[0], exponent)
    return make("pow", base, exponent)


def transpose(expr: Expr) -> Expr:
    if expr.shape is None or expr.op == "identity":
        return expr
    if expr.op == "zero":
        return make("zero", expr.cols, expr.rows)
    if expr.op == "neg":
        return minus(transpose(expr.args[0]))
    return expr.args[0] if expr.op == "T" else make("T", expr)


def inverse(expr: Expr) -> Expr:
    if expr.shape is None:
        return over(1, expr)
    if expr.op == "identity":
        return expr
    return expr.args[0] if expr.op == "inv" else make("inv", expr)


def exp(exponent: Expr) -> Expr:
    return ONE if exponent is ZERO else make("exp", exponent)


def log(argument: Operand) -> Expr:
    return ZERO if number(argument) is ONE else make("log", argument)


def sqrt(argument: Operand) -> Expr:
    return ONE if number(argument) is ONE else make("sqrt", argument)


def equal(left: Operand, right: Operand) -> Expr:
    return make("==", left, right)


def block(rows: Sequence[Sequence[Expr]]) -> Expr:
    return make("block", *(cell for row in rows for cell in row), data=len(rows[0]))


def rows_of(matrix: Expr) -> list[list[Expr]]:
    """The rows of a `block` node."""
    width = matrix.data
    return [list(matrix.args[start : start + width]) for start in range(0, len(matrix.args), width)]


def probability(variables: Sequence[Expr], given: Sequence[Expr] = (), name: str = "p") -> Expr:
    """The label p(variables | given)."""
    return make("apply", *variables, *given, data=(name, len(variables)))


def rebuild(expr: Expr, args: Sequence[Expr]) -> Expr:
    """The node `expr` over other arguments, tidied as the constructors above would."""
    match expr.op:
        case "add":
            return plus(*args)
        case "mul":
            return times(*args)
        case "neg" | "div" | "pow" | "T" | "inv" | "exp" | "log" | "sqrt":
            tidy: Any = {"neg": minus, "div": over, "pow": power, "T": transpose, "inv": inverse}
            tidy |= {"exp": exp, "log": log, "sqrt": sqrt}
            result: Expr = tidy[expr.op](*args)
            return result
    return make(expr.op, *args, data=expr.data)
