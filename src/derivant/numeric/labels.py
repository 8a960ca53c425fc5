"""The labels of pandas objects. Arguments are paired by position, so labels that say otherwise are refused."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from derivant.errors import ShapeError
from derivant.notation import ONE, Expr


class Axis(NamedTuple):
    """Axes are paired if they run `along` the same dimension, or the same place from the right in broadcasting."""

    along: Expr | int
    argument: str
    kind: str  # "index" or "columns"
    labels: Any


def labelled_axes(given: Mapping[str, Any], shaped: Mapping[str, Expr]) -> list[Axis]:
    """`shaped` has the symbols of the arguments that are vectors or matrices."""
    axes = []
    for name, value in given.items():
        kinds = [kind for kind in ("index", "columns") if hasattr(getattr(value, kind, None), "__len__")]
        sides: list[Any] = [-2, -1]
        if name in shaped:
            sides = [side for side in shaped[name].args if side is not ONE or len(kinds) == 2]
            if len(kinds) == 2 and shaped[name].is_vector and len(value.columns) > 1:
                sides = [-1, shaped[name].rows]  # a vector in each row
        pairs = zip(reversed(sides), reversed(kinds), strict=False)
        axes += [Axis(side, name, kind, getattr(value, kind)) for side, kind in pairs]
    return axes


def labelled(result: Any, axes: Sequence[Axis], sides: Sequence[Expr | int] | None = None, name: Any = None) -> Any:
    """The result as a Series or a DataFrame, if the arguments label each of its `sides`: by default, as broadcast."""
    shape, pandas = getattr(result, "shape", ()), sys.modules.get("pandas")
    if pandas is None or len(shape) not in (1, 2):
        return result
    labels = [
        next((axis.labels for axis in axes if axis.along == side and len(axis.labels) == length), None)
        for side, length in zip(sides or range(-len(shape), 0), shape, strict=True)
    ]
    if not all(isinstance(each, pandas.Index) for each in labels):
        return result
    return pandas.Series(result, *labels, name=name) if len(shape) == 1 else pandas.DataFrame(result, *labels)


def require_aligned(axes: Iterable[Axis]) -> None:
    """An axis of length 1 broadcasts, and lengths that differ are left to the check of shapes."""
    earlier: list[Axis] = []
    for axis in axes:
        for other in earlier:
            if other.along == axis.along and len(other.labels) == len(axis.labels) > 1:
                _require_same(other, axis)
        earlier.append(axis)


def _require_same(first: Axis, second: Axis) -> None:
    if first.labels is second.labels or (hasattr(first.labels, "equals") and first.labels.equals(second.labels)):
        return
    left, right = list(first.labels), list(second.labels)
    if left == right or _only_counts(left, right) or _only_counts(right, left):
        return
    place = next(k for k, pair in enumerate(zip(left, right, strict=True)) if pair[0] != pair[1])
    raise ShapeError(
        f"the {first.kind} of {first.argument} and the {second.kind} of {second.argument} differ: at position {place} "
        f"they have {left[place]!r} and {right[place]!r}. Put them in one order with .reindex(), or pass .to_numpy() "
        "to pair them by position"
    )


def _only_counts(labels: list[Any], others: list[Any]) -> bool:
    """Beside names or dates, the default labels 0, 1, 2, ... can mean nothing but the positions."""
    return labels == list(range(len(labels))) and not any(isinstance(other, Integral | float) for other in others)
