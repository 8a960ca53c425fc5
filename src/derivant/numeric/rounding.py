"""A formula as floating-point steps, each with a running bound on its error: the fast path and its guard.

Errors are counted in units of the rounding error u = 2⁻⁵³. A computed v differs from the true value by at most

    u·(relative·|v| + absolute)

where `relative` is a number known beforehand, and `absolute` is computed along with v. Most operations only add to
`relative`, and so cost the guard nothing. A rule that linearises records the check under which it may. An overflow
or a NaN either reaches the result or fails a check.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce

from derivant.notation.build import make, minus, rational
from derivant.notation.tree import ONE, Expr, walk
from derivant.numeric.arguments import to_float
from derivant.numeric.program import Step, Term, step, unpadded
from derivant.numeric.rewrites import Signs, small_power

UNIT = 2.0**-53
TOLERANCE = 0.9e-12  # the rest of 1e-12 covers what linearising leaves out
NEGLIGIBLE = 2.0**-1066  # an absolute error this small is within the tolerance of every normal float
UNDERFLOW = 2.0**-1074 / UNIT
LINEAR = 2.0**-30 / UNIT  # a perturbation up to this size acts linearly
LIBRARY = 4.0  # two units in the last place: the elementary functions of NumPy and of C
INCOMPLETE, MAX_GAMMA_SHAPE, MAX_BETA_SHAPE = 1000.0, 1e5, 1e7


class NoFastPath(Exception):
    """The formula has a part that floats do not compute, such as a sum of symbolic length."""


@dataclass(frozen=True)
class Rounded:
    value: Term
    relative: float = 0.0
    absolute: Term = 0.0
    sign: int = 0  # as in `Signs`
    varies: bool = True  # from point to point

    @property
    def size(self) -> Term:
        if not isinstance(self.value, Step):
            return abs(self.value)
        if self.value.op == "neg":
            return Rounded(self.value.args[0], sign=-self.sign).size
        return self.value if self.sign > 0 else step("abs", self.value)

    @property
    def error(self) -> Term:
        return self.relative * self.size + self.absolute

    @property
    def is_exact(self) -> bool:
        return not (self.relative or self.absolute)


def constant(value: Fraction | float) -> Rounded:
    nearest = to_float(value)
    inexact = nearest != value
    return Rounded(
        nearest, float(inexact), UNDERFLOW * (inexact and abs(nearest) < 1e-307), (value >= 0) * 2 - 1, False
    )


class Analysis:
    """Turns formulas into steps. `leaves` are the parts that are given; `checks` gathers what the bounds assume."""

    def __init__(self, leaves: Mapping[Expr, Rounded], signs: Signs) -> None:
        self._given, self._done, self._signs = leaves, dict(leaves), signs
        self.checks: list[Step] = []

    def __call__(self, expr: Expr) -> Rounded:
        for part in walk(expr, enter=lambda part: part not in self._done and part.op in _RULES):
            if part not in self._done:
                self._done[part] = self._computed(part)
        return self._done[expr]

    def _computed(self, part: Expr) -> Rounded:
        if (value := rational(part)) is not None:
            return constant(value)
        if part.op not in _RULES or part.shape:
            raise NoFastPath(part)
        args = [self._done[arg] for arg in part.args]
        result = self._fused(part) or _RULES[part.op](self, *args)
        if result.relative > LINEAR:
            self.require(1.0, "<", 0.0)
        return replace(result, sign=self._signs(part), varies=any(arg.varies for arg in args))

    def _fused(self, part: Expr) -> Rounded | None:
        """The patterns that have a function of their own, which does not cancel."""
        if part.op == "pow" and (doubled := small_power(part.args[1])):
            return self.small_power(self(part.args[0]), doubled)
        if part.op == "betainc" and (rest := _complement(part.args[2])) and part.args[2] not in self._given:
            a, b, x = map(self, part.args)
            return self.betainc(a, b, x, self(rest))
        if part.op == "log" and part.args[0].op == "add" and ONE in part.args[0].args:
            terms = list(part.args[0].args)
            terms.remove(ONE)
            return self.log1p(self.add(*map(self, terms)))
        if part.op == "add" and len(part.args) == 2:
            for one, other in (part.args, part.args[::-1]):
                inner = other.args[0] if other.op == "neg" else other
                if inner.op == "exp" and one is (minus(ONE) if inner is other else ONE):
                    result = self.expm1(self(inner.args[0]))
                    return result if inner is other else self.neg(result)
                if inner.op == "erf" and one is ONE:
                    x = self(inner.args[0])
                    return self.erfc(self.neg(x) if inner is other else x)
        return None

    def require(self, left: Term, mark: str, right: Term) -> None:
        if isinstance(left, Step) or isinstance(right, Step) or not left < right:
            self.checks.append(step(mark, left, right))

    def require_finite(self, *args: Rounded) -> None:
        for arg in args:
            self.require(arg.size, "<", math.inf)

    def vouched(self, expr: Expr) -> list[Term]:
        """The value, then all the checks under which it is within the tolerance."""
        if expr.op == "exp" and expr not in self._done:  # as most densities end: judge the exponent alone
            x = self(expr.args[0])
            result = Rounded(step("exp", x.value), sign=1)
            underflows_anyway = step("*", step("+", x.value, 750.0), -LINEAR)
            self.require(x.error, "<", step("maximum", TOLERANCE / UNIT - LIBRARY, underflows_anyway))
        else:
            result = self(expr)
            room = TOLERANCE / UNIT - result.relative
            varying, fixed = unpadded(result.absolute)
            # `fixed` is mostly underflow, which matters to subnormal results only.
            least = (varying + max(fixed - NEGLIGIBLE / UNIT, 0.0)) / room if room > 0 else math.inf
            if least:
                self.require(least, "<=", result.size)
        self.require_finite(result)
        return [result.value, *dict.fromkeys(self.checks)]

    def proportion(self, x: Rounded) -> tuple[float, Term]:
        """The error of x as a small share of x: the part known beforehand, and the rest."""
        if not x.absolute:
            return x.relative, 0.0
        if not isinstance(x.absolute, Step) and x.absolute < 1e-200:  # only underflow, so stay clear of that
            self.require(x.absolute, "<", x.size)
            return x.relative + 1, 0.0
        share = step("/", x.absolute, x.size)
        self.require(share, "<", LINEAR)
        return x.relative, share

    def neg(self, x: Rounded) -> Rounded:
        return replace(x, value=step("neg", x.value) if isinstance(x.value, Step) else -x.value, sign=-x.sign)

    def add(self, *terms: Rounded) -> Rounded:
        return reduce(_sum, terms)

    def mul(self, *factors: Rounded) -> Rounded:
        return reduce(_product, factors)

    def div(self, top: Rounded, bottom: Rounded) -> Rounded:
        known, share = self.proportion(bottom)
        if not bottom.is_exact:
            self.require_finite(bottom)
        result = Rounded(step("/", top.value, bottom.value), top.relative + known + 1, sign=top.sign * bottom.sign)
        carried = top.absolute / bottom.size if bottom.size else math.inf
        return replace(result, absolute=carried + share * result.size + UNDERFLOW)

    def sqrt(self, x: Rounded) -> Rounded:
        known, share = self.proportion(x)
        value = step("sqrt", x.value)
        return Rounded(value, known / 2 + 1, share * value, sign=1)

    def small_power(self, base: Rounded, doubled: int) -> Rounded:
        if doubled < 0:
            return self.div(constant(1), self.small_power(base, -doubled))
        if doubled <= 2:
            return base if doubled == 2 else self.sqrt(base)
        if doubled % 4:
            odd = doubled % 2 or 2
            return _product(self.small_power(base, doubled - odd), self.small_power(base, odd))
        half = self.small_power(base, doubled // 2)
        return _product(half, half)

    def pow(self, base: Rounded, exponent: Rounded) -> Rounded:
        self.require_finite(base, exponent)
        known, share = self.proportion(base)
        drift = exponent.size * (known + share) + exponent.error * step("abs", step("log", base.value))
        self.require(drift, "<", LINEAR)
        value = step("power", base.value, exponent.value)
        return Rounded(value, LIBRARY, drift * step("abs", value) + 2 * UNDERFLOW)

    def exp(self, x: Rounded) -> Rounded:
        # Either the error in x is small, or x is so far out that the true value underflows too.
        if isinstance(x.absolute, Step) or x.absolute > LINEAR:
            self.require(x.absolute, "<", (x.size + 1) * LINEAR)
        value = step("exp", x.value)
        return Rounded(value, LIBRARY, x.error * value + 2 * UNDERFLOW, sign=1)

    def expm1(self, x: Rounded) -> Rounded:
        value = step("expm1", x.value)
        self.require(x.error, "<", (x.size + 1) * LINEAR)
        return Rounded(value, LIBRARY, x.error * step("exp", x.value) + UNDERFLOW)

    def log(self, x: Rounded) -> Rounded:
        known, share = self.proportion(x)
        return Rounded(step("log", x.value), LIBRARY, share + known)

    def log1p(self, x: Rounded) -> Rounded:
        value = step("log1p", x.value)
        if x.sign > 0:
            return Rounded(value, x.relative + LIBRARY, x.absolute, sign=1)  # x/(1 + x) ≤ log1p(x); the slope is ≤ 1
        share = x.error / step("+", 1.0, x.value)
        self.require(share, "<", LINEAR)
        return Rounded(value, LIBRARY, share)

    def loggamma(self, x: Rounded) -> Rounded:
        """For x > 0, |x·ψ(x)| ≤ 2|log Γ(x)| + 3. Near its zeros the libraries' error is absolute."""
        if x.sign <= 0:
            self.require(0.0, "<", x.value)
        known, share = self.proportion(x)
        value = step("gammaln", x.value)
        return Rounded(value, 8 + 2 * known, share * (step("abs", value) * 2 + 3) + (24 + 3 * known))

    def gamma(self, x: Rounded) -> Rounded:
        """While Γ(x) is a float, |x·ψ(x)| ≤ 6x + 1."""
        self.require(0.0, "<", x.value)
        known, share = self.proportion(x)
        value = step("gamma", x.value)
        return Rounded(value, 32.0, (x.size * 6 + 1) * (share + known) * value)

    def erfc(self, x: Rounded) -> Rounded:
        """The slope of log erfc is at most 2|x| + 2. SciPy rounds x², and flushes results below 1e-308."""
        self.require(x.error, "<", (x.size + 1) * (LINEAR / 64))
        value = step("erfc", x.value)
        flushed = step("*", step("<", x.value, 27.3), 1e-308 / UNIT)
        drift = (x.size * 2 + 2) * x.error + x.size * x.size
        return Rounded(value, 32.0, drift * value + flushed + UNDERFLOW)

    def extreme(self, name: str, *args: Rounded) -> Rounded:
        self.require_finite(*args)
        value = reduce(lambda left, right: step(name, left, right), (arg.value for arg in args))
        return Rounded(value, max(arg.relative for arg in args), sum(arg.absolute for arg in args))

    def jump(self, value: Term, *args: Rounded) -> Rounded:
        """A function with jumps is trusted on exact arguments only."""
        self.require_finite(*args)
        return Rounded(value) if all(arg.is_exact for arg in args) else self.unbounded(value)

    def sign(self, x: Rounded) -> Rounded:
        self.proportion(x)
        return self.jump(step("sign", x.value), Rounded(x.value))

    def unbounded(self, value: Term) -> Rounded:
        self.require(1.0, "<", 0.0)
        return Rounded(value)

    def smooth(self, name: str, x: Rounded, own: float, slope: Callable[[Step], Term] | None = None) -> Rounded:
        """Without `slope`: an odd function, concave for x > 0 and with a slope below 2, which keeps relative errors."""
        self.require_finite(x)
        value = step(name, x.value)
        if slope is None:
            return Rounded(value, x.relative + own, 2 * x.absolute + UNDERFLOW)
        self.require(x.error * slope(value) if name == "tan" else x.error, "<", LINEAR)
        return Rounded(value, own, x.error * slope(value) + UNDERFLOW)

    def gammainc(self, name: str, a: Rounded, x: Rounded) -> Rounded:
        self.require(a.value, "<", MAX_GAMMA_SHAPE)
        log_slope = step("-", step("*", a.value, step("log", x.value)), step("+", x.value, step("gammaln", a.value)))
        return self._incomplete(step(name, a.value, x.value), [a], sum(self.proportion(x)) * step("exp", log_slope))

    def betainc(self, a: Rounded, b: Rounded, x: Rounded, rest: Rounded | None = None) -> Rounded:
        """`rest` is 1 - x, where the formula has it more accurately than x does."""
        self.require(step("+", a.value, b.value), "<", MAX_BETA_SHAPE)
        value, error = step("betainc", a.value, b.value, x.value), x.error
        if rest is not None:
            is_high = step(">", x.value, 0.5)
            value = step("where", is_high, step("betaincc", b.value, a.value, rest.value), value)
            error = step("where", is_high, rest.error, error)
        y = step("-", 1.0, x.value) if rest is None else rest.value
        powers = step("+", step("*", a.value, step("log", x.value)), step("*", b.value, step("log", y)))
        share = step("/", error, step("*", x.value, y))
        self.require(share, "<", LINEAR)
        return self._incomplete(value, [a, b], share * step("exp", step("-", powers, step("betaln", a.value, b.value))))

    def _incomplete(self, value: Step, shapes: list[Rounded], through_x: Term) -> Rounded:
        """SciPy's incomplete functions, in the region where comparison with balls has shown them to be accurate.

        With L = 1 - log F and m the least shape, a relative error e in a shape moves log F by at most 2e(L + √(mL)).
        """
        self.require(1e-280, "<", value)
        for shape in shapes:
            self.require(1e-2, "<", shape.value)
        depth = step("-", 1.0, step("log", value))
        least = reduce(lambda a, b: step("minimum", a, b), (shape.value for shape in shapes))
        sensitivity = (depth + step("sqrt", least * depth)) * 2
        shares = sum(sum(self.proportion(shape)) for shape in shapes)
        return Rounded(value, INCOMPLETE, (shares + 4) * sensitivity * value + through_x * 1.01)


def _complement(x: Expr) -> Expr | None:
    """1 - x, for x = 1 - q and for x = p/(p + q)."""
    if x.op == "add" and len(x.args) == 2 and x.args[0] is ONE:
        return minus(x.args[1])
    if x.op == "div" and x.args[1].op == "add" and len(terms := list(x.args[1].args)) == 2 and x.args[0] in terms:
        terms.remove(x.args[0])
        return make("div", terms[0], x.args[1])
    return None


def _sum(left: Rounded, right: Rounded) -> Rounded:
    value = step("+", left.value, right.value)
    if isinstance(right.value, Step) and right.value.op == "neg":
        value = step("-", left.value, right.value.args[0])
    elif isinstance(right.value, float) and right.value < 0:
        value = step("-", left.value, -right.value)
    carried, varies = left.absolute + right.absolute, left.varies or right.varies
    if left.sign == right.sign != 0:
        return Rounded(value, max(left.relative, right.relative) + 1, carried, left.sign, varies)
    # |major| ≤ |sum| + |minor|, so only the minor term is measured: for choice, one that is the same at every point.
    major, minor = (left, right) if left.varies else (right, left)
    return Rounded(value, major.relative + 1, carried + (major.relative + minor.relative) * minor.size, 0, varies)


def _product(left: Rounded, right: Rounded) -> Rounded:
    value, relative = step("*", left.value, right.value), left.relative + right.relative + 1
    varies = left.varies or right.varies
    if left is right and not isinstance(left.absolute, Step) and left.absolute < 1e-200:
        return Rounded(value, relative + bool(left.absolute), 2 * UNDERFLOW, 1, varies)  # 2ua|v| ≤ uv² + ua²
    carried = left.absolute * (right.size + right.absolute * UNIT) + right.absolute * left.size
    return Rounded(value, relative, carried + UNDERFLOW, 1 if left is right else left.sign * right.sign, varies)


_RULES: dict[str, Callable[..., Rounded]] = {
    **{op: getattr(Analysis, op) for op in ("neg", "add", "mul", "div", "pow", "sqrt", "exp", "log", "sign")},
    **{op: getattr(Analysis, op) for op in ("gamma", "loggamma", "erfc")},
    "pi": lambda _: Rounded(math.pi, 1.0),
    "Abs": lambda _, x: replace(x, value=x.size),
    "factorial": lambda a, x: a.gamma(a.add(x, constant(1))),
    "Max": lambda a, *args: a.extreme("maximum", *args),
    "Min": lambda a, *args: a.extreme("minimum", *args),
    "floor": lambda a, x: a.jump(step("floor", x.value), x),
    "delta": lambda a, i, j: a.jump(step("*", 1.0, step("==", i.value, j.value)), i, j),
    "erf": lambda a, x: a.smooth("erf", x, 16.0),
    "atan": lambda a, x: a.smooth("arctan", x, 8.0),
    "tanh": lambda a, x: a.smooth("tanh", x, 8.0),
    "sin": lambda a, x: a.smooth("sin", x, 8.0, lambda _: 1.0),
    "cos": lambda a, x: a.smooth("cos", x, 8.0, lambda _: 1.0),
    "tan": lambda a, x: a.smooth("tan", x, 8.0, lambda value: value * value + 1),
    "sinh": lambda a, x: a.smooth("sinh", x, 8.0, lambda _: step("cosh", x.value)),
    "cosh": lambda a, x: a.smooth("cosh", x, 8.0, lambda value: value),
    "gammainc": lambda a, *args: a.gammainc("gammainc", *args),
    "gammaincc": lambda a, *args: a.gammainc("gammaincc", *args),
    "betainc": Analysis.betainc,
    "beta": lambda a, *args: a.unbounded(step("beta", *(arg.value for arg in args))),
    "binomial": lambda a, *args: a.unbounded(step("binom", *(arg.value for arg in args))),
    "polygamma": lambda a, *args: a.unbounded(step("polygamma", *(arg.value for arg in args))),
}
