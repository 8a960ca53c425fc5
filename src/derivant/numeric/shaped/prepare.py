"""Rewrites that leave a scalar formula around a few reductions of matrices.

Scalars move out of products, inverses, determinants and sums, so that an array of them costs no more linear algebra
than one number. A determinant or a product becomes sign·exp(log), which cannot overflow.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from derivant.notation import ONE, TWO, Expr, build, ops, walk
from derivant.notation.build import over, symbol
from derivant.notation.ops import fresh_name, rational
from derivant.notation.rewrite import transform
from derivant.numeric.scalars.log_space import flat_factors, is_steep, quotient
from derivant.numeric.shaped import reductions
from derivant.numeric.shaped.exponentials import exposed, with_log_shares
from derivant.numeric.shaped.splitting import split_at_indices
from derivant.numeric.trees import meaning, split_product

Scaled: TypeAlias = tuple[Expr, Expr]  # a scalar coefficient and a matrix; for a scalar, itself and ONE
_BY_MEANING = (ops.ByEntries, ops.Vec, ops.Pinv)
_STEEP = (ops.Exp, ops.Gamma, ops.Factorial, ops.Beta, ops.Binomial)


def prepare(expr: Expr, sign_only: bool = False) -> Expr:
    """With `sign_only` a scalar loses its exponential factors, which may underflow."""
    expr = with_log_shares(split_at_indices(_by_entries(expr)))
    done: dict[Expr, Scaled] = {}
    for part in walk(expr):
        args = [done[arg] for arg in part.args]
        if isinstance(part, ops.Mul) and any(arg.shape for arg in part.factors):
            done[part] = _product(args)
        else:
            done[part] = _matrix(part, args) if part.shape else (_scalar(part, args), ONE)
    if not sign_only:
        return _joined(done[expr])
    negative, factors = flat_factors(_joined(done[expr]))
    return quotient([factor for factor in factors if not isinstance(factor[0], ops.Exp)], negative)


def _by_entries(expr: Expr) -> Expr:
    def defined(part: Expr) -> Expr:
        found = part.meaning() if isinstance(part, _BY_MEANING) else None
        return part if found is None else _by_entries(found)

    return transform(expr, defined) if expr.has(*_BY_MEANING) else expr


def gram_parts(matrix: Expr) -> tuple[Expr, ...]:
    """(A,) for A'A, (A, W) for A'WA with a symbol A, and otherwise nothing."""
    first, *rest = ops.factors_of(meaning(matrix))
    if not rest or first is not rest[-1].T or (len(rest) > 1 and not isinstance(rest[-1], ops.Symbol)):
        return ()
    return (rest[-1], *([_multiplied(rest[:-1])] if len(rest) > 1 else []))


def _multiplied(factors: Sequence[Expr]) -> Expr:
    return ops.Mul(*factors) if len(factors) > 1 else factors[0] if factors else ONE


def _joined(scaled: Scaled) -> Expr:
    coefficient, matrix = scaled
    if matrix.is_vector and coefficient.has(ops.Exp):  # the factor may undo an underflow, as in normalising
        k = symbol(fresh_name("k", coefficient.free | matrix.free))
        if entry := exposed(ops.Entry(matrix, k)):
            return ops.Vector(_times([coefficient, entry]), k, ONE, matrix.rows)
    return coefficient if matrix is ONE else matrix if coefficient is ONE else ops.Mul(coefficient, matrix)


def _product(args: list[Scaled]) -> Scaled:
    _, closed, chain = split_product([factor for _, matrix in args for factor in ops.factors_of(matrix)])
    scalars = [coefficient for coefficient, _ in args] + [reductions.Inner(*_chain(run)) for run in closed]
    return _times(scalars), _multiplied(_chain(chain))


def _times(scalars: Sequence[Expr]) -> Expr:
    """Unlike `build.times`, this keeps a factor beside 0, where it may be undefined."""
    return _multiplied([scalar for scalar in scalars if scalar is not ONE])


def _chain(factors: list[Expr]) -> list[Expr]:
    """Without identities, and with the normal equations as least squares."""
    factors = [factor for factor in factors if not isinstance(factor, ops.Identity)] or factors[:1]
    for k in reversed(range(len(factors) - 2)):
        inverse = meaning(factors[k])
        if isinstance(inverse, ops.Inverse) and (parts := gram_parts(inverse.matrix)):
            opening = ops.factors_of(meaning(inverse.matrix))[:-1]
            end = k + 1 + len(opening)
            if tuple(factors[k + 1 : end]) == opening and factors[end:]:
                design, targets = parts[0], _multiplied(factors[end:])
                args = (design, targets, *parts[1:])
                factors[k:] = [reductions.LeastSquares(*args)]
    return factors


def _matrix(part: Expr, args: list[Scaled]) -> Scaled:
    if isinstance(part, ops.Symbol):
        return ONE, part
    coefficient, matrix = args[0]
    match part:
        case ops.Neg():
            return -coefficient, matrix
        case ops.Div():
            return ops.Div(coefficient, args[1][0]), matrix
        case ops.Transpose():
            return coefficient, matrix.T
        case ops.Let():
            return coefficient, build.let(part.name, matrix) if coefficient is ONE else matrix
        case ops.Inverse() | ops.Pow() if isinstance(part, ops.Inverse) or rational(part.exponent) == -1:
            return over(1, coefficient), ops.Inverse(matrix)
    return ONE, type(part)(*map(_joined, args), data=part.data)


def _scalar(part: Expr, args: list[Scaled]) -> Expr:
    coefficient, matrix = args[0] if args else (ONE, ONE)
    match part:
        case ops.Det() if matrix is not ONE:
            return _times([build.power(coefficient, matrix.rows), _determinant(matrix)])
        case ops.Trace() if matrix is not ONE:
            return _times([coefficient, ops.Trace(matrix)])
        case ops.Entry():
            entry = ops.Entry(matrix, *map(_joined, args[1:]))
            return _times([coefficient, exposed(entry) or entry])
        case ops.Let() if is_steep(coefficient):
            return coefficient
        case ops.Norm() if matrix is not ONE:
            return ops.Sqrt(_times([build.power(coefficient, 2), reductions.SquaredNorm(matrix)]))
        case ops.Pow(ops.Norm(), exponent) if exponent is TWO and isinstance(coefficient, ops.Sqrt):
            return coefficient.argument
        case ops.IsDefinite() if matrix is not ONE and coefficient is not ONE:
            above = ops.And(ops.Greater(coefficient, 0), ops.IsDefinite(matrix))
            return ops.Or(above, ops.And(ops.Less(coefficient, 0), ops.IsDefinite(ops.Mul(-ONE, matrix))))
        case ops.Det() | ops.Trace() | ops.Transpose() | ops.Diag():
            return coefficient
        case ops.Inverse():
            return ops.Div(1, coefficient)
        case ops.Norm():
            return ops.Abs(coefficient)
        case ops.Block() | ops.Vector() if isinstance(part, ops.Block) or part.upper is ONE:
            return coefficient if isinstance(part, ops.Block) else ops.Sum(*map(_joined, args))
    whole = type(part)(*map(_joined, args), data=part.data)
    return _over_range(whole) if isinstance(whole, ops.Termwise) and is_finite_range(whole) else whole


def _over_range(whole: ops.Termwise) -> Expr:
    plate, index = (whole.variable, whole.lower, whole.upper), whole.variable.name
    if isinstance(whole, ops.Product):
        sign, size = _sign_and_size(whole.body)
        return _exponential(ONE if sign is ONE else ops.Product(sign, *plate), ops.Sum(ops.Log(size), *plate))
    outside, inside = _separated(whole.body, index)
    factors = walk(inside, enter=lambda factor: isinstance(factor, (ops.Mul, ops.Div, ops.Neg, ops.Let)))
    if any(isinstance(factor, _STEEP) for factor in factors) and index not in whole.free:
        # Terms such as exp(x[i]) are summed relative to the largest, which then stands outside as an exponential.
        top = reductions.Largest(ops.Sum(ops.Log(_sign_and_size(inside)[1]), *plate))
        outside, inside = _times([outside, ops.Exp(top)]), _times([inside, ops.Exp(-top)])
    return _times([outside, ops.Sum(inside, *plate)])


def is_finite_range(part: Expr) -> bool:
    return isinstance(part, (ops.Sum, ops.Product)) and not (
        part.lower.has(ops.Infinity) or part.upper.has(ops.Infinity)
    )


def _determinant(matrix: Expr) -> Expr:
    if isinstance(matrix, ops.Identity):
        return ONE
    if isinstance((inner := meaning(matrix)), ops.Inverse):
        return ops.Div(1, _determinant(inner.matrix))
    return _exponential(reductions.DetSign(ops.Inverse(matrix)), reductions.LogAbsDet(ops.Inverse(matrix)))


def _exponential(sign: Expr, logarithm: Expr) -> Expr:
    return _times([sign, ops.Exp(logarithm)])


def _sign_and_size(factor: Expr) -> tuple[Expr, Expr]:
    """Exponentials, gamma functions and the like are taken to be positive, so that their logarithms simplify.

    Where one is negative after all, its logarithm is NaN, and the guard turns to the formula as written.
    """
    factor = meaning(factor)
    if isinstance(factor, (ops.Mul, ops.Div)):
        signs, sizes = zip(*map(_sign_and_size, factor.args), strict=True)
        return _times(signs), type(factor)(*sizes)
    if isinstance(factor, ops.Neg):
        sign, size = _sign_and_size(factor.operand)
        return -sign, size
    if (
        isinstance(factor, ops.Pow)
        and (exponent := rational(factor.exponent)) is not None
        and exponent.denominator == 1
    ):
        sign, size = _sign_and_size(factor.base)
        return sign if exponent % 2 else ONE, ops.Pow(size, factor.exponent)
    if isinstance(factor, (*_STEEP, ops.Number, ops.Pi, ops.Pow, ops.Sqrt, ops.Indicator, ops.Delta)) or (
        isinstance(factor, ops.Add) and factor.has(*_STEEP)
    ):
        return ONE, factor
    return ops.Sign(factor), ops.Abs(factor)


def _separated(term: Expr, index: str) -> tuple[Expr, Expr]:
    """The factor that does not depend on the index, and the factor that does."""
    if index not in term.free:
        return term, ONE
    if not isinstance(term, (ops.Mul, ops.Div, ops.Neg)):
        return ONE, term
    outside, inside = zip(*(_separated(arg, index) for arg in term.args), strict=True)
    if isinstance(term, ops.Neg):
        return -outside[0], inside[0]
    return (_times(outside), _times(inside)) if isinstance(term, ops.Mul) else (over(*outside), over(*inside))
