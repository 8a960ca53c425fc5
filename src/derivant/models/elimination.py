"""Variable elimination. Each round proves one identity,

    the product of the factors that involve z  =  what is left, free of z  *  a density in z,

so the density is the conditional law of z, and integrating z out leaves the rest. Tactics propose the right side.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.models import normals, ranges, statistics
from derivant.models.joint import Joint, Range, Variable, one_entry, range_of, range_of_vector, require_sizes_nothing
from derivant.models.properness import is_proper
from derivant.models.rounds import Round, Split
from derivant.notation import INFINITE, ONE, Expr, ops
from derivant.notation.build import probability
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute
from derivant.tactics.factoring import side_by_side
from derivant.tactics.gaussians import on_plate
from derivant.tactics.moves import prose

# By a variable, its range and its factors: what is left, and the density.
Proved = dict[tuple[Expr, ops.Domain, tuple[Expr, ...]], tuple[list[Expr], Expr]]


@dataclass
class Elimination:
    derivation: Derivation
    joint: Joint
    pending: list[Variable]  # the variables still to be integrated out, parents first
    known: list[Expr]  # what is conditioned on
    declared: Context  # what holds whatever the variables are
    free: Sequence[Variable] = ()  # variables that stay
    done: Proved | None = None  # on a page that several questions share
    may_diverge: bool = False

    def _range(self, variable: Variable) -> Range:
        mine = self.joint.split(variable.name)[0]
        live = (other.symbol for other in (*self.pending, *self.free))
        require_sizes_nothing(variable.name, [*mine.factors, *self.known, *live])
        if variable.symbol.shape:
            return range_of_vector(variable, mine.conditions)
        return range_of(variable.symbol, mine.conditions, partial(ranges.holds, self.derivation.context))

    def _round(self, variable: Variable, span: Range) -> Round:
        factors = list(self.joint.split(variable.name)[0].factors)
        others = [other.symbol for other in (*self.pending, *self.free) if other is not variable and not other.plate]
        support = ranges.support(span, self.derivation)
        return Round(self.derivation, variable.symbol, factors, others, support, self.may_diverge)

    def _take(self, variable: Variable) -> tuple[Round, tuple[Expr, ...]]:
        """Take what involves a variable out of the joint density. Gives its round, and the conditions on it."""
        round_ = self._round(variable, span := self._range(variable))
        mine, self.joint = self.joint.split(variable.name)
        self.pending.remove(variable)
        self._leave(conditions=span.remaining)
        own = round_.support.facts(variable.symbol) if variable.symbol.shape is None else ()
        # Ends that are fixed by now are passed on under their names; others must still be solved for their variables.
        is_fixed = own and not any(other.name in fact.free for fact in own for other in self.pending)
        return round_, own if is_fixed else mine.conditions

    def _leave(self, factors: Sequence[Expr] = (), conditions: Sequence[Expr] = ()) -> None:
        """Put back what is left of a variable."""
        if conditions:
            conditions = ranges.not_implied(conditions, self.declared.assuming(*self.joint.conditions))
            # They follow from the model's support, so they are no new assumptions; but the kernel may not find them.
            self.derivation.context = self.derivation.context.assuming(*conditions)
        self.joint *= Joint(tuple(factor for factor in factors if factor is not ONE), tuple(conditions))

    def next(self, last: Sequence[str] = ()) -> Variable:
        """Normal variables first, since integrating out a scale would spoil their kernels; parents before children."""
        plated = [variable for variable in self.pending if variable.plate and variable.name not in last]
        if plated:
            return plated[-1]
        names = {variable.name for variable in self.pending}
        # Going forward, a variable with a single child folds into it.
        branches = {
            v.name: bool(self.free) and sum(v.name in f.free for f in self.joint.factors) > 2 for v in self.pending
        }
        ranked = sorted(
            self.pending, key=lambda v: (branches[v.name], self._has_normal_parent(v, names), v.name in last)
        )
        if normal := next((v for v in ranked if not v.plate and self._is_normal(v)), None):
            return normal
        return min(reversed(self.pending), key=lambda v: (self._is_stuck(v), v.name in last))

    def _is_stuck(self, variable: Variable) -> bool:
        """Whether its range cannot be had while the others are still there."""
        try:
            return not variable.plate and not self._range(variable)
        except NotDerivedError:
            return True

    def _is_normal(self, variable: Variable) -> bool:
        is_unbounded = not self.joint.split(variable.name)[0].conditions
        return is_unbounded and normals.is_normal(self._round(variable, Range()))

    def stands_alone(self, variable: Variable) -> bool:
        """Whether no factor or condition ties it to another variable that is pending."""
        return len(self.joint.linked([variable.name], [other.name for other in self.pending])) == 1

    def _has_normal_parent(self, variable: Variable, pending: set[str]) -> bool:
        own = (f.law for f in self.joint.factors if isinstance(f, ops.Density) and f.at is variable.symbol)
        return any(law.family.name == "Normal" and law.parameters[0].free & pending for law in own)

    def eliminate(self, variable: Variable, needed: bool) -> Joint:
        """Integrate a variable out. Gives its conditional density, which is brought to a named form if `needed`."""
        if variable.plate:
            return self._on_plate(variable)
        round_, conditions = self._take(variable)
        return Joint((self._single(round_, needed),), conditions)

    def _single(self, round_: Round, needed: bool) -> Expr:
        hidden = [round_.variable.name, *(other.name for other in (*self.pending, *self.free))]
        with self.derivation.names.hiding_none_of(hidden):
            while not round_.is_settled:
                factors, key = round_.factors, (round_.variable, round_.support, tuple(round_.factors))
                if self.done is not None and key in self.done:
                    left, density = self.done[key]
                    self._leave(left)
                    return density
                if not needed and (marginal := normals.marginal(round_)) is not None:
                    return self._integrate(round_, marginal)
                if not needed and self.free and not any(isinstance(factor, ops.Product) for factor in factors):
                    return self._integrate(round_, statistics.mixture(round_))
                split = normals.reverse(round_) or normals.complete_square(round_) or statistics.gather(round_)
                if split is None or not is_proper(round_, split.density):
                    return self._integrate(round_, None)
                self._prove(round_, split)
                if self.done is not None and len(split.used) == len(factors):
                    self.done[key] = list(split.left), split.density
                round_ = round_.with_factors([split.density, *(f for f in factors if f not in split.used)])
        return round_.factors[0]

    def _prove(self, round_: Round, split: Split) -> None:
        derivation, x = self.derivation, round_.variable
        if any(x.name in factor.free for factor in split.left) or split.density.args[0] is not x:
            raise NotDerivedError(f"{x} was not separated from the rest", derivation)
        derivation.start(side_by_side(*split.used)).follow(split.moves)
        derivation.follow([split.last(side_by_side(*split.left, split.density))])
        self._leave(split.left)

    def _integrate(self, round_: Round, value: Expr | None) -> Expr:
        """By the integral itself. The conditional density is then the integrand over the integral, and has no name."""
        derivation, x, support = self.derivation, round_.variable, round_.support
        body = side_by_side(*round_.factors)
        if value is None and (support.lower.free or support.upper.free or body.has(ops.Product) or not self.free):
            kernel, constant = statistics.collect(round_)
            derivation.start(body).follow([statistics.collecting(x, side_by_side(constant, kernel))])
            body = kernel
            self._leave([constant])
        facts = derivation.context.facts
        if any(end.has(*ranges.EXTREMES) for end in (support.lower, support.upper)) and not {
            support.lower,
            support.upper,
        } & {*INFINITE}:
            # Each lower end is known to be below each upper one. For the greatest and the least, it needs saying.
            not_empty = (ops.AtMost if support.discrete else ops.Less)(support.lower, support.upper)
            derivation.context = derivation.context.assuming(not_empty)
        derivation.start((ops.Sum if support.discrete else ops.Integral)(body, x, support.lower, support.upper))
        if value is not None:
            derivation.step(
                value, normals.MARGINAL if value.args[1].data.name == "Normal" else prose("integrate over {}", x)
            ).require_proof()
        else:
            try:
                with derivation.attempt(), derivation.names.showing(other.name for other in self.free):
                    applying.integrate(derivation, next((v.symbol for v in self.free if v.name in body.free), None))
            except NotDerivedError as error:
                if not support.is_finite:  # a finite sum can stand as it is
                    raise statistics.obstacle(round_, error) from None
        derivation.context = Context(derivation.context.named, facts)
        self._leave([derivation.line])
        return side_by_side(1 / derivation.line, body)

    def _on_plate(self, variable: Variable) -> Joint:
        """The entries of a plate are independent given the rest, so one entry stands for all."""
        derivation, plate, before = self.derivation, variable.plate, self.derivation.context
        assert plate is not None
        one = Variable(derivation.names.variable(f"{variable.name}_{plate[0].name}"), None)
        mine, self.joint = self.joint.split(variable.name)
        each = one_entry(mine, variable, one.symbol)
        self.pending.remove(variable)
        derivation.say(
            prose("The integral over {} factorises. Take one entry, and call it {}.", variable.symbol, one.symbol)
        )
        derivation.context = on_plate(before, plate).assuming(*each.conditions)
        inner = Elimination(
            derivation, each, [*self.pending, one], self.known, self.declared, may_diverge=self.may_diverge
        )
        with derivation.names.hiding_none_of([plate[0].name, *(other.name for other in self.free)]):
            [conditional] = inner.eliminate(one, needed=True).factors
        derivation.context = Context(derivation.context.named, before.facts)
        self._leave(
            [ops.Product(factor, *plate) for factor in inner.joint.factors],
            [ops.Every(fact, *plate) if plate[0].name in fact.free else fact for fact in inner.joint.conditions],
        )
        whole = ops.Product(substitute(conditional, {one.name: variable.element}), *plate)
        return Joint((whole,), mine.conditions)

    def last(self, variable: Variable) -> Joint:
        """The density of a variable that stands alone: by a chain of proportions, unless the constant may be wanted."""
        if self.done is not None or variable.plate:
            return self.eliminate(variable, needed=True)
        derivation, x, split = self.derivation, variable.symbol, None
        round_, conditions = self._take(variable)
        if round_.factors and not normals.can_reverse(round_) and not round_.is_settled:
            with derivation.names.hiding_none_of([x.name]):
                split = normals.complete_square(round_) or statistics.gather(round_)
        if split is None or not is_proper(round_, split.density):
            return Joint((self._single(round_, needed=True),), conditions)
        derivation.start(
            side_by_side(*round_.factors),
            prose("keep the factors that involve {}", x),
            probability([x], self.known),
            [x],
        )
        for move in (*split.kernels, split.last(split.density)):
            if move.right is not derivation.line:
                derivation.proportional(move.right, [x], move.reason).require_proof()
        return Joint((split.density,), conditions)
