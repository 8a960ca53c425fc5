"""The one way to make a Theorem. An import contract keeps this module to the kernel, where each call is a rule."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from derivant.kernel.theorem import Theorem
from derivant.notation import Expr


def sealed(statement: Expr, assumptions: Iterable[Expr], provisos: Iterable[Expr], axioms: Iterable[str]) -> Theorem:
    theorem = object.__new__(Theorem)
    object.__setattr__(theorem, "statement", statement)
    for name, items in (("assumptions", assumptions), ("provisos", provisos), ("axioms", axioms)):
        object.__setattr__(theorem, name, tuple(dict.fromkeys(items)))
    return theorem


def inferred(statement: Expr, premises: Sequence[Theorem], *axioms: str) -> Theorem:
    """What a rule concludes from these premises. It rests on all that they rest on."""
    return sealed(
        statement,
        (fact for premise in premises for fact in premise.assumptions),
        (fact for premise in premises for fact in premise.provisos),
        (*axioms, *(axiom for premise in premises for axiom in premise.axioms)),
    )
