"""Derivatives in normal form. A gradient G is read off the differential, df = tr(G.T*D)."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from derivant.errors import NotDerivedError
from derivant.kernel.attempt import Attempt
from derivant.kernel.matrix.words import Letter, Matrix, Word, transposed
from derivant.kernel.outcome import Unproved
from derivant.kernel.provisos import Provisos
from derivant.kernel.scalar.forms import Form
from derivant.kernel.scalar.rational import Atom
from derivant.notation import ONE, Expr, ops
from derivant.notation.build import symbol
from derivant.notation.ops import derivative, differential, fresh_name

_derivative = lru_cache(maxsize=1024)(derivative)  # the kernel repeats what the search has tried


def differentiate(attempt: Attempt, provisos: Provisos, expr: ops.Derivative) -> Matrix:
    body, variable = expr.body, expr.variable
    value = attempt.matrix(body)  # the formula itself must be defined
    if isinstance(variable, ops.Indexed):
        attempt.matrix(variable)
    if attempt.facts.is_random(variable) and body.has(ops.Moment):
        raise Unproved(f"an expectation is not a function of the random {variable}")
    if body.has(ops.Moment):
        attempt.axioms.add("differentiation under an expectation")
    with provisos.of_method():
        try:
            return _by_rules(attempt, body, variable)
        except NotDerivedError as error:
            # The normal form has no integrals or gradients left in it. It may stand in for the formula if the two
            # agree all around the point, which they need not where the variable is confined to a thin set.
            whole = expr.symbol
            if whole.cols is not ONE:
                raise Unproved(str(error)) from error
            provisos.require_room(whole)
            try:
                return _by_rules(attempt, value.tree(), variable)
            except NotDerivedError:
                raise Unproved(str(error)) from error


def _by_rules(attempt: Attempt, body: Expr, variable: Expr) -> Matrix:
    if variable.shape is None:
        return attempt.matrix(_derivative(body, variable))
    direction = symbol(fresh_name("the direction", body.free), variable.rows, variable.cols)
    change = attempt.matrix(differential(body, variable, direction))
    letter = attempt.words.letter("symbol", direction, direction)
    try:
        if body.shape:
            return _jacobian(attempt, change, letter)
        return _gradient(attempt, attempt.words.scalar(change), letter)
    except Unproved:
        if body.shape or not variable.is_vector:
            raise
    k = symbol(fresh_name("k", body.free))
    return attempt.matrix(ops.Vector(derivative(body, ops.Entry(variable, k)), k, 1, variable.rows))


def _jacobian(attempt: Attempt, change: Matrix, direction: Letter) -> Matrix:
    """J, from df = J*D. Where D stands inside a sum, row i is the gradient of entry i."""
    words, name = attempt.words, direction.tree.name
    found = Matrix(change.rows, direction.tree.rows, {})
    for word, coefficient in change.terms.items():
        moving = [letter for letter in word if name in letter.tree.free]
        if not moving:
            found += words.product(words.matrix(word), words.transpose(_gradient(attempt, coefficient, direction)))
        elif moving == [direction] and word[-1] is direction and not coefficient.mentions(name):
            found += words.reduced(found.rows, found.cols, [(word[:-1], coefficient)])
        else:
            term = Matrix(change.rows, ONE, {word: coefficient}).tree()
            over = attempt.ranges.bind(term, ONE, change.rows, discrete=True, name="i")
            row = words.transpose(_gradient(attempt, attempt.scalar(ops.Entry(term, over.variable)), direction))
            found += attempt.total(
                words.product(attempt.matrix(ops.unit_vector(over.variable, change.rows)), row), over
            )
    return found


def _gradient(attempt: Attempt, change: Form, direction: Letter) -> Matrix:
    """G, where `change` is linear in traces of words that hold the direction once, and in sums of such."""
    name, (rows, cols) = direction.tree.name, (direction.tree.rows, direction.tree.cols)
    terms: list[tuple[Word, Form]] = []
    for powers, rational in change.terms.items():
        remainder = rational
        for atom in rational.atoms:
            if name in atom.tree.free and atom.kind in ("word", "Sum"):
                slope = rational.coefficients(atom)[-1] / rational.denominator
                remainder = remainder - slope * rational.ring.variable(atom)
                terms += [(word, c * Form.of(slope, powers)) for word, c in _of_atom(attempt, atom, direction)]
        if remainder:
            raise Unproved("the differential is not linear in traces")
    if any(c.mentions(name) or any(name in letter.tree.free for letter in word) for word, c in terms):
        raise Unproved("the differential is not linear in traces")
    return attempt.words.reduced(rows, cols, terms)


def _of_atom(attempt: Attempt, atom: Atom, direction: Letter) -> Iterable[tuple[Word, Form]]:
    if atom.kind == "Sum":
        summand, over = atom.data
        return attempt.total(_gradient(attempt, summand, direction), over).terms.items()
    word = atom.data if direction in atom.data else transposed(atom.data)
    if direction not in word:
        raise Unproved("the direction is inside a letter, where no trace can reach it")
    at = word.index(direction)
    return [(transposed(word[at + 1 :] + word[:at]), attempt.algebra.one)]
