"""Certificates for matrices: a bounded Knuth-Bendix completion, rank-one inverses, and the determinant lemma."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from derivant.kernel.certificates import FindOverlaps, FindUpdate, Terms
from derivant.kernel.matrix.words import Matrix, Word, collect, rank, word_tree
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import NULL, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, Expr, ops

MAX_OVERLAP = 7  # letters


def overlaps(question: FindOverlaps) -> Iterator[tuple[int, int, int]]:
    """The critical pairs in which a new rule takes part."""
    sides = question.sides
    for new in range(question.examined, len(sides)):
        for other in range(new + 1):
            for i, j in dict.fromkeys(((new, other), (other, new))):
                yield from ((i, j, start) for start in _starts(sides[i], sides[j]) if start or i != j)


def _starts(first: tuple[int, ...], second: tuple[int, ...]) -> Iterator[int]:
    for start in (start for start, letter in enumerate(first) if letter == second[0]):
        tail = first[start:]
        if tail[: len(second)] == second or (second[: len(tail)] == tail and start + len(second) <= MAX_OVERLAP):
            yield start


def summed(normaliser: Normaliser, terms: Terms) -> Matrix:
    size = next(letters[0].rows for _, letters in terms if letters)
    return normaliser.matrix(ops.Add(*(ops.Mul(c, *(letters or [ops.Identity(size)])) for c, letters in terms)))


def has_outer_product(terms: Terms) -> bool:
    return any(letter.is_vector for _, letters in terms for letter in letters)


def may_be_an_update(question: FindUpdate) -> bool:
    """Whether the lemma is worth a search: it needs an outer product, a known determinant or an inverted sum."""
    letters = (letter for _, word in question.terms for letter in word)
    has_inverse = any(letter.has(ops.Inverse) and letter.has(ops.Add) for letter in letters)
    return has_outer_product(question.terms) or (2 <= len(question.terms) <= 4 and bool(question.known or has_inverse))


def _rank_one_update(normaliser: Normaliser, matrix: Matrix) -> tuple[Matrix, Matrix, Matrix] | None:
    """B, u and v with matrix = B + u*v, for a column u and a row v."""
    table: dict[tuple[Word, Word], Form] = {}
    for word, coefficient in matrix.terms.items():
        if (k := next((k for k, letter in enumerate(word) if letter.tree.cols is ONE), None)) is not None:
            table[word[: k + 1], word[k + 1 :]] = coefficient
    if not table:
        return None
    (column, row), pivot = next(iter(table.items()))
    u = collect(matrix.rows, ONE, ((left, c) for (left, right), c in table.items() if right == row))
    v = collect(ONE, matrix.cols, ((right, c) for (left, right), c in table.items() if left == column))
    v = v.scaled(normaliser.algebra.inverse(pivot) if len(v.terms) == 1 else normaliser.reciprocal(pivot))
    rest = matrix - normaliser.words.product(u, v)
    return (rest, u, v) if rest.terms else None


def inverse(normaliser: Normaliser, matrix: Matrix) -> Expr | None:
    """The Sherman-Morrison formula, where the matrix holds an outer product."""
    if (update := _rank_one_update(normaliser, matrix)) is None:
        return None
    b, u, v = (part.tree() for part in update)
    w = ops.Inverse(b)
    return w - w * u * v * w / (1 + v * w * u)


def determinant(normaliser: Normaliser, question: FindUpdate) -> tuple[Expr, Expr, Expr, Expr] | None:
    matrix = summed(normaliser, question.terms)
    if (update := _rank_one_update(normaliser, matrix)) is not None:
        b, u, v = (part.tree() for part in update)
        return b, u, ONE, v
    if not 2 <= len(matrix.terms) <= 4:
        return None
    for tree in question.known:
        with suppress(Unproved):
            if (monic := _monic(normaliser, normaliser.matrix(tree))) is not None:
                normaliser.determinants.known.setdefault(monic.key, (tree, normaliser.algebra.one))
    for word, coefficient in matrix.terms.items():
        a = (matrix - Matrix(matrix.rows, matrix.cols, {word: coefficient})).tree()
        for i, j in product(range(len(word) + 1), repeat=2):
            u, v = (word_tree(part) if part else ops.Identity(matrix.rows) for part in (word[:i], word[j:]))
            if i <= j and u.cols is v.rows and all(letter.tree.rows is letter.tree.cols for letter in word[i:j]):
                c = coefficient.tree() * (word_tree(word[i:j]) if i < j else ops.Identity(u.cols))
                if _is_known(normaliser, ops.Inverse(c) + v * ops.Inverse(a) * u, matrix):
                    return a, u, c, v
    return None


def _monic(normaliser: Normaliser, matrix: Matrix) -> Matrix | None:
    if not matrix.terms or normaliser.algebra.sign(lead := matrix.terms[max(matrix.terms, key=rank)]) & NULL:
        return None
    return matrix.scaled(normaliser.algebra.inverse(lead))


def _is_known(normaliser: Normaliser, inner: Expr, original: Matrix) -> bool:
    """Whether the determinant of this matrix has been met."""
    if len(original.terms) > 2 and not any(
        inner.rows is key[0] and len(key[1]) > 1 for key in normaliser.determinants.known
    ):
        return False
    try:
        with normaliser.tentatively():
            matrix = normaliser.matrix(inner)
    except Unproved:
        return False
    if (monic := _monic(normaliser, matrix)) is None:
        return False
    return (len(monic.terms) == 1 and all(x.tree.rows is x.tree.cols for x in next(iter(monic.terms)))) or (
        normaliser.determinants.recall(monic) is not None
    )
