"""What is true of any density, and of any integral: the rules that carry a proof past unknown functions."""

from __future__ import annotations

from dataclasses import replace

from derivant.documents.definitions import DENSITIES
from derivant.documents.guesses import Problem
from derivant.documents.latex.vocabulary import bare
from derivant.notation.build import make, symbol
from derivant.notation.rewrite import substitute, transform
from derivant.notation.tree import BINDERS, ONE, Expr, walk


def by_conditioning(problem: Problem) -> Problem | None:
    """Write p(a | b) as p(a, b)/p(b), with the arguments in one order. Bayes' rule and the chain rule follow."""

    def is_density(part: Expr) -> bool:
        return part.op == "apply" and bare(part.data[0]) in ("p", "P", "Pr") and part.data[1] > 0

    def joint(name: str, arguments: tuple[Expr, ...]) -> Expr:
        ordered = sorted(set(arguments), key=str)
        return make("apply", *ordered, data=(name, len(ordered)))

    def written_out(part: Expr) -> Expr:
        if not is_density(part):
            return part
        name, before = part.data
        given = part.args[before:]
        return make("div", joint(name, part.args), joint(name, given)) if given else joint(name, part.args)

    densities = [part for part in walk(*problem.sides) if is_density(part)]
    if len(densities) < 2 or all(part.data[1] == len(part.args) for part in densities):
        return None  # without a bar, p may be any function, and the order of its arguments matters
    left, right = (transform(side, written_out) for side in problem.sides)
    return replace(problem, left=left, right=right)


def by_positivity(problem: Problem) -> Problem | None:
    """A density, or an unknown function whose logarithm is taken, is the exponential of another unknown function."""
    logarithms = [part for part in walk(*problem.sides) if part.op == "log" and "apply" in part.ops]
    positive = {part.args[0] for part in logarithms if part.args[0].op == "apply"}
    positive |= {part for part in walk(*logarithms) if part.op == "apply" and bare(part.data[0]) in DENSITIES}

    def as_exponential(part: Expr) -> Expr:
        if part not in positive:
            return part
        return make("exp", make("apply", *part.args, data=(f"\\log {part.data[0]}", part.data[1])))

    left, right = (transform(side, as_exponential) for side in problem.sides)
    return replace(problem, left=left, right=right) if positive else None


def by_linearity(problem: Problem) -> Problem | None:
    """Write each integral as a sum over arbitrary points of its range.

    An equation that holds for all such sums uses nothing but linearity, so it holds wherever its integrals converge.
    """
    parts = list(walk(*problem.sides))
    integrals = [part for part in parts if part.op == "Integral"]
    bound = {part.args[1].name for part in parts if part.op in BINDERS}
    limits = [limit for part in integrals for limit in part.args[2:]]
    if not any("apply" in part.ops for part in integrals) or any(part.op in ("diff", "E") for part in parts):
        return None
    if any(limit.free & bound for limit in limits) or any(part.args[1].shape for part in integrals):
        return None
    ranges = list(dict.fromkeys(part.args[2:] for part in integrals))
    facts: list[Expr] = []

    def summed(part: Expr) -> Expr:
        if part.op != "Integral":
            return part
        body, variable, lower, upper = part.args
        number = ranges.index((lower, upper))
        points = symbol(f"\\mathrm{{points}}_{number}", symbol(f"\\mathrm{{size}}_{number}"))
        index = symbol(f"\\mathrm{{at}}_{variable.name}")
        point = make("entry", points, index)
        if lower.op == "number" and upper.op in ("number", "oo"):
            ends = [make(">", point, lower), *[make("<", point, upper)] * (upper.op == "number")]
            facts.extend(make("every", end, index, ONE, points.rows) for end in ends)
        return make("Sum", substitute(body, {variable.name: point}), index, ONE, points.rows)

    if any(upper.op == lower.op == "number" and upper.data[0] <= lower.data[0] for lower, upper in ranges):
        return None
    left, right = (transform(side, summed) for side in problem.sides)
    return replace(
        problem, left=left, right=right, context=problem.context.with_dimensions_of(left, right).assuming(*facts)
    )


# In the order in which they are applied, each with what a proof by it must say.
RULES = {
    "by the laws of probability": by_conditioning,
    "wherever its logarithms are defined": by_positivity,
    "by linearity, wherever its integrals converge": by_linearity,
}
