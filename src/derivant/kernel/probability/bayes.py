"""Bayes' rule, as the elimination of one variable after another from a model's joint density.

Whatever is asked of these rules, in whatever order, they raise NotDerivedError or keep their statement true. A density
is determined only almost everywhere, so a premise may leave out a null set; its provisos go into the conclusion.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import Any, final

from derivant.errors import NotDerivedError
from derivant.kernel.certificates import Search
from derivant.kernel.probability import supports
from derivant.kernel.probability.entries import in_one_entry
from derivant.kernel.probability.network import Joint, Network, Variable, closure, one_entry, require_sizes_nothing
from derivant.kernel.seal import sealed
from derivant.kernel.theorem import Theorem
from derivant.notation import INFINITE, ONE, Expr, ops, symbols
from derivant.notation.build import probability, side_by_side
from derivant.notation.context import Context
from derivant.notation.plates import for_all
from derivant.notation.rewrite import substitute, unfold


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise NotDerivedError(f"Bayes' rule does not apply: {otherwise}")


def _flat(*factors: Expr) -> Counter[Expr]:
    """A product of scalars, regardless of order and brackets."""
    found, stack = Counter[Expr](), list(factors)
    while stack:
        if isinstance(factor := stack.pop(), ops.Mul) and factor.is_of_scalars:
            stack += factor.factors
        elif factor is not ONE:
            found[factor] += 1
    return found


@final
@dataclass(frozen=True, init=False, eq=False, repr=False)
class Factorisation:
    """The density of some of a model's variables is `joint` times the `conditionals`, and 0 where a condition fails.

    Each conditional has mass 1 in its variable, and involves no variable that was eliminated before it. Every factor
    has a value on the support. The constructor and the methods are the rules: there is no other way to a state.
    """

    network: Network
    search: Search
    known: tuple[str, ...]
    pending: tuple[Variable, ...]  # those that are neither known nor eliminated, parents first
    joint: Joint
    context: Context  # what holds all over the support: the model's facts, and that each range is not empty
    is_exact: bool  # if not, the equation holds up to a factor that involves only what is known
    may_diverge: frozenset[str]  # the variables tied to a `prior`, whose integral is not known to be finite
    is_conditioned: bool = False  # whether it is the density given what is known, rather than jointly with it
    conditionals: tuple[tuple[str, Joint], ...] = ()
    in_hand: tuple[Variable, ops.Domain] | None = None  # the variable being eliminated, and its range
    outer: tuple[Factorisation, Variable] | None = None  # if this is one entry's share of a plate
    granted: frozenset[Expr] = frozenset()  # further facts that hold all over the support, for premises to use
    provisos: tuple[Expr, ...] = ()
    axioms: tuple[str, ...] = ()

    def __init__(self, network: Network, known: Sequence[str], also: Iterable[str], search: Search) -> None:
        """The joint density of what is known, of these `also`, and of all that they depend on."""
        names = network.ancestors([*known, *also])
        joint, chosen = network.joint(names, known), [x for x in network.variables.values() if x.name in names]
        pending = tuple(x for x in chosen if x.name not in known)
        for x in chosen:  # only then is its mass at a point a density for counting
            is_whole = x.definition is None or supports.follows(
                x.for_each(ops.IsInteger(x.definition)), network.context, search
            )
            _require(is_whole, f"{x.name} may not be a whole number")
        vars(self).update(network=network, search=search, known=tuple(known), pending=pending, joint=joint)
        vars(self).update(
            context=network.context,
            is_exact=not any(x.is_under_prior for x in chosen),
            may_diverge=frozenset(
                joint.linked((x.name for x in pending if x.is_under_prior), [x.name for x in pending])
            ),
        )

    def _with(self, **changes: Any) -> Factorisation:
        following = copy(self)
        vars(following).update(changes)
        return following

    def holds(self, fact: Expr) -> bool:
        return supports.follows(fact, self.context, self.search)

    @property
    def unknown(self) -> set[str]:
        return {*self.network.variables, *(x.name for x in self.pending)} - {*self.known}

    def involving(self, variable: Variable) -> Joint:
        return self.joint.split(variable.name)[0]

    def _using(self, premise: Theorem) -> Factorisation:
        """A premise must hold almost everywhere on the support."""
        for fact in premise.assumptions:
            _require(fact in self.granted or self.holds(fact), f"`{fact}` is not known to hold all over the support")
        for proviso in premise.provisos:
            counts = [self.context.has(ops.IsInteger, x) for x in symbols(proviso)]
            is_null = not all(counts) or proviso.free.isdisjoint(self.unknown)
            _require(is_null or self.holds(proviso), f"`{proviso}` may fail with positive probability")
        return self._with(provisos=self.provisos + premise.provisos, axioms=self.axioms + premise.axioms)

    def _replacing(self, used: Sequence[Expr], new: Sequence[Expr]) -> Factorisation:
        factors, gone = list(self.joint.factors), self.unknown - {x.name for x in self.pending}
        for factor in (factor for factor in used if factor is not ONE):
            _require(factor in factors, "the joint density has no such factor")
            factors.remove(factor)
        for factor in new:
            _require(factor.shape is None and factor.free.isdisjoint(gone), "a factor involves a variable that is gone")
        return self._with(joint=Joint((*factors, *(f for f in new if f is not ONE)), self.joint.conditions))

    def _leaving(self, conditions: Iterable[Expr]) -> Factorisation:
        """For conditions that follow from the model's, and take the place of those on one variable."""
        rest = self.network.declared.assuming(*self.joint.conditions)
        kept = tuple(supports.not_implied(conditions, rest, self.search))
        return self._with(joint=self.joint * Joint((), kept), context=self.context.assuming(*kept))

    def rewritten(self, used: Sequence[Expr], new: Sequence[Expr], premise: Theorem | None) -> Factorisation:
        """These factors give way to the new ones. With no premise they can only be regrouped.

        The premise says that the two products are equal; or proportional, in all the unknowns that they involve.
        """
        if premise is None:
            _require(_flat(*used) == _flat(*new), "nothing shows that the new factors equal the old")
            return self._replacing(used, new)
        claim = premise.statement
        if not isinstance(claim, (ops.Equal, ops.Proportional)):
            raise NotDerivedError(f"Bayes' rule does not apply: {claim} is no equation")
        _require((_flat(claim.left), _flat(claim.right)) == (_flat(*used), _flat(*new)), "the premise has other sides")
        if isinstance(claim, ops.Equal):
            return self._using(premise)._replacing(used, new)
        varying = {x.name for x in claim.varying}
        _require(self.is_untied(varying, [claim, *premise.assumptions]), "the constant may involve another unknown")
        return self._using(premise)._replacing(used, new)._with(is_exact=False)

    def is_untied(self, names: set[str], formulas: Iterable[Expr]) -> bool:
        """Whether no formula involves both one of these variables and another unknown."""
        others = self.unknown - names
        return all(part.free.isdisjoint(names) or part.free.isdisjoint(others) for part in formulas)

    def range_of(self, variable: Variable) -> supports.Range:
        mine, known = self.involving(variable), (self.network.variables[name] for name in self.known)
        require_sizes_nothing(variable.name, [*mine.factors, *(x.symbol for x in (*known, *self.pending))])
        if variable.symbol.shape:
            return supports.range_of_vector(variable, mine.conditions)
        return supports.range_of(variable.symbol, mine.conditions, self.holds)

    def taking(self, variable: Variable) -> Factorisation:
        """Begin to eliminate a variable. The others keep the condition that its range is not empty."""
        _require(
            variable in self.pending and not variable.symbol.plates and not self.in_hand, f"{variable.name} is not free"
        )
        span = self.range_of(variable)
        mine, rest = self.joint.split(variable.name)
        others = self._with(joint=Joint(self.joint.factors, rest.conditions))._leaving(span.remaining)
        return others._with(joint=others.joint * Joint((), mine.conditions))._holding(variable, span.domain)

    def _holding(self, variable: Variable, domain: ops.Domain) -> Factorisation:
        facts = [*domain.facts(variable.symbol)]
        if domain.lower not in INFINITE and domain.upper not in INFINITE:
            facts.append((ops.AtMost if domain.discrete else ops.Less)(domain.lower, domain.upper))
        return self._with(in_hand=(variable, domain), granted=self.granted.union(facts))

    @property
    def taken(self) -> tuple[Variable, ops.Domain]:
        if self.in_hand is None:
            raise NotDerivedError("Bayes' rule does not apply: no variable is being eliminated")
        return self.in_hand

    def naming(self, lower: Expr, upper: Expr) -> Factorisation:
        """Abbreviations may stand for the ends of the range."""
        variable, domain = self.taken
        for name, end in ((lower, domain.lower), (upper, domain.upper)):
            _require(name is end or (isinstance(name, ops.Let) and name.definition is end), "the range has other ends")
        return self._holding(variable, type(domain)(lower, upper))

    def normalised(self, density: ops.Density) -> Factorisation:
        """The variable's only factor is a law's density over its whole range. It has a value, so the law is valid."""
        variable, domain = self.taken
        _require(density.at is variable.symbol and variable.name not in density.law.free, "it is a density in another")
        _require(supports.is_support_of(density, domain, self.holds), "the law has another support")
        _require(supports.has_mass_one(density.law.family, self.search), "the law's mass was not shown to be 1")
        return self._eliminated([density], ONE, density)

    def integrated(self, factors: Sequence[Expr], premise: Theorem | None) -> Factorisation:
        """The premise gives the total of the variable's factors over its range. A finite sum needs none."""
        (variable, domain), body, state = self.taken, side_by_side(*factors), self
        value: Expr = domain.total(body, variable.symbol)
        if premise is None:
            _require(domain.is_finite, "the integral was not shown to converge")
        elif isinstance(claim := premise.statement, ops.Equal) and claim.left is value:
            state, value = self._using(premise), claim.right
        else:
            raise NotDerivedError(f"Bayes' rule does not apply: {claim} is not the value of {value}")
        return state._eliminated(factors, value, side_by_side(1 / value, body))

    def _eliminated(self, factors: Sequence[Expr], total: Expr, conditional: Expr) -> Factorisation:
        variable, domain = self.taken
        mine, rest = self._replacing(factors, [total]).joint.split(variable.name)
        _require(not mine.factors, f"{variable.name} was not separated from the rest")
        pending = tuple(x for x in self.pending if x != variable)
        own = () if variable.symbol.shape else domain.facts(variable.symbol)
        # Ends that are fixed by now are passed on under their names; others must still be solved for their variables.
        is_fixed = own and not any(x.name in fact.free for fact in own for x in pending)
        found = variable.name, Joint((conditional,), own if is_fixed else mine.conditions)
        return self._with(joint=rest, pending=pending, in_hand=None, conditionals=(*self.conditionals, found))

    def entry(self, variable: Variable, one: Expr) -> Factorisation:
        """What involves a plate is a product over its indices, so one entry, under a new name, stands for all."""
        _require(variable in self.pending and variable.plates, f"{variable.name} is no plate that is free")
        _require(not (self.in_hand or self.outer), "an elimination is under way")
        self._require_new(one, variable)
        each = one_entry(self.involving(variable), variable, one)
        spans = (fact for index, *span in variable.plates for fact in ops.Integers(*span).facts(index))
        own = Variable(one, variable.law) if one.shape else Variable(one, None)  # an array's range is its law's
        return self._with(
            joint=each,
            pending=(*(x for x in self.pending if x != variable), own),
            context=self.context.assuming(*spans, *each.conditions),
            conditionals=(),
            outer=(self, variable),
            is_exact=True,
            provisos=(),
        )

    def over_the_plate(self) -> Factorisation:
        """With that entry eliminated, so is each."""
        if self.outer is None or len(self.conditionals) != 1 or self.in_hand:
            raise NotDerivedError("Bayes' rule does not apply: just one entry of a plate must be eliminated")
        (outer, variable), [(one, conditional)] = self.outer, self.conditionals
        _require(one not in self.network.variables, f"{one} is no entry of {variable.name}")
        mine, rest = outer.joint.split(variable.name)

        def for_each(fact: Expr) -> Expr:
            fact = substitute(fact, {one: variable.element})
            return for_all(fact, [plate for plate in variable.plates if plate[0].name in fact.free])

        whole = variable.product(substitute(conditional.factors[0], {one: variable.element}))
        return outer._with(
            joint=rest * Joint(tuple(map(variable.product, self.joint.factors))),
            pending=self.pending,
            conditionals=(*outer.conditionals, (variable.name, Joint((whole,), mine.conditions))),
            is_exact=outer.is_exact and self.is_exact,
            provisos=(*outer.provisos, *map(for_each, self.provisos)),
            axioms=self.axioms,
        )._leaving(map(for_each, self.joint.conditions))

    def picked(self, variable: Variable, law: ops.Law, place: Sequence[Expr], entry: Variable) -> Factorisation:
        """Each entry of a plate has this law, and the other factors involve one entry alone. The rest have mass 1."""
        _require(self.is_conditioned and not (self.in_hand or self.outer), "an elimination is under way")
        _require(variable in self.pending and len(place) == len(variable.plates) > 0, "it is no entry of a plate")
        whole, one = Variable(variable.symbol, law, variable.plates), entry.symbol
        mine, rest = self.joint.split(variable.name)
        _require(whole.factor in mine.factors and variable.name not in law.free, "the entries have another law")
        _require({*mine.conditions} == {*whole.support}, "the law has another support")
        _require(supports.has_mass_one(law.family, self.search), "the law's mass was not shown to be 1")
        self._require_new(one, variable)
        labels = {index.name: label for (index, _, _), label in zip(variable.plates, place, strict=True)}
        spans = (fact for index, *span in variable.plates for fact in ops.Integers(*span).facts(labels[index.name]))
        _require(all(map(self.holds, spans)), "the label may be out of range")
        is_its_law = entry.law and unfold(entry.law) is unfold(substitute(law, labels))
        _require(is_its_law and entry == Variable(one, entry.law), "the entry has another law")
        others = list(mine.factors)
        others.remove(whole.factor)
        shares = [*filter(None, (in_one_entry(factor, variable.symbol, place, one) for factor in others))]
        _require(len(shares) == len(others), "a factor involves other entries")
        return self._with(
            joint=rest * Joint((*shares, entry.factor), entry.support),
            pending=tuple(entry if x == variable else x for x in self.pending),
            context=self.context.assuming(*entry.support),
            conditionals=(),
        )

    def _require_new(self, one: Expr, variable: Variable) -> None:
        """A symbol to stand for one entry of a plate. Neither it nor the plate's indices have another meaning."""
        indices = {index.name for index, _, _ in variable.plates}
        in_use = self.joint.free.union(self.network.variables, *(f.free for f in (*self.context.facts, *self.granted)))
        _require(isinstance(one, ops.Symbol) and one.axes == variable.element.axes, f"{one} is not like an entry")
        _require(one.name not in {*in_use, *indices}, "name in use")
        _require(in_use.isdisjoint(indices), f"an index of {variable.name} has another meaning too")

    def conditioned(self, target: str) -> Factorisation:
        """Given what is known, the density of the target and of what it depends on: by conditionals, or by its lines.

        What is left of the joint density has a finite integral, which cancels. The other conditionals integrate to 1.
        """
        variables, found, pending = self.network.variables, dict(self.conditionals), {x.name for x in self.pending}
        _require(not (self.is_conditioned or self.in_hand or self.outer), "an elimination is under way")
        _require(pending.isdisjoint(self.may_diverge), "the posterior may be improper")
        wanted = closure(
            [target],
            lambda name: (found[name].free if name in found else self.network.parents(name)) & self.unknown,
        )
        _require(target not in self.known and wanted.isdisjoint(pending), "a conditional that is needed is missing")
        ahead = wanted - found.keys()
        _require(not any(variables[name].is_under_prior for name in ahead), "the prior may be improper")
        future = self.network.joint(ahead, self.known)
        chain = (conditional for name, conditional in self.conditionals if name in wanted)
        return self._with(
            joint=reduce(mul, chain, Joint(future.factors[::-1], future.conditions)),
            pending=tuple(
                variables[name] for name in (*reversed(found), *(n for n in variables if n in ahead)) if name in wanted
            ),
            conditionals=(),
            is_conditioned=True,
            is_exact=True,
        )


@final
@dataclass(frozen=True, init=False, eq=False)
class Answer:
    """What finished eliminations show. Each theorem assumes the model, and that the variables lie in its support."""

    subjects: tuple[Expr, ...]
    density: Theorem  # p(subjects | given) == formula
    parts: tuple[Theorem, ...]  # for each subject, its law if that has a name, and otherwise its density
    vanishing: Theorem  # p(subjects | given) == indicator(support)*p(subjects | given), wherever the subjects lie

    def __init__(self, *states: Factorisation) -> None:
        """Of several, each is conditional on the subjects of those after it, and the density is their product."""
        network = states[0].network
        sides = [_subjects_and_given(state) for state in states]
        for (_, given), (subjects, rest), state in zip(sides, sides[1:], states[1:], strict=False):
            _require(state.network is network and {*given} == {*subjects, *rest}, "the conditionals make no chain")
        subjects, given = [x for own, _ in sides for x in own], sides[-1][1]
        facts = Context().assuming(*(fact for state in states for fact in state.context.facts)).facts
        provisos, axioms = [p for s in states for p in s.provisos], [a for s in states for a in s.axioms]

        def theorem(statement: Expr, assumed: Iterable[Expr] = facts) -> Theorem:
            return sealed(statement, (*network.lines, *assumed), provisos, axioms)

        own, label = {x.name for x in subjects}, probability(subjects, given)
        hidden = network.variables.keys() - own - {x.name for x in given}
        inside = [fact for fact in facts if not fact.free.isdisjoint(own) and fact.free.isdisjoint(hidden)]
        vanishing = ops.Equal(label, ops.Mul(*map(ops.Indicator, inside), label) if inside else label)
        vars(self).update(
            subjects=tuple(subjects),
            density=theorem(ops.Equal(label, side_by_side(*(f for state in states for f in state.joint.factors)))),
            parts=tuple(theorem(_statement(state, *side)) for state, side in zip(states, sides, strict=True)),
            vanishing=theorem(vanishing, (fact for fact in facts if fact.free.isdisjoint(own | hidden))),
        )


def unnormalised(state: Factorisation) -> Theorem:
    """Given what is known, the density of the variables that are left is proportional to the factors that involve them.

    That is so on the support, and if the product has a finite integral, as it has unless a `prior` line is behind it.
    """
    _require(not (state.in_hand or state.outer or state.is_conditioned), "an elimination is under way")
    subjects, known = [x.symbol for x in state.pending], [state.network.variables[n].symbol for n in state.known]
    kernel = side_by_side(*(factor for factor in state.joint.factors if not factor.free.isdisjoint(state.unknown)))
    claim = ops.Proportional(probability(subjects, known), kernel, *subjects)
    return sealed(claim, (*state.network.lines, *state.context.facts), state.provisos, state.axioms)


def _subjects_and_given(state: Factorisation) -> tuple[list[Expr], list[Expr]]:
    _require(state.is_exact and not (state.in_hand or state.outer), "the density is known only up to a constant")
    pending, known = [x.symbol for x in state.pending], [state.network.variables[n].symbol for n in state.known]
    return (pending, known) if state.is_conditioned else ([*pending, *known], [])


def _statement(state: Factorisation, subjects: list[Expr], given: list[Expr]) -> Expr:
    """A density is a law's if they agree everywhere; or on its own support, since that takes all the law's mass."""
    formula = each = side_by_side(*state.joint.factors)
    while isinstance(each, ops.Product):
        each = each.body
    if len(subjects) == 1 and state.is_conditioned and isinstance(each, ops.Density):
        x, law = state.pending[0], each.law
        is_whole = not state.involving(x).conditions or supports.has_mass_one(law.family, state.search)
        if formula is each and each.at is x.symbol:  # a plate too may have one law, as a vector
            x = Variable(x.symbol, x.law)
        if formula is x.density(law) and x.name not in law.free and is_whole:
            return x.for_each(ops.Follows(x.element, law, *given))
    return ops.Equal(probability(subjects, given), formula)
