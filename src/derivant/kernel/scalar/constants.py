"""The sign of a formula without symbols, from the balls that its operators declare."""

from __future__ import annotations

from functools import lru_cache

from derivant.notation import Expr, ops, walk
from derivant.reals.precision import working_precision
from derivant.reals.values import Imprecise, NoValue, OutOfReach, Value, bounded, exact, sign


@lru_cache(maxsize=4096)
def constant_sign(expr: Expr) -> int | None:
    """+1 or -1 if balls settle it, and otherwise None."""
    for bits in (64, 256, 1024, 4096):
        try:
            with working_precision(bits):
                return sign(_value(expr)) or None
        except Imprecise:
            continue
        except NoValue:
            break
    return None


def _value(expr: Expr) -> Value:
    values: dict[Expr, Value] = {}
    for part in walk(expr):
        if isinstance(part, ops.Number):
            values[part] = exact(part.value)
        elif part.ball is not None and part.shape is None:
            values[part] = bounded(part.ball(*(values[arg] for arg in part.args)))
        elif part.shape is None and (meaning := part.meaning()) is not None:
            values[part] = _value(meaning)
        else:
            raise OutOfReach(f"{part} is not a function of scalars")
    return values[expr]
