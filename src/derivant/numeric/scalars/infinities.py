"""A formula at infinite arguments, where its value is finite all the same, as erf(b) - erf(a) is at b = ∞.

Each infinity is followed up the tree until some function absorbs it. What is left is an ordinary formula, to be
evaluated as accurately as any other.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from derivant.notation import Expr, ops
from derivant.notation.build import number, symbol
from derivant.numeric.arguments import Number, Values, common_shape, select
from derivant.numeric.trees import outside_binders

Evaluate = Callable[[Expr, Values], Number]
Part = Expr | float  # a finite formula, or else an infinity or NaN


class _Differs(Exception):
    """An infinity does not take the same course at all points. The argument marks those that agree with the first."""


def at_infinity(expr: Expr, values: Values, accurately: Evaluate, in_ieee: Evaluate) -> Number:
    """For single numbers or flat arrays. It is NaN where the form is indeterminate."""
    try:
        rest = _absorbed(expr, values, accurately, in_ieee)
    except _Differs as split:
        shape = common_shape(values)
        result = np.empty(shape)
        for places in (split.args[0], ~split.args[0]):
            result[places] = at_infinity(expr, select(values, shape, places), accurately, in_ieee)
        return result
    return rest if isinstance(rest, float) else accurately(rest, values)


def _absorbed(expr: Expr, values: Values, accurately: Evaluate, in_ieee: Evaluate) -> Part:
    infinite = {
        name: _common(np.where(abs(value) == math.inf, value, 0.0).astype(float)) for name, value in values.items()
    }
    done: dict[Expr, Part] = {}
    for part in outside_binders(expr):
        if isinstance(part, (ops.Symbol, ops.Binder)):
            reached = [infinite[name] for name in part.free if infinite[name]]
            done[part] = part if not reached else reached[0] if isinstance(part, ops.Symbol) else math.nan
            continue
        args = [done[arg] for arg in part.args]
        finite = [arg for arg in args if isinstance(arg, Expr)]
        if len(finite) == len(args):
            done[part] = part.with_args(finite) if args else part
        elif any(arg != arg for arg in args):
            return math.nan
        elif (
            isinstance(part, ops.Extreme)
            and finite
            and (math.inf if isinstance(part, ops.Max) else -math.inf) not in args
        ):
            done[part] = type(part)(*finite) if len(finite) > 1 else finite[0]
        elif (
            isinstance(part, ops.Function) and part.is_odd_increasing and not part.domain() and (top := part.supremum())
        ):
            done[part] = top if args[0] == math.inf else -top
        elif isinstance(part, ops.Condition):
            return math.nan
        else:
            operands = {
                f"x{k}": accurately(arg, values) if isinstance(arg, Expr) else arg for k, arg in enumerate(args)
            }
            limit = _common(in_ieee(type(part)(*map(symbol, operands)), operands))
            if isinstance(part, ops.Pow) and limit == 1:  # 1^∞ and ∞⁰
                return math.nan
            done[part] = number(int(limit)) if limit.is_integer() else limit if math.isinf(limit) else math.nan
    return done[expr]


def _common(found: Any) -> float:
    first = float(np.ravel(found)[0])
    agrees = np.isnan(found) if math.isnan(first) else found == first
    if not np.all(agrees):
        raise _Differs(agrees)
    return first
