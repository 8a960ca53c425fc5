"""A page as data. Strings are always plain text, to be escaped; all mathematics is a tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, abbreviations, ops
from derivant.notation.context import Context
from derivant.proving.verdict import Verdict
from derivant.typesetting.appearance import Appearance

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
class Premises:
    """Statements that are displayed because they are given, such as a model's draws."""

    statements: tuple[Expr, ...]


@dataclass(frozen=True)
class Step:
    """One checked link. Its reason is read before its line."""

    left: Expr
    relation: str  # one of the tree's RELATIONS, "propto", or "~" with a law on the right
    right: Expr
    reason: Prose
    verdict: Verdict | None  # None where the right side defines the label on the left, as in p(y) = ...
    varying: tuple[Expr, ...] = ()  # for "propto": the variables that the constant is free of

    def __post_init__(self) -> None:
        if self.verdict and self.verdict.theorem is not None and self.verdict.theorem.statement is not self.statement:
            raise TypeError(f"{self.verdict.theorem} is not a proof of {self.statement}")

    @property
    def statement(self) -> Expr:
        return (ops.Follows if self.relation == "~" else ops.operator(self.relation))(
            self.left, self.right, *self.varying
        )


@dataclass(frozen=True)
class Chain:
    """Steps in which each left side is the right side before it, so only the first is printed."""

    steps: tuple[Step, ...]
    context: Context
    joint: tuple[Expr, ...] = ()  # the label and the formula of the log joint density that the first step rests on


@dataclass(frozen=True)
class Result:
    """A boxed conclusion. It states its theorems; or else a `conjecture`, and then says how far that was shown."""

    theorems: tuple[Theorem, ...]
    context: Context
    conjecture: tuple[Expr, str] | None = None
    definitions: tuple[Expr, ...] = ()  # the abbreviations that the box repeats, so that it stands alone

    @property
    def statements(self) -> tuple[Expr, ...]:
        stated = (part for theorem in self.theorems for part in ops.conjuncts(theorem.statement))
        return (
            *(line for part in stated for line in _lines(part)),
            *(ops.conjuncts(self.conjecture[0]) if self.conjecture else ()),
        )

    @property
    def caveat(self) -> str:
        """What is printed inside the box, beside the statements."""
        optima = (theorem.statement for theorem in self.theorems if isinstance(theorem.statement, ops.Optimum))
        return self.conjecture[1] if self.conjecture else next((o.kind for o in optima if "local" in o.kind), "")


def _lines(statement: Expr) -> list[Expr]:
    if not isinstance(statement, ops.Optimum):
        return [statement]
    names = [name for name in abbreviations(*statement.point.values()) if name in statement.point.values()]
    unnamed = (ops.Equal(x, value) for x, value in statement.point.items() if value not in names)
    return [*(ops.Equal(name, name.definition) for name in names), *unnamed]


@dataclass(frozen=True)
class Procedure:
    """A boxed algorithm: assignments and draws, in the order in which they run."""

    lines: tuple[Expr, ...]
    principle: str  # the general theorem by which such lines do their job
    theorems: tuple[Theorem, ...] = ()  # those that it is read off, and that no step states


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


Block = Heading | Paragraph | Premises | Definitions | Chain | Result | Procedure | Table | Figure


@dataclass(frozen=True)
class Page:
    name: str
    title: Prose
    blocks: Sequence[Block]
    appearance: Appearance = field(default_factory=Appearance)

    def steps(self) -> Iterator[Step]:
        """The steps that make a claim."""
        chains = (block for block in self.blocks if isinstance(block, Chain))
        return (step for chain in chains for step in chain.steps if step.verdict is not None)

    def verdicts(self) -> list[Verdict]:
        """Of the steps, and then of the boxes, but for those that add only a label's definition or a model."""
        boxed = (theorem for block in self.blocks if isinstance(block, Result) for theorem in block.theorems)
        own = (
            theorem for theorem in boxed if not any(fact.has(ops.Apply, ops.Follows) for fact in theorem.assumptions)
        )
        behind = (theorem for block in self.procedures for theorem in block.theorems)
        return [*(step.verdict for step in self.steps() if step.verdict is not None), *map(Verdict.of, (*own, *behind))]

    @property
    def procedures(self) -> list[Procedure]:
        return [block for block in self.blocks if isinstance(block, Procedure)]

    @property
    def status(self) -> str:
        """The weakest verdict of any step."""
        found = {step.verdict.status for step in self.steps() if step.verdict is not None}
        return next((status for status in ("refuted", "undecided", "tested") if status in found), "proved")


def defined_by(statement: Expr) -> ops.Let | None:
    match statement:
        case ops.Equal(ops.Let(definition) as name, value) if value is definition:
            return name
    return None


def continues(block: Block | None) -> bool:
    """Whether the sentence goes on after a display, as it does in "where ..."."""
    match block:
        case Paragraph((str(text), *_)):
            return text.lstrip()[:1].islower()
    return False
