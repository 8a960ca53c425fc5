"""The M step: the maximum of the expected log joint density in one parameter after another."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.algorithms.derive.appendix import Appendix
from derivant.algorithms.derive.blocks import domain_of
from derivant.algorithms.scheme import Block, Update
from derivant.errors import NotDerivedError
from derivant.estimation.maximiser import maximise_in
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, ops
from derivant.notation.context import Context
from derivant.tactics.moves import prose


def maximised(
    appendix: Appendix, objective: Expr, parameters: Sequence[Expr], context: Context
) -> list[tuple[Block, Theorem]]:
    page, blocks = appendix.page, []
    # A variance is estimated about the new mean, so that the steps together reach the joint maximum.
    for parameter in sorted(parameters, key=lambda x: domain_of(x, context) not in (ops.REALS, ops.SIMPLEX)):
        page.section(prose("The M step for {}", parameter))
        page.context = context
        found = maximise_in(page, objective, parameter)
        if not found.is_global:
            raise NotDerivedError(
                f"the M step for {parameter} may give only a local maximum, which could lower Q", page
            )
        if isinstance(found.value.definition, ops.Vector):
            page.say("So the new values are").display(found.value)
        value, plates = found.value.definition, []
        while isinstance(value, ops.Vector):
            value, plates = value.body, [*plates, (value.variable, value.lower, value.upper)]
        update = Update(parameter, tuple(plates), value, equation=appendix.last_equation)
        blocks.append((Block((parameter,), (update,), is_estimate=True), found.theorem))
    return blocks
