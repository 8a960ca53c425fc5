"""A page in LaTeX."""

from __future__ import annotations

from derivant.render.figures import tikz
from derivant.render.layout import Row
from derivant.render.page import Figure, Prose, Table
from derivant.render.writer import Line, Writer, grid
from derivant.typesetting.boxes import Box, Height, row, space
from derivant.typesetting.breaking import break_lines, pieces
from derivant.typesetting.escaping import escape_tex
from derivant.typesetting.setter import Style

PAGE_WIDTH = 415  # pt: the line of a document of our own
_UNBROKEN_ROWS = 15  # in a box or a tabular, which cannot cross a page
_GUTTER = 1.2  # em, between columns
_BEFORE_TABLE = r"\par\nopagebreak\medskip{\centering\renewcommand{\arraystretch}{1.3}"
_ALLOW_BREAK = space(r"\allowbreak", "", 0)
_SETTINGS = r"""\allowdisplaybreaks \emergencystretch=8em \thickmuskip=5mu plus 3mu minus 1mu \fboxsep=5pt
\parindent=0pt \parskip=3pt plus 1pt \abovedisplayskip=7pt plus 2pt minus 2pt \belowdisplayskip=\abovedisplayskip
\abovedisplayshortskip=4pt plus 2pt \widowpenalty=10000 \displaywidowpenalty=10000 \clubpenalty=10000"""


def document(body: str, used: list[str], width: float | None = None) -> str:
    return f"""\\documentclass[11pt,a4paper]{{article}}
\\usepackage[textwidth={width or PAGE_WIDTH:g}pt,vmargin=2.6cm]{{geometry}}
\\usepackage{{{",".join(used)}}}
\\begin{{document}}
{body}\\end{{document}}
"""


def packages(fragment: str) -> list[str]:
    return ["amsmath", "amssymb", *["tikz"] * (r"\begin{tikzpicture}" in fragment)]


def aligned(rows: list[Row], boxed: bool) -> str:
    if len(rows) == 1:
        body = (rows[0].left.tex + rows[0].right.tex).strip()
    else:
        body = "\\begin{aligned}\n" + " \\\\\n".join(map(_row, rows)) + "\n\\end{aligned}"
    return rf"\boxed{{{body}}}" if boxed else body


def _row(line: Row) -> str:
    return f"  {line.left.tex} &{' '.join(line.right.tex.split())}"


def _table_row(cells: list[str]) -> str:
    line = " & ".join(cells)
    return f"  {{}}{line.strip()}" + (r"\rule[-2.6ex]{0pt}{6.6ex} \\" if r"\displaystyle" in line else r" \\")


def _kept_with_next(display: str) -> str:
    """amsmath would let a page end after any row, even the last. So each of the others is allowed by name."""
    if not display.endswith(r"\end{align}"):
        return f"\\postdisplaypenalty=10000\n{display}"
    rows = display.replace(" \\\\\n", " \\displaybreak[0] \\\\\n")
    return f"\\postdisplaypenalty=10000 \\interdisplaylinepenalty=10000\n{rows}"


def _shared(wanted: list[float], room: float) -> list[float]:
    """Narrow columns get what they want, and the others equal shares of the rest."""
    for k, width in enumerate(sorted(wanted)):
        if width > (share := room / (len(wanted) - k)):
            return [min(width, share) for width in wanted]
        room -= width
    return wanted


class TexWriter(Writer):
    def escape(self, text: str) -> str:
        return escape_tex(text)

    def inline(self, box: Box, style: Style) -> str:
        if box.width > 0.5 * self.room:  # TeX itself would break only after + and −
            box = row(*(row(part, _ALLOW_BREAK) if 1 < (part.cost or 0) < 4 else part for part in pieces(box)))
        tex = box.tex.strip()
        return rf"$\displaystyle {tex}$" if style == Style.DISPLAY and box.height > Height.NESTED else f"${tex}$"

    def alert(self, verdict: str) -> str:
        return rf"{{\fboxsep=2pt\fbox{{\textbf{{{verdict}}}}}}}"

    def comments(self, declarations: list[str]) -> list[str]:
        return [f"% derivant: {line}" for line in declarations]

    def join(self, parts: list[str]) -> str:
        last = max(k for k, part in enumerate(parts) if not part.startswith("%")) if parts else 0
        if last and parts[last - 1].endswith((r"\]", r"\end{align}")):  # the closing line is never alone on a page
            parts = [*parts[: last - 1], _kept_with_next(parts[last - 1]), *parts[last:]]
        body = "\n".join(parts)
        needs = f"% Written by derivant. Needs the packages {', '.join(packages(body))}."
        return f"{needs}\n\\begingroup\n{_SETTINGS}\n{body}\n\\endgroup\n"

    def heading(self, text: Prose, level: int) -> str:
        return f"\n\\{'sub' * level}section*{{\\raggedright\\boldmath {self.prose(text)}}}"

    def paragraph(self, text: str) -> str:
        return f"\n{text}"

    def closing(self, text: str) -> str:
        return f"\n\\nopagebreak\\medskip{{\\small {text}\\par}}"

    def display(self, rows: list[Row], boxed: bool) -> str:
        if len(rows) > _UNBROKEN_ROWS:
            return "\\begin{align*}\n" + " \\\\\n".join(map(_row, rows)) + "\n\\end{align*}"
        return f"\\[\n{aligned(rows, boxed)}\n\\]"

    def chain(self, lines: list[Line]) -> str:
        out = [*filter(None, [lines[0].reason]), *lines[0].comments, r"\begin{align}"]
        for line, following in zip(lines, [*lines[1:], None], strict=True):
            out.append(" \\notag \\\\*\n".join(map(_row, line.rows)) + rf" \label{{{line.label}}}" * bool(line.label))
            if following:
                between = r" \endgraf\noindent ".join(filter(None, (line.warning, following.reason)))
                out[-1] += r" \\"
                out += [rf"\intertext{{{between}}}"] * bool(between) + following.comments
        return "\n".join([*out, r"\end{align}", *filter(None, [lines[-1].warning])])

    def table(self, table: Table) -> str:
        """If the columns cannot all fit, each row's first cell stands over its others."""
        header, *body = lines = grid(table)
        if cells := self._cells(lines):
            head, *rows = map(_table_row, cells)
        elif header[1:] and (cells := self._cells([line[1:] for line in lines])):
            head, *rows = map(_table_row, cells)
            across = rf"\multicolumn{{{len(header) - 1}}}{{@{{}}p{{{self.room:.1f}em}}@{{}}}}"
            titles = (rf"  {across}{{\itshape {self.prose(line[0])}}} \\" for line in body)
            rows = [f"{title}\n{line}" for title, line in zip(titles, rows, strict=True)]
        else:
            return self._records(header, body)
        columns = "c" * len(cells[0])
        start = rf"{_BEFORE_TABLE}\begin{{tabular}}{{{columns}}}\hline"
        top = [start, *[rf"{head} \hline"] * bool(table.header)]
        return "\n".join(
            "\n".join([*top, *rows[k : k + _UNBROKEN_ROWS], r"\hline\end{tabular}\par}\medskip"])
            for k in range(0, len(rows) or 1, _UNBROKEN_ROWS)
        )

    def _cells(self, lines: list[tuple[Prose, ...]]) -> list[list[str]]:
        """Each broken to fit its column; none if one cannot be."""
        natural = [max(map(self._width, column)) for column in zip(*lines, strict=True)]
        least = [max(self._widest_part(cell) for cell in column) for column in zip(*lines, strict=True)]
        room = self.room + 1.5 - _GUTTER * len(natural)
        if sum(least) > room:
            widths = _shared(least, room)
        else:  # only words are wrapped
            spare = _shared([whole - part for whole, part in zip(natural, least, strict=True)], room - sum(least))
            widths = [part + more + 0.01 for part, more in zip(least, spare, strict=True)]
        cells = [list(map(self._cell, line, widths)) for line in lines]
        return [] if any(None in line for line in cells) else [list(map(str, line)) for line in cells]

    def _width(self, cell: Prose) -> float:
        return sum(0.5 * len(p) if isinstance(p, str) else self.printer.box(p, Style.DISPLAY).width for p in cell)

    def _widest_part(self, cell: Prose) -> float:
        parts = (word for part in cell for word in (part.split() if isinstance(part, str) else [part]))
        return max((self._width((part,)) for part in parts), default=0)

    def _cell(self, cell: Prose, width: float) -> str | None:
        """On several lines if it needs them, or None if some part of it cannot be broken to fit."""
        if self._width(cell) <= width:
            return self.prose(cell, Style.DISPLAY)
        parts, widest = [], 0.0
        for part in cell:
            if isinstance(part, str):
                parts.append(self.escape(part))
                widest = max([widest, *(0.5 * len(word) for word in part.split())])
            else:
                lines = break_lines(self.printer.box(part, Style.INLINE), width, 0, self.measure)
                parts.append(" ".join(f"${{{line.tex.strip()}}}$" for line in lines))
                widest = max(widest, *map(self.measure, lines))
        return rf"\parbox{{{width:.1f}em}}{{\centering\strut {''.join(parts)}\strut}}" if widest <= width else None

    def _records(self, header: tuple[Prose, ...], body: list[tuple[Prose, ...]]) -> str:
        """A table whose cells cannot be broken to fit is set as one paragraph a row."""
        labels = [rf"\textit{{{self.prose(label)}}}:~" if label else "" for label in header]
        records = (
            "; ".join(label + self.prose(cell, Style.DISPLAY) for label, cell in zip(labels, line, strict=True))
            for line in body
        )
        rows = "".join(f"\\hangindent=2em {record}.\\par\\smallskip\n" for record in records)
        return f"\\begin{{flushleft}}\\lineskiplimit=4pt\\lineskip=4pt\n{rows}\\end{{flushleft}}"

    def figure(self, figure: Figure) -> str:
        return "\n".join(
            (
                r"\begin{center}\begin{minipage}{0.95\linewidth}\centering",
                tikz(figure, self.prose, min(1, (self.room - 3) / 28)),
                rf"\par\smallskip{{\small {self.prose(figure.caption)}\par}}",
                r"\end{minipage}\end{center}",
            )
        )
