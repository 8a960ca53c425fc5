"""Moments, entropies and divergences of random variables with laws, as formulas that are free of those variables."""

from __future__ import annotations

from collections.abc import Collection

from derivant.distributions.families import WISHART
from derivant.kernel.attempt import Attempt
from derivant.kernel.expectation.averaging import Averaging
from derivant.kernel.expectation.scope import Scope, Value, is_finite
from derivant.kernel.expectation.slack import Slack, has_one_sign, random_matrices_in_scale
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, ops, rewrite, walk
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
                return self._on_event(moment, event)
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
        if isinstance(event, ops.Equal) and (x := event.left).data in self.draws and isinstance(x, ops.Symbol):
            draw, at = self.draws[x.name], {x.name: event.right}
            if not self.attempt.facts.is_random(event.right) and not draw.plates:
                for fact in draw.support:
                    fact = rewrite.substitute(fact, at)
                    self.attempt.require(fact, f"{event} can happen only if {fact}", generic=False)
                return rewrite.substitute(self._moment(moment, {x.name}), at)
        chance = self.scope.value(self.expectation(ops.Indicator(event)))
        return moment.by_means(lambda subject: ops.Div(self.expectation(subject * ops.Indicator(event)), chance))

    def _information(self, expr: ops.Information) -> Expr:
        with self.scope.drawn(expr.variable(), expr.law) as over:
            subject = self.attempt.scalar(expr.subject(over.variable)).tree()  # what two densities share cancels
            return Averaging(self.scope, Draw(over.variable, expr.law)).mean(subject)

    def expectation(self, subject: Expr, given: Collection[str] = ()) -> Expr:
        """By the tower rule: over each draw in turn, and over a variable only after all that descend from it."""
        self.attempt.facts.require_laws_unconfined()
        self.attempt.matrix(subject)  # it must be defined
        subject = self.worked(subject)
        reached = ancestors(subject.free, self.draws.values()).intersection(self.draws)
        value = self._averaged(subject, given, None)
        if len(reached - set(given)) > 1:
            self.attempt.axioms.add("the tower rule")
            with self.attempt.tentatively():
                self._require_integrable(subject, given, [self.draws[name] for name in sorted(reached - set(given))])
        return value

    def _require_integrable(self, subject: Expr, given: Collection[str], draws: Collection[Draw]) -> None:
        """E[f | Y] may be 0 for each Y while E[f] diverges. By Tonelli's theorem, not if f keeps one sign."""
        try:
            try:
                self._averaged(subject, given, Slack(self.scope, by_variance=False))
            except Unproved:
                if all(self.draws.keys().isdisjoint(draw.mentions) for draw in draws):
                    raise
                self._averaged(subject, given, Slack(self.scope, by_variance=True))
            for draw in draws:  # the slack leaves out a scale that is a random matrix
                if (scales := random_matrices_in_scale(draw.law, self.draws)) and scales.isdisjoint(subject.free):
                    self._averaged(draw.law.parameters[-1], given, None)
                elif scales and not all(self._is_tempered(subject, draw, name) for name in scales):
                    raise Unproved(f"the expectation of {subject} was not shown to exist")
        except Unproved:
            if not has_one_sign(self.attempt, subject):
                raise

    def _is_tempered(self, subject: Expr, draw: Draw, scale: str) -> bool:
        """Whether a vector meets its random covariance only as a precision, whose moments are all finite.

        That does not settle it where the law is barely proper, so the theorem then names what it assumes.
        """
        if draw.name not in subject.free:
            return True
        is_inverted = any(isinstance(part, ops.Inverse) and scale in part.free for part in walk(subject))
        parts = walk(subject, enter=lambda part: not isinstance(part, ops.Inverse | ops.Log))
        is_bare = any(isinstance(part, ops.Symbol) and part.name == scale for part in parts)
        is_precision = self.draws[scale].law.family is WISHART
        if is_inverted if is_precision else is_bare:
            return False
        self.attempt.axioms.add("the existence of each expectation")
        return True

    def _averaged(self, expr: Expr, given: Collection[str], slack: Slack | None) -> Expr:
        draws, lawless = self.draws.values(), self.attempt.facts.random - self.draws.keys()
        above = ancestors(given, draws)
        while left := [draw for draw in draws if draw.name in expr.free and draw.name not in given]:
            lines = {draw.name: ancestors(draw.mentions, draws) for draw in left}
            last = next((draw for draw in left if all(draw.name not in line for line in lines.values())), None)
            if last is None or last.name in above:
                raise Unproved(f"the law of {(last or left[0]).name} given {', '.join(given)} needs Bayes' rule")
            if unknown := lawless & expr.free - lines[last.name]:
                raise Unproved(f"{min(unknown)} has no law, so it may depend on {last.name}")
            if any(last.name in size.free for part in ops.symbols(expr) for size in part.args):
                raise Unproved(f"{last.name} is the size of an array in {expr}")
            expr = Averaging(self.scope, last, slack).mean(expr)
            if last.name in expr.free:
                raise Unproved(f"{last.name} was not averaged out of {expr}")
        if lawless.isdisjoint(expr.free):
            return expr
        if given:
            raise Unproved(f"{min(lawless & expr.free)} has no law")
        return ops.Expectation(expr)
