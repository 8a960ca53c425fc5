"""What the matrix evaluator computes in one call each. They exist only on the way to generated code."""

from typing import Any

from derivant.notation import Expr, ops


class Inner(ops.OfAnyShape):
    """The product of a chain that runs from a row to a column."""

    spelling = "inner"


class SquaredNorm(ops.OfAnyShape):
    spelling = "squared_norm"


class DetSign(ops.OfAnyShape):
    spelling = "det_sign"


class LogAbsDet(ops.OfAnyShape):
    spelling = "log_abs_det"


class Largest(ops.OfAnyShape):
    """The largest term of the sum that is its operand."""

    spelling = "largest"


class LeastSquares(Expr):
    """Of A, B and perhaps W: (A'WA)⁻¹A'WB."""

    spelling = "least_squares"

    @classmethod
    def checked(cls, args: ops.Args, data: Any) -> ops.Checked:
        return args, (args[0].cols, args[1].cols)
