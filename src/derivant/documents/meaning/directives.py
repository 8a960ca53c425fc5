"""The text of a `% derivant:` comment: the declarations of the text notation, with LaTeX for the names."""

from __future__ import annotations

import re
from collections.abc import Sequence

from derivant.distributions.families import FAMILIES
from derivant.documents.meaning.claims import read_sides
from derivant.documents.meaning.definitions import Definition
from derivant.documents.meaning.grammar.arguments import GIVEN, read_condition
from derivant.documents.meaning.grammar.densities import read_law
from derivant.documents.meaning.grammar.formula import Reader
from derivant.documents.meaning.grammar.names import read_name
from derivant.documents.meaning.knowledge import Knowledge
from derivant.documents.meaning.reading import Reading, Usage
from derivant.documents.meaning.symbols import Lexicon
from derivant.documents.syntax.brackets import solid, spell, split
from derivant.documents.syntax.grouping import group
from derivant.documents.syntax.macros import Macros
from derivant.documents.syntax.tokens import Source, Token, tokenize
from derivant.documents.syntax.vocabulary import GREEK, RELATIONS
from derivant.errors import DerivantError, NotationError
from derivant.notation import Expr, ops, symbols
from derivant.notation.build import symbol
from derivant.notation.declarations import QUALITIES, SETTING, declare, define, entrywise, with_labels
from derivant.notation.draws import with_draw
from derivant.notation.plates import Plate, for_all, in_order
from derivant.notation.ties import shared_size, with_equal_dimensions
from derivant.proving.decide import check_consistent
from derivant.render.declaring import NOT_STANDARD

_QUALITY = re.compile(rf"({'|'.join(QUALITIES).replace(' ', '[ -]')})\s+", re.IGNORECASE)
_RANGE = re.compile(r"(.+?)\sin\s(.+?)\.\.(.+)")
_PLATES = re.compile(rf"(.*)\sfor\s({_RANGE.pattern})")
_DRAW = re.compile(r"(?P<name>[^<>=~]+?)\s*(?:~|\\sim\b|∼)\s*(?P<law>[A-Za-z]{2,}\s*\(.*\)|[^<>=]+)")
_TYPED_LAW = re.compile(r"(?P<family>[A-Za-z]{2,})\s*\((?P<values>.*)\)")
_KEYWORD = re.compile(r"(?:^|,)\s*([a-z]+)\s*=(?!=)")
_INDICES = re.compile(r"([a-z\d](_[a-z]|_\{[a-z,]+\})?,?){1,4}")
_CONNECTIVE = re.compile(r"\\text\{\s*(and|or|not)\s*\}|\\(wedge|vee|neg|land|lor)\b")
_GREEK_WORD = re.compile(rf"(?<![\\A-Za-z{{])({'|'.join(letter[1:] for letter in GREEK)})(?![A-Za-z])")
_UNKNOWN = (
    f"unknown declaration (use {', '.join(QUALITIES)}, let, write, standard, varying, joint, skip, reset, "
    "a relation such as `n > p`, or a law such as `X ~ Gamma(a, rate=b)`)"
)
_TEXT_NOTATION = {"$": "", "!=": "\\ne ", "==": "=", ".T": "^T ", "**": "^", "@": " "}
MAX_LENGTH = 20_000


class Directive:
    """One comment. `skip` and `reset` are for its caller to obey."""

    def __init__(self, comment: Token, macros: Macros) -> None:
        self._comment, self._macros = comment, macros
        self.word, _, self._rest = " ".join(comment.text.split()).partition(" ")
        self.word = self.word.lower().rstrip(":,.;")

    def apply(self, known: Knowledge) -> None:
        self._known = known
        try:
            if len(self._comment.text) > MAX_LENGTH:
                raise NotationError(f"a declaration may have {MAX_LENGTH} characters at most")
            if setting := SETTING.fullmatch(self._comment.text):
                if setting["name"]:
                    known.written.learn(setting["name"], setting["value"], self._grouped(setting["value"]))
                return
            if self.word == "standard":
                if self._rest not in (*FAMILIES, *(functions := [kind.spelling for kind in NOT_STANDARD])):
                    raise NotationError(f"`{self._rest}` is no distribution, and none of {', '.join(functions)}")
                known.lexicon.standard.add(self._rest)
                return
            if self.word == "varying":
                parts = split(self._tokens(self._rest), ",") if self._rest else []
                known.varying.append((self._comment, tuple(self._formula(part, known.lexicon) for part in parts)))
                return
            if self.word == "joint":
                known.joint = self._joint(known.lexicon)
                return
            before = set(known.lexicon.context.facts)
            self._declare(known)
            new = [fact for fact in known.lexicon.context.facts if fact not in before]
            if not any(fact.has(ops.Apply) for fact in new):
                check_consistent(known.lexicon.context.about(*new))
            known.is_annotated = True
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
            text, plates = self._plates(text, lexicon)
            if drawn := _DRAW.fullmatch(text):
                self._draw(lexicon, drawn, plates)
                return
            if labelled := _RANGE.fullmatch(text):
                self._label(lexicon, labelled, plates)
                return
            if _CONNECTIVE.search(text):
                tokens = self._tokens(text)
                _assume(lexicon, [read_condition(_reader(tokens, lexicon, plates), tokens)], plates)
                return
            waiting: list[list[Token]] = []  # as the a of `a, b > 0`
            for part in split(self._tokens(text), ","):
                if (start := next((k for k, token in enumerate(part) if token.text in RELATIONS), None)) is None:
                    waiting.append(part)
                    continue
                for subject in (*waiting, part[:start]):
                    self._relate(lexicon, [*subject, *part[start:]], plates)
                waiting = []
            if waiting:
                raise NotationError(_UNKNOWN)

    def _draw(self, lexicon: Lexicon, drawn: re.Match[str], plates: list[Plate]) -> None:
        """`X ~ Gamma(a, rate=b)`, or with the law as a display has it. What follows a bar only repeats the law."""
        name, plates = _member(split(self._tokens(drawn["name"]), *GIVEN)[0], lexicon, plates)
        whole, tokens = lexicon.lookup(name), solid(self._tokens(drawn["law"]))
        reader = _reader(tokens, lexicon, plates, beside=name)
        if typed := _TYPED_LAW.fullmatch(drawn["law"]):
            if typed["family"] not in FAMILIES:
                raise NotationError(f"`{typed['family']}` is no distribution (use {', '.join(FAMILIES)})")
            first, *pairs = _KEYWORD.split(typed["values"])
            positional = [reader.read(part) for part in split(self._tokens(first), ",") if first.strip()]
            named = {key: reader.read(self._tokens(value)) for key, value in zip(pairs[::2], pairs[1::2], strict=True)}
            law: ops.Law | None = FAMILIES[typed["family"]].law(positional, named)
        else:
            law = read_law(reader, tokens, ops.indexed(whole, *(p[0] for p in plates)) if whole.shape else None)
        if law is None:
            raise NotationError("a law is written as in `X ~ Gamma(a, rate=b)` or `X \\sim \\mathcal{N}(m, v)`")
        lexicon.context = with_draw(lexicon.context, name, law, plates)
        _note(lexicon, name, plates, *law.free - {index.name for index, _, _ in plates})

    def _label(self, lexicon: Lexicon, labelled: re.Match[str], plates: list[Plate]) -> None:
        """`g[i] in 1..m for i in 1..n`."""
        name, plates = _member(self._tokens(labelled[1]), lexicon, plates)
        lower, upper = (self._formula(self._tokens(labelled[k]), lexicon) for k in (2, 3))
        lexicon.context = with_labels(lexicon.context, name, ops.Integers(lower, upper), plates)
        _note(lexicon, name, plates, *lower.free, *upper.free)

    def _joint(self, lexicon: Lexicon) -> Definition:
        label, *value = (self._formula(part, lexicon) for part in split(self._tokens(self._rest), "="))
        match label, value:
            case ops.Log(ops.Apply(_, _, [])), [formula]:
                return Definition(label, formula, self._comment.line)
        raise NotationError("a joint density is written `joint \\log p(x, y) = formula`")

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
        text, plates = self._plates(text, lexicon)
        listed, _, shape = text.partition(":")
        spelled = re.split(r"\s+x\s+|\\times\b|×|(?<=\d)x(?=\d)", shape.strip()) if shape else []
        sizes = [self._formula(self._tokens(size), lexicon) for size in spelled]
        for part in split(self._tokens(listed), ","):
            is_property = (
                not sizes and "[]" not in (t.text for t in part) and set(qualities) <= {"spd", "symmetric", "full rank"}
            )
            if is_property and (matrix := _reader(part, lexicon, plates).whole()).shape:  # it may be a formula
                _assume(lexicon, [ops.operator(quality)(matrix) for quality in qualities], plates)
                continue
            name, own = _member(part, lexicon, plates)
            lexicon.context = declare(lexicon.context, qualities, name, sizes, own)
            _note(lexicon, name, own, *(free for size in sizes for free in size.free))

    def _plates(self, text: str, lexicon: Lexicon) -> tuple[str, list[Plate]]:
        """The text before `for i in 1..m, j in 1..n`, and those plates."""
        found, plates = _PLATES.fullmatch(text), list[Plate]()
        for written in re.split(r",\s*(?=\S+\sin\s)", found[2]) if found else ():
            if not (plate := _RANGE.fullmatch(written)):
                raise NotationError("a range is written `i in 1..n`")
            lower, upper = (self._formula(self._tokens(plate[k]), lexicon) for k in (2, 3))
            plates.append((symbol(_name(self._tokens(plate[1]), lexicon)), lower, shared_size(upper, lexicon.context)))
        return found[1] if found else text, plates

    def _relate(self, lexicon: Lexicon, tokens: list[Token], plates: Sequence[Plate]) -> None:
        """`0 < p < 1`, or `t_i > 0 for i in 1..n`."""
        marks = [RELATIONS[token.text] for token in tokens if token.text in RELATIONS]
        if not set(marks) <= ops.RELATIONS.keys():
            raise NotationError(_UNKNOWN)
        if plates:
            sides = [_reader(part, lexicon, plates).whole() for part in split(tokens, *RELATIONS)]
        else:
            sides = [self._formula(part, lexicon) for part in split(tokens, *RELATIONS)]
        for left, mark, right in zip(sides, marks, sides[1:], strict=False):
            fact = ops.RELATIONS[mark](left, right) if mark in ("==", "!=") else entrywise(mark, left, right)
            _assume(lexicon, [fact], plates)

    def _tokens(self, text: str) -> Sequence[Token]:
        written = self._known.written
        return written.joined(self._subscripted(self._grouped(written.in_comment(text))), self._known.lexicon)

    def _subscripted(self, tokens: Sequence[Token]) -> list[Token]:
        """The text notation's `mu[z[i]]` as `mu_{z_i}`, where mu is an array."""
        result: list[Token] = []
        for token in tokens:
            token = token._replace(inner=tuple(self._subscripted(token.inner)))
            is_array = result and self._known.lexicon.lookup(result[-1].text).shape
            is_index = token.text == "[]" and not token.spaced and _INDICES.fullmatch(spell(token.inner))
            result.append(token._replace(text="_") if is_array and is_index else token)
        return result

    def _grouped(self, text: str) -> Sequence[Token]:
        text = re.sub(r"\*(?=\*+\})", "* ", text)  # the stars of k_{**} are no power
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


def _reader(tokens: Sequence[Token], lexicon: Lexicon, plates: Sequence[Plate], beside: str = "") -> Reader:
    usage = Usage(tokens)
    usage.alone.add(beside)  # so that I is the identity, if that name is an array's
    return Reader(tokens, Reading(lexicon, usage, bound={index.name: (lower, upper) for index, lower, upper in plates}))


def _note(lexicon: Lexicon, name: str, plates: Sequence[Plate], *others: str) -> None:
    """The name is declared now, and so are the others that its declaration mentions."""
    lexicon.stacks.update([name] * bool(plates))
    lexicon.declared.update([name, *others], *(upper.free for _, _, upper in plates))
    lexicon.defined.pop(name, None)


def _assume(lexicon: Lexicon, conditions: Sequence[Expr], plates: Sequence[Plate]) -> None:
    facts = [for_all(condition, plates) for condition in conditions]
    lexicon.context = with_equal_dimensions(lexicon.context.assuming(*facts))
    lexicon.declared |= {part.name for part in symbols(*facts)}


def _member(tokens: Sequence[Token], lexicon: Lexicon, plates: list[Plate]) -> tuple[str, list[Plate]]:
    """The x of `x_i` or `x[i, j]`, where plates run over those indices; and the plate of each index."""
    if not plates:
        return _name(tokens, lexicon), []
    if len(written := solid(tokens)) < 2 or written[-1].text not in ("_", "[]"):
        raise NotationError("write each name with its index, as in `vector x_i : p for i in 1..n`")
    name = _name(written[:-1], lexicon)
    indices = [symbol(token.text) for token in solid(written[-1].inner) if token.text != ","]
    return name, in_order(name, indices, plates)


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
