"""The regularised incomplete gamma and beta functions, by routes that stay quick when a shape is large."""

from __future__ import annotations

from collections.abc import Callable

from flint import arb, ctx

from derivant.reals.values import OutOfReach, Scalar

MAX_SHAPE = 10**12  # at which Arb's own functions are used
_LARGE = 100
_TERMS_PER_BIT = 16


def _moderate(shape: Scalar) -> arb:
    if shape > MAX_SHAPE:
        raise OutOfReach(f"an incomplete function is evaluated here for shapes up to {MAX_SHAPE:.0e}")
    return arb(shape)


def upper_gamma(a: Scalar, x: Scalar) -> arb:
    if a > MAX_SHAPE and 2 * x < a:
        return 1 - lower_gamma(a, x)
    return arb(x).gamma_upper(_moderate(a), regularized=1)


def lower_gamma(a: Scalar, x: Scalar) -> arb:
    if x == 0:
        return arb(0)
    shape, end = arb(a), arb(x)
    total = _series(lambda k: end / (shape + 1 + k)) if x < a else None
    if total is None:
        return 1 - upper_gamma(a, x)
    return (shape * end.log() - end - (shape + 1).lgamma()).exp() * total


def beta(a: Scalar, b: Scalar, x: Scalar) -> arb:
    if x == 0 or x == 1:
        return arb(x)
    if a > _LARGE or b > _LARGE:
        if (direct := _by_parts(a, b, x)) is not None:
            return direct
        if (complement := _by_parts(b, a, 1 - x)) is not None:
            return 1 - complement
    elif 2 * x > 1:  # Arb falls back on quadrature close to 1
        return 1 - arb(1 - x).beta_lower(arb(b), arb(a), regularized=1)
    return arb(x).beta_lower(_moderate(a), _moderate(b), regularized=1)


def _by_parts(a: Scalar, b: Scalar, x: Scalar) -> arb | None:
    """I_x(a, b), by integrating by parts again and again. Once k > b, the next term bounds what remains."""
    a, b, x, rest = arb(a), arb(b), arb(x), arb(1 - x)
    total = _series(lambda k: (b - 1 - k) / (a + 1 + k) * x / rest)
    first = a * x.log() + (b - 1) * rest.log() + (a + b).lgamma() - (a + 1).lgamma() - b.lgamma()
    return None if total is None else first.exp() * total


def _series(ratio: Callable[[int], arb]) -> arb | None:
    """1 + ρ₀ + ρ₀ρ₁ + ... for falling ratios, or None if the terms do not soon become small.

    Once ρₖ < 1, what remains from term k on is at most |term|/(1 - max(ρₖ, 0)).
    """
    most = _TERMS_PER_BIT * ctx.prec
    if not ratio(most) < 0.95:
        return None
    total, term, small = arb(0), arb(1), arb(2) ** (8 - ctx.prec)
    for k in range(most):
        step = ratio(k)
        if step < 1 and (remainder := abs(term) / (1 - step.max(0))) < small * abs(total):
            return total + arb(0, remainder.upper())
        if step < -1:
            break
        total, term = total + term, term * step
    return None
