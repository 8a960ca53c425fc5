"""Rewrites that leave a scalar formula around a few reductions of matrices.

Scalars move out of products, inverses, determinants and sums, so that an array of them costs no more linear algebra
than one number. A determinant or a product becomes sign·exp(log), which cannot overflow. These nodes are new:

    inner                        the factors of a 1x1 product
    squared_norm                 (v,)
    least_squares                (A, B) or (A, B, W): (A'WA)⁻¹A'WB
    largest                      (a Sum,): the largest of its terms, or 0 if none is finite
    det_sign, log_abs_det        (inv(A),), since the factorisation of A gives both
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from derivant.notation import build, tree
from derivant.notation.build import make, over, rational
from derivant.notation.tree import ONE, TWO, Expr, walk

Scaled: TypeAlias = tuple[Expr, Expr]  # a scalar coefficient and a matrix; for a scalar, itself and ONE
_STEEP = frozenset({"exp", "gamma", "factorial", "beta", "binomial"})


def prepare(expr: Expr) -> Expr:
    done: dict[Expr, Scaled] = {}
    for part in walk(expr):
        args = [done[arg] for arg in part.args]
        if part.op == "mul" and any(arg.shape for arg in part.args):
            done[part] = _product(args)
        else:
            done[part] = _matrix(part, args) if part.shape else (_scalar(part, args), ONE)
    return _joined(done[expr])


def meaning(expr: Expr) -> Expr:
    while expr.op == "let":
        expr = expr.args[0]
    return expr


def gram_parts(matrix: Expr) -> tuple[Expr, ...]:
    """(A,) for A'A, (A, W) for A'WA with a symbol A, and otherwise nothing."""
    first, *rest = build.factors_of(meaning(matrix))
    if not rest or first is not rest[-1].T or (len(rest) > 1 and rest[-1].op != "symbol"):
        return ()
    return (rest[-1], *([_multiplied(rest[:-1])] if len(rest) > 1 else []))


def _multiplied(factors: Sequence[Expr]) -> Expr:
    return make("mul", *factors) if len(factors) > 1 else factors[0] if factors else ONE


def split_product(factors: Sequence[Expr]) -> tuple[list[Expr], list[list[Expr]], list[Expr]]:
    """The scalar factors, each run of matrices that closes to 1x1, and the matrices that remain."""
    closed: list[list[Expr]] = []
    chain: list[Expr] = []
    for factor in factors:
        if factor.shape:
            chain.append(factor)
            if chain[0].rows is ONE and factor.cols is ONE:
                closed, chain = [*closed, chain], []
    return [factor for factor in factors if factor.shape is None], closed, chain


def _joined(scaled: Scaled) -> Expr:
    coefficient, matrix = scaled
    return coefficient if matrix is ONE else matrix if coefficient is ONE else make("mul", coefficient, matrix)


def _product(args: list[Scaled]) -> Scaled:
    _, closed, chain = split_product([factor for _, matrix in args for factor in build.factors_of(matrix)])
    scalars = [coefficient for coefficient, _ in args] + [make("inner", *_chain(run)) for run in closed]
    return _times(scalars), _multiplied(_chain(chain))


def _times(scalars: Sequence[Expr]) -> Expr:
    """Unlike `build.times`, this keeps a factor beside 0, where it may be undefined."""
    return _multiplied([scalar for scalar in scalars if scalar is not ONE])


def _chain(factors: list[Expr]) -> list[Expr]:
    """Without identities, and with the normal equations as least squares."""
    factors = [factor for factor in factors if factor.op != "identity"] or factors[:1]
    for k in reversed(range(len(factors) - 2)):
        inverse = meaning(factors[k])
        if inverse.op == "inv" and (parts := gram_parts(inverse.args[0])):
            opening = build.factors_of(meaning(inverse.args[0]))[:-1]
            end = k + 1 + len(opening)
            if tuple(factors[k + 1 : end]) == opening and factors[end:]:
                design, targets = parts[0], _multiplied(factors[end:])
                args = (design, targets, *parts[1:])
                factors[k:] = [tree.intern("least_squares", args, None, (design.cols, targets.cols))]
    return factors


def _matrix(part: Expr, args: list[Scaled]) -> Scaled:
    if part.op == "symbol":
        return ONE, part
    coefficient, matrix = args[0]
    match part.op:
        case "neg":
            return -coefficient, matrix
        case "div":
            return make("div", coefficient, args[1][0]), matrix
        case "T":
            return coefficient, matrix.T
        case "let":
            return coefficient, build.let(part.name, matrix) if coefficient is ONE else matrix
        case "inv" | "pow" if part.op == "inv" or rational(part.args[1]) == -1:
            return over(1, coefficient), make("inv", matrix)
    return ONE, make(part.op, *map(_joined, args), data=part.data)


def _scalar(part: Expr, args: list[Scaled]) -> Expr:
    coefficient, matrix = args[0] if args else (ONE, ONE)
    match part.op:
        case "det" if matrix is not ONE:
            return _times([build.power(coefficient, matrix.rows), _determinant(matrix)])
        case "trace" | "entry" if matrix is not ONE:
            return _times([coefficient, make(part.op, matrix, *map(_joined, args[1:]))])
        case "norm" if matrix is not ONE:
            return make("sqrt", _times([build.power(coefficient, 2), make("squared_norm", matrix)]))
        case "pow" if part.args[0].op == "norm" and part.args[0].args[0].shape:
            return coefficient.args[0] if part.args[1] is TWO else make("pow", coefficient, args[1][0])
        case "spd" if matrix is not ONE and coefficient is not ONE:  # as 1 or 0
            above, below = (make("Max", make("sign", side), 0) for side in (coefficient, -coefficient))
            return above * make("spd", matrix) + below * make("spd", make("mul", -ONE, matrix))
        case "det" | "trace" | "T" | "diag":
            return coefficient
        case "inv":
            return make("div", 1, coefficient)
        case "norm":
            return make("Abs", coefficient)
        case "block" | "Vector" if part.op == "block" or part.args[3] is ONE:
            return coefficient if part.op == "block" else make("Sum", *map(_joined, args))
    whole = make(part.op, *map(_joined, args), data=part.data)
    if not is_finite_range(whole):
        return whole
    if part.op == "Product":
        sign, size = _sign_and_size(coefficient)
        signs = ONE if sign is ONE else make("Product", sign, *whole.args[1:])
        return _exponential(signs, make("Sum", make("log", size), *whole.args[1:]))
    outside, inside = _separated(coefficient, part.args[1].name)
    factors = walk(inside, enter=lambda factor: factor.op in ("mul", "div", "neg", "let"))
    if any(factor.op in _STEEP for factor in factors) and part.args[1].name not in whole.free:
        # Terms such as exp(x[i]) are summed relative to the largest, which then stands outside as an exponential.
        top = make("largest", make("Sum", make("log", _sign_and_size(inside)[1]), *whole.args[1:]))
        outside, inside = _times([outside, make("exp", top)]), _times([inside, make("exp", -top)])
    return _times([outside, make("Sum", inside, *whole.args[1:])])


def is_finite_range(part: Expr) -> bool:
    return part.op in ("Sum", "Product") and not any("oo" in limit.ops for limit in part.args[2:])


def _determinant(matrix: Expr) -> Expr:
    if matrix.op == "identity":
        return ONE
    if (inner := meaning(matrix)).op == "inv":
        return make("div", 1, _determinant(inner.args[0]))
    return _exponential(make("det_sign", make("inv", matrix)), make("log_abs_det", make("inv", matrix)))


def _exponential(sign: Expr, logarithm: Expr) -> Expr:
    return _times([sign, make("exp", logarithm)])


def _sign_and_size(factor: Expr) -> tuple[Expr, Expr]:
    """Exponentials, gamma functions and the like are taken to be positive, so that their logarithms simplify.

    Where one is negative after all, its logarithm is NaN, and the guard turns to the formula as written.
    """
    factor = meaning(factor)
    if factor.op in ("mul", "div"):
        signs, sizes = zip(*map(_sign_and_size, factor.args), strict=True)
        return _times(signs), make(factor.op, *sizes)
    if factor.op == "neg":
        sign, size = _sign_and_size(factor.args[0])
        return -sign, size
    if factor.op == "pow" and (exponent := rational(factor.args[1])) is not None and exponent.denominator == 1:
        sign, size = _sign_and_size(factor.args[0])
        return sign if exponent % 2 else ONE, make("pow", size, factor.args[1])
    if factor.op in (*_STEEP, "number", "pi", "pow", "sqrt") or (factor.op == "add" and factor.ops & _STEEP):
        return ONE, factor
    return make("sign", factor), make("Abs", factor)


def _separated(term: Expr, index: str) -> tuple[Expr, Expr]:
    """The factor that does not depend on the index, and the factor that does."""
    if index not in term.free:
        return term, ONE
    if term.op not in ("mul", "div", "neg"):
        return ONE, term
    outside, inside = zip(*(_separated(arg, index) for arg in term.args), strict=True)
    if term.op == "neg":
        return -outside[0], inside[0]
    return (_times(outside), _times(inside)) if term.op == "mul" else (over(*outside), over(*inside))
