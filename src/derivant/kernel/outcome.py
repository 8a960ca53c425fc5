"""Signs, as sets of possibilities, and the ways in which a proof can stop."""

from __future__ import annotations

from derivant.notation import Expr, ops

NEGATIVE, NULL, POSITIVE = 1, 2, 4
NONNEGATIVE, NONPOSITIVE, NONZERO, ANY = NULL | POSITIVE, NULL | NEGATIVE, NEGATIVE | POSITIVE, 7


def signs_of(relation: ops.Relation | type[ops.Relation]) -> int:
    """Those of left - right that satisfy it."""
    return sum([NEGATIVE << (sign + 1) for sign in relation.signs])


def within(sign: int, allowed: int) -> bool:
    return not sign & ~allowed


def negated(sign: int) -> int:
    return (sign & NULL) | (POSITIVE if sign & NEGATIVE else 0) | (NEGATIVE if sign & POSITIVE else 0)


def sign_of_product(a: int, b: int) -> int:
    return (b if a & POSITIVE else 0) | (negated(b) if a & NEGATIVE else 0) | (a & NULL)


def sign_of_square(a: int) -> int:
    return (a & NULL) | (POSITIVE if a & NONZERO else 0)


def sign_of_sum(a: int, b: int) -> int:
    if (a & POSITIVE and b & NEGATIVE) or (a & NEGATIVE and b & POSITIVE):
        return ANY
    return ((a | b) & NONZERO) | (a & b & NULL)


class Unproved(Exception):
    """The kernel could not go on. `needs` is the fact that it lacked, if one would have done."""

    def __init__(self, reason: str, needs: Expr | None = None) -> None:
        super().__init__(reason)
        self.needs = needs


class Contradiction(Unproved):
    """The facts cannot all hold."""
