"""Division, powers, exp and log on normal forms, with their signs and the test for zero.

Callers establish that an operation is defined before they ask for it: a divisor is not zero, the argument of a
logarithm is positive. Under that promise b**e is the product of |P|**(k*e) over the irreducible factors of b.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from fractions import Fraction
from math import gcd, lcm
from operator import add
from typing import Any

from flint import fmpz

from derivant.kernel.outcome import (
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    NULL,
    POSITIVE,
    Contradiction,
    Unproved,
    negated,
    sign_of_product,
    sign_of_square,
    sign_of_sum,
    within,
)
from derivant.kernel.scalar.constants import constant_sign
from derivant.kernel.scalar.forms import NO_POWERS, Base, Form, Powers, base_tree, ordered, total
from derivant.kernel.scalar.polynomial_signs import PolynomialSigns
from derivant.kernel.scalar.quotients import in_pairs
from derivant.kernel.scalar.rational import Atom, Rational, Ring
from derivant.notation import PI, Expr, build, ops


class Algebra:
    def __init__(self) -> None:
        self.ring = Ring()
        self.polynomials = PolynomialSigns(self.ring)
        self.values: dict[Atom, Form] = {}  # atoms that an assumed equation has been solved for
        self.switches: list[Atom] = []  # the deltas and indicators
        self.bases: dict[tuple[Rational, bool], Base] = {}
        self._atoms: dict[Hashable, Atom] = {}
        self._names: dict[Form, Form] = {}
        self._large_factors: list[int] = []
        self._e = Base(-1, "e", self.ring.constant(1))
        self.zero, self.one = self.constant(0), self.constant(1)

    def constant(self, value: int | Fraction) -> Form:
        return Form.of(self.ring.constant(value))

    def find(self, kind: str, data: Hashable) -> Atom | None:
        return self._atoms.get((kind, data))

    def atom(self, kind: str, data: Any, tree: Callable[[], Expr], sign: int = ANY, integer: bool = False) -> Form:
        """The one atom of this kind and data, made on first use."""
        if (kind, data) not in self._atoms:
            self._atoms[kind, data] = self.ring.new_atom(tree(), sign, integer, kind, data)
        return self.form_of(self._atoms[kind, data])

    def form_of(self, atom: Atom) -> Form:
        if atom in self.values:
            return self.replace(self.values[atom], self.values)
        return Form.of(self.ring.variable(atom))

    @property
    def pi(self) -> Form:
        return self.atom("constant", "pi", lambda: PI, POSITIVE)

    # Sums of unlike terms cannot be inverted or raised as they stand, so they get a name: an atom of kind "sum".

    def replace(self, form: Form, values: Mapping[Atom, Form]) -> Form:
        """Put equal forms for atoms, in the numerators of the coefficients."""
        terms = []
        for powers, rational in form.terms.items():
            atom = next((atom for atom in reversed(rational.numerator.atoms) if atom in values), None)
            if atom is None:
                terms.append(Form.of(rational, powers))
                continue
            polynomial = self.zero
            for coefficient in reversed(rational.coefficients(atom)):
                polynomial = polynomial * values[atom] + Form.of(coefficient)
            terms.append(self.replace(polynomial * Form.of(self.ring.constant(1), powers), values))
            terms[-1] = terms[-1] * Form.of(rational.denominator**-1)
        return total(self.ring, terms)

    def cleared(self, form: Form) -> tuple[Form, Rational]:
        """A numerator with its named sums written out, and the denominator that it stands over."""
        denominator = self.ring.constant(1)
        while True:
            common = self.ring.constant(1)
            for rational in form.terms.values():
                common = common * rational.denominator / common.gcd(rational.denominator)
            form, denominator = form * Form.of(common), denominator * common
            sums = [atom for rational in form.terms.values() for atom in rational.atoms if atom.kind == "sum"]
            if not sums:
                return form, denominator
            newest = max(sums, key=lambda atom: atom.index)
            form = self.replace(form, {newest: newest.data})

    def is_zero(self, form: Form) -> bool:
        if any(atom.kind == "sum" for rational in form.terms.values() for atom in rational.atoms):
            form = self.cleared(form)[0]
        return not form

    def single(self, form: Form) -> tuple[Rational, Powers]:
        """The form as one term."""
        if len(form.terms) == 1:
            [(powers, rational)] = form.terms.items()
            if all(len(f) == 1 or all(atom.kind != "sum" for atom in f.atoms) for f, _ in self._sum_factors(rational)):
                return rational, powers
        top, bottom = self.cleared(form)
        if not top:
            return self.ring.constant(0), NO_POWERS
        [(powers, rational)] = (top if len(top.terms) == 1 else self._named(top)).terms.items()
        return rational / bottom, powers

    def _sum_factors(self, rational: Rational) -> list[tuple[Rational, int]]:
        return rational.factors()[1] if any(atom.kind == "sum" for atom in rational.atoms) else []

    def _named(self, form: Form) -> Form:
        """A sum as factor * name. Each term is tried as the factor, so 1 + exp(z) and 1 + exp(-z) share a name."""
        if form in self._names:
            return self._names[form]
        choices, is_first = [], all(atom.kind != "sum" for atom in self.ring.atoms)
        for powers in sorted(form.terms, key=len):
            unit = Form.of(self.ring.constant(1), powers)
            if self._sign_of_powers(powers) & NULL:
                continue
            rest, bottom = self.cleared(form * unit**-1)
            choices.append(self._primitive(rest, unit * Form.of(bottom**-1), NO_POWERS))
            if is_first or self.find("sum", choices[-1][1]):
                break
        if not choices:
            choices = [self._primitive(form, self.one, powers) for powers in form.terms]
        choices += [(-factor, -rest) for factor, rest in choices]
        factor, rest = next((choice for choice in choices if self.find("sum", choice[1])), choices[0])
        sign = ANY if self.find("sum", rest) else self.sign(rest)
        if sign == NEGATIVE:
            factor, rest, sign = -factor, -rest, POSITIVE
        return self._names.setdefault(form, factor * self.atom("sum", rest, rest.tree, sign))

    def _primitive(self, form: Form, factor: Form, lead: Powers) -> tuple[Form, Form]:
        common = self.ring.constant(0)
        for rational in form.terms.values():
            common = common.gcd(rational)
        common = common.scaled((form.terms.get(lead) or next(iter(form.terms.values()))).leading)
        return factor * Form.of(common), Form(self.ring, {p: r / common for p, r in form.terms.items()})

    def inverse(self, form: Form) -> Form:
        rational, powers = self.single(form)
        if not rational:
            raise Unproved("a denominator is identically zero")
        return Form.of(rational, powers) ** -1

    def base(self, polynomial: Rational, of_sign: bool = False) -> Base:
        """|P|, or its sign, for a prime or an irreducible polynomial."""
        if (polynomial, of_sign) not in self.bases:
            sign = self.sign(Form.of(polynomial))
            kind = "sign" if of_sign else "abs" if sign & POSITIVE and sign & NEGATIVE else "plain"
            oriented = -polynomial if kind == "plain" and sign & NEGATIVE else polynomial
            self.bases[polynomial, of_sign] = Base(len(self.bases), kind, oriented)
        return self.bases[polynomial, of_sign]

    def _magnitude(self, form: Form) -> list[tuple[Base, Form]]:
        """|form| as powers of bases."""
        rational, powers = self.single(form)
        if not rational:
            raise Unproved("a base is identically zero")
        content, factors = rational.factors()
        primes = self._primes(abs(content.numerator)) + [(p, -k) for p, k in self._primes(content.denominator)]
        pairs = [(self.ring.constant(p), k) for p, k in primes] + factors
        found = [(self.base(factor), self.constant(k)) for factor, k in pairs]
        return found + [pair for pair in ordered(powers) if pair[0].kind != "sign"]

    def _primes(self, number: int) -> list[tuple[int, int]]:
        """The prime factors. A large cofactor is left whole, but for what it shares with earlier ones."""
        found = []
        for factor, k in fmpz(number).factor() if number < 2**80 else fmpz(number).factor_smooth(16):
            factor = int(factor)
            for known in self._large_factors:
                if 1 < (common := gcd(factor, known)) < factor:
                    found += [(p, k * j) for part in (common, factor // common) for p, j in self._primes(part)]
                    break
            else:
                found.append((factor, int(k)))
                self._large_factors += [factor] * (factor > 2**16 and factor not in self._large_factors)
        return found

    def power(self, form: Form, exponent: Form) -> Form:
        """|form|**exponent. Unless the exponent is a positive number, the form is not zero."""
        if any(atom.kind == "log" for atom in exponent.atoms()):
            return self.exp(exponent * self.log(form))
        return Form.product(self.ring.constant(1), ((base, k * exponent) for base, k in self._magnitude(form)))

    def integer_power(self, form: Form, exponent: Form) -> Form:
        """form**exponent, for a form that is not zero and an integer exponent."""
        rational, powers = self.single(form)
        offset = int(exponent.terms[NO_POWERS].offset())
        varying = exponent - offset
        content, factors = rational.factors()
        minus_one = self.base(self.ring.constant(-1), of_sign=True)
        signs = [(base, k * varying) for base, k in powers if base.kind == "sign"]
        signs += [(minus_one, varying)] * (content < 0)
        for factor, k in factors:
            base = self.base(factor)
            if k % 2 and (base.kind == "abs" or base.polynomial != factor):
                signs.append((self.base(factor, of_sign=True) if base.kind == "abs" else minus_one, varying))
        whole = Form.of(rational, powers) ** offset
        return whole * self.power(form, varying) * Form.product(self.ring.constant(1), signs)

    def log(self, form: Form) -> Form:
        """log|form|."""
        terms = [k if base.kind == "e" else k * self._log_of(base) for base, k in self._magnitude(form)]
        return in_pairs(add, terms) if terms else self.zero

    def _log_of(self, base: Base) -> Form:
        def tree() -> Expr:
            inner = base_tree(base)
            if isinstance(inner, ops.Gamma) and self.sign(base.polynomial.atoms[0].data) == POSITIVE:
                return ops.LogGamma(inner.argument)
            return build.log(inner)

        sign = ANY
        if base.kind == "plain" and not self.find("log", base):
            sign = self.polynomials.of(base.polynomial - self.ring.constant(1))
        return self.atom("log", base, tree, sign)

    def exp(self, exponent: Form) -> Form:
        """Each c*log|P| in the exponent becomes the power |P|**c."""
        pairs = []
        for powers, rational in exponent.terms.items():
            for atom in reversed(rational.atoms):
                if atom.kind == "log" and atom not in rational.denominator.atoms:
                    coefficients = rational.coefficients(atom)
                    if len(coefficients) > 1:
                        linear = coefficients[1] / rational.denominator
                        pairs.append((atom.data, Form.of(linear, powers)))
                        rational = rational - linear * self.ring.variable(atom)
            pairs.append((self._e, Form.of(rational, powers)))
        return Form.product(self.ring.constant(1), pairs)

    def _sign_of_powers(self, powers: Powers) -> int:
        sign = POSITIVE
        for base, _ in powers:
            if base.kind != "e":
                own = NONZERO if base.kind == "sign" else sign_of_square(self.polynomials.of(base.polynomial))
                sign = sign_of_product(sign, own)
        return sign

    def sign(self, form: Form, depth: int = 2, searching: bool = True) -> int:
        if not searching and (rational := form.rational) is not None and len(rational) > 3:
            return self.polynomials.of_known_factors(rational)
        signs = [sign_of_product(self.polynomials.of(r), self._sign_of_powers(p)) for p, r in form.terms.items()]
        sign = NULL
        for own in signs:
            sign = own if sign == NULL else sign_of_sum(sign, own)
        if sign in (POSITIVE, NEGATIVE, NULL):
            return sign
        atoms = set(form.atoms())
        if not any(atom.tree.free for atom in atoms):
            return {1: POSITIVE, -1: NEGATIVE, None: sign}[constant_sign(form.tree())]
        if any(atom.kind == "sum" for rational in form.terms.values() for atom in rational.numerator.atoms):
            top, bottom = self.cleared(form)
            sign &= sign_of_product(self.sign(top, depth), self.polynomials.of(bottom) & NONZERO) if depth else ANY
        if len(signs) > 1 and (named := self._already_named(form)) is not None:
            sign &= self.sign(named, 0)
        if depth and sign & POSITIVE and sign & NEGATIVE:
            if len(signs) > 1:
                sign &= self._by_comparison(form, signs, depth - 1)
            elif (grown := self._exponentiated(form)) is not None:
                sign &= self.sign(grown - 1, depth - 1)
        return sign

    def _already_named(self, form: Form) -> Form | None:
        for atom in self.ring.atoms:
            if atom.kind == "sum" and len(atom.data.terms) == len(form.terms) and atom.sign != ANY:
                powers, rational = next(iter(atom.data.terms.items()))
                ratio = form.terms[powers] / rational if powers in form.terms else None
                if ratio is not None and ratio.is_polynomial and atom.data * Form.of(ratio) == form:
                    return Form.of(ratio * self.ring.variable(atom))
        return None

    def _exponentiated(self, form: Form) -> Form | None:
        """exp of a sum whose logarithms have numeric weights; it exceeds 1 just when the sum is positive."""
        rational = form.rational
        if rational is None or not rational.is_polynomial or all(atom.kind != "log" for atom in rational.atoms):
            return None
        monomials = [(c, m) for c, m in rational.monomials() if any(atom.kind == "log" for atom, _ in m)]
        if any(len(monomial) != 1 or monomial[0][1] != 1 or abs(c.numerator) > 8 for c, monomial in monomials):
            return None
        scale = lcm(*(c.denominator for c, _ in monomials))
        return self.exp(form * scale) if scale <= 8 else None

    def _by_comparison(self, form: Form, signs: list[int], depth: int) -> int:
        """With U >= 0 the terms of one sign and V the rest, U + V has the sign of U when U**2 >= V**2."""
        terms, found = form.summands(), ANY
        if sorted(signs) == [NEGATIVE, POSITIVE]:
            above, below = terms if signs[0] == POSITIVE else reversed(terms)
            found = self.sign(self.log(above) - self.log(below), depth)
        for side, orient in ((NONNEGATIVE, int), (NONPOSITIVE, negated)):
            chosen = [term for term, sign in zip(terms, signs, strict=True) if within(sign, side)]
            if chosen and len(terms) <= 4 and found & POSITIVE and found & NEGATIVE:
                part = total(self.ring, chosen)
                gap = self.sign(part**2 - (form - part) ** 2, depth)
                if within(gap, NONNEGATIVE):
                    found &= orient(POSITIVE if gap == POSITIVE else NONNEGATIVE)
        return found

    def learn(self, form: Form, sign: int, may_contradict: bool = False) -> None:
        """Record a sign that holds at every admissible point."""
        if may_contradict and len(form.terms) > 1 and not sign & self.sign(form):
            raise Contradiction("the assumptions contradict each other")
        rational, powers = self.single(form)
        if not sign & NULL:
            for base, _ in powers:
                self.polynomials.learn(base.polynomial, NONZERO)
        of_powers = self._sign_of_powers(powers)
        if of_powers == POSITIVE or (of_powers == NONZERO and not sign & NULL):
            self.polynomials.learn(rational, sign if of_powers == POSITIVE else NONZERO, may_contradict)

    def solve_for_an_atom(self, form: Form) -> None:
        """Use form == 0 to stand in for the newest atom in which it is linear."""
        rational = form.rational
        for atom in reversed(rational.numerator.atoms) if rational is not None else ():
            assert rational is not None
            coefficients = rational.coefficients(atom)
            if len(coefficients) == 2 and not self.polynomials.of(coefficients[1]) & NULL:
                value = self.replace(Form.of(-coefficients[0] / coefficients[1]), self.values)
                if atom not in self.values and atom not in value.atoms():
                    self.values[atom] = value
                    return
