"""The value of an integral or a series, from a certificate. A value is given only where it converges."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from derivant.errors import NotationError, ShapeError
from derivant.kernel.analysis.axioms import AXIOMS, instantiate, statement
from derivant.kernel.analysis.limits import Approach
from derivant.kernel.attempt import Attempt
from derivant.kernel.certificates import (
    Answer,
    ByParts,
    Certificate,
    Cut,
    Even,
    Exchange,
    FindCut,
    FindPrimitive,
    FindValue,
    Instance,
    Known,
    Mirror,
    OfBody,
    Parts,
    Range,
    Situation,
    Substitution,
    ask,
)
from derivant.kernel.outcome import NEGATIVE, NULL, POSITIVE, Unproved
from derivant.kernel.provisos import Provisos
from derivant.kernel.scalar.forms import Form
from derivant.kernel.signs.written import is_bounded
from derivant.notation import INFINITE, INFINITY, MINUS_INFINITY, ZERO, Expr, ops, rewrite, symbols
from derivant.notation.build import symbol
from derivant.notation.rewrite import substitute

MAX_CUTS = 24
_ILL_FORMED = (NotationError, ShapeError)


class Integrals:
    def __init__(self, attempt: Attempt, provisos: Provisos) -> None:
        self.attempt, self.algebra, self.provisos = attempt, attempt.algebra, provisos
        self.order, self._cuts = attempt.ranges.order, 0

    def of(self, expr: ops.Binder) -> Form:
        """An integral, a sum with an infinite limit, or a sum over counts."""
        attempt, body, variable, lower, upper = self.attempt, expr.body, expr.variable, expr.lower, expr.upper
        order, discrete = self.order(lower, upper), isinstance(expr, ops.Sum)
        if variable.shape:
            for fact in (ops.IsInteger(upper), ops.AtLeast(upper, 0)) if expr.domain.discrete else ():
                attempt.require(fact, f"the total {upper} of the counts must be a whole number", generic=False)
            return self.solve(*attempt.ranges.open(expr))
        if discrete:
            if upper is not INFINITY or lower in INFINITE:
                raise Unproved(f"the kernel sums a series only from an integer up to oo, unlike {expr}")
            attempt.require(ops.IsInteger(lower), f"the limit {lower} must be an integer", generic=False)
        if order == NULL and lower not in INFINITE:
            return self.algebra.zero
        if order == NEGATIVE:
            return -self.of(type(expr)(body, variable, upper, lower))
        if order != POSITIVE:
            return self._unordered(expr)
        return self.solve(*attempt.ranges.open(expr))

    def _unordered(self, expr: ops.Binder) -> Form:
        """F(b) - F(a) needs no order of a and b, if F is a primitive on an interval that holds both."""
        attempt, body, variable, lower, upper = self.attempt, expr.body, expr.variable, expr.lower, expr.upper
        if lower not in INFINITE:
            over = self.around(expr)
            body = substitute(body, {variable.name: over.variable})
            try:
                if isinstance(found := self._ask(FindPrimitive, body, over), Known):
                    attempt.scalar(body)
                    with self.provisos.of_method():
                        self._require_equal(body, ops.Derivative(found.primitive, over.variable))
                        attempt.axioms.add("the fundamental theorem of calculus")
                        return attempt.scalar(ops.Between(found.primitive, over.variable, lower, upper))
            except (Unproved, *_ILL_FORMED):
                pass
            attempt.unsettled.append((upper - lower, True))
        raise Unproved(f"the limits of {expr} may be in either order", ops.Greater(upper, lower))

    def around(self, expr: ops.Binder) -> Range:
        """A variable on an open interval that holds both of the binder's limits, which are finite."""
        both_positive = self.attempt.sign(expr.lower) == self.attempt.sign(expr.upper) == POSITIVE
        return self.attempt.ranges.bind(expr, ZERO if both_positive else MINUS_INFINITY, INFINITY, discrete=False)

    def _ask(self, kind: type[OfBody], body: Expr, over: Range) -> Certificate | None:
        situation = self.attempt.situation(body, over.variable)
        answer: Answer = ask(self.attempt.search, kind(situation, body, over))
        self.attempt.unsettled += [case for case in answer.unsettled if situation.covers(case[0]) and not case[0].shape]
        if answer.reason:
            raise Unproved(answer.reason, answer.needs)
        certificate: Certificate | None = self._adopted(answer.certificate, situation, {})
        return certificate

    def _adopted(self, part: Any, situation: Situation, own: dict[str, Expr]) -> Any:
        """A part of a certificate, with variables of the kernel's `own` for those that its substitutions bring in."""
        match part:
            case Expr():
                if not situation.covers(part := substitute(part, own)):
                    raise Unproved(f"a certificate is wrong: {part} has a name that the problem has not")
                return part
            case Substitution(value, Range(variable, lower, upper, discrete), then):
                lower, upper = self._adopted((lower, upper), situation, own)
                new = self.attempt.ranges.like(Range(symbol("t"), lower, upper, discrete), situation.names)
                inner = replace(situation, names=situation.names | new.variable.free)
                value, then = self._adopted((value, then), inner, own | {variable.name: new.variable})
                return Substitution(value, new, then)
            case tuple():
                return tuple(self._adopted(each, situation, own) for each in part)
            case Known() | Instance() | Cut() | Parts() | ByParts() | Mirror() | Exchange():
                return type(part)(*self._adopted(tuple(vars(part).values()), situation, own))
        return part

    def solve(self, body: Expr, over: Range) -> Form:
        try:
            certificate = self._ask(FindValue, body, over)
            if certificate is None:
                whole = over.domain.total(body, over.variable)
                raise Unproved(f"no closed form is in reach for {whole}")
            if isinstance(certificate, Cut) and not over.discrete:  # the body may have a pole at the cut
                return self.check(body, over, certificate)
            self.attempt.scalar(body)
            with self.provisos.of_method():
                return self.check(body, over, certificate)
        except _ILL_FORMED as error:
            raise Unproved(f"a certificate is wrong: {error}") from error

    def if_in_reach(self, body: Expr, over: Range) -> Form | None:
        try:
            with self.attempt.tentatively():
                return self.solve(body, over)
        except Unproved:
            return None

    def _require_equal(self, left: Expr, right: Expr) -> None:
        if not self.attempt.is_zero(ops.Add(left, ops.Neg(right))):
            raise Unproved(f"a certificate is wrong: {left} is not {right}")

    def check(self, body: Expr, over: Range, certificate: Certificate) -> Form:
        if over.variable.shape and not isinstance(certificate, Known | Parts):
            raise Unproved("a certificate is wrong: the range of a vector or a matrix is taken whole")
        match certificate:
            case Parts(parts):
                self._require_equal(body, ops.Add(ZERO, *(part for part, _ in parts)))
                return sum((self.check(part, over, inner) for part, inner in parts), self.algebra.zero)
            case Cut(point) if over.discrete:
                self._cuts += 1
                added = self.attempt.scalar(over.lower - point).value
                if (
                    added not in range(1, MAX_CUTS)
                    or not self.attempt.ranges.is_nonempty(over)
                    or self._cuts > MAX_CUTS
                ):
                    raise Unproved(f"the sum cannot start from {point}")
                longer, extra = (ops.Sum(body, over.variable, point, end) for end in (over.upper, over.lower - 1))
                return self.attempt.scalar(longer) - self.attempt.scalar(extra)
            case Cut(point):
                self._cuts += 1
                inside = self.order(over.lower, point) == self.order(point, over.upper) == POSITIVE
                if over.variable.name in point.free or not inside or self._cuts > MAX_CUTS:
                    raise Unproved(f"the range cannot be cut at {point}")
                right = self.of(ops.Integral(body, over.variable, point, over.upper))
                if parity := self._parity(body, over, point):
                    return right * (1 + parity)
                return self.of(ops.Integral(body, over.variable, over.lower, point)) + right
            case ByParts(primitive, then):
                part, value = self._of_primitive(primitive, over)
                return value + self.check(ops.Add(body, ops.Neg(part)), over, then)
            case Even():
                return self._by_symmetry(body, over)
            case Mirror():
                return self._mirrored(body, over, certificate)
            case Exchange():
                return self._exchanged(body, over, certificate)
            case Substitution():
                return self.check(self.substituted(body, over, certificate), certificate.range, certificate.then)
            case Known(instances, primitive):
                bodies, values = zip(
                    self._of_primitive(primitive, over), *(self._of_instance(i, over) for i in instances), strict=True
                )
                self._require_equal(body, ops.Add(ZERO, *bodies))
                return sum(values, self.algebra.zero)

    def _parity(self, body: Expr, over: Range, centre: Expr) -> int:
        """1 or -1, if the range is the whole line and the body is even or odd about the centre; otherwise 0."""
        if over.lower is MINUS_INFINITY and over.upper is INFINITY:
            mirrored = substitute(body, {over.variable.name: 2 * centre - over.variable})
            with suppress(Unproved), self.attempt.tentatively():
                own, other = self.attempt.scalar(body), self.attempt.scalar(mirrored)
                return 1 if own == other else -1 if own == -other else 0
        return 0

    def _by_symmetry(self, body: Expr, over: Range) -> Form:
        self._cuts += 1
        if over.discrete or over.lower in INFINITE or self.attempt.scalar(over.lower) or self._cuts > MAX_CUTS:
            raise Unproved("a certificate is wrong: the range is not one side of 0")
        whole = ops.Integral(body, over.variable, -over.upper, over.upper)
        self._require_equal(body, substitute(body, {over.variable.name: ops.Neg(over.variable)}))
        return self.of(whole) * Fraction(1, 2)

    def _mirrored(self, body: Expr, over: Range, mirror: Mirror) -> Form:
        x, weight = over.variable, mirror.weight
        self._cuts += 1
        is_whole = over.lower is MINUS_INFINITY and over.upper is INFINITY and not over.discrete
        is_fixed = x.name not in mirror.centre.free | mirror.share.free
        if not (is_whole and is_fixed and is_bounded(mirror.factor, {x.name})) or self._cuts > MAX_CUTS:
            raise Unproved("a certificate is wrong: its body cannot be averaged with a mirror image")
        self._require_equal(body, ops.Mul(mirror.factor, weight))
        image = substitute(body, {x.name: 2 * mirror.centre - x})
        self._require_equal(ops.Add(body, image), ops.Mul(2, mirror.share, weight))
        self.attempt.scalar(over.domain.total(ops.Abs(weight), x))  # it is finite
        return self.attempt.scalar(ops.Mul(mirror.share, over.domain.total(weight, x)))

    def _exchanged(self, body: Expr, over: Range, exchange: Exchange) -> Form:
        attempt, difference, integral = self.attempt, exchange.difference, exchange.integral
        self._cuts += 1
        match difference, integral:
            case ops.Between(), ops.Integral(ops.Mul([factor, weight]), parameter, lower, upper) if (
                difference.args[1:] == integral.args[1:]
                and not (over.discrete or lower.has(ops.Infinity) or upper.has(ops.Infinity) or self._cuts > MAX_CUTS)
                and over.variable.name not in parameter.free | lower.free | upper.free
                and parameter.name not in over.lower.free | over.upper.free
                and not (parameter.shape or factor.shape)
                and is_bounded(factor, {parameter.name, over.variable.name})
            ):
                pass
            case _:
                raise Unproved("a certificate is wrong: its integrals cannot be exchanged")
        self._require_equal(body, difference)
        anywhere = self.around(integral).variable
        self._require_equal(ops.Derivative(rewrite.at(difference, anywhere), anywhere), rewrite.at(integral, anywhere))
        attempt.axioms.add("Fubini's theorem")
        attempt.scalar(integral.with_body(over.domain.total(ops.Abs(weight), over.variable)))  # it is finite
        return attempt.scalar(integral.with_body(over.domain.total(integral.body, over.variable)))

    def substituted(self, body: Expr, over: Range, change: Substitution) -> Expr:
        """The body in the new variable, once the change is shown to map the new range one to one onto the old."""
        attempt, new, value = self.attempt, change.range, change.value
        taken = (body.free - {over.variable.name}) | over.lower.free | over.upper.free
        reused = over.variable.name in value.free and over.variable is not new.variable
        if (
            not (new.discrete or attempt.ranges.is_nonempty(new))
            or new.variable.name in taken
            or reused
            or new.discrete != over.discrete
        ):
            raise Unproved("a certificate is wrong: its new variable is not new")
        if new.variable.shape or over.variable.shape:
            raise Unproved("the kernel changes only scalar variables")
        moved = substitute(body, {over.variable.name: value})
        if over.discrete:
            shift = attempt.scalar(value) - attempt.scalar(new.variable)
            if shift.mentions(new.variable.name) or not shift.is_integer:
                raise Unproved("a certificate is wrong: an index may only be shifted, by an integer")
            for old_end, new_end in ((over.lower, new.lower), (over.upper, new.upper)):
                if not (old_end is new_end is INFINITY):
                    self._require_equal(old_end, new_end + shift.tree())
            return moved
        slope = ops.Derivative(value, new.variable)
        direction = attempt.sign(slope)
        ends = (over.lower, over.upper) if direction == POSITIVE else (over.upper, over.lower)
        if direction not in (POSITIVE, NEGATIVE):
            raise Unproved(f"{value} is not shown to be monotone")
        for end, limit in zip(ends, self._limits(value, new), strict=True):
            if isinstance(limit, Form):
                self._require_equal(end, limit.tree())
            elif end is not (INFINITY if limit > 0 else MINUS_INFINITY):
                raise Unproved(f"a certificate is wrong: {value} does not tend to {end}")
        attempt.axioms.add("change of variables")
        return ops.Mul(moved, slope if direction == POSITIVE else ops.Neg(slope))

    def _limits(self, expr: Expr, over: Range) -> list[Form | int]:
        form = self.attempt.scalar(expr)
        ends = ((over.lower, 1), (over.upper, -1))
        return [Approach(self.attempt, over.variable, end, side).limit(form) for end, side in ends]

    def _of_primitive(self, primitive: Expr, over: Range) -> tuple[Expr, Form]:
        attempt, x = self.attempt, over.variable
        if primitive is ZERO:
            return ZERO, self.algebra.zero
        if x.shape:
            raise Unproved("a primitive needs a scalar variable")
        if over.discrete:  # the sum telescopes
            first = attempt.scalar(substitute(primitive, {x.name: over.lower}))
            if over.upper is INFINITY:
                last = Approach(attempt, x, INFINITY, -1).limit(attempt.scalar(primitive))
            else:
                last = attempt.scalar(substitute(primitive, {x.name: over.upper + 1}))
            ends = [first, last]
            body: Expr = ops.Add(substitute(primitive, {x.name: x + 1}), ops.Neg(primitive))
        else:
            attempt.axioms.add("the fundamental theorem of calculus")
            body, ends = ops.Derivative(primitive, x), self._limits(primitive, over)
        if not (isinstance(ends[0], Form) and isinstance(ends[1], Form)):
            raise Unproved(f"it diverges: the primitive {primitive} is unbounded")
        return body, ends[1] - ends[0]

    def _of_instance(self, instance: Instance, over: Range) -> tuple[Expr, Form]:
        attempt, axiom, x = self.attempt, AXIOMS.get(instance.axiom), over.variable
        if axiom is None or len(instance.parameters) != len(axiom.parameters):
            raise Unproved(f"a certificate is wrong: there is no axiom `{instance.axiom}` with these parameters")
        left, right, conditions = statement(instance.axiom, instance.derivatives)

        def at(expr: Expr) -> Expr:
            return instantiate(expr, instance.axiom, instance.parameters, x)

        varies = any(x.name in part.free for part in (instance.coefficient, *instance.parameters))
        fits = all(at(name).shape == (name.shape and tuple(map(at, name.shape))) for name in symbols(left.body))
        if varies or not fits or type(left.domain) is not type(over.domain):
            raise Unproved(f"a certificate is wrong: this is not {axiom.title}")
        for wanted, given in ((left.lower, over.lower), (left.upper, over.upper)):
            if at(wanted) is not given:
                self._require_equal(at(wanted), given)
        for condition in conditions:
            attempt.require(at(condition), f"{axiom.title} converges only if {at(condition)}")
        attempt.axioms.add(axiom.title)
        if instance.derivatives:
            attempt.axioms.add("differentiation under the sign")
        coefficient = instance.coefficient
        return ops.Mul(coefficient, at(left.body)), attempt.scalar(ops.Mul(coefficient, at(right)))

    def between(self, expr: ops.Binder) -> Form:
        """F(upper) - F(lower), with limits at infinity."""
        attempt, body, variable, lower, upper = self.attempt, expr.body, expr.variable, expr.lower, expr.upper
        values = []
        for end, other in ((upper, lower), (lower, upper)):
            if end not in INFINITE:
                values.append(attempt.scalar(rewrite.at(expr, end)))
                continue
            if end is other:
                raise Unproved(f"{expr} has no value")
            over = attempt.ranges.bind(expr, *((other, end) if end is INFINITY else (end, other)), discrete=False)
            form = attempt.scalar(substitute(body, {variable.name: over.variable}))
            limit = Approach(attempt, over.variable, end, -1 if end is INFINITY else 1).limit(form)
            if not isinstance(limit, Form):
                raise Unproved(f"{body} is unbounded at {end}")
            values.append(limit)
        return values[0] - values[1]

    def diverges(self, expr: ops.Binder) -> bool:
        """By the comparison test, at an end of the range or at a point where the search would cut it."""
        attempt, body, variable, lower, upper = self.attempt, expr.body, expr.variable, expr.lower, expr.upper
        order, discrete = self.order(lower, upper), isinstance(expr, ops.Sum)
        if order == NEGATIVE and not discrete:
            return self.diverges(type(expr)(body, variable, upper, lower))
        if order != POSITIVE or variable.shape or body.shape or (discrete and upper is not INFINITY):
            return False
        inner, over = attempt.ranges.open(expr)
        if not discrete and isinstance(cut := self._ask(FindCut, inner, over), Cut):
            point, self._cuts = cut.point, self._cuts + 1
            inside = self.order(lower, point) == self.order(point, upper) == POSITIVE and self._cuts <= MAX_CUTS
            inside = inside and over.variable.name not in point.free
            return inside and any(
                self.diverges(type(expr)(body, variable, *half)) for half in ((lower, point), (point, upper))
            )
        for end, side in ((upper, -1), (lower, 1))[: 1 if discrete else 2]:
            try:
                if Approach(attempt, over.variable, end, side).diverges(attempt.scalar(inner), discrete):
                    return True
            except Unproved:
                continue
        return False
