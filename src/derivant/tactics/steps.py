"""A factor that is a step in a variable: one value above a threshold, and another below."""

from __future__ import annotations

from derivant.distributions.families import NORMAL
from derivant.kernel.probability.entries import whole_of
from derivant.notation import ONE, ZERO, Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import replace


def sides(step: Expr, x: Expr) -> tuple[Expr, Expr, Expr] | None:
    """The threshold, the value above it and the value below. The variable is a symbol or an entry."""
    name = whole_of(x)[0].name
    conditions = [part.condition for part in walk(step) if isinstance(part, ops.Indicator) and name in part.free]
    tests = [test for test in conditions if isinstance(test, ops.Order) and test.left is x]
    if tests != conditions or len({test.right for test in tests}) != 1:
        return None
    above, below = (
        replace(step, {ops.Indicator(test): ONE if sign in test.signs else ZERO for test in tests}, tidy=True)
        for sign in (1, -1)
    )
    return None if name in tests[0].right.free | above.free | below.free else (tests[0].right, above, below)


def one_sided_normal(density: Expr, x: Expr, context: Context) -> tuple[Expr, ...] | None:
    """For a density in x that is a normal one on the side that a 0 or a 1 picks: as `SidedLaw` takes it."""
    factors = [factor for factor in ops.factors_of(density) if whole_of(x)[0].name in factor.free]
    normal = next((f for f in factors if isinstance(f, ops.Density) and f.at is x and f.law.family is NORMAL), None)
    if normal is None or whole_of(x)[0].name in normal.law.free:
        return None
    if (found := sides(build.times(*(factor for factor in factors if factor is not normal)), x)) is None:
        return None
    threshold, above, below = found
    for one, other in ((above, below), (below, above)):
        if other is 1 - one and context.has(ops.IsInteger, whole_of(one)[0]):  # neither is negative, so it is 0 or 1
            return *normal.law.parameters, threshold, above
    return None
