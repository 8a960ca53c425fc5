"""The text of a `% derivant:` comment: the declarations of the text notation, with LaTeX for the names."""

from __future__ import annotations

import re
from collections.abc import Sequence

from derivant.documents.claims import read_sides
from derivant.documents.definitions import Definition
from derivant.documents.knowledge import Knowledge
from derivant.documents.latex.brackets import solid, spell, split
from derivant.documents.latex.formula import Reader
from derivant.documents.latex.grouping import group
from derivant.documents.latex.macros import Macros
from derivant.documents.latex.names import read_name
from derivant.documents.latex.reading import Lexicon, Reading
from derivant.documents.latex.tokens import Source, Token, tokenize
from derivant.documents.latex.vocabulary import GREEK, RELATIONS
from derivant.errors import DerivantError, NotationError
from derivant.notation import ONE, Expr, ops, symbols
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.declarations import QUALITIES, declare, define, entrywise
from derivant.notation.rewrite import substitute
from derivant.notation.ties import shared_size, with_equal_dimensions
from derivant.proving.decide import check_consistent

_QUALITY = re.compile(rf"({'|'.join(QUALITIES).replace(' ', '[ -]')})\s+", re.IGNORECASE)
_PLATE = re.compile(r"(.*)\sfor\s(.+?)\sin\s(.+?)\.\.(.+)")
_GREEK_WORD = re.compile(rf"(?<![\\A-Za-z{{])({'|'.join(letter[1:] for letter in GREEK)})(?![A-Za-z])")
_UNKNOWN = f"unknown declaration (use {', '.join(QUALITIES)}, let, varying, skip, reset, or a relation such as `n > p`)"
_TEXT_NOTATION = {"$": "", "!=": "\\ne ", "==": "=", ".T": "^T ", "**": "^", "@": " "}
MAX_LENGTH = 20_000


class Directive:
    """One comment. `skip` and `reset` are for its caller to obey."""

    def __init__(self, comment: Token, macros: Macros) -> None:
        self._comment, self._macros = comment, macros
        self.word, _, self._rest = " ".join(comment.text.split()).partition(" ")
        self.word = self.word.lower().rstrip(":,.;")

    def apply(self, known: Knowledge) -> None:
        try:
            if len(self._comment.text) > MAX_LENGTH:
                raise NotationError(f"a declaration may have {MAX_LENGTH} characters at most")
            if self.word == "varying":
                parts = split(self._tokens(self._rest), ",") if self._rest else []
                known.varying.append((self._comment, tuple(self._formula(part, known.lexicon) for part in parts)))
                return
            before = set(known.lexicon.context.facts)
            self._declare(known)
            new = [fact for fact in known.lexicon.context.facts if fact not in before]
            if not any(fact.has(ops.Apply) for fact in new):
                check_consistent(known.lexicon.context.about(*new))
            known.complete = True
            known.lexicon.declared |= set(known.lexicon.context.names)
        except DerivantError as error:
            hint = "; `derivant: reset` forgets earlier declarations" * bool(re.search("already|also be", str(error)))
            raise type(error)(f"{self._comment.place}: {error}, in `{self._comment.text[:80]}`{hint}") from None

    def _declare(self, known: Knowledge) -> None:
        lexicon = known.lexicon
        text, qualities = " ".join(self._comment.text.split()), []
        while found := _QUALITY.match(text):
            qualities.append(found[1].lower().replace("-", " "))
            text = text[found.end() :]
        if qualities:
            self._qualify(lexicon, qualities, text)
        elif self.word == "let":
            self._define(known)
        else:
            plate = _PLATE.fullmatch(text)
            waiting: list[list[Token]] = []  # as the a of `a, b > 0`
            for part in split(self._tokens(plate[1] if plate else text), ","):
                if (start := next((k for k, token in enumerate(part) if token.text in RELATIONS), None)) is None:
                    waiting.append(part)
                    continue
                for subject in (*waiting, part[:start]):
                    self._relate(lexicon, [*subject, *part[start:]], plate)
                waiting = []
            if waiting:
                raise NotationError(_UNKNOWN)

    def _define(self, known: Knowledge) -> None:
        """`let M = ...`, `let s^2 = ...` or `let f(x) = ...`."""
        lexicon, (head, *rest) = known.lexicon, split(self._tokens(self._rest), "=", ":=")
        if len(rest) != 1:
            raise NotationError("a definition is written `let name = formula`")
        value = self._formula(rest[0], lexicon)
        if head and head[-1].text == "()" and isinstance((label := self._formula(head, lexicon)), ops.Apply):
            lexicon.functions.add(label.function)
            known.definitions.add(Definition(label, value, self._comment.line))
            return
        name = _name(head, lexicon)
        is_square = bool(read_name(Reader(head, Reading(lexicon))).power)
        lexicon.context = define(lexicon.context, name, ops.Sqrt(value) if is_square else value)
        lexicon.defined.pop(name, None)

    def _qualify(self, lexicon: Lexicon, qualities: list[str], text: str) -> None:
        plate = _PLATE.fullmatch(text)
        listed, _, shape = (plate[1] if plate else text).partition(":")
        spelled = re.split(r"\s+x\s+|\\times\b|×|(?<=\d)x(?=\d)", shape.strip()) if shape else []
        sizes = [self._formula(self._tokens(size), lexicon) for size in spelled]
        for part in split(self._tokens(listed), ","):
            if plate:
                name = self._stack(lexicon, qualities, part, sizes, plate)
            else:
                name = _name(part, lexicon)
                lexicon.context = declare(lexicon.context, qualities, name, sizes)
            lexicon.declared |= {name}.union(*(size.free for size in sizes))
            lexicon.defined.pop(name, None)

    def _stack(
        self, lexicon: Lexicon, qualities: list[str], member: list[Token], sizes: list[Expr], plate: re.Match[str]
    ) -> str:
        """`vector x_i : p for i in 1..n`, with its index below or in square brackets. Returns the stack's name."""
        index = symbol(_name(self._tokens(plate[2]), lexicon))
        lower, upper = (self._formula(self._tokens(plate[k]), lexicon) for k in (3, 4))
        *stem, script = solid(member) or [self._comment]
        if lower is not ONE or script.text not in ("_", "[]") or spell(solid(script.inner)) != index.name:
            raise NotationError(f"write the members as in `vector x_{index} : p for {index} in 1..n`")
        name, upper = _name(stem, lexicon), shared_size(upper, lexicon.context)
        own = declare(Context(), qualities, name, [shared_size(size, lexicon.context) for size in sizes])
        whole = symbol(name, upper, *(one := own.lookup(name)).axes[:1])
        whole = ops.Symbol(upper, *one.axes, data=name) if len(one.axes) > 1 else whole
        if lexicon.context.names.get(name, whole) is not whole:
            raise NotationError(f"{name} already has another shape")
        facts = (substitute(fact, {name: ops.indexed(whole, index)}) for fact in own.facts if name in fact.free)
        lexicon.context = lexicon.context.naming(whole).assuming(
            *(
                ops.IsRandom(whole) if isinstance(fact, ops.IsRandom) else ops.Every(fact, index, ONE, upper)
                for fact in facts
            )
        )
        lexicon.declared |= upper.free
        lexicon.stacks.add(name)
        return name

    def _relate(self, lexicon: Lexicon, tokens: list[Token], plate: re.Match[str] | None) -> None:
        """`0 < p < 1`, or `t_i > 0 for i in 1..n`."""
        marks = [RELATIONS[token.text] for token in tokens if token.text in RELATIONS]
        if not set(marks) <= ops.RELATIONS.keys():
            raise NotationError(_UNKNOWN)
        if plate:
            index = symbol(_name(self._tokens(plate[2]), lexicon))
            lower, upper = (self._formula(self._tokens(plate[k]), lexicon) for k in (3, 4))
            reading = Reading(lexicon, bound={index.name: (lower, upper)})
            sides = [Reader(part, reading).whole() for part in split(tokens, *RELATIONS)]
        else:
            sides = [self._formula(part, lexicon) for part in split(tokens, *RELATIONS)]
        for left, mark, right in zip(sides, marks, sides[1:], strict=False):
            fact = ops.RELATIONS[mark](left, right) if mark in ("==", "!=") else entrywise(mark, left, right)
            fact = ops.Every(fact, index, lower, upper) if plate else fact
            lexicon.context = with_equal_dimensions(lexicon.context.assuming(fact))
            lexicon.declared |= {part.name for part in symbols(fact)}

    def _tokens(self, text: str) -> Sequence[Token]:
        for typed, meant in _TEXT_NOTATION.items():
            text = text.replace(typed, meant)
        text = _GREEK_WORD.sub(r"\\\1", text)
        return group(self._macros.expand(tokenize(Source(self._comment.source.path, text))))

    @staticmethod
    def _formula(tokens: Sequence[Token], lexicon: Lexicon) -> Expr:
        (side,) = read_sides([tokens], lexicon)
        if side.value is None:
            raise side.error or NotationError("a formula is missing")
        if side.reading.facts:
            lexicon.context = lexicon.context.assuming(*side.reading.facts)
        return side.value


def _name(tokens: Sequence[Token], lexicon: Lexicon) -> str:
    tokens = solid(tokens)
    if len(tokens) > 1 and all(len(token.text) == 1 and token.kind for token in tokens):
        if any(token.spaced for token in tokens[1:]):
            raise NotationError("names are separated by commas")
        lexicon.words.add(spell(tokens))
    reader = Reader(tokens, Reading(lexicon))
    if tokens and tokens[0].kind == "name":
        name = read_name(reader)
        if spell(name.power) not in ("", "2"):  # a variance is declared through its root
            raise NotationError(f"a power is not a name: declare {name.text}")
        if not reader.peek():
            return name.text
    raise NotationError(f"`{spell(tokens)[:40]}` is not a name" if tokens else "a name is missing")
