"""A maximum put together from others: but for a constant, entry by entry, and one variable after another.

The range of an optimum's variables is given by those of its assumptions that mention them. So each rule checks that it
neither adds such a fact, which the point might break, nor rests on a proviso that holds for some of their values only.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from derivant.errors import NotDerivedError
from derivant.kernel.rules.optima import shown
from derivant.kernel.rules.premises import Prover
from derivant.kernel.seal import inferred, sealed
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import let
from derivant.notation.context import Context
from derivant.notation.rewrite import at, replace, substitute, transform


def statement_of(optimum: Theorem) -> ops.Optimum:
    if not isinstance(statement := optimum.statement, ops.Optimum) or "maximum" not in statement.kind:
        raise NotDerivedError(f"{statement} is not a maximum")
    return statement


def _stated(objective: Expr, point: Mapping[Expr, Expr], kind: str) -> Expr:
    return ops.Optimum(objective, *point, *point.values(), data=kind)


def _about(names: Collection[str], facts: Iterable[Expr]) -> set[Expr]:
    return {fact for fact in facts if not fact.free.isdisjoint(names)}


def _throughout(theorem: Theorem, names: Collection[str]) -> None:
    if varying := _about(names, theorem.provisos):
        raise NotDerivedError(f"it was shown only where {min(map(str, varying))}: assume that if it is so")


def named(optimum: Theorem, names: Mapping[Expr, str]) -> Theorem:
    """With these names for the variables' values."""
    old = statement_of(optimum)
    point = {x: let(names[x], value) if x in names else value for x, value in old.point.items()}
    return inferred(_stated(old.objective, point, old.kind), [optimum])


def restated(optimum: Theorem, x: Expr, value: Expr, prover: Prover) -> Theorem:
    """With another formula for the value of x."""
    old = statement_of(optimum)
    names = {each.name for each in old.point}
    fixed = Context((), tuple(fact for fact in prover.context.facts if fact.free.isdisjoint(names)))
    equation = shown(ops.Equal(old.point[x], value), prover.within(fixed))
    if _about(names, [value]):
        raise NotDerivedError("the point must be free of the variables")
    return inferred(_stated(old.objective, {**old.point, x: value}, old.kind), [optimum, equation])


def shifted(optimum: Theorem, equation: Theorem) -> Theorem:
    """If f == g, or f == g + c with c free of the variables, then f has its maximum where g has."""
    old = statement_of(optimum)
    names = {x.name for x in old.point}
    match equation.statement:
        case ops.Equal(objective, right) if right is old.objective:
            pass
        case ops.Equal(objective, ops.Add([part, rest])) if part is old.objective and rest.free.isdisjoint(names):
            pass
        case _:
            raise NotDerivedError(f"{equation.statement} does not lead to {old.objective}")
    _throughout(equation, names)
    if not _about(names, equation.assumptions) <= set(optimum.assumptions):
        raise NotDerivedError(f"{equation.statement} was shown in a part of the range only")
    return inferred(_stated(objective, old.point, old.kind), [optimum, equation])


def in_turn(first: Theorem, second: Theorem, prover: Prover) -> Theorem:
    """If x = m(y) is best for each y, and y = s is best for f(m(y), y), then f(x, y) <= f(m(y), y) <= f(m(s), s)."""
    inner, outer = statement_of(first), statement_of(second)
    xs, ys = ({x.name: value for x, value in each.point.items()} for each in (inner, outer))
    if inner.kind != "maximum" or outer.objective is not substitute(inner.objective, xs):
        raise NotDerivedError(f"{outer.objective} is not the profile of a global maximum")
    if _about(xs, (outer, *second.hypotheses)):
        raise NotDerivedError("the second maximum must be free of the first one's variables")
    _throughout(first, ys)
    point = {x: substitute(value, ys) for x, value in inner.point.items()} | dict(outer.point)
    there, prover = {x.name: value for x, value in point.items()}, prover.within(Context((), first.assumptions))
    ranges = _about(there, first.assumptions)
    # The second range must hold every y that the first allows. The facts at m(y) do, since m(y) is in the range.
    wider = _about(ys, second.assumptions)
    if not wider <= ranges | {substitute(fact, xs) for fact in ranges}:
        raise NotDerivedError("the second maximum was shown in a part of the range only")
    fixed = [fact for fact in second.assumptions if fact not in wider]
    is_product = not _about(ys, _about(xs, ranges)) and _about(ys, ranges) <= wider
    inside = [] if is_product else [shown(substitute(fact, there), prover.assuming(*fixed)) for fact in ranges]
    premises = [first, second, *inside]
    whole = inferred(_stated(inner.objective, point, outer.kind), premises)
    _throughout(whole, there)
    return sealed(whole.statement, (*first.assumptions, *fixed), whole.provisos, whole.axioms)


@dataclass(frozen=True)
class Entries:
    """An array whose entries range freely of each other. The symbol `one` stands for the entry at `index`."""

    whole: Expr
    index: Expr
    one: Expr

    @property
    def plate(self) -> tuple[Expr, Expr, Expr]:
        return self.index, ONE, self.whole.axes[0]

    @property
    def entry(self) -> Expr:
        return ops.indexed(self.whole, self.index)

    def context(self, outer: Context) -> Context:
        """In which `one` has the range of an entry. Raises NotDerivedError if a fact ties the entries together."""
        if any(_about({self.index.name, self.one.name}, (self.whole, *outer.facts))):
            raise NotDerivedError(f"the names {self.index} and {self.one} are in use")
        facts = list(ops.Integers(*self.plate[1:]).facts(self.index))
        for fact in outer.facts:
            is_for_each = isinstance(fact, ops.Every) and (fact.lower, fact.upper) == self.plate[1:]
            own = self.renamed(at(fact, self.index)) if isinstance(fact, ops.Every) and is_for_each else fact
            if self.whole.name in own.free:
                raise NotDerivedError(f"`{fact}` ties the entries of {self.whole} together")
            facts += [own] if self.whole.name in fact.free else [fact, own]
        return Context(outer.named).assuming(*facts)

    def renamed(self, expr: Expr) -> Expr:
        """With `one` for the entry, unless some binder gives the index another meaning."""
        binders = (part for part in walk(expr, enter=self._has) if isinstance(part, ops.Binder))
        if any(part.variable is self.index and self._has(part) for part in binders):
            return expr
        cells: dict[Expr, Expr] = {
            part: ops.Entry(self.one, part.indices[1])
            for part in walk(expr, enter=self._has)
            if isinstance(part, ops.Entry) and part.whole is self.whole and part.indices[:-1] == (self.index,)
        }
        return replace(expr, {self.entry: self.one, **cells})

    def _has(self, expr: Expr) -> bool:
        return self.whole.name in expr.free

    def closed(self, expr: Expr) -> Expr:
        """With the entry for `one`, and no abbreviation that hides the index."""
        expr = substitute(expr, {self.one.name: self.entry})
        return transform(expr, lambda p: p.definition if isinstance(p, ops.Let) and self.index.name in p.free else p)


def entry_by_entry(optimum: Theorem, entries: Entries, outer: Context) -> Theorem:
    """A sum of terms, each in an entry of its own, is greatest where each term is."""
    old, inner = statement_of(optimum), entries.context(outer)
    one, index, whole = entries.one.name, entries.index.name, entries.whole
    if list(old.point) != [entries.one] or _about({whole.name}, (old, *optimum.hypotheses)):
        raise NotDerivedError(f"{old} is not about one entry of {whole} alone")
    if entries.one.axes != whole.axes[1:] or _about({one}, optimum.hypotheses) != _about({one}, inner.facts):
        raise NotDerivedError(f"{old} is not over the range of an entry of {whole}")

    def for_each(facts: Iterable[Expr]) -> list[Expr]:
        added = (fact for fact in facts if fact not in inner.facts)
        return [ops.Every(entries.closed(fact), *entries.plate) if index in fact.free else fact for fact in added]

    objective = ops.Sum(entries.closed(old.objective), *entries.plate)
    value = ops.Vector(entries.closed(old.point[entries.one]), *entries.plate)
    statement = _stated(objective, {whole: value}, old.kind)
    assumptions = (
        *outer.about(statement, optimum.statement, *optimum.hypotheses).facts,
        *for_each(optimum.assumptions),
    )
    return sealed(statement, assumptions, for_each(optimum.provisos), optimum.axioms)
