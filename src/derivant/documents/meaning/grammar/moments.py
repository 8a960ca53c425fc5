"""E, Var and Cov, in their many fonts."""

from __future__ import annotations

import re

from derivant.documents.meaning.grammar.arguments import GIVEN, read_arguments
from derivant.documents.meaning.grammar.cursor import Cursor
from derivant.documents.meaning.grammar.names import Name
from derivant.documents.meaning.reading import is_one_name, unknown
from derivant.documents.syntax import vocabulary as words
from derivant.documents.syntax.brackets import solid, spell, split
from derivant.documents.syntax.tokens import Token
from derivant.errors import NotationError
from derivant.notation import Expr, ops


def is_moment(reader: Cursor, name: Name, bracket: Token | None) -> bool:
    word = words.bare(name.stem)
    if name.label or name.primes or name.stem in reader.reading.lexicon.declared or "\\" in word:
        return False
    if name.stem.startswith("\\mathbb") or len(word) > 1:
        return bool(reader.peek()) and (word != "C" or bracket is not None)
    random = {part.name for part in reader.reading.lexicon.context.having(ops.IsRandom)}
    if bracket is None:
        is_before_name = word == "E" and bool(reader.peek()) and reader.next.kind == "name"
        return is_before_name and (name.stem == "\\mathrm{E}" or reader.peek() in random)
    if word == "C" or name.stem.startswith("\\mathcal"):
        return word == "E"
    if name.stem == "E" and bracket.text == "()" and not random and is_one_name(solid(bracket.inner)):
        return bool(re.match(r"[A-Z]|\\hat", spell(solid(bracket.inner))))  # E(w) is an error or an energy
    is_lone_letter = name.stem in ("E", "V", "\\mathbf{V}") and bracket.text == "()"
    return not is_lone_letter or (
        (bool(random) or name.text not in reader.reading.usage.alone)
        and (word == "E" or is_one_name(solid(bracket.inner)))
    )


def read_moment(reader: Cursor, op: type[ops.Moment], name: Name, bracket: Token | None) -> Expr:
    before, *given = split(bracket.inner, *GIVEN) if bracket else [[]]
    arguments = [reader.read(part) for part in split(before, ",")] if bracket else [reader.factor()]
    if op is ops.Covariance and len(arguments) == 1:
        op = ops.Variance
    if len(arguments) != op.arity:
        raise NotationError(f"cannot read `{name.text}` of {len(arguments)} arguments")
    # E(X - \mu)^2 is usually the mean of a square.
    is_sum = op is ops.Expectation and bracket and bracket.text == "()" and isinstance(arguments[0], ops.Add)
    if is_sum and reader.peek() == "^" and reader.reading.usual("power"):
        arguments = [reader.postfix(arguments[0])]
    value = _under(reader, op, arguments, name.lower, [token for part in given for token in part])
    return reader.raised(value, name.power) if name.power else value


def _under(
    reader: Cursor, op: type[ops.Moment], arguments: list[Expr], measure: list[Token], given: list[Token]
) -> Expr:
    """A moment under a named measure or a condition. While a chain has only one such, it is the plain moment."""
    random = {part.name for part in reader.reading.lexicon.context.having(ops.IsRandom)}
    averaged = {words.bare(name).lower() for argument in arguments for name in argument.free & random}
    if averaged and averaged <= {words.bare(spell(part)).lower() for part in split(measure, ",")}:
        measure = []  # E_{X,Y}[xy] only names what is averaged
    label = f"{spell(measure)}|{spell(solid(given))}"
    reader.reading.measures.add(label)
    if label == "|":
        return op(*arguments)
    if reader.reading.separate_measures:
        return unknown(f"{op.spelling}_{{{spell(measure)}}}", *arguments, given=read_arguments(reader, given))
    if given:
        reader.reading.doubts.append(f"a moment given {spell(solid(given))} is read as a plain one")
    return op(*arguments)


def angle_brackets(reader: Cursor, token: Token) -> Expr:
    """⟨x, y⟩ is an inner product, and ⟨f⟩ an expectation."""
    before, *given = split(token.inner, *GIVEN)
    parts = [reader.read(part) for part in split(before, ",")]
    if len(parts) == 2 and not given:
        return ops.Mul(ops.Transpose(parts[0]), parts[1])
    if len(parts) > 1 or given:
        reader.fail(token)
    return (
        _under(reader, ops.Expectation, parts, measure, [])
        if (measure := reader.scripts_below())
        else ops.Expectation(*parts)
    )
