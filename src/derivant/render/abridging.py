"""The short page, for a paper: of each run of proved equations, only the two ends."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from derivant.kernel.rules import chains
from derivant.proving.verdict import Verdict
from derivant.render.page import Block, Chain, Procedure, Prose, Step


def abridged(blocks: Sequence[Block]) -> Sequence[Block]:
    if any(isinstance(block, Procedure) for block in blocks):  # its words cite the equations by number
        return blocks
    return [Chain(tuple(_joined(b.steps)), b.context) if isinstance(b, Chain) else b for b in blocks]


def _joined(steps: Sequence[Step]) -> Iterator[Step]:
    """A step that is not a proved equation always stays."""
    for is_routine, group in groupby(steps, lambda s: s.relation == "==" and bool(s.verdict and s.verdict.theorem)):
        run = list(group)
        if is_routine and run[1:]:
            theorem = chains.chained([step.verdict.theorem for step in run if step.verdict and step.verdict.theorem])
            yield Step(run[0].left, "==", run[-1].right, _reasons(run), Verdict.of(theorem))
        else:
            yield from run


def _reasons(run: Sequence[Step]) -> Prose:
    reasons = dict.fromkeys(step.reason for step in run if any(step.reason))
    return tuple(part for reason in reasons for part in ("; ", *reason))[1:]
