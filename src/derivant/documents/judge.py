"""The status of one claim. It is refuted only if no fair reading of the document could save it."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from derivant.documents import conditions, matrices
from derivant.documents.claims import Claim
from derivant.documents.definitions import shown
from derivant.documents.diagnosis import diagnose
from derivant.documents.guesses import Problem, pose, stem_of
from derivant.documents.knowledge import Knowledge
from derivant.documents.relations import decide_relation, written
from derivant.documents.report import Outcome
from derivant.errors import DerivantError
from derivant.notation.tree import symbols
from derivant.proving.verdict import Verdict

Decide = Callable[[Problem], Verdict]


def judge(claim: Claim, known: Knowledge) -> Outcome:
    attempts = []
    for rewriting in known.definitions.rewritings(claim):
        try:
            attempt = _Attempt(rewriting, known)
        except DerivantError as error:
            return Outcome("undecided", str(error))
        if attempt.verdict.accepted and not attempt.as_scalars:
            return attempt.acceptance()
        attempts.append(attempt)
    if not attempts:
        return Outcome("undecided", "the definitions that it rests on could not be written out")
    last, outcome = attempts[-1], None
    for attempt in dict.fromkeys((last, attempts[0])):
        found = attempt.excuse()
        if found and found.status == "conditional":
            return found
        outcome = found if attempt is last else outcome
    return outcome or last.refutation()


class _Attempt:
    """One rewriting of the claim, put to the prover."""

    def __init__(self, claim: Claim, known: Knowledge) -> None:
        self._claim, self._known = claim, known
        self._decide: Decide = partial(decide_relation, claim, known.varying)
        problem = pose(claim, known)
        self._suspects = matrices.suspects(problem, known)
        shaped = matrices.with_shapes(problem, self._suspects, known) if self._suspects else None
        self.as_scalars = bool(self._suspects) and shaped is None
        self._problem = shaped or problem
        self.verdict = self._decide(self._problem)

    def acceptance(self) -> Outcome:
        notes = [self.verdict.reason, self._guessed_shapes(), self._using()]
        return Outcome(self.verdict.status, "; ".join(filter(None, notes)), self.verdict)

    def _using(self) -> str:
        return f"with {', '.join(dict.fromkeys(self._claim.used))}" if self._claim.used else ""

    def _guessed_shapes(self) -> str:
        guessed = [part for part in symbols(*self._problem.sides) if part.shape and self._suspects]
        return f"taking {', '.join(f'{part} as {part.rows} x {part.cols}' for part in guessed)}" if guessed else ""

    def excuse(self) -> Outcome | None:
        """Why the claim is not refuted, or None if it is."""
        if self.as_scalars:
            names = ", ".join(map(shown, self._suspects))
            return Outcome("undecided", f"{names} may not be scalar: declare each, as in {_SHAPES}", self.verdict)
        if (not self._known.complete or self._suspects) and (found := self._conditional()):
            return found
        if self.verdict.status == "refuted" and not (doubt := self._doubt()):
            return None
        if self.verdict.status == "refuted":
            return Outcome("undecided", f"not true in general, but {doubt}", self.verdict)
        if hint := re.search("`derivant: (.*)`", self.verdict.reason):
            return Outcome("conditional", self.verdict.reason.partition(":")[0], self.verdict, (hint[1],))
        return Outcome("undecided", self.verdict.reason, self.verdict)

    def _conditional(self) -> Outcome | None:
        """As a side effect, a counterexample is moved to where the author would expect the link to hold."""
        facts = conditions.plausible(self._problem)
        if not facts:
            return None
        verdict = self._decide(self._problem.assuming(*facts))
        if not verdict.accepted:
            self.verdict = verdict if self.verdict.status == "refuted" else self.verdict
            return None
        declare = conditions.as_declarations(conditions.needed(self._problem, facts, self._decide), written)
        notes = [f"holds given {'; '.join(declare)}", self._guessed_shapes(), self._using()]
        return Outcome("conditional", ", ".join(filter(None, notes)), verdict, declare)

    def _doubt(self) -> str | None:
        problem, known = self._problem, self._known
        if self._suspects:
            return f"the shapes of {', '.join(map(shown, self._suspects))} are guessed: declare them, as in {_SHAPES}"
        if problem.doubts:
            return problem.doubts[0]
        if tie := known.definitions.ties(self._claim):
            return f"it may rest on the equation for {shown(tie.label)} on line {tie.line}"
        return None if known.complete else self._sign()

    def _sign(self) -> str | None:
        """A sign that the link rests on something said only in prose."""
        left, right = ({part.name for part in symbols(side)} for side in self._problem.sides)
        if lone := sorted(left ^ right):
            return f"only one side has {', '.join(lone)}: say what is meant, as in `derivant: let {lone[0]} = ...`"
        if self._claim.signs:
            return self._claim.signs[0]
        if line := self._known.constraint_on(left):
            return f"it may rest on the equation on line {line}: declare that in a `derivant:` comment"
        if self._claim.relation not in ("==", "approx") and left:
            return "it may be a condition, or rest on one: declare that in a `derivant:` comment"
        if self.verdict.counterexample and None in (
            self.verdict.counterexample.left,
            self.verdict.counterexample.right,
        ):
            return "only where a side is undefined: declare the ranges, as in `derivant: 0 < p < 1`"
        for part in symbols(*self._problem.sides):
            if re.match(r"\\(bar|hat|tilde)", stem_of(part)):
                return f"{part} may have a definition: add `derivant: let {part} = ...`"
        if self._claim.used:
            return f"it is taken {self._using()}, which may not apply here: declare the names to settle it"
        return None

    def refutation(self) -> Outcome:
        rescue = self.verdict.rescue
        found = (
            f"it holds if {written(rescue)}" if rescue else diagnose(self._claim.relation, self._problem, self.verdict)
        )
        notes = [found or self.verdict.reason, self._using()]
        declare = conditions.as_declarations([rescue], written) if rescue else ()
        return Outcome("refuted", ", ".join(filter(None, notes)), self.verdict, declare)


_SHAPES = "`derivant: matrix X : n x p`"
