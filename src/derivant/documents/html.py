"""A report as a page: each link's equation, set by the browser, with its verdict."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from html import escape
from itertools import groupby

from pylatexenc.latex2text import LatexNodes2Text  # type: ignore[import-untyped]

from derivant.documents.report import Link, Report
from derivant.documents.syntax.brackets import BRACKETS, split
from derivant.documents.syntax.tokens import Token
from derivant.documents.syntax.vocabulary import ACCENTS

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
section { border-left: 4px solid #999; margin: 1rem 0; padding: 0 1rem; overflow-x: auto }
.proved, .tested { border-color: #2a7d2e } .refuted { border-color: #c62828; background: #fdf0f0 }
.undecided, .conditional, .unread { border-color: #d89a00 }
math { font-size: 1.15em } pre { white-space: pre-wrap } p { margin: .4rem 0 }
"""
_LAYOUTS = {
    "\\frac": "<mfrac>{}</mfrac>",
    "\\binom": '<mrow><mo>(</mo><mfrac linethickness="0">{}</mfrac><mo>)</mo></mrow>',
}
_FENCES = {"p": ("(", ")"), "b": ("[", "]"), "v": ("|", "|"), "c": ("{", "")}  # by the environment's first letter
_ACCENTS = {"\\bar": "‾", "\\tilde": "~", "\\vec": "→", "\\dot": "˙"}
_SIGNS = {"-": "−", "'": "′", "\\|": "‖", "\\top": "⊤", "\\mid": "|", "\\lvert": "|", "\\le": "≤", "\\ge": "≥"}


def page(report: Report, errors: Sequence[str] = ()) -> str:
    lines = [f"<p>{escape(line)}</p>" for line in (*errors, *report.summary.splitlines(), *report.advice)]
    for file, links in groupby(report.links, key=lambda link: link.file):
        lines += [f"<h2>{escape(str(file))}</h2>", *map(_section, links)]
    head = f'<meta charset="utf-8"><title>derivant check</title><style>{_STYLE}</style>'
    return "\n".join([f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>', *lines, "</body></html>"])


def _section(link: Link) -> str:
    heading = f"<p>Line {link.line}: <strong>{link.status}</strong> {escape(link.message)}</p>"
    notes = "".join(f"<p><code>{escape(line)}</code></p>" for line in link.explanation)
    return f'<section class="{link.status}">{heading}{_equation(link)}{notes}</section>'


def _equation(link: Link) -> str:
    return f'<math display="block">{_row(link.tokens)}</math>' if link.tokens else f"<pre>{escape(link.source)}</pre>"


def _row(tokens: Sequence[Token]) -> str:
    """MathML from the tokens, so that a formula looks as it was typed, whether or not it could be read."""
    parts: list[str] = []
    below = None  # the base and the subscript of the last part, if it has one
    for token in tokens:
        if token.text not in ("^", "_"):
            parts.append(_element(token))
            below = None
            continue
        base, script = parts.pop() if parts else "<mrow/>", _row(token.inner)
        if token.text == "_":
            parts.append(f"<msub>{base}{script}</msub>")
            below = base + script
        else:
            parts.append(f"<msubsup>{below}{script}</msubsup>" if below else f"<msup>{base}{script}</msup>")
    return f"<mrow>{''.join(parts)}</mrow>"


def _element(token: Token) -> str:
    text, inner = token.text, token.inner
    if text == "{}":
        return _row(inner)
    if text in BRACKETS:
        opening, closing = (f"<mo>{_glyph(mark)}</mo>" for mark in BRACKETS[text])
        return f"<mrow>{opening}{_row(inner)}{closing}</mrow>"
    if text in _LAYOUTS:
        return _LAYOUTS[text].format("".join(_row(part.inner) for part in inner))
    if text == "\\sqrt":
        tag = "mroot" if inner[1:] else "msqrt"
        return f"<{tag}>{''.join(_row(part.inner) for part in inner)}</{tag}>"
    if text.startswith("\\begin{"):
        rows = ("".join(f"<mtd>{_row(cell)}</mtd>" for cell in split(row, "&")) for row in split(inner, "\\\\"))
        opening, closing = _FENCES.get(text[len("\\begin{")], ("", ""))
        return (
            f"<mrow><mo>{opening}</mo><mtable><mtr>{'</mtr><mtr>'.join(rows)}</mtr></mtable><mo>{closing}</mo></mrow>"
        )
    if text in ACCENTS:
        return f"<mover>{_row(inner)}<mo>{_ACCENTS.get(text, '^')}</mo></mover>"
    if token.kind == "prose":
        return f"<mtext>&nbsp;{escape(text)}&nbsp;</mtext>"
    tag = "mi" if token.kind else "mn" if text.isdigit() else "mo"
    return "" if text in ("\\,", "&", "\\\\") else f"<{tag}>{_glyph(text)}</{tag}>"


@cache
def _glyph(text: str) -> str:
    return escape(_SIGNS.get(text) or LatexNodes2Text().latex_to_text(text).strip() or text.lstrip("\\"))
