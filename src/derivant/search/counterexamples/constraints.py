"""A context's facts, sorted by the symbol that must see to each: the last of its symbols to be given a value."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from flint import fmpq

from derivant.balls import NoValue, Scalar, Scope, entries, is_exact
from derivant.balls.binding import whole_limit
from derivant.notation import INFINITY, MINUS_INFINITY, ONE, Expr, ops, symbols, walk
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.ops import RELATIONS, rational
from derivant.notation.rewrite import replace
from derivant.reals.precision import working_precision
from derivant.search.counterexamples.linear import Row, degree, triangular
from derivant.search.counterexamples.point import Unknown

_SOLVABLE = RELATIONS.keys() - {"!="}


def binding_facts(context: Context, formulas: Sequence[Expr]) -> list[Expr]:
    """All but those that can always be met: x < oo, or a property of a symbol that nothing else mentions."""
    facts = [_plain(fact) for fact in context.facts if not _is_vacuous(fact)]
    mentioned = frozenset[str]().union(*(each.free for each in (*formulas, *facts) if not _is_declaration(each)))
    return [fact for fact in facts if not _is_declaration(fact) or fact.args[0].name in mentioned]


def _is_declaration(fact: Expr) -> bool:
    return isinstance(fact, ops.Property) and isinstance(fact.subject, ops.Symbol)


def arrange(context: Context, facts: Sequence[Expr], formulas: Sequence[Expr]) -> list[Unknown]:
    """The unknowns in the order in which they get values."""
    unknowns = {part.name: Unknown(part) for part in _free_symbols(context, (*formulas, *facts))}
    _note_uses(unknowns, (*formulas, *facts))
    relations = []
    for fact in facts:
        if _is_declaration(fact) and not isinstance(fact, ops.HasFullRank):
            unknowns[fact.args[0].name].qualities.add(fact.op)
        else:
            relations.append(fact)
    order = _order(unknowns, relations)
    place = {unknown.name: k for k, unknown in enumerate(order)}
    rows = []
    for fact in relations:
        form = _linear_form(fact)
        involved = [unknowns[name] for name in form[0]] if form else []
        if form and involved and (len(involved) == 1 or not any("random" in each.qualities for each in involved)):
            row = Row.of({place[name]: slope for name, slope in form[0].items()}, *form[1:])
            rows.append(_tightened(row) if all("integer" in each.qualities for each in involved) else row)
        elif fact.free:
            order[max(map(place.__getitem__, fact.free))].facts.append(fact)
    for unknown, level in zip(order, triangular(rows, len(order)), strict=True):
        unknown.place, unknown.bounds = place[unknown.name], level
    return order


def _free_symbols(context: Context, formulas: Sequence[Expr]) -> list[Expr]:
    """A bound variable may share its name with a free symbol, and then the declared shape is the one meant."""
    found = {part.name: part for part in symbols(*formulas)}
    return [
        known if isinstance((known := context.lookup(name)), ops.Symbol) and known.shape else found[name]
        for name in found
    ]


def _is_vacuous(fact: Expr) -> bool:
    if fact.op not in _SOLVABLE - {"=="}:
        return False
    smaller, larger = fact.args if fact.op[0] == "<" else reversed(fact.args)
    return smaller is MINUS_INFINITY or larger is INFINITY


def _plain(fact: Expr) -> Expr:
    """norm(v) == c is a polynomial equation once it is squared."""
    if isinstance(fact, ops.Equal) and isinstance(fact.left, ops.Norm) and (rational(fact.right) or 0) > 0:
        return ops.Equal(*(side**2 for side in fact.args))
    return fact


def _note_uses(unknowns: dict[str, Unknown], formulas: Sequence[Expr]) -> None:
    def note(parts: Sequence[Expr], *qualities: str) -> None:
        for part in parts:
            for name in part.free & unknowns.keys():
                unknowns[name].qualities.update(qualities)

    for part in walk(*formulas):
        if isinstance(part, (ops.Symbol, ops.Identity, ops.Ones, ops.Zero)):
            note(part.args, "integer", "dimension")
        elif isinstance(part, (ops.Sum, ops.Product, ops.Vector, ops.Every)):
            note(part.args[2:], "count")
    for part in walk(*formulas, enter=lambda part: not isinstance(part, ops.Binder)):
        if isinstance(part, ops.Entry):
            note(part.indices, "integer", "count")


def _order(unknowns: dict[str, Unknown], facts: Sequence[Expr]) -> list[Unknown]:
    """Dimensions first, then integers; last of all, for each equation, the symbol that it is best solved for."""
    equations = [fact for fact in facts if relation_of(fact) == "==" and not _linear_form(fact)]
    random = [name for name, unknown in unknowns.items() if "random" in unknown.qualities]

    def uses(name: str) -> int:
        return sum(name in fact.free for fact in equations)

    solved: list[str] = []
    for fact in equations:
        difficulty = {
            name: (
                name not in random and mentions_outcomes(fact, random),
                # One scalar cannot meet a matrix equation, nor two equations.
                name not in random and not unknown.symbol.shape and (name in solved or bool(fact.args[0].shape)),
                degree(fact, frozenset([name])),
                "integer" in unknown.qualities,
                uses(name),
            )
            for name, unknown in reversed(unknowns.items())
            if name in fact.free and "dimension" not in unknown.qualities
        }
        solved += sorted(difficulty, key=difficulty.__getitem__)[:1]
    solved.sort(key=uses, reverse=True)

    def rank(unknown: Unknown) -> tuple[int, bool, bool]:
        turn = solved.index(unknown.name) if unknown.name in solved else -1
        return turn, "dimension" not in unknown.qualities, "integer" not in unknown.qualities

    return sorted(unknowns.values(), key=rank)


def relation_of(fact: Expr) -> str:
    return relation_of(fact.body) if isinstance(fact, ops.Every) else fact.op


@lru_cache(maxsize=4096)
def _linear_form(fact: Expr) -> tuple[dict[str, Scalar], Scalar, str] | None:
    """Slopes, constant and relation, if the fact is linear in scalars or bounds each entry of a vector alike."""
    if isinstance(fact, ops.Every):
        relation, index, lower, upper = fact.args
        vectors = [part for part in symbols(relation) if part.is_vector and part.rows is upper]
        if lower is not ONE or len(vectors) != 1:
            return None
        each = replace(relation, {ops.Entry(vectors[0], index): symbol(vectors[0].name)})
        return _linear_form(each) if each.free == {vectors[0].name} else None
    if (
        fact.op not in _SOLVABLE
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
    return {name: gap - constant for name, gap in zip(origin, moved, strict=True)}, constant, fact.op


def _tightened(row: Row) -> Row:
    """Among integers, n > p is n >= p + 1."""
    if row.relation == ">" and all(number.q == 1 for number in (row.constant, *row.slopes.values())):
        return Row(row.slopes, row.constant - 1, ">=")
    return row


def gaps(fact: Expr, scope: Scope) -> Iterator[Scalar]:
    """Left minus right, for each entry and each index of which the fact speaks."""
    if isinstance(fact, ops.Every):
        relation, index, lower, upper = fact.args
        for k in range(whole_limit(lower, scope), whole_limit(upper, scope) + 1):
            yield from gaps(relation, scope.at({index.name: fmpq(k)}))
    else:
        yield from entries(scope.value(fact.args[0]) - scope.value(fact.args[1]))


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
