"""Linear constraints, arranged so that coordinates can be chosen one after another with no going back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from flint import fmpq

from derivant.notation import Expr, ops, walk
from derivant.notation.ops import rational
from derivant.reals.values import Scalar, is_exact, sign

MAX_DERIVED = 64  # constraints made by eliminating one coordinate
_NOT_POLYNOMIAL = 10**6
_LINEAR = (ops.Relation, ops.Let, ops.Add, ops.Neg, ops.Transpose, ops.Trace, ops.Diag, ops.Block, ops.Expectation)
_LINEAR_IN_FIRST = (ops.Div, ops.Indexed, ops.Sum, ops.Vector, ops.Every)
Kind: TypeAlias = type[ops.Relation]
_RISING: dict[Kind, Kind] = {ops.Less: ops.Greater, ops.AtMost: ops.AtLeast}


@lru_cache(maxsize=4096)
def degree(expr: Expr, names: frozenset[str]) -> int:
    """A bound on the degree in these symbols together; a huge number if the formula is no polynomial in them."""
    found: dict[Expr, int] = {}

    def of(part: Expr) -> int:
        if names.isdisjoint(part.free):
            return 0
        if isinstance(part, ops.Symbol):
            return 1 if part.name in names else _NOT_POLYNOMIAL
        degrees = [found[arg] for arg in part.args]
        if isinstance(part, _LINEAR) or (isinstance(part, _LINEAR_IN_FIRST) and not any(degrees[1:])):
            return max(degrees)
        if isinstance(part, (ops.Mul, ops.Covariance, ops.Variance)):
            return sum(degrees) * (2 if isinstance(part, ops.Variance) else 1)
        if isinstance(part, ops.Pow) and (k := rational(part.exponent)) is not None and k >= 0 and k.denominator == 1:
            base = part.base
            return int(k) * found[base.matrix if isinstance(base, ops.Norm) and k % 2 == 0 else base]
        return _NOT_POLYNOMIAL

    for part in walk(expr, enter=lambda part: not names.isdisjoint(part.free)):
        found[part] = min(of(part), _NOT_POLYNOMIAL)
    return found[expr]


class Row(NamedTuple):
    """constant + Σ slopes[k]·x[k], which is ==, > or >= 0. No slope is 0."""

    slopes: Mapping[int, Scalar]
    constant: Scalar
    relation: Kind

    @staticmethod
    def of(slopes: Mapping[int, Scalar], constant: Scalar, relation: Kind) -> Row:
        flip = -1 if -1 in relation.signs else 1
        kept = {k: flip * slope for k, slope in slopes.items() if not slope == 0}  # noqa: SIM201  (balls)
        return Row(kept, flip * constant, _RISING.get(relation, relation))

    def solved_for(self, k: int, chosen: Mapping[int, Scalar]) -> Scalar:
        """The value of coordinate k at which the row is 0."""
        rest = sum((slope * chosen[j] for j, slope in self.slopes.items() if j != k), self.constant)
        return -rest / self.slopes[k]

    def without(self, k: int, other: Row) -> Row:
        """Add the multiple of the other row that cancels coordinate k."""
        ratio = self.slopes[k] / other.slopes[k]
        slopes = {j: self.slopes.get(j, 0) - ratio * other.slopes.get(j, 0) for j in {**self.slopes, **other.slopes}}
        del slopes[k]
        relation = ops.Greater if other.relation is ops.Greater else self.relation
        return Row.of(slopes, self.constant - ratio * other.constant, relation)


def triangular(rows: Iterable[Row], count: int) -> list[list[Row]]:
    """Fourier–Motzkin elimination: for each coordinate, the rows that bound it in terms of those before it."""
    levels: list[list[Row]] = [[] for _ in range(count)]

    def file(new: Iterable[Row]) -> None:
        for row in new:
            if row.slopes:
                levels[max(row.slopes)].append(row)

    file(rows)
    for k in reversed(range(count)):
        level = levels[k]
        if len(level) < 2:
            continue
        if pivot := next((row for row in level if row.relation is ops.Equal), None):
            file(row.without(k, pivot) for row in level if row is not pivot)
        else:
            below, above = ([row for row in level if sign(row.slopes[k]) == side][:MAX_DERIVED] for side in (1, -1))
            file([low.without(k, high) for low in below for high in above][:MAX_DERIVED])
    return levels


def _meets(relation: Kind, gap: Scalar) -> bool:
    """Balls cannot confirm an equation, so they need only be consistent with it."""
    if relation is ops.Equal:
        return not (gap > 0 or gap < 0)
    return bool(gap > 0 if relation is ops.Greater else gap >= 0)


def confine(value: Scalar, k: int, level: Iterable[Row], chosen: Mapping[int, Scalar], integer: bool) -> Scalar | None:
    """The value if coordinate k may take it, or else its image in the allowed interval; None if that is empty."""
    ends = [(row.relation, sign(row.slopes[k]) > 0, row.solved_for(k, chosen)) for row in level]
    if solutions := [end for relation, _, end in ends if relation is ops.Equal]:
        value = solutions[0]
        fits = all(_meets(relation, value - end if is_lower else end - value) for relation, is_lower, end in ends)
        return value if fits and (not integer or (is_exact(value) and value.q == 1)) else None
    lower = upper = None
    excluded = []
    for relation, is_lower, end in ends:
        if not is_exact(end):
            end = (end.upper() if is_lower else end.lower()).fmpq()
        if integer:
            inward = fmpq(end.ceil() if is_lower else end.floor())
            end = inward + (1 if is_lower else -1) if inward == end and relation is ops.Greater else inward
        elif relation is ops.Greater:
            excluded.append(end)
        if is_lower:
            lower = end if lower is None else max(lower, end)
        else:
            upper = end if upper is None else min(upper, end)
    if (lower is None or value >= lower) and (upper is None or value <= upper) and value not in excluded:
        return value
    step = abs(value) if value != 0 or not excluded else fmpq(1)
    if upper is None or lower is None:
        return lower + step if upper is None else upper - step
    if lower > upper or (lower == upper and lower in excluded):
        return None
    return lower + (step.floor() % (upper - lower + 1).p if integer else (upper - lower) * step / (1 + step))
