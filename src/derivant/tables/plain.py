"""Lines that need no CSV parser, split and read as whole arrays. Whatever is in doubt is left to the general reader."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

GROUP = 6  # decimal digits in each part of a number
_MAX_LENGTH, _MAX_GROUPS, _MAX_EXPONENT = 32, 10, 330
_POWERS = np.uint64(10) ** np.arange(20, dtype=np.uint64)


class Cells(Sequence[str]):
    """One column of a text."""

    def __init__(self, text: bytes, starts: Any, ends: Any) -> None:
        self._text, self._starts, self._ends = text, starts, ends

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return Cells(self._text, self._starts[place], self._ends[place])
        return self._text[self._starts[place] : self._ends[place]].decode()

    def __iter__(self) -> Iterator[str]:
        spans = map(slice, self._starts.tolist(), self._ends.tolist())
        return map(bytes.decode, map(self._text.__getitem__, spans))

    def characters(self) -> Any:
        """The first byte of every cell, then the second, and so on, with 0 past a cell's end. None if one is long."""
        lengths = self._ends - self._starts
        if (width := lengths.max() + 2) > _MAX_LENGTH:
            return None
        found = np.ascontiguousarray(sliding_window_view(np.frombuffer(self._text, np.uint8), width)[self._starts].T)
        found *= np.arange(width, dtype=np.uint8)[:, None] < lengths.astype(np.uint8)
        return found


def alphabet(cells: Sequence[str]) -> set[str]:
    """The characters that occur in them."""
    text = cells.characters() if isinstance(cells, Cells) else None
    if text is None or text.max() > 127:
        return set("".join(cells))
    return set(map(chr, np.flatnonzero(np.bincount(text.ravel())))) - {"\0"}


def split(lines: Sequence[str], separator: str, width: int) -> list[Cells] | None:
    """The columns, if each line has so many cells, and quotation marks only go round whole cells without separators."""
    text = "".join(lines).encode()
    text = (text.replace(b"\r\n", b"\n") if b"\r" in text else text).removesuffix(b"\n") + b"\n"
    if b"\r" in text or b"\0" in text:
        return None
    codes = np.frombuffer(text := text + bytes(_MAX_LENGTH), np.uint8)
    ends = np.flatnonzero((codes == ord(separator)) | (codes == ord("\n")))
    if len(ends) != width * len(lines) or np.any(codes[ends[width - 1 :: width]] != ord("\n")):
        return None
    starts = np.append(0, ends[:-1] + 1)
    if b'"' in text:
        is_quoted = (codes[starts] == ord('"')) & (codes[ends - 1] == ord('"')) & (ends - starts > 1)
        if text.count(b'"') != 2 * np.count_nonzero(is_quoted):
            return None
        starts, ends = starts + is_quoted, ends - is_quoted
    is_blank = (starts == ends) | (codes[starts] <= ord(" ")) | (codes[starts] > 127)  # or may be, in Unicode
    if is_blank.any() and (separator == " " or is_blank.reshape(-1, width).all(axis=1).any()):
        return None
    return [Cells(text, starts[k::width], ends[k::width]) for k in range(width)]


class Digits(Sequence[Decimal]):
    """A column of decimals, exactly: each is 10**exponent times the sum of its `groups[j]`·10**(GROUP·j)."""

    def __init__(self, cells: Sequence[str], groups: Any, exponent: int) -> None:
        self._cells, self.groups, self.exponent = cells, groups, exponent

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return Digits(self._cells[place], self.groups[:, place], self.exponent)
        return Decimal(self._cells[place].replace(",", "."))

    def __iter__(self) -> Iterator[Decimal]:
        return (Decimal(cell.replace(",", ".")) for cell in self._cells)

    def total(self) -> Decimal:
        whole = sum(int(part) * 10 ** (GROUP * j) for j, part in enumerate(self.groups.sum(axis=1)))
        return Decimal(f"{whole}e{self.exponent}")


def is_whole(column: Sequence[Decimal]) -> bool:
    """Whether it is plain at once that these are whole numbers which floats hold."""
    return isinstance(column, Digits) and column.exponent == 0 and len(column.groups) <= 2


def nearest_floats(column: Sequence[Decimal]) -> Any:
    if isinstance(column, Digits) and len(column.groups) <= 2 and -22 <= column.exponent <= 0:
        # Both sides of this quotient are floats exactly, so it is rounded once.
        return column.groups.T @ [1.0, 10.0**GROUP][: len(column.groups)] / float(10**-column.exponent)
    return np.fromiter(map(float, column), float, len(column))


def read_digits(cells: Cells, mark: str) -> Digits | None:
    """None unless each cell is like -12.5e-3, with at most 19 digits that count, and their sizes are not far apart."""
    if (text := cells.characters()) is None:
        return None
    places = np.arange(len(text), dtype=np.uint8)[:, None]

    def count(marks: Any) -> Any:
        return marks.sum(axis=0, dtype=np.uint8).astype(np.intp)

    is_digit, is_mark, is_e = text - np.uint8(ord("0")) < 10, text == ord(mark), text | 32 == ord("e")
    length, marks, es = count(text > 0), count(is_mark), count(is_e)
    if marks.max() > 1 or es.max() > 1:
        return None
    end = np.where(es, count(is_e * places), length)  # of the significand
    point = np.where(marks, count(is_mark * places), end - 1)
    signs = text[0], text[end + 1, np.arange(len(end))]
    signed, e_signed = ((sign == ord("-")) | (sign == ord("+")) for sign in signs)
    is_sound = (count(is_digit) + marks + es + signed + e_signed == length) & (point < end) & (end - signed > marks)
    if not np.all(is_sound & (length - end - es - e_signed >= es) & (length - end <= 5)):
        return None
    before = places < end.astype(np.uint8)
    if (significands := _integers(text, is_digit & before)) is None:
        return None
    exponents, written = point + 1 - end, np.flatnonzero(es)
    powers = _integers(text[:, written], (is_digit & ~before)[:, written]).astype(np.intp)
    exponents[written] += np.where(signs[1][written] == ord("-"), -powers, powers)
    least = int(exponents.min())
    longest = len(str(significands.max())) + exponents.max() - least
    if longest > GROUP * _MAX_GROUPS or abs(least) > _MAX_EXPONENT:
        return None
    groups = _grouped(significands, exponents - least, -(-longest // GROUP))
    return Digits(cells, groups * np.where(signs[0] == ord("-"), -1.0, 1.0), least)


def _integers(text: Any, counted: Any) -> Any:
    """What the counted digits spell in each cell, or None if that has more than 19 digits."""
    values = np.zeros(text.shape[1], np.uint64)
    factors, digits = np.uint8(9) * counted + np.uint8(1), (text - np.uint8(ord("0"))) * counted
    for k in np.flatnonzero(counted.any(axis=1)):
        if k >= 19 and np.any(counted[k] & (values >= _POWERS[18])):
            return None
        values *= factors[k]
        values += digits[k]
    return values


def _grouped(integers: Any, shifts: Any, count: int) -> Any:
    """So many groups of the digits of integers·10**shifts, the last digits first."""
    base, groups = _POWERS[GROUP], np.zeros((count + 5, len(integers)))
    scales, carry, places = _POWERS[shifts % GROUP], 0, shifts // GROUP * len(integers) + np.arange(len(integers))
    for _ in range(min(count, 4)):
        rest = integers // base
        part = (integers - rest * base) * scales + carry
        carry = part // base
        groups.ravel()[places] = part - carry * base
        integers, places = rest, places + len(integers)
    return groups[:count]
