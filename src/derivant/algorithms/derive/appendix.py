"""The parts of the page that all three methods share. Each line is added with the kernel's theorem for it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from derivant.algorithms.derive.blocks import Conditional, Share, Solved, Solver, averaged, own_names, refusing
from derivant.algorithms.derive.joint import Terms, gathered
from derivant.algorithms.derive.vocabulary import Vocabulary
from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability import bounds
from derivant.kernel.probability import logarithms as rules
from derivant.kernel.probability.conditionals import LogJoint
from derivant.kernel.probability.entries import whole_of
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, ZERO, Expr, abbreviations, build, ops, symbols, walk
from derivant.notation.context import Context
from derivant.notation.draws import Draw, with_draw
from derivant.notation.plates import Plate, for_all
from derivant.notation.rewrite import replace, unfold
from derivant.proving.verdict import Verdict
from derivant.render.page import Chain, Definitions, Step
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics.coefficients import log_density
from derivant.tactics.monomials import Monomial
from derivant.tactics.moves import Prose, listing, prose

Line = tuple[Theorem, Prose]  # and the reason for it


class Appendix:
    def __init__(self, page: Derivation, joint: LogJoint, unknown: Collection[str], latent: Collection[str]) -> None:
        """`unknown` are the symbols that the algorithm finds, and `latent` those of them that it gives a law."""
        self.page, self.joint, self.network = page, joint, joint.network
        context = self.network.context
        self.unknown = [context.lookup(name) for name in unknown]
        constants = frozenset[str]().union(
            *(part.free for part in (*self.network.lines, *context.facts, *context.named))
        )
        self.writer = Terms(joint.variables.values(), latent, constants)
        self.vocabulary = Vocabulary(page.names, names_precisions=page.appearance.spread == "precision")
        with refusing([joint.variables[name].symbol for name in latent]):
            self.lines = [self.writer.of(line) for line in joint.lines]
        page.names.reserve(*self.writer.indices, *joint.distances.values())
        self.solver = Solver(self.writer, [term for line in self.lines for term in line], self.vocabulary, joint)
        self.q = page.names.variable("q", "q_tilde").name  # of the approximation, or of the posterior in EM
        self._written: dict[Expr, Theorem] = {}  # each line's log density, as its terms

    def context(self, factors: Sequence[Draw] = (), plates: Sequence[Plate] = ()) -> Context:
        """With these variables random, the others anywhere in their supports, and each index in its range."""
        random = {self.joint.variable_of(factor.whole).name for factor in factors}
        fixed = (variable for name, variable in self.joint.variables.items() if name not in random)
        context = self.network.declared.assuming(*(fact for variable in fixed for fact in variable.support))
        for factor in reversed(factors):
            for symbol in symbols(factor.whole, factor.law):
                context = context.naming(symbol) if symbol.args and symbol.name not in context.names else context
            # What scales a variance that is itself random is positive, as β is in N(m, inv(βL)).
            if not random.isdisjoint((variance := factor.law.parameters[-1]).free):
                scales = (x for x in Monomial.of(variance).powers if random.isdisjoint(x.free))
                context = context.assuming(
                    *(for_all(ops.Greater(x, 0), [p for p in factor.plates if p[0].name in x.free]) for x in scales)
                )
            context = with_draw(context, factor.name, factor.law, factor.plates)
        return context.assuming(*(fact for index, *span in plates for fact in ops.Integers(*span).facts(index)))

    def chain(self, context: Context, *lines: Line, label: Expr | None = None) -> int:
        """Gives the number of its last equation. A label is defined by the first line's left side."""
        steps = [_step(theorem, reason) for theorem, reason in lines]
        steps[:0] = [Step(label, "==", steps[0].left, (), None)] if label else []
        self.page.add(Chain(tuple(steps), context, self._joint_in(context) if steps[0].left.has(ops.Apply) else ()))
        return self.last_equation

    def _joint_in(self, context: Context) -> tuple[Expr, Expr]:
        """With its distance in place of each variable whose factor is that of its distance."""
        joint, random = self.joint, context.having(ops.IsRandom)
        label = replace(joint.label, {joint.variable_of(whole): whole for whole in random})
        return label, joint.in_terms_of(random, build.plus(*joint.lines))

    @property
    def last_equation(self) -> int:
        return sum(len(block.steps) for block in self.page.page.blocks if isinstance(block, Chain))

    def log_joint(self, keeps_constants: bool = False) -> Theorem:
        names, terms = {x.name for x in self.unknown}, self.solver.terms
        dropped = [] if keeps_constants else [term for term in terms if names.isdisjoint(term.body.free)]
        self.solver.terms = kept = [term for term in terms if term not in dropped]
        context = self.context()
        each = [gathered(line) for line in self.lines]
        prover = Prover(SEARCH, context)
        written = [rules.equal(line, value, prover) for line, value in zip(self.joint.lines, each, strict=True)]
        self._written = dict(zip(self.joint.lines, written, strict=True))
        theorem = self.joint.written_out(written, gathered(kept), gathered(dropped), self.unknown, prover)
        reason = prose("write out the densities")
        if deltas := _indicators(theorem.statement):
            reason = prose("{}, where {} is 1 if {} and 0 otherwise", reason, deltas[0], ops.Equal(*deltas[0].args))
        if dropped:
            reason = prose("{}, and drop the terms that are free of {}", reason, listing(self.unknown))
        functions = [
            x.for_each(ops.Equal(x.element, x.definition)) for x in self.joint.variables.values() if x.definition
        ]
        self.page.section("The joint density")
        self.page.say(prose("It is 0 unless {}. There", listing(functions)) if functions else "By the product rule,")
        self.chain(context, (theorem, reason), label=self.joint.label)
        return theorem

    def _opening(self, whole: Theorem, solved: Solved, others: Sequence[Draw] | None, prover: Prover) -> list[Line]:
        """The block's log density: the terms in it, or their expectation under the other factors."""
        share, outside = solved.share, Prover(SEARCH, self.context())
        local = self.joint.terms_in(whole, share.parts, share.plates, share.terms, share.rest, outside)
        if others is None:
            return [(self.joint.full_conditional(local), _keeping(share))]
        approximation = [fact for fact in self.context(others).facts if fact not in outside.context.facts]
        first = self.joint.best_factor(local, approximation, self.q)
        mean = rules.up_to_constant(rules.sides(first)[1], solved.averaged, ZERO, share.parts, prover)
        if solved.averaged is share.terms:
            return [(rules.joined(first, mean), _keeping(share))]
        return [(first, _keeping(share)), (mean, prose("take the expectation under the other factors"))]

    def block(self, whole: Theorem, solved: Solved, others: Sequence[Draw] | None) -> list[tuple[Theorem, int]]:
        """The law of each of its variables, with its equation's number. With no other factors it is a conditional."""
        context = self.context(others or (), solved.share.plates)
        lines = self._opening(whole, solved, others, prover := Prover(SEARCH, context))
        together, laws = rules.joined(*(theorem for theorem, _ in lines)), list[tuple[Theorem, int]]()
        for k, conditional in enumerate(solved.conditionals):
            x = conditional.x
            if k:
                lines = [_divided(together, laws[-1][0], solved.conditionals[k - 1], conditional.line, prover)]
                together = lines[0][0]
            own = together
            if k + 1 < len(solved.conditionals):
                self.chain(context, *lines)
                own, lines = rules.given_the_rest(together), []
            if conditional.collected is not conditional.line:
                step = rules.up_to_constant(conditional.line, conditional.collected, conditional.constant, [x], prover)
                own, reason = rules.joined(own, step), prose("collect the terms in {}", x)
                if conditional.weights and lines:  # a label's terms are all but collected
                    left, reason = lines.pop()
                    step = rules.joined(left, step)
                lines.append((step if lines else own, reason))
            if lines:
                self.chain(context, *lines)
            laws.append(self._law(conditional, own, prover))
        return laws

    def _law(self, conditional: Conditional, theorem: Theorem, prover: Prover) -> tuple[Theorem, int]:
        x, law, context = conditional.x, conditional.law, prover.context
        if conditional.weights:
            theorem = self.joint.categorical(theorem)
            chance = prose(
                "so {} is categorical, with probabilities {}",
                x,
                ops.Equal(conditional.weights.part, theorem.statement.args[0]),
            )
            return theorem, self.chain(context, (theorem, chance))
        constant = conditional.statistics.of(log_density(x, law)).get(ONE, ZERO)
        given = frozenset(name for name in abbreviations(conditional.line) if name in self.vocabulary.parameters)
        try:
            kernel = rules.up_to_constant(
                conditional.collected, ops.Log(ops.Density(x, law)), -constant, [x], prover, given
            )
        except Unproved:
            needs = ops.listed(map(unfold, law.family.constraints(x, law.parameters)))
            raise NotDerivedError(
                f"{x} has a {law.family.title} kernel, which is a density only if {needs}; that was not shown",
                self.page,
            ) from None
        theorem = self.joint.normalised(rules.joined(theorem, kernel))
        title, names = law.family.title, own_names(conditional, self.vocabulary)
        self.page.say(
            f"Up to a constant, this is the logarithm of {'an' if title[0] in 'aeio' else 'a'} {title} density."
        )
        if conditional.variable.name in self.joint.distances:
            self.page.say(prose("The data confine {} to one side, so the law is truncated.", x))
            distance = ops.indexed(self.joint.distances[conditional.variable.name], *whole_of(x)[1])
            self.page.say(prose("Write {}, which is positive.", ops.Equal(distance, self.joint.truncated(x, law).at)))
        if names:
            self.page.say("With").add(Definitions(tuple(names), context))
        self.page.say("we have" if names else "So")
        return theorem, self.chain(context, (theorem, ()))

    def fix_priors(self) -> None:
        """Before a line on the evidence, which the constant in a prior would shift."""
        if priors := self.joint.priors_as_written:
            self.page.say(prose("We take {}; a constant factor in a prior would shift both sides.", listing(priors)))

    def expected_terms(self, factors: Sequence[Draw]) -> list[Expr]:
        """The value of each of the bound's terms: the expected log density of each line, then of each factor."""
        return [averaged(gathered(self.writer.of(line)), factors) for line in bounds.log_densities(self.joint, factors)]

    def bound(
        self, factors: Sequence[Draw], values: Sequence[Expr], reason: Prose, is_exact: bool = False
    ) -> list[Theorem]:
        """The bound as a sum of expectations, then the value of each."""
        context, count = self.context(factors), len(self.lines)
        prover, theorems = Prover(SEARCH, context), []
        for line, value in zip(bounds.log_densities(self.joint, factors), values, strict=True):
            written = self._written.get(line) or rules.equal(line, gathered(self.writer.of(line)), prover)
            theorems.append(rules.in_expectation(written, value, prover))
        whole = bounds.bound(self.joint, factors, theorems, self.q if is_exact else None)
        self.chain(context, (whole, reason))
        leads = {0: prose("the model's terms are"), count: prose("and those of {} are", build.symbol(self.q))}
        for k, theorem in enumerate(theorems):
            self.chain(context, (theorem, leads.get(k, ())))
        return [whole, *theorems]


def _divided(together: Theorem, law: Theorem, first: Conditional, line: Expr, prover: Prover) -> Line:
    """From the log density of a group and the law of its first variable, the log density of the others."""
    x, mean = first.x, first.law.parameters[0]
    _, at_mean, others = rules.sides(quotient := rules.of_the_rest(together, law, mean))
    reason = prose("divide by this density. The quotient is free of {}, so put {}", x, ops.Equal(x, mean))
    return rules.joined(quotient, rules.up_to_constant(at_mean, line, ZERO, others, prover)), reason


def _step(theorem: Theorem, reason: Prose) -> Step:
    left, right, *varying = (statement := theorem.statement).args
    return Step(left, statement.spelling, right, reason, Verdict.of(theorem), tuple(varying))


def _indicators(expr: Expr) -> list[Expr]:
    return [part for part in walk(expr) if isinstance(part, ops.Delta)]


def _keeping(share: Share) -> Prose:
    parts, indices = listing(share.parts), listing(index for index, _, _ in share.plates)
    if not share.plates:
        return prose("keep the terms in {}", parts)
    return prose(
        "the terms in {} are a sum over {}, so the law is a product over {}. Keep the terms in {}",
        listing(whole_of(x)[0] for x in share.parts),
        indices,
        indices,
        parts,
    )
