"""The whole of an ordinary call, on single floats or short arrays of them, as one generated function.

It takes the dict of keywords. It gives None, or raises, unless it vouches for their types, the facts and the result.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextvars import Context
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from derivant.notation import Expr
from derivant.numeric.arguments import as_number, everywhere
from derivant.numeric.scalars.analysis import Analysis, NoFastPath
from derivant.numeric.scalars.blocks import BULK, REDUCTIONS, in_bulk
from derivant.numeric.scalars.formula import Formula, if_all
from derivant.numeric.scalars.log_space import written_out
from derivant.numeric.scalars.steps import Step, Term, compiled, in_order, on_arrays, step

Call: TypeAlias = Callable[[dict[str, Any]], Any]

_FLOAT = np.dtype(float)
_GIVEN = step("name", "given")
_QUIET = Context()  # NumPy keeps its error state in a context variable, and np.errstate costs as much as an addition
_QUIET.run(np.seterr, all="ignore")


def short_arrays(given: Mapping[str, Any]) -> frozenset[str] | None:
    """The names of the arrays, or None if an argument is of another kind than such a function takes."""
    arrays = frozenset(name for name, value in given.items() if not isinstance(value, float | int))
    return arrays if all(_is_short(given[name]) for name in arrays) else None


def of_keywords(formula: Formula, facts: Sequence[Expr], names: Sequence[str], arrays: frozenset[str]) -> Call:
    generated = partial(_generated, formula, facts, names, arrays)
    first, second = generated(Analysis.hasty) if arrays else no_call, generated(Analysis.vouched)
    if first is no_call:
        return second
    return lambda given: second(given) if (value := first(given)) is None else value


def _generated(
    formula: Formula,
    facts: Sequence[Expr],
    names: Sequence[str],
    arrays: frozenset[str],
    way: Callable[[Analysis, Expr], list[Term] | None],
) -> Call:
    """The keys are globals of the generated code, so no name of the user's is spelled there."""
    keys = {name: f"key{k}" for k, name in enumerate(names)}
    items = {name: step("item", _GIVEN, step("name", key)) for name, key in keys.items()}
    inputs = {name: step("as_array", item) if name in arrays else _fetched(item) for name, item in items.items()}
    scope = {**{key: name for name, key in keys.items()}, "count": len(keys), **_FUNCTIONS}
    analysis = formula.analysis(dict(inputs), arrays)
    try:
        tests = [analysis.test(written_out(fact)) for fact in facts]
        steps = way(analysis, formula.forms(arrays or None)[0])
    except NoFastPath:
        return no_call
    if steps is None:
        return no_call
    value, *checks = steps
    is_whole = step("==", step("len", _GIVEN), step("name", "count"))
    if not arrays:
        return compiled(["given"], if_all([is_whole, *tests, *checks], value), scope, on_floats=True)
    if not arrays <= formula.expr.free or not isinstance(value, Step) or value.op == "as_array":
        return no_call
    first, *others = (step("shape_of", inputs[name]) for name in sorted(arrays))
    bounds = in_bulk([*checks, *(_ascending(test) for test in tests if test.op in _ORDERS)])
    rest = (step("everywhere", test) for test in tests if test.op not in _ORDERS)
    output, varying = _on_arrays(if_all([is_whole, *bounds, *rest], value), scope)
    if value not in varying:
        return no_call
    function = compiled(["given"], output, scope, on_floats=True)
    if not others:
        return lambda given: _QUIET.copy().run(function, given)
    are_alike = compiled(["given"], if_all([step("==", first, other) for other in others], 1.0), scope)
    return lambda given: are_alike(given) and _QUIET.copy().run(function, given)


def no_call(given: dict[str, Any]) -> None:
    return None


_ORDERS = {"<": "<", "<=": "<=", ">": "<", ">=": "<="}


def _ascending(test: Step) -> Step:
    return step(_ORDERS[test.op], *test.args[:: 1 if "<" in test.op else -1])


def _on_arrays(output: Term, scope: dict[str, Any]) -> tuple[Term, set[Term]]:
    """With NumPy's functions, which `scope` gains, for the steps that are arrays; and those steps as they were."""
    done: dict[Term, Term] = {}
    varying: set[Term] = set()
    for one in in_order([output])[0]:
        op, args = one.op, [done.get(arg, arg) for arg in one.args]
        reads_array = not varying.isdisjoint(one.args)
        if op == "as_array" or (reads_array and op not in (*REDUCTIONS, "everywhere")):
            varying.add(one)
        if op in ("lowest", "highest", "everywhere") and not reads_array:
            done[one] = args[0]
        elif op in ("largest_size", "least_size") and args[0] is args[1]:
            done[one] = step("abs", args[0])
        elif one in varying and (function := on_arrays(op)):
            scope[f"array_{op}"] = function
            done[one] = step(f"array_{op}", *args)
        else:
            done[one] = step(op, *args)
    return done[output], varying


def _fetched(item: Step) -> Term:
    return step("if", step("is", step("type", item), step("name", "float")), item, step("as_float", item))


def _as_float(value: object) -> float:
    if isinstance(value, float | int) and float(value) == value:
        return float(value)
    raise ValueError


def _is_short(value: Any) -> bool:
    if type(value) is list:
        return len(value) < BULK and set(map(type, value)) <= {float, int}
    return type(value) is np.ndarray and value.dtype.char in "dlq" and value.ndim > 0 and value.size < BULK


def _as_array(value: Any) -> object:
    if type(value) is np.ndarray and value.dtype is _FLOAT and value.ndim and value.size < BULK:
        return value
    if _is_short(value) and (counts := as_number("", value)).dtype is _FLOAT:
        return counts
    raise ValueError


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **REDUCTIONS,
    "lowest": lambda values: values.item(values.argmin()),  # on short arrays, twice as quick as `min`
    "highest": lambda values: values.item(values.argmax()),
    "everywhere": everywhere,
    "as_float": _as_float,
    "as_array": _as_array,
    "shape_of": np.shape,
}
