"""Kronecker products and vec as letters, and their products: (A⊗B)(C⊗D) = AC⊗BD and (A⊗B)vec(X) = vec(BXA')."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import product
from math import prod
from typing import NamedTuple

from derivant.kernel.matrix.words import Letter, Matrix, Word, Words, collect, transposed, word_tree
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, Expr, ops


class Factor(NamedTuple):
    word: Word
    rows: Expr
    cols: Expr

    @property
    def T(self) -> Factor:
        return Factor(transposed(self.word), self.cols, self.rows)

    @property
    def tree(self) -> Expr:
        return word_tree(self.word) if self.word else ops.Identity(self.rows)

    def lines(self) -> list[Factor] | None:
        """The column and the row whose product it is, or itself if it is either."""
        if ONE in (self.rows, self.cols):
            return [self]
        cut = next((k for k, letter in enumerate(self.word) if letter.tree.rows is ONE), None)
        if cut is None:
            return None
        return [Factor(self.word[:cut], self.rows, ONE), Factor(self.word[cut:], ONE, self.cols)]


def factors_of(letter: Letter) -> list[Factor]:
    if letter.kind != "kron":
        return [Factor((letter,), letter.tree.rows, letter.tree.cols)]
    return [factor.T if letter.index % 2 else factor for factor in letter.data]


def _size(sizes: Sequence[Expr]) -> Expr:
    return reduce(ops.product_size, sizes, ONE)


class Kronecker:
    def __init__(self, words: Words) -> None:
        self.words = words
        words.fusions.append(self._fused)

    def matrix(self, factor: Factor) -> Matrix:
        return self.words.matrix(factor.word) if factor.word else self.words.identity(factor.rows)

    def product(self, *matrices: Matrix) -> Matrix:
        terms: list[tuple[Word, Form]] = []
        for choice in product(*(matrix.terms.items() for matrix in matrices)):
            self.words.algebra.ring.spend(10 * len(matrices))
            factors = [Factor(word, each.rows, each.cols) for (word, _), each in zip(choice, matrices, strict=True)]
            coefficient = prod((c for _, c in choice), start=self.words.algebra.one)
            terms.append((self._word(factors), coefficient))
        return self.words.reduced(_size([m.rows for m in matrices]), _size([m.cols for m in matrices]), terms)

    def _word(self, given: list[Factor]) -> Word:
        nested = (factors_of(each.word[0]) if len(each.word) == 1 else [each] for each in given)
        factors = tuple(each for part in nested for each in part if (each.rows, each.cols) != (ONE, ONE))
        if len(factors) == 1 or not any(each.word for each in factors):
            return factors[0].word if factors else ()
        lines = [line for each in factors for line in each.lines() or [each]]
        columns, rows = [each for each in lines if each.cols is ONE], [each for each in lines if each.rows is ONE]
        if columns and rows and len(columns) + len(rows) == len(lines):  # a⊗b' = b'⊗a = ab'
            return self._word(columns) + self._word(rows)
        flipped = tuple(map(self._flipped, factors))
        if known := self.words.find("kron", flipped):
            return (known.T,)
        return (self.words.letter("kron", factors, ops.Kron(*(each.tree for each in factors)), flipped == factors),)

    def _flipped(self, factor: Factor) -> Factor:
        """The transpose, reduced where that leaves one word."""
        terms = self.matrix(factor.T).terms
        return factor.T._replace(word=next(iter(terms))) if [c.value for c in terms.values()] == [1] else factor.T

    def vec(self, matrix: Matrix) -> Matrix:
        terms: list[tuple[Word, Form]] = []
        for word, coefficient in matrix.terms.items():
            whole = Factor(word, matrix.rows, matrix.cols)
            if lines := whole.lines():  # vec(ab') = b⊗a
                columns = [self.matrix(line if line.cols is ONE else line.T) for line in reversed(lines)]
                terms += self.product(*columns).scaled(coefficient).terms.items()
            else:
                terms.append(((self.words.letter("vec", whole, ops.Vec(whole.tree)),), coefficient))
        return collect(_size([matrix.rows, matrix.cols]), ONE, terms)

    def trace(self, letter: Letter) -> Form | None:
        factors = factors_of(letter)
        if letter.kind != "kron" or any(each.rows is not each.cols for each in factors):
            return None
        return prod((self.words.trace(self.matrix(each)) for each in factors), start=self.words.algebra.one)

    def _fused(self, left: Letter, right: Letter) -> Matrix | None:
        words, kinds = self.words, (left.kind, right.kind)
        if left.tree.cols is ONE:
            return None
        if kinds == ("vec", "vec") and left.data.rows is right.data.rows and left.data.cols is right.data.cols:
            return words.of_scalar(words.trace(words.product(self.matrix(left.data.T), self.matrix(right.data))))
        if kinds == ("kron", "vec"):
            return self._applied(factors_of(left), right.data)
        if kinds == ("vec", "kron"):
            column = self._applied(factors_of(right.T), left.data)
            return column and words.transpose(column)
        return self._mixed(factors_of(left), factors_of(right)) if "kron" in kinds else None

    def _applied(self, factors: list[Factor], inner: Factor) -> Matrix | None:
        for cut in range(1, len(factors)):
            sizes = [_size([each.cols for each in part]) for part in (factors[:cut], factors[cut:])]
            if sizes == [inner.cols, inner.rows]:
                first, second = (self.product(*map(self.matrix, part)) for part in (factors[:cut], factors[cut:]))
                return self.vec(self.words.product(second, self.matrix(inner), self.words.transpose(first)))
        return None

    def _mixed(self, left: list[Factor], right: list[Factor]) -> Matrix | None:
        """Factor by factor, if their sizes match. A column on the left, or a row on the right, is paired with 1."""
        products = []
        while left or right:
            if left and left[0].cols is ONE:
                products.append(self.matrix(left.pop(0)))
            elif right and right[0].rows is ONE:
                products.append(self.matrix(right.pop(0)))
            elif left and right and left[0].cols is right[0].rows:
                products.append(self.words.product(self.matrix(left.pop(0)), self.matrix(right.pop(0))))
            else:
                return None
        return self.product(*products)
