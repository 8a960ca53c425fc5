"""Symmetry, definiteness and rank, read from the way that a formula is written."""

from __future__ import annotations

from contextlib import suppress
from itertools import pairwise

from derivant.kernel.attempt import Attempt
from derivant.kernel.matrix.blocks import is_blocked
from derivant.kernel.outcome import ANY, NONNEGATIVE, NULL, POSITIVE, Unproved, within
from derivant.notation import ONE, Expr, build, ops
from derivant.notation.ops import rational
from derivant.notation.rewrite import by_definition

INDEFINITE, SEMIDEFINITE, DEFINITE = range(3)  # the first means only that nothing is known


def _quarters(expr: Expr) -> tuple[Expr, Expr, Expr, Expr] | None:
    """The blocks of a 2x2 block matrix that has square ones on its diagonal."""
    match expr:
        case ops.Block(grid=[[a, b], [c, d]]) if a.rows is a.cols:
            return a, b, c, d
    return None


class Definiteness:
    """Both of the definite levels include symmetry. Every formula asked about is already known to be defined."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self._levels: dict[Expr, int] = {}

    def is_symmetric(self, name: Expr) -> bool:
        """For a symbol or a folded abbreviation, or one of a stack of that name."""
        attempt, array = self.attempt, name.path[0] if isinstance(name, ops.Slice) else name
        declared = attempt.facts.has(ops.IsSymmetric, name) or attempt.facts.has(ops.IsDefinite, name)
        return declared or (isinstance(array, ops.Let) and attempt.summary(array).symmetric)

    def of(self, expr: Expr) -> int:
        if expr.shape is None:
            sign = self.attempt.sign(expr)
            return DEFINITE if sign == POSITIVE else SEMIDEFINITE if within(sign, NONNEGATIVE) else INDEFINITE
        if expr.rows is not expr.cols:
            return INDEFINITE
        if expr not in self._levels:
            self._levels[expr] = INDEFINITE
            level = self._by_structure(expr)
            if level < DEFINITE and any(
                self._equal(expr, known) for known in self.attempt.facts.having(ops.IsDefinite)
            ):
                level = DEFINITE
            self._levels[expr] = level
        return self._levels[expr]

    def may_be_empty(self, matrix: Expr) -> bool:
        """As it is where a random size is 0. Its trace is then 0, and its determinant is 1."""
        sizes = filter(self.attempt.facts.is_random, matrix.axes)
        return any(self.attempt.sign(size) != POSITIVE for size in sizes)

    def is_definite(self, expr: Expr) -> bool:
        """As it is written, or once it is multiplied out."""
        return self.of(expr) == DEFINITE or (
            not is_blocked(expr) and self.of(self.attempt.matrix(expr).tree()) == DEFINITE
        )

    def _by_structure(self, expr: Expr) -> int:
        match expr:
            case ops.Identity():
                return DEFINITE
            case ops.Zero() | ops.Variance():
                return SEMIDEFINITE
            case ops.Let():
                return self.attempt.summary(expr).level if expr in self.attempt.folded else self.of(expr.definition)
            case ops.Slice():
                self.attempt.instantiate(expr)
                if (defined := by_definition(expr, self.attempt.folded)) is not None:
                    return self.of(defined)
                if isinstance(array := expr.path[0], ops.Let):
                    return self.attempt.summary(array).level
            case ops.Sum() if not expr.has(ops.Infinity):
                term, over = self.attempt.ranges.open(expr)
                with suppress(Unproved), self.attempt.tentatively():
                    self.attempt.matrix(term)
                    return min(self.of(term), DEFINITE if self.attempt.ranges.is_nonempty(over) else SEMIDEFINITE)
            case ops.Transpose(inner) | ops.Sqrt(inner):
                return self.of(inner)
            case ops.Kron(left, right) | ops.Hadamard(left, right):  # the second by Schur's theorem
                return min(self.of(left), self.of(right))
            case ops.Pinv(inner):
                return self.of(inner)
            case ops.Expectation():
                return min(self.of(expr.subject), SEMIDEFINITE)
            case ops.Inverse():
                return DEFINITE if self.of(expr.matrix) else INDEFINITE
            case ops.Pow() if rational(expr.exponent) is not None:
                return self.of(expr.base)
            case ops.Div():
                return min(self.of(expr.top), DEFINITE if self.of(expr.bottom) else INDEFINITE)
            case ops.Add():
                levels = [self.of(arg) for arg in expr.terms]
                return max(levels) if all(levels) else self._as_schur_complement(expr)
            case ops.Mul():
                return self._of_product(expr.factors)
            case ops.Diag():
                over = self.attempt.ranges.bind(expr, ONE, expr.rows, discrete=True, name="k")
                return self.of(ops.Entry(expr.matrix, over.variable))
            case ops.Block() if quarters := _quarters(expr):
                a, b, c, d = quarters
                if self._equal(b.T, c) and self.of(a) == DEFINITE:
                    return self.of(d - c * ops.Inverse(a) * b)
            case ops.Block(grid=[[a, *top], *rows]) if not any(cell.shape for cell in expr.args):
                if all(map(self._equal, top, (row[0] for row in rows))) and self.of(a) == DEFINITE:
                    complement = [[d - c * b / a for b, d in zip(top, ds, strict=True)] for c, *ds in rows]
                    return self.of(build.block(complement))
        return INDEFINITE

    def _as_schur_complement(self, expr: Expr) -> int:
        """A - B*inv(D)*B.T is positive definite if a block matrix of which it is a Schur complement is."""
        for known in self.attempt.facts.having(ops.IsDefinite):
            known = known.definition if isinstance(known, ops.Let) else known
            if quarters := _quarters(known):
                a, b, c, d = quarters
                if any(self._equal(expr, w - x * ops.Inverse(z) * y) for w, x, y, z in ((a, b, c, d), (d, c, b, a))):
                    return DEFINITE
        return INDEFINITE

    def _equal(self, left: Expr, right: Expr) -> bool:
        if left is right or left.shape != right.shape:
            return left is right
        if isinstance(left, ops.Symbol) and isinstance(right, (ops.Symbol, ops.Slice)):
            return False
        return self.attempt.is_zero(ops.Add(left, ops.Neg(right)))

    def _flatten(self, factors: tuple[Expr, ...]) -> tuple[list[Expr], list[Expr]]:
        scalars: list[Expr] = []
        matrices: list[Expr] = []
        for factor in factors:
            whole = factor.matrix if isinstance(factor, ops.Transpose) else factor
            match whole if factor.shape else None:
                case ops.Mul(parts):
                    pass
                case ops.Div(top, bottom):
                    parts = top, ops.Div(1, bottom)
                case ops.Neg(operand):
                    parts = operand, ops.Neg(1)
                case _:
                    (matrices if factor.shape else scalars).append(factor)
                    continue
            if whole is not factor:
                parts = tuple(
                    ops.Transpose(p) if p.shape and not isinstance(p, ops.Transpose) else p.T for p in reversed(parts)
                )
            inner = self._flatten(parts)
            scalars, matrices = scalars + inner[0], matrices + inner[1]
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
        match expr:
            case ops.Trace(matrix):
                level = self.of(matrix)
                if not level and isinstance(matrix, ops.Mul) and len(matrix.factors) == 2:  # tr(AB) = tr(√A B √A)
                    level = (
                        min(map(self.of, matrix.factors))
                        if all(f.shape == matrix.shape for f in matrix.factors)
                        else level
                    )
                level = min(level, SEMIDEFINITE) if self.may_be_empty(matrix) else level
            case ops.Entry(matrix, (row, column)) if row is column:
                level = self.of(matrix)
            case ops.Mul(factors):
                level = self._of_product(factors)
        return (ANY, NONNEGATIVE, POSITIVE)[level]

    def has_independent_columns(self, expr: Expr) -> bool:
        attempt = self.attempt
        if expr.shape is None:
            return not attempt.sign(expr) & NULL
        if isinstance(expr, (ops.Ones, ops.Inverse)) or (expr.is_vector and attempt.facts.say_nonzero(expr)):
            return True
        if attempt.facts.has(ops.HasFullRank, expr) or attempt.facts.has(ops.HasFullRank, expr.T):
            return within(attempt.sign(expr.rows - expr.cols), NONNEGATIVE)
        match expr:
            case ops.Mul(factors):
                return all(map(self.has_independent_columns, factors))
            case ops.Let(inner) | ops.Neg(inner) | ops.Div(inner) | ops.Transpose(inner) if inner.shape == expr.shape:
                return self.has_independent_columns(inner) or self.of(expr) == DEFINITE
        return self.of(expr) == DEFINITE
