"""Weighted data as data, so that a formula with diag(w)·X in it can be compressed like any other."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from derivant.notation import Expr, ops
from derivant.notation.build import symbol
from derivant.notation.ops import fresh_name
from derivant.notation.rewrite import transform
from derivant.numeric import pairs
from derivant.numeric.arguments import Array
from derivant.numeric.point import Point
from derivant.numeric.trees import meaning


def with_weights_applied(expr: Expr, point: Point) -> tuple[Expr, Point]:
    """Each diag(w)·X becomes the sum of two new arguments: a product of floats is exactly a sum of two floats."""
    matrices = dict(point.matrices)
    made: dict[tuple[Expr, Expr], Expr] = {}

    def is_data(part: Expr) -> bool:
        return (
            isinstance(part, ops.Symbol)
            and part.name in point.matrices
            and _multiplies_exactly(point.matrices[part.name])
        )

    def weighted(weights: Expr, data: Expr) -> Expr:
        if (weights, data) not in made:
            names = []
            for half in pairs.times((matrices[weights.name], 0.0), (matrices[data.name], 0.0)):
                names.append(fresh_name(f"{weights.name}_{data.name}", expr.free.union(matrices)))
                matrices[names[-1]] = half
            made[weights, data] = ops.Add(*(symbol(name, data.rows, data.cols) for name in names))
        return made[weights, data]

    def applied(part: Expr) -> Expr:
        if not isinstance(part, ops.Mul):
            return part
        factors: list[Expr] = []
        for factor in part.factors:
            before = meaning(factors[-1]) if factors else factor
            if isinstance(before, ops.Diag) and before.matrix.is_vector and is_data(before.matrix) and is_data(factor):
                factors[-1] = weighted(before.matrix, factor)
            else:
                factors.append(factor)
        return ops.Mul(*factors) if len(factors) > 1 else factors[0]

    return transform(expr, applied), replace(point, matrices=matrices)


def _multiplies_exactly(matrix: Array) -> bool:
    """Whether these are floats whose products, and the rounding errors of those, stay within range."""
    sizes = np.abs(matrix)
    return matrix.dtype == float and bool(np.all((sizes == 0) | ((sizes > 1e-130) & (sizes < 1e130))))
