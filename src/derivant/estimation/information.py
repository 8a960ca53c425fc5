"""The Fisher information: minus the expected Hessian of the log likelihood."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.estimation.likelihood import Likelihood
from derivant.estimation.newton import require_smooth, stacked, write_derivatives
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, ops
from derivant.notation.draws import with_draw
from derivant.tactics.expecting import averaged, polished
from derivant.tactics.moves import Move, Prose, listing, prose


def information(likelihood: Likelihood, open_page: Callable[[Prose], Derivation]) -> Derivation:
    likelihood, parameters = likelihood.of_the_data_alone(), likelihood.parameters
    if likelihood.edges:
        raise NotDerivedError(
            f"the support of the data moves with a parameter ({likelihood.edges[0]}), so the model is not regular, "
            "and the variance of the score is not minus the expected Hessian"
        )
    page = open_page(prose("The Fisher information about {}", listing(parameters)))
    objective = likelihood.write(page)
    require_smooth(objective, parameters, page.context, "the Fisher information")
    _, hessian = write_derivatives(page, objective, parameters)
    for variable in likelihood.network.variables.values():
        if variable.name in likelihood.observed and variable.law is not None:
            page.context = with_draw(page.context, variable.name, variable.law, variable.plates)
    page.say("The information is minus the expectation of the second derivative, over the data.")
    cells: dict[tuple[int, int], Expr] = {}
    for row in range(len(parameters)):
        for col in range(row, len(parameters)):
            found = _expected(page, hessian[row][col], prose("for {}", listing({parameters[k]: 0 for k in (row, col)})))
            cells[col, row], cells[row, col] = found.T, found
    matrix = stacked([[cells[row, col] for col in range(len(hessian))] for row in range(len(hessian))])
    named = page.names.abbreviate(stacked([[-ops.Expectation(cell) for cell in row] for row in hessian]), "J", "F")
    page.start(named).step(matrix, "so the information is").require_proof()
    return page.record("information").conclude()


def _expected(page: Derivation, cell: Expr, reason: Prose) -> Expr:
    if all(subject.name not in cell.free for subject in page.context.having(ops.IsRandom)):
        return -cell
    problem = -ops.Expectation(cell)
    try:
        value = averaged(problem, page.context)
    except Unproved as failure:
        raise applying.explained(failure, page) from None
    page.start(problem).follow([Move(value, reason)])
    short = polished(value, page.context)
    if value.has(ops.Vector) or not short.has(ops.Vector):  # a sum over the data reads better than a diagonal matrix
        with suppress(NotDerivedError):
            page.follow([Move(short, prose("simplify"))])
    return page.line
