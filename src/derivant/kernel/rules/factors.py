"""Rewriting a product by equations between its factors. That needs no algebra, however many symbols it holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from derivant.kernel.outcome import Unproved
from derivant.kernel.rules.premises import Prover
from derivant.kernel.seal import inferred
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, Expr, ops
from derivant.notation.ties import with_tied_random


def rewritten(claim: ops.Equal, equations: Sequence[Theorem], prover: Prover) -> Theorem:
    """The equations, applied in turn to the factors on the left, must give those on the right.

    Under an integral that shows the integrands to be equal, so it is enough that one of the integrals converges.
    """
    left, right, bound = claim.left, claim.right, set[str]()
    while isinstance(left, ops.Integral) and isinstance(right, ops.Integral) and left.with_body(right.body) is right:
        bound.add(left.variable.name)
        left, right = left.body, right.body
    factors, context = _factors(left), with_tied_random(prover.context, claim)
    for equation in equations:
        statement = equation.statement
        holds_here = all(fact in context.facts for fact in equation.assumptions)
        holds_throughout = all(bound.isdisjoint(fact.free) for fact in equation.hypotheses)
        if not (isinstance(statement, ops.Equal) and holds_here and holds_throughout):
            raise Unproved(f"{statement} cannot be applied here")
        if not _factors(statement.left) <= factors:
            raise Unproved(f"{statement} cannot be applied here")
        factors.subtract(_factors(statement.left))
        factors.update(_factors(statement.right))
    if factors != _factors(right):
        raise Unproved("the earlier steps lead to other factors")
    for parts in ([side] if bound else _factors(side) for side in (claim.right, claim.left)):
        defined = [theorem for part in parts if (theorem := prover.defined(part))]
        if len(defined) == len(parts):
            random = [fact for fact in context.about(claim).facts if isinstance(fact, ops.IsRandom)]
            return inferred(claim, [*equations, *defined], assuming=random)
    raise Unproved("the integral was not shown to converge" if bound else "a factor may have no value")


def _factors(expr: Expr) -> Counter[Expr]:
    match expr:
        case ops.Let(ops.Density() as density):
            return Counter([density])
        case ops.Mul(factors) if expr.is_of_scalars:
            return Counter(part for factor in factors for part in _factors(factor).elements())
    return Counter([expr] * (expr is not ONE))
