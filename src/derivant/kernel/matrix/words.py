"""The matrix normal form: polynomials in letters that do not commute, with scalar forms as coefficients.

A stretch of a word that runs from a row to a column is 1x1, and moves into the coefficient as an atom. Words are
reduced by rules, and a rule is only ever made from a matrix that is known to be zero.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from derivant.kernel.certificates import FindOverlaps, Search, Terms, ask
from derivant.kernel.outcome import NULL, Unproved
from derivant.kernel.scalar.algebra import Algebra
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, Expr, build, ops

MAX_NEW_RULES = 60  # in one completion
FUSING = ("kron", "vec", "power", "diag")  # the kinds of letter that may merge with a neighbour


@dataclass(eq=False)
class Letter:
    index: int  # even for a letter as it was made, and one more for its transpose
    tree: Expr
    kind: str
    data: Any
    weight: int = 1
    T: Letter = field(init=False, repr=False)


Word = tuple[Letter, ...]


def transposed(word: Word) -> Word:
    return tuple(letter.T for letter in reversed(word))


def rank(word: Word) -> tuple[Any, ...]:
    """A well-order that multiplication respects. Transposing or rotating a word changes only the last part."""
    pairs = sorted((letter.index // 2 for letter in word), reverse=True)
    return sum(letter.weight for letter in word), len(word), pairs, [letter.index for letter in word]


def word_tree(word: Word) -> Expr:
    return word[0].tree if len(word) == 1 else ops.Mul(*(letter.tree for letter in word))


@dataclass(eq=False, slots=True)
class Matrix:
    """The empty word is the identity, and a 1x1 matrix has no other."""

    rows: Expr
    cols: Expr
    terms: dict[Word, Form]

    @property
    def key(self) -> tuple[Expr, frozenset[Hashable]]:
        return self.rows, frozenset(self.terms.items())

    def scaled(self, factor: Form) -> Matrix:
        return Matrix(self.rows, self.cols, {word: c * factor for word, c in self.terms.items()} if factor else {})

    def __neg__(self) -> Matrix:
        return Matrix(self.rows, self.cols, {word: -c for word, c in self.terms.items()})

    def __add__(self, other: Matrix) -> Matrix:
        assert (self.rows, self.cols) == (other.rows, other.cols)
        return collect(self.rows, self.cols, [*self.terms.items(), *other.terms.items()])

    def __sub__(self, other: Matrix) -> Matrix:
        return self + -other

    def term_trees(self) -> Terms:
        return tuple((c.tree(), tuple(letter.tree for letter in word)) for word, c in self.terms.items())

    def tree(self) -> Expr:
        identity = ops.Identity(self.rows)
        terms = (c.tree() * (word_tree(word) if word else identity) for word, c in self.terms.items())
        return build.plus(*terms) if self.terms else ops.Zero(self.rows, self.cols)


def collect(rows: Expr, cols: Expr, terms: Iterable[tuple[Word, Form]]) -> Matrix:
    total: dict[Word, Form] = {}
    for word, coefficient in terms:
        total[word] = total[word] + coefficient if word in total else coefficient
    return Matrix(rows, cols, {word: coefficient for word, coefficient in total.items() if coefficient})


class Words:
    def __init__(self, algebra: Algebra, scalar_atom: Callable[[Word], Form], size: Callable[[Expr], Form]) -> None:
        self.algebra = algebra
        self._size = size  # the value of a dimension
        self.rules: dict[Word, Matrix] = {}
        self.fusions: list[Callable[[Letter, Letter], Matrix | None]] = []  # each may know the product of two letters
        self._has_fusing = False
        self._examined = 0  # how many rules the search has seen
        self._scalar_atom = scalar_atom  # the value of the trace of a word that is reduced and in least rotation
        self._letters: dict[Hashable, Letter] = {}
        self._reduced: dict[Word, dict[Word, Form]] = {}
        self._tracing: set[Word] = set()

    def forget(self) -> None:
        self._reduced.clear()

    def find(self, kind: str, data: Hashable) -> Letter | None:
        return self._letters.get((kind, data))

    def letter(self, kind: str, data: Hashable, tree: Expr, symmetric: bool = False, weight: int = 1) -> Letter:
        if (kind, data) not in self._letters:
            made = self._letters[kind, data] = Letter(2 * len(self._letters), tree, kind, data, weight)
            made.T = made if symmetric else Letter(made.index + 1, ops.Transpose(tree), kind, data, weight)
            made.T.T = made
            self._has_fusing |= kind in FUSING
        return self._letters[kind, data]

    def matrix(self, word: Word) -> Matrix:
        return Matrix(word[0].tree.rows, word[-1].tree.cols, self._reduce(word))

    def identity(self, size: Expr) -> Matrix:
        return Matrix(size, size, {(): self.algebra.one})

    def of_scalar(self, form: Form) -> Matrix:
        return Matrix(ONE, ONE, {(): form} if form else {})

    def scalar(self, matrix: Matrix) -> Form:
        assert matrix.rows is ONE and matrix.cols is ONE
        return matrix.terms.get((), self.algebra.zero)

    def product(self, *factors: Matrix) -> Matrix:
        left = factors[0]
        for right in factors[1:]:
            assert left.cols is right.rows
            self.algebra.ring.spend(10 * len(left.terms) * len(right.terms))
            pairs = ((u + v, a * b) for u, a in left.terms.items() for v, b in right.terms.items())
            left = self.reduced(left.rows, right.cols, pairs)
        return left

    def transpose(self, matrix: Matrix) -> Matrix:
        return self.reduced(matrix.cols, matrix.rows, ((transposed(word), c) for word, c in matrix.terms.items()))

    def reduced(self, rows: Expr, cols: Expr, terms: Iterable[tuple[Word, Form]]) -> Matrix:
        one = self.algebra.one
        parts = ((v, a if b is one else a * b) for u, a in terms for v, b in self._reduce(u).items())
        return collect(rows, cols, parts)

    def is_zero(self, matrix: Matrix) -> bool:
        return all(map(self.algebra.is_zero, matrix.terms.values()))

    def _rewritten(self, word: Word) -> list[tuple[Word, Form]] | None:
        """The word after one rule, if any applies."""
        for length in range(1, len(word) + 1) if self.rules else ():
            for start in range(len(word) - length + 1):
                if (side := word[start : start + length]) in self.rules:
                    return self._applied(side, word, start)
        for k in range(len(word) - 1) if self._has_fusing else ():
            for fusion in self.fusions:
                if (both := fusion(word[k], word[k + 1])) is not None:
                    return [(word[:k] + v + word[k + 2 :], c) for v, c in both.terms.items()]
        return None

    def is_reducible(self, word: Word, cyclic: bool) -> bool:
        turns = range(len(word) if cyclic else 1)
        return any(self._rewritten(word[k:] + word[:k]) is not None for k in turns)

    def _applied(self, side: Word, word: Word, start: int) -> list[tuple[Word, Form]]:
        return [(word[:start] + v + word[start + len(side) :], c) for v, c in self.rules[side].terms.items()]

    def _reduce(self, word: Word) -> dict[Word, Form]:
        if word not in self._reduced:
            self.algebra.ring.spend(len(word) ** 2)
            step = self._rewritten(word)
            step = self._without_scalar(word) if step is None else step
            self._reduced[word] = {word: self.algebra.one} if step is None else self.reduced(ONE, ONE, step).terms
        return self._reduced[word]

    def _without_scalar(self, word: Word) -> list[tuple[Word, Form]] | None:
        start = None
        for k, letter in enumerate(word):
            start = k if letter.tree.rows is ONE else start
            if start is not None and letter.tree.cols is ONE:
                return [(word[:start] + word[k + 1 :], self._trace(word[start : k + 1]))]
        return None

    def trace(self, matrix: Matrix) -> Form:
        parts = (c * (self._trace(word) if word else self._size(matrix.rows)) for word, c in matrix.terms.items())
        return sum(parts, self.algebra.zero)

    def _trace(self, word: Word) -> Form:
        """A trace is unchanged by rotation and by transposition, so a rule may apply to any such spelling."""
        spellings = [w[k:] + w[:k] for w in (word, transposed(word)) for k in range(len(word))]
        opened = [spelling for spelling in spellings if spelling[0].tree.rows is ONE]
        if opened and (word[0].tree.rows is not ONE or len(opened) > 2):
            return self.scalar(self.matrix(opened[0]))
        spellings = sorted(opened or spellings, key=rank)
        if spellings[0] not in self._tracing:
            self._tracing.add(spellings[0])
            try:
                for spelling in spellings:
                    if (step := self._rewritten(spelling)) is not None:
                        size = spelling[0].tree.rows
                        return self.trace(collect(size, size, step))
            finally:
                self._tracing.remove(spellings[0])
        return self._scalar_atom(spellings[0])

    def add_relation(self, zero: Matrix) -> None:
        """Make a rule of a matrix known to be zero, and of its transpose."""
        for flip in (False, True):
            terms = ((transposed(word) if flip else word, c) for word, c in zero.terms.items())
            relation = self.reduced(*((zero.cols, zero.rows) if flip else (zero.rows, zero.cols)), terms)
            rest = {word: c for word, c in relation.terms.items() if not self.algebra.is_zero(c)}
            lead = max(rest, key=rank, default=())
            if lead and not self.algebra.sign(rest[lead]) & NULL:
                factor = -self.algebra.inverse(rest.pop(lead))
                self.rules[lead] = Matrix(relation.rows, relation.cols, rest).scaled(factor)
                self._reduced.clear()

    def complete(self, search: Search) -> None:
        """Where two rules apply to one word, the difference of their results is a further relation. Shortest first."""
        pending: list[tuple[Word, Word, Word, int]] = []
        limit = len(self.rules) + MAX_NEW_RULES
        while len(self.rules) < limit:
            if self._examined < len(self.rules):
                pending = sorted(pending + self._new_overlaps(search), key=lambda overlap: -len(overlap[0]))
            if not pending:
                return
            word, first, second, start = pending.pop()
            terms = self._applied(first, word, 0) + [(v, -c) for v, c in self._applied(second, word, start)]
            self.add_relation(collect(word[0].tree.rows, word[-1].tree.cols, terms))

    def _new_overlaps(self, search: Search) -> list[tuple[Word, Word, Word, int]]:
        sides, found = dict(enumerate(self.rules)), []
        question = FindOverlaps(tuple(tuple(letter.index for letter in side) for side in self.rules), self._examined)
        self._examined = len(sides)
        for i, j, start in ask(search, question):
            first, second = sides.get(i, ()), sides.get(j, ())
            word = first + second[len(first) - start :]
            if not (second and 0 <= start < len(first) and word[start : start + len(second)] == second):
                raise Unproved("a certificate is wrong: two rules do not overlap")
            found.append((word, first, second, start))
        return found
