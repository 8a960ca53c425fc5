"""Completing the square, in a scalar or in a vector."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from derivant.errors import NotDerivedError
from derivant.kernel.normaliser import Normaliser
from derivant.notation import ONE, Expr, ops
from derivant.notation.build import inverse, plus
from derivant.notation.context import Context
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.proposer import keeping_names
from derivant.tactics.moves import Move, Names, prose
from derivant.tactics.presenting import Presenter, size


def complete_square(expr: Expr, x: Expr, context: Context, names: Names) -> Iterator[Move]:
    normaliser = keeping_names(expr, context, x)
    present = Presenter(normaliser, expr)
    yield from (
        _in_a_vector(normaliser, present, expr, x, names) if x.shape else _in_a_scalar(normaliser, present, expr, x)
    )


def _in_a_scalar(normaliser: Normaliser, present: Presenter, expr: Expr, x: Expr) -> Iterator[Move]:
    coefficients = Variable(normaliser, x).polynomial(normaliser.scalar(expr))
    if coefficients is None or len(coefficients) != 3:
        raise NotDerivedError(f"{expr} is not a quadratic in {x}, so it has no square to complete")
    constant, linear, leading = coefficients
    slope = linear * normaliser.reciprocal(leading)
    a, b, c = present(leading), present(linear), present(constant)
    half = present(slope * Fraction(1, 2))
    yield Move(plus(a * x**2, b * x, c), prose("collect the powers of {}", x))
    if not linear:
        return
    if a is not ONE:
        yield Move(a * (x**2 + present(slope) * x) + c, prose("take {} out of the terms in {}", a, x))
    square = (x + half) ** 2
    yield Move(a * (square - half**2) + c, prose("add and subtract the square of half the coefficient of {}", x))
    rest = normaliser.scalar(c - a * half**2)
    yield Move(a * square + present.over_one_bar(rest), prose("gather what is free of {}", x))


def _in_a_vector(normaliser: Normaliser, present: Presenter, expr: Expr, x: Expr, names: Names) -> Iterator[Move]:
    gradient = ops.Derivative(expr, x)
    curvature = present.of(ops.Derivative(normaliser.matrix(gradient).tree(), x) / 2) if x.is_vector else x
    if x.name in curvature.free or isinstance(curvature, ops.Zero):
        raise NotDerivedError(f"{expr} is not a quadratic in {x}, so it has no square to complete")
    sign, a = (-1, curvature.operand) if isinstance(curvature, ops.Neg) else (1, curvature)
    b = present.of(sign * (curvature * x - gradient / 2))
    c = present.of(expr - sign * (x.T * a * x - 2 * b.T * x))
    a = names.abbreviate(a, "A", "M", "Lambda") if size(a) > 3 else a
    yield Move(plus(sign * (x.T * a * x), -2 * sign * (b.T * x), c), prose("collect the terms in {}", x))
    if not isinstance(b, ops.Zero):
        centre = names.abbreviate(inverse(a) * b, f"{x.name}_hat", "m", "mu")
        product = ops.Equal(a * centre, b)
        square, offset = (x - centre).T * a * (x - centre), centre.T * a * centre
        yield Move(plus(sign * (x.T * a * x), -2 * sign * (centre.T * a * x), c), prose("use {}", product))
        yield Move(plus(sign * square, c, -sign * offset), prose("add and subtract {}", offset))
