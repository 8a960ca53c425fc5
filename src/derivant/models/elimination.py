"""Variable elimination, as a page shows it. Each round proves one identity,

    the product of the factors that involve z  =  what is left, free of z  *  a density in z,

so the density is the conditional law of z, and integrating z out leaves the rest. Here the order and the right sides
are chosen. The page's theorems go to the kernel's rules, which alone advance the state.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.derivation.up_to_constant import entry_symbol, law_up_to_a_constant
from derivant.distributions.families import CATEGORICAL
from derivant.errors import LimitError, NoClosedFormError, NotDerivedError, UnprovedStepError
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.bayes import Factorisation
from derivant.kernel.probability.entries import Tied
from derivant.kernel.probability.network import Variable
from derivant.kernel.ranges import without_marks
from derivant.kernel.rules.chains import chained
from derivant.kernel.theorem import Theorem
from derivant.models import normals, statistics
from derivant.models.predicting import at_labels, entry_by_entry
from derivant.models.properness import is_proper
from derivant.models.rounds import EXTREMES, Round, Split
from derivant.notation import INFINITE, Expr, ops, walk
from derivant.notation.build import probability, side_by_side
from derivant.notation.context import Context
from derivant.notation.plates import opened_product
from derivant.tactics.factoring import Product
from derivant.tactics.gaussians import by_entries
from derivant.tactics.holding import tidy
from derivant.tactics.moves import Move, prose
from derivant.tactics.presenting import shortest
from derivant.tactics.sufficient import Proposal

# By a variable, its range and its factors: how they split, and the proof of it.
Proved = dict[tuple[Expr, ops.Domain, tuple[Expr, ...]], tuple[Split, Theorem | None]]


def _is_scaled_by(variable: Variable, pending: set[str]) -> bool:
    law = variable.law
    return law is not None and law.family.name == "Normal" and not law.parameters[1].free.isdisjoint(pending)


def _can_wait(variable: Variable, pending: set[str]) -> bool:
    """A sum over a label can always stand as it is, but taken early it would spoil the kernels inside it."""
    law = variable.law
    if law is None or law.family is not CATEGORICAL or not law.parameters[0].rows.free:
        return False
    return not (variable.plates and law.free & pending)


@dataclass
class Elimination:
    derivation: Derivation
    state: Factorisation
    free: Sequence[Variable] = ()  # variables that stay
    done: Proved | None = None  # on a page that several questions share
    indices: Sequence[Expr] = ()  # while one entry of a plate stands for all

    @property
    def pending(self) -> list[Variable]:
        """The variables still to be integrated out, parents first."""
        return [variable for variable in self.state.pending if variable not in self.free]

    def _advance(self, state: Factorisation) -> None:
        """The page may use what the kernel has found of the support."""
        self.state, self.derivation.context = state, self.derivation.context.assuming(*state.context.facts)

    def _shown_since(self, count: int) -> Theorem | None:
        """What the page's steps after the first so many have proved; None if there are none."""
        verdicts = [step.verdict for step in self.derivation.steps[count:] if step.verdict is not None]
        theorems = [verdict.theorem for verdict in verdicts if verdict.theorem]
        return chained(theorems) if theorems else None

    def _follow(self, factors: Sequence[Expr], moves: Sequence[Move]) -> Theorem | None:
        count = len(self.derivation.steps)
        self.derivation.start(side_by_side(*factors)).follow(moves)
        return self._shown_since(count)

    def _round(self, variable: Variable, domain: ops.Domain) -> Round:
        factors = list(self.state.involving(variable).factors)
        others = [other.symbol for other in (*self.pending, *self.free) if other is not variable and not other.plates]
        may_diverge = bool(self.state.may_diverge) and not self.state.is_conditioned
        return Round(self.derivation, variable.symbol, factors, others, domain, may_diverge, self.indices)

    def _take(self, variable: Variable) -> Round:
        state, names = self.state.taking(variable), self.derivation.names
        at = "_" * bool(self.indices) + "".join(index.name for index in self.indices)
        with names.showing(names.varying):
            ends = [
                names.abbreviate(end, ("M" if isinstance(end, ops.Max) else "L") + at, "c" + at)
                if isinstance(end, ops.Extreme) and end.choices[1:]
                else end
                for end in (state.taken[1].lower, state.taken[1].upper)
            ]
        self._advance(state.naming(*ends))
        return self._round(*self.state.taken)

    def next(self, last: Sequence[str] = (), among: Collection[str] | None = None) -> Variable:
        """Normal variables first, since integrating out a scale would spoil their kernels; parents before children."""
        pending = [variable for variable in self.pending if among is None or variable.name in among]
        names = {variable.name for variable in pending}
        if plated := [v for v in pending if v.plates and (v.name not in last or _is_scaled_by(v, names))]:
            return plated[-1]
        # Going forward, a variable with a single child folds into it. One with many would tie them all together.
        counts = Counter(name for factor in self.state.joint.factors for name in factor.free)
        branches = {v.name: counts[v.name] > (2 if self.free else 1 + normals.FEW) for v in pending}
        ranked = sorted(pending, key=lambda v: (branches[v.name], self._has_normal_parent(v, names), v.name in last))
        if normal := next((v for v in ranked if not v.plates and self._is_normal(v)), None):
            return normal
        return min(reversed(pending), key=lambda v: (self._is_stuck(v), _can_wait(v, names), v.name in last))

    def _is_stuck(self, variable: Variable) -> bool:
        """Whether its range cannot be had while the others are still there."""
        try:
            return not variable.plates and not self.state.range_of(variable)
        except NotDerivedError:
            return True

    def _is_normal(self, variable: Variable) -> bool:
        return not self.state.involving(variable).conditions and normals.is_normal(self._round(variable, ops.REALS))

    def _has_normal_parent(self, variable: Variable, pending: set[str]) -> bool:
        own = (f.law for f in self.state.joint.factors if isinstance(f, ops.Density) and f.at is variable.symbol)
        return any(law.family.name == "Normal" and law.parameters[0].free & pending for law in own)

    def eliminate(self, variable: Variable, needed: bool) -> None:
        """Integrate a variable out. Its conditional density is brought to a named form if it is `needed`."""
        with self._on(variable):
            variable = self._picked(variable) or variable
            if not self._by_entries(variable, lambda inner, one: inner.eliminate(one, needed)):
                self._single(self._take(variable), needed)

    @contextmanager
    def _on(self, variable: Variable) -> Iterator[None]:
        try:
            with self.derivation.by_proof_alone():
                yield
        except (UnprovedStepError, Unproved, LimitError) as error:
            cause = statistics.quoted(without_marks(str(error)), "a step that it tried is too hard for the kernel")
            reason = f"derivant proved no closed form for {variable.symbol}: {cause}"
            raise NoClosedFormError(reason, self.derivation) from None

    def _single(self, round_: Round, needed: bool) -> None:
        with self.derivation.names.hiding_none_of(other.name for other in self.state.pending):
            while (density := round_.settled) is None:
                if (following := self._work_on(round_, needed)) is None:
                    return
                round_ = following
        self._advance(self.state.normalised(density))

    def _work_on(self, round_: Round, needed: bool) -> Round | None:
        """Split a density off the factors; or else integrate the variable out, and give None."""
        key = round_.variable, round_.support, tuple(round_.factors)
        if self.done is not None and key in self.done:
            with suppress(NotDerivedError):  # it may rest on what only the earlier question knew
                return self._split(round_, *self.done[key])
        if not needed and (named := normals.with_matrices_named(round_)) != round_.factors:
            proof = self._follow(round_.factors, [Move(side_by_side(*named), prose("name the matrix"))])
            self._advance(self.state.rewritten(round_.factors, named, proof))
            round_ = round_.with_factors(named)
        value: Expr | None = None if needed else normals.marginal(round_)
        value = value or statistics.cut(round_) or (statistics.mixture(round_) if self.state.is_conditioned else None)
        is_averaged = not needed and self.free and not any(isinstance(f, ops.Product) for f in round_.factors)
        if value or (is_averaged and not (round_.support.upper.free and round_.kernel.is_label)):
            self._integrate(round_, value)
            return None
        split = normals.reverse(round_) or normals.complete_square(round_) or statistics.gather(round_)
        if split is None or not is_proper(round_, split.density):
            self._integrate(round_, None)
            return None
        proof = self._follow(split.used, [*split.moves, split.last(side_by_side(*split.left, split.density))])
        if self.done is not None and len(split.used) == len(round_.factors):
            self.done[key] = split, proof
        return self._split(round_, split, proof)

    def _split(self, round_: Round, split: Split, proof: Theorem | None) -> Round:
        self._advance(self.state.rewritten(split.used, [*split.left, split.density], proof))
        return round_.with_factors([split.density, *(f for f in round_.factors if f not in split.used)])

    def _integrate(self, round_: Round, value: Expr | None) -> None:
        """By the integral itself. The conditional density is then the integrand over the integral, and has no name."""
        derivation, x, support, factors = self.derivation, round_.variable, round_.support, round_.factors
        ends, has_plate = (support.lower, support.upper), any(factor.has(ops.Product) for factor in factors)
        if value is None and (any(end.free for end in ends) or has_plate or not self.free):
            kernel, constant = round_.kernel.collected, round_.kernel.constant
            if not support.is_finite and statistics.is_entangled(kernel, x):
                raise statistics.obstacle(round_)
            proof = self._follow(factors, [round_.kernel.collecting(side_by_side(constant, kernel))])
            self._advance(self.state.rewritten(factors, [constant, kernel], proof))
            factors = [kernel]
        facts, count, body = derivation.context.facts, len(derivation.steps), side_by_side(*factors)
        if any(end.has(*EXTREMES) for end in ends) and not any(end in INFINITE for end in ends):
            # Each lower end is known to be below each upper one. For the greatest and the least, it needs saying.
            derivation.context = derivation.context.assuming((ops.AtMost if support.discrete else ops.Less)(*ends))
        derivation.start(support.total(body, x))
        if value is not None:
            is_normal = isinstance(value, ops.Density) and value.law.family.name == "Normal"
            derivation.step(value, normals.MARGINAL if is_normal else prose("integrate over {}", x)).require_proof()
        else:
            try:
                with derivation.attempt(), derivation.names.showing(other.name for other in self.free):
                    applying.integrate(derivation, next((v.symbol for v in self.free if v.name in body.free), None))
            except (NotDerivedError, LimitError) as error:
                if not support.is_finite:  # a finite sum can stand as it is
                    raise statistics.obstacle(round_, error) from None
        derivation.context = Context(derivation.context.named, facts)
        self._advance(self.state.integrated(factors, self._shown_since(count)))

    def _picked(self, variable: Variable) -> Variable | None:
        """A new observation in one group needs only that group's entry of a plate."""
        derivation, x, factors = self.derivation, variable.symbol, self.state.involving(variable).factors
        bodies = (opened_product(factor)[0] for factor in factors)
        laws = [each.law for each in bodies if isinstance(each, ops.Density) and each.at is variable.element]
        entries = [part for part in walk(*factors) if isinstance(part, ops.Indexed) and part.path[0] is x]
        labels = {entry.path[1] for entry in entries if len(entry.path[1]) == len(variable.plates)}
        labels -= {tuple(index for index, _, _ in variable.plates)}
        if not self.state.is_conditioned or len(laws) != 1 or len(labels) != 1:
            return None
        [law], [place] = laws, labels
        one = ops.Symbol(*variable.element.shape or (), data=str(ops.indexed(x, *place)))
        entry = Variable(one, at_labels(law, variable.plates, place, derivation.names))
        try:
            self._advance(self.state.picked(variable, law, place, entry))
        except NotDerivedError:
            return None
        derivation.say(prose("Only {} bears on it. The other entries of {} integrate to 1.", one, x))
        return entry

    def _by_entries(self, variable: Variable, work: Callable[[Elimination, Variable], None]) -> bool:
        """If the entries of a plate are independent given the rest, one entry stands for all."""
        derivation, facts = self.derivation, self.derivation.context.facts
        if not variable.plates:
            return False
        for factor in self.state.involving(variable).factors:
            if (entries := by_entries(factor, variable.symbol)) is not factor:
                proof = self._follow([factor], [Move(entries, prose("the covariance is diagonal"))])
                self._advance(self.state.rewritten([factor], [entries], proof))
        one, indices = entry_symbol(derivation, variable.symbol, variable.plates), [p[0] for p in variable.plates]
        try:
            state = self.state.entry(variable, one)
        except Tied as error:
            if variable.symbol.is_vector and not self.state.involving(variable).conditions:
                return False  # it can be taken whole, as one vector
            cause = statistics.quoted(str(error), f"the entries of {variable.symbol} are tied together")
            raise Tied(f"derivant found no closed form for {variable.symbol}: {cause}", derivation) from None
        inner = Elimination(derivation, self.state, indices=indices)
        derivation.say(prose("Given the rest, the density of {} factorises. Take one entry, {}.", variable.symbol, one))
        inner._advance(state)
        with derivation.names.hiding_none_of(index.name for index in indices):
            work(inner, state.pending[-1])
        derivation.context = Context(derivation.context.named, facts)
        self._advance(inner.state.over_the_plate())
        return True

    def condition(self, variable: Variable) -> None:
        """Find its conditional density: by a chain of proportions, unless the constant may be wanted."""
        with self._on(variable):
            self._condition(variable)

    def _condition(self, variable: Variable) -> None:
        derivation, x, found = self.derivation, variable.symbol, None
        ties = (*self.state.joint.factors, *derivation.context.facts)
        if self.done is not None or not self.state.is_untied({x.name}, ties):
            self.eliminate(variable, needed=True)
            return
        if self._by_entries(variable, Elimination.condition):
            return
        round_ = self._take(variable)
        if round_.factors and not normals.can_reverse(round_) and not round_.settled:
            with derivation.names.hiding_none_of([x.name]):
                split = normals.complete_square(round_)
                found = Proposal(split.density, split.kernels, list, list) if split else round_.kernel.proposal()
        if found is None or not is_proper(round_, found.density):
            self._single(round_, needed=True)
            return
        count, reason = len(derivation.steps), prose("keep the factors that involve {}", x)
        derivation.start(side_by_side(*round_.factors), reason, probability([x], self._known), [x])
        density = law_up_to_a_constant(derivation, x, round_.support, self.indices, found)
        state = self.state.rewritten(round_.factors, [density], self._shown_since(count))
        self._advance(state.normalised(density))

    @property
    def _known(self) -> list[Expr]:
        return [self.state.network.variables[name].symbol for name in self.state.known]

    def gather(self) -> None:
        """The factors that are left make the answer."""
        derivation, factors, count = self.derivation, self.state.joint.factors, len(self.derivation.steps)
        label = probability([x.symbol for x in self.free], self._known) if self.free else probability(self._known)
        derivation.start(side_by_side(*factors), prose("what is left is"), label)
        if not any(factor.has(ops.Density, ops.Floor) for factor in factors):
            collected = Product.of(*factors).tree(lambda k: tidy(k, derivation.context))
            line = shortest(tidy(collected, derivation.context), derivation.line)
            named = list(entry_by_entry(derivation, *self.free)) if self.free else []
            for moves in filter(None, (named, [Move(line, prose("collect"))])):  # the answer stands without them
                with suppress(NotDerivedError), derivation.attempt(), derivation.by_proof_alone():
                    derivation.follow(moves)
                    self._advance(self.state.rewritten(factors, [derivation.line], self._shown_since(count)))
                    return
