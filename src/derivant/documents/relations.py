"""Each relation as questions for the prover: equalities and inequalities, ∝ and ≈."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from derivant.documents.claims import Claim
from derivant.documents.guesses import Problem
from derivant.errors import DerivantError, ShapeError
from derivant.notation.build import factors_of, make, rational, terms_of
from derivant.notation.tree import Expr, symbols, walk
from derivant.proving.decide import decide, decide_proportional
from derivant.proving.verdict import Verdict


def decide_relation(claim: Claim, problem: Problem) -> Verdict:
    try:
        if claim.relation == "propto":
            return _proportional(problem, claim.varying, claim.label)
        if claim.relation == "approx":
            return _approximate(problem)
        return decide(make(claim.relation, *problem.sides), problem.context)
    except ShapeError as error:
        return Verdict("undecided" if "apply" in problem.left.ops | problem.right.ops else "refuted", str(error))
    except DerivantError as error:
        return Verdict("undecided", str(error))


def _proportional(problem: Problem, varying: Sequence[Expr], label: Expr | None) -> Verdict:
    """The variables are those declared, or those that a label such as p(θ | y) names, or those that fit."""
    present = {part.name: part for part in symbols(*problem.sides)}

    def in_(names: Sequence[Expr]) -> Verdict:
        variables = [present[name] for name in dict.fromkeys(_variable_names(names)) if name in present]
        if not variables:
            return Verdict("undecided", "neither side has the variables of this proportion")
        verdict = decide_proportional(*problem.sides, variables, problem.context)
        about = f"as functions of {', '.join(map(str, variables))}"
        return replace(verdict, reason=", ".join(filter(None, (verdict.reason, about))))

    if varying:
        return in_(varying)
    if label is not None and label.op in ("apply", "density"):
        before = label.data[1] if label.op == "apply" else 1
        verdict, others = in_(label.args[:before]), label.args[before:]
        is_likelihood = others and set(_variable_names(others)) & problem.right.free
        if (
            verdict.accepted
            or not is_likelihood
            or (label.op == "apply" and _covers(label.args[:before], problem.right))
        ):
            return verdict if verdict.accepted or not (other := in_(others)).accepted else other
    each = {
        part: in_([part])
        for part in symbols(problem.right)
        if not any(part in (one.shape or ()) for one in present.values())
    }
    fitting = [part for part, verdict in each.items() if verdict.accepted]
    if fitting and _covers(fitting, problem.right):
        return in_(fitting)
    if fitting:
        names = ", ".join(map(str, fitting))
        return Verdict("undecided", f"holds if only {names} may vary: add `derivant: varying {names}`")
    open_ = [verdict for verdict in each.values() if verdict.status != "refuted"]
    return (open_ or list(each.values()) or [in_(symbols(problem.left))])[0]


def _variable_names(parts: Sequence[Expr]) -> list[str]:
    """The names of variables, without the dimensions of those that are vectors."""
    found = walk(*parts, enter=lambda part: part.op != "symbol")
    return [part.name for part in found if part.op == "symbol"]


def _covers(variables: Sequence[Expr], kernel: Expr) -> bool:
    """Whether each factor of a kernel has one of these variables, so that a slip in any would show."""
    names = set(_variable_names(variables))
    factors = [
        term for factor in factors_of(kernel) for term in (terms_of(factor.args[0]) if factor.op == "exp" else [factor])
    ]
    return all(not factor.free or factor.free & names for factor in factors)


def _approximate(problem: Problem) -> Verdict:
    """A numeral stands for the values that round to it."""
    exact = decide(make("==", *problem.sides), problem.context)
    value, numeral = problem.sides if last_place(problem.right) else problem.sides[::-1]
    unit = last_place(numeral)
    if exact.accepted:
        return exact
    if (
        not unit
        or value.shape
        or any(
            part.op == "symbol" and part.name in value.free for part in walk(value, enter=lambda part: part.op != "let")
        )
    ):
        return Verdict("undecided", "an approximation is checked only between a value and a rounded numeral")

    def within(gap: Expr | Fraction) -> Verdict:
        return decide(make("<=", make("Abs", make("add", value, make("neg", numeral))), gap), problem.context)

    if (verdict := within(unit / 2)).status != "refuted":
        return verdict
    if within(unit).accepted and decide(make(">", make("Abs", value), make("Abs", numeral)), problem.context).accepted:
        return Verdict("undecided", f"{numeral} is cut off, not rounded")
    if any(part.op == "number" and part.data[1] for part in walk(value)):
        if within(make("Abs", numeral) / 50 + unit).accepted:
            return Verdict("undecided", f"it does not round to {numeral}, but its own numerals may be rounded")
    return replace(exact, reason=f"the value does not round to {numeral}") if exact.status == "refuted" else verdict


def last_place(numeral: Expr) -> Fraction | None:
    """The unit of the last digit of 3.14, 1200, 5% or 1.2 \\times 10^{-3}; None for anything else."""
    if numeral.op == "neg":
        return last_place(numeral.args[0])
    if numeral.op == "number":
        digits = numeral.data[1] or str(numeral.data[0])
        whole, point, decimals = digits.partition(".")
        return (
            Fraction(1, 10 ** len(decimals)) if point else Fraction(10 ** (len(whole) - len(whole.rstrip("0") or "0")))
        )
    scale = _scale(numeral)
    unit = last_place(numeral.args[0]) if scale else None
    return unit * scale if unit and scale else None


def _scale(numeral: Expr) -> Fraction | None:
    if numeral.op == "div" and rational(numeral.args[1]) == 100:
        return Fraction(1, 100)
    power = numeral.args[-1] if numeral.op == "mul" and len(numeral.args) == 2 else numeral
    exponent = (
        rational(power.args[1])
        if power is not numeral and power.op == "pow" and rational(power.args[0]) == 10
        else None
    )
    return (
        Fraction(10) ** int(exponent)
        if exponent is not None and exponent.denominator == 1 and abs(exponent) < 1000
        else None
    )
