"""Formulas and names in messages, as their author would write them."""

from __future__ import annotations

import re

from derivant.documents.meaning.members import is_sequence, spelled
from derivant.documents.meaning.reading import PLACE
from derivant.notation import Expr, ops
from derivant.notation.build import symbol
from derivant.notation.rewrite import transform

_LONGEST = 70  # characters of a quoted formula
_OWN_NAMES = {
    r"\\mathrm\{size\}_\{?((?:[^{}\s]|\{[^{}]*\})*)\}?": r"#\1",  # how many terms a sum without limits has
    r",? ?\\omega_\{\\Omega\}": "",
    r", \\inf [^(]*\(\), \\sup [^(]*\(\)": "",
    rf"{PLACE}|\\bullet ?|\\mathrm\{{at\}}_\w": "·",
    r"const\(\)": "const",
    r"\\mathbf\{(otimes|odot|nabla|diag|entry)\}": r"\\\1",
    r"∘(log )?": "",
}
_AS_TYPED = {"**": "^", ".T": "^T", "*": " ", "==": "=", "Abs(": "abs(", "^{ }": "^*"}


def plain(message: str) -> str:
    """Without the names that the checker made for its own use."""
    for pattern, words in _OWN_NAMES.items():
        message = re.sub(pattern, words, message)
    return message


def shown(expr: Expr) -> str:
    """In the document's own names."""

    def named(part: Expr) -> Expr:
        if is_sequence(part):
            return symbol(spelled(part))
        if isinstance(part, ops.Apply) and PLACE in part.function:
            count = part.function.count(PLACE)
            return ops.Apply(*part.args[count:], data=(spelled(part), len(part.subjects) - count))
        return part

    text = re.sub(r"(?<=[_^])\*", "{ }", str(transform(expr, named)))
    for ours, theirs in _AS_TYPED.items():
        text = text.replace(ours, theirs)
    return plain(text.replace("_{ }", "_*"))


def quoted(expr: Expr) -> str:
    text = shown(expr)
    return f"`{text if len(text) <= _LONGEST else text[: _LONGEST - 3] + '...'}`"
