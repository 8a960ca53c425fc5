"""The few questions about a tree that every part of the evaluator asks."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from derivant.notation import ONE, ZERO, Expr, ops, walk


@lru_cache(maxsize=4096)
def has_matrices(expr: Expr) -> bool:
    """Or vectors, anywhere in it."""
    return any(part.shape for part in walk(expr))


def outside_binders(expr: Expr) -> Iterable[Expr]:
    return walk(expr, enter=lambda part: not isinstance(part, ops.Binder))


def term_count(expr: Expr, sizes: Mapping[str, Any]) -> float:
    """About how many terms the largest nest of its ranges has."""
    counts = ([size for name in nest if isinstance(size := sizes.get(name), float | int)] for nest in _nests(expr))
    return max(map(math.prod, counts), default=1)


@lru_cache(maxsize=4096)
def _nests(expr: Expr, index: str | None = None) -> frozenset[tuple[str, ...]]:
    """For each way down through the ranges that depend on one another, the names of their sizes."""
    nests: set[tuple[str, ...]] = set()
    for part in outside_binders(expr):
        if isinstance(part, ops.Binder) and (index is None or index in part.free):
            size = (part.upper.name,) if isinstance(part.upper, ops.Symbol) and part.lower is ONE else ()
            nests |= {(*size, *nest) for nest in ((), *_nests(part.body, part.variable.name))}
            nests |= _nests(part.body) if index is None else set()
    return frozenset(nests)


def meaning(expr: Expr) -> Expr:
    while isinstance(expr, ops.Let):
        expr = expr.definition
    return expr


def joined(operator: type[Expr], parts: Sequence[Expr]) -> Expr:
    return operator(*parts) if len(parts) > 1 else parts[0] if parts else ONE if operator is ops.Mul else ZERO


def split_product(factors: Sequence[Expr]) -> tuple[list[Expr], list[list[Expr]], list[Expr]]:
    """The scalar factors, each run of matrices that closes to 1x1, and the matrices that remain."""
    closed: list[list[Expr]] = []
    chain: list[Expr] = []
    for factor in factors:
        if factor.shape:
            chain.append(factor)
            if chain[0].rows is ONE and factor.cols is ONE:
                closed, chain = [*closed, chain], []
    return [factor for factor in factors if factor.shape is None], closed, chain
