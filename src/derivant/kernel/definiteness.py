"""Symmetry, definiteness and rank, read from the way that a formula is written."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from derivant.kernel.blocks import is_blocked
from derivant.kernel.outcome import ANY, NONNEGATIVE, NULL, POSITIVE, within
from derivant.notation.build import make, rational
from derivant.notation.tree import ONE, Expr

if TYPE_CHECKING:
    from derivant.kernel.normaliser import Normaliser

INDEFINITE, SEMIDEFINITE, DEFINITE = range(3)  # the first means only that nothing is known


def _is_two_by_two(expr: Expr) -> bool:
    return expr.op == "block" and expr.data == 2 and len(expr.args) == 4 and expr.args[0].rows is expr.args[0].cols


class Definiteness:
    """Both of the definite levels include symmetry. Every formula asked about is already known to be defined."""

    def __init__(self, normaliser: Normaliser) -> None:
        self.normaliser = normaliser
        self._levels: dict[Expr, int] = {}

    def is_symmetric(self, name: Expr) -> bool:
        """For a symbol or a folded abbreviation."""
        normaliser = self.normaliser
        declared = normaliser.facts.has("symmetric", name) or normaliser.facts.has("spd", name)
        return declared or (name.op == "let" and normaliser.summary(name).symmetric)

    def of(self, expr: Expr) -> int:
        if expr.shape is None:
            sign = self.normaliser.sign(expr)
            return DEFINITE if sign == POSITIVE else SEMIDEFINITE if within(sign, NONNEGATIVE) else INDEFINITE
        if expr.rows is not expr.cols:
            return INDEFINITE
        if expr not in self._levels:
            self._levels[expr] = INDEFINITE
            level = self._by_structure(expr)
            if level < DEFINITE and any(self._equal(expr, known) for known in self.normaliser.facts.having("spd")):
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
        match expr.op:
            case "identity":
                return DEFINITE
            case "zero" | "Var":
                return SEMIDEFINITE
            case "let":
                return self.normaliser.summary(expr).level if expr in self.normaliser.folded else self.of(args[0])
            case "T" | "sqrt":
                return self.of(args[0])
            case "E":
                return min(self.of(args[0]), SEMIDEFINITE)
            case "inv":
                return DEFINITE if self.of(args[0]) else INDEFINITE
            case "pow" if rational(args[1]) is not None:
                return self.of(args[0])
            case "div":
                return min(self.of(args[0]), DEFINITE if self.of(args[1]) else INDEFINITE)
            case "add":
                levels = [self.of(arg) for arg in args]
                return max(levels) if all(levels) else self._as_schur_complement(expr)
            case "mul":
                return self._of_product(args)
            case "diag":
                over = self.normaliser.bind(expr, ONE, expr.rows, discrete=True, name="k")
                return self.of(make("entry", args[0], over.variable))
            case "block" if _is_two_by_two(expr) and self._equal(args[1].T, args[2]):
                a, b, c, d = args
                if self.of(a) == DEFINITE:
                    return self.of(d - c * make("inv", a) * b)
        return INDEFINITE

    def _as_schur_complement(self, expr: Expr) -> int:
        """A - B*inv(D)*B.T is positive definite if a block matrix of which it is a Schur complement is."""
        for known in self.normaliser.facts.having("spd"):
            known = known.args[0] if known.op == "let" else known
            if _is_two_by_two(known):
                a, b, c, d = known.args
                if any(self._equal(expr, w - x * make("inv", z) * y) for w, x, y, z in ((a, b, c, d), (d, c, b, a))):
                    return DEFINITE
        return INDEFINITE

    def _equal(self, left: Expr, right: Expr) -> bool:
        if left is right or left.shape != right.shape:
            return left is right
        if left.op == right.op == "symbol" or (left.op == "T" and left.args[0] is right):
            return left.op == "T" and left.rows is left.cols and self.normaliser.is_zero(left - right)
        return self.normaliser.is_zero(make("add", left, make("neg", right)))

    def _flatten(self, factors: tuple[Expr, ...]) -> tuple[list[Expr], list[Expr]]:
        scalars: list[Expr] = []
        matrices: list[Expr] = []
        for factor in factors:
            if factor.shape is None:
                scalars.append(factor)
            elif factor.op in ("mul", "div", "neg") or (
                factor.op == "T" and factor.args[0].op in ("mul", "div", "neg")
            ):
                whole = factor.args[0] if factor.op == "T" else factor
                rest = (
                    make("neg", 1)
                    if whole.op == "neg"
                    else make("div", 1, whole.args[-1])
                    if whole.op == "div"
                    else None
                )
                parts = whole.args if rest is None else (whole.args[0], rest)
                parts = (
                    parts
                    if whole is factor
                    else tuple(make("T", p) if p.shape and p.op != "T" else p.T for p in reversed(parts))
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
        level = self.of(make("mul", *scalars) if len(scalars) > 1 else scalars[0]) if scalars else DEFINITE
        while level and len(matrices) > 1:
            first, *matrices, last = matrices
            if first is not last.T and not self._equal(first, last.T):
                return INDEFINITE
            level = min(level, DEFINITE if self.has_independent_columns(last) else SEMIDEFINITE)
        return min(level, self.of(matrices[0])) if level and matrices else level

    def sign_of_word(self, expr: Expr) -> int:
        """The sign of a trace, of a diagonal entry, or of a product that runs from a row to a column."""
        level = INDEFINITE
        if expr.op == "trace" or (expr.op == "entry" and len(expr.args) == 3 and expr.args[1] is expr.args[2]):
            level = self.of(expr.args[0])
        elif expr.op == "mul":
            level = self._of_product(expr.args)
        return (ANY, NONNEGATIVE, POSITIVE)[level]

    def has_independent_columns(self, expr: Expr) -> bool:
        normaliser = self.normaliser
        if expr.shape is None:
            return not normaliser.sign(expr) & NULL
        if expr.op in ("ones", "inv") or (expr.is_vector and normaliser.facts.say_nonzero(expr)):
            return True
        if normaliser.facts.has("full rank", expr) or normaliser.facts.has("full rank", expr.T):
            return within(normaliser.sign(expr.rows - expr.cols), NONNEGATIVE)
        if expr.op == "mul":
            return all(map(self.has_independent_columns, expr.args))
        if expr.op in ("let", "neg", "div") or (expr.op == "T" and expr.rows is expr.cols):
            return self.has_independent_columns(expr.args[0]) or self.of(expr) == DEFINITE
        return self.of(expr) == DEFINITE
