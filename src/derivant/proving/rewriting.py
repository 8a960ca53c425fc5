"""A step that only applies earlier ones. Long products then need no algebra, however many symbols they hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from derivant.notation import ONE, Expr, ops
from derivant.notation.context import Context
from derivant.notation.ties import with_tied_random
from derivant.proving.decide import prove_only
from derivant.proving.verdict import Verdict, jointly


def decide_by_rewriting(
    left: Expr, right: Expr, equations: Sequence[tuple[Expr, Expr, Verdict]], context: Context
) -> Verdict:
    """Whether proved equations between products, applied in turn to the factors of `left`, give those of `right`.

    Under an integral that shows the integrands to be equal, so it is enough that one of the integrals converges.
    """
    sides, bound, context = (right, left), set(), with_tied_random(context, ops.Equal(left, right))
    while left.op == right.op == "Integral" and left.args[1:] == right.args[1:]:
        bound.add(left.args[1].name)
        left, right = left.args[0], right.args[0]
    factors = _factors(left)
    for before, after, verdict in equations:
        # More assumptions keep an equation true, but for `random X`: E[X*Y] == X*E[Y] needs a constant X.
        random = {x for x in context.having(ops.IsRandom) if x.name in before.free | after.free}
        was_random = {*Context((), verdict.assumptions).having(ops.IsRandom)}
        holds_here = random <= was_random and all(fact in context.facts for fact in verdict.assumptions)
        holds_throughout = all(bound.isdisjoint(fact.free) for fact in verdict.assumptions + verdict.provisos)
        if verdict.status != "proved" or not holds_here or not holds_throughout or not _factors(before) <= factors:
            return Verdict("undecided", f"{before} == {after} cannot be applied here")
        factors.subtract(_factors(before))
        factors.update(_factors(after))
    if factors != _factors(right):
        return Verdict("undecided", "the earlier steps lead to other factors")
    for parts in ([side] if bound else _factors(side) for side in sides):
        defined = [proof for part in parts if (proof := prove_only(ops.Equal(part, part), context))]
        if len(defined) == len(parts):
            return jointly([*(verdict for _, _, verdict in equations), *defined])
    return Verdict("undecided", "the integral was not shown to converge" if bound else "a factor may have no value")


def _factors(expr: Expr) -> Counter[Expr]:
    if isinstance(expr, ops.Let):
        return _factors(expr.definition) if isinstance(expr.definition, ops.Density) else Counter([expr])
    if isinstance(expr, ops.Mul) and not any(arg.shape for arg in expr.factors):
        return Counter(factor for arg in expr.factors for factor in _factors(arg).elements())
    return Counter([expr] * (expr is not ONE))
