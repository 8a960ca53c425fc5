"""From a log joint density to the law of one block: a full conditional, or the best factor of an approximation.

Each starts from the terms in that block. Lines that differ by a constant lead from those to the logarithm of a density.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from derivant.distributions.families import NORMAL, TRUNCATED_NORMAL
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.network import Network, Variable
from derivant.kernel.rules.premises import Prover
from derivant.kernel.seal import inferred
from derivant.kernel.theorem import Theorem
from derivant.notation import INFINITY, ONE, ZERO, Expr, build, ops, rewrite, symbols, walk
from derivant.notation.context import Context
from derivant.notation.draws import Draw, ancestors, draws_of
from derivant.notation.plates import Plate

BAYES, MEAN_FIELD = "Bayes' rule", "the mean-field optimum"


def over(plates: Sequence[Plate], body: Expr) -> Expr:
    for plate in reversed(plates):
        body = ops.Sum(body, *plate)
    return body


def log_density_of(draw: Draw) -> Expr:
    return over(draw.plates, ops.Log(ops.Density(draw.element, draw.law)))


def equal(left: Expr, right: Expr, prover: Prover, given: frozenset[Expr] | None = None) -> Theorem:
    """`given` is a hint: the abbreviations that the proof need not look into."""
    claim = ops.Equal(left, right)
    near, (held, names) = prover.within(_near(claim, prover.context)), _with_inverted_sums_named(claim)
    for each, form, hint in dict.fromkeys(
        [(near, held, given if given is None else given | names), (prover, claim, given)]
    ):
        if theorem := each(form, hint):
            return inferred(claim, [theorem])
    raise Unproved(f"{left} was not shown to equal {right}")


def _with_inverted_sums_named(claim: Expr) -> tuple[Expr, frozenset[Expr]]:
    """The same claim, with abbreviations that keep the proof from working out the inverse of a sum of matrices."""
    bound = {part.variable.name for part in walk(claim) if isinstance(part, ops.Binder)} - claim.free
    sums = {part.matrix for part in walk(claim) if isinstance(part, ops.Inverse) and isinstance(part.matrix, ops.Add)}
    names = {
        part: build.let(f"sum {k}", part) for k, part in enumerate(sorted(sums, key=str)) if bound.isdisjoint(part.free)
    }
    return rewrite.transform(claim, lambda part: names.get(part, part)), frozenset(names.values())


def _near(claim: Expr, context: Context) -> Context:
    """Without the facts on other arrays. Their shared sizes link them to every claim, and they are slow to take in."""
    names = ancestors(claim.free, draws_of(context.facts))
    facts = (
        fact
        for fact in context.facts
        if all(x.name in names for x in symbols(fact) if x.args or context.has(ops.IsRandom, x))
    )
    return Context(context.named, tuple(facts))


def _regrouped(defined: Sequence[Expr], others: Sequence[Expr], prover: Prover) -> Theorem:
    """What makes two sums equal, if the first is known to be defined: an equation between the terms that differ."""
    ours, theirs = (Counter(term for part in side for term in ops.terms_of(part)) for side in (defined, others))
    return equal(
        ops.Add(ZERO, ZERO, *(ours - theirs).elements()), ops.Add(ZERO, ZERO, *(theirs - ours).elements()), prover
    )


def _equated(theorem: Theorem) -> tuple[Expr, Expr]:
    if not isinstance(claim := theorem.statement, ops.Equal):
        raise Unproved(f"{claim} is no equation")
    return claim.left, claim.right


def in_expectation(equation: Theorem, value: Expr, prover: Prover) -> Theorem:
    """E[f] == value, from f == g and E[g] == value."""
    left, right = _equated(equation)
    return inferred(ops.Equal(ops.Expectation(left), value), [equation, equal(ops.Expectation(right), value, prover)])


def _array(part: Expr) -> Expr:
    return _array(part.whole) if isinstance(part, ops.Indexed) else part


def _indices(part: Expr) -> tuple[Expr, ...]:
    return (*_indices(part.whole), *part.indices) if isinstance(part, ops.Indexed) else ()


def up_to_constant(
    left: Expr,
    right: Expr,
    constant: Expr,
    varying: Sequence[Expr],
    prover: Prover,
    given: frozenset[Expr] | None = None,
) -> Theorem:
    """From left == right + constant."""
    if any(not isinstance(_array(x), ops.Symbol) or _array(x).name in constant.free for x in varying):
        raise Unproved(f"{constant} is not free of {ops.listed(varying)}")
    return inferred(ops.UpToConstant(left, right, *varying), [equal(left, ops.Add(right, constant), prover, given)])


def joined(first: Theorem, *others: Theorem) -> Theorem:
    """The two ends of a chain of lines that differ by constants."""
    label, line, varying = _sides(first)
    for theorem in others:
        left, right, own = _sides(theorem)
        if left is not line or not set(varying) <= set(own):
            raise Unproved(f"{theorem.statement} does not go on from {line}")
        line = right
    return inferred(ops.UpToConstant(label, line, *varying), [first, *others])


def _sides(theorem: Theorem) -> tuple[Expr, Expr, tuple[Expr, ...]]:
    if not isinstance(claim := theorem.statement, ops.UpToConstant):
        raise Unproved(f"{claim} is no equation up to a constant")
    return claim.left, claim.right, claim.varying


def _logarithm_of(theorem: Theorem) -> tuple[ops.Apply, Expr]:
    """The label whose logarithm it gives, up to a constant in that label's subjects; and the right side."""
    match _sides(theorem):
        case ops.Log(ops.Apply() as label), right, varying if set(label.subjects) <= set(varying):
            return label, right
    raise Unproved(f"{theorem.statement} does not give the logarithm of a density")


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

    def written_out(
        self, lines: Sequence[Theorem], kept: Expr, dropped: Expr, unknown: Sequence[Expr], prover: Prover
    ) -> Theorem:
        """That the sum of the lines is `kept`, up to a constant in the unknowns. Each line has its own equation."""
        firsts, each = zip(*map(_equated, lines), strict=True)
        if firsts != self.lines:
            raise Unproved("the equations are not those of the model's lines")
        if any(x.name in dropped.free for x in unknown):
            raise Unproved(f"{dropped} is not free of {ops.listed(unknown)}")
        left, premises = build.plus(*self.lines), [*lines, _regrouped(each, [kept, dropped], prover)]
        return inferred(ops.Equal(left, kept) if dropped is ZERO else ops.UpToConstant(left, kept, *unknown), premises)

    def terms_in(
        self, whole: Theorem, block: Sequence[Expr], plates: Sequence[Plate], terms: Expr, rest: Expr, prover: Prover
    ) -> Theorem:
        """That the log joint density is `terms`, up to a constant in the block's parts at one index of the plates.

        `whole` is from `written_out`. Its right side must be the sum of the terms over the plates, and a `rest`.
        """
        arrays, indices = [_array(x) for x in block], [index for index, _, _ in plates]
        left, line, unknown = (
            (*whole.statement.args, arrays) if isinstance(whole.statement, ops.Equal) else _sides(whole)
        )
        names = {x.name for x in arrays}
        fits = all(
            x is ops.indexed(array, *indices)
            and [(ONE, size) for size in array.axes[: len(plates)]] == [p[1:] for p in plates]
            for x, array in zip(block, arrays, strict=True)
        )
        parts = walk(terms, enter=lambda part: _array(part) not in arrays)
        uses = [_indices(part) for part in parts if _array(part) in arrays]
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
        split = _regrouped([line], [over(plates, terms), rest], prover)
        return inferred(ops.UpToConstant(self.label, terms, *block), [whole, split], assuming=self.network.lines)

    def _terms(self, local: Theorem) -> tuple[Expr, tuple[Expr, ...], list[Expr]]:
        """From `terms_in`: the terms, the block, and the other variables."""
        label, terms, block = _sides(local)
        if label is not self.label:
            raise Unproved(f"{local.statement} is not about the log joint density")
        return terms, block, [x.symbol for x in self.variables.values() if x.symbol not in map(_array, block)]

    def full_conditional(self, local: Theorem) -> Theorem:
        terms, block, others = self._terms(local)
        return inferred(ops.UpToConstant(ops.Log(build.probability(block, others)), terms, *block), [local], BAYES)

    def best_factor(self, local: Theorem, approximation: Sequence[Expr], name: str) -> Theorem:
        """The approximation is the facts that give each of the other latent variables its law."""
        terms, block, others = self._terms(local)
        random = {fact.subject for fact in approximation if isinstance(fact, ops.IsRandom)}
        if random != {x for x in others if x.name not in self.observed}:
            raise Unproved("the expectation must be over all the other latent variables, and no more")
        if any(_array(x).name in fact.free for x in block for fact in approximation):
            raise Unproved(f"the other factors may not depend on {ops.listed(block)}")
        claim = ops.UpToConstant(ops.Log(build.probability(block, (), name)), ops.Expectation(terms), *block)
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
        conditions |= {x.definition for x in self.variables.values() if x.definition}
        return {condition for condition in conditions if name in condition.free}

    def normalised(self, theorem: Theorem) -> Theorem:
        """Two densities on one support are equal if their logarithms differ by a constant."""
        label, right = _logarithm_of(theorem)
        match right:
            case ops.Log(ops.Density(x, law) as density) if (x,) == label.subjects and _array(x).name not in law.free:
                variable = self.variables[_array(x).name]
            case _:
                raise Unproved(f"{right} is not the logarithm of a density in {ops.listed(label.subjects)}")
        confining = self._confining(variable.name)
        support = set(law.family.membership(x, law.parameters))
        if variable.definition is None and _same_facts(confining, support, variable, x):
            return inferred(ops.Equal(label, density), [theorem])
        if law.family is NORMAL and len(confining) == 1 and len(_indices(x)) == len(variable.plates):
            (sign, threshold), (mean, variance) = self.side_of(x), law.parameters
            truncated = TRUNCATED_NORMAL.of(sign * (mean - threshold), variance, ZERO, INFINITY)
            return inferred(ops.Equal(label, ops.Density(sign * (x - threshold), truncated)), [theorem])
        raise Unproved(f"the model confines {variable.name} otherwise than a {law.family.title} law does")

    def side_of(self, x: Expr) -> tuple[Expr, Expr]:
        """s = ±1 and c, where one observed indicator on the same plates says that s*(x - c) > 0."""
        variable = self.variables[_array(x).name]
        y, *others = [y for y in self.variables.values() if y.definition and variable.name in y.mentioned] or [variable]
        spans = [[plate[1:] for plate in each.plates] for each in (y, variable)]
        if isinstance(y.definition, ops.Indicator) and y.name in self.observed and not others and spans[0] == spans[1]:
            own = {plate[0].name: index for plate, index in zip(y.plates, _indices(x), strict=True)}
            seen, condition = (rewrite.substitute(part, own) for part in (y.element, y.definition.condition))
            if isinstance(condition, ops.Order) and x in condition.args:
                condition = condition if condition.left is x else condition.mirrored()
                if variable.name not in condition.right.free:
                    return (2 * seen - 1 if 1 in condition.signs else 1 - 2 * seen), condition.right
        raise Unproved(f"the model confines {variable.name} otherwise than to one side of a threshold")

    def categorical(self, theorem: Theorem) -> Theorem:
        """A log density Σ δ(z, k) w[k] gives each category k the weight exp(w[k])."""
        label, right = _logarithm_of(theorem)
        match label.subjects, right:
            case [z], ops.Sum(ops.Mul([ops.Delta(subject, category), weight]), k, first, last) if (
                subject,
                category,
            ) == (z, k):
                variable = self.variables[_array(z).name]
                facts = set(ops.Integers(first, last).facts(z))
                if (
                    variable.name not in weight.free
                    and k.name not in label.free
                    and _same_facts(self._confining(variable.name), facts, variable, z)
                ):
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
        label = self.evidence([_array(z).name])
        return inferred(
            ops.Equal(label, over(plates, ops.Log(terms.with_body(weights.right))) + rest), [local], "the sum rule"
        )

    def bound(self, factors: Sequence[Draw], values: Sequence[Theorem], posterior: str | None = None) -> Theorem:
        """log p(y) >= E[log p(y, z)] - E[log q(z)], with equality if q is the posterior.

        `values` show that each of `expected_terms` is finite when the latent variables follow the factors.
        """
        terms, latent = self.expected_terms(factors), {factor.name for factor in factors}
        laws = {factor.statement for factor in factors}
        for term, value in zip(terms, values, strict=True):
            stated = {fact for fact in value.assumptions if fact.has(ops.Follows)}
            needed = {ops.IsRandom(factor.whole) for factor in factors if factor.name in term.free}
            if (
                not isinstance(value.statement, ops.Equal)
                or value.statement.left is not term
                or not stated <= laws
                or not needed <= set(value.assumptions)
            ):
                raise Unproved(f"{value.statement} does not give {term} under these factors")
        if not latent <= self.variables.keys() - set(self.observed) or any(
            x.definition and latent & x.mentioned for x in self.variables.values()
        ):
            raise Unproved("the factors must be those of latent variables that no function confines")
        others = [x.symbol for x in self.variables.values() if x.name not in latent]
        evidence, total = (
            self.evidence(latent),
            build.plus(*terms[: len(self.lines)], *(-term for term in terms[len(self.lines) :])),
        )
        if posterior is None:
            return inferred(ops.AtLeast(evidence, total), values, "the evidence lower bound")
        subjects = [factor.whole for factor in factors]
        exact = ops.Equal(build.probability(subjects, (), posterior), build.probability(subjects, others))
        return inferred(ops.Equal(evidence, total), values, BAYES, assuming=[exact])

    def expected_terms(self, factors: Sequence[Draw]) -> list[Expr]:
        """The expected log density of each line, then that of each factor."""
        return [*map(ops.Expectation, (*self.lines, *map(log_density_of, factors)))]


def _same_facts(conditions: Collection[Expr], of_part: Collection[Expr], variable: Variable, x: Expr) -> bool:
    """Whether the conditions on a variable say just this of each of its parts x."""
    own = {index.name: plate[0] for index, plate in zip(_indices(x), variable.plates, strict=False)}
    each = (rewrite.substitute(fact, own) for fact in of_part)
    return set(conditions) == {
        ops.IsInteger(variable.symbol) if isinstance(f, ops.IsInteger) else variable.for_each(f) for f in each
    }


def given_the_rest(theorem: Theorem) -> Theorem:
    """From the log density of several variables, that of the first given the others."""
    label, right = _logarithm_of(theorem)
    first, *others = label.subjects
    return inferred(
        ops.UpToConstant(ops.Log(build.probability([first], [*others, *label.given], label.function)), right, first),
        [theorem],
    )


def of_the_rest(theorem: Theorem, conditional: Theorem, point: Expr) -> Theorem:
    """q(b) = q(a, b)/q(a | b) wherever a lies in the support, so also at this point."""
    label, right = _logarithm_of(theorem)
    first, *others = label.subjects
    match conditional.statement:
        case ops.Equal(left, ops.Density(x, _) as density) if (
            x is first and ops.Log(left) is _sides(given_the_rest(theorem))[0]
        ):
            bound = {
                part.variable.name
                for part in walk(right)
                if isinstance(part, ops.Binder) and _array(x).name in part.free
            }
            there = rewrite.replace(ops.Add(right, ops.Neg(ops.Log(density))), {x: point})
            if bound.isdisjoint(point.free | x.free) and _array(x).name not in there.free and point.shape == x.shape:
                rest = ops.Log(build.probability(others, label.given, label.function))
                return inferred(ops.UpToConstant(rest, there, *others), [theorem, conditional], "the product rule")
    raise Unproved(f"{conditional.statement} does not take {first} out of {label}")
