"""What a page leaves out: working that it has shown before, and on a short page all but the ends of each run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from derivant.kernel.rules import chains
from derivant.notation import Expr, abbreviations, ops
from derivant.proving.verdict import Verdict
from derivant.render.page import Block, Chain, Heading, Paragraph, Procedure, Prose, Result, Step

_WORTH_CITING = 4  # steps


def without_repeats(blocks: Sequence[Block]) -> Iterator[Block]:
    """A second integral of the same families cites the first, and a line that its box would repeat is left to that."""
    section: Prose = ()
    met: dict[tuple[str, ...], Prose] = {}
    for k, block in enumerate(blocks):
        match blocks[k : k + 3]:
            case [Heading(title), *_]:
                section = title
            case [Chain([Step(verdict=None) as line]), Paragraph(), Result([box])] if box.statement is line.statement:
                continue
            case [Chain(steps) as chain, *_] if len(steps) >= _WORTH_CITING and (kind := _mixture(steps)):
                if kind in met and len(ends := list(_joined(steps))) == 1:
                    earlier = (" as for ", *subject) if (subject := in_a_sentence(met[kind])) else (" as above",)
                    block = replace(chain, steps=(replace(ends[0], reason=("by the same steps", *earlier)),))
                met.setdefault(kind, section)
        yield block


def _mixture(steps: Sequence[Step]) -> tuple[str, ...]:
    """For an integral of densities that comes to a density, their families, in however many dimensions."""
    if not isinstance(integral := steps[0].left, ops.Integral):
        return ()
    *factors, value = map(_family, (*ops.factors_of(integral.body), steps[-1].right))
    return (*sorted(factors), value) if all(factors) and value else ()


def _family(density: Expr) -> str:
    return density.law.family.title.removeprefix("multivariate ") if isinstance(density, ops.Density) else ""


def in_a_sentence(title: Prose) -> Prose:
    """A title such as "The evidence", in lower case; empty if it is not of that kind."""
    match title:
        case (str(first), *rest) if first.startswith("The "):
            return ("t" + first[1:], *rest)
    return ()


def abridged(blocks: Sequence[Block]) -> Sequence[Block]:
    if any(isinstance(block, Procedure) for block in blocks):  # its words cite the equations by number
        return blocks
    return [replace(b, steps=tuple(_joined(b.steps))) if isinstance(b, Chain) else b for b in without_repeats(blocks)]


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
    """But for those that speak of names which only the lines left out had."""
    shown = set(abbreviations(run[0].left, run[-1].right))
    given = (step.reason for step in run if any(step.reason))
    reasons = dict.fromkeys(r for r in given if shown.issuperset(abbreviations(*(p for p in r if isinstance(p, Expr)))))
    return tuple(part for reason in reasons for part in ("; ", *reason))[1:]
