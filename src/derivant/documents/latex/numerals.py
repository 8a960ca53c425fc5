"""Numbers as they are typed: with groups of digits, and with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

from derivant.documents.latex.brackets import spell
from derivant.documents.latex.reading import Reading
from derivant.documents.latex.tokens import Token
from derivant.errors import NotationError

_WHOLE = r"[0-9]*|[1-9][0-9]{0,2}(?:[G ][0-9]{3})+|[1-9][0-9]?(?:G[0-9]{2})+G[0-9]{3}"  # the last as in India
_FRACTION = r"[0-9]+|(?:[0-9]{3} )+[0-9]{1,4}|(?:[0-9]{5} )+[0-9]{1,5}"
_NUMBER = f"(?:{_WHOLE})(?:D(?:{_FRACTION}))?"  # G sets groups apart, and D is the decimal mark
_COMMAS = (",", "{,}")


def _plain(typed: str) -> list[str]:
    """The numbers that this may mean, with a decimal point and no groups. The English reading comes first."""
    marked = (typed.translate(str.maketrans(marks, "GD")) for marks in (",.", ".,"))
    return list(
        dict.fromkeys(re.sub("[G ]", "", text).replace("D", ".") for text in marked if re.fullmatch(_NUMBER, text))
    )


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
    if not typed or not (meanings := _plain(typed)):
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


def is_in_number(row: Sequence[Token], k: int) -> bool:
    """Whether this token of a row is a decimal point, or a comma that neither ends a formula nor makes a list."""
    if row[k].text == ".":
        return k > 0 and k + 1 < len(row) and row[k + 1].text.isdigit()
    if row[k].text != ",":
        return False
    before, after = (
        "".join(t.text for t in part if t.text != "\\,") for part in (row[max(0, k - 40) : k], row[k + 1 : k + 40])
    )
    head, tail = re.search(r"\d[\d,.]*$", before), re.match(r"\d(?:[,.]?\d)*", after)
    if (
        not head
        or not tail
        or not _plain(f"{head[0]},{tail[0]}")
        or after[tail.end() :].startswith((",\\ldots", "\\ldots"))
    ):
        return False
    is_group = len(re.split("[,.]", tail[0])[0]) == 3
    if re.fullmatch(r"(.*([^-+\w]|\\quad|for|all))?[a-zA-Z]=\d", before) and not is_group:  # k = 0, 1
        return False
    begins_equation = re.match(r"[^,&]*(=|<|>|\\[lg]e)", after.partition("\\quad")[0])
    return not (begins_equation and "=" in before and (row[k + 1].spaced or row[k + 1].text == "\\,"))
