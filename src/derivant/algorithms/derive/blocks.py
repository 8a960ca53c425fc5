"""One block's law: keep the terms in it, average them over the other factors, collect, and recognise the family.

A Gibbs conditional, a mean-field factor and an E step differ only in the factors that are averaged over.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from derivant.algorithms.derive.joint import Term, Terms, at_one_index, categories, gathered, is_label
from derivant.algorithms.derive.means import Mean
from derivant.algorithms.derive.naming import NORMALS, Naming
from derivant.algorithms.derive.vocabulary import Array, Vocabulary
from derivant.distributions.families import CATEGORICAL, NORMAL
from derivant.errors import NotDerivedError
from derivant.kernel.probability.conditionals import LogJoint
from derivant.kernel.probability.entries import whole_of
from derivant.kernel.probability.network import Variable
from derivant.notation import ONE, ZERO, Expr, abbreviations, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.draws import Draw
from derivant.notation.plates import Plate
from derivant.notation.rewrite import at, replace, substitute
from derivant.tactics.coefficients import log_density, recognised
from derivant.tactics.monomials import Monomial, factored, product, summands, tidy, total
from derivant.tactics.recognition import support_of
from derivant.tactics.statistics import Coefficients, NotLinear, Statistics, uses


@dataclass(frozen=True)
class Share:
    """The terms of the log joint density that involve a block's parts at one index of its plates."""

    parts: tuple[Expr, ...]
    plates: tuple[Plate, ...]
    terms: Expr
    rest: Expr  # of the log joint density, beside the sum of the terms over the plates


@dataclass(frozen=True)
class Conditional:
    """Of one variable, given those after it in its block."""

    variable: Variable
    statistics: Statistics
    plates: tuple[Plate, ...]
    line: Expr  # its log density, up to a constant
    collected: Expr
    constant: Expr  # the line less what is collected
    law: ops.Law  # of a label, with its array of probabilities
    weights: Array | None = None  # that array

    @property
    def x(self) -> Expr:
        return self.statistics.x


@dataclass(frozen=True)
class Solved:
    share: Share
    averaged: Expr
    conditionals: tuple[Conditional, ...]


@contextmanager
def refusing(variables: Sequence[Expr]) -> Iterator[None]:
    try:
        yield
    except NotLinear as failure:
        raise NotDerivedError(
            f"no closed form was found for {ops.listed(variables)}: the term {failure.part} is in the way"
        ) from None


def averaged(expr: Expr, factors: Sequence[Draw]) -> Expr:
    """Each factor comes before those that its law mentions."""
    for factor in factors:
        with refusing([factor.whole]):
            expr = tidy(Mean(factor)(expr))
    return expr


@dataclass
class Solver:
    writer: Terms
    terms: list[Term]  # of the log joint density
    vocabulary: Vocabulary
    joint: LogJoint
    names_all: bool = False  # a factor's parameters are read by others, so each needs an array
    names_weights: bool = False  # in EM a label's log weights give the likelihood too

    def share(self, wholes: Sequence[Expr], plates: Sequence[Plate]) -> Share:
        """Index by index if the terms allow it, and otherwise for a plate of scalars as one vector."""
        names = {whole.name for whole in wholes}
        own = [term for term in self.terms if names & term.body.free]
        rest = gathered(term for term in self.terms if term not in own)
        try:
            terms = gathered(at_one_index(term, wholes, plates) for term in own)
        except NotLinear:
            if not all(whole.is_vector for whole in wholes):
                raise
            plates, terms = (), gathered(own)
        return Share(tuple(ops.indexed(whole, *(p[0] for p in plates)) for whole in wholes), tuple(plates), terms, rest)

    def solve(self, variables: Sequence[Variable], others: Sequence[Draw]) -> Solved:
        """The variables come before those that their laws mention."""
        wholes, plates = [x.symbol for x in variables], {self.writer.plates_of(x) for x in variables}
        if len(plates) > 1:
            raise NotDerivedError(f"{ops.listed(wholes)} can share a block only if they are on the same plates")
        with refusing(wholes):
            share = self.share(wholes, plates.pop())
        line = whole = averaged(self.joint.in_terms_of([q.whole for q in others], share.terms), others)
        weights = {whole_of(q.law.parameters[0])[0]: q.whole for q in others if q.law.family is CATEGORICAL}
        conditionals = []
        for k, (variable, x) in enumerate(zip(variables, share.parts, strict=True), 1):
            naming = Naming(self.vocabulary, variable, share.plates, {y.name for y in wholes[k:]}, self.names_all)
            with refusing([variable.symbol]):
                last = self._label(naming, x, line) if is_label(variable) else self._law(naming, x, line, weights)
            conditionals.append(last)
            if naming.given:  # what is left is free of x, so x may be put at its mean
                if last.law.family not in NORMALS:
                    raise NotDerivedError(f"{x} can share a block with {wholes[-1]} only if it is normal given that")
                line = tidy(replace(total(line, -log_density(x, last.law)), {x: last.law.parameters[0]}))
        return Solved(share, whole, tuple(conditionals))

    def _law(self, naming: Naming, x: Expr, line: Expr, weights: Mapping[Expr, Expr]) -> Conditional:
        variable, plates = naming.variable, naming.plates
        axis = self.writer.plate(x.rows, plates) if x.is_vector else (build.symbol("an entry"), ONE, ONE)
        domain = self._domain(variable, plates)
        statistics = Statistics(x, axis[0], is_binary=domain == ops.Integers(ZERO, ONE), takes_any=True)
        found = statistics.of(line)
        constant = found.pop(ONE, ZERO)
        found = {key: self.vocabulary.with_counts(value, weights, [*plates, axis]) for key, value in found.items()}
        if x is variable.symbol and variable.plates and domain != ops.REALS:  # its entries are tied together
            raise NotLinear(next(term.tree for term in reversed(self.terms) if variable.name in term.body.free))
        spans = (fact for index, *span in plates for fact in ops.Integers(*span).facts(index))
        context, first = self.joint.network.context.assuming(*spans), variable.law.family if variable.law else None
        try:
            law = recognised(found, statistics, domain, context, naming, first)
        except NotLinear as failure:
            key = failure.part
            raise NotLinear(statistics.paired(key, found[key]) if key in found else line) from None
        return Conditional(variable, statistics, plates, line, collected(statistics, found), constant, law)

    def _domain(self, variable: Variable, plates: Sequence[Plate]) -> ops.Domain:
        if variable.law is None:
            return domain_of(variable.symbol, self.joint.network.context)
        indices = {own[0].name: plate[0] for own, plate in zip(variable.plates, plates, strict=False)}
        parameters = [substitute(parameter, indices) for parameter in variable.law.parameters]
        domain: ops.Domain = variable.law.family.domain(variable.element, parameters)
        return domain

    def _label(self, naming: Naming, x: Expr, line: Expr) -> Conditional:
        z, outer = naming.variable, naming.plates
        plates = (*outer, plate := self.writer.plate(categories(z), outer))
        weight = _weight(line, x, plate)
        if naming.given or z.name in weight.free:
            raise NotLinear(line)
        if self.names_weights:
            weight = self.vocabulary.parameter((z.name, "weights"), "ell", z.symbol, weight, plates)
        held = self.vocabulary.array(z.name, "r", z.symbol, ONE, plates)
        law = CATEGORICAL.of(ops.indexed(held.whole, *(index for index, _, _ in outer)))
        whole = ops.Sum(ops.Mul(ops.Delta(x, plate[0]), weight), *plate)
        return Conditional(z, Statistics(x, plate[0]), outer, line, whole, ZERO, law, held)

    def factor(self, conditional: Conditional) -> Draw:
        law = self.vocabulary.as_read(conditional.law)
        assert isinstance(law, ops.Law)
        if (distance := self.joint.distances.get(conditional.variable.name)) and law.family is NORMAL:
            return Draw(distance, self.joint.truncated(conditional.x, law).law, conditional.plates)
        return Draw(conditional.variable.symbol, law, conditional.plates)


def _weight(expr: Expr, z: Expr, plate: Plate) -> Expr:
    """The w(k) of a formula that is the sum of δ(z, k) w(k)."""
    if len(terms := summands(expr)) > 1:
        return total(*(_weight(term, z, plate) for term in terms))
    constant, moving = Monomial.of(expr).apart([whole_of(z)[0].name])
    match moving.tree():
        case ops.Sum(body, index) as series if ops.Delta(z, index) in Monomial.of(body).powers:
            inner = product(at(series, plate[0]), 1 / ops.Delta(z, plate[0]))
        case ops.Sum(_, index, first, last) as series:
            if index is plate[0]:
                taken = {part.name for part in walk(series) if isinstance(part, ops.Symbol)}
                index = build.symbol(ops.fresh_name("j", taken, "t"))
            inner = tidy(ops.Sum(_weight(at(series, index), z, plate), index, first, last))
        case ops.Add() as terms_inside:
            inner = _weight(terms_inside, z, plate)
        case _:
            raise NotLinear(expr)
    return product(constant.tree(), inner)


def collected(statistics: Statistics, coefficients: Coefficients) -> Expr:
    """The highest power first."""
    keys = sorted(coefficients, key=lambda key: key is statistics.x)
    return total(*(statistics.paired(key, _compact(coefficients[key])) for key in keys))


def _compact(coefficient: Expr) -> Expr:
    """With -1/2 outside the bracket, if it is in every term."""
    terms = [Monomial.of(term) for term in summands(coefficient)]
    if len(terms) > 1 and all(term.number.denominator == 2 for term in terms):
        return product(factored(total(*(product(2, term.tree()) for term in terms))), build.number(1) / 2)
    return factored(coefficient)


def domain_of(whole: Expr, context: Context) -> ops.Domain:
    """Where the declarations put a symbol that has no law, or each of its parts."""
    facts = [
        fact.opened()[0] if isinstance(fact, ops.Every) else fact for fact in context.facts if whole.name in fact.free
    ]
    if any(isinstance(fact, ops.IsDefinite) for fact in facts):
        return ops.DEFINITE
    if any(isinstance(fact, ops.Equal) and isinstance(fact.left, ops.Sum) for fact in facts):
        return ops.SIMPLEX
    x = build.symbol("an entry")
    return support_of(
        x,
        Context(
            (),
            tuple(
                replace(fact, dict.fromkeys((use for use in uses(fact, whole) if not use.shape), x)) for fact in facts
            ),
        ),
    )


def own_names(conditional: Conditional, vocabulary: Vocabulary) -> list[ops.Let]:
    """Its parameters, each after those that it uses."""
    names, earlier = abbreviations(conditional.law, conditional.collected), abbreviations(conditional.line)
    return [name for name in names if name in vocabulary.parameters and name not in earlier]
