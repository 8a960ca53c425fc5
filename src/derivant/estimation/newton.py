"""An estimate with no closed form: the score equations, and Newton's step for them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import combinations_with_replacement

from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.estimation.slopes import slope
from derivant.kernel.probability.logarithms import equated
from derivant.kernel.rules.optima import second_derivative
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics.moves import Move, listing, prose


def write_newton(page: Derivation, objective: Expr, parameters: Sequence[Expr]) -> Derivation:
    page.say("No closed form was found for the maximum, so it is sought as a root of the score.")
    scores = write_scores(page, objective, parameters)
    cells = {at: equated(cell)[1] for at, cell in write_curvatures(page, objective, scores, parameters).items()}
    score = page.names.abbreviate(build.stacked([equated(each)[1] for each in scores]), "U", "g")
    hessian = page.names.abbreviate(build.mirrored(cells), "H", "J")
    point = build.stacked(parameters)
    stem = parameters[0].name if len(parameters) == 1 else "theta"
    step = point - (build.inverse(hessian) * score if hessian.shape else score / hessian)
    step = page.names.abbreviate(step, f"{stem}_new", f"{stem}_next")
    page.say("Write").display(score, hessian)
    page.say(prose("The score equation{} {}.", ("s are" if score.shape else " is",), ops.Equal(score, 0)))
    page.say(prose("Newton's method replaces {} by", listing(parameters))).display(step)
    if _is_concave(page, hessian, parameters):
        page.say(prose("As {} is negative semidefinite throughout, a root is a global maximum.", hessian))
    else:
        negative = "negative" + " definite" * bool(hessian.shape)
        page.say(prose(f"A root at which {{}} is {negative} is a local maximum, perhaps not the global one.", hessian))
    page.keep("score", score).keep("hessian", hessian)
    # The step is defined where the Hessian is invertible. Whether it is depends on the data, so the iteration checks.
    if defined := Prover(SEARCH, page.context).defined(step):
        page.keep("step", step, defined)
    for x in parameters:
        page.iterated[x.name] = partial(_iteration, page, objective, parameters, x)
    return page


def _is_concave(page: Derivation, hessian: Expr, parameters: Sequence[Expr]) -> bool:
    """Whether that is proved over all space, which holds every range."""
    facts = tuple(fact for fact in page.context.facts if all(x.name not in fact.free for x in parameters))
    if hessian.has(ops.Block):
        return False
    direction = build.symbol("any direction", hessian.rows)
    return Prover(SEARCH, Context((), facts)).follows(ops.AtMost(direction.T * hessian * direction, 0))


def _iteration(page: Derivation, objective: Expr, parameters: Sequence[Expr], x: Expr) -> object:
    from derivant.numeric.evaluator import Evaluator
    from derivant.numeric.newton import Newton

    height = Evaluator(objective, page.context, accepts=page.accepts)
    return Newton(height, page.evaluator("score"), page.evaluator("hessian"), parameters, x, page.context)


def require_smooth(objective: Expr, parameters: Sequence[Expr], context: Context, method: str) -> None:
    for x in parameters:
        ties = (fact for fact in context.facts if x.name in fact.free and isinstance(fact, ops.Equal))
        if len(x.axes) > 1 or any(ties):
            raise NotDerivedError(f"{method} takes only scalars and vectors that range freely, which {x} is not")
        for part in walk(objective, enter=lambda part: not isinstance(part, ops.Let)):
            if x.name in part.free and (part.has_steps or isinstance(part, ops.Abs | ops.Extreme)):
                raise NotDerivedError(f"{method} needs two derivatives in {x}, which {part} does not have")


def write_scores(page: Derivation, objective: Expr, parameters: Sequence[Expr]) -> list[Theorem]:
    named = page.names.abbreviate(objective, "ell", "L")
    moves = ((x, Move(slope(objective, [x], page.context), prose("differentiate in {}", x))) for x in parameters)
    return [page.establish(ops.Derivative(named, x), move) for x, move in moves]


def write_curvatures(
    page: Derivation, objective: Expr, scores: Sequence[Theorem], parameters: Sequence[Expr]
) -> dict[tuple[int, int], Theorem]:
    """The blocks of the Hessian, on and above its diagonal."""
    cells = {}
    for row, col in combinations_with_replacement(range(len(parameters)), 2):
        x, y = parameters[row], parameters[col]
        move = Move(slope(objective, [x, y], page.context), prose("differentiate again, in {}", y))
        cells[row, col] = page.establish(second_derivative(equated(scores[row])[1], y), move)
    return cells
