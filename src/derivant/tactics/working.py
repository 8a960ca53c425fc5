"""The lines of an integral or a sum, as a textbook sets them out. They follow the certificate that the search finds."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import cast

from derivant.kernel.analysis.axioms import AXIOMS, instantiate, statement
from derivant.kernel.certificates import Cut, Instance, Known, Parts, Range, Substitution
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import NEGATIVE, POSITIVE, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import INFINITE, INFINITY, ONE, PI, ZERO, Expr, abbreviations, build, ops, walk
from derivant.notation.build import exp
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.proposer import SEARCH, workspace
from derivant.tactics.collecting import Integrand
from derivant.tactics.factoring import quadratic_form, split_scale, written_out
from derivant.tactics.holding import Held
from derivant.tactics.moves import Move, Names, Prose, listing, prose
from derivant.tactics.presenting import ordered_sum, present_fact, shortest, simplify, size
from derivant.tactics.recognition import recognise

LONG = 9  # the size from which a constant gets a name
HALF = Fraction(1, 2)
SIMPLIFY = prose("simplify")


def integration(problem: ops.Binder, context: Context, names: Names) -> list[Move]:
    """For an Integral or Sum node with none inside it. The last line is the value; Unproved says why there is none."""
    whole, (body, variable, lower, upper) = problem, problem.args
    problem = type(problem)(written_out(body), variable, lower, upper)
    held = Held(problem, variable)
    moves = [Move(problem, prose("write out the densities"))] * (problem is not whole)
    for move in _worked(cast(ops.Binder, held.expr), context, names):
        reason = tuple(held.released(part) if isinstance(part, Expr) else part for part in move.reason)
        moves.append(Move(held.released(move.right), reason))
    return moves


def _worked(problem: ops.Binder, context: Context, names: Names) -> list[Move]:
    fixed = _fixed_names(problem)
    for folded in dict.fromkeys((fixed, frozenset[Expr]())):
        lines = _Lines(workspace(context, folded), problem, names)
        try:
            value = lines.normaliser.scalar(problem)
            break
        except Unproved:
            if not folded:
                raise
    moves = []
    with suppress(Unproved):
        moves = list(lines.of())
    result = lines.closed(value)
    if not moves:
        is_constant = problem.variable.name not in problem.body.free
        return [
            Move(result, prose("nothing in it depends on {}", problem.variable) if is_constant else prose("evaluate"))
        ]
    is_done = size(moves[-1].right) <= size(result) and fixed.issuperset(abbreviations(moves[-1].right))
    if is_done and len(moves) == 1 and problem.variable.shape is None:  # it was a standard integral as it stood
        body, x, lower, upper = problem.args
        if law := recognise(body, x, problem.domain, context, fixed):
            total = type(problem)(ops.Density(x, law), x, lower, upper)
            reason = prose("up to a constant this is the density of {}; {}", law, moves[0].reason)
            return [Move(lines.front(result, total), reason), Move(result, prose("a density has total mass 1"))]
    return moves if is_done else [*moves, Move(result, SIMPLIFY)]


def furthest(problem: ops.Binder, context: Context) -> Expr:
    """How far an integral with no closed form can be taken: its constant in front, and its kernel collected."""
    with suppress(Unproved):
        integrand = Integrand(workspace(context), problem)
        body, over = integrand.open(problem)
        if not over.variable.shape and (form := integrand.normaliser.scalar(body)):
            return integrand.collected(form, over)
    return problem


def _fixed_names(problem: ops.Binder) -> frozenset[Expr]:
    return frozenset(name for name in abbreviations(problem) if problem.variable.name not in name.free)


class _Lines(Integrand):
    def __init__(self, normaliser: Normaliser, problem: ops.Binder, names: Names) -> None:
        super().__init__(normaliser, problem)
        self.names = names

    def _scaled(self, constant: Form | Expr, moves: Iterator[Move]) -> Iterator[Move]:
        return (Move(self.front(constant, move.right), move.reason) for move in moves)

    def _named(self, constant: Expr) -> Expr:
        if isinstance(constant, ops.Neg):
            return -self._named(constant.operand)
        return self.names.abbreviate(constant, "C", "K") if size(constant) > 2 * LONG else constant

    def _afresh(self, problem: ops.Binder, is_collected: bool = False) -> Iterator[Move]:
        """Go on with the new abbreviations kept as names."""
        lines = _Lines(workspace(self.normaliser.context, _fixed_names(problem)), problem, self.names)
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
        body, over = self.open(problem if order == POSITIVE else ops.Integral(written, variable, -INFINITY, INFINITY))
        if order != POSITIVE:
            if (found := SEARCH.primitive(normaliser, body, over)) is not None:
                yield from self._by_primitive(found, Range(over.variable, lower, upper, False))
        elif variable.shape:
            yield from self._over_vectors(body, over)
        elif not over.discrete and (point := SEARCH.cut(normaliser, body, over)) is not None:
            yield from self._cut(problem, self.present.of(point))
        elif (form := normaliser.scalar(body)).mentions(over.variable.name):
            yield from list(self._gaussian(form, over, problem)) or self._collect(form, over)

    def _collect(self, form: Form, over: Range) -> Iterator[Move]:
        x, present, variable = Variable(self.normaliser, over.variable), self.present, self.problem.variable
        constant, kernel = self.split(form, over)
        what = "the powers of {} and the exponents" if kernel.has(ops.Exp) else "what involves {}"
        reason, front = prose(f"collect {what}", variable), self._named(present(constant))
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
        front = self._named(present(constant * algebra.exp(peak)))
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
            because = self._because([ops.Greater(v if isinstance(v, ops.Let) else rate, 0)])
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

    def _because(self, facts: list[Expr]) -> Prose:
        normaliser = self.normaliser
        stated = [
            fact
            if size(fact) <= 3
            else present_fact(fact, normaliser.context, frozenset(abbreviations(fact)), keep_sums=True)
            for fact in facts
            if fact.free
        ]
        return prose(", which converges because {}", listing(dict.fromkeys(stated))) if stated else ()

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
            case Parts(parts):
                yield from self._term_by_term([normaliser.scalar(part) for part, _ in parts], over)
            case Known((), primitive):
                yield from self._by_primitive(primitive, over)
            case Known(instances, primitive) if (
                primitive is not ZERO and len(form.terms) > 1 and over.lower not in INFINITE
            ):
                yield from self._term_by_term(form.summands(), over)
            case Known(instances, _):
                yield from self._by_axioms(form, over, instances)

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
        support = (ops.Integers if over.discrete else ops.Interval)(over.lower, over.upper)
        variable, normaliser = self.shown[over.variable.name], self.normaliser
        law = recognise(self.show(form.tree()), variable, support, normaliser.context, normaliser.folded)
        return reason if law is None else prose("the kernel is that of {}; {}", law, reason)

    def _by_primitive(self, primitive: Expr, over: Range) -> Iterator[Move]:
        present, x = self.present, over.variable
        tree = self.closed(self.normaliser.scalar(primitive))
        if over.discrete:
            difference = ops.Add(substitute(tree, {x.name: x + 1}, tidy=True), ops.Neg(tree))
            line, reason = self.binder(difference, over), prose("write each term as a difference")
        else:
            line = ops.Between(self.show(tree), self.shown[x.name], over.lower, over.upper)
            reason = prose("find an antiderivative")
        try:
            with self.normaliser.tentatively():
                value = self.normaliser.scalar(line)
            yield Move(line, reason)
            yield Move(self.closed(value), prose("the sum telescopes" if over.discrete else "evaluate at the limits"))
        except Unproved:  # it has only a limit at an end
            whole = self.binder(ops.Derivative(tree, x), over)
            yield Move(whole, prose("write the integrand as a derivative"))
            yield Move(present.of(whole), prose("take the limits at the ends"))

    def _by_axioms(self, form: Form, over: Range, instances: tuple[Instance, ...]) -> Iterator[Move]:
        normaliser, present, x = self.normaliser, self.present, Variable(self.normaliser, over.variable)

        def at(expr: Expr, instance: Instance) -> Expr:
            return instantiate(expr, instance.axiom, instance.parameters, over.variable)

        if is_gaussian := instances[0].axiom in ("Gauss", "probit"):
            pieces = [c * part for part, c in x.parts(form).items()]
        else:
            pieces = [
                normaliser.scalar(i.coefficient * at(statement(i.axiom, i.derivatives)[0].body, i)) for i in instances
            ]
        terms = [(constant, self.binder(kernel, over)) for constant, kernel in (self.split(p, over) for p in pieces)]
        if len(terms) > 1:
            yield Move(ordered_sum([self.front(*term) for term in terms]), prose("expand, and go term by term"))
        value = ordered_sum([self.front(constant, present.of(binder)) for constant, binder in terms])
        last = instances[-1]
        if len(terms) == 1 and last.axiom == "Beta" and not last.derivatives:
            value = self.front(present.of(last.coefficient), ops.Beta(*map(present.of, last.parameters)))
        facts = [at(fact, last) for fact in statement(last.axiom)[2] if "n" not in fact.free]
        because = self._because(
            [type(fact)(present.of(fact.left), fact.right) for fact in facts if isinstance(fact, ops.Relation)]
        )
        titles = " and ".join(dict.fromkeys(AXIOMS[instance.axiom].title for instance in instances))
        if any(instance.derivatives for instance in instances):
            reason = f"differentiate {titles} in its parameters"
        elif (
            is_gaussian
            and last.axiom == "Gauss"
            and x.polynomial(x.ratio(form, self.algebra.exp(x.anatomy(form.summands()[0]).exponent)))
        ):
            reason = f"odd powers give 0, and by parts the even ones come down to {titles}"
        else:
            reason = f"use {titles}" if len(terms) > 1 else f"this is {titles}"
        yield Move(value, prose(reason + "{}", because))

    def _over_vectors(self, body: Expr, over: Range) -> Iterator[Move]:
        certificate, x = SEARCH.evaluate(self.normaliser, body, over), self.problem.variable
        if not isinstance(certificate, Known) or certificate.instances[0].axiom == "Dirichlet":
            return
        [instance] = certificate.instances
        a, b = map(self.present.of, instance.parameters)
        scale, matrix = split_scale(a)
        matrix = self.names.abbreviate(matrix, "Lambda", "A") if size(matrix) > 3 else matrix
        centre = shortest(self.present.of(build.inverse(a) * b), build.inverse(matrix) * self.present.of(b / scale))
        front = self._named(self.present.of(instance.coefficient * exp(centre.T * a * centre / 2)))
        centre = self.names.abbreviate(centre, "mu", "m") if size(centre) > 2 else centre
        inner = ops.Integral(exp(-quadratic_form(x - centre, scale * matrix) / 2), x, over.lower, over.upper)
        reason = "take out what is free of {}" if x - centre in walk(self.problem) else "complete the square in {}"
        yield Move(self.front(front, inner), prose(reason, x))
        volume = build.sqrt((2 * PI / scale) ** x.rows / ops.Det(matrix))
        yield Move(
            self.front(front, volume), prose("this is the Gaussian integral, since {} is positive definite", matrix)
        )
