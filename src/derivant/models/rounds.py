"""What a tactic is given for one variable of a model, and what it proposes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from derivant.derivation.derivation import Derivation
from derivant.kernel.probability.supports import follows, is_support_of
from derivant.notation import ONE, Expr, ops, walk
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics.moves import Move, Prose
from derivant.tactics.sufficient import Kernel

EXTREMES = (ops.Max, ops.Min, ops.Abs)


@dataclass(frozen=True)
class Round:
    derivation: Derivation
    variable: Expr
    factors: list[Expr]  # those that involve the variable
    others: list[Expr]  # the variables that are not yet integrated out or known
    support: ops.Domain
    may_diverge: bool = False  # only under a `prior` line: laws alone give a proper posterior
    indices: Sequence[Expr] = ()  # if the variable is one entry of a plate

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
    def kernel(self) -> Kernel:
        derivation = self.derivation
        return Kernel(self.factors, self.variable, self.support, derivation.context, derivation.names, self.indices)

    @property
    def is_indexed(self) -> bool:
        """Whether it is a matrix, or meets data that are labelled, are arrays, or lie on several plates."""
        plates = [part for part in walk(*self.factors) if isinstance(part, ops.Product)]
        is_nested = any(plate.body.has(ops.Product, ops.Indicator, ops.Slice) for plate in plates)
        return self.variable.cols is not ONE or is_nested or bool(self.variable.shape and plates)

    def tidy(self, expr: Expr) -> Expr:
        return self.kernel.tidy(expr)

    def name(self, value: Expr, *stems: str) -> Expr:
        return self.kernel.name(value, *stems)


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
