"""Proportionality: left = c*right, where c is not zero and is the same at any two values of what varies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from derivant.notation import Expr, ops, symbols
from derivant.notation.context import Context
from derivant.notation.ops import fresh_name
from derivant.notation.rewrite import substitute
from derivant.proving.decide import decide
from derivant.proving.verdict import Verdict, jointly
from derivant.search.counterexamples import witness


def decide_proportional(
    left: Expr, right: Expr, varying: Sequence[Expr], context: Context, given: frozenset[Expr] | None = None
) -> Verdict:
    """Whether the ratio of the sides is constant in these symbols. `given` is the kernel's hint."""
    tied = _tied_to(varying, context)
    taken = set(left.free | right.free).union(*(fact.free for fact in context.facts))
    copies = {x.name: ops.Symbol(*x.args, data=fresh_name(f"{x.name}_other", taken)) for x in (*varying, *tied)}
    both = context.assuming(*(substitute(fact, copies) for fact in context.facts))
    ratio, reciprocal = ops.Div(left, right), ops.Div(1, left)
    constant = decide(ops.Equal(ratio, substitute(ratio, copies)), both, given)
    assumptions = context.about(left, right).facts
    if constant.status == "refuted" and len(tied) > 1:
        names = ", ".join(map(str, tied))
        return Verdict("undecided", f"equations tie {names} to what varies: say which of them vary too", assumptions)
    if not constant.accepted:
        return replace(constant, assumptions=assumptions, find_rescue=None)
    for x in varying:  # if the copy can only be x again, any two formulas pass
        apart = both.assuming(*(p for p in constant.provisos if not p.has(ops.Apply)), ops.Unequal(x, copies[x.name]))
        if _may_be_pinned(x, context) and not witness(apart.about(x)):
            return Verdict("undecided", f"the conditions were not seen to leave {x} room to vary", assumptions)
    if not (nonzero := decide(ops.Equal(reciprocal, reciprocal), context)).accepted:
        return nonzero
    others = {copy.name for copy in copies.values()}
    provisos = [proviso for proviso in constant.provisos if others.isdisjoint(proviso.free)]
    provisos += [proviso for proviso in nonzero.provisos if proviso.free.isdisjoint(copies)]
    poles = tuple(pole for pole in constant.poles if others.isdisjoint(pole.free))
    weakest = next((part for part in (constant, nonzero) if part.status != "proved"), jointly([constant, nonzero]))
    return replace(weakest, assumptions=assumptions, provisos=tuple(dict.fromkeys(provisos)), poles=poles)


def _tied_to(varying: Sequence[Expr], context: Context) -> list[Expr]:
    """The other symbols that assumed equations move along with these, as p + q == 1 moves q. Dimensions stay."""
    equations = Context((), tuple(fact for fact in context.facts if fact.has(ops.Equal)))
    sizes = frozenset[str]().union(*(size.free for x in symbols(*equations.facts) for size in x.args))
    moving = list(varying)
    for x in moving:  # the list grows as it is read
        linked = symbols(*(fact for fact in equations.facts if x.name in fact.free))
        moving += [other for other in linked if other not in moving and other.name not in sizes]
    return moving[len(varying) :]


def _may_be_pinned(x: Expr, context: Context) -> bool:
    """Strict inequalities between continuous functions leave a real symbol room."""
    closing = {"==", "<=", ">=", "integer", "floor", "sign", "delta"}
    return any(x.name in fact.free and fact.ops & closing for fact in context.facts)
