"""What an object shows of itself in a notebook: sentences, formulas and tables, in HTML. Text always stays text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape

from derivant.notation import Expr, abbreviations, ops
from derivant.typesetting.appearance import Appearance
from derivant.typesetting.printer import Printer
from derivant.typesetting.setter import Style

UNTYPESET = "tex2jax_ignore mathjax_ignore"  # a notebook would otherwise take text between dollars for mathematics
_MOST_DEFINED = 12
_COLOURS = {"proved": "#2a7d2e", "tested": "#2a7d2e", "refuted": "#c62828", "definition": "#777", "skipped": "#777"}


class Markup(str):
    """HTML of our own making, which is not escaped again."""


Part = str | Expr


class Card:
    def __init__(self, *formulas: Expr, settings: Iterable[str] = ()) -> None:
        """It is told all its formulas first, so that it can keep their names apart."""
        self._printer = Printer(formulas, Appearance().following(settings))
        self._blocks: list[str] = []

    def say(self, *parts: Part) -> Card:
        self._blocks.append(f'<p style="margin: 0.3em 0; white-space: pre-wrap">{"".join(map(self._html, parts))}</p>')
        return self

    def listing(self, lead: str, items: Sequence[Part]) -> Card:
        """Nothing if there are no items."""
        return self.say(lead, *[part for item in items for part in (",  ", item)][1:]) if items else self

    def defining(self, formula: Expr) -> Card:
        names = abbreviations(formula)
        return self.listing("where ", [ops.Equal(name, name.definition) for name in names[-_MOST_DEFINED:]])

    def table(self, header: Sequence[Part], rows: Iterable[Sequence[Part]], align: str = "right") -> Card:
        """The first cell of each row is its label."""
        lines = [[self._cell("th", cell, align if k else "left") for k, cell in enumerate(header)]]
        lines += [
            [self._cell("th", label, "left"), *(self._cell("td", c, align) for c in rest)] for label, *rest in rows
        ]
        head, *body = (f"<tr>{''.join(line)}</tr>" for line in lines)
        self._blocks.append(f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>")
        return self

    def _cell(self, tag: str, cell: Part, align: str) -> str:
        style = f"text-align: {align}; padding: 0.2em 0.6em; white-space: pre-wrap"
        return f'<{tag} style="{style}">{self._html(cell)}</{tag}>'

    def _html(self, part: Part) -> str:
        if isinstance(part, Expr):
            return f'<math displaystyle="true">{self._printer.box(part, Style.DISPLAY).mathml}</math>'
        return part if isinstance(part, Markup) else escape(part)

    def __str__(self) -> str:
        return f'<div class="{UNTYPESET}" style="overflow-x: auto">{"".join(self._blocks)}</div>'


def badge(status: str) -> Markup:
    return Markup(f'<strong style="color: {_COLOURS.get(status, "#a87400")}">{escape(status)}</strong>')
