"""Equations that stand in what was taken for text: a package that we do not know must have opened a display."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from derivant.documents.syntax import vocabulary as words
from derivant.documents.syntax.tokens import PARAGRAPH, Stream, Token

# TeX accepts these in mathematics alone.
_MATHEMATICAL = {"^", *words.GREEK, *words.commands("frac sqrt sum prod int cdot log exp binom left le ge approx")}
_PICTURE = re.compile(r"\\(begin|end)\{(\w*picture|tikz\w*|circuitikz|forest|asy|algorithm\w*)\}")
_SETTING = re.compile(r"\\(ensuremath|includegraphics|tikz\w*|pgf\w+|\w*set(up|length|counter)?|label|index|ce)")


class Strays:
    def __init__(self) -> None:
        self._pictures = 0  # that are open

    def among(self, prose: Sequence[Token]) -> Iterator[Token]:
        """The relation of each stretch without words that can only be a formula."""
        for run in self._runs(prose):
            texts = [words.SYNONYMS.get(token.text, token.text) for token in run]
            marks = [token for token, text in zip(run, texts, strict=True) if text in words.RELATIONS]
            is_body = texts[0].startswith("\\begin{") and texts[-1] == texts[0].replace("begin", "end", 1)
            is_sum = "+" in texts and any(re.fullmatch(r"\\[a-zA-Z{}]+", text) for text in texts[: texts.index("+")])
            if marks and (is_body or is_sum or _MATHEMATICAL.intersection(texts)):
                yield marks[0]

    def _runs(self, prose: Sequence[Token]) -> Iterator[list[Token]]:
        stream, letters = Stream(prose), 0
        run: list[Token] = []
        while stream:
            token = stream.take()
            if picture := _PICTURE.fullmatch(token.text):
                self._pictures = max(0, self._pictures + (1 if picture[1] == "begin" else -1))
            elif _SETTING.fullmatch(token.text) or words.SYNONYMS.get(token.text, token.text) in ("\\text", "\\mathrm"):
                stream.option()
                stream.argument()
            elif not self._pictures:
                letters = (0 if token.spaced else letters) + 1 if token.text.isalpha() else 0
                if run and (letters > 3 or token.text == PARAGRAPH or token.text.startswith("\\begin{")):
                    yield run
                    run = []
                run.append(token)
                if token.text.startswith("\\begin{"):
                    stream.option()
                elif token.text.startswith("\\end{"):
                    yield run
                    run = []
        yield from [run] if run else ()
