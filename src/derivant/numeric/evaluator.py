"""A formula as a function of keyword arguments, with its conditions and its support."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, reduce
from typing import Any

import mpmath
import numpy as np

from derivant.errors import DomainError, NotationError, NotDerivedError
from derivant.notation import Expr, ops, symbols, walk
from derivant.notation.context import Context
from derivant.numeric import program
from derivant.numeric.analysis import NoFastPath
from derivant.numeric.arguments import (
    Values,
    as_number,
    check_names,
    common_shape,
    everywhere,
    has_infinity,
    has_nan,
    select,
)
from derivant.numeric.conditions import Conditions
from derivant.numeric.formula import Formula, guarded
from derivant.numeric.labels import labelled_axes, require_aligned
from derivant.numeric.log_space import outside_binders, written_out
from derivant.numeric.precise import checked_digits
from derivant.numeric.program import Term, step

_WITHOUT_VALUE = {"E", "Var", "Cov", "apply"}


def require_quantity(expr: Expr) -> None:
    if isinstance(expr, (ops.Condition, ops.Law)) or not expr.ops.isdisjoint(_WITHOUT_VALUE):
        raise NotationError(f"{expr} has no numerical value")


class Evaluator:
    """Call it with each symbol's value by name: numbers, or arrays that broadcast together.

    A result is within 1e-12, relatively, of the exact value at those arguments. The context's facts are conditions,
    and breaking one is an error. Where a fact of `support` fails the result is 0 instead, or -inf with `log`.
    Names in `accepts` may be passed although the formula does not need them.

    A formula that holds a vector or a matrix gives a `ShapedEvaluator`, which is called in the same way.
    """

    def __new__(cls, expr: Expr, context: Context, **options: Any) -> Any:
        if any(part.shape for part in walk(expr, *options.get("support", ()))):
            from derivant.numeric.shaped import ShapedEvaluator

            return ShapedEvaluator(expr, context, **options)
        return super().__new__(cls)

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
        require_quantity(expr)
        self._made_from = expr, context, {"log": log, "digits": digits, "support": support, "accepts": accepts}
        self._digits = checked_digits(digits)
        self.arguments = tuple(part.name for part in symbols(expr, *support))
        self._allowed = frozenset(accepts).union(*(fact.free for fact in context.facts))

        body = written_out(expr)
        if not log and isinstance(body, ops.Log) and isinstance(body.argument, ops.Density):
            body, log = body.argument, True
        required, membership = density_facts(body)
        support = (*support, *membership)
        excused = {*support, *map(written_out, support)}
        self._conditions = Conditions(fact for fact in (*context.facts, *required) if written_out(fact) not in excused)
        self._support = Conditions(support).facts
        self._outside = -np.inf if log else 0.0
        self._facts = [
            fact for fact in (*self._conditions.facts, *self._support) if fact.expr.free <= {*self.arguments}
        ]
        self._formula = Formula(ops.Log(body) if log else body, [fact.expr for fact in self._facts])
        self._quick: Callable[[dict[str, Any]], float | None] = self._compile_quick

    def __call__(self, /, *unnamed: Any, **given: Any) -> Any:
        if unnamed:
            raise DomainError(f"arguments go by name, as in f({', '.join(f'{name}=...' for name in self.arguments)})")
        try:
            value = self._quick(given)
        except (ArithmeticError, ValueError, KeyError):
            value = None
        return self._in_general(given) if value is None else value

    def __repr__(self) -> str:
        expr, _, options = self._made_from
        return f"<evaluator ({', '.join(self.arguments)}) -> {ops.Log(expr) if options['log'] else expr}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, self._made_from

    def _compile_quick(self, given: dict[str, Any]) -> float | None:
        """The whole of an ordinary call on single floats as one generated function, made when first it is needed."""
        if not all(isinstance(value, float | int) for value in given.values()):
            return None
        self._quick = lambda _: None
        if self._digits is None:
            keys = {f"key{k}": name for k, name in enumerate(self.arguments)}
            analysis = self._formula.analysis({name: _fetched(key) for key, name in keys.items()})
            analysis.checks.append(step("==", step("len", step("name", "given")), step("name", "count")))
            try:
                for fact in self._facts:
                    fact.guard(analysis)
                output = guarded(analysis, self._formula.forms()[0])
            except NoFastPath:
                return None
            names = {**keys, "count": len(keys), "as_float": _as_float}
            self._quick = program.compiled(["given"], output, names, on_floats=True)
        return self._quick(given)

    def _in_general(self, given: dict[str, Any]) -> Any:
        check_names(given, self.arguments, self._allowed)
        used = self._conditions.names.union(self.arguments)
        numbers = {name: as_number(name, value) for name, value in given.items() if name in used}
        require_aligned(labelled_axes({name: given[name] for name in numbers}, {}))
        values = {name: numbers[name] for name in self.arguments}
        if not self._support and self._digits is None:
            return self._formula(values, verify=lambda seen: self._conditions.check(numbers, given, seen))
        self._conditions.check(numbers, given)
        shape = common_shape(values)
        held = [fact.holds(values) for fact in self._support]
        if all(map(everywhere, held)) and everywhere((result := self._evaluated(values)) == result):
            return result
        return self._with_edges(values, shape, held)

    def _evaluated(self, values: Values) -> Any:
        return self._formula(values) if self._digits is None else self._formula.to_digits(values, self._digits)

    def _with_edges(self, values: Values, shape: tuple[int, ...], held: Sequence[Any]) -> Any:
        """At an end of its support a density takes its limit; where that reads 0·∞, the exponential decay wins."""
        edges = [fact.is_tight(values) for fact in self._support]
        missing = np.broadcast_to(has_nan(values), shape)
        inside = reduce(np.logical_and, map(np.logical_or, held, edges), ~missing)
        variables = {name: values[name] for fact in self._support for name in fact.expr.args[0].free}
        at_end = reduce(np.logical_or, edges, has_infinity(variables))
        number = float if self._digits is None else mpmath.mpf
        result = np.full(shape, number(self._outside))
        if inside.any():
            result[inside] = self._evaluated(select(values, shape, inside))
        result[at_end & (result != result)] = number(self._outside)
        result[missing] = number("nan")
        return result if shape else result.item()

    @cached_property
    def source(self) -> str:
        """The fast path as a NumPy function `f`, to read or to paste. It has neither the guard nor the conditions."""
        plain = program.identifiers(self.arguments)
        analysis = self._formula.analysis({name: step("name", plain[name]) for name in plain})
        try:
            value = analysis(self._formula.forms()[0]).value
            for fact in reversed(self._support):
                sides = [analysis(written_out(side)).value for side in fact.expr.args]
                test = step("==", step("%", *sides, 1.0), 0.0) if len(sides) == 1 else step(fact.expr.op, *sides)
                value = step("where", test, value, self._outside)
        except NoFastPath as error:
            raise NotDerivedError(f"{error} has no fast path: it is evaluated in ball arithmetic") from None
        return program.source(plain, value)


def density_facts(expr: Expr) -> tuple[list[Expr], list[Expr]]:
    """All that the formula's densities require, and the support of those that are its factors, which make it 0."""
    densities = [part for part in outside_binders(expr) if isinstance(part, ops.Density)]
    factors = set(walk(expr, enter=lambda part: isinstance(part, (ops.Let, ops.Mul, ops.Div))))
    factors -= set(walk(*(part.bottom for part in factors if isinstance(part, ops.Div))))
    pairs = (part.args for part in densities if part in factors)
    membership = [fact for x, law in pairs for fact in law.data.membership(x, law.args)]
    return [fact for part in densities for fact in part.requirements], membership


def _fetched(key: str) -> Term:
    """given[key] as a float. The key is a global of the generated code, so no name of the user's is spelled there."""
    item = step("item", step("name", "given"), step("name", key))
    return step("if", step("is", step("type", item), step("name", "float")), item, step("as_float", item))


def _as_float(value: object) -> float:
    if isinstance(value, float | int) and float(value) == value:
        return float(value)
    raise ValueError


def _rebuilt(expr: Expr, context: Context, options: dict[str, Any]) -> Evaluator:
    return Evaluator(expr, context, **options)
