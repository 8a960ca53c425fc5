"""Integrals of normal tails, waves, Bessel forms and differences, each against SciPy's quadrature at one point."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import derivant as dv
from derivant.derivation.inputs import understand
from derivant.kernel.outcome import Unproved
from derivant.kernel.proof import prove
from derivant.notation import ops
from derivant.search.certificates.proposer import SEARCH

ASSUME = ["positive a, b, s", "0 < q < 1"]
a, b, s, m, t, q = (POINT := {"a": 2.5, "b": 1.75, "s": 0.75, "m": 0.3, "t": -0.4, "q": 0.3}).values()
Phi, phi, exp, cos, sin, pi, inf = special.ndtr, stats.norm.pdf, np.exp, np.cos, np.sin, np.pi, np.inf
ENDS = {"oo": inf, "-oo": -inf, "t": t, "pi": pi, "2*pi": 2 * pi, "pi/2": pi / 2, "Max(b, m)": b}
CASES = [
    ("x**2*Phi(m + t*x)*phi(x)", "-oo", "oo", lambda x: x * x * Phi(m + t * x) * phi(x)),
    ("Phi(m + b*x)", "-oo", "t", lambda x: Phi(m + b * x)),
    ("Phi(t*x)*phi(x)", 0, "oo", lambda x: Phi(t * x) * phi(x)),
    ("Phi(a*x)*Phi(b*x)*phi(x)", "-oo", "oo", lambda x: Phi(a * x) * Phi(b * x) * phi(x)),
    ("x**b*(1 - Phi(x))", 0, "oo", lambda x: x**b * Phi(-x)),
    ("x*TruncatedNormal(x | m, sd=s, lower=t)", "t", "oo", lambda x: x * phi(x, m, s) / Phi((m - t) / s)),
    ("erfc(x)**2", 0, "oo", lambda x: special.erfc(x) ** 2),
    ("exp(-s*x)*erf(sqrt(x))", 0, "oo", lambda x: exp(-s * x) * special.erf(x**0.5)),
    ("x*cos(t*x)*Normal(x | m, sd=s)", "-oo", "oo", lambda x: x * cos(t * x) * phi(x, m, s)),
    ("sin(x)**3*Normal(x | m, sd=s)", "-oo", "oo", lambda x: sin(x) ** 3 * phi(x, m, s)),
    ("cos(t*x)/(s**2 + x**2)**3", 0, "oo", lambda x: cos(t * x) / (s * s + x * x) ** 3),
    ("sin(t*x)*Gamma(x | a, rate=b)", 0, "oo", lambda x: sin(t * x) * stats.gamma.pdf(x, a, scale=1 / b)),
    ("(1 - cos(t*x))*exp(-x)/x", 0, "oo", lambda x: (1 - cos(t * x)) * exp(-x) / x),
    ("cos(2*x)*exp(b*cos(x - m))", 0, "2*pi", lambda x: cos(2 * x) * exp(b * cos(x - m))),
    ("1/(1 + q**2 - 2*q*cos(x))", 0, "pi", lambda x: 1 / (1 + q * q - 2 * q * cos(x))),
    ("sin(x)**a*cos(x)**b", 0, "pi/2", lambda x: sin(x) ** a * cos(x) ** b),
    ("(atan(a*x) - atan(b*x))/x", 0, "oo", lambda x: (math.atan(a * x) - math.atan(b * x)) / x),
    ("(x**a - x**b)/log(x)", 0, 1, lambda x: (x**a - x**b) / math.log(x)),
    ("(exp(-x**2) - exp(-3*x**2))/x", 0, "oo", lambda x: (exp(-x * x) - exp(-3 * x * x)) / x),
    ("x**2/(exp(b*x) - 1)", 0, "oo", lambda x: x * x * exp(-b * x) / -math.expm1(-b * x)),
    ("4*x**4/(1 + x**4)**2", 0, "oo", lambda x: 4 * x**4 / (1 + x**4) ** 2),
    ("x/((1 + x)*(x**2 + x + 1)**2)", 0, "oo", lambda x: x / ((1 + x) * (x * x + x + 1) ** 2)),
    ("exp(-b*cosh(x))", 0, "oo", lambda x: exp(-b * math.cosh(min(x, 50)))),
    ("GIG(x | t, a, b)/x", 0, "oo", lambda x: stats.geninvgauss.pdf(x, t, (a * b) ** 0.5, scale=(b / a) ** 0.5) / x),
    ("x**(-a - 1)", "Max(b, m)", "oo", lambda x: x ** (-a - 1)),
]


def value_of(derivation, **more):
    assert derivation.status == "proved"
    return derivation.evaluator()(**{name: (POINT | more)[name] for name in derivation.line.free})


@pytest.mark.parametrize(("body", "lower", "upper", "function"), CASES, ids=[case[0] for case in CASES])
def test_an_integral(body, lower, upper, function):
    expected, _ = integrate.quad(function, ENDS.get(lower, lower), ENDS.get(upper, upper), epsabs=1e-11, limit=200)
    assert value_of(dv.integrate(body, ("x", lower, upper), assume=ASSUME)) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("body", "first", "last", "expected"),
    [
        ("binomial(n, k)**2", 0, "n", sum(math.comb(6, k) ** 2 for k in range(7))),
        ("k*binomial(n + 3, k)*binomial(2*n, n - k)", 0, "n", stats.hypergeom.mean(21, 9, 6) * math.comb(21, 6)),
        ("q**k/(k + 1)", 0, "oo", sum(q**k / (k + 1) for k in range(60))),
        ("k**(-a - 1)", 1, "oo", special.zeta(a + 1)),
    ],
)
def test_a_sum(body, first, last, expected):
    found = dv.summation(body, ("k", first, last), assume=[*ASSUME, "positive integer n"])
    assert value_of(found, n=6) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("body", "lower", "written"),
    [
        ("Phi(m + t*x)*phi(x)", "-oo", "Phi(m/sqrt(1 + t**2))"),
        ("1 - Phi(x)", "t", "phi(t) - t*Phi(-t)"),
        ("x**(-a - 1)", "Max(b, m)", "1/(a*Max(b, m)**a)"),
    ],
)
def test_a_result_keeps_the_problems_notation(body, lower, written):
    line = dv.integrate(body, ("x", lower, "oo"), assume=ASSUME).line
    assert str(line) == written and not line.has(ops.Erf, ops.Abs)


@pytest.mark.parametrize(
    "claim",
    [
        "Integral((exp(-a*x) - exp(-t*x))/x, (x, 0, oo)) == log(Abs(t)/a)",
        "Integral((exp(-a*x) - 2*exp(-b*x))/x, (x, 0, oo)) == log(b/a)",
        "Integral((x**(a - 1) + x**(b - 1))/(1 - x), (x, 0, 1)) == -digamma(a) - digamma(b) - 2*EulerGamma",
        "Integral(sin(t*x)/x, (x, 0, oo)) == pi/2",
        "Integral(x*cos(x)/(1 + x**2), (x, -oo, oo)) == pi/exp(1)",
        "Integral(cos(x)/(x**2 + t), (x, -oo, oo)) == pi/sqrt(Abs(t))*exp(-sqrt(Abs(t)))",
        "Integral(cos(x/2)*exp(cos(x)), (x, -pi, pi)) == 2*pi*besseli(1/2, 1)",
        "Integral(1/(a + b*cos(x)), (x, 0, pi)) == pi/sqrt(Abs(a**2 - b**2))",
        "Integral(Phi(t*x), (x, -oo, 0)) == 1/(t*sqrt(2*pi))",
        "Integral(1/(1 + x) - 1/(1 + 2*x), (x, 0, oo)) == -log(2)/2",
        "Sum(k**(-a), (k, 1, oo)) == zeta(a)",
        "Sum(t**k/k, (k, 1, oo)) == -log(Abs(1 - t))",
        "Phi(a) - Phi(b) > 0",
        "sin(a) > 0",
        "sin(asin(t/(1 + t**2))) == -t/(1 + t**2)",
    ],
)
def test_a_near_miss_is_not_proved(claim):
    (relation,), context, _ = understand([claim], ASSUME)
    with pytest.raises(Unproved):
        prove(relation, context, SEARCH)
