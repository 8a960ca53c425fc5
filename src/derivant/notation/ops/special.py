"""The Gamma function and its relatives, the error function and its normal forms, Bessel's functions and zeta."""

from __future__ import annotations

from typing import ClassVar

from flint import arb

from derivant.notation.ops.arithmetic import Add, Div, Mul, Neg, rational
from derivant.notation.ops.conditions import AtLeast, AtMost, Greater, IsInteger, Less, Or
from derivant.notation.ops.elementary import Exp, Function, Pow, Sqrt, Twin
from derivant.notation.tree import ONE, PI, ZERO, Args, Constant, Differential, Expr
from derivant.reals import functions


class Gamma(Function):
    spelling, sympy, analytic = "gamma", "gamma", "gamma"
    ball, numpy = staticmethod(functions.gamma), Twin("scipy.special.gamma")

    def slope(self) -> Expr | None:
        return self * Polygamma(0, self.argument)


class LogGamma(Function):
    spelling, sympy = "loggamma", "loggamma"
    ball, numpy = staticmethod(functions.loggamma), Twin("scipy.special.gammaln")

    def slope(self) -> Expr | None:
        return Polygamma(0, self.argument)


class Factorial(Function):
    spelling, sympy, ball = "factorial", "factorial", staticmethod(lambda x: functions.gamma(x + 1))

    def meaning(self) -> Expr | None:
        return Gamma(Add(self.argument, 1))

    def slope(self) -> Expr | None:
        return self * Polygamma(0, self.argument + 1)


class Polygamma(Function):
    spelling, arity, sympy = "polygamma", 2, "polygamma"
    ball, numpy = staticmethod(functions.polygamma), Twin("scipy.special.polygamma")
    __match_args__ = ("order", "argument")
    order: Expr

    def differential(self, d: Differential) -> Expr | None:
        return None if d.moves(self.order) else Polygamma(self.order + 1, self.argument) * d(self.argument)


class EulerGamma(Constant):
    spelling, ball = "EulerGamma", staticmethod(arb.const_euler)


class Zeta(Function):
    """Riemann's, where its series converges."""

    spelling, sympy, is_positive = "zeta", "zeta", True
    ball, numpy = staticmethod(functions.zeta), Twin("scipy.special.zeta", 16)

    def domain(self) -> Args:
        return (Greater(self.argument, 1),)


class Beta(Function):
    spelling, arity, sympy, ball, numpy = "beta", 2, "beta", staticmethod(functions.beta), Twin("scipy.special.beta")

    def meaning(self) -> Expr | None:
        return Div(Mul(*map(Gamma, self.args)), Gamma(Add(*self.args)))


class Binomial(Function):
    """A polynomial in n for a whole k >= 0, and otherwise Γ(n + 1)/(Γ(k + 1)Γ(n - k + 1))."""

    spelling, arity, sympy = "binomial", 2, "binomial"
    ball, numpy = staticmethod(functions.binomial), Twin("scipy.special.binom")
    __match_args__ = ("n", "k")
    n: Expr
    k: Expr

    def differential(self, d: Differential) -> Expr | None:
        return d(Factorial(self.n) / (Factorial(self.k) * Factorial(self.n - self.k)))


class Incomplete(Function):
    """Regularised, with SciPy's order of arguments: the shapes, then the end of the range."""

    arity = 2

    def domain(self) -> Args:
        *shapes, end = self.args
        within = (AtLeast(end, 0), AtMost(end, 1)) if isinstance(self, BetaInc) else (AtLeast(end, 0),)
        return *(Greater(shape, 0) for shape in shapes), *within

    @classmethod
    def supremum(cls) -> Expr | None:
        return ONE

    def differential(self, d: Differential) -> Expr | None:
        """Its `slope` is that in the end of the range. There is no rule for the shapes."""
        *shapes, end = self.args
        if (slope := self.slope()) is None:
            return super().differential(d)
        return slope * d(end) if all(d(shape) is ZERO for shape in shapes) else None


class GammaInc(Incomplete):
    spelling, ball, numpy = "gammainc", staticmethod(functions.gammainc), Twin("scipy.special.gammainc")

    def slope(self) -> Expr | None:
        a, x = self.args
        return Pow(x, a - 1) * Exp(-x) / Gamma(a)


class GammaIncC(Incomplete):
    spelling, ball, numpy = "gammaincc", staticmethod(functions.gammaincc), Twin("scipy.special.gammaincc")

    def meaning(self) -> Expr | None:
        return Add(1, Neg(GammaInc(*self.args)))


class BetaInc(Incomplete):
    spelling, arity, ball, numpy = "betainc", 3, staticmethod(functions.betainc), Twin("scipy.special.betainc")

    def slope(self) -> Expr | None:
        a, b, x = self.args
        return Pow(x, a - 1) * Pow(1 - x, b - 1) / Beta(a, b)


class Erf(Function):
    spelling, sympy, analytic, latex, is_odd_increasing = "erf", "erf", "erf", ("erf",), True
    ball, numpy = staticmethod(functions.entire("erf", 0)), Twin("scipy.special.erf", 16, damps=True)

    def slope(self) -> Expr | None:
        return 2 * Exp.tidy(-(self.argument**2)) / Sqrt(PI)

    @classmethod
    def supremum(cls) -> Expr | None:
        return ONE

    def tail(self) -> Expr | None:
        return -Exp(-(self.argument**2)) / Sqrt(PI)


class Erfc(Function):
    spelling, sympy, analytic, latex, is_positive = "erfc", "erfc", "erfc", ("erfc",), True
    ball, numpy = staticmethod(functions.erfc), Twin("scipy.special.erfc")

    def meaning(self) -> Expr | None:
        return Add(1, Neg(Erf(self.argument)))

    def slope(self) -> Expr | None:
        return -2 * Exp.tidy(-(self.argument**2)) / Sqrt(PI)


class ErfInv(Function):
    spelling, sympy, latex, is_odd_increasing = "erfinv", "erfinv", ("erfinv",), True
    ball, numpy = staticmethod(functions.erfinv), Twin("scipy.special.erfinv", 16)

    def domain(self) -> Args:
        return Greater(self.argument, Neg(1)), Less(self.argument, 1)

    def slope(self) -> Expr | None:
        return Sqrt(PI) * Exp(self**2) / 2


class NormalCdf(Function):
    """The standard normal distribution function."""

    spelling, is_positive = "Phi", True

    def meaning(self) -> Expr | None:
        return Div(Erfc(Neg(Div(self.argument, Sqrt(2)))), 2)

    def slope(self) -> Expr | None:
        return NormalPdf(self.argument)


class NormalQuantile(Function):
    """The inverse of Phi."""

    spelling, latex = "probit", ("probit",)
    ball, numpy = staticmethod(functions.probit), Twin("scipy.special.ndtri", 12)

    def meaning(self) -> Expr | None:
        return Mul(Sqrt(2), ErfInv(Add(Mul(2, self.argument), Neg(1))))

    def slope(self) -> Expr | None:
        return 1 / NormalPdf(self)


class NormalPdf(Function):
    """The standard normal density."""

    spelling, is_positive = "phi", True

    def meaning(self) -> Expr | None:
        return Div(Exp(Neg(Div(Pow(self.argument, 2), 2))), Sqrt(Mul(2, PI)))

    def slope(self) -> Expr | None:
        return -self.argument * self


class Bessel(Function):
    """A modified Bessel function. Its derivative is the mean of its two neighbours in order, up to a sign."""

    arity = 2
    side: ClassVar[int]  # that sign
    __match_args__ = ("order", "argument")
    order: Expr

    def differential(self, d: Differential) -> Expr | None:
        below, above = (type(self)(self.order + step, self.argument) for step in (-1, 1))
        return None if d.moves(self.order) else self.side * (below + above) / 2 * d(self.argument)


class BesselK(Bessel):
    spelling, sympy, side, is_positive = "besselk", "besselk", -1, True
    ball, numpy = staticmethod(functions.besselk), Twin("scipy.special.kv")

    def domain(self) -> Args:
        return (Greater(self.argument, 0),)


class BesselI(Bessel):
    """Of a whole order it is entire. Any other order takes a positive argument."""

    spelling, sympy, side = "besseli", "besseli", 1
    ball, numpy = staticmethod(functions.besseli), Twin("scipy.special.iv")

    def domain(self) -> Args:
        order = rational(self.order)
        return (
            ()
            if order is not None and order.denominator == 1
            else (Or(IsInteger(self.order), Greater(self.argument, 0)),)
        )
