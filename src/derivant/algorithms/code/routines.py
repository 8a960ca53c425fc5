"""What generated code may call. These functions are copied into it, so they use only NumPy and SciPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse, special


def blocks(rows: int, width: int) -> list[slice]:
    """So many rows at a time that an array with `width` numbers for each row stays in the cache."""
    step = max(64, 50_000 // width)
    return [slice(first, first + step) for first in range(0, rows, step)]


def joined(part: Callable[[slice], Any], rows: int, width: int) -> Any:
    return np.concatenate([part(block) for block in blocks(rows, width)], axis=-1)


def totalled(part: Callable[[slice], Any], rows: int, width: int) -> Any:
    return sum(part(block) for block in blocks(rows, width))


def normalised(log_weights: Any, axis: int) -> tuple[Any, Any]:
    """The weights as probabilities, and the logarithm of their total."""
    largest = log_weights.max(axis, keepdims=True)
    weights = log_weights - largest
    total = np.exp(weights, out=weights).sum(axis, keepdims=True)
    weights /= total
    return weights, (largest + np.log(total)).squeeze(axis)


def grouped(terms: Any, labels: Any, groups: int) -> Any:
    """The sums along the last axis, by label."""
    if terms.ndim == 1:
        return np.bincount(labels, terms, groups)
    members = sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), (len(labels), groups))
    return (terms.reshape(-1, len(labels)) @ members).reshape(*terms.shape[:-1], groups)


def log_det(matrices: Any) -> Any:
    sign, size = np.linalg.slogdet(matrices)
    return size + np.log(sign)


def category(rng: Any, probabilities: Any, axis: int) -> Any:
    """A draw from 1, 2, ..., with the probabilities along this axis."""
    first, *others, _ = np.moveaxis(probabilities, axis, 0) if probabilities.shape[axis] > 1 else [1.0, 0.0]
    left = rng.random(np.delete(probabilities.shape, axis)) - first
    drawn = 1 + (left >= 0)
    for probability in others:
        left -= probability
        drawn += left >= 0
    return drawn


def truncated_normal(rng: Any, size: tuple[int, ...], lower: Any, upper: Any) -> Any:
    """A standard normal between the limits, by inversion in logarithms on the side where the tail is accurate."""
    side = np.where(upper > -lower, -1.0, 1.0)
    low, high = np.minimum(side * lower, side * upper), np.maximum(side * lower, side * upper)
    log_low, log_high = special.log_ndtr(low), special.log_ndtr(high)
    return side * special.ndtri_exp(log_high + np.log1p(rng.random(size) * np.expm1(log_low - log_high)))
