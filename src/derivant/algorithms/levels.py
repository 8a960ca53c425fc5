"""Labels that come as text, such as the names of groups, numbered from 1."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from derivant.errors import DomainError
from derivant.notation import ONE, Expr, ops


def label_sizes(facts: Iterable[Expr]) -> dict[str, Expr]:
    """The vectors whose entries lie in 1..size, as `g[i] in 1..m` or a categorical law says, each with that size."""
    each = [fact.body for fact in facts if isinstance(fact, ops.Every)]
    entries = [fact for fact in each if isinstance(fact, ops.Order) and isinstance(fact.left, ops.Entry)]
    counted = {fact.left for fact in entries if isinstance(fact, ops.AtLeast) and fact.right is ONE}
    bounds = (
        (fact.left.args[0], fact.right) for fact in entries if isinstance(fact, ops.AtMost) and fact.left in counted
    )
    return {whole.name: size for whole, size in bounds if isinstance(whole, ops.Symbol)}


def numbered(values: Mapping[str, Any], sizes: Mapping[str, Expr]) -> tuple[dict[str, Any], dict[Expr, list[str]]]:
    """The values with numbers for text, and for each size its labels in order. Vectors of one size share them.

    The order is that of a pandas categorical's categories, and otherwise the sorted one.
    """
    texts = {name: cells for name in sizes if (cells := _texts(name, values.get(name)))}
    levels: dict[Expr, list[str]] = {}
    for size in dict.fromkeys(sizes[name] for name in texts):
        names = [name for name in texts if sizes[name] is size]
        declared = [
            level for name in names for level in getattr(getattr(values[name], "dtype", None), "categories", ())
        ]
        levels[size] = list(dict.fromkeys([*declared, *sorted(set[str]().union(*(texts[name] for name in names)))]))
    coded = dict(values)
    for name, cells in texts.items():
        codes = {level: k for k, level in enumerate(levels[sizes[name]], 1)}
        numbers, given = np.array([codes[cell] for cell in cells]), values[name]
        coded[name] = type(given)(numbers, given.index) if hasattr(given, "iloc") else numbers
    return coded, levels


def _texts(name: str, value: Any) -> list[str] | None:
    if getattr(getattr(value, "dtype", None), "kind", "O") not in "OUT" or (cells := np.array(value, object)).ndim != 1:
        return None
    is_text = [isinstance(cell, str) for cell in cells]
    if any(is_text) and not all(is_text):
        place = is_text.index(False)
        raise DomainError(
            f"{name}[{place + 1}] is {cells[place]!r}, but other labels are text: drop or fill that entry"
        )
    return list(map(str, cells)) if any(is_text) else None
