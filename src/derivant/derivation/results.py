"""A derivation's named results, and the conditions under which they may be evaluated."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from derivant.kernel.outcome import Unproved
from derivant.kernel.rules import chains
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, ops, symbols, walk
from derivant.notation.context import Context
from derivant.proving.decide import prove_only
from derivant.proving.verdict import Verdict
from derivant.render.page import Chain, Result, Step

MAX_IMPLIED = 64


def result_name(key: object) -> str:
    """A result is named by text, or by the SymPy symbol whose value it is."""
    return str(getattr(key, "name", key))


class Results(dict[str, Any]):
    def __getitem__(self, key: object) -> Any:
        return super().__getitem__(result_name(key))

    def __contains__(self, key: object) -> bool:
        return super().__contains__(result_name(key))

    def get(self, key: object, default: Any = None) -> Any:
        return super().get(result_name(key), default)


def chain_theorem(steps: Sequence[Step]) -> Theorem | None:
    """What these steps prove of the first formula. A step that defines a label is a hypothesis of it."""
    theorems = [chains.assumed(step.statement) if step.verdict is None else step.verdict.theorem for step in steps]
    with suppress(Unproved):
        return (
            chains.as_law(chains.chained(proved)) if len(proved := list(filter(None, theorems))) == len(steps) else None
        )
    return None


def is_given_by(theorem: Theorem, quantity: Expr) -> bool:
    """Whether each factor of a formula stands in the statement. A law stands for its density."""
    if isinstance(theorem.statement, ops.Follows) and isinstance(quantity, ops.Density):
        return quantity.law is theorem.statement.law  # at whatever name its values are given
    parts = set(walk(theorem.statement))
    parts |= {ops.Density(part.subject, part.law) for part in parts if isinstance(part, ops.Follows)}
    for part in walk(theorem.statement):  # a law for each entry stands for the product of their densities
        if isinstance(part, ops.Every) and isinstance(law := part.opened()[0], ops.Follows):
            density: Expr = ops.Density(law.subject, law.law)
            for plate in reversed(part.opened()[1]):
                density = ops.Product(density, *plate)
            parts.add(density)
    return quantity in parts or parts.issuperset(ops.factors_of(quantity))


def stating(quantity: Expr, blocks: Sequence[object], context: Context) -> Theorem | None:
    for block in reversed(blocks):
        boxed = block.theorems if isinstance(block, Result) else ()
        for theorem in [chain_theorem(block.steps)] if isinstance(block, Chain) else boxed:
            if theorem and is_given_by(theorem, quantity):
                return theorem
    if isinstance(quantity, ops.Let) and (defined := prove_only(ops.Equal(quantity, quantity.definition), context)):
        return defined.theorem
    return None


def conditions_on(quantity: Expr, context: Context, grounds: Sequence[Expr], verdicts: Iterable[Verdict]) -> Context:
    """The context, the facts that this formula was derived from, and the provisos on its symbols."""
    provisos = (proviso for verdict in verdicts for proviso in verdict.provisos)
    further = (*provisos, *_implied(grounds, quantity), *_signs(Context(context.named, tuple(grounds)), quantity))
    return context.assuming(*grounds, *(fact for fact in further if fact.free and fact.free <= quantity.free))


def _implied(facts: Sequence[Expr], quantity: Expr) -> list[Expr]:
    """An evaluator is not given y, so of x > y and y > 0 it could check neither. Together they say x > 0."""
    orders: list[tuple[Expr, Expr, bool]] = []  # the lesser, the greater, and whether strictly
    for fact in facts:
        if isinstance(fact, (ops.Order, ops.Equal)) and not fact.left.shape:
            pairs = {1: (fact.left, fact.right), -1: (fact.right, fact.left)}
            orders += [(*pair, 0 not in fact.signs) for sign, pair in pairs.items() if sign not in fact.signs]
    stated = len(orders)
    for absent in (x for x in symbols(*facts) if x.name not in quantity.free):
        below, above = ([order for order in orders if order[side] is absent] for side in (1, 0))
        chained = ((low[0], high[1], low[2] or high[2]) for low, high in product(below, above) if low[0] is not high[1])
        orders = [*orders, *chained][: stated + MAX_IMPLIED]
    return [(ops.Less if strictly else ops.AtMost)(lesser, greater) for lesser, greater, strictly in orders[stated:]]


def _signs(grounds: Context, quantity: Expr) -> Iterator[Expr]:
    """Likewise x*y > 0 and y > 0 give x a sign."""
    unchecked = [
        fact for fact in grounds.facts if not fact.free <= quantity.free and not any(s.shape for s in symbols(fact))
    ]
    for x in symbols(*unchecked):
        if x.name in quantity.free and x.shape is None:
            for sign in (order(x, 0) for order in (ops.Greater, ops.Less, ops.AtLeast, ops.AtMost)):
                if sign in grounds.facts or ((proof := prove_only(sign, grounds)) and not proof.provisos):
                    yield sign
                    break
