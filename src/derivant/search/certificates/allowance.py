"""A bound on the work of code that has none of its own. Python's function calls are counted, and no clock is read."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from inspect import CO_GENERATOR
from types import FrameType


class Spent(BaseException):
    """The allowance has run out. It is no Exception, so that the code being stopped does not catch it."""


class Postponed(BaseException):
    """A long search was wanted where none may be made. It is no failure, so nothing catches or remembers it as one."""


_IS_POSTPONING = ContextVar("whether long searches are put off", default=False)


@contextmanager
def postponing() -> Iterator[None]:
    token = _IS_POSTPONING.set(True)
    try:
        yield
    finally:
        _IS_POSTPONING.reset(token)


def before_a_long_search() -> None:
    if _IS_POSTPONING.get():
        raise Postponed


@contextmanager
def allowance(calls: int, package: str) -> Iterator[None]:
    """After this many calls in this thread, the next call into the package raises Spent."""

    def count(frame: FrameType, event: str, argument: object) -> None:
        nonlocal calls
        calls -= 1
        # Python ignores an error in a generator that is being closed, and would then count no further.
        if calls < 0 and not frame.f_code.co_flags & CO_GENERATOR:  # noqa: SIM102
            if frame.f_globals.get("__name__", "").partition(".")[0] == package:
                raise Spent

    debugger = sys.gettrace()
    sys.settrace(count)
    try:
        yield
    finally:
        sys.settrace(debugger)
