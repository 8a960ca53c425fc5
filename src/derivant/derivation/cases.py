"""A value that depends on a condition on the constants: the page assumes it, or takes the cases in turn."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, ops
from derivant.tactics.cases import mirrored, open_condition
from derivant.tactics.moves import Move, prose

MOST_DETOURS = 2  # one within another
Work = Callable[[], object]  # ends the page in a chain to the value, or raises NotDerivedError


def with_detours(page: Derivation, direct: Work, detours: Callable[[], Iterator[Work]]) -> None:
    """The direct way, or else the first detour that arrives. Failing all, the direct way's reason is given."""
    try:
        with page.attempt():
            direct()
    except NotDerivedError:
        for detour in detours():
            with suppress(NotDerivedError), page.attempt():
                detour()
                return
        raise


def under_a_condition(page: Derivation, problem: Expr, again: Work) -> Iterator[Work]:
    def assuming(fact: Expr) -> None:
        page.assume(fact)
        again()

    match open_condition(problem, page.context):
        case ops.Unequal() as fact:
            yield partial(assuming, fact)
        case ops.Order() as order:
            yield partial(_by_cases, page, problem, order, again)


def _by_cases(page: Derivation, problem: Expr, order: ops.Order, again: Work) -> None:
    def value_if(case: Expr) -> Expr:
        with page.supposing(case):
            again()
        return page.line

    first = value_if(order)
    with suppress(NotDerivedError, Unproved), page.attempt():
        whole = mirrored(order, first, page.context)
        page.start(problem).follow([Move(whole, prose("the other case is the mirror image of this one"))])
        return
    second = value_if(type(order)(order.right, order.left).mirrored())
    whole = ops.Indicator(order) * first + ops.Indicator(order.negated()) * second
    page.start(problem).follow([Move(whole, prose("put the cases together"))])
