"""Named columns of a CSV file, as exact decimals, a block of rows at a time. What is ambiguous is refused."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO
from unicodedata import normalize

from derivant.errors import DerivantError
from derivant.tables.header import HEADER_LINES, find_header, folded
from derivant.tables.numerals import is_number, read_decimal, read_plain, shown_mark
from derivant.tables.plain import Cells, alphabet, read_digits, split
from derivant.tables.totals import Totals

BLOCK_ROWS = 8192  # so that floats add up the products of groups of digits exactly
_BLOCK_CELLS = 2**18
_MISSING = frozenset(("", "NA", "NaN", "nan", "<NA>", "#N/A"))  # as R, pandas and Excel write it


class Reading(NamedTuple):
    """What the user says where a file leaves it open."""

    decimal_mark: str | None = None
    encoding: str | None = None
    all_rows: bool = False  # even one that looks like totals is data


@contextmanager
def open_table(path: Path, expected: Collection[str], reading: Reading) -> Iterator[Table]:
    """The header holds some of the `expected` names."""
    with open(path, "rb") as raw:
        encoding = reading.encoding or json.detect_encoding(raw.peek(4))  # by the byte-order mark, or else UTF-8
        try:
            yield Table(io.TextIOWrapper(raw, encoding, newline=""), expected, reading)
        except UnicodeError:
            problem = f"is not {encoding.removesuffix('-sig')} text: save it as CSV UTF-8, or name its --encoding"
            raise DerivantError(f"{path} {problem}") from None


def _read_whole(cells: Sequence[str], mark: str) -> Sequence[Decimal] | None:
    return (isinstance(cells, Cells) and read_digits(cells, mark)) or read_plain(list(cells), mark)


class Table:
    """Rows are numbered as in a spreadsheet, from the top of the file. Only a row with nothing in it is skipped."""

    def __init__(self, file: TextIO, expected: Collection[str], reading: Reading) -> None:
        self._path, self._mark, self._all_rows = file.name, reading.decimal_mark, reading.all_rows
        opening = list(islice(file, HEADER_LINES + 1))
        if "\0" in "".join(opening):
            raise UnicodeError
        try:
            self._header = header = find_header(opening, expected)
        except DerivantError as error:
            raise DerivantError(f"{self._path}: {error}") from None
        self.names = header.names
        self._width = max((k + 1 for k, name in enumerate(self.names) if name), default=0)
        lines: Iterator[str] = chain(opening[header.end :], file)
        if header.separator == " ":  # spaces at the end of a line must not stand in for a cell that is missing
            lines = (line.strip() + "\n" for line in lines)
        self._lines = lines

    def matches(self, name: str) -> list[int]:
        """The columns of this name; failing that, those that differ from it in case or spacing."""
        exact = [k for k, other in enumerate(self.names) if other == name]
        return exact or [k for k, other in enumerate(self.names) if other and folded(other) == folded(name)]

    def place(self, name: str) -> int:
        found = self.matches(name)
        if not found:
            raise self.lacks([name])
        if len(found) > 1:
            raise DerivantError(f"columns {found[0] + 1} and {found[1] + 1} of {self._path} are both {name!r}")
        return found[0]

    def lacks(self, names: Sequence[str]) -> DerivantError:
        sought, known = " or ".join(map(repr, names)), ", ".join(repr(name[:40]) for name in self.names[:30] if name)
        return DerivantError(f"{self._path} has no column {sought}; row {self._header.row} names {known}")

    def blocks(
        self, places: Sequence[int], *, whole: bool = False, labels: Sequence[int] = ()
    ) -> Iterator[list[Sequence[Any]]]:
        """These columns as decimals, then the `labels` as text. With `whole`, they are meant to be all the data."""
        totals = Totals(len(places)) if places and not self._all_rows else None
        is_empty = True
        for numbers, columns in self._columns():
            if whole:
                self._require_named(columns, numbers)
            self._mark = self._mark or self._decimal_mark([columns[k] for k in places], numbers)
            block = [
                _read_whole(columns[k], self._mark or ".")
                or [self._decimal(columns, row, number, k, whole) for row, number in enumerate(numbers)]
                for k in places
            ]
            if totals:
                others = [column for k, column in enumerate(columns) if k not in places]
                self._refuse_totals(totals.within(block, others, numbers))
            is_empty = False
            yield [*block, *(self._labels(columns, numbers, k) for k in labels)]
        if is_empty:
            raise self._fault(self._header.row, "there are no rows below this header")
        if totals:
            self._refuse_totals(totals.at_an_end())

    def numbers_if_all(self, labels: list[str]) -> list[str] | list[Decimal]:
        """Labels that are all numerals stand for themselves."""
        distinct = set(labels)
        if not all(map(is_number, distinct)):
            return labels
        numbers = {cell: read_decimal(cell, self._mark or shown_mark(distinct) or ".") for cell in distinct}
        return [numbers[cell] for cell in labels]

    def _labels(self, columns: Sequence[Sequence[str]], numbers: Sequence[int], place: int) -> list[str]:
        labels = [normalize("NFC", cell.strip()) for cell in columns[place]]
        if missing := _MISSING.intersection(labels):
            row = min(map(labels.index, missing))
            problem = (
                f"{labels[row]!r} marks a missing value: fill it in, or rename the group"
                if labels[row]
                else "the cell is empty"
            )
            raise DerivantError(f"{self._path}, row {numbers[row]}, column {self.names[place]!r}: {problem}")
        if self.names[place] in labels and len(columns) > 1:
            row = labels.index(self.names[place])
            self._refuse_second_header([column[row] for column in columns], numbers[row])
        return labels

    def _fault(self, number: int, problem: str) -> DerivantError:
        return DerivantError(f"{self._path}, row {number}: {problem}")

    def _columns(self) -> Iterator[tuple[Sequence[int], Sequence[Sequence[str]]]]:
        """Blocks of the rows that are not empty: their numbers, and a column for each cell of the header."""
        start, width = self._header.row + 1, len(self.names)
        while lines := list(islice(self._lines, min(BLOCK_ROWS, _BLOCK_CELLS // width + 1))):
            if columns := split(lines, self._header.separator, width):
                yield range(start, start := start + len(lines)), columns
                continue
            rows = self._parsed(lines, start)
            numbers = [number for number, row in enumerate(rows, start) if "".join(row).strip()]
            kept = rows if len(numbers) == len(rows) else [rows[number - start] for number in numbers]
            start += len(rows)
            if set(map(len, kept)) != {width}:
                kept = list(map(self._under_header, kept, numbers))
            if kept:
                yield numbers, list(zip(*kept, strict=True))

    def _parsed(self, lines: list[str], start: int) -> list[list[str]]:
        """As many rows as these lines, which takes more of the file if a quoted cell spans some."""
        rows: list[list[str]] = []
        source = chain(lines, self._lines)
        reader = csv.reader(source, delimiter=self._header.separator, skipinitialspace=True, strict=True)
        try:
            rows += islice(reader, len(lines))
        except csv.Error as error:
            raise self._fault(start + len(rows), f"a quotation mark is left open, or misplaced ({error})") from None
        if reader.line_num > len(rows):
            for number, row in enumerate(rows, start):
                if any(map(self._holds_rows, row)):
                    raise self._fault(number, "a quotation mark is left open, and takes in the rows below")
        return rows

    def _holds_rows(self, cell: str) -> bool:
        """Two stray quotation marks make valid CSV, with all that lies between them in one cell."""
        separator, lines = self._header.separator, cell.splitlines(keepends=True)
        pieces = (piece for line in lines for piece in line.split(separator))
        return len(lines) > 1 and cell.count(separator) >= self._width - 1 and any(map(is_number, pieces))

    def _under_header(self, row: list[str], number: int) -> list[str]:
        """With a cell too few or too many, nothing tells which belongs where. Only a final separator is harmless."""
        width = len(self.names)
        if not self._width <= len(row) <= max(width, len(self._header.below)) or "".join(row[width:]).strip():
            self._refuse_second_header(row, number)
            raise self._fault(number, f"it has {len(row)} cell{'s' * (len(row) > 1)}, but the header has {width}")
        return row if len(row) == width else (row + [""] * width)[:width]

    def _require_named(self, columns: Sequence[Sequence[str]], numbers: Sequence[int]) -> None:
        """A first column may go unnamed if it holds labels or row numbers, as pandas and R write it."""
        for k in (k for k, name in enumerate(self.names) if not name):
            if not k and all(map(str.isdecimal, alphabet(columns[0]))):
                continue
            for cell, number in zip(map(str.strip, columns[k]), numbers, strict=True):
                if cell and (k or (not cell.isdecimal() and is_number(cell))):
                    advice = "give it one, or choose the columns with --predictors"
                    raise self._fault(number, f"column {k + 1} has no name: {advice}")

    def _refuse_second_header(self, row: list[str], number: int) -> None:
        repeated = set(map(folded, row)) & set(map(folded, self.names))
        if any(repeated) and not any(map(is_number, row)):
            raise self._fault(number, "a second table starts here: give each table a file, or delete this header")

    def _refuse_totals(self, number: int | None) -> None:
        if number is not None:
            raise self._fault(number, "it looks like totals or means: delete it, or say --all-rows if it is data")

    def _decimal_mark(self, columns: Sequence[Sequence[str]], numbers: Sequence[int]) -> str | None:
        """None until some cell has a mark."""
        marked = [
            cell for column in columns if alphabet(column) & {".", ","} for cell in column if "." in cell or "," in cell
        ]
        if (mark := shown_mark(marked)) or not marked:
            return mark
        # All are like 1,234. Spreadsheets put semicolons between cells just where the comma is the decimal mark.
        usual = "," if self._header.separator == ";" else "."
        if cell := next((cell for cell in marked if usual not in cell and is_number(cell)), None):
            number = min(numbers[column.index(cell)] for column in columns if cell in column)
            advice = "say --decimal . or --decimal ,"
            raise self._fault(number, f"{cell!r} could hold a decimal mark or a thousands separator: {advice}")
        return usual

    def _decimal(self, columns: Sequence[Sequence[str]], row: int, number: int, place: int, whole: bool) -> Decimal:
        try:
            return read_decimal(columns[place][row].strip(), self._mark or ".")
        except DerivantError as error:
            self._refuse_second_header([column[row] for column in columns], number)
            advice = "; to leave a column out, use --predictors" * whole
            raise DerivantError(f"{self._path}, row {number}, column {self.names[place]!r}: {error}{advice}") from None
