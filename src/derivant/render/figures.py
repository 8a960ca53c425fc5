"""A figure as marks on a canvas, and those marks in TikZ and in SVG."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import cycle, groupby, pairwise, product
from typing import NamedTuple

from derivant.render.page import Curve, Figure, Prose

Point = tuple[float, float]  # in cm, from the corner of the axes
Spelling = Callable[[Prose], str]
WIDTH, HEIGHT = 9.0, 5.4
_LEGEND_ROW = 0.5
_SVG_SCALE = 50  # pixels to the cm


class Pen(NamedTuple):
    colour: str
    width: float  # pt
    dashes: tuple[int, ...] = ()


# Curves differ in dashes too, so that they survive printing in grey.
_PENS = (Pen("0060a8", 1), Pen("c84b00", 1, (5, 3)), Pen("00805c", 1, (1, 2)), Pen("a04884", 1, (6, 2, 1, 2)))
_AXIS, _FAINT = Pen("000000", 0.4), Pen("c8c8c8", 0.4)


class Stroke(NamedTuple):
    """A single point is a dot."""

    points: Sequence[Point]
    pen: Pen


class Label(NamedTuple):
    at: Point
    anchor: str  # the side of the text that touches the point: north, south, east or west
    text: Prose


class _Axis(NamedTuple):
    ticks: list[float]
    length: float

    def place(self, value: float) -> float:
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]) * self.length

    def labels(self) -> Iterator[tuple[float, Prose]]:
        digits = next((n for n in range(6, 17) if len({f"{t:.{n}g}" for t in self.ticks}) == len(self.ticks)), 17)
        return ((self.place(tick), (f"{tick:.{digits}g}".replace("-", "−"),)) for tick in self.ticks)


def _axis(values: Sequence[float], length: float) -> _Axis:
    """Ticks at 1, 2 or 5 times a power of ten that span the values."""
    low, high = min(values, default=0), max(values, default=1)
    if high - low <= 1e-12 * max(abs(low), abs(high), 1e-280):
        low, high = low - max(abs(low), 1), high + max(abs(high), 1)
    least = (high - low) / 7
    step = next(step for k in (1, 2, 5, 10) if (step := k * 10.0 ** math.floor(math.log10(least))) >= least)
    return _Axis([k * step for k in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)], length)


def _drawable(point: Point) -> bool:
    return all(abs(value) < 1e300 for value in point)  # false for NaN too


def marks(figure: Figure) -> Iterator[Stroke | Label]:
    points = [point for curve in figure.curves for point in curve.points if _drawable(point)]
    across, up = _axis([x for x, _ in points], WIDTH), _axis([y for _, y in points], HEIGHT)
    if across.ticks[0] < 0 < across.ticks[-1]:
        yield Stroke([(across.place(0), 0), (across.place(0), HEIGHT)], _FAINT)
    if up.ticks[0] < 0 < up.ticks[-1]:
        yield Stroke([(0, up.place(0)), (WIDTH, up.place(0))], _FAINT)
    yield Stroke([(0, HEIGHT), (0, 0), (WIDTH, 0)], _AXIS)
    for x, text in across.labels():
        yield from (Stroke([(x, 0), (x, -0.1)], _AXIS), Label((x, -0.1), "north", text))
    for y, text in up.labels():
        yield from (Stroke([(0, y), (-0.1, y)], _AXIS), Label((-0.1, y), "east", text))
    yield from (Label((WIDTH / 2, -0.6), "north", figure.x_label), Label((0, HEIGHT + 0.2), "south", figure.y_label))

    def runs(curve: Curve) -> list[list[Point]]:
        """A curve is interrupted where it is undefined."""
        parts = groupby(curve.points, _drawable)
        return [[(across.place(x), up.place(y)) for x, y in run] for drawable, run in parts if drawable]

    lines, legend_y = [curve for curve in figure.curves if len(curve.points) > 1], -1.0
    for curve, pen in zip(lines, cycle(_PENS)):
        yield from (Stroke(run, pen) for run in runs(curve))
        if any(curve.label):
            legend_y -= _LEGEND_ROW
            yield from (Stroke([(0, legend_y), (0.9, legend_y)], pen), Label((1, legend_y), "west", curve.label))
    ink = [point for curve in lines for run in runs(curve) for point in _along(run)]
    for curve in figure.curves:
        for run in runs(curve) if len(curve.points) == 1 else ():
            yield Stroke(run, _AXIS)
            if any(curve.label):
                yield _beside(run[0], curve.label, ink)


def _along(run: Sequence[Point]) -> Iterator[Point]:
    """Points of a line, about 2 mm apart."""
    for (x, y), (u, v) in pairwise(run):
        count = math.ceil(math.dist((x, y), (u, v)) / 0.2)
        yield from ((x + (u - x) * k / count, y + (v - y) * k / count) for k in range(count))


def _beside(dot: Point, text: Prose, ink: Sequence[Point]) -> Label:
    """In the corner where the label crosses the fewest lines, and stays between the axes."""

    def crossings(corner: tuple[int, int]) -> float:
        x, y = dot[0] + corner[0], dot[1] + 0.3 * corner[1]  # the middle of a label 2 cm long
        inside = 1 <= x <= WIDTH and y > 0.2
        return sum(abs(u - x) < 1 and abs(v - y) < 0.25 for u, v in ink) if inside else math.inf

    right, above = min(product((1, -1), (-1, 1)), key=crossings)
    return Label((dot[0], dot[1] + 0.3 * above), "west" if right > 0 else "east", text)


def tikz(figure: Figure, spell: Spelling, scale: float = 1) -> str:
    lines = [rf"\begin{{tikzpicture}}[font=\small, line join=round, scale={scale:.2g}]"]
    for mark in marks(figure):
        if isinstance(mark, Label):
            lines.append(rf"\node[anchor={mark.anchor}] at ({mark.at[0]:.3f},{mark.at[1]:.3f}) {{{spell(mark.text)}}};")
            continue
        red, green, blue = bytes.fromhex(mark.pen.colour)
        options = f"color={{rgb,255:red,{red};green,{green};blue,{blue}}}, line width={mark.pen.width}pt"
        if mark.pen.dashes:
            options += ", dash pattern=" + " ".join(f"{s} {n}pt" for s, n in zip(cycle(("on", "off")), mark.pen.dashes))
        path = "\n  -- ".join(f"({x:.3f},{y:.3f})" for x, y in mark.points)
        lines.append(rf"\draw[{options}] {path};" if mark.points[1:] else rf"\fill[{options}] {path} circle (1.8pt);")
    return "\n".join([*lines, r"\end{tikzpicture}"])


def svg(figure: Figure, spell: Spelling) -> str:
    """`spell` gives plain text."""
    shapes, bottom = [], 0.0
    for mark in marks(figure):
        if isinstance(mark, Label):
            side = {"east": "end", "west": "start"}.get(mark.anchor, "middle")
            right, down = {"north": (0, 17), "south": (0, -8), "east": (-5, 5), "west": (5, 5)}[mark.anchor]
            x, y = mark.at[0] * _SVG_SCALE + right, -mark.at[1] * _SVG_SCALE + down
            shapes.append(f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{side}">{escape(spell(mark.text))}</text>')
            bottom = max(bottom, y)
            continue
        path = " ".join(f"{x * _SVG_SCALE:.1f},{-y * _SVG_SCALE:.1f}" for x, y in mark.points)
        width, dashes = mark.pen.width * 1.8, " ".join(str(2 * length) for length in mark.pen.dashes) or "none"
        stroke = f'stroke-width="{width:g}" stroke-dasharray="{dashes}"'
        if not mark.points[1:]:
            path, stroke = f"{path} {path}", 'stroke-width="7" stroke-linecap="round"'
        shapes.append(f'<polyline points="{path}" fill="none" stroke="#{mark.pen.colour}" {stroke}/>')
    top, width = -(HEIGHT + 0.8) * _SVG_SCALE, (WIDTH + 3.2) * _SVG_SCALE
    box = f"{-1.6 * _SVG_SCALE:.0f} {top:.0f} {width:.0f} {bottom + 10 - top:.0f}"
    style = "background:#fff;max-width:100%;font:15px 'Latin Modern Math',Cambria,serif"
    head = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="{box}" width="{width:.0f}" style="{style}">'
    return f"{head}<title>{escape(spell(figure.caption))}</title>{''.join(shapes)}</svg>"
