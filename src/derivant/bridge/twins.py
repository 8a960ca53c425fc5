"""The operators that SymPy has too, with the same operands and meaning, as their declarations name them."""

from __future__ import annotations

from typing import Any

import sympy

from derivant.notation import Expr, ops

TWINS: dict[type[Expr], Any] = {kind: getattr(sympy, kind.sympy) for kind in ops.OPERATORS.values() if kind.sympy}
BINDERS: dict[type[Expr], Any] = {ops.Integral: sympy.Integral, ops.Sum: sympy.Sum, ops.Product: sympy.Product}
PREDICATES: dict[type[Expr], Any] = {
    ops.IsInteger: sympy.Q.integer,
    ops.IsSymmetric: sympy.Q.symmetric,
    ops.IsDefinite: sympy.Q.positive_definite,
    ops.HasFullRank: sympy.Q.fullrank,
}


def backwards(twins: dict[type[Expr], Any]) -> dict[Any, type[Expr]]:
    return {twin: kind for kind, twin in twins.items()}
