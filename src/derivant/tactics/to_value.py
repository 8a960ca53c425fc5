"""The whole working of an integral or a sum, as a textbook sets it out, from the problem to its value."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import cast

from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, abbreviations, ops
from derivant.notation.context import Context
from derivant.notation.rewrite import transform
from derivant.search.certificates.proposer import workspace
from derivant.tactics.closing import in_standard_form
from derivant.tactics.collecting import Integrand
from derivant.tactics.factoring import written_out
from derivant.tactics.holding import Held, is_statistic
from derivant.tactics.moves import Move, Names, prose
from derivant.tactics.presenting import shortest, simplify, size
from derivant.tactics.recognition import recognise
from derivant.tactics.to_standard import Lines, fixed_names

SIMPLIFY = prose("simplify")


def integration(problem: ops.Binder, context: Context, names: Names) -> list[Move]:
    """For an Integral or Sum node with none inside it. The last line is the value; Unproved says why there is none."""
    whole, (body, variable, lower, upper) = problem, problem.args
    problem = type(problem)(written_out(body), variable, lower, upper)
    held = Held(problem, variable, chosen=partial(_is_kept_whole, problem))
    moves = [Move(problem, prose("write out the densities"))] * (problem is not whole)
    for move in _worked(cast(ops.Binder, held.expr), context, names):
        reason = tuple(held.released(part) if isinstance(part, Expr) else part for part in move.reason)
        moves.append(Move(held.released(move.right), reason))
    return moves


def _is_kept_whole(problem: ops.Binder, part: Expr) -> bool:
    """Statistics, and limits such as Max(a, b). But an integral over a matrix brings determinants of its own."""
    if isinstance(part, ops.Extreme) and part in (problem.lower, problem.upper):
        return True
    return part is not problem and is_statistic(part) and not (problem.variable.shape and part.has(ops.Det))


def _worked(problem: ops.Binder, context: Context, names: Names) -> list[Move]:
    fixed = fixed_names(problem)
    for folded in dict.fromkeys((fixed, frozenset[Expr]())):
        lines = Lines(workspace(context, folded), problem, names)
        try:
            value = lines.normaliser.scalar(problem)
            break
        except Unproved:
            if not folded:
                raise
    moves = []
    with suppress(Unproved):
        moves = list(lines.of())
    result = lines.closed(value)
    if not moves:
        is_constant = problem.variable.name not in problem.body.free
        return [
            Move(result, prose("nothing in it depends on {}", problem.variable) if is_constant else prose("evaluate"))
        ]
    if problem.variable.shape:
        result = shortest(_with_whole_matrices(moves[-1].right, context, fixed), result)
    is_done = size(moves[-1].right) <= size(result) and fixed.issuperset(abbreviations(moves[-1].right))
    is_done = is_done and isinstance(moves[-1].right, ops.Neg) <= isinstance(result, ops.Neg)
    if is_done and len(moves) == 1 and problem.variable.shape is None:  # it was a standard integral as it stood
        body, x, lower, upper = problem.args
        if law := recognise(body, x, problem.domain, context, fixed):
            total = type(problem)(ops.Density(x, law), x, lower, upper)
            reason = prose("up to a constant this is the density of {}; {}", law, moves[0].reason)
            return [Move(lines.front(result, total), reason), Move(result, prose("a density has total mass 1"))]
        moves = [*in_standard_form(lines), *moves]
    return moves if is_done else [*moves, Move(result, SIMPLIFY)]


def _with_whole_matrices(value: Expr, context: Context, fixed: frozenset[Expr]) -> Expr:
    """The value simplified, with the matrices that the page has named written out but not multiplied out."""
    named = set(abbreviations(value)) - fixed

    def opened(expr: Expr, names: set[ops.Let]) -> Expr:
        return transform(expr, lambda part: part.definition if isinstance(part, ops.Let) and part in names else part)

    matrices = {name for name in named if name.shape}
    return opened(simplify(opened(value, named - matrices), context, fixed | matrices), matrices)


def furthest(problem: ops.Binder, context: Context) -> Expr:
    """How far an integral with no closed form can be taken: its constant in front, and its kernel collected."""
    with suppress(Unproved):
        integrand = Integrand(workspace(context), problem, Names(problem))
        body, over = integrand.open(problem)
        if not over.variable.shape and (form := integrand.normaliser.scalar(body)):
            return integrand.collected(form, over)
    return problem
