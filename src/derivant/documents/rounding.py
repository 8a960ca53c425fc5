"""Links with ≈. A numeral stands for the values that round to it."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

from derivant.documents.guesses import Problem
from derivant.notation.build import factors_of, make, rational, times
from derivant.notation.rewrite import substitute, unfold
from derivant.notation.tree import ONE, Expr, symbols, walk
from derivant.proving.decide import decide
from derivant.proving.verdict import Verdict

_SLACK = Fraction(1, 50)  # the relative error that numerals which are themselves rounded may bring


def approximate(problem: Problem) -> Verdict:
    def verdict_on(relation: str, left: Expr, right: Expr | Fraction) -> Verdict:
        return decide(make(relation, left, right), problem.context)

    exact = verdict_on("==", *problem.sides)
    pair = None if exact.accepted else _value_and_numeral(problem)
    if pair is None:
        advice = "an approximation is checked only between a value and a rounded numeral"
        return exact if exact.accepted else Verdict("undecided", advice)
    value, numeral, unit = pair
    error = make("Abs", make("add", value, make("neg", numeral)))
    if (verdict := verdict_on("<=", error, unit / 2)).status != "refuted":
        return verdict
    if verdict_on("<", error, unit) and verdict_on(">", make("Abs", value), make("Abs", numeral)):
        return Verdict("undecided", f"{numeral} is cut off, not rounded")
    if _has_decimals(value) and verdict_on("<=", error, make("Abs", numeral) * _SLACK + unit):
        return Verdict("undecided", f"it does not round to {numeral}, but its own numerals may be rounded")
    return replace(exact if exact.status == "refuted" else verdict, reason=f"the value does not round to {numeral}")


def is_rounded(problem: Problem) -> bool:
    """Whether a false equation would pass with ≈, or nearly so, as 1/3 = 0.333 and 67968/22 = 3089 would."""
    left, right = problem.sides
    if left.shape or right.shape:
        return False
    if _has_decimals(left, right) and _value_and_numeral(problem):
        return approximate(problem).status != "refuted"
    is_numerical = not (left.free | right.free) and "number" in (left.op, right.op) and "Sum" not in left.ops
    bound = make("Abs", right) * _SLACK / 10
    return is_numerical and decide(make("<", make("Abs", left - right), bound), problem.context).accepted


def _has_decimals(*sides: Expr) -> bool:
    return any(part.op == "number" and part.data[1] for part in walk(*sides))


def _value_and_numeral(problem: Problem) -> tuple[Expr, Expr, Fraction] | None:
    """With the unit of the numeral's last digit. In 2.355σ the factor σ must cancel."""
    for value, rounded in (problem.sides, problem.sides[::-1]):
        sign = -1 if rounded.op == "neg" else 1
        first, *rest = factors_of(rounded.args[0] if rounded.op == "neg" else rounded)
        unit, ratio = _last_place(first), unfold(make("div", value, times(sign, *rest)) if rest or sign < 0 else value)
        if unit is None or value.shape or rounded.shape or "apply" in ratio.ops:
            continue
        constant = substitute(ratio, {part.name: ONE for part in symbols(ratio) if not part.shape})
        if constant is ratio or (not constant.free and decide(make("==", ratio, constant), problem.context)):
            return (constant, first, unit) if not constant.free else None
    return None


def _last_place(numeral: Expr) -> Fraction | None:
    """The unit of the last digit of 3.14, 1200 or 5%; None for anything else."""
    if numeral.op == "div" and rational(numeral.args[1]) == 100:
        unit = _last_place(numeral.args[0])
        return unit and unit / 100
    if numeral.op != "number":
        return None
    whole, point, decimals = (numeral.data[1] or str(numeral.data[0])).partition(".")
    return Fraction(1, 10 ** len(decimals)) if point else Fraction(10 ** (len(whole) - len(whole.rstrip("0") or "0")))
