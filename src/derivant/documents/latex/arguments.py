"""The arguments of an unknown function, which may be events, sets or lists."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from derivant.documents.latex import vocabulary as words
from derivant.documents.latex.brackets import solid, spell, split
from derivant.documents.latex.reading import unknown
from derivant.documents.latex.tokens import Token, leaves
from derivant.errors import NotationError
from derivant.notation import Expr
from derivant.notation.build import symbol

if TYPE_CHECKING:
    from derivant.documents.latex.formula import Reader

GIVEN = ("|", "\\mid", "\\lvert", "\\rvert", ";", "\\|")
# Events, sets and lists: they may stand in the argument of an unknown function, which then goes by its spelling.
_EVENT_MARKS = words.commands(
    "ldots cup cap bigcup bigcap setminus backslash emptyset varnothing wedge vee neg land lor"
)
_EVENT_MARKS += (
    *words.RELATIONS,
    *words.STATEMENTS,
    *words.ARITIES,
    *"+-/,;:|.!'",
    *words.commands("cdot , mid infty"),
)


def read_arguments(reader: Reader, tokens: Sequence[Token]) -> list[Expr]:
    found = []
    for part in split(tokens, ",") if solid(tokens) else ():
        marks = [token.text for token in part if token.text in words.RELATIONS]
        try:
            sides = [reader.read(side) for side in split(part, *words.RELATIONS)]
            found.append(unknown(" ".join(marks), *sides) if marks else sides[0])
        except NotationError:
            found.append(by_spelling(reader, part))
    return found


def by_spelling(reader: Reader, tokens: Sequence[Token]) -> Expr:
    """An unknown quantity that depends on every name in these tokens, and is told from others by its spelling."""
    for token in leaves(tokens):
        if not (token.kind or token.depth or token.text.isdigit() or token.text in _EVENT_MARKS):
            reader.fail(token)
    names = dict.fromkeys(token.text for token in leaves(tokens) if token.kind == "name")
    bound = reader.reading.bound
    subscripts = {part.text for token in leaves(tokens) if token.text == "_" for part in token.inner}
    stems = {first.text for first, after in pairwise(leaves(tokens)) if after.text == "_"}  # y_1 is not y
    return unknown(
        spell(solid(tokens)), *(symbol(name) for name in names if name in bound or name not in stems - subscripts)
    )
