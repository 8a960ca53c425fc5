"""New rows in the coordinates in which X has orthonormal columns. There, floats lose nothing to X's conditioning."""

from __future__ import annotations

import numpy as np

from derivant.numeric.arguments import Array
from derivant.numeric.tall.gram import PRECISION, balls_of
from derivant.reals.precision import working_precision
from derivant.regression.products import power_above, product
from derivant.regression.triangle import Reduction

_USUAL_BITS = 256  # enough for a condition number of 1e60


def inverse(upper: Array) -> Array:
    """Of a triangle of floats or balls, in balls."""
    for precision in (_USUAL_BITS + 128, PRECISION):
        with working_precision(precision):
            result = np.array(balls_of(upper).inv(nonstop=True).tolist())
        if all(ball.rel_accuracy_bits() > _USUAL_BITS for ball in result[np.triu_indices(len(upper))]):
            break
    return result


def whitened(reduction: Reduction, new: Array) -> tuple[Reduction, Array]:
    """With X = QR, the same fit on the columns Q, and the rows new·R⁻¹ that correspond to `new`."""
    triangle = reduction.triangle.astype(float)
    units = power_above(np.linalg.norm(triangle[:-1, :-1], axis=0))
    with working_precision(PRECISION):
        rows = product(new / units, inverse(reduction.triangle[:-1, :-1]) * units[:, None])
    triangle[:-1, :-1] = np.eye(len(units))
    return Reduction(triangle, reduction.rows), rows
