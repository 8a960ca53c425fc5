"""Gaussian algebra: affine maps, sums of squares, completing the square, and the normal laws that they suggest.

Where a kernel is written in squares of affine residuals, they are kept throughout. A precision is then a sum of
squares, and so is what is left at the centre: both are positive by their form, and are evaluated without cancellation.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from derivant.distributions.families import MULTIVARIATE_NORMAL, NORMAL
from derivant.errors import NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, PI, ZERO, Expr, build, ops, walk
from derivant.notation.build import exp, inverse, plus, side_by_side
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute, transform
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.proposer import keeping_names, workspace
from derivant.tactics.factoring import (
    Plate,
    Product,
    as_square,
    determinant,
    multiple_of_identity,
    quadratic_form,
    split_scale,
    summed,
    terms,
    written_out,
)
from derivant.tactics.moves import Move, Names, prose
from derivant.tactics.presenting import Presenter, ordered_sum, scaled, shortest, size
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
        for x in (x for x in variables if x.name in expr.free and not context.has(ops.IsInteger, x)):
            slope = slope_in(expr, x, context)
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


def slope_in(expr: Expr, x: Expr, context: Context) -> Expr:
    """The B of expr = B*x + a."""
    if expr is x:
        return ops.Identity(x.rows)
    gradient = ops.Derivative(expr, x)
    return presented(gradient.T if expr.shape is None else gradient, context.about(expr), x)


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
        if other is slope and (multiple := multiple_of_identity(slope)):
            return scaled_matrix(self.scale * multiple**2, self.weight * ops.Identity(x.rows))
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
    return plus(*(square.cross(x, square.residual.slopes[x]) for square in squares if x in square.residual.slopes))


def pull(squares: Sequence[Square], x: Expr) -> Affine:
    """The b for which the sum of the squares is least where precision * x = b."""
    parts = [(-s.residual.without(x)).map(partial(_weighted, s, x)) for s in squares if x in s.residual.slopes]
    return sum(parts[1:], parts[0])


def _weighted(square: Square, x: Expr, part: Expr, _: Expr | None) -> Expr:
    return square.cross(x, part)


def by_powers(
    squares: Sequence[Square], x: Expr, leading: Expr, is_exact: bool, named: Callable[[Expr], Expr] = lambda b: b
) -> Expr:
    """Their sum as x.T*leading*x - 2*x.T*b, and then, if it `is_exact`, what is free of x."""
    linear = named(pull(squares, x).tree())
    sign, linear = (2, linear.operand) if isinstance(linear, ops.Neg) else (-2, linear)
    scale, vector = split_scale(linear)
    parts = [quadratic_form(x, leading), (sign * scale) * (x.T * vector if x.shape else x)]
    for square in squares if is_exact else ():
        offset = square.residual.without(x)
        offset = -offset if isinstance(signed(offset.tree()), ops.Neg) else offset
        parts += [Square(square.scale, offset, square.weight, square.plate).tree()] * (not ops.is_zero(offset.tree()))
    return plus(*parts)


def solved(matrix: Expr, vector: Expr) -> Expr:
    if matrix.shape is None:
        return vector / matrix
    scale, rest = split_scale(vector)
    return scaled(scale, inverse(matrix) * rest)


def volume(x: Expr, scale: Expr, matrix: Expr) -> Expr:
    """The Gaussian integral over x, for the precision scale*matrix."""
    return build.sqrt((2 * PI / scale) ** x.rows / determinant(matrix))


def centre(present: Presenter, precision: Expr, linear: Expr, name: Expr | None = None) -> Expr:
    """Where precision*x = linear; worked out only if that is clearly shorter. `name` stands for the unscaled matrix."""
    scale, matrix = split_scale(precision)
    worked = present.of(inverse(precision) * linear)
    if precision.shape is None:
        return worked
    written = inverse(name or matrix) * present.of(linear / scale)
    return worked if size(worked) < 0.7 * size(written) else written


def _expansion(exponent: Expr, x: Expr, present: Presenter) -> tuple[Expr, Expr] | None:
    """The A and b of exponent = -x.T*A*x/2 + b.T*x + c. The second is not yet worked out."""
    gradient = present.normaliser.matrix(ops.Derivative(exponent, x)).tree()
    curvature = present.of(-ops.Derivative(gradient, x))
    return None if x.name in curvature.free or ops.is_zero(curvature) else (curvature, gradient + curvature * x)


def complete_square(expr: Expr, x: Expr, context: Context, names: Names) -> Iterator[Move]:
    present = Presenter(keeping_names(expr, context, x), expr)
    if (
        x.shape is None
        and len(powers := Variable(present.normaliser, x).polynomial(present.normaliser.scalar(expr)) or ()) == 3
    ):
        return _in_a_scalar(present, x, *powers)
    if x.is_vector and (expansion := _expansion(-expr / 2, x, present)):
        return _in_a_vector(present, expr, x, names, *expansion)
    raise NotDerivedError(f"{expr} is not a quadratic in {x}, so it has no square to complete")


def _in_a_scalar(present: Presenter, x: Expr, constant: Form, linear: Form, leading: Form) -> Iterator[Move]:
    slope = linear * present.normaliser.reciprocal(leading)
    a, b, c = present(leading), present(linear), present(constant)
    half = present(slope * Fraction(1, 2))
    yield Move(plus(a * x**2, b * x, c), prose("collect the powers of {}", x))
    if not linear:
        return
    if a is not ONE:
        yield Move(a * (x**2 + present(slope) * x) + c, prose("take {} out of the terms in {}", a, x))
    square = (x + half) ** 2
    yield Move(a * (square - half**2) + c, prose("add and subtract the square of half the coefficient of {}", x))
    rest = present.normaliser.scalar(c - a * half**2)
    yield Move(a * square + present.over_one_bar(rest), prose("gather what is free of {}", x))


def _in_a_vector(present: Presenter, expr: Expr, x: Expr, names: Names, a: Expr, b: Expr) -> Iterator[Move]:
    sign, a = (-1, a.operand) if isinstance(a, ops.Neg) else (1, a)
    b = present.of(sign * b)
    c = present.of(expr - sign * (x.T * a * x - 2 * b.T * x))
    a = names.abbreviate(a, "A", "M", "Lambda") if size(a) > 3 else a
    yield Move(plus(sign * (x.T * a * x), -2 * sign * (b.T * x), c), prose("collect the terms in {}", x))
    if not isinstance(b, ops.Zero):
        middle = names.abbreviate(inverse(a) * b, f"{x.name}_hat", "m", "mu")
        product = ops.Equal(a * middle, b)
        square, offset = (x - middle).T * a * (x - middle), middle.T * a * middle
        yield Move(plus(sign * (x.T * a * x), -2 * sign * (middle.T * a * x), c), prose("use {}", product))
        yield Move(plus(sign * square, c, -sign * offset), prose("add and subtract {}", offset))


def normal(mean: Expr, spread: Expr) -> ops.Law:
    return (MULTIVARIATE_NORMAL if spread.shape else NORMAL).of(mean, spread)


def by_entries(expr: Expr, v: Expr) -> Expr:
    """With each normal density whose covariance or precision is diag(v) as the product over its entries."""
    j = build.symbol(ops.fresh_name("j", {part.name for part in walk(expr) if isinstance(part, ops.Symbol)}, "l"))

    def opened(part: Expr) -> Expr:
        if not isinstance(part, ops.Density) or part.law.family is not MULTIVARIATE_NORMAL or v.name not in part.free:
            return part
        mean, (scale, matrix) = part.law.parameters[0], split_scale(part.law.parameters[1])
        if not v.is_vector or matrix not in (ops.Diag(v), ops.Inverse(ops.Diag(v))):
            return part
        variance = scale * ops.Entry(v, j) if isinstance(matrix, ops.Diag) else scale / ops.Entry(v, j)
        law = NORMAL.of(ZERO if ops.is_zero(mean) else ops.Entry(mean, j), variance)
        return ops.Product(ops.Density(ops.Entry(part.at, j), law), j, 1, v.rows)

    return transform(expr, opened) if expr.has(ops.Diag) else expr


def carried(slope: Expr, spread: Expr) -> Expr:
    """The spread of slope*x, given that of x."""
    if slope.shape is None and spread.shape is None:
        return slope**2 * spread
    (scale, matrix), (gain, slope) = split_scale(spread), split_scale(slope)
    return scale * gain**2 * build.times(slope, matrix, slope.T)


def law_of_affine(expr: Expr, noise: Mapping[Expr, ops.Law], context: Context, names: Names) -> ops.Law:
    """For independent symbols with these normal laws."""

    def briefly(part: Expr) -> Expr:
        """Worked out with its abbreviations unfolded or kept, whichever reads shorter."""
        if size(part) <= 3:
            return part
        return shortest(names.used(Presenter(workspace(context)).of(part)), presented(part, context))

    mean = substitute(expr, {x.name: law.parameters[0] for x, law in noise.items()}, tidy=True)
    spread = plus(*(carried(slope_in(expr, x, context), law.parameters[1]) for x, law in noise.items()))
    return normal(briefly(mean), briefly(spread))


def law_of_kernel(kernel: Expr, x: Expr, context: Context) -> ops.Law:
    """The precision is minus the Hessian of the logarithm, and the mean is where its gradient vanishes."""
    normaliser = keeping_names(kernel, context, x)
    logarithm, present = normaliser.algebra.log(normaliser.scalar(kernel)).tree(), Presenter(normaliser, kernel)
    if (expansion := _expansion(logarithm, x, present)) is None:
        raise Unproved(f"{kernel} is not a Gaussian kernel in {x}")
    scale, matrix = split_scale(expansion[0])
    spread = scaled_matrix(1 / scale, inverse(matrix)) if x.shape else present.of(1 / scale)
    return normal(centre(present, *expansion), spread)


def exchange(before: Sequence[Expr], after: Sequence[Expr], tidy: Callable[[Product], Expr]) -> tuple[Expr, Expr]:
    """Two lines between equal products of normal densities: the first one's constant, with each one's exponent."""
    old, new = (Product.of(*map(written_out, factors)) for factors in (before, after))
    front = tidy(Product(old.powers))
    return side_by_side(front, exp(plus(*old.exponents))), side_by_side(front, exp(plus(*new.exponents)))
