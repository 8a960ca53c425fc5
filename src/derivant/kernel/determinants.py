"""Determinants: taken apart by the laws for products, and tied to each other by the determinant lemma."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from typing import TYPE_CHECKING

from derivant.kernel.forms import Form
from derivant.kernel.outcome import ANY, NONNEGATIVE, NONZERO, POSITIVE, Unproved
from derivant.kernel.words import Matrix, word_tree
from derivant.notation.build import make, symbol
from derivant.notation.rewrite import fresh_name
from derivant.notation.tree import Expr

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
        if expr.op == "let" and expr not in normaliser.folded:
            return self.of(expr.args[0])
        matrix = normaliser.matrix(expr)
        if factors := normaliser.matrices.square_factors(expr):
            normaliser.axioms.add(LAWS)
            parts = (make("det", factor) if factor.shape else make("pow", factor, expr.rows) for factor in factors)
            return normaliser.scalar(make("mul", *parts))
        if expr.op in ("T", "inv", "sqrt"):
            normaliser.axioms.add(LAWS)
            return normaliser.scalar(make(expr.op, make("det", expr.args[0])))
        if expr.op == "diag":
            k = symbol(fresh_name("k", expr.free))
            return normaliser.scalar(make("Product", make("entry", expr.args[0], k), k, 1, expr.rows))
        if not matrix.terms:
            return self.algebra.zero
        scale, monic = normaliser.matrices.monic(matrix)
        if scale != self.algebra.one:
            normaliser.axioms.add(LAWS)
        return normaliser.scalar(make("pow", scale.tree(), expr.rows)) * self._of_monic(monic, expr / scale.tree())

    def recall(self, matrix: Matrix) -> Form | None:
        """For a monic matrix whose determinant has been met, or that of its transpose or its negative."""
        for candidate in (matrix, self.normaliser.matrices.words.transpose(matrix)):
            if (known := self.known.get(candidate.key)) is not None:
                return known
            if (known := self.known.get((-candidate).key)) is not None:
                return known * self.normaliser.scalar(make("pow", -1, matrix.rows))
        return None

    def _of_monic(self, matrix: Matrix, tree: Expr) -> Form:
        normaliser = self.normaliser
        if (known := self.recall(matrix)) is not None:
            return known
        word, *others = matrix.terms
        if not others and matrix.terms[word].value == -1:
            return self._of_monic(-matrix, -tree) * normaliser.scalar(make("pow", -1, matrix.rows))
        is_product = not others and matrix.terms[word].value == 1 and all(x.tree.rows is x.tree.cols for x in word)
        if is_product and (len(word) != 1 or word[0].kind in ("inv", "sqrt", "diag")):
            return self.of(word_tree(word)) if word else self.algebra.one
        if not is_product:
            with suppress(Unproved), normaliser.tentatively():  # the lemma may not ask for inverses of its own
                return self.known.setdefault(matrix.key, self._by_the_lemma(matrix))
        level = max(normaliser.definiteness.of(tree), normaliser.definiteness.of(matrix.tree()))
        has_inverse = normaliser.matrices.words.find("inv", matrix.key)
        sign = (ANY, NONNEGATIVE, POSITIVE)[level] & (NONZERO if has_inverse else ANY)
        return self.known.setdefault(matrix.key, self.algebra.atom("det", matrix.key, lambda: make("det", tree), sign))

    def _by_the_lemma(self, matrix: Matrix) -> Form:
        """det(A + UCV) = det(A) det(C) det(inv(C) + V inv(A) U). Sylvester's identity is the case A = I, C = I."""
        normaliser = self.normaliser
        if (split := normaliser.search.determinant(normaliser, matrix)) is not None:
            a, u, c, v = split
            if normaliser.matrices.words.is_zero(normaliser.matrix(make("add", a, make("mul", u, c, v))) - matrix):
                inner = make("add", make("inv", c), make("mul", v, make("inv", a), u))
                value = normaliser.scalar(make("mul", *(make("det", part) for part in (a, c, inner))))
                normaliser.axioms.add("the determinant lemma")
                return value
        raise Unproved("the determinant lemma does not apply")
