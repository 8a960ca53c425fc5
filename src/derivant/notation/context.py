"""What has been declared: the names that are not plain real scalars, and the facts assumed."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from derivant.notation import ops
from derivant.notation.build import symbol
from derivant.notation.tree import Expr, walk


@dataclass(frozen=True)
class Context:
    """Immutable and hashable. A fact is a relation, a property, or `every` of one over an index.

    `named` holds the shaped symbols and the abbreviations, in order of declaration. `integer v` of a vector
    speaks of each entry, and `full rank X` means that the rank is the smaller dimension.
    """

    named: tuple[Expr, ...] = ()
    facts: tuple[Expr, ...] = ()
    settings: tuple[str, ...] = field(default=(), compare=False)  # lines on how to print, which no proof reads

    @cached_property
    def names(self) -> dict[str, Expr]:
        return {expr.name: expr for expr in self.named}

    @cached_property
    def _fact_set(self) -> frozenset[Expr]:
        return frozenset(self.facts)

    def lookup(self, name: str) -> Expr:
        return self.names.get(name) or symbol(name)

    def has(self, quality: type[ops.Property], subject: Expr) -> bool:
        """Whether this property was declared, in so many words."""
        return quality.existing(subject) in self._fact_set

    def having(self, quality: type[ops.Property]) -> list[Expr]:
        return [fact.subject for fact in self.facts if isinstance(fact, quality)]

    def assuming(self, *facts: Expr) -> Context:
        separate = dict.fromkeys(part for fact in facts for part in ops.conjuncts(fact))
        new = tuple(fact for fact in separate if fact not in self._fact_set)
        return Context(self.named, self.facts + new, self.settings) if new else self

    def naming(self, expr: Expr) -> Context:
        """Declare a shaped symbol or an abbreviation."""
        others = tuple(known for known in self.named if known.name != expr.name)
        return Context((*others, expr), self.facts, self.settings).with_dimensions_of(expr)

    def with_dimensions_of(self, *exprs: Expr) -> Context:
        """Assume that each symbol which sizes a matrix in these formulas is a positive integer."""
        sizes = [
            size
            for part in walk(*exprs)
            if isinstance(part, (ops.Symbol, ops.Identity, ops.Ones))
            for size in part.args
        ]
        free = frozenset[str]().union(*(expr.free for expr in exprs))
        return self.with_dimensions(
            *(part for part in walk(*sizes) if isinstance(part, ops.Symbol) and part.name in free)
        )

    def with_dimensions(self, *sizes: Expr) -> Context:
        """A size is a positive integer. But one that is random has only the values that its law gives it."""
        fixed = (size for size in sizes if not (self.has(ops.IsRandom, size) and self.has(ops.IsInteger, size)))
        return self.assuming(*(fact for size in fixed for fact in (ops.IsInteger(size), ops.Greater(size, 0))))

    def without_laws(self) -> Context:
        """With each variable that has a law taken for any point of its support."""
        laws = [fact for fact in self.facts if fact.has(ops.Follows)]
        drawn = {part.subject.free for part in walk(*laws) if isinstance(part, ops.Follows)}
        random = [
            f for f in self.facts if isinstance(f, ops.IsRandom) and any(f.subject.name in each for each in drawn)
        ]
        about_moments = [f for f in self.facts if f.has(ops.Moment) and any(f.free & each for each in drawn)]
        return Context(self.named, tuple(fact for fact in self.facts if fact not in (*laws, *random, *about_moments)))

    def about(self, *exprs: Expr) -> Context:
        """Only what bears on these formulas: the facts that are linked to them through shared symbols."""
        reached = set[str]().union(*(expr.free for expr in exprs))
        kept: set[Expr] = set()
        while new := [fact for fact in self.facts if fact not in kept and (not fact.free or fact.free & reached)]:
            kept.update(new)
            reached.update(*(fact.free for fact in new))
        return Context(
            tuple(expr for expr in self.named if expr.free <= reached),
            tuple(fact for fact in self.facts if fact in kept),
        )
