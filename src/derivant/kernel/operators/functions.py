"""Functions that are known only from their declarations, and entries of literal vectors."""

from __future__ import annotations

from functools import reduce
from operator import or_

from derivant.kernel.attempt import Attempt
from derivant.kernel.outcome import ANY, NONNEGATIVE, POSITIVE
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, ops
from derivant.notation.build import number

_UNDOING = ((ops.Erf, ops.ErfInv), (ops.ErfInv, ops.Erf))


def function_form(attempt: Attempt, call: ops.Function) -> Form:
    arguments = [attempt.scalar(arg) for arg in call.args]
    for fact in call.domain():
        choices = fact.args if isinstance(fact, ops.Or) else (fact,)
        attempt.require(next(filter(attempt.holds, choices[:-1]), choices[-1]), f"{call} has a value only if {fact}")
    if isinstance(call, ops.Bessel):
        return attempt.special.bessel(type(call), *arguments)
    if isinstance(call, ops.GammaInc | ops.BetaInc):  # it rises from 0, and the Beta function's reaches 1 at 1
        end = arguments[-1]
        is_at_an_end = not end or (isinstance(call, ops.BetaInc) and end.value == 1)
        return end if is_at_an_end else _at(attempt, call, arguments, attempt.sign(call.args[-1]))
    if not call.is_odd_increasing:
        return _at(attempt, call, arguments, POSITIVE if call.is_positive else ANY)
    [argument] = arguments
    if not argument:
        return argument
    for atom in argument.atoms():  # f(±g(u)) = ±u, if f undoes g
        if (type(call), type(atom.tree)) in _UNDOING and argument in (inner := attempt.algebra.form_of(atom), -inner):
            return atom.data[0] * (1 if argument == inner else -1)  # type: ignore[no-any-return]
    if attempt.special.prefers_negative(type(call), argument):
        return -_at(attempt, call, [-argument], attempt.algebra.sign(-argument))
    return _at(attempt, call, arguments, attempt.algebra.sign(argument))


def _at(attempt: Attempt, call: ops.Function, arguments: list[Form], sign: int) -> Form:
    """An exact value, or else an atom with its bounds."""
    function = type(call)
    for point, exact in function.values().items() if not call.free or arguments[0].value is not None else ():
        if arguments == [attempt.scalar(number(point))]:
            return attempt.scalar(exact)
    is_new = not attempt.special.has_met(function, *arguments)
    value = attempt.special.opaque(function, *arguments, sign=sign)
    if is_new and (supremum := function.supremum()) is not None:
        # It goes on rising all the way to infinity.
        is_never_reached = (call.is_odd_increasing and not call.domain()) or isinstance(call, ops.GammaInc)
        for gap in (attempt.scalar(supremum) - value, attempt.scalar(supremum) + value):
            attempt.algebra.learn(gap, POSITIVE if is_never_reached else NONNEGATIVE)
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
    if len(set(cells)) == 1:
        return cells[0]
    sign, is_whole = reduce(or_, map(attempt.sign, listed.args)), all(cell.is_integer for cell in cells)
    return attempt.algebra.atom("listed", (place, *cells), lambda: entry, sign, is_whole)
