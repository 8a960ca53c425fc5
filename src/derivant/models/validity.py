"""Each line of a model must make sense wherever the variables that it mentions may lie."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator

from derivant.errors import DomainError
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.entries import whole_of
from derivant.kernel.probability.network import Variable
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.context import Context
from derivant.notation.plates import write_plates
from derivant.proving.decide import almost_surely
from derivant.search.certificates.proposer import workspace
from derivant.tactics.presenting import present_fact


def check_prior(kernel: Expr, context: Context) -> None:
    if not almost_surely(ops.Greater(kernel, 0), context):
        raise DomainError(
            f"the prior density {kernel} may be negative or undefined: declare the range of its variables"
        )


def check_line(variable: Variable, declared: Context, variables: Iterable[Variable]) -> None:
    """Its indices are in range, and its law's parameters are valid."""
    law, right = variable.law, variable.law or variable.definition
    assert right is not None
    drawn = {other.name: other for other in variables}
    supports = (fact for other in drawn.values() if other is not variable for fact in other.support)
    context = declared.assuming(*(fact for fact in supports if variable.name not in fact.free))
    normaliser = workspace(context.about(right, variable.symbol))

    def holds(fact: Expr) -> bool:
        try:
            normaliser.require(variable.for_each(fact), "")
        except Unproved:
            return False
        return True

    for part, index, size in _indices(right):
        if not all(map(holds, ops.Integers(ONE, size).facts(index))):
            advice = _mending(index, size, variable, drawn)
            raise DomainError(f"in {part}, the index {index} must be a whole number from 1 to {size}: {advice}")
    for fact in law.family.constraints(variable.element, law.parameters) if law else ():
        if not holds(fact):
            wanted = present_fact(fact, context)
            if not fact.free:
                raise DomainError(f"{law} is a law only if {wanted}, which is false")
            raise DomainError(f"{law} is a law only if {wanted}, which may fail: declare what ensures it")


def _mending(index: Expr, size: Expr, variable: Variable, drawn: Container[str]) -> str:
    """What would keep an index in range."""
    root = whole_of(index)[0]
    plates = [plate for plate in variable.plates if plate[0].name in index.free]
    if not index.free:
        return f"it has only {size}"
    if not isinstance(root, ops.Symbol):
        return "declare what ensures it"
    if root.name in drawn:
        return f"the law of {root} allows other values"
    if plates and index is plates[0][0]:
        return f"its plate runs to {plates[0][2]}"
    return f"declare it, as in `{index} in 1..{size}{write_plates(plates, str)}`"


def _indices(formula: Expr) -> Iterator[tuple[Expr, Expr, Expr]]:
    """Each indexed part outside any sum, with an index and the size of its axis; the innermost first."""
    for part in walk(formula, enter=lambda part: not isinstance(part, ops.Binder)):
        root, indices = whole_of(part)
        sizes = (root.cols,) if root.rows is ONE and not root.plates and len(indices) == 1 else root.axes
        yield from ((part, index, size) for index, size in zip(indices, sizes, strict=False))
