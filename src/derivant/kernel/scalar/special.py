"""The Gamma function and its relatives, and the trigonometric functions, on normal forms."""

from __future__ import annotations

from fractions import Fraction
from itertools import combinations
from math import factorial

from flint import fmpq

from derivant.kernel.outcome import ANY, NEGATIVE, NONNEGATIVE, NONZERO, NULL, POSITIVE, Unproved
from derivant.kernel.scalar.algebra import Algebra
from derivant.kernel.scalar.forms import NO_POWERS, Form
from derivant.kernel.scalar.rational import Atom
from derivant.notation import Expr, ops

MAX_SHIFT = 64
MAX_FACTORIAL = 5_000
MAX_BESSEL_SHIFT = 12
MAX_COMPARED = 3
HALF = Fraction(1, 2)


def _rises(call: Expr) -> bool:
    return isinstance(call, ops.Function) and call.is_odd_increasing and not call.domain()


class SpecialFunctions:
    """Callers establish that no argument is a pole.

    Arguments that differ by whole numbers are all written through the first one met. That one is no pole either,
    so the recurrence between them never passes through one, as Γ(k + 1) = kΓ(k) would at k = 0.
    """

    def __init__(self, algebra: Algebra) -> None:
        self.algebra = algebra
        self.duplicating = False
        self._anchors: dict[Form, Form] = {}
        self._orders: dict[Form, Form] = {}

    def _class_of(self, argument: Form) -> Form:
        rational = argument.terms.get(NO_POWERS)
        return argument - (rational.offset() // 1 if rational is not None else 0)

    def _anchor(self, argument: Form, numeric_reach: int = MAX_FACTORIAL) -> tuple[Form, int]:
        """The first argument of this class, and how far above it this one is."""
        if (value := argument.value) is not None:
            anchor, reach = (
                self.algebra.constant(value % 1 or 1),
                numeric_reach if value.denominator == 1 else min(numeric_reach, 8 * MAX_SHIFT),
            )
        else:
            anchor, reach = self._anchors.setdefault(self._class_of(argument), argument), MAX_SHIFT
        shift = (argument - anchor).value
        return (anchor, int(shift)) if shift is not None and abs(shift) <= reach else (argument, 0)

    def can_duplicate(self) -> bool:
        return any(self._halves(anchor) for anchor in self._anchors.values())

    def _halves(self, argument: Form) -> bool:
        halves = (self._class_of((argument + k) * HALF) for k in (0, 1))
        return argument.value is None and any(half in self._anchors for half in halves)

    def gamma(self, argument: Form) -> Form:
        algebra = self.algebra
        if self.duplicating and self._halves(argument):  # Legendre: Γ(z) = 2^(z-1) Γ(z/2) Γ((z+1)/2) / √π
            scale = algebra.power(algebra.constant(2), argument - 1) * algebra.power(
                algebra.pi, algebra.constant(-HALF)
            )
            return scale * self.gamma(argument * HALF) * self.gamma((argument + 1) * HALF)
        for atom in argument.atoms():  # Γ(z + δ) = Γ(z) z^δ, since δ is 0 or 1
            rest = argument - algebra.form_of(atom) if atom.kind == "delta" else None
            if rest is not None and atom not in rest.atoms() and algebra.sign(rest) == POSITIVE:
                return self.gamma(rest) * algebra.power(rest, argument - rest)
        anchor, shift = self._anchor(argument)
        if anchor.value == 1:
            return algebra.constant(factorial(shift))
        if anchor.value == HALF:
            value = algebra.power(algebra.pi, algebra.constant(HALF))
        else:
            sign = POSITIVE if algebra.sign(anchor) == POSITIVE else NONZERO
            value = algebra.atom("gamma", anchor, lambda: ops.Gamma(anchor.tree()), sign)
        for k in range(min(shift, 0), max(shift, 0)):
            value = value * (anchor + k if shift > 0 else algebra.inverse(anchor + k))
        return value

    def reciprocal_gamma(self, argument: Form) -> Form | None:
        """1/Γ is entire, and 1/Γ(z) = z/Γ(z + 1) everywhere, so it is enough that z + k > 0 for a small k."""
        factor = self.algebra.one
        for k in range(4):
            if self.algebra.sign(argument + k) == POSITIVE:
                return factor * self.algebra.inverse(self.gamma(argument + k))
            factor = factor * (argument + k)
        return None

    def binomial(self, n: Form, k: Form) -> Form:
        algebra = self.algebra
        finite = algebra.sign(n + 1) == POSITIVE
        for count in (k.value, (n - k).value if finite else None):
            if count is not None and count.denominator == 1 and 0 <= count <= MAX_SHIFT:
                value = algebra.one
                for j in range(int(count)):
                    value = value * (n - j) * Fraction(1, j + 1)
                return value
        if not finite:
            raise Unproved("the upper argument of a binomial coefficient may be a pole", ops.Greater(n.tree(), -1))
        first, second = self.reciprocal_gamma(k + 1), self.reciprocal_gamma(n - k + 1)
        if first is None or second is None:
            return self.opaque(ops.Binomial, n, k)
        return self.gamma(n + 1) * first * second

    def polygamma(self, order: int, argument: Form) -> Form:
        algebra = self.algebra
        log_two = algebra.log(algebra.constant(2)) if order == 0 else algebra.zero
        if self.duplicating and self._halves(argument):
            halves = self.polygamma(order, argument * HALF) + self.polygamma(order, (argument + 1) * HALF)
            return halves * Fraction(1, 2 << order) + log_two
        anchor, shift = self._anchor(argument, MAX_SHIFT)
        value: Form
        if anchor.value == HALF:
            value = self.polygamma(order, algebra.one) * (2 ** (order + 1) - 1) - log_two * 2
        elif anchor.value == 1 and order % 2:  # order! ζ(order + 1), by Euler's formula
            bernoulli = abs(fmpq.bernoulli(order + 1))
            value = algebra.pi ** (order + 1) * Fraction(int(bernoulli.p) * 2**order, int(bernoulli.q) * (order + 1))
        elif anchor.value == 1 and order:
            value = self.opaque(ops.Zeta, algebra.constant(order + 1), sign=POSITIVE) * -factorial(order)
        elif anchor.value == 1:
            value = -self.opaque(ops.EulerGamma, sign=POSITIVE)
        else:
            sign = (POSITIVE if order % 2 else NEGATIVE) if order and algebra.sign(anchor) == POSITIVE else ANY
            data = (algebra.constant(order), anchor)
            value = algebra.atom("polygamma", data, lambda: ops.Polygamma(order, anchor.tree()), sign)
        for k in range(min(shift, 0), max(shift, 0)):
            step = algebra.inverse(anchor + k) ** (order + 1) * ((-1) ** order * factorial(order))
            value = value + (step if shift > 0 else -step)
        return value

    def bessel(self, function: type[ops.Bessel], order: Form, x: Form) -> Form:
        """K is even in its order, as I is at whole orders. Orders whole steps apart are written through two."""
        algebra, is_k, value = self.algebra, function is ops.BesselK, order.value
        if value is None:
            is_flipped = self._class_of(order) not in self._orders and self._class_of(-order) in self._orders
            order = -order if is_flipped and (is_k or order.is_integer) else order
            anchor = self._orders.setdefault(self._class_of(order), order)
        else:
            order = -order if (is_k and value % 1 > HALF) or (value.denominator == 1 and value < 0) else order
            anchor = algebra.constant((order.value or 0) % 1)
        if not x and value is not None:  # only I has a value there, at whole orders
            return algebra.zero if value else algebra.one

        def atom(at: Form) -> Form:
            is_positive = is_k or not at or algebra.sign(x) == algebra.sign(at + 1) == POSITIVE
            return self.opaque(function, at, x, sign=POSITIVE if is_positive else ANY)

        shift = int((order - anchor).value or 0)
        if is_k and anchor.value == HALF and abs(shift) <= MAX_BESSEL_SHIFT:
            low = algebra.power(algebra.pi * algebra.inverse(x * 2), algebra.constant(HALF)) * algebra.exp(-x)
            high = low * (algebra.inverse(x) + 1)
        elif shift in (0, 1) or abs(shift) > MAX_BESSEL_SHIFT or algebra.sign(x) & NULL:
            return atom(order)
        else:
            low, high = atom(anchor), atom(anchor + 1)
        step = algebra.inverse(x) * (-2 * function.side)  # f(p + 1) = f(p - 1) + step*p*f(p)
        for k in range(shift):
            low, high = high, low + step * (anchor + k + 1) * high
        for k in range(-shift):
            low, high = high - step * (anchor - k) * low, low
        return low

    def cos_sin(self, argument: Form) -> tuple[Form, Form]:
        """By the addition formulas down to single terms. cos**2 + sin**2 = 1 is left to `reduce_squares`."""
        algebra = self.algebra
        quarter_turns = (argument * algebra.pi**-1 * 2).value
        if quarter_turns is not None and quarter_turns.denominator == 1:
            cos, sin = ((1, 0), (0, 1), (-1, 0), (0, -1))[int(quarter_turns) % 4]
            return algebra.constant(cos), algebra.constant(sin)
        if (rational := argument.rational) is not None and rational.is_polynomial and len(rational) <= 4:
            coefficient, monomial = rational.monomials()[0]
            splits = coefficient.denominator == 1 and abs(coefficient) <= 8
            first = Form.of(algebra.ring.monomial(monomial)) * (
                coefficient / abs(coefficient) if splits else coefficient
            )
            if first != argument:
                (c, s), (d, t) = self.cos_sin(first), self.cos_sin(argument - first)
                return c * d - s * t, s * d + c * t
        for atom in argument.atoms():
            if atom.kind in ("atan", "asin") and algebra.form_of(atom) in (argument, -argument):
                [u], half = atom.data, algebra.constant(HALF)
                u = u if argument == algebra.form_of(atom) else -u
                if atom.kind == "atan":
                    return (adjacent := algebra.power(u * u + 1, -half)), adjacent * u
                if algebra.sign(square := -u * u + 1) == POSITIVE:
                    return algebra.power(square, half), u
        if self.prefers_negative(ops.Cos, argument):
            return self.opaque(ops.Cos, -argument), -self.opaque(ops.Sin, -argument)
        new = not self.has_met(ops.Cos, argument)
        pair = self.opaque(ops.Cos, argument), self.opaque(ops.Sin, argument)
        for value in pair if new else ():
            algebra.learn(value + 1, NONNEGATIVE)
            algebra.learn(-value + 1, NONNEGATIVE)
        for value, angle in zip(pair, (argument + algebra.pi * HALF, argument), strict=True) if new else ():
            if algebra.sign(algebra.pi - angle) == algebra.sign(angle) == POSITIVE:  # each is sin(angle)
                algebra.learn(value, POSITIVE)
        return pair

    def reduce_squares(self, form: Form) -> Form:
        """Put 1 - cos**2 for sin**2 in the numerators."""
        sines: list[Atom] = [atom for atom in dict.fromkeys(form.atoms()) if atom.kind == "sin"]
        for sine in sines:
            square = -(self.opaque(ops.Cos, *sine.data) ** 2) + 1
            reduced = self.algebra.zero
            for powers, rational in form.terms.items():
                for k, coefficient in enumerate(rational.coefficients(sine)):
                    term = Form.of(coefficient / rational.denominator, powers) * square ** (k // 2)
                    reduced = reduced + (term * self.algebra.form_of(sine) if k % 2 else term)
            form = reduced
        return form

    def learn_order(self, form: Form) -> None:
        """Of an odd function that rises along the whole line, its values in the form are ordered as its arguments."""
        algebra = self.algebra
        calls = [atom for atom in dict.fromkeys(form.atoms()) if _rises(atom.tree)]
        for first, second in combinations(calls[:MAX_COMPARED], 2):
            for side in (1, -1) if first.kind == second.kind else ():
                if (sign := algebra.sign(first.data[0] - second.data[0] * side)) != ANY:
                    algebra.learn(algebra.form_of(first) - algebra.form_of(second) * side, sign)

    def has_met(self, function: type[Expr], *arguments: Form) -> bool:
        return self.algebra.find(function.spelling, arguments) is not None

    def prefers_negative(self, function: type[Expr], argument: Form) -> bool:
        """Of u and -u, the one that already has an atom; failing that, the one that starts with a plus."""
        starts_with_minus = next(iter(argument.terms.values())).leading < 0
        return not self.has_met(function, argument) and (starts_with_minus or self.has_met(function, -argument))

    def opaque(self, function: type[Expr], *arguments: Form, sign: int = ANY, integer: bool = False) -> Form:
        """The function's value as an atom, whose kind is its spelling."""
        return self.algebra.atom(
            function.spelling, arguments, lambda: function(*(u.tree() for u in arguments)), sign, integer
        )
