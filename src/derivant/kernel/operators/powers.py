"""Powers of a matrix whose exponent is an integer, but not a numeral."""

from __future__ import annotations

from contextlib import nullcontext

from derivant.kernel.attempt import Attempt
from derivant.kernel.matrix.words import Letter, Matrix
from derivant.kernel.outcome import NEGATIVE, NONNEGATIVE, Unproved, within
from derivant.kernel.provisos import Provisos
from derivant.kernel.scalar.forms import Form
from derivant.notation import Expr, ops


class Powers:
    def __init__(self, attempt: Attempt, provisos: Provisos) -> None:
        self.attempt, self.words, self.provisos = attempt, attempt.words, provisos
        self.words.fusions.append(self._fused)

    def of(self, base: Expr, exponent: Expr) -> Matrix:
        attempt, matrix, degree = self.attempt, self.attempt.matrix(base), self.attempt.scalar(exponent)
        if not degree.is_integer:
            raise Unproved(f"a power of the matrix {base} must be whole, or a small multiple of 1/2")
        if not within(sign := attempt.sign(exponent), NONNEGATIVE):
            with nullcontext() if sign == NEGATIVE else self.provisos.of_method():  # A**2 needs no inverse
                attempt.matrix(ops.Inverse(base))
        if len(matrix.terms) == 1 and len(word := next(iter(matrix.terms))) <= 1:
            scale = attempt.scalar(ops.Pow(matrix.terms[word].tree(), exponent))
            if not word:
                return self.words.identity(base.rows).scaled(scale)
            letter, own = self._as_power(word[0])
            return self._power(letter, own * degree).scaled(scale)
        symmetric = self.words.is_zero(matrix - self.words.transpose(matrix))
        return self.words.matrix(
            (self.words.letter("raised", (matrix.key, degree), ops.Pow(base, exponent), symmetric),)
        )

    def _as_power(self, letter: Letter) -> tuple[Letter, Form]:
        one = self.attempt.algebra.one
        if letter.kind == "power":
            base, degree = letter.data
        elif letter.kind == "inv" and len(terms := dict(letter.data[1])) == 1 and one in terms.values():
            [word] = terms
            if len(word) != 1:
                return letter, one
            base, own = self._as_power(word[0])
            degree = -own
        else:
            return letter, one
        return base.T if letter.index % 2 else base, degree

    def _power(self, letter: Letter, degree: Form) -> Matrix:
        """The letter has an inverse wherever the degree is negative."""
        if degree.value is not None:
            return self.attempt.matrix(ops.Pow(letter.tree, degree.tree()))
        base = letter.T if letter.index % 2 else letter
        power = self.words.letter("power", (base, degree), ops.Pow(base.tree, degree.tree()), base is base.T)
        return self.words.matrix((power if base is letter else power.T,))

    def _fused(self, left: Letter, right: Letter) -> Matrix | None:
        if "power" not in (left.kind, right.kind):
            return None
        (base, j), (other, k) = self._as_power(left), self._as_power(right)
        return self._power(base, j + k) if base is other else None
