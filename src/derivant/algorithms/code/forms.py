"""Equal forms of a formula that cost less or do not overflow."""

from __future__ import annotations

from derivant.notation import ONE, ZERO, Expr, ops
from derivant.notation.build import plus, times

ALONG = ops.Symbol(data="along the diagonal")  # an index that no user can write


def diagonal(matrix: Expr) -> Expr | None:
    """Its entry at the index ALONG, if it is plainly diagonal. Then an n x n identity never becomes an array."""
    match matrix:
        case _ if not matrix.shape:
            return matrix
        case ops.Identity():
            return ONE
        case ops.Diag(vector):
            return ops.Entry(vector, ALONG)
        case ops.Let(inner) | ops.Transpose(inner):
            return diagonal(inner)
        case ops.Inverse(inner):
            return (entry := diagonal(inner)) and 1 / entry
        case ops.Add() | ops.Mul() | ops.Div() | ops.Neg():
            entries = [entry for entry in map(diagonal, matrix.args) if entry]
            return matrix.with_args(entries) if len(entries) == len(matrix.args) else None
    return None


def in_logarithms(positive: Expr) -> Expr:
    """Its logarithm, with no density, determinant or gamma function formed on the way.

    A factor that is negative gives NaN, at which a run stops.
    """
    match positive:
        case ops.Number() if positive is ONE:
            return ZERO
        case ops.Density():
            return in_logarithms(positive.formula)
        case ops.Let(definition) if definition.has(ops.Exp, ops.Density):
            return in_logarithms(definition)
        case ops.Exp(argument):
            return argument
        case ops.Gamma(argument):
            return ops.LogGamma(argument)
        case ops.Factorial() | ops.Beta() | ops.Binomial() if meaning := positive.meaning():
            return in_logarithms(meaning)
        case ops.Sqrt(argument):
            return in_logarithms(argument) / 2
        case ops.Pow(base, exponent) if exponent.free or base.has(ops.Det, ops.Gamma):
            return times(exponent, in_logarithms(base))
        case ops.Div(top, bottom):
            return in_logarithms(top) - in_logarithms(bottom)
        case ops.Mul(factors) if not any(factor.shape for factor in factors):
            return plus(*map(in_logarithms, factors))
        case ops.Product(body, variable, lower, upper):
            return ops.Sum(in_logarithms(body), variable, lower, upper)
        case ops.Det(ops.Inverse(matrix)):
            return -in_logarithms(ops.Det(matrix))
        case ops.Det(matrix) if entry := diagonal(matrix):
            return ops.Sum(in_logarithms(entry), ALONG, 1, matrix.rows)
    return ops.Log(positive)
