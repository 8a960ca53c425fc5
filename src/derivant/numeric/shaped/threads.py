"""BLAS on one thread, for loops over small blocks.

Its threads gain little on such a block, and on a busy machine each call waits for them: ten times slower in all.
"""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_FEW_ROWS = 10_000  # are not worth the search for BLAS libraries
_WIDE = 100  # columns make a block large enough to share out

_controller = cache(ThreadpoolController)


def threads_for(rows: float, columns: int) -> AbstractContextManager[Any]:
    return _controller().limit(limits=1, user_api="blas") if rows > _FEW_ROWS and columns < _WIDE else nullcontext()
