"""Sums that are matrix products. Over 1..n the unit vectors e sum to the vector of ones, and e*e.T to the identity."""

from __future__ import annotations

from derivant.kernel.matrix.words import Letter, Matrix, Word, Words, transposed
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


def opened(atom: Atom, unit: Letter) -> Word | None:
    """The row w for which this atom is w*unit."""
    if atom.kind != "word":
        return None
    word: Word = atom.data
    return word[:-1] if word[-1] is unit else transposed(word[1:]) if word[0] is unit.T else None
