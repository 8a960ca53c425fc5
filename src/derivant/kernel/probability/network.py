"""The lines of a model, which are the hypotheses of Bayes' rule, and the joint density that they give.

A joint density is a product of factors where all its conditions hold, and 0 elsewhere. A factor is only a formula:
whatever confines a variable is among the conditions.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

from derivant.errors import NotDerivedError
from derivant.kernel.probability.entries import share_of_entry
from derivant.notation import ONE, ZERO, Expr, ops, symbols, walk
from derivant.notation.build import probability
from derivant.notation.context import Context
from derivant.notation.plates import Plate, for_all


@dataclass(frozen=True)
class Variable:
    """A draw from a law, a whole number that is a function of other variables, or a variable under a `prior`."""

    symbol: Expr
    law: ops.Law | None  # of each entry, on plates
    plates: tuple[Plate, ...] = ()  # one for each of its first axes
    declared: tuple[Expr, ...] = ()  # under a `prior`, the facts that confine it
    definition: Expr | None = None  # of each entry

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def is_under_prior(self) -> bool:
        return self.law is None and self.definition is None

    @property
    def element(self) -> Expr:
        return ops.indexed(self.symbol, *(index for index, _, _ in self.plates))

    @property
    def mentioned(self) -> frozenset[str]:
        """The names in its law or its definition."""
        own = self.law or self.definition
        return own.free - {index.name for index, _, _ in self.plates} if own else frozenset()

    @cached_property
    def support(self) -> tuple[Expr, ...]:
        """The conditions that its own line puts on it."""
        if self.is_under_prior:
            return self.declared
        if self.law is None:
            values = ops.Integers(ZERO, ONE) if isinstance(self.definition, ops.Indicator) else ops.Integers()
            facts = values.facts(self.element)
        else:
            facts = self.law.family.membership(self.element, self.law.parameters)
        return tuple(ops.IsInteger(self.symbol) if isinstance(f, ops.IsInteger) else self.for_each(f) for f in facts)

    def for_each(self, fact: Expr) -> Expr:
        return for_all(fact, self.plates)

    def product(self, each: Expr) -> Expr:
        """Over its plates."""
        for plate in reversed(self.plates):
            each = ops.Product(each, *plate)
        return each

    def density(self, law: Expr) -> Expr:
        return self.product(ops.Density(self.element, law))

    @property
    def factor(self) -> Expr:
        """Its density given its parents. A function of them has all its mass at its value."""
        match self.definition, self.element:
            case None, _:
                assert self.law is not None
                return self.density(self.law)
            case ops.Indicator([condition]) as holds, y:
                return self.product(y * holds + (1 - y) * ops.Indicator(ops.negation(condition)))
        assert self.definition is not None
        return self.product(ops.Indicator(ops.Equal(self.element, self.definition)))


@dataclass(frozen=True)
class Joint:
    factors: tuple[Expr, ...] = ()
    conditions: tuple[Expr, ...] = ()

    def __mul__(self, other: Joint) -> Joint:
        return Joint(self.factors + other.factors, tuple(dict.fromkeys(self.conditions + other.conditions)))

    @property
    def free(self) -> frozenset[str]:
        return frozenset[str]().union(*(part.free for part in self.factors + self.conditions))

    def split(self, name: str) -> tuple[Joint, Joint]:
        """What involves a variable, and the rest, which is a constant in its conditional density."""
        mine, rest = (
            Joint(*(tuple(p for p in parts if (name in p.free) is wanted) for parts in (self.factors, self.conditions)))
            for wanted in (True, False)
        )
        return mine, rest

    def linked(self, names: Iterable[str], among: Collection[str]) -> set[str]:
        """These variables, and those `among` the others that a path of factors and conditions ties to them."""
        return closure(names, lambda name: self.split(name)[0].free.intersection(among))


@dataclass(frozen=True)
class Network:
    """The lines of a model: its variables, and for each `prior` line its names and its density up to a constant."""

    declared: Context  # the facts on its constants
    variables: Mapping[str, Variable]
    priors: Sequence[tuple[tuple[str, ...], Expr]]

    def __post_init__(self) -> None:
        vars(self).update(variables=MappingProxyType(dict(self.variables)), priors=tuple(self.priors))
        if any(not fact.free.isdisjoint(self.variables) for fact in self.declared.facts):
            raise NotDerivedError("only a variable's own line may confine it")

    @cached_property
    def context(self) -> Context:
        """What holds all over the joint support."""
        return self.declared.assuming(*(fact for variable in self.variables.values() for fact in variable.support))

    def given(self, variable: Variable) -> list[Expr]:
        """The variables that its law mentions; of one that shares its plates, just the entry."""
        others = (other for other in self.variables.values() if other.name in variable.mentioned)
        parts = set(walk(variable.law)) if variable.law else set()
        return [x.element if x.element in parts and {*x.plates} <= {*variable.plates} else x.symbol for x in others]

    @cached_property
    def lines(self) -> tuple[Expr, ...]:
        """As statements."""
        priors = (([self.variables[name].symbol for name in names], kernel) for names, kernel in self.priors)
        return (
            *(ops.Proportional(probability(xs), kernel, *xs) for xs, kernel in priors),
            *(x.for_each(ops.Follows(x.element, x.law, *self.given(x))) for x in self.variables.values() if x.law),
            *(x.for_each(ops.Equal(x.element, x.definition)) for x in self.variables.values() if x.definition),
        )

    def _prior_ties(self) -> list[frozenset[str]]:
        """The variables that stand together in a `prior` line, or in a condition on its range."""
        ties = [kernel.free.union(names) for names, kernel in self.priors]
        ties += [
            fact.free for variable in self.variables.values() if variable.is_under_prior for fact in variable.support
        ]
        return [tie.intersection(self.variables) for tie in ties]

    def parents(self, name: str) -> set[str]:
        """Under a `prior`, dependence has no direction: each variable counts all that are tied to it."""
        variable = self.variables[name]
        ties = [tie for tie in self._prior_ties() if name in tie] if variable.is_under_prior else [variable.mentioned]
        return set(variable.symbol.free.union(*ties).intersection(self.variables)) - {name}

    def ancestors(self, names: Iterable[str]) -> set[str]:
        """These variables and all that they depend on. The rest integrate to a constant, and may be dropped."""
        return closure(names, self.parents)

    def lengths(self, names: Iterable[str]) -> list[str]:
        """The variables that are the length of one of these, and so are known with it."""
        sizes = (size for name in names for size in self.variables[name].symbol.axes)
        return [size.name for size in sizes if isinstance(size, ops.Symbol) and size.name in self.variables]

    def joint(self, names: Collection[str], known: Collection[str]) -> Joint:
        """The density of these variables given their other parents; up to a constant, if one is under a `prior`."""
        for tie in self._prior_ties():
            covered = {name for name in tie if self.variables[name].is_under_prior}
            if drawn := [name for name in tie - covered if name in names and name not in known]:
                under = min(covered)
                raise NotDerivedError(
                    f"the prior of {under} involves {min(drawn)}, which has a law of its own, so the constant that it "
                    f"leaves out may depend on {min(drawn)}: give {under} a law, or put both on one `prior` line"
                )
        chosen = [variable for name, variable in self.variables.items() if name in names]
        priors = [kernel for covered, kernel in self.priors if covered[0] in names and kernel is not ONE]
        return Joint(
            (*priors, *(variable.factor for variable in chosen if not variable.is_under_prior)),
            tuple(fact for variable in chosen for fact in variable.support),
        )


def closure(names: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found, stack = set(), list(names)
    while stack:
        if (name := stack.pop()) not in found:
            found.add(name)
            stack += neighbours(name)
    return found


def require_sizes_nothing(name: str, live: Iterable[Expr]) -> None:
    """A vector tells its own length, so the length cannot vary while the vector is among the live symbols."""
    for part in symbols(*live):
        if part.shape and part.name != name and name in part.free:
            raise NotDerivedError(f"the size of {part} depends on {name}, which is random: put {name} in `given`")


def one_entry(joint: Joint, variable: Variable, one: Expr) -> Joint:
    """What involves a plate, as it bears on one entry, called `one`. The whole is the product of these."""
    factors, conditions = (
        tuple(share_of_entry(part, variable.symbol, variable.plates, one) for part in parts)
        for parts in (joint.factors, joint.conditions)
    )
    return Joint(factors, conditions)
