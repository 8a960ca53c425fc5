"""Functions on asymptotic expansions. One that is not listed here is expanded through its declaration."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from math import factorial

from flint import arb, arb_series, fmpq

from derivant.balls import Scalar, is_exact
from derivant.notation import Expr, ops
from derivant.reals import functions
from derivant.search.counterexamples.infinite.growth import LOG, Expansion, Tail, Term, Unsettled, constant, up_to

_ONE, _HALF = constant(fmpq(1)), fmpq(1, 2)


def _minus(tail: Tail, f: Expansion, g: Expansion) -> Expansion:
    return tail.add(f, tail.scaled(g, fmpq(-1)))


def _divide(tail: Tail, f: Expansion, g: Expansion) -> Expansion:
    return tail.times(f, tail.power(g, fmpq(-1)))


def _power(tail: Tail, base: Expansion, exponent: Expansion) -> Expansion:
    if not any(term.scale for term in exponent):
        return tail.power(base, tail.values(exponent))
    side = tail.sign(base)
    if side == 0 and tail.sign(exponent) > 0:
        return base
    size = tail.exp(tail.times(exponent, tail.log(tail.scaled(base, fmpq(side)))))
    if side > 0:
        return size
    whole = all(is_exact(c) and c.q == 1 and scale in ({}, {LOG: 1}, {LOG: 2}) for c, scale in exponent)
    if not (tail.even and whole):
        raise Unsettled("a negative base has a varying exponent")
    return tail.scaled(size, functions.power(fmpq(-1), tail.split(exponent)[1]))


def _extreme(side: int) -> Callable[..., Expansion]:
    return lambda tail, *fs: reduce(lambda f, g: f if tail.sign(_minus(tail, f, g)) == side else g, fs)


def _absolute(tail: Tail, f: Expansion) -> Expansion:
    if len(f) == 1:
        return [Term(abs(f[0].coefficient), f[0].scale)]
    return tail.scaled(f, fmpq(tail.sign(f)))


def _analytic(name: str, tail: Tail, f: Expansion) -> Expansion:
    """A function of a bounded argument, from FLINT's power series."""
    growing, level, small = tail.split(f)
    if growing:
        raise Unsettled(f"{name} of an unbounded argument has no limit")

    def coefficient(j: int, t: Scalar) -> Scalar:
        series = getattr(arb_series([arb(level + t), 1], prec=j + 1), name)().coeffs()
        value = series[j] if j < len(series) else arb(0)
        if not value.is_finite():
            raise Unsettled(f"{name} has a pole at the end of the range")
        return value.fmpq() if value.is_exact() else value

    return tail.taylor(coefficient, small)


def _wave(quarter_turns: int) -> Callable[[Tail, Expansion], Expansion]:
    def expand(tail: Tail, f: Expansion) -> Expansion:
        growing, level, small = tail.split(f)

        def coefficient(j: int, t: Scalar) -> Scalar:
            turns = j + quarter_turns
            return (
                (-1) ** (turns // 2) * functions.entire(("sin", "cos")[turns % 2], turns % 2)(level + t) / factorial(j)
            )

        return constant(arb(0, 1)) if growing else tail.taylor(coefficient, small)

    return expand


def _erfc(tail: Tail, f: Expansion) -> Expansion:
    """For z > 0, erfc z = exp(-z²)/(z√π)·(1 - θ/(2z²)) with θ in [0, 1]."""
    if not tail.split(f)[0]:
        return _analytic("erfc", tail, f)
    if tail.sign(f) < 0:
        return _minus(tail, constant(fmpq(2)), _erfc(tail, tail.scaled(f, fmpq(-1))))
    bell = tail.exp(tail.scaled(tail.times(f, f), fmpq(-1)))
    series = tail.add(tail.power(f, fmpq(-1)), tail.scaled(tail.power(f, fmpq(-3)), up_to(-_HALF)))
    return tail.scaled(tail.times(bell, series), arb.pi().rsqrt())


def _erf(tail: Tail, f: Expansion) -> Expansion:
    return _minus(tail, _ONE, _erfc(tail, f))


def _atan(tail: Tail, f: Expansion) -> Expansion:
    if not tail.split(f)[0]:
        return _analytic("atan", tail, f)
    return _minus(tail, constant(tail.sign(f) * arb.pi() / 2), _analytic("atan", tail, tail.power(f, fmpq(-1))))


def _loggamma(tail: Tail, f: Expansion) -> Expansion:
    """Stirling's series, whose remainder lies between 0 and the next term."""
    logarithm = tail.log(f)
    if not tail.split(f)[0]:
        return _minus(tail, _analytic("lgamma", tail, tail.add(f, _ONE)), logarithm)
    weights = {-1: fmpq(1, 12), -3: fmpq(-1, 360), -5: up_to(fmpq(1, 1260))}
    return tail.add(
        tail.times(tail.add(f, constant(-_HALF)), logarithm),
        tail.scaled(f, fmpq(-1)),
        constant((2 * arb.pi()).log() / 2),
        *(tail.scaled(tail.power(f, fmpq(power)), weight) for power, weight in weights.items()),
    )


def _gammas(tail: Tail, above: list[Expansion], below: list[Expansion]) -> Expansion:
    top, bottom = (tail.add(*(_loggamma(tail, f) for f in fs)) for fs in (above, below))
    return tail.exp(_minus(tail, top, bottom))


def _binomial(tail: Tail, n: Expansion, k: Expansion) -> Expansion:
    rest = tail.add(_minus(tail, n, k), _ONE)
    counts = all(is_exact(c) and c.q == 1 and scale in ({}, {LOG: 1}) for c, scale in n + k)
    if tail.even and counts and tail.sign(tail.add(n, _ONE)) > 0 and tail.sign(rest) <= 0:
        return []
    return _gammas(tail, [tail.add(n, _ONE)], [tail.add(k, _ONE), rest])


def by_monotony(function: Callable[[Scalar], Scalar], tail: Tail, f: Expansion) -> Expansion:
    """A continuous monotone function lies between its values at the argument's limit and at its furthest from that."""
    growing, level, small = tail.split(f)
    if growing:
        raise Unsettled("a function in it is not bounded at the end of a range")
    furthest = level + tail.sign(small) * arb(tail.values(small)).abs_upper().fmpq()
    return constant(arb(function(level)).union(arb(function(furthest))))


EXPANSIONS: dict[type[Expr], Callable[..., Expansion]] = {
    ops.Add: Tail.add,
    ops.Neg: lambda tail, f: tail.scaled(f, fmpq(-1)),
    ops.Mul: lambda tail, *fs: reduce(tail.times, fs),
    ops.Div: _divide,
    ops.Pow: _power,
    ops.Sqrt: lambda tail, f: tail.power(f, _HALF),
    ops.Exp: Tail.exp,
    ops.Log: Tail.log,
    ops.Abs: _absolute,
    ops.Sign: lambda tail, f: constant(fmpq(tail.sign(f))),
    ops.Max: _extreme(1),
    ops.Min: _extreme(-1),
    ops.Sin: _wave(0),
    ops.Cos: _wave(1),
    ops.Tan: lambda tail, f: _analytic("tan", tail, f),
    ops.Atan: _atan,
    ops.Erf: _erf,
    ops.Erfc: _erfc,
    ops.LogGamma: _loggamma,
    ops.Gamma: lambda tail, f: _gammas(tail, [f], []),
    ops.Beta: lambda tail, a, b: _gammas(tail, [a, b], [tail.add(a, b)]),
    ops.Binomial: _binomial,
}
