"""A formula in tall data, rewritten for the triangle of their QR factorisation.

Write the n-row symbols side by side as Z = QT, with Q orthogonal. Sums, products and inverses commute with Q, so T can
stand for Z, and all but a few rows of T are 0. Dropping those rows changes only traces and determinants of n x n
matrices, each of which is a multiple of the identity there.
"""

from __future__ import annotations

from typing import NamedTuple

from derivant.notation import ONE, TWO, ZERO, Expr, ops, walk
from derivant.notation.build import plus, symbol
from derivant.notation.ops import fresh_name, rational, terms_of
from derivant.notation.rewrite import transform
from derivant.numeric.trees import meaning, split_product

_INVARIANT = (
    *(ops.Let, ops.Add, ops.Neg, ops.Mul, ops.Div, ops.Pow, ops.Identity, ops.Zero),
    *(ops.Transpose, ops.Inverse, ops.Norm, ops.Trace, ops.Det),
    ops.SquareProperty,  # for these, T must keep one row of zeros
)


class Compressed(NamedTuple):
    expr: Expr
    rows: str  # the name of the number of rows kept
    tall: dict[Expr, str]  # each n-row symbol, and ones(n), with the name of its columns of T


def compress(expr: Expr, size: Expr) -> Compressed | None:
    """None if the formula looks at single rows, or has another matrix of this size."""
    rows = symbol(fresh_name("rows", expr.free))
    tall: dict[Expr, str] = {}
    done: dict[Expr, Expr] = {}
    multiples: dict[Expr, Expr] = {}  # of the identity, that each n x n matrix is on the dropped rows

    def has_size(part: Expr) -> bool:
        return any(not size.free.isdisjoint(axis.free) for axis in part.axes)

    expr = _with_sums_as_products(expr, size)
    for part in walk(expr):
        args = [done[arg] for arg in part.args]
        if not has_size(part) and not any(map(has_size, part.args)):
            done[part] = part.with_args(args)
            continue
        is_tall = part.rows is size and not part.plates and size.free.isdisjoint(part.cols.free)
        if is_tall and isinstance(part, (ops.Symbol, ops.Ones)):
            tall[part] = part.name if isinstance(part, ops.Symbol) else fresh_name("ones", expr.free)
            done[part] = symbol(tall[part], rows, part.cols)
            continue
        if not isinstance(part, _INVARIANT) and not (is_tall and isinstance(part, ops.Block)):
            return None
        if isinstance(part, ops.Pow) and ((exponent := rational(part.exponent)) is None or exponent.denominator != 1):
            return None
        if isinstance(part, (ops.Identity, ops.Zero)):
            args = [rows if arg is size else arg for arg in args]
        done[part] = part.with_args(args)
        if isinstance(part, ops.Trace):
            done[part] = ops.Add(done[part], ops.Mul(size - rows, multiples[part.matrix]))
        elif isinstance(part, ops.Det):
            done[part] = ops.Mul(done[part], ops.Pow(multiples[part.matrix], size - rows))
        elif part.shape == (size, size):
            multiples[part] = _multiple(part, done, multiples)
    return None if has_size(expr) or not tall else Compressed(done[expr], rows.name, tall)


def _with_sums_as_products(expr: Expr, size: Expr) -> Expr:
    """A sum over 1..n that is at most quadratic in the entries, such as Sum((y[i] - m)**2), as inner products."""
    ones = ops.Ones(size)

    def vectors(term: Expr, index: Expr) -> list[Expr] | None:
        """The vectors whose i-th entries multiply to this term."""
        term = meaning(term)
        if index.name not in term.free:
            return [ops.Mul(term, ones)]
        if isinstance(term, ops.Entry) and term.indices == (index,) and term.whole.shape == ones.shape:
            return None if index.name in term.whole.free else [term.whole]
        if isinstance(term, ops.Pow) and term.exponent is TWO:
            return vectors(ops.Mul(term.base, term.base), index)
        if isinstance(term, ops.Add):
            parts = [vectors(arg, index) or [] for arg in term.terms]
            return [ops.Add(*(part[0] for part in parts))] if all(len(part) == 1 for part in parts) else None
        varying = [arg for arg in term.args if index.name in arg.free]
        if not isinstance(term, (ops.Mul, ops.Neg, ops.Div)) or any(arg.shape for arg in term.args):
            return None
        found = [vectors(arg, index) or [] for arg in varying]
        if not all(found) or (isinstance(term, ops.Div) and index.name in term.bottom.free):
            return None
        coefficient = type(term)(*(ONE if arg in varying else arg for arg in term.args))
        head, *rest = (vector for part in found for vector in part)
        return [ops.Mul(coefficient, head), *rest]

    def product(part: Expr) -> Expr:
        if not isinstance(part, ops.Sum) or part.shape or (part.lower, part.upper) != (ONE, size):
            return part
        terms = [vectors(term, part.variable) or [] for term in terms_of(meaning(part.body))]
        if not all(0 < len(term) <= 2 for term in terms):
            return part
        return plus(*(ops.Mul(term[0].T, (*term, ones)[1]) for term in terms))

    return transform(expr, product)


def _multiple(part: Expr, done: dict[Expr, Expr], multiples: dict[Expr, Expr]) -> Expr:
    if isinstance(part, (ops.Identity, ops.Zero)):
        return ONE if isinstance(part, ops.Identity) else ZERO
    if not isinstance(part, ops.Mul):
        return part.with_args([multiples[arg] if arg.shape else done[arg] for arg in part.args])
    scalars, closed, chain = split_product(part.factors)
    if any(factor not in multiples for factor in chain):
        return ZERO
    inner = [ops.Mul(*(done[factor] for factor in run)) for run in closed]
    return ops.Mul(*(done[scalar] for scalar in scalars), *inner, *(multiples[factor] for factor in chain))
