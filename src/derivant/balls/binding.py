"""The nodes that evaluate their parts themselves: symbols, binders, derivatives, moments and densities."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from flint import arb, fmpq

from derivant.balls.frame import Frame
from derivant.balls.poles import extended
from derivant.errors import LimitError, NotDerivedError
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import symbol
from derivant.notation.ops import derivative, differential, fresh_name, rational
from derivant.notation.rewrite import transform
from derivant.reals import functions, matrices
from derivant.reals.values import OutOfReach, Singular, Undefined, Value, bounded, entries, is_infinite, matrix, whole

MAX_DIFFERENTIATED = 5000  # operands in a formula that is differentiated
MAX_RUNNING_BITS = 8000  # a running sum or product that is longer goes on as a ball
WORK_PER_TERM = 20  # a range is not even begun unless this much work is left for each term


def _symbol(expr: Expr, scope: Frame) -> Value:
    if expr.name not in scope.values:
        raise OutOfReach(f"{expr} has no value")
    return scope.values[expr.name]


def is_even_power_of_norm(expr: Expr) -> bool:
    """These skip the square root, and so stay exact."""
    return isinstance(expr, ops.Pow) and isinstance(expr.base, ops.Norm) and (rational(expr.exponent) or 1) % 2 == 0


def _power_of_norm(expr: ops.Pow, scope: Frame) -> Value:
    assert isinstance(expr.base, ops.Norm)
    return functions.power(matrices.squared_norm(scope.value(expr.base.matrix)), scope.value(expr.exponent) / 2)


def whole_limit(limit: Expr, scope: Frame) -> int:
    if (count := whole(scope.value(limit))) is None:
        raise Undefined(f"its limit {limit} is not an integer")
    return count


def _terms(binder: ops.Binder, scope: Frame) -> Iterator[Value] | None:
    """The body at each index, or None if there are too many."""
    limits = binder.lower, binder.upper
    if any(limit.has(ops.Infinity) for limit in limits):
        return None
    lower, upper = (whole_limit(limit, scope) for limit in limits)
    if WORK_PER_TERM * (upper - lower) > scope.work_left:
        return None
    return (scope.at({binder.variable.name: fmpq(k)}).value(binder.body) for k in range(lower, upper + 1))


def _size(expr: Expr, scope: Frame) -> tuple[int, int]:
    return matrices.size(scope.value(expr.rows)), matrices.size(scope.value(expr.cols))


def _over_range(expr: ops.Binder, scope: Frame) -> Value:
    if (terms := _terms(expr, scope)) is None:
        return scope.limits(expr, scope)
    if isinstance(expr, ops.Every):
        return all(terms)
    if isinstance(expr, ops.Vector):
        if expr.plates:
            return tuple(terms)
        cells = [cell for term in terms for cell in entries(term)]
        return matrix(*_size(expr, scope), cells) if expr.shape else cells[0]
    total = matrices.zeros(*_size(expr, scope)) if expr.shape else fmpq(int(isinstance(expr, ops.Product)))
    combine = operator.mul if isinstance(expr, ops.Product) else operator.add
    for term in terms:
        if scope.past_poles and (is_infinite(total) or is_infinite(term)):
            total = extended(expr, combine, (total, term), {})
        else:
            total = bounded(combine(total, term))
        if type(total) is fmpq and total.height_bits() > MAX_RUNNING_BITS:
            total = arb(total)
    return total


def _between(expr: ops.Between, scope: Frame) -> Value:
    """Where the body has no value at an end, the bracket means its limit."""
    body, variable, ends = expr.body, expr.variable, (expr.lower, expr.upper)
    if any(end.has(ops.Infinity) for end in ends):
        return scope.limits(expr, scope)
    lower, upper = (scope.at({variable.name: scope.value(end)}) for end in ends)
    try:
        return upper.value(body) - lower.value(body)
    except Singular:
        return scope.limits(expr, scope)


def _expectation(expr: ops.Moment, scope: Frame) -> Value:
    """E, Var or Cov. Inside another expectation it is a constant, so the outer scope computes it."""
    if scope.is_outcome and scope.parent:
        return scope.parent.value(expr)
    worlds = [(chance, scope.at(values, is_outcome=True)) for chance, values in scope.outcomes] or [(fmpq(1), scope)]

    def mean(quantity: Callable[[Frame], Value]) -> Value:
        first, *rest = (chance * quantity(world) for chance, world in worlds)
        return sum(rest, first)

    left, right = expr.subject, expr.other if isinstance(expr, ops.Covariance) else expr.subject
    centre = mean(lambda world: world.value(left))
    if isinstance(expr, ops.Expectation):
        return centre
    return mean(lambda world: matrices.multiply(world.value(left) - centre, matrices.transpose(world.value(right))))


@lru_cache(maxsize=1024)
def _density_parts(density: ops.Density) -> tuple[tuple[Expr, ...], tuple[Expr, ...], Expr]:
    law = density.law
    return density.requirements, law.family.membership(density.at, law.parameters), density.formula


def _density(expr: ops.Density, scope: Frame) -> Value:
    """0 off the support. On the edge of a continuous one, conventions differ, and there is no value."""
    requirements, support, formula = _density_parts(expr)
    for fact in requirements:
        if not scope.value(fact):
            on_edge = isinstance(fact, (ops.Less, ops.Greater)) and scope.value(ops.Equal(fact.left, fact.right))
            if fact in support and not on_edge:
                return fmpq(0)
            raise (Singular if on_edge else Undefined)(f"it needs {fact}")
    return scope.value(formula)


def _written_out(expr: Expr) -> Expr:
    """An inner derivative in a form that can be differentiated again: a gradient as the vector of its entries."""
    if not isinstance(expr, ops.Derivative):
        return expr
    body, variable = expr.body, expr.variable
    if sum(len(part.args) for part in walk(body)) > MAX_DIFFERENTIATED:
        raise OutOfReach("its derivatives grow too large to evaluate")
    if variable.shape is None:
        return derivative(body, variable)
    if body.shape or not variable.is_vector:
        return expr
    k = symbol(fresh_name("k", expr.free))
    return ops.Vector(derivative(body, ops.Entry(variable, k)), k, ONE, variable.rows)


@lru_cache(maxsize=1024)
def _slope(expr: ops.Derivative) -> tuple[Expr, Expr | None] | str:
    """The derivative; in a vector or a matrix, the differential and the symbol for its direction; or why not."""
    body, variable = expr.body, expr.variable
    try:
        if variable.shape is None:
            return transform(expr, _written_out), None
        direction = symbol(fresh_name("d'", expr.free), *variable.shape)
        return differential(transform(body, _written_out), variable, direction), direction
    except (NotDerivedError, LimitError, OutOfReach) as error:
        return str(error)


def _derivative(expr: ops.Derivative, scope: Frame) -> Value:
    body, variable = expr.body, expr.variable
    if isinstance(found := _slope(expr), str):
        raise OutOfReach(found)
    slope, direction = found
    scope.value(body)
    scope.value(variable)
    try:
        for part in walk(body):  # the rules differentiate a density's formula, which it has only in its support
            if isinstance(part, ops.Density) and not all(map(scope.value, _density_parts(part)[1])):
                raise OutOfReach(f"{part} is off its support")
            if isinstance(part, ops.Pow) and part.shape and part.exponent.free and scope.value(part.exponent) < 0:
                raise OutOfReach(f"{part} is differentiated only where its exponent is a count")
        if direction is None:
            return scope.value(slope)
        rows, cols = _size(variable, scope)
        scope.spend((rows * cols) ** 2 // 2)
        units = (matrix(rows, cols, [fmpq(int(j == k)) for j in range(rows * cols)]) for k in range(rows * cols))
        cells = [cell for unit in units for cell in entries(scope.at({direction.name: unit}).value(slope))]
    except Undefined:
        raise OutOfReach("the rules of differentiation do not apply at this point") from None
    return matrix(rows, len(cells) // rows, cells).transpose() if body.shape else matrix(rows, cols, cells)


def by_meaning(expr: Expr, scope: Frame) -> Value:
    if (meaning := expr.meaning()) is None:
        raise OutOfReach(f"{expr} has no numerical value")
    return scope.value(meaning)


SCOPED: dict[type[Expr], Callable[[Any, Frame], Value]] = {
    **dict.fromkeys((ops.Sum, ops.Product, ops.Vector, ops.Every), _over_range),
    **dict.fromkeys((ops.Expectation, ops.Variance, ops.Covariance), _expectation),
    ops.Symbol: _symbol,
    ops.Pow: _power_of_norm,
    ops.Between: _between,
    ops.Density: _density,
    ops.Derivative: _derivative,
    ops.Integral: lambda expr, scope: scope.limits(expr, scope),
}
