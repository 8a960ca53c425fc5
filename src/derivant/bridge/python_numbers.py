"""Python's numbers as formulas. A float is the decimal that it prints, so 0.1 is one tenth."""

from __future__ import annotations

from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real

from derivant.errors import NotationError
from derivant.notation import build
from derivant.notation.reader import numeral
from derivant.notation.tree import INFINITY, Expr


def from_number(value: Real | Decimal) -> Expr:
    if isinstance(value, Rational):
        return build.number(Fraction(int(value.numerator), int(value.denominator)))
    printed = Decimal(str(value))
    if printed.is_nan():
        raise NotationError("a formula cannot hold NaN")
    size = printed.copy_abs()
    expr = INFINITY if size.is_infinite() else numeral(str(size).lower().removesuffix(".0"))
    return -expr if printed < 0 else expr
