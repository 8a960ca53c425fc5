"""The next line in working out a moment, an entropy or a divergence, as a textbook would take it."""

from __future__ import annotations

from collections.abc import Iterator

from derivant.distributions.families import CATEGORICAL
from derivant.kernel.expectation.averaging import Averaging
from derivant.kernel.expectation.moments import Moments
from derivant.kernel.expectation.one_draw import against_density, held_at
from derivant.kernel.expectation.scope import Scope
from derivant.notation import ONE, Expr, build, ops
from derivant.notation.context import Context
from derivant.notation.draws import Draw, ancestors, draws_of
from derivant.notation.rewrite import substitute, unfold
from derivant.search.certificates.proposer import workspace
from derivant.tactics.factoring import Product, as_square, terms
from derivant.tactics.mean_field import averaged, polished, tidied, with_logs_taken
from derivant.tactics.moves import Move, Names, Prose, listing, prose

MOST_IN_TURN = 3  # variables that are averaged out one to a line


def moves(average: Expr, context: Context, names: Names, is_asked: bool) -> Iterator[Move]:
    """Lines that equal the average, the most instructive first.

    A plain mean is taken as known, unless it `is_asked` for.
    """
    draws = draws_of(context.facts)
    present = [draw for draw in draws if draw.name in average.free]
    above = ancestors((name for draw in present for name in draw.mentions), draws)
    last = next((draw for draw in reversed(present) if draw.name not in above), None)
    others = [draw.whole for draw in draws if draw is not last and (draw in present or draw.name in above)]
    is_scalar = last is not None and not others and not last.whole.shape
    match average:
        case ops.Information():
            yield from _as_expectation(average, draws)
        case ops.Conditional() if bayes := _by_bayes(average, context, names):
            yield bayes
        case ops.Conditional(moment, [ops.Condition() as event]) if not isinstance(event, ops.Equal):
            inside = ops.Indicator(event)
            ratio = moment.by_means(lambda subject: ops.Expectation(subject * inside) / ops.Expectation(inside))
            yield Move(ratio, prose("restrict to the event, and divide by its probability"))
        case ops.Expectation(subject) if subject.has(ops.Density):
            yield Move(ops.Expectation(with_logs_taken(subject, context)), prose("write out the logarithms"))
        case ops.Expectation(subject) if last and 0 < len(others) < MOST_IN_TURN:
            inner = polished(averaged(ops.Conditional(average, *others), context), context)
            line = ops.Expectation(inner) if any(other.name in inner.free for other in others) else inner
            yield Move(line, prose("average over {} first, with {} fixed", last.whole, listing(others)))
        case ops.Expectation(subject) if last and not others:
            yield from _by_linearity(subject, last, context)
            is_known = subject is last.whole or ((square := as_square(subject)) and _is_linear(square[0], last))
            if is_scalar and last.law.family is not CATEGORICAL and not subject.shape and (is_asked or not is_known):
                yield _against_density(subject, last, names, context)
        case ops.Variance(subject) if last and (parents := [x for x in others if x.name in last.mentions]):
            within, between = (ops.Conditional(kind(subject), *parents) for kind in (ops.Variance, ops.Expectation))
            line = ops.Add(ops.Expectation(within), ops.Variance(between))
            yield Move(line, prose("by the law of total variance, given {}", listing(parents)))
        case ops.Moment(subject) if (
            last and (others or is_scalar) and (is_asked or not _is_linear(subject, last) or others)
        ):
            noun = "variance" if isinstance(average, ops.Variance) else "covariance"
            yield Move(average.by_means(ops.Expectation), prose(f"by the definition of the {noun}"))


def to_value(average: Expr, value: Expr, context: Context) -> Move:
    present = [draw for draw in draws_of(context.facts) if draw.name in average.free]
    return Move(polished(value, context), _reason(average, present))


def _by_bayes(average: ops.Conditional, context: Context, names: Names) -> Move | None:
    """For one hidden scalar: a ratio of integrals against its prior times the likelihood."""
    normaliser, moment = workspace(context), average.moment
    moments, known = Moments(normaliser, average), dict[str, Expr]()
    match average.given:
        case [ops.Equal() as event] if found := moments.solved(moment, event):
            known, weight = {found[0].name: found[1]}, held_at(normaliser, *found)
        case given if all(isinstance(x, ops.Symbol) for x in given):
            known, weight = {x.name: x for x in given}, moments.likelihood(moment, [x.name for x in given])
        case _:
            return None
    reached = ancestors(average.free, moments.draws.values()) - known.keys()
    hidden = [draw for draw in moments.draws.values() if draw.name in reached]
    if not weight or len(hidden) != 1 or hidden[0].whole.shape or moment.shape:
        return None

    def total(*factors: Expr) -> Expr:
        return _against_density(build.side_by_side(*factors, *weight), hidden[0], names, context).right

    ratio = moment.by_means(lambda subject: ops.Div(total(substitute(subject, known)), total()))
    return Move(ratio, prose("by Bayes' rule, weight the law of {} by {}", hidden[0].whole, weight[-1]))


def opening(average: Expr, context: Context) -> Move | None:
    """For a problem that would otherwise go to its value in one line: the rule that does it, with moments for parts."""
    draws = [draw for draw in draws_of(context.facts) if draw.name in average.free]
    if not isinstance(average, ops.Moment) or not draws:
        return None
    if not isinstance(average, ops.Expectation):
        is_plain = all(arg is draws[0].whole for arg in average.args)
        return None if is_plain else Move(average.by_means(ops.Expectation), prose("by definition"))
    rules, subject = _InMoments(context, average, draws), average.subject
    if (line := rules.linear(subject)) is not None:
        return Move(tidied(line), prose("by linearity"))
    if (line := rules.of_two(subject)) is not None:
        return Move(tidied(line), prose("take the product at the means, and add the term in the covariance"))
    return None


class _InMoments(Averaging):
    """The kernel's rules, stopped at the moments that they come down to."""

    def __init__(self, context: Context, problem: Expr, draws: list[Draw]) -> None:
        super().__init__(Scope(workspace(context), lambda expr: expr, problem.free), draws[0])
        self.random = {draw.name for draw in draws}

    def varies(self, expr: Expr) -> bool:
        return not self.random.isdisjoint(expr.free)

    def mean(self, expr: Expr) -> Expr:
        if not self.varies(expr):
            return expr
        return (not isinstance(expr, ops.Indexed) and self.linear(expr)) or ops.Expectation(expr)

    def covariance(self, u: Expr, v: Expr) -> Expr:
        return ops.Variance(u) if u is v else ops.Covariance(u, v)


def _as_expectation(average: ops.Information, draws: list[Draw]) -> Iterator[Move]:
    for draw in draws:
        if (
            draw.law is average.law
            and not draw.plates
            and not ancestors(draw.mentions, draws) & {d.name for d in draws}
        ):
            densities = [ops.Density(draw.whole, law) for law in average.args]
            subject = ops.Log(ops.Div(*densities)) if densities[1:] else average.subject(draw.whole)
            yield Move(ops.Expectation(subject), prose("by definition"))
            return


def _by_linearity(subject: Expr, draw: Draw, context: Context) -> Iterator[Move]:
    def varies(part: Expr) -> bool:
        return draw.name in part.free

    if subject.shape or draw.plates:
        return
    weights: dict[Expr, Expr] = {}
    for term in terms(subject, lambda part: varies(part) and not isinstance(part, ops.Sum)):
        moving, fixed = Product.of(term.tree(), distribute=False).partition(varies)
        weights[moving.tree()] = weights.get(moving.tree(), build.number(0)) + fixed.tree()
    if subject not in weights:
        means = (ONE if part is ONE else ops.Expectation(part) for part in weights)
        line = build.plus(*(polished(c, context) * mean for c, mean in zip(weights.values(), means, strict=True)))
        yield Move(line, prose("by linearity"))


def _is_linear(expr: Expr, draw: Draw) -> bool:
    return all(
        term.core is draw.whole or draw.name not in term.core.free
        for term in terms(expr, lambda e: draw.name in e.free)
    )


def _against_density(subject: Expr, draw: Draw, names: Names, context: Context) -> Move:
    family = draw.law.family
    x = names.variable(draw.name.lower(), *("kjl" if family.discrete else "xtz"))
    total = against_density(workspace(context), substitute(subject, {draw.name: x}), x, draw.law)
    lead = "sum against the mass function" if family.discrete else "integrate against the density"
    return Move(total, prose(f"{lead} of {{}}", draw.whole))


def _reason(average: Expr, draws: list[Draw]) -> Prose:
    moment = average.moment if isinstance(average, ops.Conditional) else average
    if not isinstance(moment, ops.Moment) or not draws:
        return prose("evaluate")
    own = [draw for draw in draws if draw.name in moment.free]
    if len(own) == 1 and moment.subject is own[0].whole and not isinstance(moment, ops.Covariance):
        noun = "mean" if isinstance(moment, ops.Expectation) else "variance"
        return prose(f"use the {noun} of the {own[0].law.family.title} law")
    titles = list(dict.fromkeys(draw.law.family.title for draw in own or draws))
    used = prose("use the moments of the {} law" + "s" * (len(titles) > 1), listing((title,) for title in titles))
    if len(own) > 1 or any(draw.plates for draw in own):
        used = prose("{}, and independence", used)
    if isinstance(moment, ops.Expectation) and (square := as_square(unfold(moment.subject))):
        spread = "a trace of the covariance" if square[0].shape else "the variance"
        return prose(f"the mean of a square is the square at the mean, plus {spread}")
    return used
