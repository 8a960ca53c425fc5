"""Guarded steps on arrays, block by block and in place, so that the work stays in the cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from functools import cache, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from derivant.numeric.arguments import everywhere
from derivant.numeric.machine import HUGE_PAGE, scratch, share
from derivant.numeric.scalars.steps import Step, Term, compiled, in_order, on_arrays, step

BLOCK = 131072
BULK = 16384  # points, from which a reduction is cheaper than a temporary
_TRIAL = 4096  # points in the first block, which is done twice if one bound does not serve it
_NOWHERE = np.arange(0)
_MAX_SCRATCH = 2**20  # floats; a formula that needs many temporaries gets shorter blocks
_BOUNDS = ("plus", "times", "pad")
_ARITHMETIC = {
    **dict.fromkeys(("+", "plus", "pad"), np.add),
    **dict.fromkeys(("*", "times"), np.multiply),
    "-": np.subtract,
    "/": np.divide,
    "neg": np.negative,
    "abs": np.absolute,
}


class _Way(Enum):
    HASTY, BULK, POINTWISE = range(3)


class Kernel:
    """A value and its checks, as a function of so many arrays and then scalars, which the steps call x0, x1, ...

    `hasty` is a cheaper way to the same value, with its own checks, for long arrays.
    """

    def __init__(self, steps: Sequence[Term], hasty: Sequence[Term] | None, arrays: int, scalars: int) -> None:
        names = [f"x{k}" for k in range(arrays + scalars)]

        def variant(way: _Way) -> tuple[Callable[..., Any], int]:
            value, *checks = hasty if hasty and way is _Way.HASTY else steps
            return _in_place(value, checks if way is _Way.POINTWISE else in_bulk(checks), names, arrays)

        self._variant, self._has_hasty = cache(variant), hasty is not None

    def __call__(self, result: Any, arrays: Sequence[Any], scalars: Sequence[Any]) -> Any:
        """Fill `result`, and return the flat indices at which a check fails. The caller silences NumPy's warnings."""
        if result.size < BULK and result.ndim == 1 and all(array.shape == result.shape for array in arrays):
            return self._unsure(result, arrays, scalars)
        bulk = result.size >= BULK  # one bound serves a whole block, until that once proves too coarse
        is_hasty = bulk and self._has_hasty and self._will_do(_Way.HASTY, result.shape, arrays, scalars)
        registers = self._variant(_Way.HASTY if is_hasty else _Way.BULK if bulk else _Way.POINTWISE)[1]
        length = min(BLOCK, result.size, max(_MAX_SCRATCH // (registers + 1), 256))
        ends = sorted({min(_TRIAL, result.size), *range(0, result.size, HUGE_PAGE), result.size})
        ranges, unsure = iter(list(pairwise(ends))), [_NOWHERE]
        access: Any = [["writeonly"], *[["readonly"]] * len(arrays)]
        flags: Any = ["external_loop", "buffered", "ranged", "delay_bufalloc"]

        def work() -> None:
            nonlocal bulk
            blocks: Any = np.nditer([result, *arrays], flags, access, order="C", buffersize=length)
            with blocks, np.errstate(all="ignore"):
                for blocks.iterrange in ranges:
                    for out, *parts in blocks:
                        if is_hasty and not self._failures(_Way.HASTY, out, *parts, *scalars):
                            continue
                        if not bulk or self._failures(_Way.BULK, out, *parts, *scalars):
                            bulk = False
                            for k in range(0, len(out), BULK):
                                found = self._unsure(out[k : k + BULK], [part[k : k + BULK] for part in parts], scalars)
                                unsure.append(blocks.iterindex + k + found)

        share(work, result.size // HUGE_PAGE)
        return np.concatenate(unsure)

    def _will_do(self, way: _Way, shape: tuple[int, ...], arrays: Sequence[Any], scalars: Sequence[Any]) -> bool:
        """For the first points. This is settled before threads start, so that a result does not depend on them."""
        firsts = (np.broadcast_to(array, shape).flat[:_TRIAL] for array in arrays)
        return not self._failures(way, np.empty(_TRIAL), *firsts, *scalars)

    def _unsure(self, out: Any, parts: Sequence[Any], scalars: Sequence[Any]) -> Any:
        """Fill a short block, with each point's own bound, and return the indices at which a check fails."""
        if not (failed := self._failures(_Way.POINTWISE, out, *parts, *scalars)):
            return _NOWHERE
        return (~reduce(np.logical_and, failed, np.ones(len(out), bool))).nonzero()[0]

    def _failures(self, way: _Way, out: Any, *arguments: Any) -> list[Any]:
        """Fill one block, and return the checks that fail somewhere in it."""
        function, registers = self._variant(way)
        try:
            value, *checks = function(*arguments, out, *scratch(registers, len(out)))
        except ZeroDivisionError:  # by a numeral
            return [False]
        if value is not out:
            out[...] = value
        return [check for check in checks if not everywhere(check)]


def in_bulk(checks: Sequence[Term]) -> list[Term]:
    """Stricter checks that cost less: of a block's values, each low side takes the largest and each high the least."""
    bounds: dict[Term, Term] = {}

    def largest_size(term: Term) -> Term:
        if not isinstance(term, Step) or term in bounds:
            return bounds.get(term, term)
        if term.op == "abs":
            return step("largest_size", *_extent(term.args[0]))
        return step("highest", term)  # a bound is made of what is never negative

    def largest(term: Term) -> Term:
        is_signed = isinstance(term, Step) and term.op not in (*_BOUNDS, "abs")
        return step("highest", term) if is_signed else largest_size(term)

    def least(term: Term) -> Term:
        if not isinstance(term, Step):
            return term
        if term.op == "pad":  # what is added to the constant is never negative
            return least(term.args[1])
        if term.op == "maximum":
            return least(term.args[0])
        return step("least_size", *_extent(term.args[0]), term.args[0]) if term.op == "abs" else step("lowest", term)

    for one in in_order(checks)[0]:
        if one.op in _BOUNDS:
            bounds[one] = step(one.op, *map(largest_size, one.args))
    stricter: list[Term] = []
    for check in checks:
        assert isinstance(check, Step)
        assert check.op in ("<", "<=")
        stricter.append(step(check.op, largest(check.args[0]), least(check.args[1])))
    return stricter


def _extent(term: Term) -> tuple[Step, Step]:
    return step("lowest", term), step("highest", term)


# Each gives NaN, which fails its check, if the block holds one.
REDUCTIONS: dict[str, Callable[..., Any]] = {
    "lowest": np.minimum.reduce,
    "highest": np.maximum.reduce,
    "largest_size": lambda low, high: max(-low, high),
    "least_size": lambda low, high, values: abs(values).min() if low < 0 < high else max(low, -high),
}


def _in_place(value: Term, checks: Sequence[Term], names: list[str], arrays: int) -> tuple[Callable[..., Any], int]:
    """The function, which also takes `out` and its registers, and how many of those it needs."""
    order, uses = in_order([value, *checks])
    varying = {step("name", name) for name in names[:arrays]}
    functions = dict(REDUCTIONS)
    done: dict[Term, Term] = {}
    held: dict[Term, Step] = {}
    registers: list[Step] = []
    free: list[Step] = []
    for one in order:
        args = [done.get(arg, arg) for arg in one.args]
        for arg in one.args:
            uses[arg] -= 1
            if not uses[arg] and arg in held:
                free.append(held.pop(arg))
        if one.op not in REDUCTIONS and not varying.isdisjoint(one.args):
            varying.add(one)
        if one.op in ("lowest", "highest") and one.args[0] not in varying:
            done[one] = args[0]
            continue
        function = _ARITHMETIC.get(one.op) or on_arrays(one.op)
        if one not in varying or not isinstance(function, np.ufunc):
            done[one] = step(one.op, *args)
            continue
        if not free:
            registers.append(step("name", f"r{len(registers)}"))
            free.append(registers[-1])
        held[one] = free.pop()
        if function is np.multiply and args[0] is args[1]:
            function, args = np.square, args[:1]
        name = f"into{len(functions)}"
        functions[name] = function if function.nin == 1 or one.op in _ARITHMETIC else _by_keyword(function)
        done[one] = step(name, *args, held[one])
    out = held.get(value, step("name", "out"))  # the register that ends with the value is the result itself
    registers = [register for register in registers if register is not out]
    parameters = [*names, *(register.args[0] for register in (out, *registers))]
    outputs = [done.get(term, term) for term in (value, *checks)]
    return compiled(parameters, outputs, functions, inline=False), len(registers)


def _by_keyword(function: Any) -> Callable[..., Any]:
    """NumPy deprecates a positional `out` for maximum and minimum."""
    return lambda *args: function(*args[:-1], out=args[-1])
