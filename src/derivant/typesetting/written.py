"""The right side of `write s as \\sigma^2`, read as a name. Nothing of it reaches a page but what is listed here."""

from __future__ import annotations

import re
from typing import NoReturn

from derivant.errors import NotationError
from derivant.typesetting.boxes import Box, digits, mark, row, scripted, unbreakable, upright
from derivant.typesetting.letters import ACCENTS, accented, calligraphic, letter, word

MAX_LENGTH = 100
_TOKEN = re.compile(r"\\(?:mathrm|text|mathit)\s*\{[A-Za-z][A-Za-z0-9]+\}|\\[A-Za-z]+|\S")
_BOLD, _UPRIGHT = (r"\mathbf", r"\boldsymbol", r"\bm"), (r"\mathrm", r"\text")
_STAR, _BAR = mark("*", "*", 0.5), mark("|", "|", 0.28)
_IN_SCRIPTS = {
    **{sign: mark(sign, sign, 0.39) for sign in "(),:"},
    "*": _STAR,
    r"\ast": _STAR,
    "|": _BAR,
    r"\mid": _BAR,
    "+": mark("+", "+", 0.78),
    **dict.fromkeys("-−", mark("-", "−", 0.78)),
    r"\star": mark(r"\star", "⋆", 0.5),
    r"\dagger": mark(r"\dagger", "†", 0.45),
    r"\infty": upright(r"\infty", "∞", 1),
}
PRIME = mark(r"\prime", "′", 0.3)


def read_name(text: str, bold: bool = False) -> Box:
    """A letter or a word, under any accents, with at most one subscript and one superscript."""
    reader = _NameReader(text)
    name = reader.scripts(reader.stem(bold))
    if reader.tokens:
        reader.fail(f"`{reader.tokens[0]}` cannot follow the name")
    return name


def without_bold(text: str) -> str:
    return re.sub(r"\\(mathbf|boldsymbol|bm)\b", " ", text)


class _NameReader:
    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, _TOKEN.findall(text.strip().strip("$"))
        if len(text) > MAX_LENGTH:
            self.fail(f"it is longer than {MAX_LENGTH} characters")

    def fail(self, cause: str) -> NoReturn:
        examples = r"\sigma^2, f_*, x_{t-1}, \bar{\alpha}_t or \mathrm{RSS}"
        raise NotationError(f"`{self.text[:MAX_LENGTH]}` is not a name such as {examples}: {cause}")

    def accept(self, token: str) -> bool:
        if found := self.tokens[:1] == [token]:
            del self.tokens[0]
        return found

    def take(self) -> str:
        return str(self.tokens.pop(0)) if self.tokens else self.fail("it ends too soon")

    def stem(self, bold: bool) -> Box:
        token = self.take()
        command = token.removeprefix("\\").replace("overline", "bar").removeprefix("wide")
        if token == "{":
            inner = self.stem(bold)
            return inner if self.accept("}") else self.fail("braces here hold one letter")
        if token.endswith("}") and token != "}":
            font, _, letters = command[:-1].partition("{")
            return word(letters, "mathit" if font.strip() == "mathit" else "mathrm")
        if token in _BOLD:
            return self.stem(bold=True)
        if token != command and command in ACCENTS:
            return accented(self.stem(bold), command)
        if token in (r"\mathcal", *_UPRIGHT):
            plain = self.stem(bold=False).tex
            if not re.fullmatch("[A-Za-z]" if token in _UPRIGHT else "[A-Z]", plain):
                self.fail(f"{token} cannot set `{plain}`")
            return upright(rf"\mathrm{{{plain}}}", plain, 0.7) if token in _UPRIGHT else calligraphic(plain)
        return letter(command, bold, exact=True) or self.fail(f"`{token}` is not a letter")

    def scripts(self, stem: Box) -> Box:
        found: dict[str, Box] = {}
        while self.tokens and self.tokens[0] in "_^'²":
            sign = self.take()
            script = digits("2") if sign == "²" else PRIME if sign == "'" else self.script()
            while sign == "'" and self.accept("'"):
                script = row(script, PRIME)
            if (place := "_" if sign == "_" else "^") in found:
                self.fail(f"it has two {'sub' if place == '_' else 'super'}scripts")
            found[place] = unbreakable(script) if script.parts else script
        return scripted(stem, found.get("_"), found.get("^")) if found else stem

    def script(self) -> Box:
        if not self.accept("{"):
            return self.sign()
        parts = [self.scripts(self.sign())]
        while not self.accept("}"):
            parts.append(self.scripts(self.sign()))
        return row(*parts) if parts[1:] else parts[0]

    def sign(self) -> Box:
        if self.tokens and (self.tokens[0] in _IN_SCRIPTS or re.fullmatch("[0-9]", self.tokens[0])):
            return _IN_SCRIPTS.get(token := self.take()) or digits(token)
        return self.stem(bold=False)
