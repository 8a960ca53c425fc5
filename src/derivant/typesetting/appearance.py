"""What an author says of a page's looks. None of it changes what a formula means."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from derivant.errors import NotationError
from derivant.notation.declarations import SETTING
from derivant.typesetting.boxes import Box, upright
from derivant.typesetting.letters import ACCENTS
from derivant.typesetting.written import MAX_LENGTH, PRIME, read_name

TRANSPOSES: dict[str, Box] = {
    "top": upright(r"\top", "⊤", 0.78),
    "T": upright(r"\mathrm{T}", "T", 0.72)._replace(text="⊤"),
    "prime": PRIME,
}
NARROWEST, WIDEST = 150, 2000  # pt
_STEM = re.compile(r"(?=[_^'²]|$)")  # where a written name's scripts begin


@dataclass(frozen=True)
class Appearance:
    written: Mapping[str, str] = field(default_factory=dict)  # for a name, how it is written
    bold: bool = False  # vectors and matrices
    transpose: str = "top"
    form: str = ""  # of a normal update: "gain" or "precision", or else whichever suits the model
    spread: str = ""  # the one that a normal law is stated in: "variance" or "precision", or else as it comes
    title: str = ""  # in place of the page's own
    width: float | None = None  # of a line, in pt
    labels: str | None = None  # the prefix of the equations' labels

    def __post_init__(self) -> None:
        if self.width is not None and not (isinstance(self.width, int | float) and NARROWEST <= self.width <= WIDEST):
            raise NotationError(f"a width is a number of points from {NARROWEST} to {WIDEST}, not {self.width!r}")
        if self.labels is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9:._-]*", str(self.labels)):
            raise NotationError(f"a prefix for labels has letters, digits and : . _ - alone, unlike {self.labels!r}")

    def following(self, settings: Iterable[str]) -> Appearance:
        """After these lines of `write`, `style:` and `title:`."""
        for line in settings:
            found = SETTING.fullmatch(line)
            assert found is not None
            if found["name"]:
                self = self._writing(found["name"], found["value"])
            elif found["key"] == "title":
                self = replace(self, title=found["value"])
            else:
                for style in found["value"].split(","):
                    self = self._styled(style)
        return self

    def _writing(self, name: str, spelling: str) -> Appearance:
        tex = read_name(spelling).tex
        for other, own in self.written.items():
            if other != name and read_name(own).tex == tex:
                raise NotationError(f"{other} and {name} cannot both be written {spelling}")
        if tex == r"\pi":
            raise NotationError(rf"{name} cannot be written \pi, which is the constant: use \boldsymbol\pi or \varpi")
        return replace(self, written={**self.written, name: spelling})

    def with_accents(self, names: Iterable[str]) -> Appearance:
        """If s is written σ², then s_hat is written so too, under a hat."""
        written = dict(self.written)
        for name in names:
            root, _, accent = name.rpartition("_")
            if accent in ACCENTS and root in self.written and name not in written:
                stem, scripts = _STEM.split(self.written[root].strip("$ "), maxsplit=1)
                if len(marked := rf"\{accent}{{{stem}}}{scripts}") <= MAX_LENGTH:
                    written[name] = marked
        return replace(self, written=written)

    def _styled(self, style: str) -> Appearance:
        match style.split():
            case ["bold"]:
                return replace(self, bold=True)
            case ["transpose", sign] if sign in TRANSPOSES:
                return replace(self, transpose=sign)
            case ["gain" | "precision" as form, "form"]:
                return replace(self, form=form)
            case ["mean-variance" | "mean-precision" as pair]:
                return replace(self, spread=pair.removeprefix("mean-"))
        signs = ", ".join(f"transpose {sign}" for sign in TRANSPOSES)
        known = f"bold, {signs}, gain form, precision form, mean-variance, mean-precision"
        raise NotationError(f"unknown style `{style.strip()}` (use {known})")

    @property
    def settings(self) -> tuple[str, ...]:
        """The lines that make a formula look as it does on this page."""
        styles = ["bold"] * self.bold + [f"transpose {self.transpose}"] + [f"mean-{self.spread}"] * bool(self.spread)
        return (*(f"write {name} as {tex}" for name, tex in self.written.items()), f"style: {', '.join(styles)}")

    @property
    def stems(self) -> set[str]:
        """The Greek letters that written names are built on, by name, which no abbreviation should then take."""
        return {found for spelling in self.written.values() for found in re.findall(r"\\([A-Za-z]+)\s*\^", spelling)}
