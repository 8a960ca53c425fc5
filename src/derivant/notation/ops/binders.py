"""The operators that bind a variable, and the domains over which a variable runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from derivant.errors import UnsupportedError
from derivant.notation.ops.arithmetic import INFINITE, MINUS_INFINITY
from derivant.notation.ops.conditions import AtLeast, AtMost, Condition, Equal, Greater, IsDefinite, IsInteger, Less
from derivant.notation.ops.indexing import Entry, Indexed
from derivant.notation.ops.matrices import OfMatrix
from derivant.notation.ops.sizing import require_scalars
from derivant.notation.tree import (
    INFINITY,
    ONE,
    ZERO,
    Args,
    Checked,
    Differential,
    Expr,
    Infinity,
    Let,
    Symbol,
    describe,
    fresh_name,
    listed,
    walk,
)


class Binder(Expr):
    __match_args__ = ("body", "variable", "lower", "upper")
    body: Expr
    variable: Expr
    lower: Expr
    upper: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        body, variable, lower, upper = args
        require_scalars(f"a limit of {cls.spelling}", lower, upper)
        if variable.is_vector and lower is ZERO and upper not in INFINITE and cls in (Sum, SumOverCounts):
            return SumOverCounts(*args) if cls is Sum else (args, body.shape)
        if cls is SumOverCounts:
            raise UnsupportedError(
                f"a sum over counts takes a vector, and the limits 0 and their total, unlike {variable}"
            )
        if variable.shape and not (cls is Integral and _region(variable, lower, upper)):
            raise UnsupportedError(
                f"{describe(variable)} can only be integrated: over all space (-oo, oo), the simplex (0, 1) or the "
                "positive definite matrices (0, oo); or summed over the counts that add up to n, as (0, n)"
            )
        if cls is not Every and body.has(Indexed, OfMatrix) and not variable.shape:
            for part in walk(body, enter=lambda part: variable.name in part.free):
                if isinstance(part, Symbol) and part.args and variable.name in part.free:
                    raise UnsupportedError(f"{variable} is a dimension of {part}, so {cls.spelling} cannot run over it")
        return args, cls.shape_of(body, lower, upper)

    @classmethod
    def shape_of(cls, body: Expr, lower: Expr, upper: Expr) -> tuple[Expr, Expr] | None:
        return body.shape

    def free_names(self, of_operands: frozenset[str]) -> frozenset[str]:
        return ((self.body.free | self.variable.free) - {self.variable.name}) | self.lower.free | self.upper.free

    @property
    def domain(self) -> Domain:
        return Integers(self.lower, self.upper)

    def with_body(self, body: Expr) -> Expr:
        return type(self)(body, self.variable, self.lower, self.upper)

    def text(self) -> str:
        return f"{self.spelling}({self.body}, ({listed(self.args[1:])}))"


class Termwise(Binder):
    """Over a range of integers. If that is finite and fixed, it is differentiated term by term."""

    def differential(self, d: Differential) -> Expr | None:
        if any(d.moves(end) or end.has(Infinity) for end in (self.lower, self.upper)):
            return None
        body, index = self.body, self.variable
        if index.name in self.free | d.direction.free:  # the variable or its direction would be captured
            taken = {part.name for part in walk(self, d.direction) if isinstance(part, Symbol)}
            body, index = _renamed(body, index, new := Symbol(data=fresh_name(index.name, taken))), new
        if isinstance(self, Product):
            return self * Sum(d(body) / body, index, self.lower, self.upper)
        return type(self)(d(body), index, self.lower, self.upper)


def _renamed(body: Expr, old: Expr, new: Expr) -> Expr:
    """For a name that is found nowhere in the body, so that nothing can be captured."""
    done = {old: new}
    for part in walk(body):
        if part not in done:
            args = tuple(done[arg] for arg in part.args)
            done[part] = part if args == part.args else args[0] if isinstance(part, Let) else part.with_args(args)
    return done[body]


class Sum(Termwise):
    spelling = "Sum"


class SumOverCounts(Binder):
    """What `Sum(f, (c, 0, n))` is for a vector c: it runs over the counts that add up to n."""

    spelling, is_tall = "Sum over counts", True

    @property
    def domain(self) -> Domain:
        return Counts(self.lower, self.upper)

    def text(self) -> str:
        return f"Sum({self.body}, ({listed(self.args[1:])}))"


class Product(Termwise):
    spelling, is_tall = "Product", True

    @classmethod
    def shape_of(cls, body: Expr, lower: Expr, upper: Expr) -> tuple[Expr, Expr] | None:
        require_scalars("a factor of a Product", body)
        return None


class Vector(Termwise):
    """The array whose entry, row or matrix at each index is the body: it puts back the axis that an index takes."""

    spelling, takes_stacks = "Vector", True

    @classmethod
    def shape_of(cls, body: Expr, lower: Expr, upper: Expr) -> tuple[Expr, Expr] | None:
        if lower is not ONE:
            raise UnsupportedError(f"a vector's entries are counted from 1, not from {lower}")
        return body.shape if len(body.axes) > 1 else (upper, body.rows)

    def axes_before_rows(self) -> Args:
        return (self.upper, *self.body.plates) if len(self.body.axes) > 1 else ()


class Every(Binder, Condition):
    """A fact for each index."""

    spelling = "every"

    def text(self) -> str:
        fact, plates = self.opened()
        return f"{fact} for " + ", ".join("{} in {}..{}".format(*plate) for plate in plates)

    def opened(self) -> tuple[Expr, list[tuple[Expr, Expr, Expr]]]:
        """The innermost fact, and each index with its limits, outermost first."""
        fact, plates = self.body.opened() if isinstance(self.body, Every) else (self.body, [])
        return fact, [(self.variable, self.lower, self.upper), *plates]


class Integral(Binder):
    """For a vector or a matrix the limits stand for one of the domains below."""

    spelling, is_tall = "Integral", True

    @property
    def domain(self) -> Domain:
        return _region(self.variable, self.lower, self.upper) or Interval(self.lower, self.upper)


class Between(Binder):
    """The body at the upper limit, less the body at the lower."""

    spelling = "between"

    @property
    def domain(self) -> Domain:
        return Interval(self.lower, self.upper)


@dataclass(frozen=True)
class Domain:
    """Where a variable lies. The limits are those that an integral or a sum over it is written with."""

    lower: Expr = MINUS_INFINITY
    upper: Expr = INFINITY
    discrete: ClassVar[bool] = False

    @property
    def is_finite(self) -> bool:
        """Whether it has finitely many points."""
        return False

    def facts(self, x: Expr) -> Args:
        """Those that say that x lies in it."""
        raise NotImplementedError

    def total(self, body: Expr, x: Expr) -> Binder:
        """The integral or the sum over it."""
        return (Sum if self.discrete else Integral)(body, x, self.lower, self.upper)


class Interval(Domain):
    """Without its ends. The whole line is also the domain of a vector or a matrix with any entries."""

    def facts(self, x: Expr) -> Args:
        return tuple(order(x, end) for order, end in ((Greater, self.lower), (Less, self.upper)) if end not in INFINITE)


class Integers(Domain):
    """With its ends."""

    discrete = True

    @property
    def is_finite(self) -> bool:
        return self.lower not in INFINITE and self.upper not in INFINITE

    def facts(self, x: Expr) -> Args:
        bounds = ((AtLeast, self.lower), (AtMost, self.upper))
        return IsInteger(x), *(order(x, end) for order, end in bounds if end not in INFINITE)


class Simplex(Domain):
    def facts(self, x: Expr) -> Args:
        k = Symbol(data=fresh_name("k", x.free))
        return Every(Greater(Entry(x, k), 0), k, 1, x.rows), Equal(Sum(Entry(x, k), k, 1, x.rows), 1)


class Counts(Domain):
    """The vectors of whole numbers, none negative, whose sum is the upper limit."""

    discrete = True

    @property
    def is_finite(self) -> bool:
        return True

    def facts(self, x: Expr) -> Args:
        k = Symbol(data=fresh_name("k", x.free))
        each = Entry(x, k)
        return IsInteger(x), Every(AtLeast(each, 0), k, 1, x.rows), Equal(Sum(each, k, 1, x.rows), self.upper)


class Definite(Domain):
    """The positive definite matrices. An integral over them is in the entries on and above the diagonal."""

    def facts(self, x: Expr) -> Args:
        return (IsDefinite(x),)


REALS, SIMPLEX, DEFINITE = Interval(), Simplex(ZERO, ONE), Definite(ZERO, INFINITY)


def _region(variable: Expr, lower: Expr, upper: Expr) -> Domain | None:
    """The domain that these limits stand for, if the variable is a vector or a matrix."""
    regions = [REALS, *[SIMPLEX] * variable.is_vector, *[DEFINITE] * (variable.rows is variable.cols)]
    return next((each for each in regions if variable.shape and (each.lower, each.upper) == (lower, upper)), None)
