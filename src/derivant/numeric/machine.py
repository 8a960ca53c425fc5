"""Memory and threads for work on large arrays."""

from __future__ import annotations

import math
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

_CACHE_LINE, HUGE_PAGE = 8, 2**18  # in floats
_THREADS = min(os.cpu_count() or 1, 4)  # more would only queue for the interpreter's lock
_OF_THREAD = threading.local()
_SPARE: deque[Any] = deque(maxlen=1)  # the memory of the result that was freed last
_MAX_SPARE = 2**22  # floats
_FEW_ROWS = 10_000  # are not worth the search for BLAS libraries
_WIDE = 100  # columns make a block large enough to share out
_controller = cache(ThreadpoolController)


def _aligned(size: int, boundary: int) -> Any:
    """Floats that begin at a multiple of `boundary` floats, with room after them to end at one."""
    memory = np.empty(size + -size % boundary + boundary)
    offset = -(memory.__array_interface__["data"][0] // memory.itemsize) % boundary
    return memory[offset : offset + size]


class _Lease:
    """The base of a large result. Every view keeps it alive, so its memory is spare only once nothing can reach it."""

    def __init__(self, memory: Any) -> None:
        self.__array_interface__ = memory.__array_interface__
        weakref.finalize(self, _SPARE.append, memory).atexit = False


def empty(shape: tuple[int, ...]) -> Any:
    """Faulting in a large result costs as much as the arithmetic, so it takes a freed one's place, or huge pages."""
    size = math.prod(shape)
    if size < 2 * HUGE_PAGE:
        return np.empty(shape)
    if size > _MAX_SPARE:
        return _aligned(size, HUGE_PAGE).reshape(shape)
    try:
        memory = _SPARE.pop()
    except IndexError:
        memory = ()
    return np.asarray(_Lease(memory if len(memory) == size else _aligned(size, HUGE_PAGE))).reshape(shape)


def scratch(rows: int, length: int) -> Any:
    """This thread's temporaries, which are kept from call to call."""
    if len(getattr(_OF_THREAD, "memory", ())) <= rows * length:
        _OF_THREAD.memory = _aligned(rows * length + 1, _CACHE_LINE)
    return _OF_THREAD.memory[: rows * length].reshape(rows, length)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_THREADS - 1, f"derivant-{process}")


def share(work: Callable[[], None], most: int) -> None:
    """Run `work`, which takes jobs from a common queue, on up to so many threads. OMP_NUM_THREADS=1 keeps it to one.

    A thread that has not started by the time the queue is empty is not waited for, so a busy pool costs nothing.
    """
    if most < 2 or os.environ.get("OMP_NUM_THREADS") == "1":
        return work()
    others = [_pool(os.getpid()).submit(work) for _ in range(min(most, _THREADS) - 1)]
    work()
    for other in others:
        if not other.cancel():
            other.result()
    return None


def threads_for(rows: float, columns: int) -> AbstractContextManager[Any]:
    """BLAS on one thread, for loops over small blocks: on a busy machine each call would wait for the others."""
    return _controller().limit(limits=1, user_api="blas") if rows > _FEW_ROWS and columns < _WIDE else nullcontext()
