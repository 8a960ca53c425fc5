"""Named numeric columns of a CSV file, as exact decimals, a block of rows at a time."""

from __future__ import annotations

import csv
import decimal
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from derivant.errors import DerivantError

BLOCK_ROWS = 2048
HEADER_LINES = 50  # the header must be among the first so many
DELIMITERS = (",", ";", "\t", "|", " ")
# Arithmetic on cells is exact, or it raises: this also bounds the size of a number.
EXACT = decimal.Context(1500, Emin=-400, Emax=400, traps=[decimal.InvalidOperation, decimal.Inexact, decimal.Subnormal])


def _numeral(mark: str, groups: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{groups}'’ \xa0\u202f]\d{{3}})+|\d+"
    return re.compile(
        rf"(?P<sign>[-+−]?)(?=[{mark}]?\d)(?P<whole>{whole})?(?:[{mark}](?P<part>\d*))?(?P<power>[eE][-+]?\d+)?"
    )


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}


class _Header(NamedTuple):
    delimiter: str
    row: int
    names: list[str]


@contextmanager
def open_table(
    path: str | Path, expected: Collection[str], *, decimal_mark: str | None = None, encoding: str = "utf-8-sig"
) -> Iterator[Table]:
    """The header is the line that holds most of the `expected` names, so a title may stand above it."""
    try:
        with open(path, encoding=encoding, newline="") as file:
            yield Table(file, expected, decimal_mark)
    except UnicodeError:
        problem = f"is not {encoding.removesuffix('-sig')} text: save it as CSV UTF-8, or name its --encoding"
        raise DerivantError(f"{path} {problem}") from None
    except csv.Error as error:
        raise DerivantError(f"{path} cannot be read as CSV (is a quotation mark left open?): {error}") from None


def read_columns(path: str | Path, names: Collection[str]) -> dict[str, list[Decimal]]:
    """Those of these columns that the file has."""
    with open_table(path, names) as table:
        places = {name: table.place(name) for name in names if table.matches(name)}
        blocks = list(table.blocks(list(places.values())))
    return {name: [cell for block in blocks for cell in block[k]] for k, name in enumerate(places)}


class Table:
    """Rows are numbered as in a spreadsheet, from the top of the file. Only a row with nothing in it is skipped."""

    def __init__(self, file: TextIO, expected: Collection[str], decimal_mark: str | None) -> None:
        self._file, self._mark = file, decimal_mark
        opening = list(islice(file, HEADER_LINES))
        if "\0" in "".join(opening):
            raise UnicodeError
        self._header = _find_header(opening, expected)
        self.names = self._header.names
        if not any(self.names):
            raise DerivantError(f"{file.name} is empty")
        self._rows = islice(_reader(chain(opening, file), self._header.delimiter), self._header.row, None)
        self._next_row = self._header.row + 1

    def matches(self, name: str) -> list[int]:
        """The columns of this name; failing that, those that differ from it in case or spacing."""
        exact = [k for k, other in enumerate(self.names) if other == name]
        return exact or [k for k, other in enumerate(self.names) if other and _folded(other) == _folded(name)]

    def place(self, name: str) -> int:
        found = self.matches(name)
        if not found:
            known = ", ".join(repr(other[:40]) for other in self.names[:30] if other)
            raise DerivantError(f"{self._file.name} has no column {name!r}; row {self._header.row} names {known}")
        if len(found) > 1:
            raise DerivantError(f"columns {found[0] + 1} and {found[1] + 1} of {self._file.name} are both {name!r}")
        return found[0]

    def blocks(self, places: Sequence[int], *, whole: bool = False) -> Iterator[list[list[Decimal]]]:
        """These columns. With `whole`, they are meant to be all there is, so a column without a name must be empty."""
        width = len(self.names)
        unnamed = [k for k, name in enumerate(self.names) if whole and not name]
        while rows := list(islice(self._rows, BLOCK_ROWS)):
            numbers = [number for number, row in enumerate(rows, self._next_row) if any(map(str.strip, row))]
            kept = [rows[number - self._next_row] for number in numbers]
            self._next_row += len(rows)
            if not kept:
                continue
            if set(map(len, kept)) != {width}:
                kept = [self._padded(row, number) for row, number in zip(kept, numbers, strict=True)]
            columns = list(zip(*kept, strict=True))
            if filled := [k for k in unnamed if any(map(str.strip, columns[k]))]:
                problem = f"column {filled[0] + 1} has no name: give it one, or choose the columns with --predictors"
                raise DerivantError(f"{self._file.name}: {problem}")
            self._mark = self._mark or self._decimal_mark([columns[k] for k in places])
            try:
                block = [self._decimals(columns[k], numbers, self.names[k]) for k in places]
            except DerivantError as error:
                raise DerivantError(f"{error}{'; to leave a column out, use --predictors' * whole}") from None
            yield block

    def _padded(self, row: list[str], number: int) -> list[str]:
        width = len(self.names)
        if any(map(str.strip, row[width:])):
            raise DerivantError(f"{self._file.name}, row {number}: it has {len(row)} cells, but the header has {width}")
        return (row + [""] * width)[:width]

    def _decimal_mark(self, columns: list[tuple[str, ...]]) -> str | None:
        """The mark under which more cells are numbers; None until some cell tells."""
        marked = [cell.strip() for column in columns for cell in column if "." in cell or "," in cell]
        if not marked:
            return None
        points, commas = (sum(1 for cell in marked if _NUMERALS[mark].fullmatch(cell)) for mark in ".,")
        if points != commas or not points:
            return "," if commas > points else "."
        # Every cell is like 1,234. Spreadsheets put semicolons between cells just where the comma is the decimal mark.
        usual = "," if self._header.delimiter == ";" else "."
        if all(usual in cell for cell in marked):
            return usual
        problem = f"{marked[0]!r} could hold a decimal mark or a thousands separator: say --decimal . or --decimal ,"
        raise DerivantError(f"{self._file.name}: {problem}")

    def _decimals(self, cells: Sequence[str], numbers: Sequence[int], name: str) -> list[Decimal]:
        joined = "".join(cells)
        if "n" not in joined.lower() and not (self._mark == "," and "." in joined):  # Decimal would take nan and inf
            with suppress(ArithmeticError):
                plain = [cell.replace(",", ".") for cell in cells] if self._mark == "," else cells
                return list(map(EXACT.create_decimal, plain))
        return [self._decimal(cell.strip(), number, name) for cell, number in zip(cells, numbers, strict=True)]

    def _decimal(self, cell: str, number: int, name: str) -> Decimal:
        try:
            return read_decimal(cell, self._mark or ".")
        except DerivantError as error:
            raise DerivantError(f"{self._file.name}, row {number}, column {name!r}: {error}") from None


def read_decimal(text: str, mark: str = ".") -> Decimal:
    if not (found := _NUMERALS[mark].fullmatch(text)):
        hint = f" (the decimal mark is {mark!r})" * any(
            numeral.fullmatch(text) is not None for numeral in _NUMERALS.values()
        )
        raise DerivantError(f"{text[:40]!r} is not a number{hint}" if text else "the cell is empty")
    sign, whole, part, power = found.groups("")
    try:
        return EXACT.create_decimal(f"{sign.replace('−', '-')}0{''.join(filter(str.isdecimal, whole))}.{part}{power}")
    except ArithmeticError:
        raise DerivantError(f"{text[:40]!r} is too long, or beyond 1e±{EXACT.Emax}") from None


def _reader(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def _find_header(lines: list[str], expected: Collection[str]) -> _Header:
    wanted = set(map(_folded, expected))

    def merit(header: _Header) -> tuple[int, bool, int]:
        found = len(wanted.intersection(map(_folded, header.names)))
        words = sum(1 for name in header.names if name and not any(n.fullmatch(name) for n in _NUMERALS.values()))
        return found, header.delimiter != " ", words

    candidates = (
        _Header(delimiter, number, [cell.strip() for cell in row])
        for delimiter in DELIMITERS
        for number, row in enumerate(_reader(iter(lines), delimiter), 1)
    )
    return max(candidates, key=merit, default=_Header(",", 0, []))
