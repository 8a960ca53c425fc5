"""The M step: the maximum of the expected log joint density in one parameter after another."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.algorithms.derive.appendix import Appendix
from derivant.algorithms.derive.blocks import domain_of
from derivant.algorithms.scheme import Block, Update
from derivant.estimation.maximiser import maximise_in
from derivant.notation import Expr, ops
from derivant.notation.context import Context
from derivant.tactics.moves import prose


def maximised(appendix: Appendix, objective: Expr, parameters: Sequence[Expr], context: Context) -> list[Block]:
    page, blocks = appendix.page, []
    # A variance is estimated about the new mean, so that the steps together reach the joint maximum.
    for parameter in sorted(parameters, key=lambda x: domain_of(x, context) not in (ops.REALS, ops.SIMPLEX)):
        page.section(prose("The M step for {}", parameter))
        page.context = context
        found = maximise_in(page, objective, parameter)
        page.box([found.theorem])
        value, plates = found.value.definition, []
        while isinstance(value, ops.Vector):
            value, plates = value.body, [*plates, (value.variable, value.lower, value.upper)]
        blocks.append(Block((parameter,), (Update(parameter, tuple(plates), value),), is_estimate=True))
    return blocks
