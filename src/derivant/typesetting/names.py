"""How names are set: `beta_hat`, `s1` and `y_new` as a textbook would, and no two of a page alike."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count

from derivant.typesetting.boxes import Box, digits, joined, mark, row, scripted, unbreakable
from derivant.typesetting.letters import ACCENTS, accented, letter, word
from derivant.typesetting.written import read_name

_ACCENT = "|".join(ACCENTS)
_NAME = re.compile(rf"([^\W\d_]+?)(?:_?({_ACCENT}))?([0-9]*)((?:_[^\W_]+)*?)(?:_?({_ACCENT}))?('*)")


def spell(names: Iterable[str], written: Mapping[str, str], bold: Collection[str] = ()) -> dict[str, Box]:
    """The author's spellings come first. Of two names that look alike, as `s1` and `s_1`, the longer gives way."""
    spelled: dict[str, Box] = {}
    in_tex, in_text = {r"\pi"}, {"π"}
    authors: set[str] = set()
    for name in sorted(set(names), key=lambda name: (name not in written, len(name), name)):
        candidates = _candidates(name, written.get(name), name in bold, authors)
        spelled[name] = box = next(box for box in candidates if box.tex not in in_tex and box.text not in in_text)
        in_tex.add(box.tex)
        in_text.add(box.text)
        if name in written:
            authors.add(box.tex)
            if box.superscripted and re.fullmatch("[-0-9]+", box.superscripted[1].tex):  # σ would be the root of σ²
                authors.add(box.superscripted[0].tex)
    return spelled


def _candidates(name: str, written: str | None, bold: bool, authors: Collection[str]) -> Iterator[Box]:
    if written:
        yield read_name(written, bold)
    if box := _conventional("varpi" if name == "π" else name, bold):
        if box.tex not in authors:
            yield box
        elif marked := _conventional(f"{name}_tilde", bold):
            yield marked
    yield word(name)
    yield from (scripted(word(name), digits(str(k))) for k in count(2))


def _conventional(name: str, bold: bool) -> Box | None:
    plain = re.sub(rf"\\({_ACCENT})\{{(.*?)\}}", r"\2_\1", name)  # SymPy's users often name symbols in LaTeX
    found = _NAME.fullmatch(re.sub(r"[\\{}]", "", plain).replace(",", "_"))
    if found is None:
        return None
    stem, early, number, subscripts, late, primes = found.groups()
    box, accent = letter(stem, bold), early or late
    if (early and late) or (accent and box is None and f"_{accent}" not in plain):  # a crowbar is no mean
        return None
    box = box or word(stem)
    if accent:
        box = accented(box, accent)
    if parts := [part for part in (number, *subscripts.split("_")) if part]:
        box = scripted(box, joined(mark(",", ",", 0.28), map(_subscript, parts)))
    return unbreakable(row(box, mark(primes, "′" * len(primes), 0.3 * len(primes)))) if primes else box


def _subscript(part: str) -> Box:
    if re.fullmatch("[0-9]+", part):
        return digits(part)
    if re.fullmatch("[a-z0-9]{2}|[A-Z][A-Z]", part) and part not in ("mu", "nu"):
        return row(*(letter(character) or digits(character) for character in part))
    return letter(part) or word(part, "mathrm")
