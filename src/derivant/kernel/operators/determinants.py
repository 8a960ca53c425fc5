"""Determinants: taken apart by the laws for products, and tied to each other by the determinant lemma."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress

from derivant.kernel.attempt import Attempt
from derivant.kernel.certificates import FindUpdate, ask
from derivant.kernel.matrix.words import Matrix, word_tree
from derivant.kernel.operators.entries import is_short, short_axis
from derivant.kernel.operators.matrices import Matrices
from derivant.kernel.outcome import ANY, NONNEGATIVE, NONZERO, POSITIVE, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import Expr, build, ops

LAWS = "the determinant laws"


class Determinants:
    def __init__(self, attempt: Attempt, matrices: Matrices) -> None:
        self.attempt, self.algebra, self.matrices = attempt, attempt.algebra, matrices
        self.known: dict[tuple[Expr, frozenset[Hashable]], tuple[Expr, Form]] = {}  # by a monic matrix's key

    def of(self, expr: Expr) -> Form:
        attempt = self.attempt
        if expr.shape is None:
            return attempt.scalar(expr)
        if isinstance(expr, ops.Let) and expr not in attempt.folded:
            return self.of(expr.definition)
        matrix = attempt.matrix(expr)
        if self.matrices.definiteness.may_be_empty(expr):
            raise Unproved(f"{expr} may have no entries", ops.Greater(expr.rows, 0))
        if factors := self.matrices.square_factors(expr):
            attempt.axioms.add(LAWS)
            parts = (ops.Det(factor) if factor.shape else ops.Pow(factor, expr.rows) for factor in factors)
            return attempt.scalar(ops.Mul(*parts))
        if isinstance(expr, (ops.Transpose, ops.Inverse, ops.Sqrt)):
            attempt.axioms.add(LAWS)
            return attempt.scalar(type(expr)(ops.Det(*expr.args)))
        match expr:
            case ops.Kron(left, right) if left.rows is left.cols and right.rows is right.cols:
                attempt.axioms.add(LAWS)
                return attempt.scalar(ops.Mul(ops.Pow(ops.Det(left), right.rows), ops.Pow(ops.Det(right), left.rows)))
            case ops.Pow(base, exponent) if attempt.scalar(exponent).is_integer:
                attempt.axioms.add(LAWS)
                return attempt.scalar(ops.Pow(ops.Det(base), exponent))
        if (entries := self.matrices.diagonal(expr)) is not None:
            return attempt.scalar(ops.Product(*entries.args))
        if is_short(expr.rows) and len(axis := short_axis(expr.rows)) <= 4 and attempt.spells_out():
            return attempt.scalar(ops.Det(build.block([[ops.Entry(expr, i, j) for j in axis] for i in axis])))
        if not matrix.terms:
            return self.algebra.zero
        scale, monic = self.matrices.monic(matrix)
        if scale != self.algebra.one:
            attempt.axioms.add(LAWS)
        return attempt.scalar(ops.Pow(scale.tree(), expr.rows)) * self._of_monic(monic, expr / scale.tree())

    def recall(self, matrix: Matrix) -> Form | None:
        """For a monic matrix whose determinant has been met, or that of its transpose or its negative."""
        for candidate in (matrix, self.attempt.words.transpose(matrix)):
            if (known := self.known.get(candidate.key)) is not None:
                return known[1]
            if (known := self.known.get((-candidate).key)) is not None:
                return known[1] * self.attempt.scalar(ops.Pow(-1, matrix.rows))
        return None

    def _of_monic(self, matrix: Matrix, tree: Expr) -> Form:
        attempt = self.attempt
        if (known := self.recall(matrix)) is not None:
            return known
        word, *others = matrix.terms
        if not others and matrix.terms[word].value == -1:
            return self._of_monic(-matrix, -tree) * attempt.scalar(ops.Pow(-1, matrix.rows))
        is_product = not others and matrix.terms[word].value == 1 and all(x.tree.rows is x.tree.cols for x in word)
        if is_product and (len(word) != 1 or word[0].kind in ("inv", "sqrt", "diag")):
            return self.of(word_tree(word)) if word else self.algebra.one
        if not is_product:
            try:
                with attempt.tentatively():  # at first the lemma may not ask for inverses of its own
                    return self.known.setdefault(matrix.key, (tree, self._by_the_lemma(matrix, tree)))[1]
            except Unproved as failure:
                if failure.needs is not None and attempt.spells_out():
                    with suppress(Unproved), self.matrices.provisos.of_method():
                        self.matrices.provisos.leave_points_out = True
                        return self.known.setdefault(matrix.key, (tree, self._by_the_lemma(matrix, tree)))[1]
        level = max(self.matrices.definiteness.of(tree), self.matrices.definiteness.of(matrix.tree()))
        has_inverse = attempt.words.find("inv", matrix.key)
        sign = (ANY, NONNEGATIVE, POSITIVE)[level] & (NONZERO if has_inverse else ANY)
        atom = self.algebra.atom("det", matrix.key, lambda: ops.Det(tree), sign)
        return self.known.setdefault(matrix.key, (tree, atom))[1]

    def _by_the_lemma(self, matrix: Matrix, tree: Expr) -> Form:
        """det(A + UCV) = det(A) det(C) det(inv(C) + V inv(A) U). Sylvester's identity is the case A = I, C = I."""
        attempt, known = self.attempt, tuple(met for met, _ in self.known.values())
        situation = attempt.situation(tree, *known)
        match ask(attempt.search, FindUpdate(situation, matrix.term_trees(), known)):
            case (a, u, c, v) as parts if all(map(situation.covers, parts)):
                n, k = matrix.rows, u.cols
                fit = [(part.rows, part.cols) for part in parts] == [(n, n), (n, k), (k, k), (k, n)]
                if fit and attempt.words.is_zero(attempt.matrix(ops.Add(a, ops.Mul(u, c, v))) - matrix):
                    inner = ops.Add(ops.Inverse(c), ops.Mul(v, ops.Inverse(a), u))
                    value = attempt.scalar(ops.Mul(*(ops.Det(part) for part in (a, c, inner))))
                    attempt.axioms.add("the determinant lemma")
                    return value
        raise Unproved("the determinant lemma does not apply")
