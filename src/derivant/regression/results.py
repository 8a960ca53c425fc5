"""The catalogue's derived `linear-model` results, evaluated at the data's triangle."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache

import numpy as np

from derivant import balls
from derivant.errors import LimitError
from derivant.notation import ONE, ZERO, Expr, ops
from derivant.notation.build import block, sqrt, symbol
from derivant.notation.rewrite import transform
from derivant.numeric.arguments import Array
from derivant.numeric.frozen.distribution import Law
from derivant.numeric.last_resort import FLOAT_BITS, NEGLIGIBLE, rounded
from derivant.numeric.shaped.factors import condition
from derivant.numeric.shaped.program import Program
from derivant.numeric.tall.compression import compress
from derivant.numeric.tall.gram import PRECISION, balls_of
from derivant.regression.formulas import CONTEXT, FORMULAS
from derivant.regression.triangle import Reduction, is_in_range
from derivant.regression.whitening import whitened

_MILD = 1e3  # a condition number up to which floats keep 13 digits
_ROWS_IN_BALLS, _ROWS_IN_FLOATS = 32, 2**16  # at a time
_LAW_BITS = 200
_X, _Y, _ROW = (CONTEXT.lookup(name) for name in ("X", "Y", "x"))
_INDEX = symbol("i")


def estimates(reduction: Reduction) -> tuple[Array, Array, float, int]:
    """The coefficients, their standard errors, the residual standard deviation and its degrees of freedom."""
    *both, deviation, dof = _evaluate(_estimates(), reduction, reduction.is_exact)
    coefficients, errors = np.reshape(both, (2, -1))
    return coefficients, errors, float(deviation), int(dof)


def law(name: str, reduction: Reduction) -> Law:
    """One of the derived laws, with numbers for its parameters.

    A shape matrix gets 60 digits, since one rounded to floats loses the square of X's condition number.
    """
    derived = _law(name)
    parameters = derived.family.generic()[1]
    bits = _LAW_BITS if derived.family.over_vectors else FLOAT_BITS
    in_balls = reduction.is_exact or (derived.family.over_vectors and _condition(reduction) > _MILD**2)
    values = [_evaluate(parameter, reduction, in_balls, bits=bits) for parameter in derived.parameters]
    values = [np.where(np.tri(len(a), dtype=bool), a, a.T) if a.ndim == 2 else a for a in values]  # exactly symmetric
    return Law(derived.family.of(*parameters)).at(**dict(zip(derived.family.parameters, values, strict=True)))


def predictions(reduction: Reduction, new: Array) -> Array:
    """For each new row: the centre of the predictive law, its scale, and the scale of the law of the mean."""
    in_balls = reduction.is_exact and (len(new) <= _ROWS_IN_BALLS or not is_in_range(reduction.triangle))
    if reduction.is_exact and not in_balls and (number := _condition(reduction)) > _MILD:
        in_balls = new.dtype == object or number == np.inf
        if not in_balls:
            reduction, new = whitened(reduction, new)
    step = _ROWS_IN_BALLS if in_balls else _ROWS_IN_FLOATS
    parts = (_evaluate(_predictions(), reduction, in_balls, new[k : k + step]) for k in range(0, len(new), step))
    return np.vstack([np.empty((0, 3)), *parts])


def _law(name: str) -> ops.Law:
    derived = FORMULAS[name]
    assert isinstance(derived, ops.Law)
    return derived


def _condition(reduction: Reduction) -> float:
    return condition(reduction.triangle[:-1, :-1].astype(float))


@cache
def _estimates() -> Expr:
    _, centre, shape = _law("posterior_beta").parameters
    errors = ops.Vector(sqrt(ops.Entry(shape, _INDEX, _INDEX)), _INDEX, ONE, shape.rows)
    return block([[centre], [errors], [sqrt(FORMULAS["s_hat"])], [FORMULAS["nu"]]])


@cache
def _predictions() -> Expr:
    """With the row x replaced by a matrix of rows, x·β is a vector's i-th entry and x·A·x' a diagonal one."""
    rows = symbol("x_rows", symbol("m"), _X.cols)

    def by_rows(part: Expr) -> Expr:
        if not isinstance(part, ops.Mul) or _ROW not in part.factors:
            return part
        whole = ops.Mul(*({_ROW: rows, _ROW.T: rows.T}.get(factor, factor) for factor in part.factors))
        return ops.Entry(whole, *[_INDEX] * (1 if whole.is_vector else 2))

    wanted = (*_law("predictive").parameters[1:], _law("predictive_mean").parameters[-1])
    return block([[ops.Vector(transform(part, by_rows), _INDEX, ONE, rows.rows) for part in wanted]])


def _evaluate(
    expr: Expr, reduction: Reduction, in_balls: bool, new: Array | None = None, bits: int = FLOAT_BITS
) -> Array:
    triangle = reduction.triangle
    matrices = {_X.name: triangle[:, :-1], _Y.name: triangle[:, -1:]} | ({} if new is None else {"x_rows": new})
    sizes = {_X.rows.name: reduction.rows, _X.cols.name: len(triangle) - 1, "m": 0 if new is None else len(new)}
    small = _for_triangle(expr, reduction.is_perfect)
    if not in_balls:
        return np.asarray(_program(small)({name: a.astype(float) for name, a in matrices.items()} | sizes))
    values = {name: balls_of(matrix) for name, matrix in matrices.items()} | sizes
    try:
        value = balls.refine(small, values, bits, NEGLIGIBLE, PRECISION, work=sys.maxsize)
    except balls.OutOfReach as reason:
        raise LimitError(
            f"the columns are so close to dependent that they need exact arithmetic, but {reason}"
        ) from None
    except balls.NoValue:
        raise LimitError(f"the columns are too close to dependent to fit with {PRECISION} bits") from None
    shape = () if expr.shape is None else (-1,) if expr.is_vector else (value.nrows(), value.ncols())
    return np.reshape(np.array(rounded(value, None if bits == FLOAT_BITS else bits)), shape)


@cache
def _for_triangle(expr: Expr, is_perfect: bool) -> Expr:
    if is_perfect:  # neither balls nor floats would find R to be exactly 0
        expr = transform(expr, lambda part: ZERO if part is FORMULAS["R"] else part)
    small = compress(expr, _X.rows)
    return small.expr if small else expr


_program: Callable[[Expr], Program] = cache(Program)
