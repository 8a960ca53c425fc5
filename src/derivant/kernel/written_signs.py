"""The sign that a formula has by the way that it is written. Expanding would hide it: a square becomes three terms."""

from __future__ import annotations

from fractions import Fraction
from functools import reduce
from typing import TYPE_CHECKING

from derivant.kernel.outcome import (
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    POSITIVE,
    negated,
    sign_of_product,
    sign_of_square,
    sign_of_sum,
    within,
)
from derivant.notation.build import make
from derivant.notation.rewrite import substitute
from derivant.notation.tree import TWO, Expr

if TYPE_CHECKING:
    from derivant.kernel.normaliser import Normaliser


def written_sign(normaliser: Normaliser, expr: Expr) -> int:
    """For a scalar formula that is already known to be defined."""
    sign, args = normaliser.sign, expr.args
    match expr.op:
        case "let":
            return normaliser.summary(expr).sign if expr in normaliser.folded else sign(args[0])
        case "neg":
            return negated(sign(args[0]))
        case "add":
            found = sign(args[0])
            for arg in args[1:]:
                found = ANY if found == ANY else sign_of_sum(found, sign(arg))
            return found
        case "mul" if any(arg.shape for arg in args):
            return normaliser.definiteness.sign_of_word(expr)
        case "mul":
            return reduce(sign_of_product, map(sign, args))
        case "div":
            return sign_of_product(sign(args[0]), sign(args[1]) & NONZERO)
        case "pow" if args[0].op == "norm" and args[1] is TWO:
            return written_sign(normaliser, args[0])
        case "pow":
            degree, of_base = normaliser.scalar(args[1]), sign(args[0])
            if not degree:
                return POSITIVE
            if within(of_base, NONNEGATIVE) or (degree * Fraction(1, 2)).is_integer:
                return sign_of_square(of_base) | (POSITIVE if degree.value is None else 0)
            return of_base if degree.value is not None else ANY
        case "exp" | "density":
            return POSITIVE if expr.op == "exp" else NONNEGATIVE
        case "sqrt" | "Abs":
            return sign_of_square(sign(args[0]))
        case "norm":
            return POSITIVE if normaliser.definiteness.has_independent_columns(args[0]) else NONNEGATIVE
        case "Var":
            return NONNEGATIVE
        case "E":
            return _one_sided(sign(args[0]))
        case "Max" | "Min" if args[0].shape is None:
            signs = [sign(arg) if expr.op == "Max" else negated(sign(arg)) for arg in args]
            floor = (
                POSITIVE if POSITIVE in signs else NONNEGATIVE if any(within(s, NONNEGATIVE) for s in signs) else ANY
            )
            found = floor & reduce(int.__or__, signs)
            return found if expr.op == "Max" else negated(found)
        case "det":
            return (ANY, NONNEGATIVE, POSITIVE)[normaliser.definiteness.of(args[0])]
        case "trace":
            return normaliser.definiteness.sign_of_word(expr)
        case "Sum" if "oo" not in args[3].ops and normaliser.scalar(args[3] - args[2]).value is None:
            over = normaliser.bind(expr, args[2], args[3], discrete=True)
            if normaliser.ranges.is_nonempty(over):
                return _one_sided(sign(substitute(args[0], {args[1].name: over.variable})))
        case "log":
            return sign(make("add", args[0], make("neg", 1))) if args[0].op in ("add", "div") else ANY
    return ANY


def _one_sided(sign: int) -> int:
    """The sign of a sum or an average of values that each have this sign."""
    return ANY if sign & POSITIVE and sign & NEGATIVE else sign


def is_worth_noting(expr: Expr) -> bool:
    """Whether this scalar's written sign would be lost once it is part of a larger polynomial."""
    args = expr.args
    matrices = [arg for arg in args if arg.shape] if expr.op == "mul" else []
    is_quadratic_form = bool(matrices) and matrices[0] is matrices[-1].T
    is_squared_norm = expr.op == "pow" and args[0].op == "norm"
    return expr.shape is None and (is_quadratic_form or is_squared_norm or expr.op in ("Sum", "det", "let", "Var", "E"))


def vanishing_factors(expr: Expr, through_names: bool = False) -> list[Expr]:
    """Formulas, one of which vanishes wherever this one does."""
    if expr.op in ("neg", "div", "sqrt", "Abs") or (expr.op == "pow" and expr.args[0].op != "norm"):
        return vanishing_factors(expr.args[0], through_names)
    if expr.op == "mul" and not any(arg.shape for arg in expr.args):
        return [factor for arg in expr.args for factor in vanishing_factors(arg, through_names)]
    if through_names and expr.op == "let" and (inner := vanishing_factors(expr.args[0], True)) != [expr.args[0]]:
        return inner
    return [expr]
