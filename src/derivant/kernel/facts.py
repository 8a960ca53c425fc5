"""The facts in force, turned into signs, equations between atoms, and rules for matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derivant.kernel.matrix import blocks
from derivant.kernel.outcome import POSITIVE, SIGN_OF_RELATION, Contradiction, Unproved
from derivant.kernel.ranges import has_bound_variable
from derivant.notation import INFINITE, ZERO, Expr, ops, walk
from derivant.notation.ops import is_zero
from derivant.notation.rewrite import substitute

if TYPE_CHECKING:
    from derivant.kernel.normaliser import Normaliser


def gap_of(relation: Expr) -> Expr:
    """The left side less the right."""
    left, right = relation.args
    return left if is_zero(right) else ops.Add(left, ops.Neg(right))


class Facts:
    def __init__(self, normaliser: Normaliser) -> None:
        self.normaliser = normaliser
        self.stated = dict.fromkeys(normaliser.context.facts)
        self._random = frozenset(subject.name for subject in normaliser.context.having(ops.IsRandom))
        self._instantiated: set[tuple[Expr, Expr | None]] = set()  # each `every` fact at an index, or summed (None)

    def has(self, quality: type[ops.Property], subject: Expr) -> bool:
        return quality.existing(subject) in self.stated

    def having(self, quality: type[ops.Property]) -> list[Expr]:
        return [fact.subject for fact in self.stated if isinstance(fact, quality)]

    def say_nonzero(self, vector: Expr) -> bool:
        return any(ops.Unequal(v, ZERO) in self.stated for v in (vector, vector.T))

    def is_random(self, expr: Expr) -> bool:
        if self._random.isdisjoint(expr.free):
            return False
        leaves = walk(expr, enter=lambda part: not isinstance(part, ops.Moment))
        return any(isinstance(part, ops.Symbol) and part.name in self._random for part in leaves)

    def assume_all(self) -> None:
        self._instantiated = set()
        for fact in sorted(self.stated, key=lambda fact: len(fact.free)):  # y > 0 first makes x*y > 0 say x > 0
            self.assume(fact)

    def assume(self, fact: Expr) -> None:
        """Take in a fact. One that the kernel cannot use is left out, which can only make it prove less."""
        self.stated[fact] = None
        if not self._take_in(fact):
            # An assumed formula has a value, so its denominators are not zero.
            for part in walk(fact, enter=lambda part: not isinstance(part, ops.Binder)):
                if isinstance(part, ops.Inverse):
                    self.stated[ops.Unequal(ops.Det(part.matrix), 0)] = None
                if isinstance(part, (ops.Div, ops.Inverse)) and part.args[-1].shape is None:
                    self._take_in(ops.Unequal(part.args[-1], 0))
            self._take_in(fact)

    def _take_in(self, fact: Expr) -> bool:
        try:
            with self.normaliser.tentatively():
                if isinstance(fact, ops.Relation) and not any(side in INFINITE for side in fact.args):
                    self._relation(fact)
                elif isinstance(fact, ops.IsDefinite) and fact.subject.shape is None:
                    self._relation(ops.Greater(fact.subject, 0))
                elif (
                    isinstance(fact, (ops.IsDefinite, ops.IsSymmetric))
                    and not isinstance(fact.subject, ops.Symbol)
                    and fact.subject.shape
                ):
                    self._of_formula(fact.op, fact.subject)
        except Contradiction:
            raise
        except Unproved:
            return False
        return True

    def _relation(self, fact: Expr) -> None:
        normaliser, gap, sign = self.normaliser, gap_of(fact), SIGN_OF_RELATION[fact.op]
        if gap.shape is None:
            form = normaliser.scalar(gap)
            may_contradict = not has_bound_variable(fact)  # a range is known not to be empty
            if may_contradict and not sign & normaliser.sign(gap):
                raise Contradiction(f"no point satisfies {fact} together with the other assumptions")
            normaliser.algebra.learn(form, sign, may_contradict)
            normaliser.forget_signs()
            if isinstance(fact, ops.Equal):
                normaliser.algebra.solve_for_an_atom(form)
        elif isinstance(fact, ops.Equal) and not blocks.is_blocked(gap):
            words = normaliser.matrices.words
            if words.add_relation(normaliser.matrix(gap)):
                normaliser.search.complete(words)
                normaliser.forget_forms()

    def _of_formula(self, quality: str, subject: Expr) -> None:
        inner = subject.definition if isinstance(subject, ops.Let) else subject
        if not isinstance(inner, ops.Block):
            self._relation(ops.Equal(subject, ops.Transpose(subject)))
            return
        diagonal = [row[k] for k, row in enumerate(blocks.grid(inner)) if k < len(row)]
        if all(cell.rows is cell.cols for cell in diagonal):  # the diagonal blocks share the property
            for cell in diagonal:
                self.assume(ops.operator(quality)(cell))

    def instantiate(self, entry: Expr) -> None:
        """Take in, at this entry's index, each fact that holds for every entry of its vector."""
        normaliser, vector, at = self.normaliser, entry.args[0], entry.args[-1]
        for fact in [
            fact for fact in self.stated if isinstance(fact, ops.Every) and (fact, at) not in self._instantiated
        ]:
            body, index, lower, upper = fact.args
            if len(entry.args) == 2 and any(
                isinstance(part, ops.Entry) and part.args == (vector, index) for part in walk(body)
            ):
                self._instantiated.add((fact, at))
                if normaliser.holds(ops.AtLeast(at, lower)) and normaliser.holds(ops.AtMost(at, upper)):
                    self._take_in(substitute(body, {index.name: at}))
                if has_bound_variable(at) and (fact, None) not in self._instantiated:
                    self._instantiated.add((fact, None))
                    self._sum_up(fact)

    def _sum_up(self, fact: Expr) -> None:
        """An inequality between terms holds between their sums, and if they are positive the sums of their logs."""
        normaliser, (body, *span) = self.normaliser, fact.args
        term, over = normaliser.ranges.open(fact)
        if isinstance(body, ops.Order) and body.right is not ZERO and normaliser.ranges.is_nonempty(over):
            self._take_in(type(body)(*(ops.Sum(side, *span) for side in body.args)))
            if all(normaliser.sign(side) == POSITIVE for side in term.args):
                self._take_in(type(body)(*(ops.Sum(ops.Log(side), *span) for side in body.args)))
