"""Rational functions over Q in atoms, with every operation counted against a budget."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from derivant.errors import LimitError
from derivant.kernel.scalar import quotients
from derivant.kernel.scalar.quotients import Operation, Quotient
from derivant.notation import Expr

MAX_WORK = 2_000_000  # products of two monomials, in one attempt at a proof
MAX_DEGREE = 2_000
MAX_BITS = 200_000
MAX_ATOMS = 2_048
_ONE = Fraction(1)
_OVERHEAD = 16  # what any operation costs in Python, in the same unit


@dataclass(eq=False)
class Atom:
    """A real quantity that polynomial arithmetic treats as a variable."""

    index: int
    tree: Expr  # what it stands for
    sign: int
    integer: bool
    kind: str
    data: Any  # by kind: the argument of a function, the word of a matrix product, the sum that it names


Monomial = tuple[tuple[Atom, int], ...]


class Ring:
    def __init__(self) -> None:
        self.atoms: list[Atom] = []
        self.context = quotients.in_variables(quotients.FEWEST_VARIABLES)
        self.work = 0
        self._shared: dict[Quotient, Rational] = {}
        self._factored: dict[str, tuple[Fraction, list[tuple[Rational, int]]]] = {}
        self.zero = self.constant(0)

    def spend(self, work: int) -> None:
        self.work += work + _OVERHEAD
        if self.work > MAX_WORK:
            raise LimitError("the algebra is past the limit of work for one proof")

    def new_atom(self, tree: Expr, sign: int, integer: bool, kind: str, data: Any) -> Atom:
        if len(self.atoms) == self.context.nvars():
            if len(self.atoms) >= MAX_ATOMS:
                raise LimitError(f"a proof may involve {MAX_ATOMS} distinct quantities at most")
            self.context = quotients.in_variables(2 * len(self.atoms))
        self.atoms.append(Atom(len(self.atoms), tree, sign, integer, kind, data))
        return self.atoms[-1]

    def of(self, quotient: Quotient) -> Rational:
        if (found := self._shared.get(quotient)) is None:
            found = Rational(self, quotient)
            if quotient.is_shared:
                self._shared[quotient] = found
        return found

    def variable(self, atom: Atom) -> Rational:
        return self.of(quotients.monomial(self.context, ((atom.index, 1),)))

    def constant(self, value: int | Fraction) -> Rational:
        return self.of(quotients.constant(self.context, *value.as_integer_ratio()))

    def monomial(self, monomial: Monomial) -> Rational:
        return self.of(quotients.monomial(self.context, tuple([(atom.index, k) for atom, k in monomial])))

    def _irreducible(self, factor: Quotient) -> Rational:
        """One object for each factor, which is not factored again."""
        return self._factored.setdefault(factor.key, (_ONE, [(self.of(factor), 1)]))[1][0][0]

    def factor(self, polynomial: Quotient) -> tuple[Fraction, list[tuple[Rational, int]]]:
        if polynomial.key not in self._factored:
            top = polynomial.top
            self.spend(len(top) * (len(top) // 8 + 10) + int(top.total_degree()) ** 3 // 20 * (len(top) > 1))
            content, factors = polynomial.factors
            self._factored[polynomial.key] = content, [(self._irreducible(f), k) for f, k in factors]
        return self._factored[polynomial.key]


class Rational:
    """A quotient whose variables are the atoms of a ring."""

    def __init__(self, ring: Ring, quotient: Quotient) -> None:
        self.ring, self._quotient, self.is_polynomial = ring, quotient, quotient.is_polynomial
        self.value = quotient.value  # the number, if it is one
        self.is_zero, self.is_one = quotient.size == 1, self.is_polynomial and quotient.top.is_one()
        self.form: Any = None  # itself as a normal form, once that is made
        self._monomials: list[tuple[Fraction, Monomial]] | None = None
        self._atoms: list[Atom] | None = None
        self._factors: tuple[Fraction, list[tuple[Rational, int]]] | None = None

    def _current(self) -> Quotient:
        """In the ring as it is now: it grows as atoms are made."""
        quotient, context = self._quotient, self.ring.context
        if quotient.context is not context:
            widen = quotients.widened
            found = quotients.remembered(widen, quotient, context) if quotient.is_shared else None
            self._quotient = found or widen(quotient, context, self.ring.spend)
        return self._quotient

    def _apply(self, operation: Operation, operand: Any = None) -> Rational:
        ring, own = self.ring, self._current()
        if own.is_shared:
            return ring.of(quotients.remembered(operation, own, operand))
        return ring.of(operation(own, operand, ring.spend))

    def _join(self, operation: Operation, other: Rational) -> Rational:
        ring, p, q = self.ring, self._quotient, other._quotient
        if not p.context is q.context is ring.context:
            p, q = self._current(), other._current()
        if p.is_shared and q.is_shared:
            ring.spend(p.size * q.size)
            return ring.of(quotients.remembered(operation, p, q))
        return ring.of(operation(p, q, ring.spend))

    @property
    def key(self) -> str:
        return self._quotient.key

    def __hash__(self) -> int:
        return hash(self._quotient.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rational) and self._quotient.key == other._quotient.key

    def __bool__(self) -> bool:
        return not self.is_zero

    def __len__(self) -> int:
        """The number of monomials in the numerator."""
        return len(self._quotient.top)

    @property
    def numerator(self) -> Rational:
        return self if self.is_polynomial else self._apply(quotients.part, True)

    @property
    def denominator(self) -> Rational:
        return self._apply(quotients.part, False)

    @property
    def leading(self) -> Fraction:
        return self._quotient.leading

    @property
    def degrees(self) -> tuple[int, int]:
        """The total degrees of the numerator and of the denominator."""
        return int(self._quotient.top.total_degree()), int(self._quotient.bottom.total_degree())

    @property
    def atoms(self) -> list[Atom]:
        """Oldest first."""
        if self._atoms is None:
            self._atoms = [*map(self.ring.atoms.__getitem__, self._quotient.variables)]
        return self._atoms

    def __neg__(self) -> Rational:
        return self._apply(quotients.negated)

    def __add__(self, other: Rational) -> Rational:
        return self._join(quotients.added, other)

    def __sub__(self, other: Rational) -> Rational:
        return self + -other

    def __mul__(self, other: Rational) -> Rational:
        return other if self.is_one else self if other.is_one else self._join(quotients.multiplied, other)

    def __truediv__(self, other: Rational) -> Rational:
        return self * other**-1

    def __pow__(self, exponent: int) -> Rational:
        if exponent < 0:
            return self._apply(quotients.inverted) ** -exponent
        if exponent <= 1:
            return self if exponent else self.ring.constant(1)
        if exponent * max(self.degrees) > MAX_DEGREE or exponent * (self._quotient.bits - 1) > MAX_BITS:
            raise LimitError(f"a power may reach degree {MAX_DEGREE} and {MAX_BITS} bits at most")
        if self._quotient.size <= 2:
            return self._apply(quotients.raised, exponent)
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def scaled(self, factor: int | Fraction) -> Rational:
        return self * self.ring.constant(factor)

    def monomials(self) -> list[tuple[Fraction, Monomial]]:
        """Of the numerator, leading one first."""
        if self._monomials is None:
            atoms = self.ring.atoms
            self.ring.spend(len(self) * (6 + len(atoms) // 16))
            self._monomials = [(c, tuple([(atoms[i], k) for i, k in term])) for c, term in self._quotient.terms]
        return self._monomials

    def coefficients(self, atom: Atom) -> list[Rational]:
        """Of the numerator as a polynomial in one atom, from degree 0 up."""
        rest, found, variable = self.numerator, [], self.ring.variable(atom)
        while not rest.is_zero:
            rest, remainder = rest.divide(variable)
            found.append(remainder)
        return found

    def divide(self, divisor: Rational) -> tuple[Rational, Rational]:
        """Quotient and remainder of the numerators."""
        return self._join(quotients.whole_part, divisor), self._join(quotients.remainder, divisor)

    def gcd(self, other: Rational) -> Rational:
        """Of the numerators."""
        return self._join(quotients.common_factor, other)

    def offset(self) -> Fraction:
        """The constant term of the polynomial part. Adding a number to the function adds that number to this."""
        return self._quotient.offset

    def factors(self) -> tuple[Fraction, list[tuple[Rational, int]]]:
        """A number, and primitive irreducible polynomials with their multiplicities, negative below the bar."""
        if self._factors is None:
            if self.is_polynomial:
                self._factors = self.ring.factor(self._current())
            else:
                (content, factors), (divisor, divisors) = self.numerator.factors(), self.denominator.factors()
                self._factors = content / divisor, factors + [(factor, -k) for factor, k in divisors]
        return self._factors

    @property
    def is_integer(self) -> bool:
        """Whether it is a polynomial in integer atoms with integer coefficients."""
        return self._quotient.has_whole_coefficients and all(atom.integer for atom in self.atoms)
