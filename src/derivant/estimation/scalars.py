"""The maximum in a scalar: where its derivative vanishes, or at the edge of its range."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from itertools import product

from derivant.errors import NotDerivedError
from derivant.estimation.slopes import in_scalars
from derivant.estimation.stage import NoClosedFormError, NoMaximumError, Stage, added
from derivant.estimation.terms import Term
from derivant.kernel.outcome import Unproved
from derivant.kernel.rules import maxima, optima, stages
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, ZERO, Expr, abbreviations, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import replace, substitute, transform
from derivant.search.certificates.proposer import workspace
from derivant.tactics.factoring import Product
from derivant.tactics.mean_field import tidied
from derivant.tactics.moves import Move, prose
from derivant.tactics.presenting import ordered_sum, shortest, simplify
from derivant.tactics.stationary import presented, solve

_GROUNDS = {
    optima.CONVEXITY: "The second derivative, {}, is negative throughout, so this is the global maximum in {}.",
    optima.MONOTONY: "The derivative is positive below this point and negative above it, so it is the global maximum.",
    optima.LOCAL: "The second derivative, {}, is negative there, so this is a local maximum in {}.",
}


def maximum(stage: Stage, terms: list[Term]) -> Theorem:
    page, x = stage.page, stage.x
    match terms:
        case [Term(coefficient, ops.Abs(gap), [(index, first, last)])] if first is ONE:
            for point in (tidied(gap + x), tidied(x - gap)):
                if x.name not in point.free and index.name not in coefficient.free:
                    return _at_the_median(stage, terms, -coefficient, ops.Vector(point, index, first, last))
    if any(term.plates for term in terms):
        raise NoClosedFormError(f"{x} does not come out of the sum over the data")
    terms = [Term(_plainly(stage, term.coefficient), term.core) for term in terms]
    terms = _as_gamma_kernel(stage, terms)
    objective, held = added(terms), _Coefficients(terms)
    slope = in_scalars(held.objective, [x], page.context)
    if slope is ZERO:
        raise NoMaximumError(f"the objective does not change with {x}, so it has no one maximum", page)
    shown = Move(held.released(slope), prose("differentiate in {}", x))
    page.start(ops.Derivative(stage.show_terms(objective), x)).follow([shown])
    logs = [term.coefficient for term in terms if isinstance(term.core, ops.Log)]
    for weight in logs if len(logs) == len(terms) > 1 else ():  # as in a beta kernel
        if not stage.prover.follows(ops.Less(weight, 0)):
            stage.require(ops.Greater(weight, 0))
    for term in terms:  # a sum of squares over x keeps the maximum away from x = 0 only if it is not 0 itself
        if isinstance(term.core, ops.Div) and stage.prover.follows(ops.AtMost(term.coefficient, 0)):
            stage.require(ops.Greater(-term.coefficient, 0))
    optimum = _at_an_edge(stage, held, slope) or _stationary(stage, held, slope)
    return stage.shifted(optimum, objective, ZERO)


def _at_the_median(stage: Stage, terms: list[Term], weight: Expr, each: ops.Vector) -> Theorem:
    x, point = stage.x, each.body
    is_plain = isinstance(point, ops.Entry) and point.indices == (each.variable,) and point.whole.shape == each.shape
    points = point.whole if isinstance(point, ops.Entry) and is_plain else each
    optimum = maxima.median(x, weight, points, each.variable, stage.prover)
    stage.show_terms(added(terms))
    value = stage.value(ops.Median(points))
    stage.page.say(prose("This rises while more of the {} lie above {} than below it, so it is greatest at", point, x))
    stage.page.display(value).say(prose("If {} is even, any value between the middle two is as good.", each.upper))
    return stage.shifted(stages.named(optimum, {x: value.name}), added(terms), ZERO)


def _plainly(stage: Stage, coefficient: Expr) -> Expr:
    if coefficient.has(ops.Sum, ops.Let, ops.Indexed, ops.Transpose, ops.Norm):
        return stage.with_statistics_named(coefficient)
    return simplify(coefficient, stage.page.context)


def _as_gamma_kernel(stage: Stage, terms: list[Term]) -> list[Term]:
    """a log(x) - b x has a maximum only if b is positive, so b is the sum to write down, and not -b."""
    match sorted(terms, key=lambda term: isinstance(term.core, ops.Log)):
        case [Term(ops.Add(parts), core), Term(_, ops.Log()) as log] if stage.prover.follows(ops.Greater(core, 0)):
            stage.require(ops.Greater(rate := ordered_sum([-part for part in parts]), 0))
            return [log, Term(-rate, core)]
    return terms


class _Coefficients:
    """The objective with its sums held whole under passing names. It is then one of a few short formulas."""

    def __init__(self, terms: list[Term]) -> None:
        bases = (base for term in terms for base in Product.of(term.coefficient, distribute=False).powers)
        whole = dict.fromkeys(base for base in bases if isinstance(base, ops.Add | ops.Sum))
        self._names: dict[Expr, Expr] = {base: build.let(f"coefficient {k}", base) for k, base in enumerate(whole)}
        self.objective = added(Term(replace(term.coefficient, self._names), term.core) for term in terms)

    def root(self, slope: Expr, stage: Stage) -> Expr:
        """The solver sees each name as a plain symbol with its sign, or SymPy would write the sums out."""
        names: list[Expr] = [name for name in abbreviations(slope) if name.shape is None]
        plain = {name: build.symbol(f"plain {name.name}") for name in names}
        known = workspace(stage.page.context.about(slope), frozenset(names))
        orders = product(plain, (ops.Greater, ops.AtLeast))
        signs = (order(plain[name], 0) for name, order in orders if known.holds(order(name, 0)))
        ends = optima.closed_ends(stage.x, stage.page.context)  # the root may lie beyond one
        context = Context().assuming(*(fact for fact in stage.page.context.facts if fact not in ends), *signs)
        equations = {stage.x: replace(slope, plain)}
        try:
            [solved] = solve(equations, context, replace(self.objective, plain), lambda _, value: value, "maximum")
        except (NotDerivedError, Unproved):
            raise NoClosedFormError(f"no closed form is in reach for {self.released(slope)} == 0") from None
        return replace(transform(solved.value, _the_right_way_up), {x: name for name, x in plain.items()})

    def released(self, expr: Expr) -> Expr:
        return replace(expr, {name: base for base, name in self._names.items()}, tidy=True)


def _the_right_way_up(expr: Expr) -> Expr:
    match expr:
        case ops.Neg(ops.Div(top, ops.Add(terms))) if any(isinstance(term, ops.Neg) for term in terms):
            return top / ordered_sum([-term for term in terms])
        case ops.Div(top, ops.Pow(base, ops.Neg(exponent))):
            return top * base**exponent
        case ops.Div(top, ops.Pow(ops.Div(above, below), exponent)):
            return top * (below / above) ** exponent
    return expr


def _at_an_edge(stage: Stage, held: _Coefficients, slope: Expr) -> Theorem | None:
    page, x = stage.page, stage.x
    for fact, bound in optima.closed_ends(x, page.context).items():
        with suppress(NotDerivedError), page.attempt():
            _require_inside(stage, held, bound.right)
            optimum = optima.at_the_edge(held.objective, x, fact, slope, stage.prover)
            sign, end = ("negative", "largest") if isinstance(bound, ops.AtMost) else ("positive", "smallest")
            value = stage.value(bound.right)
            page.say(prose(f"This is never {sign}, so the {end} {{}} that is allowed is best:", x)).display(value)
            return stages.named(optimum, {x: value.name})
    return None


def _stationary(stage: Stage, held: _Coefficients, slope: Expr) -> Theorem:
    page, x = stage.page, stage.x
    solution = held.root(slope, stage)
    curvature = in_scalars(slope, [x], page.context)
    ends, root = optima.closed_ends(x, page.context), build.let("the root", solution)
    _require_inside(stage, held, solution, but=ends)
    may_be_outside = not all(stage.prover.follows(substitute(fact, {x.name: root})) for fact in ends)
    candidate = optima.Candidate(held.objective, -1, {x: root}, [slope], [[curvature]])
    rule = optima.clamped if may_be_outside else optima.optimal
    optimum = rule(candidate, stage.prover, lambda expr: presented(expr, page.context, unfold=[root]))
    formula = _shortened(stage, held.released(solution), but=ends)
    value = stage.value(replace(stages.statement_of(optimum).point[x], {root: formula}))
    if may_be_outside:
        page.say(prose("It is positive below {} and negative above, so the nearest value allowed is best:", formula))
        page.display(value)
    else:
        ground = _GROUNDS[optimum.axioms[0]]
        page.say("It vanishes at").display(value)
        page.say(prose(ground, held.released(curvature), x) if "{}" in ground else ground)
    return stages.restated(optimum, x, value, stage.prover)


def _shortened(stage: Stage, value: Expr, but: Collection[Expr]) -> Expr:
    """Worked out, if that is shorter and still shows that it lies in the range."""
    with suppress(Unproved):
        short = shortest(value, presented(value, stage.page.context, stage.x))
        if all(stage.prover.follows(fact) for fact in (ops.Equal(short, value), *_bounds_at(stage, short, but))):
            return short
    return value


def _bounds_at(stage: Stage, value: Expr, but: Collection[Expr]) -> list[Expr]:
    bounds = (fact for fact in stage.page.context.facts if stage.x.name in fact.free and isinstance(fact, ops.Order))
    return [substitute(fact, {stage.x.name: value}) for fact in bounds if fact not in but]


def _require_inside(stage: Stage, held: _Coefficients, value: Expr, but: Collection[Expr] = ()) -> None:
    """The point must have a value, and lie inside the range."""
    parts = walk(value, enter=lambda part: not isinstance(part, ops.Let))
    needs: list[Expr] = [ops.Greater(part.argument, 0) for part in parts if isinstance(part, ops.Sqrt | ops.Log)]
    if (defined := stage.prover.assuming(*needs).defined(value)) is not None:
        needs += defined.provisos
    for fact in (*needs, *_bounds_at(stage, value, but)):
        if not stage.prover.follows(fact):
            stage.require(held.released(stage.plain(fact)))
