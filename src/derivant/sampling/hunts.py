"""Points that random draws would miss: where a part of the claim vanishes, and where its margin is least."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from flint import arb, ctx, fmpq

from derivant.balls import NoValue, Scalar, is_exact
from derivant.balls.values import sign
from derivant.notation.build import make
from derivant.notation.tree import RELATIONS, Expr, walk
from derivant.sampling.compare import Comparison
from derivant.sampling.linear import degree
from derivant.sampling.point import Point
from derivant.sampling.space import Space

MAX_LANDMARKS = 16
_HALVINGS = 240
_OFFSETS = (fmpq(0), fmpq(1, 1000), fmpq(-1, 1000), fmpq(1, 10**12), fmpq(-1, 10**12), fmpq(1), fmpq(-1))


def landmarks(formulas: Sequence[Expr], space: Space) -> list[Expr]:
    """Scalars whose zeros may be kinks, peaks or edges: those under a kinked function first, then any difference."""
    kinks, differences = [], []
    for part in walk(*formulas):
        if any(arg.shape for arg in part.args):
            continue
        if part.op in ("Max", "Min", "delta") or part.op in RELATIONS:
            kinks += [make("add", a, make("neg", b)) for a, b in combinations(part.args[:4], 2)]
        elif part.op in ("Abs", "sign", "sqrt", "log"):
            kinks.append(part.args[0])
        elif part.op == "add":
            differences.append(part)
    names = {*space.integers, *space.reals}
    found = (part for part in dict.fromkeys(kinks + differences) if part.free and part.free <= names)
    return [part for part in found if part.ops.isdisjoint(("Integral", "oo"))]


def _value(expr: Expr, point: Point) -> Scalar | None:
    try:
        with ctx.workprec(2 * _HALVINGS):
            return point.scope(work=5000).value(expr)
    except NoValue:
        return None


def near_zeros(marks: Sequence[Expr], space: Space, start: Point) -> Iterator[Point | None]:
    """Where a landmark is linear in a scalar: at its zero, and to either side."""
    scalars = [each.symbol.name for each in space.unknowns if len(start.coordinates[each.symbol.name]) == 1]
    scalars = [name for name in reversed(scalars) if is_exact(start.coordinates[name][0])]
    seen = set()
    for mark in marks:
        name = next((name for name in scalars if name in mark.free and degree(mark, frozenset([name])) == 1), None)
        if name is None or name in start.outcomes or not isinstance(start.values[name], fmpq):
            continue
        at_0, at_1 = (
            _value(mark, Point(start.chances, {}, start.values | {name: fmpq(k)}, start.outcomes)) for k in (0, 1)
        )
        if at_0 is None or at_1 is None or not at_0 != at_1:
            continue
        root = at_0 / (at_0 - at_1)
        if not abs(root) < 2**2000 or not (is_exact(root) or abs(root) > fmpq(1, 2**2000)):
            continue
        root = root if is_exact(root) else root.mid().fmpq()
        if (name, root) in seen or len(seen) >= MAX_LANDMARKS:
            continue
        seen.add((name, root))
        values = [root + offset for offset in _OFFSETS]
        for value in dict.fromkeys(fmpq(value.floor()) for value in values) if name in space.integers else values:
            yield space.moved(start, {name: [value]})


def _along(space: Space, start: Point, end: Point, t: Scalar) -> Point:
    point = Point(start.chances)
    for unknown in space.unknowns:
        pairs = zip(*(each.coordinates[unknown.symbol.name] for each in (start, end)), strict=True)
        space.place(point, unknown, [a if a == b else a + t * (b - a) for a, b in pairs])
    return point


def crossing(mark: Expr, space: Space, points: Sequence[Point]) -> tuple[Point, Point] | None:
    """Bisect between two points at which the mark has opposite signs.

    The result is a point next to the change of sign, and a point of balls that contains the change.
    """
    first: dict[tuple[str, int | None], Point] = {}
    for end in points:
        kind = str((space.setting(end), end.chances))
        side = _side(mark, end)
        first.setdefault((kind, side), end)
        if side and (start := first.get((kind, -side))):
            break
    else:
        return None
    low, high = fmpq(0), fmpq(1)
    with ctx.workprec(2 * _HALVINGS):
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            if not (found := _side(mark, _along(space, start, end, middle))):
                return (_along(space, start, end, middle),) * 2 if found == 0 else None
            low, high = (low, middle) if found == side else (middle, high)
        return _along(space, start, end, low), _along(space, start, end, arb(low).union(arb(high)))


def _side(mark: Expr, point: Point) -> int | None:
    value = _value(mark, point)
    return None if value is None or not (value != 0 or value == 0) else sign(value)


def descend(
    start: Comparison,
    space: Space,
    compare: Callable[[Point], Comparison],
    margin: Callable[[Comparison], Scalar],
    steps: int,
) -> Comparison:
    """A pattern search for a smaller margin, one real coordinate at a time. It stops where the claim fails."""
    axes = [(name, k) for name in space.reals for k in range(len(start.point.coordinates[name]))]
    strides = {(name, k): (abs(start.point.coordinates[name][k]) + fmpq(1, 16)) / 2 for name, k in axes}
    best = start
    for step in range(steps if axes else 0):
        name, k = axis = axes[step % len(axes)]
        coordinates = list(best.point.coordinates[name])
        coordinates[k] += strides[axis]
        point = space.moved(best.point, {name: coordinates})
        trial = compare(point) if point else None
        if trial and trial.result in ("fails", "undefined"):
            return trial
        if trial and trial.result == "holds" and trial.side and margin(trial) < margin(best):
            best = trial
            strides[axis] *= 2
        else:
            strides[axis] /= -2
    return best
