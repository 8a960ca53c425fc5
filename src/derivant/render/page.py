"""A page as data. Strings are always plain text, to be escaped; all mathematics is a tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from derivant.notation import Expr
from derivant.notation.context import Context
from derivant.proving.verdict import Verdict

Prose = tuple[str | Expr, ...]  # text with inline mathematics


@dataclass(frozen=True)
class Heading:
    text: Prose


@dataclass(frozen=True)
class Paragraph:
    text: Prose


@dataclass(frozen=True)
class Definitions:
    """Abbreviations being introduced: each `let` node is displayed as its name, equal to its definition."""

    named: tuple[Expr, ...]
    context: Context


@dataclass(frozen=True)
class Step:
    """One checked link. Its reason is read before its line."""

    left: Expr
    relation: str  # one of the tree's RELATIONS, "propto", or "~" with a law on the right
    right: Expr
    reason: Prose
    verdict: Verdict | None  # None where the right side defines the label on the left, as in p(y) = ...
    varying: tuple[Expr, ...] = ()  # for "propto": the variables that the constant is free of


@dataclass(frozen=True)
class Chain:
    """Steps in which each left side is the right side before it, so only the first is printed."""

    steps: tuple[Step, ...]
    context: Context


@dataclass(frozen=True)
class Result:
    """A boxed conclusion: relations and `follows` statements that the steps above have established."""

    statements: tuple[Expr, ...]
    context: Context
    proofs: tuple[Verdict, ...] = ()  # what it rests on besides the steps
    caveat: str = ""  # printed inside the box, as "local minimum" is


@dataclass(frozen=True)
class Table:
    header: tuple[Prose, ...]
    rows: tuple[tuple[Prose, ...], ...]


@dataclass(frozen=True)
class Curve:
    label: Prose
    points: tuple[tuple[float, float], ...]  # joined by straight lines; a single point is drawn as a dot


@dataclass(frozen=True)
class Figure:
    curves: tuple[Curve, ...]
    x_label: Prose
    y_label: Prose
    caption: Prose


Block = Heading | Paragraph | Definitions | Chain | Result | Table | Figure


@dataclass(frozen=True)
class Page:
    name: str
    title: Prose
    blocks: Sequence[Block]

    def steps(self) -> Iterator[Step]:
        """The steps that make a claim."""
        chains = (block for block in self.blocks if isinstance(block, Chain))
        return (step for chain in chains for step in chain.steps if step.verdict is not None)

    def verdicts(self) -> list[Verdict]:
        """Of the steps, and then of the boxes that have proofs of their own."""
        boxed = (proof for block in self.blocks if isinstance(block, Result) for proof in block.proofs)
        return [*(step.verdict for step in self.steps() if step.verdict is not None), *boxed]

    @property
    def status(self) -> str:
        """The weakest verdict of any step."""
        found = {step.verdict.status for step in self.steps() if step.verdict is not None}
        return next((status for status in ("refuted", "undecided", "tested") if status in found), "proved")
