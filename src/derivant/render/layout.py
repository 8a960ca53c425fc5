"""Displays as rows in two columns, aligned at the relation and broken to fit the line."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from derivant.notation import Expr, ops
from derivant.render.page import Step
from derivant.typesetting.boxes import EMPTY, Box, mark, row, space
from derivant.typesetting.breaking import Measure, break_lines, pieces
from derivant.typesetting.printer import Printer
from derivant.typesetting.setter import Style
from derivant.typesetting.statements import PLUS_CONSTANT, SIGNS, sides

_QUAD, _QQUAD = space(r"\quad ", "  ", 1), space(r" \qquad ", "    ", 2)
_COMMA, _STOP = mark(",", ",", 0.28), mark(".", ".", 0.28)


class Row(NamedTuple):
    left: Box
    right: Box


@dataclass(frozen=True)
class Layout:
    printer: Printer
    style: Style
    room: float  # the length of a line, in the unit of `measure`
    measure: Measure

    def chain(self, steps: Sequence[Step], exprs: Sequence[Expr], stop: bool) -> list[list[Row]]:
        """The rows of each step, given the chain's sides. A wide first side has rows of its own."""
        left, *others = (self.printer.box(expr, self.style) for expr in exprs)
        rights = [row(_sign(step), right) for step, right in zip(steps, others, strict=True)]
        rights = [
            row(right, PLUS_CONSTANT) if isinstance(step.statement, ops.UpToConstant) else right
            for step, right in zip(steps, rights, strict=True)
        ]
        if stop:
            rights[-1] = row(rights[-1], _STOP)
        if margin := self._margin([left], rights):
            rows = [self._rows(right, margin) for right in rights]
            rows[0][0] = Row(left, rows[0][0].right)
        else:
            rows = [self._rows(right, 0, _QUAD) for right in rights]
            rows[0][:0] = self._rows(left, 0, hang=_QQUAD)
        return rows

    def statements(self, statements: Sequence[Expr], stop: bool, stacked: bool = False, minor: int = 0) -> list[Row]:
        """Side by side if they fit, and otherwise one under another. The last so many `minor` ones may share rows."""
        lefts, rights = map(list, zip(*(sides(self.printer, item, self.style) for item in statements), strict=True))
        rights = [*(row(right, _COMMA) for right in rights[:-1]), row(rights[-1], _STOP if stop else EMPTY)]
        wholes = [row(*pair) for pair in zip(lefts, rights, strict=True)]
        line = row(*[part for whole in wholes for part in (_QQUAD, whole)][1:])
        if self.measure(line) <= self.room and not stacked:
            return [Row(EMPTY, line)]
        if minor > 2 and max(map(self.measure, wholes)) <= self.room:
            shared = self._shared(wholes[-minor:], max(0.95 * self.room, *map(self.measure, wholes)))
            if len(shared) <= minor - 2:
                return [Row(EMPTY, whole) for whole in (*wholes[:-minor], *shared)]
        margin, rows = self._margin(lefts, rights), []
        for left, right, whole in zip(lefts, rights, wholes, strict=True):
            if margin:
                first, *others = self._rows(right, margin)
                rows += [Row(left, first.right), *others]
            elif self.measure(whole) <= self.room:
                rows.append(Row(EMPTY, whole))
            else:
                rows += [*self._rows(left, 0, hang=_QQUAD), *self._rows(right, 0, _QUAD)]
        return rows

    def _shared(self, boxes: Sequence[Box], room: float) -> list[Box]:
        lines = [boxes[0]]
        for box in boxes[1:]:
            longer = row(lines[-1], _QQUAD, box)
            lines[-1:] = [longer] if self.measure(longer) <= room else [lines[-1], box]
        return lines

    def _margin(self, lefts: Sequence[Box], rights: Sequence[Box]) -> float:
        """The width of the left column, or 0 if it would crowd the right."""
        margin = max(map(self.measure, lefts))
        if margin + max(map(self.measure, rights)) <= self.room:
            return margin
        unbreakable = max(self.measure(piece) for right in rights for piece in pieces(right))
        return margin if margin <= min(self.room / 5, 0.9 * self.room - unbreakable) else 0

    def _rows(self, box: Box, margin: float, indent: Box = EMPTY, hang: Box = _QUAD) -> list[Row]:
        room = self.room - margin - self.measure(indent)
        first, *others = break_lines(box, room, self.measure(hang), self.measure)
        return [Row(EMPTY, row(indent, first)), *(Row(EMPTY, row(indent, hang, line)) for line in others)]


def _sign(step: Step) -> Box:
    """The relation, under a question mark unless it is established."""
    sign = SIGNS[type(step.statement)]
    if step.verdict is None or step.verdict.accepted:
        return sign
    mathml = f"<mover>{sign.mathml}<mo>?</mo></mover>"
    return Box(rf" \overset{{?}}{{{sign.tex.strip()}}} ", f" ?{sign.text[1:]}", mathml, sign.width)
