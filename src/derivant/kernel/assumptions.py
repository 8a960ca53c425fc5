"""Taking in the facts: they become signs, equations between atoms, and rules for matrices."""

from __future__ import annotations

from derivant.kernel.attempt import Attempt
from derivant.kernel.facts import gap_of
from derivant.kernel.matrix import blocks
from derivant.kernel.outcome import POSITIVE, Contradiction, Unproved, signs_of
from derivant.kernel.ranges import has_bound_variable
from derivant.notation import INFINITE, ZERO, Expr, ops, rewrite, walk


class Assumptions:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt, self.stated = attempt, attempt.facts.stated
        self.pending: set[Expr] = set()  # not yet taken in. The search is not told of them, or it would ask the same.
        self._instantiated: set[tuple[Expr, Expr | None]] = set()  # each `every` fact at an index, or summed (None)

    def assume_all(self) -> None:
        self._instantiated = set()
        self.pending = {fact for fact in self.stated if isinstance(fact, ops.Relation)}
        for fact in sorted(self.stated, key=lambda fact: len(fact.free)):  # y > 0 first makes x*y > 0 say x > 0
            self.assume(fact)

    def assume(self, fact: Expr) -> None:
        """Take in a fact. One that the kernel cannot use is left out, which can only make it prove less."""
        self.stated[fact] = None
        self.pending.add(fact)
        if not self._take_in(fact):
            # An assumed formula has a value, so its denominators are not zero.
            for part in walk(fact, enter=lambda part: not isinstance(part, ops.Binder)):
                if isinstance(part, ops.Inverse):
                    self.stated[ops.Unequal(ops.Det(part.matrix), 0)] = None
                match part:
                    case ops.Div(_, divisor) | ops.Inverse(divisor) if divisor.shape is None:
                        self._take_in(ops.Unequal(divisor, 0))
            self._take_in(fact)
        self.pending.discard(fact)

    def _take_in(self, fact: Expr) -> bool:
        try:
            with self.attempt.tentatively():
                match fact:
                    case ops.Relation(left, right) if left not in INFINITE and right not in INFINITE:
                        self._relation(fact)
                    case ops.IsDefinite(subject) if subject.shape is None:
                        self._relation(ops.Greater(subject, 0))
                    case ops.SquareProperty(subject) if subject.shape and not isinstance(subject, ops.Symbol):
                        self._of_formula(type(fact), subject)
        except Contradiction:
            raise
        except Unproved:
            return False
        return True

    def _relation(self, fact: ops.Relation) -> None:
        attempt, gap, sign = self.attempt, gap_of(fact), signs_of(fact)
        if gap.shape is None:
            form = attempt.scalar(gap)
            may_contradict = not has_bound_variable(fact)  # a range is known not to be empty
            if may_contradict and not sign & attempt.sign(gap):
                raise Contradiction(f"no point satisfies {fact} together with the other assumptions")
            attempt.algebra.learn(form, sign, may_contradict)
            attempt.forget_signs()
            if isinstance(fact, ops.Equal):
                attempt.algebra.solve_for_an_atom(form)
        elif isinstance(fact, ops.Equal) and not blocks.is_blocked(gap):
            words = attempt.words
            zero, known = attempt.matrix(gap), len(words.rules)
            words.add_relation(zero)
            if len(words.rules) > known:
                words.complete(attempt.search)
                attempt.forget_forms()

    def _of_formula(self, quality: type[ops.Property], subject: Expr) -> None:
        inner = subject.definition if isinstance(subject, ops.Let) else subject
        if not isinstance(inner, ops.Block):
            self._relation(ops.Equal(subject, ops.Transpose(subject)))
            return
        diagonal = [row[k] for k, row in enumerate(blocks.grid(inner)) if k < len(row)]
        if all(cell.rows is cell.cols for cell in diagonal):  # the diagonal blocks share the property
            for cell in diagonal:
                self.assume(quality(cell))

    def instantiate(self, entry: ops.Entry) -> None:
        """Take in, at this entry's index, each fact that holds for every entry of its vector."""
        attempt, (at, *others) = self.attempt, entry.indices
        for fact in [] if others else [fact for fact in self.stated if isinstance(fact, ops.Every)]:
            if (fact, at) not in self._instantiated and ops.Entry(entry.whole, fact.variable) in walk(fact.body):
                self._instantiated.add((fact, at))
                self.pending.add(fact)
                if attempt.holds(ops.AtLeast(at, fact.lower)) and attempt.holds(ops.AtMost(at, fact.upper)):
                    for part in ops.conjuncts(rewrite.at(fact, at)):
                        self._take_in(part)
                if has_bound_variable(at) and (fact, None) not in self._instantiated:
                    self._instantiated.add((fact, None))
                    self._sum_up(fact)
                self.pending.discard(fact)

    def _sum_up(self, fact: ops.Every) -> None:
        """An inequality between terms holds between their sums, and if they are positive the sums of their logs."""
        attempt, body, span = self.attempt, fact.body, (fact.variable, fact.lower, fact.upper)
        term, over = attempt.ranges.open(fact)
        if isinstance(body, ops.Order) and body.right is not ZERO and attempt.ranges.is_nonempty(over):
            self._take_in(type(body)(*(ops.Sum(side, *span) for side in body.args)))
            if all(attempt.sign(side) == POSITIVE for side in term.args):
                self._take_in(type(body)(*(ops.Sum(ops.Log(side), *span) for side in body.args)))
