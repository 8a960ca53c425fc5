"""A part of a formula whose law is known may stand as a random variable of its own."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from derivant.distributions.family import Family
from derivant.kernel.facts import Facts
from derivant.kernel.outcome import Unproved
from derivant.kernel.rules.premises import Prover
from derivant.kernel.seal import sealed
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, build, ops, symbols
from derivant.notation.context import Context
from derivant.notation.draws import Draw, ancestors
from derivant.notation.rewrite import substitute


def unnamed_law(density: Theorem, domain: ops.Domain, prover: Prover) -> Theorem:
    """From a density that has mass 1 on a domain: that its subject follows a law of no family, which is called g."""
    match density.statement:
        case ops.Equal(ops.DensityOf(subject, u), formula) if not any(x.shape for x in symbols(formula, u)):
            pass
        case _:
            raise Unproved(f"{density.statement} does not give a density in scalars")
    on_u, inside = {fact for fact in density.hypotheses if u.name in fact.free}, domain.facts(u)
    assumed, provisos = ([f for f in facts if f not in on_u] for facts in (density.assumptions, density.provisos))
    constants = prover.within(Context((), tuple(assumed)))
    is_alike = (ops.IsInteger(u) in on_u) == domain.discrete and u.name not in domain.lower.free | domain.upper.free
    if not is_alike or not all(map(constants.assuming(*inside).follows, on_u)):
        raise Unproved(f"{density.statement} was not shown all over the range of {u}")
    if (mass := constants(ops.Equal(domain.total(formula, u), 1))) is None:
        raise Unproved(f"{formula} was not shown to have mass 1")
    values = [x for x in symbols(formula, domain.lower, domain.upper) if x.name in domain.total(formula, u).free]
    if Facts(assumed).random.intersection(x.name for x in values):
        raise Unproved(f"{formula} must have constant parameters")
    generic = {x.name: build.symbol(f"parameter {k}") for k, x in enumerate(values)}
    whole, lower, upper = (
        substitute(part, {**generic, u.name: build.symbol("x")}) for part in (formula, domain.lower, domain.upper)
    )
    names = tuple(x.name for x in generic.values())
    family = Family("g", "unnamed", ("g",), names, whole, (), type(domain), (lower, upper))
    statement = ops.Follows(subject, family.of(*values))
    return sealed(statement, assumed, (*provisos, *mass.provisos), (*density.axioms, *mass.axioms))


@dataclass(frozen=True)
class Part:
    """The new symbol `name` stands for the subject of a theorem that gives it a law."""

    law: Theorem
    name: Expr

    @cached_property
    def draw(self) -> Draw:
        match self.law.statement:
            case ops.Follows(subject, law, []) if subject.shape == self.name.shape:
                return Draw(self.name, law)
        raise Unproved(f"{self.law.statement} does not give a law to {self.name}")

    @property
    def subject(self) -> Expr:
        return self.law.statement.args[0]

    @property
    def facts(self) -> tuple[Expr, ...]:
        return ops.IsRandom(self.name), *self.draw.support, self.draw.statement

    def restored(self, theorem: Theorem) -> Theorem:
        """A law or a moment depends on a joint law alone, which is the same with the part in the symbol's place.

        That is so if the part, like the symbol, is independent of all the other variables in the statement.
        """
        name = self.name.name
        assumed = [*self.law.assumptions, *(fact for fact in theorem.assumptions if fact not in self.facts)]
        facts, inner = Facts(assumed), Facts([*assumed, *self.facts])
        facts.require_laws_unconfined()
        if any(name in fact.free for fact in (*assumed, *self.law.provisos, self.law.statement)):
            raise Unproved(f"{name} is not a new symbol")
        match theorem.statement:
            case ops.Follows(_, value, []) | ops.Equal(ops.DensityOf(), value) if not inner.is_random(value):
                pass
            case ops.Equal() as equation if not inner.is_random(equation):
                pass
            case _:
                raise Unproved(f"{theorem.statement} is not about a law or a moment")
        own, others = (
            ancestors(each.free, facts.draws.values()) & facts.random for each in (self.subject, theorem.statement)
        )
        if own & others or not own | others <= facts.draws.keys() or facts.is_random(self.draw.law):
            raise Unproved(f"{self.subject} was not shown to be independent of the other variables")
        for each in (self.law, theorem):
            if not inner.random & each.statement.free <= Facts(each.assumptions).random:
                raise Unproved(f"{each.statement} takes a random variable for a constant")
        meaning = {name: self.subject}
        provisos = (*self.law.provisos, *(substitute(fact, meaning) for fact in theorem.provisos))
        return sealed(substitute(theorem.statement, meaning), assumed, provisos, (*self.law.axioms, *theorem.axioms))
