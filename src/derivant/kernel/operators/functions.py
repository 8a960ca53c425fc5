"""Functions that are known only from their declarations, and indicators."""

from __future__ import annotations

from functools import reduce
from operator import or_

from derivant.kernel.attempt import Attempt
from derivant.kernel.facts import gap_of
from derivant.kernel.outcome import ANY, NONNEGATIVE, NONPOSITIVE, POSITIVE, Unproved, within
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, Expr, ops
from derivant.notation.build import number


def function_form(attempt: Attempt, call: ops.Function) -> Form:
    arguments = [attempt.scalar(arg) for arg in call.args]
    for fact in call.domain():
        choices = fact.args if isinstance(fact, ops.Or) else (fact,)
        attempt.require(next(filter(attempt.holds, choices[:-1]), choices[-1]), f"{call} has a value only if {fact}")
    if isinstance(call, ops.Bessel):
        return attempt.special.bessel(type(call), *arguments)
    if not call.is_odd_increasing:
        return _at(attempt, call, arguments, POSITIVE if call.is_positive else ANY)
    [argument] = arguments
    if not argument:
        return argument
    if attempt.special.prefers_negative(type(call), argument):
        return -_at(attempt, call, [-argument], attempt.algebra.sign(-argument))
    return _at(attempt, call, arguments, attempt.algebra.sign(argument))


def _at(attempt: Attempt, call: ops.Function, arguments: list[Form], sign: int) -> Form:
    """An exact value, or else an atom with its bounds."""
    function, point = type(call), arguments[0].value if len(arguments) == 1 else None
    if point is not None and point in function.values():
        return attempt.scalar(function.values()[point])
    is_new = not attempt.special.has_met(function, *arguments)
    value = attempt.special.opaque(function, *arguments, sign=sign)
    if is_new and (supremum := function.supremum()) is not None:
        is_never_reached = call.is_odd_increasing and not call.domain()  # it goes on rising along the whole line
        for gap in (attempt.scalar(supremum) - value, attempt.scalar(supremum) + value):
            attempt.algebra.learn(gap, POSITIVE if is_never_reached else NONNEGATIVE)
    if call.is_odd_increasing and not call.domain():
        attempt.special.learn_order(function, arguments[0], value)
    return value


def listed_entry(attempt: Attempt, entry: ops.Entry) -> Form | None:
    """[a, b, c][k], for a k that is no number: one of the entries, so it has their sign."""
    listed, (index, *others) = entry.whole, entry.indices
    if others or not isinstance(listed, ops.Block) or any(cell.shape for cell in listed.args):
        return None
    if (place := attempt.scalar(index)).value is not None:
        return None
    for fact in ops.Integers(ONE, number(len(listed.args))).facts(index):
        attempt.require(fact, f"{entry} has a value only if {fact}", generic=False)
    cells = tuple(map(attempt.scalar, listed.args))
    sign, is_whole = reduce(or_, map(attempt.sign, listed.args)), all(cell.is_integer for cell in cells)
    return attempt.algebra.atom("listed", (place, *cells), lambda: entry, sign, is_whole)


def indicator_form(attempt: Attempt, condition: Expr) -> Form:
    """A polynomial in Kronecker's deltas and in the steps indicator(u > 0)."""
    one = attempt.algebra.one
    match condition:
        case ops.And(parts):
            return attempt.scalar(ops.Mul(*map(ops.Indicator, parts)))
        case ops.Or(parts):
            return one - attempt.scalar(ops.Mul(*(1 - ops.Indicator(part) for part in parts)))
        case ops.Not() | ops.Unequal() | ops.AtMost() | ops.AtLeast():
            return one - indicator_form(attempt, ops.negation(condition))
        case ops.Equal(left, right) if left.shape is None:
            if (delta := attempt.scalar(ops.Delta(left, right))).value is None:
                attempt.unsettled.append((gap_of(condition), True))
            return delta
        case ops.Less() | ops.Greater():
            gap = gap_of(condition) if isinstance(condition, ops.Greater) else ops.Neg(gap_of(condition))
            if (sign := attempt.sign(gap)) == POSITIVE or within(sign, NONPOSITIVE):
                return one if sign == POSITIVE else attempt.algebra.zero
            attempt.unsettled.append((gap, True))
            form = attempt.scalar(gap)
            step = attempt.algebra.atom(
                "step", form, lambda: ops.Indicator(ops.Greater(form.tree(), 0)), NONNEGATIVE, integer=True
            )
            attempt.algebra.learn(one - step, NONNEGATIVE)
            return step
    if attempt.holds(condition):
        return one
    raise Unproved(f"the kernel cannot tell where {condition} holds")
