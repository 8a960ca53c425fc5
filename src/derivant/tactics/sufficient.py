"""A kernel's sufficient statistics, and the law that they give. These are proposals, for the kernel to check.

A family's own formula is collected in the same way as the kernel. Where the two have the same statistics, equating
their coefficients gives the parameters.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from derivant.distributions.families import ALL, BERNOULLI, CATEGORICAL, MATRIX_NORMAL, TRUNCATED_NORMAL
from derivant.distributions.family import Family
from derivant.notation import ONE, ZERO, Expr, abbreviations, build, ops, walk
from derivant.notation.build import exp, inverse, plus, side_by_side, symbol
from derivant.notation.context import Context
from derivant.notation.rewrite import at, replace, substitute, transform
from derivant.tactics import gaussians
from derivant.tactics.factoring import Product, numeral_last, quadratic_form, split_scale, written_out
from derivant.tactics.holding import Held, tidy
from derivant.tactics.moves import Move, Names, naming, prose
from derivant.tactics.presenting import ordered_sum, simplify, size
from derivant.tactics.quadratics import quadratic
from derivant.tactics.recognition import recognise
from derivant.tactics.summands import Name, Summand, scaled, summands

_STEMS = {"shape": "a", "a": "a", "rate": "b", "scale": "b", "b": "b", "mean": "mu", "var": "v"}
_ENTRY, _INDEX = symbol("one entry"), symbol("its index")
Coefficients = dict[Expr, Expr]  # by statistic. That of a matrix stands under a trace, and that of log(x) is a vector.


@dataclass(frozen=True)
class Proposal:
    """The factors equal each of `lines()`, then `rest()` times the density. Up to a constant they are `kernels`."""

    density: ops.Density
    kernels: Sequence[Move]
    lines: Callable[[], Sequence[Move]]
    rest: Callable[[], Sequence[Expr]]

    @property
    def last(self) -> Move:
        return Move(self.density, naming(self.density.law, "kernel", self.density.at))


@dataclass(frozen=True)
class Kernel:
    """A product of factors as a function of x. If x is one entry of a plate, `indices` say which."""

    factors: Sequence[Expr]
    x: Expr
    domain: ops.Domain
    context: Context
    names: Names
    indices: Sequence[Expr] = ()

    @cached_property
    def parts(self) -> tuple[Product, Product]:
        """The factors written out: what involves the variable, and what does not."""
        return Product.of(*map(written_out, self.factors)).partition(lambda part: self.x.name in part.free)

    @cached_property
    def _summands(self) -> list[Summand]:
        return summands(self.parts[0], self.x)

    @property
    def varying(self) -> list[Summand]:
        return [summand for summand in self._summands if self.x.name in summand.core.free]

    @cached_property
    def constant(self) -> Expr:
        fixed = [summand for summand in self._summands if self.x.name not in summand.core.free]
        whole = self.parts[1]
        return Product(whole.powers, whole.exponents + [each.tree() for each in fixed], whole.sign).tree(self.tidy)

    def tidy(self, expr: Expr) -> Expr:
        return tidy(expr, self.context)

    def name(self, value: Expr, *stems: str) -> Expr:
        """An abbreviation such as mu_n. It has the indices that it depends on, or else the variable's number."""
        own = self.x.name.partition("[")[0]
        number = own[len(own.rstrip("0123456789")) :]
        indices = "".join(index.name for index in self.indices if index.name in value.free)
        suffixes = [indices] if indices else [number] * bool(number) + ["n", own.replace("_", "")]
        with self.names.showing(index.name for index in self.indices):
            return self.names.abbreviate(value, *(f"{stem}_{suffix}" for suffix in suffixes for stem in stems))

    def statistic(self, total: ops.Sum) -> Expr:
        """A plain sum of data as n times its mean; a count as N, a weighted sum as s, and a scatter matrix as S."""
        body, indices = total.body, [index.name for index in self.indices if index.name in total.free]
        is_plain = isinstance(body, ops.Indexed) and body.indices == (total.variable,) and total.lower is ONE
        if is_plain and isinstance(body, ops.Indexed) and isinstance(data := body.whole, ops.Symbol):
            average = ops.Mul(1 / total.upper, total)
            mean = self.names.abbreviate(average, f"{data.name}_bar" if data.name.isalpha() else f"m_{data.name}")
            return total.upper * mean if isinstance(mean, ops.Let) else total
        if _is_count(body):
            return self.name(total, "N", "n", "M") if indices else self.names.abbreviate(total, "N", "M")
        if total.cols is not ONE:
            return self.name(total, "C", "G", "Q") if indices else self.names.abbreviate(total, "C", "G", "Q")
        return self.name(total, *("RQ" if body.has(ops.Pow) else "stu")) if indices else total

    @cached_property
    def coefficients(self) -> Coefficients:
        found = _coefficients(self.varying, self.x, self.statistic)
        if (logs := found.get(ops.Log(_ENTRY))) is not None:
            found[ops.Log(_ENTRY)] = ordered_sum([self._over_entries(term) for term in ops.terms_of(logs)])
        return {core: numeral_last(self.tidy(self.in_statistics(value))) for core, value in found.items()}

    def in_statistics(self, expr: Expr) -> Expr:
        """With its sums over data under their names."""
        parts = walk(expr, enter=lambda part: not isinstance(part, (ops.Let, ops.Binder)))
        return replace(expr, {part: self.statistic(part) for part in parts if isinstance(part, ops.Sum)}, tidy=True)

    def _over_entries(self, term: Expr) -> Expr:
        """The vector that has this for its entry."""
        if isinstance(term, ops.Neg):
            return -self._over_entries(term.operand)
        if _INDEX.name not in term.free:
            return term * ops.Ones(self.x.rows)
        if isinstance(term, ops.Entry) and term.indices[-1] is _INDEX:
            array = ops.indexed(term.whole, *term.indices[:-1])
            if _INDEX.name not in array.free and array.shape == self.x.shape:
                return array
        k = self._index(term)
        vector = ops.Vector(substitute(term, {_INDEX.name: k}), k, 1, self.x.rows)
        is_general = not any(index.name in term.free for index in self.indices)
        return self.names.abbreviate(vector, "N", "M") if is_general else self.name(vector, "N", "M")

    def _index(self, *near: Expr) -> Expr:
        """An index that is not seen in these formulas, and has no meaning outside them."""
        seen = {part.name for part in walk(*near, self.x, *self.indices) if isinstance(part, (ops.Symbol, ops.Let))}
        return symbol(ops.fresh_name("k", seen.union(*(fact.free for fact in self.context.facts)), *"jlm"))

    @cached_property
    def collected(self) -> Expr:
        """The kernel, with like terms brought together."""
        powers, exponents = list[Expr](), list[Expr]()
        for core, value in self.coefficients.items():
            if core is ops.Log(_ENTRY):
                k = self._index(value)
                entry = numeral_last(plus(*(_entry_of(term, k) for term in ops.terms_of(value))))
                powers.append(ops.Product(ops.Entry(self.x, k) ** entry, k, 1, self.x.rows))
            elif isinstance(core, ops.Log):
                powers.append(core.argument**value)
            elif core.shape:
                exponents.append(-ops.Trace(self._times(value, -2) * core) / 2)
            else:
                exponents.append(-(self.tidy(gaussians.negated(value)) * core))
        return side_by_side(*powers, exp(plus(*exponents)))

    def _times(self, value: Expr, factor: int) -> Expr:
        return ordered_sum([_rescaled(term, factor) for term in ops.terms_of(value)])

    def collecting(self, line: Expr) -> Move:
        return Move(line, prose("write out the densities, and gather what involves {}", self.x))

    def proposal(self) -> Proposal | None:
        """None if the kernel is of no known family. The parameters may be invalid."""
        if self.domain == ops.Integers(ZERO, ONE):
            return self._by_odds()
        if isinstance(self.domain, ops.Integers) and self.domain.lower is ONE and self._is_label:
            return self._by_weights()
        return self._normal() or self._by_statistics()

    @property
    def _is_label(self) -> bool:
        """Whether it picks a part of an array or a category."""
        picking = (ops.Indexed, ops.Delta, ops.Indicator)
        parts = walk(*map(written_out, self.factors))
        return self.domain.is_finite and any(isinstance(p, picking) and self.x.name in p.free for p in parts)

    def _by_statistics(self) -> Proposal | None:
        x, matched = self.x, self._matched()
        if (law := matched or (None if x.shape else self.recognised(self.collected))) is None:
            return None
        law = law.family.of(*map(self._parameter, law.family.parameters, law.parameters))
        density = ops.Density(x, law)

        def rest() -> list[Expr]:
            varying, fixed = Product.of(density.formula).partition(lambda part: x.name in part.free)
            inside = self.context.assuming(*self.domain.facts(x))
            mismatch = ONE if matched else simplify(self.collected / varying.tree(), inside)
            return [Product.of(self.constant, 1 / fixed.tree(), mismatch).tree(self.tidy)]

        return Proposal(
            density,
            [self.collecting(self.collected)],
            lambda: [self.collecting(side_by_side(self.constant, self.collected))],
            rest,
        )

    def _parameter(self, role: str, value: Expr) -> Expr:
        """Under a name if it is long. A matrix law's degrees of freedom stay as they are, to be compared with d."""
        if size(value) <= 2 or not value.free or (self.domain == ops.DEFINITE and not value.shape):
            return value
        return self.name(value, *("Psi", "W") if value.cols is not ONE else [_STEMS.get(role, role)])

    def _matched(self) -> ops.Law | None:
        """The first family over this domain that has just these statistics, with a parameter in each coefficient."""
        for family in ALL:
            own_x, parameters = family.generic()
            if len(own_x.axes) != len(self.x.axes) or family.domain(own_x, parameters) != self.domain:
                continue
            sizes = {own.name: mine for own, mine in zip(own_x.axes, self.x.axes, strict=True)}
            unknowns = {p.name: ops.Symbol(*substitute(p, sizes).args, data=f"own {p.name}") for p in parameters}
            own = [
                [substitute(part, sizes | unknowns | {"x": self.x}) for part in pair]
                for pair in _of_family(family).items()
            ]
            if {core for core, _ in own} != self.coefficients.keys():
                continue
            solved = [self._solved(value, self.coefficients[core]) for core, value in own]
            values = dict(filter(None, solved))
            if len(values) == len(solved) and values.keys() == {*unknowns.values()}:
                return family.of(*(values[unknown] for unknown in unknowns.values()))
        return None

    def _solved(self, own: Expr, value: Expr) -> tuple[Expr, Expr] | None:
        """The one parameter in a family's coefficient, and its value."""
        places = [part for part in own.args if any(name.startswith("own ") for name in part.free)]
        if isinstance(own, ops.Symbol) and own.name.startswith("own "):
            return own, numeral_last(self.tidy(value))
        if len(places) != 1:
            return None
        [inner] = places
        match own:
            case ops.Neg():
                return self._solved(inner, self._times(value, -1))
            case ops.Add(terms):
                others = plus(*(term for term in terms if term is not inner))
                others = others * ops.Ones(value.rows) if value.shape and not others.shape else others
                return self._solved(inner, _cancelled([*ops.terms_of(value), *ops.terms_of(gaussians.negated(others))]))
            case ops.Div(top, bottom) if top is inner and ops.rational(bottom) == 2:
                return self._solved(inner, self._times(value, 2))
            case ops.Mul([factor, _]) if ops.rational(factor) == ops.rational(ONE / 2):
                return self._solved(inner, self._times(value, 2))
            case ops.Inverse():
                return self._solved(inner, inverse(value))
            case ops.Entry():
                return self._solved(inner, value)
        return None

    def recognised(self, kernel: Expr) -> ops.Law | None:
        """By its score, for a scalar. The statistics are held whole, so that the parameters are written in them."""
        held, domain = Held(kernel, self.x), self.domain
        folded = held.folded.union(abbreviations(domain.lower, domain.upper))
        law = recognise(held.expr, self.x, domain, self.context.about(kernel), folded)
        return None if law is None else law.family.of(*map(held.released, law.parameters))

    @property
    def is_normal(self) -> bool:
        return quadratic(self.varying, self.x, self.context, lambda total: total) is not None

    def _normal(self) -> Proposal | None:
        """The sum of the squares is one square about the centre, plus its own value there."""
        x = self.x
        if type(self.domain) is not ops.Interval or not self.varying:
            return None
        if (found := quadratic(self.varying, x, self.context, self.statistic)) is None:
            return None
        precision, shared = self.tidy(found.precision), found.shared
        if size(precision) > 2:
            precision = self.name(precision, "Lambda" if precision.shape else "kappa" if x.shape else "lambda")
        pull, powers = gaussians.signed(found.pull), list[Move]()
        if x.is_vector and precision.shape and size(pull) > 2:
            pull = self.name(pull, "h", "eta")
            expanded = exp(shared * (pull.T * x - quadratic_form(x, precision) / 2))
            powers = [Move(expanded, prose("collect the powers of {}", x))]
        mean = self.tidy(gaussians.solved(precision, pull))
        mean = (
            self.name(mean, *(("M", "B") if x.cols is not ONE else ("m", "mu") if self.indices else ("mu", "m")))
            if size(mean) > 2
            else mean
        )
        if x.cols is not ONE:
            scale, across = split_scale(shared)
            law = MATRIX_NORMAL.of(mean, inverse(precision), scaled(1 / scale, inverse(across)))
            square = scale * ops.Trace(build.times(across, (x - mean).T, precision, x - mean))
        else:
            scale, metric = split_scale(shared * precision)
            law = gaussians.normal(mean, gaussians.scaled_matrix(1 / scale, inverse(metric)) if x.shape else 1 / scale)
            square = quadratic_form(x - mean, shared * precision)
        if self.domain != ops.REALS:
            law = TRUNCATED_NORMAL.of(*law.parameters, self.domain.lower, self.domain.upper)
        density, exponent = ops.Density(x, law), plus(*(summand.tree() for summand in self.varying))
        first, second = (
            prose("write out the densities, and collect the exponents"),
            prose("complete the square in {}", x),
        )

        def at_centre() -> Expr:
            centred = (Summand(s.weight, substitute(s.core, {x.name: mean}, tidy=True), s.plates) for s in self.varying)
            return -self.names.abbreviate(plus(*(s.of(s.core, build.number(-2)).tree() for s in centred)), "R", "Q") / 2

        def rest() -> list[Expr]:
            fixed = Product.of(written_out(density)).partition(lambda part: x.name in part.free)[1]
            return [Product.of(self.constant, 1 / fixed.tree()).tree(self.tidy), exp(at_centre())]

        return Proposal(
            density,
            [Move(exp(exponent), first), *powers, Move(exp(-square / 2), second)],
            lambda: [
                Move(side_by_side(self.constant, exp(exponent)), first),
                Move(side_by_side(self.constant, exp(at_centre() - square / 2)), second),
            ],
            rest,
        )

    def _by_odds(self) -> Proposal:
        """Any positive kernel on 0 and 1 is Bernoulli's, with the ratio of its two values for odds."""
        x, kernel, context = self.x, self.collected, self.context
        failure, success = (substitute(kernel, {x.name: value}, tidy=True) for value in (ZERO, ONE))
        odds = simplify(success / failure, context)
        odds = self.name(odds, "o", "r") if odds.free else odds
        law = BERNOULLI.of(odds / (1 + odds) if odds.free else simplify(odds / (1 + odds), context))
        by_odds = prose("{} is 0 or 1", x)

        def front() -> Expr:
            return simplify(self.constant * failure, context)

        return Proposal(
            ops.Density(x, law),
            [self.collecting(kernel), Move(odds**x, by_odds)],
            lambda: [
                self.collecting(side_by_side(self.constant, kernel)),
                Move(side_by_side(front(), odds**x), by_odds),
            ],
            lambda: [side_by_side(front(), 1 + odds)],
        )

    def _by_weights(self) -> Proposal:
        """Any positive kernel on 1..K is categorical, with its values over their sum for probabilities."""
        x, last = self.x, self.domain.upper
        kernel = transform(side_by_side(*self.factors), lambda part: _picked(part, x, last))
        k = self._index(kernel)
        j = self._index(kernel, k)
        total = ops.Sum(substitute(kernel, {x.name: j}), j, 1, last)
        named = self.name(total, "Z", "C") if self.indices else self.names.abbreviate(total, "Z", "C")
        weights: Expr = ops.Vector(substitute(kernel, {x.name: k}) / named, k, 1, last)
        weights = self.name(weights, "r", "rho") if self.indices else self.names.abbreviate(weights, "r", "rho")
        moves = [Move(kernel, prose("{} picks one of the weights", x))]
        return Proposal(ops.Density(x, CATEGORICAL.of(weights)), moves, lambda: moves, lambda: [named])


def _is_count(body: Expr) -> bool:
    """Whether a sum of this counts labels: it is a product of indicators, or an expected one such as r[i, k]."""
    while isinstance(body, ops.Sum):
        body = body.body
    is_expected = isinstance(body, ops.Entry) and len(body.indices) == 2
    return is_expected or all(isinstance(factor, (ops.Indicator, ops.Delta)) for factor in ops.factors_of(body))


def _picked(part: Expr, x: Expr, last: Expr) -> Expr:
    """A categorical density at x as its weight, and a sum that an indicator selects from as its one term."""
    match part:
        case ops.Density(subject, law) if law.family is CATEGORICAL and x.name in part.free:
            return ops.indexed(law.parameters[0], subject)
        case ops.Sum(body, k, lower, upper) if (lower, upper) == (ONE, last):
            ones = {ops.Delta(x, k), ops.Delta(k, x), *(ops.Indicator(ops.Equal(*p)) for p in ((x, k), (k, x)))}
            if ones.intersection(ops.factors_of(body)):
                return substitute(replace(body, dict.fromkeys(ones, ONE), tidy=True), {k.name: x})
    return part


def _entry_of(vector: Expr, k: Expr) -> Expr:
    match vector:
        case ops.Neg(operand):
            return -_entry_of(operand, k)
        case ops.Ones():
            return ONE
        case ops.Mul([*scalars, last]) if not any(scalar.shape for scalar in scalars):
            return build.times(*scalars, _entry_of(last, k))
        case ops.Vector():
            return at(vector, k)
    return ops.Entry(vector, k)


def _rescaled(term: Expr, factor: int) -> Expr:
    return Summand(build.number(factor)).total(term)


def _cancelled(terms: Sequence[Expr]) -> Expr:
    """A sum, without the pairs of terms that are each other's negatives."""
    kept: list[Expr] = []
    for term in terms:
        if -term in kept:
            kept.remove(-term)
        else:
            kept.append(term)
    return ordered_sum(kept)


def _coefficients(varying: Sequence[Summand], x: Expr, name: Name) -> Coefficients:
    """Of the logarithms of a vector's entries, the coefficient is given at one index."""
    found: dict[Expr, list[Expr]] = {}
    for summand in varying:
        share = summand.for_entry(x, [(_INDEX, ONE, x.rows)], _ENTRY) if x.is_vector else None
        if share is not None and share.core is ops.Log(_ENTRY):
            weights = (Summand(weight, ONE, share.plates) for weight in ops.terms_of(share.weight))
            found.setdefault(share.core, []).extend(_with_indicators(each.total()) for each in weights)
        elif under_trace := _under_trace(summand.core, x):
            found.setdefault(under_trace[0], []).append(summand.total(under_trace[1], name))
        elif any(index.name in summand.core.free for index, _, _ in summand.plates):
            moving = Summand(ONE, summand.weight * summand.core, summand.plates).tree()
            found.setdefault(moving, []).append(ONE)
        else:
            weights = (Summand(weight, ONE, summand.plates) for weight in ops.terms_of(summand.weight))
            found.setdefault(summand.core, []).extend(each.total(ONE, name) for each in weights)
    return {core: _cancelled(terms) for core, terms in found.items()}


def _with_indicators(expr: Expr) -> Expr:
    return transform(expr, lambda p: ops.Indicator(ops.Equal(p.argument, p.other)) if isinstance(p, ops.Delta) else p)


def _under_trace(core: Expr, x: Expr) -> tuple[Expr, Expr] | None:
    """x or its inverse, and the A for which the scalar is the trace of A times that."""
    if x.shape is None or x.rows is not x.cols or not isinstance(core, (ops.Trace, ops.Mul)):
        return None
    scale, product = split_scale(core.matrix) if isinstance(core, ops.Trace) else (ONE, core)
    factors = ops.factors_of(product)
    moving = [k for k, factor in enumerate(factors) if x.name in factor.free]
    if len(moving) != 1 or factors[(k := moving[0])] not in (x, ops.Inverse(x)) or x.name in scale.free:
        return None
    return factors[k], scaled(scale, build.times(ops.Identity(x.rows), *factors[k + 1 :], *factors[:k]))


@cache
def _of_family(family: Family) -> Coefficients:
    x, parameters = family.generic()
    kernel = Product.of(family.density(x, parameters)).partition(lambda part: x.name in part.free)[0]
    return _coefficients([each for each in summands(kernel, x) if x.name in each.core.free], x, lambda total: total)
