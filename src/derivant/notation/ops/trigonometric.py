"""The circular and the hyperbolic functions."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from derivant.notation.ops.arithmetic import Add, Div, Neg
from derivant.notation.ops.conditions import AtLeast, AtMost
from derivant.notation.ops.elementary import Exp, Function, Sqrt, Twin
from derivant.notation.tree import ONE, PI, Args, Expr, Operand
from derivant.reals.functions import between, entire


class Sin(Function):
    spelling, sympy, analytic, latex, is_bare = "sin", "sin", "sin", ("sin",), True
    ball, numpy = staticmethod(entire("sin", 0)), Twin("numpy.sin", 8)

    def slope(self) -> Expr | None:
        return Cos(self.argument)


class Cos(Function):
    spelling, sympy, analytic, latex, is_bare = "cos", "cos", "cos", ("cos",), True
    ball, numpy = staticmethod(entire("cos", 1)), Twin("numpy.cos", 8)

    def slope(self) -> Expr | None:
        return -Sin(self.argument)


class Tan(Function):
    spelling, sympy, analytic, latex, is_bare = "tan", "tan", "tan", ("tan",), True
    ball, numpy = staticmethod(entire("tan", 0)), Twin("numpy.tan", 8)

    def meaning(self) -> Expr | None:
        return Div(Sin(self.argument), Cos(self.argument))

    def slope(self) -> Expr | None:
        return 1 + self**2


class Asin(Function):
    spelling, synonyms, sympy, latex, is_bare = "asin", ("arcsin",), "asin", ("arcsin", "asin"), True
    ball, numpy, is_odd_increasing = staticmethod(between("asin", -1, 1)), Twin("numpy.arcsin", 8), True

    def domain(self) -> Args:
        return AtLeast(self.argument, -1), AtMost(self.argument, 1)

    def slope(self) -> Expr | None:
        return 1 / Sqrt(1 - self.argument**2)

    @classmethod
    def supremum(cls) -> Expr | None:
        return PI / 2

    @classmethod
    def values(cls) -> Mapping[Operand, Expr]:
        return {Fraction(1, 2): PI / 6, 1 / Sqrt(2): PI / 4, Sqrt(3) / 2: PI / 3, 1: PI / 2}


class Acos(Function):
    spelling, synonyms, sympy, latex, is_bare = "acos", ("arccos",), "acos", ("arccos", "acos"), True
    ball, numpy = staticmethod(between("acos", -1, 1)), Twin("numpy.arccos", 8)

    def meaning(self) -> Expr | None:
        return Add(Div(PI, 2), Neg(Asin(self.argument)))

    def slope(self) -> Expr | None:
        return -1 / Sqrt(1 - self.argument**2)


class Atan(Function):
    spelling, synonyms, sympy, latex, is_bare = "atan", ("arctan",), "atan", ("arctan", "atan"), True
    ball, numpy, is_odd_increasing = staticmethod(entire("atan", 0)), Twin("numpy.arctan", 8, damps=True), True

    def slope(self) -> Expr | None:
        return 1 / (1 + self.argument**2)

    def tail(self) -> Expr | None:
        return -ONE

    @classmethod
    def supremum(cls) -> Expr | None:
        return PI / 2

    @classmethod
    def values(cls) -> Mapping[Operand, Expr]:
        return {1 / Sqrt(3): PI / 6, 1: PI / 4, Sqrt(3): PI / 3}


class Sinh(Function):
    spelling, sympy, analytic, latex, is_bare = "sinh", "sinh", "sinh", ("sinh",), True
    ball, numpy = staticmethod(entire("sinh", 0)), Twin("numpy.sinh", 8)

    def meaning(self) -> Expr | None:
        return Div(Add(Exp(self.argument), Neg(Exp(Neg(self.argument)))), 2)

    def slope(self) -> Expr | None:
        return Cosh(self.argument)


class Cosh(Function):
    spelling, sympy, analytic, latex, is_bare = "cosh", "cosh", "cosh", ("cosh",), True
    ball, numpy, is_positive = staticmethod(entire("cosh", 1)), Twin("numpy.cosh", 8), True

    def meaning(self) -> Expr | None:
        return Div(Add(Exp(self.argument), Exp(Neg(self.argument))), 2)

    def slope(self) -> Expr | None:
        return Sinh(self.argument)


class Tanh(Function):
    spelling, sympy, analytic, latex, is_bare = "tanh", "tanh", "tanh", ("tanh",), True
    ball, numpy = staticmethod(entire("tanh", 0)), Twin("numpy.tanh", 8, damps=True)

    def meaning(self) -> Expr | None:
        return Div(Sinh(self.argument), Cosh(self.argument))

    @classmethod
    def supremum(cls) -> Expr | None:
        return ONE

    def slope(self) -> Expr | None:
        return 1 - self**2
