"""Proposals for a variable whose kernel is Gaussian."""

from __future__ import annotations

from dataclasses import dataclass

from derivant.models.rounds import Round, Split
from derivant.notation import ONE, Expr, build, ops
from derivant.notation.build import exp, inverse, side_by_side
from derivant.notation.rewrite import replace
from derivant.tactics import gaussians
from derivant.tactics.factoring import Product, inverted, multiple_of_identity, quadratic_form, split_scale
from derivant.tactics.gaussians import Affine, Square, common_scale, scaled_matrix, solved
from derivant.tactics.moves import Move, prose
from derivant.tactics.presenting import ordered_sum, size
from derivant.tactics.stationary import presented

MARGINAL = prose("the Gaussian integral carries the mean through the linear map, and adds the two spreads")
FEW = 3  # children, which are taken one at a time
LONG = 5  # the size from which a mean or a covariance gets a name


def _density(x: Expr, mean: Expr, scale: Expr, covariance: Expr) -> ops.Density:
    return ops.Density(x, gaussians.normal(mean, scaled_matrix(scale, covariance) if x.shape else scale * covariance))


def _squares(round_: Round) -> tuple[Expr, list[Square]] | None:
    if round_.support != ops.REALS or not round_.factors or round_.is_indexed:
        return None
    return gaussians.squares_in(round_.kernel.parts[0], [round_.variable, *round_.others], round_.derivation.context)


def is_normal(round_: Round) -> bool:
    return round_.kernel.is_normal if round_.is_indexed else _squares(round_) is not None


def _precision(round_: Round, squares: list[Square]) -> Expr:
    """A sum of multiples of the identity is one multiple of it."""
    total = round_.kernel.in_statistics(gaussians.precision(squares, round_.variable))
    scalars = [scalar for term in ops.terms_of(total) if (scalar := multiple_of_identity(term))]
    is_isotropic = len(scalars) == len(ops.terms_of(total))
    return round_.tidy(build.plus(*scalars)) * ops.Identity(total.rows) if is_isotropic else round_.tidy(total)


def _by_powers(round_: Round, front: Expr | None) -> list[Move]:
    """The inner step of completing the square, which a page shows once. With no `front`, up to a constant."""
    reason, x = prose("collect the powers of {}", round_.variable), round_.variable
    if any(step.reason == (reason[0], *step.reason[1:2]) for step in round_.derivation.steps):
        return []
    if (found := _squares(round_)) is None:
        return []
    scale, squares = found
    line = gaussians.by_powers(squares, x, _precision(round_, squares), front is not None, round_.kernel.in_statistics)
    return [Move(side_by_side(front or ONE, exp(-(scale * line) / 2)), reason)]


def complete_square(round_: Round) -> Split | None:
    """The sum of the squares is (x - mu).T*Lambda*(x - mu) plus its own value at mu."""
    if (found := _squares(round_)) is None:
        return None
    (scale, squares), x, constant = found, round_.variable, round_.kernel.parts[1]
    precision = round_.kernel.named_precision(_precision(round_, squares), "lambda")
    scalar = multiple_of_identity(precision) or precision

    def centre(part: Expr, of: Expr | None) -> Expr:
        value = round_.tidy(solved(scalar, gaussians.signed(round_.kernel.in_statistics(part))))
        if size(value) <= 2:
            return value
        if of is None:
            return round_.name(value, "mu", "m")
        return -round_.name(-value, "c", "g") if isinstance(value, ops.Neg) else round_.name(value, "c", "g")

    mean = gaussians.pull(squares, x).map(centre)
    at_centre = [Square(s.scale, s.residual.at(x, mean), s.weight, s.plate) for s in squares]
    rest = build.plus(*(square.tree() for square in at_centre if not ops.is_zero(square.residual.tree())))
    rest = round_.derivation.names.abbreviate(rest, "R", "Q", "R_n")
    square = quadratic_form((Affine(x, {}) + -mean).tree(), precision)
    front = constant.tree(round_.tidy)
    kernels = [
        Move(
            exp(-(scale * build.plus(*(s.tree() for s in squares))) / 2),
            prose("write out the densities, and collect the exponents"),
        ),
        Move(exp(-(scale * (rest + square)) / 2), prose("complete the square in {}", x)),
    ]
    moves = [Move(side_by_side(front, move.right), move.reason) for move in kernels]
    kernels[1] = Move(exp(-(scale * square) / 2), kernels[1].reason)
    moves[1:1], kernels[1:1] = _by_powers(round_, front), _by_powers(round_, None)
    left = [Product.of(front, gaussians.volume(x, scale, precision)).tree(round_.tidy), exp(-(scale * rest) / 2)]
    density = _density(x, mean.tree(), 1 / scale, inverted(precision))
    return Split(round_.factors, left, density, moves, kernels, prose("this is a normal kernel in {}", x))


@dataclass(frozen=True)
class _Pair:
    """x ~ N(mean, scale*spread), and a child y ~ N(child_mean, scale*noise) whose mean is affine in x."""

    own: ops.Density
    child: ops.Density
    mean: Affine
    child_mean: Affine
    scale: Expr
    spread: Expr
    noise: Expr

    def scalars(self, x: Expr) -> list[Expr]:
        """The spread, the slope and the noise as scalars, if all are multiples of the identity."""
        found = [multiple_of_identity(part) for part in (self.spread, self.child_mean.slopes[x], self.noise)]
        return list(filter(None, found)) if all(found) else []


def _pair(round_: Round) -> _Pair | None:
    """The variable's own density and its first child, taking what is known before what is not."""
    x, context, variables = round_.variable, round_.derivation.context, [round_.variable, *round_.others]
    normals = [f for f in round_.factors if isinstance(f, ops.Density) and f.law.family.name == "Normal"]
    if round_.support != ops.REALS or normals != round_.factors:
        return None
    own = [factor for factor in normals if factor.at is x]
    children = sorted((f for f in normals if f not in own), key=lambda factor: factor.at in round_.others)
    if len(children) > FEW and len({child.law for child in children}) == 1 and children[-1].at not in round_.others:
        return None  # a sample is taken at once, by its sum
    if len(own) != 1 or not children or any(x.name in factor.law.parameters[1].free for factor in children):
        return None
    (mean, spread), (child_mean, noise) = own[0].law.parameters, children[0].law.parameters
    means = [Affine.of(mean, variables, context), Affine.of(child_mean, variables, context)]
    if means[0] is None or means[1] is None or x not in means[1].slopes:
        return None
    (a, spread), (b, noise) = split_scale(spread), split_scale(noise)
    scale, (a, b) = common_scale([a, b], set())
    spread, noise = (scaled_matrix(c, matrix) if matrix.shape else c for c, matrix in ((a, spread), (b, noise)))
    return _Pair(own[0], children[0], means[0], means[1], scale, spread, noise)


def _predicted(round_: Round, pair: _Pair) -> tuple[Affine, Expr]:
    """The child's mean and spread once x is integrated out."""
    x, y = round_.variable, pair.child.at
    slope, child = pair.child_mean.slopes[x], Round(round_.derivation, y, [], [], round_.support)
    is_state = y in round_.others
    carried = gaussians.carried(slope, pair.spread)
    if slope.has(ops.Inverse) and isinstance(slope, ops.Mul):
        carried = replace(carried, {slope.T: presented(slope.T, round_.derivation.context)}, tidy=True)
    spread = (
        round_.tidy(pair.noise + carried)
        if carried.shape is None and size(carried) < LONG
        else pair.noise + carried
        if pair.noise is ONE
        else carried + pair.noise
    )
    (a, matrix), (b, same) = split_scale(pair.noise), split_scale(carried)
    if matrix is same and matrix.shape:
        spread = (round_.tidy(a + b) if isinstance(matrix, ops.Identity) else a + b) * matrix
    names = round_.derivation.names

    def named(value: Expr, stem: str) -> Expr:
        if round_.indices:
            return round_.name(value, stem) if size(value) > LONG else value
        numbered = y.name[-1].isdigit()
        return (
            (
                child.name(value, stem)
                if numbered
                else names.abbreviate(value, stem, f"{stem}_{y.name.replace('_', '')}")
            )
            if size(value) > LONG - 3 * numbered
            else value
        )

    mean = pair.child_mean.at(x, pair.mean).map(
        lambda part, of: named(part, "A" if of else "a" if y.name[-1].isdigit() else "mu") if is_state else part
    )
    if scalar := multiple_of_identity(spread):
        return mean, named(scalar, "v") * ops.Identity(y.rows)
    return mean, named(spread, "V" if is_state else "S")


def with_matrices_named(round_: Round) -> list[Expr]:
    """Under a name, a diagonal covariance or a product of matrices is one matrix to the Gaussian integral."""
    if not round_.variable.is_vector or (pair := _pair(round_)) is None:
        return round_.factors
    diagonals = (part for part in (pair.spread, pair.noise) if isinstance(part, ops.Diag))
    names: dict[Expr, Expr] = {part: round_.derivation.names.abbreviate(part, "Psi", "D") for part in diagonals}
    slope, mean = pair.child_mean.slopes[round_.variable], pair.child.law.parameters[0]
    if isinstance(slope, ops.Mul) and mean.shape and slope.has(ops.Inverse):
        round_.derivation.names.abbreviate(slope, "A", "B")
        names[mean] = round_.derivation.names.used(mean)
    return [replace(factor, names) for factor in round_.factors]


def marginal(round_: Round) -> ops.Density | None:
    """The density of the only child, with the variable integrated out."""
    if len(round_.factors) != 2 or (pair := _pair(round_)) is None:
        return None
    if not (round_.indices or _suits_moments(round_, pair)):
        return None
    mean, spread = _predicted(round_, pair)
    return _density(pair.child.at, mean.tree(), pair.scale, spread)


def _suits_moments(round_: Round, pair: _Pair) -> bool:
    """Regression, with its many observations of equal variance, is better left as a sum of squares."""
    y, style = pair.child.at, round_.derivation.appearance
    is_last = not any(other.name in factor.free for other in round_.others for factor in round_.factors)
    if is_last and (style.form or style.spread == "precision"):
        return style.form == "gain"
    return (
        y in round_.others
        or y.shape is None
        or not isinstance(split_scale(pair.noise)[1], ops.Identity)
        or y.rows is round_.variable.rows
    )


def can_reverse(round_: Round) -> bool:
    """Where no constant is wanted, multiples of the identity are simpler as a sum of squares."""
    if (pair := _pair(round_)) is None or not _suits_moments(round_, pair):
        return False
    return round_.derivation.appearance.form == "gain" or not pair.scalars(round_.variable)


def reverse(round_: Round) -> Split | None:
    """p(x) p(y | x) = p(y) p(x | y), in the Kalman filter's form."""
    if (pair := _pair(round_)) is None or not _suits_moments(round_, pair):
        return None
    x, y, slope = round_.variable, pair.child.at, pair.child_mean.slopes[round_.variable]
    predicted, total = _predicted(round_, pair)
    stems = ("J", "b", "B") if y in round_.others else ("K", "m", "P")
    names, numbered = round_.derivation.names, x.name[-1].isdigit() or round_.indices

    def named(value: Expr, stem: str, suffix: str = "_post") -> Expr:
        # Beside a kernel matrix K, a gain K_f would be taken for the covariance of f.
        own = ["G", "W"] * (stem == "K" and isinstance(round_.derivation.context.names.get("K"), ops.Symbol))
        return (
            round_.name(value, stem)
            if numbered
            else names.abbreviate(value, stem + suffix, *own, f"{stem}_{x.name.replace('_', '')}")
        )

    prior, slope, noise = (scalars := pair.scalars(x)) or (pair.spread, slope, pair.noise)
    unit, whole = (ops.Identity(x.rows), split_scale(total)[0]) if scalars else (ONE, total)
    gain = named(prior * slope.T * inverted(whole), stems[0], "")
    if round_.derivation.appearance.form == "gain" and y not in round_.others and prior.shape is None:
        spread = (1 - gain * slope) * prior
    elif prior.shape is None and noise.shape is None:
        spread = prior * noise / whole
    else:
        spread = inverse(inverted(prior) + build.times(slope.T, inverted(noise), slope))
    surprise = (
        Affine(ops.Zero(y.rows, 1), {y: ops.Identity(y.rows)}) if y in round_.others else Affine(y, {})
    ) + -predicted
    update = surprise.map(lambda part, _: gain * (ordered_sum([part]) if part is not ONE else part))
    mean = (pair.mean + update).map(
        lambda part, of: named(part, stems[1] if of is None else "G") if size(part) > 2 else part
    )
    density = _density(x, mean.tree(), pair.scale, named(spread, stems[2]) * unit)
    left = _density(y, predicted.tree(), pair.scale, total)
    written, completed = gaussians.exchange((pair.own, pair.child), (left, density), lambda c: c.tree(round_.tidy))
    moves = [Move(written, prose("write out the densities")), Move(completed, prose("complete the square in {}", x))]
    front = Product(Product.of(written).powers).tree(round_.tidy)
    moves[1:1] = _by_powers(round_.with_factors([pair.own, pair.child]), front)
    reason = prose(
        "by the determinant lemma the constant splits to match" if prior.shape else "the constant splits to match"
    )
    return Split([pair.own, pair.child], [left], density, moves, [], reason)
