"""A file as a sequence of displays, inline formulas, declarations and prose."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from derivant.documents.latex.macros import Macros
from derivant.documents.latex.tokens import DIRECTIVE, PARAGRAPH, Source, Stream, Token, joined, tokenize
from derivant.documents.latex.vocabulary import DISPLAYS
from derivant.errors import LimitError, NotationError

MARKDOWN = (".md", ".markdown", ".rmd", ".qmd", ".mdx")
MAX_INPUTS = 2000
MAX_INPUT_DEPTH = 15
_CLOSING = {"$$": "$$", "\\[": "\\]", "$": "$", "\\(": "\\)"}
_CLOSING |= {f"\\begin{{{name}}}": f"\\end{{{name}}}" for name in DISPLAYS}
_WITHIN_PARAGRAPH = r"(?:[^\n]|\n(?![ \t]*\n))"
_MARKDOWN_MARK = re.compile(
    rf"(?P<code>(?<!`)(?P<ticks>`+)(?!`){_WITHIN_PARAGRAPH}{{1,2000}}?(?<!`)(?P=ticks)(?!`))|(?P<comment><!--)"
    rf"|(?P<display>\$\$|(?<![^\s])\\\[|\\begin\{{(?:{'|'.join(DISPLAYS)})\*?\}})|\\[$`\\]"
    rf"|(?P<inline>\$(?!\s)(?:(?!\$){_WITHIN_PARAGRAPH}){{1,2000}}(?<![\s\\])\$(?!\d))"
    r"|^(?P<definition>[ \t]*\\(?:(?:re)?newcommand|def|DeclareMathOperator)\b.*)|^(?P<block>\0)",
    re.MULTILINE,
)


class Passage(NamedTuple):
    kind: Literal["display", "inline", "directive", "prose", "unread"]
    start: Token  # the text of a directive or of prose, or why something could not be read, is this token's
    tokens: tuple[Token, ...] = ()


def read_passages(path: Path, macros: Macros) -> Iterator[Passage]:
    """Lazily, so that a directive is met with the macros that hold at its place."""
    source = Source.read(path)
    if path.suffix.lower() in MARKDOWN:
        return _passages(_markdown(source, macros))
    return _passages(_Inputs(path.parent, macros).tokens(source))


def _passages(tokens: Iterator[Token]) -> Iterator[Passage]:
    prose: list[Token] = []
    for token in tokens:
        if not token.kind and token.text not in _CLOSING:
            prose.append(token)
            continue
        if prose:
            yield Passage("prose", prose[0]._replace(text="".join(" " * part.spaced + part.text for part in prose)))
            prose = []
        if token.kind:
            yield Passage("directive" if token.kind == "directive" else "unread", token)
        else:
            yield from _formula(token, tokens)


def _formula(opening: Token, tokens: Iterator[Token]) -> Iterator[Passage]:
    """The formula that this token opens. A display keeps the directives that stand inside it."""
    inline, body, depth = opening.text in ("$", "\\("), [], 0
    for token in tokens:
        if token.kind and inline:
            yield Passage("directive", token)
        elif token.text == "$$" and opening.text == "$":  # $a$$b$
            body.append(token._replace(text="\\ "))
        elif (token.text == _CLOSING[opening.text] and not (inline and depth)) or (inline and token.text == PARAGRAPH):
            yield Passage("inline" if inline else "display", opening, tuple(body))
            return
        else:
            depth += (token.text == "{") - (token.text == "}")
            body.append(token)
    if not inline:
        raise NotationError(f"{opening.place}: `{opening.text}` is never closed")


class _Inputs:
    """The tokens of a LaTeX file, and of the files that it takes in from its own folder."""

    def __init__(self, folder: Path, macros: Macros) -> None:
        self._folder, self._macros, self._count = folder, macros, 0

    def tokens(self, source: Source, within: tuple[Path, ...] = ()) -> Iterator[Token]:
        within = (*within, source.path.resolve())
        tokens = self._macros.expand(tokenize(source))
        for token in tokens:
            if token.text in ("\\end{document}", "\\endinput"):
                return
            if token.text in ("\\input", "\\include", "\\subfile"):
                yield from self._input(token, _file_name(tokens), within)
            elif token.text == "\\usepackage":  # a package beside the document holds the author's macros
                for name in _file_name(tokens).split(","):
                    for _ in self._input(token, f"{name.strip()}.sty", within):
                        pass
            else:
                yield token

    def _input(self, command: Token, name: str, within: tuple[Path, ...]) -> Iterator[Token]:
        self._count += 1
        if self._count > MAX_INPUTS or len(within) > MAX_INPUT_DEPTH:
            limit = f"{MAX_INPUTS} files at most, {MAX_INPUT_DEPTH} deep"
            raise LimitError(f"{command.place}: a document may take in {limit}")
        folders = (self._folder, command.source.path.parent)
        paths = [folder / (name[:200] + suffix) for folder in folders for suffix in (".tex", "")]
        inside = [path for path in paths if path.resolve().is_relative_to(self._folder.resolve())]
        path = next((path for path in inside if path.is_file()), None)
        if path and path.resolve() not in within:
            yield from self.tokens(Source.read(path), within)
        else:
            why = "takes in itself" if path else "was not found" if inside else "is outside the document's folder"
            yield command._replace(text=f"the file `{name}` {why}", kind="prose")


def _file_name(tokens: Iterator[Token]) -> str:
    """The name in `{name}` or `[options]{name}`."""
    stream = Stream(takewhile(lambda token: token.text not in ("}", PARAGRAPH), tokens))
    stream.option()
    return joined(stream.argument())


def _markdown(source: Source, macros: Macros) -> Iterator[Token]:
    """The tokens of a Markdown file's mathematics. Each stretch of prose is one token, and code is left out."""
    text, position = source.text, 0
    blocks = _code_blocks(source)
    marked = list(text)
    for start in blocks:
        marked[start] = "\0"
    searched = "".join(marked)

    def token(word: str, offset: int) -> Token:
        return Token(word, source, source.line_at(offset))

    def formula(mark: str, opening: int, start: int, end: int) -> Iterable[Token]:
        return [token(mark, opening), *macros.expand(_unquoted(source, opening, start, end)), token(mark, end)]

    while found := _MARKDOWN_MARK.search(searched, position):
        yield token(f" {text[position : found.start()]}", position)
        start, position = found.span()
        if found["block"]:
            end, is_math = blocks[start]
            if is_math:
                yield from formula("$$", start, text.find("\n", start), text.rfind("\n", start, end - 1))
            position = end
        elif found["comment"]:
            end = text.find("-->", position) % (len(text) + 1)
            if DIRECTIVE.match(text, position, end):
                for line in re.finditer(r"\S.*", text[position:end]):
                    words = (DIRECTIVE.match(line[0]) or ("", line[0]))[1].strip()
                    yield from [token(words, position + line.start())._replace(kind="directive")] * bool(words)
            position = end
        elif opening := found["display"]:
            closing = _CLOSING.get(opening) or opening.replace("begin", "end", 1)
            if (end := text.find(closing, position)) < 0:
                raise NotationError(f"{token('', start).place}: `{opening}` is never closed")
            if opening.startswith("\\begin"):
                yield from macros.expand(tokenize(source, start, end + len(closing)))
            else:
                yield from formula("$$", start, position, end)
            position = end + len(closing)
        elif found["inline"]:
            yield from formula("$", start, start + 1, position - 1)
        elif found["definition"]:
            list(macros.expand(tokenize(source, start, position)))


def _unquoted(source: Source, opening: int, start: int, end: int) -> Iterator[Token]:
    """The tokens of a formula, without the marks of a block quote that it stands in."""
    line = source.line_at(opening)
    quoted = source.line(line).lstrip().startswith(">")
    for token in tokenize(source, start, end):
        if not (quoted and token.text == ">" and token.line > line):
            line = token.line
            yield token


def _code_blocks(source: Source) -> dict[int, tuple[int, bool]]:
    """By its first offset, each block's end and whether it is a fence of mathematics."""
    from markdown_it import MarkdownIt

    return {
        source.starts[block.map[0]]: (min(source.starts[block.map[1]], len(source.text)), block.info.strip() == "math")
        for block in MarkdownIt("commonmark").disable("inline").parse(source.text)
        if block.type in ("fence", "code_block") and block.map
    }
