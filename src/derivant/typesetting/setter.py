"""What every part of the printer works with: a page's names, styles, and brackets by how tightly a formula binds."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from copy import copy
from enum import IntEnum
from typing import NamedTuple, Self

from derivant.errors import LimitError
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import symbol
from derivant.notation.ops import factors_of
from derivant.notation.rewrite import at
from derivant.typesetting import boxes
from derivant.typesetting.appearance import TRANSPOSES, Appearance
from derivant.typesetting.boxes import Box, bracketed, gap, mark, row
from derivant.typesetting.names import spell
from derivant.typesetting.written import read_name, without_bold

MAX_NESTING = 100


class Style(IntEnum):
    """Only a display stacks its fractions, and brackets do not grow in a script."""

    SCRIPT = 0
    INLINE = 1
    DISPLAY = 2


class Binding(IntEnum):
    SUM = 0
    SLASH = 1
    PRODUCT = 2
    FACTOR = 3  # may stand in a product, but needs brackets to take a power
    ATOM = 4


class Set(NamedTuple):
    """A formula that has been set, with how tightly it holds together."""

    box: Box
    binding: Binding = Binding.ATOM

    @staticmethod
    def of_name(box: Box) -> Set:
        """A name such as σ² needs brackets to take a power."""
        return Set(box, Binding.FACTOR if box.superscripted else Binding.ATOM)


COMMA = row(mark(", ", ", ", 0.28), gap(2, boxes.space("", "", 0.17)))
PAD = boxes.space(" ", " ", 0.17)  # the space that TeX itself leaves after an operator


class Setter(ABC):
    """Sets the formulas of one page, and keeps their names apart."""

    def __init__(self, formulas: Iterable[Expr], appearance: Appearance | None = None) -> None:
        nodes = list(walk(*formulas))
        labels = {node.function for node in nodes if isinstance(node, ops.Apply)}
        symbols = {node.name for node in nodes if isinstance(node, (ops.Symbol, ops.Let))}
        stems = (name.partition("[")[0] for name in symbols)
        self.appearance = appearance = (appearance or Appearance()).with_accents(stems)
        self.transpose = TRANSPOSES[appearance.transpose]
        shaped = {node.name for node in nodes if isinstance(node, (ops.Symbol, ops.Let)) and node.shape}
        # A symbol called mu[k] stands for that entry, so the two are printed alike.
        entries = {
            name: name.replace("[", "_").translate(str.maketrans("", "", "], ")) for name in symbols if "[" in name
        }
        spelled, written = symbols - entries.keys() | labels | {*entries.values()}, dict(appearance.written)
        for name, plain in entries.items():
            root, _, indices = name.removesuffix("]").partition("[")
            if root in written and "_" not in written[root] and re.fullmatch(r"[A-Za-z, ]+", indices):
                whole = written[root] if name in shaped else without_bold(written[root])
                written[plain] = f"{whole}_{{{indices.replace(',', '')}}}"
        bold = {entries.get(name, name) for name in shaped if appearance.bold}
        self.names, self.room = spell(spelled, written, bold), math.inf
        self.symbols = {self.names[name].tex for name in symbols - entries.keys() - _entries_again(nodes)}
        sizes = {self.names[n.name].tex for node in nodes for n in node.axes if isinstance(n, ops.Symbol)}
        self.light = {}  # an array's name in its entries, which are not bold unless they would then be another's
        for name in symbols & shaped - entries.keys():
            light = read_name(without_bold(written[name])) if name in written else spell([name], {})[name]
            is_bold = without_bold(self.names[name].tex) != self.names[name].tex
            self.light[name] = light if is_bold and light.tex not in self.symbols - sizes else self.names[name]
        self.names |= {name: self.names[plain] for name, plain in entries.items()}
        self.callables = {self.names[name].tex for name in labels} | {"E", r"\Gamma", r"\psi"}
        self._done: dict[tuple[Expr, Style, bool], Set] = {}
        self._nesting = 0

    def within(self, room: float) -> Self:
        """A printer that opens up any fraction, root or numeral wider than `room` em, so that it can be broken."""
        narrow = copy(self)
        narrow.room, narrow._done = room, {}
        return narrow

    def box(self, expr: Expr, style: Style, binding: Binding = Binding.SUM, followed: bool = False) -> Box:
        """`followed` says that a factor comes next, which a logarithm or a sum must not seem to reach."""
        found = self.set(expr, style, followed and binding < Binding.ATOM)
        return found.box if found.binding >= binding else self.group(self.set(expr, style).box, style)

    def group(self, body: Box, style: Style, pair: str = "()") -> Box:
        return bracketed(body, pair, grow=style > Style.SCRIPT)

    def listed(self, exprs: Sequence[Expr], style: Style) -> Box:
        return boxes.joined(COMMA, (self.box(expr, style) for expr in exprs))

    def set(self, expr: Expr, style: Style, followed: bool = False) -> Set:
        key = (expr, style, followed)
        if key not in self._done:
            if self._nesting >= MAX_NESTING:
                raise LimitError(f"a formula may be nested {MAX_NESTING} deep at most to be printed: name its parts")
            self._nesting += 1
            self._done[key] = self._set(expr, style, followed)
            self._nesting -= 1
        return self._done[key]

    def subscript(self, indices: Sequence[Expr]) -> Box:
        return boxes.joined(mark(",", ",", 0.28), (self.box(index, Style.SCRIPT) for index in indices))

    @abstractmethod
    def _set(self, expr: Expr, style: Style, followed: bool) -> Set: ...


def _entries_again(nodes: Sequence[Expr]) -> set[str]:
    """Abbreviations such as N_k that are just that entry of an array N, and so may look like it."""
    lets = [node for node in nodes if isinstance(node, ops.Let)]
    arrays = {name.name: name.definition for name in lets if isinstance(name.definition, ops.Vector)}
    return {
        name.name
        for name in lets
        for stem, _, index in [name.name.partition("_")]
        if index and stem in arrays and at(arrays[stem], symbol(index)) is name.definition
    }


def visible_factors(factors: Sequence[Expr]) -> list[Expr]:
    """A product without its 1s. Inner products are opened, except where their brackets group matrices."""
    opened: list[Expr] = []
    shaped = sum(any(part.shape for part in (factor, *factors_of(factor))) for factor in factors)
    for factor in factors:
        if isinstance(factor, ops.Mul) and (shaped < 2 or not any(part.shape for part in factor.factors)):
            opened += visible_factors(factor.factors)
        else:
            opened.append(factor)
    return [factor for factor in opened if factor is not ONE] or [ONE]
