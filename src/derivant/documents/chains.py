"""One statement of a display: its links, and what the document learns from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derivant.documents import matrices
from derivant.documents.claims import Claim, Side, read_sides
from derivant.documents.definitions import MOMENTS, Definition, core_of, shown
from derivant.documents.judge import judge
from derivant.documents.knowledge import Knowledge
from derivant.documents.latex.grouping import solid, spell
from derivant.documents.latex.layout import Statement
from derivant.documents.latex.vocabulary import RELATIONS
from derivant.documents.remarks import conditions_of, learn_from_statement
from derivant.documents.report import Outcome
from derivant.errors import ShapeError
from derivant.notation.build import symbol
from derivant.notation.tree import Expr, walk


class Chain:
    def __init__(
        self, statement: Statement, known: Knowledge, signs: Sequence[str] = (), continued: Chain | None = None
    ) -> None:
        """`signs` say why the first link may be an equation to be solved, rather than an identity."""
        self._statement, self._known, self._signs = statement, known, () if continued else tuple(signs)
        self._continued = continued
        marks = [mark.text for mark in statement.marks]
        count = next((k for k, mark in enumerate(marks) if mark not in RELATIONS), len(marks))
        self.relations = [RELATIONS[mark] for mark in marks[:count]]
        self._learn_word()
        self.sides = read_sides(statement.sides[: count + 1], known.lexicon) if count else []
        self._name_constant()
        self._facts, self._doubts = conditions_of(statement, known.lexicon)
        self.label: Expr | None = continued.label if continued else self.sides[0].value if self.sides else None
        self._numbered: list[Expr] = []

    def _learn_word(self) -> None:
        """Plain capitals that stand alone on the left, as in SSE = ..., spell one name."""
        left, *rest = self._statement.sides
        letters = (
            [token for token in solid(left) if token.text != "()"] if self.relations[:1] in (["=="], [":="]) else []
        )
        elsewhere = {token.text for side in rest for token in side}
        if len(letters) > 2 and not any(token.spaced for token in letters[1:]) and (word := spell(letters)).isalpha():
            is_product = any(self._known.lexicon.knows(letter) for letter in word) or set(word) <= elsewhere
            if not is_product and (word.isupper() or word.istitle()) and not set(word) & self._known.shaped:
                self._known.lexicon.words.add(word)

    def _name_constant(self) -> None:
        """On the left of a definition, e and π are names like any other."""
        if (
            self.sides
            and (name := spell(solid(self.sides[0].tokens))) in ("e", "\\pi")
            and not self._known.lexicon.knows(name)
        ):
            right = self.sides[1].value
            if right is not None and right.free and self.relations[0] in ("==", ":="):
                self.sides[0] = replace(self.sides[0], value=symbol(name))

    def outcomes(self) -> Iterator[Outcome]:
        """Each link in turn. The chain's definitions take effect after the last."""
        defining: list[int] = []
        for k in range(len(self.relations)):
            outcome, defined = self._link(k, opening=len(defining) == k and not self._continued)
            if defined is not None:
                defining.append(defined)
            yield outcome
        self._learn(defining)

    def learn(self) -> None:
        """Take in a statement without judging it, as for a formula in prose."""
        left, right = (side.value for side in self.sides[:2]) if self.sides else (None, None)
        if left is not None and right is not None and self.relations[0] in ("==", ":="):
            if self._names(left, right):
                return self._learn([0])
            self._known.constrain(left.free | right.free, self._statement.tokens[0].line)
        return self._learn([])

    def forget_numbers(self) -> None:
        """Withdraw the definitions that give a name a number."""
        for label in self._numbered:
            self._known.definitions.forget(label)

    def _link(self, k: int, opening: bool) -> tuple[Outcome, int | None]:
        """The outcome, and the number of the side that the link defines."""
        left, right, relation = self.sides[k], self.sides[k + 1], self.relations[k]
        if left.value is None or right.value is None:
            return self._unreadable(left, right, first=k == 0), None
        if relation in (":=", "=:"):
            place = k + (relation == "=:")
            label, value = self.sides[place].value, self.sides[2 * k + 1 - place].value
            if label is not None and value is not None and self._names(label, value):
                return Outcome("definition"), place
        is_named = relation in ("==", "propto") and self._names(left.value, right.value)
        if not (is_named and (opening or left.value.op == "apply")):
            return self._judged(k), None
        if left.value.shape not in (None, right.value.shape) and right.value.free and "apply" not in right.value.ops:
            if left.value.free <= self._known.lexicon.declared:
                return self._judged(k), None
        earlier = self._known.definitions.of(left.value)
        if earlier and earlier.line in {side.tokens[0].line for side in self.sides if side.tokens}:
            earlier = None  # this very statement, taken in ahead as a "where" clause
        if earlier is None and not (self._known.definitions.of(right.value) or left.value.op in MOMENTS):
            return Outcome("definition"), k
        outcome = self._judged(k)
        if outcome.accepted or (earlier and outcome.status == "conditional"):
            return outcome, k
        if earlier and outcome.status == "refuted" and earlier.value.free == right.value.free and right.value.free:
            message = (
                f"line {earlier.line} gives {shown(left.value)} another value; if this is a new definition, write :="
            )
            return Outcome("undecided", message, outcome.verdict), k
        return Outcome("definition"), k

    def _names(self, label: Expr, value: Expr) -> bool:
        """Whether `label = value` gives a meaning to the label."""
        core, definitions = core_of(label), self._known.definitions
        if core is None or core in walk(value) or (core.op == "entry" and core.args[0] in walk(value)):
            return False
        if core.op in MOMENTS:
            meanings = [found.value for part in walk(value) if part.op != "apply" and (found := definitions.of(part))]
            under = {name for part in walk(value, *meanings) if part.op in MOMENTS for name in part.free}
            random = {part.name for part in self._known.lexicon.context.having("random")}
            return (
                core.free.isdisjoint(under)
                and (core.free & random).isdisjoint(value.free)
                and not core.free <= value.free
            )
        return core is label or bool(definitions.of(label)) or not definitions.of(core)

    def _unreadable(self, left: Side, right: Side, first: bool) -> Outcome:
        side = right if right.error else left
        if not isinstance(side.error, ShapeError):
            return Outcome("unread", str(side.error))
        if side is left and not first:
            return Outcome("undecided", "the shapes on its left do not fit")
        doubts = [*side.reading.doubts, *self._doubts]
        if doubts or not self._known.complete or side.reading.has_unknowns:
            return Outcome("undecided", "; ".join([str(side.error), *doubts[:1]]))
        return Outcome("refuted", f"the shapes do not fit: {side.error}")

    def _judged(self, k: int) -> Outcome:
        """A link is accepted if it holds in any of its readings, and refuted only if it fails in all."""
        left, right = self.sides[k : k + 2]
        outcome = self._judge(k, left, right)
        for ambiguity in sorted(left.reading.ambiguities | right.reading.ambiguities):
            if outcome.accepted:
                break
            others = left.read_otherwise(ambiguity), right.read_otherwise(ambiguity)
            pairs = {(a.value, b.value): (a, b) for a in (others[0], left) for b in (others[1], right)}
            for values, pair in pairs.items():
                if None not in values and values != (left.value, right.value) and not outcome.accepted:
                    other = self._judge(k, *pair)
                    if (
                        other.status in ("proved", "tested", "conditional")
                        or outcome.status == "refuted" != other.status
                    ):
                        outcome = other
        return outcome

    def _judge(self, k: int, left: Side, right: Side) -> Outcome:
        assert left.value is not None and right.value is not None
        doubts = [*left.reading.doubts, *right.reading.doubts, *self._doubts]
        if self._statement.uncertain:
            doubts.append("a row without an operator was read as a further factor")
        if k == 0 and (self._statement.deduced or self._statement.role == "aside"):
            doubts.append("it is a premise or a consequence")
        for lone, other in ((left.value, right.value), (right.value, left.value)):
            if lone.op == "symbol" and other.shape and not self._known.lexicon.knows(lone.name):
                doubts.append(f"{lone} has no declared shape")
        relation = "==" if self.relations[k] in (":=", "=:") else self.relations[k]
        facts = (*left.reading.facts, *right.reading.facts, *self._facts)
        claim = Claim(left.value, relation, right.value, facts, tuple(doubts), self._signs * (k == 0), label=self.label)
        return judge(claim, self._known)

    def _learn(self, defining: list[int]) -> None:
        known, values = self._known, [side.value for side in self.sides if side.value is not None]
        for part in matrices.marked(*values):
            known.shaped.add(str(part.data[0] if part.op == "apply" else part.name))
        learn_from_statement(self._statement, values, known)
        for place in defining:
            self._define(place)

    def _define(self, place: int) -> None:
        """A label takes the last value of its chain, and one without unknown functions if there is one."""
        label, known = self.sides[place].value, self._known
        assert label is not None
        equal = [self.sides[place - 1]] if place and self.relations[place - 1] == "=:" else []
        for relation, side in zip(self.relations[place:], self.sides[place + 1 :], strict=True):
            if relation not in ("==", ":=", "=:"):
                break
            equal.append(side)
        if label.op == "apply":
            known.lexicon.functions.add(label.data[0])
        usable = {
            side.value: side for side in equal if side.value is not None and core_of(label) not in walk(side.value)
        }
        if not usable:
            return
        value = next(
            (value for value in reversed(usable) if "apply" not in value.ops and not core_of(value)), [*usable][-1]
        )
        reading, line = usable[value].reading, usable[value].tokens[0].line
        if label.op in MOMENTS and (core := core_of(value)) and core.op == "symbol" and core.name not in label.free:
            label, value = value, label  # E[X] = μ says what μ is
        if label.op == "symbol" and label.name not in known.lexicon.declared:
            label = known.lexicon.defined[label.name] = (
                symbol(label.name, *value.shape) if value.shape else symbol(label.name)
            )
        doubts = (*reading.doubts, *self._doubts, *["a definition has two readings"] * bool(reading.ambiguities))
        self._numbered += [label] * (not value.free)
        known.definitions.add(Definition(label, value, line, (*reading.facts, *self._facts), doubts))
