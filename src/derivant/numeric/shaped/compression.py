"""A formula in tall data, rewritten for the triangle of their QR factorisation.

Write the n-row symbols side by side as Z = QT, with Q orthogonal. Sums, products and inverses commute with Q, so T can
stand for Z, and all but a few rows of T are 0. Dropping those rows changes only traces and determinants of n x n
matrices, each of which is a multiple of the identity there.
"""

from __future__ import annotations

from typing import NamedTuple

from derivant.notation.build import make, plus, rational, symbol, terms_of
from derivant.notation.rewrite import fresh_name, transform
from derivant.notation.tree import ONE, TWO, ZERO, Expr, walk
from derivant.numeric.shaped.prepare import meaning, split_product

_INVARIANT = (
    *("let", "add", "neg", "mul", "div", "T", "inv", "pow", "norm", "trace", "det", "identity", "zero"),
    *("symmetric", "spd"),  # for these, T must keep one row of zeros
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
        return not size.free.isdisjoint(part.rows.free | part.cols.free)

    expr = _with_sums_as_products(expr, size)
    for part in walk(expr):
        args = [done[arg] for arg in part.args]
        if not has_size(part) and not any(map(has_size, part.args)):
            done[part] = make(part.op, *args, data=part.data)
            continue
        is_tall = part.rows is size and size.free.isdisjoint(part.cols.free)
        if is_tall and part.op in ("symbol", "ones"):
            tall[part] = part.name if part.op == "symbol" else fresh_name("ones", expr.free)
            done[part] = symbol(tall[part], rows, part.cols)
            continue
        if part.op not in _INVARIANT and not (is_tall and part.op == "block"):
            return None
        if part.op == "pow" and ((exponent := rational(part.args[1])) is None or exponent.denominator != 1):
            return None
        if part.op in ("identity", "zero"):
            args = [rows if arg is size else arg for arg in args]
        done[part] = make(part.op, *args, data=part.data)
        if part.op == "trace":
            done[part] = make("add", done[part], make("mul", size - rows, multiples[part.args[0]]))
        elif part.op == "det":
            done[part] = make("mul", done[part], make("pow", multiples[part.args[0]], size - rows))
        elif part.shape == (size, size):
            multiples[part] = _multiple(part, done, multiples)
    return None if has_size(expr) or not tall else Compressed(done[expr], rows.name, tall)


def _with_sums_as_products(expr: Expr, size: Expr) -> Expr:
    """A sum over 1..n that is at most quadratic in the entries, such as Sum((y[i] - m)**2), as inner products."""
    ones = make("ones", size)

    def vectors(term: Expr, index: Expr) -> list[Expr] | None:
        """The vectors whose i-th entries multiply to this term."""
        term = meaning(term)
        if index.name not in term.free:
            return [make("mul", term, ones)]
        first = term.args[0] if term.args else term
        if term.op == "entry" and term.args[1:] == (index,) and first.shape == ones.shape:
            return None if index.name in first.free else [first]
        if term.op == "pow" and term.args[1] is TWO:
            return vectors(make("mul", first, first), index)
        if term.op == "add":
            parts = [vectors(arg, index) or [] for arg in term.args]
            return [make("add", *(part[0] for part in parts))] if all(len(part) == 1 for part in parts) else None
        varying = [arg for arg in term.args if index.name in arg.free]
        if term.op not in ("mul", "neg", "div") or any(arg.shape for arg in term.args):
            return None
        found = [vectors(arg, index) or [] for arg in varying]
        if not all(found) or (term.op == "div" and index.name in term.args[1].free):
            return None
        coefficient = make(term.op, *(ONE if arg in varying else arg for arg in term.args))
        head, *rest = (vector for part in found for vector in part)
        return [make("mul", coefficient, head), *rest]

    def product(part: Expr) -> Expr:
        if part.op != "Sum" or part.shape or part.args[2:] != (ONE, size):
            return part
        terms = [vectors(term, part.args[1]) or [] for term in terms_of(meaning(part.args[0]))]
        if not all(0 < len(term) <= 2 for term in terms):
            return part
        return plus(*(make("mul", term[0].T, (*term, ones)[1]) for term in terms))

    return transform(expr, product)


def _multiple(part: Expr, done: dict[Expr, Expr], multiples: dict[Expr, Expr]) -> Expr:
    if part.op in ("identity", "zero"):
        return ONE if part.op == "identity" else ZERO
    if part.op != "mul":
        return make(part.op, *(multiples[arg] if arg.shape else done[arg] for arg in part.args), data=part.data)
    scalars, closed, chain = split_product(part.args)
    if any(factor not in multiples for factor in chain):
        return ZERO
    inner = [make("mul", *(done[factor] for factor in run)) for run in closed]
    return make("mul", *(done[scalar] for scalar in scalars), *inner, *(multiples[factor] for factor in chain))
