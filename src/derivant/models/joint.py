"""What Bayes' rule takes on trust. It is pure: trees in, trees out, with no search and no page.

A joint density is a product of factors where all its conditions hold, and 0 elsewhere. A factor is only a formula:
whatever confines a variable is among the conditions.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from derivant.errors import NotDerivedError
from derivant.notation import ONE, ZERO, Expr, ops, symbols
from derivant.notation.rewrite import replace, substitute

Plate = tuple[Expr, Expr, Expr]  # an index, and its first and last values
Holds = Callable[[Expr], bool]  # whether a fact is proved to hold all over the joint support


@dataclass(frozen=True)
class Variable:
    symbol: Expr
    law: Expr | None  # of each entry, on a plate; None under a `prior`
    plate: Plate | None = None
    support: tuple[Expr, ...] = ()  # the conditions that its own line puts on it

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def element(self) -> Expr:
        return ops.Entry(self.symbol, self.plate[0]) if self.plate else self.symbol

    def density(self, law: Expr) -> Expr:
        each = ops.Density(self.element, law)
        return ops.Product(each, *self.plate) if self.plate else each


@dataclass(frozen=True)
class Joint:
    factors: tuple[Expr, ...] = ()
    conditions: tuple[Expr, ...] = ()

    def __mul__(self, other: Joint) -> Joint:
        return Joint(self.factors + other.factors, tuple(dict.fromkeys(self.conditions + other.conditions)))

    @property
    def free(self) -> frozenset[str]:
        return frozenset[str]().union(*(part.free for part in self.factors + self.conditions))

    def split(self, name: str) -> tuple[Joint, Joint]:
        """What involves a variable, and the rest, which is a constant in its conditional density."""
        mine, rest = (
            Joint(*(tuple(p for p in parts if (name in p.free) is wanted) for parts in (self.factors, self.conditions)))
            for wanted in (True, False)
        )
        return mine, rest

    def linked(self, names: Iterable[str], among: Collection[str]) -> set[str]:
        """These variables, and those `among` the others that a path of factors and conditions ties to them."""
        return _closure(names, lambda name: self.split(name)[0].free.intersection(among))


@dataclass(frozen=True)
class Network:
    """The lines of a model: its variables, and for each `prior` line its names and its density up to a constant."""

    variables: Mapping[str, Variable]
    priors: Sequence[tuple[tuple[str, ...], Expr]]

    def _prior_ties(self) -> list[frozenset[str]]:
        """The variables that stand together in a `prior` line, or in a condition on its range."""
        ties = [kernel.free.union(names) for names, kernel in self.priors]
        ties += [fact.free for variable in self.variables.values() if not variable.law for fact in variable.support]
        return [tie.intersection(self.variables) for tie in ties]

    def parents(self, name: str) -> set[str]:
        """Under a `prior`, dependence has no direction: each variable counts all that are tied to it."""
        variable = self.variables[name]
        ties = [variable.law.free] if variable.law else [tie for tie in self._prior_ties() if name in tie]
        return set(variable.symbol.free.union(*ties).intersection(self.variables)) - {name}

    def ancestors(self, names: Iterable[str]) -> set[str]:
        """These variables and all that they depend on. The rest integrate to a constant, and may be dropped."""
        return _closure(names, self.parents)

    def lengths(self, names: Iterable[str]) -> list[str]:
        """The variables that are the length of one of these, and so are known with it."""
        rows = (self.variables[name].symbol.rows for name in names)
        return [size.name for size in rows if isinstance(size, ops.Symbol) and size.name in self.variables]

    def joint(self, names: Collection[str], known: Collection[str]) -> Joint:
        """The density of these variables given their other parents; up to a constant, if one is under a `prior`."""
        for tie in self._prior_ties():
            if drawn := [name for name in tie if self.variables[name].law and name in names and name not in known]:
                under = min(name for name in tie if not self.variables[name].law)
                raise NotDerivedError(
                    f"the prior of {under} involves {min(drawn)}, which has a law of its own, so the constant that it "
                    f"leaves out may depend on {min(drawn)}: give {under} a law, or put both on one `prior` line"
                )
        chosen = [variable for name, variable in self.variables.items() if name in names]
        priors = [kernel for covered, kernel in self.priors if covered[0] in names and kernel is not ONE]
        return Joint(
            (*priors, *(variable.density(variable.law) for variable in chosen if variable.law)),
            tuple(fact for variable in chosen for fact in variable.support),
        )


def _closure(names: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found, stack = set(), list(names)
    while stack:
        if (name := stack.pop()) not in found:
            found.add(name)
            stack += neighbours(name)
    return found


def require_sizes_nothing(name: str, live: Iterable[Expr]) -> None:
    """A vector tells its own length, so the length cannot vary while the vector is among the live symbols."""
    for part in symbols(*live):
        if part.shape and part.name != name and name in part.free:
            raise NotDerivedError(f"the size of {part} depends on {name}, which is random: put {name} in `given`")


def one_entry(joint: Joint, variable: Variable, one: Expr) -> Joint:
    """What involves a plate, as it bears on one entry, called `one`. The whole is the product of these."""
    assert variable.plate is not None
    index, *span = variable.plate

    def opened(part: Expr) -> Expr:
        body = ops.IsInteger(one) if part is ops.IsInteger(variable.symbol) else part
        if isinstance(part, (ops.Product, ops.Every)) and [part.lower, part.upper] == span:
            body = replace(substitute(part.body, {part.variable.name: index}), {variable.element: one})
        if variable.name in body.free:
            raise NotDerivedError(
                f"the entries of {variable.name} are tied together by {part}: condition on the rest with `given`"
            )
        return body

    return Joint(tuple(map(opened, joint.factors)), tuple(map(opened, joint.conditions)))


@dataclass(frozen=True)
class Range:
    """Where a scalar, or each entry of a vector, lies given the rest: above each lower end and below each upper one.

    A discrete range includes its ends, which are whole numbers.
    """

    lowers: tuple[Expr, ...] = ()
    uppers: tuple[Expr, ...] = ()
    discrete: bool = False
    remaining: tuple[Expr, ...] = ()  # that it is not empty: what is left of the conditions once it is integrated out
    on_simplex: bool = False


class _Bound(NamedTuple):
    end: Expr
    is_lower: bool
    strict: bool


def range_of(x: Expr, conditions: Iterable[Expr], holds: Holds) -> Range:
    """Each of the conditions, all of which involve the scalar x, solved for it."""
    facts = dict.fromkeys(conditions)
    discrete = ops.IsInteger(x) in facts
    ends: dict[_Bound, Expr] = {}
    for fact in facts:
        if fact is ops.IsInteger(x) or (isinstance(fact, ops.Unequal) and x in fact.args and not discrete):
            continue
        if (bound := _solved(x, _over_a_plate(fact), holds)) is None:
            raise NotDerivedError(f"the range of {x} is not known, since `{fact}` could not be solved for {x}")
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

    return Range(
        tuple(dict.fromkeys(map(ends.__getitem__, lowers))),
        tuple(dict.fromkeys(map(ends.__getitem__, uppers))),
        discrete,
        tuple(room_between(lower, upper) for lower in lowers for upper in uppers),
    )


def range_of_vector(variable: Variable, conditions: Iterable[Expr]) -> Range:
    """All space, or from 0 to 1 for the simplex. Nothing else may cut it."""
    x, law = variable.symbol, variable.law
    for fact in conditions:
        if law is None or fact not in variable.support:
            raise NotDerivedError(f"the vector {x} must cover all space or the simplex, so `{fact}` cannot be kept")
    return Range((ZERO,), (ONE,), on_simplex=True) if law and law.data.on_simplex else Range()


def _over_a_plate(fact: Expr) -> Expr:
    """Every y[i] is below a bound just when the greatest is."""
    if isinstance(fact, ops.Every) and isinstance(body := fact.body, ops.Order):
        index, first, last = fact.variable, fact.lower, fact.upper
        for k, side in enumerate(body.args):
            is_whole = (
                isinstance(side, ops.Entry) and side.indices == (index,) and (first, last) == (ONE, side.whole.rows)
            )
            if is_whole and index.name not in body.args[1 - k].free | side.args[0].free:
                extreme = (ops.Max if (-1 in body.signs) == (k == 0) else ops.Min)(side.args[0])
                return type(body)(*(extreme if part is side else part for part in body.args))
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
            return _Bound((flat[1] - steep[1]) / slope, is_lower, 0 not in fact.signs)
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
    end, is_lower, strict = bound
    below, above = (end, end) if holds(ops.IsInteger(end)) else (ops.Floor(end), -ops.Floor(-end))
    if is_lower:
        return below + 1 if strict else above
    return above - 1 if strict else below
