"""A claim's two sides at one point, with precision raised until the gap between them is resolved."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from flint import arb

from derivant.balls import Imprecise, NoValue, OutOfReach, Scope, Singular, Undefined, Value, entries
from derivant.notation import Expr, ops
from derivant.reals.precision import working_precision
from derivant.reals.values import exponent_of, sign_of_gap
from derivant.search.counterexamples.infinite.growth import Diverges
from derivant.search.counterexamples.limits import Limits
from derivant.search.counterexamples.point import Point

ORDINARY_BITS = 200  # 60 digits
DEEP_BITS = 3330  # 1,000 digits
MAX_BITS = 40_000
QUADRATURE_BITS = 34  # 10 digits: the least agreement that counts where an integral or a series was enclosed
MAX_WORK = 1_000_000  # operations for one claim, weighted by their precision
_GUARD = 56

Result = Literal["holds", "fails", "undefined", "diverges", "singular", "unknown", "too costly"]
# The more telling failure comes first.
_FAILURES: dict[type[NoValue], Result] = {
    Undefined: "undefined",
    Diverges: "diverges",
    Singular: "singular",
}
# Functions that come close to a constant, each with about its distance from it.
_SATURATING: dict[type[Expr], Callable[[arb], arb]] = {
    ops.Erf: lambda x: (-x * x).exp(),
    ops.Erfc: lambda x: (-x * x).exp() if x < 0 else arb(1),
    ops.Tanh: lambda x: (-2 * abs(x)).exp(),
    ops.Exp: abs,
    ops.Cos: lambda x: x * x,
}


@dataclass
class Comparison:
    point: Point
    result: Result
    left: Value | NoValue
    right: Value | NoValue
    gap: Value | None = None
    side: int | None = None  # the sign of the gap, where that is certain
    failure: NoValue | None = None
    bits: int | None = None  # of agreement, where the gap is only known to be small
    precision: int = 0
    approximated: bool = False  # whether an integral or a series was enclosed numerically

    @property
    def failing_side(self) -> str:
        return "left" if self.left is self.failure else "right"


class Comparer:
    def __init__(self, claim: ops.Relation, difference: Expr | None, limits: Limits) -> None:
        self.claim, self.difference, self.limits = claim, difference, limits
        self.work_left = MAX_WORK

    def compare(self, point: Point, bits: int = ORDINARY_BITS, most: int = DEEP_BITS) -> Comparison:
        """Sides agree if they do so to `bits` beyond their smallest term; `most` bounds the precision."""
        precision = max(bits, ORDINARY_BITS)
        while True:
            with working_precision(precision + _GUARD):
                found, hidden = self._at_precision(point, precision)
            if found.result != "unknown" or isinstance(found.failure, OutOfReach):
                return found
            if found.approximated:
                wanted = QUADRATURE_BITS + max(hidden, self.limits.demand)
            else:
                wanted = hidden + max(bits, ORDINARY_BITS)
            if found.bits is not None and found.bits >= wanted and 0 in self.claim.signs:
                found.result = "holds"
                return found
            if found.bits is not None and found.bits >= ORDINARY_BITS and hidden > most:
                return found
            # Quadrature gains from more precision only if precision was what held it back.
            following = min(most, wanted + 64 if found.approximated else max(wanted, 4 * precision))
            if following <= precision or (found.approximated and bits):
                return found
            precision = following

    def _at_precision(self, point: Point, precision: int) -> tuple[Comparison, int]:
        """The comparison, and how many bits below the sides their smallest term lies."""
        weight = 1 + precision // 2048 + (precision // 8192) ** 2
        allowed = min(self.work_left // 2, MAX_WORK // 4) // weight
        scope = point.scope(self.limits, allowed)
        self.limits.hidden = None
        found = self._sides(point, scope)
        self.work_left -= weight * min(allowed, allowed - scope.work_left) + 10
        found.precision, found.approximated = precision, self.limits.hidden is not None
        if found.result == "unknown" and scope.work_left < 0:
            found.result = "too costly"
        if found.result != "unknown" or found.gap is None:
            return found, 0
        found.bits = _agreement(found, scope)
        return found, max(_hidden_bits(scope), self.limits.hidden or 0)

    def _sides(self, point: Point, scope: Scope) -> Comparison:
        left, right = sides = [_attempt(side, scope) for side in self.claim.args]
        failures = [side for side in sides if isinstance(side, NoValue)]
        for kind, result in _FAILURES.items():
            if failure := next((each for each in failures if type(each) is kind), None):
                return Comparison(point, result, left, right, failure=failure)
        gap = None if failures else left - right
        side = _sign(gap)
        if side is None and self.difference is not None:
            known = _attempt(self.difference, scope)
            found = None if isinstance(known, NoValue) else _sign(known)
            # A side that has no value here may diverge, so the difference alone can refute but never confirm.
            if found is not None and not (failures and found in self.claim.signs):
                gap, side = known, found
        if side is None:
            failure = max(failures, key=lambda each: isinstance(each, OutOfReach), default=None)
            return Comparison(point, "unknown", left, right, gap, failure=failure)
        return Comparison(point, "holds" if side in self.claim.signs else "fails", left, right, gap, side)


def _attempt(expr: Expr, scope: Scope) -> Value:
    try:
        return scope.value(expr)
    except NoValue as failure:
        return failure


def _sign(gap: Value | None) -> int | None:
    try:
        return None if gap is None else sign_of_gap(gap)
    except Imprecise:
        return None


def _sizes(values: list[Value]) -> list[int]:
    return [exponent_of(cell) for value in values for cell in entries(value) if cell != 0]


def _sums(scope: Scope) -> list[list[Value]]:
    return [[scope.value(term) for term in part.terms] for part in scope.computed() if isinstance(part, ops.Add)]


def _agreement(found: Comparison, scope: Scope) -> int:
    """Bits of the sides that the gap cannot reach. Sides that cancel to nothing are measured against their terms."""
    sizes = _sizes([found.left, found.right]) or _sizes([term for terms in _sums(scope) for term in terms])
    return max(sizes, default=0) - max(exponent_of(cell) for cell in entries(found.gap) if not cell.is_zero())


def _hidden_bits(scope: Scope) -> int:
    """How far below its neighbours the smallest term lies: agreement says nothing of what is beyond its reach."""
    hidden = 0
    for terms in _sums(scope):
        sizes = [max(each) for term in terms if (each := _sizes([term]))]
        hidden = max(hidden, max(sizes, default=0) - min(sizes, default=0))
    for part in scope.computed():
        if isinstance(part, ops.Function) and type(part) in _SATURATING:
            distance = _SATURATING[type(part)](arb(scope.value(part.argument)))
            hidden = max(hidden, 0 if distance == 0 or not distance.is_finite() else -exponent_of(distance))
    return hidden
