"""The test for zero: by the normal form, and then in the ways that are too dear to be part of it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import product

from derivant.kernel.attempt import Attempt
from derivant.kernel.certificates import Range
from derivant.kernel.matrix.words import Matrix
from derivant.kernel.operators.entries import SUMS, is_short, short_axis
from derivant.kernel.operators.switches import settled
from derivant.kernel.outcome import Unproved
from derivant.kernel.scalar.forms import Form
from derivant.kernel.scalar.linear import separate
from derivant.kernel.scalar.rational import Atom
from derivant.notation import ONE, Expr, ops
from derivant.notation.rewrite import at

_MANY_SYMBOLS = 6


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


def regrouped(expr: Expr) -> Expr:
    """A long sum of fractions, with the terms in the same symbols side by side.

    They may then cancel before they are put over one denominator, whose size is exponential in their number.
    """
    if not isinstance(expr, ops.Add) or expr.shape or not expr.has(ops.Div) or len(expr.free) < _MANY_SYMBOLS:
        return expr
    groups: dict[frozenset[str], list[Expr]] = {}
    pending = [(term, False) for term in reversed(expr.terms)]
    while pending:
        match pending.pop():
            case ops.Add(terms), is_negated:
                pending += [(term, is_negated) for term in reversed(terms)]
            case ops.Neg(term), is_negated:
                pending.append((term, not is_negated))
            case term, is_negated:
                groups.setdefault(term.free, []).append(ops.Neg(term) if is_negated else term)
    return ops.Add(*(ops.Add(*terms) for terms in groups.values())) if len(groups) >= _MANY_SYMBOLS else expr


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
    ranges = dict.fromkeys(atom.data[1].domain for atom in form.atoms() if atom in fractions)
    for domain in ranges if len(fractions) > 1 else ():
        over = attempt.ranges.bind(form.tree(), domain.lower, domain.upper, discrete=True, name="k")
        whole, constant = _summand(attempt, form, over, lambda atom: atom.kind in ("Sum", "word"))
        length = attempt.scalar(over.upper - over.lower + 1)
        if attempt.ranges.is_nonempty(over) and attempt.algebra.is_zero(whole * length + constant):
            return attempt.algebra.zero
        summand, form = _summand(attempt, form, over, fractions.__contains__)
        if not attempt.algebra.is_zero(summand):
            form += attempt.words.scalar(attempt.total(attempt.words.of_scalar(summand), over))
    return form


def _summand(attempt: Attempt, form: Form, over: Range, is_wanted: Callable[[Atom], bool]) -> tuple[Form, Form]:
    """A term whose sum over the range is a part of the form; and the rest of the form."""
    terms = {atom: term for atom in form.atoms() if is_wanted(atom) and (term := _term(atom, over)) is not None}
    summand = attempt.algebra.zero
    for part, c in separate(form, terms.__contains__).items():
        if part.atoms and len(part.atoms) == 1:
            summand, form = summand + c * attempt.scalar(terms[part.atoms[0]]), form - c * part.form
    return summand, form


def _term(atom: Atom, over: Range) -> Expr | None:
    """For a sum over this range, or a product of matrices along an axis of this length."""
    if isinstance(tree := atom.tree, ops.Sum):
        return at(tree, over.variable) if (tree.lower, tree.upper) == (over.lower, over.upper) else None
    for k, letter in enumerate(word := atom.data) if over.lower is ONE and over.upper is not ONE else ():
        if letter.tree.rows is over.upper and "unit" not in (letter.kind, word[k - 1].kind):
            unit = ops.unit_vector(over.variable, over.upper)
            return ops.Mul(unit.T, *(each.tree for each in word[k:] + word[:k]), unit)
    return None


def _is_fraction(form: Form) -> bool:
    return not all(rational.is_polynomial for rational in form.terms.values())
