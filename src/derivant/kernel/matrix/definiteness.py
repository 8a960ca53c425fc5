"""Symmetry, definiteness and rank, read from the way that a formula is written."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from derivant.kernel.matrix.blocks import is_blocked
from derivant.kernel.outcome import ANY, NONNEGATIVE, NULL, POSITIVE, within
from derivant.notation import ONE, Expr, ops
from derivant.notation.ops import rational

if TYPE_CHECKING:
    from derivant.kernel.normaliser import Normaliser

INDEFINITE, SEMIDEFINITE, DEFINITE = range(3)  # the first means only that nothing is known


def _is_two_by_two(expr: Expr) -> bool:
    return (
        isinstance(expr, ops.Block)
        and expr.data == 2
        and len(expr.args) == 4
        and expr.args[0].rows is expr.args[0].cols
    )


class Definiteness:
    """Both of the definite levels include symmetry. Every formula asked about is already known to be defined."""

    def __init__(self, normaliser: Normaliser) -> None:
        self.normaliser = normaliser
        self._levels: dict[Expr, int] = {}

    def is_symmetric(self, name: Expr) -> bool:
        """For a symbol or a folded abbreviation."""
        normaliser = self.normaliser
        declared = normaliser.facts.has(ops.IsSymmetric, name) or normaliser.facts.has(ops.IsDefinite, name)
        return declared or (isinstance(name, ops.Let) and normaliser.summary(name).symmetric)

    def of(self, expr: Expr) -> int:
        if expr.shape is None:
            sign = self.normaliser.sign(expr)
            return DEFINITE if sign == POSITIVE else SEMIDEFINITE if within(sign, NONNEGATIVE) else INDEFINITE
        if expr.rows is not expr.cols:
            return INDEFINITE
        if expr not in self._levels:
            self._levels[expr] = INDEFINITE
            level = self._by_structure(expr)
            if level < DEFINITE and any(
                self._equal(expr, known) for known in self.normaliser.facts.having(ops.IsDefinite)
            ):
                level = DEFINITE
            self._levels[expr] = level
        return self._levels[expr]

    def is_definite(self, expr: Expr) -> bool:
        """As it is written, or once it is multiplied out."""
        return self.of(expr) == DEFINITE or (
            not is_blocked(expr) and self.of(self.normaliser.matrix(expr).tree()) == DEFINITE
        )

    def _by_structure(self, expr: Expr) -> int:
        args = expr.args
        match expr:
            case ops.Identity():
                return DEFINITE
            case ops.Zero() | ops.Variance():
                return SEMIDEFINITE
            case ops.Let():
                return (
                    self.normaliser.summary(expr).level if expr in self.normaliser.folded else self.of(expr.definition)
                )
            case ops.Transpose() | ops.Sqrt():
                return self.of(expr.args[0])
            case ops.Expectation():
                return min(self.of(expr.subject), SEMIDEFINITE)
            case ops.Inverse():
                return DEFINITE if self.of(expr.matrix) else INDEFINITE
            case ops.Pow() if rational(expr.exponent) is not None:
                return self.of(expr.base)
            case ops.Div():
                return min(self.of(expr.top), DEFINITE if self.of(expr.bottom) else INDEFINITE)
            case ops.Add():
                levels = [self.of(arg) for arg in args]
                return max(levels) if all(levels) else self._as_schur_complement(expr)
            case ops.Mul():
                return self._of_product(args)
            case ops.Diag():
                over = self.normaliser.bind(expr, ONE, expr.rows, discrete=True, name="k")
                return self.of(ops.Entry(expr.matrix, over.variable))
            case ops.Block() if _is_two_by_two(expr) and self._equal(expr.args[1].T, expr.args[2]):
                a, b, c, d = args
                if self.of(a) == DEFINITE:
                    return self.of(d - c * ops.Inverse(a) * b)
        return INDEFINITE

    def _as_schur_complement(self, expr: Expr) -> int:
        """A - B*inv(D)*B.T is positive definite if a block matrix of which it is a Schur complement is."""
        for known in self.normaliser.facts.having(ops.IsDefinite):
            known = known.definition if isinstance(known, ops.Let) else known
            if _is_two_by_two(known):
                a, b, c, d = known.args
                if any(self._equal(expr, w - x * ops.Inverse(z) * y) for w, x, y, z in ((a, b, c, d), (d, c, b, a))):
                    return DEFINITE
        return INDEFINITE

    def _equal(self, left: Expr, right: Expr) -> bool:
        if left is right or left.shape != right.shape:
            return left is right
        if left.op == right.op == "symbol" or (isinstance(left, ops.Transpose) and left.matrix is right):
            return isinstance(left, ops.Transpose) and left.rows is left.cols and self.normaliser.is_zero(left - right)
        return self.normaliser.is_zero(ops.Add(left, ops.Neg(right)))

    def _flatten(self, factors: tuple[Expr, ...]) -> tuple[list[Expr], list[Expr]]:
        scalars: list[Expr] = []
        matrices: list[Expr] = []
        for factor in factors:
            if factor.shape is None:
                scalars.append(factor)
            elif isinstance(factor, (ops.Mul, ops.Div, ops.Neg)) or (
                isinstance(factor, ops.Transpose) and isinstance(factor.matrix, (ops.Mul, ops.Div, ops.Neg))
            ):
                whole = factor.matrix if isinstance(factor, ops.Transpose) else factor
                rest = (
                    ops.Neg(1)
                    if isinstance(whole, ops.Neg)
                    else ops.Div(1, whole.args[-1])
                    if isinstance(whole, ops.Div)
                    else None
                )
                parts = whole.args if rest is None else (whole.args[0], rest)
                parts = (
                    parts
                    if whole is factor
                    else tuple(
                        ops.Transpose(p) if p.shape and not isinstance(p, ops.Transpose) else p.T
                        for p in reversed(parts)
                    )
                )
                inner = self._flatten(parts)
                scalars, matrices = scalars + inner[0], matrices + inner[1]
            else:
                matrices.append(factor)
        return scalars, matrices

    def _of_product(self, factors: tuple[Expr, ...]) -> int:
        """B.T*A*B is as definite as A if B has independent columns, and semidefinite in any case."""
        scalars, matrices = self._flatten(factors)
        if any(left.cols is not right.rows for left, right in pairwise(matrices)):
            return INDEFINITE
        level = self.of(ops.Mul(*scalars) if len(scalars) > 1 else scalars[0]) if scalars else DEFINITE
        while level and len(matrices) > 1:
            first, *matrices, last = matrices
            if first is not last.T and not self._equal(first, last.T):
                return INDEFINITE
            level = min(level, DEFINITE if self.has_independent_columns(last) else SEMIDEFINITE)
        return min(level, self.of(matrices[0])) if level and matrices else level

    def sign_of_word(self, expr: Expr) -> int:
        """The sign of a trace, of a diagonal entry, or of a product that runs from a row to a column."""
        level = INDEFINITE
        if isinstance(expr, ops.Trace) or (
            isinstance(expr, ops.Entry) and len(expr.args) == 3 and expr.args[1] is expr.args[2]
        ):
            level = self.of(expr.args[0])
        elif isinstance(expr, ops.Mul):
            level = self._of_product(expr.factors)
        return (ANY, NONNEGATIVE, POSITIVE)[level]

    def has_independent_columns(self, expr: Expr) -> bool:
        normaliser = self.normaliser
        if expr.shape is None:
            return not normaliser.sign(expr) & NULL
        if isinstance(expr, (ops.Ones, ops.Inverse)) or (expr.is_vector and normaliser.facts.say_nonzero(expr)):
            return True
        if normaliser.facts.has(ops.HasFullRank, expr) or normaliser.facts.has(ops.HasFullRank, expr.T):
            return within(normaliser.sign(expr.rows - expr.cols), NONNEGATIVE)
        if isinstance(expr, ops.Mul):
            return all(map(self.has_independent_columns, expr.factors))
        if isinstance(expr, (ops.Let, ops.Neg, ops.Div)) or (
            isinstance(expr, ops.Transpose) and expr.rows is expr.cols
        ):
            return self.has_independent_columns(expr.args[0]) or self.of(expr) == DEFINITE
        return self.of(expr) == DEFINITE
