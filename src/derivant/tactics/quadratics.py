"""A logarithm that is quadratic in a scalar, a vector or a matrix: its precision and its centre, as sums over data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from derivant.kernel.outcome import Unproved
from derivant.notation import ONE, Expr, build, ops
from derivant.notation.build import plus, symbol
from derivant.notation.context import Context
from derivant.notation.ops import fit
from derivant.notation.rewrite import substitute
from derivant.tactics.factoring import Product, as_square, split_scale
from derivant.tactics.gaussians import common_scale, negated, on_plate, signed, slope_in
from derivant.tactics.presenting import ordered_sum
from derivant.tactics.summands import Name, Summand, scaled


@dataclass(frozen=True)
class Quadratic:
    """The logarithm is -trace(shared*(x.T*precision*x - 2*x.T*pull))/2 and a constant, if x is a matrix.

    Otherwise `shared` is what all the terms have in common, a scalar or a matrix, and stands beside the precision.
    """

    shared: Expr
    precision: Expr
    pull: Expr


@dataclass(frozen=True)
class _Square:
    """The summand's weight times (slope*x - target).T*metric*(slope*x - target), with `across` under a trace."""

    summand: Summand
    slope: Expr
    target: Expr
    metric: Expr
    across: Expr = ONE


def quadratic(summands: Sequence[Summand], x: Expr, context: Context, name: Name) -> Quadratic | None:
    """None unless each summand is a polynomial of degree 2 at most, and some are squares."""
    squares, precisions, pulls = list[_Square](), list[Expr](), list[Expr]()
    for summand in summands:
        found = _by_entries(summand, x, context, name)
        if not found and (square := _as_square(summand, x)):
            squares.append(square)
        elif found := found or _by_derivatives(summand, x, context, name):
            precisions.append(found[0])
            pulls.append(found[1])
        else:
            return None
    if len(acrosses := {square.across for square in squares}) > 1 or (x.cols is not ONE and (pulls or not squares)):
        return None
    indices = {index.name for summand in summands for index, _, _ in summand.plates}
    weights, shared = [-2 * square.summand.weight for square in squares], ONE
    if squares[1:] and not pulls:
        shared, weights = common_scale(weights, indices)
    metrics = {square.metric for square in squares}
    has_one_metric = x.is_vector and len(metrics) == 1 and squares[1:] and not pulls
    if has_one_metric and all(isinstance(s.slope, ops.Identity) and not s.metric.free & indices for s in squares):
        each = [Summand(weight, ONE, s.summand.plates) for weight, s in zip(weights, squares, strict=True)]
        targets = (summand.total(s.target, name) for summand, s in zip(each, squares, strict=True))
        return Quadratic(scaled(shared, metrics.pop()), plus(*(s.total(ONE, name) for s in each)), plus(*targets))
    for weight, s in reversed(list(zip(weights, squares, strict=True))):
        summand, row = Summand(weight, ONE, s.summand.plates), build.times(s.slope.T, s.metric)
        precisions.insert(0, summand.total(s.slope**2 if s.slope.shape is None else row * s.slope, name))
        pulls.insert(0, summand.total(row * signed(s.target), name))
    if ops.is_zero(precision := ordered_sum(precisions)):
        return None
    if x.is_vector and shared is ONE and precisions[1:]:
        parts = [[split_scale(term) for term in some if not ops.is_zero(term)] for some in (precisions, pulls)]
        shared, rests = common_scale([scale for some in parts for scale, _ in some], indices)
        precision, *pulls = (ordered_sum([scaled(rests.pop(0), matrix) for _, matrix in some]) for some in parts)
        pulls = [fit(pulls[0], x.rows, ONE)]
    return Quadratic(scaled(shared, acrosses.pop()) if squares else ONE, precision, ordered_sum(pulls))


def _as_square(summand: Summand, x: Expr) -> _Square | None:
    core, across = summand.core, ONE
    if isinstance(core, ops.Trace) and x.cols is not ONE:
        scale, product = split_scale(core.matrix)
        factors = ops.factors_of(product)
        moving = [k for k, factor in enumerate(factors) if x.name in factor.free]
        if len(moving) != 2 or factors[moving[0]] is not (residual := factors[moving[1]]).T:
            return None
        metric = build.times(ops.Identity(residual.rows), *factors[moving[0] + 1 : moving[1]])
        across = build.times(ops.Identity(x.cols), *factors[moving[1] + 1 :], *factors[: moving[0]])
        summand = summand.of(core, scale)
    elif square := as_square(core):
        residual, metric = square
    else:
        return None
    if x.name in metric.free or (slope := _slope(residual, x)) is None:
        return None
    offset = substitute(residual, {x.name: ops.Zero(x.rows, x.cols)}, tidy=True)
    if isinstance(slope, ops.Neg):
        return _Square(summand, slope.operand, offset, metric, across)
    return _Square(summand, slope, negated(offset), metric, across)


def _slope(expr: Expr, x: Expr) -> Expr | None:
    """The B of B*x + a, if it is written in that way."""
    if expr is x:
        return ops.Identity(x.rows)
    moving = [part for part in expr.args if x.name in part.free]
    match expr:
        case ops.Neg() | ops.Add() | ops.Let():
            slopes = [slope for part in moving if (slope := _slope(part, x))]
            whole = plus(*slopes) if len(slopes) == len(moving) else None
            return -whole if whole and isinstance(expr, ops.Neg) else whole
        case ops.Entry(whole, [index]) if whole is x and x.is_vector and x.name not in index.free:
            return ops.unit_vector(index, x.rows).T
        case ops.Sum(ops.Entry(whole, [index]), k, first, last) if (whole, index, first, last) == (x, k, ONE, x.rows):
            return ops.Ones(x.rows).T
        case ops.Div(top, bottom) if moving == [top] and (slope := _slope(top, x)):
            return slope / bottom
        case ops.Mul(factors) if len(moving) == 1:
            place = factors.index(moving[0])
            before, after = build.times(*factors[:place]), build.times(*factors[place + 1 :])
            if expr.shape is None and isinstance(row := moving[0], ops.Transpose) and before.shape is None:
                return (slope := _slope(row.matrix, x)) and build.times(before, after.T, slope)
            if after.shape is None or x.shape is moving[0].shape is None:
                return (slope := _slope(moving[0], x)) and build.times(before, after, slope)
    return None


def _by_entries(summand: Summand, x: Expr, context: Context, name: Name) -> tuple[Expr, Expr] | None:
    """A sum of functions of one entry each has a diagonal precision."""
    k, one = symbol(ops.fresh_name("j", summand.tree().free | x.free, *"kl")), symbol("one entry")
    plate = k, ONE, x.rows
    if not x.is_vector or (share := summand.for_entry(x, [plate], one)) is None:
        return None
    if square := _as_square(share, one):
        each = share.of(ONE, build.number(-2))
        found = each.total(square.slope**2), each.total(square.slope * square.target)
    elif (derived := _by_derivatives(share, one, on_plate(context, plate), lambda total: total)) is None:
        return None
    else:
        found = derived

    def array(entry: Expr, is_diagonal: bool) -> Expr:
        if ops.is_zero(entry):
            return ops.Zero(x.rows, x.rows if is_diagonal else ONE)
        if k.name not in entry.free:
            return scaled(entry, (ops.Identity if is_diagonal else ops.Ones)(x.rows))
        scale, moving = _constant_factor(entry, k)
        return scaled(scale, ops.Diag(ops.Vector(moving, *plate)) if is_diagonal else ops.Vector(moving, *plate))

    return array(found[0], True), array(found[1], False)


def _constant_factor(entry: Expr, k: Expr) -> tuple[Expr, Expr]:
    moving, fixed = Product.of(entry, distribute=False).partition(lambda part: k.name in part.free)
    return fixed.tree(), moving.tree()


def _by_derivatives(summand: Summand, x: Expr, context: Context, name: Name) -> tuple[Expr, Expr] | None:
    """For a polynomial that is not written as a square."""
    if row := _slope(summand.core, x):
        return ops.Zero(x.rows, x.rows), summand.total(row.T, name)
    if x.cols is not ONE or not _is_polynomial(summand.core, x):
        return None
    for plate in summand.plates:
        context = on_plate(context, plate)
    try:
        gradient = slope_in(summand.core, x, context.about(summand.core)).T
        curvature = slope_in(gradient, x, context.about(summand.core))
    except Unproved:
        return None
    if x.name in curvature.free:
        return None
    at_zero = substitute(gradient, {x.name: ops.Zero(x.rows, 1)}, tidy=True)
    return summand.total(-curvature, name), summand.total(at_zero, name)


def _is_polynomial(expr: Expr, x: Expr) -> bool:
    match expr:
        case _ if expr is x or x.name not in expr.free:
            return True
        case ops.Pow(base, exponent):
            return ops.rational(exponent) == 2 and _is_polynomial(base, x)
        case ops.Div(top, bottom):
            return x.name not in bottom.free and _is_polynomial(top, x)
    linear = (ops.Add, ops.Neg, ops.Mul, ops.Transpose, ops.Trace, ops.Norm, ops.Indexed)
    return isinstance(expr, linear) and all(_is_polynomial(part, x) for part in expr.args)
