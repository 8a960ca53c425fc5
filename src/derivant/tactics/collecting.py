"""An integrand or a summand on the page: its constant in front, powers of the variable, then the exponential."""

from __future__ import annotations

from contextlib import suppress

from derivant.kernel.certificates import Range
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import NEGATIVE, NONPOSITIVE, Unproved, within
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, Expr, abbreviations, build, ops
from derivant.notation.rewrite import substitute
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.waves import in_waves, terms_of
from derivant.tactics.moves import Names, Prose, listing, prose
from derivant.tactics.presenting import Presenter, ordered_sum, present_fact, shortest, size

LONG = 9  # the size from which a constant gets a name
_BINDERS = (ops.Integral, ops.Sum, ops.Between, ops.Beta)


class Integrand:
    def __init__(self, normaliser: Normaliser, problem: ops.Binder, names: Names) -> None:
        self.names = names
        self.normaliser, self.algebra, self.problem = normaliser, normaliser.algebra, problem
        self.shown: dict[str, Expr] = {}  # the kernel's bound variables, under the names that the page gives them
        self.present = Presenter(normaliser, problem)

    def open(self, problem: ops.Binder) -> tuple[Expr, Range]:
        """The body in a bound variable of the kernel's."""
        body, variable, lower, upper = problem.args
        over = self.normaliser.bind(problem, lower, upper, problem.domain.discrete)
        self.shown[over.variable.name] = variable
        body = substitute(body, {variable.name: over.variable})
        with suppress(Unproved):  # the body may have a pole at which the range will be cut
            self.normaliser.scalar(body)
        self.present = Presenter(self.normaliser, self.problem, body)
        return body, over

    def is_whole(self, form: Form, over: Range) -> bool:
        """Whether this is the problem's own body."""
        body, variable = self.problem.body, self.problem.variable
        return self.shown[over.variable.name] is variable and form == self.normaliser.scalar(
            substitute(body, {variable.name: over.variable})
        )

    def closed(self, form: Form) -> Expr:
        """An antiderivative or a value, with products of sines and cosines as multiple angles if that is shorter."""
        plain = self.present(form)
        if len({atom for atom in form.atoms() if isinstance(atom.tree, ops.Sin | ops.Cos)}) < 2:
            return plain
        waves = in_waves(self.normaliser, form, lambda _: True) or {}
        tree = ordered_sum(terms_of(waves, self.present))
        common = self.present.common_factor(form)
        inner = {angle: (p * common**-1, q * common**-1) for angle, (p, q) in waves.items()}
        tree = shortest(tree, self.front(common, ordered_sum(terms_of(inner, self.present))))
        with suppress(Unproved):
            if waves and size(tree) < size(plain) and self.normaliser.is_zero(tree - plain):
                return tree
        return plain

    def named(self, constant: Expr) -> Expr:
        if isinstance(constant, ops.Neg):
            return -self.named(constant.operand)
        return self.names.abbreviate(constant, "C", "K") if size(constant) > 2 * LONG else constant

    def because(self, facts: list[Expr]) -> Prose:
        normaliser = self.normaliser
        stated = [
            fact
            if size(fact) <= 3
            else present_fact(fact, normaliser.context, frozenset(abbreviations(fact)), keep_sums=True)
            for fact in facts
            if fact.free
        ]
        return prose(", which converges because {}", listing(dict.fromkeys(stated))) if stated else ()

    def show(self, expr: Expr) -> Expr:
        return substitute(expr, self.shown)

    def binder(self, body: Expr, over: Range) -> ops.Binder:
        kind = ops.Sum if over.discrete else ops.Integral
        return kind(self.show(body), self.shown[over.variable.name], over.lower, over.upper)

    def collected(self, form: Form, over: Range) -> Expr:
        constant, kernel = self.split(form, over)
        return self.front(constant, self.binder(kernel, over))

    def front(self, constant: Form | Expr, rest: Expr) -> Expr:
        """constant * rest. While an integral remains, the constants in front of it are merged."""
        tree = self.present(constant) if isinstance(constant, Form) else constant
        if isinstance(tree, ops.Neg) or isinstance(rest, ops.Neg):
            return -(self.front(-tree, rest) if isinstance(tree, ops.Neg) else self.front(tree, -rest))
        *before, last = ops.factors_of(rest)
        if isinstance(last, _BINDERS) and before:
            tree, rest = build.times(tree, *before), last
            if self.normaliser.folded.issuperset(abbreviations(tree)):
                return self.front(shortest(tree, self.present.of(tree)), rest)
        if tree is ONE or (not isinstance(tree, ops.Div) and not rest.has(*_BINDERS)):
            return tree * rest
        return ops.Mul(*ops.factors_of(tree), *ops.factors_of(rest)) if rest is not ONE else tree

    def split(self, form: Form, over: Range) -> tuple[Form, Expr]:
        """A constant factor, and the rest."""
        x, algebra, present = Variable(self.normaliser, over.variable), self.algebra, self.present
        if len(form.terms) > 1:
            constant, kernel = self.split(common := present.common_factor(form), over)
            return constant, build.times(present(form * common**-1), kernel)
        parts = x.anatomy(form)
        rest, factors = x.ratio(form, algebra.exp(parts.exponent)), []
        for base, exponent in parts.bases.items():
            whole = exponent.value is not None and exponent.value.denominator == 1
            base = -base if within(algebra.sign(base), NONPOSITIVE) and not isinstance(present(base), ops.Log) else base
            rest = x.ratio(rest, x.power(base, exponent))
            tree, power = present(base), present(exponent)
            if exponent.value is None and base in (x.form, -x.form + 1):  # as the Gamma and Beta integrals have it
                power = present(exponent + 1) - 1 if power.has(ops.Add) and not isinstance(power, ops.Add) else power
            factors.append((tree if whole or not algebra.sign(base) & NEGATIVE else ops.Abs(tree)) ** power)
        if over.discrete or x.within(rest):
            constant = next(iter(x.parts(rest).values()))
            return constant, present(x.ratio(form, constant))
        factors.sort(key=lambda factor: bool(factor.has(ops.Log, ops.Erf)))
        terms = [
            shortest(-(present(-c) * present(part)), present(c * part)) for part, c in x.parts(parts.exponent).items()
        ]
        return rest, build.times(*factors, build.exp(ordered_sum(terms)))
