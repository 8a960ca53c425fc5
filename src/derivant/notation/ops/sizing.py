"""The matrices that are given by their size alone, and the fitting of a bare `I` or `0` to its neighbours."""

from __future__ import annotations

from typing import Any

from derivant.errors import ShapeError, UnsupportedError
from derivant.notation.tree import ANY_SIZE, ONE, ZERO, Args, Checked, Expr, describe, listed
from derivant.reals import matrices


class Identity(Expr):
    spelling, synonyms, arity, sympy = "identity", ("eye",), 1, "Identity"
    ball = staticmethod(lambda size: matrices.identity(matrices.size(size)))
    __match_args__ = ("size",)
    size: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return ONE if args[0] is ONE else (args, (args[0], args[0]))

    def text(self) -> str:
        return "I" if self.size is ANY_SIZE else f"eye({self.size})"


class Ones(Expr):
    spelling, arity = "ones", 1
    ball = staticmethod(lambda size: matrices.ones(matrices.size(size)))
    __match_args__ = ("size",)
    size: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return ONE if args[0] is ONE else (args, (args[0], ONE))


class Zero(Expr):
    """Its operands are its rows and its columns."""

    spelling, sympy = "zero", "ZeroMatrix"
    ball = staticmethod(lambda rows, cols: matrices.zeros(matrices.size(rows), matrices.size(cols)))

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return ZERO if args == (ONE, ONE) else (args, (args[0], args[1]))

    def text(self) -> str:
        return "0"


def is_zero(expr: Expr) -> bool:
    return expr is ZERO or isinstance(expr, Zero)


def is_unsized(expr: Expr) -> bool:
    return expr.rows is ANY_SIZE


def fit(expr: Expr, rows: Expr, cols: Expr) -> Expr:
    """Give a bare `0`, or a formula in an unsized `I`, this shape. Anything else is returned as it is."""
    if expr is ZERO:
        return Zero(rows, cols)
    if not is_unsized(expr) or rows is not cols:
        return expr
    if isinstance(expr, Identity):
        return Identity(rows)
    return expr.with_args([fit(arg, rows, cols) if is_unsized(arg) else arg for arg in expr.args])


def alike(args: Args, verb: str) -> Args:
    """Operands that must have one shape, fitted to it."""
    if all(arg.shape is None for arg in args):
        return args
    model = next((arg for arg in args if arg is not ZERO and not is_unsized(arg)), None)
    model = model if model is not None and model.shape else next(arg for arg in args if arg.shape)
    fitted = tuple(fit(arg, model.rows, model.cols) for arg in args)
    for arg in fitted:
        if arg.shape != model.shape:
            raise ShapeError(f"cannot {verb} {describe(model)} and {describe(arg)}")
    return fitted


def require_scalars(role: str, *args: Expr) -> None:
    for arg in args:
        if arg.shape:
            raise UnsupportedError(f"{role} must be a scalar, not {describe(arg)}")


def require_sized(spelling: str, *args: Expr) -> None:
    if any(map(is_unsized, args)):
        raise UnsupportedError(f"nothing fixes the size of I in {spelling}({listed(args)}): write eye(n)")


def require_square(spelling: str, matrix: Expr, or_entrywise: bool = False) -> None:
    """With `or_entrywise`, the operator may be meant to act on each entry of a vector, which is no mistake."""
    if matrix.rows is not matrix.cols:
        error = UnsupportedError if or_entrywise and ONE in (matrix.rows, matrix.cols) else ShapeError
        raise error(f"{spelling} needs a square matrix, not {describe(matrix)}")
