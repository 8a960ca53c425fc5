"""Derivatives written out, so that what is left to evaluate is plain matrix algebra."""

from __future__ import annotations

from derivant.notation import ONE, Expr, ops
from derivant.notation.build import plus, symbol, times
from derivant.notation.ops import derivative, differential, fresh_name
from derivant.notation.rewrite import substitute, transform
from derivant.numeric.trees import split_product


def without_derivatives(expr: Expr) -> Expr:
    return transform(expr, _written_out) if expr.has(ops.Derivative) else expr


def _written_out(part: Expr) -> Expr:
    if not isinstance(part, ops.Derivative):
        return part
    body, variable = part.body, part.variable
    if variable.shape is None:
        return derivative(body, variable)
    if body.shape:  # a Jacobian, column by column
        k = symbol(fresh_name("k", part.free))
        unit = _unit(k, variable.rows)
        return ops.Sum(differential(body, variable, unit) * unit.T, k, ONE, variable.rows)
    step = symbol(fresh_name("d", part.free), *variable.shape)
    return _adjoint(differential(body, variable, step), ONE, step)


def _adjoint(linear: Expr, weight: Expr, step: Expr) -> Expr:
    """The G for which ⟨weight, linear⟩ = ⟨G, step⟩, where `linear` is linear in `step` and ⟨A, B⟩ = trace(A'B)."""
    if linear is step:
        return weight
    if step.name not in linear.free:
        return ops.Zero(step.rows, step.cols)
    match linear:
        case ops.Add():
            return plus(*(_adjoint(term, weight, step) for term in linear.terms))
        case ops.Neg(operand):
            return _adjoint(operand, -weight, step)
        case ops.Div(top, bottom):
            return _adjoint(top, weight / bottom, step)
        case ops.Transpose(matrix):
            return _adjoint(matrix, weight.T, step)
        case ops.Trace(matrix):
            return _adjoint(matrix, weight * ops.Identity(matrix.rows), step)
        case ops.Mul():
            return _adjoint_of_product(linear, weight, step)
    i, j = (symbol(fresh_name(name, linear.free | weight.free)) for name in "ij")
    along = _unit(i, step.rows) * _unit(j, step.cols).T
    column = ops.Vector(_inner(weight, substitute(linear, {step.name: along})), i, ONE, step.rows)
    return column if step.is_vector else ops.Sum(column * _unit(j, step.cols).T, j, ONE, step.cols)


def _adjoint_of_product(linear: ops.Mul, weight: Expr, step: Expr) -> Expr:
    scalars, closed, chain = split_product(linear.factors)
    if not scalars and len(closed) == 1 and not chain:
        closed, chain = [], closed[0]
    scalars += [ops.Mul(*run) for run in closed]
    k, varying = next((k, part) for k, part in enumerate([*scalars, *chain]) if step.name in part.free)
    if varying.shape is None:
        return _adjoint(varying, _inner(weight, times(*scalars[:k], *scalars[k + 1 :], *chain)), step)
    before, after = chain[: k - len(scalars)], chain[k - len(scalars) + 1 :]
    around = [*(part.T for part in reversed(before)), weight, *(part.T for part in reversed(after))]
    return _adjoint(varying, times(*scalars, *around), step)


def _inner(left: Expr, right: Expr) -> Expr:
    square = left.T * right
    return ops.Trace(square) if square.shape else square


def _unit(index: Expr, size: Expr) -> Expr:
    return ONE if size is ONE else ops.unit_vector(index, size)
