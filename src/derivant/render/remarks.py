"""What a page says of its own steps: each reason, a note on any step not proved, and the closing count."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import get_args

from derivant.notation import Expr, ops
from derivant.notation.context import Context
from derivant.notation.rewrite import unfold
from derivant.proving.decide import prove_only
from derivant.proving.verdict import Status
from derivant.render.page import Page, Prose, Step

_VERDICTS = {"tested": "Tested, not proved", "refuted": "Refuted", "undecided": "Undecided"}


def reason(step: Step) -> Prose:
    """As a sentence that leads into the step's line."""
    parts = [part for part in step.reason if part != ""]
    if parts and isinstance(parts[0], str):
        parts[0] = parts[0][0].upper() + parts[0][1:]
    closed = not parts or (isinstance(parts[-1], str) and parts[-1].rstrip().endswith((".", ":", ",", "?", "!")))
    return (*parts,) if closed else (*parts, ":")


def warning(step: Step) -> tuple[str, Prose] | None:
    """The verdict and its grounds, for a step that is not proved."""
    verdict = step.verdict
    if verdict is None or verdict.status == "proved":
        return None
    given = (str(part).splitlines() for part in (verdict.reason, verdict.counterexample) if part)
    grounds = ("; ".join(map(str.strip, lines)).rstrip(".") for lines in given)
    text: Prose = tuple(f" {sentence[:1].upper()}{sentence[1:]}." for sentence in grounds)
    if verdict.rescue is not None:
        text += (" It holds if ", verdict.rescue, ".")
    return f"{_VERDICTS[verdict.status]}.", text


def tally(page: Page) -> str:
    """Such as "All 4 steps are proved" or "Of 4 steps, 3 are proved and 1 is refuted"."""
    counts = Counter(step.verdict.status for step in page.steps() if step.verdict is not None)
    total = counts.total()
    if total == 0:
        return "No step is checked"
    names = {status: "only tested" if status == "tested" else status for status in get_args(Status) if counts[status]}
    if len(names) == 1:
        subject = {1: "The one step is", 2: "Both steps are"}.get(total, f"All {total} steps are")
        return f"{subject} {names[page.status]}"
    parts = (f"{counts[status]} {'is' if counts[status] == 1 else 'are'} {name}" for status, name in names.items())
    return f"Of {total} steps, {''.join(map(str, _series(parts)))}"


def closing(page: Page) -> Prose:
    verdicts = page.verdicts()
    accepted = [verdict for verdict in verdicts if verdict.accepted]
    text: Prose = (f"{tally(page)}.",)
    principles = [procedure.principle for procedure in page.procedures]
    if axioms := dict.fromkeys(axiom for verdict in accepted for axiom in verdict.axioms):
        is_single = len(list(page.steps())) <= 1
        subject = "It rests" if is_single else "They rest" if accepted == verdicts else "Those that hold rest"
        text += (f" {subject} on ", *_series(axioms), ".")
    text += tuple(f" The algorithm rests on {principle}." for principle in principles if principle not in axioms)
    added = {proviso: verdict.assumptions for verdict in accepted for proviso in verdict.provisos}
    if provisos := [proviso for proviso, facts in added.items() if not _follows(proviso, facts)]:
        shortest = {unfold(proviso): proviso for proviso in sorted(provisos, key=lambda p: p.has(ops.Let))}.values()
        text += (" The argument also assumes that ", *_series(p for p in provisos if p in shortest), ".")
    return text


def _follows(proviso: Expr, facts: tuple[Expr, ...]) -> bool:
    """A proof that did not look into an abbreviation may assume of it what its definition gives."""
    verdict = prove_only(unfold(proviso), Context((), facts)) if proviso.has(ops.Let) else None
    return verdict is not None and not verdict.provisos


def _series(items: Iterable[str | Expr]) -> Prose:
    """a, b and c."""
    *others, last = items
    return (*[part for item in others for part in (", ", item)][1:], *[" and "] * bool(others), last)
