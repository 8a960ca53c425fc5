"""A file as a sequence of displays, inline formulas, declarations and prose."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from derivant.documents.syntax import markdown
from derivant.documents.syntax.includes import Includes, latex_tokens
from derivant.documents.syntax.macros import Macros
from derivant.documents.syntax.strays import Strays
from derivant.documents.syntax.tokens import PARAGRAPH, Source, Token
from derivant.documents.syntax.vocabulary import DISPLAYS
from derivant.errors import NotationError

_INLINE = {"$": "$", "\\(": "\\)", "\\begin{math}": "\\end{math}"}
_DISPLAY = {"$$": "$$", "\\[": "\\]"} | {f"\\begin{{{name}}}": f"\\end{{{name}}}" for name in DISPLAYS}
# In the definition of an environment, \equation ... \endequation stands for \begin{equation} ... \end{equation}.
_SPELLED_OUT = {f"\\{name}": f"\\begin{{{name}}}" for name in DISPLAYS}
_SPELLED_OUT |= {f"\\end{name}": f"\\end{{{name}}}" for name in DISPLAYS}


class Passage(NamedTuple):
    kind: Literal["display", "inline", "directive", "prose", "unread"]
    start: Token  # the text of a directive or of prose, or why something could not be read, is this token's
    tokens: tuple[Token, ...] = ()


def read_passages(path: Path, macros: Macros) -> Iterator[Passage]:
    """Lazily, so that a directive is met with the macros that hold at its place."""
    source, includes = Source.read(path), Includes(path)
    if path.suffix.lower() in markdown.SUFFIXES:
        tokens = markdown.Markdown(source, macros, includes).tokens()
    else:
        tokens = latex_tokens(source, macros, includes, path.parent)
    return _passages(t._replace(text=_SPELLED_OUT[t.text]) if t.text in _SPELLED_OUT else t for t in tokens)


def _passages(tokens: Iterator[Token]) -> Iterator[Passage]:
    prose: list[Token] = []
    strays = Strays()
    for token in chain(tokens, [None]):
        if token and not token.kind and token.text not in _INLINE and token.text not in _DISPLAY:
            prose.append(token)
            if token.text == "\\begin{document}":  # a preamble prints nothing
                prose = []
            continue
        for mark in strays.among(prose):
            yield _aside(mark.unread("this equation stands in an environment or a command that is not known"))
        if prose:
            yield Passage("prose", prose[0]._replace(text="".join(" " * part.spaced + part.text for part in prose)))
            prose = []
        if token:
            yield from [_aside(token)] if token.kind else _formula(token, tokens)


def _aside(token: Token) -> Passage:
    return Passage("directive" if token.kind == "directive" else "unread", token)


def _formula(opening: Token, tokens: Iterator[Token]) -> Iterator[Passage]:
    """The formula that this token opens. A display keeps the directives that stand inside it."""
    inline, body, depth = opening.text in _INLINE, list[Token](), 0
    for token in tokens:
        if token.kind and (inline or token.kind != "directive"):
            yield _aside(token)
        elif token.text == "$$" and opening.text == "$":  # $a$$b$
            body.append(token._replace(text="\\ "))
        elif inline and token.text in _DISPLAY:  # the dollar was text
            opening, inline, body = token, False, []
        elif token.text in (_INLINE[opening.text], PARAGRAPH) if inline else token.text == _DISPLAY[opening.text]:
            if inline and depth and token.text != PARAGRAPH:
                body.append(token)
                continue
            has_rows = bool(body) and any(part.text in ("\\begin{aligned}", "\\begin{gathered}") for part in body[:2])
            yield Passage("inline" if inline and not has_rows else "display", opening, tuple(body))
            return
        else:
            depth += (token.text == "{") - (token.text == "}")
            body.append(token)
    if not inline:
        raise NotationError(f"{opening.place}: `{opening.text}` is never closed")
