"""The law of a function of random variables: by a change of variables, as an extreme, or by its generating function.

A density is fixed only up to a null set. So where all is continuous, a premise may fail where something vanishes.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from derivant.kernel.expectation.one_draw import rank_weight, tail
from derivant.kernel.facts import Facts
from derivant.kernel.outcome import Unproved
from derivant.kernel.rules.premises import Prover
from derivant.kernel.seal import sealed
from derivant.kernel.theorem import Theorem
from derivant.notation import INFINITE, ONE, Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.draws import Draw, ancestors
from derivant.notation.rewrite import substitute


@dataclass(frozen=True)
class Branch:
    """Where the subject is u, the solved variable is `inverse`, and any other lies within `limits`."""

    inverse: Expr | None  # None if the subject is never u on this branch
    limits: ops.Domain | None = None
    jacobian: Expr = ONE  # the size of the inverse's slope in u


class Laws:
    """The rules for one subject, whose density is taken at u. The context may confine u by constants alone."""

    def __init__(self, subject: Expr, u: Expr, prover: Prover) -> None:
        context, facts = prover.context, Facts(prover.context.facts)
        facts.require_laws_unconfined()
        reached = ancestors(subject.free, facts.draws.values())
        if lawless := reached & facts.random - facts.draws.keys():
            raise Unproved(f"{min(lawless)} has no law")
        if not isinstance(u, ops.Symbol) or u.name in reached | facts.random or u.shape != subject.shape:
            raise Unproved(f"{u} cannot stand for a value of {subject}")
        if subject.has(ops.Moment, ops.Conditional, ops.Derivative):
            raise Unproved(f"work out the moments and derivatives in {subject} first")
        self.subject, self.u, self.prover, self.density = subject, u, prover, ops.DensityOf(subject, u)
        self.draws = [draw for draw in facts.draws.values() if draw.name in reached]
        self.varying = facts.random | {u.name}
        self.on_u = [fact for fact in context.facts if u.name in fact.free]
        self.constants = Context(context.named, tuple(f for f in context.facts if self.varying.isdisjoint(f.free)))
        self.is_continuous = not context.has(ops.IsInteger, u) and not any(d.law.family.discrete for d in self.draws)
        self._premises: list[Theorem] = []

    def _require(self, claim: Expr, given: Iterable[Expr] = ()) -> None:
        """Here the random variables are any numbers that meet what is given."""
        prover = self.prover.within(self.constants.assuming(*given))
        theorem = prover.almost_surely(claim) if self.is_continuous else prover(claim)
        if theorem is None or (not self.is_continuous and self._on_points(theorem.provisos)):
            raise Unproved(f"the premise {claim} was not proved", claim)
        self._premises.append(theorem)

    def _on_points(self, facts: Iterable[Expr]) -> list[Expr]:
        return [fact for fact in facts if not self.varying.isdisjoint(fact.free)]

    def _concluded(self, statement: Expr, *axioms: str) -> Theorem:
        provisos = [fact for premise in self._premises for fact in premise.provisos if not self._on_points([fact])]
        used = [name for premise in self._premises for name in premise.axioms]
        return sealed(statement, self.prover.context.facts, provisos, (*axioms, *used))

    def by_change_of_variables(self, x: Draw, branches: Sequence[Branch], fold: Expr | None = None) -> Theorem:
        """Solve for x, and integrate out the other variable, if there is one.

        With a `fold` there are two branches: where it is positive, and where it is negative.
        """
        others = [draw for draw in self.draws if draw != x]
        if len(others) > 1 or len(others) == len(self.draws) or any(draw.whole.shape for draw in self.draws):
            raise Unproved("a change of variables takes one or two scalars")
        if any(x.name in y.mentions for y in others) or x.law.family.discrete != (ops.IsInteger(self.u) in self.on_u):
            raise Unproved(f"the density cannot be found by solving for {x.name}")
        support = [fact for draw in self.draws for fact in draw.support]
        for draw in self.draws:
            for fact in draw.constraints:
                self._require(fact, [] if draw != x else [fact for y in others for fact in y.support])
        sides: list[list[Expr]] = [[]]
        if fold is not None:
            if self.u.name in fold.free:
                raise Unproved(f"the branches may not depend on {self.u}")
            self._require(ops.Unequal(fold, 0), support)
            sides = [[ops.Greater(fold, 0)], [ops.Less(fold, 0)]]
        terms = [self._branch(x, others, branch, support, side) for branch, side in zip(branches, sides, strict=True)]
        return self._concluded(ops.Equal(self.density, build.plus(*terms)), "change of variables")

    def _branch(self, x: Draw, others: list[Draw], branch: Branch, support: list[Expr], side: list[Expr]) -> Expr:
        u, inverse, limits, image = self.u, branch.inverse, branch.limits, {self.u.name: self.subject}
        reaching = [substitute(fact, image) for fact in self.on_u if not isinstance(fact, ops.IsInteger)]
        if inverse is None:
            self._require_some([ops.negation(fact) for fact in reaching], [*support, *side])
            return build.number(0)
        if not (inverse.free | branch.jacobian.free) & self.varying <= {u.name, *(y.name for y in others)}:
            raise Unproved(f"{inverse} is no solution for {x.name}")
        inside: list[Expr] = list(self.on_u)
        for y in others:
            if limits is None or limits.discrete != y.law.family.discrete:
                raise Unproved(f"{y.name} needs limits")
            if not (limits.lower.free | limits.upper.free) & self.varying <= {u.name}:
                raise Unproved(f"the limits of {y.name} may depend on {u} alone")
            if limits.lower not in INFINITE and limits.upper not in INFINITE:
                self._require(ops.AtMost(limits.lower, limits.upper), inside)
            inside += limits.facts(y.whole)
            for fact in limits.facts(y.whole):  # the limits miss no point at which the subject is u
                self._require(substitute(fact, image), [*support, *side, *reaching])
        # The solution is the only one on this branch; and within the limits it is one, and lies on the branch.
        try:
            self._require(ops.Equal(substitute(inverse, image), x.whole), [*support, *side, *reaching])
        except Unproved:
            if side or not self._is_monotone(x, support):
                raise
        solved = {x.name: inverse}
        for fact in (ops.Equal(self.subject, u), *support, *side):
            self._require(substitute(fact, solved), inside)
        term: Expr = (density := ops.Density(inverse, x.law))
        if not others and self.is_continuous and inverse.has(ops.Asin, ops.Acos):  # inside the support almost surely
            term = density.formula
        if not x.law.family.discrete:
            self._require(ops.Unequal(slope := ops.Derivative(inverse, u), 0), inside)
            self._require(ops.Equal(ops.Abs(slope), branch.jacobian), inside)
            term = build.side_by_side(term, branch.jacobian)
        for y in others:
            assert limits is not None
            taken = term.free | y.law.free | limits.lower.free | limits.upper.free
            t = build.symbol(ops.fresh_name(y.name.lower(), taken | self.varying, "t", "y", "z"))
            term = limits.total(substitute(build.side_by_side(term, ops.Density(y.whole, y.law)), {y.name: t}), t)
        return term

    def _is_monotone(self, x: Draw, support: list[Expr]) -> bool:
        """A slope that keeps its sign all over an interval leaves room for one solution at most."""
        if not self.is_continuous or any(part.has_steps for part in walk(self.subject)):
            return False
        prover, slope = self.prover.within(self.constants.assuming(*support)), ops.Derivative(self.subject, x.whole)
        for order in (ops.Greater, ops.Less):
            if (theorem := prover(order(slope, 0))) is not None and not theorem.provisos:
                self._premises.append(theorem)
                return True
        return False

    def _require_some(self, claims: Sequence[Expr], given: Sequence[Expr]) -> None:
        for claim in claims:
            try:
                return self._require(claim, given)
            except Unproved:
                continue
        raise Unproved("a branch was left out that may reach the range")

    def of_extreme(self) -> Theorem:
        """The largest of independent draws is at u if one is there and the rest are below; the least likewise."""
        subject, u = self.subject, self.u
        drawn = {draw.whole: draw for draw in self.draws}
        choices = subject.choices if isinstance(subject, ops.Extreme) else ()
        if len(set(choices)) != len(choices) or set(choices) != drawn.keys() or not choices:
            raise Unproved(f"{subject} is not the largest or the least of distinct variables")
        assert isinstance(subject, ops.Extreme)
        is_counted = ops.IsInteger(u) in self.on_u
        for draw in self.draws:
            if draw.law.family.discrete != is_counted:
                raise Unproved(f"{draw.name} and {u} must be both discrete or both continuous")
            if draw.mentions & self.varying:
                raise Unproved(f"the law of {draw.name} depends on another variable")
            for fact in draw.law.family.requirements(u, draw.law.parameters):
                self._require(fact, self.on_u)
        if is_counted:
            return self._concluded(ops.Equal(self.density, self._with_ties(type(subject))), "the law of an extreme")
        terms = []
        for draw in self.draws:
            beside = [tail(type(subject), other, u) for other in self.draws if other != draw]
            terms.append(build.side_by_side(rank_weight(type(subject), draw, u), *beside, ops.Density(u, draw.law)))
        return self._concluded(ops.Equal(self.density, build.plus(*terms)), "the law of an extreme")

    def _with_ties(self, kind: type[ops.Extreme]) -> Expr:
        """The chance that all the counts are at u or on its far side, less the chance that none is at u."""
        reaching, past = [], []
        for draw in self.draws:
            declared, at = tail(kind, draw, self.u), ops.Density(self.u, draw.law)
            reaching.append((declared if kind is ops.Max else declared + at) ** draw.whole.rows)
            past.append((declared - at if kind is ops.Max else declared) ** draw.whole.rows)
        return build.side_by_side(*reaching) - build.side_by_side(*past)

    def by_generating_function(self, law: ops.Law, value: Theorem) -> Theorem:
        """From E[exp(u*subject)] == a formula. That fixes the law if it holds for all u, or for all below 0."""
        u, x = self.u, build.symbol(ops.fresh_name("the draw", self.subject.free | law.free), *self.subject.shape or ())
        exponential, other = (ops.Expectation(ops.Exp(u.T * each)) for each in (self.subject, x))
        is_wide = (not self.on_u or (not u.shape and self.on_u == [ops.Less(u, 0)])) and set(value.assumptions) <= set(
            self.prover.context.facts
        )
        if not (isinstance(value.statement, ops.Equal) and value.statement.left is exponential and is_wide):
            raise Unproved(f"{value.statement} does not give {exponential} on a half-line")
        if self.varying & law.free or not self.varying & value.statement.right.free <= {u.name}:
            raise Unproved(f"{law} must have constant parameters")
        draw = Draw(x, law.family.law_of(x, law.parameters))
        prover = self.prover.within(self.constants.assuming(*self.on_u, ops.IsRandom(x), *draw.support, draw.statement))
        if (same := prover(ops.Equal(other, value.statement.right))) is None:
            raise Unproved(f"{law} was not shown to have the same generating function")
        self._premises += [value, same]
        rule = self._concluded(ops.Follows(self.subject, law), "the uniqueness of moment generating functions")
        return self._for_any_u(rule.statement, [rule])

    def _for_any_u(self, statement: Expr, premises: Sequence[Theorem], *on_u: Expr) -> Theorem:
        """A conclusion that no longer rests on what its premises assumed of u."""
        assumed, provisos = (
            [fact for premise in premises for fact in getattr(premise, part) if self.u.name not in fact.free]
            for part in ("assumptions", "provisos")
        )
        return sealed(statement, [*assumed, *on_u], provisos, [name for each in premises for name in each.axioms])

    def _value_on(self, theorem: Theorem, domain: ops.Domain) -> Expr:
        """The density that a theorem gives, whose hypotheses on u must hold all over the domain."""
        match theorem.statement:
            case ops.Equal(left, value) if (
                left is self.density and (ops.IsInteger(self.u) in theorem.assumptions) == domain.discrete
            ):
                for fact in (fact for fact in theorem.hypotheses if self.u.name in fact.free):
                    self._require(fact, domain.facts(self.u))
                self._premises.append(theorem)
                return value
        raise Unproved(f"{theorem.statement} does not give {self.density}")

    def joined(self, pieces: Sequence[Theorem], ends: Sequence[Expr], whole: Expr) -> Theorem:
        """One formula for the density from the first end to the last, given it between each end and the next."""
        if any(self.varying & end.free for end in ends):
            raise Unproved("the pieces must meet at constants")
        for theorem, pair in zip(pieces, pairwise(ends), strict=True):
            self._require(
                ops.Equal(self._value_on(theorem, ops.Interval(*pair)), whole), ops.Interval(*pair).facts(self.u)
            )
        rule = self._concluded(ops.Equal(self.density, whole))
        return self._for_any_u(rule.statement, [rule, *pieces], *ops.Interval(ends[0], ends[-1]).facts(self.u))

    def named(self, theorem: Theorem, law: ops.Law) -> Theorem:
        """A density that is a law's all over the law's support has no mass left for anywhere else."""
        domain = law.family.domain(self.u, law.parameters)
        if self.varying & law.free or self._value_on(theorem, domain) is not ops.Density(self.u, law):
            raise Unproved(f"{theorem.statement} does not give the density of {law}")
        for fact in law.family.constraints(self.u, law.parameters):
            self._require(fact)
        return self._for_any_u(ops.Follows(self.subject, law), [self._concluded(theorem.statement), theorem])
