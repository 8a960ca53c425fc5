"""Moments, entropies and divergences of random variables with laws, as formulas that are free of those variables."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress

from derivant.kernel.attempt import Attempt
from derivant.kernel.expectation.averaging import Averaging
from derivant.kernel.expectation.counts import Count, by_count
from derivant.kernel.expectation.growth import Growth
from derivant.kernel.expectation.one_draw import OneDraw, held_at
from derivant.kernel.expectation.scope import Scope, Value, is_finite
from derivant.kernel.expectation.slack import Slack, has_one_sign
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, build, ops, rewrite, walk
from derivant.notation.draws import Draw, ancestors

AVERAGES = (ops.Moment, ops.Conditional, ops.Information)


class Moments:
    """The kernel writes a value as its normal form. A tactic may pass a `value` that writes it better."""

    def __init__(self, attempt: Attempt, problem: Expr, value: Value | None = None) -> None:
        self.attempt, self.draws = attempt, attempt.facts.draws
        self.scope = Scope(attempt, value or (lambda expr: attempt.matrix(expr).tree()), problem.free)

    def worked(self, expr: Expr) -> Expr:
        """The formula with all its averages carried out, innermost first."""
        if not expr.has(*AVERAGES):
            return expr
        if isinstance(expr, ops.Binder):
            self.attempt.facts.require_unhidden(expr)
        match expr:
            case ops.Moment():
                return self._moment(expr, ())
            case ops.Conditional(moment, [ops.Condition() as event]):
                return self._on_event(moment, self.worked(event))
            case ops.Conditional(moment, given):
                return self._moment(moment, self._names(given))
            case ops.Information():
                return self._information(expr)
            case ops.Let(definition):
                return self.worked(definition)
            case ops.Binder() if is_finite(expr) and not any(map(self.attempt.facts.is_random, expr.args[2:])):
                return self.scope.inside(expr, self.worked)
            case ops.Binder() | ops.Derivative():
                return self.attempt.matrix(expr).tree()
        return expr.with_args([self.worked(arg) for arg in expr.args])

    def _names(self, given: Collection[Expr]) -> set[str]:
        if others := [part for part in given if not isinstance(part, ops.Symbol) or part.name not in self.draws]:
            raise Unproved(f"an expectation is given one event, or whole variables with laws, and not {others[0]}")
        return {part.name for part in given}

    def _moment(self, moment: ops.Moment, given: Collection[str]) -> Expr:
        return moment.by_means(lambda subject: self.expectation(subject, given))

    def _on_event(self, moment: ops.Moment, event: Expr) -> Expr:
        if isinstance(event, ops.Equal) and not self.attempt.facts.is_random(event.right):
            x, at = event.left, event.right
            if found := self.solved(moment, event):
                return self._at_value(moment, *found)
            if isinstance(x, ops.Symbol) and x.name in self.draws and not self.draws[x.name].plates:
                for fact in self.draws[x.name].support:
                    fact = rewrite.substitute(fact, {x.name: at})
                    self.attempt.require(fact, f"{event} can happen only if {fact}", generic=False)
                return rewrite.substitute(self._moment(moment, {x.name}), {x.name: at})
        chance = self.scope.value(self.expectation(ops.Indicator(event)))
        if self.attempt.is_zero(chance):
            raise Unproved(f"the event {event} has probability 0")
        return moment.by_means(lambda subject: ops.Div(self.expectation(subject * ops.Indicator(event)), chance))

    def solved(self, moment: Expr, event: ops.Equal) -> tuple[Draw, Expr] | None:
        """For Y + rest == c, which tells of other variables: Y and its value. No variable in play descends from Y."""
        draws, terms = self.draws.values(), ops.terms_of(event.left)
        names = ancestors(moment.free | event.free, draws) & self.attempt.facts.random
        if not names <= self.draws.keys():
            return None
        reached = [self.draws[name] for name in names]
        if len(ancestors(event.free, draws) & self.draws.keys()) < 2 or event.left.shape:
            return None
        for place, y in reversed([*enumerate(terms)]):
            rest = build.plus(*terms[:place], *terms[place + 1 :])
            y, value = (y.operand, rest - event.right) if isinstance(y, ops.Neg) else (y, event.right - rest)
            draw = self.draws.get(y.name) if isinstance(y, ops.Symbol) and y.name not in rest.free else None
            is_last = draw and not any(draw.name in other.mentions for other in reached)
            if draw and is_last and (not draw.law.family.discrete or self.attempt.holds(ops.IsInteger(value))):
                return draw, value
        return None

    def _at_value(self, moment: ops.Moment, y: Draw, value: Expr) -> Expr:
        """By Bayes' rule, the other variables are weighted by the density of y at the value that the event gives it."""
        self.attempt.facts.require_laws_unconfined()
        self.scope.require_valid(y.whole, y.law)
        weight = held_at(self.attempt, y, value)

        def mean(subject: Expr) -> Expr:
            self.attempt.matrix(subject)
            return self._weighted(rewrite.substitute(self.worked(subject), {y.name: value}), weight, ())

        return moment.by_means(mean)

    def _weighted(self, subject: Expr, weight: list[Expr], given: Collection[str]) -> Expr:
        self.attempt.axioms.add("Bayes' rule")
        top, bottom = (build.side_by_side(*factors, *weight) for factors in ([subject], []))
        return ops.Div(self._iterated(top, given), self._iterated(bottom, given))

    def likelihood(self, subject: Expr, given: Collection[str]) -> list[Expr]:
        """The densities of the given variables that depend on hidden ones, if the subject depends on those too."""
        draws = self.draws.values()
        if lawless := ancestors(given, draws) & self.attempt.facts.random - self.draws.keys():
            raise Unproved(f"{min(lawless)} has no law")
        hidden = ancestors(given, draws).intersection(self.draws) - set(given)
        open_ = ancestors(subject.free - set(given), (draw for draw in draws if draw.name not in given))
        if hidden.isdisjoint(open_):
            return []
        densities = []
        for draw in (draw for draw in draws if draw.name in given and draw.mentions & hidden):
            if any(fact.free & hidden for fact in draw.support):
                raise Unproved(f"the support of {draw.name} is random: condition on a value, as in {draw.name} == c")
            density: Expr = ops.Density(draw.element, draw.law)
            for plate in reversed(draw.plates):
                density = ops.Product(density, *plate)
            densities.append(density)
        return densities

    def _information(self, expr: ops.Information) -> Expr:
        with self.scope.drawn(expr.variable(), expr.law) as over:
            subject = self.attempt.scalar(expr.subject(over.variable)).tree()  # what two densities share cancels
            return Averaging(self.scope, Draw(over.variable, expr.law)).mean(subject)

    def expectation(self, subject: Expr, given: Collection[str] = ()) -> Expr:
        """By the tower rule: over each draw in turn, and over a variable only after all that descend from it."""
        self.attempt.facts.require_laws_unconfined()
        try:
            with by_count(subject, self.scope) as cases:
                for case in cases:
                    self.attempt.matrix(case)  # it must be defined
        except Unproved:
            if (value := self._as_one_integral(subject, given)) is None:
                raise
            return value
        subject = self.worked(subject)
        if weight := self.likelihood(subject, given):
            return self._weighted(subject, weight, given)
        return self._iterated(subject, given)

    def _as_one_integral(self, subject: Expr, given: Collection[str]) -> Expr | None:
        """For a function of one continuous scalar, such as log|X|. Its integral may pass over a point with no value."""
        random = ancestors(subject.free, self.draws.values()) & self.attempt.facts.random
        draw = self.draws.get(min(random)) if len(random) == 1 and not given else None
        if draw is None or draw.whole.shape or draw.law.family.discrete or subject.shape or subject.has(*AVERAGES):
            return None
        with self.scope.drawn(draw.whole, draw.law) as over:
            body = rewrite.substitute(subject, {draw.name: over.variable})
            return OneDraw(self.scope, over.variable, draw.law).total(body)

    def _iterated(self, subject: Expr, given: Collection[str]) -> Expr:
        """With the given variables held fixed, as if they were constants."""
        free = [draw for draw in self.draws.values() if draw.name not in given]
        reached = ancestors(subject.free, free)
        value = self._averaged(subject, given, None)
        if len(draws := {draw.name: draw for draw in free if draw.name in reached}) > 1:
            self.attempt.axioms.add("the tower rule")
            with self.attempt.tentatively():
                self._require_integrable(subject, given, draws)
        return value

    def _require_integrable(self, subject: Expr, given: Collection[str], draws: Mapping[str, Draw]) -> None:
        """E[f | Y] may be 0 for each Y while E[f] diverges. By Tonelli's theorem, not if f keeps one sign."""
        lacking = self._lacking(subject, draws)
        if lacking == [] or self._keeps_its_sign(subject):
            return
        try:
            try:
                self._averaged(subject, given, Slack(self.scope, by_variance=False))
            except Unproved:
                if all(self.draws.keys().isdisjoint(draw.mentions) for draw in draws.values()):
                    raise
                self._averaged(subject, given, Slack(self.scope, by_variance=True))
        except Unproved as failure:
            if not lacking and any(map(self.scope.is_new, (failure.needs or subject).free)):
                raise Unproved(f"the expectation of {subject} was not shown to exist") from None
            if not lacking:
                raise
            raise Unproved(f"the expectation of {subject} is shown to exist only if {lacking[0]}", lacking[0]) from None

    def _keeps_its_sign(self, subject: Expr) -> bool:
        """A density is taken only where an indicator beside it says that it is positive."""
        factors = ops.factors_of(subject) if isinstance(subject, ops.Mul) and subject.is_of_scalars else [subject]
        signed = (factor for factor in factors if not isinstance(factor, ops.Density | ops.Indicator))
        with by_count(build.side_by_side(*signed), self.scope) as cases:
            return has_one_sign(self.attempt, *cases)

    def _lacking(self, subject: Expr, draws: Mapping[str, Draw]) -> list[Expr] | None:
        """The facts that a bound on its growth still needs, as it is written or in normal form; None if it has none."""
        lacking = None
        if not self.attempt.facts.random <= self.draws.keys():
            return None
        for is_normal in (False, True):
            with suppress(Unproved):
                written = self.scope.normal(subject) if is_normal else subject
                if not (lacking := [fact for fact in Growth(draws).needs(written) if not self.attempt.holds(fact)]):
                    break
        return lacking

    def _averaged(self, expr: Expr, given: Collection[str], slack: Slack | None) -> Expr:
        draws, lawless = self.draws.values(), self.attempt.facts.random - self.draws.keys()
        while left := [draw for draw in draws if draw.name in expr.free and draw.name not in given]:
            lines = {draw.name: ancestors(draw.mentions, draws) for draw in left}
            counts = {name for part in walk(expr) if is_finite(part) for end in part.args[2:] for name in end.free}
            left.sort(key=lambda draw: draw.name in counts)  # the terms of a sum first, then their number
            last = next((draw for draw in left if all(draw.name not in line for line in lines.values())), None)
            if last is None:
                raise Unproved(f"the law of {left[0].name} depends on itself")
            if unknown := lawless & ancestors(expr.free, draws) - lines[last.name]:
                raise Unproved(f"{min(unknown)} has no law, so it may depend on {last.name}")
            if any(last.name in size.free for part in ops.symbols(expr) for size in part.args):
                raise Unproved(f"{last.name} is the size of an array in {expr}")
            if last.plates and (count := Count.within(expr, self.scope)):
                expr = count.mean(expr, last, slack)
            else:
                expr = Averaging(self.scope, last, slack).mean(expr)
            if last.name in expr.free:
                raise Unproved(f"{last.name} was not averaged out of {expr}")
        if lawless.isdisjoint(expr.free):
            return expr
        if given:
            raise Unproved(f"{min(lawless & expr.free)} has no law")
        return ops.Expectation(expr)
