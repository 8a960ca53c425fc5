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

    def chains(self, chains: Sequence[tuple[Sequence[Step], Sequence[Expr]]], stop: bool) -> list[list[Row]]:
        """The rows of each step of chains that share a display, given their sides."""
        ends = [*[_COMMA] * (len(chains) - 1), _STOP if stop else EMPTY]
        sided = [self._sides(*chain, end) for chain, end in zip(chains, ends, strict=True)]
        margin = self._margin([left for left, _ in sided], [right for _, rights in sided for right in rights])
        return [rows for left, rights in sided for rows in self._equation(left, rights, margin)]

    def _sides(self, steps: Sequence[Step], exprs: Sequence[Expr], end: Box) -> tuple[Box, list[Box]]:
        left, *others = (self.printer.box(expr, self.style) for expr in exprs)
        rights = [row(_sign(step), right) for step, right in zip(steps, others, strict=True)]
        rights = [
            row(right, PLUS_CONSTANT) if isinstance(step.statement, ops.UpToConstant) else right
            for step, right in zip(steps, rights, strict=True)
        ]
        return left, [*rights[:-1], row(rights[-1], end)]

    def _equation(self, left: Box, rights: Sequence[Box], margin: float) -> list[list[Row]]:
        """Without a margin, a left side has rows of its own unless it is short or the whole fits on one."""
        if margin:
            rows = [self._rows(right, margin) for right in rights]
            rows[0][0] = Row(left, rows[0][0].right)
        elif not rights[1:] and self.measure(whole := row(left, rights[0])) <= self.room:
            rows = [[Row(EMPTY, whole)]]
        elif not rights[1:] and self.measure(left) <= self.measure(_QQUAD):
            rows = [self._rows(whole, 0, hang=_QQUAD)]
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
        margin, pairs = self._margin(lefts, rights), zip(lefts, rights, strict=True)
        return [line for left, right in pairs for line in self._equation(left, [right], margin)[0]]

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
        if margin > min(self.room / 3, 0.9 * self.room - unbreakable):
            return 0
        beside = sum(len(self._rows(right, margin)) for right in rights)
        below = len(lefts) + sum(len(self._rows(right, 0, _QUAD)) for right in rights)
        return margin if beside + (margin > self.room / 5) <= below else 0

    def _rows(self, box: Box, margin: float, indent: Box = EMPTY, hang: Box = _QUAD) -> list[Row]:
        room = self.room - margin - self.measure(indent)
        first, *others = break_lines(box, room, self.measure(hang), self.measure, _QUAD)
        return [Row(EMPTY, row(indent, first)), *(Row(EMPTY, row(indent, hang, line)) for line in others)]


def _sign(step: Step) -> Box:
    """The relation, under a question mark unless it is established."""
    sign = SIGNS[type(step.statement)]
    if step.verdict is None or step.verdict.accepted:
        return sign
    mathml = f"<mover>{sign.mathml}<mo>?</mo></mover>"
    return Box(rf" \overset{{?}}{{{sign.tex.strip()}}} ", f" ?{sign.text[1:]}", mathml, sign.width)
