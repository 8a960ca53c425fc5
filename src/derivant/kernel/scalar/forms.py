"""The scalar normal form: a sum of terms, each a rational function times powers of bases.

Every operation keeps the value at each admissible point, so a form with no terms is zero there. The converse is
not claimed: an identity that the form misses is merely not proved.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import floor

from derivant.kernel.scalar.rational import Atom, Monomial, Rational, Ring
from derivant.notation import ONE, Expr, build, ops

_times = lru_cache(maxsize=4096)(build.times)  # the search and the kernel write out the same terms


@dataclass(eq=False)
class Base:
    """What may carry an exponent that is not a whole number. With P its polynomial, by kind:

    plain   P itself, known to be >= 0. Whole powers move into the rational function.
    abs     |P|, of unknown sign. Even powers move into the rational function.
    sign    P/|P|, with P != 0 and an integer exponent that is kept modulo 2.
    e       Euler's number.
    """

    index: int
    kind: str
    polynomial: Rational


Powers = frozenset[tuple[Base, "Form"]]
NO_POWERS: Powers = frozenset()


class Form:
    __slots__ = ("_hash", "_tree", "rational", "ring", "terms")

    def __init__(self, ring: Ring, terms: dict[Powers, Rational]) -> None:
        self.ring, self.terms, self._hash = ring, terms, 0
        self._tree: Expr | None = None
        # The rational function, if there are no powers.
        self.rational = terms.get(NO_POWERS) if len(terms) == 1 else None if terms else ring.zero

    @staticmethod
    def of(rational: Rational, powers: Powers = NO_POWERS) -> Form:
        if powers and not rational.is_zero:
            return Form(rational.ring, {powers: rational})
        if (form := rational.form) is None:
            form = rational.form = Form(rational.ring, {} if rational.is_zero else {NO_POWERS: rational})
        return form  # type: ignore[no-any-return]

    @staticmethod
    def product(rational: Rational, exponents: Iterable[tuple[Base, Form]]) -> Form:
        """One term, with the exponents of each base added up and reduced."""
        total: dict[Base, Form] = {}
        for base, exponent in exponents:
            total[base] = total[base] + exponent if base in total else exponent
        powers = []
        for base, exponent in total.items():
            if base.kind == "sign":
                exponent = _modulo_two(exponent)
            elif base.kind != "e" and NO_POWERS in exponent.terms:
                period = 2 if base.kind == "abs" else 1
                if whole := floor(exponent.terms[NO_POWERS].offset()) // period * period:
                    rational, exponent = rational * base.polynomial**whole, exponent - whole
            if exponent.terms:
                powers.append((base, exponent))
        return Form.of(rational, frozenset(powers))

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Form) and self.terms == other.terms

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __repr__(self) -> str:
        return str(self.tree())

    @property
    def value(self) -> Fraction | None:
        return None if self.rational is None else self.rational.value

    @property
    def is_integer(self) -> bool:
        return self.rational is not None and self.rational.is_integer

    def atoms(self) -> Iterator[Atom]:
        """Those in coefficients, bases and exponents, with repeats; not those inside other atoms."""
        for powers, rational in self.terms.items():
            yield from rational.atoms
            for base, exponent in ordered(powers):
                yield from base.polynomial.atoms
                yield from exponent.atoms()

    def mentions(self, name: str) -> bool:
        atoms = self.atoms() if self.rational is None else self.rational.atoms
        return any(name in atom.tree.free for atom in atoms)

    def summands(self) -> list[Form]:
        return [Form.of(rational, powers) for powers, rational in self.terms.items()]

    def _coerced(self, number: int | Fraction) -> Form:
        return Form.of(self.ring.constant(number))

    def __neg__(self) -> Form:
        if self.rational is not None:
            return Form.of(-self.rational)
        return Form(self.ring, {powers: -rational for powers, rational in self.terms.items()})

    def __add__(self, other: Form | int | Fraction) -> Form:
        other = other if isinstance(other, Form) else self._coerced(other)
        if self.rational is not None and other.rational is not None and self.terms and other.terms:
            return Form.of(self.rational + other.rational)
        return total(self.ring, (self, other)) if self.terms and other.terms else self if self.terms else other

    def __sub__(self, other: Form | int | Fraction) -> Form:
        return self + -other

    def __mul__(self, other: Form | int | Fraction) -> Form:
        other = other if isinstance(other, Form) else self._coerced(other)
        if self.rational is not None and other.rational is not None:
            return Form.of(self.rational * other.rational)
        self.ring.spend(4 * len(self.terms) * len(other.terms))
        products = [
            Form.product(r * s, (*p, *q)) if p and q else Form.of(r * s, p or q)
            for p, r in self.terms.items()
            for q, s in other.terms.items()
        ]
        return products[0] if len(products) == 1 else total(self.ring, products)

    def __pow__(self, exponent: int) -> Form:
        """A negative power needs a single term that is not zero."""
        if len(self.terms) == 1:
            [(powers, rational)] = self.terms.items()
            return Form.product(rational**exponent, ((base, power * exponent) for base, power in powers))
        if exponent < 0:
            raise ZeroDivisionError("only a single term has a reciprocal in normal form")
        if exponent <= 1:
            return self if exponent else self._coerced(1)
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def tree(self) -> Expr:
        """A plain formula with the same value."""
        if self._tree is None:
            terms = (
                _times(rational_tree(rational), *(power_tree(*pair) for pair in ordered(powers)))
                for powers, rational in self.terms.items()
            )
            self._tree = build.plus(*terms)
        return self._tree


def total(ring: Ring, forms: Iterable[Form]) -> Form:
    terms: dict[Powers, Rational] = {}
    for form in forms:
        for powers, rational in form.terms.items():
            if powers not in terms:
                terms[powers] = rational
            elif not (summed := terms[powers] + rational).is_zero:
                terms[powers] = summed
            else:
                del terms[powers]
    return Form(ring, terms)


def ordered(powers: Powers) -> list[tuple[Base, Form]]:
    """In an order that does not depend on hashes, so that every run takes the same path."""
    return sorted(powers, key=lambda pair: pair[0].index) if len(powers) > 1 else list(powers)


def _modulo_two(exponent: Form) -> Form:
    ring, rational = exponent.ring, exponent.rational
    assert rational is not None and rational.is_integer
    odd = [tuple((atom, 1) for atom, _ in monomial) for c, monomial in rational.monomials() if c % 2]  # k**2 = k
    return total(ring, (Form.of(ring.monomial(m)) for m in dict.fromkeys(odd) if odd.count(m) % 2))


def monomial_tree(coefficient: Fraction, monomial: Monomial) -> Expr:
    return _times(build.number(coefficient), *(atom.tree**degree for atom, degree in monomial))


def rational_tree(rational: Rational) -> Expr:
    top = build.plus(*(monomial_tree(*pair) for pair in rational.monomials()))
    if rational.is_polynomial:
        return top
    content, factors = rational.denominator.factors()
    return top / _times(content, *(rational_tree(factor) ** k for factor, k in factors))


def base_tree(base: Base) -> Expr:
    if base.kind == "e":
        return build.exp(ONE)
    plain = rational_tree(base.polynomial)
    if base.kind == "plain" or base.polynomial.value is not None:
        return plain
    return ops.Abs(plain) if base.kind == "abs" else plain / ops.Abs(plain)


def power_tree(base: Base, exponent: Form) -> Expr:
    if base.kind == "e":
        return build.exp(exponent.tree())
    return build.sqrt(base_tree(base)) if exponent.value == Fraction(1, 2) else base_tree(base) ** exponent.tree()
