"""The flags of a SymPy symbol, such as even=True, as facts. A flag that no fact expresses is refused."""

from __future__ import annotations

from typing import Any

import sympy

from derivant.errors import NotationError
from derivant.notation import ops
from derivant.notation.declarations import entrywise
from derivant.notation.tree import ZERO, Expr

SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<=", "nonzero": "!="}
_CARRIED = ("integer", "even", "odd", "zero", *SIGNS)


def flag_facts(own: Any, subject: Expr) -> list[Expr]:
    """What the flags of `own` say of `subject`, which is its name in the tree."""
    given = {flag: value for flag, value in own.assumptions0.items() if value is not None}
    if given.get("complex") and "real" not in given:
        raise NotationError(f"every quantity is real, and the SymPy symbol {own} is declared complex: use real=True")
    try:
        flags = sympy.Dummy(**(given | {"real": True})).assumptions0  # a real that is not positive is nonpositive
    except ValueError:
        raise NotationError(f"every quantity is real, and the SymPy symbol {own} is declared not to be") from None
    carried = sympy.Dummy(real=True, **{flag: True for flag in _CARRIED if flags.get(flag)}).assumptions0
    if lost := [flag for flag in sorted(flags, reverse=True) if carried.get(flag) != flags[flag]]:
        flag = next((flag for flag in lost if flags[flag]), lost[0])
        raise NotationError(f"derivant has no counterpart of {flag}={flags[flag]}, on the SymPy symbol {own}")
    facts = [ops.IsInteger(subject)] if flags.get("integer") else []
    if flags.get("odd") or (flags.get("even") and not flags.get("zero")):
        if subject.shape:
            raise NotationError(f"derivant cannot say that each entry of {own} is even, or odd")
        facts.append(ops.IsInteger((subject - int(flags["odd"])) / 2))
    signs = {"zero": "==", **SIGNS}.items()
    return facts + [entrywise(mark, subject, ZERO) for flag, mark in signs if flags.get(flag)][:1]
