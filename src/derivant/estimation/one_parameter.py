"""The maximum of an objective in one parameter of any kind, with the others held fixed."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.errors import NotationError, NotDerivedError
from derivant.estimation import matrices, scalars
from derivant.estimation.stage import NoClosedFormError, NoMaximumError, Stage, added
from derivant.estimation.terms import Expansion, entry_terms, merged, with_logs_expanded
from derivant.kernel.outcome import Unproved
from derivant.kernel.rules import maxima, stages
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.ops import fresh_name
from derivant.tactics.moves import Move, prose


class Maximiser(NamedTuple):
    value: ops.Let  # the formula, under a name such as mu_hat
    theorem: Theorem  # an `Optimum`, whose hypotheses include what the data must satisfy

    @property
    def is_global(self) -> bool:
        return stages.statement_of(self.theorem).kind == "maximum"


def maximise_in(page: Derivation, objective: Expr, parameter: Expr, pending: Collection[str] = ()) -> Maximiser:
    """The entry point for one estimate, or for one update of an M step. It writes the steps, and boxes nothing.

    The objective may hold sums and the logarithms of densities. The parameter is a symbol: a scalar, a vector, a
    matrix, or a whole plate of these, which is maximised entry by entry. Its domain is what `page.context` says of it:
    bounds, `spd` or `simplex`. What a maximum needs of the other symbols, such as a positive count, is assumed on the
    page; but nothing is assumed of those named in `pending`.

    Raises NoClosedFormError if the stationary equations are not solved, and then leaves the page as it was.
    """
    if not isinstance(parameter, ops.Symbol) or parameter.name not in objective.free or objective.shape:
        raise NotationError(f"the objective is not a scalar function of {parameter}")
    page.names.reserve(objective)
    stage = Stage(page, parameter, frozenset(pending) - {parameter.name})
    taken = set(page.names.taken)
    try:
        with page.attempt():
            try:
                optimum = _maximum(stage, objective)
            except Unproved as failure:
                raise applying.explained(failure, page) from None
    except NotDerivedError:
        page.names.taken = taken
        raise
    if not isinstance(value := stages.statement_of(optimum).point[parameter], ops.Let) or value.name in taken:
        optimum = stages.named(optimum, {parameter: (value := stage.value(value)).name})
        if not parameter.axes or maxima.simplex_facts(parameter, page.context.facts):  # else its entry was just shown
            page.say("Altogether,").display(value)
    named = stages.statement_of(optimum).point[parameter]
    assert isinstance(named, ops.Let)
    return Maximiser(named, optimum)


def _maximum(stage: Stage, objective: Expr) -> Theorem:
    x, context = stage.x, stage.page.context
    expanded = with_logs_expanded(objective)
    if x.axes:
        written = {part.name for part in walk(objective) if isinstance(part, ops.Symbol)}
        taken = written.union(*(fact.free for fact in context.facts), context.names)
        index = build.symbol(fresh_name("k", taken, "j", "l"))
        if parts := entry_terms(expanded, x, index):
            entry = ops.indexed(x, index)
            one = ops.Symbol(*entry.plates, *entry.shape or (), data=fresh_name(f"{x.name}[{index.name}]", taken))
            find = _on_the_simplex if maxima.simplex_facts(x, context.facts) else _entry_by_entry
            optimum, rest = find(stage, stages.Entries(x, index, one), parts[0])
            return stage.shifted(optimum, objective, rest + parts[1])
    terms = Expansion(x).terms(expanded)
    mine = merged(term for term in terms if term.core is not ONE)
    if not mine:
        raise NoMaximumError(f"the objective does not change with {x}, so it has no one maximum", stage.page)
    if not x.shape:
        optimum = scalars.maximum(stage, mine)
    else:
        optimum = (matrices.definite if context.has(ops.IsDefinite, x) else matrices.quadratic)(stage, mine)
    return stage.shifted(optimum, objective, added(term for term in terms if term.core is ONE))


def _entry_by_entry(stage: Stage, entries: stages.Entries, own: Expr) -> tuple[Theorem, Expr]:
    page, outer = stage.page, stage.page.context
    page.context = inner = entries.context(outer)
    page.say(prose("Each {} has terms of its own, so take {} from 1 to {} in turn.", entries.one, *entries.plate[::2]))
    optimum = _maximum(Stage(page, entries.one, stage.pending, entries.index.name), entries.renamed(own))
    optimum = stages.entry_by_entry(optimum, entries, outer)
    assumed = (fact for fact in page.context.facts if fact not in inner.facts and entries.index.name not in fact.free)
    page.context = outer.assuming(*assumed, *optimum.assumptions)
    return optimum, build.number(0)


def _on_the_simplex(stage: Stage, entries: stages.Entries, own: Expr) -> tuple[Theorem, Expr]:
    """A multiplier finds the point, and Gibbs' inequality shows it to be the maximum."""
    page, x, one, plate = stage.page, stage.x, entries.one, entries.plate
    terms = Expansion(one).terms(entries.renamed(own))
    mine = merged(term for term in terms if term.core is not ONE)
    if [term.core for term in mine] != [ops.Log(one)]:
        raise NoClosedFormError(f"the objective is not a weighted sum of the logarithms of the entries of {x}")
    counts = ops.Vector(mine[0].coefficient, *plate)
    named = stage.name(counts, "N", "c", "m")
    count = ops.Entry(named, entries.index)
    whole = ops.Sum(count, *plate)
    terms_in_x = stage.show_terms(ops.Sum(count * ops.Log(entries.entry), *plate))
    stage.require(ops.Every(ops.Greater(count, 0), *plate))
    multiplier, outer = page.names.variable("lambda", "nu"), page.context
    positive, constraint = ops.SIMPLEX.facts(x)
    assert isinstance(constraint, ops.Equal)
    page.say(prose("Take a multiplier {} for the constraint {}.", multiplier, constraint))
    free = (fact for fact in outer.facts if x.name not in fact.free)
    page.context = Context(outer.named).assuming(*free, positive, *ops.Integers(*plate[1:]).facts(entries.index))
    page.start(ops.Derivative(terms_in_x - multiplier * (constraint.left - 1), entries.entry))
    page.follow([Move(count / entries.entry - multiplier, prose("differentiate the Lagrangian in {}", entries.entry))])
    page.context = Context(page.context.named, outer.facts)
    page.say(
        prose(
            "It vanishes at {}, and the constraint gives {}. By Gibbs' inequality this is the global maximum in {}.",
            ops.Equal(entries.entry, count / multiplier),
            ops.Equal(multiplier, whole),
            x,
        )
    )
    rest = ops.Sum(added(term for term in terms if term.core is ONE), *plate)
    return maxima.proportions(x, ops.Vector(count, *plate), whole, stage.prover), rest
