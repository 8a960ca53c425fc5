"""Certificates for matrices: a bounded Knuth-Bendix completion, rank-one inverses, and the determinant lemma."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from weakref import WeakKeyDictionary

from derivant.kernel.matrix.words import Matrix, Word, Words, collect, rank, word_tree
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import NULL, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, Expr, ops

MAX_OVERLAP = 7  # letters
MAX_NEW_RULES = 60

Overlap = tuple[tuple[Word, Word, Word], tuple[Word, Word, Word]]  # one word, split around each of two rules
_EXAMINED: WeakKeyDictionary[Words, set[Word]] = WeakKeyDictionary()


def complete(words: Words) -> None:
    """Where two rules apply to one word, the difference of their results is a further relation. Shortest first."""
    examined = _EXAMINED.setdefault(words, set())
    pending: list[Overlap] = []
    limit = words.rules_made + MAX_NEW_RULES
    while words.rules_made < limit:
        if new := [lead for lead in words.rules if lead not in examined]:
            for lead in new:
                examined.add(lead)
                for other in (other for other in words.rules if other in examined):
                    pending += _overlaps(lead, other)
                    pending += _overlaps(other, lead) if other is not lead else ()
            pending.sort(key=lambda overlap: -sum(map(len, overlap[0])))
        if not pending:
            return
        first, second = pending.pop()
        words.add_consequence([(1, *first), (-1, *second)])


def _overlaps(first: Word, second: Word) -> Iterator[Overlap]:
    for start in range(len(first)):
        tail = first[start:]
        if tail[0] is not second[0] or (first is second and not start):
            continue
        if tail[: len(second)] == second:
            yield ((), first, ()), (first[:start], second, tail[len(second) :])
        elif second[: len(tail)] == tail and start + len(second) <= MAX_OVERLAP:
            yield ((), first, second[len(tail) :]), (first[:start], second, ())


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
    rest = matrix - normaliser.matrices.words.product(u, v)
    return (rest, u, v) if rest.terms else None


def inverse(normaliser: Normaliser, matrix: Matrix) -> Matrix | None:
    """The Sherman-Morrison formula, where the matrix holds an outer product."""
    if (update := _rank_one_update(normaliser, matrix)) is None:
        return None
    b, u, v = (part.tree() for part in update)
    w = ops.Inverse(b)
    return normaliser.matrix(w - w * u * v * w / (1 + v * w * u))


def determinant(normaliser: Normaliser, matrix: Matrix) -> tuple[Expr, Expr, Expr, Expr] | None:
    if (update := _rank_one_update(normaliser, matrix)) is not None:
        b, u, v = (part.tree() for part in update)
        return b, u, ONE, v
    has_inverse = any(letter.kind == "inv" and len(letter.data[1]) > 1 for word in matrix.terms for letter in word)
    if not (normaliser.determinants.known or has_inverse) or not 2 <= len(matrix.terms) <= 4:
        return None
    for word, coefficient in matrix.terms.items():
        a = (matrix - Matrix(matrix.rows, matrix.cols, {word: coefficient})).tree()
        for i, j in product(range(len(word) + 1), repeat=2):
            u, v = (word_tree(part) if part else ops.Identity(matrix.rows) for part in (word[:i], word[j:]))
            if i <= j and u.cols is v.rows and all(letter.tree.rows is letter.tree.cols for letter in word[i:j]):
                c = coefficient.tree() * (word_tree(word[i:j]) if i < j else ops.Identity(u.cols))
                if _is_known(normaliser, ops.Inverse(c) + v * ops.Inverse(a) * u, matrix):
                    return a, u, c, v
    return None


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
    if not matrix.terms or normaliser.algebra.sign(lead := matrix.terms[max(matrix.terms, key=rank)]) & NULL:
        return False
    monic = matrix.scaled(normaliser.algebra.inverse(lead))
    return (len(monic.terms) == 1 and all(x.tree.rows is x.tree.cols for x in next(iter(monic.terms)))) or (
        normaliser.determinants.recall(monic) is not None
    )
