"""Quotients of FLINT's polynomials over Q, in numbered variables.

A quotient knows nothing of what its variables stand for. So the small ones, which recur in every proof, are made once
and keep whatever has been worked out about them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from math import gcd, lcm
from operator import add
from typing import Any, Generic, TypeVar

from flint import fmpq, fmpq_mpoly_ctx

T = TypeVar("T")
Degrees = tuple[tuple[int, int], ...]  # variables, each with its degree
Spend = Callable[[int], object]  # is told of work, in products of two monomials, before that work is done
Operation = Callable[["Quotient", Any, Spend], "Quotient"]

FEWEST_VARIABLES = 16
_POWER, _SIGN = re.compile(r"v(\d+)(?:\^(\d+))?"), re.compile(" [+-] ")
_SMALL_TERMS, _SMALL_TEXT, _SMALL_RING = 16, 400, 128
_KEPT = 1 << 14


class _kept(Generic[T]):
    """As functools.cached_property, whose lock in Python 3.11 costs more than most of these."""

    def __init__(self, method: Callable[[Quotient], T]) -> None:
        self._method = method

    def __get__(self, owner: Quotient, kind: type) -> T:
        value = owner.__dict__[self._method.__name__] = self._method(owner)
        return value


class Quotient:
    """Coprime polynomials with a monic denominator, so that equal functions have equal keys."""

    def __init__(self, top: Any, bottom: Any) -> None:
        self.top, self.bottom, self.context = top, bottom, top.context()
        self.size = len(top) + len(bottom)
        self.is_polynomial: bool = bottom.is_one()
        self.is_shared = False

    @_kept
    def key(self) -> str:
        return str(self.top) if self.is_polynomial else f"({self.top})/({self.bottom})"

    @_kept
    def leading(self) -> Fraction:
        return _fraction(self.top.leading_coefficient())

    @_kept
    def value(self) -> Fraction | None:
        return self.leading if self.is_polynomial and self.top.is_constant() else None

    @_kept
    def variables(self) -> list[int]:
        return sorted({int(index) for index, _ in _POWER.findall(self.key)})

    @_kept
    def terms(self) -> list[tuple[Fraction, Degrees]]:
        """Of the numerator, leading one first."""
        return [*zip(map(_fraction, self.top.coeffs()), _degrees(self.top), strict=False)]

    @_kept
    def factors(self) -> tuple[Fraction, list[tuple[Quotient, int]]]:
        """Of the numerator. FLINT's time is cubic in the number of variables, so it is shown only those used."""
        top, used = self.top, self.variables
        if top.total_degree() == 1:
            sizes = [(int(c.p), int(c.q)) for c in top.coeffs()]
            content = fmpq(gcd(*(p for p, _ in sizes)) * (1 if sizes[0][0] > 0 else -1), lcm(*(q for _, q in sizes)))
            return _fraction(content), [(polynomial(top / content), 1)]
        if len(top) == 1:
            return self.leading, [(monomial(self.context, ((index, 1),)), k) for index, k in self.terms[0][1]]
        if self.context.nvars() <= max(FEWEST_VARIABLES, 2 * len(used)):
            content, factors = top.factor()
        else:
            content, factors = _moved(top, in_variables(len(used) or 1), {i: k for k, i in enumerate(used)}).factor()
            factors = [(_moved(factor, self.context, used), k) for factor, k in factors]
        return _fraction(content), [(polynomial(factor), k) for factor, k in factors]

    @_kept
    def offset(self) -> Fraction:
        whole = self.top if self.is_polynomial else self.top // self.bottom
        if whole.is_zero() or any(whole.monomial(len(whole) - 1)):
            return Fraction(0)
        return _fraction(whole.coefficient(len(whole) - 1))

    @_kept
    def has_whole_coefficients(self) -> bool:
        return self.is_polynomial and all(coefficient.q == 1 for coefficient in self.top.coeffs())

    @_kept
    def bits(self) -> int:
        return int(max(map(fmpq.height_bits, self.top.coeffs() + self.bottom.coeffs())))


def in_variables(count: int) -> Any:
    return fmpq_mpoly_ctx.get(("v", count), "degrevlex")


def _degrees(part: Any) -> list[Degrees]:
    """Of each term. They are read from its text, since FLINT would list every variable of the ring for each."""
    return [tuple([(int(i), int(k or 1)) for i, k in _POWER.findall(term)]) for term in _SIGN.split(str(part))]


def _moved(part: Any, context: Any, places: Mapping[int, int] | Sequence[int]) -> Any:
    """A polynomial in another ring, where each of its variables has this place."""
    degrees = (tuple([(places[index], k) for index, k in term]) for term in _degrees(part))
    terms = [c * monomial(context, term).top for c, term in zip(part.coeffs(), degrees, strict=False)]
    return in_pairs(add, terms) if terms else context.constant(0)


def in_pairs(join: Callable[[T, T], T], operands: list[T]) -> T:
    """So that a long sum or product is not rebuilt for each of its operands."""
    while len(operands) > 1:
        operands = [*map(join, operands[::2], operands[1::2]), *operands[len(operands) // 2 * 2 :]]
    return operands[0]


def _fraction(value: Any) -> Fraction:
    return _shared_fraction(int(value.p), int(value.q))


_shared_fraction = lru_cache(maxsize=1024)(Fraction)  # making one is slow, and the same few recur


@lru_cache(maxsize=_KEPT)
def _place(key: str, context: Any) -> list[Quotient]:
    return []


def quotient(top: Any, bottom: Any) -> Quotient:
    made = Quotient(top, bottom)
    if made.size > _SMALL_TERMS or made.context.nvars() > _SMALL_RING or len(made.key) > _SMALL_TEXT:
        return made
    if not (place := _place(made.key, made.context)):
        made.is_shared = True
        place.append(made)
    return place[0]


def polynomial(top: Any) -> Quotient:
    return quotient(top, constant(top.context(), 1, 1).top)


@lru_cache(maxsize=1024)
def constant(context: Any, top: int, bottom: int) -> Quotient:
    return quotient(context.constant(fmpq(top, bottom)), context.constant(1))


@lru_cache(maxsize=_KEPT)
def monomial(context: Any, degrees: Degrees) -> Quotient:
    product = context.constant(1)
    for index, degree in degrees:
        product = product * context.gen(index) ** degree
    return polynomial(product)


@lru_cache(maxsize=_KEPT)
def remembered(operation: Operation, shared: Quotient, operand: Any) -> Quotient:
    return operation(shared, operand, lambda work: None)


# The operations. Two quotients that meet in one have the same variables.


def widened(q: Quotient, context: Any, spend: Spend) -> Quotient:
    """In more variables. FLINT's own projection is quadratic in their number."""
    return quotient(*(_moved(part, context, range(context.nvars())) for part in (q.top, q.bottom)))


def _reduced(top: Any, bottom: Any, spend: Spend) -> Quotient:
    if not bottom.is_one():
        spend(len(top) * len(bottom))
        common = top.gcd(bottom)
        if not common.is_one():
            top, bottom = top / common, bottom / common
        if (lead := bottom.leading_coefficient()) != 1:
            top, bottom = top / lead, bottom / lead
    return quotient(top, bottom)


def added(p: Quotient, q: Quotient, spend: Spend) -> Quotient:
    a, b, c, d = p.top, p.bottom, q.top, q.bottom
    if b == d:
        spend((len(a) + len(c)) // 8)
        return _reduced(a + c, b, spend)
    spend((len(a) + len(b)) * len(d) + len(c) * len(b))
    if p.is_polynomial or q.is_polynomial:  # adding a polynomial cancels nothing
        return quotient(a * d + c * b, b * d)
    common = b.gcd(d)
    b, d = b / common, d / common
    return _reduced(a * d + c * b, b * d * common, spend)


def multiplied(p: Quotient, q: Quotient, spend: Spend) -> Quotient:
    spend(len(p.top) * len(q.top) + len(p.bottom) * len(q.bottom) + (p.bits * q.bits >> 17))
    if p.value or q.value:  # a number cancels nothing
        return quotient(p.top * q.top, p.bottom * q.bottom)
    return _reduced(p.top * q.top, p.bottom * q.bottom, spend)


def common_factor(p: Quotient, q: Quotient, spend: Spend) -> Quotient:
    spend(len(p.top) * len(q.top))
    return polynomial(p.top.gcd(q.top))


def whole_part(p: Quotient, q: Quotient, spend: Spend) -> Quotient:
    spend(len(p.top) * len(q.top))
    return polynomial(p.top // q.top)


def remainder(p: Quotient, q: Quotient, spend: Spend) -> Quotient:
    return polynomial(p.top % q.top)


def negated(q: Quotient, _: None, spend: Spend) -> Quotient:
    return quotient(-q.top, q.bottom)


def inverted(q: Quotient, _: None, spend: Spend) -> Quotient:
    lead = q.top.leading_coefficient()
    return quotient(q.bottom / lead, q.top / lead)


def raised(q: Quotient, exponent: int, spend: Spend) -> Quotient:
    return quotient(q.top**exponent, q.bottom**exponent)


def part(q: Quotient, is_top: bool, spend: Spend) -> Quotient:
    return polynomial(q.top if is_top else q.bottom)
