"""Evidence that a proof is not vacuous."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from flint import fmpq

from derivant.notation import Expr, ops, walk
from derivant.notation.context import Context
from derivant.notation.ops import rational
from derivant.reals.precision import working_precision
from derivant.search.counterexamples.arrays import opened
from derivant.search.counterexamples.constraints import holds
from derivant.search.counterexamples.dice import Style
from derivant.search.counterexamples.point import Point
from derivant.search.counterexamples.space import Space

_SETTINGS = 16
_SPREAD: tuple[Style, ...] = ("generic", "generic", "wide", "generic", "wide")
_ANALYTIC = (
    *(ops.Number, ops.Pi, ops.Symbol, ops.Let, ops.Add, ops.Neg, ops.Mul, ops.Div, ops.Exp, ops.Moment),
    *(ops.Transpose, ops.Inverse, ops.Invariant, ops.Diag, ops.Identity, ops.Zero, ops.Ones, ops.Block),
    *(ops.Indexed, ops.Termwise, ops.Every, ops.Unequal),
)


def witness(context: Context, provisos: Sequence[Expr] = ()) -> bool:
    """Whether a point meets the facts and, for some setting of the integers, generic points meet the provisos."""
    if any(fact.has(ops.Follows) for fact in context.facts):  # a point of the support stands for a variable with a law
        context = context.without_laws()
    return _is_inhabited(context) and (not provisos or _hold_generically(context.about(*provisos), tuple(provisos)))


@lru_cache(maxsize=1024)
def _is_inhabited(context: Context) -> bool:
    return Space(context, ()).draw("round", tries=150) is not None


def _is_analytic_and_nonzero(proviso: Expr) -> bool:
    return isinstance(opened(proviso)[0], ops.Unequal) and all(map(_is_analytic, walk(proviso)))


def _is_analytic(part: Expr) -> bool:
    if isinstance(part, ops.Pow):
        return (exponent := rational(part.exponent)) is not None and exponent.denominator == 1
    return isinstance(part, _ANALYTIC)


@lru_cache(maxsize=1024)
def _hold_generically(context: Context, provisos: tuple[Expr, ...]) -> bool:
    space = Space(context, provisos)
    # An analytic function that is not 0 at one point is 0 only on a null set.
    analytic = not space.has_equations and all(map(_is_analytic_and_nonzero, provisos))
    piecewise = any(proviso.has(ops.Abs, ops.Extreme, ops.Median) or ops.may_jump(proviso) for proviso in provisos)
    styles = () if analytic or not space.reals else _SPREAD * (12 if piecewise else 3)

    def meets(point: Point) -> bool:
        for precision in (128, 4096):
            with working_precision(precision):
                scope = point.scope()
                if all(holds(proviso, scope) for proviso in provisos):
                    return True
        return False

    # Equal dimensions come first, since they make the most matrices invertible.
    square = {name: [fmpq(3)] for name in space.dimensions}
    for attempt in range(_SETTINGS if space.integers or analytic else 1):
        first = space.draw("generic", None if attempt else square, tries=100)
        if first is None and attempt:
            return False
        if first is not None and meets(first):
            others = (space.draw(style, space.setting(first)) for style in styles)
            if all(meets(point) for point in others if point and space.setting(point) == space.setting(first)):
                return True
    return False
