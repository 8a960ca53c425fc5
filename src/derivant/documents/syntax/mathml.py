"""A document's own formula in MathML."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from html import escape

from pylatexenc.latex2text import LatexNodes2Text  # type: ignore[import-untyped]

from derivant.documents.syntax.brackets import BRACKETS, split
from derivant.documents.syntax.tokens import Token
from derivant.documents.syntax.vocabulary import ACCENTS

_LAYOUTS = {
    "\\frac": "<mfrac>{}</mfrac>",
    "\\binom": '<mrow><mo>(</mo><mfrac linethickness="0">{}</mfrac><mo>)</mo></mrow>',
}
_FENCES = {"p": ("(", ")"), "b": ("[", "]"), "v": ("|", "|"), "c": ("{", "")}  # by the environment's first letter
_ACCENTS = {"\\bar": "‾", "\\tilde": "~", "\\vec": "→", "\\dot": "˙"}
_SIGNS = {"-": "−", "'": "′", "\\|": "‖", "\\top": "⊤", "\\mid": "|", "\\lvert": "|", "\\le": "≤", "\\ge": "≥"}


def mathml(tokens: Sequence[Token]) -> str:
    """MathML from the tokens, so that a formula looks as it was typed, whether or not it could be read."""
    parts: list[str] = []
    below = None  # the base and the subscript of the last part, if it has one
    for token in tokens:
        if token.text not in ("^", "_"):
            parts.append(_element(token))
            below = None
            continue
        base, script = parts.pop() if parts else "<mrow/>", mathml(token.inner)
        if token.text == "_":
            parts.append(f"<msub>{base}{script}</msub>")
            below = base + script
        else:
            parts.append(f"<msubsup>{below}{script}</msubsup>" if below else f"<msup>{base}{script}</msup>")
    return f"<mrow>{''.join(parts)}</mrow>"


def _element(token: Token) -> str:
    text, inner = token.text, token.inner
    if text == "{}":
        return mathml(inner)
    if text in BRACKETS:
        opening, closing = (f"<mo>{_glyph(mark)}</mo>" for mark in BRACKETS[text])
        return f"<mrow>{opening}{mathml(inner)}{closing}</mrow>"
    if text in _LAYOUTS:
        return _LAYOUTS[text].format("".join(mathml(part.inner) for part in inner))
    if text == "\\sqrt":
        tag = "mroot" if inner[1:] else "msqrt"
        return f"<{tag}>{''.join(mathml(part.inner) for part in inner)}</{tag}>"
    if text.startswith("\\begin{"):
        rows = ("".join(f"<mtd>{mathml(cell)}</mtd>" for cell in split(row, "&")) for row in split(inner, "\\\\"))
        opening, closing = _FENCES.get(text[len("\\begin{")], ("", ""))
        return (
            f"<mrow><mo>{opening}</mo><mtable><mtr>{'</mtr><mtr>'.join(rows)}</mtr></mtable><mo>{closing}</mo></mrow>"
        )
    if text in ACCENTS:
        return f"<mover>{mathml(inner)}<mo>{_ACCENTS.get(text, '^')}</mo></mover>"
    if token.kind == "prose":
        return f"<mtext>&nbsp;{escape(text)}&nbsp;</mtext>"
    tag = "mi" if token.kind else "mn" if text.isdigit() else "mo"
    return "" if text in ("\\,", "&", "\\\\") else f"<{tag}>{_glyph(text)}</{tag}>"


@cache
def _glyph(text: str) -> str:
    return escape(_SIGNS.get(text) or LatexNodes2Text().latex_to_text(text).strip() or text.lstrip("\\"))
