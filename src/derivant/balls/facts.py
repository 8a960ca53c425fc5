"""Whether a relation or a property holds of given values. Each raises Imprecise where balls cannot tell."""

from __future__ import annotations

from collections.abc import Callable

from derivant.balls import matrices
from derivant.balls.values import Value, entries, sign, whole

# The signs of left - right that satisfy each relation.
SIGNS = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


def sign_of_gap(gap: Value) -> int:
    """For a matrix, the sign of an entry that is not 0, if it has one."""
    cells = entries(gap)
    return next((sign(cell) for cell in cells if cell != 0), 0) or max(map(sign, cells))


def _relation(allowed: tuple[int, ...]) -> Callable[[Value, Value], bool]:
    return lambda left, right: sign_of_gap(left - right) in allowed


FACTS: dict[str, Callable[..., bool]] = {
    **{op: _relation(allowed) for op, allowed in SIGNS.items()},
    "integer": lambda value: all(whole(cell) is not None for cell in entries(value)),
    "random": lambda value: True,
    "symmetric": matrices.is_symmetric,
    "spd": lambda value: matrices.is_symmetric(value) and matrices.definiteness(value) > 0,
    "full rank": matrices.has_full_rank,
}
