"""A point at which a claim fails, and how it is shown."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from flint import arb

from derivant.balls import Value, entries, is_exact
from derivant.reals.precision import working_precision
from derivant.reals.values import exponent_of, fraction, is_matrix
from derivant.search.counterexamples.point import Point

_LONGEST_FRACTION = 48  # bits
_MOST_DIGITS = 40


class Counterexample:
    """A value in `point` is a Fraction, a list for a vector, a list of rows for a matrix, a list of matrices for a
    stack, or for a random symbol a list of those, one for each of the `probabilities`. An irrational value is a ball
    around it.

    `left` and `right` are the sides' values in the same form, or None where a side has none.
    """

    point: Mapping[str, Any]
    left: Any
    right: Any
    probabilities: tuple[Any, ...]
    text: str

    def __init__(self, describe: Callable[[], dict[str, Any]]) -> None:
        """Making the numbers round takes as long as finding them, so it waits until they are looked at."""
        self._describe = describe

    def __getattr__(self, name: str) -> Any:
        if name not in Counterexample.__annotations__:
            raise AttributeError(name)
        vars(self).update(self.__getstate__())
        return vars(self)[name]

    def __getstate__(self) -> dict[str, Any]:
        shown = {name: value for name, value in vars(self).items() if name != "_describe"}
        return shown or self._describe()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Counterexample) and self.text == other.text

    def __str__(self) -> str:
        return self.text

    __repr__ = __str__


def describe(point: Point, left: Value | str, right: Value | str, gap: Value | None, note: str = "") -> Counterexample:
    """A side that is text says why it has no value."""
    return Counterexample(partial(fields_of, point, left, right, gap, note))


def fields_of(point: Point, left: Value | str, right: Value | str, gap: Value | None, note: str) -> dict[str, Any]:
    fixed = {name: value for name, value in point.values.items() if name not in point.outcomes}
    settings = [f"{name} {_equals(value, 15, in_full=True)}" for name, value in fixed.items()]
    if point.outcomes:
        atoms = zip(
            *([_show(value, 15, in_full=True) for value in each] for each in point.outcomes.values()), strict=True
        )
        wrap = "({})".format if len(point.outcomes) > 1 else str
        law = (f"{wrap(', '.join(atom))} with probability {p}" for atom, p in zip(atoms, point.chances, strict=True))
        settings.append(f"{wrap(', '.join(point.outcomes))} = {'; '.join(law)}")
    needed = _digits_to_differ(left, gap)
    digits = needed if needed <= _MOST_DIGITS else 10
    lines = [f"at {', '.join(settings)}"] if settings else []
    for label, side in (("left ", left), ("right", right)):
        lines.append(f"{label} {side if isinstance(side, str) else _equals(side, digits)}")
    if gap is not None and (needed > 12 or isinstance(left, str) or isinstance(right, str)):
        lines.append(f"left - right {_equals(gap, 6)}")
    values = {name: _plain(value) for name, value in fixed.items()}
    values |= {name: [_plain(value) for value in each] for name, each in point.outcomes.items()}
    chances = tuple(map(fraction, point.chances)) if point.outcomes else ()
    text = "\n  ".join(lines + [note] * bool(note))
    return {"point": values, "left": _plain(left), "right": _plain(right), "probabilities": chances, "text": text}


def _digits_to_differ(left: Value | str, gap: Value | None) -> int:
    if gap is None or isinstance(left, str):
        return 6
    pairs = [(value, step) for value, step in zip(entries(left), entries(gap), strict=True) if step != 0]
    hidden = min((exponent_of(value) - exponent_of(step) if value != 0 else 0 for value, step in pairs), default=0)
    return max(6, hidden * 3 // 10 + 4)


def _plain(value: Value | str) -> Any:
    if isinstance(value, str):
        return None
    if isinstance(value, tuple):
        return [_plain(part) for part in value]
    if is_matrix(value):
        rows = [[_plain(cell) for cell in row] for row in value.tolist()]
        return rows if value.ncols() > 1 else [row[0] for row in rows]
    return fraction(value) if is_exact(value) else value


def _is_short(value: Value, in_full: bool) -> bool:
    if isinstance(value, tuple) or is_matrix(value):
        return all(_is_short(part, in_full) for part in (value if isinstance(value, tuple) else entries(value)))
    return is_exact(value) and value.height_bits() <= (4000 if in_full else _LONGEST_FRACTION)


def _equals(value: Value, digits: int, in_full: bool = False) -> str:
    mark = "=" if _is_short(value, in_full) else "≈"
    return f"{mark} {_show(value, digits, in_full)}"


def _show(value: Value, digits: int, in_full: bool = False) -> str:
    if isinstance(value, tuple):
        return "[" + ", ".join(_show(part, digits, in_full) for part in value) + "]"
    if is_matrix(value):
        rows = [", ".join(_show(cell, digits, in_full) for cell in row) for row in value.tolist()]
        return "[" + ", ".join(f"[{row}]" if value.ncols() > 1 else row for row in rows) + "]"
    if _is_short(value, in_full):
        return str(value)
    with working_precision(4 * digits + 30):
        ball = arb(value)
        return "0" if ball.contains(0) else str(ball.str(digits, radius=False))
