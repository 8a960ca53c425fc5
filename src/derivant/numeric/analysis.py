"""A formula as floating-point steps, with the checks that vouch for the result: the fast path and its guard."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import minus
from derivant.notation.ops import rational
from derivant.numeric import special
from derivant.numeric.log_space import Signs, small_power
from derivant.numeric.program import Term, step, unpadded
from derivant.numeric.rounding import LIBRARY, LINEAR, NEGLIGIBLE, TOLERANCE, UNIT, Arithmetic, Rounded, constant

_OVERFLOW = 709.78  # exp is finite below this


class NoFastPath(Exception):
    """The formula has a part that floats do not compute, such as a sum of symbolic length."""


class Analysis(Arithmetic):
    """Turns formulas into steps. `leaves` are the parts that are given."""

    def __init__(self, leaves: Mapping[Expr, Rounded], signs: Signs) -> None:
        super().__init__()
        self._given, self._done, self._signs = leaves, dict(leaves), signs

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
        if isinstance(part, ops.Pow) and (doubled := small_power(part.exponent)):
            return self.small_power(self(part.base), doubled)
        if isinstance(part, ops.BetaInc) and (rest := _complement(part.args[2])) and part.args[2] not in self._given:
            a, b, x = map(self, part.args)
            return special.betainc(self, a, b, x, self(rest))
        if isinstance(part, ops.Log) and isinstance(part.argument, ops.Add) and ONE in part.argument.terms:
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


_RULES: dict[str, Callable[..., Rounded]] = {
    **{op: getattr(Arithmetic, op) for op in ("neg", "add", "mul", "div", "pow", "sqrt", "exp", "log", "sign")},
    **{op: getattr(special, op) for op in ("betainc", "gamma", "loggamma", "polygamma", "erfc")},
    "pi": lambda _: Rounded(math.pi, 1.0),
    "Abs": lambda _, x: replace(x, value=x.size),
    "factorial": lambda a, x: special.gamma(a, a.add(x, constant(1))),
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
    "gammainc": lambda a, *args: special.gammainc(a, "gammainc", *args),
    "gammaincc": lambda a, *args: special.gammainc(a, "gammaincc", *args),
    "beta": lambda a, *args: a.unbounded(step("beta", *(arg.value for arg in args))),
    "binomial": lambda a, *args: a.unbounded(step("binom", *(arg.value for arg in args))),
}
