"""Sums that are matrix products. Over 1..n the unit vectors e sum to the vector of ones, and e*e.T to the identity."""

from __future__ import annotations

from itertools import combinations

from derivant.kernel.certificates import Range
from derivant.kernel.matrix.words import Letter, Matrix, Word, Words, transposed
from derivant.kernel.scalar.forms import Form
from derivant.kernel.scalar.linear import Varying
from derivant.kernel.scalar.rational import Atom
from derivant.notation import ops


def contracted(words: Words, part: Varying, core: Word, unit: Letter, index: str) -> Matrix | None:
    """The sum of part*core over the index of this unit vector, if the index occurs only in one or two such vectors."""
    if (atoms := part.atoms) is None:
        return None
    rows = [row for atom in atoms if (row := opened(atom, unit))]
    ones = words.letter("ones", unit.tree.rows, ops.Ones(unit.tree.rows))
    if len(rows) < len(atoms) or len(rows) + len(core) > 2:
        return None
    if core == (unit, unit.T):
        return words.identity(unit.tree.rows)
    is_closed = not core and len(rows) == 1 and rows[0][0] is unit.T
    if core in ((unit,), (unit.T,)):
        word = transposed(rows[0]) if rows else (ones,)
        word = word if core[0] is unit else transposed(word)
    elif core:
        return None
    else:
        word = rows[0][1:] if is_closed else rows[0] + (transposed(rows[1]) if rows[1:] else (ones,))
    if any(index in letter.tree.free for letter in word):
        return None
    return words.of_scalar(words.trace(words.matrix(word))) if is_closed else words.matrix(word)


def weighted(words: Words, part: Varying, core: Word, unit: Letter, over: Range) -> Matrix | None:
    """The sum of c*(u*e)*(v*e) as u*diag(c)*v.T, where a rule about that diagonal matrix then applies."""
    if not any(letter.kind == "diag" for side in words.rules for letter in side) or core not in (
        (),
        (unit,),
        (unit.T,),
    ):
        return None
    rows = [(atom, row) for atom, degree in part.monomial if (row := opened(atom, unit)) for _ in range(min(degree, 2))]
    closed = [[each] for each in rows if each[1][0] is unit.T and not core]
    for chosen in (*closed, *combinations(rows, 2 - len(core))):
        weight = part.form * Form.of(words.algebra.ring.monomial(tuple((atom, 1) for atom, _ in chosen))) ** -1
        if (diagonal := words.find("diag", (weight, (unit, unit.T), over))) is None:
            continue
        is_closed = len(chosen) + len(core) == 1
        word = (*chosen[0][1][is_closed:], diagonal, *(transposed(chosen[1][1]) if chosen[1:] else ()))
        if not any(over.variable.name in letter.tree.free for letter in word) and words.is_reducible(word, not core):
            if is_closed:
                return words.of_scalar(words.trace(words.matrix(word)))
            return words.matrix(transposed(word) if core == (unit,) else word)
    return None


def opened(atom: Atom, unit: Letter) -> Word | None:
    """The row w for which this atom is w*unit."""
    if atom.kind != "word":
        return None
    word: Word = atom.data
    return word[:-1] if word[-1] is unit else transposed(word[1:]) if word[0] is unit.T else None
