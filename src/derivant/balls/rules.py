"""How each kind of node is computed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeAlias, cast

from flint import fmpq

from derivant.balls.binding import SCOPED, by_meaning, is_even_power_of_norm
from derivant.notation import ONE, Expr, ops
from derivant.reals import functions, matrices
from derivant.reals.values import Value, bounded, exact

Rule: TypeAlias = Callable[..., Value]

_OF_MATRICES: dict[type[Expr], Rule] = {
    ops.Div: lambda top, bottom: matrices.multiply(top, functions.divide(fmpq(1), bottom)),
    ops.Pow: matrices.power,
    ops.Sqrt: lambda square: matrices.power(square, fmpq(1, 2)),
}


def is_strict(expr: Expr) -> bool:
    """Whether the rule takes the values of the node's arguments. Otherwise it takes the scope."""
    return (expr.ball is not None or isinstance(expr, (ops.Number, ops.Block))) and not is_even_power_of_norm(expr)


def rule_for(expr: Expr) -> Rule:
    if not is_strict(expr):
        return partial(SCOPED.get(type(expr), by_meaning), expr)
    if isinstance(expr, ops.Number):
        value = exact(expr.value)
        return lambda: value
    if isinstance(expr, ops.Block):
        return lambda *blocks: matrices.block(expr.data, blocks) if expr.shape else blocks[0]
    if isinstance(expr, ops.Mul) and (len(expr.factors) > 8 or any(factor.shape for factor in expr.factors)):
        return _chain(expr)
    return (_OF_MATRICES.get(type(expr)) if expr.shape else None) or cast(Rule, expr.ball)


def _chain(product: ops.Mul) -> Rule:
    """A running product that is 1x1 becomes a scalar. Shapes say when: n x 1 is a matrix even at n = 1."""
    rows, closes = None, []
    for factor in product.factors:
        rows = rows or (factor.rows if factor.shape else None)
        closes.append(factor.is_vector and rows is ONE)
        rows = None if closes[-1] else rows

    def multiply(*factors: Value) -> Value:
        result = factors[0]
        for k in range(1, len(factors)):
            result = matrices.multiply(result, factors[k])
            result = result[0, 0] if closes[k] else result if k % 8 else bounded(result)
        return result

    return multiply
