"""What an integral or a series still has to gain beyond the start of its tail."""

from __future__ import annotations

from math import factorial

from flint import arb, arb_series, fmpq

from derivant.balls import Scalar, is_exact
from derivant.search.counterexamples.infinite.growth import (
    LOG,
    LOG_LOG,
    Diverges,
    Expansion,
    Scale,
    Tail,
    Unsettled,
    dominant,
    product,
    stays_large,
    trend,
    up_to,
)

_BORDERLINE: Scale = {LOG: fmpq(1), LOG_LOG: fmpq(1)}  # 1/(x·log x) is the smallest scale here that diverges


def remainder(tail: Tail, f: Expansion, stride: int = 0) -> Scalar:
    """The integral of f from the start; with a stride, its sum over start, start + stride, and so on."""
    if (lead := dominant(f)) and stays_large(product(lead.scale, _BORDERLINE)):
        raise Diverges("it diverges")
    if any(trend(product(term.scale, _BORDERLINE)) != -1 for term in f):
        raise Unsettled("it could not be shown to converge")
    return sum((term.coefficient * _of_scale(tail, term.scale, stride) for term in f), arb(0))


def _of_scale(tail: Tail, scale: Scale, stride: int) -> arb:
    power, logs = scale.get(LOG, fmpq(0)), scale.get(LOG_LOG, fmpq(0))
    if scale.keys() <= {LOG, LOG_LOG} and power > -64:
        if not stride:
            if power == -1:
                return tail.log_start ** arb(logs + 1) / -(logs + 1)
            return (-(power + 1) * tail.log_start).gamma_upper(arb(logs + 1)) / arb(-power - 1) ** arb(logs + 1)
        if is_exact(logs) and logs.q == 1 and 0 <= logs <= 8:
            # Σ x⁻ˢ is Hurwitz's zeta function, and each derivative in s brings a factor -log x.
            count = int(logs.p)
            s = arb_series([arb(-power), 1], prec=count + 1)
            zeta = s.zeta(arb(tail.start / stride)) * (-s * arb(stride).log()).exp()
            return (-1) ** count * factorial(count) * zeta.coeffs()[count]
    # Otherwise compare with x^(-1 - excess), whose sum is at most its integral and its first term.
    excess = fmpq(1, 8) if max(scale) > LOG else (arb(-power - 1) / 2).lower().min(arb(1) / 8).fmpq()
    if excess <= 0:
        raise Unsettled("it converges too slowly to be bounded")
    ceiling = tail.extent(product(scale, {LOG: 1 + excess}))
    return up_to(ceiling.upper() * (-excess * tail.log_start).exp() * (1 / excess + 1))
