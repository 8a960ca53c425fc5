"""Sums of a random number of terms. The kernel's ranges are never empty, so a count of 0 is taken apart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from derivant.kernel.certificates import Range
from derivant.kernel.expectation.averaging import Averaging
from derivant.kernel.expectation.scope import Scope
from derivant.kernel.expectation.slack import Slack
from derivant.kernel.outcome import Unproved
from derivant.kernel.ranges import without_marks
from derivant.notation import ONE, ZERO, Expr, ops, walk
from derivant.notation.draws import Draw, draws_of
from derivant.notation.rewrite import replace, substitute


@contextmanager
def by_count(expr: Expr, scope: Scope) -> Iterator[list[Expr]]:
    """The formula where its count is 0 and where it is not; or, if it has no count, just itself."""
    if (count := Count.within(expr, scope)) is None:
        yield [expr]
        return
    with count.positive() as values:
        yield [count.at_zero(expr), substitute(expr, values)]


@dataclass(frozen=True)
class Count:
    """A draw from 0 upwards that is the number of terms of some sums or products over plates."""

    scope: Scope
    draw: Draw

    @staticmethod
    def within(expr: Expr, scope: Scope) -> Count | None:
        draws = scope.attempt.facts.draws
        for part in walk(expr):
            if isinstance(part, ops.Sum | ops.Product) and isinstance(part.upper, ops.Symbol) and part.has(ops.Indexed):
                draw = draws.get(part.upper.name)
                if draw and draw.law.family.discrete and draw.law.family.support[0] == "0":
                    return Count(scope, draw)
        return None

    def at_zero(self, expr: Expr) -> Expr:
        totals = (
            p for p in walk(expr) if isinstance(p, ops.Sum | ops.Product) and p.args[2:] == (ONE, self.draw.whole)
        )
        empty = replace(expr, {p: ops.Zero(p.rows, p.cols) if isinstance(p, ops.Sum) else ONE for p in totals})
        if any(self.draw.name in size.free for x in ops.symbols(empty) for size in x.args):
            raise Unproved(f"{expr} has no value where {self.draw.name} is 0")
        return substitute(empty, {self.draw.name: ZERO})

    @contextmanager
    def positive(self) -> Iterator[Mapping[str, Expr]]:
        """What stands for the count where it is not 0, and for each plate of that size."""
        draw, draws = self.draw, self.scope.attempt.facts.draws.values()
        upper = draw.law.family.limits(draw.whole, draw.law.parameters)[1]
        with self.scope.variable(Range(draw.whole, ONE, upper, True), draw.statement) as over:
            values, mark = (
                {draw.name: over.variable},
                over.variable.name.removeprefix(without_marks(over.variable.name)),
            )
            for plate in (other.whole for other in draws if other != draw and draw.name in other.whole.free):
                sizes = (substitute(size, {draw.name: over.variable}) for size in plate.args)
                values[plate.name] = ops.Symbol(*sizes, data=plate.name + 2 * mark)
            yield values

    def mean(self, expr: Expr, plate: Draw, slack: Slack | None) -> Expr:
        """Over a plate, given the count. The formula for a positive count must hold at 0 too."""
        empty, attempt = self.at_zero(expr), self.scope.attempt
        with self.positive() as values:
            if slack is not None:
                slack.random.update(new.name for new in values.values())
            [counted] = draws_of([substitute(plate.statement, values)])
            value = Averaging(self.scope, counted, slack).mean(substitute(expr, values))
            if not value.has(ops.Indexed):
                value = self.scope.normal(value)
        meanings = {new.name: attempt.facts.draws[name].whole for name, new in values.items()}
        value = substitute(value, meanings)
        if slack is not None:
            return ops.Add(value, Averaging(self.scope, plate, slack).mean(empty))
        if not attempt.is_zero(self.at_zero(value) - Averaging(self.scope, plate).mean(empty)):
            raise Unproved(f"the mean of {expr} was not shown to keep its formula where {self.draw.name} is 0")
        return value
