"""Series, as their first terms and an enclosure of the rest; and limits at the end of a range."""

from __future__ import annotations

from contextlib import suppress

from flint import arb, fmpq

from derivant.balls import Imprecise, Scalar
from derivant.search.counterexamples.infinite.curve import Curve
from derivant.search.counterexamples.infinite.growth import (
    Diverges,
    Expansion,
    Tail,
    Unsettled,
    constant,
    dominant,
    stays_large,
    trend,
    x_to,
)
from derivant.search.counterexamples.infinite.remainder import remainder

# Where the tail starts, and how many terms its expansion keeps. Few suffice where the terms fall geometrically.
_ATTEMPTS = ((128, 4), (1024, 4), (1024, 9), (8192, 4))
_FAR = fmpq(2**256)


def series(curve: Curve, first: int, direction: int, bits: int) -> arb:
    """The sum over first, first + direction, and so on. It aims at so many bits."""
    lower, upper = (fmpq(first), None)[::direction]
    curve.require_support(lower, upper, discrete=True)
    head, done, best = arb(0), 0, None
    for start, order in _ATTEMPTS:
        try:
            rest = _rest(curve, Tail(fmpq(start), order, even=True), first, direction)
        except Imprecise:
            continue
        head += sum(curve.probe(fmpq(first + direction * k), 1) for k in range(done, start))
        done = start
        if best is None or (head + rest).rad() < best.rad():
            best = head + rest
        # A tail that falls like a power allows only so much.
        if best.rad() <= curve.size / 2 ** (curve.aim(bits) - (16 if order > 4 else 0)):
            break
    if best is None:
        _rest(curve, Tail(_FAR, 4, even=True), first, direction)  # it may diverge
        raise Imprecise("its tail starts too far out")
    return best


def _rest(curve: Curve, tail: Tail, first: int, direction: int) -> Scalar:
    """Terms are taken in pairs, so that alternating signs cancel. That is sound once they tend to 0."""
    pair = [
        curve.expansion(tail, tail.add(x_to(1, fmpq(direction)), constant(fmpq(first + direction * step))))
        for step in (0, 1)
    ]
    for term in pair:
        if (lead := dominant(term)) and stays_large(lead.scale):
            raise Diverges("it diverges")
        if any(trend(part.scale) != -1 for part in term):
            raise Unsettled("its terms could not be shown to tend to 0")
    with suppress(Diverges, Unsettled):
        return sum(remainder(tail, term, stride=2) for term in pair)
    return remainder(tail, tail.add(*pair), stride=2)


def limit(curve: Curve, approach: Expansion) -> Scalar:
    """The limit as the variable follows this expansion."""
    tail = Tail(_FAR, 4)
    f = curve.expansion(tail, tail.tidy(approach))
    growing, level, _ = tail.split(f)
    if growing:
        raise Diverges("it diverges") if (lead := dominant(f)) and trend(lead.scale) else Unsettled("it has no limit")
    return level
