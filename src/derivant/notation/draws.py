"""Random variables with laws, as in `x[i] ~ Normal(m, var=v) for i in 1..n`, and the facts that such a line gives.

Draws are independent given the variables that their laws mention.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from derivant.errors import NotationError, ShapeError
from derivant.notation import ops
from derivant.notation.context import Context
from derivant.notation.plates import Plate, array, for_all, with_array
from derivant.notation.rewrite import substitute
from derivant.notation.tree import ONE, Expr, walk


@dataclass(frozen=True)
class Draw:
    whole: Expr  # the symbol
    law: ops.Law  # of its part at each index of the plates
    plates: tuple[Plate, ...] = ()

    @property
    def name(self) -> str:
        return self.whole.name

    @property
    def indices(self) -> tuple[Expr, ...]:
        return tuple(index for index, _, _ in self.plates)

    @property
    def element(self) -> Expr:
        return ops.indexed(self.whole, *self.indices)

    @property
    def statement(self) -> Expr:
        return for_all(ops.Follows(self.element, self.law), self.plates)

    @property
    def mentions(self) -> frozenset[str]:
        """The names on which its law and its size depend."""
        return (self.law.free - {index.name for index in self.indices}) | (self.whole.free - {self.name})

    def at(self, expr: Expr, indices: Sequence[Expr]) -> Expr:
        """A formula in the plates' own indices, at these."""
        return substitute(expr, {own.name: index for own, index in zip(self.indices, indices, strict=True)})

    @cached_property
    def support(self) -> tuple[Expr, ...]:
        return self._for_all(self.law.family.membership(self.element, self.law.parameters))

    @cached_property
    def constraints(self) -> tuple[Expr, ...]:
        """The facts that make its parameters valid."""
        return self._for_all(self.law.family.constraints(self.element, self.law.parameters))

    def _for_all(self, facts: Iterable[Expr]) -> tuple[Expr, ...]:
        return tuple(
            ops.IsInteger(self.whole)
            if isinstance(fact, ops.IsInteger) and fact.subject is self.element
            else for_all(fact, [plate for plate in self.plates if plate[0].name in fact.free])
            for fact in facts
        )


def draws_of(facts: Iterable[Expr]) -> list[Draw]:
    """Those that these facts state. A fact that gives a law to anything but all of a symbol is no draw."""
    found = []
    for fact in (fact for fact in facts if fact.has(ops.Follows)):
        line, plates = fact.opened() if isinstance(fact, ops.Every) else (fact, [])
        if isinstance(line, ops.Follows) and not line.given:
            whole = line.subject
            while isinstance(whole, ops.Indexed):
                whole = whole.whole
            is_whole = [plate[1:] for plate in plates] == [(ONE, size) for size in whole.axes[: len(plates)]]
            if (
                isinstance(whole, ops.Symbol)
                and is_whole
                and (draw := Draw(whole, line.law, (*plates,))).statement is fact
            ):
                found.append(draw)
    return found


def with_draw(context: Context, name: str, law: ops.Law, plates: Sequence[Plate] = ()) -> Context:
    """Declare `name ~ law`: its shape, that it is random, its support, and that its constant parameters are valid."""
    known, earlier = context.lookup(name), draws_of(context.facts)
    if isinstance(known, ops.Let):
        raise NotationError(f"{name} is an abbreviation, so it cannot be given a law")
    part = ops.indexed(known, *(index for index, _, _ in plates)) if known.shape else None
    if part is None:
        part = law.family.variable(law.parameters)
        if part is None:
            raise ShapeError(f"nothing fixes the size of {name}: declare it, as in `vector {name} : n`")
    if plates or part.shape:
        context = with_array(context, array(name, part.rows, part.cols, plates))
    draw = Draw(context.lookup(name), law.family.law_of(part, law.parameters), tuple(plates))
    if any(other.name == name and other != draw for other in earlier):
        raise NotationError(f"{name} already has a law")
    if name in ancestors(draw.mentions, earlier):
        raise NotationError(f"the law of {name} depends on {name} itself")
    # What is random is confined by its own law alone. The kernel proves that such a parameter is valid.
    lapsed = {fact for other in earlier for fact in other.constraints if name in fact.free}
    is_a_size = any(name in size.free for other in context.named for size in other.axes)
    if is_a_size and law.family.discrete and known.shape is None:  # it was taken to be positive, as a fixed size is
        lapsed.add(ops.Greater(known, 0))
    kept = Context(context.named, tuple(fact for fact in context.facts if fact not in lapsed), context.settings)
    return with_valid(kept, draw.constraints).assuming(ops.IsRandom(draw.whole), *draw.support, draw.statement)


def with_valid(context: Context, constraints: Iterable[Expr]) -> Context:
    """Assume those of a law's constraints that are on constants."""
    random = {subject.name for subject in context.having(ops.IsRandom)}
    return context.assuming(*(f for f in constraints if f.free and random.isdisjoint(f.free) and _is_plain(f)))


def _is_plain(fact: Expr) -> bool:
    """That s*I or inv(L) is positive definite is better proved from what is declared of s or L."""
    fact = fact.opened()[0] if isinstance(fact, ops.Every) else fact
    return not isinstance(fact, ops.IsDefinite) or isinstance(fact.subject, (ops.Symbol, ops.Slice))


def depends_through_laws(expr: Expr, name: str, draws: Collection[Draw]) -> bool:
    """E[X] is a function of the parameters of the law of X, though it does not show them."""
    if not draws or not expr.has(ops.Moment):
        return False
    drawn = {draw.name: draw for draw in draws}
    inside = {name for part in walk(expr) if isinstance(part, ops.Moment) for name in part.free & drawn.keys()}
    return name in ancestors((parent for each in inside for parent in drawn[each].mentions), draws)


def ancestors(names: Iterable[str], draws: Iterable[Draw]) -> set[str]:
    """These names, those that their laws mention, and so on."""
    found, parents = set(names), {draw.name: draw.mentions for draw in draws}
    while new := {parent for name in found for parent in parents.get(name, ())} - found:
        found |= new
    return found
