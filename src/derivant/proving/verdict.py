"""The answer to a claim."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from derivant.notation import Expr

if TYPE_CHECKING:
    from derivant.search.counterexamples import Counterexample

Status = Literal["proved", "tested", "refuted", "undecided"]


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str = ""  # why it is undecided or refuted, or how it was tested
    assumptions: tuple[Expr, ...] = ()  # the declared facts that bear on the claim
    provisos: tuple[Expr, ...] = ()  # what the proof adds; these fail only on a null set
    axioms: tuple[str, ...] = ()
    counterexample: Counterexample | None = None
    poles: tuple[Expr, ...] = ()  # what keeps a tested claim off the points that the sampler passes over
    find_rescue: Callable[[], Expr | None] | None = field(default=None, compare=False)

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


def jointly(proofs: Sequence[Verdict], axioms: Sequence[str] = ()) -> Verdict:
    """The verdict on what follows from these proved claims and these further axioms."""
    return Verdict(
        "proved",
        assumptions=tuple(dict.fromkeys(fact for proof in proofs for fact in proof.assumptions)),
        provisos=tuple(dict.fromkeys(proviso for proof in proofs for proviso in proof.provisos)),
        axioms=tuple(dict.fromkeys([*axioms, *(axiom for proof in proofs for axiom in proof.axioms)])),
    )
