"""E, Var and Cov, by the laws of what is random; without laws, reduced by linearity to expectations of monomials."""

from __future__ import annotations

from derivant.kernel.attempt import Attempt
from derivant.kernel.expectation.moments import Moments
from derivant.kernel.matrix.words import Matrix, Word, rank, transposed, word_tree
from derivant.kernel.outcome import ANY, NONNEGATIVE, Unproved, within
from derivant.kernel.provisos import Provisos
from derivant.kernel.scalar.forms import Form, total
from derivant.kernel.scalar.linear import Varying, separate
from derivant.notation import Expr, ops
from derivant.notation.draws import depends_through_laws


def moment(attempt: Attempt, expr: Expr) -> Matrix:
    if not isinstance(expr, ops.Moment) or not expr.free.isdisjoint(attempt.facts.draws):
        return attempt.matrix(Moments(attempt, expr).worked(expr))
    if not isinstance(expr, ops.Expectation):
        return attempt.matrix(expr.by_means(ops.Expectation))
    matrix, words = attempt.matrix(expr.subject), attempt.words
    terms: list[tuple[Word, Form]] = []
    for word, coefficient in matrix.terms.items():
        parts = separate(coefficient, lambda atom: attempt.facts.is_random(atom.tree))
        if not any(attempt.facts.is_random(letter.tree) for letter in word):
            terms.append((word, total(coefficient.ring, (c * _of_scalar(attempt, p) for p, c in parts.items()))))
        elif any(attempt.facts.is_random(atom.tree) for atom in coefficient.atoms()):
            raise Unproved(f"{expr} multiplies a random matrix by a random scalar, for which the kernel has no rule")
        else:
            terms.append((_of_word(attempt, word), coefficient))
    return words.reduced(matrix.rows, matrix.cols, terms)


def with_moments_worked(attempt: Attempt, provisos: Provisos, expr: ops.Derivative) -> ops.Derivative:
    """A law may move with the variable, and then the derivative of an expectation is not that of its subject."""
    name, draws = expr.symbol.name, attempt.facts.draws
    if not expr.has(ops.Information, ops.Conditional) and not depends_through_laws(expr, name, draws.values()):
        return expr
    provisos.require_room(expr.symbol)  # the value must hold all around the point
    body = Moments(attempt, expr).worked(expr.body)
    if name in draws or depends_through_laws(body, name, draws.values()):
        raise Unproved(f"the laws in {expr} depend on {expr.symbol}")
    return ops.Derivative(body, expr.variable)


def _of_word(attempt: Attempt, word: Word) -> Word:
    """E[A*W*B] = A*E[W]*B, where W runs from the first random letter to the last."""
    places = [k for k, letter in enumerate(word) if attempt.facts.is_random(letter.tree)]
    core = word[places[0] : places[-1] + 1]
    least = min(core, transposed(core), key=rank)
    letter = attempt.words.letter(
        "E", least, ops.Expectation(word_tree(least)), symmetric=core == transposed(core), weight=2 * len(core) - 1
    )
    return (*word[: places[0]], letter if least == core else letter.T, *word[places[-1] + 1 :])


def _of_scalar(attempt: Attempt, part: Varying) -> Form:
    algebra, words, form = attempt.algebra, attempt.words, part.form
    if form.value is not None:
        return form
    atoms = part.atoms or []
    if len(atoms) in (1, 2) and all(atom.kind == "word" for atom in atoms):
        # A trace, or two 1x1 products, make one cycle. Cut it so that the random letters stand closest together.
        first, last = atoms[0].data, atoms[-1].data
        cycles = [first] if len(atoms) == 1 else [first + last, first + transposed(last)]
        if len(atoms) == 1 or all(not isinstance(atom.tree, ops.Trace) for atom in atoms):
            cuts = [
                _of_word(attempt, cycle[k:] + cycle[:k])
                for cycle in cycles
                for k in range(len(cycle))
                if _is_matrix(attempt, cycle[k:] + cycle[:k])
            ]
            if cuts:
                return words.trace(words.matrix(max(cuts, key=len)))
    sign = algebra.sign(form)
    return algebra.atom("E", form, lambda: ops.Expectation(form.tree()), sign if within(sign, NONNEGATIVE) else ANY)


def _is_matrix(attempt: Attempt, word: Word) -> bool:
    """Whether the random stretch of a word is a plain product of matrices, with no 1x1 product in it."""
    places = [k for k, letter in enumerate(word) if attempt.facts.is_random(letter.tree)]
    core = word[places[0] : places[-1] + 1]
    return word_tree(core).shape is not None and all(
        word_tree(core[j:k]).shape for k in range(len(core) + 1) for j in range(k)
    )
