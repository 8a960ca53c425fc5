"""What is said beside the equations: conditions such as "for x > 0", and statements with ∼ and ∈."""

from __future__ import annotations

import re
from collections.abc import Sequence

from derivant.distributions.families import NORMAL
from derivant.documents.meaning.claims import read_sides
from derivant.documents.meaning.grammar.densities import law_of
from derivant.documents.meaning.grammar.formula import Reader
from derivant.documents.meaning.grammar.names import looks_like_matrix, read_name
from derivant.documents.meaning.guesses import stem_of
from derivant.documents.meaning.knowledge import Knowledge
from derivant.documents.meaning.reading import Reading, is_one_name
from derivant.documents.meaning.symbols import Lexicon
from derivant.documents.syntax.brackets import solid, spell, split
from derivant.documents.syntax.layout import Statement
from derivant.documents.syntax.tokens import Token
from derivant.documents.syntax.vocabulary import RELATIONS
from derivant.errors import DerivantError
from derivant.notation import ONE, ZERO, Expr, ops, symbols, walk
from derivant.notation.build import symbol

_MONOMIAL = (ops.Symbol, ops.Number, ops.Mul, ops.Div, ops.Pow, ops.Neg, ops.Sqrt)
_MOST_FACTS = 4  # kept for one name
_NUMBER_SETS = {"\\mathbb{R}": ops.REALS, "\\mathbb{Z}": ops.Integers(), "\\mathbb{N}": ops.Integers(ONE)}


def conditions_of(statement: Statement, lexicon: Lexicon) -> tuple[list[Expr], list[str]]:
    """The facts that a statement's remarks give, and a doubt for each remark that could not be used."""
    facts, doubts = [], []
    for remark in statement.remarks:
        if remark.role == "condition" and remark.marks and not _is_about_index(remark):
            try:
                found = _facts(remark, lexicon)
            except DerivantError:
                found = None
            facts += found or []
            doubts += [f"the remark `{spell(remark.tokens)[:40]}` was not used"] * (found is None)
    return facts, doubts


def _is_about_index(remark: Statement) -> bool:
    """Such as i = 1, ..., n, which every formula with an entry takes for granted."""
    return (remark.is_range or remark.marks[0].text == "\\in") and spell(solid(remark.sides[0])) in ("i", "j")


def _facts(remark: Statement, lexicon: Lexicon) -> list[Expr] | None:
    marks = [mark.text for mark in remark.marks]
    if marks == ["\\in"]:
        return _membership(remark.sides[0], remark.sides[1], lexicon)
    values = [side.value for side in read_sides(remark.sides, lexicon) if side.value is not None]
    if not marks or len(values) <= len(marks) or any(RELATIONS.get(mark) not in ops.RELATIONS for mark in marks):
        return None
    if marks == ["="] and remark.is_range:
        return [ops.IsInteger(values[0]), ops.AtLeast(*values)]
    return [
        ops.RELATIONS[RELATIONS[mark]](left, right)
        for left, mark, right in zip(values, marks, values[1:], strict=False)
    ]


def _membership(member: list[Token], region: list[Token], lexicon: Lexicon) -> list[Expr] | None:
    """x in a set of numbers or an interval."""
    reader, region = Reader((), Reading(lexicon)), solid(region)
    x = reader.read(member)
    if domain := _NUMBER_SETS.get(spell(region)):
        return list(domain.facts(x))
    if (
        len(region) != 1
        or region[0].text not in ("()", "[]", "(]", "[)")
        or len(ends := split(region[0].inner, ",")) != 2
    ):
        return None
    marks = (">" if region[0].text[0] == "(" else ">=", "<" if region[0].text[1] == ")" else "<=")
    limits = zip(marks, map(reader.read, ends), strict=True)
    return [ops.RELATIONS[mark](x, limit) for mark, limit in limits if not limit.has(ops.Infinity)]


def learn_from_statement(statement: Statement, values: Sequence[Expr], known: Knowledge) -> None:
    """`X ∼ Gam(a, b)` says that X is random and a and b are positive, and `x ∈ R^n` that x is no scalar."""
    points: dict[ops.Law, Expr] = {part.law: part.at for part in walk(*values) if isinstance(part, ops.Density)}
    laws = list(points)
    for left, mark, right in zip(statement.sides, statement.marks, statement.sides[1:], strict=False):
        left, right = solid(left), solid(right)
        if mark.text == "\\in" and is_one_name(left) and re.match(r"\\math(bb|bf)\{R\}\^[^+]", spell(right)):
            known.shaped.add(read_name(Reader(left, Reading(known.lexicon))).text)
        elif mark.text == "\\sim" and left and right and right[0].kind == "name":
            known.random.add(stem_of(symbol(left[0].text)))
            found = _law(right, known.lexicon)
            laws += found
            if len(left) == 1:  # X, whose values are written x
                points |= dict.fromkeys(found, symbol(left[0].text.lower() if len(left[0].text) == 1 else left[0].text))
    if not known.complete:
        for law in laws:
            _learn_from_law(law, points.get(law), known)


def _learn_from_law(law: ops.Law, x: Expr | None, known: Knowledge) -> None:
    """The symbols of a spread such as σ² or 1/(τλ) are taken as positive, and a lone matrix in it as a covariance."""
    spread = [part for part in symbols(law.parameters[-1]) if looks_like_matrix(part)]
    if law.family is NORMAL and spread:
        is_multiple = len(spread) == 1 and not law.parameters[-1].has(ops.Add, ops.Transpose, ops.Apply)
        known.covariances.update([spread[0].name] * is_multiple)
    elif not law.family.over_vectors and not any(part.shape for part in walk(law)):
        at = x if x is not None and isinstance(x, ops.Symbol) else symbol("")
        for fact in law.family.requirements(at, law.parameters):
            is_monomial = (
                isinstance(fact, ops.Greater)
                and fact.right is ZERO
                and all(isinstance(part, _MONOMIAL) for part in walk(fact.left))
                and _has_no_sign(fact.left)
            )
            for part in [ops.Greater(name, 0) for name in symbols(fact)] if is_monomial else [fact]:
                if "" not in part.free and isinstance(part.args[0], ops.Symbol) and not part.has(ops.Apply):
                    name = part.args[0].name
                    known.stated[name] = tuple(dict.fromkeys((*known.stated.get(name, ()), part)))[-_MOST_FACTS:]


def _has_no_sign(monomial: Expr) -> bool:
    return not any(
        isinstance(part, ops.Neg) for part in walk(monomial, enter=lambda part: not isinstance(part, ops.Pow))
    )


def _law(tokens: list[Token], lexicon: Lexicon) -> list[ops.Law]:
    reader = Reader(tokens, Reading(lexicon))
    try:
        name = read_name(reader)
        law = law_of(reader, name, symbol("x"), reader.take().inner if reader.peek() else ())
    except DerivantError:
        return []
    return [law] if isinstance(law, ops.Law) and not reader.peek() else []
