"""A context's facts, sorted by the symbol that must see to each: the last of its symbols to be given a value."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from flint import fmpq

from derivant.balls import NoValue, Scalar, Scope, entries, is_exact
from derivant.notation import INFINITY, MINUS_INFINITY, Expr, ops, symbols, walk
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.ops import rational
from derivant.notation.plates import for_all
from derivant.notation.rewrite import replace
from derivant.reals.precision import working_precision
from derivant.search.counterexamples.arrays import instances, opened, recipe_for, swept
from derivant.search.counterexamples.linear import Kind, Row, degree, triangular
from derivant.search.counterexamples.point import Unknown

SOLVABLE = (ops.Equal, ops.Order)


def binding_facts(context: Context, formulas: Sequence[Expr]) -> list[Expr]:
    """All but those that can always be met: x < oo, or a property of a symbol that nothing else mentions."""
    facts = [part for fact in context.facts for part in plain_facts(fact)]
    mentioned = frozenset[str]().union(*(each.free for each in (*formulas, *facts) if not _declared(each)))
    return [fact for fact in facts if not (subject := _declared(fact)) or subject.name in mentioned]


@lru_cache(maxsize=4096)
def plain_facts(fact: Expr) -> tuple[Expr, ...]:
    """The same fact, in parts without an outer `and`, also under a plate."""
    inner, plates = opened(fact)
    if (parts := ops.conjuncts(inner)) != (inner,):
        return tuple(plain for part in parts for plain in plain_facts(for_all(part, plates)))
    match inner:
        case ops.Order(left, right):
            smaller, larger = (left, right) if -1 in inner.signs else (right, left)
            return () if smaller is MINUS_INFINITY or larger is INFINITY else (fact,)
        case ops.Equal(ops.Norm() as length, value) if (rational(value) or 0) > 0:  # squared, it is a polynomial
            return (for_all(ops.Equal(length**2, value**2), plates),)
    return (fact,)


@lru_cache(maxsize=4096)
def _declared(fact: Expr) -> Expr | None:
    """The symbol to which, or to each part of which, this fact gives a property."""
    inner, plates = opened(fact)
    if not isinstance(inner, ops.Property) or (subject := swept(inner.subject, plates)) is None:
        return None
    return subject if isinstance(inner, ops.IsInteger) or inner.subject.shape == subject.shape else None


def arrange(context: Context, facts: Sequence[Expr], formulas: Sequence[Expr]) -> list[Unknown]:
    """The unknowns in the order in which they get values."""
    unknowns = {part.name: Unknown(part) for part in _free_symbols(context, (*formulas, *facts))}
    _note_uses(unknowns, (*formulas, *facts))
    relations = []
    for fact in facts:
        if (subject := _declared(fact)) and (kind := type(opened(fact)[0])) is not ops.HasFullRank:
            unknowns[subject.name].properties[kind] = fact
        else:
            relations.append(fact)
    order = _order(unknowns, relations)
    place = {unknown.name: k for k, unknown in enumerate(order)}
    rows = []
    for fact in relations:
        form = _linear_form(fact)
        involved = [order[k] for k in sorted(place[name] for name in form[0] if name in place)] if form else []
        if form and involved and _can_bound(involved):
            row = Row.of({place[name]: slope for name, slope in form[0].items()}, *form[1:])
            rows.append(_tightened(row) if all(each.is_integer for each in involved) else row)
        elif fact.free:
            order[max(map(place.__getitem__, fact.free))].facts.append(fact)
    for unknown, level in zip(order, triangular(rows, len(order)), strict=True):
        unknown.place, unknown.bounds = place[unknown.name], level
    return order


def _can_bound(involved: Sequence[Unknown]) -> bool:
    """Whether each coordinate of the last can be bounded by one coordinate of each of the others."""
    *others, last = involved
    if others and any(each.is_random for each in involved):
        return False
    arrays = [each for each in others if each.symbol.shape]
    return not arrays or (bool(last.symbol.shape) and not any(each.is_symmetric for each in involved))


def _free_symbols(context: Context, formulas: Sequence[Expr]) -> list[Expr]:
    """A bound variable may share its name with a free symbol, and then the declared shape is the one meant."""
    found = {part.name: part for part in symbols(*formulas)}
    return [
        known if isinstance((known := context.lookup(name)), ops.Symbol) and known.shape else found[name]
        for name in found
    ]


def _note_uses(unknowns: dict[str, Unknown], formulas: Sequence[Expr]) -> None:
    def within(*parts: Expr) -> list[Unknown]:
        return [unknowns[name] for part in parts for name in part.free & unknowns.keys()]

    for part in walk(*formulas):
        if isinstance(part, (ops.Symbol, ops.Identity, ops.Ones, ops.Zero)):
            for unknown in within(*part.args):
                unknown.is_dimension = True
        elif isinstance(part, (ops.Termwise, ops.Every)):
            for unknown in within(part.lower, part.upper):
                unknown.is_count = True
    for part in walk(*formulas, enter=lambda part: not isinstance(part, ops.Binder)):
        for unknown in within(*part.indices) if isinstance(part, ops.Indexed) else ():
            unknown.is_index = unknown.is_count = True


def equations_in(fact: Expr) -> list[ops.Equal]:
    """Those that it asserts, or offers as alternatives."""
    parts = walk(fact, enter=lambda part: isinstance(part, (ops.Every, ops.Connective)))
    return [part for part in parts if isinstance(part, ops.Equal)]


def _order(unknowns: dict[str, Unknown], facts: Sequence[Expr]) -> list[Unknown]:
    """Dimensions first, then integers; last of all, for each equation, the symbol that it is best solved for."""
    equations = {fact: found[0] for fact in facts if (found := equations_in(fact)) and not _linear_form(fact)}
    random = [name for name, unknown in unknowns.items() if unknown.is_random]

    def uses(name: str) -> int:
        return sum(name in fact.free for fact in equations)

    solved: list[str] = []
    for fact, equation in equations.items():
        are_several = isinstance(fact, ops.Every) or bool(equation.left.shape)
        difficulty = {
            name: (
                name not in random and mentions_outcomes(fact, random),
                # One scalar cannot meet a matrix equation, nor two equations.
                name not in random and not unknown.symbol.shape and (name in solved or are_several),
                degree(equation, frozenset([name])),
                unknown.is_integer,
                not (unknown.is_integer and recipe_for(fact, unknown.symbol)),  # counts are shared out of their total
                uses(name),
            )
            for name, unknown in reversed(unknowns.items())
            if name in fact.free & equation.free and not unknown.is_dimension
        }
        solved += sorted(difficulty, key=difficulty.__getitem__)[:1]
    solved.sort(key=uses, reverse=True)

    def rank(unknown: Unknown) -> tuple[int, bool, bool, bool]:
        turn = solved.index(unknown.name) if unknown.name in solved else -1
        return turn, not unknown.is_dimension, not unknown.is_integer, bool(unknown.symbol.shape)

    return sorted(unknowns.values(), key=rank)


def is_equation(fact: Expr) -> bool:
    return isinstance(opened(fact)[0], ops.Equal)


@lru_cache(maxsize=4096)
def _linear_form(fact: Expr) -> tuple[dict[str, Scalar], Scalar, Kind] | None:
    """Slopes, constant and relation, if the fact is linear in scalars, and in arrays entry by entry."""
    if isinstance(fact, ops.Every):
        relation, plates = fact.opened()
        arrays = {part: swept(part, plates) for part in walk(relation) if isinstance(part, ops.Entry)}
        each = replace(relation, {part: symbol(array.name) for part, array in arrays.items() if array})
        is_entrywise = any(arrays.values()) and not any(index.name in each.free for index, _, _ in plates)
        return _linear_form(each) if is_entrywise else None
    if (
        not isinstance(fact, SOLVABLE)
        or any(part.shape or isinstance(part, ops.Expectation) for part in walk(fact))
        or degree(fact, fact.free) > 1
    ):
        return None
    origin = dict.fromkeys(sorted(fact.free), fmpq(0))
    try:
        with working_precision(64):
            constant, *moved = (
                next(gaps(fact, Scope(values))) for values in (origin, *(origin | {name: fmpq(1)} for name in origin))
            )
    except NoValue:
        return None
    if not all(map(is_exact, (constant, *moved))) or any(gap == constant for gap in moved):
        return None
    return {name: gap - constant for name, gap in zip(origin, moved, strict=True)}, constant, type(fact)


def _tightened(row: Row) -> Row:
    """Among integers, n > p is n >= p + 1."""
    if row.relation is ops.Greater and all(number.q == 1 for number in (row.constant, *row.slopes.values())):
        return Row(row.slopes, row.constant - 1, ops.AtLeast)
    return row


def gaps(fact: Expr, scope: Scope) -> Iterator[Scalar]:
    """Left minus right, for each entry and each index of which the fact speaks."""
    relation, plates = opened(fact)
    assert isinstance(relation, ops.Relation)
    for each in instances(plates, scope):
        yield from entries(each.value(relation.left) - each.value(relation.right))


@lru_cache(maxsize=4096)
def _outside_moments(fact: Expr) -> frozenset[str]:
    parts = walk(fact, enter=lambda part: not isinstance(part, ops.Moment))
    return frozenset(part.name for part in parts if isinstance(part, ops.Symbol))


def mentions_outcomes(fact: Expr, random: Collection[str]) -> bool:
    return bool(random) and not _outside_moments(fact).isdisjoint(random)


def worlds(fact: Expr, scope: Scope) -> list[Scope]:
    """Where the fact must hold: X > 0 in every outcome, E[X] > 0 once."""
    if scope.outcomes and mentions_outcomes(fact, scope.outcomes[0].values):
        return [scope.at(values, is_outcome=True) for _, values in scope.outcomes]
    return [scope]


def holds(fact: Expr, scope: Scope) -> bool:
    """Rigorously. A fact that cannot be evaluated does not hold."""
    try:
        return all(world.value(fact) for world in worlds(fact, scope))
    except NoValue:
        return False
