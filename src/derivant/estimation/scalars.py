"""The maximum in a scalar: where its derivative vanishes, or at the edge of its range."""

from __future__ import annotations

from contextlib import suppress

from derivant.errors import NotDerivedError
from derivant.estimation.stage import NoClosedFormError, Stage, added
from derivant.estimation.terms import Term
from derivant.kernel.outcome import Unproved
from derivant.kernel.rules import optima, stages
from derivant.kernel.theorem import Theorem
from derivant.notation import ZERO, Expr, build, ops
from derivant.notation.rewrite import replace, substitute
from derivant.tactics.factoring import Product
from derivant.tactics.moves import Move, prose
from derivant.tactics.presenting import shortest
from derivant.tactics.stationary import presented, solve

_GROUNDS = {
    optima.CONVEXITY: "The second derivative, {}, is negative throughout, so this is the global maximum in {}.",
    optima.MONOTONY: "The derivative is positive below this point and negative above it, so it is the global maximum.",
    optima.LOCAL: "The second derivative, {}, is negative there, so this is a local maximum in {}.",
}


def maximum(stage: Stage, terms: list[Term]) -> Theorem:
    page, x = stage.page, stage.x
    if any(term.plates for term in terms):
        raise NoClosedFormError(f"{x} does not come out of the sum over the data")
    terms = [Term(stage.with_statistics_named(term.coefficient), term.core) for term in terms]
    objective, held = added(terms), _Coefficients(terms)
    slope = presented(ops.Derivative(held.objective, x), page.context, x, like=held.objective)
    shown = Move(held.released(slope), prose("differentiate in {}", x))
    page.start(ops.Derivative(stage.show_terms(objective), x)).follow([shown])
    logs = [term.coefficient for term in terms if isinstance(term.core, ops.Log)]
    for weight in logs if len(logs) == len(terms) > 1 else ():  # as in a beta kernel
        if not stage.prover.follows(ops.Less(weight, 0)):
            stage.require(ops.Greater(weight, 0))
    optimum = _at_an_edge(stage, held, slope) or _stationary(stage, held, slope)
    return stage.shifted(optimum, objective, ZERO)


class _Coefficients:
    """The objective with its sums held whole under passing names. It is then one of a few short formulas."""

    def __init__(self, terms: list[Term]) -> None:
        bases = (base for term in terms for base in Product.of(term.coefficient, distribute=False).powers)
        whole = dict.fromkeys(base for base in bases if isinstance(base, ops.Add | ops.Sum))
        self._names = {base: build.let(f"coefficient {k}", base) for k, base in enumerate(whole)}
        self.objective = added(Term(replace(term.coefficient, self._names), term.core) for term in terms)

    def released(self, expr: Expr) -> Expr:
        return replace(expr, {name: base for base, name in self._names.items()}, tidy=True)


def _at_an_edge(stage: Stage, held: _Coefficients, slope: Expr) -> Theorem | None:
    page, x = stage.page, stage.x
    for bound in page.context.facts:
        if isinstance(bound, ops.AtMost | ops.AtLeast) and bound.left is x:
            with suppress(NotDerivedError), page.attempt():
                _require_inside(stage, held, bound.right)
                optimum = optima.at_the_edge(held.objective, x, bound, slope, stage.prover)
                sign, end = ("negative", "largest") if isinstance(bound, ops.AtMost) else ("positive", "smallest")
                value = stage.value(bound.right)
                page.say(prose(f"This is never {sign}, so the {end} {{}} that is allowed is best:", x)).display(value)
                return stages.named(optimum, {x: value.name})
    return None


def _stationary(stage: Stage, held: _Coefficients, slope: Expr) -> Theorem:
    page, x = stage.page, stage.x
    try:
        [solved] = solve({x: slope}, page.context, held.objective, lambda _, value: value, "maximum")
    except (NotDerivedError, Unproved):
        raise NoClosedFormError(f"no closed form is in reach for {held.released(slope)} == 0") from None
    curvature = presented(ops.Derivative(slope, x), page.context, x)
    _require_inside(stage, held, solved.value)
    candidate = optima.Candidate(held.objective, -1, {x: build.let("the root", solved.value)}, [slope], [[curvature]])
    roots = list(candidate.point.values())
    optimum = optima.optimal(candidate, stage.prover, lambda expr: presented(expr, page.context, unfold=roots))
    value = stage.value(_shortened(stage, held.released(solved.value)))
    page.say("It vanishes at").display(value)
    ground = _GROUNDS[optimum.axioms[0]]
    page.say(prose(ground, held.released(curvature), x) if "{}" in ground else ground)
    return stages.restated(optimum, x, value, stage.prover)


def _shortened(stage: Stage, value: Expr) -> Expr:
    """Worked out, if that is shorter and still shows that it lies in the range."""
    short = presented(value, stage.page.context, stage.x)
    is_inside = all(stage.prover.follows(fact) for fact in _bounds_at(stage, short))
    return shortest(short, value) if is_inside else value


def _bounds_at(stage: Stage, value: Expr) -> list[Expr]:
    bounds = (fact for fact in stage.page.context.facts if stage.x.name in fact.free and isinstance(fact, ops.Order))
    return [substitute(fact, {stage.x.name: value}) for fact in bounds]


def _require_inside(stage: Stage, held: _Coefficients, value: Expr) -> None:
    """The point must have a value, and lie inside the range."""
    needs: list[Expr] = [ops.Greater(value.argument, 0)] if isinstance(value, ops.Sqrt) else []
    if (defined := stage.prover.assuming(*needs).defined(value)) is not None:
        needs += defined.provisos
    for fact in (*needs, *_bounds_at(stage, value)):
        if not stage.prover.follows(fact):
            stage.require(held.released(stage.plain(fact)))
