"""Users' words stay words in LaTeX, in Markdown and in a terminal."""

import re
import unicodedata

from derivant.typesetting.letters import COMMANDS

_TEX = {character: "\\" + character for character in "#$%&_{}"}
_TEX |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "`": r"\textasciigrave{}"}
_TEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", '"': "''"}
_SIGNS = "le ge ne approx propto sim times cdot pm infty to in sum prod int partial Vert surd"
_MATH = COMMANDS | dict(zip("≤≥≠≈∝∼×·±∞→∈∑∏∫∂‖√", _SIGNS.split(), strict=True))
_TEX |= {sign: rf"$\{command}$" for sign, command in _MATH.items()} | {"−": "$-$"}
_TEX |= {character: character for character in "–—‘’“”…ßæÆøØœŒłŁ§°£€"}  # LaTeX knows these without a package
_TEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def plain(text: str) -> str:
    """On one line, without control characters."""
    spaced = re.sub(r"\s+", " ", unicodedata.normalize("NFC", text))
    return "".join(character for character in spaced if character.isprintable())


def escape_tex(text: str) -> str:
    tied = ("".join(map(_tex_character, plain(part))) for part in text.split("\xa0"))
    return re.sub(r"-(?=-)", "-{}", "~".join(tied))


def _tex_character(character: str) -> str:
    """A character that pdflatex has no glyph for is shown as its code point."""
    if character in _TEX or character.isascii():
        return _TEX.get(character, character)
    parts = unicodedata.normalize("NFKD", character)
    base, accent = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and accent in _TEX_ACCENTS:
        return rf"\{_TEX_ACCENTS[accent]}{{{base}}}"
    position = unicodedata.decomposition(character).partition(" ")[0]
    if position in ("<super>", "<sub>"):
        return rf"\text{position[1:-1]}script{{{escape_tex(parts)}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def escape_markdown(text: str) -> str:
    """Brackets and dollars become entities, since with a backslash many renderers would take them for mathematics."""
    escaped = re.sub(r"[\\`*_#|~]", r"\\\g<0>", re.sub(r"[&<>\[\]$]", lambda c: f"&#{ord(c[0])};", plain(text)))
    return escaped.replace(r"&\#", "&#")
