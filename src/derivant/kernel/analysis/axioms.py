"""The integrals and series that are taken on trust, each with the conditions under which it converges.

Inside those conditions each may also be differentiated in its parameters, which gives moments and logarithms.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, ops
from derivant.notation.build import symbol
from derivant.notation.declarations import read_declarations
from derivant.notation.ops import derivative
from derivant.notation.reader import read
from derivant.notation.rewrite import substitute


@dataclass(frozen=True)
class Axiom:
    title: str
    left: str  # an integral or a sum in t; a vector t has size d, and a matrix is d x e
    right: str
    parameters: str  # their names, in order
    conditions: tuple[str, ...] = ()
    smooth_in: str = ""  # the parameters in which it may be differentiated


_MATRIX_GAMMA = "pi**(d*(d - 1)/4)*Product(gamma(a + (1 - j)/2), (j, 1, d))*det(B)**(-a)"
_WAVE = "(p*cos(c*t) + q*sin(c*t))"
AXIOMS = {
    "Gauss": Axiom(
        "the Gaussian integral",
        "Integral(exp(-a*t**2 + b*t), (t, -oo, oo))",
        "sqrt(pi/a)*exp(b**2/(4*a))",
        "ab", ("a > 0",), "ab",
    ),
    "Gauss in a vector": Axiom(
        "the Gaussian integral",
        "Integral(exp(-t.T*A*t/2 + b.T*t), (t, -oo, oo))",
        "(2*pi)**(d/2)/sqrt(det(A))*exp(b.T*inv(A)*b/2)",
        "Ab", ("vector t, b : d", "spd A : d"),
    ),
    "Gauss in a matrix": Axiom(
        "the matrix Gaussian integral",
        "Integral(exp(-trace(V*t.T*U*t)/2 + trace(B.T*t)), (t, -oo, oo))",
        "(2*pi)**(d*e/2)*det(U)**(-e/2)*det(V)**(-d/2)*exp(trace(inv(V)*B.T*inv(U)*B)/2)",
        "UVB", ("matrix t, B : d x e", "spd U : d", "spd V : e"),
    ),
    "Student in a vector": Axiom(
        "Student's integral",
        "Integral((c + (t - m).T*A*(t - m))**(-a), (t, -oo, oo))",
        "pi**(d/2)*gamma(a - d/2)/gamma(a)*c**(d/2 - a)/sqrt(det(A))",
        "Amca", ("vector t, m : d", "spd A : d", "c > 0", "a > d/2"),
    ),
    "Gamma in a matrix": Axiom(
        "the matrix Gamma integral",
        "Integral(det(t)**(a - (d + 1)/2)*exp(-trace(B*t)), (t, 0, oo))",
        _MATRIX_GAMMA,
        "aB", ("matrix t : d x d", "spd B : d", "a > (d - 1)/2"), "a",
    ),
    "Gamma in an inverse": Axiom(
        "the matrix Gamma integral in the inverse",
        "Integral(det(t)**(-a - (d + 1)/2)*exp(-trace(B*inv(t))), (t, 0, oo))",
        _MATRIX_GAMMA,
        "aB", ("matrix t : d x d", "spd B : d", "a > (d - 1)/2"), "a",
    ),
    "Gamma": Axiom(
        "the Gamma integral",
        "Integral(t**(a - 1)*exp(-b*t), (t, 0, oo))",
        "gamma(a)*b**(-a)",
        "ab", ("a > 0", "b > 0"), "ab",
    ),
    "Beta": Axiom(
        "the Beta integral",
        "Integral(t**(a - 1)*(1 - t)**(b - 1), (t, 0, 1))",
        "gamma(a)*gamma(b)/gamma(a + b)",
        "ab", ("a > 0", "b > 0"), "ab",
    ),
    "Dirichlet": Axiom(
        "the Dirichlet integral",
        "Integral(Product(t[k]**(a[k] - 1), (k, 1, d)), (t, 0, 1))",
        "Product(gamma(a[k]), (k, 1, d))/gamma(Sum(a[k], (k, 1, d)))",
        "a", ("vector t : d", "positive vector a : d"),
    ),
    "probit": Axiom(
        "the probit-Gaussian integral",
        "Integral(erf(c*t + e)*exp(-a*t**2 + b*t), (t, -oo, oo))",
        "sqrt(pi/a)*exp(b**2/(4*a))*erf((c*b/(2*a) + e)/sqrt(1 + c**2/a))",
        "abce", ("a > 0",), "ab",
    ),
    "Schlömilch": Axiom(
        "the Cauchy-Schlömilch integral",
        "Integral(exp(-a*t - b/t)/sqrt(t), (t, 0, oo))",
        "sqrt(pi/a)*exp(-2*sqrt(a*b))",
        "ab", ("a > 0", "b >= 0"), "a",
    ),
    "Bessel": Axiom(
        "Bessel's integral",
        "Integral(t**(c - 1)*exp(-a*t - b/t), (t, 0, oo))",
        "2*(b/a)**(c/2)*besselk(c, 2*sqrt(a*b))",
        "abc", ("a > 0", "b > 0"),
    ),
    "digamma": Axiom(
        "Gauss's integral for the digamma function",
        "Integral((1 - t**(a - 1))/(1 - t), (t, 0, 1))",
        "digamma(a) + EulerGamma",
        "a", ("a > 0",), "a",
    ),
    "Gauss with a wave": Axiom(
        "the Fourier transform of a Gaussian",
        f"Integral({_WAVE}*exp(-a*t**2 + b*t), (t, -oo, oo))",
        "sqrt(pi/a)*exp((b**2 - c**2)/(4*a))*(p*cos(b*c/(2*a)) + q*sin(b*c/(2*a)))",
        "abcpq", ("a > 0",), "b",
    ),
    "Gamma with a wave": Axiom(
        "the Gamma integral at a complex rate",
        f"Integral({_WAVE}*t**(a - 1)*exp(-b*t), (t, 0, oo))",
        "gamma(a)*(b**2 + c**2)**(-a/2)*(p*cos(a*atan(c/b)) + q*sin(a*atan(c/b)))",
        "abcpq", ("a > 0", "b > 0"),
    ),
    "Cauchy with a wave": Axiom(
        "Laplace's integral",
        f"Integral({_WAVE}/((t - x)**2 + b), (t, -oo, oo))",
        "pi/sqrt(b)*exp(-sqrt(b)*Abs(c))*(p*cos(c*x) + q*sin(c*x))",
        "xbcpq", ("b > 0",), "b",
    ),
    "sine": Axiom(
        "Dirichlet's sine integral",
        "Integral(sin(c*t)/t, (t, 0, oo))",
        "pi/2*sign(c)",
        "c",
    ),
    "von Mises": Axiom(
        "Bessel's integral over a period",
        f"Integral({_WAVE}*exp(a*cos(t - x)), (t, b, b + 2*pi))",
        "2*pi*besseli(c, a)*(p*cos(c*x) + q*sin(c*x))",
        "abxcpq", ("integer c",),
    ),
    "logarithmic": Axiom(
        "the logarithmic series",
        "Sum(x**(t + 1)/(t + 1), (t, 0, oo))",
        "-log(1 - x)",
        "x", ("x >= -1", "x < 1"),
    ),
    "zeta": Axiom(
        "the series of the zeta function",
        "Sum((t + 1)**(-a), (t, 0, oo))",
        "zeta(a)",
        "a", ("a > 1",),
    ),
    "exponential": Axiom(
        "the exponential series",
        "Sum(x**t/factorial(t), (t, 0, oo))",
        "exp(x)",
        "x", (), "x",
    ),
    "negative binomial": Axiom(
        "the binomial series",
        "Sum(gamma(a + t)/factorial(t)*x**t, (t, 0, oo))",
        "gamma(a)*(1 - x)**(-a)",
        "ax", ("a > 0", "x > -1", "x < 1"), "x",
    ),
    "binomial": Axiom(
        "the binomial theorem",
        "Sum(binomial(n, t)*x**t, (t, 0, n))",
        "(1 + x)**n",
        "nx", ("integer n", "n >= 0"), "x",
    ),
    "multinomial": Axiom(
        "the multinomial theorem",
        "Sum(Product(x[k]**t[k]/factorial(t[k]), (k, 1, d)), (t, 0, n))",
        "Sum(x[k], (k, 1, d))**n/factorial(n)",
        "nx", ("vector t : d", "positive vector x : d", "integer n", "n >= 0"),
    ),
    "Vandermonde": Axiom(
        "the Chu-Vandermonde identity",
        "Sum(gamma(a + t)*gamma(b + n - t)/(factorial(t)*factorial(n - t)), (t, 0, n))",
        "gamma(a)*gamma(b)*gamma(a + b + n)/(gamma(a + b)*factorial(n))",
        "abn", ("a > 0", "b > 0", "integer n", "n >= 0"),
    ),
    "hypergeometric": Axiom(
        "Vandermonde's convolution",
        "Sum(binomial(a, t)*binomial(b, n - t), (t, 0, n))",
        "binomial(a + b, n)",
        "abn", ("integer n", "n >= 0"),
    ),
}  # fmt: skip


@cache
def statement(name: str, derivatives: tuple[str, ...] = ()) -> tuple[ops.Binder, Expr, tuple[Expr, ...]]:
    """The two sides, differentiated in each of these parameters in turn, and the conditions."""
    axiom = AXIOMS[name]
    if not derivatives:
        context = read_declarations(axiom.conditions)
        left = read(axiom.left, context)
        assert isinstance(left, ops.Binder)
        return left, read(axiom.right, context), context.facts
    left, right, conditions = statement(name, derivatives[:-1])
    if derivatives[-1] not in axiom.smooth_in:
        raise Unproved(f"{axiom.title} may not be differentiated in {derivatives[-1]}")
    parameter = symbol(derivatives[-1])
    body, value = (derivative(side, parameter) for side in (left.body, right))
    return type(left)(body, left.variable, left.lower, left.upper), value, conditions


def instantiate(expr: Expr, name: str, parameters: tuple[Expr, ...], variable: Expr) -> Expr:
    values = dict(zip(AXIOMS[name].parameters, parameters, strict=True))
    return substitute(expr, {"t": variable, "d": variable.rows, "e": variable.cols} | values)
