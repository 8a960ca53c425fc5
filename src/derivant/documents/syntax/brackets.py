"""Brackets as tokens that hold their contents, spelled as the pair, such as `()`; and ways to take them apart."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from derivant.documents.syntax import vocabulary as words
from derivant.documents.syntax.tokens import Token
from derivant.errors import LimitError

MAX_NESTING = 40
NORM, ANGLE, SET, FLOOR = "\\|\\|", "\\langle\\rangle", "\\{\\}", "\\lfloor\\rfloor"
_PAIRS = {"(": ")", "[": "]", "\\{": "\\}", "\\langle": "\\rangle", "\\lfloor": "\\rfloor", "\\lceil": "\\rceil"}
_PAIRS |= {"\\lvert": "\\rvert", "\\lVert": "\\rVert"}
_BARS = {"\\lvert\\rvert": "||", "\\lVert\\rVert": NORM}
BRACKETS = {"{}": ("{", "}"), "||": ("|", "|"), NORM: ("\\|", "\\|")} | {a + b: (a, b) for a, b in _PAIRS.items()}


def spell(tokens: Iterable[Token]) -> str:
    """Grouped tokens as LaTeX again, in the one spelling that names are compared by."""
    text = ""
    for token in tokens:
        if token.text in BRACKETS:
            piece = spell(token.inner).join(BRACKETS[token.text])
        elif token.text in ("^", "_"):
            piece = token.text + braced(spell(token.inner))
        else:
            piece = token.text + spell(token.inner)
        piece = piece.replace("#", "♯")  # the kernel keeps # for its own names
        text += " " * bool(piece[:1].isalpha() and re.search(r"\\[A-Za-z]+$", text[-20:])) + piece
    return text


def braced(text: str) -> str:
    return text if len(text) == 1 else f"{{{text}}}"


def holding(token: Token, text: str, inner: Iterable[Token]) -> Token:
    inner = tuple(inner)
    depth = 1 + max((part.depth for part in inner), default=0)
    check_depth(depth)
    return Token(text, token.source, token.line, token.spaced, "", inner, depth)


def split(tokens: Sequence[Token], *marks: str) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.text in marks:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def solid(tokens: Iterable[Token]) -> list[Token]:
    """Without spaces, and without braces around the whole."""
    kept = [token for token in tokens if token.text != "\\,"]
    return solid(kept[0].inner) if len(kept) == 1 and kept[0].text == "{}" else kept


def check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise LimitError(f"brackets and commands may nest {MAX_NESTING} deep at most")


def pair_brackets(tokens: list[Token]) -> tuple[Token, ...]:
    """A bracket without a partner stays a plain token, for the grammar to report."""
    levels: list[list[Token]] = [[]]
    for token in tokens:
        if (
            len(levels) > 2
            and levels[-1][0].text in ("\\lvert", "\\lVert")
            and token.text == _PAIRS[levels[-2][0].text]
            and token.text in ")]"
        ):
            unpaired = levels.pop()  # a bar that conditions, as in p(x \lvert y)
            levels[-1] += unpaired
        opening = levels[-1][0].text if len(levels) > 1 else ""
        if token.text in _PAIRS:
            levels.append([token])
        elif token.text == _PAIRS.get(opening) or (opening, token.text) in (("(", "]"), ("[", ")")):
            first, *inner = levels.pop()
            pair = opening + token.text
            levels[-1].append(holding(first, _BARS.get(pair, pair), _pair_bars(_on_one_row(inner))))
        else:
            levels[-1].append(token)
    return _pair_bars([token for level in levels for token in level])


def _on_one_row(tokens: list[Token]) -> list[Token]:
    """Row breaks inside a bracket are spaces, and a sign that is repeated after one counts once."""
    result: list[Token] = []
    before, is_broken = "", False
    for token in tokens:
        if token.text in ("\\\\", "&", "\\quad", "\\,"):
            result.append(token._replace(text="\\,"))
            is_broken |= token.text == "\\\\"
            continue
        if not (is_broken and token.text == before and before in words.OPERATORS):
            result.append(token)
        before, is_broken = token.text, False
    return result


def _pair_bars(tokens: list[Token]) -> tuple[Token, ...]:
    """Bars that do not say which side they are on. One that has no partner conditions, or evaluates."""
    left = {bar: sum(token.text == bar for token in tokens) for bar in ("|", "\\|")}
    if not any(left.values()):
        return tuple(tokens)
    levels: list[list[Token]] = [[]]
    for k, token in enumerate(tokens):
        if token.text not in left:
            levels[-1].append(token)
            continue
        left[token.text] -= 1
        is_open = len(levels) > 1 and levels[-1][0].text == token.text
        before = next((part.text for part in reversed(levels[-1]) if part.text != "\\,"), "")
        wants_operand = before in ("", "|", "\\|", ",", ";", "\\mid", *words.OPERATORS, *words.RELATIONS)
        wants_operand |= words.bare(before) in words.FUNCTIONS
        scripted = tokens[k + 1 : k + 2] and tokens[k + 1].text in ("_", "^")
        if is_open and not wants_operand:
            first, *inner = levels.pop()
            doubled = len(solid(inner)) == 1 and solid(inner)[0].text == "||"
            levels[-1].append(
                holding(first, NORM, solid(inner)[0].inner) if doubled else holding(first, token.text * 2, inner)
            )
        elif left[token.text] and not scripted and (wants_operand or left[token.text] % 2):
            levels.append([token])
        else:
            levels[-1].append(token)
    return tuple(token for level in levels for token in level)
