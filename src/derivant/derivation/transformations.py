"""`law_of`: the density of a function of random variables, and its family where it has one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise, product

from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.derivation.inputs import understand
from derivant.errors import DerivantError, NotationError, NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.transformations import Branch, Laws
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, Expr, build, ops
from derivant.notation.context import Context
from derivant.notation.draws import Draw
from derivant.notation.rewrite import substitute
from derivant.proving.decide import verdict_of
from derivant.render.page import Step
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics import inverting
from derivant.tactics.expecting import averaged, polished
from derivant.tactics.factoring import written_out
from derivant.tactics.matching import with_moments
from derivant.tactics.moves import Move, Prose, listing, naming, prose
from derivant.tactics.presenting import simplify
from derivant.tactics.recognition import recognise

Rule = Callable[[Laws], tuple[Theorem, Prose]]  # the density on one range of u, and the reason to print


def law_of(formula: object, variable: object, assume: object = ()) -> Derivation:
    """Derive the density of a function of random variables, in this variable. `.law` is its family, if it has one."""
    (subject, u), context, symbols = understand([formula, variable], assume)
    if not isinstance(u, ops.Symbol) or any(u.name in part.free for part in (subject, *context.facts)):
        raise NotationError(f"the variable of the density must be a new symbol, and {u} is not one")
    if isinstance(subject, (ops.Condition, ops.Law)) or not any(
        x.name in subject.free for x in context.having(ops.IsRandom)
    ):
        raise NotationError(
            f"`{subject}` is not a function of random variables: give laws, as in `X ~ Normal(0, var=1)`"
        )
    if subject.cols is not ONE:
        raise NotDerivedError(f"the law of the matrix {subject} is out of reach")
    derivation = _Transformation(subject, build.symbol(u.name, subject.rows), context)
    derivation.symbols |= symbols
    derivation.accepts |= {name for fact in context.facts for name in fact.free}
    failures: list[NotDerivedError] = []
    for method in derivation.methods():
        try:
            with derivation.attempt():
                method()
                is_open = failures and derivation.quantity().has(ops.Integral, ops.Sum)
                return derivation.say((f"This was not taken further: {failures[0]}.",)) if is_open else derivation
        except Unproved as failure:
            failures.append(applying.explained(failure, derivation))
        except NotDerivedError as failure:
            failures.append(failure)
    raise NotDerivedError(f"the law of {subject} was not found: {failures[0]}", derivation)


class _Transformation(Derivation):
    _is_left_open = False  # whether the density may stay an integral or a sum

    def __init__(self, subject: Expr, u: Expr, context: Context) -> None:
        super().__init__(None, context, title=prose("The law of {}", subject), name="law")
        self.subject, self.u, self.given = subject, u, self.context
        self.names.reserve(subject, u)
        try:
            self.draws = self._rules().draws
        except Unproved as failure:
            raise applying.explained(failure, self) from None

    def _rules(self, *on_u: Expr, u: Expr | None = None) -> Laws:
        return Laws(self.subject, u or self.u, Prover(SEARCH, self.given.assuming(*on_u)))

    def _holds(self, fact: Expr, context: Context) -> bool:
        return Prover(SEARCH, context).almost_surely(fact) is not None

    def methods(self) -> Iterator[Callable[[], None]]:
        """Those that end in a closed form come first."""
        parents = {name for draw in self.draws for name in draw.mentions}
        are_few = len(self.draws) <= 2 and not any(draw.whole.shape for draw in self.draws)
        solving = [partial(self._by_solving_for, x) for x in self.draws if are_few and x.name not in parents]
        yield from [self._as_extreme] if isinstance(self.subject, ops.Extreme) else solving
        yield self._by_generating_function
        self._is_left_open = True
        yield from solving

    def _as_extreme(self) -> None:
        law = self.draws[0].law
        side = "below" if isinstance(self.subject, ops.Max) else "above"
        reason = prose(f"one of the variables is at {{}}, and each of the others is {side} it", self.u)
        domain = law.family.domain(self.u, law.parameters)
        for fact in domain.facts(self.u):  # the extreme lies where each of the variables does
            if any(fact not in draw.law.family.membership(self.u, draw.law.parameters) for draw in self.draws):
                raise Unproved("the variables must have the same support")
        self._derive([domain], lambda rules: (rules.of_extreme(), reason))

    def _by_solving_for(self, x: Draw) -> None:
        points = self.given.without_laws()
        inverses, fold = inverting.solutions(self.subject, self.u, x.whole, points)
        others = [y for y in self.draws if y != x]

        def rule(rules: Laws) -> tuple[Theorem, Prose]:
            context, absent = rules.constants.assuming(*rules.on_u), [Branch(None)] * (fold is not None)
            choices = [[*inverting.branches(h, self.u, x, others, context), *absent] for h in inverses]
            failures = [f"{self.subject} == {self.u} was not solved for {x.whole}"]
            for branches in product(*choices):
                try:
                    theorem = self._rules(*rules.on_u).by_change_of_variables(x, branches, fold)
                except Unproved as failure:
                    failures.append(str(failure))
                    continue
                solved = listing(ops.Equal(x.whole, branch.inverse) for branch in branches if branch.inverse)
                reason = prose("solve {} for {}, which gives {}", ops.Equal(self.subject, self.u), x.whole, solved)
                for y in others:
                    reason = prose(
                        f"{{}}, and {'sum' if y.law.family.discrete else 'integrate'} over {{}}", reason, y.whole
                    )
                return theorem, reason
            raise Unproved(failures[:2][-1])

        ranges = self._ranges(x, fold, points)
        if len(ranges) > 1:  # the corners need not be breaks in the formula
            with suppress(Unproved, NotDerivedError), self.attempt():
                return self._derive([ops.Interval(ranges[0].lower, ranges[-1].upper)], rule)
        return self._derive(ranges, rule)

    def _ranges(self, x: Draw, fold: Expr | None, points: Context) -> list[ops.Domain]:
        """Those into which the corners of the support cut the range of the subject."""
        found = [*inverting.corners(self.subject, self.draws, points)]
        if fold is not None and len(self.draws) == 1:
            found.append(inverting.at_fold(self.subject, fold, x.whole, points))
        ends = inverting.in_order(found, self._rules().constants)
        while ends[2:] and self._holds(ops.AtLeast(self.subject, ends[1]), points):
            del ends[0]
        while ends[2:] and self._holds(ops.AtMost(self.subject, ends[-2]), points):
            del ends[-1]
        if not x.law.family.discrete:
            return [ops.Interval(*pair) for pair in pairwise(ends)]
        if not self._holds(ops.IsInteger(self.subject), points):
            raise Unproved(f"{self.subject} is discrete, and may not be an integer")
        return [ops.Integers(ends[0], ends[-1])]

    def _derive(self, ranges: list[ops.Domain], rule: Rule) -> None:
        """A chain for the density on each range, and then the result."""
        u, whole = self.u, type(ranges[0])(ranges[0].lower, ranges[-1].upper)
        pieces = []
        for domain in ranges:
            self.context = self.given.assuming(*domain.facts(u))
            theorem, reason = rule(self._rules(*domain.facts(u)))
            if facts := [fact for fact in domain.facts(u) if not isinstance(fact, ops.IsInteger)]:
                reason = prose("for {}, {}", listing(facts), reason)
            self._begin(theorem, reason)
            self._evaluate(name=len(ranges) == 1, domain=domain)
            pieces.append(self._shown())
        self.context = self.given.assuming(*whole.facts(u))
        if len(ranges) > 1:
            self._join(pieces, ranges)
        density, theorem = self.line, self._shown()
        self.supports["density"] = whole.facts(u)
        self.keep("density", density, theorem)
        if isinstance(density, ops.Density) and density.at is u:
            with suppress(Unproved):
                theorem = self._rules(*whole.facts(u)).named(theorem, density.law)
        bounds = [fact for fact in whole.facts(u) if not isinstance(theorem.statement, ops.Follows)]
        self.box(
            [theorem], prose("Hence the density is 0 unless {}, and there", listing(bounds)) if bounds else "Hence"
        )

    def _shown(self) -> Theorem:
        assert self.last_theorem is not None  # each step was proved as it was added
        return self.last_theorem

    def _begin(self, theorem: Theorem, reason: Prose) -> None:
        left, right = theorem.statement.args
        if not (verdict := verdict_of(theorem, self.context)):
            raise NotDerivedError(verdict.reason, self)
        self._line, self._in_chain, self._grounds = left, False, ()
        self._append(Step(left, "~" if isinstance(right, ops.Law) else "==", right, reason, verdict))

    def _evaluate(self, name: bool, domain: ops.Domain) -> None:
        if not self.line.has(ops.Integral, ops.Sum):
            self.follow([Move(written_out(self.line), prose("write out the density"))])
        elif self._is_left_open:
            return
        with self.names.hiding_none_of([self.u.name]):
            applying.integrate(self)
        self.follow([Move(simplify(self.line, self.context), prose("simplify"))])
        if name:
            self._name(self.line, domain)

    def _name(self, density: Expr, domain: ops.Domain) -> None:
        if (law := recognise(density, self.u, domain, self.context)) is not None:
            with suppress(NotDerivedError):
                self.follow([Move(ops.Density(self.u, law), naming(law, "density", self.u))])

    def _join(self, pieces: list[Theorem], ranges: list[ops.Domain]) -> None:
        """The pieces as one formula: the last of them, perhaps mirrored, if that will do; and else by indicators."""
        u, ends = self.u, [ranges[0].lower, *(each.upper for each in ranges)]
        values, cut = [piece.statement.args[1] for piece in pieces], ends[-2]
        mirrored = simplify(substitute(values[-1], {u.name: cut + ops.Abs(u - cut)}, tidy=True), self.context)
        inside = [
            [ops.AtLeast(u, r.lower)] * (k > 0) + [ops.Less(u, r.upper)] * (r is not ranges[-1])
            for k, r in enumerate(ranges)
        ]
        steps = [ops.Indicator(ops.And(*facts) if facts[1:] else facts[0]) for facts in inside]
        by_cases = build.plus(*(build.side_by_side(step, value) for step, value in zip(steps, values, strict=True)))
        for whole in (values[-1], mirrored, by_cases):
            with suppress(Unproved):
                theorem = self._rules(*ops.Interval(ends[0], ends[-1]).facts(u)).joined(pieces, ends, whole)
                self._begin(theorem, prose("put the ranges together"))
                return self._name(whole, ops.Interval(ends[0], ends[-1]))
        raise Unproved("the pieces of the density were not joined into one formula")

    def _by_generating_function(self) -> None:
        subject, given = self.subject, self.given
        t = build.symbol(self.names.variable("t", "s").name, subject.rows)
        mean, variance = (polished(averaged(kind(subject), given), given) for kind in (ops.Expectation, ops.Variance))
        discrete = all(draw.law.family.discrete for draw in self.draws if draw.name in subject.free)
        function, failure = ops.Expectation(ops.Exp(t.T * subject)), Unproved("it is of no known family")
        for law, on_t in product(
            with_moments(mean, variance, discrete, given), [[], [ops.Less(t, 0)]] if not t.shape else [[]]
        ):
            with suppress(Unproved, DerivantError), self.attempt():
                self.context = (given.naming(t) if t.shape else given).assuming(*on_t)
                value = polished(averaged(function, self.context), self.context)
                reason = prose("the moment generating function is a product, by independence")
                self.start(function).follow([Move(value, prose("for {}, {}", *on_t, reason) if on_t else reason)])
                try:
                    theorem = self._rules(*on_t, u=t).by_generating_function(law, self._shown())
                except Unproved as error:
                    raise NotDerivedError(str(error)) from None
                self.context = given
                self._begin(theorem, prose("this is the generating function of {}, and it fixes the law", law))
                self.supports["density"] = support = law.family.membership(self.u, law.parameters)
                self.context = (given.naming(self.u) if self.u.shape else given).assuming(*support)
                self.keep("density", ops.Density(self.u, law))
                self.theorems["density"] = theorem
                self.box([theorem])
                return
        raise failure
