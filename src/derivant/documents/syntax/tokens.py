"""Tokens that remember where they stood."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from pylatexenc.latexwalker import LatexWalker, LatexWalkerEndOfStream  # type: ignore[import-untyped]
from pylatexenc.macrospec import LatexContextDb  # type: ignore[import-untyped]

from derivant.errors import NotationError

PARAGRAPH = "\n\n"
DIRECTIVE = re.compile(r"[%\s]*derivant\s*:(.*)", re.IGNORECASE | re.DOTALL)
_ENVIRONMENT = re.compile(r"\s*\{\s*([\w@-]{1,40})(\*?)\s*\}")
_FILE_NAME = re.compile(r"[\w./-]+")
_SPELLED = re.compile(r"(?P<name>[A-Za-z]{1,40})\*?\s*\\endcsname")  # after \csname
_BEING_NAMED = re.compile(r"\\let\s*\\[A-Za-z@]+\s*=?\s*$")
_VERBATIM = {"verbatim", "Verbatim", "lstlisting", "minted", "comment", "alltt", "filecontents", "Sinput", "Soutput"}
# The rest of a command whose argument is taken letter for letter.
_LITERAL = {
    **dict.fromkeys(("verb", "lstinline"), re.compile(r"\*?(?:\[[^\]\n]{,200}\])?(?:\{[^}\n]{,999}\}|(\S).{,999}?\1)")),
    **dict.fromkeys(("url", "href"), re.compile(r"\{[^}\n]{,999}\}")),
}
_CONDITIONAL = re.compile(r"(?<!\\)%.*|\\(if(?!f\b)[a-zA-Z]*\b(?!\{)|else\b|fi\b)")


class Source:
    """The text of one file."""

    def __init__(self, path: Path, text: str, places: Mapping[int, tuple[int, int]] | None = None) -> None:
        self.path, self.text = path, text
        self.places = places or {}  # for each line of a notebook's text: the line of the file, and the cell
        self.starts = [0, *(found.end() for found in re.finditer("\n", text)), len(text) + 1]
        self.walker = LatexWalker(text, latex_context=LatexContextDb())

    @classmethod
    def read(cls, path: Path) -> Source:
        try:
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise NotationError(f"{path}: {error.strerror}") from None
        if "\0" in text:
            raise NotationError(f"{path} is not UTF-8 text: save it as UTF-8")
        return cls(path, text)

    def line_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset)

    def line(self, number: int) -> str:
        return self.text[self.starts[number - 1] : self.starts[number] - 1]


class Token(NamedTuple):
    """A character or a command. After `grouping`, also a name, a remark, or a bracket or command with its contents."""

    text: str
    source: Source
    line: int
    spaced: bool = False  # white space stood before it
    kind: Literal["", "directive", "name", "prose"] = ""
    inner: tuple[Token, ...] = ()
    depth: int = 0
    typed: str = ""  # its spelling, before a synonym took its place
    note: tuple[Token, ...] = ()  # what stands under its brace

    @property
    def place(self) -> str:
        return f"{self.source.path}:{self.line}"

    def unread(self, why: str) -> Token:
        """A token that reports, at this place, something which was passed over."""
        return self._replace(text=why, kind="prose")


def tokenize(source: Source, start: int = 0, end: int | None = None) -> Iterator[Token]:
    """The tokens of a stretch, less comments and verbatim text. `\\begin{align*}` is the token `\\begin{align}`."""
    text, state = source.text, source.walker.make_parsing_state()
    position, end, spaced = start, len(text) if end is None else end, False
    while position < end:
        try:
            found = source.walker.get_token(position, environments=False, parsing_state=state)
        except LatexWalkerEndOfStream:
            return
        if found.pos >= end:
            return
        position, word, line = found.pos + found.len, found.arg, source.line_at(found.pos)
        if found.tok == "comment":
            if directive := DIRECTIVE.match(word):
                yield Token(directive[1].strip(), source, line, kind="directive")
            continue
        if found.tok == "macro":
            if word in _LITERAL and (literal := _LITERAL[word].match(text, position)):
                position = literal.end()
                continue
            if word == "@" and (inner := re.match("@?input", text[position : position + 6])):
                word, position = "input", position + inner.end()
            if word == "csname" and (spelled := _SPELLED.match(text, position)):
                word, position = spelled["name"], spelled.end()
            if word == "input" and (bare := _FILE_NAME.match(text, position)):
                yield from (Token(part, source, line) for part in ("\\input", "{", bare[0], "}"))
                position = bare.end()
                continue
            if word == "iffalse" and not _BEING_NAMED.search(text, max(0, found.pos - 60), found.pos):
                position = _after_false_branch(text, position)
                continue
            if word in ("begin", "end") and (named := _ENVIRONMENT.match(text, position)):
                position = named.end()
                if word == "begin" and named[1] in _VERBATIM:
                    closing = text.find(f"\\end{{{named[1]}{named[2]}}}", position)
                    position = max(position, closing)
                    continue
                word += f"{{{named[1]}}}"
            word = "\\ " if word.isspace() else f"\\{word}"
        yield Token(word, source, line, spaced or bool(found.pre_space))
        spaced = bool(found.post_space)


def _after_false_branch(text: str, position: int) -> int:
    depth = 1
    for found in _CONDITIONAL.finditer(text, position, text.rfind("\\fi") + 20):
        if found[1] == "fi" or (found[1] == "else" and depth == 1):
            depth -= 1
        elif found[1] not in (None, "else"):
            depth += 1
        if not depth:
            return found.end()
    return position  # without its \fi it hides nothing


def leaves(tokens: Iterable[Token]) -> Iterator[Token]:
    """These tokens and all inside them, in reading order."""
    for token in tokens:
        yield token
        yield from leaves(token.inner)


class Stream:
    """Tokens read from the front, with TeX's rules for arguments."""

    def __init__(self, tokens: Iterable[Token]) -> None:
        self.pending = list(tokens)[::-1]

    def __bool__(self) -> bool:
        return bool(self.pending)

    def peek(self) -> str:
        return self.pending[-1].text if self.pending else ""

    def take(self) -> Token:
        return self.pending.pop()

    def accept(self, text: str) -> bool:
        if found := self.peek() == text:
            self.take()
        return found

    def push(self, tokens: list[Token]) -> None:
        self.pending.extend(reversed(tokens))

    def until(self, closing: str) -> list[Token]:
        """The tokens before the next `closing` that is outside braces, which is passed over."""
        taken, depth = [], 0
        while self and (depth or not self.accept(closing)):
            taken.append(self.take())
            depth += (taken[-1].text == "{") - (taken[-1].text == "}")
        return taken

    def argument(self) -> list[Token]:
        return self.until("}") if self.accept("{") else [self.take()] if self else []

    def option(self) -> list[Token] | None:
        return self.until("]") if self.accept("[") else None


def joined(tokens: Iterable[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).strip()
