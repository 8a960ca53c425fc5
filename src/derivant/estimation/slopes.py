"""Gradients and Hessians of a sum over data, in a textbook's form: by the chain rule through each linear predictor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derivant.estimation.terms import softplus_of, total
from derivant.notation import ZERO, Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import replace, substitute
from derivant.tactics.factoring import Product
from derivant.tactics.presenting import ordered_sum, scaled
from derivant.tactics.stationary import presented


def slope(expr: Expr, variables: Sequence[Expr], context: Context) -> Expr:
    """The derivative in one variable, or the second derivative in two, whose rows go with the first."""
    zero = ops.Zero(variables[0].rows, variables[-1].rows if variables[1:] else variables[0].cols)
    plated: dict[tuple[Expr, ...], list[Expr]] = {}
    for term in map(_under_its_sum, ops.terms_of(expr)):
        if all(x.name in term.free for x in variables):
            plated.setdefault(term.args[1:] if isinstance(term, ops.Sum) else (), []).append(term)
    parts = []
    for plate, terms in plated.items():
        if not plate:
            parts.append(_of_term(build.plus(*terms), variables, context))
            continue
        index, first, last = plate
        body = build.plus(*(term.body for term in terms if isinstance(term, ops.Sum)))
        inside = slope(body, variables, context.assuming(*ops.Integers(first, last).facts(index)))
        parts += [_summed(part, index, first, last) for part in ops.terms_of(inside) if not ops.is_zero(part)]
    parts = [term for part in parts for term in ops.terms_of(part) if not ops.is_zero(term)]
    return ordered_sum(parts) if parts else zero


def _under_its_sum(term: Expr) -> Expr:
    """c*Sum(f) as Sum(c*f)."""
    sums, rest = Product.of(term, distribute=False).partition(lambda part: isinstance(part, ops.Sum))
    whole, factor = sums.tree(), rest.tree()
    is_one = isinstance(whole, ops.Sum) and whole.variable.name not in factor.free
    return whole.with_body(factor * whole.body) if isinstance(whole, ops.Sum) and is_one else term


def _summed(part: Expr, index: Expr, first: Expr, last: Expr) -> Expr:
    if isinstance(part, ops.Neg):
        return -_summed(part.operand, index, first, last)
    return total(part, [(index, first, last)])


def _of_term(expr: Expr, variables: Sequence[Expr], context: Context) -> Expr:
    """f(a'x) has the gradient f'(a'x) a."""
    directions = [_predictor(expr, x) for x in variables]
    if not any(x.shape for x in variables) or None in directions:
        if not any(x.shape for x in variables):
            return in_scalars(expr, variables, context)
        for k, x in enumerate(variables):
            turned = k and not expr.shape
            expr = presented(ops.Derivative(expr, x).T if turned else ops.Derivative(expr, x), context, x, like=expr)
        return expr
    pairs = [pair for pair in directions if pair]
    standing = {part: build.symbol(f"predictor {k}") for k, (part, _) in enumerate(pairs) if part.args}
    meanings = {name.name: part for part, name in standing.items()}
    inner = context.assuming(*(replace(fact, standing) for fact in context.facts if isinstance(fact, ops.Relation)))
    factor = in_scalars(replace(expr, standing), [standing.get(part, part) for part, _ in pairs], inner)
    if factor is ZERO:
        return ZERO
    return scaled(substitute(factor, meanings), build.times(pairs[0][1], *(a.T for _, a in pairs[1:])))


def in_scalars(expr: Expr, variables: Sequence[Expr], context: Context) -> Expr:
    """A sigmoid or a Phi keeps its name: it stands as a symbol s, through which the chain rule is applied."""

    def parts() -> Iterator[Expr]:
        return walk(expr, enter=lambda part: not isinstance(part, ops.Binder | ops.Let))

    expr = replace(expr, {p: -ops.Log(1 - ops.Sigmoid(u)) for p in parts() if (u := softplus_of(p)) is not None})
    links = (part for part in parts() if isinstance(part, ops.Sigmoid | ops.NormalCdf))
    calls = {build.symbol(f"call {k}"): link for k, link in enumerate(links)}
    slopes = {s: s * (1 - s) if isinstance(c, ops.Sigmoid) else ops.NormalPdf(c.argument) for s, c in calls.items()}
    context = context.assuming(*(fact for s in calls for fact in (ops.Greater(s, 0), ops.Less(s, 1))))
    expr = replace(expr, {call: s for s, call in calls.items()})
    for x in variables:
        through = (ops.Derivative(expr, s) * slopes[s] * ops.Derivative(c.argument, x) for s, c in calls.items())
        expr = presented(build.plus(ops.Derivative(expr, x), *through), context, x, like=expr)
    return replace(expr, dict(calls))


def _predictor(expr: Expr, x: Expr) -> tuple[Expr, Expr] | None:
    """The one scalar a'x through which a formula depends on a vector x, and a. A scalar x is its own."""
    if not x.shape:
        return x, build.number(1)
    if any(isinstance(part, ops.Binder) and x.name in part.free for part in walk(expr)):
        return None
    parts = walk(expr, enter=lambda part: x.name in part.free and not _touches(part, x))
    match [part for part in parts if _touches(part, x)]:
        case [ops.Mul([*row, last]) as part] if last is x and x.name not in (a := build.times(*row).T).free:
            return part, a
        case [ops.Mul([first, *column]) as part] if first is x.T and x.name not in (a := build.times(*column)).free:
            return part, a
        case [ops.Entry(ops.Mul([matrix, last]), [i]) as part] if last is x and x.name not in matrix.free:
            return (part, ops.Slice(matrix, i)) if matrix.shape else None
    return None


def _touches(part: Expr, x: Expr) -> bool:
    """Whether this is a scalar that is made directly of a vector or a matrix that involves x."""
    return not part.shape and any(arg.shape and x.name in arg.free for arg in part.args)
