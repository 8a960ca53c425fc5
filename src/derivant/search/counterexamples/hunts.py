"""Points that random draws would miss: where a part of the claim vanishes, and where its margin is least."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

from flint import arb, fmpq

from derivant.balls import NoValue, Scalar, is_exact
from derivant.notation import ZERO, Expr, ops, walk
from derivant.reals.precision import working_precision
from derivant.reals.values import sign
from derivant.search.counterexamples.compare import Comparison
from derivant.search.counterexamples.limits import has_limits
from derivant.search.counterexamples.linear import degree
from derivant.search.counterexamples.point import Point
from derivant.search.counterexamples.space import Space
from derivant.search.counterexamples.trial import Refuted, Trial

MAX_LANDMARKS = 24
MAX_CROSSINGS = 4
MAX_DESCENT = 150  # steps
_HALVINGS = 240
_SHARP = (ops.Abs, ops.Extreme, ops.Sign, ops.Indicator, ops.Exp)  # these can hide a difference in a narrow range
_OFFSETS = (fmpq(0), fmpq(1, 1000), fmpq(-1, 1000), fmpq(1, 10**12), fmpq(-1, 10**12), fmpq(1), fmpq(-1))


def visit_landmarks(trial: Trial, thoroughly: bool) -> None:
    """Go to the zeros of whatever may make a kink, a narrow peak or the edge of the assumptions."""
    space, claim, difference = trial.space, trial.comparer.claim, trial.comparer.difference
    marks = _landmarks([claim, *space.facts, *([difference] if difference else [])], space)
    marks = marks[: MAX_LANDMARKS if thoroughly else MAX_CROSSINGS]
    starts = trial.comparisons[:1] + trial.generic[: thoroughly and len(space.unknowns) > 1]
    for start in starts:
        for name, value in dict.fromkeys(_near_zeros(marks, space, start.point)):
            if trial.comparer.work_left > 0 and (point := space.moved(start.point, {name: [value]})):
                trial.visit(point)
    if thoroughly and (not isinstance(claim, ops.Equal) or claim.has(*_SHARP)):
        curved = [mark for mark in marks if all(degree(mark, frozenset([name])) > 1 for name in mark.free)]
        for mark in curved[:MAX_CROSSINGS]:
            _visit_crossing(trial, mark)


def _gap(left: Expr, right: Expr) -> Expr:
    return left if right is ZERO else ops.Add(left, ops.Neg(right))


def _landmarks(formulas: Sequence[Expr], space: Space) -> list[Expr]:
    kinks, differences = list[Expr](), list[Expr]()
    for part in walk(*formulas):
        if any(arg.shape for arg in part.args):
            continue
        if isinstance(part, (ops.Extreme, ops.Delta, ops.Relation)):
            kinks += [_gap(a, b) for a, b in combinations(part.args[:4], 2)]
        elif isinstance(part, (ops.Abs, ops.Sign, ops.Sqrt)):
            kinks.append(part.argument)
        elif isinstance(part, ops.Function):
            kinks += [_gap(*edge.args) for edge in part.domain() if isinstance(edge, ops.Relation)]
        elif isinstance(part, ops.Add):
            differences.append(part)
    names = {*space.integers, *space.reals}
    found = (part for part in dict.fromkeys(kinks + differences) if part.free and part.free <= names)
    return [part for part in found if not has_limits(part)]


def _value(expr: Expr, point: Point) -> Scalar | None:
    try:
        with working_precision(2 * _HALVINGS):
            return point.scope(work=2000).value(expr)
    except NoValue:
        return None


def _near_zeros(marks: Sequence[Expr], space: Space, start: Point) -> Iterator[tuple[str, fmpq]]:
    """Where a landmark is linear in a scalar: its zero, and values to either side."""
    scalars = [name for name, value in start.values.items() if type(value) is fmpq and name not in start.outcomes]
    for mark in marks:
        name = next((name for name in reversed(scalars) if degree(mark, frozenset([name])) == 1), None)
        if name is None:
            continue
        at_0, at_1 = (_value(mark, replace(start, values=start.values | {name: fmpq(k)})) for k in (0, 1))
        if at_0 is None or at_1 is None:
            continue
        with working_precision(2 * _HALVINGS):
            root = at_0 / (at_0 - at_1) if at_0 != at_1 else None
        if root is not None and abs(root) < 2**2000 and (is_exact(root) or abs(root) > fmpq(1, 2**2000)):
            values = ((root if is_exact(root) else root.mid().fmpq()) + offset for offset in _OFFSETS)
            yield from ((name, fmpq(value.floor()) if name in space.integers else value) for value in values)


def _along(space: Space, start: Point, end: Point, t: Scalar) -> Point:
    point = Point(start.chances, start.case)
    for unknown in space.unknowns:
        pairs = zip(start.coordinates[unknown.name], end.coordinates[unknown.name], strict=True)
        point.assign(unknown, [a if a == b else a + t * (b - a) for a, b in pairs])
    return point


def _side(mark: Expr, point: Point) -> int | None:
    value = _value(mark, point)
    return sign(value) if value is not None and (value != 0 or value == 0) else None


def _crossing(mark: Expr, space: Space, points: Sequence[Point]) -> tuple[Point, Point] | None:
    """By bisection, a point next to a change of the mark's sign, and a point of balls that contains the change."""
    first: dict[tuple[str, int | None], Point] = {}
    for end in points:
        kind, side = str((space.setting(end), end.chances)), _side(mark, end)
        first.setdefault((kind, side), end)
        if side and (start := first.get((kind, -side))):
            break
    else:
        return None
    low, high = fmpq(0), fmpq(1)
    with working_precision(2 * _HALVINGS):
        for _ in range(_HALVINGS):
            point = _along(space, start, end, middle := (low + high) / 2)
            if not (found := _side(mark, point)):
                return (point, point) if found == 0 else None
            low, high = (low, middle) if found == side else (middle, high)
        return point, _along(space, start, end, arb(low).union(arb(high)))


def _visit_crossing(trial: Trial, mark: Expr) -> bool:
    """Whether the mark's change of sign was located."""
    space, claim = trial.space, trial.comparer.claim
    crossed = _crossing(mark, space, [found.point for found in trial.comparisons])
    if crossed is None:
        return False
    beside, around = crossed
    if point := space.moved(beside, {}):
        trial.visit(point)
    if 0 not in claim.signs and space.admits(around):
        found = trial.comparer.compare(around, most=0)
        if found.result == "unknown" and found.gap is not None:
            # Both sides are enclosed all over the ball, so they are continuous there.
            if mark is _gap(*claim.args):
                raise Refuted("the sides cross", partial(replace, found, gap=None), "left - right changes sign there")
            trial.doubts.append(f"the sides may be equal where {mark} is 0")
    return True


def follow_change_of_sign(trial: Trial) -> None:
    """For `!=`: if left - right takes both signs, look for the point between at which it is 0."""
    space, claim = trial.space, trial.comparer.claim
    ends = {found.side: found.point for found in reversed(trial.comparisons) if found.side}
    if len(ends) < 2:
        return
    if space.reals:
        located = _visit_crossing(trial, _gap(*claim.args))
        has_gaps = claim.has(ops.Div) or any(isinstance(fact, ops.Unequal) for fact in space.facts)
        if not (located or has_gaps):
            trial.doubts.append("left - right takes both signs, so it may be 0 somewhere")
        return
    for _ in range(_HALVINGS):
        pairs = {
            name: zip(ends[1].coordinates[name], ends[-1].coordinates[name], strict=False) for name in space.integers
        }
        middle = space.moved(
            ends[1], {name: [fmpq(((a + b) / 2).floor()) for a, b in each] for name, each in pairs.items()}
        )
        if middle is None or middle in ends.values() or not (side := trial.visit(middle).side):
            return
        ends[side] = middle


def descend_to_least_margin(trial: Trial) -> None:
    """An inequality fails, if anywhere, near where it is tightest: absolutely, or relative to its sides."""
    moderate, anywhere = ([found for found in pool if _is_apart(found)] for pool in (trial.generic, trial.comparisons))
    for margin, pool in ((_absolute_margin, moderate), (_relative_margin, moderate), (_relative_margin, anywhere)):
        if pool and trial.space.reals:
            _descend(trial, min(pool, key=margin), margin)


def _is_apart(found: Comparison) -> bool:
    return found.result == "holds" and bool(found.side)


def _absolute_margin(found: Comparison) -> Scalar:
    return abs(arb(found.gap)).mid()


def _relative_margin(found: Comparison) -> Scalar:
    return (_absolute_margin(found) / (abs(arb(found.left)) + abs(arb(found.right)))).mid()


def _descend(trial: Trial, best: Comparison, margin: Callable[[Comparison], Scalar]) -> None:
    """A pattern search, one real coordinate at a time."""
    start = best.point.coordinates
    strides = {(name, k): abs(x) / 2 + fmpq(1, 32) for name in trial.space.reals for k, x in enumerate(start[name])}
    axes = list(strides)
    for step in range(min(50 * len(axes), MAX_DESCENT)):
        name, k = axis = axes[step % len(axes)]
        coordinates = list(best.point.coordinates[name])
        coordinates[k] += strides[axis]
        if trial.comparer.work_left > 0 and (point := trial.space.moved(best.point, {name: coordinates})):
            trial.judge(found := trial.comparer.compare(point))
            if _is_apart(found) and margin(found) < margin(best):
                best = found
                strides[axis] *= 2
                continue
        strides[axis] /= -2
