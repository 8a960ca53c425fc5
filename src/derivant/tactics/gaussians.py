"""A variable that enters a product of densities only through squares of affine residuals.

Its terms are kept as squares throughout. A precision is then a sum of squares, and what is left when the square is
completed is the same sum at the centre: both are positive by their form, and are evaluated without cancellation.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from derivant.notation import ONE, Expr, build, ops
from derivant.notation.build import inverse
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute
from derivant.tactics.factoring import Plate, Product, as_square, quadratic_form, split_scale, summed, terms
from derivant.tactics.presenting import ordered_sum, scaled
from derivant.tactics.stationary import presented


@dataclass(frozen=True)
class Affine:
    """constant + the sum of slope * variable."""

    constant: Expr
    slopes: dict[Expr, Expr]

    @staticmethod
    def of(expr: Expr, variables: Sequence[Expr], context: Context) -> Affine | None:
        """In the first variable, and in as many of the others as it is affine in."""
        slopes: dict[Expr, Expr] = {}
        for x in (x for x in variables if x.name in expr.free):
            slope = ops.Derivative(expr, x)
            slope = presented(slope.T if expr.shape is None and x.shape else slope, context, x)
            if x.name not in slope.free and not any(other.name in slope.free for other in slopes):
                slopes[x] = slope
            elif x is variables[0]:
                return None
        slopes = {x: slope for x, slope in slopes.items() if not any(x.name in other.free for other in slopes.values())}
        if variables[0].name in expr.free and variables[0] not in slopes:
            slopes = (
                {variables[0]: presented(ops.Derivative(expr, variables[0]), context)}
                if variables[0].shape is None
                else {}
            )
        return Affine(substitute(expr, {x.name: ops.Zero(x.rows, x.cols) for x in slopes}, tidy=True), slopes)

    def tree(self) -> Expr:
        return ordered_sum([self.constant, *(signed(slope) * x for x, slope in self.slopes.items())])

    def map(self, change: Callable[[Expr, Expr | None], Expr]) -> Affine:
        """Apply a linear map to each part; it is also told whose slope the part is."""
        return Affine(change(self.constant, None), {x: change(slope, x) for x, slope in self.slopes.items()})

    def without(self, x: Expr) -> Affine:
        return Affine(self.constant, {other: slope for other, slope in self.slopes.items() if other is not x})

    def __add__(self, other: Affine) -> Affine:
        slopes = dict(self.slopes)
        for x, slope in other.slopes.items():
            slopes[x] = slopes[x] + slope if x in slopes else slope
        return Affine(self.constant + other.constant, slopes)

    def __neg__(self) -> Affine:
        return self.map(lambda part, _: negated(part))

    def at(self, x: Expr, value: Affine) -> Affine:
        return self.without(x) + value.map(lambda part, _: self.slopes[x] * part) if x in self.slopes else self


def signed(expr: Expr) -> Expr:
    """A sum that opens with a minus, as the negative of one that does not."""
    return -negated(expr) if isinstance(expr, ops.Add) and isinstance(expr.terms[0], ops.Neg) else expr


def negated(expr: Expr) -> Expr:
    return ordered_sum([-term for term in expr.terms]) if isinstance(expr, ops.Add) else -expr


@dataclass(frozen=True)
class Square:
    """scale * residual.T * weight * residual, summed over the plate if there is one."""

    scale: Expr
    residual: Affine
    weight: Expr
    plate: Plate | None

    def tree(self) -> Expr:
        return summed(self.scale * quadratic_form(self.residual.tree(), self.weight), self.plate)

    def cross(self, x: Expr, other: Expr) -> Expr:
        """The weighted product of x's slope with another part of the residual."""
        slope, other = signed(self.residual.slopes[x]), signed(other)
        if other is slope and slope.shape is None:
            return summed(self.scale * (-slope if isinstance(slope, ops.Neg) else slope) ** 2, self.plate)
        product = build.times(slope.T, self.weight, other)
        return summed(self.scale * product, self.plate) if product.shape is None else scaled_matrix(self.scale, product)


def scaled_matrix(scale: Expr, matrix: Expr) -> Expr:
    if isinstance(matrix, (ops.Neg, ops.Zero)):
        return -scaled_matrix(scale, matrix.operand) if isinstance(matrix, ops.Neg) else matrix
    own, rest = split_scale(matrix)
    return scaled(scale * own, rest)


def on_plate(context: Context, plate: Plate | None) -> Context:
    return context.assuming(*ops.Integers(*plate[1:]).facts(plate[0])) if plate else context


def squares_in(kernel: Product, variables: Sequence[Expr], context: Context) -> tuple[Expr, list[Square]] | None:
    """A common scale c and squares, where the kernel in the first variable is exp(-c/2 * their sum)."""
    x, found = variables[0], []
    if kernel.powers or not kernel.exponents:
        return None
    for exponent in kernel.exponents:
        for term in terms(exponent, lambda part: x.name in part.free):
            if x.name in term.coefficient.free or (square := as_square(term.core)) is None or x.name in square[1].free:
                return None
            residual = Affine.of(square[0], variables, on_plate(context, term.plate))
            if residual is None or (x.name in term.core.free and x not in residual.slopes) or (x.shape and term.plate):
                return None
            found.append(Square(-2 * term.coefficient, residual, square[1], term.plate))
    common, rests = common_scale([square.scale for square in found], {s.plate[0].name for s in found if s.plate})
    return common, [Square(rest, s.residual, s.weight, s.plate) for rest, s in zip(rests, found, strict=True)]


def common_scale(scales: Sequence[Expr], excluded: set[str]) -> tuple[Expr, list[Expr]]:
    """The factors that all these scalars share, and what is left of each."""
    products = [Product.of(scale, distribute=False) for scale in scales]
    shared = {
        base: k
        for base, k in products[0].powers.items()
        if base.free and base.free.isdisjoint(excluded) and all(other.powers.get(base) is k for other in products)
    }
    rests = [
        Product({b: k for b, k in p.powers.items() if b not in shared}, p.exponents, p.sign).tree() for p in products
    ]
    return Product(shared).tree(), rests


def precision(squares: Sequence[Square], x: Expr) -> Expr:
    return build.plus(
        *(square.cross(x, square.residual.slopes[x]) for square in squares if x in square.residual.slopes)
    )


def pull(squares: Sequence[Square], x: Expr) -> Affine:
    """The b for which the sum of the squares is least where precision * x = b."""
    parts = [(-s.residual.without(x)).map(partial(_weighted, s, x)) for s in squares if x in s.residual.slopes]
    return sum(parts[1:], parts[0])


def _weighted(square: Square, x: Expr, part: Expr, _: Expr | None) -> Expr:
    return square.cross(x, part)


def solved(matrix: Expr, vector: Expr) -> Expr:
    return inverse(matrix) * vector if matrix.shape else vector / matrix if matrix is not ONE else vector
