"""A point at which formulas are evaluated, each part once."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from flint import fmpq

from derivant.balls.costs import cost_for
from derivant.balls.frame import Frame
from derivant.balls.poles import extended
from derivant.balls.rules import Rule, is_strict, rule_for
from derivant.notation import Expr, walk
from derivant.reals.values import NoValue, Value, bounded, is_infinite

_LONG = 1024  # bits of a rational, beyond which its arithmetic costs extra


class Scope(Frame):
    __slots__ = ()

    def value(self, expr: Expr) -> Value:
        """A relation or a property evaluates to a bool. Raises NoValue."""
        known = self._known
        if expr in known:
            return known[expr]
        steps = _plan(expr, self._varying)
        self.spend(len(steps))
        try:
            for part, rule, args, cost, is_outer in steps:
                if part in known:
                    continue
                operands = (self,) if args is None else [known[arg] for arg in args]
                if cost:
                    self.spend(cost(*operands))
                value = extended(part, rule, operands, known) if self.past_poles and args else rule(*operands)
                if type(value) is not fmpq:
                    if not is_outer and not (self.past_poles and is_infinite(value)):
                        value = bounded(value)
                elif value.height_bits() > _LONG:
                    self.spend(value.height_bits() // _LONG * 4)
                    value = bounded(value)
                known[part] = value
        except NoValue as failure:
            failure.part = failure.part or part
            raise
        return known[expr]


class _Step(NamedTuple):
    part: Expr
    rule: Rule
    args: tuple[Expr, ...] | None  # None passes the scope instead
    cost: Callable[..., int] | None = None
    is_outer: bool = False  # then it is bounded already, and a matrix is not read again for each term of a sum


@lru_cache(maxsize=4096)
def _plan(expr: Expr, varying: frozenset[str] | None) -> list[_Step]:
    """The parts in order of evaluation. Those without a varying name are left to the outer scope."""

    def is_outer(part: Expr) -> bool:
        return varying is not None and varying.isdisjoint(part.free)

    def step(part: Expr) -> _Step:
        if is_outer(part):
            return _Step(part, lambda scope: scope.parent.value(part), None, is_outer=True)
        if is_strict(part):
            return _Step(part, rule_for(part), part.args, cost_for(part))
        return _Step(part, rule_for(part), None)

    return [step(part) for part in walk(expr, enter=lambda part: is_strict(part) and not is_outer(part))]
