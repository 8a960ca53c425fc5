"""From the blocks that a derivation has recorded to a page, on which each abbreviation is defined where it is met."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from derivant.notation import Expr, abbreviations, ops
from derivant.render.abridging import in_a_sentence, without_repeats
from derivant.render.page import Block, Chain, Definitions, Heading, Paragraph, Result, Step, continues, defined_by

MOST_REPEATED = 8  # definitions in a box; a long recursion would repeat the whole page
_LAST_STEPS = 3  # a name that is first met in these steps of a chain is what the chain has found
_HENCE = Paragraph(("Hence",))


def assembled(blocks: Iterable[Block]) -> list[Block]:
    """With the definitions put in, and sentences that follow each other run into one paragraph."""
    merged: list[Block] = []
    blocks = [_standing_alone(b) if isinstance(b, Result) else b for b in without_repeats(list(blocks))]
    for block in _with_definitions(blocks):
        match merged[-2:], block:
            case [Heading(title), lead], Result() if lead == _HENCE and (subject := in_a_sentence(title)):
                has_worked = any(isinstance(earlier, Chain) for earlier in merged)
                source = "The working above also" if has_worked else "This"
                merged[-2:] = [Paragraph((f"{source} gives ", *subject, ":")), block]
            case [*_, Paragraph(before)], Paragraph(text):
                merged[-1] = Paragraph((*before, " ", *text))
            case _:
                merged.append(block)
    return merged


def _standing_alone(box: Result) -> Result:
    """A name whose value the box gives needs no other definition."""
    used = (s.right if isinstance(s, ops.Equal) and _is_one_name(s.left) else s for s in box.statements)
    needed = [name for name in abbreviations(*used) if name not in map(defined_by, box.statements)]
    return replace(box, definitions=tuple(needed)) if len(needed) <= MOST_REPEATED else box


def _is_one_name(side: Expr) -> bool:
    """As J is, or 1/V."""
    match side:
        case ops.Let() | ops.Div(ops.Number(), ops.Let()) | ops.Inverse(ops.Let()):
            return True
    return False


def _with_definitions(blocks: Sequence[Block]) -> Iterator[Block]:
    defined: set[Expr] = set()

    def defining(lead: str, used: Sequence[Expr], block: Definitions | Chain | Result) -> list[Block]:
        named = tuple(name for name in abbreviations(*used) if name not in defined)
        defined.update(named)
        if not lead:  # the words before it speak of those that were asked for
            named = tuple(sorted(named, key=lambda name: name not in used))
        return [*[Paragraph((lead,))] * bool(lead), Definitions(named, block.context)] if named else []

    for k, block in enumerate(blocks):
        match block:
            case Definitions(named):
                yield from defining("", named, block)
            case Result(statements=statements, definitions=repeated):
                defined.update(repeated)
                yield from (*defining("Write", statements, block), block)
            case Chain(steps) if steps:
                following = blocks[k + 1 : k + 3]
                early = (
                    steps
                    if following and continues(following[0])
                    else steps[: max(len(steps) - _LAST_STEPS, len(steps) > 2)]
                )
                yield from (*defining("Write", [steps[0].left, *_formulas(early)], block), block)
                match following:
                    case [Paragraph(), Result(definitions=repeated)] if defined.union(repeated).issuperset(
                        abbreviations(*_formulas(steps))
                    ):
                        pass  # the box that comes next defines them all
                    case _:
                        yield from defining("where", list(_formulas(steps)), block)
            case _:
                yield block


def _formulas(steps: Sequence[Step]) -> Iterator[Expr]:
    for step in steps:
        yield from (part for part in (step.left, *step.reason, step.right) if isinstance(part, Expr))
