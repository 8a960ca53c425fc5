"""Values of integrals and series: from the kernel's closed form if it has one, and otherwise enclosed numerically."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal, TypeAlias

from flint import ctx, fmpq

from derivant.balls import Imprecise, NoValue, OutOfReach, Scalar, Scope, Singular, Undefined, Value, entries, is_exact
from derivant.balls.binding import whole_limit
from derivant.errors import DerivantError
from derivant.notation import INFINITY, MINUS_INFINITY, Expr, ops
from derivant.notation.build import number
from derivant.notation.rewrite import substitute
from derivant.reals import matrices
from derivant.reals.values import fraction, is_matrix, sign
from derivant.search.counterexamples.infinite.curve import Curve
from derivant.search.counterexamples.infinite.growth import Diverges, Unsettled, constant, x_to
from derivant.search.counterexamples.infinite.quadrature import integral
from derivant.search.counterexamples.infinite.series import limit, series

Resolve: TypeAlias = Callable[[Expr], Expr | Literal["diverges"] | None]

AIMED_BITS = 64
_SIDES = {INFINITY: 1, MINUS_INFINITY: -1}


def has_limits(expr: Expr) -> bool:
    return expr.has(ops.Integral) or expr.has(ops.Infinity)


class Limits:
    """The `limits` of a Scope."""

    def __init__(self, resolve: Resolve | None, numerically: bool, values: Mapping[Expr, Expr] | None = None) -> None:
        self._resolve, self._numerically, self._values = resolve, numerically, values or {}
        self._resolved: dict[Expr, Expr | Literal["diverges"] | None] = {}
        self._enclosed: dict[tuple[Expr, str, int], tuple[Value, int] | NoValue] = {}
        self.demand = 0  # bits of accuracy wanted beyond the usual
        # Once a value has been enclosed numerically: how many bits below it lies the smallest term of its body.
        self.hidden: int | None = None

    def __call__(self, binder: Expr, scope: Scope) -> Value:
        assert isinstance(binder, ops.Binder)
        answer = self._closed_form(binder, scope)
        if isinstance(answer, str):
            raise Diverges("it diverges")
        if answer is not None:
            with suppress(Undefined):  # a closed form may have a removable singularity just here
                return _shaped(scope.value(answer), binder, scope)
        if not self._numerically:
            raise Unsettled("it has no known closed form")
        self.hidden = self.hidden or 0
        bits = min(AIMED_BITS + self.demand, ctx.prec - 32)
        key = binder, str([scope.values[name] for name in sorted(binder.free)]), ctx.prec
        if key not in self._enclosed or scope.outcomes:
            try:
                self._enclosed[key] = _enclose(binder, scope, bits)
            except NoValue as failure:
                self._enclosed[key] = failure
        if isinstance(found := self._enclosed[key], NoValue):
            raise found
        self.hidden = max(self.hidden, found[1])
        return found[0]

    def _closed_form(self, binder: Expr, scope: Scope) -> Expr | Literal["diverges"] | None:
        if binder in self._values:
            return self._values[binder]
        values = {name: scope.values[name] for name in binder.free}
        if (
            self._resolve is None
            or not isinstance(binder, (ops.Integral, ops.Sum))
            or not all(map(is_exact, values.values()))
        ):
            return None
        try:
            closed = substitute(binder, {name: _as_formula(value) for name, value in values.items()})
            if closed not in self._resolved:
                scope.spend(3000)
                self._resolved[closed] = self._resolve(closed)
        except DerivantError:
            return None
        return self._resolved[closed]


def _shaped(value: Value, binder: Expr, scope: Scope) -> Value:
    """Where its dimensions are 1, the closed form of a vector or a matrix is a scalar."""
    if binder.shape is None or is_matrix(value):
        return value
    rows, cols = (matrices.size(scope.value(side)) for side in binder.shape)
    return matrices.zeros(rows, cols) if value == 0 else matrices.as_matrix(value)


def _as_formula(value: Value) -> Expr:
    cells = [number(fraction(cell)) for cell in entries(value)]
    return ops.Block(*cells, data=value.ncols()) if is_matrix(value) and len(cells) > 1 else cells[0]


def _enclose(binder: ops.Binder, scope: Scope, bits: int) -> tuple[Scalar, int]:
    """The value, and the bits by which the smallest term of the body is hidden."""
    body, variable, ends = binder.body, binder.variable, [binder.lower, binder.upper]
    sides = [_SIDES.get(end, 0) for end in ends]
    if not isinstance(binder, (ops.Integral, ops.Between)) and not (
        isinstance(binder, (ops.Sum, ops.Product)) and sides[0] < sides[1]
    ):
        raise OutOfReach("it has too many terms")
    if isinstance(binder, ops.Product):
        try:
            logarithm, hidden = _enclose(ops.Sum(ops.Log(body), variable, *ends), scope, bits)
        except Undefined:
            raise Unsettled("only a convergent product of positive factors is evaluated") from None
        return logarithm.exp(), hidden
    if sides[0] == sides[1] != 0:
        raise Unsettled("its limits are the same infinity")
    orientation = -1 if sides[0] > sides[1] else 1
    curve = Curve(body, variable, scope)
    return orientation * _over(curve, binder, ends[::orientation], bits), curve.hidden_bits


def _over(curve: Curve, binder: ops.Binder, ends: list[Expr], bits: int) -> Scalar:
    if isinstance(binder, ops.Sum):
        lower, upper = (None if end in _SIDES else whole_limit(end, curve.scope) for end in ends)
        rising = series(curve, lower or 0, 1, bits) if upper is None else 0
        return rising + (series(curve, -1 if upper is None else upper, -1, bits) if lower is None else 0)
    start, stop = (None if end in _SIDES else curve.scope.value(end) for end in ends)
    if isinstance(binder, ops.Integral):
        return integral(curve, start, stop, bits)
    curve.require_support(start, stop, discrete=False)
    inward = 1 if start is None or stop is None else sign(stop - start)
    return _end_value(curve, stop, -inward) - _end_value(curve, start, inward)


def _end_value(curve: Curve, end: Scalar | None, inward: int) -> Scalar:
    if end is None:
        return limit(curve, x_to(1, fmpq(-inward)))
    with suppress(Singular, Imprecise):
        return curve.real(end)
    return limit(curve, constant(end) + x_to(-1, fmpq(inward or 1)))
