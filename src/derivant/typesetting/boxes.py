"""Pieces of typeset mathematics. Each carries its size, and its spelling in LaTeX, in MathML and for a terminal."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from html import escape
from typing import NamedTuple


class Height(IntEnum):
    """The size of the bracket that a box needs."""

    LINE = 0
    NESTED = 1
    STACKED = 2
    TALL = 3


class Box(NamedTuple):
    tex: str
    text: str
    mathml: str  # one element, or in a row a run of them
    width: float  # in em, estimated from Computer Modern
    height: Height = Height.LINE
    parts: tuple[Box, ...] = ()  # of a row, between which a line may end
    nesting: int = 0  # +1 for an opening bracket and -1 for a closing one
    cost: float | None = None  # of ending the line here; None where it cannot end
    resumed: Box | None = None  # what opens the next line in place of this box
    subscripted: tuple[Box, Box] | None = None  # base and subscript, so that a superscript can join them
    superscripted: tuple[Box, Box] | None = None  # likewise all but the superscript, and that


def glyph(tag: str, tex: str, text: str, width: float, attributes: str = "") -> Box:
    return Box(tex, text, f"<{tag}{attributes}>{escape(text.strip())}</{tag}>", width)


def upright(tex: str, text: str, width: float) -> Box:
    return glyph("mi", tex, text, width, ' mathvariant="normal"')


def mark(tex: str, text: str, width: float) -> Box:
    """A sign with no space around it."""
    return glyph("mo", tex, text, width, ' lspace="0" rspace="0" stretchy="false"')


def space(tex: str, text: str, width: float) -> Box:
    return Box(tex, text, f'<mspace width="{width}em"/>', width)


def infix(tex: str, text: str, width: float = 1.23) -> Box:
    return glyph("mo", f" {tex} ", f" {text} ", width, ' form="infix" stretchy="false"')


def digits(spelling: str) -> Box:
    return glyph("mn", spelling, spelling, 0.5 * len(spelling))


def operator_name(name: str, tex: str = "") -> Box:
    return upright(tex or rf"\operatorname{{{name}}}", name, sum(0.76 if c.isupper() else 0.53 for c in name))


def words(text: str) -> Box:
    """Our own words inside a formula, never a user's."""
    return Box(rf" \text{{{text}}} ", text, f"<mtext>{text.replace(' ', '&#160;')}</mtext>", 0.47 * len(text))


EMPTY = Box("", "", "", 0)
THIN = space(r"\,", " ", 0.17)
TIMES = infix(r"\times", "×")
_CONTROL_WORD = re.compile(r"\\[A-Za-z]+$")


def gap(cost: float, unbroken: Box = EMPTY, resumed: Box = EMPTY) -> Box:
    """A place where a line may end."""
    return unbroken._replace(cost=cost, resumed=resumed)


def row(*boxes: Box) -> Box:
    tex = [""]
    for box in boxes:
        if box.tex[:1].isalpha() and _CONTROL_WORD.search(tex[-1][-20:]):
            tex.append(" ")
        if box.tex:
            tex.append(box.tex)
    text, mathml = "".join(box.text for box in boxes), "".join(box.mathml for box in boxes)
    height = max((box.height for box in boxes), default=Height.LINE)
    return Box("".join(tex), text, mathml, sum(box.width for box in boxes), height, boxes)


def joined(separator: Box, boxes: Iterable[Box]) -> Box:
    return row(*[part for box in boxes for part in (separator, box)][1:])


def unbreakable(box: Box) -> Box:
    return box._replace(parts=(), mathml=f"<mrow>{box.mathml}</mrow>")


# For each height: the command, and the bracket's height and width in em.
_SIZES = (("", 1.0, 0.39), (r"\big", 1.2, 0.46), (r"\bigg", 2.4, 0.74), (r"\Bigg", 3.0, 0.8))
_BRACKETS = {"|": (r"\lvert", r"\rvert"), "‖": (r"\lVert", r"\rVert"), "⌊": (r"\lfloor", r"\rfloor")}


def bracketed(body: Box, pair: str = "()", grow: bool = True) -> Box:
    """Brackets have a fixed size, unlike \\left and \\right, so that a line can end between them."""
    command, size, width = _SIZES[body.height if grow else Height.LINE]
    # Browsers pad any bracket that stretches, which the small ones are better without.
    sizing = f' symmetric="true" minsize="{size}em" maxsize="{size}em"' if size > 2 else ' stretchy="false"'
    left, right = (
        glyph("mo", f"{command}{side}{tex}" if command else tex, text, width, f' lspace="0" rspace="0"{sizing}')
        for side, tex, text in zip("lr", _BRACKETS.get(pair[0], pair), pair, strict=True)
    )
    height = max(body.height, Height.NESTED)
    depth = 1 if body.width > 5 else 4  # a short bracket is broken only as a last resort
    return row(left._replace(nesting=depth, height=height), body, right._replace(nesting=-depth, height=height))


_RAISED = dict(zip("0123456789+−()ijkmnp⊤′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁱʲᵏᵐⁿᵖᵀ′", strict=True))
_LOWERED = dict(zip("0123456789+−=ijkmnp", "₀₁₂₃₄₅₆₇₈₉₊₋₌ᵢⱼₖₘₙₚ", strict=True))


def _script_text(sign: str, box: Box, small: dict[str, str]) -> str:
    text = box.text.replace(" ", "")
    if all(character in small for character in text):
        return "".join(small[character] for character in text)
    return sign + (text if len(text) == 1 or (sign == "_" and text.isalnum()) else f"({box.text})")


def scripted(base: Box, below: Box | None = None, above: Box | None = None, limits: bool = False) -> Box:
    """With `limits` the scripts stand under and over the base, as on a displayed sum."""
    if base.parts:
        return row(*base.parts[:-1], scripted(base.parts[-1], below, above))
    if base.superscripted and above is None:
        base, above = base.superscripted
    if base.subscripted and below is None:
        base, below = base.subscripted
    tex, text, mathml, widest = base.tex, base.text, base.mathml, 0.0
    if base.nesting:  # Chromium stretches a scripted bracket only inside a row of its own
        mathml = f"<mrow>{mathml}</mrow>"
    for sign, script, small in (("_", below, _LOWERED), ("^", above, _RAISED)):
        if script:
            bare = len(script.tex) == 1 or _CONTROL_WORD.fullmatch(script.tex)
            tex += sign + (script.tex if bare else f"{{{script.tex}}}")
            text += _script_text(sign, script, small)
            mathml += f"<mrow>{script.mathml}</mrow>"
            widest = max(widest, 0.78 * script.width + 0.06)
    tag = "munderover" if limits else "m" + "sub" * bool(below) + "sup" * bool(above)
    width = max(base.width, widest) if limits else base.width + widest
    pair = (base, below) if below and not above else None
    raised = (scripted(base, below) if below else base, above) if above else None
    mathml = f"<{tag}>{mathml}</{tag}>"
    return Box(tex, text, mathml, width, base.height, nesting=base.nesting, subscripted=pair, superscripted=raised)


def fraction(top: Box, bottom: Box, displayed: bool = True) -> Box:
    tex = rf"\{'frac' if displayed else 'tfrac'}{{{top.tex}}}{{{bottom.tex}}}"
    mathml = f"<mfrac><mrow>{top.mathml}</mrow><mrow>{bottom.mathml}</mrow></mfrac>"
    height = Height.STACKED if displayed else Height.NESTED
    return Box(tex, f"({top.text}/{bottom.text})", mathml, max(top.width, bottom.width) + 0.24, height)


def binomial(top: Box, bottom: Box, displayed: bool) -> Box:
    stack = fraction(top, bottom, displayed)
    mathml = "<mrow><mo>(</mo>" + stack.mathml.replace("<mfrac>", '<mfrac linethickness="0">', 1) + "<mo>)</mo></mrow>"
    tex, text = rf"\binom{{{top.tex}}}{{{bottom.tex}}}", f"binomial({top.text}, {bottom.text})"
    return Box(tex, text, mathml, stack.width + 1.3, stack.height)


def root(body: Box) -> Box:
    text = f"√{body.text}" if len(body.text) == 1 or body.text.isdigit() else f"√({body.text})"
    height = Height.TALL if body.height >= Height.STACKED else body.height
    return Box(rf"\sqrt{{{body.tex}}}", text, f"<msqrt>{body.mathml}</msqrt>", body.width + 1, height)


def matrix(rows: Sequence[Sequence[Box]]) -> Box:
    tex = r" \\ ".join(" & ".join(cell.tex for cell in line) for line in rows)
    text = "; ".join(", ".join(cell.text for cell in line) for line in rows)
    table = "".join("<mtr>" + "".join(f"<mtd>{cell.mathml}</mtd>" for cell in line) + "</mtr>" for line in rows)
    return Box(
        rf"\begin{{pmatrix}} {tex} \end{{pmatrix}}",
        f"[{text}]",
        f"<mrow><mo>(</mo><mtable>{table}</mtable><mo>)</mo></mrow>",
        sum(max(cell.width for cell in column) + 1 for column in zip(*rows, strict=True)) + 1,
        (Height.NESTED, Height.STACKED, Height.TALL)[min(len(rows), 3) - 1],
    )
