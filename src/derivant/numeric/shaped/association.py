"""Products regrouped to run from right to left, so that balls form no n x n matrix on the way to a vector."""

from __future__ import annotations

from derivant.notation.build import make, symbol
from derivant.notation.rewrite import fresh_name, transform
from derivant.notation.tree import ONE, Expr
from derivant.numeric.shaped.prepare import meaning, split_product


def from_the_right(expr: Expr) -> Expr:
    """(I - X·M·X')·y as y - X·(M·(X'·y))."""

    def regrouped(part: Expr) -> Expr:
        if part.op == "entry" and len(part.args) == 3:
            return _entry(meaning(part.args[0]), *part.args[1:])
        if part.op != "mul" or not any(factor.shape for factor in part.args):
            return part
        scalars, closed, chain = split_product(part.args)
        products = [_chained(run) for run in (*closed, chain) if run]
        return make("mul", *scalars, *products) if len(scalars) + len(products) > 1 else products[0]

    return transform(expr, regrouped)


def _entry(matrix: Expr, row: Expr, col: Expr) -> Expr:
    """Of X·B, as a row of X times a column of B."""
    if matrix.op == "add":
        return make("add", *(_entry(meaning(term), row, col) for term in matrix.args))
    if matrix.op == "neg":
        return make("neg", _entry(meaning(matrix.args[0]), row, col))
    if matrix.op == "identity":
        ones = make("ones", matrix.rows)  # whose entries refuse an index that is out of range
        return make("mul", make("delta", row, col), make("entry", ones, row), make("entry", ones, col))
    if matrix.op != "mul" or any(ONE in (factor.rows, factor.cols) for factor in matrix.args):
        return make("entry", matrix, row, col)
    first, *rest = matrix.args
    k = symbol(fresh_name("k", matrix.free | row.free | col.free))
    right = make("mul", *rest) if len(rest) > 1 else rest[0]
    return make("Sum", make("mul", make("entry", first, row, k), make("entry", right, k, col)), k, ONE, first.cols)


def _chained(factors: list[Expr]) -> Expr:
    *matrices, result = factors
    if matrices and not result.is_vector:
        return make("mul", *factors)
    for matrix in reversed(matrices):
        result = _applied(matrix, result)
    return result


def _applied(matrix: Expr, vector: Expr) -> Expr:
    matrix = meaning(matrix)
    if matrix.shape and vector.shape:
        if matrix.op == "identity":
            return vector
        if matrix.op in ("add", "neg"):
            return make(matrix.op, *(_applied(term, vector) for term in matrix.args))
        if matrix.op == "div":
            return make("div", _applied(matrix.args[0], vector), matrix.args[1])
        if matrix.op == "mul":
            scalars, closed, chain = split_product(matrix.args)
            result = _chained([*chain, vector])
            return make("mul", *scalars, *map(_chained, closed), result) if scalars or closed else result
    return make("mul", matrix, vector)
