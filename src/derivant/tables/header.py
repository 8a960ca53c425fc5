"""Where a table starts in its file, and what separates its cells."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from unicodedata import normalize

from derivant.errors import DerivantError
from derivant.tables.numerals import is_number

HEADER_LINES = 50  # the header must be among the first so many
SEPARATORS = (",", ";", "\t", "|", " ")


class Header(NamedTuple):
    separator: str
    row: int
    end: int  # the number of its last line, since a quoted cell may span several
    names: list[str]
    below: list[str]  # the next row that is not empty
    above: list[list[str]]


def folded(name: str) -> str:
    """Without regard to case, spacing, Unicode's equivalents, or the # that `numpy.savetxt` puts before a header."""
    return " ".join(normalize("NFKC", name).removeprefix("#").split()).casefold()


def find_header(lines: Sequence[str], expected: Collection[str]) -> Header:
    """The first row that has an expected name with a number under it. Failing that, the row to complain about."""
    wanted = set(map(folded, expected))

    def merit(header: Header) -> tuple[bool, int, int, bool, int]:
        found = [k for k, name in enumerate(header.names) if name and folded(name) in wanted]
        fits = header.separator != " " or len(header.below) == len(header.names)  # any title splits at its spaces
        heads = fits and any(is_number(cell) for k in found for cell in header.below[k : k + 1])
        words = sum(1 for name in header.names if name and not is_number(name))
        return heads, -header.end * heads, len(found), header.separator != " ", words

    candidates = [header for separator in SEPARATORS for header in _candidates(lines, separator)]
    if not candidates:
        raise DerivantError("the file is empty")
    header = max(candidates, key=merit)
    if merit(header)[0]:
        _require_title_above(header)
    return header


def _candidates(lines: Sequence[str], separator: str) -> Iterator[Header]:
    """Each row that is not empty. A title need not be valid CSV, so this reading is lenient."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    ends = []
    with suppress(csv.Error):  # the strict reading reports it
        for row in reader:
            rows.append([cell.strip() for cell in row if cell or separator != " "])
            ends.append(reader.line_num)
    filled = [k for k, row in enumerate(rows) if any(row)]
    for k, below in zip(filled, [*(rows[k] for k in filled[1:]), []], strict=False):
        names = rows[k]
        is_comment = separator == " " and names[0] == "#" and len(names) > len(below)
        # R's write.table quotes all names, and has no cell in the header for the rows' own.
        is_quoted = lines[ends[k] - 1].strip() == separator.join(f'"{name}"' for name in names)
        has_row_names = is_quoted and len(below) == len(names) + 1 and below[-1] and lines[ends[k]].startswith('"')
        yield Header(separator, k + 1, ends[k], ["", *names] if has_row_names else names[is_comment:], below, rows[:k])


def _require_title_above(header: Header) -> None:
    """What stands above the header is passed over, so it must not look like data."""
    numeric = {k for k, cell in enumerate(header.below) if is_number(cell)}
    for number, row in enumerate(header.above, 1):
        numbers = {k for k, cell in enumerate(row) if is_number(cell)}
        if numbers >= numeric or len(numbers) == sum(map(bool, row)) > 1:
            raise DerivantError(f"row {number} looks like data, but stands above the header in row {header.row}")
