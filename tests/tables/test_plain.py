"""The reader of whole arrays agrees with `csv` and `Decimal`, or declines."""

import csv
import random
from decimal import Decimal, InvalidOperation
from fractions import Fraction

import pytest

from derivant.tables.plain import GROUP, read_digits, split


def read(cells, mark="."):
    (_, column) = split([f"x;{cell}\n" for cell in cells], ";", 2)
    if (digits := read_digits(column, mark)) is None:
        return None
    wholes = (sum(int(part) * 10 ** (GROUP * j) for j, part in enumerate(cell)) for cell in digits.groups.T)
    return [whole * Fraction(10) ** digits.exponent for whole in wholes]


@pytest.mark.parametrize("style", ["{!r}", "{:.18e}", "{:.3f}", "{:+.0f}", "{:G}"])
def test_numbers_as_programs_print_them(style):
    rng = random.Random(0)
    cells = [style.format(rng.gauss(0, 1) * 10 ** rng.randint(-9, 9)) for _ in range(500)]
    assert read(cells) == list(map(Fraction, cells))
    assert read([cell.replace(".", ",") for cell in cells], ",") == list(map(Fraction, cells))


def test_any_short_text_is_read_rightly_or_declined():
    rng, taken = random.Random(0), 0
    for _ in range(1500):
        cell = "".join(rng.choices("0119..eE+-, x", k=rng.randint(0, 5)))
        if (found := read(["7", cell])) is not None:
            try:
                assert found == [7, Fraction(Decimal(cell))]
            except InvalidOperation:
                pytest.fail(f"{cell!r} is no number")
            taken += 1
    assert taken > 100


def test_the_longest_significands():
    assert read(["9" * 19, "0.00000" + "9" * 19]) == [10**19 - 1, Fraction(10**19 - 1, 10**24)]
    assert read(["1" + "0" * 19]) is read([str(2**64 + 1)]) is read(["1e-40", "1e40"]) is None


def test_any_lines_are_split_as_csv_does_or_declined():
    rng, taken = random.Random(0), 0
    for _ in range(3000):
        cells = rng.choices(["1", '"a"', '""', "", '"', '"a,b"', 'a"', ' "a"', "é", '"a""b"'], [9, 9, *[1] * 8], k=4)
        lines = [",".join(pair) + rng.choice(["\n", "\r\n"]) for pair in (cells[:2], cells[2:])]
        if columns := split(lines, ",", 2):
            assert list(map(list, zip(*columns, strict=True))) == list(csv.reader(lines, skipinitialspace=True))
            taken += 1
    assert taken > 1000
