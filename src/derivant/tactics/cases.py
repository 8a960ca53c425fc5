"""Conditions on the constants that a value depends on."""

from __future__ import annotations

from typing import cast

from derivant.kernel.outcome import Unproved
from derivant.kernel.ranges import has_bound_variable
from derivant.notation import Expr, build, ops, symbols
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute
from derivant.search.certificates.proposer import workspace
from derivant.tactics.inverting import root
from derivant.tactics.presenting import present_fact, simplify


def open_condition(problem: Expr, context: Context) -> ops.Relation | None:
    """What stops a formula from having a value: `a != b`, if that is needed, or else `a > b`, if the order matters."""
    normaliser = workspace(context)
    facts: list[Expr] = []
    try:
        if normaliser.matrix(problem).tree().has(ops.Sum) and isinstance(problem, ops.Sum):
            # A finite sum has a value everywhere, but its closed form may leave out a point: a ratio of 1, say.
            known = len(normaliser.provisos.added)
            normaliser.integrals.solve(*normaliser.ranges.open(problem))
            facts = list(normaliser.provisos.added)[known:]
    except Unproved as failure:
        facts = [failure.needs] if isinstance(failure.needs, ops.Unequal) else []
        facts += [ops.Greater(gap, 0) for gap, _ in normaliser.unsettled]
    for fact in facts:
        is_plain = isinstance(fact, ops.Relation) and fact.free and not has_bound_variable(fact)
        if is_plain and not normaliser.facts.is_random(fact):
            plain = present_fact(fact, context)
            return cast(ops.Relation, plain if isinstance(plain, ops.Relation) else fact)
    return None


def mirrored(order: ops.Relation, value: Expr, context: Context) -> Expr:
    """The value where the order holds, as a function of the distance between its two sides."""
    gap = order.left - order.right if 1 in order.signs else order.right - order.left
    x, distance = symbols(gap)[0], build.symbol("the distance")
    value = simplify(substitute(value, {x.name: root(gap - distance, x, context)}), context)
    return substitute(value, {distance.name: ops.Abs(gap)}, tidy=True)
