"""Derivatives written out, so that what is left to evaluate is plain matrix algebra."""

from __future__ import annotations

from derivant.notation.build import make, plus, symbol, times
from derivant.notation.calculus import derivative, differential
from derivant.notation.rewrite import fresh_name, substitute, transform
from derivant.notation.tree import ONE, Expr
from derivant.numeric.shaped.prepare import split_product


def without_derivatives(expr: Expr) -> Expr:
    return transform(expr, _written_out) if "diff" in expr.ops else expr


def _written_out(part: Expr) -> Expr:
    if part.op != "diff":
        return part
    body, variable = part.args
    if variable.shape is None:
        return derivative(body, variable)
    if body.shape:  # a Jacobian, column by column
        k = symbol(fresh_name("k", part.free))
        unit = _unit(k, variable.rows)
        return make("Sum", differential(body, variable, unit) * unit.T, k, ONE, variable.rows)
    step = symbol(fresh_name("d", part.free), *variable.shape)
    return _adjoint(differential(body, variable, step), ONE, step)


def _adjoint(linear: Expr, weight: Expr, step: Expr) -> Expr:
    """The G for which ⟨weight, linear⟩ = ⟨G, step⟩, where `linear` is linear in `step` and ⟨A, B⟩ = trace(A'B)."""
    if linear is step:
        return weight
    if step.name not in linear.free:
        return make("zero", step.rows, step.cols)
    first = linear.args[0]
    match linear.op:
        case "add":
            return plus(*(_adjoint(term, weight, step) for term in linear.args))
        case "neg":
            return _adjoint(first, -weight, step)
        case "div":
            return _adjoint(first, weight / linear.args[1], step)
        case "T":
            return _adjoint(first, weight.T, step)
        case "trace":
            return _adjoint(first, weight * make("identity", first.rows), step)
        case "mul":
            return _adjoint_of_product(linear, weight, step)
    i, j = (symbol(fresh_name(name, linear.free | weight.free)) for name in "ij")
    along = _unit(i, step.rows) * _unit(j, step.cols).T
    column = make("Vector", _inner(weight, substitute(linear, {step.name: along})), i, ONE, step.rows)
    return column if step.is_vector else make("Sum", column * _unit(j, step.cols).T, j, ONE, step.cols)


def _adjoint_of_product(linear: Expr, weight: Expr, step: Expr) -> Expr:
    scalars, closed, chain = split_product(linear.args)
    if not scalars and len(closed) == 1 and not chain:
        closed, chain = [], closed[0]
    scalars += [make("mul", *run) for run in closed]
    k, varying = next((k, part) for k, part in enumerate([*scalars, *chain]) if step.name in part.free)
    if varying.shape is None:
        return _adjoint(varying, _inner(weight, times(*scalars[:k], *scalars[k + 1 :], *chain)), step)
    before, after = chain[: k - len(scalars)], chain[k - len(scalars) + 1 :]
    around = [*(part.T for part in reversed(before)), weight, *(part.T for part in reversed(after))]
    return _adjoint(varying, times(*scalars, *around), step)


def _inner(left: Expr, right: Expr) -> Expr:
    square = left.T * right
    return make("trace", square) if square.shape else square


def _unit(index: Expr, size: Expr) -> Expr:
    place = symbol(fresh_name("k", index.free | size.free))
    return ONE if size is ONE else make("Vector", make("delta", place, index), place, ONE, size)
