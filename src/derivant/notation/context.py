"""What has been declared: the names that are not plain real scalars, and the facts assumed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from derivant.notation.build import make, symbol
from derivant.notation.tree import Expr, existing, walk


@dataclass(frozen=True)
class Context:
    """Immutable and hashable. A fact is a relation, a property, or `every` of one over an index.

    `named` holds the shaped symbols and the abbreviations, in order of declaration. `integer v` of a vector
    speaks of each entry, and `full rank X` means that the rank is the smaller dimension.
    """

    named: tuple[Expr, ...] = ()
    facts: tuple[Expr, ...] = ()

    @cached_property
    def names(self) -> dict[str, Expr]:
        return {expr.name: expr for expr in self.named}

    @cached_property
    def _fact_set(self) -> frozenset[Expr]:
        return frozenset(self.facts)

    def lookup(self, name: str) -> Expr:
        return self.names.get(name) or symbol(name)

    def has(self, quality: str, subject: Expr) -> bool:
        """Whether this one of PROPERTIES was declared, in so many words."""
        return existing(quality, (subject,), None) in self._fact_set

    def having(self, quality: str) -> list[Expr]:
        return [fact.args[0] for fact in self.facts if fact.op == quality]

    def assuming(self, *facts: Expr) -> Context:
        new = tuple(fact for fact in dict.fromkeys(facts) if fact not in self._fact_set)
        return Context(self.named, self.facts + new) if new else self

    def naming(self, expr: Expr) -> Context:
        """Declare a shaped symbol or an abbreviation."""
        others = tuple(known for known in self.named if known.name != expr.name)
        return Context((*others, expr), self.facts).with_dimensions_of(expr)

    def with_dimensions_of(self, *exprs: Expr) -> Context:
        """Assume that each symbol which sizes a matrix in these formulas is a positive integer."""
        sizes = [size for part in walk(*exprs) if part.op in ("symbol", "identity", "ones") for size in part.args]
        free = frozenset[str]().union(*(expr.free for expr in exprs))
        return self.with_dimensions(*(part for part in walk(*sizes) if part.op == "symbol" and part.name in free))

    def with_dimensions(self, *sizes: Expr) -> Context:
        return self.assuming(*(fact for size in sizes for fact in (make("integer", size), make(">", size, 0))))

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
