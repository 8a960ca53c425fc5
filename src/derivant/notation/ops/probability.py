"""Moments, laws and their densities, and unknown functions such as p(y | x)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

from derivant.errors import NotationError, UnsupportedError
from derivant.notation.ops.arithmetic import Add, Mul, Neg
from derivant.notation.ops.conditions import Condition
from derivant.notation.ops.elementary import Log, Pow
from derivant.notation.ops.matrices import Transpose
from derivant.notation.tree import ONE, Args, Checked, Differential, Expr, describe, listed


class Moment(Expr):
    arity = 1
    __match_args__ = ("subject",)
    subject: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        for arg in args:
            if arg.cols is not ONE:
                raise UnsupportedError(f"{cls.spelling} takes vectors, not {describe(arg)}")
        return args, (args[0].rows, args[-1].rows)

    def text(self) -> str:
        return f"{self.spelling}[{listed(self.args)}]"

    def by_means(self, mean: Callable[[Expr], Expr]) -> Expr:
        """Its definition, with this for the expectation."""
        x, y = self.subject, self.args[-1]
        return Add(mean(_outer(x, y)), Neg(_outer(mean(x), mean(y))))


def _outer(x: Expr, y: Expr) -> Expr:
    return Pow(x, 2) if x is y and not x.shape else Mul(x, Transpose(y) if y.shape else y)


class Expectation(Moment):
    spelling = "E"

    def by_means(self, mean: Callable[[Expr], Expr]) -> Expr:
        return mean(self.subject)

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, args[0].shape

    def differential(self, d: Differential) -> Expr | None:
        return Expectation(d(self.subject))


class Covariance(Moment):
    spelling, arity = "Cov", 2
    __match_args__ = ("subject", "other")
    other: Expr

    def differential(self, d: Differential) -> Expr | None:
        return Covariance(d(self.subject), self.other) + Covariance(self.subject, d(self.other))


class Variance(Moment):
    spelling = "Var"

    def differential(self, d: Differential) -> Expr | None:
        return Covariance(self.subject, self.subject).differential(d)


class Conditional(Expr):
    """E[Y | X], which is a function of the variables that are given; or E[X | X > c], given one event."""

    spelling, takes_stacks = "given", True
    __match_args__ = ("moment", "given")
    moment: Moment
    given: Args

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, args[0].shape

    def parts(self) -> Iterable[Any]:
        return self.args[0], self.args[1:]

    def text(self) -> str:
        return f"{self.moment.text()[:-1]} | {listed(self.given)}]"


class Family(Protocol):
    """What the tree needs to know of a family of distributions."""

    @property
    def name(self) -> str: ...

    @property
    def takes_matrices(self) -> bool:
        """Whether a parameter is always a matrix, so that `I` in it is the identity."""

    def law(self, positional: Sequence[Expr], named: Mapping[str, Expr]) -> Expr:
        """The law, for arguments as a user writes them."""

    def usage(self) -> str:
        """How it is written, with its parameters."""

    def is_called(self, name: str) -> bool:
        """Whether this is its name elsewhere."""

    def keywords(self) -> Sequence[str | None]:
        """For each parameter, the keyword under which it is written, if any."""

    def density(self, x: Expr, parameters: Sequence[Expr]) -> Expr:
        """The density's formula, which is its meaning wherever `requirements` hold."""

    def requirements(self, x: Expr, parameters: Sequence[Expr]) -> tuple[Expr, ...]:
        """The facts that make the parameters valid and put x in the support."""


class OfAnyShape(Expr):
    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, None


class Law(OfAnyShape):
    spelling = "law"
    __match_args__ = ("family", "parameters")
    family: Any  # a Family
    parameters: Args

    def parts(self) -> Iterable[Any]:
        return self.data, self.args

    def text(self, before: str = "") -> str:
        pairs = zip(self.family.keywords(), self.parameters, strict=True)
        written = ", ".join(f"{keyword}={value}" if keyword else str(value) for keyword, value in pairs)
        return f"{self.family.name}({before}{written})"


class Density(OfAnyShape):
    spelling, is_tall = "density", True
    __match_args__ = ("at", "law")
    at: Expr
    law: Law

    @cached_property
    def formula(self) -> Expr:
        """Its value wherever the `requirements` hold."""
        formula: Expr = self.law.family.density(self.at, self.law.parameters)
        return formula

    @cached_property
    def requirements(self) -> Args:
        facts: Args = self.law.family.requirements(self.at, self.law.parameters)
        return facts

    def text(self) -> str:
        return self.law.text(f"{self.at} | ")

    def differential(self, d: Differential) -> Expr | None:
        return d(self.formula)


class Information(Expr):
    """An expected logarithm of densities, in nats, under its first law."""

    __match_args__ = ("law",)
    law: Law

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        laws = [arg for arg in args if isinstance(arg, Law)]
        if len(laws) < len(args):
            raise NotationError(f"{cls.spelling} takes laws, such as Normal(m, var=v), and not {listed(args)}")
        if len({law.family.discrete for law in laws}) > 1:
            raise NotationError(f"{cls.spelling} cannot compare a discrete law with a continuous one")
        sized = (x for law in laws if (x := law.family.variable(law.parameters)) is not None)
        if (x := next(sized, None)) is None:
            raise UnsupportedError(f"nothing fixes the size of I in {laws[0]}: write eye(n)")
        return tuple(law.family.law_of(x, law.parameters) for law in laws), None

    def variable(self) -> Expr:
        """A symbol of the shape that its laws suit."""
        x: Expr = self.law.family.variable(self.law.parameters)
        return x

    def subject(self, x: Expr) -> Expr:
        """That of which it is the expectation, if x follows the first law."""
        raise NotImplementedError


class Entropy(Information):
    spelling, arity = "entropy", 1

    def subject(self, x: Expr) -> Expr:
        return Neg(Log(Density(x, self.law)))


class Divergence(Information):
    """Kullback and Leibler's."""

    spelling, arity = "KL", 2
    __match_args__ = ("law", "other")
    other: Law

    def subject(self, x: Expr) -> Expr:
        return Add(Log(Density(x, self.law)), Neg(Log(Density(x, self.other))))


class Follows(OfAnyShape, Condition):
    """The statement subject | given ~ law."""

    spelling, takes_stacks = "follows", True
    __match_args__ = ("subject", "law", "given")
    subject: Expr
    law: Law
    given: Args

    def parts(self) -> Iterable[Any]:
        return *self.args[:2], self.args[2:]

    def text(self) -> str:
        return f"{self.subject}{' | ' * bool(self.given)}{listed(self.given)} ~ {self.law}"


class DensityOf(OfAnyShape):
    """The density of a function of random variables at a point; at an integer, its probability there."""

    spelling = "density of"
    __match_args__ = ("subject", "at")
    subject: Expr
    at: Expr

    def text(self) -> str:
        return f"p[{self.subject}]({self.at})"


class Apply(OfAnyShape):
    """An unknown function, such as p(y | x). Its data is its name, and how many operands stand before the bar."""

    spelling, takes_stacks = "apply", True
    __match_args__ = ("function", "subjects", "given")
    function: str
    subjects: Args
    given: Args

    def parts(self) -> Iterable[Any]:
        function, before = self.data
        return function, self.args[:before], self.args[before:]

    def text(self) -> str:
        return f"{self.function}({listed(self.subjects)}{' | ' * bool(self.given)}{listed(self.given)})"
