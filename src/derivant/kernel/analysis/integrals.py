"""The value of an integral or a series, from a certificate. A value is given only where it converges."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derivant.kernel.analysis.axioms import AXIOMS, instantiate, statement
from derivant.kernel.analysis.limits import Approach
from derivant.kernel.certificates import Certificate, Cut, Instance, Known, Parts, Range, Substitution
from derivant.kernel.outcome import NEGATIVE, NULL, POSITIVE, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import INFINITE, INFINITY, MINUS_INFINITY, ZERO, Expr, ops
from derivant.notation.rewrite import substitute

if TYPE_CHECKING:
    from derivant.kernel.normaliser import Normaliser

MAX_CUTS = 24


class Integrals:
    def __init__(self, normaliser: Normaliser) -> None:
        self.normaliser, self.algebra = normaliser, normaliser.algebra
        self._cuts = 0

    def order(self, lower: Expr, upper: Expr) -> int:
        """The sign of upper - lower, either of which may be infinite."""
        if lower in INFINITE or upper in INFINITE:
            for limit in (lower, upper):
                if limit not in INFINITE:
                    self.normaliser.scalar(limit)
            return NULL if lower is upper else POSITIVE if lower is MINUS_INFINITY or upper is INFINITY else NEGATIVE
        return self.normaliser.sign(ops.Add(upper, ops.Neg(lower)))

    def of(self, expr: Expr) -> Form:
        """An integral, or a sum with an infinite limit."""
        normaliser, (body, variable, lower, upper) = self.normaliser, expr.args
        order, discrete = self.order(lower, upper), isinstance(expr, ops.Sum)
        if discrete:
            if upper is not INFINITY or lower in INFINITE:
                raise Unproved(f"the kernel sums a series only from an integer up to oo, unlike {expr}")
            normaliser.require(ops.IsInteger(lower), f"the limit {lower} must be an integer", generic=False)
        if order == NULL and lower not in INFINITE:
            return self.algebra.zero
        if order == NEGATIVE:
            return -self.of(type(expr)(body, variable, upper, lower))
        if order != POSITIVE:
            return self._unordered(expr)
        over = normaliser.bind(expr, lower, upper, discrete)
        return self._solve(substitute(body, {variable.name: over.variable}), over)

    def _unordered(self, expr: Expr) -> Form:
        """F(b) - F(a) needs no order of a and b, if F is a primitive on an interval that holds both."""
        normaliser, (body, variable, lower, upper) = self.normaliser, expr.args
        if lower not in INFINITE:
            both_positive = normaliser.sign(lower) == normaliser.sign(upper) == POSITIVE
            over = normaliser.bind(expr, ZERO if both_positive else MINUS_INFINITY, INFINITY, discrete=False)
            body = substitute(body, {variable.name: over.variable})
            try:
                primitive = normaliser.search.primitive(normaliser, body, over)
                if primitive is not None:
                    self._require_equal(body, ops.Derivative(primitive, over.variable))
                    normaliser.axioms.add("the fundamental theorem of calculus")
                    return normaliser.scalar(ops.Between(primitive, over.variable, lower, upper))
            except Unproved:
                pass
            normaliser.unsettled.append((upper - lower, True))
        raise Unproved(f"the limits of {expr} may be in either order", ops.Greater(upper, lower))

    def _solve(self, body: Expr, over: Range) -> Form:
        certificate = self.normaliser.search.evaluate(self.normaliser, body, over)
        if certificate is None:
            whole = (ops.Sum if over.discrete else ops.Integral)(body, over.variable, over.lower, over.upper)
            raise Unproved(f"no closed form is in reach for {whole}")
        return self.check(body, over, certificate)

    def attempt(self, body: Expr, over: Range) -> Form | None:
        try:
            with self.normaliser.tentatively():
                return self._solve(body, over)
        except Unproved:
            return None

    def _require_equal(self, left: Expr, right: Expr) -> None:
        if not self.normaliser.is_zero(ops.Add(left, ops.Neg(right))):
            raise Unproved(f"a certificate is wrong: {left} is not {right}")

    def check(self, body: Expr, over: Range, certificate: Certificate) -> Form:
        match certificate:
            case Parts(parts):
                self._require_equal(body, ops.Add(ZERO, *(part for part, _ in parts)))
                return sum((self.check(part, over, inner) for part, inner in parts), self.algebra.zero)
            case Cut(point) if over.discrete:
                self._cuts += 1
                added = self.normaliser.scalar(over.lower - point).value
                if (
                    added not in range(1, MAX_CUTS)
                    or not self.normaliser.ranges.is_nonempty(over)
                    or self._cuts > MAX_CUTS
                ):
                    raise Unproved(f"the sum cannot start from {point}")
                longer, extra = (ops.Sum(body, over.variable, point, end) for end in (over.upper, over.lower - 1))
                return self.normaliser.scalar(longer) - self.normaliser.scalar(extra)
            case Cut(point):
                self._cuts += 1
                inside = self.order(over.lower, point) == self.order(point, over.upper) == POSITIVE
                if over.variable.shape or over.variable.name in point.free or not inside or self._cuts > MAX_CUTS:
                    raise Unproved(f"the range cannot be cut at {point}")
                halves = ((over.lower, point), (point, over.upper))
                return sum((self.of(ops.Integral(body, over.variable, *half)) for half in halves), self.algebra.zero)
            case Substitution():
                return self.check(self.substituted(body, over, certificate), certificate.range, certificate.then)
            case Known(instances, primitive):
                bodies, values = zip(
                    self._of_primitive(primitive, over), *(self._of_instance(i, over) for i in instances), strict=True
                )
                self._require_equal(body, ops.Add(ZERO, *bodies))
                return sum(values, self.algebra.zero)

    def substituted(self, body: Expr, over: Range, change: Substitution) -> Expr:
        """The body in the new variable, once the change is shown to map the new range one to one onto the old."""
        normaliser, new, value = self.normaliser, change.range, change.value
        taken = (body.free - {over.variable.name}) | over.lower.free | over.upper.free
        reused = over.variable.name in value.free and over.variable is not new.variable
        if not normaliser.ranges.is_own(new) or new.variable.name in taken or reused or new.discrete != over.discrete:
            raise Unproved("a certificate is wrong: its new variable is not new")
        if new.variable.shape or over.variable.shape:
            raise Unproved("the kernel changes only scalar variables")
        moved = substitute(body, {over.variable.name: value})
        if over.discrete:
            shift = normaliser.scalar(value) - normaliser.scalar(new.variable)
            if shift.mentions(new.variable.name) or not shift.is_integer:
                raise Unproved("a certificate is wrong: an index may only be shifted, by an integer")
            for old_end, new_end in ((over.lower, new.lower), (over.upper, new.upper)):
                if not (old_end is new_end is INFINITY):
                    self._require_equal(old_end, new_end + shift.tree())
            return moved
        slope = ops.Derivative(value, new.variable)
        direction = normaliser.sign(slope)
        ends = (over.lower, over.upper) if direction == POSITIVE else (over.upper, over.lower)
        if direction not in (POSITIVE, NEGATIVE):
            raise Unproved(f"{value} is not shown to be monotone")
        for end, limit in zip(ends, self._limits(value, new), strict=True):
            if isinstance(limit, Form):
                self._require_equal(end, limit.tree())
            elif end is not (INFINITY if limit > 0 else MINUS_INFINITY):
                raise Unproved(f"a certificate is wrong: {value} does not tend to {end}")
        normaliser.axioms.add("change of variables")
        return ops.Mul(moved, slope if direction == POSITIVE else ops.Neg(slope))

    def _limits(self, expr: Expr, over: Range) -> list[Form | int]:
        form = self.normaliser.scalar(expr)
        ends = ((over.lower, 1), (over.upper, -1))
        return [Approach(self.normaliser, over.variable, end, side).limit(form) for end, side in ends]

    def _of_primitive(self, primitive: Expr, over: Range) -> tuple[Expr, Form]:
        normaliser, x = self.normaliser, over.variable
        if primitive is ZERO:
            return ZERO, self.algebra.zero
        if x.shape:
            raise Unproved("a primitive needs a scalar variable")
        if over.discrete:  # the sum telescopes
            first = normaliser.scalar(substitute(primitive, {x.name: over.lower}))
            if over.upper is INFINITY:
                last = Approach(normaliser, x, INFINITY, -1).limit(normaliser.scalar(primitive))
            else:
                last = normaliser.scalar(substitute(primitive, {x.name: over.upper + 1}))
            ends = [first, last]
            body = ops.Add(substitute(primitive, {x.name: x + 1}), ops.Neg(primitive))
        else:
            normaliser.axioms.add("the fundamental theorem of calculus")
            body, ends = ops.Derivative(primitive, x), self._limits(primitive, over)
        if not (isinstance(ends[0], Form) and isinstance(ends[1], Form)):
            raise Unproved(f"it diverges: the primitive {primitive} is unbounded")
        return body, ends[1] - ends[0]

    def _of_instance(self, instance: Instance, over: Range) -> tuple[Expr, Form]:
        normaliser, axiom, x = self.normaliser, AXIOMS[instance.axiom], over.variable
        left, right, conditions = statement(instance.axiom, instance.derivatives)

        def at(expr: Expr) -> Expr:
            return instantiate(expr, instance.axiom, instance.parameters, x)

        varies = any(x.name in part.free for part in (instance.coefficient, *instance.parameters))
        if varies or (isinstance(left, ops.Sum)) != over.discrete or bool(left.args[1].shape) != bool(x.shape):
            raise Unproved(f"a certificate is wrong: this is not {axiom.title}")
        for wanted, given in zip(left.args[2:], (over.lower, over.upper), strict=True):
            if at(wanted) is not given:
                self._require_equal(at(wanted), given)
        for condition in conditions:
            normaliser.require(at(condition), f"{axiom.title} converges only if {at(condition)}")
        normaliser.axioms.add(axiom.title)
        if instance.derivatives:
            normaliser.axioms.add("differentiation under the sign")
        coefficient = instance.coefficient
        return ops.Mul(coefficient, at(left.args[0])), normaliser.scalar(ops.Mul(coefficient, at(right)))

    def between(self, expr: Expr) -> Form:
        """F(upper) - F(lower), with limits at infinity."""
        normaliser, (body, variable, lower, upper) = self.normaliser, expr.args
        values = []
        for end, other in ((upper, lower), (lower, upper)):
            if end not in INFINITE:
                values.append(normaliser.scalar(substitute(body, {variable.name: end})))
                continue
            if end is other:
                raise Unproved(f"{expr} has no value")
            over = normaliser.bind(expr, *((other, end) if end is INFINITY else (end, other)), discrete=False)
            form = normaliser.scalar(substitute(body, {variable.name: over.variable}))
            limit = Approach(normaliser, over.variable, end, -1 if end is INFINITY else 1).limit(form)
            if not isinstance(limit, Form):
                raise Unproved(f"{body} is unbounded at {end}")
            values.append(limit)
        return values[0] - values[1]

    def diverges(self, expr: Expr) -> bool:
        """By the comparison test, at an end of the range or at a point where the search would cut it."""
        normaliser, (body, variable, lower, upper) = self.normaliser, expr.args
        order, discrete = self.order(lower, upper), isinstance(expr, ops.Sum)
        if order == NEGATIVE and not discrete:
            return self.diverges(type(expr)(body, variable, upper, lower))
        if order != POSITIVE or variable.shape or body.shape or (discrete and upper is not INFINITY):
            return False
        over = normaliser.bind(expr, lower, upper, discrete)
        inner = substitute(body, {variable.name: over.variable})
        if not discrete and (point := normaliser.search.cut(normaliser, inner, over)) is not None:
            self._cuts += 1
            inside = self.order(lower, point) == self.order(point, upper) == POSITIVE and self._cuts <= MAX_CUTS
            return inside and any(
                self.diverges(type(expr)(body, variable, *half)) for half in ((lower, point), (point, upper))
            )
        for end, side in ((upper, -1), (lower, 1))[: 1 if discrete else 2]:
            try:
                if Approach(normaliser, over.variable, end, side).diverges(normaliser.scalar(inner), discrete):
                    return True
            except Unproved:
                continue
        return False
