"""What is true of any density, and of any integral: the rules that carry a proof past unknown functions."""

from __future__ import annotations

from dataclasses import replace

from derivant.documents.definitions import DENSITIES
from derivant.documents.guesses import Problem
from derivant.documents.latex.vocabulary import bare
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import symbol
from derivant.notation.rewrite import substitute, transform


def by_conditioning(problem: Problem) -> Problem | None:
    """Write p(a | b) as p(a, b)/p(b), with the arguments in one order. Bayes' rule and the chain rule follow."""

    def is_density(part: Expr) -> bool:
        return isinstance(part, ops.Apply) and bare(part.function) in ("p", "P", "Pr") and part.data[1] > 0

    def joint(name: str, arguments: tuple[Expr, ...]) -> Expr:
        ordered = sorted(set(arguments), key=str)
        return ops.Apply(*ordered, data=(name, len(ordered)))

    def written_out(part: Expr) -> Expr:
        if not is_density(part):
            return part
        name, before = part.data
        given = part.args[before:]
        return ops.Div(joint(name, part.args), joint(name, given)) if given else joint(name, part.args)

    densities = [part for part in walk(*problem.sides) if is_density(part)]
    if len(densities) < 2 or all(part.data[1] == len(part.args) for part in densities):
        return None  # without a bar, p may be any function, and the order of its arguments matters
    left, right = (transform(side, written_out) for side in problem.sides)
    return replace(problem, left=left, right=right)


def by_positivity(problem: Problem) -> Problem | None:
    """A density, or an unknown function whose logarithm is taken, is the exponential of another unknown function."""
    logarithms = [part for part in walk(*problem.sides) if isinstance(part, ops.Log) and part.has(ops.Apply)]
    positive = {part.argument for part in logarithms if isinstance(part.argument, ops.Apply)}
    positive |= {part for part in walk(*logarithms) if isinstance(part, ops.Apply) and bare(part.function) in DENSITIES}

    def as_exponential(part: Expr) -> Expr:
        if part not in positive:
            return part
        return ops.Exp(ops.Apply(*part.args, data=(f"\\log {part.function}", part.data[1])))

    left, right = (transform(side, as_exponential) for side in problem.sides)
    return replace(problem, left=left, right=right) if positive else None


def by_linearity(problem: Problem) -> Problem | None:
    """Write each integral as a sum over arbitrary points of its range.

    An equation that holds for all such sums uses nothing but linearity, so it holds wherever its integrals converge.
    """
    parts = list(walk(*problem.sides))
    integrals = [part for part in parts if isinstance(part, ops.Integral)]
    bound = {part.variable.name for part in parts if isinstance(part, ops.Binder)}
    limits = [limit for part in integrals for limit in part.args[2:]]
    if not any(part.has(ops.Apply) for part in integrals) or any(
        isinstance(part, (ops.Derivative, ops.Expectation)) for part in parts
    ):
        return None
    if any(limit.free & bound for limit in limits) or any(part.variable.shape for part in integrals):
        return None
    ranges = list(dict.fromkeys(part.args[2:] for part in integrals))
    facts: list[Expr] = []

    def summed(part: Expr) -> Expr:
        if not isinstance(part, ops.Integral):
            return part
        body, variable, lower, upper = part.args
        number = ranges.index((lower, upper))
        points = symbol(f"\\mathrm{{points}}_{number}", symbol(f"\\mathrm{{size}}_{number}"))
        index = symbol(f"\\mathrm{{at}}_{variable.name}")
        point = ops.Entry(points, index)
        if isinstance(lower, ops.Number) and isinstance(upper, (ops.Number, ops.Infinity)):
            ends = [ops.Greater(point, lower), *[ops.Less(point, upper)] * (isinstance(upper, ops.Number))]
            facts.extend(ops.Every(end, index, ONE, points.rows) for end in ends)
        return ops.Sum(substitute(body, {variable.name: point}), index, ONE, points.rows)

    if any(
        isinstance(upper, ops.Number) and isinstance(lower, ops.Number) and upper.value <= lower.value
        for lower, upper in ranges
    ):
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
