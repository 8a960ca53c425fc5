"""Numbers as they are typed: with groups of digits, and with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from collections.abc import Sequence

from derivant.documents.syntax.tokens import Token

_WHOLE = r"[0-9]*|[1-9][0-9]{0,2}(?:[G ][0-9]{3})+|[1-9][0-9]?(?:G[0-9]{2})+G[0-9]{3}"  # the last as in India
_FRACTION = r"[0-9]+|(?:[0-9]{3} )+[0-9]{1,4}|(?:[0-9]{5} )+[0-9]{1,5}"
_NUMBER = f"(?:{_WHOLE})(?:D(?:{_FRACTION}))?"  # G sets groups apart, and D is the decimal mark


def meanings_of(typed: str) -> list[str]:
    """The numbers that this may mean, with a decimal point and no groups. The English reading comes first."""
    marked = (typed.translate(str.maketrans(marks, "GD")) for marks in (",.", ".,"))
    return list(
        dict.fromkeys(re.sub("[G ]", "", text).replace("D", ".") for text in marked if re.fullmatch(_NUMBER, text))
    )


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
        or not meanings_of(f"{head[0]},{tail[0]}")
        or after[tail.end() :].startswith((",\\ldots", "\\ldots"))
    ):
        return False
    is_group = len(re.split("[,.]", tail[0])[0]) == 3
    if re.fullmatch(r"(.*([^-+\w]|\\quad|for|all))?[a-zA-Z]=\d", before) and not is_group:  # k = 0, 1
        return False
    begins_equation = re.match(r"[^,&]*(=|<|>|\\[lg]e)", after.partition("\\quad")[0])
    return not (begins_equation and "=" in before and (row[k + 1].spaced or row[k + 1].text == "\\,"))
