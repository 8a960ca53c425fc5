"""What checking a document finds."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from derivant.documents.syntax.tokens import Token
from derivant.kernel.theorem import Theorem
from derivant.proving.verdict import Verdict

Status = Literal["proved", "tested", "refuted", "undecided", "definition", "conditional", "unread", "skipped"]
STATUSES: tuple[Status, ...] = get_args(Status)
ACCEPTED = ("proved", "tested")
OPEN = ("undecided", "conditional", "unread")  # these fail only a strict check
_MOST_DISPLAYED = 50  # links, in a notebook


@dataclass(frozen=True)
class Outcome:
    status: Status
    message: str = ""
    verdict: Verdict | None = None
    declare: tuple[str, ...] = ()  # the declarations under which the link holds
    is_mended: bool = False  # it is refuted, and a small change makes it hold

    @staticmethod
    def of(verdict: Verdict, message: str) -> Outcome:
        return Outcome(verdict.status, message, verdict)

    @property
    def accepted(self) -> bool:
        return self.status in ACCEPTED


@dataclass(frozen=True)
class Link:
    """One relation of a chain. `line` is where its right side starts, and `chain` counts the chains from 1."""

    file: Path
    line: int
    status: Status
    message: str
    source: str
    chain: int
    verdict: Verdict | None = None
    comments: tuple[str, ...] = ()  # to add to the document, so that the link holds
    tokens: tuple[Token, ...] = field(default=(), repr=False, compare=False)  # of both sides, with macros expanded

    def __post_init__(self) -> None:
        if self.status == "proved" and self.theorem is None:
            raise TypeError("a link is proved only by a theorem")

    @property
    def theorem(self) -> Theorem | None:
        """What a proved link is read off."""
        return self.verdict.theorem if self.verdict is not None and self.status == "proved" else None

    def fails(self, strict: bool = False) -> bool:
        return self.status == "refuted" or (strict and self.status in OPEN)

    @property
    def counterexample(self) -> str:
        found = self.verdict.counterexample if self.verdict is not None and self.status == "refuted" else None
        return "\n".join(line.strip() for line in str(found).splitlines()) if found else ""

    @property
    def explanation(self) -> list[str]:
        """The lines that follow the message."""
        return [*self.counterexample.splitlines(), *(f"add: {comment}" for comment in self.comments)]

    def as_json(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("line", "status", "message", "source", "chain", "comments")}
        conditions = self.verdict.conditions if self.verdict is not None and self.status in ACCEPTED else ()
        return {
            "file": str(self.file),
            **plain,
            "conditions": conditions,
            "counterexample": self.counterexample or None,
        }

    def __str__(self) -> str:
        """As a compiler prints an error."""
        heading = ": ".join(filter(None, (f"{self.file}:{self.line}", self.status, self.message)))
        numbered = (f"{number:>6} | {text}" for number, text in enumerate(self.source.splitlines(), self.line))
        return "\n".join([heading, *numbered, *(f"{'':>6} = {line}" for line in self.explanation)])


@dataclass(frozen=True)
class Report:
    links: list[Link]

    @property
    def counts(self) -> dict[Status, int]:
        found = Counter(link.status for link in self.links)
        return {status: found[status] for status in STATUSES}

    @property
    def checked_any(self) -> bool:
        return any(link.status in (*ACCEPTED, "refuted", "conditional") for link in self.links)

    def passes(self, strict: bool = False) -> bool:
        return self.checked_any and not any(link.fails(strict) for link in self.links)

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in self.counts.items())
        total = f"{len(self.links)} link{'s' * (len(self.links) != 1)}: {counts}"
        checked = sum(link.status in (*ACCEPTED, "refuted") for link in self.links)
        share = checked / max(len(self.links), 1)
        return f"{total}; {share:.0%} checked" if self.checked_any else f"{total}\nnothing could be checked"

    @property
    def advice(self) -> list[str]:
        return [
            f"{file}: {' and '.join(f'`{comment}`' for comment in comments)} may settle "
            f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
            for (file, comments), lines in self.hints
        ]

    @property
    def hints(self) -> list[tuple[tuple[Path, tuple[str, ...]], list[int]]]:
        """The open links' lines, by the declarations that they need. Those with a blank to fill in come last."""
        groups: dict[tuple[Path, tuple[str, ...]], set[int]] = {}
        for link in (link for link in self.links if link.status in OPEN):
            stated = [text.strip("%<!-> ") for text in link.comments]
            if comments := tuple(stated or re.findall("`(derivant: .*?)`", link.message)):
                groups.setdefault((link.file, comments), set()).add(link.line)
        ordered = sorted(groups.items(), key=lambda group: (group[0][1][0].endswith("..."), -len(group[1])))
        return [(key, sorted(lines)) for key, lines in ordered]

    def __bool__(self) -> bool:
        """So that `assert check_file(path)` can fail."""
        return self.passes()

    def __str__(self) -> str:
        return "\n".join([*(str(link) for link in self.links if link.fails(strict=True)), *self.advice, self.summary])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        """Every link of a short document; of a long one, the first of those that are refuted or open."""
        from derivant.documents.syntax.mathml import mathml
        from derivant.typesetting.cards import Card, Markup, badge

        failing = sorted((link for link in self.links if link.fails(strict=True)), key=lambda link: not link.fails())
        shown = self.links if len(self.links) <= _MOST_DISPLAYED else failing[:_MOST_DISPLAYED]
        rows = [
            (
                str(link.line),
                Markup(f'<math displaystyle="true">{mathml(link.tokens)}</math>') if link.tokens else link.source,
                badge(link.status),
                "\n".join(filter(None, (link.message, *link.explanation))),
            )
            for link in shown
        ]
        card = Card().say(self.summary + f"; {len(shown)} are shown" * (len(shown) < len(self.links)))
        return str(
            (card.table(("line", "link", "verdict", ""), rows, "left") if rows else card).say("\n".join(self.advice))
        )
