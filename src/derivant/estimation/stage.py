"""What the search for each kind of maximum shares: the page, its names, and the conditions that the data must meet."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.estimation.terms import Term
from derivant.kernel.rules import stages
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import TWO, Expr, build, ops, walk
from derivant.notation.rewrite import replace, substitute
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics.holding import Held
from derivant.tactics.moves import Move, prose
from derivant.tactics.presenting import present_fact


class NoClosedFormError(NotDerivedError):
    """The stationary equations were not solved."""


class NoMaximumError(NotDerivedError):
    """The objective is flat, or its stationary point lies outside the range whatever the data."""


@dataclass(frozen=True)
class Stage:
    """The maximum in x, with all else held fixed."""

    page: Derivation
    x: Expr
    pending: frozenset[str] = frozenset()  # the parameters still to be estimated, of which nothing may be assumed
    subscript: str = ""  # of the statistics' names, in the stage of one entry

    @property
    def prover(self) -> Prover:
        return Prover(SEARCH, self.page.context)

    def name(self, definition: Expr, *preferred: str) -> Expr:
        suffix = f"[{self.subscript}]" * (self.subscript in definition.free)
        return self.page.names.abbreviate(definition, *(name + suffix for name in preferred))

    def with_statistics_named(self, expr: Expr) -> Expr:
        """A sum of squares, or one entry's sum, is named. Otherwise the kernel might rearrange it and lose its sign."""
        names: dict[Expr, Expr] = {}
        for part in walk(expr, enter=lambda part: not isinstance(part, ops.Sum | ops.Let)):
            if isinstance(part, ops.Sum) and (_has_brackets(part.body) or self.subscript in part.free):
                is_weight = not isinstance(part.body, ops.Mul | ops.Div) and not _has_brackets(part.body)
                names[part] = self.name(part, *("RTU" if _has_squares(part) else "NTU" if is_weight else "TUV"))
        return replace(expr, names)

    def show_terms(self, objective: Expr) -> Expr:
        """Names the part of the objective that involves x, and displays it."""
        name = self.page.names.variable(*(f"ell_{k}" for k in range(1, 10))).name
        self.page.names.reserve(named := build.let(name, objective))
        self.page.say(prose("The terms in {} are", self.x)).display(named)
        return named

    def show_gap(self, objective: Expr, value: Expr, gap: Expr) -> None:
        """By how much the objective falls short of its value at the point. The line is for the reader alone."""
        with suppress(NotDerivedError), self.page.attempt():
            best = substitute(objective, {self.x.name: value})
            self.page.start(best - objective).follow([Move(gap, prose("it falls short of its value at {} by", value))])

    def value(self, formula: Expr) -> Expr:
        """Named with a hat, or with a tilde while it depends on a parameter that is still to be estimated."""
        accent = "hat" if self.pending.isdisjoint(formula.free) else "tilde"
        stem, bracket, indices = self.x.name.partition("[")
        name = self.page.names.variable(*(f"{stem}_{mark}{bracket}{indices}" for mark in (accent, "opt"))).name
        self.page.names.reserve(named := build.let(name, formula))
        return named

    def plain(self, fact: Expr) -> Expr:
        """A condition as a person would state it, with its names and its sums kept."""
        held = Held(fact)
        return held.released(present_fact(held.expr, self.page.context, held.folded))

    def require(self, fact: Expr) -> None:
        """A condition on the data without which there is no maximum. Unless it follows, the page assumes it."""
        if self.prover.follows(fact):
            return
        fact = self.plain(fact)
        if not fact.free.isdisjoint(self.pending | {self.x.name}) or not fact.free:
            raise NotDerivedError(f"there may be no maximum in {self.x}: {fact} was not shown", self.page)
        if isinstance(fact, ops.Relation) and not fact.has(ops.Indexed) and self.prover.follows(fact.negated()):
            raise NoMaximumError(f"no maximum in {self.x} was found: it would need {fact}", self.page)
        self.page.assume(fact)

    def shifted(self, optimum: Theorem, objective: Expr, rest: Expr) -> Theorem:
        """The maximum of an objective that is the optimum's, plus the `rest`."""
        claim = ops.Equal(objective, ops.Add(stages.statement_of(optimum).objective, rest))
        if (equation := self.prover(claim)) is None:
            raise NotDerivedError(f"the terms in {self.x} were not shown to add up: {claim}", self.page)
        return stages.shifted(optimum, equation)


def added(terms: Iterable[Term]) -> Expr:
    return build.plus(*(term.tree() for term in terms))


def _has_brackets(expr: Expr) -> bool:
    return any(isinstance(part, ops.Add) for part in walk(expr, enter=lambda part: not isinstance(part, ops.Let)))


def _has_squares(expr: Expr) -> bool:
    parts = walk(expr, enter=lambda part: not isinstance(part, ops.Let))
    return any(isinstance(p, ops.Transpose) or (isinstance(p, ops.Pow) and p.exponent is TWO) for p in parts)
