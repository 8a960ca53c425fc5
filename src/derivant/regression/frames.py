"""What data frames and series carry beside their numbers: labels, and a type for each column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from derivant.errors import ShapeError
from derivant.numeric.arguments import Array, as_number
from derivant.numeric.pairs import exact_sum


def exact_array(name: str, value: Any) -> Array:
    return np.asarray(as_number(name, value))


def exact_parts(name: str, value: Any) -> tuple[Array, Array | None]:
    """An array, and what must be added to it, if anything. Two floats hold a 64-bit integer, such as a time stamp."""
    is_frame = hasattr(value, "iloc") and value.ndim == 2
    columns = [value.iloc[:, k] for k in range(value.shape[1])] if is_frame else [value]
    types = [getattr(column, "dtype", None) for column in columns]
    if not np.ma.isMaskedArray(value) and all(isinstance(t, np.dtype) and t.char in "?bBhHiIlLqQefd" for t in types):
        arrays = [np.asarray(column) for column in columns]
        if any(array.dtype.kind in "iu" and _reaches(array, 2**53) for array in arrays):
            nearest, rest = zip(*map(_halves, arrays), strict=True)
            return (np.column_stack(nearest), np.column_stack(rest)) if is_frame else (nearest[0], rest[0])
    return exact_array(name, value), None


def _halves(array: Array) -> tuple[Array, Array]:
    low = array % 2048 if array.dtype.kind in "iu" and array.dtype.itemsize == 8 else np.zeros_like(array, np.uint8)
    return exact_sum((array - low).astype(float), low.astype(float))


def _reaches(array: Array, size: float) -> bool:
    return bool(np.fmax.reduce(array, None, initial=0) >= size or np.fmin.reduce(array, None, initial=0) <= -size)


def column_labels(value: Any) -> list[str]:
    return [str(column) for column in getattr(value, "columns", ())]


def _index(value: Any) -> Any:
    index = getattr(value, "index", None)
    return None if callable(index) else index  # a list's is a method


def require_same_rows(X: Any, y: Any) -> None:
    """Labels that differ may mean rows in another order, or only an index that was reset. Nothing tells which."""
    ours, theirs = _index(X), _index(y)
    if ours is None or theirs is None or (hasattr(ours, "equals") and ours.equals(theirs)):
        return
    for place, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        if one != other:
            raise ShapeError(
                f"row {place} is labelled {one!r} in X but {other!r} in y: "
                "pass y.loc[X.index] to pair the rows by label, or y.to_numpy() to pair them by position"
            )


def in_order(new: Any, columns: Sequence[str], names: Sequence[str]) -> Any:
    """A frame, or a series as one row, with its columns chosen by the labels of the fitted X or by the fit's names."""
    is_frame = hasattr(new, "columns")
    is_row = not is_frame and _index(new) is not None and (len(names) > 1 or len(new) == 1)
    keys = list(new.columns if is_frame else new.index if is_row else ())
    labels = [str(key) for key in keys]
    for wanted in filter(None, (columns, names)):
        if labels == list(wanted):
            return new
        if set(wanted) <= set(labels):
            if repeated := [label for label in wanted if labels.count(label) > 1 or wanted.count(label) > 1]:
                raise ShapeError(f"more than one column is called {repeated[0]}, so X_new cannot be matched by name")
            return new[[keys[labels.index(label)] for label in wanted]]
    is_unlabelled = keys == list(range(len(keys))) or (is_row and len(names) == 1)
    if not is_unlabelled and (columns or set(labels) & set(names)):
        raise ShapeError(f"X_new has no column {next(label for label in columns or names if label not in labels)}")
    return new
