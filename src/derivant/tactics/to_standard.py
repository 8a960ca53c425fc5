"""The lines that bring an integral or a sum to a standard one. They follow the certificate that the search finds."""

from __future__ import annotations

from collections.abc import Iterator

from derivant.kernel.certificates import ByParts, Cut, Even, Exchange, Known, Parts, Range, Substitution
from derivant.kernel.outcome import NEGATIVE, POSITIVE
from derivant.kernel.scalar.forms import Form
from derivant.notation import INFINITE, ONE, PI, ZERO, Expr, abbreviations, build, ops, rewrite
from derivant.notation.build import exp
from derivant.notation.rewrite import substitute
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.proposer import SEARCH, workspace
from derivant.search.certificates.waves import has_waves
from derivant.tactics import closing
from derivant.tactics.collecting import LONG, Integrand
from derivant.tactics.moves import Move, Prose, prose
from derivant.tactics.presenting import shortest, simplify, size
from derivant.tactics.products import HALF
from derivant.tactics.recognition import recognise


def fixed_names(problem: ops.Binder) -> frozenset[Expr]:
    return frozenset(name for name in abbreviations(problem) if problem.variable.name not in name.free)


class Lines(Integrand):
    """Each method gives the lines from one stage of the work to its end."""

    def _scaled(self, constant: Form | Expr, moves: Iterator[Move]) -> Iterator[Move]:
        return (Move(self.front(constant, move.right), move.reason) for move in moves)

    def _afresh(self, problem: ops.Binder, is_collected: bool = False) -> Iterator[Move]:
        """Go on with the new abbreviations kept as names."""
        lines = Lines(workspace(self.normaliser.context, fixed_names(problem)), problem, self.names)
        if not is_collected:
            return lines.of()
        body, over = lines.open(problem)
        return lines._evaluate(lines.normaliser.scalar(body), over)

    def of(self) -> Iterator[Move]:
        normaliser, problem = self.normaliser, self.problem
        written, variable, lower, upper = problem.args
        order = normaliser.integrals.order(lower, upper) if isinstance(problem, ops.Integral) else POSITIVE
        if order == NEGATIVE:
            turned = ops.Integral(written, variable, upper, lower)
            yield Move(-turned, prose("exchange the limits"))
            yield from self._scaled(-ONE, self._afresh(turned))
            return
        around = problem if order == POSITIVE else normaliser.integrals.around(problem)
        body, over = self.open(type(problem)(written, variable, around.lower, around.upper))
        if order != POSITIVE:
            if (found := SEARCH.primitive(normaliser, body, over)) is not None:
                yield from closing.by_primitive(self, found, Range(over.variable, lower, upper, False))
        elif variable.shape:
            yield from closing.over_arrays(self, body, over)
        elif not over.discrete and (mirror := SEARCH.mirror(normaliser, body, over)) is not None:
            reason = prose("average with the mirror image about {}", self.present.of(mirror.centre))
            share, rest = self.present.of(mirror.share), self.binder(self.show(mirror.weight), over)
            yield Move(self.front(share, rest) if not ops.is_zero(share) else share, reason)
            yield from () if ops.is_zero(share) else self._scaled(share, self._afresh(rest))
        elif not over.discrete and (point := SEARCH.cut(normaliser, body, over)) is not None:
            yield from self._cut(problem, self.present.of(point))
        elif (form := normaliser.scalar(body)).mentions(over.variable.name):
            yield from list(self._gaussian(form, over, problem)) or self._collect(form, over)

    def _collect(self, form: Form, over: Range) -> Iterator[Move]:
        x, present, variable = Variable(self.normaliser, over.variable), self.present, self.problem.variable
        constant, kernel = self.split(form, over)
        what = "the powers of {} and the exponents" if kernel.has(ops.Exp) else "what involves {}"
        reason, front = prose(f"collect {what}", variable), self.named(present(constant))
        exponent = x.anatomy(form).exponent if len(form.terms) == 1 else self.algebra.zero
        rates = x.parts(exponent)
        if (
            len(rates) == 1
            and not over.discrete
            and size(rate := present(-next(iter(rates.values())))) >= (LONG if x.form in rates else 4)
        ):
            [(part, coefficient)] = rates.items()
            twice = present(coefficient * -2)
            rate = (
                self.names.abbreviate(twice, "Q") / 2 if size(twice) < size(rate) else self.names.abbreviate(rate, "Q")
            )
            rest = self.split(x.ratio(form, self.algebra.exp(exponent)), over)[1]
            inner = self.binder(rest * exp(-(rate * present(part))), over)
            yield Move(self.front(front, inner), reason)
            yield from self._scaled(front, self._afresh(inner, is_collected=True))
            return
        has_logs = any(atom.kind == "log" and x.moves(atom) for atom in exponent.atoms())
        if (
            has_logs
            or x.polynomial(form) is not None
            or (
                (constant.value == 1 or (len(x.anatomy(form.summands()[0]).bases) == 1 and not exponent))
                and size(self.collected(form, over)) >= size(self.problem)
            )
        ):
            yield from self._evaluate(form, over)
            return
        yield Move(self.front(front, self.binder(kernel, over)), reason)
        yield from self._scaled(front, self._evaluate(x.ratio(form, constant), over))

    def _gaussian(self, form: Form, over: Range, written: Expr) -> Iterator[Move]:
        """Complete the square in the exponent, then standardise if anything but the Gaussian is left."""
        present, algebra, x = self.present, self.algebra, Variable(self.normaliser, over.variable)
        exponent, *others = dict.fromkeys(x.anatomy(term).exponent for term in form.summands())
        quadratic = x.polynomial(exponent)
        if (
            others
            or over.discrete
            or (has_waves(x, form) and over.lower in INFINITE)
            or quadratic is None
            or len(quadratic) != 3
            or algebra.sign(quadratic[2]) != NEGATIVE
        ):
            return
        whole_line = over.lower in INFINITE and over.upper in INFINITE
        variance = algebra.inverse(quadratic[2] * -2)
        mean, peak = quadratic[1] * variance, quadratic[1] ** 2 * variance * HALF
        if not mean and not whole_line:
            return
        constant, factor = self.split(x.ratio(form, algebra.exp(exponent)), over)
        variable, m, v = self.shown[over.variable.name], present(mean), present(variance)
        m = self.names.abbreviate(m, "mu", "m") if size(m) > LONG else m
        v = self.names.abbreviate(v, "v", "tau") if size(v) > LONG else v
        front = self.named(present(constant * algebra.exp(peak)))
        rate = 1 / (2 * v) if isinstance(v, ops.Let) else present(-quadratic[2])
        line = self.front(front, self.binder(factor * exp(-(rate * (variable - m) ** 2)), over))
        is_square = not mean or not (constant * algebra.exp(peak)).tree().has(ops.Exp)
        if line is not written and not (is_square and factor is not ONE):
            yield Move(
                line, prose("take out what is free of {}" if is_square else "complete the square in {}", variable)
            )
        if factor is ONE and whole_line:
            value = (
                build.sqrt(2 * PI * v)
                if isinstance(v, ops.Let)
                else present(algebra.power(variance * algebra.pi * 2, algebra.constant(HALF)))
            )
            because = self.because([ops.Greater(v if isinstance(v, ops.Let) else rate, 0)])
            yield Move(self.front(front, value), prose("this is the Gaussian integral{}", because))
            return
        t = self.names.variable(*(name for name in ("t", "z", "u") if name != variable.name))
        sd = build.sqrt(v) if isinstance(v, ops.Let) else present(algebra.power(variance, algebra.constant(HALF)))
        limits = [end if end in INFINITE else (end - m) / sd for end in (over.lower, over.upper)]
        moved = substitute(self.show(factor), {variable.name: m + sd * t}, tidy=True)
        moved = simplify(moved, self.normaliser.context, frozenset(abbreviations(moved)))
        standard = ops.Integral(moved * exp(-(t**2) / 2), t, *limits)
        outer = front * sd if (front * sd).has(ops.Let) else present.of(front * sd)
        if sd is ONE and m is ZERO:
            yield from self._evaluate(form, over)
            return
        yield Move(self.front(outer, standard), prose("substitute {}", ops.Equal(variable, m + sd * t)))
        yield from self._scaled(outer, self._afresh(standard, is_collected=True))

    def _cut(self, problem: ops.Binder, point: Expr) -> Iterator[Move]:
        body, variable, lower, upper = problem.args
        left, right = (ops.Integral(body, variable, *half) for half in ((lower, point), (point, upper)))
        if self.normaliser.is_zero(left - right):
            yield Move(2 * right, prose("the parts on the two sides of {} are equal", point))
            yield from self._scaled(2 * ONE, self._afresh(right))
            return
        yield Move(left + right, prose("split the range at {}", point))
        yield from self._in_turn([(ONE, left), (ONE, right)])

    def _in_turn(self, terms: list[tuple[Expr, ops.Binder]]) -> Iterator[Move]:
        """Each of several integrals, while the others wait."""
        current = [self.front(*term) for term in terms]
        for k, (constant, problem) in enumerate(terms):
            for move in self._scaled(constant, self._afresh(problem)):
                current[k] = move.right
                yield Move(build.plus(*current), move.reason)

    def _evaluate(self, form: Form, over: Range) -> Iterator[Move]:
        """The lines after the body has been collected."""
        normaliser, present = self.normaliser, self.present
        match certificate := SEARCH.evaluate(normaliser, form.tree(), over):
            case Cut(point):
                yield from self._cut(
                    self.binder(
                        shortest(self.problem.body, present(form)) if self.is_whole(form, over) else present(form),
                        over,
                    ),
                    present.of(point),
                )
            case Substitution():
                yield from self._substitute(form, over, certificate)
            case Parts([(body, Cut(start))]) if over.discrete:
                x, constant, kernel = over.variable, *self.split(form, over)
                longer = ops.Sum(self.show(kernel), self.shown[x.name], start, over.upper)
                added = present.of(ops.Sum(body, x, start, over.lower - 1))
                yield Move(
                    self.front(constant, longer) - added,
                    prose("put in the missing first terms, and take them off again"),
                )
                yield from (
                    Move(move.right - added, move.reason) for move in self._scaled(constant, self._afresh(longer))
                )
            case Even():
                whole = self.binder(present(form), Range(over.variable, -over.upper, over.upper, False))
                yield Move(self.front(ONE / 2, whole), prose("the integrand is even"))
                yield from self._scaled(ONE / 2, self._afresh(whole))
            case ByParts(primitive, _):
                yield from self._by_parts(form, over, normaliser.scalar(primitive))
            case Exchange(ops.Between() as difference, ops.Integral() as integral):
                yield from self._exchange(over, difference, integral)
            case Parts(parts):
                yield from self._term_by_term([normaliser.scalar(part) for part, _ in parts], over)
            case Known((), primitive):
                yield from closing.by_primitive(self, primitive, over)
            case Known(instances, primitive) if (
                primitive is not ZERO and len(form.terms) > 1 and over.lower not in INFINITE
            ):
                yield from self._term_by_term(form.summands(), over)
            case Known(instances, _):
                yield from closing.by_axioms(self, form, over, instances)

    def _by_parts(self, form: Form, over: Range, primitive: Form) -> Iterator[Move]:
        slope = Variable(self.normaliser, over.variable).derivative(primitive)
        ends = self.present(self.normaliser.integrals.check(slope.tree(), over, Known(primitive=primitive.tree())))
        constant, kernel = self.split(self.normaliser.special.reduce_squares(form - slope), over)
        rest = self.binder(kernel, over)
        bracket = ops.Between(self.show(self.present(primitive)), rest.variable, over.lower, over.upper)
        yield Move(ends + self.front(constant, rest), prose("integrate by parts, with {}", ops.Equal(bracket, ends)))
        yield from (Move(ends + move.right, move.reason) for move in self._scaled(constant, self._afresh(rest)))

    def _exchange(self, over: Range, difference: ops.Between, integral: ops.Integral) -> Iterator[Move]:
        moving = self.normaliser.integrals.around(integral).variable
        self.shown[moving.name] = s = self.names.variable(
            *(n for n in "suvw" if n != self.shown[over.variable.name].name)
        )
        family, slope = (self.present.of(rewrite.at(each, moving)) for each in (difference, integral))
        limits = [self.present.of(end) for end in (integral.lower, integral.upper)]
        written = ops.Equal(ops.Between(self.show(family), s, *limits), ops.Integral(self.show(slope), s, *limits))
        reason = prose("write the integrand as {}, and exchange the integrals, which converge absolutely", written)
        inner = self.binder(slope, over)
        yield Move(ops.Integral(inner, s, *limits), reason)
        value = self.present.of(over.domain.total(slope, over.variable))
        outer = ops.Integral(self.show(value), s, *limits)
        yield Move(outer, prose("integrate over {}", inner.variable))
        yield from self._afresh(outer)

    def _term_by_term(self, parts: list[Form], over: Range) -> Iterator[Move]:
        pieces = [self.split(part, over) for part in parts]
        terms = [(self.present(constant), self.binder(kernel, over)) for constant, kernel in pieces]
        yield Move(build.plus(*(self.front(*term) for term in terms)), prose("go term by term"))
        yield from self._in_turn(terms)

    def _substitute(self, form: Form, over: Range, change: Substitution) -> Iterator[Move]:
        new, old = change.range, self.shown[over.variable.name]
        unused = (
            name for name in (("j", "i", "l") if over.discrete else ("t", "u", "z", "w", "r", "q")) if name != old.name
        )
        self.shown[new.variable.name] = t = self.names.variable(*unused)
        moved = self.normaliser.scalar(self.normaliser.integrals.substituted(form.tree(), over, change))
        value = shortest(change.value, self.present.of(change.value))
        reason = prose("substitute {}", ops.Equal(old, self.show(value)))
        if not over.discrete and (slope := self.normaliser.scalar(ops.Derivative(value, new.variable))).value != 1:
            turned = ", and the limits change places" * (self.algebra.sign(slope) == NEGATIVE)
            reason = prose(
                "{}, so that {}" + turned, reason, ops.Equal(ops.Derivative(old, t), self.show(self.present(slope)))
            )
        line = self.collected(moved, new)
        yield Move(line, self._with_family(form, over, reason))
        constant = self.split(moved, new)[0]
        rest = Variable(self.normaliser, new.variable).ratio(moved, constant)
        yield from list(self._gaussian(moved, new, line)) or self._scaled(constant, self._evaluate(rest, new))

    def _with_family(self, form: Form, over: Range, reason: Prose) -> Prose:
        if over.variable.name != next(iter(self.shown)) or len(form.terms) > 1:
            return reason
        bases = Variable(self.normaliser, over.variable).anatomy(form).bases
        if len(bases) > 2 or any(base.tree().has(ops.Log, ops.Erf) for base in bases):  # no family has such a kernel
            return reason
        support = (ops.Integers if over.discrete else ops.Interval)(over.lower, over.upper)
        variable, normaliser = self.shown[over.variable.name], self.normaliser
        law = recognise(self.show(form.tree()), variable, support, normaliser.context, normaliser.folded)
        return reason if law is None else prose("the kernel is that of {}; {}", law, reason)
