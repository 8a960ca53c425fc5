"""How names are set: `beta_hat`, `s1` and `y_new` as a textbook would, and no two of a page alike."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count

from derivant.render.boxes import Box, digits, glyph, joined, mark, row, scripted, unbreakable, upright

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega vartheta varphi varpi varrho ell Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
COMMANDS = dict(zip("αβγδεζηθικλμνξπρστυϕχψωϑφϖϱℓΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True))
_LETTERS = {name: letter for letter, name in COMMANDS.items()}
_LETTERS |= {"epsilon": "ε", "eps": "ε", "ϵ": "ε", "µ": "μ", "lam": "λ", "lamda": "λ", "Lam": "Λ", "Lamda": "Λ"}
_ACCENTS = {"hat": ("\u0302", "ˆ"), "bar": ("\u0304", "¯"), "tilde": ("\u0303", "˜")}  # combining, and on its own
_ACCENT = "|".join(_ACCENTS)
_NAME = re.compile(rf"([^\W\d_]+?)(?:_?({_ACCENT}))?([0-9]*)((?:_[^\W_]+)*?)(?:_?({_ACCENT}))?('*)")
_WIDTHS = dict.fromkeys("ijltrιℓ", 0.45) | dict.fromkeys("mw", 0.88) | dict.fromkeys("MW", 1.09)


def letter(spelling: str) -> Box | None:
    """One Latin or Greek letter, given as itself or by its name."""
    text = _LETTERS.get(spelling, spelling)
    width = _WIDTHS.get(text, 0.84 if text.isupper() else 0.57)
    if text in COMMANDS:
        tex = "\\" + COMMANDS[text]
        return upright(tex, text, width) if text.isupper() else glyph("mi", tex, text, width)
    return glyph("mi", text, text, width) if re.fullmatch("[A-Za-z]", text) else None


def spell(names: Iterable[str]) -> dict[str, Box]:
    """Where two names would look alike, as `s1` and `s_1` do, the longer is set letter for letter."""
    spelled: dict[str, Box] = {}
    in_tex, in_text = {r"\pi"}, {"π"}
    for name in sorted(set(names), key=lambda name: (len(name), name)):
        spelled[name] = box = next(
            box for box in _candidates(name) if box.tex not in in_tex and box.text not in in_text
        )
        in_tex.add(box.tex)
        in_text.add(box.text)
    return spelled


def _candidates(name: str) -> Iterator[Box]:
    if box := _conventional("varpi" if name == "π" else name):
        yield box
    yield _word(name)
    yield from (scripted(_word(name), digits(str(k))) for k in count(2))


def _conventional(name: str) -> Box | None:
    plain = re.sub(rf"\\({_ACCENT})\{{(.*?)\}}", r"\2_\1", name)  # SymPy's users often name symbols in LaTeX
    found = _NAME.fullmatch(re.sub(r"[\\{}]", "", plain).replace(",", "_"))
    if found is None:
        return None
    stem, early, number, subscripts, late, primes = found.groups()
    box, accent = letter(stem), early or late
    if (early and late) or (accent and box is None):
        return None
    box = box or _word(stem)
    if accent:
        combining, alone = _ACCENTS[accent]
        mathml = f'<mover accent="true">{box.mathml}<mo stretchy="false">{alone}</mo></mover>'
        box = Box(rf"\{accent}{{{box.tex}}}", box.text + combining, mathml, box.width)
    if parts := [part for part in (number, *subscripts.split("_")) if part]:
        box = scripted(box, joined(mark(",", ",", 0.28), map(_subscript, parts)))
    return unbreakable(row(box, mark(primes, "′" * len(primes), 0.3 * len(primes)))) if primes else box


def _subscript(part: str) -> Box:
    if re.fullmatch("[0-9]+", part):
        return digits(part)
    if re.fullmatch("[a-z0-9]{2}|[A-Z][A-Z]", part) and part not in ("mu", "nu"):
        return row(*(letter(character) or digits(character) for character in part))
    return letter(part) or _word(part, "mathrm")


def _word(name: str, font: str = "mathit") -> Box:
    """Only letters, digits and underscores reach TeX; any other character is replaced by its code point."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    bare = bare if len(bare) > 1 else name  # é must not look like e
    tex = re.sub("[^A-Za-z0-9_]", lambda found: f"u{ord(found.group()):04x}", bare.replace(" ", "_")) or "_"
    text = name if name.isidentifier() else tex
    width = sum(0.8 if c.isupper() or c in "mw" else 0.52 for c in tex)
    style = ' style="font-style:italic"' if font == "mathit" else ""
    return glyph("mi", rf"\{font}{{{tex}}}".replace("_", r"\_"), text, width, style)
