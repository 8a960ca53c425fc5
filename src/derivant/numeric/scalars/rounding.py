"""Floating-point operations, each with a running bound on its error.

Errors are counted in units of the rounding error u = 2⁻⁵³. A computed v differs from the true value by at most

    u·(relative·|v| + absolute)

where `relative` is a number known beforehand, and `absolute` is computed along with v. Most operations only add to
`relative`, and so cost the guard nothing. A rule that linearises records the check under which it may. An overflow
or a NaN either reaches the result or fails a check.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce

from derivant.numeric.arguments import to_float
from derivant.numeric.scalars.steps import Step, Term, is_underflow, step

UNIT = 2.0**-53
TOLERANCE = 0.9e-12  # the rest of 1e-12 covers what linearising leaves out
NEGLIGIBLE = 2.0**-1066  # an absolute error this small is within the tolerance of every normal float
UNDERFLOW = 2.0**-1074 / UNIT
LINEAR = 2.0**-30 / UNIT  # a perturbation up to this size acts linearly
LIBRARY = 4.0  # two units in the last place: the elementary functions of NumPy and of C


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


class Arithmetic:
    """The elementary operations. `checks` gathers what their bounds assume."""

    def __init__(self) -> None:
        self.checks: list[Step] = []

    def require(self, left: Term, mark: str, right: Term) -> None:
        if isinstance(left, Step) or isinstance(right, Step) or not left < right:
            self.checks.append(step(mark, left, right))

    def require_finite(self, *args: Rounded) -> None:
        for arg in args:
            self.require(arg.size, "<", math.inf)

    def proportion(self, x: Rounded) -> tuple[float, Term]:
        """The error of x as a small share of x: the part known beforehand, and the rest."""
        if not x.absolute:
            return x.relative, 0.0
        if is_underflow(x.absolute):  # so stay clear of that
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
        if any(factor.varies for factor in factors):  # so that a constant's underflow is not carried to each point
            factors = tuple(x if x.varies or not is_underflow(x.absolute) else self._clear(x) for x in factors)
        return reduce(_product, factors)

    def _clear(self, x: Rounded) -> Rounded:
        return replace(x, relative=self.proportion(x)[0], absolute=0.0)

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
        # A power of an exact 0 is exact, if the exponent's sign is right.
        moved = (
            step("+", base.value, step("==", base.value, 0.0))
            if base.is_exact and not exponent.absolute
            else base.value
        )
        drift = exponent.size * (known + share) + exponent.error * step("abs", step("log", moved))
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
        return Rounded(value, LIBRARY, x.error * step("+", value, 1.0 + 4 * UNIT) + UNDERFLOW)

    def sigmoid(self, x: Rounded) -> Rounded:
        """Its logarithm has a slope of 1 at most. SciPy gives 0 below the normal floats."""
        value = step("expit", x.value)
        self.require(x.error, "<", LINEAR)
        return Rounded(value, 2 * LIBRARY, x.error * value + 2.0**-1022 / UNIT, sign=1)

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
