"""Sums and expectations are both linear: each sees a form as coefficients times monomials in what varies."""

from __future__ import annotations

from collections.abc import Callable
from operator import add
from typing import NamedTuple

from derivant.kernel.scalar.forms import Form, Powers, ordered, total
from derivant.kernel.scalar.quotients import in_pairs
from derivant.kernel.scalar.rational import Atom, Monomial, Rational


class Varying(NamedTuple):
    """monomial / denominator * powers, every part of which varies."""

    monomial: Monomial
    denominator: Rational
    powers: Powers

    @property
    def form(self) -> Form:
        return Form.of(self.denominator.ring.monomial(self.monomial) / self.denominator, self.powers)

    @property
    def atoms(self) -> list[Atom] | None:
        """The factors one by one, if this is a product of a few atoms and nothing else."""
        if self.powers or self.denominator.value is None or sum(degree for _, degree in self.monomial) > 8:
            return None
        return [atom for atom, degree in self.monomial for _ in range(degree)]


def separate(form: Form, varies: Callable[[Atom], bool]) -> dict[Varying, Form]:
    """The form as a sum of constant coefficients times varying parts."""
    ring = form.ring
    one = ring.constant(1)
    parts: dict[Varying, list[Form]] = {}
    for powers, rational in form.terms.items():
        moving, fixed = [], []
        for base, exponent in ordered(powers):
            if any(map(varies, base.polynomial.atoms)):
                moving.append((base, exponent))
            else:  # b**(u + v) = b**u * b**v, for a base with a varying exponent is not zero
                pieces = separate(exponent, varies) if any(map(varies, exponent.atoms())) else {}
                varying = total(ring, (c * part.form for part, c in pieces.items() if part.form.value is None))
                fixed.append((base, exponent - varying))
                moving += [(base, varying)] * bool(varying)
        denominator = one
        for factor, k in rational.denominator.factors()[1] if not rational.is_polynomial else ():
            denominator = denominator * factor**k if any(map(varies, factor.atoms)) else denominator
        constant = Form.product(denominator / rational.denominator, fixed)
        pieces_over = [(rational.numerator, denominator)]
        if denominator.value is None and all(map(varies, denominator.atoms)):
            quotient, remainder = rational.divide(denominator)
            pieces_over = [(quotient, one), (remainder, denominator)]
        for numerator, below in pieces_over:
            for c, monomial in numerator.monomials():
                part = Varying(tuple(pair for pair in monomial if varies(pair[0])), below, frozenset(moving))
                if below.value is None:
                    part = _lowest_terms(part)
                rest = ring.monomial(tuple(pair for pair in monomial if not varies(pair[0]))).scaled(c)
                parts.setdefault(part, []).append(constant * Form.of(rest))
    return {part: coefficient for part, terms in parts.items() if (coefficient := in_pairs(add, terms))}


def _lowest_terms(part: Varying) -> Varying:
    ring = part.denominator.ring
    quotient = ring.monomial(part.monomial) / part.denominator
    [(c, monomial)] = quotient.monomials()
    return Varying(monomial, quotient.denominator.scaled(1 / c), part.powers)
