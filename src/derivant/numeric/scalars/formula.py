"""One scalar formula at any arguments. Each point goes to the cheapest arithmetic that can vouch for it:

1. floats with a running error bound (`analysis`), in log space and then as written;
2. double-doubles with an unbounded exponent (`wide`), when many points are left;
3. balls at rising precision (`precise`), which also say where the formula has no value.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, lru_cache, reduce
from typing import Any

import mpmath
import numpy as np

from derivant.errors import LimitError
from derivant.notation import Expr, ops
from derivant.notation.build import symbol
from derivant.numeric import last_resort
from derivant.numeric.arguments import Number, Values, common_shape, has_infinity, has_nan, select, to_float
from derivant.numeric.scalars import steps
from derivant.numeric.scalars.analysis import Analysis, NoFastPath
from derivant.numeric.scalars.infinities import at_infinity
from derivant.numeric.scalars.log_space import (
    Signs,
    in_log_space,
    with_constants_gathered,
    without_densities,
    written_out,
)
from derivant.numeric.scalars.plan import Plan
from derivant.numeric.scalars.rounding import Rounded
from derivant.numeric.scalars.steps import Term, compiled, step
from derivant.numeric.scalars.tape import Tape

_FEW = 64  # points are quicker one by one than in wide arithmetic
_VERY_FEW = 8  # and these than by another pass in floats
_SHIFT = symbol("the mean size")

Verifier = Callable[[Collection[Expr]], None]


class Formula:
    """A scalar tree as a function of `Values`. The caller sees to it that the `facts` hold."""

    def __init__(self, expr: Expr, facts: Sequence[Expr] = (), is_term: bool = False) -> None:
        """If it `is_term`, an array of its values will be added up, so each is judged beside their mean size."""
        self._is_term = is_term
        self.expr = without_densities(written_out(expr))
        self.names = sorted(expr.free)
        self._facts, self._signs = facts, Signs(facts)
        self._plans: dict[tuple[frozenset[str], frozenset[str]], list[Plan]] = {}

    def forms(self, varying: frozenset[str] | None = None) -> list[Expr]:
        """The formula in log space, if that is different, and as written."""
        try:
            rewritten = in_log_space(self.expr, self._signs, varying)
            if varying:
                rewritten = with_constants_gathered(rewritten, varying)
        except (LimitError, RecursionError):  # rewriting deepens a formula, which may already be at the limit
            rewritten = self.expr
        return list(dict.fromkeys((rewritten, self.expr)))

    @cached_property
    def _forms(self) -> list[Expr]:
        return self.forms()

    def analysis(self, inputs: dict[str, Term], arrays: Collection[str] = ()) -> Analysis:
        """A fresh analysis in which each symbol is the given term. If some are `arrays`, the others do not vary."""
        leaves = {
            symbol(name): Rounded(term, sign=self._signs(symbol(name)), varies=name in arrays or not arrays)
            for name, term in inputs.items()
        }
        return Analysis(leaves, self._signs)

    def __call__(self, values: Values, verify: Verifier = lambda seen: None) -> Number:
        """A float if every argument is a scalar, and otherwise an array of their common shape.

        `verify` raises if the facts do not hold. It runs before any slow work, and is told of those that the first
        pass has seen to hold, since reading a large array once more costs as much as the arithmetic.
        """
        shape = common_shape(values)
        own = {name: values[name] for name in self.names}
        with np.errstate(all="ignore"):
            if any(isinstance(value, np.ndarray) for value in own.values()):
                return self._on_arrays(own, shape, verify)
            verify(())
            return np.full(shape, self._at_point(own)) if shape else self._at_point(own)

    def at(self, values: Values) -> Number:
        """As a call, for a caller that has checked the facts. It costs less on single floats."""
        for value in values.values():
            if type(value) is not float:
                return self(values)
        return self._at_point({name: values[name] for name in self.names})

    def to_bits(self, values: Values, bits: int) -> Any:
        """An mpmath number, or an object array of them."""

        def at_point(*point: Number) -> Any:
            at = {name: value for name, value in zip(values, point, strict=True) if name in self.names}
            value = self._by_balls(at, bits)
            return value if isinstance(value, mpmath.mpf) else mpmath.mpf(float(value))

        return (np.frompyfunc(at_point, len(values), 1) if common_shape(values) else at_point)(*values.values())

    def source(self, names: Sequence[str], support: Sequence[Expr], outside: float) -> str:
        """A module that defines `f` of these names, without the guard. Raises NoFastPath."""
        plain = steps.identifiers(names)
        analysis = self.analysis({name: step("name", plain[name]) for name in plain})
        value = analysis(self._forms[0]).value
        for fact in reversed(support):
            value = step("where", analysis.test(written_out(fact)), value, outside)
        return steps.source(plain, value)

    def _at_point(self, values: Values) -> float:
        if Fraction not in map(type, values.values()):
            for function in self._on_floats:
                try:
                    if (value := function(*values.values())) is not None:
                        return float(value)
                except (ArithmeticError, ValueError):
                    continue
        return float(self._by_balls(values))

    @cached_property
    def _parameters(self) -> dict[str, str]:
        return {name: f"x{k}" for k, name in enumerate(self.names)}

    def _fresh_analysis(self) -> Analysis:
        return self.analysis({name: step("name", plain) for name, plain in self._parameters.items()})

    @cached_property
    def _on_floats(self) -> list[Callable[..., float | None]]:
        functions = []
        for form in self._forms:
            with suppress(NoFastPath):
                output = guarded(self._fresh_analysis(), form)
                functions.append(compiled(list(self._parameters.values()), output, on_floats=True))
        return functions

    def _by_balls(self, values: Values, bits: int | None = None) -> Any:
        """A float, or with `bits` as a rule an mpmath number."""
        if bits is None and (value := self._tape(*(values[name] for name in self.names))) == value:
            return value
        value = _in_balls(self._forms[::-1], values, bits)
        return self._limit(values, bits) if value is None else value

    @cached_property
    def _tape(self) -> Tape:
        return Tape(self._forms[0], self.names)

    @cached_property
    def _unguarded(self) -> list[Callable[..., Any]]:
        with suppress(NoFastPath):
            return [compiled(list(self._parameters.values()), self._fresh_analysis()(f).value) for f in self._forms]
        return []

    def _in_ieee(self, values: Values) -> Number:
        """What unguarded floats make of it."""
        floats = [np.asarray(v if isinstance(v := values[name], np.ndarray) else to_float(v)) for name in self.names]
        result: Any = np.float64("nan")
        is_infinite = has_infinity(values)
        with np.errstate(all="ignore"), suppress(ZeroDivisionError):
            for k, function in enumerate(self._unguarded):  # as written, (1 + 1/n)**n at infinity would be 1
                result = np.where(np.isnan(result) & ~(is_infinite & bool(k)), function(*floats), result)
        return np.where(has_nan(values), np.nan, result)

    def _limit(self, values: Values, bits: int | None = None) -> Number:
        """At a point where an argument is infinite or the formula has no value, as at a pole.

        What IEEE arithmetic makes of it stands if it is infinite. A finite result may have cancelled, so it is redone.
        """
        rough = float(self._in_ieee(values))
        if np.isinf(rough) or has_nan(values):
            return rough
        if has_infinity(values):
            value = rough if np.isnan(rough) else _past_infinities(self.expr, values, bits)
            return rough if value != value else value
        with suppress(LimitError):
            if (value := _in_balls([self.expr], values, bits, past_poles=True)) is not None:
                return value
        return 0.0 if rough == 0 else np.nan

    def finely(self, values: Values) -> Number:
        """As a call on floats, but on arrays rounded just once wherever 100 bits allow: for terms that cancel."""
        result, own = self(values), {name: values[name] for name in self.names}
        if common_shape(own) and result.size:
            flat = select(own, result.shape, np.ones(result.shape, bool))
            with suppress(NoFastPath), np.errstate(all="ignore"):
                found, sure, _ = self._plans_for(own)[0].in_wide(flat, result.size)
                return np.where(sure, found, result.ravel()).reshape(result.shape)
        return result

    def _plans_for(self, values: Values) -> list[Plan]:
        arrays = frozenset(name for name, value in values.items() if isinstance(value, np.ndarray))
        key = arrays, frozenset(name for name, value in values.items() if type(value) is Fraction)
        if key not in self._plans:
            self._plans[key] = [Plan(form, self._facts, *key) for form in self.forms(arrays)]
        return self._plans[key]

    def _on_arrays(self, values: Values, shape: tuple[int, ...], verify: Verifier) -> Number:
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        if any(array.dtype == object for array in arrays.values()):
            verify(())
            points = {name: np.broadcast_to(array, shape).ravel() for name, array in arrays.items()}
            return self._one_by_one({**values, **points}).reshape(shape)
        plans = self._plans_for(values)
        result, left = plans[0].in_floats(values, shape)
        verify(() if len(left) else plans[0].bounds)
        if self._is_term and len(left) > _VERY_FEW:
            result.flat[left] = 0.0
            if 0 < (size := float(np.abs(result).mean())) < np.inf:
                rest = select(values, shape, np.unravel_index(left, shape))
                result.flat[left] = _formula(ops.Add(self.expr, _SHIFT))({**rest, _SHIFT.name: size}) - size
                return result
        if len(left) and len(left := plans[0].mend(result, left, values)):
            if len(left) <= _VERY_FEW:
                whole = {name: a if a.shape == shape else np.broadcast_to(a, shape) for name, a in arrays.items()}
                for k in left.tolist():
                    result.flat[k] = self._by_balls({**values, **{name: a.item(k) for name, a in whole.items()}})
                return result
            rest = select(values, shape, np.unravel_index(left, shape))
            repeats: Any = slice(None)
            if len(arrays) == 1:  # counts, above all, take few values
                (name,) = arrays
                rest[name], repeats = np.unique(rest[name], return_inverse=True)
            result.reshape(-1)[left] = self._at_hard_points(rest, plans)[repeats]
        return result

    def _at_hard_points(self, values: Values, plans: Sequence[Plan]) -> Number:
        """For flat arrays at which the first plan's floats have failed."""
        result = np.empty(common_shape(values))
        left = np.arange(len(result))

        def settle(found: Number, sure: Any) -> None:
            nonlocal left, values
            result[left[sure]] = found[sure]
            left, values = left[~sure], select(values, left.shape, ~sure)

        if (unbounded := has_infinity(values) | has_nan(values)).any():
            found = np.array(np.broadcast_to(self._in_ieee(values), left.shape))
            if (finite := unbounded & np.isfinite(found)).any():
                accurate = _past_infinities(self.expr, select(values, left.shape, finite))
                found[finite] = np.where(np.isnan(accurate), found[finite], accurate)
            settle(found, np.broadcast_to(unbounded, left.shape))
        for plan in plans[1:] if len(left) else ():
            found, unsure = plan.in_floats(values, left.shape)
            settle(found, np.bincount(unsure, minlength=len(left)) == 0)
        for plan in plans:
            if len(left) > _FEW:
                with suppress(NoFastPath):
                    found, sure, undefined = plan.in_wide(values, len(left))
                    settle(found, sure)
                    if plan.form is self.expr and (undefined := undefined[~sure]).any():
                        found = np.broadcast_to(self._in_ieee(values), left.shape)
                        settle(found, undefined & ~np.isfinite(found))
        result[left] = self._one_by_one(values)
        return result

    def _one_by_one(self, values: Values) -> Number:
        at_point = lru_cache(maxsize=4096)(lambda *point: self._by_balls(dict(zip(values, point, strict=True))))
        return np.asarray(np.frompyfunc(at_point, len(values), 1)(*values.values()), dtype=float)


_formula = lru_cache(maxsize=256)(Formula)


def _in_balls(forms: Sequence[Expr], values: Values, bits: int | None, past_poles: bool = False) -> Any:
    ball = last_resort.enclosure(
        forms, values, bits or last_resort.FLOAT_BITS, 0 if bits else last_resort.NEGLIGIBLE, past_poles
    )
    return None if ball is None else last_resort.rounded(ball, bits)[0]


def _past_infinities(expr: Expr, values: Values, bits: int | None = None) -> Number:
    def accurately(part: Expr, at: Values) -> Number:
        return _formula(part)(at) if bits is None else _formula(part).to_bits(at, bits)

    return at_infinity(expr, values, accurately, lambda part, at: _formula(part)._in_ieee(at))


def guarded(analysis: Analysis, expr: Expr) -> Term:
    """For Python's floats: the result if the guard vouches for it, and otherwise None."""
    value, *checks = analysis.vouched(expr)
    return if_all(checks, value)


def if_all(checks: Sequence[Term], value: Term) -> Term:
    if not checks:
        return value
    return step("if", reduce(lambda left, right: step("and", left, right), checks), value, step("name", "None"))
