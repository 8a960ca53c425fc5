"""From a log joint density to the law of one block: a full conditional, or the best factor of an approximation.

Each starts from the terms in that block. Lines that differ by a constant lead from those to the logarithm of a density.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from derivant.distributions.families import NORMAL, TRUNCATED_NORMAL
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.entries import Tied, share_of_entry
from derivant.kernel.probability.logarithms import array_of, equated, indices_of, logarithm_of, over, regrouped, sides
from derivant.kernel.probability.network import Network, Variable
from derivant.kernel.rules.premises import Prover
from derivant.kernel.seal import inferred
from derivant.kernel.theorem import Theorem
from derivant.notation import INFINITY, ONE, ZERO, Expr, build, ops, rewrite, walk
from derivant.notation.plates import Plate

BAYES, MEAN_FIELD = "Bayes' rule", "the mean-field optimum"


@dataclass(frozen=True)
class LogJoint:
    """Of the observed variables and all that they depend on, where each function among them has its value."""

    network: Network
    observed: tuple[str, ...]

    @cached_property
    def variables(self) -> dict[str, Variable]:
        names = self.network.ancestors(self.observed)
        self.network.joint(names, self.observed)  # it refuses a prior whose constant may vary
        return {name: variable for name, variable in self.network.variables.items() if name in names}

    @property
    def label(self) -> Expr:
        return self.evidence(())

    def evidence(self, without: Collection[str]) -> Expr:
        """The label for the log density of all the other variables."""
        ordered = sorted(self.variables.values(), key=lambda variable: variable.name not in self.observed)
        return ops.Log(build.probability([variable.symbol for variable in ordered if variable.name not in without]))

    @cached_property
    def lines(self) -> tuple[Expr, ...]:
        """The log density of each line."""
        priors = (
            ops.Log(kernel) for names, kernel in self.network.priors if names[0] in self.variables and kernel is not ONE
        )
        laws = (over(x.plates, ops.Log(ops.Density(x.element, x.law))) for x in self.variables.values() if x.law)
        return (*priors, *laws)

    @property
    def priors_as_written(self) -> list[Expr]:
        """A `prior` line leaves a constant open. What gives the evidence itself must assume that it is 1."""
        priors = (line for line in self.network.lines if isinstance(line, ops.Proportional))
        return [ops.Equal(line.left, line.right) for line in priors if line.varying[0].name in self.variables]

    def written_out(
        self, lines: Sequence[Theorem], kept: Expr, dropped: Expr, unknown: Sequence[Expr], prover: Prover
    ) -> Theorem:
        """That the sum of the lines is `kept`, up to a constant in the unknowns. Each line has its own equation."""
        firsts, each = zip(*map(equated, lines), strict=True)
        if firsts != self.lines:
            raise Unproved("the equations are not those of the model's lines")
        if any(x.name in dropped.free for x in unknown):
            raise Unproved(f"{dropped} is not free of {ops.listed(unknown)}")
        left, premises = build.plus(*self.lines), [*lines, regrouped(each, [kept, dropped], prover)]
        return inferred(ops.Equal(left, kept) if dropped is ZERO else ops.UpToConstant(left, kept, *unknown), premises)

    def terms_in(
        self, whole: Theorem, block: Sequence[Expr], plates: Sequence[Plate], terms: Expr, rest: Expr, prover: Prover
    ) -> Theorem:
        """That the log joint density is `terms`, up to a constant in the block's parts at one index of the plates.

        `whole` is from `written_out`. Its right side must be the sum of the terms over the plates, and a `rest`.
        """
        arrays, indices = [array_of(x) for x in block], [index for index, _, _ in plates]
        is_exact = isinstance(whole.statement, ops.Equal)
        left, line, unknown = (*equated(whole), tuple(arrays)) if is_exact else sides(whole)
        names = {x.name for x in arrays}
        fits = all(
            x is ops.indexed(array, *indices)
            and [(ONE, size) for size in array.axes[: len(plates)]] == [p[1:] for p in plates]
            for x, array in zip(block, arrays, strict=True)
        )
        parts = walk(terms, enter=lambda part: array_of(part) not in arrays)
        uses = [indices_of(part) for part in parts if array_of(part) in arrays]
        is_local = all(
            [*use[: len(indices)]] == indices and names.isdisjoint(ops.Add(ZERO, ZERO, *use).free) for use in uses
        )
        rebound = (part for part in walk(terms) if isinstance(part, ops.Binder) and part.variable in indices)
        if (
            left is not build.plus(*self.lines)
            or not set(arrays) <= set(unknown)
            or not fits
            or len(set(indices)) < len(indices)
        ):
            raise Unproved(f"{whole.statement} does not give the log joint density in {ops.listed(block)}")
        if (
            not is_local
            or names & rest.free
            or any(names & part.free for part in rebound)
            or any(i.name in line.free for i in indices)
        ):
            raise Unproved(f"{terms} are not just the terms in {ops.listed(block)}")
        for x, array in zip(block, arrays, strict=True) if plates else ():
            try:
                for condition in self._confining(array.name):
                    share_of_entry(condition, array, plates, build.symbol("one entry", x.rows, x.cols))
            except Tied as error:
                raise Unproved(str(error)) from None
        split = regrouped([line], [over(plates, terms), rest], prover)
        return inferred(ops.UpToConstant(self.label, terms, *block), [whole, split], assuming=self.network.lines)

    def _terms(self, local: Theorem) -> tuple[Expr, tuple[Expr, ...], list[Expr]]:
        """From `terms_in`: the terms, the block, and the other variables."""
        label, terms, block = sides(local)
        if label is not self.label:
            raise Unproved(f"{local.statement} is not about the log joint density")
        return terms, block, [x.symbol for x in self.variables.values() if x.symbol not in map(array_of, block)]

    def full_conditional(self, local: Theorem) -> Theorem:
        terms, block, others = self._terms(local)
        return inferred(ops.UpToConstant(ops.Log(build.probability(block, others)), terms, *block), [local], BAYES)

    def best_factor(self, local: Theorem, approximation: Sequence[Expr], name: str) -> Theorem:
        """The approximation is the facts that give each of the other latent variables its law."""
        terms, block, others = self._terms(local)
        random = {fact.subject for fact in approximation if isinstance(fact, ops.IsRandom)}
        if set(map(self.variable_of, random)) != {x for x in others if x.name not in self.observed}:
            raise Unproved("the expectation must be over all the other latent variables, and no more")
        if any(array_of(x).name in fact.free for x in block for fact in approximation):
            raise Unproved(f"the other factors may not depend on {ops.listed(block)}")
        claim = ops.UpToConstant(
            ops.Log(build.probability(block, (), name)), ops.Expectation(self.in_terms_of(random, terms)), *block
        )
        # The model's lines are the source of the terms, and give no laws under the expectation.
        return inferred(
            claim,
            [],
            MEAN_FIELD,
            *local.axioms,
            assuming=[*approximation, *local.provisos, *(f for f in local.assumptions if f not in self.network.lines)],
        )

    def _confining(self, name: str) -> set[Expr]:
        """The conditions of the joint density that involve a variable."""
        conditions = {fact for variable in self.variables.values() for fact in variable.support}
        conditions |= {x.for_each(ops.Equal(x.element, x.definition)) for x in self.variables.values() if x.definition}
        return {condition for condition in conditions if name in condition.free}

    def _require_throughout(self, theorem: Theorem, x: Expr) -> None:
        """A kernel fixes a law only if it holds almost everywhere in the support. No whole number is a null set."""
        whole, context = array_of(x), self.network.context
        facts = theorem.hypotheses if context.has(ops.IsInteger, whole) else theorem.assumptions
        for fact in facts:
            if whole.name in fact.free and fact not in (*context.facts, *self.network.lines):
                raise Unproved(f"the density of {x} was shown only where {fact}")

    def normalised(self, theorem: Theorem) -> Theorem:
        """Two densities on one support are equal if their logarithms differ by a constant."""
        label, right = logarithm_of(theorem)
        match right:
            case ops.Log(ops.Density(x, law) as density) if (x,) == label.subjects and array_of(x).name not in law.free:
                variable = self.variables[array_of(x).name]
            case _:
                raise Unproved(f"{right} is not the logarithm of a density in {ops.listed(label.subjects)}")
        self._require_throughout(theorem, x)
        if self.has_support(x, law.family.membership(x, law.parameters)):
            return inferred(ops.Equal(label, density), [theorem])
        if law.family is NORMAL and variable.name in self.distances and len(indices_of(x)) == len(variable.plates):
            return inferred(ops.Equal(label, self.truncated(x, law)), [theorem])
        raise Unproved(f"the model confines {variable.name} otherwise than its {law.family.title} law does")

    def truncated(self, x: Expr, normal: ops.Law) -> ops.Density:
        """The density of an entry that has this law but for its side, as that of its distance."""
        (sign, threshold), (mean, variance) = self.side_of(x), normal.parameters
        return ops.Density(
            sign * (x - threshold), TRUNCATED_NORMAL.of(sign * (mean - threshold), variance, ZERO, INFINITY)
        )

    def has_support(self, x: Expr, facts: Collection[Expr]) -> bool:
        """Whether all that confines a variable is these facts on each of its parts x."""
        variable = self.variables[array_of(x).name]
        own = {index.name: plate[0] for index, plate in zip(indices_of(x), variable.plates, strict=False)}
        each = (rewrite.substitute(fact, own) for fact in facts)
        stated = {
            ops.IsInteger(variable.symbol) if isinstance(f, ops.IsInteger) else variable.for_each(f) for f in each
        }
        return variable.definition is None and stated == self._confining(variable.name)

    def _side(self, variable: Variable) -> tuple[Expr, Expr] | None:
        """s = ±1 and a constant c, if all that confines each entry x is an observed indicator that s*(x - c) > 0."""
        functions = [y for y in self.variables.values() if y.definition and variable.name in y.mentioned]
        if len(functions) != 1 or len(self._confining(variable.name)) != 1:
            return None
        [y], x = functions, variable.element
        is_alike = [plate[1:] for plate in y.plates] == [plate[1:] for plate in variable.plates]
        if not (isinstance(y.definition, ops.Indicator) and y.name in self.observed and is_alike):
            return None
        own = {theirs[0].name: ours[0] for theirs, ours in zip(y.plates, variable.plates, strict=True)}
        seen, condition = (rewrite.substitute(part, own) for part in (y.element, y.definition.condition))
        if not isinstance(condition, ops.Order) or x not in condition.args:
            return None
        condition = condition if condition.left is x else condition.mirrored()
        sign = 2 * seen - 1 if 1 in condition.signs else 1 - 2 * seen
        return (sign, condition.right) if condition.right.free.isdisjoint(self.variables) else None

    def side_of(self, x: Expr) -> tuple[Expr, Expr]:
        """The sign and the threshold for this entry of a variable that has a distance."""
        variable = self.variables[array_of(x).name]
        own = {plate[0].name: index for plate, index in zip(variable.plates, indices_of(x), strict=True)}
        sign, threshold = (rewrite.substitute(part, own) for part in self._side(variable) or ())
        return sign, threshold

    @cached_property
    def distances(self) -> dict[str, Expr]:
        """For each variable that the data put on one side of a threshold, a symbol for its distance t = s*(x - c)."""
        taken = {
            part.name
            for part in walk(*self.network.lines, *self.network.context.facts, *self.network.context.named)
            if isinstance(part, (ops.Symbol, ops.Let))
        }
        found: dict[str, Expr] = {}
        for variable in (x for x in self.variables.values() if x.name not in self.observed and self._side(x)):
            taken.add(name := ops.fresh_name("t", taken, "h", "t_hat"))
            found[variable.name] = ops.Symbol(*variable.symbol.args, data=name)
        return found

    def variable_of(self, whole: Expr) -> Expr:
        """The variable whose distance this is, or else itself."""
        return next((self.variables[name].symbol for name, t in self.distances.items() if t is whole), whole)

    def in_terms_of(self, wholes: Collection[Expr], expr: Expr) -> Expr:
        """With c + s*t for each entry of a variable whose distance is among these. The Jacobian is 1."""
        for name, t in ((name, t) for name, t in self.distances.items() if t in wholes):
            whole, parts = self.variables[name].symbol, {}
            for x in (x for x in walk(expr) if array_of(x) is whole and not x.shape):
                sign, threshold = self.side_of(x)
                parts[x] = threshold + sign * ops.indexed(t, *indices_of(x))
            if name in (expr := rewrite.replace(expr, parts)).free:
                raise Unproved(f"{name} is used as a whole in {expr}")
        return expr

    def categorical(self, theorem: Theorem) -> Theorem:
        """A log density Σ δ(z, k) w[k] gives each category k the weight exp(w[k])."""
        label, right = logarithm_of(theorem)
        match label.subjects, right:
            case [z], ops.Sum(ops.Mul([delta, weight]), k, first, last) if delta is ops.Delta(z, k):
                self._require_throughout(theorem, z)
                is_free = array_of(z).name not in weight.free and k.name not in label.free
                if is_free and self.has_support(z, ops.Integers(first, last).facts(z)):
                    chance = build.probability([ops.Equal(z, k)], label.given, label.function)
                    return inferred(ops.Proportional(chance, ops.Exp(weight), k), [theorem])
        raise Unproved(f"{right} does not weigh each category of {ops.listed(label.subjects)}")

    def summed_out(
        self, whole: Theorem, z: Expr, plates: Sequence[Plate], terms: Expr, rest: Expr, prover: Prover
    ) -> Theorem:
        """The log density of all but a plate of labels. The sum over all their values is a product over the plate."""
        local = self.terms_in(whole, [z], plates, terms, rest, prover)
        weights = self.categorical(self.full_conditional(local)).statement
        if not isinstance(whole.statement, ops.Equal):
            raise Unproved("the log joint density is known only up to a constant")
        assert isinstance(terms, ops.Sum) and isinstance(weights, ops.Proportional)
        label = self.evidence([array_of(z).name])
        total = over(plates, ops.Log(terms.with_body(weights.right))) + rest
        return inferred(ops.Equal(label, total), [local], "the sum rule", assuming=self.priors_as_written)
