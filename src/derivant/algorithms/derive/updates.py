"""From derived laws to the lines of the algorithm: in the page's notation for its box, and in arrays for its run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace as changed

from derivant.algorithms.derive.appendix import Appendix
from derivant.algorithms.derive.blocks import Conditional, own_names
from derivant.algorithms.derive.naming import NORMALS
from derivant.algorithms.derive.vocabulary import Array
from derivant.algorithms.scheme import Block, Method, Scheme, Update
from derivant.kernel.probability import logarithms as rules
from derivant.kernel.rules import stages
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import INFINITY, Expr, abbreviations, ops
from derivant.notation.draws import Draw
from derivant.notation.plates import Plate
from derivant.notation.rewrite import at, replace, transform
from derivant.render.page import Procedure
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics import mean_field
from derivant.tactics.monomials import tidy, total
from derivant.tactics.moves import prose


class Updates:
    """An update's value keeps its expectations, such as E[log w[k]], until the scheme is made."""

    def __init__(self, appendix: Appendix) -> None:
        self.appendix, self.vocabulary = appendix, appendix.vocabulary
        self.factors: list[Draw] = []

    def parameters(self, conditional: Conditional, equation: int) -> list[Update]:
        read, arrays = self.vocabulary.as_read, self.vocabulary.parameters
        names = own_names(conditional, self.vocabulary)
        return [changed(arrays[name].gets(read(name.definition)), equation=equation) for name in names]

    def weights(self, conditional: Conditional, target: Expr, equation: int) -> Update:
        assert conditional.weights and isinstance(conditional.collected, ops.Sum)
        weight = self.vocabulary.as_read(conditional.collected.body.args[1])
        return Update(target, conditional.weights.plates, weight, True, equation)

    def draw(self, conditional: Conditional, law: Theorem, equation: int) -> list[Update]:
        whole, plates, updates = conditional.variable.symbol, conditional.plates, self.parameters(conditional, equation)
        if conditional.weights:
            return [*updates, self.weights(conditional, whole, equation)]
        density = self.vocabulary.as_read(law.statement.args[1])
        assert isinstance(density, ops.Density)
        if density.at is conditional.x:
            return [*updates, Update(whole, plates, density.law, equation=equation)]
        sign, threshold = self.appendix.joint.side_of(conditional.x)
        distance = Array(self.appendix.joint.distances[whole.name], plates)
        return [
            *updates,
            Update(distance.whole, plates, density.law, equation=equation),
            Update(whole, plates, threshold + sign * distance.part, equation=equation),
        ]

    def _axes(self, factor: Draw) -> list[Plate]:
        plates = list(factor.plates)
        for size in factor.whole.axes[len(plates) :]:
            plates.append(self.appendix.writer.plate(size, plates))
        return plates

    def in_arrays(self, expr: Expr) -> Expr:
        """With a part of an array for each expectation, which is thereby noted as needed."""

        def part(leaf: Expr) -> Expr:
            if not isinstance(leaf, ops.Expectation):
                return leaf
            [factor] = (factor for factor in self.factors if factor.name in leaf.free)
            return self.vocabulary.expectation(leaf, factor.whole, [index for index, _, _ in self._axes(factor)])

        return transform(expr, part)

    def factor(self, conditionals: Sequence[Conditional], equations: Sequence[int]) -> Block:
        """Its expectations are derived on the page, so all that are needed must have been noted."""
        appendix, own = self.appendix, [self.appendix.solver.factor(each) for each in conditionals]
        updates, at_point, means = list[Update](), list[Update](), dict[str, Update]()
        for conditional, factor, equation in zip(conditionals, own, equations, strict=True):
            updates += self.parameters(conditional, equation)
            if weights := conditional.weights:
                updates.append(self.weights(conditional, weights.whole, equation))
                at_point.append(weights.gets(ops.Delta(conditional.x, weights.plates[-1][0])))
                means[factor.name] = Update(weights.whole, weights.plates, weights.part)
                continue
            whole, mean = conditional.variable.symbol, _mean(factor, own)
            if factor.whole is whole:
                at_point += self._at_point(conditional)
            else:  # the factor is that of its distance from a threshold
                sign, threshold = appendix.joint.side_of(conditional.x)
                at_point.append(Update(factor.whole, factor.plates, sign * (conditional.x - threshold)))
                mean = threshold + sign * mean
            means[whole.name] = Update(whole, factor.plates, mean)
        needed = [
            (leaf, held) for leaf, held in self.vocabulary.expectations.items() if any(q.name in leaf.free for q in own)
        ]
        for k, (leaf, held) in enumerate(needed):
            context = appendix.context(own, held.plates)
            theorem = rules.equal(leaf, value := tidy(mean_field.averaged(leaf, context)), Prover(SEARCH, context))
            equation = appendix.chain(context, (theorem, () if k else prose("under this law,")))
            updates.append(changed(held.gets(value), equation=equation))
            at_point.append(held.gets(leaf.args[0]))
        wholes = tuple(conditional.variable.symbol for conditional in conditionals)
        laws = {x.name: Update(x, factor.plates, factor.law) for x, factor in zip(wholes, own, strict=True)}
        return Block(wholes, tuple(updates), tuple(at_point), laws, means)

    def _at_point(self, conditional: Conditional) -> list[Update]:
        """A normal law is a point mass if its variance is 0, or if what divides its variance is infinite."""
        if conditional.law.family not in NORMALS:
            return []
        (mean, variance), arrays = conditional.law.parameters, self.vocabulary.parameters
        if mean not in arrays or arrays[mean].plates != conditional.plates:
            return []
        if variance in arrays:
            return [arrays[mean].gets(conditional.x), arrays[variance].gets(ops.Zero(variance.rows, variance.cols))]
        divisors = ops.factors_of(variance.bottom) if isinstance(variance, ops.Div) else ()
        return [arrays[mean].gets(conditional.x), *(arrays[name].gets(INFINITY) for name in divisors if name in arrays)]

    def box(self, blocks: Iterable[Block], principle: str, theorems: Sequence[Theorem] = ()) -> None:
        """An abbreviation is worked out before its first use, and again if what it is made from has changed."""
        lines, fresh = list[Expr](), set[Expr]()
        leaves = {held.whole: leaf for leaf, held in self.vocabulary.expectations.items()}
        for update in (update for block in blocks for update in block.updates):
            for name in (name for name in abbreviations(update.value) if name not in fresh):
                defined = Array(name, ()).gets(name.definition)
                lines.append(ops.Gets(ops.indexed(name, *(index for index, _, _ in defined.plates)), defined.value))
                fresh.add(name)
            indices = [index for index, _, _ in update.plates]
            if update.is_log_weight and len(update.target.axes) < len(indices):
                chance = ops.Apply(ops.Equal(ops.indexed(update.target, *indices[:-1]), indices[-1]), data=("p", 1))
                lines.append(ops.Proportional(chance, ops.Exp(update.value)))
            else:
                kind = (
                    ops.Proportional
                    if update.is_log_weight
                    else ops.Follows
                    if isinstance(update.value, ops.Law)
                    else ops.Gets
                )
                target = leaves.get(update.target) or ops.indexed(update.target, *indices)
                value = ops.Exp(update.value) if update.is_log_weight else update.value
                if value.shape and isinstance(value, ops.Inverse) and isinstance(value.matrix, ops.Add):
                    target, value = ops.Inverse(target), value.matrix  # as textbooks have it
                lines.append(kind(target, value))
            fresh = {name for name in fresh if update.target.name not in self.in_arrays(name).free}
        self.appendix.page.add(Procedure(tuple(lines), principle, tuple(theorems)))

    def scheme(self, method: Method, blocks: Sequence[Block], objective: Expr) -> Scheme:
        joint = self.appendix.joint
        own = ((x, x.law or x.definition) for x in joint.variables.values())
        lines = tuple(Update(x.symbol, x.plates, value) for x, value in own if value is not None)
        lowered = (
            changed(block, updates=tuple(changed(u, value=self.in_arrays(u.value)) for u in block.updates))
            for block in blocks
        )
        return Scheme(
            method, joint.network.context, lines, frozenset(joint.observed), tuple(lowered), self.in_arrays(objective)
        )


def estimate(optimum: Theorem, equation: int) -> Block:
    """The M step that sets a parameter to where this maximum is."""
    [(parameter, name)] = stages.statement_of(optimum).point.items()
    update = Array(parameter, ()).gets(transform(name.args[0], _entry_taken))
    return Block((parameter,), (changed(update, equation=equation),), is_estimate=True)


def _entry_taken(part: Expr) -> Expr:
    match part:
        case ops.Entry(ops.Vector() as vector, [index]):
            return at(vector, index)
    return part


def value_of_bound(bound: Theorem, *terms: Theorem) -> Expr:
    values = dict(map(rules.equated, terms))
    return total(*(replace(term, values) for term in ops.terms_of(bound.statement.args[1])))


def _mean(factor: Draw, block: Sequence[Draw]) -> Expr:
    """It is 0/0 where the law has none. One that is affine in the rest of its block is taken at their means."""
    family, x, parameters = factor.law.family, factor.element, factor.law.parameters
    mean: Expr = family.instance(family.mean, x, parameters)
    for need in family.moments_need[:1]:
        exists = ops.Indicator(family.instance(need, x, parameters))
        mean = ops.Div(ops.Mul(exists, mean), exists)
    return replace(mean, {other.element: _mean(other, block) for other in block if other.name in mean.free})
