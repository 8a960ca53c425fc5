"""The Fisher information: minus the expected Hessian of the log likelihood, or at a kink the variance of the score."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import combinations_with_replacement

from derivant.derivation import applying
from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.estimation.likelihood import Likelihood
from derivant.estimation.newton import require_smooth, write_curvatures, write_scores
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.logarithms import equated
from derivant.notation import Expr, build, ops, walk
from derivant.notation.draws import with_draw
from derivant.notation.rewrite import transform
from derivant.tactics.mean_field import averaged, on_one_bar, polished
from derivant.tactics.moves import Move, Prose, listing, prose


def information(likelihood: Likelihood, open_page: Callable[[Prose], Derivation]) -> Derivation:
    likelihood, parameters = likelihood.of_the_data_alone(), likelihood.parameters
    if likelihood.edges:
        raise NotDerivedError(
            f"the support of the data moves with a parameter ({likelihood.edges[0]}), so the model is not regular, "
            "and the variance of the score is not minus the expected Hessian"
        )
    page = open_page(prose("The Fisher information about {}", listing(parameters)))
    objective = likelihood.write(page).line
    has_kinks = any(
        isinstance(part, ops.Abs) and not part.free.isdisjoint(likelihood.names) for part in walk(objective)
    )
    require_smooth(transform(objective, _unbent), parameters, page.context, "the Fisher information")
    scores = write_scores(page, objective, parameters)
    problems: dict[tuple[int, int], Expr]
    if has_kinks:
        pairs = zip(parameters, scores, strict=True)
        named = enumerate(page.names.abbreviate(equated(score)[1], f"U_{x.name}") for x, score in pairs)
        problems = {
            (row, col): ops.Variance(u) if u is v else ops.Covariance(u, v)
            for (row, u), (col, v) in combinations_with_replacement(named, 2)
        }
    else:
        curvatures = write_curvatures(page, objective, scores, parameters)
        problems = {at: -ops.Expectation(equated(cell)[1]) for at, cell in curvatures.items()}
    for variable in likelihood.network.variables.values():
        if variable.name in likelihood.observed and variable.law is not None:
            page.context = with_draw(page.context, variable.name, variable.law, variable.plates)
    meaning = "the variance of the score" if has_kinks else "minus the expectation of the second derivative"
    page.say(f"The information is {meaning}, over the data.")
    cells = {
        at: _expected(page, problem, prose("for {}", listing({parameters[k]: 0 for k in at})))
        for at, problem in problems.items()
    }
    page.start(page.names.abbreviate(build.mirrored(problems), "J", "F"))
    page.step(build.mirrored(cells), "so the information is").require_proof()
    return page.record("information").conclude()


def _unbent(expr: Expr) -> Expr:
    return expr.argument if isinstance(expr, ops.Abs) else expr


def _expected(page: Derivation, problem: Expr, reason: Prose) -> Expr:
    match problem:
        case ops.Neg(ops.Expectation(cell)) if all(x.name not in cell.free for x in page.context.having(ops.IsRandom)):
            return -cell
    try:
        value = averaged(problem, page.context)
    except Unproved as failure:
        raise applying.explained(failure, page) from None
    short = on_one_bar(polished(value, page.context))
    page.start(problem).follow([Move(short if value.has(ops.Delta) else value, reason)])
    if value.has(ops.Vector) or not short.has(ops.Vector):  # a sum over the data reads better than a diagonal matrix
        with suppress(NotDerivedError):
            page.follow([Move(short, prose("simplify"))])
    return page.line
