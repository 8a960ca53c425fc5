"""The lines of an algorithm, such as `m ← s/n`, compared with the formulas that the document gave for the same names.

An assignment may be anything, so it is refuted only where it is one small change away from such a formula.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from derivant.documents.judge.attempts import judge
from derivant.documents.judge.chains import Chain
from derivant.documents.judge.slips import find_slip
from derivant.documents.judge.trials import Trial
from derivant.documents.meaning.claims import Claim, read_sides
from derivant.documents.meaning.knowledge import Knowledge
from derivant.documents.report import Outcome
from derivant.documents.syntax.brackets import solid, spell
from derivant.documents.syntax.layout import Statement
from derivant.documents.syntax.tokens import Token, leaves
from derivant.notation import symbols

_GETS, _PROPTO = "\\gets", "\\propto"
_REMEMBERED = 3  # formulas for one name


class Assignments:
    """It keeps formulas as they were typed, since a `reset` may stand between them and the algorithm."""

    def __init__(self) -> None:
        self._formulas: dict[str, deque[list[Token]]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))

    def remember(self, statement: Statement) -> None:
        marks = {mark.text for mark in statement.marks}
        if marks and marks <= {"=", ":=", _PROPTO} and solid(statement.sides[-1]):
            self._formulas[_PROPTO if _PROPTO in marks else spell(solid(statement.sides[0]))].append(
                statement.sides[-1]
            )

    def judged(self, lines: Sequence[Statement]) -> Iterator[tuple[Statement, Outcome]]:
        """Those whose names have a formula. Each line may use the lines above it."""
        known = Knowledge()
        for line in lines:
            (mark,), (target, value) = line.marks, line.sides
            name, *scripts = solid(target)
            names = spell([name, *scripts]), spell([name._replace(text=f"\\hat{{{name.text}}}"), *scripts])
            earlier = [each for key in (names if mark.text == _GETS else [_PROPTO]) for each in self._formulas[key]]
            if earlier and (outcome := _compared(names[0], earlier, value, mark.text == _PROPTO, known)):
                yield line, outcome
            if mark.text == _GETS:
                Chain(Statement([*target, mark._replace(text=":="), *value]), known).learn(ahead=False)


def assignments_in(display: Sequence[Statement]) -> list[Statement]:
    """Among assignments, a line with ∝ is one too."""
    lines = [line for line in display if len(line.marks) == 1 and all(map(solid, line.sides))]
    has_arrow = any(line.marks[0].text == _GETS for line in lines)
    return [line for line in lines if has_arrow and line.marks[0].text in (_GETS, _PROPTO)]


def _compared(
    name: str, earlier: Sequence[list[Token]], value: list[Token], is_scaled: bool, known: Knowledge
) -> Outcome | None:
    """Weights may go by another name than the density that they came from, so a kernel is compared with any."""
    known.scratch.clear()
    claims = []
    for formula in reversed(earlier):
        old, new = read_sides([formula, value], known.lexicon)
        if old.value is not None and new.value is not None:
            facts = (*old.reading.facts, *new.reading.facts)
            used = (f"{'the kernel' if is_scaled else name} from line {next(iter(leaves(formula))).line}",)
            claims.append(Claim(old.value, "==", new.value, facts, used=used, is_respelled=True))
    for claim in claims:
        if (outcome := judge(replace(claim, is_speculative=True), known)).accepted:
            return Outcome("definition", f"it repeats a kernel; {outcome.message}") if is_scaled else outcome
    scaled = (replace(claim, relation="propto", varying=(*symbols(*claim.sides),)) for claim in claims if is_scaled)
    slip = None if any(Trial(claim, known).holds for claim in scaled) else find_slip(claims, known)
    return slip or (Outcome("definition") if claims else None)
