"""The Gamma function and its relatives, and the error function."""

from __future__ import annotations

from derivant.notation.ops.arithmetic import Add, Div, Mul, Neg
from derivant.notation.ops.conditions import AtLeast, AtMost, Greater
from derivant.notation.ops.elementary import Exp, Function, Sqrt, Twin
from derivant.notation.tree import ONE, PI, Args, Differential, Expr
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


class GammaInc(Incomplete):
    spelling, ball, numpy = "gammainc", staticmethod(functions.gammainc), Twin("scipy.special.gammainc")


class GammaIncC(Incomplete):
    spelling, ball, numpy = "gammaincc", staticmethod(functions.gammaincc), Twin("scipy.special.gammaincc")


class BetaInc(Incomplete):
    spelling, arity, ball, numpy = "betainc", 3, staticmethod(functions.betainc), Twin("scipy.special.betainc")


class Erf(Function):
    spelling, sympy, analytic, latex, is_odd_increasing = "erf", "erf", "erf", ("erf",), True
    ball, numpy = staticmethod(functions.entire("erf", 0)), Twin("scipy.special.erf", 16)

    def slope(self) -> Expr | None:
        return 2 * Exp.tidy(-(self.argument**2)) / Sqrt(PI)

    @classmethod
    def supremum(cls) -> Expr | None:
        return ONE


class Erfc(Function):
    spelling, sympy, analytic, latex, is_positive = "erfc", "erfc", "erfc", ("erfc",), True
    ball, numpy = staticmethod(functions.entire("erfc", 1)), Twin("scipy.special.erfc")

    def meaning(self) -> Expr | None:
        return Add(1, Neg(Erf(self.argument)))

    def slope(self) -> Expr | None:
        return -2 * Exp.tidy(-(self.argument**2)) / Sqrt(PI)
