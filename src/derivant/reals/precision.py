"""FLINT's working precision, which is one number for the whole process, held by one thread at a time."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flint import ctx

_turn = threading.RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Use this, never `ctx.workprec`. FLINT keeps the interpreter's lock, so taking turns costs no parallelism."""
    with _turn, ctx.workprec(bits):
        yield


def _forget_other_threads() -> None:
    """A forked child would wait for ever for a thread that only its parent has."""
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
