"""The test for zero: by the normal form, and then in the ways that are too dear to be part of it."""

from __future__ import annotations

from contextlib import suppress
from itertools import product

from derivant.kernel.attempt import Attempt
from derivant.kernel.matrix.words import Matrix
from derivant.kernel.operators.matrices import SUMS, is_short, short_axis
from derivant.kernel.operators.switches import settled
from derivant.kernel.outcome import Unproved
from derivant.kernel.scalar.forms import Form
from derivant.kernel.scalar.linear import separate
from derivant.notation import ONE, Expr, ops
from derivant.notation.rewrite import at


def is_zero(attempt: Attempt, matrix: Matrix) -> bool:
    if _vanishes(attempt, matrix):
        return True
    with suppress(Unproved), attempt.tentatively():
        matrix = settled(attempt, matrix)
        if matrix.rows is ONE and matrix.cols is ONE:
            merged = attempt.words.of_scalar(_under_one_sum(attempt, attempt.words.scalar(matrix)))
            return _vanishes(attempt, merged)
        return _vanishes(attempt, matrix) or _has_no_entry(attempt, matrix)
    return False


def _vanishes(attempt: Attempt, matrix: Matrix) -> bool:
    return all(attempt.algebra.is_zero(attempt.special.reduce_squares(form)) for form in matrix.terms.values())


def _has_no_entry(attempt: Attempt, matrix: Matrix) -> bool:
    """Unlike words may have the same entries, as diag(a)*b and diag(b)*a do."""
    sizes = [size for word in matrix.terms for letter in word for size in letter.tree.axes] or [matrix.rows]
    if any(map(is_short, sizes)) and attempt.spells_out():
        tree = matrix.tree()
        if all(map(is_short, tree.axes)):
            return all(attempt.is_zero(ops.Entry(tree, *place)) for place in product(*map(short_axis, tree.axes)))
    elif not any(letter.kind in (*SUMS, "unit") for word in matrix.terms for letter in word) and not any(
        atom.kind == "Sum" for form in matrix.terms.values() for atom in form.atoms()
    ):
        return False
    return attempt.is_zero(attempt.ranges.any_entry(matrix.tree()))


def _under_one_sum(attempt: Attempt, form: Form) -> Form:
    """Sums of fractions over one range are added term by term, so that their denominators may cancel."""
    fractions = {atom for atom in form.atoms() if atom.kind == "Sum" and _is_fraction(atom.data[0])}
    summands: dict[tuple[Expr, Expr], list[tuple[Form, ops.Binder]]] = {}
    for part, c in separate(form, fractions.__contains__).items() if len(fractions) > 1 else ():
        if part.atoms and len(part.atoms) == 1 and isinstance(tree := part.atoms[0].tree, ops.Sum):
            summands.setdefault((tree.lower, tree.upper), []).append((c, tree))
            form -= c * part.form
    for (lower, upper), terms in summands.items():
        scope = ops.Add(0, *(c.tree() * tree for c, tree in terms))
        over = attempt.ranges.bind(scope, lower, upper, discrete=True, name="k")
        summand = sum((c * attempt.scalar(at(tree, over.variable)) for c, tree in terms), attempt.algebra.zero)
        if not attempt.algebra.is_zero(summand):
            form += attempt.words.scalar(attempt.total(attempt.words.of_scalar(summand), over))
    return form


def _is_fraction(form: Form) -> bool:
    return not all(rational.is_polynomial for rational in form.terms.values())
