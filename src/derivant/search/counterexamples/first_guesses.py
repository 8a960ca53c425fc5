"""First guesses at an unknown's coordinates, of the kind that its declaration asks for."""

from __future__ import annotations

from collections.abc import Callable

from flint import fmpq_mat

from derivant.balls import Scalar
from derivant.notation import Expr, ops
from derivant.reals.matrices import inverse
from derivant.search.counterexamples.dice import Dice, Style
from derivant.search.counterexamples.point import Point, Unknown, coordinates_of

LARGEST_DIMENSION = 8
LARGEST_COUNT = 40


def propose(unknown: Unknown, point: Point, dice: Dice, style: Style) -> list[Scalar]:
    count = point.freedom(unknown)
    if unknown.is_dimension:
        return [dice.count(style, LARGEST_DIMENSION)]
    if unknown.is_integer and unknown.is_count:
        return [dice.count(style, LARGEST_COUNT) - dice.pick((0, 0, 0, 1, 3)) for _ in range(count)]
    if unknown.is_integer:
        return [dice.integer(style) for _ in range(count)]
    copies, rows, cols = point.layout(unknown)
    if ops.IsDefinite in unknown.properties:
        return [cell for _ in range(copies) for cell in coordinates_of(unknown, dice.positive_definite(style, rows))]
    for fact in unknown.facts:
        if maker := maker_for(fact, unknown):
            return [cell for _ in range(copies) for cell in coordinates_of(unknown, maker(dice, rows, cols, unknown))]
    if count > 1:
        return dice.reals(style, count)
    if style == "special" and point.coordinates and dice.between(0, 2) == 0:
        neighbour = dice.pick(list(point.coordinates.values()))[0]
        return [neighbour + dice.pick((0, 1)) * dice.real("wide")]
    return [dice.real(style)]


def maker_for(fact: Expr, unknown: Unknown) -> Callable[[Dice, int, int, Unknown], fmpq_mat] | None:
    """For the matrix equations that statistics assumes: QᵀQ = I and H² = H."""
    subject = unknown.symbol
    if not isinstance(fact, ops.Equal) or subject.shape is None or subject.plates:
        return None
    for side, other in ((fact.left, fact.right), (fact.right, fact.left)):
        if other is subject and subject.rows is subject.cols and side in (subject * subject, subject**2):
            return _projection
        grams = ((subject.T, subject), (subject, subject.T))
        if (
            isinstance(other, ops.Identity)
            and isinstance(side, ops.Mul)
            and side.factors in grams
            and not unknown.is_symmetric
        ):
            return _orthonormal
    return None


def _orthonormal(dice: Dice, rows: int, cols: int, unknown: Unknown) -> fmpq_mat:
    """A corner of a product of reflections."""
    size = max(rows, cols)
    turned = fmpq_mat(size, size, [int(i == j) for i in range(size) for j in range(size)])
    for _ in range(size + dice.between(0, 1)):
        normal = fmpq_mat(size, 1, [dice.between(-4, 4) or 5 for _ in range(size)])
        turned -= turned * normal * normal.transpose() * 2 / (normal.transpose() * normal)[0, 0]
    return fmpq_mat([row[:cols] for row in turned.tolist()[:rows]])


def _projection(dice: Dice, rows: int, cols: int, unknown: Unknown) -> fmpq_mat:
    """X(YᵀX)⁻¹Yᵀ of any rank, which is symmetric when Y = X."""
    rank = dice.between(0, rows)
    x, y = (fmpq_mat(rows, rank, [dice.between(-4, 4) for _ in range(rows * rank)]) for _ in range(2))
    y = x if unknown.is_symmetric or dice.between(0, 2) == 0 else y
    return x * inverse(y.transpose() * x) * y.transpose()
