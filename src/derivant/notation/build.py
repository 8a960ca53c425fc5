"""Constructors for formulas that we write ourselves: no stray 0 or 1, signs in front, order kept.

They are what `+`, `*` and `Operator.tidy` call. Readers must keep what the user wrote, so they call the operators.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

from derivant.notation import ops
from derivant.notation.ops import factors_of, is_zero, rational, terms_of
from derivant.notation.tree import ONE, TIDY, ZERO, Expr, Operand


def number(value: Operand) -> Expr:
    return value if isinstance(value, Expr) else _numeral(value.numerator, value.denominator)


@lru_cache(maxsize=4096)
def _numeral(top: int, bottom: int) -> Expr:
    if top < 0:
        return ops.Neg(_numeral(-top, bottom))
    return ops.Div(top, bottom) if bottom != 1 else ops.Number(data=(Fraction(top), None))


def symbol(name: str, rows: Expr | None = None, cols: Expr = ONE) -> Expr:
    return ops.Symbol(*(() if rows is None else (rows, cols)), data=name)


def let(name: str, definition: Expr) -> ops.Let:
    return ops.Let(definition, data=name)


def minus(operand: Operand) -> Expr:
    expr = number(operand)
    if isinstance(expr, ops.Neg):
        return expr.operand
    return expr if is_zero(expr) else ops.Neg(expr)


def plus(*operands: Operand) -> Expr:
    """A flat sum. Its numerals are added up, where the first of them stood."""
    given = [term for operand in operands for term in terms_of(number(operand))]
    terms = [term for term in given if not is_zero(term)]
    numerals = {k: value for k, term in enumerate(terms) if (value := rational(term)) is not None}
    if len(numerals) > 1:
        first = min(numerals)
        terms[first] = number(sum(numerals.values()))
        terms = [term for k, term in enumerate(terms) if (k == first or k not in numerals) and term is not ZERO]
    if not terms:
        return next((term for term in given if isinstance(term, ops.Zero)), ZERO)
    return terms[0] if len(terms) == 1 else ops.Add(*terms)


def times(*operands: Operand) -> Expr:
    """A flat product: sign, numeral, then the factors in order. A factor 1/b is as a rule made a divisor."""
    top, bottom, factors, divisors = 1, 1, [], []
    pending = [number(operand) for operand in reversed(operands)]
    while pending:
        factor = pending.pop()
        if (value := rational(factor)) is not None and not (isinstance(factor, ops.Number) and factor.decimal):
            top, bottom = top * value.numerator, bottom * value.denominator
        elif isinstance(factor, ops.Neg):
            top = -top
            pending.append(factor.operand)
        elif isinstance(factor, ops.Mul) and (factor.shape or factor.is_of_scalars):
            pending.extend(reversed(factor.factors))
        elif isinstance(factor, ops.Div) and factor.top is ONE and not (pending and pending[-1].is_tall):
            divisors.append(factor.bottom)
        else:
            factors.append(factor)
    if any(factor.shape for factor in factors):
        factors = _without_identities(factors)
    if top == 0 or any(map(is_zero, factors)):
        whole = _product(factors)
        return ops.Zero(whole.rows, whole.cols)
    if bottom != 1:
        top, bottom = Fraction(top, bottom).as_integer_ratio()
    whole = _product([number(abs(top)), *factors])
    if divisors or bottom != 1:
        whole = over(whole, times(bottom, *divisors))
    return minus(whole) if top < 0 else whole


def _without_identities(factors: list[Expr]) -> list[Expr]:
    """But for one that gives the product its shape, as in x.T*x*I."""
    identities = [factor for factor in factors if isinstance(factor, ops.Identity)]
    others = [factor for factor in factors if not isinstance(factor, ops.Identity)]
    if not any(factor.shape for factor in others):
        return others + identities[:1] if len(identities) > 1 else factors
    return others if identities and _product(factors).shape == _product(others).shape else factors


def _product(factors: Sequence[Expr]) -> Expr:
    kept = [factor for factor in factors if factor is not ONE]
    return ops.Mul(*kept) if len(kept) > 1 else kept[0] if kept else ONE


def over(numerator: Operand, denominator: Operand) -> Expr:
    """A quotient on one bar: a/(b/c) is ac/b, and whole numerals are cancelled."""
    top, bottom = number(numerator), number(denominator)
    if bottom is ONE or is_zero(top):
        return top
    if isinstance(top, ops.Neg):
        return minus(over(top.operand, bottom))
    if isinstance(bottom, ops.Neg):
        return minus(over(top, bottom.operand))
    if isinstance(bottom, ops.Div):
        return over(times(top, bottom.bottom), bottom.top)
    if isinstance(top, ops.Div):
        return over(top.top, times(top.bottom, bottom))
    (above, rest_above), (below, rest_below) = _leading_integer(top), _leading_integer(bottom)
    if above != 1 and below > 1 and (ratio := Fraction(above, below)).denominator != below:
        return over(_product([number(ratio.numerator), *rest_above]), times(ratio.denominator, *rest_below))
    return ops.Div(top, bottom)


def _leading_integer(expr: Expr) -> tuple[int, tuple[Expr, ...]]:
    factors = factors_of(expr)
    if isinstance(first := factors[0], ops.Number) and first.decimal is None:
        return first.value.numerator, factors[1:]
    return 1, factors


def power(base: Operand, exponent: Operand) -> Expr:
    base, exponent = number(base), number(exponent)
    if exponent is ONE or base is ONE:
        return base
    if exponent is ZERO:
        return ops.Identity(base.rows)
    value, degree = rational(base), rational(exponent)
    if degree is not None and degree.denominator == 1:
        if value is not None and 0 < degree <= 16:
            return number(value ** int(degree))
        if isinstance(base, ops.Neg) and degree % 2 == 0:
            return power(base.operand, exponent)
    return ops.Pow(base, exponent)


def transpose(expr: Expr) -> Expr:
    if all(factor.shape is None or isinstance(factor, ops.Identity) for factor in factors_of(expr)) or not expr.shape:
        return expr
    if isinstance(expr, ops.Zero):
        return ops.Zero(expr.cols, expr.rows)
    if isinstance(expr, ops.Neg):
        return minus(transpose(expr.operand))
    return expr.matrix if isinstance(expr, ops.Transpose) else ops.Transpose(expr)


def inverse(expr: Expr) -> Expr:
    if expr.shape is None:
        return over(1, expr)
    if isinstance(expr, ops.Identity):
        return expr
    return expr.matrix if isinstance(expr, ops.Inverse) else ops.Inverse(expr)


def exp(exponent: Expr) -> Expr:
    return ONE if exponent is ZERO else ops.Exp(exponent)


def log(argument: Operand) -> Expr:
    return ZERO if number(argument) is ONE else ops.Log(argument)


def sqrt(argument: Operand) -> Expr:
    return ONE if number(argument) is ONE else ops.Sqrt(argument)


def block(rows: Sequence[Sequence[Expr]]) -> Expr:
    return ops.Block(*(cell for row in rows for cell in row), data=len(rows[0]))


def stacked(parts: Sequence[Expr]) -> Expr:
    return block([[part] for part in parts]) if len(parts) > 1 else parts[0]


def mirrored(upper: dict[tuple[int, int], Expr]) -> Expr:
    """The symmetric matrix with these blocks on and above its diagonal."""
    sides = range(max(upper)[0] + 1)
    rows = [[upper[row, col] if row <= col else upper[col, row].T for col in sides] for row in sides]
    return block(rows) if len(rows) > 1 else rows[0][0]


def side_by_side(*factors: Expr) -> Expr:
    """A product in which a fraction does not swallow what follows it."""
    flat = [
        part
        for factor in factors
        if factor is not ONE
        for part in ((factor,) if any(a.shape for a in factor.args) else ops.factors_of(factor))
    ]
    return ops.Mul(*flat) if len(flat) > 1 else flat[0] if flat else ONE


def probability(variables: Sequence[Expr], given: Sequence[Expr] = (), name: str = "p") -> Expr:
    """The label p(variables | given)."""
    return ops.Apply(*variables, *given, data=(name, len(variables)))


TIDY.update(add=plus, neg=minus, mul=times, div=over, pow=power, T=transpose, inv=inverse, exp=exp, log=log, sqrt=sqrt)
TIDY.update(number=number)
