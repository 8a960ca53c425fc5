"""How a form behaves at an end of its variable's range: limits, and the comparison test for divergence."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from math import factorial

from derivant.kernel.attempt import Attempt
from derivant.kernel.outcome import NEGATIVE, NULL, POSITIVE, Unproved
from derivant.kernel.scalar.forms import Base, Form, ordered
from derivant.kernel.scalar.linear import separate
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


def _shifted(coefficients: list[Form], point: Form) -> list[Form]:
    """A polynomial's coefficients about a point, by Horner's scheme."""
    shifted = list(coefficients)
    for done in range(len(shifted) - 1 if point else 0):
        for k in range(len(shifted) - 2, done - 1, -1):
            shifted[k] = shifted[k] + shifted[k + 1] * point
    return shifted


class Approach:
    """The variable tends to `end`, from above if `side` is 1 and from below if it is -1."""

    def __init__(self, attempt: Attempt, variable: Expr, end: Expr, side: int) -> None:
        self.attempt, self.algebra, self.variable, self.side = attempt, attempt.algebra, variable, side
        self.end = None if end in (INFINITY, MINUS_INFINITY) else attempt.scalar(end)
        self._end_tree = end
        if end.has(ops.Extreme):  # its sign shows only in the way that it is written
            attempt.sign(end)
        self._needs: Expr | None = None  # a fact for want of which a function was taken only as bounded

    def limit(self, form: Form) -> Form | int:
        """A form, or the sign of an infinite limit."""
        if not form.mentions(self.variable.name):
            return form
        form = self._with_logs_cancelled(form)
        limits = [self._limit_of(self.growth(term)) for term in form.summands()]
        if all(isinstance(limit, Form) for limit in limits):
            return sum(limits, self.algebra.zero)
        return self._limit_of(self.growth(form))

    def _with_logs_cancelled(self, form: Form) -> Form:
        """The logarithm of (c + o(1))*t**k is k*log(t) + log(c) + o(1). If the k add up to 0, only the log(c) stay."""
        algebra, name = self.algebra, self.variable.name
        if len({atom for atom in form.atoms() if atom.kind == "log" and name in atom.tree.free}) < 2:
            return form
        order, rest = algebra.zero, form
        for part, weight in separate(form, lambda atom: name in atom.tree.free).items():
            if part.atoms and len(part.atoms) == 1 and part.atoms[0].kind == "log":
                inner = self._polynomial(part.atoms[0].data.polynomial)
                if not (inner.exponent or inner.logs or algebra.sign(inner.coefficient) & NULL):
                    weight = weight * part.form * algebra.form_of(part.atoms[0]) ** -1
                    order += weight * inner.power
                    rest += weight * (algebra.log(inner.coefficient) - algebra.form_of(part.atoms[0]))
        return rest if algebra.is_zero(order) else form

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
        return Unproved(
            f"the behaviour as {self.variable} tends to {self._end_tree} is not settled", self._needs or needs
        )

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
        forms = [Form.of(c) for c in polynomial.coefficients(atom)]
        if atom.tree is not self.variable:
            growth = self._atom(atom)
            found = self._in_powers_of(growth, forms)
            if not found.coefficient and not (growth.exponent or growth.power or growth.logs):
                with suppress(Unproved):  # the leading terms cancel, so expand about the atom's limit
                    return self._in_powers_of(self._deviation(atom), _shifted(forms, growth.coefficient))
            return found
        if self.end is None:
            degree = len(forms) - 1
            return Growth(forms[-1] * (-self.side) ** degree, algebra.zero, algebra.constant(degree), algebra.zero)
        forms = _shifted(forms, self.end)
        order = next((k for k, form in enumerate(forms) if not algebra.is_zero(form)), len(forms) - 1)
        return Growth(forms[order] * self.side**order, algebra.zero, algebra.constant(-order), algebra.zero)

    def _in_powers_of(self, growth: Growth, coefficients: list[Form]) -> Growth:
        powers = (growth.raised(self.algebra.constant(k), growth.coefficient**k) for k in range(len(coefficients)))
        return self._largest([self.growth(c) * power for c, power in zip(coefficients, powers, strict=True) if c])

    def _deviation(self, atom: Atom) -> Growth:
        """Of a function's value from its limit: by its slope at a finite point, and by its tail at an infinite one."""
        call = atom.tree
        if not isinstance(call, ops.Function) or atom.kind == "log" or call.domain() or call.arity != 1:
            raise self._unknown()
        limit = self.limit(atom.data[0])
        with self.attempt.tentatively():
            if isinstance(limit, Form) and (slope := type(call)(limit.tree()).slope()) is not None:
                return self._constant(self.attempt.scalar(slope)) * self.growth(atom.data[0] - limit)
            if not isinstance(limit, Form) and (tail := call.tail()) is not None:
                inverse = self._power(self.growth(atom.data[0]), -self.algebra.one, of_magnitude=False)
                return self.growth(self.attempt.scalar(tail)) * inverse
        raise self._unknown()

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
        if isinstance(call, ops.GammaInc | ops.BetaInc) and not any(
            shape.mentions(self.variable.name) for shape in atom.data[:-1]
        ):  # it is continuous on its closed range, and tends to 1 at infinity
            if isinstance(limit := self.limit(atom.data[-1]), Form):
                return self._constant(self.attempt.scalar(call.with_args([*call.args[:-1], limit.tree()])))
            return self._constant(algebra.one)
        if isinstance(call, (ops.Sin, ops.Cos)) or (isinstance(call, ops.Function) and call.is_odd_increasing):
            bounded = Growth(algebra.zero, algebra.zero, algebra.zero, algebra.one)  # so it is o(log t)
            try:
                limit = self.limit(atom.data[0])
            except Unproved as failure:
                if call.is_odd_increasing and call.supremum() is None:
                    raise
                self._needs = failure.needs
                return bounded
            if isinstance(limit, Form):  # the function is continuous
                return self._constant(self.attempt.scalar(type(call)(limit.tree())))
            if not call.is_odd_increasing:
                return bounded
            if (supremum := call.supremum()) is not None:
                return self._constant(self.attempt.scalar(supremum) * limit)
        raise self._unknown()
