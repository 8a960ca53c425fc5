"""The answer to a claim."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from derivant.kernel.theorem import Theorem
from derivant.notation import Expr
from derivant.notation.context import Context
from derivant.proving.exclusions import forced_dimensions
from derivant.search.counterexamples import Counterexample

Status = Literal["proved", "tested", "refuted", "undecided"]


@dataclass(frozen=True)
class Verdict:
    """It is `proved` just when it holds a theorem, and then its conditions and axioms are the theorem's."""

    status: Status
    reason: str = ""  # why it is undecided or refuted, or how it was tested
    facts: tuple[Expr, ...] = ()  # without a theorem: the declared facts that bear on the claim
    theorem: Theorem | None = None
    counterexample: Counterexample | None = None
    poles: tuple[Expr, ...] = ()  # what keeps a tested claim off the points that the sampler passes over
    find_rescue: Callable[[], Expr | None] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if (self.status == "proved") != isinstance(self.theorem, Theorem):
            raise TypeError("a verdict is proved just when it has a theorem")

    @staticmethod
    def of(theorem: Theorem) -> Verdict:
        return Verdict("proved", theorem=theorem)

    @property
    def assumptions(self) -> tuple[Expr, ...]:
        return self.theorem.assumptions if self.theorem else self.facts

    @cached_property
    def provisos(self) -> tuple[Expr, ...]:
        """What the proof adds, which fails only on a null set; and any equation between dimensions that this forces."""
        added = self.theorem.provisos if self.theorem else ()
        return (*added, *forced_dimensions(added, Context((), self.assumptions))) if added else ()

    @property
    def axioms(self) -> tuple[str, ...]:
        return self.theorem.axioms if self.theorem else ()

    @cached_property
    def rescue(self) -> Expr | None:
        """One more assumption under which the claim is proved. It takes further proofs, so it is sought on demand."""
        return self.find_rescue() if self.find_rescue else None

    @property
    def conditions(self) -> tuple[str, ...]:
        """Everything that the verdict rests on, in the text notation."""
        return tuple(map(str, dict.fromkeys(self.assumptions + self.provisos + self.poles)))

    @property
    def accepted(self) -> bool:
        return self.status in ("proved", "tested")

    def __bool__(self) -> bool:
        """So that `assert prove(...)` can fail."""
        return self.accepted

    def __str__(self) -> str:
        lines = [self.status + (f": {self.reason}" if self.reason else "")]
        if self.counterexample is not None:
            lines.append(str(self.counterexample))
        if self.rescue is not None:
            lines.append(f"holds if {self.rescue}")
        if self.accepted and self.conditions:
            lines.append(f"conditions: {'; '.join(self.conditions)}")
        if self.axioms:
            lines.append(f"axioms: {', '.join(self.axioms)}")
        return "\n  ".join(lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from derivant.typesetting.cards import Card, badge

        claims = [self.theorem.statement] if self.theorem else []
        rescues = [self.rescue] if self.rescue else []
        conditions = list(dict.fromkeys(self.assumptions + self.provisos + self.poles)) if self.accepted else []
        card = Card(*claims, *rescues, *conditions)
        card.say(badge(self.status), f": {self.reason}" if self.reason else "  ", *claims)
        card.listing("", [line.strip() for line in str(self.counterexample or "").splitlines()])
        return str(card.listing("holds if ", rescues).listing("if ", conditions).listing("by ", self.axioms))
