"""A model's plate diagram, in TikZ and in SVG.

Each variable stands a row below its parents. Those on the same plates share a band of columns, so that the rectangle
around a plate's bands holds nothing else.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby, islice, permutations
from typing import NamedTuple

from derivant.errors import DerivantError
from derivant.notation import Expr
from derivant.render.figures import Point
from derivant.typesetting.appearance import Appearance
from derivant.typesetting.boxes import Box
from derivant.typesetting.printer import Printer
from derivant.typesetting.setter import Style

_ROW, _MARGIN, _CAPTION = 1.7, 0.18, 0.3  # cm: between rows, around a plate's contents, and for its size
_ORDERS = 120  # of the outermost plates, that are tried
_SVG_SCALE = 45  # pixels to the cm


class Node(NamedTuple):
    name: str
    label: Expr
    parents: Sequence[str]
    sizes: tuple[Expr, ...]  # of its plates
    is_observed: bool  # and so shaded
    is_function: bool  # of its parents, and so dashed


class _Plate(NamedTuple):
    size: Box
    start: Point  # the top left corner; y grows downwards
    end: Point


class Diagram:
    def __init__(self, nodes: Sequence[Node], appearance: Appearance) -> None:
        """Each node comes after its parents."""
        self._nodes = nodes
        self._printer = Printer([part for node in nodes for part in (node.label, *node.sizes)], appearance)
        self._labels = {node.name: self._printer.box(node.label, Style.INLINE) for node in nodes}
        self._radius = max(0.42, *(0.19 * label.width + 0.1 for label in self._labels.values()))
        groups = [list(group) for _, group in groupby(sorted(nodes, key=_band), lambda node: _band(node)[:1])]
        orders = ([node for group in order for node in group] for order in islice(permutations(groups), _ORDERS))
        self._across = min(orders, key=self._tangle)
        self._places = self._placed(self._across)

    def _tangle(self, across: Sequence[Node]) -> float:
        """Long arrows cross other plates, and one that leaves a plate to the right crosses its size."""
        places, on_plates = self._placed(across), {node.name for node in across if node.sizes}
        runs = [(parent, places[node.name][0] - places[parent][0]) for node in across for parent in node.parents]
        return round(sum(run**2 + (run > 0 and parent in on_plates) for parent, run in runs), 6)

    def _placed(self, across: Sequence[Node]) -> dict[str, Point]:
        rows: dict[str, int] = {}
        for node in self._nodes:
            rows[node.name] = 1 + max((rows[parent] for parent in node.parents), default=-1)
        for node in reversed(self._nodes):  # and then as near to its children as it can be
            below = [rows[child.name] for child in self._nodes if node.name in child.parents]
            rows[node.name] = min(below, default=rows[node.name] + 1) - 1
        depth = max(len(node.sizes) for node in self._nodes)
        column, row = 2 * self._radius + 0.5, max(_ROW, 2 * self._radius + 0.4 + depth * _CAPTION)
        places, left = dict[str, Point](), 0.0
        for _, group in groupby(across, _band):
            band = list(group)
            peers = {rank: [node for node in band if rows[node.name] == rank] for rank in rows.values()}
            width = max(map(len, peers.values()))
            for rank, line in peers.items():
                for k, node in enumerate(line):
                    places[node.name] = left + (k + (width - len(line)) / 2) * column, rank * row
            left += width * column + 2 * _MARGIN * depth
        return places

    def _plates(self) -> Iterator[_Plate]:
        """A plate whose bands do not lie side by side is drawn once for each run of them."""
        across = self._across
        for size, times in dict.fromkeys(plate for node in across for plate in _repeats(node)):
            for is_inside, group in groupby(across, lambda node: (size, times) in _repeats(node)):  # noqa: B023
                if is_inside:
                    run = list(group)
                    outer = max(len(node.sizes) - _repeats(node).index((size, times)) for node in run)
                    xs, ys = zip(*(self._places[node.name] for node in run), strict=True)
                    reach = self._radius + _MARGIN * outer
                    end = max(xs) + reach, max(ys) + reach + _CAPTION * outer
                    yield _Plate(self._printer.box(size, Style.INLINE), (min(xs) - reach, min(ys) - reach), end)

    def _arrows(self) -> Iterator[tuple[Point, Point, Point]]:
        """The start, control point and end of a parabola, bent as little as keeps it off the other nodes."""
        for node in self._nodes:
            for parent in node.parents:
                a, b = self._places[parent], self._places[node.name]
                others = [place for place in self._places.values() if place not in (a, b)]
                normal = (a[1] - b[1]) / math.dist(a, b), (b[0] - a[0]) / math.dist(a, b)
                bends = [
                    ((a[0] + b[0]) / 2 + shift * normal[0], (a[1] + b[1]) / 2 + shift * normal[1])
                    for shift in (0, 0.8, -0.8, 1.6, -1.6, 2.4, -2.4)
                ]
                clear = (c for c in bends if _clearance(a, c, b, others) > self._radius + 0.1)
                control = next(clear, bends[0])
                yield _towards(a, control, self._radius), control, _towards(b, control, self._radius)

    def render(self, format: str) -> str:
        if format not in ("svg", "tikz"):
            raise DerivantError(f"a diagram is svg or tikz, not {format!r}")
        return self._svg() if format == "svg" else self._tikz()

    def _tikz(self) -> str:
        def at(point: Point) -> str:
            return f"({point[0]:.2f},{-point[1]:.2f})"

        lines = [r"\begin{tikzpicture}"]
        for size, start, end in self._plates():
            caption = rf"node[anchor=south east, inner sep=2pt, font=\small] {{${size.tex}$}}"
            lines.append(rf"\draw[rounded corners] {at(start)} rectangle {at(end)} {caption};")
        for start, control, end in self._arrows():
            first, second = (_towards(tip, control, math.dist(tip, control) * 2 / 3) for tip in (start, end))
            lines.append(rf"\draw[-latex] {at(start)} .. controls {at(first)} and {at(second)} .. {at(end)};")
        for node in self._nodes:
            style = f"fill={'black!20' if node.is_observed else 'white'}{', dashed' * node.is_function}"
            circle = f"{at(self._places[node.name])} circle ({self._radius:.2f})"
            lines.append(rf"\draw[{style}] {circle} node {{${self._labels[node.name].tex}$}};")
        return "\n".join([*lines, r"\end{tikzpicture}", ""])

    def _svg(self) -> str:
        def at(point: Point, x: str = "x", y: str = "y") -> str:
            return f'{x}="{point[0] * _SVG_SCALE:.1f}" {y}="{point[1] * _SVG_SCALE:.1f}"'

        def text(label: Box, point: Point, anchor: str) -> str:
            return f'<text {at(point)} text-anchor="{anchor}" fill="#000" stroke="none">{_spans(label)}</text>'

        shapes, plates, arrows = [], list(self._plates()), list(self._arrows())
        for size, start, end in plates:
            extent = at((end[0] - start[0], end[1] - start[1]), "width", "height")
            shapes += [f'<rect {at(start)} {extent} rx="6"/>', text(size, (end[0] - 0.1, end[1] - 0.1), "end")]
        for start, control, end in arrows:
            x, y = _towards(end, control, 0.2)
            dx, dy = (y - end[1]) / 3, (end[0] - x) / 3
            curve, head = (
                [f"{u * _SVG_SCALE:.1f},{v * _SVG_SCALE:.1f}" for u, v in points]
                for points in ((start, control, end), (end, (x + dx, y + dy), (x - dx, y - dy)))
            )
            shapes.append('<path d="M{} Q{} {}"/><polygon points="{} {} {}" fill="#000"/>'.format(*curve, *head))
        for node in self._nodes:
            x, y = self._places[node.name]
            style = f'fill="{"#ccc" if node.is_observed else "#fff"}"' + ' stroke-dasharray="4 3"' * node.is_function
            circle = f'<circle {at((x, y), "cx", "cy")} r="{self._radius * _SVG_SCALE:.1f}" {style}/>'
            shapes += [circle, text(self._labels[node.name], (x, y + 0.1), "middle")]
        corners = [corner for plate in plates for corner in plate[1:]]
        xs, ys = zip(*self._places.values(), *corners, *(arrow[1] for arrow in arrows), strict=True)
        pad = self._radius + 0.1
        box = [
            _SVG_SCALE * v
            for v in (min(xs) - pad, min(ys) - pad, max(xs) - min(xs) + 2 * pad, max(ys) - min(ys) + 2 * pad)
        ]
        style = "background:#fff;max-width:100%;font:italic 17px Cambria,serif"
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="{" ".join(f"{v:.0f}" for v in box)}" '
            f'width="{box[2]:.0f}" style="{style}" fill="none" stroke="#000">'
            f"<title>The model's plate diagram</title>{''.join(shapes)}</svg>\n"
        )


def _spans(label: Box) -> str:
    """As SVG text, with a real subscript."""
    if label.subscripted is None:
        return escape(label.text)
    base, below = (escape(part.text) for part in label.subscripted)
    return f'{base}<tspan dy="4" font-size="70%">{below}</tspan>'


def _band(node: Node) -> list[str]:
    return [str(size) for size in node.sizes]


def _repeats(node: Node) -> list[tuple[Expr, int]]:
    """Its plates, of which two may have one size."""
    return [(size, node.sizes[:k].count(size)) for k, size in enumerate(node.sizes)]


def _towards(start: Point, goal: Point, distance: float) -> Point:
    share = distance / math.dist(start, goal)
    return start[0] + share * (goal[0] - start[0]), start[1] + share * (goal[1] - start[1])


def _clearance(start: Point, control: Point, end: Point, others: Sequence[Point]) -> float:
    path = [
        [(1 - t) ** 2 * a + 2 * t * (1 - t) * c + t**2 * b for a, c, b in zip(start, control, end, strict=True)]
        for t in (k / 20 for k in range(21))
    ]
    return min((math.dist(point, other) for point in path for other in others), default=math.inf)
