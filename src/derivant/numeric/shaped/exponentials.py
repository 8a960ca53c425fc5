"""Rewrites that keep vectors of exponentials, such as a mixture's responsibilities, in log space."""

from __future__ import annotations

from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import symbol
from derivant.notation.ops import fresh_name
from derivant.notation.rewrite import at, transform
from derivant.numeric.scalars.log_space import Factor, flat_factors, is_steep, quotient
from derivant.numeric.shaped.reductions import LogShares
from derivant.numeric.trees import meaning


def exposed(entry: ops.Entry) -> Expr | None:
    """An entry of a Vector of exponentials, as the exponential of an entry of their logarithms, which cannot underflow.

    Factors that need fewer of the indices get smaller tables.
    """
    binders, body = list[ops.Vector](), meaning(entry.whole)
    while isinstance(body, ops.Vector) and len(binders) < len(entry.indices):
        binders, body = [*binders, body], meaning(body.body)
    names = {binder.variable.name for binder in binders}
    if body.shape or len(names & body.free) < len(entry.indices) or any(names & each.upper.free for each in binders):
        return None
    negative, factors = flat_factors(body)
    if not any(is_steep(factor) and factor.has(ops.Exp) for factor, _ in factors):
        return None
    groups: dict[tuple[bool, frozenset[str]], list[Factor]] = {}
    for factor, above in factors:
        groups.setdefault((is_steep(factor), factor.free & names), []).append((factor, above))
    entries = []
    for (steep, needed), group in groups.items():
        used = [pair for pair in zip(binders, entry.indices, strict=True) if pair[0].variable.name in needed]
        table = ops.Log(quotient(group)) if steep and used else quotient(group)
        for binder, _ in reversed(used):
            table = binder.with_body(table)
        found = ops.indexed(table, *(index for _, index in used))
        entries.append((ops.Exp(found) if steep and used else found, True))
    return quotient(entries, negative)


def with_log_shares(expr: Expr) -> Expr:
    """Under a logarithm or a Product, f(k)/Σⱼ f(j) comes from its own logarithm, which would cancel as a difference."""

    def rewritten(part: Expr) -> Expr:
        return transform(part, _share) if isinstance(part, (ops.Log, ops.Product)) and part.has(ops.Sum) else part

    return transform(expr, rewritten) if expr.has(ops.Exp) else expr


def _share(part: Expr) -> Expr:
    if not isinstance(part, ops.Div) or not isinstance(total := meaning(part.bottom), ops.Sum):
        return part
    if total.lower is not ONE or total.upper is ONE or not total.domain.is_finite or not total.body.has(ops.Exp):
        return part
    top, shares = meaning(part.top), LogShares(ops.Vector(ops.Log(total.body), total.variable, ONE, total.upper))
    if top.shape == shares.shape:
        k = symbol(fresh_name("k", part.free))
        if at(total, k) in (ops.Entry(part.top, k), isinstance(top, ops.Vector) and at(top, k)):
            return ops.Vector(ops.Exp(ops.Entry(shares, k)), k, ONE, total.upper)
    indices = dict.fromkeys(index for inner in walk(top) if isinstance(inner, ops.Indexed) for index in inner.indices)
    return next((ops.Exp(ops.Entry(shares, index)) for index in indices if at(total, index) is top), part)
