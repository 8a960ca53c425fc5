"""What the matrix evaluator computes in one call each. They exist only on the way to generated code."""

from typing import Any

from derivant.notation import Expr, ops


class Reduction(ops.OfAnyShape):
    """A scalar."""


class Inner(Reduction):
    """The product of a chain that runs from a row to a column."""

    spelling = "inner"


class SquaredNorm(Reduction):
    spelling = "squared_norm"


class OfFactors(Reduction):
    """It is read off the factorisation that gives the inverse."""

    __match_args__ = ("inverse",)
    inverse: Expr


class DetSign(OfFactors):
    spelling = "det_sign"


class LogAbsDet(OfFactors):
    spelling = "log_abs_det"


class Largest(Reduction):
    """The largest term of a sum of logarithms, or 0 if none is finite."""

    spelling = "largest"
    __match_args__ = ("total",)
    total: Expr


class LogShares(Expr):
    """Of a vector of logarithms of weights: the logarithm of each weight's share of their sum."""

    spelling = "log_shares"

    @classmethod
    def checked(cls, args: ops.Args, data: Any) -> ops.Checked:
        return args, args[0].shape


class LeastSquares(Expr):
    """Of A, B and perhaps W: (A'WA)⁻¹A'WB."""

    spelling = "least_squares"

    @classmethod
    def checked(cls, args: ops.Args, data: Any) -> ops.Checked:
        return args, (args[0].cols, args[1].cols)
