"""What a formula evaluates to, and the ways in which it can have no value."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, TypeAlias

from flint import arb, arb_mat, fmpq, fmpq_mat

Scalar: TypeAlias = Any  # fmpq, or a finite arb
Matrix: TypeAlias = Any  # fmpq_mat or arb_mat; a vector is a column
Value: TypeAlias = Any  # either, or a stack, which is a tuple of matrices

MAX_EXACT_BITS = 40_000  # a longer rational becomes a ball
_LARGEST_WHOLE = arb(2) ** MAX_EXACT_BITS


class NoValue(Exception):
    """Evaluation gave no value. `part` is the innermost formula that had none."""

    part: Any = None


class Undefined(NoValue):
    """The formula rigorously has no real value here."""


class Singular(Undefined):
    """Undefined in a way that an exact coincidence can cause: a zero divisor, a pole, an index out of range."""


class Imprecise(NoValue):
    """The balls were too wide to tell. More precision may help."""


class OutOfReach(NoValue):
    """There is no method for this formula, or it needs too much work. More precision will not help."""


def exact(value: Any) -> Value:
    """A finite Python number as a rational; a list as a column; a list of lists as a matrix; and on, as a stack."""
    if isinstance(value, list | tuple):
        if value and _axes(value[0]) > 1:
            return tuple(map(exact, value))
        rows = [row if isinstance(row, list | tuple) else [row] for row in value]
        return matrix(len(rows), len(rows[0]) if rows else 1, [exact(cell) for row in rows for cell in row])
    return fmpq(*value.as_integer_ratio()) if isinstance(value, int | float | Fraction) else value


def _axes(value: Any) -> int:
    return 1 + _axes(value[0]) if isinstance(value, list | tuple) and value else 2 * is_matrix(value)


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def is_matrix(value: Value) -> bool:
    return type(value) in (fmpq_mat, arb_mat)


def is_exact(value: Value) -> bool:
    return type(value) in (fmpq, fmpq_mat) or (type(value) is tuple and all(map(is_exact, value)))


def is_infinite(value: Value) -> bool:
    """Only a scope that goes past poles has such values."""
    return type(value) is arb and not value.is_finite() and (value > 0 or value < 0)


def entries(value: Value) -> list[Scalar]:
    """Row by row; a scalar is its own only entry."""
    if type(value) is tuple:
        return [cell for part in value for cell in entries(part)]
    return value.entries() if is_matrix(value) else [value]


def matrix(rows: int, cols: int, cells: list[Scalar]) -> Matrix:
    return (fmpq_mat if all(type(cell) is fmpq for cell in cells) else arb_mat)(rows, cols, cells)


def sign(value: Scalar) -> int:
    if value > 0:
        return 1
    if value < 0:
        return -1
    if value == 0:
        return 0
    raise Imprecise("a quantity is too close to 0 to tell its sign")


def sign_of_gap(gap: Value) -> int:
    """For a matrix, the sign of an entry that is not 0, if it has one."""
    cells = entries(gap)
    return next((sign(cell) for cell in cells if cell != 0), 0) or max(map(sign, cells))


def whole(value: Scalar) -> int | None:
    """The value if it is an integer, and None if it is not."""
    if type(value) is fmpq:
        return int(value.p) if value.q == 1 else None
    if not value.contains_integer():
        return None
    if not (value.is_exact() and abs(value) < _LARGEST_WHOLE):
        raise Imprecise("cannot tell whether a quantity is an integer")
    return int(value.unique_fmpz())


def bounded(value: Value) -> Value:
    """The value, as a ball if it has grown too long to keep exactly."""
    kind = type(value)
    if kind is fmpq:
        return value if value.height_bits() <= MAX_EXACT_BITS else arb(value)
    if kind is arb and not value.is_finite():
        raise Imprecise("a quantity is too large, or too close to a pole, to enclose")
    if kind is fmpq_mat and max(map(fmpq.height_bits, value.entries()), default=0) > MAX_EXACT_BITS // 4:
        return arb_mat(value)
    return value


def exponent_of(value: Scalar) -> int:
    """About log2 of the size; for a ball, of the largest size in it."""
    if is_exact(value):
        return int(value.p.bit_length() - value.q.bit_length())
    mantissa, exponent = value.abs_upper().man_exp()
    return int(exponent + mantissa.bit_length())
