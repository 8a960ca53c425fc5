"""The page of a minimum or a maximum: gradient, stationary equations, solution, second-order condition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.kernel.rules import optima
from derivant.kernel.rules.optima import Candidate, second_derivative
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, abbreviations, ops
from derivant.notation.build import block, inverse
from derivant.notation.rewrite import substitute, unfold
from derivant.proving.decide import almost_surely, decide, prove_only, verdict_of
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics.holding import Held
from derivant.tactics.moves import Move, Prose, listing, prose
from derivant.tactics.presenting import present_fact, shortest, size
from derivant.tactics.stationary import gradient, presented, solve


class Found(NamedTuple):
    point: dict[str, Expr]  # the abbreviation that names each variable's value
    value: Expr
    theorem: Theorem

    @property
    def is_global(self) -> bool:
        return optima.LOCAL not in self.theorem.axioms

    def keep(self, derivation: Derivation, kind: str) -> None:
        """Make these the derivation's results. They need a range that is not empty: 0 < x < a needs a > 0."""
        bounds = [fact for fact in derivation.context.facts if not fact.free.isdisjoint(self.point)]
        needed = [substitute(fact, self.point) for fact in bounds if any(b.free - {*self.point} for b in bounds)]
        for name, quantity in (*self.point.items(), (kind, self.value)):
            derivation.keep(name, quantity, self.theorem, needed)


def optimise(
    derivation: Derivation, objective: Expr, variables: Sequence[Expr], kind: str, suffix: str = "hat"
) -> Found:
    """`kind` is "minimum" or "maximum". The lines are for the reader: the box rests on `optima.optimal` alone."""
    gradients = {}
    for x in variables:
        *chain_rule, expanded = gradient(objective, x, derivation.context)
        expanded = derivation.names.used(expanded)
        derivation.start(ops.Derivative(objective, x))
        derivation.follow(Move(line, prose("differentiate in {} under the expectation", x)) for line in chain_rule)
        derivation.follow([Move(expanded, prose("expand") if chain_rule else prose("differentiate in {}", x))])
        gradients[x] = expanded
    solution, equations = _solution(derivation, objective, gradients, suffix, kind)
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
    hessian = _hessian(derivation, gradients)
    _second_order(derivation, hessian, solution, kind)
    point, context = {x: solution[x.name] for x in variables}, derivation.context
    candidate = Candidate(objective, 1 if kind == "minimum" else -1, point, list(gradients.values()), hessian)
    try:
        optimum = optima.optimal(candidate, Prover(SEARCH, context), lambda expr: presented(expr, context))
    except NotDerivedError as error:
        raise NotDerivedError(str(error), derivation) from None
    if not (verdict := verdict_of(optimum, context.about(optimum.statement))):
        raise NotDerivedError(f"the stationary point may be no {kind}: {verdict.reason}", derivation)
    derivation.box([optimum], _lead(optimum.axioms[0], kind, len(variables)))
    value = start = substitute(objective, solution)
    if not any(x.shape for x in variables):
        worked = presented(value, derivation.context, unfold=list(solution.values()))
        if not worked.has(ops.Sum) and size(worked) < size(unfold(value)):
            value = derivation.start(value).follow([Move(worked, prose("its value is"))]).line
    evaluated = None if value is start else derivation.last_theorem
    return Found(solution, value, optima.optimal_value(optimum, evaluated))


def _lead(ground: str, kind: str, variables: int) -> str:
    if ground == optima.LOCAL:
        return f"So there is a local {kind}, not shown to be the global one, at"
    if ground == optima.CONVEXITY:
        return f"The objective is {'convex' if kind == 'minimum' else 'concave'} throughout, so the {kind} is at"
    subject = (
        "The derivative changes" if variables == 1 else "With the variables fixed in turn, each derivative changes"
    )
    return f"{subject} sign only there, so the {kind} is at"


def _solution(
    derivation: Derivation, objective: Expr, gradients: dict[Expr, Expr], suffix: str, kind: str
) -> tuple[dict[str, Expr], list[Expr]]:
    context, used, solution = derivation.context, derivation.names.used, dict[str, Expr]()

    def named(x: Expr, value: Expr) -> Expr:
        if x.name not in solution:
            solution[x.name] = derivation.let(
                derivation.names.variable(f"{x.name}_{suffix}", f"{x.name}_opt").name, used(value)
            )
        return solution[x.name]

    found = list(solve(gradients, context, objective, named, kind))
    for solved in reversed(found):
        named(solved.variable, substitute(solved.value, solution, tidy=True))
    for fact in context.facts:  # the point must lie where the variables are allowed to be
        if not fact.free.isdisjoint(solution) and not almost_surely(there := substitute(fact, solution), context):
            raise NotDerivedError(
                f"the stationary point was not shown to satisfy {fact}; assume {unfold(there)}", derivation
            )
    equations = []
    for solved in found:
        held = Held(ops.Equal(gradients[solved.variable], 0), solved.variable)
        balanced = held.released(present_fact(held.expr, context, held.folded))
        equations.append(
            substitute(used(ops.Equal(solved.left, solved.right) if solved.variable.shape else balanced), solution)
        )
    return solution, equations


def _hessian(derivation: Derivation, gradients: dict[Expr, Expr]) -> list[list[Expr]]:
    used, context = derivation.names.used, derivation.context
    return [
        [used(presented(second_derivative(slope, x), context, x)) for x in gradients] for slope in gradients.values()
    ]


def _second_order(derivation: Derivation, hessian: list[list[Expr]], solution: dict[str, Expr], kind: str) -> None:
    """The lines that show the Hessian to be definite at the point, pivot by pivot."""
    context, sign = derivation.context, 1 if kind == "minimum" else -1
    if not all(cell.free.isdisjoint(solution) for row in hessian for cell in row):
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
                "The second derivative is {}." if len(hessian) == 1 else "The Hessian is {}.",
                block(hessian) if len(hessian) > 1 else hessian[0][0],
            )
        )
    if all(cell.shape is None for row in hessian for cell in row):
        opening = prose("its leading minors have the signs of a definite matrix") if hessian[1:] else ()
        for k in range(1, len(hessian) + 1):  # Sylvester's criterion
            minor = ops.Det(block([row[:k] for row in hessian[:k]])) if k > 1 else hessian[0][0]
            value = presented(minor, context)
            if (ops.rational(sign * minor) or 0) > 0:  # a line such as 2 > 0 says nothing
                continue
            reason, opening = opening, ()
            derivation.start(minor).follow([Move(value, reason)])
            _signed(derivation, ">" if sign**k > 0 else "<", reason if value is minor else (), kind)
        return
    while hessian:
        pivot = hessian[0][0]
        if decide(ops.IsDefinite(sign * pivot), derivation.context).status != "proved":
            derivation.start(pivot)
            _signed(derivation, ">" if sign > 0 else "<", (), kind)
        derivation.say(
            prose(
                f"The pivot {{}} is {'positive' if sign > 0 else 'negative'}{' definite' * bool(pivot.shape)}.", pivot
            )
            if len(solution) > 1
            else f"That is {'positive' if sign > 0 else 'negative'} definite."
        )
        hessian = [
            [
                presented(cell - row[0] * inverse(pivot) * top, context)
                for top, cell in zip(hessian[0][1:], row[1:], strict=True)
            ]
            for row in hessian[1:]
        ]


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
    verdict = almost_surely(ops.operator(relation)(line, 0), derivation.context) if line.shape is None else None
    if verdict is None:
        wanted = ("positive" if relation == ">" else "negative") + " definite" * bool(line.shape)
        hint = (
            " (a design needs `full rank X` and `n >= p`)" if line.shape else "; assume it if it is" * bool(line.free)
        )
        raise NotDerivedError(
            f"the stationary point may be no {kind}: {line} was not shown to be {wanted}{hint}", derivation
        )
    if not prove_only(ops.operator(relation)(line, 0), derivation.context):
        derivation.assume(*verdict.provisos)
    derivation.step(0, reason, relation).require_proof()
