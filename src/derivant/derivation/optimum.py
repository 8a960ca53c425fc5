"""The page of a minimum or a maximum: gradient, stationary equations, solution, second-order condition."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.notation.build import block, equal, inverse, make
from derivant.notation.rewrite import substitute, unfold
from derivant.notation.tree import Expr, abbreviations
from derivant.proving.decide import almost_surely, decide, prove_only
from derivant.tactics.holding import Held
from derivant.tactics.moves import Move, Prose, listing, prose
from derivant.tactics.optimisation import gradient, presented, solve
from derivant.tactics.presenting import present_fact, shortest, size


def optimise(
    derivation: Derivation, objective: Expr, variables: Sequence[Expr], kind: str, suffix: str = "hat"
) -> dict[str, Expr]:
    """`kind` is "minimum" or "maximum". Returns the abbreviations that name the solution, by variable."""
    gradients = {}
    for x in variables:
        *chain_rule, expanded = gradient(objective, x, derivation.context)
        expanded = derivation.names.used(expanded)
        derivation.start(make("diff", objective, x))
        derivation.follow(Move(line, prose("differentiate in {} under the expectation", x)) for line in chain_rule)
        derivation.follow([Move(expanded, prose("expand") if chain_rule else prose("differentiate in {}", x))])
        gradients[x] = expanded
    solution, equations = _solution(derivation, objective, gradients, suffix)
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
    lead = f"So the {'' if is_global else 'local '}{kind} is at"
    derivation.conclude(*(equal(name, name.args[0]) for name in solution.values()), lead=lead)
    value = substitute(objective, solution)
    if not any(x.shape for x in variables):
        worked = presented(value, derivation.context, unfold=list(solution.values()))
        if "Sum" not in worked.ops and size(worked) < size(unfold(value)):
            value = derivation.start(value).follow([Move(worked, prose("its value is"))]).line
    for variable, name in solution.items():
        derivation.record(variable, name)
    derivation.record(kind, value)
    return solution


def _solution(
    derivation: Derivation, objective: Expr, gradients: dict[Expr, Expr], suffix: str
) -> tuple[dict[str, Expr], list[Expr]]:
    context, used, solution = derivation.context, derivation.names.used, dict[str, Expr]()

    def named(x: Expr, value: Expr) -> Expr:
        if x.name not in solution:
            solution[x.name] = derivation.let(
                derivation.names.variable(f"{x.name}_{suffix}", f"{x.name}_opt").name, used(value)
            )
        return solution[x.name]

    found = list(solve(gradients, context, objective, named))
    for solved in reversed(found):
        named(solved.variable, substitute(solved.value, solution, tidy=True))
    for fact in context.facts:  # the point must lie where the variables are allowed to be
        if not fact.free.isdisjoint(solution) and not almost_surely(substitute(fact, solution), context):
            raise NotDerivedError(
                f"the stationary point was not shown to satisfy {fact}; assume {unfold(substitute(fact, solution))}",
                derivation,
            )
    equations = []
    for solved in found:
        held = Held(equal(gradients[solved.variable], 0), solved.variable)
        balanced = held.released(present_fact(held.expr, context, held.folded))
        equations.append(
            substitute(used(equal(solved.left, solved.right) if solved.variable.shape else balanced), solution)
        )
    return solution, equations


def _second_order(derivation: Derivation, gradients: dict[Expr, Expr], solution: dict[str, Expr], kind: str) -> bool:
    """Show that the Hessian is definite, pivot by pivot. Returns whether it is so everywhere."""
    context, sign = derivation.context, 1 if kind == "minimum" else -1
    hessian = []
    for gradient_ in gradients.values():
        row = [
            make("diff", gradient_, x).T if gradient_.shape is None else make("diff", gradient_, x) for x in gradients
        ]
        hessian.append(
            [derivation.names.used(presented(cell, context, x)) for cell, x in zip(row, gradients, strict=True)]
        )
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
                    prose(
                        "at that point the Hessian is" if len(moved) > 1 else "at that point the second derivative is"
                    ),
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
            prose(
                f"The pivot {{}} is {'positive' if sign > 0 else 'negative'}{' definite' * bool(pivot.shape)}.", pivot
            )
            if len(gradients) > 1
            else f"That is {'positive' if sign > 0 else 'negative'} definite."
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
    verdict = almost_surely(make(relation, line, 0), derivation.context) if line.shape is None else None
    if verdict is None:
        wanted = ("positive" if relation == ">" else "negative") + " definite" * bool(line.shape)
        hint = (
            " (a design needs `full rank X` and `n >= p`)" if line.shape else "; assume it if it is" * bool(line.free)
        )
        raise NotDerivedError(
            f"the stationary point may be no {kind}: {line} was not shown to be {wanted}{hint}", derivation
        )
    if not prove_only(make(relation, line, 0), derivation.context):
        derivation.say(prose("Almost surely {}, which we now assume.", listing(verdict.provisos))).assume(
            *verdict.provisos
        )
    derivation.step(0, reason, relation).require_proof()
