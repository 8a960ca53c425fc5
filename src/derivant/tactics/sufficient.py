"""A product of densities as a kernel in one variable: its statistics under their usual names, and the law they give.

These are proposals, for the kernel to check.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from derivant.distributions.families import BERNOULLI, CATEGORICAL, MATRIX_NORMAL, TRUNCATED_NORMAL
from derivant.notation import ONE, ZERO, Expr, abbreviations, build, ops, symbols, walk
from derivant.notation.build import exp, inverse, plus, side_by_side, symbol
from derivant.notation.context import Context
from derivant.notation.plates import Plate
from derivant.notation.rewrite import replace, substitute, transform, unfold
from derivant.tactics import gaussians, monomials
from derivant.tactics.coefficients import kernel_of, recognised
from derivant.tactics.factoring import (
    Product,
    multiple_of_identity,
    numeral_last,
    quadratic_form,
    split_scale,
    written_out,
)
from derivant.tactics.holding import tidy
from derivant.tactics.monomials import Monomial, logarithm, product, scaled, summands, total
from derivant.tactics.moves import Move, Names, naming, prose
from derivant.tactics.presenting import ordered_sum, shortest, simplify, size
from derivant.tactics.statistics import Coefficients, NotLinear, Statistics

_STEMS = {"shape": "a", "a": "a", "rate": "b", "scale": "b", "b": "b", "mean": "mu", "var": "v"}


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
    def statistics(self) -> Statistics:
        return Statistics(self.x, self._index(*self.factors), takes_any=True)

    @cached_property
    def _terms(self) -> list[Expr]:
        """Of the logarithm of what involves the variable, with no abbreviation that hides it."""
        moving = self.parts[0]
        factors = [*(ops.Pow(base, k) for base, k in moving.powers.items()), *map(ops.Exp, moving.exponents)]
        return [term for factor in factors for term in logarithm(transform(factor, self._opened))]

    def _opened(self, part: Expr) -> Expr:
        return part.definition if isinstance(part, ops.Let) and self.x.name in part.free else part

    @cached_property
    def _linear(self) -> Coefficients:
        return self.statistics.of(plus(*self._terms))

    def _constant(self, terms: Sequence[Expr]) -> Expr:
        whole = self.parts[1]
        return Product(whole.powers, [*whole.exponents, *terms], whole.sign).tree(
            lambda exponent: self.tidy(self.in_statistics(exponent) if self.indices else exponent)
        )

    @cached_property
    def constant(self) -> Expr:
        """The factors over the `collected` kernel."""
        return self._constant(summands(self._linear.get(ONE, ZERO)))

    def tidy(self, expr: Expr) -> Expr:
        return tidy(expr, self.context)

    def name(self, value: Expr, *stems: str) -> Expr:
        """An abbreviation such as mu_n. It has the indices that it depends on, or else the variable's number."""
        own = self.x.name.partition("[")[0]
        number = own[len(own.rstrip("0123456789")) :]
        indices = "".join(index.name for index in self.indices if index.name in value.free)
        count = next((n for n in "nN" if self.context.has(ops.IsInteger, symbol(n))), "n")  # n may be an index
        suffixes = [indices] if indices else [number] * bool(number) + [count, own.replace("_", "")]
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
        """In the statistics' names."""
        named = {key: self.in_statistics(value) for key, value in self._linear.items() if key is not ONE}
        return {key: numeral_last(self.tidy(value)) for key, value in named.items()}

    def in_statistics(self, expr: Expr) -> Expr:
        """With its sums over data under their names. One for each entry of x is an entry of a vector of counts."""
        axis, names = self.statistics.axis, dict[Expr, Expr]()
        for part in walk(expr, enter=lambda part: not isinstance(part, (ops.Let, ops.Binder))):
            if isinstance(part, ops.Sum) and axis.name in part.free:
                counts = ops.Vector(_with_indicators(part), axis, 1, self.x.rows)
                is_general = not any(index.name in part.free for index in self.indices)
                names[part] = ops.Entry((self.names.abbreviate if is_general else self.name)(counts, "N", "M"), axis)
            elif isinstance(part, ops.Sum):
                names[part] = self.statistic(part)
        return replace(expr, names, tidy=True)

    def _index(self, *near: Expr) -> Expr:
        """An index that is not seen in these formulas, and has no meaning outside them."""
        seen = {part.name for part in walk(*near, self.x, *self.indices) if isinstance(part, (ops.Symbol, ops.Let))}
        return symbol(ops.fresh_name("k", seen.union(*(fact.free for fact in self.context.facts)), *"jlm"))

    @cached_property
    def collected(self) -> Expr:
        """The kernel, with like terms brought together."""
        return kernel_of(self.coefficients, self.statistics)

    def collecting(self, line: Expr) -> Move:
        return Move(line, prose("write out the densities, and gather what involves {}", self.x))

    def proposal(self) -> Proposal | None:
        """None if the kernel is of no known family. The parameters may be invalid."""
        if self.domain == ops.Integers(ZERO, ONE):
            return self._by_odds()
        if isinstance(self.domain, ops.Integers) and self.domain.lower is ONE and self.is_label:
            return self._by_weights()
        return self._normal() or self._by_statistics()

    @property
    def is_label(self) -> bool:
        """Whether it picks a part of an array or a category."""
        picking = (ops.Indexed, ops.Delta, ops.Indicator)
        parts = walk(*map(written_out, self.factors))
        return self.domain.is_finite and any(isinstance(p, picking) and self.x.name in p.free for p in parts)

    def _by_statistics(self) -> Proposal | None:
        x = self.x
        try:
            law = recognised(self.coefficients, self.statistics, self.domain, self.context, self._parameter)
        except NotLinear:
            return None
        density = ops.Density(x, law)

        def rest() -> list[Expr]:
            varying, fixed = Product.of(density.formula).partition(lambda part: x.name in part.free)
            inside = self.context.assuming(*self.domain.facts(x))
            own = self.statistics.of(plus(*logarithm(varying.tree())))
            is_alike = x.shape or own.keys() == self.coefficients.keys()
            mismatch = ONE if is_alike else simplify(self.collected / varying.tree(), inside)
            return [Product.of(self.constant, 1 / fixed.tree(), mismatch).tree(self.tidy)]

        return Proposal(
            density,
            [self.collecting(self.collected)],
            lambda: [self.collecting(side_by_side(self.constant, self.collected))],
            rest,
        )

    def _parameter(self, value: Expr, role: str) -> Expr:
        """Under a name if it is long. A matrix law's degrees of freedom stay as they are, to be compared with d."""
        if isinstance(value, ops.Vector):
            value = ordered_sum([self.statistics.vector(term) for term in summands(value.body)])
        value = numeral_last(self.tidy(value))
        if size(value) <= 2 or not value.free or (self.domain == ops.DEFINITE and not value.shape):
            return value
        return self.name(value, *("Psi", "W") if value.cols is not ONE else [_STEMS.get(role, role)])

    @property
    def is_normal(self) -> bool:
        """Whether its logarithm is of degree two."""
        others = self._linear.keys() - {ONE, self.x}
        return len(others) == 1 and self.statistics.across(*others) is not None

    def _quadratic(self) -> tuple[Expr, Expr, Expr]:
        """C, P and h, where the logarithm is -trace(C*(x.T*P*x - 2*x.T*h))/2 and a constant, if x is a matrix.

        Otherwise C is what all the terms have in common, a scalar or a matrix, and stands beside P.
        """
        x, [square] = self.x, self._linear.keys() - {ONE, self.x}
        across = self.statistics.across(square) or ONE
        precision = self.in_statistics(self._over_groups(scaled(-2, self._linear[square])))
        pull = self.in_statistics(self._over_groups(self._linear.get(x, ops.Zero(x.rows, x.cols))))
        squares = [Monomial.of(term) for term in summands(precision)]
        terms = [*squares, *(Monomial.of(term) for term in summands(pull) if not ops.is_zero(term))]
        shared = Monomial(powers=monomials.shared_powers(terms) if squares[1:] else {})
        metric = squares[0].matrices
        is_identity = x.is_vector and metric == [ops.Identity(x.rows)]
        has_one_metric = x.is_vector and len(metric) == 1 and all(t.matrices == metric for t in squares)
        if has_one_metric and (squares[1:] if is_identity else all(term.matrices[:1] == metric for term in terms)):
            shared.matrices, precision = metric, total(*(Monomial(t.number, t.powers).tree() for t in squares))
            pull = scaled(inverse(*metric), pull)
        over = 1 / Monomial(powers=shared.powers).tree()
        pull = total(*(product(over, term, inverse(across)) for term in summands(pull)))
        return product(shared.tree(), across), scaled(over, precision), pull

    def _over_groups(self, expr: Expr) -> Expr:
        """The sums over a plate that has been integrated out, as one sum of a simplified term."""
        kept, groups = list[Expr](), dict[Plate, list[Expr]]()
        for term in summands(expr):
            if (series := _only_sum(term)) and _is_over_groups(term):
                plate = series.variable, series.lower, series.upper
                groups.setdefault(plate, []).append(product(term, 1 / series, series.body))
            else:
                kept.append(term)
        for plate, terms in groups.items():
            simpler = simplify(unfold(plus(*terms)), gaussians.on_plate(self.context, plate))
            named = self.names.used(_with_indicators(simpler))
            kept.append(ops.Sum(shortest(plus(*terms), named), *plate))
        return plus(*kept)

    def named_precision(self, precision: Expr, stem: str) -> Expr:
        """Under a name; or, in the mean-variance style, as the inverse of one. `stem` is for a scalar."""
        if scalar := multiple_of_identity(precision):
            return self.named_precision(scalar, stem) * ops.Identity(precision.rows)
        if size(precision) <= 2:
            return precision
        if self.names.are_of_variances:
            return inverse(self.name(inverse(precision), "Sigma" if precision.shape else "v"))
        return self.name(precision, "Lambda" if precision.shape else stem)

    def _with_unknowns_outside(self, pull: Expr) -> Expr:
        """A sum of (y[i] - x[i].T*b)*x[i] as s - C*b, where b is yet to be integrated out."""
        inside = symbols(*(part for part in walk(pull) if isinstance(part, ops.Sum)))
        terms = list[Expr]()
        for v in (v for v in inside if v.name in self.names.varying and v.cols is ONE and v not in self.indices):
            with suppress(NotLinear):
                pull, slope, _ = Statistics(v, self.statistics.axis).affine(pull)
                terms += [product(self.in_statistics(term), v) for term in summands(slope)]
        return plus(self.in_statistics(pull), *terms) if terms else pull

    def _normal(self) -> Proposal | None:
        """The sum of the squares is one square about the centre, plus its own value there."""
        x = self.x
        if type(self.domain) is not ops.Interval or not self.is_normal:
            return None
        shared, precision, pull = self._quadratic()
        varying = [term for term in self._terms if x.name in term.free]
        if not any(map(_only_sum, summands(precision))):  # a sum of squares is seen to be positive only as it stands
            precision = self.tidy(precision)
        # Inside a sum the kernel cannot cancel a precision against its inverse, so both must stand as symbols.
        is_long = x.cols is ONE and any(map(_only_sum if precision.shape else _is_over_groups, varying))
        plain, expanded = precision, list[Expr]()
        pull = gaussians.signed(self._with_unknowns_outside(pull) if is_long and x.shape else pull)
        stems = ("M", "B") if x.cols is not ONE else ("m", "mu") if self.indices else ("mu", "m")
        with self.names.showing(self.names.varying if is_long and not self.indices else ()):
            precision = self.named_precision(precision, "kappa" if x.shape else "lambda")
            is_by_matrix = x.is_vector and precision.shape and size(pull) > 2
            pull = self.name(pull, "h", "eta") if is_by_matrix else pull
        if is_by_matrix:
            expanded = [shared * (pull.T * x - quadratic_form(x, precision) / 2)]
        elif x.is_vector and shared.shape:
            expanded = [x.T * shared * pull - plain * quadratic_form(x, shared) / 2]
        elif not x.shape:
            expanded = [-(shared * (plain * x**2 - 2 * pull * x)) / 2]
        mean = self.tidy(gaussians.solved(precision, pull))
        with self.names.showing(self.names.varying if is_long else ()):
            mean = self.name(mean, *stems) if size(mean) > 2 else mean
        if x.cols is not ONE:
            scale, across = split_scale(shared)
            spread = gaussians.scaled_matrix(1 / scale, inverse(across) if across.shape else ops.Identity(x.cols))
            law = MATRIX_NORMAL.of(mean, inverse(precision), spread)
            square = scale * ops.Trace(build.times(across, (x - mean).T, precision, x - mean))
        else:
            scale, metric = split_scale(shared * precision)
            law = gaussians.normal(mean, gaussians.scaled_matrix(1 / scale, inverse(metric)) if x.shape else 1 / scale)
            square = quadratic_form(x - mean, shared * precision)
        if self.domain != ops.REALS:
            law = TRUNCATED_NORMAL.of(*law.parameters, self.domain.lower, self.domain.upper)
        density, exponent = ops.Density(x, law), plus(*map(_weight_first, varying))
        first, inner, second = (
            prose("write out the densities, and collect the exponents"),
            prose("collect the powers of {}", x),
            prose("complete the square in {}", x),
        )

        def constant() -> Expr:
            return self._constant([term for term in self._terms if term not in varying])

        def at_centre() -> Expr:
            centred = substitute(scaled(-2, exponent), {x.name: mean}, tidy=True)
            return -self.names.abbreviate(centred, "R", "Q") / 2

        def lines() -> list[Move]:
            written = Move(side_by_side(constant(), exp(exponent)), first)
            completed = side_by_side(constant(), exp(at_centre() - square / 2))
            if not is_long:
                at_zero = substitute(exponent, {x.name: ops.Zero(x.rows, x.cols)}, tidy=True)
                powers = (side_by_side(constant(), exp(line + at_zero)) for line in expanded if not self.indices)
                return [written, *(Move(line, inner) for line in powers), Move(completed, second)]
            slope = shared * ((x - mean).T * (precision * mean - pull))
            about = side_by_side(constant(), exp(at_centre() - square / 2 - slope))
            balance = prose("the last term vanishes, since {}", ops.Equal(precision * mean, pull))
            return [
                written,
                Move(about, prose("expand the exponent about {}", mean), frozenset([mean])),
                Move(completed, balance, frozenset(abbreviations(about)) - {mean}),
            ]

        def rest() -> list[Expr]:
            fixed = Product.of(written_out(density)).partition(lambda part: x.name in part.free)[1]
            return [Product.of(constant(), 1 / fixed.tree()).tree(self.tidy), exp(at_centre())]

        powers = (Move(exp(line), inner) for line in expanded)
        return Proposal(density, [Move(exp(exponent), first), *powers, Move(exp(-square / 2), second)], lines, rest)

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


def _only_sum(term: Expr) -> ops.Sum | None:
    """If just one factor is a sum over a plate."""
    sums = [(base, k) for base, k in Monomial.of(term).powers.items() if isinstance(base, ops.Sum)]
    return sums[0][0] if len(sums) == 1 and sums[0][1] == 1 else None


def _is_over_groups(term: Expr) -> bool:
    """Whether it is a scalar sum over a plate that has been integrated out, and has left a name for each entry."""
    series = None if term.shape else _only_sum(term)
    return series is not None and any(series.variable.name in name.free for name in abbreviations(series))


def _weight_first(term: Expr) -> Expr:
    """With a fraction in front of a sum, and never around it."""
    if isinstance(term, ops.Neg):
        return -_weight_first(term.operand)
    series = _only_sum(term)
    return ops.Mul(weight, series) if series and isinstance(weight := product(term, 1 / series), ops.Div) else term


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


def _with_indicators(expr: Expr) -> Expr:
    return transform(expr, lambda p: ops.Indicator(ops.Equal(p.argument, p.other)) if isinstance(p, ops.Delta) else p)
