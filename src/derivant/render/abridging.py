"""The short page, for a paper: of each run of proved equations, only the two ends."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from derivant.kernel.rules import chains
from derivant.proving.verdict import Verdict
from derivant.render.page import Block, Chain, Prose, Step


def abridged(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield Chain(tuple(_joined(block.steps)), block.context) if isinstance(block, Chain) else block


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
