"""The few questions about a tree that every part of the evaluator asks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache

from derivant.notation import ONE, Expr, ops, walk


@lru_cache(maxsize=4096)
def has_matrices(expr: Expr) -> bool:
    """Or vectors, anywhere in it."""
    return any(part.shape for part in walk(expr))


def outside_binders(expr: Expr) -> Iterable[Expr]:
    return walk(expr, enter=lambda part: not isinstance(part, ops.Binder))


def meaning(expr: Expr) -> Expr:
    while isinstance(expr, ops.Let):
        expr = expr.definition
    return expr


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
