"""How a product is set out: one bar, one root, equal exponents shared, the exponential last."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, PI, Expr, build, ops

HALF = Fraction(1, 2)
_KINDS = {ops.Number: 0, ops.Pi: 1, ops.Symbol: 2, ops.Let: 2, ops.Abs: 3, ops.Add: 4}


@dataclass
class Factor:
    base: Expr
    exponent: Form
    mentioned: int = 1 << 20  # how early the author mentioned it

    @property
    def place(self) -> tuple[int, int]:
        return 9 if self.base.shape else _KINDS.get(type(self.base), 5), self.mentioned

    @property
    def is_constant(self) -> bool:
        return isinstance(self.base, ops.Number) or self.base is PI


def _is_negative(exponent: Form) -> bool:
    return all(c < 0 for rational in exponent.terms.values() for c, monomial in rational.monomials() if monomial)


def product_tree(present: Callable[[Form], Expr], content: Fraction, factors: list[Factor], exponential: Expr) -> Expr:
    factors = _with_one_bar(sorted(factors, key=lambda factor: factor.place))
    above: list[Expr] = []
    below: list[Expr] = []
    powers_above: list[Expr] = []
    powers_below: list[Expr] = []
    for exponent, members in _by_exponent(factors):
        top, bottom = (build.times(*(base ** abs(k) for base, k in members if k * side > 0)) for side in (1, -1))
        if top is ONE:
            top, bottom, exponent = bottom, top, -exponent
        if _is_negative(exponent) and bottom is not ONE:
            top, bottom, exponent = bottom, top, -exponent
        if _is_negative(exponent):
            powers_below.append((top / bottom) ** present(-exponent))
        else:
            powers_above.append((top / bottom) ** present(exponent))
    root_above: list[Expr] = []
    root_below: list[Expr] = []
    functions_above: list[Expr] = []
    functions_below: list[Expr] = []
    for factor in factors:
        k, base = factor.exponent.value, factor.base
        if not k:
            continue
        if isinstance(base, ops.Number):
            prime = base.value
            content, k = content * prime ** (k // 1), k % 1
            if k and content.denominator % prime == 0:
                content, k = content * prime, k - 1
        if abs(k) == HALF and not isinstance(base, ops.Abs):
            (root_above if k > 0 else root_below).append(base)
        elif k:
            lines = (functions_above, functions_below) if factor.place[0] >= 5 else (above, below)
            lines[k < 0].append(base ** abs(k))
    if root_above:
        apart = any(isinstance(base, ops.Number) for base in root_below) and all(
            isinstance(base, ops.Number) for base in root_above
        )
        above.append(build.sqrt(build.times(*root_above) / (ONE if apart else build.times(*root_below))))
        root_below *= apart
    if root_below:
        functions_below.append(build.sqrt(build.times(*root_below)))
    matrices = [factor for factor in functions_above if factor.shape]
    top = build.times(abs(content.numerator), *above, *powers_above, *(f for f in functions_above if not f.shape))
    bottom = build.times(content.denominator, *below, *powers_below, *functions_below)
    after = [*matrices, *[exponential] * (exponential is not ONE)]
    whole = ops.Mul(top / bottom, *after) if after and bottom is not ONE else build.times(top / bottom, *after)
    return -whole if content < 0 else whole


def _with_one_bar(factors: list[Factor]) -> list[Factor]:
    """|a|*|b| is |a*b|."""
    merged: list[Factor] = []
    for factor in factors:
        last = merged[-1] if merged else None
        if (
            last
            and isinstance(last.base, ops.Abs)
            and isinstance(factor.base, ops.Abs)
            and last.exponent == factor.exponent
        ):
            last.base = ops.Abs(last.base.argument * factor.base.argument)
        else:
            merged.append(factor)
    return merged


def _by_exponent(factors: list[Factor]) -> list[tuple[Form, list[tuple[Expr, int]]]]:
    """Gather the factors with symbolic exponents, as in (R/2)**(nu/2). Each is left with the number that remains."""
    groups: list[tuple[Form, list[tuple[Expr, int]]]] = []
    for factor in sorted(factors, key=lambda factor: factor.is_constant):
        if factor.exponent.value is not None:
            continue
        for exponent, members in groups:
            multiples = (1, -1, 2, -2) if isinstance(factor.base, ops.Number) else (1, -1)
            rests = ((k, (factor.exponent - exponent * k).value) for k in multiples)
            if found := next(((k, r) for k, r in rests if r == 0 or (r is not None and factor.is_constant)), None):
                members.append((factor.base, found[0]))
                members.sort(key=lambda member: _KINDS.get(type(member[0]), 5))
                factor.exponent = factor.exponent - exponent * found[0]
                break
        else:
            groups.append((factor.exponent, [(factor.base, 1)]))
            factor.exponent = factor.exponent * 0
    return groups
