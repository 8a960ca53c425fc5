"""One statement of a display: its links, and what the document learns from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from derivant.documents.judge.attempts import judge
from derivant.documents.judge.deductions import deduce
from derivant.documents.meaning import labels, matrices
from derivant.documents.meaning.claims import Claim, Side, read_sides
from derivant.documents.meaning.definitions import shown
from derivant.documents.meaning.knowledge import Knowledge
from derivant.documents.meaning.remarks import conditions_of, learn_from_statement
from derivant.documents.report import Outcome
from derivant.documents.syntax.brackets import solid, spell
from derivant.documents.syntax.layout import Statement
from derivant.documents.syntax.vocabulary import RELATIONS
from derivant.errors import ShapeError
from derivant.notation import Expr, ops
from derivant.notation.build import symbol

_EQUALITIES = ("==", ":=", "=:")


class Chain:
    """`before` is the chain that came last. This one may continue it, or follow from it."""

    def __init__(self, statement: Statement, known: Knowledge, before: Chain | None = None) -> None:
        self.statement, self._known = statement, known
        self._marks = statement.marks
        count = next((k for k, mark in enumerate(self._marks) if mark.text not in RELATIONS), len(self._marks))
        self._relations = [RELATIONS[mark.text] for mark in self._marks[:count]]
        labels.learn_word(statement, known)
        self.spelled = statement.sides[: count + 1]
        continued = before if before and before._sides and not solid(self.spelled[0]) else None
        self.continues = continued is not None
        if continued:
            self.spelled[0] = continued.spelled[-1]
        self._sides: list[Side] = read_sides(self.spelled, known.lexicon) if count else []
        self._name_constant()
        self._label: Expr | None = continued._label if continued else self._sides[0].value if count else None
        self._premise = before._conclusion() if before and not continued else None
        self._facts, self._doubts = conditions_of(statement, known.lexicon)
        self._numbered: list[Expr] = []
        self.outcomes: list[Outcome] = []
        self.is_refuted = False  # and so reported: nothing may be deduced from it
        self.is_identity = False  # its first link holds by itself

    def _name_constant(self) -> None:
        """On the left of a definition, e and π are names like any other."""
        name = spell(solid(self.spelled[0]))
        if self._sides and name in ("e", "\\pi") and not self._known.lexicon.knows(name):
            right = self._sides[1].value
            if right is not None and right.free and self._relations[0] in _EQUALITIES:
                self._sides[0] = replace(self._sides[0], value=symbol(name))

    def _conclusion(self) -> Claim | None:
        """What the whole chain says, if the next equation could be a step from it."""
        if self.is_refuted or not self._sides or self._sides[0].value is None or self._sides[-1].value is None:
            return None
        if len(self._relations) > 1 and not all(outcome.accepted for outcome in self.outcomes[1:]):
            return None
        relations = [relation for relation in self._relations if relation not in _EQUALITIES] or ["=="]
        claim = self._claim(0, self._sides[0], self._sides[-1])
        origin = f"the equation on line {self._marks[0].line}"
        return replace(claim, relation=relations[0], origin=origin) if len(relations) == 1 else None

    def check(self, signs: Sequence[str]) -> None:
        """Judge each link. `signs` say why the first may be an equation to be solved, rather than an identity."""
        defining: list[int] = []
        for k in range(len(self._relations)):
            place = self._defined_by(k, opening=len(defining) == k and not self.continues)
            if place is None:
                outcome = self._judged(k, signs if k == 0 and not self.continues else ())
            else:
                outcome = self._restated(k, place)
                defining.append(place)
            if k == 0:
                self.is_identity = outcome.accepted
                outcome = outcome if place is not None and self._was_read_ahead(place) else self._deduced(outcome)
            self.outcomes.append(outcome)
        self._learn(defining, constrains=bool(self.outcomes) and not self.is_identity and not self.continues)

    def learn(self, ahead: bool) -> None:
        """Take in a statement without judging it: a formula in prose, or a "where" clause `ahead` of its turn."""
        place = self._defined_by(0, opening=True) if self._relations else None
        self._learn([] if place is None else [place], constrains=True, ahead=ahead)

    def forget_numbers(self) -> None:
        """Withdraw the definitions that give a name a number."""
        for label in self._numbered:
            self._known.definitions.forget(label)

    def _defined_by(self, k: int, opening: bool) -> int | None:
        """The number of the side that link k gives a meaning to. `opening`: only labels have come before it."""
        relation = self._relations[k]
        place = k + (relation == "=:")
        label, value = self._sides[place].value, self._sides[2 * k + 1 - place].value
        if label is None or value is None or relation not in (*_EQUALITIES, "propto"):
            return None
        may_define = opening or isinstance(label, ops.Apply) or relation in (":=", "=:")
        return place if may_define and labels.is_label(label, value, self._known) else None

    def _was_read_ahead(self, place: int) -> bool:
        label = self._sides[place].value
        earlier = label and self._known.definitions.of(label)
        return bool(earlier and earlier.ahead)

    def _restated(self, k: int, place: int) -> Outcome:
        """A definition, unless the document has already said enough for it to be checked."""
        label, value = self._sides[place].value, self._sides[2 * k + 1 - place].value
        assert label is not None and value is not None
        earlier = self._known.definitions.of(label)
        if (
            earlier
            and isinstance(label, ops.Apply)
            and earlier.label is not label
            and not labels.is_same_head(earlier.label, label)
        ):  # f'(x) or f(0) after f(x)
            return self._judged(k, ())
        could_follow = earlier or isinstance(label, ops.Moment) or (label.has(ops.Apply) and value.has(ops.Apply))
        if (
            self._was_read_ahead(place)
            or self._relations[k] in (":=", "=:")
            or not (could_follow or self._known.definitions.of(value))
        ):
            return Outcome("definition")
        outcome = judge(replace(self._claim(k, *self._sides[k : k + 2]), is_speculative=True), self._known)
        is_comparable = earlier and earlier.value.free == value.free and not self._sides[k + 1].reading.ambiguities
        if outcome.status == "refuted" and earlier and is_comparable and value.free:
            advice = "if this is a new definition, write :="
            return Outcome("undecided", f"line {earlier.line} gives {shown(label)} another value; {advice}")
        return outcome if outcome.accepted else Outcome("definition")

    def _deduced(self, outcome: Outcome) -> Outcome:
        """Declarations are complete, so with them only an arrow lets a line rest on the one before."""
        left, right = self._sides[:2]
        if outcome.accepted or self._premise is None or left.value is None or right.value is None:
            return outcome
        if self._known.complete and not self.statement.deduced:
            return outcome
        return deduce(self._claim(0, left, right), self._premise, self._known) or outcome

    def _judged(self, k: int, signs: Sequence[str]) -> Outcome:
        """A link is accepted if it holds in any of its readings, and refuted only if it fails in all."""
        left, right = self._sides[k : k + 2]
        outcomes = []
        readings: dict[tuple[Expr, Expr], tuple[Side, Side]] = {}
        if left.value is None or right.value is None:
            outcomes.append(self._unreadable(right if right.error else left, is_new=k == 0 or right.error is not None))
        else:
            readings[left.value, right.value] = left, right
        for ambiguity in sorted(left.reading.ambiguities | right.reading.ambiguities):
            for a in (left.read_otherwise(ambiguity), left):
                for b in (right.read_otherwise(ambiguity), right):
                    if a.value is not None and b.value is not None:
                        readings.setdefault((a.value, b.value), (a, b))
        for pair in readings.values():
            outcomes.append(judge(replace(self._claim(k, *pair), signs=tuple(signs)), self._known))
            if outcomes[-1].accepted and any(side.reading.otherwise == "separator" for side in pair):
                advice = "it holds if a point sets thousands apart, or a comma decimals: set thousands apart by \\,"
                outcomes[-1] = Outcome("undecided", advice)
            if outcomes[-1].accepted:
                return outcomes[-1]
        return min(
            outcomes, key=lambda outcome: ("conditional", "undecided", "unread", "refuted").index(outcome.status)
        )

    def _unreadable(self, side: Side, is_new: bool) -> Outcome:
        if not isinstance(side.error, ShapeError):
            return Outcome("unread", str(side.error))
        if not is_new:
            return Outcome("undecided", "the shapes on its left do not fit")
        doubts = [*side.reading.doubts, *self._doubts]
        if doubts or not self._known.complete or side.reading.has_unknowns:
            return Outcome("undecided", "; ".join([str(side.error), *doubts[:1]]))
        return Outcome("refuted", f"the shapes do not fit: {side.error}")

    def _claim(self, k: int, left: Side, right: Side) -> Claim:
        assert left.value is not None and right.value is not None
        doubts = [*left.reading.doubts, *right.reading.doubts, *self._doubts]
        if self.statement.doubt:
            doubts.append(self.statement.doubt)
        if k == 0 and (self.statement.deduced or self.statement.role == "aside"):
            doubts.append("it is a premise or a consequence")
        if self._relations[k] not in _EQUALITIES and {type(left.value), type(right.value)} <= {ops.Symbol, ops.Number}:
            doubts += ["it may state a condition: declare it"] * bool(left.value.free | right.value.free)
        for lone, other in ((left.value, right.value), (right.value, left.value)):
            if isinstance(lone, ops.Symbol) and other.shape and not self._known.lexicon.knows(lone.name):
                doubts.append(f"{lone} has no declared shape")
        return Claim(
            left.value,
            "==" if self._relations[k] in _EQUALITIES else self._relations[k],
            right.value,
            facts=(*left.reading.facts, *right.reading.facts, *self._facts),
            doubts=tuple(doubts),
            label=self._label,
            varying=self._known.varying_at(self._marks[k]),
        )

    def _learn(self, defining: list[int], constrains: bool, ahead: bool = False) -> None:
        known, values = self._known, [side.value for side in self._sides if side.value is not None]
        known.shaped.update(map(matrices.name_of, matrices.marked(*values)))
        learn_from_statement(self.statement, values, known)
        is_open = not self.outcomes or self.outcomes[0].status != "refuted"
        if constrains and is_open and not defining and len(values) > 1 and self._relations[0] == "==":
            known.constrain(values[0].free | values[1].free, self._marks[0].line)
        for place in defining:
            label = self._sides[place].value
            others = [k for k in range(place, len(self._relations)) if self._relations[k] not in _EQUALITIES]
            equal = self._sides[place + 1 : others[0] + 1 if others else None]
            if place and self._relations[place - 1] == "=:":
                equal = [self._sides[place - 1]]
            if label is not None and (found := labels.definition_of(label, equal, known)):
                facts, doubts = (*found.facts, *self._facts), (*found.doubts, *self._doubts)
                known.definitions.add(found._replace(facts=facts, doubts=doubts, ahead=ahead))
                self._numbered += [found.label] * (not found.value.free)
