"""The arguments of `rvs`."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from derivant.errors import DomainError


def as_size(size: Any) -> tuple[int, ...] | None:
    if size is None or (type(size) is int and size >= 0):
        return None if size is None else (size,)
    lengths = tuple(size) if isinstance(size, tuple | list | np.ndarray) else (size,)
    if not all(isinstance(length, Integral) and int(length) >= 0 for length in lengths):
        raise DomainError(f"size is a whole number of draws, or a tuple of them, and not {size!r:.40}")
    return tuple(map(int, lengths))


def as_generator(random_state: Any, seed: Any) -> np.random.Generator:
    if random_state is not None and seed is not None:
        raise DomainError("seed and random_state mean the same, so give only one")
    source = seed if random_state is None else random_state
    if isinstance(source, np.random.Generator):
        return source
    if source is None:
        return np.random.Generator(np.random.get_bit_generator())  # type: ignore[attr-defined]
    if isinstance(source, np.random.RandomState):
        source = source.randint(2**32, size=4, dtype=np.uint32)
    try:
        return np.random.default_rng(source)
    except (TypeError, ValueError):
        raise DomainError(f"a seed is a whole number from 0 up, or a NumPy Generator, and not {source!r:.40}") from None
