"""How a form behaves at an end of its variable's range: limits, and the comparison test for divergence."""

from __future__ import annotations

from dataclasses import dataclass
from math import factorial

from derivant.kernel.attempt import Attempt
from derivant.kernel.outcome import NEGATIVE, NULL, POSITIVE, Unproved
from derivant.kernel.scalar.forms import Base, Form, ordered
from derivant.kernel.scalar.rational import Atom, Rational
from derivant.notation import INFINITY, MINUS_INFINITY, Expr, ops


@dataclass(slots=True)
class Growth:
    """(coefficient + o(1)) * exp(exponent) * t**power * log(t)**logs, as t grows without bound.

    Here t is |x| at an infinite end, and 1/|x - end| at a finite one. The coefficient may be zero.
    """

    coefficient: Form
    exponent: Form
    power: Form
    logs: Form

    def __mul__(self, other: Growth) -> Growth:
        scale = (self.exponent + other.exponent, self.power + other.power, self.logs + other.logs)
        return Growth(self.coefficient * other.coefficient, *scale)

    def raised(self, k: Form, coefficient: Form) -> Growth:
        return Growth(coefficient, self.exponent * k, self.power * k, self.logs * k)


class Approach:
    """The variable tends to `end`, from above if `side` is 1 and from below if it is -1."""

    def __init__(self, attempt: Attempt, variable: Expr, end: Expr, side: int) -> None:
        self.attempt, self.algebra, self.variable, self.side = attempt, attempt.algebra, variable, side
        self.end = None if end in (INFINITY, MINUS_INFINITY) else attempt.scalar(end)
        self._end_tree = end

    def limit(self, form: Form) -> Form | int:
        """A form, or the sign of an infinite limit."""
        if not form.mentions(self.variable.name):
            return form
        limits = [self._limit_of(self.growth(term)) for term in form.summands()]
        if all(isinstance(limit, Form) for limit in limits):
            return sum(limits, self.algebra.zero)
        return self._limit_of(self.growth(form))

    def diverges(self, form: Form, discrete: bool) -> bool:
        """Whether an integral or series of this form diverges at this end."""
        algebra = self.algebra
        alternates = len(form.terms) == 1 and any(base.kind == "sign" for powers in form.terms for base, _ in powers)
        growth = self.growth(algebra.power(form, algebra.one) if alternates else form)
        if algebra.sign(growth.coefficient) & NULL:
            return False
        if alternates:  # the terms of a convergent series tend to 0
            return discrete and self._trend(growth)[0] >= 0
        # The borderline is 1/(t log t) at infinity, and t/log t at a finite end.
        borderline = Growth(algebra.one, algebra.zero, algebra.constant(1 if self.end is None else -1), algebra.one)
        return self._trend(growth * borderline)[0] >= 0

    def _unknown(self, needs: Expr | None = None) -> Unproved:
        return Unproved(f"the behaviour as {self.variable} tends to {self._end_tree} is not settled", needs)

    def _strict_sign(self, form: Form, hoped: type[ops.Order] = ops.Less) -> int:
        sign = self.algebra.sign(form)
        if sign not in (POSITIVE, NEGATIVE):
            raise self._unknown(hoped(form.tree(), 0))
        return 1 if sign == POSITIVE else -1

    def _trend(self, growth: Growth) -> tuple[int, Form]:
        """Whether the scale tends to 0 (-1) or to infinity (1); or 0, with the constant that it tends to."""
        algebra, factor = self.algebra, self.algebra.one
        if growth.exponent:
            inner = self.growth(growth.exponent)
            trend, constant = self._trend(inner)
            if trend > 0:  # the exponential decides only if its exponent outgrows log t
                if self._trend(inner * Growth(algebra.one, algebra.zero, algebra.zero, -algebra.one))[0] <= 0:
                    raise self._unknown()
                return self._strict_sign(inner.coefficient), factor
            factor = algebra.exp(inner.coefficient * constant) if trend == 0 else factor
        for order in (growth.power, growth.logs):
            if not algebra.is_zero(order):
                return self._strict_sign(order), factor
        return 0, factor

    def _limit_of(self, growth: Growth) -> Form | int:
        trend, constant = self._trend(growth)
        if trend > 0:
            return self._strict_sign(growth.coefficient, ops.Greater)
        return growth.coefficient * constant if trend == 0 else self.algebra.zero

    def _constant(self, form: Form) -> Growth:
        return Growth(form, self.algebra.zero, self.algebra.zero, self.algebra.zero)

    def _largest(self, growths: list[Growth]) -> Growth:
        best = growths[0]
        for growth in growths[1:]:
            trend, ratio = self._trend(growth * best.raised(-self.algebra.one, self.algebra.one))
            if trend == 0:
                best = Growth(best.coefficient + growth.coefficient * ratio, best.exponent, best.power, best.logs)
            elif trend > 0:
                best = growth
        return best

    def _power(self, growth: Growth, exponent: Form, of_magnitude: bool) -> Growth:
        algebra, c = self.algebra, growth.coefficient
        is_positive_number = (exponent.value or 0) > 0
        if algebra.sign(c) & NULL and not is_positive_number:
            raise self._unknown(ops.Unequal(c.tree(), 0))
        if not c:
            return growth.raised(exponent, c)
        if of_magnitude:
            return growth.raised(exponent, algebra.power(c, exponent))
        k = int(exponent.value or 0)
        return growth.raised(exponent, c**k if k > 0 else algebra.inverse(c) ** -k)

    def growth(self, form: Form) -> Growth:
        algebra, name = self.algebra, self.variable.name
        if not form.mentions(name):
            return self._constant(form)
        growths = []
        for powers, rational in form.terms.items():
            growth = self._polynomial(rational.numerator)
            growth = growth * self._power(self._polynomial(rational.denominator), -algebra.one, of_magnitude=False)
            for base, exponent in ordered(powers):
                growth = growth * self._of_power(base, exponent)
            growths.append(growth)
        return self._largest(growths)

    def _of_power(self, base: Base, exponent: Form) -> Growth:
        algebra, name = self.algebra, self.variable.name
        whole = Form.of(algebra.ring.constant(1), frozenset({(base, exponent)}))
        if not whole.mentions(name):
            return self._constant(whole)
        if base.kind == "sign":
            raise self._unknown()
        if exponent.mentions(name):
            return Growth(algebra.one, algebra.log(whole), algebra.zero, algebra.zero)
        return self._power(self._polynomial(base.polynomial), exponent, of_magnitude=True)

    def _polynomial(self, polynomial: Rational) -> Growth:
        algebra = self.algebra
        moving = [atom for atom in polynomial.atoms if self.variable.name in atom.tree.free]
        if not moving:
            return self._constant(Form.of(polynomial))
        atom = next((atom for atom in moving if atom.tree is not self.variable), moving[0])
        coefficients = polynomial.coefficients(atom)
        if atom.tree is not self.variable:
            growth = self._atom(atom)
            terms = [(c, growth.raised(algebra.constant(k), growth.coefficient**k)) for k, c in enumerate(coefficients)]
            return self._largest([self._polynomial(c) * power for c, power in terms if c])
        forms, order = [Form.of(c) for c in coefficients], 0
        if self.end is None:
            degree = len(forms) - 1
            return Growth(forms[-1] * (-self.side) ** degree, algebra.zero, algebra.constant(degree), algebra.zero)
        while True:  # divide by x - end for as long as that leaves no remainder
            for k in range(len(forms) - 2, -1, -1):
                forms[k] = forms[k] + forms[k + 1] * self.end
            if len(forms) == 1 or not algebra.is_zero(forms[0]):
                return Growth(forms[0] * self.side**order, algebra.zero, algebra.constant(-order), algebra.zero)
            forms, order = forms[1:], order + 1

    def _atom(self, atom: Atom) -> Growth:
        algebra, call = self.algebra, atom.tree
        if atom.kind == "sum":
            return self.growth(atom.data)
        if atom.kind == "log":
            inner = self._polynomial(atom.data.polynomial)
            if algebra.sign(inner.coefficient) & NULL:
                raise self._unknown(ops.Unequal(inner.coefficient.tree(), 0))
            trend, constant = self._trend(inner)
            if trend == 0:
                return self._constant(algebra.log(inner.coefficient * constant))
            if inner.exponent and self._trend(Growth(algebra.one, inner.exponent, algebra.zero, algebra.zero))[0]:
                return self.growth(inner.exponent)
            if inner.logs:
                raise self._unknown()
            return Growth(inner.power, algebra.zero, algebra.zero, algebra.one)
        if atom.kind == "polygamma" and (order := int(atom.data[0].value)) and self.limit(atom.data[1]) == 1:
            size = self._power(self.growth(atom.data[1]), algebra.constant(-order), of_magnitude=False)
            return self._constant(algebra.constant((-1) ** (order + 1) * factorial(order - 1))) * size
        if isinstance(call, (ops.Sin, ops.Cos)) or (isinstance(call, ops.Function) and call.is_odd_increasing):
            limit = self.limit(atom.data[0])
            if isinstance(limit, Form):  # the function is continuous
                return self._constant(self.attempt.scalar(type(call)(limit.tree())))
            if not call.is_odd_increasing:
                return Growth(algebra.zero, algebra.zero, algebra.zero, algebra.one)  # bounded, so it is o(log t)
            if (supremum := call.supremum()) is not None:
                return self._constant(self.attempt.scalar(supremum) * limit)
        raise self._unknown()
