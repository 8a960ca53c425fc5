"""The simple slip that would explain a false equation. Each suggestion is checked before it is made."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import islice

from derivant.documents.meaning.guesses import Problem
from derivant.errors import DerivantError
from derivant.notation import PI, TWO, Expr, ops, symbols, walk
from derivant.notation.build import minus
from derivant.proving.decide import decide
from derivant.proving.verdict import Verdict
from derivant.search.counterexamples import search

Change = Callable[[Expr, int], Iterator[tuple[str, Expr]]]
_MOST_CHANGES = 80  # tried on each side
_MOST_PARTS = 600  # of an equation that is diagnosed
_MOST_LENGTH = 60  # of a formula quoted in a message


def diagnose(relation: str, problem: Problem, verdict: Verdict) -> str | None:
    found = verdict.counterexample
    if relation != "==" or found is None or found.left is None or found.right is None:
        return None
    if sum(len(part.args) for part in walk(*problem.sides)) > _MOST_PARTS:
        return None
    for message, left, right in _suggestions(problem, _number(found.left), _number(found.right)):
        if _holds(problem, left, right):
            return message
    return None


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


def _suggestions(
    problem: Problem, at_left: Fraction | None, at_right: Fraction | None
) -> Iterator[tuple[str, Expr, Expr]]:
    left, right = problem.sides
    has_symbols = bool(left.free | right.free)
    if at_left and at_right and _is_simple(ratio := (at_right / at_left).limit_denominator(1000)) and ratio != 1:
        size = ratio if abs(ratio) > 1 else 1 / ratio
        yield (
            "the sides differ in sign" if ratio == -1 else f"the sides differ by a factor of {size}",
            ratio * left,
            right,
        )
    for message, changed in islice(_changes(right, _signs_and_powers), _MOST_CHANGES):
        yield f"it holds if {message}", left, changed
    scalars = [part for part in symbols(left, right) if not part.shape][:8]
    for factor in (*scalars, PI, TWO * PI, TWO):
        for power in (factor, ops.Sqrt(factor), ops.Pow(factor, 2)):
            yield f"the right side lacks a factor of {power}", left, ops.Mul(power, right)
            yield f"the right side has a factor of {power} too many", ops.Mul(power, left), right
    gap = (at_right - at_left).limit_denominator(1000) if at_left is not None and at_right is not None else None
    if gap and _is_simple(gap) and has_symbols and not left.shape:
        yield f"the sides differ by {abs(gap)}", left + gap, right
    for message, changed in islice(_changes(left, _signs_and_powers), _MOST_CHANGES):
        yield f"it holds if, on the left, {message}", changed, right

    def other_names(parent: Expr, place: int) -> Iterator[tuple[str, Expr]]:
        name = parent.args[place]
        for other in (
            scalars if name in scalars and not isinstance(parent, (ops.Binder, ops.Derivative, ops.Entry)) else ()
        ):
            if other is not name:
                yield f"the {name} in {_quoted(parent)} is {other}", other

    for message, changed in islice(_changes(right, other_names), _MOST_CHANGES):
        yield f"it holds if {message}", left, changed


def _is_simple(value: Fraction) -> bool:
    return 0 < abs(value.numerator) <= 100 and value.denominator <= 100


def _changes(expr: Expr, change: Change) -> Iterator[tuple[str, Expr]]:
    """The formula with one part changed, in each way that `change` offers for an argument of a node."""
    if isinstance(expr, (ops.Let, ops.Symbol, ops.Law)):
        return
    for k, arg in enumerate(expr.args):
        for message, changed in (*change(expr, k), *islice(_changes(arg, change), _MOST_CHANGES)):
            try:
                yield message, expr.with_args([*expr.args[:k], changed, *expr.args[k + 1 :]])
            except DerivantError:
                continue


def _signs_and_powers(parent: Expr, place: int) -> Iterator[tuple[str, Expr]]:
    part = parent.args[place]
    is_exponent = isinstance(parent, ops.Exp) or (isinstance(parent, ops.Pow) and place == 1)
    if isinstance(parent, ops.Add) or is_exponent:
        what = (
            f"the exponent {_quoted(part)}"
            if is_exponent
            else _quoted(part.operand if isinstance(part, ops.Neg) else part)
        )
        yield f"the sign of {what} is changed", minus(part)
    if isinstance(parent, ops.Pow) and place == 1:
        for other in (part + 1, part - 1, part * 2, part / 2):
            yield f"the exponent of {_quoted(parent.base)} is {other}, not {part}", other
    elif (
        isinstance(part, (ops.Symbol, ops.Entry, ops.Add))
        and not part.shape
        and isinstance(parent, (ops.Mul, ops.Div, ops.Add, ops.Sum))
        and (not isinstance(parent, ops.Sum) or not place)
    ):
        yield f"{_quoted(part)} is squared", ops.Pow(part, 2)


def _quoted(part: Expr) -> str:
    text = str(part)
    return f"`{text if len(text) <= _MOST_LENGTH else text[: _MOST_LENGTH - 3] + '...'}`"
