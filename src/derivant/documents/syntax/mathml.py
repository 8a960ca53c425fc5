"""A document's own formula in MathML."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from html import escape

from pylatexenc.latex2text import LatexNodes2Text  # type: ignore[import-untyped]

from derivant.documents.syntax.brackets import BRACKETS, split
from derivant.documents.syntax.tokens import Token, leaves
from derivant.documents.syntax.vocabulary import ACCENTS, RELATIONS, WORDS, bare

_LAYOUTS = {
    "\\frac": "<mfrac>{}</mfrac>",
    "\\binom": '<mrow><mo>(</mo><mfrac linethickness="0">{}</mfrac><mo>)</mo></mrow>',
}
_FENCES = {"p": ("(", ")"), "b": ("[", "]"), "v": ("|", "|"), "c": ("{", "")}  # by the environment's first letter
_ACCENTS = {"\\bar": "¯", "\\tilde": "˜", "\\vec": "→", "\\dot": "˙", "\\ddot": "¨", "\\check": "ˇ"}
_TALL = ("\\frac", "\\binom", "\\sum", "\\prod", "\\int", "\\begin")
_WITH_LIMITS = re.compile(r"<mo[^>]*>(∑|∏|(arg)?m(ax|in)|lim|sup|inf)<")
_UPRIGHT = ' mathvariant="normal"'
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
        has_limits = bool(_WITH_LIMITS.match(below or base))
        under, over, both = ("munder", "mover", "munderover") if has_limits else ("msub", "msup", "msubsup")
        tag, content = (under, base) if token.text == "_" else (both, below) if below else (over, base)
        parts.append(f"<{tag}>{content}{script}</{tag}>")
        below = base + script if token.text == "_" else None
    return f"<mrow>{''.join(parts)}</mrow>"


def _element(token: Token) -> str:
    text, inner = token.text, token.inner
    if text == "{}":
        return mathml(inner)
    if text in BRACKETS:
        is_tall = any(part.text.startswith(_TALL) for part in leaves(inner))
        opening, closing = (f'<mo stretchy="{str(is_tall).lower()}">{_glyph(mark)}</mo>' for mark in BRACKETS[text])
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
        return _accented(mathml(inner), text)
    if token.kind == "prose":
        return f"<mtext>&nbsp;{escape(text)}&nbsp;</mtext>"
    if token.kind:
        return _name(text)
    if text in ("\\,", "\\quad", "&", "\\\\"):
        return '<mspace width="0.17em"/>' * (text == "\\,")
    if text.isdigit() or text in (".", "{,}"):
        return f"<mn>{text.strip('{}')}</mn>"
    sign = _glyph("\\times" if token.typed == "\\times" else text)
    return f'<mo stretchy="false">{sign}</mo>{mathml(inner) if text not in RELATIONS and inner else ""}'


def _name(text: str) -> str:
    accent, _, rest = text.partition("{")
    if accent in ACCENTS:
        return _accented(_name(rest[:-1]), accent)
    if bare(text) in WORDS:
        return f'<mo lspace="0.1em" rspace="0.17em" movablelimits="true">{bare(text)}</mo>'
    if accent == "\\mathbf" and rest.startswith("\\"):  # Greek, which has no bold in pylatexenc
        return f'<mi style="font-weight:bold" mathvariant="normal">{_glyph(rest[:-1])}</mi>'
    is_upright = accent == "\\mathrm" or re.fullmatch(r"\\[A-Z][a-z]+", text)
    return f"<mi{_UPRIGHT * bool(is_upright)}>{_glyph(text)}</mi>"


def _accented(base: str, accent: str) -> str:
    size = ' style="font-size:60%"' * (accent == "\\vec")
    return f'<mover accent="true">{base}<mo stretchy="false"{size}>{_ACCENTS.get(accent, "ˆ")}</mo></mover>'


@cache
def _glyph(text: str) -> str:
    return escape(_SIGNS.get(text) or LatexNodes2Text().latex_to_text(text).strip() or text.lstrip("\\"))
