"""A formula as a function of keyword arguments, with its conditions and its support."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial, reduce
from typing import Any

import mpmath
import numpy as np

from derivant.errors import DomainError, LimitError, NotationError, NotDerivedError, ShapeError
from derivant.notation import ONE, Expr, ops, symbols, walk
from derivant.notation.context import Context
from derivant.notation.ops import describe, is_unsized
from derivant.numeric.arguments import as_spelled, check_names, everywhere, has_infinity, has_nan
from derivant.numeric.conditions import Condition, Conditions, is_checkable
from derivant.numeric.labels import labelled, labelled_axes
from derivant.numeric.point import Point, read_point
from derivant.numeric.quantity import Quantity
from derivant.numeric.scalars.analysis import NoFastPath
from derivant.numeric.scalars.keywords import Call, no_call, of_keywords, short_arrays
from derivant.numeric.scalars.log_space import written_out
from derivant.numeric.shaped.indices import indexed_axes
from derivant.numeric.trees import has_matrices, meaning, outside_binders

MAX_DIGITS = 10_000


class Evaluator:
    """Call it with each symbol's value by name. Scalars may be arrays that broadcast together.

    A result is within 1e-12, relatively, of the exact value at those arguments. The context's facts are conditions,
    and breaking one is an error. Where a fact of `support` fails the result is 0 instead, or -inf with `log`.
    Names in `accepts` may be passed although the formula does not need them: they are checked, and may fix a dimension.
    """

    def __init__(
        self,
        expr: Expr,
        context: Context,
        *,
        log: bool = False,
        digits: int | None = None,
        support: Sequence[Expr] = (),
        accepts: Collection[str] = (),
    ) -> None:
        if isinstance(expr, (ops.Condition, ops.Law)) or expr.has(ops.Moment, ops.Apply):
            raise NotationError(f"{expr} has no numerical value")
        if is_unsized(expr):
            raise ShapeError(f"nothing fixes the size of I in {expr}: write eye(n)")
        if log and expr.shape:
            raise ShapeError(f"log=True needs a scalar, not {describe(expr)}")
        if digits is not None and not (isinstance(digits, int) and 1 <= digits <= MAX_DIGITS):
            raise LimitError(f"digits must be a whole number from 1 to {MAX_DIGITS}, not {digits!r}")
        self._remake = partial(Evaluator, expr, context, log=log, digits=digits, support=support, accepts=accepts)
        self._shown, self._digits, needed = ops.Log(expr) if log else expr, digits, symbols(expr, *support)

        body = _spelled_out(expr)
        if not log and isinstance(inner := meaning(body), ops.Log) and _requirements(inner.argument)[1]:
            body, log = inner.argument, True
        required, membership = _requirements(body)
        support = list(dict.fromkeys((*support, *membership)))
        excused = set(map(_spelled_out, support))
        stated, needs = (
            [fact for fact in group if not excused or _spelled_out(fact) not in excused]
            for group in (filter(is_checkable, context.facts), required)
        )
        facts = list(dict.fromkeys((*stated, *_label_ranges(body), *needs)))
        self._conditions, self._support = Conditions(facts, context.named), list(map(Condition, support))
        self._outside = -np.inf if log else 0.0

        declared = (*context.named, *symbols(*facts), *needed)
        self._shaped = {part.name: part for part in declared if isinstance(part, ops.Symbol) and part.shape}
        self._needed = [part.name for part in needed]
        given_sizes = _names(*(size for part in needed for size in part.args))
        self.arguments = tuple(name for name in self._needed if name not in given_sizes)
        self._sizes = _names(*(size for part in self._shaped.values() for size in part.args))
        self._dimensions = expr.free & _names(*(size for part in walk(expr) for size in part.axes))
        self._used = self._sizes.union(self._needed, self._shaped, _names(*context.facts))
        self._allowed = self._used.union(accepts)

        known = [fact for fact in (*facts, *support) if fact.free.issubset(self._needed)]
        self._quantity = Quantity(ops.Log(body) if log else body, known)
        if self._quantity.formula is None:
            self._quantity.program()  # refuse now what cannot be compiled
        self._known = known
        self._quick: Call = no_call  # for the kinds of arguments that came last
        self._quick_for: dict[frozenset[str], Call] = {}

    def __call__(self, /, *unnamed: Any, **given: Any) -> Any:
        if unnamed:
            raise DomainError(f"arguments go by name, as in f({', '.join(f'{name}=...' for name in self.arguments)})")
        quick = self._quick
        try:
            value = quick(given)
        except (ArithmeticError, ValueError, KeyError):
            value = None
        return self._anew(given, quick) if value is None else value

    def __repr__(self) -> str:
        return f"<evaluator ({', '.join(self.arguments)}) -> {self._shown}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._remake, ()

    def _anew(self, given: dict[str, Any], tried: Call) -> Any:
        """The quick function for these kinds of arguments, if that is not the one that has been tried."""
        formula = self._quantity.formula
        if formula and self._digits is None and (arrays := short_arrays(given)) is not None:
            if arrays not in self._quick_for:
                self._quick_for[arrays] = of_keywords(formula, self._known, self._needed, arrays)
            quick = self._quick = self._quick_for[arrays]
            with suppress(ArithmeticError, ValueError, KeyError):
                if quick is not tried and (value := quick(given)) is not None:
                    return value
        given = as_spelled(given, self._allowed)
        axes = labelled_axes(given, self._shaped)
        result, own = self._in_general(given), [side for side in self._shown.axes if side is not ONE]
        return labelled(result, axes, [*range(len(own) - np.ndim(result), 0), *own]) if axes else result

    def _in_general(self, given: dict[str, Any]) -> Any:
        check_names(given, [name for name in self.arguments if name not in self._sizes or name in given], self._allowed)
        whole = read_point({name: value for name, value in given.items() if name in self._used}, self._shaped)
        point = whole.about(frozenset(self._needed))
        check_names(point.values, self._needed, ())
        if unknown := [name for name in self._dimensions if not np.isfinite(point.floats[name]).all()]:
            raise ShapeError(f"{unknown[0]} is a dimension, so it must be a positive integer")

        verify = partial(self._conditions.require, whole)
        if not self._support and self._digits is None:
            return self._quantity(point, verify)
        verify()
        held = [condition.holds(point) for condition in self._support]
        if all(map(everywhere, held)) and everywhere((result := self._evaluated(point)) == result):
            return result
        return self._with_edges(point, held)

    def _evaluated(self, point: Point) -> Any:
        return self._quantity(point) if self._digits is None else self._quantity.to_digits(point, self._digits)

    def _with_edges(self, point: Point, held: Sequence[Any]) -> Any:
        """At an end of its support a density takes its limit; where that reads 0·∞, the exponential decay wins."""
        missing = np.broadcast_to(has_nan(point.scalars), point.shape)
        inside = reduce(np.logical_and, (condition.holds(point, closed=True) for condition in self._support), ~missing)
        variables = _names(*(one.fact.left for one in self._support if isinstance(one.fact, ops.Relation)))
        at_end = reduce(np.logical_or, map(np.logical_not, held), has_infinity(point.about(variables).scalars))
        number = float if self._digits is None else mpmath.mpf
        result = self._quantity.filled(point, number(self._outside))
        if inside.any():
            result[inside] = self._evaluated(point.where(inside))
        if not self._quantity.expr.shape:
            result[at_end & (result != result)] = number(self._outside)
        result[missing] = number("nan")
        return result if result.ndim else result.item()

    @cached_property
    def source(self) -> str:
        """The fast path as a Python module, to read or to paste. It has neither the guard nor the conditions."""
        if self._quantity.formula is None:
            return self._quantity.program().source
        support = [condition.fact for condition in self._support]
        try:
            return self._quantity.formula.source(self._needed, support, self._outside)
        except NoFastPath as error:
            raise NotDerivedError(f"{error} has no fast path: it is evaluated in ball arithmetic") from None


def _names(*exprs: Expr) -> frozenset[str]:
    return frozenset[str]().union(*(expr.free for expr in exprs))


def _spelled_out(expr: Expr) -> Expr:
    """Matrices keep their abbreviations, which name the steps of the source."""
    return expr if has_matrices(expr) else written_out(expr)


def _requirements(expr: Expr) -> tuple[list[Expr], list[Expr]]:
    """All that the formula's densities require, and the support of those that are its factors, which make it 0.

    Balls see to the densities in a sum of scalars alone, term by term.
    """
    factors = set(walk(expr, enter=lambda part: isinstance(part, (ops.Let, ops.Mul, ops.Div))))
    factors -= set(walk(*(part.bottom for part in factors if isinstance(part, ops.Div))))
    required: list[Expr] = []
    support: list[Expr] = []
    for part in outside_binders(expr):
        if isinstance(part, ops.Density):
            required += part.requirements
            support += part.law.family.membership(part.at, part.law.parameters) if part in factors else ()
        elif isinstance(part, ops.Termwise) and part.has(ops.Density) and has_matrices(expr):
            needs, within = ([_for_each(fact, part) for fact in facts] for facts in _requirements(part.body))
            required += needs
            support += within if isinstance(part, ops.Product) and part in factors else ()
    return required, support


@lru_cache(maxsize=1024)
def _label_ranges(expr: Expr) -> list[Expr]:
    """That each index which is itself data, as in mu[z[i]], is one of its axis."""
    facts: list[Expr] = []
    for part in outside_binders(expr) if expr.has(ops.Indexed) else ():
        if isinstance(part, ops.Indexed):
            labels = [(index, size) for index, size in indexed_axes(part) if index.has(ops.Indexed)]
            facts += [fact for index, size in labels for fact in ops.Integers(ONE, size).facts(index)]
        elif isinstance(part, ops.Termwise) and part.domain.is_finite:
            facts += [_for_each(fact, part) for fact in _label_ranges(part.body)]
    return list(dict.fromkeys(facts))


def _for_each(fact: Expr, binder: ops.Binder) -> Expr:
    return ops.Every(fact, binder.variable, binder.lower, binder.upper) if binder.variable.name in fact.free else fact
