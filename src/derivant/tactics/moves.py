"""What a tactic proposes: the next line of a chain, and the reason to print before it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from derivant.errors import DerivantError
from derivant.notation import Expr, ops, walk
from derivant.notation.build import let, symbol, times
from derivant.notation.ops import fresh_name

Prose = tuple[str | Expr, ...]


@dataclass(frozen=True)
class Move:
    right: Expr
    reason: Prose
    held: frozenset[Expr] = frozenset()  # a hint: abbreviations that its proof need not look into


def prose(template: str, *parts: Expr | Prose) -> Prose:
    """One of our own sentences, with a formula or a phrase at each {}."""
    first, *rest = template.split("{}")
    pieces: list[str | Expr] = [first]
    for part, text in zip(parts, rest, strict=True):
        pieces += [*(part if isinstance(part, tuple) else (part,)), text]
    merged: list[str | Expr] = []
    for piece in pieces:
        if isinstance(piece, str) and merged and isinstance(merged[-1], str):
            merged[-1] += piece
        elif piece != "":
            merged.append(piece)
    return tuple(merged)


def listing(items: Iterable[Expr | Prose], comma: bool = False) -> Prose:
    """a, b and c; with `comma`, for long items, a, b, and c."""
    parts = list(items)
    return prose(
        ", ".join(["{}"] * (len(parts) - 1)) + f"{',' * comma} and " * (len(parts) > 1) + "{}" * bool(parts), *parts
    )


def naming(law: ops.Law, noun: str, x: Expr) -> Prose:
    """As in: this is an inverse gamma kernel in s."""
    title = law.family.title
    return prose(f"this is {'an' if title[0] in 'aeio' else 'a'} {title} {noun} in {{}}", x)


class Names:
    """The names in use on a page, so that a new abbreviation or variable clashes with none."""

    def __init__(self, *exprs: Expr) -> None:
        self.taken: set[str] = set()
        self.varying: frozenset[str] = frozenset()  # no abbreviation may hide one of these
        self.are_of_variances = False  # and not of precisions
        self.as_authors: Callable[[Expr], Expr | None] | None = None  # a value under the author's name for it
        self._given: dict[Expr, Expr] = {}
        self.reserve(*exprs)

    def reserve(self, *exprs: Expr) -> None:
        for part in walk(*exprs):
            if isinstance(part, (ops.Symbol, ops.Let)):
                self._take(part.name)
            if isinstance(part, ops.Let) and part.definition.args and part.free:
                self._given.setdefault(part.definition, part)

    def _take(self, name: str) -> None:
        stem = name.rstrip("0123456789").rstrip("_")
        self.taken |= {name, name.replace("_", ""), f"{stem}_{name[len(stem) :].lstrip('_')}"}  # s1 prints as s_1

    @contextmanager
    def freed_on_failure(self) -> Iterator[None]:
        """Names that only an abandoned question used can be given again."""
        taken, given = set(self.taken), dict(self._given)
        try:
            yield
        except DerivantError:
            self.taken, self._given = taken, given
            raise

    def hiding_none_of(self, names: Iterable[str]) -> AbstractContextManager[None]:
        return self._varying(self.varying.union(names))

    def showing(self, names: Iterable[str]) -> AbstractContextManager[None]:
        """For a while, abbreviations may involve these after all."""
        return self._varying(self.varying.difference(names))

    @contextmanager
    def _varying(self, names: frozenset[str]) -> Iterator[None]:
        before, self.varying = self.varying, names
        try:
            yield
        finally:
            self.varying = before

    def in_law(self, law: ops.Law) -> ops.Law:
        """The law with the names already given in its parameters."""
        return ops.Law(*map(self.used, law.parameters), data=law.family)

    def used(self, expr: Expr) -> Expr:
        """The formula with the names already given in place of what they stand for, as M for X.T*X in X.T*X*b."""

        def named(part: Expr) -> Expr:
            factors = ops.factors_of(part)
            for definition, name in self._given.items() if isinstance(part, ops.Mul) else ():
                run = definition.factors if isinstance(definition, ops.Mul) else ()
                for k in range(len(factors) - len(run) + 1) if run else ():
                    if factors[k : k + len(run)] == run:
                        return named(times(*factors[:k], name, *factors[k + len(run) :]))
            return self._given.get(part, part)

        parts = {part: part for part in walk(expr, enter=lambda part: not isinstance(part, ops.Let))}
        for part in parts:
            if not isinstance(part, ops.Let):
                parts[part] = named(part.with_args([parts[arg] for arg in part.args]))
        return parts[expr]

    def variable(self, *preferred: str) -> Expr:
        """For a bound variable, whose name is free again afterwards."""
        return symbol(fresh_name(preferred[0], self.taken, *preferred[1:]))

    def abbreviate(self, definition: Expr, *preferred: str) -> Expr:
        if isinstance(definition, (ops.Symbol, ops.Let, ops.Number, ops.Zero)) or definition.free & self.varying:
            return definition
        if isinstance(definition, ops.Add):  # the author's name for a sum holds in any order of its terms
            terms = Counter(definition.terms)
            definition = next(
                (d for d in self._given if isinstance(d, ops.Add) and Counter(d.terms) == terms), definition
            )
        if definition not in self._given:
            if own := self.as_authors and self.as_authors(definition):
                return own
            self._given[definition] = let(fresh_name(preferred[0], self.taken, *preferred[1:]), definition)
            self._take(self._given[definition].name)
        return self._given[definition]
