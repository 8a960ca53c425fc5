"""A row of digits as one number."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

from derivant.documents.meaning.reading import Reading
from derivant.documents.syntax.brackets import spell
from derivant.documents.syntax.numerals import meanings_of
from derivant.documents.syntax.tokens import Token
from derivant.errors import NotationError

_COMMAS = (",", "{,}")


def read_numeral(tokens: Sequence[Token], start: int, gaps: Container[int], reading: Reading) -> tuple[str, int]:
    """The number that starts here, and the position after it. `gaps` are the positions after a typed space."""

    def text(k: int) -> str:
        return tokens[k].text if k < len(tokens) else ""

    typed, end = "", start
    while text(end).isdigit() or (text(end) in (".", *_COMMAS) and text(end + 1).isdigit()):
        if typed[-1:].isdigit() and text(end).isdigit() and (end in gaps or tokens[end].spaced):
            ahead = "".join(map(text, range(end, end + 12)))
            if re.match(r"\d{1,2}/\d", ahead):
                raise NotationError(_mixed(typed, re.split(r"[^\d/]", ahead)[0]))
            if end in gaps and re.match(r"\d+[\^!]", ahead):  # 2\,3^n
                break
            typed += " " * (end in gaps)
        typed += "," if text(end) in _COMMAS else text(end)
        end += 1
    if not typed or not (meanings := meanings_of(typed)):
        raise NotationError(f"cannot read `{typed[:40] or '.'}` as one number")
    if typed.isdigit() and (
        parts := re.fullmatch(
            r"\\frac\{(\d{1,9})\}\{(\d{1,9})\}|\{(\d{1,9})\\over(\d{1,9})\}", spell(tokens[end : end + 1])
        )
    ):
        top, bottom = (int(part) for part in parts.groups() if part)
        if 0 < top < bottom:
            raise NotationError(_mixed(typed, f"\\frac{{{top}}}{{{bottom}}}"))
    commas = [k for k in range(start, end) if text(k) == ","]
    if commas and (
        typed.replace(",", "").replace(" ", "") != meanings[0]
        or any(tokens[k + 1].spaced or k + 1 in gaps for k in commas)
    ):
        reading.doubts.append(f"{typed} is read as one number, but may be a list: write its comma as {{,}}")
    return meanings[0 if len(meanings) == 1 or reading.usual("separator") else 1], end


def _mixed(whole: str, fraction: str) -> str:
    return f"`{whole} {fraction}` may be a mixed number or a product: write + or \\cdot between them"
