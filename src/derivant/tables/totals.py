"""Rows that sum up other rows. Taken as data, one of them would outweigh all the rest."""

from __future__ import annotations

import decimal
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from derivant.tables.plain import Digits, alphabet

_WORDS = ("total", "sum", "summe", "gesamt", "overall", "mean", "average", "avg", "median")
_LABEL = re.compile(rf"\b(?:grand |sub-?)?(?:{'|'.join(_WORDS)})s?\b")
_NUMERIC = set("0123456789.,+-eE/: ")  # of numbers and dates, which spell none of those words
_SUMS = decimal.Context(60, traps=[])
_LEAST_ROWS = _LEAST_DIGITS = 3  # with fewer, an unlabelled row can equal the sums by chance


class _Row(NamedTuple):
    number: int
    cells: list[Decimal]


class Totals:
    """Sees a table a block at a time, in constant memory. Each method gives the number of a row of totals, or None."""

    def __init__(self, width: int) -> None:
        self._sums, self._count = [Decimal()] * width, 0
        self._ends: list[_Row] = []  # the first row and the latest
        self._labels: dict[tuple[str, bool], int] = {}  # each word, alone in its cell or not, and its first row

    def within(
        self, block: Sequence[Sequence[Decimal]], others: Sequence[Sequence[str]], numbers: Sequence[int]
    ) -> int | None:
        """A labelled row that sums up those above it. `others` are the columns that are not read as numbers."""

        def row(k: int) -> _Row:
            return _Row(numbers[k], [column[k] for column in block])

        def sums_before(k: int) -> list[Decimal]:
            return [total + _total(column[:k]) for column, total in zip(block, self._sums, strict=True)]

        with decimal.localcontext(_SUMS):
            for k in self._newly_labelled(others, numbers):
                if _sums_up(row(k), sums_before(k), self._count + k, is_labelled=True):
                    return numbers[k]
            self._sums, self._count = sums_before(len(numbers)), self._count + len(numbers)
        self._ends = [self._ends[0] if self._ends else row(0), row(-1)]
        return None

    def at_an_end(self) -> int | None:
        """A first or last row that sums up all the others, or a last row that only says that it does."""
        with decimal.localcontext(_SUMS):
            for row in self._ends:
                rest = [total - cell for total, cell in zip(self._sums, row.cells, strict=True)]
                alone = [is_alone for (_, is_alone), number in self._labels.items() if number == row.number]
                if _sums_up(row, rest, self._count - 1, bool(alone)) or (row is self._ends[-1] and any(alone)):
                    return row.number
        return None

    def _newly_labelled(self, columns: Sequence[Sequence[str]], numbers: Sequence[int]) -> list[int]:
        """Only a word's first use counts: one that recurs in a column is the name of a category."""
        places = []
        for column in (column for column in columns if alphabet(column) - _NUMERIC):
            joined = " ".join(column).casefold()  # most columns are ruled out at once
            for k, cell in enumerate(column if any(word in joined for word in _WORDS) else ()):
                if found := _LABEL.search(text := cell.casefold().strip(" :*")):
                    first = self._labels.setdefault((found[0], found[0] == text), numbers[k])
                    places += [k] * (first == numbers[k])
        return sorted(places)


def _total(column: Sequence[Decimal]) -> Decimal:
    return column.total() if isinstance(column, Digits) else sum(column, Decimal())


def _sums_up(row: _Row, sums: list[Decimal], count: int, is_labelled: bool) -> bool:
    """Without a label every cell must be its column's sum. With one, a single sum is enough, and so are the means."""
    pairs = list(zip(row.cells, sums, strict=True))
    if is_labelled and count > 1:
        is_mean = all(_rounds_to(total / count, cell) for cell, total in pairs)
        return is_mean or any(cell and _rounds_to(total, cell) for cell, total in pairs)
    digits = sum(len(cell.as_tuple().digits) for cell in row.cells if cell)
    return count >= _LEAST_ROWS and digits >= _LEAST_DIGITS and all(_rounds_to(total, cell) for cell, total in pairs)


def _rounds_to(value: Decimal, cell: Decimal) -> bool:
    """To the digits that the cell shows, or as a sum of floats would."""
    return abs(value - cell) <= max(Decimal("0.5").scaleb(int(cell.as_tuple().exponent)), abs(cell).scaleb(-12))
