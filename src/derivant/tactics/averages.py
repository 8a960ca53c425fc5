"""The next line in working out a moment, an entropy or a divergence, as a textbook would take it."""

from __future__ import annotations

from collections.abc import Iterator

from derivant.notation import ONE, Expr, build, ops
from derivant.notation.context import Context
from derivant.notation.draws import Draw, ancestors, draws_of
from derivant.notation.rewrite import substitute, unfold
from derivant.search.certificates.proposer import workspace
from derivant.tactics.expecting import averaged, polished, with_logs_taken
from derivant.tactics.factoring import Product, as_square, terms
from derivant.tactics.moves import Move, Names, Prose, listing, prose

MOST_IN_TURN = 3  # variables that are averaged out one to a line


def moves(average: Expr, context: Context, names: Names, is_asked: bool) -> Iterator[Move]:
    """Lines that equal the average, the most instructive first; the last is its value. Unproved says why it has none.

    A plain mean is taken as known, unless it `is_asked` for.
    """
    value, draws = polished(averaged(average, context), context), draws_of(context.facts)
    present = [draw for draw in draws if draw.name in average.free]
    above = ancestors((name for draw in present for name in draw.mentions), draws)
    last = next((draw for draw in reversed(present) if draw.name not in above), None)
    others = [draw.whole for draw in draws if draw is not last and (draw in present or draw.name in above)]
    is_scalar = last is not None and not others and not last.whole.shape
    match average:
        case ops.Information():
            yield from _as_expectation(average, draws)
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
            if is_scalar and not subject.shape and (is_asked or not is_known):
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
    yield Move(value, _reason(average, present))


def _as_expectation(average: ops.Information, draws: list[Draw]) -> Iterator[Move]:
    for draw in draws:
        if (
            draw.law is average.law
            and not draw.plates
            and not ancestors(draw.mentions, draws) & {d.name for d in draws}
        ):
            yield Move(ops.Expectation(average.subject(draw.whole)), prose("by definition"))
            return


def _by_linearity(subject: Expr, draw: Draw, context: Context) -> Iterator[Move]:
    def varies(part: Expr) -> bool:
        return draw.name in part.free

    if subject.shape or draw.plates:
        return
    weights: dict[Expr, Expr] = {}
    for term in terms(subject, varies):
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
    domain, factors = family.domain(x, draw.law.parameters), []
    for factor in ops.factors_of(substitute(subject, {draw.name: x})):
        if (narrower := _narrowed(domain, factor, x, context)) is None:
            factors.append(factor)
        domain = narrower or domain
    body = build.side_by_side(*factors, ops.Density(x, draw.law))
    lead = "sum against the mass function" if family.discrete else "integrate against the density"
    return Move(domain.total(body, x), prose(f"{lead} of {{}}", draw.whole))


def _narrowed(domain: ops.Domain, factor: Expr, x: Expr, context: Context) -> ops.Domain | None:
    """The part of an interval on which a factor such as indicator(x > c) is 1, if c is inside it."""
    bound = factor.condition if isinstance(factor, ops.Indicator) else None
    if domain.discrete or not isinstance(bound, ops.Order) or x not in bound.args:
        return None
    bound = bound if bound.left is x else bound.mirrored()
    if x.name in bound.right.free or not all(map(workspace(context).holds, domain.facts(bound.right))):
        return None
    return ops.Interval(*((bound.right, domain.upper) if 1 in bound.signs else (domain.lower, bound.right)))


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
