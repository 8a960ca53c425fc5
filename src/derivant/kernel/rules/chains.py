"""What a chain of steps shows of its first formula."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from derivant.kernel.outcome import Unproved
from derivant.kernel.seal import inferred, sealed
from derivant.kernel.theorem import Theorem
from derivant.notation import ONE, Expr, ops
from derivant.notation.plates import for_all, opened_product


def assumed(statement: Expr) -> Theorem:
    """A statement follows from itself. This is how a label such as p(y) gets its meaning."""
    return sealed(statement, [statement], (), ())


def chained(steps: Sequence[Theorem]) -> Theorem:
    """Each step must begin with the very formula that the one before ended with."""
    return steps[0] if len(steps) == 1 else inferred(joined([step.statement for step in steps]), steps)


def joined(statements: Sequence[Expr]) -> Expr:
    """The statement that follows from these by transitivity. Raises Unproved if none does."""
    return reduce(_joined, statements)


def _joined(first: Expr, second: Expr) -> Expr:
    match first, second:
        case ops.Equal(a, b), ops.Relation(c) | ops.Proportional(c) | ops.Follows(c, _, ()) if b is c:
            return second.with_args([a, *second.args[1:]])
        case ops.Relation(a, b) | ops.Proportional(a, b), ops.Equal(c, d) if b is c:
            return first.with_args([a, d, *first.args[2:]])
        case ops.Order(a, b), ops.Order(c, d) if b is c and first.signs - {0} == second.signs - {0}:
            return ops.Relation.allowing(first.signs & second.signs)(a, d)
        case ops.Proportional(a, b, xs), ops.Proportional(c, d, ys) if b is c and set(xs) & set(ys):
            return ops.Proportional(a, d, *(x for x in xs if x in ys))
    raise Unproved(f"no single conclusion follows from {first} and {second}")


def with_parameters(density: Theorem, equations: Sequence[Theorem]) -> Theorem:
    """From `label == density`, and an equation that begins with each parameter, the same with their other sides."""
    match density.statement:
        case ops.Equal(label, ops.Density(at, law)) if all(isinstance(e.statement, ops.Equal) for e in equations):
            old, new = ([each.statement.args[side] for each in equations] for side in (0, 1))
            if old == list(law.parameters) and [part.shape for part in old] == [part.shape for part in new]:
                other = ops.Density(at, ops.Law(*new, data=law.family))
                return inferred(ops.Equal(label, other), [density, *equations])
    raise Unproved(f"these equations do not give the parameters in {density.statement}")


def as_law(theorem: Theorem) -> Theorem:
    """The label p(x | y) names the density of x given y. If it is a law's density, up to a constant, x has that law."""
    match theorem.statement:
        case ops.Equal(ops.Apply(_, [x], given), ops.Density(at, law)) if at is x:
            return inferred(ops.Follows(x, law, *given), [theorem])
        case ops.Proportional(ops.Apply(_, [x], given), ops.Density(at, law), varying) if at is x and x in varying:
            return inferred(ops.Follows(x, law, *given), [theorem])
        case ops.Equal(ops.Apply(_, [ops.Symbol() as x], given), ops.Product() as product):  # a law for each part
            each, plates = opened_product(product)
            indices, ranges = [plate[0] for plate in plates], [plate[1:] for plate in plates]
            is_whole = ranges == [(ONE, size) for size in x.axes[: len(plates)]] and len(set(indices)) == len(plates)
            is_whole &= not any(index.name in y.free for index in indices for y in (x, *given))
            is_own = is_whole and isinstance(each, ops.Density) and each.at is ops.indexed(x, *indices)
            if is_own and x.name not in each.args[1].free:
                return inferred(for_all(ops.Follows(*each.args, *given), plates), [theorem])
    return theorem
