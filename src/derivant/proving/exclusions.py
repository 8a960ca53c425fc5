"""What a verdict leaves out without having been told to: poles, and dimensions that differ."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from derivant.notation import ONE, PI, Expr, ops, walk
from derivant.notation.context import Context
from derivant.notation.ops import rational

Follows = Callable[[Expr, Context], bool]


def poles(expr: Expr, context: Context, follows: Follows) -> list[Expr]:
    """The conditions that keep a formula off its poles, other than those that follow from the context."""
    found: list[Expr] = []
    for part in walk(expr, enter=lambda part: not isinstance(part, ops.Binder)):
        if isinstance(part, ops.Binder):
            found += _poles_inside(part, context, follows)
        elif part.free:
            needed = _conditions(part, lambda fact: follows(fact, context))
            found += [fact for fact in needed if fact.free and not follows(fact, context)]
    return list(dict.fromkeys(found))


def _poles_inside(binder: ops.Binder, context: Context, follows: Follows) -> Iterator[Expr]:
    body, variable, lower, upper = binder.args
    is_discrete = not isinstance(binder, (ops.Integral, ops.Between))
    inner = Context(context.named, tuple(fact for fact in context.facts if variable.name not in fact.free))
    if is_discrete:
        ends = (ops.AtLeast(variable, lower), ops.AtMost(variable, upper))
        inner = inner.assuming(ops.IsInteger(variable), *(end for end in ends if not end.has(ops.Infinity)))
    for end in (lower, upper):
        yield from poles(end, context, follows)
    for fact in poles(body, inner, follows):
        if variable.name not in fact.free:
            yield fact
        elif is_discrete:  # an integral, in contrast, is not changed by single points of its range
            yield ops.Every(fact, variable, lower, upper)


def _conditions(part: Expr, follows: Callable[[Expr], bool]) -> list[Expr]:
    """Those of one node, given that its arguments have values."""

    def regular(x: Expr) -> list[Expr]:
        """Γ(x) is finite."""
        positive = ops.Greater(x, 0)
        return [positive if follows(positive) or follows(ops.IsInteger(x)) else ops.Unequal(ops.Sin(PI * x), 0)]

    def nonzero(x: Expr) -> list[Expr]:
        return [ops.Unequal(ops.Det(x) if x.shape else x, 0)]

    args = part.args
    match part:
        case ops.Div() | ops.Inverse() | ops.Log():
            return nonzero(args[-1])
        case ops.Pow() if (rational(part.exponent) or 0) < 0 or (
            part.exponent.free and not follows(ops.AtLeast(part.exponent, 0))
        ):
            return nonzero(part.base)
        case ops.Tan():
            return nonzero(ops.Cos(part.argument))
        case ops.Gamma() | ops.LogGamma() | ops.Polygamma():
            return regular(args[-1])
        case ops.Beta():
            return [fact for x in (*args, ops.Add.tidy(*args)) for fact in regular(x)]
        case ops.Binomial() if follows(ops.IsInteger(part.k)) and follows(ops.AtLeast(part.k, 0)):
            return []
        case ops.Factorial(n) | ops.Binomial(n):
            return regular(n + 1)
        case ops.GammaInc() | ops.GammaIncC() | ops.BetaInc():
            return [ops.Greater(shape, 0) for shape in args[:-1]]
        case ops.Density():
            strict = (fact for fact in part.requirements if isinstance(fact, (ops.Less, ops.Greater)))
            return [ops.Unequal(*fact.args) for fact in strict]
        case ops.Slice(whole, [index]):
            return [ops.AtLeast(index, 1), ops.AtMost(index, whole.axes[0])]
        case ops.Entry():
            sizes = [size for size in (part.whole.rows, part.whole.cols) if size is not ONE or len(args) == 3]
            spans = zip(args[1:], sizes, strict=True)
            return [fact for index, size in spans for fact in (ops.AtLeast(index, 1), ops.AtMost(index, size))]
    return []


def forced_dimensions(provisos: Sequence[Expr], context: Context) -> list[Expr]:
    """The equations between dimensions that provisos imply: X.T*X and X*X.T are both invertible only if n == p."""
    determinants = (
        part for fact in provisos for part in walk(*fact.args[:1], enter=_is_product) if isinstance(part, ops.Det)
    )
    implied = [
        (matrix.rows, size)
        for matrix in (determinant.matrix for determinant in determinants)
        for size in _rank_bounds(matrix)
        if size is not matrix.rows
    ]
    if not implied:
        return []
    at_most = [*implied, *((ONE, small) for small, _ in implied)]
    for fact in context.facts:
        if isinstance(fact, (ops.AtMost, ops.AtLeast)):
            at_most.append((fact.left, fact.right) if isinstance(fact, ops.AtMost) else (fact.right, fact.left))
    forced = {frozenset(pair): ops.Equal(*pair) for pair in implied if pair[0] in _above(pair[1], at_most)}
    return list(forced.values())


def _is_product(expr: Expr) -> bool:
    return isinstance(expr, (ops.Mul, ops.Neg, ops.Let))


def _rank_bounds(matrix: Expr) -> list[Expr]:
    """The sizes that a matrix's rank cannot exceed: those of each of its factors."""
    parts = walk(
        matrix,
        enter=lambda part: bool(part.shape) and (_is_product(part) or isinstance(part, (ops.Transpose, ops.Div))),
    )
    return [size for part in parts for size in part.shape or ()] if matrix.shape else []


def _above(size: Expr, at_most: Sequence[tuple[Expr, Expr]]) -> set[Expr]:
    reached = {size}
    while new := {large for small, large in at_most if small in reached} - reached:
        reached |= new
    return reached
