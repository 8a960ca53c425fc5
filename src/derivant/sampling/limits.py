"""Values of integrals and series: from the kernel's closed form if it has one, and otherwise enclosed numerically."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias

from derivant.balls import OutOfReach, Scope, Undefined, Value, entries, is_exact
from derivant.balls.values import fraction, is_matrix
from derivant.errors import DerivantError
from derivant.notation.build import make, number
from derivant.notation.rewrite import substitute
from derivant.notation.tree import Expr

Resolve: TypeAlias = Callable[[Expr], Expr | Literal["diverges"] | None]


class Diverges(Undefined):
    """An integral or a series rigorously diverges."""


class Unsettled(OutOfReach):
    """It is not known whether an integral or a series converges."""


class Limits:
    """The `limits` of a Scope."""

    def __init__(self, resolve: Resolve | None, numerically: bool) -> None:
        self._resolve, self._numerically = resolve, numerically
        self._resolved: dict[Expr, Expr | Literal["diverges"] | None] = {}
        self.demand = 0  # bits of accuracy wanted beyond the usual
        self.approximated = False  # set when a value is less accurate than the working precision

    def __call__(self, binder: Expr, scope: Scope) -> Value:
        answer = self._closed_form(binder, scope)
        if isinstance(answer, str):
            raise Diverges("it diverges")
        if answer is not None:
            value = scope.value(answer)
            return value
        raise Unsettled("it has no known closed form")

    def _closed_form(self, binder: Expr, scope: Scope) -> Expr | Literal["diverges"] | None:
        values = {name: scope.values[name] for name in binder.free}
        if self._resolve is None or binder.op not in ("Integral", "Sum") or not all(map(is_exact, values.values())):
            return None
        try:
            closed = substitute(binder, {name: _as_formula(value) for name, value in values.items()})
            if closed not in self._resolved:
                scope.spend(3000)
                self._resolved[closed] = self._resolve(closed)
        except DerivantError:
            return None
        return self._resolved[closed]


def _as_formula(value: Value) -> Expr:
    cells = [number(fraction(cell)) for cell in entries(value)]
    return make("block", *cells, data=value.ncols()) if is_matrix(value) and len(cells) > 1 else cells[0]
