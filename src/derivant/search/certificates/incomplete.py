"""Incomplete Gamma and Beta functions, as primitives of a power of x times exp(-b*x**k) or (c + d*x**k)**q."""

from __future__ import annotations

from contextlib import suppress

from derivant.kernel.outcome import NEGATIVE, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import Expr, ops
from derivant.search.certificates.anatomy import Variable


def primitive(x: Variable, term: Form) -> Form | None:
    """The term may have a polynomial factor too. The constant of each monomial is found by differentiating."""
    parts, found = x.anatomy(term), x.algebra.zero
    power = parts.bases.get(x.form, x.algebra.zero)
    others = [(base, q) for base, q in parts.bases.items() if base != x.form and not _is_whole(q)]
    if len(others) + bool(parts.exponent) != 1 or any(map(x.within, parts.bases.values())):
        return None
    with suppress(Unproved), x.normaliser.tentatively():
        kernel = x.power(x.form, power) * (x.power(*others[0]) if others else x.algebra.exp(parts.exponent))
        for degree, c in enumerate(x.polynomial(x.ratio(term, kernel)) or ()):
            rise = power + degree + 1
            if c and (function := _beta(x, rise, *others[0]) if others else _gamma(x, rise, parts.exponent)):
                shape = x.normaliser.scalar(function)
                found += shape * x.ratio(c * x.form**degree * kernel, x.derivative(shape))
        if found and x.algebra.is_zero(x.derivative(found) - term):
            return found
    return None


def _is_whole(exponent: Form) -> bool:
    return exponent.value is not None and exponent.value.denominator == 1 and exponent.value > 0


def _gamma(x: Variable, rise: Form, exponent: Form) -> Expr | None:
    [part, *others] = x.parts(exponent)
    if others or (k := x.degree(part)) is None:
        return None
    return ops.GammaInc(x.ratio(rise, k).tree(), (-exponent).tree())


def _beta(x: Variable, rise: Form, base: Form, q: Form) -> Expr | None:
    if (binomial := x.binomial(x.written_out(base))) is None:
        return None
    c, d, k = binomial
    a, u = x.ratio(rise, k), x.ratio(d, c) * x.power(x.form, k)
    if x.algebra.sign(c * d) == NEGATIVE:
        return ops.BetaInc(a.tree(), (q + 1).tree(), (-u).tree())
    return ops.BetaInc(a.tree(), (-q - a).tree(), x.ratio(u, u + 1).tree())
