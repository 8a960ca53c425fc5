"""An expectation exists only if its integral or series converges absolutely, which one that oscillates may not.

Each wave lies within an envelope. With an unknown multiple of that in its place, no terms can cancel.
"""

from __future__ import annotations

from contextlib import suppress

from derivant.kernel.expectation.scope import Scope
from derivant.kernel.expectation.slack import has_one_sign
from derivant.kernel.outcome import NONNEGATIVE, Unproved, within
from derivant.notation import INFINITE, ONE, Expr, ops, rewrite, walk

_POLYNOMIAL = (ops.Symbol, ops.Add, ops.Neg, ops.Mul)
_HIDING = (ops.Binder, ops.Derivative, ops.Gamma, ops.Polygamma, ops.Binomial, ops.Beta, ops.Factorial)


def require_absolute(scope: Scope, total: ops.Binder) -> None:
    """For a total that is known to converge. A wave may be hidden as it is written, as in Product(-1, (j, 1, k))."""
    if total.domain.is_finite:
        return
    _require_envelopes(scope, total)
    if any(isinstance(part, _HIDING) and total.variable.name in part.free for part in walk(total.body)):
        with scope.attempt.tentatively():
            body, over = scope.attempt.ranges.open(total)
            normal = rewrite.substitute(scope.attempt.scalar(body).tree(), {over.variable.name: total.variable})
        _require_envelopes(scope, type(total)(normal, *total.args[1:]))


def _require_envelopes(scope: Scope, total: ops.Binder) -> None:
    attempt, name = scope.attempt, total.variable.name
    is_bounded = total.lower not in INFINITE and total.upper not in INFINITE
    varying = [part for part in walk(total.body) if name in part.free]
    waves = [p for p in varying if isinstance(p, ops.Sin | ops.Cos) and (not is_bounded or _may_have_a_pole(p, name))]
    powers = [p for p in varying if isinstance(p, ops.Pow) and name in p.exponent.free and _may_be_negative(scope, p)]
    if not (waves or powers) or _keeps_its_sign(scope, total):
        return
    for is_small in (False, True):  # |sin u| is at most 1, and at most |u|
        envelopes: dict[Expr, Expr] = {p: ops.Pow(ops.Abs(p.base), p.exponent) for p in powers}
        envelopes |= {p: p.argument if is_small and isinstance(p, ops.Sin) else ONE for p in waves}
        body = rewrite.replace(total.body, {p: scope.new_symbol() * each for p, each in envelopes.items()})
        with suppress(Unproved), attempt.tentatively():
            if envelopes.keys().isdisjoint(walk(body)):
                attempt.scalar(total.with_body(body))
                return
    raise Unproved(f"{total} was not shown to converge absolutely, as an expectation must")


def _keeps_its_sign(scope: Scope, total: ops.Binder) -> bool:
    with suppress(Unproved), scope.attempt.tentatively():
        return has_one_sign(scope.attempt, scope.attempt.ranges.open(total)[0])
    return False


def _may_have_a_pole(expr: Expr, name: str) -> bool:
    """Without one, a wave has only finitely many turns in a bounded range."""
    return any(name in part.free and not isinstance(part, _POLYNOMIAL) for part in walk(*expr.args))


def _may_be_negative(scope: Scope, power: ops.Pow) -> bool:
    with suppress(Unproved), scope.attempt.tentatively():
        return not within(scope.attempt.sign(power.base), NONNEGATIVE)
    return True
