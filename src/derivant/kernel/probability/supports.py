"""Where one variable lies given the rest, from the conditions of a joint density."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from derivant.distributions.family import Family
from derivant.errors import NoClosedFormError
from derivant.kernel.certificates import Search
from derivant.kernel.probability.network import Variable
from derivant.kernel.rules.premises import Prover
from derivant.notation import INFINITE, INFINITY, MINUS_INFINITY, ONE, ZERO, Expr, ops
from derivant.notation.build import side_by_side
from derivant.notation.context import Context
from derivant.notation.declarations import read_declarations
from derivant.notation.rewrite import at, transform

Holds = Callable[[Expr], bool]  # whether a fact is proved to hold all over the joint support


def follows(fact: Expr, context: Context, search: Search) -> bool:
    """Whether a fact is proved, with no points left out."""
    match fact:
        case ops.IsInteger(subject) if (value := ops.rational(subject)) is not None:
            return value.denominator == 1
        case ops.Relation(left, right) if (a := ops.rational(left)) is not None and (
            b := ops.rational(right)
        ) is not None:
            return (a > b) - (a < b) in fact.signs
    return fact in context.facts or Prover(search, context).follows(fact)


def not_implied(facts: Iterable[Expr], context: Context, search: Search) -> list[Expr]:
    """The facts, less those that follow from the context and the ones that are kept."""
    kept = list(dict.fromkeys(facts))
    for fact in list(kept):
        others = [other for other in kept if other is not fact]
        if not isinstance(fact, ops.Every) and follows(fact, context.assuming(*others), search):
            kept = others
    return kept


@cache
def has_mass_one(family: Family, search: Search) -> bool:
    """For all valid parameters."""
    x, parameters = family.generic()
    total = family.domain(x, parameters).total(ops.Density(x, family.of(*parameters)), x)
    return follows(ops.Equal(total, 1), read_declarations(family.valid), search)


def is_support_of(density: ops.Density, domain: ops.Domain, holds: Holds) -> bool:
    own = density.law.family.domain(density.at, density.law.parameters)
    return type(own) is type(domain) and all(
        a is b or (a not in INFINITE and b not in INFINITE and holds(ops.Equal(a, b)))
        for a, b in ((own.lower, domain.lower), (own.upper, domain.upper))
    )


@dataclass(frozen=True)
class Range:
    domain: ops.Domain
    remaining: tuple[Expr, ...] = ()  # that it is not empty: what is left of the conditions once it is integrated out


class _Bound(NamedTuple):
    end: Expr
    is_lower: bool
    strict: bool
    slope: Expr  # what the inequality was divided by


def range_of(x: Expr, conditions: Iterable[Expr], holds: Holds) -> Range:
    """Each of the conditions, all of which involve the scalar x, solved for it."""
    facts = dict.fromkeys(conditions)
    discrete = ops.IsInteger(x) in facts
    ends: dict[_Bound, Expr] = {}
    for fact in facts:
        is_one_point = isinstance(fact, ops.Unequal) and [side for side in fact.args if x.name in side.free] == [x]
        if fact is ops.IsInteger(x) or (is_one_point and not discrete):
            continue
        if (bound := _solved(x, _over_a_plate(fact, x, holds), holds)) is None:
            raise NoClosedFormError(f"the range of {x} is not known, since `{fact}` could not be solved for {x}")
        ends[bound] = _whole_end(bound, holds) if discrete else bound.end
    lowers, uppers = ([bound for bound in ends if bound.is_lower is side] for side in (True, False))

    def room_between(lower: _Bound, upper: _Bound) -> Expr:
        if not discrete:
            return ops.Less(lower.end, upper.end)
        if holds(ops.IsInteger(lower.end)):  # the first whole number need only meet the upper bound
            return (ops.Less if upper.strict else ops.AtMost)(ends[lower], upper.end)
        if holds(ops.IsInteger(upper.end)):
            return (ops.Less if lower.strict else ops.AtMost)(lower.end, ends[upper])
        wide = ops.Less(lower.end + 1, upper.end)  # such a gap always holds a whole number
        return wide if holds(wide) else ops.AtMost(ends[lower], ends[upper])

    lower = _extreme(ops.Max, [ends[bound] for bound in lowers], holds) if lowers else MINUS_INFINITY
    upper = _extreme(ops.Min, [ends[bound] for bound in uppers], holds) if uppers else INFINITY
    slopes = (ops.Greater(bound.slope, 0) for bound in ends if bound.slope.free)  # x's own range may be their reason
    gaps = (room_between(below, above) for below in lowers for above in uppers)
    return Range((ops.Integers if discrete else ops.Interval)(lower, upper), (*slopes, *gaps))


def _extreme(kind: type[ops.Extreme], ends: Sequence[Expr], holds: Holds) -> Expr:
    """The greatest or the least, written without those that never are."""
    kept, beyond = list(dict.fromkeys(ends)), ops.AtLeast if kind is ops.Max else ops.AtMost
    for end in list(kept):
        others = [other for other in kept if other is not end]
        if any(holds(beyond(other, end)) for other in others):
            kept = others
    if kind is ops.Max and len(kept) == 2 and kept[0] is -kept[1]:
        return ops.Abs(kept[isinstance(kept[0], ops.Neg)])
    return kind(*kept) if kept[1:] else kept[0]


def range_of_vector(variable: Variable, conditions: Sequence[Expr]) -> Range:
    """The support of its own law, all space, or the positive definite matrices. Nothing else may cut it."""
    x, law = variable.symbol, None if variable.plates else variable.law
    facts = {_with_plain_indices(fact) for fact in conditions}
    if law is not None and facts == {_with_plain_indices(fact) for fact in variable.support}:
        return Range(law.family.domain(x, law.parameters))
    if facts == {ops.IsDefinite(x)} if x.rows is x.cols else False:
        return Range(ops.DEFINITE)
    for fact in (fact for fact in conditions if law is None or fact not in variable.support):
        raise NoClosedFormError(f"the vector {x} must cover all space or the simplex, so `{fact}` cannot be kept")
    if facts:
        raise NoClosedFormError(f"the range of {x} is not known")
    return Range(ops.REALS)


def _with_plain_indices(fact: Expr) -> Expr:
    """Facts that differ only in what their indices are called become the same."""

    def renamed(part: Expr) -> Expr:
        if not isinstance(part, ops.Binder) or part.variable.shape:
            return part
        index = ops.Symbol(data=f"index {part.depth}")
        return type(part)(at(part, index), index, part.lower, part.upper)

    return transform(fact, renamed)


def _over_a_plate(fact: Expr, x: Expr, holds: Holds) -> Expr:
    """Every y[i] is below a bound just when the greatest is. If x > 0 anyway, a y[i] that is excused counts as 0."""
    if not isinstance(fact, ops.Every) or fact.lower is not ONE:
        return fact
    index, body, applies = fact.variable, _over_a_plate(fact.body, x, holds), ONE
    if isinstance(body, ops.Or):
        *excuses, body = body.args
        applies = side_by_side(*(ops.Indicator(ops.negation(excuse)) for excuse in excuses))
    if not isinstance(body, ops.Order) or not holds(ops.AtLeast(fact.upper, 1)):
        return fact
    for order in (body, body.mirrored()):
        bound, each = order.left, applies * order.right
        if index.name in bound.free or x.name in each.free:
            continue
        if applies is not ONE and (bound is not x or holds(ops.IsInteger(x)) or not holds(type(order)(x, 0))):
            continue
        is_entry = isinstance(each, ops.Entry) and each.indices == (index,) and index.name not in each.whole.free
        is_whole = is_entry and each.args[0].rows is fact.upper
        vector = each.args[0] if is_whole else ops.Vector(each, index, ONE, fact.upper)
        return type(order)(bound, (ops.Max if 1 in order.signs else ops.Min)(vector))
    return fact


def _solved(x: Expr, fact: Expr, holds: Holds) -> _Bound | None:
    if not isinstance(fact, ops.Order):
        return None
    small, large = (_linear(side, x) for side in (fact.args if -1 in fact.signs else fact.args[::-1]))
    if small is None or large is None:
        return None
    for is_lower, (steep, flat) in ((True, (large, small)), (False, (small, large))):
        slope = steep[0] - flat[0]
        if holds(ops.Greater(slope, 0)):
            return _Bound((flat[1] - steep[1]) / slope, is_lower, 0 not in fact.signs, slope)
    return None


def _linear(expr: Expr, x: Expr) -> tuple[Expr, Expr] | None:
    """The a and b for which the scalar is a*x + b."""
    if expr.shape:
        return None
    if x.name not in expr.free or expr is x:
        return (ONE, ZERO) if expr is x else (ZERO, expr)
    parts = [part for arg in expr.args if (part := _linear(arg, x))]
    varying = [k for k, arg in enumerate(expr.args) if x.name in arg.free]
    if len(parts) < len(expr.args):
        return None
    match expr:
        case ops.Let():
            return parts[0]
        case ops.Neg():
            return -parts[0][0], -parts[0][1]
        case ops.Add():
            return sum((a for a, _ in parts), ZERO), sum((b for _, b in parts), ZERO)
        case ops.Div() if varying == [0]:
            return parts[0][0] / expr.bottom, parts[0][1] / expr.bottom
        case ops.Mul() if len(varying) == 1:
            a, b = parts.pop(varying[0])
            for _, factor in parts:
                a, b = factor * a, factor * b
            return a, b
    return None


def _whole_end(bound: _Bound, holds: Holds) -> Expr:
    """The first or the last whole number within a bound."""
    end, is_lower, strict, _ = bound
    below, above = (end, end) if holds(ops.IsInteger(end)) else (ops.Floor(end), -ops.Floor(-end))
    if is_lower:
        return below + 1 if strict else above
    return above - 1 if strict else below
