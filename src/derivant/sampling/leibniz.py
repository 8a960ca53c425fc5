"""Derivatives of integrals and series, written without them, so that they can be evaluated."""

from __future__ import annotations

from derivant.errors import DerivantError
from derivant.notation.build import make, symbol
from derivant.notation.rewrite import fresh_name, replace, substitute, transform, unfold
from derivant.notation.tree import BINDERS, Expr, walk
from derivant.sampling.limits import has_limits


def by_leibniz(claim: Expr) -> tuple[Expr, bool]:
    """The claim by Leibniz's rule, and whether that moved a derivative inside, which is not always right."""
    moved_inside = False

    def inner(binder: Expr, variable: Expr) -> Expr:
        nonlocal moved_inside
        body, dummy, *ends = binder.args
        slope = make("zero", body.rows, body.cols)
        if variable.name in body.free - {dummy.name}:
            moved_inside = True
            slope = make(binder.op, rule(make("diff", body, variable)), dummy, *ends)
        for side, end in zip((-1, 1), ends, strict=True):
            if variable.name in end.free:
                slope += side * substitute(body, {dummy.name: end}) * make("diff", end, variable)
        return slope

    def rule(part: Expr) -> Expr:
        """The chain rule, with each integral in turn as a symbol."""
        if part.op != "diff" or part.args[1].op != "symbol" or part.args[1].shape or not has_limits(part):
            return part
        body, variable = part.args
        body = unfold(body)
        outermost = walk(body, enter=lambda each: each.op not in BINDERS)
        binders = [each for each in outermost if each.op in ("Integral", "Sum") and has_limits(each)]
        names = [fresh_name(f"u'{k}", part.free) for k in range(len(binders))]
        outer = replace(body, {binder: symbol(name) for binder, name in zip(binders, names, strict=True)})
        slope = make("diff", outer, variable)
        for binder, name in zip(binders, names, strict=True):
            if variable.name in binder.free:
                slope += make("diff", outer, symbol(name)) * inner(binder, variable)
        return substitute(slope, dict(zip(names, binders, strict=True)))

    if "diff" not in claim.ops or not has_limits(claim):
        return claim, False
    try:
        return transform(claim, rule), moved_inside
    except DerivantError:
        return claim, False
