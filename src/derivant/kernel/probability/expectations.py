"""E, Var and Cov, reduced by linearity to the expectations of monomials in what is random."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derivant.kernel.matrix.words import Matrix, Word, rank, transposed, word_tree
from derivant.kernel.outcome import ANY, NONNEGATIVE, Unproved, within
from derivant.kernel.scalar.forms import Form, total
from derivant.kernel.scalar.linear import Varying, separate
from derivant.notation import Expr, ops

if TYPE_CHECKING:
    from derivant.kernel.normaliser import Normaliser


def moment(normaliser: Normaliser, expr: Expr) -> Matrix:
    if not isinstance(expr, ops.Expectation):
        x, y = expr.args[0], expr.args[-1]
        product_of_means = ops.Mul(ops.Expectation(x), ops.Transpose(ops.Expectation(y)))
        return normaliser.matrix(ops.Add(ops.Expectation(ops.Mul(x, ops.Transpose(y))), ops.Neg(product_of_means)))
    matrix, words = normaliser.matrix(expr.subject), normaliser.matrices.words
    terms: list[tuple[Word, Form]] = []
    for word, coefficient in matrix.terms.items():
        parts = separate(coefficient, lambda atom: normaliser.facts.is_random(atom.tree))
        if not any(normaliser.facts.is_random(letter.tree) for letter in word):
            terms.append((word, total(coefficient.ring, (c * _of_scalar(normaliser, p) for p, c in parts.items()))))
        elif any(normaliser.facts.is_random(atom.tree) for atom in coefficient.atoms()):
            raise Unproved(f"{expr} multiplies a random matrix by a random scalar, for which the kernel has no rule")
        else:
            terms.append((_of_word(normaliser, word), coefficient))
    return words.reduced(matrix.rows, matrix.cols, terms)


def _of_word(normaliser: Normaliser, word: Word) -> Word:
    """E[A*W*B] = A*E[W]*B, where W runs from the first random letter to the last."""
    places = [k for k, letter in enumerate(word) if normaliser.facts.is_random(letter.tree)]
    core = word[places[0] : places[-1] + 1]
    least = min(core, transposed(core), key=rank)
    letter = normaliser.matrices.words.letter(
        "E", least, ops.Expectation(word_tree(least)), symmetric=core == transposed(core), weight=2 * len(core) - 1
    )
    return (*word[: places[0]], letter if least == core else letter.T, *word[places[-1] + 1 :])


def _of_scalar(normaliser: Normaliser, part: Varying) -> Form:
    algebra, words, form = normaliser.algebra, normaliser.matrices.words, part.form
    if form.value is not None:
        return form
    atoms = part.atoms or []
    if len(atoms) in (1, 2) and all(atom.kind == "word" for atom in atoms):
        # A trace, or two 1x1 products, make one cycle. Cut it so that the random letters stand closest together.
        first, last = atoms[0].data, atoms[-1].data
        cycles = [first] if len(atoms) == 1 else [first + last, first + transposed(last)]
        if len(atoms) == 1 or all(not isinstance(atom.tree, ops.Trace) for atom in atoms):
            cuts = [
                _of_word(normaliser, cycle[k:] + cycle[:k])
                for cycle in cycles
                for k in range(len(cycle))
                if _is_matrix(normaliser, cycle[k:] + cycle[:k])
            ]
            if cuts:
                return words.trace(words.matrix(max(cuts, key=len)))
    sign = algebra.sign(form)
    return algebra.atom("E", form, lambda: ops.Expectation(form.tree()), sign if within(sign, NONNEGATIVE) else ANY)


def _is_matrix(normaliser: Normaliser, word: Word) -> bool:
    """Whether the random stretch of a word is a plain product of matrices, with no 1x1 product in it."""
    places = [k for k, letter in enumerate(word) if normaliser.facts.is_random(letter.tree)]
    core = word[places[0] : places[-1] + 1]
    return word_tree(core).shape is not None and all(
        word_tree(core[j:k]).shape for k in range(len(core) + 1) for j in range(k)
    )
