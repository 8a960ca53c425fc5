"""Derivatives of integrals and series, written without them, so that they can be evaluated."""

from __future__ import annotations

from derivant.errors import DerivantError
from derivant.notation import Expr, ops, walk
from derivant.notation.build import symbol
from derivant.notation.ops import fresh_name
from derivant.notation.rewrite import replace, substitute, transform, unfold
from derivant.search.counterexamples.limits import has_limits


def by_leibniz(claim: ops.Relation) -> tuple[ops.Relation, bool]:
    """The claim by Leibniz's rule, and whether that moved a derivative inside, which is not always right."""
    moved_inside = False

    def inner(binder: ops.Binder, variable: Expr) -> Expr:
        nonlocal moved_inside
        body, dummy, ends = binder.body, binder.variable, (binder.lower, binder.upper)
        slope: Expr = ops.Zero(body.rows, body.cols)
        if variable.name in body.free - {dummy.name}:
            moved_inside = True
            slope = type(binder)(rule(ops.Derivative(body, variable)), dummy, *ends)
        for side, end in zip((-1, 1), ends, strict=True):
            if variable.name in end.free:
                slope += side * substitute(body, {dummy.name: end}) * ops.Derivative(end, variable)
        return slope

    def rule(part: Expr) -> Expr:
        """The chain rule, with each integral in turn as a symbol."""
        if (
            not isinstance(part, ops.Derivative)
            or not isinstance(part.variable, ops.Symbol)
            or part.variable.shape
            or not has_limits(part)
        ):
            return part
        body, variable = unfold(part.body), part.variable
        outermost = walk(body, enter=lambda each: not isinstance(each, ops.Binder))
        binders = [each for each in outermost if isinstance(each, (ops.Integral, ops.Sum)) and has_limits(each)]
        names = [fresh_name(f"u'{k}", part.free) for k in range(len(binders))]
        outer = replace(body, {binder: symbol(name) for binder, name in zip(binders, names, strict=True)})
        slope: Expr = ops.Derivative(outer, variable)
        for binder, name in zip(binders, names, strict=True):
            if variable.name in binder.free:
                slope += ops.Derivative(outer, symbol(name)) * inner(binder, variable)
        return substitute(slope, dict(zip(names, binders, strict=True)))

    if not claim.has(ops.Derivative) or not has_limits(claim):
        return claim, False
    try:
        return type(claim)(transform(claim.left, rule), transform(claim.right, rule)), moved_inside
    except DerivantError:
        return claim, False
