"""The sign of a polynomial, from the signs of its atoms and from polynomials assumed nonnegative."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor

from flint import fmpq, fmpq_poly

from derivant.kernel.outcome import (
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    NULL,
    POSITIVE,
    Contradiction,
    negated,
    sign_of_product,
    sign_of_square,
    sign_of_sum,
    within,
)
from derivant.kernel.ranges import has_bound_variable
from derivant.kernel.scalar.probes import Probes
from derivant.kernel.scalar.rational import Atom, Rational, Ring

MAX_SEARCH = 150  # polynomials examined for one sign
_UNKNOWN, _WEAK, _STRICT = range(3)  # how far P >= 0 is shown


@dataclass(frozen=True, eq=False)
class _Bound:
    """An atom is at least, or at most, top/bottom, where bottom > 0."""

    top: Rational
    bottom: Rational
    strict: bool
    source: Rational | None  # the fact that says so; None for the atom's own sign


class PolynomialSigns:
    def __init__(self, ring: Ring) -> None:
        self.ring = ring
        self._known: dict[Rational, int] = {}  # by irreducible polynomial
        self._news: dict[Atom, int] = {}  # how much has been learnt of each atom
        self._searched: dict[Rational, tuple[bool, int]] = {}  # the news as they stood at its last search
        self._facts: dict[Rational, bool] = {}  # P >= 0, and whether strictly
        self._in_facts: set[Atom] = set()
        self._lower: dict[Atom, list[_Bound]] = {}
        self._upper: dict[Atom, list[_Bound]] = {}
        self._probes = Probes(self._facts)
        self._fuel = 0

    def of(self, rational: Rational) -> int:
        """The sign, at points where the denominator is not zero."""
        if (value := rational.value) is not None:
            return NULL if rational.is_zero else POSITIVE if value.numerator > 0 else NEGATIVE
        if rational.is_polynomial and (sign := self._termwise(rational)) in (POSITIVE, NEGATIVE, NULL):
            return sign
        content, factors = rational.factors()
        sign = POSITIVE if content.numerator > 0 else NEGATIVE
        for factor, multiplicity in factors:
            own = self.of_irreducible(factor) & (NONZERO if multiplicity < 0 else ANY)
            sign = sign_of_product(sign, own if multiplicity % 2 else sign_of_square(own))
        odd = [factor for factor, multiplicity in factors if multiplicity % 2]
        if sign & POSITIVE and sign & NEGATIVE and len(odd) > 1:  # s*t > 0 says nothing of either factor
            product = self.ring.constant(content)
            for factor in odd:
                product = product * factor
            sign &= self._search(product) | NULL * any(multiplicity % 2 == 0 for _, multiplicity in factors)
        return sign

    def is_seen_nonzero(self, rational: Rational) -> bool:
        """Whether a search is unlikely to show that it is 0. Like the probes, this can only lose a proof."""
        return all(atom.kind == "symbol" for atom in rational.atoms) and bool(self._probes.signs_seen(rational))

    def of_irreducible(self, polynomial: Rational) -> int:
        sign = self._known.get(polynomial, ANY) & self._termwise(polynomial)
        if sign in (POSITIVE, NEGATIVE):
            return sign
        # Where a weak sign is known, only news of its own atoms is likely to make it strict.
        is_weak = not (sign & POSITIVE and sign & NEGATIVE)
        news = (
            is_weak,
            sum(self._news.get(atom, 0) for atom in polynomial.atoms) if is_weak else sum(self._news.values()),
        )
        if self._searched.get(polynomial) != news:
            self._searched[polynomial] = news
            sign &= self._search(polynomial)
        self._known[polynomial] = sign
        return sign

    def learn(self, rational: Rational, sign: int, may_contradict: bool = False) -> None:
        """Record what holds at every admissible point. If that `may_contradict` what is known, search for that."""
        if (value := rational.value) is not None:
            if not sign & (POSITIVE if value > 0 else NEGATIVE if value < 0 else NULL):
                raise Contradiction("the assumptions contradict each other")
            return
        content, factors = rational.factors()
        for factor, multiplicity in factors:
            if multiplicity < 0 or not sign & NULL:
                self._learn_irreducible(factor, NONZERO)
        if sign & POSITIVE and sign & NEGATIVE:
            return
        sign, open_factors = sign if content > 0 else negated(sign), []
        for factor, multiplicity in factors:
            own = self._known.get(factor, ANY) & self._termwise(factor)
            if own not in (POSITIVE, NEGATIVE) and (multiplicity % 2 or own & NULL):
                open_factors.append((factor, 2 - multiplicity % 2))
            elif own == NEGATIVE and multiplicity % 2:
                sign = negated(sign)
        if len(open_factors) == 1 and open_factors[0][1] == 1:
            self._learn_irreducible(open_factors[0][0], sign, may_contradict)
            return
        product = self.ring.constant(1)
        for factor, multiplicity in open_factors:
            product = product * factor**multiplicity
        if may_contradict and not sign & self.of(product):
            raise Contradiction("the assumptions contradict each other")
        if open_factors:
            self._add_facts(product, sign)
        if len(open_factors) == 2 and len(product.atoms) == 1 and within(sign, NONPOSITIVE):
            self._learn_between_roots(open_factors[0], open_factors[1], sign | NEGATIVE)

    def _learn_between_roots(self, first: tuple[Rational, int], second: tuple[Rational, int], sign: int) -> None:
        """If f*g <= 0 and f exceeds g by a constant, then g <= 0 <= f: this reads r**2 < 1 as -1 < r < 1."""
        (f, j), (g, k) = first, second
        if j == k == 1 and (gap := (f.scaled(1 / f.leading) - g.scaled(1 / g.leading)).value):
            self._learn_irreducible(f, negated(sign) if gap > 0 else sign)
            self._learn_irreducible(g, sign if gap > 0 else negated(sign))

    def _learn_irreducible(self, polynomial: Rational, sign: int, may_contradict: bool = True) -> None:
        before = self._known.get(polynomial, ANY) & self._termwise(polynomial)
        if within(before, sign):
            return
        sign &= before if sign == NONZERO or not may_contradict else self.of_irreducible(polynomial)
        if not sign:
            raise Contradiction("the assumptions contradict each other")
        self._known[polynomial] = sign
        if len(polynomial) == 1:
            polynomial.atoms[0].sign = sign
            self._news[polynomial.atoms[0]] = self._news.get(polynomial.atoms[0], 0) + 1
            self._probes.outdate()
        if len(polynomial) > 1 or polynomial.is_integer:
            self._add_facts(polynomial, sign)

    def _add_facts(self, polynomial: Rational, sign: int) -> None:
        for fact in [polynomial] * within(sign, NONNEGATIVE) + [-polynomial] * within(sign, NONPOSITIVE):
            strict = not sign & NULL
            if fact.is_integer:  # n > 1/2 means n >= 1
                offset = fact.offset()
                varying = fact - self.ring.constant(offset)
                unit = abs(varying.factors()[0])
                least = floor(-offset / unit) + 1 if strict else ceil(-offset / unit)
                fact, strict = varying.scaled(1 / unit) - self.ring.constant(least), False
            self._facts[fact] = strict or self._facts.get(fact, False)
            self._in_facts.update(fact.atoms)
            self._probes.outdate()
            # The range of a bound variable is no help with the free ones.
            for atom in [atom for atom in fact.atoms if has_bound_variable(atom.tree)] or fact.atoms:
                self._news[atom] = self._news.get(atom, 0) + 1
                coefficients = fact.coefficients(atom)
                slope = self.of_known_factors(coefficients[-1]) if len(coefficients) == 2 else ANY
                if slope == POSITIVE:
                    self._lower.setdefault(atom, []).append(_Bound(-coefficients[0], coefficients[1], strict, fact))
                elif slope == NEGATIVE:
                    self._upper.setdefault(atom, []).append(_Bound(coefficients[0], -coefficients[1], strict, fact))

    def _termwise(self, polynomial: Rational) -> int:
        sign = NULL
        for coefficient, monomial in polynomial.monomials():
            term = POSITIVE if coefficient.numerator > 0 else NEGATIVE
            for atom, degree in monomial:
                term = sign_of_product(term, atom.sign if degree % 2 else sign_of_square(atom.sign))
            sign = term if sign == NULL else sign_of_sum(sign, term)
            if sign == ANY:
                break
        return sign

    def _search(self, polynomial: Rational) -> int:
        if self._in_facts.isdisjoint(polynomial.atoms) and polynomial.degrees[0] == 1:
            return ANY  # its terms are all that there is to go by
        sign, seen = ANY, self._probes.signs_seen(polynomial)
        for candidate, weak, strict in ((polynomial, NONNEGATIVE, POSITIVE), (-polynomial, NONPOSITIVE, NEGATIVE)):
            if not within(seen, weak):
                continue
            self._fuel = MAX_SEARCH
            sign &= (ANY, weak, strict)[self._nonnegative(candidate, frozenset())]
            if sign == strict:
                break
        return sign

    def _nonnegative(self, polynomial: Rational, used: frozenset[Rational]) -> int:
        sign = self._termwise(polynomial)
        if sign in (POSITIVE, NEGATIVE, NULL):
            return _STRICT if sign == POSITIVE else _WEAK if sign == NULL else _UNKNOWN
        best = _WEAK if sign == NONNEGATIVE else _UNKNOWN
        if used and self._probes.signs_seen(polynomial) & NEGATIVE:
            return best
        self._fuel -= 1
        self.ring.spend(len(polynomial) * 8 + len(self._facts) * 4)
        if self._fuel < 0:
            return best
        if sign != NONPOSITIVE:
            known = self.of_known_factors(polynomial)
            best = max(best, _STRICT if known == POSITIVE else _WEAK if within(known, NONNEGATIVE) else _UNKNOWN)
        if best == _WEAK and not used:  # it is seldom more than that, so little is spent on finding out
            self._fuel = min(self._fuel, MAX_SEARCH // 8)
        atoms = polynomial.atoms
        for fact, strict in self._facts.items():  # P = Q*F + R
            if best < _STRICT and fact not in used and all(atom in atoms for atom in fact.atoms):
                quotient, remainder = polynomial.divide(fact)
                of_quotient = self._nonnegative(quotient, used | {fact}) if quotient else _UNKNOWN
                if of_quotient and (of_remainder := self._nonnegative(remainder, used | {fact})):
                    best = max(best, of_remainder, of_quotient if strict else _WEAK)
        # Eliminating an atom that no fact bounds loses nothing, so there is no need to try the others first.
        unbounded = [atom for atom in atoms if atom not in self._lower and atom not in self._upper]
        for atom in [atom for atom in unbounded if atom not in self._in_facts][-1:] or reversed(atoms):
            if best < _STRICT and self._fuel > 0:
                best = max(best, self._eliminate(polynomial.coefficients(atom), atom, used))
        return best

    def of_known_factors(self, rational: Rational) -> int:
        """The sign as far as it is known without a search."""
        content, factors = rational.factors()
        sign = POSITIVE if content.numerator > 0 else NEGATIVE
        for factor, multiplicity in factors:
            own = self._known.get(factor, ANY) & self._termwise(factor)
            sign = sign_of_product(sign, own if multiplicity % 2 else sign_of_square(own))
        return sign

    def _eliminate(self, coefficients: list[Rational], atom: Atom, used: frozenset[Rational]) -> int:
        """Show that the polynomial with these coefficients is nonnegative over the atom's range."""
        own = _Bound(self.ring.constant(0), self.ring.constant(1), not atom.sign & NULL, None)
        lowers = [b for b in self._lower.get(atom, ()) if b.source not in used] + [own] * within(atom.sign, NONNEGATIVE)
        uppers = [b for b in self._upper.get(atom, ()) if b.source not in used] + [own] * within(atom.sign, NONPOSITIVE)
        ranges: list[tuple[_Bound | None, _Bound | None]] = [(lower, None) for lower in lowers]
        ranges += [(None, upper) for upper in uppers]
        if 2 < len(coefficients) <= 16 or (len(coefficients) == 2 and coefficients[1].value is None):
            ranges += [(lower, upper) for lower in lowers for upper in uppers]
        best = _UNKNOWN
        for lower, upper in ranges if len(coefficients) <= 64 else ():
            sources = {bound.source for bound in (lower, upper) if bound and bound.source}
            best = max(best, self._over_range(coefficients, atom, lower, upper, used | sources))
            if best == _STRICT:
                return best
        return max(best, self._over_all_reals(coefficients, used))

    def _over_range(
        self,
        coefficients: list[Rational],
        atom: Atom,
        lower: _Bound | None,
        upper: _Bound | None,
        used: frozenset[Rational],
    ) -> int:
        """Write the atom as L + t, U - t or (L + U*t)/(1 + t) with t >= 0, and look at the coefficients in t."""
        t, one = self.ring.variable(atom), self.ring.constant(1)
        start = lower or upper
        assert start is not None
        if lower and upper:
            top = lower.top * upper.bottom + upper.top * lower.bottom * t
            bottom = lower.bottom * upper.bottom * (one + t)
        else:
            top, bottom = start.top + (t if lower else -t), start.bottom
        shifted, scale = coefficients[-1], one
        for coefficient in reversed(coefficients[:-1]):
            scale = scale * bottom
            shifted = shifted * top + coefficient * scale
        in_t = shifted.coefficients(atom)
        in_t += [self.ring.constant(0)] * (len(coefficients) - len(in_t))
        levels = []
        for coefficient in in_t:
            levels.append(self._nonnegative(coefficient, used))
            if levels[-1] == _UNKNOWN:
                return _STRICT if _has_no_root(in_t, only_positive=True) else _UNKNOWN
        at_start = start.strict or levels[0] == _STRICT
        at_end = not (lower and upper) or upper.strict or levels[-1] == _STRICT
        return _STRICT if at_start and at_end and _STRICT in levels else _WEAK

    def _over_all_reals(self, coefficients: list[Rational], used: frozenset[Rational]) -> int:
        if len(coefficients) == 3 and coefficients[1] and self._termwise(coefficients[2]) == POSITIVE:
            c, b, a = coefficients
            least = c - (b * b / a).scaled(Fraction(1, 4))
            return self._nonnegative(least if least.is_polynomial else least * a, used)
        if len(coefficients) % 2 == 0 or not (constant := self._nonnegative(coefficients[0], used)):
            return _UNKNOWN
        if not any(coefficients[1::2]):
            return constant if all(self._nonnegative(c, used) for c in coefficients[2::2]) else _UNKNOWN
        if len(coefficients) == 3 and self._nonnegative(coefficients[2], used):
            c, b, a = coefficients
            return self._nonnegative((a * c).scaled(4) - b * b, used)
        return _STRICT if _has_no_root(coefficients, only_positive=False) else _UNKNOWN


def _has_no_root(coefficients: list[Rational], only_positive: bool) -> bool:
    """For numeric coefficients: positive at 0 and at infinity, with no real root (or no positive one)."""
    values = [value for coefficient in coefficients if (value := coefficient.value) is not None]
    if len(values) < len(coefficients) or len(values) > 64 or values[0] <= 0 or values[-1] <= 0:
        return False
    if max(max(abs(value.numerator), value.denominator).bit_length() for value in values) > 256:
        return False  # isolating nearly equal roots would take long
    roots = fmpq_poly([fmpq(value.numerator, value.denominator) for value in values]).complex_roots()
    return all(root.imag > 0 or root.imag < 0 or (only_positive and root.real < 0) for root, _ in roots)
