"""What shows that an iterated expectation exists.

Each inner mean is moved by a new unknown times the size of what was averaged. Unknowns cannot cancel, so the outer
averages are finite only if those of the sizes are.
"""

from __future__ import annotations

from collections.abc import Callable

from derivant.distributions.families import CATEGORICAL
from derivant.kernel.attempt import Attempt
from derivant.kernel.expectation.scope import Scope
from derivant.kernel.facts import gap_of
from derivant.kernel.outcome import NONNEGATIVE, NONPOSITIVE, Unproved, within
from derivant.kernel.ranges import has_bound_variable
from derivant.kernel.signs.written import is_bounded
from derivant.notation import INFINITE, ONE, Expr, build, ops


def has_one_sign(attempt: Attempt, *cases: Expr) -> bool:
    if any(case.shape for case in cases):
        return False
    return any(all(within(attempt.sign(case), side) for case in cases) for side in (NONNEGATIVE, NONPOSITIVE))


class Slack:
    def __init__(self, scope: Scope, by_variance: bool) -> None:
        """`by_variance` bounds a standard deviation by 1 plus its square, whose mean is more often in reach."""
        self.scope, self.by_variance = scope, by_variance
        self.random = set(scope.attempt.facts.random)  # and the names that stand for these in one case of a count

    def is_random(self, expr: Expr) -> bool:
        return not self.random.isdisjoint(expr.free)

    def has_fixed_shape(self, law: ops.Law) -> bool:
        """Whether all that is random in it is a location or a scale. Then one size bounds its moments of all orders."""
        family = law.family
        random = {name for name, value in zip(family.parameters, law.parameters, strict=True) if self.is_random(value)}
        if family.discrete:
            return not random
        return "dof" not in random if family.support == ("-oo", "oo") else random <= {"rate", "scale"}

    def beside(self, value: Expr, *sizes: Expr) -> Expr:
        """The value, moved by an unknown multiple of each size, which is 1 by default."""
        moves = (size * self.scope.new_symbol(value.rows, value.cols) for size in sizes or [ONE])
        return ops.Add(value, *moves)

    def termwise(self, binder: Expr) -> Expr:
        """A sum or a vector of means, with an unknown factor in each term, or else the terms might cancel."""
        assert isinstance(binder, ops.Binder)
        count = binder.upper if binder.lower is ONE else binder.upper - binder.lower + 1
        if not self.is_random(count) and not has_bound_variable(count):
            place = binder.variable if binder.lower is ONE else binder.variable - binder.lower + 1
            return binder.with_body(ops.Entry(self.scope.new_symbol(count), place) * binder.body)
        if binder.variable.name in binder.body.free:
            raise Unproved(f"{binder} has a random number of unlike terms")
        return binder

    def _scaled(self, value: Expr) -> Expr:
        return ops.Mul(self.scope.new_symbol(), value)

    def around_mean(self, mean: Expr, x: Expr, law: ops.Law) -> Expr:
        if not self.is_random(law):
            return self.beside(mean)
        family, domain = law.family, law.family.domain(x, law.parameters)
        if isinstance(domain, ops.Definite):
            return self.beside(mean, _size(mean))
        if domain.lower in INFINITE and domain.upper in INFINITE:
            name = family.spread_name or family.parameters[-1]
            spreads = [law.parameters[family.parameters.index(name)]]
            if name != "scale":
                variance = build.times(*map(ops.Trace, law.parameters[1:] if family.axes == 2 else spreads))
                spreads = [ONE, variance] if self.by_variance else [ops.Sqrt(variance)]
            for need in (law.family.instance(text, x, law.parameters) for text in law.family.moments_need[:1]):
                if self.is_random(need):  # the mean of |x| grows as 1/(dof - 1)
                    spreads += [spread / gap_of(need) for spread in spreads]
            return self.beside(mean, *spreads)
        if domain.lower not in INFINITE and self.scope.attempt.holds(ops.AtLeast(domain.lower, 0)):
            return self._scaled(mean)
        return self.beside(self._scaled(mean), *(end for end in (domain.lower, domain.upper) if end not in INFINITE))

    def around_variance(self, variance: Expr, law: ops.Law) -> Expr:
        return variance if self.has_fixed_shape(law) else self.beside(variance, _size(variance))

    def around_statistic(self, expr: Expr, value: Expr, x: Expr, law: ops.Law, mean: Callable[[Expr], Expr]) -> Expr:
        """For a logarithm or an inverse whose mean is declared. A scale only shifts a logarithm."""
        if not self.is_random(law) or (isinstance(expr, ops.Log) and self.has_fixed_shape(law)):
            return self.beside(value)
        if not isinstance(expr, ops.Log):
            return self.beside(value, _size(value))
        return self.around_value(expr, x, law, lambda part: value if part is expr else mean(part))

    def around_value(self, expr: Expr, x: Expr, law: ops.Law, mean: Callable[[Expr], Expr]) -> Expr:
        """For a function of x that is no polynomial."""
        if law.family is CATEGORICAL:  # its mean is the chance of one label, or a sum over them all
            return self.termwise(value) if isinstance(value := mean(expr), ops.Sum) else self._scaled(value)
        constant, part = _apart(expr, x.name)
        value = mean(part)
        if not self.is_random(part) and not self.is_random(law):
            return ops.Mul(constant, self.beside(value))
        if has_one_sign(self.scope.attempt, part):
            return ops.Mul(constant, self._scaled(value))
        if is_bounded(part, {x.name, *self.random}):
            return ops.Mul(constant, self.beside(value))
        return ops.Mul(constant, self.beside(value, ONE, mean(ops.Pow(part, 2))))  # |g| <= 1 + g**2


def _size(value: Expr) -> Expr:
    """Of a positive number, or of a semidefinite matrix, no entry of which is larger than its trace."""
    return ops.Trace(value) if value.shape else value


def _apart(expr: Expr, name: str) -> tuple[Expr, Expr]:
    """Two factors of a scalar, the first of which is free of a name."""
    match expr:
        case _ if name not in expr.free:
            return expr, ONE
        case ops.Mul(factors) if expr.is_of_scalars:
            constants, parts = zip(*(_apart(factor, name) for factor in factors), strict=True)
            return ops.Mul(*constants), build.side_by_side(*parts)
        case ops.Div(top, bottom) if not expr.shape:
            (above, upper), (below, lower) = _apart(top, name), _apart(bottom, name)
            return ops.Div(above, below), upper / lower
    return ONE, expr
