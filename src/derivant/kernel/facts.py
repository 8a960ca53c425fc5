"""The facts in force, turned into signs, equations between atoms, and rules for matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derivant.kernel import blocks
from derivant.kernel.outcome import POSITIVE, SIGN_OF_RELATION, Contradiction, Unproved
from derivant.kernel.ranges import has_bound_variable
from derivant.notation.build import is_zero, make
from derivant.notation.rewrite import substitute
from derivant.notation.tree import BINDERS, INFINITE, RELATIONS, ZERO, Expr, existing, walk

if TYPE_CHECKING:
    from derivant.kernel.normaliser import Normaliser


def gap_of(relation: Expr) -> Expr:
    """The left side less the right."""
    left, right = relation.args
    return left if is_zero(right) else make("add", left, make("neg", right))


class Facts:
    def __init__(self, normaliser: Normaliser) -> None:
        self.normaliser = normaliser
        self.stated = dict.fromkeys(normaliser.context.facts)
        self._random = frozenset(subject.name for subject in normaliser.context.having("random"))
        self._instantiated: set[tuple[Expr, Expr | None]] = set()  # each `every` fact at an index, or summed (None)

    def has(self, quality: str, subject: Expr) -> bool:
        return existing(quality, (subject,), None) in self.stated

    def having(self, quality: str) -> list[Expr]:
        return [fact.args[0] for fact in self.stated if fact.op == quality]

    def say_nonzero(self, vector: Expr) -> bool:
        return any(make("!=", v, ZERO) in self.stated for v in (vector, vector.T))

    def is_random(self, expr: Expr) -> bool:
        if self._random.isdisjoint(expr.free):
            return False
        leaves = walk(expr, enter=lambda part: part.op not in ("E", "Var", "Cov"))
        return any(part.op == "symbol" and part.name in self._random for part in leaves)

    def assume_all(self) -> None:
        self._instantiated = set()
        for fact in sorted(self.stated, key=lambda fact: len(fact.free)):  # y > 0 first makes x*y > 0 say x > 0
            self.assume(fact)

    def assume(self, fact: Expr) -> None:
        """Take in a fact. One that the kernel cannot use is left out, which can only make it prove less."""
        self.stated[fact] = None
        if not self._take_in(fact):
            # An assumed formula has a value, so its denominators are not zero.
            for part in walk(fact, enter=lambda part: part.op not in BINDERS):
                if part.op == "inv":
                    self.stated[make("!=", make("det", part.args[0]), 0)] = None
                if part.op in ("div", "inv") and part.args[-1].shape is None:
                    self._take_in(make("!=", part.args[-1], 0))
            self._take_in(fact)

    def _take_in(self, fact: Expr) -> bool:
        try:
            with self.normaliser.tentatively():
                if fact.op in RELATIONS and not any(side in INFINITE for side in fact.args):
                    self._relation(fact)
                elif fact.op == "spd" and fact.args[0].shape is None:
                    self._relation(make(">", fact.args[0], 0))
                elif fact.op in ("spd", "symmetric") and fact.args[0].op != "symbol" and fact.args[0].shape:
                    self._of_formula(fact.op, fact.args[0])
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
            if fact.op == "==":
                normaliser.algebra.solve_for_an_atom(form)
        elif fact.op == "==" and not blocks.is_blocked(gap):
            words = normaliser.matrices.words
            if words.add_relation(normaliser.matrix(gap)):
                normaliser.search.complete(words)
                normaliser.forget_forms()

    def _of_formula(self, quality: str, subject: Expr) -> None:
        inner = subject.args[0] if subject.op == "let" else subject
        if inner.op != "block":
            self._relation(make("==", subject, make("T", subject)))
            return
        diagonal = [row[k] for k, row in enumerate(blocks.grid(inner)) if k < len(row)]
        if all(cell.rows is cell.cols for cell in diagonal):  # the diagonal blocks share the property
            for cell in diagonal:
                self.assume(make(quality, cell))

    def instantiate(self, entry: Expr) -> None:
        """Take in, at this entry's index, each fact that holds for every entry of its vector."""
        normaliser, vector, at = self.normaliser, entry.args[0], entry.args[-1]
        for fact in [fact for fact in self.stated if fact.op == "every" and (fact, at) not in self._instantiated]:
            body, index, lower, upper = fact.args
            if len(entry.args) == 2 and any(part.op == "entry" and part.args == (vector, index) for part in walk(body)):
                self._instantiated.add((fact, at))
                if normaliser.holds(make(">=", at, lower)) and normaliser.holds(make("<=", at, upper)):
                    self._take_in(substitute(body, {index.name: at}))
                if has_bound_variable(at) and (fact, None) not in self._instantiated:
                    self._instantiated.add((fact, None))
                    self._sum_up(fact)

    def _sum_up(self, fact: Expr) -> None:
        """An inequality between terms holds between their sums, and if they are positive the sums of their logs."""
        normaliser, (body, *span) = self.normaliser, fact.args
        term, over = normaliser.ranges.open(fact)
        if body.op in ("<", "<=", ">", ">=") and body.args[1] is not ZERO and normaliser.ranges.is_nonempty(over):
            self._take_in(make(body.op, *(make("Sum", side, *span) for side in body.args)))
            if all(normaliser.sign(side) == POSITIVE for side in term.args):
                self._take_in(make(body.op, *(make("Sum", make("log", side), *span) for side in body.args)))
