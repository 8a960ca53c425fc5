"""The simple slip that would explain a false equation. Each suggestion is checked before it is made."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice

from derivant.documents.judge import edits
from derivant.documents.meaning.guesses import Problem
from derivant.documents.meaning.wording import shown
from derivant.errors import DerivantError
from derivant.notation import PI, TWO, Expr, ops, symbols, walk
from derivant.proving.decide import decide
from derivant.proving.verdict import Verdict
from derivant.search.counterexamples import search

_MOST_CHANGES = 80  # of one kind
_MOST_PARTS = 600  # of an equation that is diagnosed


def diagnose(relation: str, problem: Problem, verdict: Verdict, mend: str | None) -> str | None:
    """`mend` is a change of one part, if one is known already."""
    found = verdict.counterexample
    if relation != "==" or found is None or found.left is None or found.right is None:
        return mend
    left, right = problem.sides
    at_left, at_right = _number(found.left), _number(found.right)
    if at_left and at_right and _is_simple(ratio := (at_right / at_left).limit_denominator(1000)) and ratio != 1:
        size = ratio if abs(ratio) > 1 else 1 / ratio
        if _holds(problem, ratio * left, right):
            return "the sides differ in sign" if ratio == -1 else f"the sides differ by a factor of {size}"
    if mend or sum(len(part.args) for part in walk(*problem.sides)) > _MOST_PARTS:
        return mend
    gap = (at_right - at_left).limit_denominator(1000) if at_left is not None and at_right is not None else None
    return next((str(words) for words, *sides in _suggestions(problem, gap) if _holds(problem, *sides)), None)


def _number(value: object) -> Fraction | None:
    """A value, or the first entry of a matrix, to 15 digits."""
    while isinstance(value, list):
        value = value[0]
    try:
        return value if isinstance(value, Fraction) else Fraction(float(value))  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None


def _holds(problem: Problem, left: Expr, right: Expr) -> bool:
    try:
        claim = ops.Equal(left, right)
        if search(claim, problem.context, quick=True).counterexample:
            return False
        return decide(claim, problem.context).accepted
    except DerivantError:
        return False


def _suggestions(problem: Problem, gap: Fraction | None) -> Iterator[tuple[str, Expr, Expr]]:
    left, right = problem.sides
    scalars = [part for part in symbols(left, right) if not part.shape][:8]
    for factor in (*scalars, PI, TWO * PI, TWO):
        for power in (factor, ops.Sqrt(factor), ops.Pow(factor, 2)):
            yield f"the right side lacks a factor of {shown(power)}", left, ops.Mul(power, right)
            yield f"the right side has a factor of {shown(power)} too many", ops.Mul(power, left), right
    if gap and _is_simple(gap) and problem.free and not left.shape:
        yield f"the sides differ by {abs(gap)}", left + gap, right

    def other_names(part: Expr, parent: Expr | None) -> Iterator[edits.Change]:
        for other in scalars if part in scalars else ():
            if other is not part:
                yield edits.Change("the {0} in {2} is {1}", part, other, (parent or part,))

    for changes in (edits.signs, other_names):
        for change, changed in islice(edits.edited(right, changes), _MOST_CHANGES):
            yield f"it holds if {change}", left, changed


def _is_simple(value: Fraction) -> bool:
    return 0 < abs(value.numerator) <= 100 and value.denominator <= 100
