"""Facts that speak of a whole array part by part, and the values that meet such equations by construction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from flint import fmpq

from derivant.balls import Scalar, Scope, entries, is_exact
from derivant.balls.binding import whole_limit
from derivant.notation import ONE, Expr, ops
from derivant.notation.plates import Plate


def opened(fact: Expr) -> tuple[Expr, list[Plate]]:
    return fact.opened() if isinstance(fact, ops.Every) else (fact, [])


def swept(part: Expr, plates: Sequence[Plate]) -> Expr | None:
    """The symbol whose parts this runs through, once each and in order: y, for y[i, j] on plates as large as y."""
    indices: tuple[Expr, ...] = ()
    while isinstance(part, ops.Indexed):
        indices, part = part.indices + indices, part.whole
    if not isinstance(part, ops.Symbol) or len({*indices}) != len(indices) or len(indices) > len(part.axes):
        return None
    return part if [(index, ONE, size) for index, size in zip(indices, part.axes, strict=False)] == plates else None


def instances(plates: Sequence[Plate], scope: Scope) -> Iterator[Scope]:
    """A scope for each value of the indices, the last of which runs fastest."""
    if not plates:
        yield scope
        return
    index, lower, upper = plates[0]
    for k in range(whole_limit(lower, scope), whole_limit(upper, scope) + 1):
        yield from instances(plates[1:], scope.at({index.name: fmpq(k)}))


class Recipe(NamedTuple):
    """At each index, an array's part has this value; or with `is_total`, its entries add up to it."""

    plates: list[Plate]
    value: Expr
    is_total: bool

    def follow(self, proposal: list[Scalar], scope: Scope, integer: bool) -> list[Scalar] | None:
        """The array's entries. A total is shared out in the proportions proposed, if they are proportions."""
        values = [each.value(self.value) for each in instances(self.plates, scope)]
        if not self.is_total:
            return [cell for value in values for cell in entries(value)]
        if not all(x >= 0 for x in proposal) or not all(is_exact(total) and total >= 0 for total in values):
            return None
        width = len(proposal) // len(values)
        shares = (_shared(total, proposal[k * width : (k + 1) * width], integer) for k, total in enumerate(values))
        return [share for row in shares for share in row]


def _shared(total: fmpq, weights: list[Scalar], integer: bool) -> list[Scalar]:
    weights = weights if any(weights) else [fmpq(1)] * len(weights)
    unit = total / sum(weights)
    cuts = [unit * so_far for so_far in accumulate(weights, initial=0)]
    if integer:
        cuts[:-1] = [fmpq(cut.floor()) for cut in cuts[:-1]]
    return [end - start for start, end in pairwise(cuts)]


@lru_cache(maxsize=4096)
def recipe_for(fact: Expr, array: Expr) -> Recipe | None:
    """For `y[i] == indicator(u[i] > 0)`, a simplex, or counts with a fixed sum."""
    equation, plates = opened(fact)
    if not isinstance(equation, ops.Equal):
        return None
    for side, value in ((equation.left, equation.right), (equation.right, equation.left)):
        if array.name in value.free:
            continue
        if plates and swept(side, plates) is array:
            return Recipe(plates, value, is_total=False)
        match side:
            case ops.Sum(ops.Entry() as term, k, lower, upper) if swept(term, [*plates, (k, lower, upper)]) is array:
                return Recipe(plates, value, is_total=True)
    return None
