"""Matrix formulas to normal form: products, inverses and roots."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction

from derivant.kernel.attempt import Attempt
from derivant.kernel.certificates import FindInverse, ask
from derivant.kernel.matrix import blocks
from derivant.kernel.matrix.kronecker import Kronecker
from derivant.kernel.matrix.words import Letter, Matrix, rank
from derivant.kernel.operators.entries import Entries, is_short, short_axis
from derivant.kernel.operators.powers import Powers
from derivant.kernel.operators.pseudoinverses import pseudoinverse
from derivant.kernel.outcome import NEGATIVE, NULL, Unproved
from derivant.kernel.provisos import Provisos
from derivant.kernel.ranges import has_bound_variable
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, Expr, build, ops
from derivant.notation.ops import fresh_name, rational

MAX_POWER = 64


class Matrices:
    def __init__(self, attempt: Attempt, provisos: Provisos) -> None:
        self.attempt, self.algebra, self.words = attempt, attempt.algebra, attempt.words
        self.provisos, self.definiteness = provisos, provisos.definiteness
        self.kronecker, self.powers = Kronecker(self.words), Powers(attempt, provisos)
        self.entries = Entries(attempt, self.definiteness, self.kronecker)
        self.words.fusions.append(self._of_two_diagonals)
        self._inverses: dict[Expr, Matrix] = {}
        self._inverted: dict[Letter, Matrix] = {}  # for an inverse letter, what it inverts

    def of(self, expr: Expr) -> Matrix:
        """The normal form of a node that is not a scalar."""
        attempt, words = self.attempt, self.words
        self.entries.require_sizes(expr)
        if blocks.is_blocked(expr) and (cells := blocks.scalar_cells(expr)):
            terms = (
                self.entries.placed(cell, expr, i, j) for i, row in enumerate(cells, 1) for j, cell in enumerate(row, 1)
            )
            return sum(terms, Matrix(expr.rows, expr.cols, {}))
        match expr:
            case ops.Symbol() | ops.Let():
                symmetric = expr.rows is expr.cols and self.definiteness.is_symmetric(expr)
                return words.matrix((words.letter("symbol", expr, expr, symmetric),))
            case ops.Identity() if not isinstance(expr.rows, ops.AnySize):
                return words.identity(expr.rows)
            case ops.Zero():
                return Matrix(expr.rows, expr.cols, {})
            case ops.Ones():
                return words.matrix((words.letter("ones", expr.rows, expr),))
            case ops.Add():
                return sum(map(attempt.matrix, expr.terms[1:]), attempt.matrix(expr.terms[0]))
            case ops.Neg():
                return -attempt.matrix(expr.operand)
            case ops.Mul():
                return self.product(expr.factors)
            case ops.Div():
                return attempt.matrix(expr.top).scaled(attempt.scalar(ops.Div(1, expr.bottom)))
            case ops.Transpose():
                return words.transpose(attempt.matrix(expr.matrix))
            case ops.Inverse():
                return self.inverse(expr.matrix)
            case ops.Sqrt():
                return self._root(expr.argument)
            case ops.Pow(base, exponent):
                degree = attempt.scalar(exponent).value
                return self.powers.of(base, exponent) if degree is None else self._power(base, degree)
            case ops.Kron(left, right):
                return self.kronecker.product(attempt.matrix(left), attempt.matrix(right))
            case ops.Vec():
                return self.kronecker.vec(attempt.matrix(expr.matrix))
            case ops.ByEntries() | ops.Pinv() if (meaning := expr.meaning()) is not None:
                return attempt.matrix(meaning)
            case ops.Pinv():
                return pseudoinverse(attempt, self.definiteness, expr.matrix)
            case ops.Diag():
                attempt.matrix(expr.matrix)
                return self.entries.by_unit_vectors(expr)
            case ops.Vector():
                return self.entries.vector(expr)
        raise Unproved(f"the kernel has no rule for the matrix {expr}")

    def product(self, factors: tuple[Expr, ...]) -> Matrix:
        scale, matrix = self.algebra.one, self.words.identity(ONE)
        for factor in factors:
            if factor.shape is None:
                scale = scale * self.attempt.scalar(factor)
            elif matrix.rows is ONE and matrix.cols is ONE:
                scale, matrix = scale * self.words.scalar(matrix), self.attempt.matrix(factor)
            else:
                matrix = self.words.product(matrix, self.attempt.matrix(factor))
        return matrix.scaled(scale)

    def _power(self, base: Expr, exponent: Fraction) -> Matrix:
        if exponent.denominator > 2 or abs(exponent) > MAX_POWER:
            raise Unproved(f"a power of the matrix {base} must be a small multiple of 1/2")
        self.attempt.matrix(base)
        factor = ops.Sqrt(base) if exponent.denominator == 2 else base
        factor = ops.Inverse(factor) if exponent < 0 else factor
        factors = [self.attempt.matrix(factor) for _ in range(abs(exponent.numerator))]
        return self.words.product(self.words.identity(base.rows), *factors)

    def _relate(self, *zeros: Matrix) -> None:
        for zero in zeros:
            self.words.add_relation(zero)
        self.words.complete(self.attempt.search)

    def _root(self, expr: Expr) -> Matrix:
        attempt, words = self.attempt, self.words
        if isinstance(expr, ops.Inverse):
            return self.inverse(ops.Sqrt(expr.matrix))
        if not self.definiteness.of(expr):
            raise Unproved(f"{expr} has a square root only if it is positive semidefinite", ops.IsDefinite(expr))
        if isinstance(expr, ops.Diag) and (entries := self.diagonal(expr)):
            return attempt.matrix(ops.Diag(entries.with_body(ops.Sqrt(entries.body))))
        square = attempt.matrix(expr)
        new = not words.find("sqrt", square.key)
        word = (words.letter("sqrt", square.key, ops.Sqrt(expr), symmetric=True),)
        if new:
            self._relate(words.matrix(word + word) - square)
        return words.matrix(word)

    def square_factors(self, expr: Expr) -> list[Expr] | None:
        """Scalars and square matrices whose product this is, if it is written as such a product."""
        while isinstance(expr, ops.Let) and expr not in self.attempt.folded:
            expr = expr.definition
        match expr:
            case ops.Mul() if all(arg.rows is arg.cols for arg in expr.factors):
                return list(expr.factors)
            case ops.Div():
                return [expr.top, ops.Div(1, expr.bottom)]
            case ops.Neg():
                return [expr.operand, build.number(-1)]
            case ops.Pow() if (k := rational(expr.exponent)) and k.denominator <= 2 and abs(k) <= MAX_POWER:
                factor = ops.Sqrt(expr.base) if k.denominator == 2 else expr.base
                return [ops.Inverse(factor) if k < 0 else factor] * abs(k.numerator)
        return None

    def inverse(self, expr: Expr) -> Matrix:
        attempt, words = self.attempt, self.words
        if factors := self.square_factors(expr):
            return self.product(tuple(ops.Inverse(factor) for factor in reversed(factors)))
        if isinstance(expr, ops.Let) and expr not in attempt.folded:
            return self.inverse(expr.definition)
        matrix = attempt.matrix(expr)
        if isinstance(expr, ops.Inverse):
            return attempt.matrix(expr.matrix)
        match expr:
            case ops.Kron(left, right) if left.rows is left.cols and right.rows is right.cols:
                return attempt.matrix(ops.Kron(ops.Inverse(left), ops.Inverse(right)))
            case ops.Pow(base, exponent) if attempt.scalar(exponent).value is None:
                return attempt.matrix(ops.Pow(base, -exponent))
        if (entries := self.diagonal(expr)) is not None:
            found = attempt.matrix(ops.Diag(entries.with_body(ops.Div(1, entries.body))))
            if len(found.terms) == len(matrix.terms) == 1:  # as rules, they combine with those of other inverses
                self._relate(words.product(found, matrix) - words.identity(expr.rows))
            return found
        if is_short(expr.rows) and len(axis := short_axis(expr.rows)) <= 3 and attempt.spells_out():
            return attempt.matrix(ops.Inverse(build.block([[ops.Entry(expr, i, j) for j in axis] for i in axis])))
        if (known := self._inverses.get(expr)) is not None:
            return words.reduced(known.rows, known.cols, known.terms.items())
        if not matrix.terms:
            raise Unproved(f"{expr} is zero, so it has no inverse")
        if len(matrix.terms) == 1:
            [(word, coefficient)] = matrix.terms.items()
            if all(letter.tree.rows is letter.tree.cols for letter in word):
                inverses = [self._inverse_of_letter(letter) for letter in reversed(word)]
                return words.product(words.identity(expr.rows), *inverses).scaled(attempt.reciprocal(coefficient))
        self.provisos.require_invertible(expr)
        situation = attempt.situation(expr)
        proposed = ask(attempt.search, FindInverse(situation, matrix.term_trees()))
        if proposed is not None and proposed.shape == expr.shape and situation.covers(proposed):
            with suppress(Unproved), self.provisos.of_method():  # its denominator may not be seen to be nonzero
                found = attempt.matrix(proposed)
                if words.is_zero(words.product(matrix, found) - words.identity(expr.rows)):
                    return found
        scale, monic = self.monic(matrix)
        self._inverses[expr] = self._inverse_letter(monic, expr / scale.tree()).scaled(self.algebra.inverse(scale))
        return self._inverses[expr]

    def diagonal(self, expr: Expr) -> ops.Binder | None:
        """The entries of a matrix that is made of diagonal ones."""
        if isinstance(expr, ops.Diag):
            k = build.symbol(fresh_name("k", expr.free))
            return ops.Vector(ops.Entry(expr.matrix, k), k, 1, expr.rows)
        if {letter.kind for word in self.attempt.matrix(expr).terms for letter in word} != {"diag"}:
            return None
        k = build.symbol(fresh_name("k", expr.free))
        return ops.Vector(ops.Entry(expr, k, k), k, 1, expr.rows)

    def _of_two_diagonals(self, left: Letter, right: Letter) -> Matrix | None:
        """One diagonal matrix, unless they are each other's inverse, which is left to a rule."""
        if left.kind != "diag" or right.kind != "diag" or left.data[2] != right.data[2]:
            return None
        (first, core, over), second = left.data, right.data[0]
        if (first * second).value is not None:
            return None
        return self.attempt.total(Matrix(left.tree.rows, left.tree.rows, {core: first * second}), over)

    def monic(self, matrix: Matrix) -> tuple[Form, Matrix]:
        """A nonzero scalar, and the matrix divided by it: alike, up to sign, for all multiples of the matrix."""
        lead = matrix.terms[max(matrix.terms, key=rank)]
        if self.algebra.sign(lead) & NULL and not has_bound_variable(lead.tree()):
            self.attempt.reciprocal(lead)
        sign = self.algebra.sign(lead)
        scale = self.algebra.one if sign & NULL else -lead if sign == NEGATIVE else lead
        return scale, matrix.scaled(self.algebra.inverse(scale))

    def _inverse_of_letter(self, letter: Letter) -> Matrix:
        if letter.index % 2:
            return self.words.transpose(self._inverse_of_letter(letter.T))
        if letter in self._inverted:
            return self.words.product(self._inverted[letter], self.words.identity(letter.tree.rows))
        self.provisos.require_invertible(letter.tree)
        return self._inverse_letter(
            Matrix(letter.tree.rows, letter.tree.cols, {(letter,): self.algebra.one}), letter.tree
        )

    def _inverse_letter(self, matrix: Matrix, tree: Expr) -> Matrix:
        """The inverse of a matrix that has one, as a letter with its two relations."""
        words = self.words
        flipped = words.transpose(matrix)
        for sign in (self.algebra.one, -self.algebra.one):
            if found := words.find("inv", matrix.scaled(sign).key):
                return words.matrix((found,)).scaled(sign)
            if found := words.find("inv", flipped.scaled(sign).key):
                return words.matrix((found.T,)).scaled(sign)
        symmetric = words.is_zero(words.product(matrix, words.identity(matrix.rows)) - flipped)
        letter = words.letter("inv", matrix.key, ops.Inverse(tree), symmetric)
        self._inverted[letter] = matrix
        inverse, identity = words.matrix((letter,)), words.identity(matrix.rows)
        self._relate(words.product(inverse, matrix) - identity, words.product(matrix, inverse) - identity)
        return words.matrix((letter,))
