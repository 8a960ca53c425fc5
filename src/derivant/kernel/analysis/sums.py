"""Finite sums and products of symbolic length."""

from __future__ import annotations

from derivant.kernel.analysis.integrals import Integrals
from derivant.kernel.attempt import Attempt
from derivant.kernel.certificates import Range
from derivant.kernel.matrix.words import Letter, Matrix, Word, transposed
from derivant.kernel.outcome import ANY, NONNEGATIVE, NULL, POSITIVE, Unproved, within
from derivant.kernel.scalar.forms import Form, total
from derivant.kernel.scalar.linear import Varying, separate
from derivant.kernel.scalar.rational import Atom
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import number, symbol
from derivant.notation.ops import fresh_name
from derivant.notation.rewrite import at, substitute

MAX_TERMS = 600  # a range of numbers up to this long is written out
MAX_PEELED = 4


class Sums:
    def __init__(self, attempt: Attempt, integrals: Integrals) -> None:
        self.attempt, self.algebra, self.integrals = attempt, attempt.algebra, integrals
        self._exchanging = False

    def written_out(self, expr: ops.Binder) -> Expr | None:
        """With a short range term by term, and otherwise with the terms outside 1..n taken out."""
        attempt, body, index, lower, upper = self.attempt, expr.body, expr.variable, expr.lower, expr.upper
        first, last = attempt.scalar(lower), attempt.scalar(upper)
        for limit in (lower, upper):
            attempt.require(ops.IsInteger(limit), f"the limit {limit} must be an integer", generic=False)
        join, empty = (ops.Add, ops.Zero(expr.rows, expr.cols)) if isinstance(expr, ops.Sum) else (ops.Mul, ONE)
        spans_a_vector = lower is ONE and any(
            isinstance(p, ops.Indexed) and upper in (p.whole.shape or ()) for p in walk(body)
        )
        if (gap := (last - first).value) is not None and gap < MAX_TERMS and not spans_a_vector:
            return join(empty, empty, *(at(expr, lower + k) for k in range(int(gap) + 1)))
        if not body.has(ops.Indexed, ops.Apply) or not within(self.algebra.sign(last - first), NONNEGATIVE):
            return None
        if first.value is not None and 1 - MAX_PEELED <= first.value < 1:
            return join(at(expr, lower), type(expr)(body, index, lower + 1, upper))
        if last.value is None and last.rational is not None and 0 < last.rational.offset() <= MAX_PEELED:
            return join(at(expr, upper), type(expr)(body, index, lower, (last - 1).tree()))
        return None

    def _bound(self, expr: ops.Binder) -> tuple[Expr, Range]:
        lower, upper = expr.lower, expr.upper
        length = ops.AtLeast(upper - lower + 1, 0)
        self.attempt.require(length, f"the range {lower}..{upper} may run backwards", generic=False)
        return self.attempt.ranges.open(expr)

    def sum(self, expr: ops.Binder) -> Matrix:
        body, over = self._bound(expr)
        matrix = self.attempt.matrix(body)
        if any(over.variable.name in letter.tree.free for word in matrix.terms for letter in word):
            raise Unproved(f"the kernel has no rule for the sum of matrices {expr}")
        terms = {word: self._of_form(coefficient, over) for word, coefficient in matrix.terms.items()}
        return Matrix(matrix.rows, matrix.cols, {word: value for word, value in terms.items() if value})

    def _of_form(self, form: Form, over: Range) -> Form:
        name = over.variable.name
        is_series = form.mentions(name) and not form.tree().has(ops.Entry)
        if is_series and (value := self.integrals.if_in_reach(form.tree(), over)) is not None:
            return value
        # Logarithms are set apart first, or log(v) + y/v would leave v*log(v) over the common denominator.
        pieces = [c * part.form for part, c in separate(form, lambda atom: atom.kind == "log").items()]
        parts = [pair for piece in pieces for pair in separate(piece, lambda atom: name in atom.tree.free).items()]
        return total(self.algebra.ring, (c * self._of_part(part, over) for part, c in parts))

    def _of_part(self, part: Varying, over: Range) -> Form:
        attempt, form, name = self.attempt, part.form, over.variable.name
        if not form.mentions(name):
            return form * attempt.scalar(over.upper - over.lower + 1)
        if (contracted := self._contracted(part, over)) is not None:
            return contracted
        tree = ops.Sum(form.tree(), over.variable, over.lower, over.upper)
        if attempt.ranges.bind(tree, over.lower, over.upper, discrete=True) != over:
            return attempt.scalar(tree)  # it is free of some outer index, whose name it can now take
        if not tree.has(ops.Entry, ops.Apply) and (value := self.integrals.if_in_reach(form.tree(), over)) is not None:
            return value
        sign = self.algebra.sign(form) | (0 if attempt.ranges.is_nonempty(over) else NULL)
        sign = sign if within(sign, NONNEGATIVE) or not sign & POSITIVE else ANY
        existed = self.algebra.find("Sum", (form, over))
        exchanged = None if existed else self._exchanged(part, over)
        if exchanged is not None and not self.algebra.find("Sum", (form, over)):
            return exchanged
        return self.algebra.atom(
            "Sum", (form, over), lambda: attempt.ranges.closed(ops.Sum, form.tree(), over), sign, form.is_integer
        )

    def _exchanged(self, part: Varying, over: Range) -> Form | None:
        """A double sum is kept in one order: by its ranges, and for equal ranges the order that was met first."""
        inner = next((atom for atom, degree in part.monomial if atom.kind == "Sum" and degree == 1), None)
        if inner is None or not isinstance(inner.tree, ops.Sum) or self._exchanging:
            return None
        lower, upper = inner.tree.lower, inner.tree.upper
        if over.variable.name in lower.free | upper.free:
            return None
        rest = (part.form * self.algebra.form_of(inner) ** -1).tree()
        k = symbol(fresh_name("k", rest.free | inner.tree.free | over.lower.free | over.upper.free))
        term = ops.Mul(rest, at(inner.tree, k))
        atoms_before, self._exchanging = len(self.algebra.ring.atoms), True
        try:
            other = self.attempt.scalar(ops.Sum(ops.Sum(term, over.variable, over.lower, over.upper), k, lower, upper))
        finally:
            self._exchanging = False
        is_older = all(atom.index < atoms_before for atom in other.atoms())
        if all(atom.kind != "Sum" for atom in other.atoms()):
            return other
        return other if (is_older if upper is over.upper else str(upper) < str(over.upper)) else None

    def _contracted(self, part: Varying, over: Range) -> Form | None:
        """Over 1..n the unit vectors e sum to the vector of ones, and e*e.T to the identity."""
        attempt, words = self.attempt, self.attempt.words
        if (atoms := part.atoms) and len(atoms) == 1 and atoms[0].kind == "delta":  # it is 1 for just one index
            index = attempt.scalar(over.variable)
            others = [side for side in atoms[0].data if not side.mentions(over.variable.name)]
            if index in atoms[0].data and others and others[0].is_integer:
                ends = (ops.AtLeast(others[0].tree(), over.lower), ops.AtMost(others[0].tree(), over.upper))
                return self.algebra.one if all(map(attempt.holds, ends)) else None
        unit = words.find("unit", (attempt.scalar(over.variable), over.upper))
        if unit is None or attempt.scalar(over.lower).value != 1:
            return None
        for atom, _ in part.monomial:  # delta(i, j) picks the term with i = j
            other = _opened(atom, unit) if isinstance(atom.tree, ops.Delta) else None
            if other and over.variable.name not in other[0].tree.free:
                return attempt.scalar(substitute(part.form.tree(), {over.variable.name: other[0].data[0].tree()}))
        rows = [_opened(atom, unit) for atom in part.atoms or ()]
        if len(rows) not in (1, 2) or not all(rows):
            return None
        first, last = rows[0] or (), rows[-1] or ()
        ones = words.letter("ones", over.upper, ops.Ones(over.upper))
        if len(rows) == 1 and first[0] is unit.T:
            word, closed = first[1:], True
        else:
            word, closed = first + (transposed(last) if len(rows) == 2 else (ones,)), False
        if any(over.variable.name in letter.tree.free for letter in word):
            return None
        return words.trace(words.matrix(word)) if closed else words.scalar(words.matrix(word))

    def product(self, expr: ops.Binder) -> Form:
        """Of positive factors it is the exponential of a sum."""
        attempt, algebra = self.attempt, self.algebra
        body, over = self._bound(expr)
        form = attempt.scalar(body)
        if not form.mentions(over.variable.name):
            return attempt.scalar(ops.Pow(form.tree(), over.upper - over.lower + number(1)))
        if (polynomial := form.rational) is not None:
            content, factors = polynomial.factors()
            is_signed = body.has(ops.Indexed) and attempt.sign(body) == POSITIVE
            if not is_signed and (content != 1 or [k for _, k in factors] != [1]):  # factor by factor
                parts = [(number(content), 1), *((Form.of(factor).tree(), k) for factor, k in factors)]
                products = (ops.Pow(ops.Product(part, over.variable, over.lower, over.upper), k) for part, k in parts)
                return attempt.scalar(ops.Mul(*products))
            start = substitute(form.tree(), {over.variable.name: over.lower})
            if (
                not (form - attempt.scalar(over.variable)).mentions(over.variable.name)
                and attempt.sign(start) == POSITIVE
            ):
                return attempt.scalar(ops.Gamma(start + over.upper - over.lower + 1) / ops.Gamma(start))
        if attempt.sign(body) == POSITIVE:
            return algebra.exp(self._of_form(algebra.log(form), over))
        return algebra.atom("Product", (form, over), lambda: attempt.ranges.closed(ops.Product, form.tree(), over))


def _opened(atom: Atom, unit: Letter) -> Word | None:
    """The row w for which this atom is w*unit."""
    if atom.kind != "word":
        return None
    word: Word = atom.data
    return word[:-1] if word[-1] is unit else transposed(word[1:]) if word[0] is unit.T else None
