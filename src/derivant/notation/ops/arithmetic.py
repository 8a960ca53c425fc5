"""Sums, products and quotients, of scalars and of matrices."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from itertools import product
from math import prod
from operator import add, mul, neg
from typing import Any

from derivant.errors import LimitError, ShapeError
from derivant.notation.ops.sizing import alike, fit, is_unsized, require_scalars
from derivant.notation.tree import ANY_SIZE, INFINITY, ONE, Args, Binding, Checked, Differential, Expr, Number, describe
from derivant.reals import functions

MAX_SIZE_TERMS = 4096


class Neg(Expr):
    spelling, binding, ball = "neg", Binding.SUM, staticmethod(neg)
    __match_args__ = ("operand",)
    operand: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, args[0].shape

    def text(self) -> str:
        return f"-{self.operand.text_within(Binding.PRODUCT)}"

    def differential(self, d: Differential) -> Expr | None:
        return -d(self.operand)


class Add(Expr):
    """a - b is Add(a, Neg(b))."""

    spelling, binding, sympy = "add", Binding.SUM, "Add"
    ball = staticmethod(lambda *terms: reduce(add, terms))
    __match_args__ = ("terms",)
    terms: Args

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        args = alike(args, "add")
        return args, args[0].shape

    def parts(self) -> Iterable[Any]:
        return (self.args,)

    def text(self) -> str:
        first, *rest = self.terms
        signed = ((" - ", term.operand) if isinstance(term, Neg) else (" + ", term) for term in rest)
        start = first.text() if isinstance(first, Neg) else first.text_within(Binding.PRODUCT)
        return start + "".join(sign + term.text_within(Binding.PRODUCT) for sign, term in signed)

    def differential(self, d: Differential) -> Expr | None:
        return Add.tidy(*map(d, self.terms))


class Div(Expr):
    spelling, binding, ball = "div", Binding.PRODUCT, staticmethod(functions.divide)
    __match_args__ = ("top", "bottom")
    top: Expr
    bottom: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        require_scalars("a divisor", args[1])
        return args, args[0].shape

    def text(self) -> str:
        return f"{self.top.text_within(Binding.PRODUCT)}/{self.bottom.text_within(Binding.POWER)}"

    def differential(self, d: Differential) -> Expr | None:
        return d(self.top) / self.bottom - self.top * d(self.bottom) / self.bottom**2


class Mul(Expr):
    """The factors keep their order."""

    spelling, binding, sympy = "mul", Binding.PRODUCT, "Mul"
    ball = staticmethod(lambda *factors: reduce(mul, factors))
    __match_args__ = ("factors",)
    factors: Args

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        if all(arg.shape is None for arg in args):
            return args, None
        factors = list(args)
        sized = [k for k, factor in enumerate(factors) if factor.shape and not is_unsized(factor)]
        rows = cols = ONE
        for k, factor in enumerate(factors):
            if factor.shape is None:
                continue
            if rows is ONE and cols is ONE:  # what came before is a scalar
                following = next((factors[j] for j in sized if j >= k), None)
                if following is None:
                    return tuple(factors), (ANY_SIZE, ANY_SIZE)
                rows = cols = following.rows
            factors[k] = factor = fit(factor, cols, cols)
            if factor.rows is not cols:
                # In A*x.T*y the row x.T does not continue A: it opens a 1x1 product.
                end = next((j for j in sized if j > k and factors[j].is_vector), None)
                if factor.rows is ONE and end is not None:
                    return Mul(*factors[:k], Mul(*factors[k : end + 1]), *factors[end + 1 :])
                before = factors[0] if k == 1 else Mul(*factors[:k])
                raise ShapeError(f"cannot multiply {describe(before)} by {describe(factor)}")
            cols = factor.cols
        return tuple(factors), (rows, cols)

    def parts(self) -> Iterable[Any]:
        return (self.args,)

    @property
    def is_of_scalars(self) -> bool:
        return not any(factor.shape for factor in self.factors)

    def text(self) -> str:
        def is_bare(factor: Expr) -> bool:
            """a*(b/c) may be written a*b/c, unless that would regroup a matrix product."""
            return isinstance(factor, Div) and not any(part.shape for part in (factor, *factor.top.args))

        needs = (Binding.PRODUCT if not k or is_bare(f) else Binding.POWER for k, f in enumerate(self.factors))
        return "*".join(factor.text_within(need) for factor, need in zip(self.factors, needs, strict=True))

    def differential(self, d: Differential) -> Expr | None:
        fs = self.factors
        return Add.tidy(*(Mul.tidy(*fs[:k], d(f), *fs[k + 1 :]) for k, f in enumerate(fs) if d.moves(f)))


def rational(expr: Expr) -> Fraction | None:
    """The value of a numeral, a fraction of numerals, or the negative of either."""
    if isinstance(expr, Number):
        return expr.value
    if expr.free:
        return None
    if isinstance(expr, Neg):
        inner = rational(expr.operand)
        return None if inner is None else -inner
    if isinstance(expr, Div):
        top, bottom = rational(expr.top), rational(expr.bottom)
        return top / bottom if top is not None and bottom else None
    return None


def terms_of(expr: Expr) -> Args:
    return expr.terms if isinstance(expr, Add) else (expr,)


def factors_of(expr: Expr) -> Args:
    return expr.factors if isinstance(expr, Mul) else (expr,)


def total_size(sizes: Iterable[Expr]) -> Expr:
    """A sum of dimensions, in one fixed order so that equal sizes are the same node."""
    parts = [part for size in sizes for part in terms_of(size)]
    terms = sorted((part for part in parts if not isinstance(part, Number)), key=str)
    if count := sum(part.value for part in parts if isinstance(part, Number)):
        terms.append(Number(data=(Fraction(count), None)))
    return terms[0] if len(terms) == 1 else Add(*terms)


def product_size(first: Expr, second: Expr) -> Expr:
    """Multiplied out, and in the form of `total_size`: so 2 times n is n + n."""
    terms: list[Expr] = []
    for left, right in product(terms_of(first), terms_of(second)):
        factors = (*factors_of(left), *factors_of(right))
        count = prod((factor.value for factor in factors if isinstance(factor, Number)), start=Fraction(1))
        names = sorted((factor for factor in factors if not isinstance(factor, Number)), key=str)
        if len(terms) + count * bool(names) > MAX_SIZE_TERMS:
            raise LimitError(f"a size may have {MAX_SIZE_TERMS} terms at most, once it is multiplied out")
        terms += [Mul(*names) if names[1:] else names[0]] * int(count) if names else [Number(data=(count, None))]
    return total_size(terms)


MINUS_INFINITY: Expr = Neg(INFINITY)
INFINITE = (INFINITY, MINUS_INFINITY)
