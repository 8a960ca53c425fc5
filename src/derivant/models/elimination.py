"""Variable elimination. Each round proves one identity,

    the product of the factors that involve z  =  what is left, free of z  *  a density in z,

so the density is the conditional law of z, and integrating z out leaves the rest. Tactics propose the right side.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from derivant.derivation import tactics
from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.models import kernels, normals
from derivant.models.parsing import Variable
from derivant.models.properness import require_proper
from derivant.models.rounds import Round, Split
from derivant.notation.build import make, probability
from derivant.notation.context import Context
from derivant.notation.rewrite import replace, substitute
from derivant.notation.tree import ONE, Expr
from derivant.tactics.factoring import side_by_side
from derivant.tactics.gaussians import on_plate
from derivant.tactics.moves import prose
from derivant.tactics.recognition import Support

Proved = dict[tuple[Expr, ...], tuple[list[Expr], Expr]]  # by a variable and its factors: what is left, and the density


@dataclass
class Elimination:
    derivation: Derivation
    factors: list[Expr]
    pending: list[Variable]  # the variables still to be integrated out, parents first
    known: list[Expr]  # what is conditioned on
    free: Sequence[Variable] = ()  # variables that stay
    done: Proved | None = None  # on a page that several questions share
    ranges: dict[str, Support] = field(default_factory=dict)  # of the conditional densities that have no name

    def _round(self, variable: Variable) -> Round:
        mine = [factor for factor in self.factors if variable.name in factor.free]
        others = [other.symbol for other in (*self.pending, *self.free) if other is not variable and not other.plate]
        return Round(self.derivation, variable.symbol, mine, others, self._support(variable))

    def _support(self, variable: Variable) -> Support:
        """Its own range, narrowed by each child whose support depends on it, as a uniform's does on its end."""
        if any(
            variable.name in end.free
            for other in self.pending
            if (known := self.ranges.get(other.name))
            for end in (known.lower, known.upper)
        ):
            raise NotDerivedError(f"the range of another variable depends on {variable.name}", self.derivation)
        return kernels.support(variable, self.derivation, self.factors, self.ranges.get(variable.name))

    def next(self, last: Sequence[str] = ()) -> Variable:
        """Normal variables first, since integrating out a scale would spoil their kernels; parents before children."""
        plated = [variable for variable in self.pending if variable.plate and variable.name not in last]
        if plated:
            return plated[-1]
        names = {variable.name for variable in self.pending}
        # Going forward, a variable with a single child folds into it.
        branches = {v.name: bool(self.free) and sum(v.name in f.free for f in self.factors) > 2 for v in self.pending}
        ranked = sorted(
            self.pending, key=lambda v: (branches[v.name], self._has_normal_parent(v, names), v.name in last)
        )
        return next((v for v in ranked if not v.plate and normals.is_normal(self._round(v))), None) or min(
            reversed(self.pending), key=lambda v: v.name in last
        )

    def stands_alone(self, variable: Variable) -> bool:
        """Whether no factor ties it to another variable that is pending."""
        others = {other.name for other in self.pending if other is not variable}
        return not any(variable.name in factor.free and factor.free & others for factor in self.factors)

    def _has_normal_parent(self, variable: Variable, pending: set[str]) -> bool:
        own = (f.args[1] for f in self.factors if f.op == "density" and f.args[0] is variable.symbol)
        return any(law.data.name == "Normal" and law.args[0].free & pending for law in own)

    def eliminate(self, variable: Variable, needed: bool) -> Expr:
        """Integrate a variable out. Gives its conditional density, which is brought to a named form if `needed`."""
        derivation = self.derivation
        hidden = [other.name for other in (*self.pending, *self.free)]
        with derivation.names.hiding_none_of(hidden):
            conditional = self._on_plate(variable) if variable.plate else self._single(self._round(variable), needed)
        self.pending.remove(variable)
        return conditional

    def _single(self, round_: Round, needed: bool) -> Expr:
        x = round_.variable
        self.factors = [factor for factor in self.factors if x.name not in factor.free]
        if not round_.factors:
            raise NotDerivedError(f"the posterior is improper: nothing in the model constrains {x}", self.derivation)
        while True:
            factors = round_.factors
            if round_.is_settled:
                return factors[0]
            if self.done is not None and (x, *factors) in self.done:
                left, density = self.done[x, *factors]
                self.factors += left
                return density
            if not needed and (marginal := normals.marginal(round_)) is not None:
                return self._integrate(round_, marginal)
            if not needed and self.free and not any(factor.op == "Product" for factor in factors):
                return self._integrate(round_, kernels.mixture(round_))
            split = normals.reverse(round_) or normals.complete_square(round_) or kernels.gather(round_)
            if split is None:
                return self._integrate(round_, None)
            left = self._prove(round_, split)
            self.factors += left
            if self.done is not None and len(split.used) == len(factors):
                self.done[x, *factors] = left, split.density
            round_ = round_.with_factors([split.density, *(factor for factor in factors if factor not in split.used)])

    def _prove(self, round_: Round, split: Split) -> list[Expr]:
        derivation, x = self.derivation, round_.variable
        require_proper(round_, split.density)
        if any(x.name in factor.free for factor in split.left) or split.density.args[0] is not x:
            raise NotDerivedError(f"{x} was not separated from the rest", derivation)
        derivation.start(side_by_side(*split.used)).follow(split.moves)
        derivation.follow([split.last(side_by_side(*split.left, split.density))])
        return [factor for factor in split.left if factor is not ONE]

    def _integrate(self, round_: Round, value: Expr | None) -> Expr:
        """By the integral itself. The conditional density is then the integrand over the integral, and has no name."""
        derivation, x, support = self.derivation, round_.variable, round_.support
        body = side_by_side(*round_.factors)
        if value is None and (support.lower.free or support.upper.free or "Product" in body.ops or not self.free):
            kernel, constant = kernels.collect(round_)
            derivation.start(body).follow([kernels.collecting(x, side_by_side(constant, kernel))])
            body, self.factors = kernel, [*self.factors, constant]
        derivation.start(make("Sum" if support.discrete else "Integral", body, x, support.lower, support.upper))
        if value is not None:
            derivation.step(
                value, normals.MARGINAL if value.args[1].data.name == "Normal" else prose("integrate over {}", x)
            ).require_proof()
        else:
            try:
                with derivation.names.showing(other.name for other in self.free):
                    tactics.integrate(derivation, next((v.symbol for v in self.free if v.name in body.free), None))
            except NotDerivedError as error:
                raise kernels.obstacle(round_, error) from None
        self.factors.append(derivation.line)
        self.ranges[x.name] = support
        return side_by_side(1 / derivation.line, body)

    def _on_plate(self, variable: Variable) -> Expr:
        """The entries of a plate are independent given the rest, so one entry stands for all."""
        derivation, plate = self.derivation, variable.plate
        assert plate is not None
        one = derivation.names.variable(f"{variable.name}_{plate[0].name}")
        bodies = []
        for factor in (factor for factor in self.factors if variable.name in factor.free):
            body = factor
            if factor.op == "Product" and factor.args[2:] == plate[1:]:
                body = replace(substitute(factor.args[0], {factor.args[1].name: plate[0]}), {variable.element: one})
            if variable.name in body.free:
                raise NotDerivedError(
                    f"the entries of {variable.name} are tied together by {factor}: condition on the rest with `given`",
                    derivation,
                )
            bodies.append(body)
        support, before = self._support(variable), derivation.context
        derivation.say(prose("The integral over {} factorises. Take one entry, and call it {}.", variable.symbol, one))
        derivation.context = on_plate(before, plate).assuming(*support.facts(one))
        inner = Elimination(derivation, [], [], self.known)
        others = [other.symbol for other in self.pending if not other.plate]
        with derivation.names.hiding_none_of([plate[0].name]):
            conditional = inner._single(Round(derivation, one, bodies, others, support), needed=True)
        derivation.context = Context(derivation.context.named, before.facts)
        self.factors = [factor for factor in self.factors if variable.name not in factor.free]
        self.factors += [make("Product", factor, *plate) for factor in inner.factors]
        return make("Product", substitute(conditional, {one.name: variable.element}), *plate)

    def last(self, variable: Variable) -> Expr:
        """The density of a variable that stands alone: by a chain of proportions, unless the constant may be wanted."""
        derivation, x = self.derivation, variable.symbol
        round_ = self._round(variable)
        if (
            self.done is not None
            or variable.plate
            or not round_.factors
            or normals.can_reverse(round_)
            or round_.is_settled
        ):
            return self.eliminate(variable, needed=True)
        with derivation.names.hiding_none_of([x.name]):
            split = normals.complete_square(round_) or kernels.gather(round_)
        if split is None:
            return self.eliminate(variable, needed=True)
        require_proper(round_, split.density)
        derivation.start(
            side_by_side(*round_.factors),
            prose("keep the factors that involve {}", x),
            probability([x], self.known),
            [x],
        )
        for move in (*split.kernels, split.last(split.density)):
            if move.right is not derivation.line:
                derivation.proportional(move.right, [x], move.reason).require_proof()
        self.pending.remove(variable)
        self.factors = [factor for factor in self.factors if x.name not in factor.free]
        return split.density
