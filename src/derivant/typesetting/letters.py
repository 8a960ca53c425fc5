"""The letters, words and accents that names are made of."""

from __future__ import annotations

import re
import unicodedata

from derivant.typesetting.boxes import Box, glyph, upright

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega vartheta varphi varpi varrho ell Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
COMMANDS = dict(zip("αβγδεζηθικλμνξπρστυϕχψωϑφϖϱℓΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True))
_LETTERS = {name: letter for letter, name in COMMANDS.items()}
_LETTERS |= {"epsilon": "ε", "eps": "ε", "ϵ": "ε", "µ": "μ", "lam": "λ", "lamda": "λ", "Lam": "Λ", "Lamda": "Λ"}
ACCENTS = {"hat": ("\u0302", "ˆ"), "bar": ("\u0304", "¯"), "tilde": ("\u0303", "˜")}  # combining, and on its own
_WIDTHS = dict.fromkeys("ijltrιℓ", 0.45) | dict.fromkeys("mw", 0.88) | dict.fromkeys("MW", 1.09)


def letter(spelling: str, bold: bool = False, exact: bool = False) -> Box | None:
    """One Latin or Greek letter, given as itself or by its name. With `exact`, epsilon is LaTeX's and not ε."""
    text = _LETTERS.get(spelling, spelling)
    width = _WIDTHS.get(text, 0.84 if text.isupper() else 0.57)
    if text not in COMMANDS and not re.fullmatch("[A-Za-z]", text):
        return None
    tex = "\\" + COMMANDS[text] if text in COMMANDS else text
    if exact and spelling in ("epsilon", "ϵ"):
        tex, text = r"\epsilon", "ϵ"
    if bold:
        return upright(rf"\{'mathbf' if text.isascii() else 'boldsymbol'}{{{tex}}}", _bold(text), 1.15 * width)
    return upright(tex, text, width) if text.isupper() and text in COMMANDS else glyph("mi", tex, text, width)


def _bold(text: str) -> str:
    """Browsers know bold letters only as characters of their own."""
    name = re.sub("LATIN |GREEK |LETTER |LUNATE ", "", unicodedata.name(text)).replace("SCRIPT ", "")
    return unicodedata.lookup(f"MATHEMATICAL BOLD {'ITALIC ' * (text.islower() and not text.isascii())}{name}")


def calligraphic(capital: str) -> Box:
    text = unicodedata.lookup(f"{'' if capital in 'BEFHILMR' else 'MATHEMATICAL '}SCRIPT CAPITAL {capital}")
    return upright(rf"\mathcal{{{capital}}}", text, 0.97)


def accented(box: Box, accent: str) -> Box:
    combining, alone = ACCENTS[accent]
    raised = 'style="padding-bottom: 0.1em"'  # Chromium sets a bar on the letter itself, where it is not seen
    mathml = f'<mover accent="true">{box.mathml}<mo stretchy="false" {raised}>{alone}</mo></mover>'
    if len(box.text) > 1 and box.text.isalpha():  # a word
        command = "overline" if accent == "bar" else f"wide{accent}"
        mathml = (
            f'<mrow style="border-top: 1px solid; padding-top: 0.1em">{box.mathml}</mrow>'
            if accent == "bar"
            else mathml
        )
        return Box(rf"\{command}{{{box.tex}}}", "".join(c + combining for c in box.text), mathml, box.width)
    return Box(rf"\{accent}{{{box.tex}}}", box.text + combining, mathml, box.width)


def word(name: str, font: str = "mathit") -> Box:
    """Only letters, digits and underscores reach TeX; any other character is replaced by its code point."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    bare = bare if len(bare) > 1 else name  # é must not look like e
    tex = re.sub("[^A-Za-z0-9_]", lambda found: f"u{ord(found.group()):04x}", bare.replace(" ", "_")) or "_"
    text = name if name.isidentifier() else tex
    width = sum(0.8 if c.isupper() or c in "mw" else 0.52 for c in tex)
    style = ' style="font-style:italic"' if font == "mathit" else ""
    return glyph("mi", rf"\{font}{{{tex}}}".replace("_", r"\_"), text, width, style)
