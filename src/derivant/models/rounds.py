"""What a tactic is given for one variable of a model, and what it proposes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from derivant.derivation.derivation import Derivation
from derivant.kernel.probability.supports import follows, is_support_of
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import replace as replace_parts
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics.factoring import Product, written_out
from derivant.tactics.holding import Held
from derivant.tactics.moves import Move, Prose
from derivant.tactics.presenting import simplify, size

EXTREMES = (ops.Max, ops.Min, ops.Abs)


@dataclass(frozen=True)
class Round:
    derivation: Derivation
    variable: Expr
    factors: list[Expr]  # those that involve the variable
    others: list[Expr]  # the variables that are not yet integrated out or known
    support: ops.Domain
    may_diverge: bool = False  # only under a `prior` line: laws alone give a proper posterior

    def with_factors(self, factors: list[Expr]) -> Round:
        return replace(self, factors=factors)

    @property
    def settled(self) -> ops.Density | None:
        """The only factor, if it is a density of the variable itself over the whole of its range."""
        match self.factors:
            case [ops.Density(at, law) as density] if at is self.variable and at.name not in law.free:
                return density if self.is_range_of(density) else None
        return None

    def is_range_of(self, density: ops.Density) -> bool:
        return is_support_of(density, self.support, lambda fact: follows(fact, self.derivation.context, SEARCH))

    @cached_property
    def parts(self) -> tuple[Product, Product]:
        """The factors written out: what involves the variable, and what does not."""
        return Product.of(*map(written_out, self.factors)).partition(lambda part: self.variable.name in part.free)

    def tidy(self, expr: Expr) -> Expr:
        return tidy(expr, self.derivation.context)

    def name(self, value: Expr, *stems: str) -> Expr:
        """An abbreviation such as mu_n; numbered like the variable if that has a number."""
        own = self.variable.name
        number = own[len(own.rstrip("0123456789")) :]
        suffixes = [number] * bool(number) + ["n", own.replace("_", "")]
        return self.derivation.names.abbreviate(value, *(f"{stem}_{suffix}" for suffix in suffixes for stem in stems))

    def with_means(self, expr: Expr) -> Expr:
        """With each plain sum of data written as n times its mean."""
        means: dict[Expr, Expr] = {}
        for part in walk(expr, enter=lambda part: not isinstance(part, ops.Let)):
            if (
                isinstance(part, ops.Sum)
                and isinstance(part.body, ops.Entry)
                and part.body.indices == (part.variable,)
                and part.lower is ONE
            ):
                data, count = part.body.whole, part.upper
                if isinstance(data, ops.Symbol):
                    mean = self.derivation.names.abbreviate(
                        ops.Mul(1 / count, part), f"{data.name}_bar" if len(data.name) == 1 else f"m_{data.name}"
                    )
                    means[part] = count * mean if isinstance(mean, ops.Let) else part
        return replace_parts(expr, means, tidy=True)


def tidy(expr: Expr, context: Context) -> Expr:
    """A scalar worked out with names, sums and matrix products kept whole, if that is clearly shorter."""
    if size(expr) <= 2 or expr.shape:
        return expr
    held = Held(expr)
    worked = held.released(simplify(held.expr, context, held.folded))
    return worked if held.expr is expr or size(worked) < 0.8 * size(expr) else expr


@dataclass(frozen=True)
class Split:
    """The product of the factors `used` is that of those `left`, times the density."""

    used: Sequence[Expr]
    left: Sequence[Expr]
    density: ops.Density
    moves: Sequence[Move]  # the lines in between
    kernels: Sequence[Move]  # the same lines up to a constant
    reason: Prose  # for the last line

    def last(self, line: Expr) -> Move:
        return Move(line, self.reason)
