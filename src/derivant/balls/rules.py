"""How each kind of node is computed."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import TypeAlias

from flint import arb, fmpq

from derivant.balls import facts, functions, matrices
from derivant.balls.scoped import SCOPED, is_even_power_of_norm
from derivant.balls.values import OutOfReach, Value, bounded, exact
from derivant.notation.tree import ONE, Expr

Rule: TypeAlias = Callable[..., Value]

_OF_VALUES: dict[str, Rule] = {
    **functions.FUNCTIONS,
    **facts.FACTS,
    "pi": arb.pi,
    "let": lambda value: value,
    "add": lambda *terms: reduce(operator.add, terms),
    "neg": operator.neg,
    "mul": lambda *factors: reduce(operator.mul, factors),
    "div": functions.divide,
    "pow": functions.power,
    "T": matrices.transpose,
    "inv": matrices.inverse,
    "det": matrices.determinant,
    "trace": matrices.trace,
    "norm": lambda vector: functions.power(matrices.squared_norm(vector), fmpq(1, 2)),
    "diag": matrices.diagonal,
    "entry": matrices.entry,
    "identity": lambda count: matrices.identity(matrices.size(count)),
    "ones": lambda count: matrices.ones(matrices.size(count)),
    "zero": lambda rows, cols: matrices.zeros(matrices.size(rows), matrices.size(cols)),
}
_OF_MATRICES: dict[str, Rule] = {
    "div": lambda top, bottom: matrices.multiply(top, functions.divide(fmpq(1), bottom)),
    "pow": matrices.power,
    "sqrt": lambda square: matrices.power(square, fmpq(1, 2)),
}


def is_strict(expr: Expr) -> bool:
    """Whether the rule takes the values of the node's arguments. Otherwise it takes the scope."""
    return (expr.op in _OF_VALUES or expr.op in ("number", "block")) and not is_even_power_of_norm(expr)


def rule_for(expr: Expr) -> Rule:
    if not is_strict(expr):
        return partial(SCOPED.get(expr.op, _no_rule), expr)
    if expr.op == "number":
        value = exact(expr.data[0])
        return lambda: value
    if expr.op == "block":
        return lambda *blocks: matrices.block(expr.data, blocks) if expr.shape else blocks[0]
    if expr.op == "mul" and (len(expr.args) > 8 or any(factor.shape for factor in expr.args)):
        return _chain(expr)
    return _OF_MATRICES[expr.op] if expr.shape and expr.op in _OF_MATRICES else _OF_VALUES[expr.op]


def _no_rule(expr: Expr, scope: object) -> Value:
    raise OutOfReach(f"{expr} has no numerical value")


def _chain(product: Expr) -> Rule:
    """A running product that is 1x1 becomes a scalar. Shapes say when: n x 1 is a matrix even at n = 1."""
    rows, closes = None, []
    for factor in product.args:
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
