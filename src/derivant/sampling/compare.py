"""A claim's two sides at one point, with precision raised until the gap between them is resolved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from flint import arb, ctx

from derivant.balls import Imprecise, NoValue, OutOfReach, Scope, Singular, Undefined, Value, entries, is_exact
from derivant.balls.facts import SIGNS, sign_of_gap
from derivant.notation.tree import Expr
from derivant.sampling.counterexample import exponent_of
from derivant.sampling.limits import Diverges, Limits
from derivant.sampling.point import Point

ORDINARY_BITS = 200  # 60 digits
DEEP_BITS = 3330  # 1,000 digits
MAX_BITS = 40_000
QUADRATURE_BITS = 30  # the least agreement that counts where an integral or a series was enclosed numerically
MAX_WORK = 1_000_000
_GUARD = 56

Result = Literal["holds", "fails", "undefined", "diverges", "singular", "unknown"]


@dataclass
class Comparison:
    point: Point
    result: Result
    left: Value | NoValue
    right: Value | NoValue
    gap: Value | None = None
    side: int | None = None  # the sign of the gap, where that is certain
    bits: int | None = None  # of agreement, where the gap is only known to be small
    failure: NoValue | None = None


class Comparer:
    def __init__(self, claim: Expr, difference: Expr | None, limits: Limits) -> None:
        self.claim, self.difference, self.limits = claim, difference, limits
        self.work_left = MAX_WORK

    def compare(self, point: Point, bits: int = ORDINARY_BITS, most: int = DEEP_BITS) -> Comparison:
        """Sides agree if they do so to `bits` beyond the smallest term; `most` bounds the precision."""
        precision = bits + _GUARD
        while True:
            with ctx.workprec(precision):
                weight = 1 + (precision // 512) ** 2
                scope = point.scope(self.limits, self.work_left // (2 * weight))
                allowed, self.limits.approximated = scope.work_left, False
                comparison = self._once(point, scope)
                self.work_left -= weight * (allowed - scope.work_left)
                undecided = comparison.result == "unknown" and not isinstance(comparison.failure, OutOfReach)
                if not undecided:
                    return comparison
                hidden = 0 if comparison.gap is None else self._hidden_bits(scope)
                comparison.bits = None if comparison.gap is None else _agreement(comparison, scope)
            wanted = hidden + (QUADRATURE_BITS + self.limits.demand if self.limits.approximated else bits)
            if comparison.bits is not None and comparison.bits >= wanted:
                if 0 in SIGNS[self.claim.op]:
                    comparison.result = "holds"
                    return comparison
                wanted = most
            if self.limits.approximated or precision >= most + _GUARD:
                return comparison
            precision = min(max(wanted + _GUARD, 4 * precision), most + _GUARD)

    def _once(self, point: Point, scope: Scope) -> Comparison:
        left, right = (_attempt(side, scope) for side in self.claim.args)
        failures = [side for side in (left, right) if isinstance(side, NoValue)]
        kinds: tuple[tuple[type[NoValue], Result], ...] = ((Diverges, "diverges"), (Singular, "singular"))
        for failure in sorted(failures, key=lambda failure: isinstance(failure, Singular)):
            if isinstance(failure, Undefined):
                result = next((name for kind, name in kinds if isinstance(failure, kind)), "undefined")
                return Comparison(point, result, left, right, failure=failure)
        gap = None if failures else left - right  # type: ignore[operator]
        side = _sign(gap)
        if side is None and self.difference is not None:
            known = _attempt(self.difference, scope)
            found = None if isinstance(known, NoValue) else _sign(known)
            # A side that has no value here may diverge, so the difference alone can refute but never confirm.
            if found is not None and not (failures and found in SIGNS[self.claim.op]):
                gap, side = known, found
        if side is None:
            failure_ = next((each for each in failures if isinstance(each, OutOfReach)), next(iter(failures), None))
            return Comparison(point, "unknown", left, right, gap, failure=failure_)
        return Comparison(point, "holds" if side in SIGNS[self.claim.op] else "fails", left, right, gap, side)

    def _hidden_bits(self, scope: Scope) -> int:
        """How far below its neighbours the smallest term lies: agreement says nothing of what is below its reach."""
        hidden = 0
        for part, value in scope.computed():
            if part.shape:
                continue
            if part.op == "add":
                sizes = [exponent_of(term) for term in map(scope.value, part.args) if term != 0]
                hidden = max(hidden, max(sizes, default=0) - min(sizes, default=0))
            elif part.op in _SATURATING and value != 0 and (rest := _SATURATING[part.op](scope, part)) != 0:
                hidden = max(hidden, -exponent_of(rest))
        return hidden


def _argument(scope: Scope, call: Expr) -> arb:
    return abs(arb(scope.value(call.args[0])))


# Functions that come close to a constant, each with its distance from it.
_SATURATING = {
    "erf": lambda scope, call: (-(_argument(scope, call) ** 2)).exp(),
    "erfc": lambda scope, call: (-(_argument(scope, call) ** 2)).exp() if scope.value(call) > 1 else arb(1),
    "tanh": lambda scope, call: (-2 * _argument(scope, call)).exp(),
    "exp": _argument,
    "cos": lambda scope, call: _argument(scope, call) ** 2,
}


def _attempt(expr: Expr, scope: Scope) -> Value | NoValue:
    try:
        return scope.value(expr)
    except NoValue as failure:
        return failure


def _sign(gap: Value | None) -> int | None:
    try:
        return None if gap is None else sign_of_gap(gap)
    except Imprecise:
        return None


def _agreement(comparison: Comparison, scope: Scope) -> int:
    """Bits of the sides that the gap cannot reach. Sides that cancel to nothing are measured against their terms."""
    cells = [cell for side in (comparison.left, comparison.right) for cell in entries(side) if cell != 0]
    if not cells:
        terms = [scope.value(term) for part, _ in scope.computed() if part.op == "add" for term in part.args]
        cells = [cell for term in terms for cell in entries(term) if cell != 0]
    error = max(exponent_of(cell) for cell in entries(comparison.gap) if not (is_exact(cell) or cell.is_zero()))
    return max(map(exponent_of, cells), default=0) - error
