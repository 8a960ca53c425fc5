"""Where the rules for expectations stand in a formula: inside which sums, and with what way to write a value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count

from derivant.kernel.attempt import Attempt
from derivant.kernel.certificates import Range
from derivant.kernel.outcome import Unproved
from derivant.notation import INFINITE, ONE, Expr, build, ops, rewrite

Value = Callable[[Expr], Expr]  # a formula with the same value, and its integrals carried out


class Scope:
    """The bound variables that are open. Each carries its range as facts, and none is used twice over."""

    def __init__(self, attempt: Attempt, value: Value, around: frozenset[str]) -> None:
        self.attempt, self._value, self._open = attempt, value, around
        self._numbers = count()

    def new_symbol(self, rows: Expr = ONE, cols: Expr = ONE) -> Expr:
        """One that no law or fact can mention, since no reader yields such a name."""
        return build.symbol(f"unknown {next(self._numbers)}", rows, cols)

    def is_new(self, name: str) -> bool:
        return name.startswith("unknown ")

    def value(self, expr: Expr) -> Expr:
        return self.checked(self._value(expr), expr)

    def normal(self, expr: Expr) -> Expr:
        """For a value that is worked on further: one that is written for a reader may divide by a factor."""
        return self.checked(self.attempt.matrix(expr).tree(), expr)

    def checked(self, value: Expr, expr: Expr) -> Expr:
        """An equation such as Sum(k[j]) == N, of multinomial counts, must not put a random variable for a constant."""
        if brought := self.attempt.facts.random & value.free - expr.free:
            raise Unproved(f"the normal form of {expr} involves {min(brought)}")
        return value

    @contextmanager
    def variable(self, model: Range, beside: Expr) -> Iterator[Range]:
        over, before = self.attempt.ranges.like(model, beside.free | self._open), self._open
        self._open |= {over.variable.name}
        try:
            yield over
        finally:
            self._open = before

    def drawn(self, x: Expr, law: ops.Law) -> AbstractContextManager[Range]:
        """A variable like x, anywhere in the support of a law, whose parameters must be valid."""
        self.require_valid(x, law)
        domain = ops.REALS if x.shape and law.family.discrete else law.family.domain(x, law.parameters)
        return self.variable(Range(x, domain.lower, domain.upper, domain.discrete), ops.Follows(x, law))

    def require_valid(self, x: Expr, law: ops.Law) -> None:
        for fact in law.family.constraints(x, law.parameters):
            self.attempt.require(fact, f"{law} is a law only if {fact}", generic=False)

    def inside(self, binder: ops.Binder, change: Callable[[Expr], Expr]) -> Expr:
        """The binder, with its body changed."""
        with self.variable(Range(binder.variable, binder.lower, binder.upper, True), binder) as over:
            body = change(rewrite.at(binder, over.variable))
        taken = (body.free - {over.variable.name}) | binder.lower.free | binder.upper.free
        index = build.symbol(ops.fresh_name(binder.variable.name, taken, "j", "k", "l"))
        return type(binder)(rewrite.substitute(body, {over.variable.name: index}), index, *binder.args[2:])


def is_finite(expr: Expr) -> bool:
    """Whether it is a binder over finitely many integers."""
    return isinstance(expr, ops.Termwise) and expr.lower not in INFINITE and expr.upper not in INFINITE
