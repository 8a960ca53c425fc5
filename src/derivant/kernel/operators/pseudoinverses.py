"""The Moore-Penrose inverse: the one matrix P for which APA = A, PAP = P, and AP and PA are symmetric."""

from __future__ import annotations

from collections.abc import Iterator

from derivant.kernel.attempt import Attempt
from derivant.kernel.matrix.kronecker import factors_of
from derivant.kernel.matrix.words import Matrix, Words, rank, word_tree
from derivant.kernel.outcome import NULL
from derivant.kernel.signs.definiteness import Definiteness
from derivant.notation import Expr, ops

MAX_FACTORS = 4  # of a product that is tried in reverse order


def pseudoinverse(attempt: Attempt, definiteness: Definiteness, expr: Expr) -> Matrix:
    words, matrix = attempt.words, attempt.matrix(expr)
    if not matrix.terms:
        return Matrix(expr.cols, expr.rows, {})
    is_regular = expr.rows is expr.cols and ops.Unequal(ops.Det(expr), 0) in attempt.facts.stated
    if is_regular or definiteness.has_independent_columns(expr):
        return attempt.matrix(ops.Inverse(expr) if expr.rows is expr.cols else ops.Inverse(expr.T * expr) * expr.T)
    if definiteness.has_independent_columns(expr.T):
        return attempt.matrix(expr.T * ops.Inverse(expr * expr.T))
    lead = matrix.terms[max(matrix.terms, key=rank)]
    scale = attempt.algebra.one if attempt.algebra.sign(lead) & NULL else attempt.algebra.inverse(lead)
    matrix = matrix.scaled(scale)  # pinv(A) = c*pinv(c*A)
    if known := words.find("pinv", matrix.key):
        return words.matrix((known,)).scaled(scale)
    if known := words.find("pinv", words.transpose(matrix).key):
        return words.matrix((known.T,)).scaled(scale)
    for guess in map(attempt.matrix, _guesses(matrix)):
        if all(map(words.is_zero, _penrose(words, matrix, guess))):
            return guess.scaled(scale)
    symmetric = expr.rows is expr.cols and words.is_zero(matrix - words.transpose(matrix))
    letter = words.letter("pinv", matrix.key, ops.Pinv(scale.tree() * expr), symmetric)
    for zero in _penrose(words, matrix, words.matrix((letter,))):
        words.add_relation(zero)
    words.complete(attempt.search)
    return words.matrix((letter,)).scaled(scale)


def _penrose(words: Words, a: Matrix, p: Matrix) -> list[Matrix]:
    ap, pa, identity = words.product(a, p), words.product(p, a), words.identity(a.rows)
    apa, pap = words.product(ap, a) - words.product(identity, a), words.product(pa, p) - words.product(p, identity)
    return [apa, pap, ap - words.transpose(ap), pa - words.transpose(pa)]


def _guesses(matrix: Matrix) -> Iterator[Expr]:
    """None is trusted."""
    if matrix.rows is matrix.cols:
        yield matrix.tree()  # a projection
    word, *others = matrix.terms
    if others or not word or len(word) > MAX_FACTORS or matrix.terms[word].value != 1:
        return
    for cut in range(1, len(word)):
        yield ops.Mul(ops.Pinv(word_tree(word[cut:])), ops.Pinv(word_tree(word[:cut])))
    if len(word) == 1 and word[0].kind == "kron":
        yield ops.Kron(*(ops.Pinv(factor.tree) for factor in factors_of(word[0])))
    if len(word) == 1 and isinstance(tree := word[0].tree, ops.Pinv):
        yield tree.matrix
    if len(word) == 1 and word[0].index % 2:
        yield ops.Pinv(word[0].T.tree).T
