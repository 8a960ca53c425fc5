"""A page in Markdown, with its mathematics between dollars."""

from __future__ import annotations

import re
from base64 import b64encode

from derivant.render.figures import svg
from derivant.render.layout import Row
from derivant.render.page import Figure, Prose, Table
from derivant.render.tex import aligned
from derivant.render.writer import Line, Writer, grid
from derivant.typesetting.boxes import Box
from derivant.typesetting.escaping import escape_markdown
from derivant.typesetting.setter import Style


class MarkdownWriter(Writer):
    room, widest = 39.0, 29.0

    def escape(self, text: str) -> str:
        return escape_markdown(text)

    def inline(self, box: Box, style: Style) -> str:
        return f"${box.tex.strip()}$"

    def alert(self, verdict: str) -> str:
        return f"> **{verdict}**"

    def comments(self, declarations: list[str]) -> list[str]:
        return ["\n".join(f"<!-- derivant: {line} -->" for line in declarations)] if declarations else []

    def heading(self, text: Prose, level: int) -> str:
        return f"{'#' * (level + 1)} {self.prose(text)}"

    def paragraph(self, text: str) -> str:
        """One that begins as a list does is kept from becoming one."""
        return re.sub(r"^(\d+(?=[.)])|(?=[-+]))", r"\1\\", text.strip())

    def display(self, rows: list[Row], boxed: bool) -> str:
        """A line that begins as a quotation, a list or a heading does would end the formula."""
        formula = re.sub(r"^(?= *(?:>|[-+*#](?: |$)|\d+[.)] |[-=]+$))", "{}", aligned(rows, boxed), flags=re.MULTILINE)
        return f"$$\n{formula}\n$$"

    def chain(self, lines: list[Line]) -> str:
        steps = ([self.paragraph(s.reason), *s.comments, self.display(s.rows, boxed=False), s.warning] for s in lines)
        return "\n\n".join(part for step in steps for part in step if part)

    def table(self, table: Table) -> str:
        header, *rows = ([self.prose(cell, Style.DISPLAY) for cell in line] for line in grid(table))
        return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, [":-:"] * len(header), *rows))

    def figure(self, figure: Figure) -> str:
        image = b64encode(svg(figure, self.plain).encode()).decode()
        return f"![Figure](data:image/svg+xml;base64,{image})\n\n{self.paragraph(self.prose(figure.caption))}"
