"""Line breaking: at relations, then at + and −, then between factors, and inside brackets last."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import accumulate

from derivant.typesetting.boxes import EMPTY, Box, row

Measure = Callable[[Box], float]
_LINE_COST, _BRACKET_COST, _SLACK_COST = 4, 5.5, 2
_TERM_COST = 7  # another line is better than a break within a term or a list, or just after a bracket opens


def pieces(box: Box) -> Iterator[Box]:
    """The boxes in a row, down to those that cannot be broken."""
    pending = [box]
    while pending:
        part = pending.pop()
        if part.parts:
            pending.extend(reversed(part.parts))
        else:
            yield part


def break_lines(box: Box, room: float, indent: float, measure: Measure, inset: Box = EMPTY) -> list[Box]:
    """The cheapest lines, by dynamic programming.

    All but the first have `indent` less room, and one that resumes inside brackets opens with the `inset`.
    """
    if measure(box) <= room:
        return [box]
    parts = [EMPTY, *pieces(box)]
    depths = accumulate(part.nesting for part in parts)
    is_sum = any(part.cost == 1 and not depth for part, depth in zip(parts, depths, strict=True))
    # Each gap, as its place, the width before and after it, and its cost. The two ends are free gaps.
    gaps, width, depth, opened = [(0, 0.0, 0.0, 0.0)], 0.0, 0, 0.0
    for place, part in enumerate(parts):
        if part.cost is not None and part.resumed is not None:
            resumed = row(inset, part.resumed) if depth else part.resumed
            parts[place] = part._replace(resumed=resumed)
            after = width + measure(part) - measure(resumed) - indent
            is_in_a_term = (depth > 0 or is_sum) and part.cost > 1
            is_awkward = is_in_a_term or (depth > 0 and width - opened < room / 10)
            gaps.append((place, width, after, part.cost + _BRACKET_COST * depth + _TERM_COST * is_awkward))
        width, depth = width + measure(part), depth + part.nesting
        opened = width if part.nesting > 0 else -room if part.nesting else opened
    gaps.append((len(parts), width, width, 0))

    best = [(0.0, 0)]  # for each gap: the least cost of the lines up to it, and the gap before
    for k, (_, end, _, cost) in enumerate(gaps[1:], 1):
        options: list[tuple[float, int]] = []
        for j in reversed(range(k)):
            slack = 1 - (end - gaps[j][2]) / room
            if slack < -0.3 and options:
                break
            badness = _SLACK_COST * slack**2 if slack >= 0 else 100 - 1000 * slack
            options.append((best[j][0] + _LINE_COST + cost + badness, j))
        best.append(min(options))

    lines, k = [], len(gaps) - 1
    while k:
        j = best[k][1]
        start, stop = gaps[j][0], gaps[k][0]
        lines.append(row(parts[start].resumed or EMPTY, *parts[start + 1 : stop]))
        k = j
    return lines[::-1]
