"""What a verdict leaves out without having been told to: poles, and dimensions that differ."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from derivant.notation.build import make, rational
from derivant.notation.context import Context
from derivant.notation.rewrite import density_requirements
from derivant.notation.tree import BINDERS, ONE, PI, Expr, walk

Follows = Callable[[Expr, Context], bool]


def poles(expr: Expr, context: Context, follows: Follows) -> list[Expr]:
    """The conditions that keep a formula off its poles, other than those that follow from the context."""
    found: list[Expr] = []
    for part in walk(expr, enter=lambda part: part.op not in BINDERS):
        if part.op in BINDERS:
            found += _poles_inside(part, context, follows)
        elif part.free:
            needed = _conditions(part, lambda fact: follows(fact, context))
            found += [fact for fact in needed if fact.free and not follows(fact, context)]
    return list(dict.fromkeys(found))


def _poles_inside(binder: Expr, context: Context, follows: Follows) -> Iterator[Expr]:
    body, variable, lower, upper = binder.args
    is_discrete = binder.op not in ("Integral", "between")
    inner = Context(context.named, tuple(fact for fact in context.facts if variable.name not in fact.free))
    if is_discrete:
        ends = (make(">=", variable, lower), make("<=", variable, upper))
        inner = inner.assuming(make("integer", variable), *(end for end in ends if "oo" not in end.ops))
    for end in (lower, upper):
        yield from poles(end, context, follows)
    for fact in poles(body, inner, follows):
        if variable.name not in fact.free:
            yield fact
        elif is_discrete:  # an integral, in contrast, is not changed by single points of its range
            yield make("every", fact, variable, lower, upper)


def _conditions(part: Expr, follows: Callable[[Expr], bool]) -> list[Expr]:
    """Those of one node, given that its arguments have values."""

    def regular(x: Expr) -> list[Expr]:
        """Γ(x) is finite."""
        positive = make(">", x, 0)
        return [positive if follows(positive) or follows(make("integer", x)) else make("!=", make("sin", PI * x), 0)]

    def nonzero(x: Expr) -> list[Expr]:
        return [make("!=", make("det", x) if x.shape else x, 0)]

    args = part.args
    match part.op:
        case "div" | "inv" | "log":
            return nonzero(args[-1])
        case "pow" if (rational(args[1]) or 0) < 0 or (args[1].free and not follows(make(">=", args[1], 0))):
            return nonzero(args[0])
        case "tan":
            return nonzero(make("cos", args[0]))
        case "gamma" | "loggamma" | "polygamma":
            return regular(args[-1])
        case "beta":
            return [*regular(args[0]), *regular(args[1]), *regular(args[0] + args[1])]
        case "binomial" if follows(make("integer", args[1])) and follows(make(">=", args[1], 0)):
            return []
        case "factorial" | "binomial":
            return regular(args[0] + 1)
        case "gammainc" | "gammaincc" | "betainc":
            return [make(">", shape, 0) for shape in args[:-1]]
        case "density":
            strict = (fact for fact in density_requirements(part) if fact.op in ("<", ">"))
            return [make("!=", *fact.args) for fact in strict]
        case "entry":
            sizes = [size for size in (args[0].rows, args[0].cols) if size is not ONE or len(args) == 3]
            spans = zip(args[1:], sizes, strict=True)
            return [fact for index, size in spans for fact in (make(">=", index, 1), make("<=", index, size))]
    return []


def forced_dimensions(provisos: Sequence[Expr], context: Context) -> list[Expr]:
    """The equations between dimensions that provisos imply: X.T*X and X*X.T are both invertible only if n == p."""
    determinants = (part for fact in provisos for part in walk(fact.args[0], enter=_is_product) if part.op == "det")
    implied = [
        (matrix.rows, size)
        for matrix in (determinant.args[0] for determinant in determinants)
        for size in _rank_bounds(matrix)
        if size is not matrix.rows
    ]
    if not implied:
        return []
    at_most = [*implied, *((ONE, small) for small, _ in implied)]
    for fact in context.facts:
        if fact.op in ("<=", ">="):
            at_most.append((fact.args[fact.op == ">="], fact.args[fact.op == "<="]))
    forced = {frozenset(pair): make("==", *pair) for pair in implied if pair[0] in _above(pair[1], at_most)}
    return list(forced.values())


def _is_product(expr: Expr) -> bool:
    return expr.op in ("mul", "neg", "let")


def _rank_bounds(matrix: Expr) -> list[Expr]:
    """The sizes that a matrix's rank cannot exceed: those of each of its factors."""
    parts = walk(matrix, enter=lambda part: bool(part.shape) and (_is_product(part) or part.op in ("T", "div")))
    return [size for part in parts for size in part.shape or ()] if matrix.shape else []


def _above(size: Expr, at_most: Sequence[tuple[Expr, Expr]]) -> set[Expr]:
    reached = {size}
    while new := {large for small, large in at_most if small in reached} - reached:
        reached |= new
    return reached
