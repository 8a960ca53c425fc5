"""`law_of`: the density of a function of random variables, and its family where it has one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice, pairwise, product

from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.derivation.inputs import understand
from derivant.derivation.results import conditions_on
from derivant.distributions.families import ALL
from derivant.errors import DerivantError, NotationError, NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.parts import Part, unnamed_law
from derivant.kernel.probability.transformations import Branch, Laws
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, Expr, build, ops
from derivant.notation.context import Context
from derivant.notation.draws import Draw, draws_of
from derivant.notation.rewrite import substitute
from derivant.proving.decide import verdict_of
from derivant.render.page import Step
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics import inverting
from derivant.tactics.cases import open_condition
from derivant.tactics.factoring import written_out
from derivant.tactics.matching import with_density, with_moments
from derivant.tactics.mean_field import averaged, polished
from derivant.tactics.moves import Move, Prose, listing, naming, prose
from derivant.tactics.parts import is_a_total, parts
from derivant.tactics.presenting import simplify

MOST_PARTS = 3  # that are tried in one formula
Method = Callable[[bool], Theorem]  # told whether the subject is only a part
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
    page = Transformation(None, context, title=prose("The law of {}", subject), name="law")
    page.symbols |= symbols
    page.accepts |= {name for fact in context.facts for name in fact.free}
    page.names.reserve(subject, u)
    page.find(subject, build.symbol(u.name, subject.rows))
    return page


class _CoincidenceError(NotDerivedError):
    """The closed form holds unless the constants meet an equation."""

    def __init__(self, reason: str, excluded: Expr) -> None:
        super().__init__(reason)
        self.excluded = excluded


class Transformation(Derivation):
    """A page on which laws are derived. One is in hand at a time: that of `subject`, at `u`."""

    subject: Expr
    u: Expr
    given: Context  # without the range of u
    draws: list[Draw]
    parts: tuple[Part, ...] = ()  # those that have been given names, in order
    _is_left_open = False  # whether the density may stay an integral or a sum

    def find(self, subject: Expr, u: Expr, is_part: bool = False) -> Theorem:
        """The law or the density of the subject. That of a part is always a law, and is not boxed."""
        self.subject, self.u, self.given, self._is_left_open = subject, u, self.context, False
        failures: list[NotDerivedError] = []
        with self._explaining():
            self.draws = self._rules().draws
        for method in self._methods(is_part):
            try:
                theorem = self._attempted(method, is_part)
            except NotDerivedError as failure:
                failures.append(failure)
                continue
            if failures and self.quantity().has(ops.Integral, ops.Sum):
                self.say((f"This was not taken further: {failures[0]}.",))
            return theorem
        reason = failures[0] if failures else "no part of it is a sum or an extreme with variables of its own"
        raise NotDerivedError(f"the law of {subject} was not found: {reason}", self)

    def _attempted(self, method: Method, is_part: bool) -> Theorem:
        try:
            with self.attempt(), self._explaining():
                return method(is_part)
        except _CoincidenceError as error:
            with self.attempt():
                self.given = self.assume(error.excluded).context
                return self._attempted(method, is_part)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Unproved as failure:
            raise applying.explained(failure, self) from None

    def parts_of(self, formula: Expr) -> list[tuple[Expr, Expr, Expr]]:
        """Each part that is worth naming, with a name, and the formula in terms of that."""
        name = self.names.variable("T", "W", "V")
        found = islice(parts(formula, name, draws_of(self.context.facts)), MOST_PARTS)
        return [(part, name, rest) for part, rest in found]

    def name_part(self, part: Expr, name: Expr) -> None:
        """Derive the law of the part, and go on with the name as a random variable that follows it."""
        context, results = self.context, (dict(self.quantities), dict(self.theorems), dict(self.supports))
        self.names.reserve(name)
        self.say(prose("First we find the law of {}.", part))
        t = self.names.variable("v", "w", "z")
        self.names.reserve(t)
        outer, self.parts = self.parts, ()
        named = Part(self.find(part, t, is_part=True), name)
        self.quantities, self.theorems, self.supports = results
        self.parts = (*outer, named)
        self.context = Context(self.context.named, context.facts).assuming(*named.law.assumptions, *named.facts)
        if (law := named.draw.law).family in ALL:
            self.say(prose("Write {} for {}, so that {}.", name, part, named.draw.statement))
        else:
            self.say(prose("Write {} for {}, and {} for this density.", name, part, ops.Density(t, law)))

    def restored(self, theorem: Theorem) -> Theorem:
        """With each part in the place of its name."""
        for part in reversed(self.parts):
            theorem = part.restored(theorem)
        return theorem

    def _rules(self, *on_u: Expr, u: Expr | None = None) -> Laws:
        return Laws(self.subject, u or self.u, Prover(SEARCH, self.given.assuming(*on_u)))

    def _holds(self, fact: Expr, context: Context) -> bool:
        return Prover(SEARCH, context).almost_surely(fact) is not None

    def _methods(self, is_part: bool) -> Iterator[Method]:
        """Those that end in a closed form come first."""
        subject, parents = self.subject, {name for draw in self.draws for name in draw.mentions}
        are_few = len(self.draws) <= 2 and not any(draw.whole.shape for draw in self.draws)
        solving = [partial(self._by_solving_for, x) for x in self.draws if are_few and x.name not in parents]
        yield from [self._as_extreme] if isinstance(subject, ops.Extreme) else solving
        if is_a_total(subject, self.draws):
            yield self._by_generating_function
        for part, name, rest in self.parts_of(subject):
            yield partial(self._through, part, name, rest)
        self._is_left_open = True
        yield from () if is_part else solving

    def _through(self, part: Expr, name: Expr, rest: Expr, is_part: bool) -> Theorem:
        u = self.u
        self.name_part(part, name)
        return self.find(rest, u, is_part)

    def _as_extreme(self, is_part: bool) -> Theorem:
        law = self.draws[0].law
        side = "below" if isinstance(self.subject, ops.Max) else "above"
        reason = prose(f"one of the variables is at {{}}, and each of the others is {side} it", self.u)
        if law.family.discrete:
            reason = prose(f"all the variables are at {{}} or {side} it, and not all are {side} it", self.u)
        domain = law.family.domain(self.u, law.parameters)
        for fact in domain.facts(self.u):  # the extreme lies where each of the variables does
            if any(fact not in draw.law.family.membership(self.u, draw.law.parameters) for draw in self.draws):
                raise Unproved("the variables must have the same support")
        return self._derive([domain], lambda rules: (rules.of_extreme(), reason), is_part)

    def _by_solving_for(self, x: Draw, is_part: bool) -> Theorem:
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
            with suppress(NotDerivedError), self.attempt(), self._explaining():
                return self._derive([ops.Interval(ranges[0].lower, ranges[-1].upper)], rule, is_part)
        return self._derive(ranges, rule, is_part)

    def _ranges(self, x: Draw, fold: Expr | None, points: Context) -> list[ops.Domain]:
        """Those into which the corners of the support cut the range of the subject."""
        found = [*inverting.corners(self.subject, self.draws, points)]
        if fold is not None and len(self.draws) == 1:
            with suppress(Unproved, DerivantError):  # the branches may meet at a pole
                found.append(inverting.at_fold(self.subject, fold, x.whole, points))
        if len(self.draws) > 1:
            found += inverting.kinks(self.subject, self.draws, points)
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

    def _derive(self, ranges: list[ops.Domain], rule: Rule, is_part: bool) -> Theorem:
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
        self.keep("density", density, self.restored(theorem))
        if isinstance(density, ops.Density) and density.at is u:
            with suppress(Unproved):
                law = self._rules(*whole.facts(u)).named(theorem, density.law)
                # A law holds even at a point where a step towards it divided by 0.
                self._valid["density"] = conditions_on(density, self.context, self.restored(law).provisos, [])
                return self._finish(law, "Hence", is_part)
        if is_part:
            return self.restored(unnamed_law(theorem, whole, Prover(SEARCH, self.given)))
        bounds = whole.facts(u)
        lead = prose("Hence the density is 0 unless {}, and there", listing(bounds)) if bounds else "Hence"
        return self._finish(theorem, lead, is_part)

    def _finish(self, theorem: Theorem, lead: Prose | str, is_part: bool) -> Theorem:
        theorem = self.restored(theorem)
        if not is_part:
            self.box([theorem], lead)
        return theorem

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
            try:
                self.follow([Move(written_out(self.line), prose("write out the density"))])
            except NotDerivedError:  # it is a closed form as it stands
                return
        elif self._is_left_open:
            return
        with self.names.hiding_none_of([self.u.name]):
            try:
                applying.integrate(self)
            except NotDerivedError as error:
                fact = open_condition(self.line, self.context)
                if isinstance(fact, ops.Unequal) and self.u.name not in fact.free and fact not in self.given.facts:
                    raise _CoincidenceError(str(error), fact) from None
                raise
        self.follow([Move(simplify(self.line, self.context), prose("simplify"))])
        if name:
            self._name(self.line, domain)

    def _name(self, density: Expr, domain: ops.Domain) -> None:
        for law in with_density(density, self.u, domain, self.context):
            with suppress(NotDerivedError):
                self.follow([Move(ops.Density(self.u, law), naming(law, "density", self.u))])
                return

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

    def _by_generating_function(self, is_part: bool) -> Theorem:
        subject, given = self.subject, self.given
        t = build.symbol(self.names.variable("t", "s").name, subject.rows)
        mean, variance = (polished(averaged(kind(subject), given), given) for kind in (ops.Expectation, ops.Variance))
        discrete = all(draw.law.family.discrete for draw in self.draws if draw.name in subject.free)
        function, failure = ops.Expectation(ops.Exp(t.T * subject)), Unproved("it is of no known family")
        laws = [*with_moments(mean, variance, discrete, given)]
        for law, on_t in product(laws, [[], [ops.Less(t, 0)]] if not t.shape else [[]]):
            with suppress(DerivantError), self.attempt(), self._explaining():
                self.context = (given.naming(t) if t.shape else given).assuming(*on_t)
                value = polished(averaged(function, self.context), self.context)
                reason = prose("the moment generating function is a product, by independence")
                self.start(function).follow([Move(value, prose("for {}, {}", *on_t, reason) if on_t else reason)])
                theorem = self._rules(*on_t, u=t).by_generating_function(law, self._shown())
                self.context = given
                self._begin(theorem, prose("this is the generating function of {}, and it fixes the law", law))
                self.supports["density"] = support = law.family.membership(self.u, law.parameters)
                self.context = (given.naming(self.u) if self.u.shape else given).assuming(*support)
                self.keep("density", ops.Density(self.u, law), self.restored(theorem))
                return self._finish(theorem, "Hence", is_part)
        prover = Prover(SEARCH, given)
        for fact in (fact for law in laws for fact in law.family.constraints(t, law.parameters)):
            if fact not in given.facts and not prover.follows(fact) and prover.almost_surely(fact):
                raise _CoincidenceError(f"it needs {fact}", fact)
        raise failure
