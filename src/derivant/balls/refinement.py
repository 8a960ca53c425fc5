"""Evaluation at one precision, or at as much as the answer needs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from flint import arb

from derivant.balls.frame import MAX_WORK
from derivant.balls.scope import Scope
from derivant.notation import Expr
from derivant.reals.precision import working_precision
from derivant.reals.values import Imprecise, Value, entries, exact, is_exact, is_infinite


def evaluate(
    expr: Expr, values: Mapping[str, Any], precision: int = 128, work: int = MAX_WORK, past_poles: bool = False
) -> Value:
    """The exact value, or a ball around it. Values are as `exact` takes them, dimensions included. Raises NoValue."""
    with working_precision(precision):
        point = {name: exact(value) for name, value in values.items()}
        return Scope(point, work=work, past_poles=past_poles).value(expr)


def refine(
    expr: Expr,
    values: Mapping[str, Any],
    bits: int = 60,
    negligible: arb | float = 0,
    max_precision: int = 16384,
    work: int = MAX_WORK,
    past_poles: bool = False,
) -> Value:
    """The value with each entry right to so many bits, or else smaller than `negligible`. Raises NoValue.

    Balls cannot show that a value is exactly 0: with nothing negligible, log(2) - log(2) ends in Imprecise.
    """
    precision = bits + 68
    while True:
        try:
            value = evaluate(expr, values, precision, work, past_poles)
            if is_exact(value) or is_infinite(value):
                return value
            if all(x.rel_accuracy_bits() >= bits or abs(x) < negligible for x in entries(value)):
                return value
            raise Imprecise(f"{precision} bits of precision are not enough")
        except Imprecise:
            if precision >= max_precision:
                raise
        precision = min(4 * precision, max_precision)
