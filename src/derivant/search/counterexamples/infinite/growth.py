"""Asymptotic expansions with error bounds, for x beyond a threshold.

A function is a short sum of terms c·exp(Σ r·m), where each m is a monomial xᵃ·(log x)ᵇ·(log log x)ᶜ that grows.
So xᵖ has the rate p on log x. A coefficient or a rate that is a ball may vary with x, within the ball: that is how
remainders are carried.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cmp_to_key
from math import factorial
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq

from derivant.balls import Imprecise, OutOfReach, Scalar, Undefined, exact, is_exact
from derivant.reals import functions
from derivant.reals.values import fraction, sign, whole

Monomial: TypeAlias = tuple[int | Fraction, ...]
Scale: TypeAlias = dict[Monomial, Scalar]
LOG, LOG_LOG = (0, 1, 0), (0, 0, 1)
_ONE = fmpq(1)


class Unsettled(OutOfReach):
    """It is not known whether an integral, a series or a limit exists."""


class Diverges(Undefined):
    """It rigorously does not."""


class Term(NamedTuple):
    coefficient: Scalar
    scale: Scale


Expansion: TypeAlias = list[Term]  # largest first; 0 has no terms


def constant(value: Scalar) -> Expansion:
    return [] if value == 0 else [Term(value, {})]


def x_to(power: int, coefficient: Scalar = _ONE) -> Expansion:
    return [Term(coefficient, {LOG: fmpq(power)})]


def up_to(bound: Scalar) -> arb:
    """Some number from 0 to the bound."""
    return arb(0).union(arb(bound))


def product(left: Scale, right: Scale) -> Scale:
    rates = {**left, **{m: rate + left.get(m, 0) for m, rate in right.items()}}
    return {m: rate for m, rate in rates.items() if not (is_exact(rate) and rate == 0)}


def quotient(top: Scale, bottom: Scale) -> Scale:
    """One ball object is one function of x, so it cancels against itself."""
    unshared = {m: -rate for m, rate in bottom.items() if top.get(m) is not rate}
    return product({m: rate for m, rate in top.items() if bottom.get(m) is not rate}, unshared)


def trend(scale: Scale) -> int | None:
    """1 if the scale grows without bound, -1 if it tends to 0, 0 if it is 1."""
    if not scale:
        return 0
    rate = scale[max(scale)]
    return 1 if rate > 0 else -1 if rate < 0 else None


def stays_large(scale: Scale) -> bool:
    return not scale or trend(scale) == 1


def _by_size(first: Term, second: Term) -> int:
    return trend(quotient(second.scale, first.scale)) or 0


def dominant(f: Expansion) -> Term | None:
    """The term that f is eventually close to, if there is one."""
    if f and f[0].coefficient != 0 and all(trend(quotient(term.scale, f[0].scale)) == -1 for term in f[1:]):
        return f[0]
    return None


class Tail:
    """Arithmetic for x >= start. Imprecise means that a later start may do. With `even`, x is an even integer."""

    def __init__(self, start: fmpq, order: int, even: bool = False) -> None:
        self.start, self.order, self.even = start, order, even
        self.log_start = arb(start).log()
        self._logs = (self.log_start, self.log_start.log(), self.log_start.log().log())
        self.operations = 0

    def _at_start(self, monomial: Monomial) -> arb:
        return sum((exact(power) * log for power, log in zip(monomial, self._logs, strict=True)), arb(0)).exp()

    def _largest(self, monomial: Monomial) -> arb:
        """The value at the start of a monomial that tends to 0, once it is seen to fall from there on."""
        slope, weight, leading = arb(0), arb(1), True  # of its logarithm, against log x
        for power, log in zip(monomial, self._logs, strict=True):
            if power > 0 or (power and leading):
                slope, leading = slope + exact(power) * weight, False
            weight /= log
        if not slope < 0:
            raise Imprecise("the tail has not yet begun")
        return self._at_start(monomial)

    def extent(self, scale: Scale) -> Scalar:
        """A ball around all values of a bounded scale."""
        if not scale:
            return _ONE
        if trend(scale) != -1:
            raise Unsettled("its terms could not be put in order of size")
        top = max(scale)
        rate = scale[top]
        for monomial, other in scale.items():
            if monomial != top and not other < 0:
                rate += up_to(other * self._largest(tuple(a - b for a, b in zip(monomial, top, strict=True))))
        if not rate < 0:
            raise Imprecise("the tail has not yet begun")
        return up_to((arb(rate).upper() / self._largest(tuple(-a for a in top))).upper().exp().upper())

    def values(self, f: Expansion) -> Scalar:
        """A ball around all values of a bounded function."""
        return sum((term.coefficient * self.extent(term.scale) for term in f), fmpq(0))

    def tidy(self, terms: Iterable[Term]) -> Expansion:
        """Collect like terms, and fold all but the first few into the last one kept."""
        kept: Expansion = []
        for term in sorted(terms, key=cmp_to_key(_by_size)):
            self.operations += 12
            ratio = quotient(term.scale, kept[-1].scale) if kept else None
            if ratio is None or (ratio and (len(kept) < self.order or trend(ratio) != -1)):
                kept.append(term)
                continue
            total = kept[-1].coefficient + term.coefficient * self.extent(ratio)
            kept[-1:] = [] if total == 0 else [Term(total, kept[-1].scale)]
        if len(kept) > 4 * self.order:
            raise Unsettled("its terms could not be put in order of size")
        return kept

    def add(self, *fs: Expansion) -> Expansion:
        return self.tidy(term for f in fs for term in f)

    def times(self, f: Expansion, g: Expansion) -> Expansion:
        terms = [Term(a.coefficient * b.coefficient, product(a.scale, b.scale)) for a in f for b in g]
        return terms if min(len(f), len(g)) == 1 else self.tidy(terms)

    def scaled(self, f: Expansion, factor: Scalar) -> Expansion:
        return self.times(f, constant(factor))

    def taylor(self, coefficient: Callable[[int, Scalar], Scalar], small: Expansion) -> Expansion:
        """g(small) with Lagrange's remainder, where coefficient(j, t) is the j-th derivative of g at t, over j!."""
        if not small:
            return constant(coefficient(0, fmpq(0)))
        remainder = coefficient(self.order, up_to(self.values(small)))
        if not arb(remainder).is_finite():
            raise Imprecise("the tail has not yet begun")
        result = constant(remainder)
        for j in reversed(range(self.order)):
            result = self.add(constant(coefficient(j, fmpq(0))), self.times(result, small))
        return result

    def factor(self, f: Expansion) -> tuple[Term, Expansion]:
        """f as lead·(1 + small), with small > -1, so that f has the sign of the lead."""
        if (lead := dominant(f)) is None:
            raise Imprecise("the sign of a part of it could not be settled")
        small = [Term(term.coefficient / lead.coefficient, quotient(term.scale, lead.scale)) for term in f[1:]]
        if not self.values(small) > -1:
            raise Imprecise("the tail has not yet begun")
        return lead, small

    def sign(self, f: Expansion) -> int:
        return sign(self.factor(f)[0].coefficient) if f else 0

    def power(self, f: Expansion, exponent: Scalar) -> Expansion:
        count = whole(exponent) if is_exact(exponent) else None
        if count is not None and 0 <= count <= 8:
            return self.times(f, self.power(f, exponent - 1)) if count else constant(_ONE)
        if not f and exponent > 0:
            return f
        lead, small = self.factor(f)
        front = Term(functions.power(lead.coefficient, exponent), {m: r * exponent for m, r in lead.scale.items()})
        choose = functions.binomial
        series = self.taylor(lambda j, t: choose(exponent, fmpq(j)) * functions.power(1 + t, exponent - j), small)
        return self.times([front], series)

    def log(self, f: Expansion) -> Expansion:
        lead, small = self.factor(f)
        log = functions.log
        logs = [Term(rate, _scale_of(monomial)) for monomial, rate in lead.scale.items()]
        series = self.taylor(lambda j, t: -((-1 / (1 + t)) ** j) / j if j else fmpq(0), small)
        return self.add(logs, constant(log(lead.coefficient)), series)

    def split(self, f: Expansion) -> tuple[Expansion, Scalar, Expansion]:
        """The part that may grow, the constant, and the part that tends to 0."""
        level = sum((term.coefficient for term in f if not term.scale), fmpq(0))
        return [t for t in f if trend(t.scale) in (1, None)], level, [t for t in f if trend(t.scale) == -1]

    def exp(self, f: Expansion) -> Expansion:
        growing, level, small = self.split(f)
        scale: Scale = {}
        for term in growing:
            if (monomial := _monomial_of(term.scale)) is None:
                return self._vanishing_exp(f)
            scale = product(scale, {monomial: term.coefficient})
        exp = functions.entire("exp", 1)
        return self.times([Term(exp(level), scale)], self.taylor(lambda j, t: exp(t) / factorial(j), small))

    def _vanishing_exp(self, f: Expansion) -> Expansion:
        """If f <= -k·x, or failing that -k·log x, then so is exp f bounded."""
        lead, small = self.factor(f)
        for monomial in ((1, 0, 0), LOG):
            ratio = quotient(_scale_of(monomial), lead.scale)
            if lead.coefficient < 0 and trend(ratio) == -1:
                rate = (lead.coefficient * (1 + arb(self.values(small)).lower())) / self.extent(ratio).upper()
                return [Term(up_to(1), {monomial: rate.upper().max(arb(-(2**20)))})]
        raise Unsettled("it grows too fast to bound")


def _scale_of(monomial: Monomial) -> Scale:
    if monomial[2]:
        raise Unsettled("its logarithms are nested too deep")
    return {m: exact(power) for m, power in zip((LOG, LOG_LOG), monomial, strict=False) if power}


def _monomial_of(scale: Scale) -> Monomial | None:
    if not (scale.keys() <= {LOG, LOG_LOG} and all(map(is_exact, scale.values()))):
        return None
    powers = (scale.get(m, fmpq(0)) for m in (LOG, LOG_LOG))
    return (*(int(power.p) if power.q == 1 else fraction(power) for power in powers), 0)
