"""Determinants: taken apart by the laws for products, and tied to each other by the determinant lemma."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from typing import TYPE_CHECKING

from derivant.kernel.matrix.words import Matrix, word_tree
from derivant.kernel.outcome import ANY, NONNEGATIVE, NONZERO, POSITIVE, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import Expr, ops
from derivant.notation.build import symbol
from derivant.notation.ops import fresh_name

if TYPE_CHECKING:
    from derivant.kernel.normaliser import Normaliser

LAWS = "the determinant laws"


class Determinants:
    def __init__(self, normaliser: Normaliser) -> None:
        self.normaliser, self.algebra = normaliser, normaliser.algebra
        self.known: dict[tuple[Expr, frozenset[Hashable]], Form] = {}  # by the key of a monic matrix

    def of(self, expr: Expr) -> Form:
        normaliser = self.normaliser
        if expr.shape is None:
            return normaliser.scalar(expr)
        if isinstance(expr, ops.Let) and expr not in normaliser.folded:
            return self.of(expr.definition)
        matrix = normaliser.matrix(expr)
        if factors := normaliser.matrices.square_factors(expr):
            normaliser.axioms.add(LAWS)
            parts = (ops.Det(factor) if factor.shape else ops.Pow(factor, expr.rows) for factor in factors)
            return normaliser.scalar(ops.Mul(*parts))
        if isinstance(expr, (ops.Transpose, ops.Inverse, ops.Sqrt)):
            normaliser.axioms.add(LAWS)
            return normaliser.scalar(type(expr)(ops.Det(expr.args[0])))
        if isinstance(expr, ops.Diag):
            k = symbol(fresh_name("k", expr.free))
            return normaliser.scalar(ops.Product(ops.Entry(expr.matrix, k), k, 1, expr.rows))
        if not matrix.terms:
            return self.algebra.zero
        scale, monic = normaliser.matrices.monic(matrix)
        if scale != self.algebra.one:
            normaliser.axioms.add(LAWS)
        return normaliser.scalar(ops.Pow(scale.tree(), expr.rows)) * self._of_monic(monic, expr / scale.tree())

    def recall(self, matrix: Matrix) -> Form | None:
        """For a monic matrix whose determinant has been met, or that of its transpose or its negative."""
        for candidate in (matrix, self.normaliser.matrices.words.transpose(matrix)):
            if (known := self.known.get(candidate.key)) is not None:
                return known
            if (known := self.known.get((-candidate).key)) is not None:
                return known * self.normaliser.scalar(ops.Pow(-1, matrix.rows))
        return None

    def _of_monic(self, matrix: Matrix, tree: Expr) -> Form:
        normaliser = self.normaliser
        if (known := self.recall(matrix)) is not None:
            return known
        word, *others = matrix.terms
        if not others and matrix.terms[word].value == -1:
            return self._of_monic(-matrix, -tree) * normaliser.scalar(ops.Pow(-1, matrix.rows))
        is_product = not others and matrix.terms[word].value == 1 and all(x.tree.rows is x.tree.cols for x in word)
        if is_product and (len(word) != 1 or word[0].kind in ("inv", "sqrt", "diag")):
            return self.of(word_tree(word)) if word else self.algebra.one
        if not is_product:
            with suppress(Unproved), normaliser.tentatively():  # the lemma may not ask for inverses of its own
                return self.known.setdefault(matrix.key, self._by_the_lemma(matrix))
        level = max(normaliser.definiteness.of(tree), normaliser.definiteness.of(matrix.tree()))
        has_inverse = normaliser.matrices.words.find("inv", matrix.key)
        sign = (ANY, NONNEGATIVE, POSITIVE)[level] & (NONZERO if has_inverse else ANY)
        return self.known.setdefault(matrix.key, self.algebra.atom("det", matrix.key, lambda: ops.Det(tree), sign))

    def _by_the_lemma(self, matrix: Matrix) -> Form:
        """det(A + UCV) = det(A) det(C) det(inv(C) + V inv(A) U). Sylvester's identity is the case A = I, C = I."""
        normaliser = self.normaliser
        if (split := normaliser.search.determinant(normaliser, matrix)) is not None:
            a, u, c, v = split
            if normaliser.matrices.words.is_zero(normaliser.matrix(ops.Add(a, ops.Mul(u, c, v))) - matrix):
                inner = ops.Add(ops.Inverse(c), ops.Mul(v, ops.Inverse(a), u))
                value = normaliser.scalar(ops.Mul(*(ops.Det(part) for part in (a, c, inner))))
                normaliser.axioms.add("the determinant lemma")
                return value
        raise Unproved("the determinant lemma does not apply")
