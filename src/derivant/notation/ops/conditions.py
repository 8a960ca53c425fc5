"""What is true or false: relations, properties, and the connectives that join them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar

from flint import fmpq

from derivant.errors import NotationError
from derivant.notation.ops.sizing import alike, require_square
from derivant.notation.tree import OPERATORS, Args, Binding, Checked, Expr, listed
from derivant.reals import matrices
from derivant.reals.values import Value, entries, sign_of_gap, whole


class Condition(Expr):
    binding = Binding.RELATION


class Relation(Condition):
    signs: ClassVar[frozenset[int]]  # those of left - right that satisfy it
    __match_args__ = ("left", "right")
    left: Expr
    right: Expr

    @classmethod
    def ball(cls, left: Value, right: Value) -> bool:
        return sign_of_gap(left - right) in cls.signs

    @staticmethod
    def allowing(signs: Iterable[int]) -> type[Relation]:
        wanted = frozenset(signs)
        return next(relation for relation in RELATIONS.values() if relation.signs == wanted)

    def negated(self) -> Relation:
        return self.allowing({-1, 0, 1} - self.signs)(self.left, self.right)

    def mirrored(self) -> Relation:
        """The same fact, with its sides exchanged."""
        return self.allowing(-sign for sign in self.signs)(self.right, self.left)

    def text(self) -> str:
        return f"{self.left} {self.spelling} {self.right}"


class Equal(Relation):
    spelling, signs = "==", frozenset({0})

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return alike(args, "compare"), None


class Unequal(Relation):
    spelling, signs = "!=", frozenset({-1, 1})

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return alike(args, "compare"), None


class Order(Relation):
    """One of < <= > >=."""


class Less(Order):
    spelling, signs = "<", frozenset({-1})


class AtMost(Order):
    spelling, signs = "<=", frozenset({-1, 0})


class Greater(Order):
    spelling, signs = ">", frozenset({1})


class AtLeast(Order):
    spelling, signs = ">=", frozenset({0, 1})


RELATIONS = {spelling: kind for spelling, kind in OPERATORS.items() if issubclass(kind, Relation)}


class Proportional(Condition):
    """The ratio of the sides is not zero, and is the same at any two values of the varying symbols."""

    spelling = "propto"
    __match_args__ = ("left", "right", "varying")
    left: Expr
    right: Expr
    varying: Args
    takes_stacks = True

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, None

    def parts(self) -> Iterable[Any]:
        return *self.args[:2], self.args[2:]

    def text(self) -> str:
        return f"{self.left} ∝ {self.right} in {listed(self.varying)}"


class UpToConstant(Condition):
    """The difference of the sides is the same at any two values of what varies."""

    spelling, takes_stacks = "up to a constant", True
    __match_args__ = ("left", "right", "varying")
    left: Expr
    right: Expr
    varying: Args

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, None

    def parts(self) -> Iterable[Any]:
        return *self.args[:2], self.args[2:]

    def text(self) -> str:
        return f"{self.left} == {self.right} + const in {listed(self.varying)}"


class Gets(Condition):
    """A line of an algorithm, which gives its target a new value. It claims nothing."""

    spelling, takes_stacks = "gets", True
    __match_args__ = ("target", "value")
    target: Expr
    value: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, None

    def text(self) -> str:
        return f"{self.target} ← {self.value}"


class Optimum(Condition):
    """Its operands are the objective, the variables, then their values. Its data is a kind, such as "local minimum"."""

    spelling, takes_stacks = "optimum", True
    __match_args__ = ("kind", "objective", "point")
    kind: str
    objective: Expr
    point: Mapping[Expr, Expr]

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, None

    def parts(self) -> Iterable[Any]:
        objective, *rest = self.args
        return self.data, objective, MappingProxyType(dict(zip(rest, rest[len(rest) // 2 :], strict=False)))

    def text(self) -> str:
        return f"{self.objective} has a {self.kind} at {', '.join(f'{x} = {v}' for x, v in self.point.items())}"


class Property(Condition):
    __match_args__ = ("subject",)
    subject: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, None

    def text(self) -> str:
        return f"{self.spelling} {self.subject}"


class IsInteger(Property):
    """Of a vector or a matrix, it speaks of each entry."""

    spelling, takes_stacks = "integer", True
    ball = staticmethod(lambda value: all(whole(cell) is not None for cell in entries(value)))


class IsRandom(Property):
    spelling, takes_stacks, ball = "random", True, staticmethod(lambda value: True)


class HasFullRank(Property):
    """The rank is the smaller dimension."""

    spelling, ball = "full rank", staticmethod(matrices.has_full_rank)


class SquareProperty(Property):
    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        require_square(cls.spelling, args[0])
        return args, None


class IsSymmetric(SquareProperty):
    spelling, ball = "symmetric", staticmethod(matrices.is_symmetric)


class IsDefinite(SquareProperty):
    """Symmetric and positive definite."""

    spelling = "spd"
    ball = staticmethod(lambda value: matrices.is_symmetric(value) and matrices.definiteness(value) > 0)


class OfConditions(Expr):
    __match_args__ = ("conditions",)
    conditions: Args

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        for arg in args:
            if not isinstance(arg, Condition):
                raise NotationError(f"`{cls.spelling}` needs a condition such as x > 0, and {arg} is not one")
        return args, None

    def parts(self) -> Iterable[Any]:
        return (self.args,)


class Connective(OfConditions, Condition):
    """It has a truth value only where each of its conditions has one."""

    def text(self) -> str:
        return f" {self.spelling} ".join(part.text_within(Binding(self.binding + 1)) for part in self.conditions)


class And(Connective):
    spelling, binding, sympy, ball = "and", Binding.BOTH, "And", staticmethod(lambda *truths: all(truths))


class Or(Connective):
    spelling, binding, sympy, ball = "or", Binding.EITHER, "Or", staticmethod(lambda *truths: any(truths))


class Not(Connective):
    spelling, sympy, ball = "not", "Not", staticmethod(lambda truth: not truth)

    def text(self) -> str:
        return f"not {self.conditions[0].text_within(Binding.RELATION)}"


class Indicator(OfConditions):
    """1 where its one condition holds, and 0 elsewhere."""

    spelling, has_steps, ball = "indicator", True, staticmethod(lambda truth: fmpq(int(truth)))

    @property
    def condition(self) -> Expr:
        return self.conditions[0]


def negation(condition: Expr) -> Expr:
    """With `not` taken as far in as it goes."""
    match condition:
        case Relation():
            return condition.negated()
        case Not([inner]):
            return inner
        case And(parts):
            return Or(*map(negation, parts))
        case Or(parts):
            return And(*map(negation, parts))
    return Not(condition)


def conjuncts(condition: Expr) -> Args:
    """The facts that all hold just when this one does."""
    match condition:
        case And(parts):
            return tuple(fact for part in parts for fact in conjuncts(part))
        case Not([inner]) if (opposite := negation(inner)) is not condition:
            return conjuncts(opposite)
    return (condition,)
