"""The expectation of a function of one variable: by its family's declared moments, or else against its density."""

from __future__ import annotations

from math import factorial

from derivant.distributions.families import CATEGORICAL, MULTIVARIATE_NORMAL, NORMAL
from derivant.kernel.attempt import Attempt
from derivant.kernel.expectation.oscillation import require_absolute
from derivant.kernel.expectation.scope import Scope, is_finite
from derivant.kernel.expectation.slack import Slack
from derivant.kernel.outcome import Unproved
from derivant.kernel.signs.written import is_bounded
from derivant.notation import INFINITE, ONE, Expr, build, ops, rewrite, walk
from derivant.notation.draws import Draw

MAX_DEGREE = 8
_ADDITIVE = (ops.Add, ops.Neg, ops.Transpose, ops.Trace, ops.Diag, ops.Let)


def degree(expr: Expr, name: str) -> int:
    """As a polynomial in a symbol's entries, going by how it is written. Above MAX_DEGREE it may be none at all."""
    if name not in expr.free:
        return 0
    own, *others = [degree(arg, name) for arg in expr.args] or [0]
    match expr:
        case ops.Symbol() if expr.name == name:
            return 1
        case ops.Mul():
            return own + sum(others)
        case ops.Div() | ops.Indexed() if not any(others):
            return own
        case ops.Sum() | ops.Vector() if is_finite(expr) and not any(others):
            return own
        case ops.Pow(base, ops.Number(k)) if k.denominator == 1:
            return int(k) * (degree(base.matrix, name) if isinstance(base, ops.Norm) and k % 2 == 0 else own)
    return max([own, *others]) if isinstance(expr, _ADDITIVE) else MAX_DEGREE + 1


def against_density(attempt: Attempt, expr: Expr, x: Expr, law: ops.Law) -> Expr:
    """The integral or the sum that is the expectation. A factor such as indicator(x > c) moves a limit, if it can."""
    domain, factors = law.family.domain(x, law.parameters), []
    for factor in ops.factors_of(expr) if not any(arg.shape for arg in expr.args) else [expr]:
        for bound in ops.conjuncts(factor.condition) if isinstance(factor, ops.Indicator) else [None]:
            if bound is not None and (narrower := _narrowed(attempt, domain, bound, x)):
                domain = narrower
            else:
                factors.append(factor if bound is None else ops.Indicator(bound))
    total: Expr = domain.total(build.side_by_side(*factors, ops.Density(x, law)), x)
    return total


def held_at(attempt: Attempt, y: Draw, value: Expr) -> list[Expr]:
    """The factors of the density of a scalar at a value that may lie outside its support."""
    bounds = (fact for fact in y.law.family.membership(value, y.law.parameters) if not attempt.holds(fact))
    return [*map(ops.Indicator, bounds), ops.Density(value, y.law)]


def _isolated(bound: ops.Relation, x: Expr) -> ops.Relation:
    """With x alone on the left, if it is one of the terms: c - x > 0 is x < c."""
    for each in (bound, bound.mirrored()):
        terms = list(ops.terms_of(each.left))
        if x in terms:
            terms.remove(x)
            return type(each)(x, each.right - build.plus(*terms))
        if ops.Neg(x) in terms:
            terms.remove(ops.Neg(x))
            return type(each)(build.plus(*terms) - each.right, x).mirrored()
    return bound


def _narrowed(attempt: Attempt, domain: ops.Domain, bound: Expr, x: Expr) -> ops.Domain | None:
    if not isinstance(bound, (ops.Order, ops.Equal)) or x.shape or (bound := _isolated(bound, x)).left is not x:
        return None
    end = bound.right + sum(bound.signs) if domain.discrete and 0 not in bound.signs else bound.right
    if x.name in end.free or end in INFINITE or not all(map(attempt.holds, domain.facts(end))):
        return None
    return type(domain)(domain.lower if -1 in bound.signs else end, domain.upper if 1 in bound.signs else end)


def tail(kind: type[ops.Extreme], draw: Draw, at: Expr) -> Expr:
    """The chance that one part of the draw is below a point of its support, for a Max; for a Min, above it."""
    family = draw.law.family
    text = family.cdf if kind is ops.Max else family.sf
    is_finite_count = family.discrete and family.support[1] != "oo"  # the declared formula stops short of the end
    if text is None or is_finite_count or draw.element.shape or any(i.name in draw.law.free for i in draw.indices):
        raise Unproved(
            f"the {draw.name} must be alike, and continuous or unbounded, with a known distribution function"
        )
    chance: Expr = family.instance(text, at, draw.law.parameters)
    return chance


def rank_weight(kind: type[ops.Extreme], draw: Draw, at: Expr) -> Expr:
    """The density of the extreme of a plate, over that of one part: any one may be at the point, with the rest past."""
    if draw.law.family.discrete:
        raise Unproved(f"the {draw.name} are discrete, so they may tie")
    return draw.whole.rows * tail(kind, draw, at) ** (draw.whole.rows - 1)


class OneDraw:
    """The symbol x follows the law."""

    def __init__(self, scope: Scope, x: Expr, law: ops.Law, slack: Slack | None = None) -> None:
        self.scope, self.attempt, self.x, self.law, self.slack = scope, scope.attempt, x, law, slack

    def _declared(self, text: str) -> Expr:
        formula: Expr = self.law.family.instance(text, self.x, self.law.parameters)
        return formula

    def _require_moments(self, order: int) -> None:
        family, noun = self.law.family, ("mean", "variance")[order - 1]
        for fact in map(self._declared, family.moments_need[:order]):
            self.attempt.require(fact, f"{self.law} has a {noun} only if {fact}", generic=False)
        self.attempt.axioms.add(f"the moments of the {family.title} law")

    def moment(self, order: int) -> Expr:
        """The mean, or the variance."""
        family, noun = self.law.family, ("mean", "variance")[order - 1]
        if (text := getattr(family, noun)) is None or (order == 2 and self.x.cols is not ONE):
            raise Unproved(f"the kernel does not know the {noun} of {self.law}")
        self._require_moments(order)
        value, slack = self._declared(text), self.slack
        if slack is None:
            return value
        return slack.around_mean(value, self.x, self.law) if order == 1 else slack.around_variance(value, self.law)

    @property
    def _has_shifting_shape(self) -> bool:
        """Whether its moved mean may understate its higher moments."""
        return self.slack is not None and not self.slack.has_fixed_shape(self.law)

    def mean(self, expr: Expr) -> Expr:
        x, order = self.x, degree(expr, self.x.name)
        if order <= 1 and self.law.family.mean is not None:
            return self._at_mean(expr)
        if (statistic := self._statistic(expr)) is not None:
            return self.slack.around_statistic(expr, statistic, x, self.law, self.total) if self.slack else statistic
        if x.is_vector and (order == 2 or (order <= MAX_DEGREE and self.law.family is MULTIVARIATE_NORMAL)):
            return self._of_polynomial(expr, order)
        if x.cols is not ONE and order == 2:
            return self._of_matrix_quadratic(expr)
        if isinstance(expr, ops.Log) and (expr.has(ops.Density) or x.shape):  # its normal form is a sum
            raise Unproved(f"no rule gives the expectation of {expr}")
        if self.slack is None:
            return self.total(expr)
        if order <= MAX_DEGREE and self.law.family.mean is not None and not self._has_shifting_shape:
            return ops.Add(self.total(expr), self._at_mean(expr))  # each coefficient shows at the moved mean
        return self.slack.around_value(expr, x, self.law, self.total)

    def _at_mean(self, expr: Expr) -> Expr:
        return rewrite.substitute(expr, {self.x.name: self.moment(1)})

    def _statistic(self, expr: Expr) -> Expr | None:
        family, x, parameters = self.law.family, self.x, self.law.parameters
        indices = [part.indices[0] for part in walk(expr) if isinstance(part, ops.Entry) and part.whole is x]
        index = next((index for index in indices if x.name not in index.free), ONE)
        for statistic, value, *needs in family.statistics(x, parameters, index):
            if statistic is expr:
                for fact in needs:
                    self.attempt.require(fact, f"under {self.law} this expectation is finite only if {fact}", False)
                self.attempt.axioms.add(f"the moments of the {family.title} law")
                found: Expr = value
                return found
        return None

    def total(self, expr: Expr) -> Expr:
        """The mean, as an integral or a sum against the density."""
        x, law = self.x, self.law
        if law.family is CATEGORICAL:
            return self._of_label(expr, *law.parameters)
        if x.shape and expr.shape and expr.has(ops.Density):
            raise Unproved(f"no rule gives the expectation of {expr}: for the posterior of a vector, use a model")
        if expr.shape or x.cols is not ONE or (x.shape and law.family.discrete):
            raise Unproved(f"no rule gives the expectation of {expr}")
        total = against_density(self.attempt, expr, x, law)
        try:
            value = self.scope.value(total)
        except Unproved:
            if not isinstance(total, ops.Integral) or total.body is not ops.Density(x, law) or not law.family.cdf:
                raise
            return self._chance(total.lower, total.upper)
        assert isinstance(total, ops.Binder)
        if not is_bounded(expr, {x.name}):
            require_absolute(self.scope, total)
        return value

    def _chance(self, lower: Expr, upper: Expr) -> Expr:
        """That of an interval, each of whose ends is inside the support or is one of its ends."""
        family, parameters = self.law.family, self.law.parameters
        first, last = family.limits(self.x, parameters)
        if lower is not first and upper is not last:
            self.attempt.require(ops.AtMost(lower, upper), f"{lower} may be above {upper}", generic=False)
        self.attempt.axioms.add(f"the distribution function of the {family.title} law")
        if upper is last:
            return ONE if lower is first else family.instance(family.sf, lower, parameters)
        below: Expr = family.instance(family.cdf, upper, parameters)
        return below if lower is first else below - family.instance(family.cdf, lower, parameters)

    def _of_label(self, expr: Expr, chances: Expr) -> Expr:
        sides = expr.condition if isinstance(expr, ops.Indicator) else expr
        if isinstance(sides, (ops.Delta, ops.Equal)) and self.x in sides.args:
            label = sides.args[sides.args[0] is self.x]
            if self.x.name not in label.free and all(
                map(self.attempt.holds, ops.Integers(ONE, chances.rows).facts(label))
            ):
                return ops.Entry(chances, label)
        k = build.symbol(ops.fresh_name("k", expr.free | chances.free, "j", "l"))
        return ops.Sum(ops.Entry(chances, k) * rewrite.substitute(expr, {self.x.name: k}), k, 1, chances.rows)

    def _of_polynomial(self, expr: Expr, order: int) -> Expr:
        """With Df = tr(Var[x]*f''), E[f(x)] is the sum of D**k f/(2**k*k!) at the mean.

        That is Taylor's formula up to degree 2, and Isserlis' theorem beyond it, where x must be normal.
        """
        if expr.shape:  # a matrix F is read off a.T*F*b
            a, b = (self.scope.new_symbol(size) for size in expr.shape)
            return self.scope.value(_slope(_slope(self._of_polynomial(ops.Mul(a.T, expr, b), order), a).T, b))
        terms = [expr]
        for _ in range(order // 2):
            gradient = self.scope.normal(ops.Derivative(terms[-1], self.x))
            spread = ops.Trace(ops.Mul(self.moment(2), ops.Derivative(gradient, self.x)))
            terms.append((self.scope.value if order == 2 else self.scope.normal)(spread))
        self.attempt.axioms.update(["Isserlis' theorem"] * (order > 2))
        return self._at_mean(build.plus(*(term / (2**k * factorial(k)) for k, term in enumerate(terms))))

    def _of_matrix_quadratic(self, expr: Expr) -> Expr:
        """f(mean), plus the sum of q(E, K(E)) over the unit matrices E.

        Here q is the bilinear part of f, and K(E) is the covariance of x with the entry that E marks.
        """
        x, family = self.x, self.law.family
        if family.covariance is None or self._has_shifting_shape:
            raise Unproved(f"the kernel does not know the variance of {self.law}")
        self._require_moments(2)
        i, j, k = (self.scope.new_symbol() for _ in range(3))
        unit = ops.Mul(ops.Vector(ops.Delta(k, i), k, 1, x.rows), ops.Vector(ops.Delta(k, j), k, 1, x.cols).T)
        paired = family.instance(family.covariance, unit, self.law.parameters)
        both, first, second, neither = (
            rewrite.substitute(expr, {x.name: at}) for at in (unit + paired, unit, paired, ops.Zero(x.rows, x.cols))
        )
        spread = ops.Sum(ops.Sum(both - first - second + neither, j, 1, x.cols), i, 1, x.rows)
        return ops.Add(self._at_mean(expr), self.scope.value(spread / 2))

    def covariance(self, u: Expr, v: Expr) -> Expr:
        """Of two scalars or columns."""
        x = self.x
        if degree(u, x.name) > 1 or degree(v, x.name) > 1 or x.cols is not ONE:
            return self.scope.value(self.mean(ops.Mul(u, v.T)) - self.mean(u) * self.mean(v).T)
        variance = self.moment(2)
        left, right = (_slope_as_written(each, x) or self.scope.value(_slope(each, x)) for each in (u, v))
        if any(x.name in slope.free for slope in (left, right)):
            raise Unproved(f"{u} and {v} are not shown to be linear")
        return left**2 * variance if left is right and not left.shape else left * variance * right.T


class WholePlate(OneDraw):
    """The vector x of independent scalars, each with its own law. Only its first two moments are known."""

    def __init__(self, scope: Scope, x: Expr, draw: Draw, slack: Slack | None) -> None:
        super().__init__(scope, x, draw.law, slack)
        self.draw = draw

    def moment(self, order: int) -> Expr:
        def of_entry(density: Expr) -> Expr:
            assert isinstance(density, ops.Density)
            self.scope.require_valid(density.at, density.law)
            return OneDraw(self.scope, density.at, density.law, self.slack).moment(order)

        each = self.scope.inside(ops.Vector(ops.Density(self.draw.element, self.law), *self.draw.plates[0]), of_entry)
        each = self.slack.termwise(each) if self.slack and (order == 1 or self._has_shifting_shape) else each
        assert isinstance(each, ops.Vector)
        if each.variable.name in each.body.free:
            return each if order == 1 else ops.Diag(each)
        return each.body * (ops.Ones if order == 1 else ops.Identity)(each.upper)

    def mean(self, expr: Expr) -> Expr:
        extreme = next((part for part in walk(expr) if isinstance(part, ops.Extreme) and part.args == (self.x,)), None)
        if extreme is not None and self.x.name not in rewrite.replace(expr, {extreme: ONE}).free:
            tail(type(extreme), self.draw, ONE)  # the parts are alike, so the law is free of their index
            with self.scope.drawn(build.symbol("t"), self.law) as over:
                t = over.variable
                weighted = ops.Mul(rewrite.replace(expr, {extreme: t}), rank_weight(type(extreme), self.draw, t))
                self.attempt.axioms.add("the law of an extreme")
                one = OneDraw(self.scope, t, self.law, self.slack)
                return one.mean(weighted) if self.slack else one.total(weighted)
        if (order := degree(expr, self.x.name)) > (MAX_DEGREE if self.law.family is NORMAL else 2):
            raise Unproved(f"no rule gives the expectation of {expr}, which ties all the {self.draw.name} together")
        return self._of_polynomial(expr, order) if order >= 2 else self._at_mean(expr)


def _slope_as_written(expr: Expr, x: Expr) -> Expr | None:
    """Of x, or of y - a.T*x. The normal form would spell a row W[j] through all of W, whose rows may be draws."""
    moving = [arg for arg in expr.args if x.name in arg.free]
    match expr:
        case _ if expr is x:
            return ops.Identity(x.rows)
        case ops.Add() | ops.Neg() if len(moving) == 1 and not expr.shape:
            slope = _slope_as_written(moving[0], x)
            return -slope if slope and isinstance(expr, ops.Neg) else slope
        case ops.Mul([first, last]) if len(moving) == 1 and x.is_vector and not expr.shape:
            return first if last is x else last.T if first is x.T else None
    return None


def _slope(expr: Expr, x: Expr) -> Expr:
    """The Jacobian, which for a scalar is a row."""
    return ops.Derivative(expr, x) if expr.shape else ops.Derivative(expr, x).T
