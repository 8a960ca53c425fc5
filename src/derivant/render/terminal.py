"""A page as plain Unicode text."""

from __future__ import annotations

import textwrap
import unicodedata

from derivant.render.layout import Row
from derivant.render.page import Figure, Prose, Table
from derivant.render.writer import Line, Writer, grid
from derivant.typesetting.boxes import Box
from derivant.typesetting.escaping import plain
from derivant.typesetting.setter import Style

COLUMNS = 80
_INDENT = "    "
_TIE = "\0"  # stands for a space inside a short formula until its paragraph is wrapped


def _length(text: str) -> int:
    return sum(not unicodedata.combining(character) for character in text)


def _padding(text: str, width: int) -> str:
    return " " * (width - _length(text))


def _aligned(rows: list[Row], margin: int) -> list[str]:
    return [_padding(row.left.text, margin) + row.left.text + row.right.text for row in rows]


def _margin(rows: list[Row]) -> int:
    return max(_length(row.left.text) for row in rows)


class TerminalWriter(Writer):
    style = Style.INLINE
    room = COLUMNS - len(_INDENT) - 4  # and a frame
    widest = 32.0

    def measure(self, box: Box) -> float:
        return _length(box.text)

    def escape(self, text: str) -> str:
        return plain(text)

    def inline(self, box: Box, style: Style) -> str:
        return box.text.replace(" ", _TIE) if len(box.text) < COLUMNS / 2 else box.text

    def alert(self, verdict: str) -> str:
        return f"!! {verdict.upper()}"

    def heading(self, text: Prose, level: int) -> str:
        title = self.paragraph(self.prose(text))
        return f"{title}\n{'=-'[level] * min(COLUMNS, _length(title))}"

    def paragraph(self, text: str) -> str:
        return textwrap.fill(text, COLUMNS, break_long_words=False, break_on_hyphens=False).replace(_TIE, " ")

    def display(self, rows: list[Row], boxed: bool) -> str:
        lines = _aligned(rows, _margin(rows))
        if boxed:
            width = max(map(_length, lines))
            rule = "─" * (width + 2)
            lines = [f"┌{rule}┐", *(f"│ {line}{_padding(line, width)} │" for line in lines), f"└{rule}┘"]
        return textwrap.indent("\n".join(lines), _INDENT)

    def chain(self, lines: list[Line]) -> str:
        margin = _margin([row for line in lines for row in line.rows]) + len(_INDENT)
        steps = ([self.paragraph(s.reason), *_aligned(s.rows, margin), self.paragraph(s.warning)] for s in lines)
        return "\n".join(part for step in steps for part in step if part)

    def table(self, table: Table) -> str:
        header, *body = cells = [[self.plain(cell) for cell in line] for line in grid(table)]
        widths = [max(map(_length, column)) for column in zip(*cells, strict=True)]
        if sum(widths) + 2 * len(widths) > COLUMNS:  # too wide for columns: one cell to a line
            labels = [f"{label}{_padding(label, max(map(_length, header)))}  " for label in header]
            return "\n\n".join("\n".join(f"  {a}{b}" for a, b in zip(labels, line, strict=True)) for line in body)
        lines = [header, ["─" * width for width in widths]] * bool(table.header) + body
        padded = (zip(line, widths, strict=True) for line in lines)
        return "\n".join(
            "".join(f"  {cell}{_padding(cell, width)}" for cell, width in line).rstrip() for line in padded
        )

    def figure(self, figure: Figure) -> str:
        """The caption, and where each curve starts and ends."""
        axes = f"Figure ({self.prose(figure.y_label)} against {self.prose(figure.x_label)})."
        lines = [self.paragraph(f"{axes} {self.prose(figure.caption)}")]
        for curve in figure.curves:
            if any(curve.label) and curve.points:
                ends = [f"({x:.4g}, {y:.4g})" for x, y in dict.fromkeys((curve.points[0], curve.points[-1]))]
                lines.append(f"{_INDENT}{self.plain(curve.label)}: {' to '.join(ends)}")
        return "\n".join(lines)
