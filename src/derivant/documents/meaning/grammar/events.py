"""The probability of a union, a complement or a difference, written in those of intersections.

An event's indicator is a polynomial in those of its atoms, with each to the first power, and a probability is its mean.
So two formulas are equal by the laws of probability just when they are equal as written here.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce

from derivant.documents.meaning.grammar.arguments import GIVEN, read_arguments
from derivant.documents.meaning.grammar.cursor import Cursor
from derivant.documents.meaning.reading import unknown
from derivant.documents.syntax.brackets import SET, solid, spell, split
from derivant.documents.syntax.tokens import Token, leaves
from derivant.documents.syntax.vocabulary import bare
from derivant.errors import NotationError
from derivant.notation import ONE, Expr, ops
from derivant.notation.build import plus

Indicator = Counter[frozenset[Expr]]  # the coefficient of each intersection
_UNIONS, _MEETS, _LESS = ("\\cup", "\\vee", "or"), ("\\cap", "\\wedge", "and", ","), ("\\setminus", "\\backslash")
_SURE: Indicator = Counter({frozenset(): 1})
_MOST_TERMS = 64


def read_probability(reader: Cursor, name: str, bracket: Token) -> Expr | None:
    """None unless the bracket has an operation on events."""
    own, *given = split(bracket.inner, *GIVEN)
    if bare(name) not in ("P", "Pr") or any(token.text == "\\ldots" for token in leaves(bracket.inner)):
        return None
    events = _Events(reader)
    event, condition = events.of(own), reduce(_meet, map(events.of, given), _SURE)
    if not events.is_compound:
        return None
    reader.reading.written_out += events.is_compound
    if len(condition) == 1 and set(condition.values()) == {1}:
        return _mean(name, event, *condition)
    return ops.Div(_mean(name, _meet(event, condition)), _mean(name, condition))


class _Events:
    def __init__(self, reader: Cursor) -> None:
        self._reader = reader
        self.is_compound = 0  # how many operations were met

    def of(self, tokens: Sequence[Token]) -> Indicator:
        tokens = [
            token._replace(text=word) if (word := bare(token.text).strip()) in ("and", "or", "not") else token
            for token in solid(tokens)
        ]
        if len(parts := split(tokens, ",")) > 1:
            return reduce(_meet, map(self.of, parts))
        self.is_compound += 1
        if len(parts := split(tokens, *_UNIONS)) > 1:
            if any(token.text in (*_MEETS, *_LESS) for token in tokens):
                raise NotationError(f"cannot tell which operation comes first in `{spell(tokens)[:40]}`")
            return _other(reduce(_meet, (_other(self.of(part)) for part in parts)))
        if len(parts := split(tokens, *_LESS)) > 1:
            return reduce(_meet, (_other(self.of(part)) for part in parts[1:]), self.of(parts[0]))
        if len(parts := split(tokens, *_MEETS)) > 1:
            return reduce(_meet, map(self.of, parts))
        if spell(tokens) in ("\\Omega", "\\emptyset", "\\varnothing"):
            return _SURE if spell(tokens) == "\\Omega" else Counter()
        if (inner := self._complemented(tokens)) is not None:
            return _other(self.of(inner))
        self.is_compound -= 1
        if len(tokens) == 1 and tokens[0].text in ("()", "[]", "{}", SET):
            return self.of(tokens[0].inner)
        return Counter({frozenset(read_arguments(self._reader, tokens)): 1})

    def _complemented(self, tokens: list[Token]) -> Sequence[Token] | None:
        if tokens[1:] and tokens[0].text in ("\\neg", "not"):
            return tokens[1:]
        is_event = bool(tokens) and (bool(tokens[0].inner) or tokens[0].text.isupper())
        if is_event and tokens[-1].text == "^" and bare(spell(tokens[-1].inner)) in ("c", "C", "complement"):
            return tokens[:-1]
        if tokens and (barred := re.fullmatch(r"\\bar\{([A-H])\}", tokens[0].text)):  # but X̄ is a mean
            return [tokens[0]._replace(text=barred[1]), *tokens[1:]]
        return None


def _other(event: Indicator) -> Indicator:
    complement = Counter(_SURE)
    complement.subtract(event)
    return Counter({atoms: count for atoms, count in complement.items() if count})


def _meet(first: Indicator, second: Indicator) -> Indicator:
    if len(first) * len(second) > _MOST_TERMS:
        raise NotationError("it joins too many events")
    product: Indicator = Counter()
    for atoms, count in first.items():
        for others, factor in second.items():
            product[atoms | others] += count * factor
    return Counter({atoms: count for atoms, count in product.items() if count})


def _mean(name: str, event: Indicator, given: frozenset[Expr] = frozenset()) -> Expr:
    def term(atoms: frozenset[Expr], count: int) -> Expr:
        value = unknown(name, *sorted(atoms - given, key=str), given=sorted(given, key=str)) if atoms - given else ONE
        return -(-count * value) if count < 0 else count * value

    return plus(*(term(*item) for item in sorted(event.items(), key=lambda item: len(item[0]))))
