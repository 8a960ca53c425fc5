"""A term of an integrand, taken apart with respect to its variable."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import NONPOSITIVE, NULL, POSITIVE, within
from derivant.kernel.scalar.algebra import Algebra
from derivant.kernel.scalar.forms import Form, ordered, total
from derivant.kernel.scalar.linear import separate
from derivant.kernel.scalar.rational import Atom
from derivant.notation import Expr, ops, walk
from derivant.notation.rewrite import substitute


@dataclass(frozen=True)
class Anatomy:
    """The term is a constant times these bases to their exponents, times exp(exponent)."""

    bases: dict[Form, Form]
    exponent: Form


class Variable:
    """Normal forms as functions of one symbol."""

    def __init__(self, normaliser: Normaliser, symbol: Expr) -> None:
        self.normaliser, self.algebra, self.symbol = normaliser, normaliser.algebra, symbol

    @property
    def form(self) -> Form:
        return self.normaliser.scalar(self.symbol)

    def moves(self, atom: Atom) -> bool:
        return self.symbol.name in atom.tree.free

    def within(self, form: Form) -> bool:
        return form.mentions(self.symbol.name)

    def derivative(self, form: Form) -> Form:
        return (
            self.normaliser.scalar(ops.Derivative(form.tree(), self.symbol)) if self.within(form) else self.algebra.zero
        )

    def parts(self, form: Form) -> dict[Form, Form]:
        """Each varying monomial, with its constant coefficient."""
        return {part.form: coefficient for part, coefficient in separate(form, self.moves).items()}

    def varying(self, form: Form) -> Form:
        """The form without its constant term."""
        return total(self.algebra.ring, (c * part for part, c in self.parts(form).items() if self.within(part)))

    def monomials(self, form: Form, *generators: Form) -> dict[tuple[int, ...], Form] | None:
        """The coefficients by degree, if the form is a polynomial in these atoms and otherwise constant."""
        atoms = [next(generator.atoms()) for generator in generators]
        found = {}
        for part, coefficient in separate(form, self.moves).items():
            degrees = dict(part.monomial)
            if part.powers or part.denominator.value is None or any(atom not in atoms for atom in degrees):
                return None
            found[tuple(degrees.get(atom, 0) for atom in atoms)] = coefficient * (1 / part.denominator.value)
        return found

    def polynomial(self, form: Form) -> list[Form] | None:
        """The coefficients from degree 0 up."""
        found = self.monomials(form, self.form)
        if found is None:
            return None
        return [found.get((k,), self.algebra.zero) for k in range(max((k for (k,) in found), default=0) + 1)]

    def is_rational(self, form: Form) -> bool:
        """Whether it is a ratio of polynomials in the variable."""
        return all(self.is_arithmetic(part) for part in walk(form.tree()) if self.symbol.name in part.free)

    @staticmethod
    def is_arithmetic(part: Expr) -> bool:
        if isinstance(part, ops.Pow):
            return (exponent := ops.rational(part.exponent)) is not None and exponent.denominator == 1
        return isinstance(part, ops.Symbol | ops.Add | ops.Neg | ops.Mul | ops.Div)

    def anatomy(self, term: Form) -> Anatomy:
        algebra = self.algebra
        [(powers, rational)] = term.terms.items()
        bases, exponent = {}, algebra.zero
        for base, power in ordered(powers):
            if any(map(self.moves, base.polynomial.atoms)):
                bases[Form.of(base.polynomial)] = power
            elif self.within(power) and base.kind != "sign":
                exponent = exponent + algebra.log(Form.of(algebra.ring.constant(1), frozenset({(base, power)})))
        for factor, multiplicity in rational.factors()[1]:
            if any(map(self.moves, factor.atoms)):
                key = Form.of(-factor) if Form.of(-factor) in bases else Form.of(factor)
                bases[key] = bases.get(key, algebra.zero) + multiplicity
        return Anatomy(bases, self.varying(exponent))

    def written_out(self, base: Form) -> Form:
        atom = next(base.atoms())
        return (
            atom.data
            if atom.kind == "sum" and base in (self.algebra.form_of(atom), -self.algebra.form_of(atom))
            else base
        )

    def degree(self, part: Form) -> Form | None:
        """The p for which this part is x**p."""
        anatomy = self.anatomy(part)
        return anatomy.bases.get(self.form) if len(anatomy.bases) == 1 and not anatomy.exponent else None

    def binomial(self, form: Form) -> tuple[Form, Form, Form] | None:
        """c, d and p, where the form is a power of x times c + d*x**p."""
        parts = list(self.parts(form).items())
        powers = [self.degree(part) if self.within(part) else self.algebra.zero for part, _ in parts]
        if len(parts) != 2 or powers[0] is None or powers[1] is None:
            return None
        (_, c), (_, d), power = *parts, powers[1] - powers[0]
        return (d, c, -power) if within(self.algebra.sign(power), NONPOSITIVE) else (c, d, power)

    def ratio(self, top: Form, bottom: Form) -> Form:
        """For a divisor that is not zero."""
        return top * self.algebra.inverse(bottom)

    def power(self, base: Form, exponent: Form) -> Form:
        """One of an anatomy's factors."""
        if exponent.value is not None and exponent.value.denominator == 1:
            return base ** int(exponent.value)
        return self.algebra.power(base, exponent)

    def at(self, form: Form, point: Form) -> Form:
        return self.normaliser.scalar(substitute(form.tree(), {self.symbol.name: point.tree()}))

    def root(self, linear: Form) -> Form | None:
        """Where a polynomial of degree 1 vanishes, if its slope is known not to."""
        coefficients = self.polynomial(linear)
        if coefficients is None or len(coefficients) != 2 or not self.is_nonzero(coefficients[1]):
            return None
        return -self.ratio(*coefficients)

    def is_nonzero(self, form: Form) -> bool:
        return not self.algebra.sign(form) & NULL


def square_root(algebra: Algebra, form: Form) -> Form | None:
    """One of the two roots, with no absolute value in it, if the form is a square times what is positive."""
    root = algebra.one
    for factor, k in algebra.single(form)[0].factors()[1] if form else ():
        root = root * Form.of(factor) ** int(k / 2)
    rest = form * root**-2
    return root * algebra.power(rest, algebra.constant(Fraction(1, 2))) if algebra.sign(rest) == POSITIVE else None
