"""A formula as floating-point steps, with the checks that vouch for the result: the fast path and its guard."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, reduce

from derivant.notation import INFINITY, ONE, Expr, ops, walk
from derivant.notation.build import minus, symbol
from derivant.notation.ops import rational
from derivant.numeric.scalars import special
from derivant.numeric.scalars.log_space import Signs, small_power
from derivant.numeric.scalars.rounding import (
    LIBRARY,
    LINEAR,
    NEGLIGIBLE,
    TOLERANCE,
    UNDERFLOW,
    UNIT,
    Arithmetic,
    Rounded,
    constant,
)
from derivant.numeric.scalars.steps import Step, Term, step, unpadded

_OVERFLOW = 709.78  # exp is finite below this
_FLUSHED = 2.0**-1022 / UNIT  # a library may give 0 for what is below the normal floats
_X = symbol("x")


class NoFastPath(Exception):
    """The formula has a part that floats do not compute, such as a sum of symbolic length."""


class Analysis(Arithmetic):
    """Turns formulas into steps. `leaves` are the parts that are given."""

    def __init__(self, leaves: Mapping[Expr, Rounded], signs: Signs, wants_bounds: bool = True) -> None:
        super().__init__()
        self._given, self._done, self._signs = leaves, dict(leaves), signs
        self._wants_bounds, self._fuses_logs = wants_bounds, True

    def hasty(self, expr: Expr) -> list[Term] | None:
        """As `vouched`, with log(1 + x) as it stands, which takes half the time of log1p and often will do in a sum.

        None where that would change nothing, or is unlikely to do.
        """
        logs = (part.argument for part in walk(expr) if isinstance(part, ops.Log) and part not in self._given)
        if not isinstance(expr, (ops.Add, ops.Exp)) or not any(ONE in ops.terms_of(inner) for inner in logs):
            return None
        self._fuses_logs = False
        return self.vouched(expr)

    def __call__(self, expr: Expr) -> Rounded:
        for part in walk(expr, enter=lambda part: part not in self._done and type(part) in _RULES):
            if part not in self._done:
                self._done[part] = self._computed(part)
        return self._done[expr]

    def _computed(self, part: Expr) -> Rounded:
        if (value := rational(part)) is not None:
            return constant(value)
        if part.shape:
            raise NoFastPath(part)
        if type(part) in _RULES:
            args = [self._done[arg] for arg in part.args]
            result = self._fused(part) or _RULES[type(part)](self, *args)
            result = replace(result, varies=any(arg.varies for arg in args))
        else:
            result = self._as_declared(part)
        if result.relative > LINEAR:
            self.require(1.0, "<", 0.0)
        return replace(result, sign=self._signs(part))

    def _as_declared(self, part: Expr) -> Rounded:
        match part:
            case ops.Delta(left, right):
                return self(ops.Indicator(ops.Equal(left, right)))
            case ops.Indicator([condition]):
                value = step("*", 1.0, self.test(condition))
                tests = walk(condition, enter=lambda test: isinstance(test, ops.Connective))
                for side in (
                    self(side) for test in tests if not isinstance(test, ops.Connective) for side in test.args
                ):
                    self.require_finite(side)
                    if not side.is_exact:  # a side that has no value leaves the indicator without one
                        value = step("+", value, step("*", 0.0, step("sign", side.value)))
                return Rounded(value)
            case ops.Function() if part.numpy:
                args = [self(arg) for arg in part.args]
                value = step(part.numpy.path.rpartition(".")[2], *(arg.value for arg in args))
                if part.numpy.roundings is None or part.slope() is None:
                    return self.jump(value, *args) if part.has_steps else self.unbounded(value)
                return self._smooth(part, Rounded(value, part.numpy.roundings, varies=args[0].varies))
            case ops.Function() if meaning := part.meaning():
                return self(meaning)
        raise NoFastPath(part)

    def _smooth(self, part: ops.Function, own: Rounded) -> Rounded:
        """The slope carries the argument's error, if that is too small to feel the curvature or leave the domain."""
        x, underflow = self(part.argument), _FLUSHED if part.is_positive else UNDERFLOW
        self.require_finite(x)
        if x.is_exact or not self._wants_bounds:
            return replace(own, absolute=underflow)
        if part.numpy and part.numpy.damps:
            return replace(own, relative=own.relative + x.relative, absolute=2 * x.absolute + underflow)
        for fact in part.domain():
            self.require(0.5, "<", step("*", 1.0, self.test(fact)))
        at_computed = Analysis({_X: Rounded(x.value), type(part)(_X): Rounded(own.value)}, Signs(), False)
        slope, curvature = (step("abs", at_computed(formula).value) for formula in _derivatives(type(part)(_X)))
        self.require(x.error, "<", (x.size + 1) * LINEAR)
        self.require(x.error * curvature, "<=", step("*", step("+", slope, own.size), LINEAR))
        return replace(own, absolute=x.error * slope + underflow)

    def test(self, condition: Expr) -> Step:
        """Whether it holds, which is right if the checks pass."""
        match condition:
            case ops.Relation(left, right) if right in ops.INFINITE:
                return step(condition.spelling, self(left).value, math.inf if right is INFINITY else -math.inf)
            case ops.Relation(left, right):
                if not (self(left).is_exact and self(right).is_exact):
                    gap = self(ops.Add(left, minus(right)))
                    self.require(gap.error * (2 * UNIT), "<", gap.size)
                return step(condition.spelling, self(left).value, self(right).value)
            case ops.IsInteger(subject):
                whole = step("==", step("%", self(subject).value, 1.0), 0.0)
                self.jump(whole, self(subject))
                return whole
            case ops.Not([inner]):
                return step("==", self.test(inner), 0.0)
            case ops.Connective(parts):
                mark = "&" if isinstance(condition, ops.And) else "|"
                return reduce(lambda left, right: step(mark, left, right), map(self.test, parts))
        raise NoFastPath(condition)

    def _fused(self, part: Expr) -> Rounded | None:
        """The patterns that have a function of their own, which does not cancel."""
        if isinstance(part, ops.Pow) and (doubled := small_power(part.exponent)):
            return self.small_power(self(part.base), doubled)
        if isinstance(part, ops.BetaInc) and (rest := _complement(end := part.args[-1])) and end not in self._given:
            a, b, x = map(self, part.args)
            return special.betainc(self, a, b, x, self(rest))
        if (
            self._fuses_logs
            and isinstance(part, ops.Log)
            and isinstance(part.argument, ops.Add)
            and ONE in part.argument.terms
        ):
            terms = list(part.argument.terms)
            terms.remove(ONE)
            return self.log1p(self.add(*map(self, terms)))
        if isinstance(part, ops.Add) and len(part.terms) == 2:
            for one, other in (part.terms, part.terms[::-1]):
                inner = other.operand if isinstance(other, ops.Neg) else other
                if isinstance(inner, ops.Exp) and one is (minus(ONE) if inner is other else ONE):
                    result = self.expm1(self(inner.argument))
                    return result if inner is other else self.neg(result)
                if isinstance(inner, ops.Erf) and one is ONE:
                    x = self(inner.argument)
                    return special.erfc(self, self.neg(x) if inner is other else x)
        return None

    def vouched(self, expr: Expr) -> list[Term]:
        """The value, then all the checks under which it is within the tolerance."""
        if isinstance(expr, ops.Exp) and expr not in self._done:  # as most densities end: judge the exponent alone
            x = self(expr.argument)
            result = Rounded(step("exp", x.value), sign=1)
            underflows_anyway = step("*", step("+", x.value, 750.0), -LINEAR)
            self.require(x.error, "<", step("maximum", TOLERANCE / UNIT - LIBRARY, underflows_anyway))
            self.require(x.value, "<", _OVERFLOW)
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


def _complement(x: Expr) -> Expr | None:
    """1 - x, for x = 1 - q and for x = p/(p + q)."""
    if isinstance(x, ops.Add) and len(x.terms) == 2 and x.terms[0] is ONE:
        return minus(x.terms[1])
    if (
        isinstance(x, ops.Div)
        and isinstance(x.bottom, ops.Add)
        and len(terms := list(x.bottom.terms)) == 2
        and x.top in terms
    ):
        terms.remove(x.top)
        return ops.Div(terms[0], x.bottom)
    return None


@cache
def _derivatives(function: Expr) -> tuple[Expr, Expr]:
    slope = ops.derivative(function, _X)
    return slope, ops.derivative(slope, _X)


# The operators whose bounds are worked out by hand. Any other function's come from its declaration.
_RULES: dict[type[Expr], Callable[..., Rounded]] = {
    ops.Pi: lambda _: Rounded(math.pi, 1.0),
    ops.EulerGamma: lambda _: Rounded(float(ops.EulerGamma.ball()), 1.0),
    ops.Neg: Arithmetic.neg,
    ops.Add: Arithmetic.add,
    ops.Mul: Arithmetic.mul,
    ops.Div: Arithmetic.div,
    ops.Pow: Arithmetic.pow,
    ops.Sqrt: Arithmetic.sqrt,
    ops.Exp: Arithmetic.exp,
    ops.Log: Arithmetic.log,
    ops.Sigmoid: Arithmetic.sigmoid,
    ops.Sign: Arithmetic.sign,
    ops.Abs: lambda _, x: replace(x, value=x.size),
    ops.Max: lambda on, *args: on.extreme("maximum", *args),
    ops.Min: lambda on, *args: on.extreme("minimum", *args),
    ops.Gamma: special.gamma,
    ops.LogGamma: special.loggamma,
    ops.Polygamma: special.polygamma,
    ops.Erfc: special.erfc,
    ops.BetaInc: special.betainc,
    ops.GammaInc: lambda on, *args: special.gammainc(on, "gammainc", *args),
    ops.GammaIncC: lambda on, *args: special.gammainc(on, "gammaincc", *args),
}
