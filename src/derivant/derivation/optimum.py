"""The page of a minimum or a maximum: gradient, stationary equations, solution, second-order condition."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.notation.build import block, equal, inverse, make
from derivant.notation.rewrite import substitute
from derivant.notation.tree import Expr, abbreviations
from derivant.proving.decide import decide
from derivant.tactics.moves import Move, Prose, listing, prose
from derivant.tactics.optimisation import gradient, presented, solve
from derivant.tactics.presenting import shortest


def optimise(derivation: Derivation, objective: Expr, variables: Sequence[Expr], kind: str) -> dict[str, Expr]:
    """`kind` is "minimum" or "maximum". Returns the abbreviations that name the solution, by variable."""
    gradients = {}
    for x in variables:
        *chain_rule, expanded = gradient(objective, x, derivation.context)
        derivation.start(make("diff", objective, x))
        derivation.follow(Move(line, prose("differentiate in {}", x)) for line in chain_rule)
        derivation.follow([Move(expanded, prose("expand") if chain_rule else prose("differentiate in {}", x))])
        gradients[x] = expanded
    solution, equations = _solution(derivation, objective, gradients)
    derivation.say(
        prose(
            "Setting {} to zero, and solving for {}, gives",
            ("the derivative" + "s" * (len(variables) > 1),),
            listing(variables),
        )
    )
    derivation.display(*solution.values())
    for k, equation in enumerate(equations):
        derivation.claim(
            equation,
            ""
            if k
            else "these satisfy the stationary equations"
            if len(equations) > 1
            else "this satisfies the stationary equation",
        )
        derivation.require_proof()
    for x in variables:  # the stationary equations above are for the reader; this is what makes the point stationary
        if decide(equal(substitute(gradients[x], solution), 0), derivation.context).status != "proved":
            raise NotDerivedError(f"the derivative in {x} was not shown to vanish at the solution", derivation)
    is_global = _second_order(derivation, gradients, solution, kind)
    value = substitute(objective, solution)
    names = [name for name in solution.values() if name.shape is None]
    least = shortest(value, presented(value, derivation.context, unfold=names))
    if least is not value:
        derivation.start(value).follow([Move(least, prose(f"the {kind} is"))])
    for x, name in solution.items():
        derivation.record(x, name)
    scope = "" if is_global else "local "
    derivation.record(kind, least).conclude(
        *(equal(name, name.args[0]) for name in solution.values()), lead=f"So the {scope}{kind} is at"
    )
    return solution


def _solution(
    derivation: Derivation, objective: Expr, gradients: dict[Expr, Expr]
) -> tuple[dict[str, Expr], list[Expr]]:
    context, found = derivation.context, list(solve(gradients, derivation.context, objective))
    solution: dict[str, Expr] = {}
    for solved in reversed(found):
        name = solved.variable.name
        solution[name] = derivation.let(
            derivation.names.variable(f"{name}_hat", f"{name}_opt").name, substitute(solved.value, solution, tidy=True)
        )
    for fact in context.facts:  # the point must lie where the variables are allowed to be
        if not fact.free.isdisjoint(solution):
            wanted = substitute(fact, solution)
            unit = (
                make("log", wanted.args[0] - wanted.args[1]) if fact.op == ">" else None
            )  # it may hold almost everywhere
            if decide(wanted if unit is None else equal(unit, unit), context).status != "proved":
                raise NotDerivedError(f"the stationary point was not shown to satisfy {fact}", derivation)
    return solution, [substitute(equal(solved.left, solved.right), solution) for solved in found]


def _second_order(derivation: Derivation, gradients: dict[Expr, Expr], solution: dict[str, Expr], kind: str) -> bool:
    """Show that the Hessian is definite, pivot by pivot. Returns whether it is so everywhere."""
    context, sign = derivation.context, 1 if kind == "minimum" else -1
    hessian = []
    for gradient_ in gradients.values():
        row = [
            make("diff", gradient_, x).T if gradient_.shape is None else make("diff", gradient_, x) for x in gradients
        ]
        hessian.append([presented(cell, context, *gradients) for cell in row])
        for cell, value in zip(row, hessian[-1], strict=True):
            if decide(equal(cell, value), context).status != "proved":
                raise NotDerivedError(f"the second derivative {cell} was not established", derivation)
    is_global = all(cell.free.isdisjoint(solution) for row in hessian for cell in row)
    if not is_global:
        moved = [[substitute(cell, solution) for cell in row] for row in hessian]
        hessian = [[_at_the_point(cell, derivation, solution) for cell in row] for row in moved]
        derivation.start(block(moved) if len(moved) > 1 else moved[0][0])
        derivation.follow(
            [
                Move(
                    block(hessian) if len(moved) > 1 else hessian[0][0],
                    prose("at that point the second derivatives are"),
                )
            ]
        )
    else:
        derivation.say(
            prose(
                "The second derivative is {} everywhere." if len(hessian) == 1 else "The Hessian is {} everywhere.",
                block(hessian) if len(hessian) > 1 else hessian[0][0],
            )
        )
    if all(cell.shape is None for row in hessian for cell in row):
        for k in range(1, len(hessian) + 1):  # Sylvester's criterion
            minor = make("det", block([row[:k] for row in hessian[:k]])) if k > 1 else hessian[0][0]
            value = presented(minor, context)
            reason = (
                prose("its leading minors have the signs of a definite matrix") if k == 1 and len(hessian) > 1 else ()
            )
            derivation.start(minor).follow([Move(value, reason)])
            _signed(derivation, ">" if sign**k > 0 else "<", reason if value is minor else (), kind)
        return is_global
    while hessian:
        pivot = hessian[0][0]
        if decide(make("spd", sign * pivot), derivation.context).status != "proved":
            derivation.start(pivot)
            _signed(derivation, ">" if sign > 0 else "<", (), kind)
        derivation.say(
            prose("{} is positive definite." if pivot.shape else "{} is positive.", presented(sign * pivot, context))
        )
        hessian = [
            [
                presented(cell - row[0] * inverse(pivot) * top, context)
                for top, cell in zip(hessian[0][1:], row[1:], strict=True)
            ]
            for row in hessian[1:]
        ]
    return is_global


def _at_the_point(cell: Expr, derivation: Derivation, solution: dict[str, Expr]) -> Expr:
    """The shortest of: with the names kept, written out, or as a multiple of a power of one name."""
    context, names = derivation.context, list(solution.values())
    plain = presented(cell, context, unfold=names)
    choices = [presented(cell, context), plain]
    for name in (name for name in names if name.shape is None and name.name in map(str, abbreviations(cell))):
        choices += [presented(cell * name**k, context, unfold=names) / name**k for k in (1, 2)]
    return shortest(*choices)


def _signed(derivation: Derivation, relation: str, reason: Prose, kind: str) -> None:
    """The last line is strictly of one sign, if need be but for a null set."""
    line = derivation.line
    if line.shape is None:
        logarithm = make("log", line if relation == ">" else -line)
        verdict = decide(equal(logarithm, logarithm), derivation.context)
        if verdict.status == "proved":
            if verdict.provisos and decide(make(relation, line, 0), derivation.context).status != "proved":
                derivation.say(prose("Almost surely {}, which we now assume.", listing(verdict.provisos))).assume(
                    *verdict.provisos
                )
            derivation.step(0, reason, relation).require_proof()
            return
    raise NotDerivedError(
        f"the stationary point was not shown to be a {kind}: the sign of {line} does not follow", derivation
    )
