"""What a scalar function declares, and the elementary ones: exp, log, powers, and those with kinks and steps."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

from flint import arb, fmpq

from derivant.notation.ops.arithmetic import Add, Div, Mul, Neg, rational
from derivant.notation.ops.conditions import Greater
from derivant.notation.ops.matrices import Inverse, Norm
from derivant.notation.ops.sizing import is_zero, require_scalars, require_square
from derivant.notation.tree import (
    ONE,
    TWO,
    Args,
    Binding,
    Checked,
    Differential,
    Expr,
    Operand,
    Symbol,
    fresh_name,
    operator,
)
from derivant.reals import functions
from derivant.reals.values import sign

MAX_EXPANDED_POWER = 16  # of a matrix that is differentiated factor by factor


class Twin(NamedTuple):
    """The same function on arrays of floats."""

    path: str  # such as numpy.tanh
    roundings: float | None = None  # its own relative error at most, in roundings; None if it has a bound by hand
    damps: bool = False  # it is odd, and for x > 0 concave with a slope from 0 to 2, so no relative error grows in it


class Function(Expr):
    """A function of scalars. Every reader, printer, evaluator and rule takes what it needs from these facets."""

    arity = 1
    latex: ClassVar[tuple[str, ...]] = ()  # the names by which papers call it; the first is printed
    is_bare: ClassVar[bool] = False  # LaTeX has a command for it, and a plain argument needs no brackets
    numpy: ClassVar[Twin | None] = None
    analytic: ClassVar[str | None] = None  # its method on complex balls, if that is meromorphic
    is_positive: ClassVar[bool] = False
    is_odd_increasing: ClassVar[bool] = False  # and continuous on its domain
    __match_args__ = ("argument",)
    argument: Expr  # the first, if it has several

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        """It acts on each entry of a column or a row, but for |v|, which could be the length."""
        if cls.arity == 1 and cls is not Abs and ONE in (args[0].shape or ()):
            return operator("entrywise")(*args, data=cls)
        return super().checked(args, data)

    def domain(self) -> Args:
        """The facts under which it has a value, beyond those of its `meaning`."""
        return ()

    def slope(self) -> Expr | None:
        """The derivative in its one argument. Without one, its `meaning` is differentiated."""
        return None

    @classmethod
    def supremum(cls) -> Expr | None:
        """The least bound on its size, if it is bounded."""
        return None

    def tail(self) -> Expr | None:
        """The leading term of x*(f(x) - its limit), as x grows without bound either way."""
        return None

    @classmethod
    def values(cls) -> Mapping[Operand, Expr]:
        """Its exact values at positive points."""
        return {}

    def differential(self, d: Differential) -> Expr | None:
        if (slope := self.slope()) is not None:
            return slope * d(self.argument)
        return None if (meaning := self.meaning()) is None else d(meaning)


class Exp(Function):
    spelling, sympy, analytic, latex, numpy = "exp", "exp", "exp", ("exp",), Twin("numpy.exp")
    ball, is_tall, is_positive = staticmethod(functions.entire("exp", 1)), True, True

    def slope(self) -> Expr | None:
        return self


class Log(Function):
    spelling, synonyms, sympy, latex, is_bare = "log", ("ln",), "log", ("log", "ln"), True
    ball, numpy = staticmethod(functions.log), Twin("numpy.log")

    def domain(self) -> Args:
        return (Greater(self.argument, 0),)

    def slope(self) -> Expr | None:
        return 1 / self.argument


class Sigmoid(Function):
    spelling, synonyms, latex, is_positive = "sigmoid", ("expit",), ("sigmoid", "expit"), True
    numpy = Twin("scipy.special.expit", 8)

    def meaning(self) -> Expr | None:
        return Div(1, Add(1, Exp(Neg(self.argument))))

    @classmethod
    def supremum(cls) -> Expr | None:
        return ONE

    def slope(self) -> Expr | None:
        return self * Sigmoid(-self.argument)


class Pow(Expr):
    """A matrix takes whole powers, and those of its symmetric root."""

    spelling, binding, sympy, ball = "pow", Binding.POWER, "Pow", staticmethod(functions.power)
    __match_args__ = ("base", "exponent")
    base: Expr
    exponent: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        require_scalars("an exponent", args[1])
        require_square(cls.spelling, args[0], or_entrywise=True)
        return args, args[0].shape

    def text(self) -> str:
        return f"{self.base.text_within(Binding.ATOM)}**{self.exponent.text_within(Binding.ATOM)}"

    def differential(self, d: Differential) -> Expr | None:
        base, exponent = self.base, self.exponent
        if isinstance(base, Norm) and exponent is TWO:  # smooth even where the norm is not
            return 2 * (base.column.T * d(base.column))
        if base.shape is None:
            through_base = exponent * base ** (exponent - 1) * d(base)
            return through_base if is_zero(d(exponent)) else through_base + self * Log.tidy(base) * d(exponent)
        if (k := rational(exponent)) is not None and k.denominator == 1 and 0 < abs(k) <= MAX_EXPANDED_POWER:
            factor = base if k > 0 else Inverse(base)
            return d(factor if abs(k) == 1 else Mul(*[factor] * abs(int(k))))
        if exponent.free and not d.moves(exponent):  # for a count: otherwise the range is no range
            r = Symbol(data=fresh_name("r", self.free | d.direction.free))
            return operator("Sum")(Pow(base, r) * d(base) * Pow(base, exponent - 1 - r), r, 0, exponent - 1)
        return None


class Sqrt(Function):
    """Of a matrix, the symmetric root."""

    spelling, sympy, latex, numpy = "sqrt", "sqrt", ("sqrt",), Twin("numpy.sqrt")
    ball = staticmethod(lambda x: functions.power(x, fmpq(1, 2)))

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        require_square(cls.spelling, args[0], or_entrywise=True)
        return args, args[0].shape

    def meaning(self) -> Expr | None:
        return Pow(self.argument, Fraction(1, 2))

    def differential(self, d: Differential) -> Expr | None:
        return None if self.shape else 1 / (2 * self) * d(self.argument)


class Abs(Function):
    spelling, synonyms, sympy, latex = "Abs", ("abs",), "Abs", ("abs",)
    ball, numpy = staticmethod(abs), Twin("numpy.abs")

    def slope(self) -> Expr | None:
        return self.argument / self  # which excludes 0 by itself


class Sign(Function):
    spelling, sympy, latex, has_steps = "sign", "sign", ("sgn", "sign"), True
    ball, numpy = staticmethod(lambda x: fmpq(sign(x))), Twin("numpy.sign")


class Floor(Function):
    spelling, sympy, has_steps = "floor", "floor", True
    ball, numpy = staticmethod(functions.floor), Twin("numpy.floor")


class Delta(Function):
    """Kronecker's."""

    spelling, arity, sympy, has_steps = "delta", 2, "KroneckerDelta", True
    ball = staticmethod(lambda i, j: fmpq(int(sign(i - j) == 0)))
    __match_args__ = ("argument", "other")
    other: Expr


class Extreme(Expr):
    """Of several scalars, or of the entries of one vector."""

    arity = 0
    side: ClassVar[int]
    __match_args__ = ("choices",)
    choices: Args

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return (args, None) if len(args) == 1 and args[0].is_vector else super().checked(args, data)

    def parts(self) -> Iterable[Any]:
        return (self.args,)

    def meaning(self) -> Expr | None:
        first, *others = self.choices
        if not others:
            return None if first.shape else first
        rest = type(self)(*others) if others[1:] else others[0]
        gap = Abs(Add(first, Neg(rest)))
        return Div(Add(first, rest, gap if self.side > 0 else Neg(gap)), 2)

    def differential(self, d: Differential) -> Expr | None:
        return d(meaning) if len(self.choices) == 2 and (meaning := self.meaning()) else None


class Max(Extreme):
    spelling, synonyms, sympy, side, ball = "Max", ("max",), "Max", 1, staticmethod(functions.extreme(max, arb.max))


class Min(Extreme):
    spelling, synonyms, sympy, side, ball = "Min", ("min",), "Min", -1, staticmethod(functions.extreme(min, arb.min))
