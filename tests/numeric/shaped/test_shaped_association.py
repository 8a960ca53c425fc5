"""The rewrites that let balls reach large problems keep the exact value."""

import numpy as np
import pytest

from derivant import balls
from derivant.derivation.inputs import understand
from derivant.numeric.point import Point
from derivant.numeric.tall.association import from_the_right
from derivant.numeric.tall.weights import with_weights_applied

ASSUME = ["matrix X : n x p", "matrix A : n x n", "vector y, w : n", "let H = X*inv(X.T*X)*X.T"]
SHAPES = {"X": (4, 2), "A": (4, 4), "y": (4, 1), "w": (4, 1)}


def exactly(expr, point):
    return balls.evaluate(expr, point.scalars | {name: array.tolist() for name, array in point.matrices.items()})


@pytest.mark.parametrize(
    "formula",
    [
        "(I - H)*y",
        "y.T*(s*A - H/s)*(I + w*y.T)*w*s",
        "(y.T*w*A - (y.T*A*w)*H*A)*y",
        "y*w.T*A*y*y.T*w",
        "y.T*A*H",
        "y.T*y*A*X",
        "(w.T*A + y.T)*(-A)*y",
        "Vector((I - H)[k, k] + (s*A*H)[k, 2] + (y*w.T)[1, k] + (y.T*w*A*A)[k, 1], (k, 1, n))",
        "inv(X.T*diag(w)*X)*X.T*diag(w)*y",
        "diag(w)*diag(y)*A*s*diag(w)*s",
        "y.T*diag(w)*y*A",
    ],
)
def test_the_value_is_kept(formula):
    (expr,), _, _ = understand([formula], ASSUME)
    rng = np.random.default_rng(0)
    point = Point({"n": 4, "p": 2, "s": 0.3}, {name: rng.normal(size=shape) for name, shape in SHAPES.items()})
    expected = exactly(expr, point)
    assert balls.is_exact(expected)
    assert exactly(from_the_right(expr), point) == expected
    assert exactly(*with_weights_applied(expr, point)) == expected
