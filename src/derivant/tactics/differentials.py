"""Derivatives by differentials: the rules that a formula calls on, and the gradient read off its differential."""

from __future__ import annotations

from contextlib import suppress

from derivant.errors import DerivantError
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import replace
from derivant.search.certificates.proposer import workspace
from derivant.tactics.entrywise import without_entries
from derivant.tactics.factoring import summed
from derivant.tactics.mean_field import polished
from derivant.tactics.moves import Prose, listing, prose
from derivant.tactics.presenting import Presenter, scaled, shortest

_CALLS = (ops.Slice, ops.Function, ops.ByEntries)
_CALLS = (ops.Slice, ops.Function, ops.ByEntries)
_LINEAR = (ops.Symbol, ops.Let, ops.Add, ops.Neg, ops.Transpose, ops.Trace, ops.Sum, ops.Indexed, ops.Block, ops.Diag)


def rules_used(body: Expr, variable: Expr) -> Prose:
    """Each rule that is not linearity, as its operator declares it, for an operand u or U."""
    rules: dict[Prose, None] = {}
    for part in walk(body, enter=lambda part: variable.name in part.free):
        moving = [arg for arg in part.args if variable.name in arg.free]
        if not moving or isinstance(part, _LINEAR) or (isinstance(part, ops.Div) and moving == [part.top]):
            continue
        if isinstance(part, (ops.Mul, ops.Div)):
            is_product = isinstance(part, ops.Mul)
            rules |= {("the product rule" if is_product else "the quotient rule",): None} if moving[is_product:] else {}
        elif len(moving) == 1 and not isinstance(part, ops.Binder):
            name = ops.fresh_name("U" if len(moving[0].axes) == 2 else "u", body.free, "v", "V")
            u, du = (build.symbol(each, *moving[0].shape or ()) for each in (name, f"d{name}"))
            with suppress(DerivantError):
                generic = part.with_args([u if arg is moving[0] else arg for arg in part.args])
                rules[prose("{} has the differential {}", generic, ops.differential(generic, u, du))] = None
    named, stated = ([rule for rule in rules if (len(rule) == 1) is wanted] for wanted in (True, False))
    lead = prose("use {}", listing(named)) if named else prose("go term by term")
    return prose("{}; {}", lead, listing(stated, comma=len(stated) > 1)) if stated else lead


def slope(body: Expr, variable: Expr, context: Context) -> Expr:
    """The derivative, with sums kept and functions such as the sigmoid left by name."""
    if variable.shape is None or (body.shape and not body.is_vector):
        return _worked(ops.derivative(body, variable), context)
    direction = build.symbol(ops.fresh_name("the change", body.free), variable.rows, variable.cols)
    return without_entries(_coefficient(ops.differential(body, variable, direction), direction, context))


def _coefficient(change: Expr, direction: Expr, context: Context) -> Expr:
    """The derivative in the direction of a formula that is linear in it."""
    whole = ops.Derivative(change, direction)
    match change:
        case ops.Add(terms) if change.has(ops.Sum):
            return build.plus(*(_coefficient(term, direction, context) for term in terms))
        case ops.Neg(operand):
            return -_coefficient(operand, direction, context)
        case ops.Div(top, bottom) if top.has(ops.Sum):
            return scaled(1 / bottom, _coefficient(top, direction, context))
        case ops.Mul(factors) if change.is_of_scalars and change.has(ops.Sum):
            [moving] = [factor for factor in factors if direction.name in factor.free]
            fixed = polished(build.times(*(factor for factor in factors if factor is not moving)), context)
            return scaled(fixed, _coefficient(moving, direction, context))
        case ops.Sum(term, index) if not _has_entries(term, direction):
            return change.with_body(_coefficient(term, direction, context.assuming(*change.domain.facts(index))))
    return _worked(whole, context, direction) if direction.name in change.free else ops.Zero(whole.rows, whole.cols)


def _has_entries(expr: Expr, whole: Expr) -> bool:
    return any(isinstance(part, ops.Indexed) and part.whole is whole for part in walk(expr))


def _worked(expr: Expr, context: Context, direction: Expr | None = None) -> Expr:
    """The shortest of its normal form, and of those in which calls, and then differences too, are held whole."""
    if isinstance(expr, ops.Sum) and direction is None and not expr.shape:
        inside = context.assuming(*expr.domain.facts(expr.variable))
        return summed(_worked(expr.body, inside), (expr.variable, expr.lower, expr.upper))
    calls = [part for part in walk(expr) if isinstance(part, ops.Sigmoid) and not part.shape]
    expr = replace(expr, {call: 1 - ops.Sigmoid(-call.argument) for call in calls if _is_mirrored(call, calls)})
    choices: list[Expr] = []
    for kinds in ((*_CALLS, ops.Add), _CALLS, (ops.Slice,), ()):
        parts = _outermost(expr, kinds, direction)
        names = {part: build.let(f"held {k}", part) for k, part in enumerate(parts)}
        held = replace(expr, names)
        try:
            normaliser = workspace(context, frozenset(names.values()))
            matrix = normaliser.matrix(held)
        except Unproved:
            if kinds or choices:
                continue
            raise
        found = Presenter(normaliser, held).matrix(matrix)
        choices.append(replace(found, {name: part for part, name in names.items()}))
    return shortest(*choices)


def _is_mirrored(call: ops.Sigmoid, calls: list[ops.Sigmoid]) -> bool:
    """The slope of sigmoid(u) brings in sigmoid(-u), which a textbook writes as 1 - sigmoid(u)."""
    return ops.Sigmoid(-call.argument) in calls[: calls.index(call)]


def _outermost(expr: Expr, kinds: tuple[type[Expr], ...], direction: Expr | None) -> list[Expr]:
    def is_held(part: Expr) -> bool:
        is_fixed = part is not expr and (direction is None or direction.name not in part.free)
        is_algebraic = isinstance(part, (ops.Sqrt, ops.Abs, ops.Log)) or (isinstance(part, ops.Add) and not part.shape)
        return is_fixed and isinstance(part, kinds) and not is_algebraic

    parts = walk(expr, enter=lambda part: not is_held(part) and not isinstance(part, (ops.Let, ops.Binder)))
    return [part for part in parts if is_held(part)]
