"""Bound variables. The kernel makes its own, each of which carries its range as facts for as long as it exists."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING

from derivant.kernel.certificates import Range
from derivant.kernel.outcome import NONNEGATIVE, POSITIVE, within
from derivant.notation import INFINITE, INFINITY, MINUS_INFINITY, ONE, ZERO, Expr, ops
from derivant.notation.build import symbol
from derivant.notation.ops import fresh_name
from derivant.notation.rewrite import substitute

if TYPE_CHECKING:
    from derivant.kernel.normaliser import Normaliser

_MARK = "#"  # in the name of each variable made here; no reader yields such a name


def has_bound_variable(expr: Expr) -> bool:
    return any(_MARK in name for name in expr.free)


def without_marks(text: str) -> str:
    """A message or a name, with the kernel's variables called as the user called them."""
    return re.sub(rf"{_MARK}\d+", "", text)


class Ranges:
    def __init__(self, normaliser: Normaliser) -> None:
        self.normaliser = normaliser
        self.by_name: dict[str, Range] = {}  # outermost first
        self._by_limits: dict[Hashable, list[Range]] = {}

    def bind(self, binder: Expr, lower: Expr, upper: Expr, discrete: bool, name: str = "") -> Range:
        """A variable that is not free in `binder` and is known to lie between the limits.

        Equal ranges share their variables, so that sums which differ in the name of their index are equal.
        A range that may be empty gives no bounds: they would claim that it is not.
        """
        normaliser, old = self.normaliser, symbol(name) if name else binder.args[1]
        key = (discrete, old.shape, *(end if end in INFINITE else normaliser.scalar(end) for end in (lower, upper)))
        ranges = self._by_limits.setdefault(key, [])
        if found := next((over for over in ranges if over.variable.name not in binder.free), None):
            return found
        new = ops.Symbol(*old.args, data=f"{without_marks(old.name)}{_MARK}{len(self.by_name)}")
        ranges.append(over := Range(new, lower, upper, discrete))
        self.by_name[new.name] = over
        facts = [ops.IsInteger(new)] * discrete
        if new.shape and (lower, upper) == (ZERO, ONE):
            k = symbol(fresh_name("k", new.free))
            entry, span = ops.Entry(new, k), (k, ONE, new.rows)
            facts = [ops.Every(ops.Greater(entry, 0), *span), ops.Equal(ops.Sum(entry, *span), 1)]
        elif new.shape is None and self.is_nonempty(over):
            facts += [(ops.AtLeast if discrete else ops.Greater)(new, lower)] * (lower is not MINUS_INFINITY)
            facts += [(ops.AtMost if discrete else ops.Less)(new, upper)] * (upper is not INFINITY)
        for fact in facts:
            normaliser.facts.assume(fact)
            if isinstance(fact, ops.Equal):
                normaliser.forget_forms()
        return over

    def open(self, binder: Expr) -> tuple[Expr, Range]:
        """The body of a binder, in such a variable."""
        body, variable, lower, upper = binder.args
        over = self.bind(binder, lower, upper, discrete=not isinstance(binder, (ops.Integral, ops.Between)))
        return substitute(body, {variable.name: over.variable}), over

    def closed(self, op: str, body: Expr, over: Range) -> Expr:
        """The reverse: a binder whose variable has a plain name."""
        plain = symbol(fresh_name(without_marks(over.variable.name), body.free))
        return ops.operator(op)(substitute(body, {over.variable.name: plain}), plain, over.lower, over.upper)

    def is_own(self, over: Range) -> bool:
        """Whether `bind` made this range, and the kernel can integrate or sum over it."""
        return self.by_name.get(over.variable.name) == over and (over.discrete or self.is_nonempty(over))

    def is_nonempty(self, over: Range) -> bool:
        order = self.normaliser.integrals.order(over.lower, over.upper)
        return within(order, NONNEGATIVE if over.discrete else POSITIVE)
