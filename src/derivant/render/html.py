"""A page in HTML. Its mathematics is MathML, which browsers set with no script and no download."""

from __future__ import annotations

from html import escape

from derivant.render.figures import svg
from derivant.render.layout import Row
from derivant.render.page import Figure, Prose, Table
from derivant.render.writer import Line, Writer, grid
from derivant.typesetting.boxes import Box
from derivant.typesetting.breaking import break_lines
from derivant.typesetting.cards import UNTYPESET
from derivant.typesetting.escaping import plain
from derivant.typesetting.setter import Style

# Every rule is scoped, since a fragment shares its page with a notebook.
STYLE = """<style>
.derivant { max-width: 44em; line-height: 1.45; }
.derivant math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math; }
.derivant .display { display: grid; grid-template-columns: 1fr auto auto 1fr; align-items: baseline;
  row-gap: 0.55em; margin: 0.7em 0; padding: 0.2em 0; overflow: auto hidden; }
.derivant .display > p { grid-column: 1 / -1; margin: 0; contain: inline-size; }
.derivant .left { grid-column: 2; text-align: right; }
.derivant .number { text-align: right; padding-left: 1em; }
.derivant .right { grid-column: 3; }
.derivant .boxed { width: fit-content; max-width: 100%; margin: 0.8em auto; padding: 0.5em 0.8em; border: 1px solid; }
.derivant .verdict { color: #fff; background: #b3261e; padding: 0.1em 0.4em; }
.derivant .closing, .derivant figcaption { font-size: 0.9em; }
.derivant .table { overflow-x: auto; }
.derivant table { margin: 1em auto; border-collapse: collapse; border-block: 1px solid; }
.derivant th { border-bottom: 1px solid; font-weight: normal; }
.derivant th, .derivant td { padding: 0.35em 0.7em; text-align: center; }
.derivant figure { margin: 1em 0; text-align: center; }
</style>
"""


def document(title: str, body: str) -> str:
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<style>
body {{ max-width: 44em; margin: 2em auto; padding: 0 1em; font: 18px "Latin Modern Roman", Cambria, Georgia, serif; }}
article, nav {{ margin-bottom: 3.5em; }}
a {{ color: #0060a8; text-decoration: none; }}
</style>
{STYLE}</head>
<body>
{body}</body>
</html>
"""


def _math(box: Box, style: Style = Style.DISPLAY) -> str:
    displayed = ' displaystyle="true"' * (style == Style.DISPLAY)
    return f"<math{displayed}>{box.mathml}</math>" if box.mathml else ""


def _row(row: Row) -> str:
    return f'<span class="left">{_math(row.left)}</span><span class="right">{_math(row.right)}</span>'


class HtmlWriter(Writer):
    room, widest = 39.0, 29.0

    def escape(self, text: str) -> str:
        return escape(plain(text))

    def inline(self, box: Box, style: Style) -> str:
        """A browser does not break a formula, so a long one comes in parts."""
        return " ".join(_math(line, style) for line in break_lines(box, self.widest, 0, self.measure))

    def alert(self, verdict: str) -> str:
        return f'<strong class="verdict">{verdict}</strong>'

    def join(self, parts: list[str]) -> str:
        return "\n".join(
            [f'<article class="derivant {UNTYPESET}" id="{escape(self.page.name)}">', *parts, "</article>\n"]
        )

    def heading(self, text: Prose, level: int) -> str:
        return f"<h{level + 2}>{self.prose(text)}</h{level + 2}>"

    def paragraph(self, text: str) -> str:
        return f"<p>{text}</p>" if text else ""

    def closing(self, text: str) -> str:
        return f'<p class="closing">{text}</p>'

    def display(self, rows: list[Row], boxed: bool) -> str:
        return f'<div class="display{" boxed" * boxed}">{"".join(map(_row, rows))}</div>'

    def chain(self, lines: list[Line]) -> str:
        parts = []
        for line in lines:
            anchor = f' id="{line.label}"' * bool(line.label)
            number = f'<span class="number"{anchor}>({line.number})</span>'
            parts += [self.paragraph(line.reason), *map(_row, line.rows), number, self.paragraph(line.warning)]
        return "\n".join(['<div class="display">', *filter(None, parts), "</div>"])

    def table(self, table: Table) -> str:
        header, *body = grid(table)
        tagged = [("th", header)] * bool(table.header) + [("td", line) for line in body]
        rows = ("".join(f"<{tag}>{self.prose(cell, Style.DISPLAY)}</{tag}>" for cell in line) for tag, line in tagged)
        return "\n".join(['<div class="table"><table>', *(f"<tr>{row}</tr>" for row in rows), "</table></div>"])

    def figure(self, figure: Figure) -> str:
        return f"<figure>{svg(figure, self.plain)}\n<figcaption>{self.prose(figure.caption)}</figcaption></figure>"
