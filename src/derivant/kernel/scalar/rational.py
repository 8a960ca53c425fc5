"""Rational functions over Q in atoms, on FLINT's polynomials, with every operation counted against a budget."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import compress
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from derivant.errors import LimitError
from derivant.notation import Expr

MAX_WORK = 2_000_000  # products of two monomials, in one attempt at a proof
MAX_DEGREE = 2_000
MAX_BITS = 200_000
MAX_ATOMS = 2_048
_ZERO = Fraction(0)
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
        self.context = fmpq_mpoly_ctx.get(("v", 8), "degrevlex")
        self.unit = self.context.constant(1)
        self.work = 0
        self._variables: dict[Atom, Rational] = {}
        self._constants: dict[tuple[int, int], Rational] = {}
        self._factored: dict[str, tuple[Fraction, list[tuple[Rational, int]]]] = {}

    def spend(self, work: int) -> None:
        self.work += work + _OVERHEAD
        if self.work > MAX_WORK:
            raise LimitError("the algebra is past the limit of work for one proof")

    def new_atom(self, tree: Expr, sign: int, integer: bool, kind: str, data: Any) -> Atom:
        if len(self.atoms) == self.context.nvars():
            if len(self.atoms) >= MAX_ATOMS:
                raise LimitError(f"a proof may involve {MAX_ATOMS} distinct quantities at most")
            self.context = fmpq_mpoly_ctx.get(("v", 2 * len(self.atoms)), "degrevlex")
            self.unit = self.context.constant(1)
        self.atoms.append(Atom(len(self.atoms), tree, sign, integer, kind, data))
        return self.atoms[-1]

    def variable(self, atom: Atom) -> Rational:
        if atom not in self._variables:
            made = self._variables[atom] = Rational(self, self.context.gen(atom.index), self.unit)
            made._atoms, made._monomials = [atom], [(Fraction(1), ((atom, 1),))]
        return self._variables[atom]

    def widened(self, polynomial: Any) -> Any:
        """In the present variables. FLINT's own projection is quadratic in their number."""
        if polynomial.is_one():
            return self.unit
        padding = (0,) * (self.context.nvars() - polynomial.context().nvars())
        return self.context.from_dict({degrees + padding: c for degrees, c in polynomial.terms()})

    def constant(self, value: int | Fraction) -> Rational:
        key = (value.numerator, value.denominator)
        if key not in self._constants:
            self._constants[key] = Rational(self, self.context.constant(fmpq(*key)), self.unit)
        return self._constants[key]

    def monomial(self, monomial: Monomial) -> Rational:
        product = self.unit
        for atom, degree in monomial:
            product = product * self.context.gen(atom.index) ** degree
        return Rational(self, product, self.unit)

    def _shared(self, irreducible: Any) -> Rational:
        """One object for each factor, which keeps its atoms and monomials, and is not factored again."""
        made = Rational(self, irreducible, self.unit)
        return self._factored.setdefault(made.key, (Fraction(1), [(made, 1)]))[1][0][0]

    def factor(self, polynomial: Rational) -> tuple[Fraction, list[tuple[Rational, int]]]:
        if polynomial.key not in self._factored:
            top = polynomial.parts()[0]
            self.spend(len(top) * (len(top) // 8 + 10) + int(top.total_degree()) ** 3 // 20 * (len(top) > 1))
            content, factors = top.factor()
            self._factored[polynomial.key] = _fraction(content), [(self._shared(f), k) for f, k in factors]
        return self._factored[polynomial.key]


class Rational:
    """A quotient of coprime polynomials with a monic denominator, so that equal functions have equal keys."""

    __slots__ = ("_atoms", "_bottom", "_factors", "_key", "_monomials", "_top", "ring")

    def __init__(self, ring: Ring, top: Any, bottom: Any) -> None:
        self.ring, self._top, self._bottom = ring, top, bottom
        self._key = ""
        self._monomials: list[tuple[Fraction, Monomial]] | None = None
        self._atoms: list[Atom] | None = None
        self._factors: tuple[Fraction, list[tuple[Rational, int]]] | None = None

    def parts(self) -> tuple[Any, Any]:
        """Both polynomials, in the ring as it is now: it grows as atoms are made."""
        if self._top.context() is not self.ring.context:
            self._top, self._bottom = self.ring.widened(self._top), self.ring.widened(self._bottom)
        return self._top, self._bottom

    @property
    def key(self) -> str:
        if not self._key:
            self._key = str(self._top) if self._bottom.is_one() else f"({self._top})/({self._bottom})"
        return self._key

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rational) and self.key == other.key

    def __bool__(self) -> bool:
        return not self._top.is_zero()

    def __len__(self) -> int:
        """The number of monomials in the numerator."""
        return len(self._top)

    @property
    def is_polynomial(self) -> bool:
        return bool(self._bottom.is_one())

    @property
    def is_one(self) -> bool:
        return bool(self._top.is_one() and self._bottom.is_one())

    @property
    def numerator(self) -> Rational:
        return self if self.is_polynomial else Rational(self.ring, self.parts()[0], self.ring.unit)

    @property
    def denominator(self) -> Rational:
        return self.ring.constant(1) if self.is_polynomial else Rational(self.ring, self.parts()[1], self.ring.unit)

    @property
    def value(self) -> Fraction | None:
        """The number, if it is one."""
        if not (self._top.is_constant() and self._bottom.is_one()):
            return None
        return self.leading if self else _ZERO

    @property
    def leading(self) -> Fraction:
        return _fraction(self._top.leading_coefficient())

    @property
    def atoms(self) -> list[Atom]:
        """Oldest first."""
        if self._atoms is None:
            atoms: list[Atom] = []
            for part in (self._top, self._bottom):
                if not part.is_constant():
                    atoms += compress(self.ring.atoms, part.degrees())
            self._atoms = atoms if self._bottom.is_one() else sorted(set(atoms), key=lambda atom: atom.index)
        return self._atoms

    def _reduced(self, top: Any, bottom: Any) -> Rational:
        if not bottom.is_one():
            self.ring.spend(len(top) * len(bottom))
            common = top.gcd(bottom)
            if not common.is_one():
                top, bottom = top / common, bottom / common
            if (lead := bottom.leading_coefficient()) != 1:
                top, bottom = top / lead, bottom / lead
        return Rational(self.ring, top, bottom)

    def __neg__(self) -> Rational:
        negative = Rational(self.ring, -self._top, self._bottom)
        negative._atoms = self._atoms
        return negative

    def __add__(self, other: Rational) -> Rational:
        (a, b), (c, d) = self.parts(), other.parts()
        if b == d:
            self.ring.spend((len(a) + len(c)) // 8)
            return self._reduced(a + c, b)
        self.ring.spend((len(a) + len(b)) * len(d) + len(c) * len(b))
        if b.is_one() or d.is_one():  # adding a polynomial cancels nothing
            return Rational(self.ring, a * d + c * b, b * d)
        common = b.gcd(d)
        b, d = b / common, d / common
        return self._reduced(a * d + c * b, b * d * common)

    def __sub__(self, other: Rational) -> Rational:
        return self + -other

    def __mul__(self, other: Rational) -> Rational:
        if self.is_one or other.is_one:  # the other factor keeps what it has worked out
            return other if self.is_one else self
        (a, b), (c, d) = self.parts(), other.parts()
        self.ring.spend(len(a) * len(c) + len(b) * len(d))
        if (b.is_one() and a.is_constant() and self) or (d.is_one() and c.is_constant() and other):
            return Rational(self.ring, a * c, b * d)  # a number cancels nothing
        return self._reduced(a * c, b * d)

    def __truediv__(self, other: Rational) -> Rational:
        return self * other**-1

    def __pow__(self, exponent: int) -> Rational:
        top, bottom = self.parts()
        if exponent < 0:
            lead = top.leading_coefficient()
            return Rational(self.ring, bottom / lead, top / lead) ** -exponent
        if exponent <= 1:
            return self if exponent else self.ring.constant(1)
        bits = max((c.height_bits() for c in top.coeffs() + bottom.coeffs()), default=0) - 1
        if exponent * max(top.total_degree(), bottom.total_degree()) > MAX_DEGREE or exponent * bits > MAX_BITS:
            raise LimitError(f"a power may reach degree {MAX_DEGREE} and {MAX_BITS} bits at most")
        if len(top) <= 1 and len(bottom) == 1:
            return Rational(self.ring, top**exponent, bottom**exponent)
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def scaled(self, factor: int | Fraction) -> Rational:
        return self * self.ring.constant(factor)

    def monomials(self) -> list[tuple[Fraction, Monomial]]:
        """Of the numerator, leading one first."""
        if self._monomials is None:
            atoms, top = self.atoms, self._top
            self.ring.spend(len(top) * (6 + len(self.ring.atoms) // 2))
            self._monomials = [
                (_fraction(c), tuple((atom, int(degrees[atom.index])) for atom in atoms if degrees[atom.index]))
                for degrees, c in top.terms()
            ]
        return self._monomials

    def coefficients(self, atom: Atom) -> list[Rational]:
        """Of the numerator as a polynomial in one atom, from degree 0 up."""
        rest, found = self.parts()[0], []
        variable = self.ring.context.gen(atom.index)
        while not rest.is_zero():
            self.ring.spend(len(rest))
            rest, remainder = divmod(rest, variable)
            found.append(Rational(self.ring, remainder, self.ring.unit))
        return found

    def divide(self, divisor: Rational) -> tuple[Rational, Rational]:
        """Quotient and remainder of the numerators."""
        top, bottom = self.parts()[0], divisor.parts()[0]
        self.ring.spend(len(top) * len(bottom))
        quotient, remainder = divmod(top, bottom)
        return Rational(self.ring, quotient, self.ring.unit), Rational(self.ring, remainder, self.ring.unit)

    def gcd(self, other: Rational) -> Rational:
        """Of the numerators."""
        self.ring.spend(len(self) * len(other))
        return Rational(self.ring, self.parts()[0].gcd(other.parts()[0]), self.ring.unit)

    def offset(self) -> Fraction:
        """The constant term of the polynomial part. Adding a number to the function adds that number to this."""
        if (value := self.value) is not None:
            return value
        top, bottom = self.parts()
        whole = top if bottom.is_one() else top // bottom
        if whole.is_zero() or any(whole.monomial(len(whole) - 1)):
            return _ZERO
        return _fraction(whole.coefficient(len(whole) - 1))

    def factors(self) -> tuple[Fraction, list[tuple[Rational, int]]]:
        """A number, and primitive irreducible polynomials with their multiplicities, negative below the bar."""
        if self.is_polynomial:
            return self.ring.factor(self)
        if self._factors is None:
            (content, factors), (divisor, divisors) = map(self.ring.factor, (self.numerator, self.denominator))
            self._factors = content / divisor, factors + [(factor, -k) for factor, k in divisors]
        return self._factors

    @property
    def is_integer(self) -> bool:
        """Whether it is a polynomial in integer atoms with integer coefficients."""
        whole = self.is_polynomial and all(coefficient.q == 1 for coefficient in self._top.coeffs())
        return whole and all(atom.integer for atom in self.atoms)


def _fraction(value: Any) -> Fraction:
    return _shared_fraction(int(value.p), int(value.q))


_shared_fraction = lru_cache(maxsize=1024)(Fraction)  # making one is slow, and the same few recur
