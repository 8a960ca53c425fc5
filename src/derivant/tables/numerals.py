"""Cells as exact decimals, with either decimal mark and with grouped digits."""

from __future__ import annotations

import decimal
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from derivant.errors import DerivantError

# Arithmetic on cells is exact, or it raises: this also bounds the size of a number.
EXACT = decimal.Context(1500, Emin=-400, Emax=400, traps=[decimal.InvalidOperation, decimal.Inexact, decimal.Subnormal])


def _numeral(mark: str, groups: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{groups}'’ \xa0\u202f]\d{{3}})+|\d+"
    return re.compile(
        rf"(?P<sign>[-+−]?)(?=[{mark}]?\d)(?P<whole>{whole})?(?:[{mark}](?P<part>\d*))?(?P<power>[eE][-+]?\d+)?"
    )


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}
_TRUTHS = {"true": Decimal(1), "false": Decimal(0)}


def is_number(cell: str) -> bool:
    """Under either decimal mark."""
    return cell.strip().lower() in _TRUTHS or any(numeral.fullmatch(cell.strip()) for numeral in _NUMERALS.values())


def read_decimal(text: str, mark: str = ".") -> Decimal:
    if text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    if not (found := _NUMERALS[mark].fullmatch(text)):
        hint = f" (the decimal mark is {mark!r})" * is_number(text)
        raise DerivantError(f"{text[:40]!r} is not a number{hint}" if text else "the cell is empty")
    sign, whole, part, power = found.groups("")
    try:
        return EXACT.create_decimal(f"{sign.replace('−', '-')}0{''.join(filter(str.isdecimal, whole))}.{part}{power}")
    except ArithmeticError:
        raise DerivantError(f"{text[:40]!r} is too long, or beyond 1e±{EXACT.Emax}") from None


def read_plain(cells: Sequence[str], mark: str) -> list[Decimal] | None:
    """All the cells at once, or None if some cell needs `read_decimal`."""
    joined = "".join(cells)
    if "n" in joined.lower() or (mark == "," and "." in joined):  # Decimal would take nan and inf
        return None
    try:
        return list(map(EXACT.create_decimal, [cell.replace(",", ".") for cell in cells] if mark == "," else cells))
    except ArithmeticError:
        return None


def shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that is a number under one mark only."""
    for cell in cells:
        if len(marks := [mark for mark, numeral in _NUMERALS.items() if numeral.fullmatch(cell.strip())]) == 1:
            return marks[0]
    return None
