"""Linear algebra on exact and ball matrices alike. Wherever a matrix is square, a scalar stands for a 1x1 one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from derivant.reals import functions
from derivant.reals.values import (
    Imprecise,
    Matrix,
    OutOfReach,
    Scalar,
    Singular,
    Undefined,
    Value,
    bounded,
    entries,
    is_exact,
    is_matrix,
    matrix,
    sign,
    whole,
)

MAX_ENTRIES = 1_000_000  # of a matrix that a formula makes from nothing, such as an identity
MAX_POWER = 2**20


def size(value: Scalar) -> int:
    count = whole(value)
    if count is None or count < 1:
        raise Singular("a dimension must be a positive integer")
    return count


def zeros(rows: int, cols: int) -> Matrix:
    if rows * cols > MAX_ENTRIES:
        raise OutOfReach(f"a matrix is evaluated up to {MAX_ENTRIES} entries")
    return fmpq_mat(rows, cols)


def identity(count: int) -> Matrix:
    made = zeros(count, count)
    for k in range(count):
        made[k, k] = 1
    return made


def ones(count: int) -> Matrix:
    return fmpq_mat(count, 1, [1 for _ in entries(zeros(count, 1))])


def diagonal(vector: Value) -> Value:
    if not is_matrix(vector):
        return vector
    made = type(vector)(zeros(vector.nrows(), vector.nrows()))
    for k, cell in enumerate(entries(vector)):
        made[k, k] = cell
    return made


def as_matrix(value: Value) -> Matrix:
    return value if is_matrix(value) else matrix(1, 1, [value])


def multiply(left: Value, right: Value) -> Value:
    """FLINT has no product of a ball and an exact matrix."""
    if type(left) is arb and type(right) is fmpq_mat:
        right = arb_mat(right)
    elif type(left) is fmpq_mat and type(right) is arb:
        left = arb_mat(left)
    return left * right


def transpose(value: Value) -> Value:
    return value.transpose() if is_matrix(value) else value


def trace(value: Value) -> Scalar:
    square = as_matrix(value)
    return sum(square[k, k] for k in range(square.nrows()))


def determinant(value: Value) -> Scalar:
    return value.det() if is_matrix(value) else value


def squared_norm(value: Value) -> Scalar:
    return sum(cell * cell for cell in entries(value))


def norm(value: Value) -> Scalar:
    return functions.power(squared_norm(value), fmpq(1, 2))


def median(value: Value) -> Scalar:
    """It rises with each entry, so it lies between the medians of their lower and of their upper ends."""

    def middle(numbers: list[Any]) -> Any:
        return (sorted(numbers)[len(numbers) // 2] + sorted(numbers)[(len(numbers) - 1) // 2]) / 2

    if is_exact(value):
        return middle(list(entries(value)))
    balls = [arb(entry) for entry in entries(value)]
    return middle([ball.lower() for ball in balls]).union(middle([ball.upper() for ball in balls]))


def inverse(value: Value) -> Value:
    if not is_matrix(value):
        return functions.divide(fmpq(1), value)
    try:
        return value.inv()
    except ZeroDivisionError:
        if is_exact(value):
            raise Singular("the matrix is singular") from None
        raise Imprecise("a matrix is too close to singular to invert") from None


def pseudoinverse(value: Value) -> Value:
    """With C a basis of the columns and R one of the rows, it is R'·inv(C'AR')·C'. A ball must have full rank."""
    if not is_matrix(value):
        return value if sign(value) == 0 else inverse(value)
    flipped = value.transpose()
    if not is_exact(value):
        is_tall = value.nrows() >= value.ncols()
        return inverse(flipped * value) * flipped if is_tall else flipped * inverse(value * flipped)
    (rows, rank), (columns, _) = value.rref(), flipped.rref()
    if not rank:
        return flipped
    right, left = fmpq_mat(rows.tolist()[:rank]).transpose(), fmpq_mat(columns.tolist()[:rank])
    return right * (left * value * right).inv() * left


def kronecker(left: Matrix, right: Matrix) -> Matrix:
    zeros(left.nrows() * right.nrows(), left.ncols() * right.ncols())  # it may be too large
    return block(left.ncols(), [multiply(cell, right) for cell in entries(left)])


def stacked(value: Matrix) -> Matrix:
    return matrix(value.nrows() * value.ncols(), 1, list(entries(value.transpose())))


def entry(value: Matrix, *indices: Scalar) -> Scalar:
    row, col = indices if len(indices) == 2 else (indices[0], fmpq(1))
    if len(indices) == 1 and value.ncols() > 1:
        row, col = col, row
    i, j = whole(row), whole(col)
    if i is None or j is None or not (1 <= i <= value.nrows() and 1 <= j <= value.ncols()):
        raise Singular("the index is out of range")
    return value[i - 1, j - 1]


def sliced(value: Matrix | tuple[Any, ...], index: Scalar) -> Value:
    """A row of a matrix, as a column; or one of a stack, which is a tuple of matrices."""
    k = whole(index)
    if k is None or not 1 <= k <= (len(value) if isinstance(value, tuple) else value.nrows()):
        raise Singular("the index is out of range")
    if isinstance(value, tuple):
        return value[k - 1]
    return matrix(value.ncols(), 1, [value[k - 1, j] for j in range(value.ncols())])


def block(width: int, blocks: Sequence[Value]) -> Matrix:
    tables = [as_matrix(part).tolist() for part in blocks]
    bands = (zip(*tables[start : start + width], strict=True) for start in range(0, len(tables), width))
    rows = [[cell for piece in pieces for cell in piece] for band in bands for pieces in band]
    return matrix(len(rows), len(rows[0]), [cell for row in rows for cell in row])


def is_symmetric(value: Value) -> bool:
    """Balls cannot show equality, so a ball matrix counts as symmetric when it overlaps its transpose."""
    square = as_matrix(value)
    return bool(square == square.transpose() if is_exact(square) else square.overlaps(square.transpose()))


def definiteness(value: Value) -> int:
    """The sign of the first pivot that is not positive: 1 if positive definite, -1 if not even semidefinite."""
    rows = as_matrix(value).tolist()
    while rows:
        (pivot, *top), *rest = rows
        if (side := sign(pivot)) <= 0:
            return side
        rows = [[cell - row[0] / pivot * above for cell, above in zip(row[1:], top, strict=True)] for row in rest]
    return 1


def has_full_rank(value: Value) -> bool:
    tall = as_matrix(value)
    if is_exact(tall):
        return bool(tall.rank() == min(tall.nrows(), tall.ncols()))
    tall = tall if tall.nrows() >= tall.ncols() else tall.transpose()
    return sign((tall.transpose() * tall).det()) != 0


def power(base: Matrix, exponent: Scalar) -> Matrix:
    """Whole powers, and those of repeated symmetric roots."""
    if type(exponent) is not fmpq or exponent.q not in (1, 2, 4, 8) or abs(exponent.p) > MAX_POWER:
        raise OutOfReach("a matrix is raised only to whole powers, and to halves of those")
    for _ in range(int(exponent.q).bit_length() - 1):
        base = _symmetric_root(base)
    base = inverse(base) if exponent < 0 else base
    result = identity(base.nrows())
    for bit in f"{abs(int(exponent.p)):b}":
        result = bounded(result * result * base if bit == "1" else result * result)
    return result


def _symmetric_root(square: Matrix) -> Matrix:
    """The Denman–Beavers iteration finds R; if R is positive definite, ‖√A − R‖ ≤ ‖A − R²‖·‖R⁻¹‖."""
    if not is_symmetric(square) or (side := definiteness(square)) < 0:
        raise Undefined("only a positive semidefinite matrix has a symmetric root")
    if side == 0:
        raise OutOfReach("the root of a matrix that may be singular is not evaluated")
    count = square.nrows()
    root, dual = arb_mat(square).mid(), arb_mat(identity(count))
    for _ in range(200):
        before = root
        root, dual = ((root + inverse(dual)) / 2).mid(), ((dual + inverse(root)) / 2).mid()
        if squared_norm(root - before) < squared_norm(root) / 2**ctx.prec:
            break
    root = ((root + root.transpose()) / 2).mid()
    if not is_symmetric(root) or definiteness(root) <= 0:
        raise Imprecise("a symmetric root could not be enclosed")
    error = (squared_norm(square - root * root) * squared_norm(inverse(root))).abs_upper().sqrt()
    return root + arb_mat(count, count, [arb(0, error)] * count**2)
