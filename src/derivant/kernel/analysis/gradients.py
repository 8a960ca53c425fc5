"""Derivatives in normal form. A gradient G is read off the differential, df = tr(G.T*D)."""

from __future__ import annotations

from functools import lru_cache

from derivant.errors import NotDerivedError
from derivant.kernel.attempt import Attempt
from derivant.kernel.matrix.words import Letter, Matrix, Word, transposed
from derivant.kernel.outcome import Unproved
from derivant.kernel.provisos import Provisos
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, Expr, ops
from derivant.notation.build import symbol
from derivant.notation.ops import derivative, differential, fresh_name

_derivative = lru_cache(maxsize=1024)(derivative)  # the kernel repeats what the search has tried


def differentiate(attempt: Attempt, provisos: Provisos, expr: ops.Derivative) -> Matrix:
    body, variable = expr.body, expr.variable
    value = attempt.matrix(body)  # the formula itself must be defined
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
    words = attempt.words
    letter = words.letter("symbol", direction, direction)
    try:
        if body.shape is None:
            return words.reduced(variable.rows, variable.cols, _gradient(words.scalar(change), letter))
        terms: list[tuple[Word, Form]] = []
        for word, coefficient in change.terms.items():  # the Jacobian J, from df = J*D
            if word[-1] is letter and not coefficient.mentions(direction.name):
                terms.append((word[:-1], coefficient))
            else:
                terms += [(word + transposed(column), c) for column, c in _gradient(coefficient, letter)]
        if any(direction.name in other.tree.free for word, _ in terms for other in word):
            raise Unproved(f"the derivative of {body} is not a product of matrices")
        return words.reduced(body.rows, variable.rows, terms)
    except Unproved:
        if body.shape or not variable.is_vector:
            raise
    k = symbol(fresh_name("k", body.free))
    return attempt.matrix(ops.Vector(derivative(body, ops.Entry(variable, k)), k, 1, variable.rows))


def _gradient(change: Form, direction: Letter) -> list[tuple[Word, Form]]:
    """The terms of G, where `change` is linear in traces of words that hold the direction once."""
    name, terms = direction.tree.name, []
    for powers, rational in change.terms.items():
        remainder = rational
        for atom in rational.atoms:
            if name in atom.tree.free and atom.kind == "word":
                word = atom.data if direction in atom.data else transposed(atom.data)
                if direction not in word:
                    raise Unproved("the direction is inside a letter, where no trace can reach it")
                at = word.index(direction)
                rest, slope = word[at + 1 :] + word[:at], rational.coefficients(atom)[-1] / rational.denominator
                remainder = remainder - slope * rational.ring.variable(atom)
                terms.append((transposed(rest), Form.of(slope, powers)))
        if remainder:
            raise Unproved("the differential is not linear in traces")
    if any(c.mentions(name) or any(name in letter.tree.free for letter in word) for word, c in terms):
        raise Unproved("the differential is not linear in traces")
    return terms
