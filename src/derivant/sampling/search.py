"""The search for a point at which a claim fails, and the verdict when there is none."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from flint import arb, ctx

from derivant.balls import Imprecise, NoValue, Scalar, Undefined, Value, is_exact
from derivant.balls.facts import SIGNS
from derivant.notation.build import make
from derivant.notation.context import Context
from derivant.notation.tree import INFINITY, MINUS_INFINITY, Expr, walk
from derivant.sampling import hunts
from derivant.sampling.compare import DEEP_BITS, MAX_BITS, Comparer, Comparison
from derivant.sampling.counterexample import Counterexample, describe, exponent_of
from derivant.sampling.dice import Style
from derivant.sampling.limits import Diverges, Limits, Resolve, Unsettled
from derivant.sampling.linear import degree
from derivant.sampling.point import Point
from derivant.sampling.shrink import shrink
from derivant.sampling.space import Space

_OPENING: tuple[Style, ...] = ("round", "round", "round", "generic")
_CYCLE: tuple[Style, ...] = ("round", "generic", "wide", "generic", "special", "wide")
FEWEST_POINTS = 6  # generic ones, for `tested`
_DEEP_POINTS = 3


@dataclass(frozen=True)
class Finding:
    status: Literal["refuted", "tested", "undecided"]
    reason: str
    counterexample: Counterexample | None = None


def search(
    claim: Expr, context: Context, resolve: Resolve | None = None, difference: Expr | None = None, quick: bool = False
) -> Finding:
    """Try a relation at points that meet the context.

    `resolve` gives the closed form of an integral or a series without symbols, or says that it diverges.
    `difference` equals left - right wherever both are defined. A `quick` search only looks for an easy refutation.
    """
    if "apply" in claim.ops:
        return Finding("undecided", "an unknown function cannot be evaluated")
    if any(side in (INFINITY, MINUS_INFINITY) for side in claim.args):
        return Finding("undecided", "a side is infinite, and only real quantities are compared")
    if difference is not None and not (difference.free <= claim.free and difference.shape == claim.args[0].shape):
        difference = None
    run = _Search(claim, context.about(claim), Limits(resolve, numerically=not quick), difference)
    try:
        run.sample(_OPENING)
        if quick:
            return Finding("undecided", "a few points show no counterexample")
        return run.thoroughly()
    except _Refuted as stop:
        return stop.finding


class _Refuted(Exception):
    def __init__(self, reason: str, found: Comparison, note: str = "") -> None:
        sides = (_explain(side) if isinstance(side, NoValue) else side for side in (found.left, found.right))
        left, right = sides
        self.finding = Finding("refuted", reason, describe(found.point, left, right, found.gap, note))


def _explain(failure: NoValue) -> str:
    part = str(failure.part)
    part = part if len(part) <= 80 else f"{part[:77]}..."
    if isinstance(failure, Diverges):
        return f"has no value: {part} diverges"
    if isinstance(failure, Undefined):
        return f"is undefined at {part}: {failure}"
    return f"was not evaluated at {part}: {failure}"


class _Search:
    def __init__(self, claim: Expr, context: Context, limits: Limits, difference: Expr | None) -> None:
        self.claim, self.difference = claim, difference
        self.space = Space(context, [claim])
        self.comparer = Comparer(claim, difference, limits)
        self.has_limits = not claim.ops.isdisjoint(("Integral", "oo"))
        self.seen: dict[str, Comparison] = {}
        self.generic: list[Comparison] = []
        self.doubt = ""

    def thoroughly(self) -> Finding:
        self.comparer.limits.demand = self._digits_written()
        shaped = any(unknown.symbol.shape for unknown in self.space.unknowns)
        self.sample(_CYCLE)
        self._deepen()
        self.sample(_CYCLE * (3 if self.has_limits else 6 if shaped else 16))
        self._visit_landmarks()
        if self.claim.op != "==" and not self.claim.args[0].shape:
            self._close_in()
        return self._conclude()

    def sample(self, styles: tuple[Style, ...]) -> None:
        for style in styles:
            if self.comparer.work_left > 0 and (point := self.space.draw(style)):
                self.visit(point, style)

    def visit(self, point: Point, style: Style = "special") -> Comparison:
        key = str((point.coordinates, point.chances))
        is_new = key not in self.seen
        if is_new:
            self.seen[key] = self.comparer.compare(point)
        found = self.seen[key]
        if is_new or style == "generic":
            self._judge(found, style)
        if style == "generic":
            self.generic.append(found)
        return found

    def _judge(self, found: Comparison, style: Style) -> None:
        if found.result in ("fails", "undefined"):
            self._refute(found)
        elif found.result == "diverges":
            if self._persists(found):
                self._refute(found)
        elif found.result == "singular":
            if self.space.reals and self._persists(found) and self._is_defined_elsewhere(found):
                self._refute(found)
        elif found.result == "unknown" and isinstance(found.failure, Unsettled):
            self.doubt = self.doubt or self._why_unknown(found)

    def _refute(self, found: Comparison) -> None:
        def compare(point: Point) -> Comparison:
            bits = max((side.bits() for side in (found.left, found.right) if isinstance(side, arb)), default=0)
            return self.comparer.compare(point, max(bits, 64), max(bits, 64))

        found = shrink(found, self.space, compare, 8 if self.has_limits else 40)
        if found.result == "fails":
            verb = "differ" if self.claim.op == "==" else "are equal" if found.side == 0 else "are the other way round"
            raise _Refuted(f"the sides {verb}", found)
        side = "left" if found.left is found.failure else "right"
        raise _Refuted(f"the {side} side {'diverges' if found.result == 'diverges' else 'is undefined'}", found)

    def _persists(self, found: Comparison) -> bool:
        """Whether the same happens at two generic points close by, and so not only on a null set."""
        if not self.space.reals:
            return True
        start, alike = found.point, 0
        for _ in range(2 if found.result == "singular" else 6):
            nudged = {
                name: [x + (abs(x) or 1) * self.space.dice.real("generic") / 1000 for x in start.coordinates[name]]
                for name in self.space.reals
            }
            point = self.space.moved(start, nudged)
            alike += point is not None and self.comparer.compare(point).result == found.result
            if alike == 2:
                return True
        return False

    def _is_defined_elsewhere(self, found: Comparison) -> bool:
        """With the same integers. If not, it is they that make the formula singular, as n = 1 does 1/(n - 1)."""
        if found.point.outcomes or found.failure is None or found.failure.part is None:
            return False  # too few outcomes also make a formula singular
        if found.failure.part.ops.isdisjoint(("Abs", "Max", "Min", "sign", "floor", "sqrt", "pow", "delta")):
            return False
        setting = self.space.setting(found.point)
        points = (self.space.draw(style, setting) for style in _CYCLE)
        same = (point for point in points if point and self.space.setting(point) == setting)
        return any(self.comparer.compare(point).result == "holds" for point in same)

    def _digits_written(self) -> int:
        """The bits that the claim's own constants ask for: 0.3333 or 1e-200 must not pass for 1/3 or 0."""
        parts = set(walk(self.claim))
        values = [value for part, value in self.space.constants.items() if part in parts and value != 0]
        return max((value.height_bits() if is_exact(value) else abs(exponent_of(value)) for value in values), default=0)

    def _deepen(self) -> None:
        """Look again, to 1,000 digits, where the sides are known only to be close."""
        close = [found for found in self.seen.values() if found.side is None and found.gap is not None]
        generic = [found for found in close if any(found is other for other in self.generic)]
        bits = min(max(DEEP_BITS, 2 * self.comparer.limits.demand), MAX_BITS // 4)
        for found in [*close[: _DEEP_POINTS - 1], *generic[:1]]:
            deeper = self.comparer.compare(found.point, bits, MAX_BITS)
            self._judge(deeper, "special")
            if deeper.result == "holds":
                found.result, found.bits = "holds", found.bits and deeper.bits

    def _starts(self) -> Iterator[Point]:
        return (found.point for found in self.seen.values())

    def _visit_landmarks(self) -> None:
        formulas = [self.claim, *self.space.facts, *([self.difference] if self.difference else [])]
        marks = hunts.landmarks(formulas, self.space)
        starts = [found.point for found in self.generic[:1]]
        starts = [*list(self._starts())[:1], *starts][: 1 if self.has_limits or len(self.claim.free) == 1 else 2]
        for start in starts:
            for point in hunts.near_zeros(marks[:4] if self.has_limits else marks, self.space, start):
                if point and self.comparer.work_left > 0:
                    self.visit(point)
        kinked = not self.claim.ops.isdisjoint(("Abs", "Max", "Min", "sign", "exp")) or self.claim.op != "=="
        curved = [mark for mark in marks if min(degree(mark, frozenset([name])) for name in mark.free) > 1]
        for mark in curved[:4] if kinked and not self.has_limits else ():
            self._visit_crossing(mark)

    def _visit_crossing(self, mark: Expr) -> None:
        if not (crossed := hunts.crossing(mark, self.space, list(self._starts()))):
            return
        beside, around = crossed
        if point := self.space.moved(beside, {}):
            self.visit(point)
        if 0 in SIGNS[self.claim.op] or not self.space.admits(around):
            return
        found = self.comparer.compare(around, most=0)
        if found.result == "unknown" and found.gap is not None:
            # Both sides are enclosed all over the ball, so they are continuous there.
            if mark is make("add", self.claim.args[0], make("neg", self.claim.args[1])):
                found.gap = None
                raise _Refuted("the sides cross", found, "left - right changes sign there")
            self.doubt = self.doubt or f"the sides may be equal where {mark} is 0"

    def _close_in(self) -> None:
        """An inequality fails, if anywhere, near where it is tightest."""
        apart = [found for found in self.seen.values() if found.result == "holds" and found.side]
        if self.claim.op == "!=" and len({found.side for found in apart}) == 2 and self.space.reals:
            self._visit_crossing(make("add", self.claim.args[0], make("neg", self.claim.args[1])))
            if "div" not in self.claim.ops and not any(fact.op == "!=" for fact in self.space.facts):
                self.doubt = self.doubt or "left - right takes both signs, so it may be 0 somewhere"
        if self.has_limits:
            return
        moderate = [found for found in self.generic if found.result == "holds" and found.side]
        for margin, pool in ((_absolute_margin, moderate), (_relative_margin, moderate), (_relative_margin, apart)):
            if pool and self.comparer.work_left > 0:
                steps = min(50 * len(self.space.reals), 150)
                best = hunts.descend(min(pool, key=margin), self.space, self.comparer.compare, margin, steps)
                self._judge(best, "special")

    def _why_unknown(self, found: Comparison) -> str:
        if found.failure is not None and not isinstance(found.failure, Imprecise):
            return f"a side {_explain(found.failure)}"
        return "the sides could not be told apart, nor shown to agree, at the precision in reach"

    def _conclude(self) -> Finding:
        everything = list(self.seen.values())
        if not everything:
            return Finding("undecided", "no point was found that meets the assumptions")
        if all(found.result == "singular" for found in everything) and (self.generic or not self.space.unknowns):
            side = "left" if everything[0].left is everything[0].failure else "right"
            raise _Refuted(f"the {side} side is undefined at every point tried", everything[0])
        unknown = [found for found in self.generic if found.result == "unknown"]
        held = sum(found.result == "holds" for found in self.generic)
        if unknown and (
            4 * len(unknown) > held
            or any(found.failure for found in unknown if found.gap is None and not isinstance(found.failure, Imprecise))
        ):
            self.doubt = self.doubt or self._why_unknown(unknown[0])
        if self.space.by_luck:
            self.doubt = self.doubt or "only special points were found that meet the assumed equations"
        if self.doubt or held < FEWEST_POINTS:
            return Finding("undecided", self.doubt or "too few points could be evaluated")
        passed = [found for found in everything if found.result == "holds"]
        where = f" at {len(passed)} points" if len(passed) > 1 else ""
        if self.claim.op != "==":
            return Finding("tested", f"it holds{where}")
        bits = min((found.bits for found in passed if found.bits), default=None)
        return Finding("tested", f"the sides agree {f'to {bits * 3 // 10} digits' if bits else 'exactly'}{where}")


def _absolute_margin(found: Comparison) -> Scalar:
    with ctx.workprec(64):
        return abs(arb(found.gap)).mid()


def _relative_margin(found: Comparison) -> Scalar:
    sides: list[Value] = [found.left, found.right]
    with ctx.workprec(64):
        return (abs(arb(found.gap)) / sum(abs(side) for side in sides)).mid()
