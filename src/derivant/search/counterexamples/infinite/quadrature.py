"""Integrals: Arb's Gauss–Legendre rule with error bounds, and an expansion at each singular or infinite end."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from flint import acb, arb, fmpq

from derivant.balls import Imprecise, NoValue, Scalar, Singular
from derivant.reals.precision import working_precision
from derivant.reals.values import sign
from derivant.search.counterexamples.infinite.curve import Curve
from derivant.search.counterexamples.infinite.growth import Tail, Unsettled, constant, x_to
from derivant.search.counterexamples.infinite.remainder import remainder

MAX_EVALUATIONS = 6000  # for one piece
MAX_BREAKS = 6
_ORDER = 3


class _Piece(NamedTuple):
    """The points anchor + span·s, for s from 0 to 1 or, if `outward`, from 1 on."""

    anchor: Scalar
    span: Scalar
    outward: bool = False


def integral(curve: Curve, lower: Scalar | None, upper: Scalar | None, bits: int) -> arb:
    """None is an infinite limit. It aims at so many bits, relative to the integral of |f|."""
    if lower is not None and upper is not None and (side := sign(upper - lower)) <= 0:
        return -integral(curve, upper, lower, bits) if side else arb(0)
    curve.require_support(lower, upper, discrete=False)
    pieces = list(_pieces(curve, lower, upper))
    for piece in pieces:
        _survey(curve, piece)
    bits = curve.aim(bits)
    tolerance = curve.size / 2**bits
    ends = []
    failure: NoValue | None = None
    for piece in pieces:
        try:
            ends.append(_end(curve, piece, bits, tolerance))
        except (Imprecise, Unsettled) as caught:  # another end may yet diverge
            failure = failure if isinstance(failure, Unsettled) else caught
    if failure:
        raise failure
    bulk = (_bulk(curve, piece, reach, bits, tolerance) for piece, (reach, _) in zip(pieces, ends, strict=True))
    return sum(bulk, sum((rest for _, rest in ends), arb(0)))


def _pieces(curve: Curve, lower: Scalar | None, upper: Scalar | None) -> Iterator[_Piece]:
    inside = [x for x in curve.zeros() if (lower is None or x > lower) and (upper is None or x < upper)]
    breaks = [x for x in (lower, *inside[:MAX_BREAKS], upper) if x is not None] or [fmpq(0)]
    for end, anchor, direction in ((lower, breaks[0], fmpq(-1)), (upper, breaks[-1], fmpq(1))):
        if end is None:
            yield from (_Piece(anchor, direction), _Piece(anchor, direction, outward=True))
    for left, right in pairwise(breaks):
        yield from (_Piece(left, (right - left) / 2), _Piece(right, (left - right) / 2))


def _survey(curve: Curve, piece: _Piece) -> None:
    """Probe on a logarithmic grid. This also finds a body that is undefined."""
    for k in (0, 1, 2, 4, 7, 11, 16, 24, 36, 54, 80):
        s = (fmpq(1013, 1009) * 2**k) ** (1 if piece.outward else -1)
        with suppress(Imprecise, Singular):
            curve.probe(piece.anchor + piece.span * s, piece.span * s)


def _end(curve: Curve, piece: _Piece, bits: int, tolerance: arb) -> tuple[int, Scalar]:
    """The power of 2 in s at which the tail starts, or 0 if none is needed, and the tail's integral."""
    anchor, span, outward = piece
    if not outward and curve.complex(acb(arb(anchor) + arb(0, abs(arb(span)) / 2**bits)), False).is_finite():
        return 0, 0
    variable = x_to(1 if outward else -1, span)
    best = None
    for reach in (6, 9, bits // 2, 2 * bits, 8 * bits):
        tail = Tail(fmpq(2**reach), _ORDER)
        with suppress(Imprecise):
            body = curve.expansion(tail, tail.add(variable, constant(anchor)))
            rest = abs(span) * remainder(tail, body if outward else tail.times(body, x_to(-2)))
            best = (reach, rest) if rest.is_finite() else best
            if rest.rad() <= tolerance or rest.rel_accuracy_bits() > bits:
                break
    if best is None:
        raise Imprecise("its tail starts too far out")
    return best


def _bulk(curve: Curve, piece: _Piece, reach: int, bits: int, tolerance: arb) -> arb:
    anchor, span, outward = piece
    evaluations = 0

    def plain(s: acb, analytic: bool) -> acb:
        nonlocal evaluations
        evaluations += 1
        return curve.complex(start + width * s, analytic)

    def logarithmic(u: acb, analytic: bool) -> acb:
        s = (u if outward else -u).exp()
        return plain(s, analytic) * s

    with working_precision(bits + 64 + (0 if outward or anchor == 0 else reach)):
        start, width = acb(arb(anchor)), acb(arb(span))
        limit = min(MAX_EVALUATIONS * (1 + bits // 128), curve.scope.work_left // curve.cost + 1)
        value = acb.integral(
            logarithmic if reach else plain,
            0,
            reach * arb(2).log() if reach else 1,
            rel_tol=arb(2) ** -bits,
            abs_tol=(tolerance / abs(span)).lower(),
            eval_limit=limit,
            depth_limit=limit,
            use_heap=True,
        )
    curve.scope.spend(evaluations * curve.cost * (1 + bits // 256))
    if not value.is_finite():
        raise Imprecise("its integrand could not be bounded")
    return value.real * abs(span)
