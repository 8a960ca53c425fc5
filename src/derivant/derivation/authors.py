"""The lines of a model in which its author restates a result: `show`, and each `let` with indices that it uses.

They are read late, since an algorithm's own names, such as r[i, k], exist only once it has been derived.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from derivant.distributions.families import FAMILIES
from derivant.errors import DerivantError, NotationError
from derivant.notation import ops
from derivant.notation.context import Context
from derivant.notation.declarations import define
from derivant.notation.plates import in_order, read_indexed_name, read_plates
from derivant.notation.reader import NAME, Reader

_LET = re.compile(rf"\s*let\s+({NAME})\s*\[")
_UPDATE = re.compile(rf"\s*show\s+{NAME}[^~]*=[^~]*")
_SHOW = re.compile(rf"\s*show\s+{NAME}.*[~=]")


@contextmanager
def at_line(number: int) -> Iterator[None]:
    try:
        yield
    except DerivantError as error:
        error.args = (f"line {number}: {error}",)
        raise


@dataclass(frozen=True)
class Restatements:
    laws: Mapping[int, str] = field(default_factory=dict)  # by line number
    updates: Mapping[int, str] = field(default_factory=dict)
    lets: Mapping[str, tuple[int, str]] = field(default_factory=dict)  # by name

    @staticmethod
    def taken_from(lines: dict[int, str]) -> Restatements:
        """Remove them from a model's lines. A `let` that the model itself uses stays, as a plain definition."""
        shows = {number: lines.pop(number) for number, line in list(lines.items()) if _SHOW.match(line)}
        lets = {number: found[1] for number, line in lines.items() if (found := _LET.match(line))}
        while used := [k for k, name in lets.items() if any(name in _names(lines[j]) for j in lines.keys() - lets)]:
            lines[used[0]] = lines[used[0]].replace("let", "   ", 1)
            del lets[used[0]]
        for number, name in lets.items():
            if min(k for k in lets if lets[k] == name) < number:
                raise NotationError(f"line {number}: {name} is already defined")
        updates = {number: line for number, line in shows.items() if _UPDATE.fullmatch(line)}
        laws = {number: line for number, line in shows.items() if number not in updates}
        return Restatements(laws, updates, {name: (number, lines.pop(number)) for number, name in lets.items()})

    def for_line(self, line: str, context: Context, pending: tuple[str, ...] = ()) -> Context:
        """With each `let` that this line needs."""
        for name in (name for name in _names(line) if name in self.lets and name not in pending[-1:]):
            number, own = self.lets[name]
            if name in pending:
                raise NotationError(f"line {number}: {name} is defined in terms of itself")
            inner = self.for_line(own, context, (*pending, name))
            with at_line(number):
                context = _defined(own, inner)
        return context


def _names(line: str) -> list[str]:
    return list(dict.fromkeys(re.findall(rf"(?<![\w.])({NAME})", line)))


def _defined(line: str, context: Context) -> Context:
    reader = Reader(line, context, FAMILIES)
    reader.expect("let")
    name, indices = read_indexed_name(reader)
    reader.expect("=")
    value, plates = reader.expression(), read_plates(reader)
    reader.finish()
    for plate in reversed(in_order(name, indices, plates)):
        value = ops.Vector(value, *plate)
    if name not in context.names:
        return define(context, name, value)
    if context.lookup(name) is not ops.Let(value, data=name):
        raise NotationError(f"{name} has a meaning on this page already")
    return context
