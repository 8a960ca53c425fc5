"""What the kernel asks of the search, and the answers that it can check. Both are frozen, and no answer is trusted."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, ClassVar, Protocol, get_args, get_origin, get_type_hints

from derivant.kernel.outcome import Unproved
from derivant.notation import ZERO, Expr, ops


@dataclass(frozen=True)
class Range:
    """A bound variable and its limits. An integral's limits are in increasing order."""

    variable: Expr
    lower: Expr
    upper: Expr
    discrete: bool

    @property
    def domain(self) -> ops.Domain:
        return (ops.Sum if self.discrete else ops.Integral)(ZERO, self.variable, self.lower, self.upper).domain


@dataclass(frozen=True)
class Instance:
    """coefficient * an axiom's integrand at these parameters, after differentiating it in each of `derivatives`."""

    coefficient: Expr
    axiom: str
    parameters: tuple[Expr, ...]
    derivatives: tuple[str, ...] = ()


@dataclass(frozen=True)
class Known:
    """The body is the sum of these instances and the derivative (in a sum, the forward difference) of a primitive."""

    instances: tuple[Instance, ...] = ()
    primitive: Expr = ZERO


@dataclass(frozen=True)
class Substitution:
    """The old variable is `value`, a monotone function of the new one. In a sum it is a shift."""

    value: Expr
    range: Range
    then: Certificate


@dataclass(frozen=True)
class Cut:
    """An integral splits at a point, into two problems. A sum starts earlier, at the point, less the terms added."""

    point: Expr


@dataclass(frozen=True)
class Parts:
    """The body is the sum of these, each of which converges."""

    parts: tuple[tuple[Expr, Certificate], ...]


@dataclass(frozen=True)
class ByParts:
    """The body is the derivative of `primitive`, and a rest that `then` is about."""

    primitive: Expr
    then: Certificate


@dataclass(frozen=True)
class Even:
    """The range starts at 0 and the body is even, so the integral is half of that over both sides."""


@dataclass(frozen=True)
class Mirror:
    """On the whole line, the body is a bounded `factor` times a `weight` whose size has a finite integral. So its own
    integral exists, and is that of its average with its mirror image about `centre`, which is `share` times the weight.
    """

    centre: Expr
    factor: Expr
    weight: Expr
    share: Expr


@dataclass(frozen=True)
class Exchange:
    """The body is `difference`, a function between two values of a parameter, and so it is `integral`, that of the
    function's derivative. This is written as a bounded factor times a weight. The order of integration may be
    exchanged if the double integral of the weight's size is finite.
    """

    difference: Expr
    integral: Expr


Certificate = Known | Substitution | Cut | Parts | ByParts | Even | Mirror | Exchange


@dataclass(frozen=True)
class Answer:
    """A certificate, or why there is none and which fact would have helped; and the signs worth a proof by cases."""

    certificate: Certificate | None = None
    reason: str = ""
    needs: Expr | None = None
    unsettled: tuple[tuple[Expr, bool], ...] = ()


@dataclass(frozen=True)
class Situation:
    """What is in force where a question arises."""

    facts: tuple[Expr, ...]
    provisos: tuple[Expr, ...]
    ranges: tuple[Range, ...]  # of the bound variables, outermost first
    folded: frozenset[Expr]  # the abbreviations that count as symbols
    may_add_provisos: bool
    names: frozenset[str]  # of the symbols that the question is about

    def covers(self, expr: Expr) -> bool:
        """A stray name in an answer might be given to a bound variable later, with what had been assumed of it."""
        return expr.free <= self.names.union(*(fact.free for fact in self.facts))


@dataclass(frozen=True)
class OfBody:
    answer: ClassVar[Any] = Answer
    situation: Situation
    body: Expr
    over: Range


class FindValue(OfBody):
    """How is this integral or sum evaluated?"""


class FindPrimitive(OfBody):
    """Of which function is the body the derivative? The certificate is a `Known`."""


class FindCut(OfBody):
    """Where inside the range has the body a kink or a pole? The certificate is a `Cut`."""


Terms = tuple[tuple[Expr, tuple[Expr, ...]], ...]  # of a square matrix: each a coefficient and its factors


@dataclass(frozen=True)
class FindInverse:
    """What is the inverse, written in simpler ones?"""

    answer: ClassVar[Any] = Expr | None
    situation: Situation
    terms: Terms


@dataclass(frozen=True)
class FindUpdate:
    """For which A, U, C and V is the matrix A + U*C*V, so that the determinant lemma leads to something known?"""

    answer: ClassVar[Any] = tuple[Expr, Expr, Expr, Expr] | None
    situation: Situation
    terms: Terms
    known: tuple[Expr, ...]  # the matrices whose determinants have been met


@dataclass(frozen=True)
class FindOverlaps:
    """Where do two rules apply to one word? (i, j, k) says that side j starts at letter k of side i."""

    answer: ClassVar[Any] = tuple[tuple[int, int, int], ...]
    sides: tuple[tuple[int, ...], ...]  # the rules' left sides, with a number for each letter
    examined: int  # how many of them have been compared with each other before


Question = OfBody | FindInverse | FindUpdate | FindOverlaps


class Search(Hashable, Protocol):
    def answer(self, question: Question) -> object: ...


def ask(search: Search, question: Question) -> Any:
    """The answer, once it is seen to have the type that the question names. What it says is still to be checked."""
    answer = search.answer(question)
    if not _fits(answer, question.answer):
        raise Unproved("a certificate is wrong: it is not well formed")
    return answer


_fields = cache(get_type_hints)


def _fits(value: object, kind: Any) -> bool:
    if isinstance(kind, UnionType):
        return any(_fits(value, choice) for choice in get_args(kind))
    if type(value) is tuple and get_origin(kind) is tuple:
        kinds = get_args(kind)[:1] * len(value) if ... in get_args(kind) else get_args(kind)
        return len(kinds) == len(value) and all(map(_fits, value, kinds))
    if type(value) is kind and is_dataclass(kind):
        return all(_fits(getattr(value, name), of_field) for name, of_field in _fields(kind).items())
    return isinstance(value, Expr) if kind is Expr else type(value) is kind
