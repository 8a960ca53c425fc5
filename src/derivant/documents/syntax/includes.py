"""The files that a document takes in. Each is read, or reported with the reason why it was not."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from derivant.documents.syntax.macros import Macros
from derivant.documents.syntax.tokens import PARAGRAPH, Source, Token, joined, tokenize
from derivant.errors import LimitError

MAX_INPUTS = 2000
MAX_INPUT_DEPTH = 15
_INPUT = re.compile(r"\\(input|include|subfile|subfileinclude|includestandalone)")
_IMPORT = re.compile(r"\\(sub)?(import|inputfrom|includefrom)")
_PACKAGES = {"\\usepackage": ".sty", "\\RequirePackage": ".sty", "\\documentclass": ".cls"}
# Any other command so named may take in a file, as \InputIfFileExists does, unless it shows a picture or a listing.
_MAY_INPUT = re.compile(
    r"\\(?!.*(endinput|graphic|pdf|svg|only|listing|minted|verbatim)).*(input|include|import|catchfile|metadata).*",
    re.IGNORECASE,
)


class Includes:
    """Finds files inside the document's own folder, and nowhere else."""

    def __init__(self, main: Path) -> None:
        self.folder, self._count = main.parent, 0
        self._open = [os.path.realpath(main)]

    def tokens(
        self,
        command: Token,
        name: str,
        paths: Sequence[Path],
        read: Callable[[Source], Iterator[Token]],
        optional: bool = False,
    ) -> Iterator[Token]:
        """The tokens of the first of these paths that exists. An `optional` file may be missing."""
        inside = [path for path in paths if Path(os.path.realpath(path)).is_relative_to(self.folder.resolve())]
        path = next(filter(os.path.isfile, inside), None)
        if path and os.path.realpath(path) not in self._open:
            self._count += 1
            if self._count > MAX_INPUTS or len(self._open) > MAX_INPUT_DEPTH:
                limit = f"{MAX_INPUTS} files at most, {MAX_INPUT_DEPTH} deep"
                raise LimitError(f"{command.place}: a document may take in {limit}")
            self._open.append(os.path.realpath(path))
            yield from read(Source.read(path))
            self._open.pop()
        elif path or not inside or not optional:
            why = "takes in itself" if path else "was not found" if inside else "is outside the document's folder"
            yield command.unread(f"the file `{name[:200]}` {why}")


def latex_tokens(source: Source, macros: Macros, includes: Includes, base: Path) -> Iterator[Token]:
    """The tokens of a LaTeX file and of those that it takes in. Names are looked up in the folder `base` first."""

    def taken_in(command: Token, name: str, moves: bool = False, optional: bool = False) -> Iterator[Token]:
        def read(part: Source) -> Iterator[Token]:
            return latex_tokens(part, macros, includes, part.path.parent if moves else base)

        folders = (base, includes.folder, source.path.parent)
        if command.text in ("\\import", "\\inputfrom", "\\includefrom"):
            folders = (includes.folder, base, source.path.parent)
        paths = [folder / (name + suffix) for folder in folders for suffix in (".tex", "")]
        return includes.tokens(command, name, paths, read, optional)

    expanded = macros.expand(tokenize(source))
    conditionals = 0
    returned: list[Token] = []  # the arguments of a command that only may be an input, last first
    tokens = iter(lambda: returned.pop() if returned else next(expanded, None), None)
    for token in tokens:
        conditionals += token.text.startswith("\\if") and token.text != "\\iff"
        conditionals -= token.text == "\\fi" and conditionals > 0
        if token.kind:
            yield token
        elif token.text == "\\end{document}" or (token.text == "\\endinput" and not conditionals):
            return
        elif _INPUT.fullmatch(token.text):
            yield from taken_in(token, _arguments(tokens)[1], moves=token.text.startswith("\\subfile"))
        elif _IMPORT.fullmatch(token.text):
            yield from taken_in(token, Path(_arguments(tokens)[1], _arguments(tokens)[1]).as_posix(), moves=True)
        elif token.text in _PACKAGES:  # a package beside the document holds the author's macros
            for name in _arguments(tokens)[1].split(","):
                for _ in taken_in(token, name.strip() + _PACKAGES[token.text], optional=True):
                    pass
        elif _MAY_INPUT.fullmatch(token.text) and "{" not in token.text:
            seen: list[Token] = []
            noted = _noting(tokens, seen)
            option, name = _arguments(noted)
            for candidate in (option, _arguments(noted)[1] if name.startswith("\\") else name):
                if re.fullmatch(r"[\w ./-]{1,200}", candidate):
                    yield from taken_in(token, candidate, optional=True)
            returned += reversed(seen)
        else:
            yield token


def _noting(tokens: Iterator[Token], seen: list[Token]) -> Iterator[Token]:
    for token in tokens:
        seen.append(token)
        yield token


def _arguments(tokens: Iterator[Token]) -> tuple[str, str]:
    """The texts in `*[option]{name}`, of which the name alone is needed. No token after it is touched."""

    def until(closing: str) -> str:
        taken, depth = [], 0
        for token in tokens:
            if token.text == PARAGRAPH or (token.text == closing and not depth):
                break
            depth += (token.text == "{") - (token.text == "}")
            taken += [token] * (token.text not in ("{", "}", '"'))
        return joined(taken).replace("\\_", "_")

    option = ""
    for token in tokens:
        if token.text == "[":
            option = until("]")
        elif token.text != "*":
            return option, until(token.text.replace("{", "}")) if token.text in ("{", '"') else token.text
    return option, ""
