"""Products regrouped to run from right to left, so that balls form no n x n matrix on the way to a vector."""

from __future__ import annotations

from derivant.notation import ONE, Expr, ops
from derivant.notation.build import symbol
from derivant.notation.ops import fresh_name
from derivant.notation.rewrite import transform
from derivant.numeric.trees import meaning, split_product


def from_the_right(expr: Expr) -> Expr:
    """(I - X·M·X')·y as y - X·(M·(X'·y))."""

    def regrouped(part: Expr) -> Expr:
        if isinstance(part, ops.Entry) and len(part.indices) == 2:
            return _entry(meaning(part.whole), *part.indices)
        if not isinstance(part, ops.Mul) or not any(factor.shape for factor in part.factors):
            return part
        scalars, closed, chain = split_product(part.factors)
        products = [_chained(run) for run in (*closed, chain) if run]
        return ops.Mul(*scalars, *products) if len(scalars) + len(products) > 1 else products[0]

    return transform(expr, regrouped)


def _entry(matrix: Expr, row: Expr, col: Expr) -> Expr:
    """Of X·B, as a row of X times a column of B."""
    if isinstance(matrix, ops.Add):
        return ops.Add(*(_entry(meaning(term), row, col) for term in matrix.terms))
    if isinstance(matrix, ops.Neg):
        return ops.Neg(_entry(meaning(matrix.operand), row, col))
    if isinstance(matrix, ops.Identity):
        ones = ops.Ones(matrix.rows)  # whose entries refuse an index that is out of range
        return ops.Mul(ops.Delta(row, col), ops.Entry(ones, row), ops.Entry(ones, col))
    if not isinstance(matrix, ops.Mul) or any(ONE in (factor.rows, factor.cols) for factor in matrix.factors):
        return ops.Entry(matrix, row, col)
    first, *rest = matrix.factors
    k = symbol(fresh_name("k", matrix.free | row.free | col.free))
    right = ops.Mul(*rest) if len(rest) > 1 else rest[0]
    return ops.Sum(ops.Mul(ops.Entry(first, row, k), ops.Entry(right, k, col)), k, ONE, first.cols)


def _chained(factors: list[Expr]) -> Expr:
    *matrices, result = factors
    if matrices and not result.is_vector:
        return ops.Mul(*factors)
    for matrix in reversed(matrices):
        result = _applied(matrix, result)
    return result


def _applied(matrix: Expr, vector: Expr) -> Expr:
    matrix = meaning(matrix)
    if matrix.shape and vector.shape:
        if isinstance(matrix, ops.Identity):
            return vector
        if isinstance(matrix, ops.Diag) and matrix.matrix.is_vector and not isinstance(vector, ops.Symbol):
            return ops.Hadamard(matrix.matrix, vector)  # weighted data stay as they are, for `weights`
        if isinstance(matrix, (ops.Add, ops.Neg)):
            return type(matrix)(*(_applied(term, vector) for term in matrix.args))
        if isinstance(matrix, ops.Div):
            return ops.Div(_applied(matrix.top, vector), matrix.bottom)
        if isinstance(matrix, ops.Mul):
            scalars, closed, chain = split_product(matrix.factors)
            result = _chained([*chain, vector])
            return ops.Mul(*scalars, *map(_chained, closed), result) if scalars or closed else result
    return ops.Mul(matrix, vector)
