"""What the kernel asks of the search, and the answers that it can check. No answer is trusted."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from derivant.notation import ZERO, Expr

if TYPE_CHECKING:
    from derivant.kernel.matrix.words import Matrix, Words
    from derivant.kernel.normaliser import Normaliser


@dataclass(frozen=True)
class Range:
    """A bound variable of the kernel's own making, and its limits. An integral's limits are in increasing order."""

    variable: Expr
    lower: Expr
    upper: Expr
    discrete: bool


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


Certificate = Known | Substitution | Cut | Parts


class Search(Hashable, Protocol):
    def evaluate(self, normaliser: Normaliser, body: Expr, over: Range) -> Certificate | None:
        """How to evaluate an integral or a sum."""

    def primitive(self, normaliser: Normaliser, body: Expr, over: Range) -> Expr | None:
        """A function whose derivative is the body."""

    def cut(self, normaliser: Normaliser, body: Expr, over: Range) -> Expr | None:
        """A point inside the range at which the body has a kink or a pole."""

    def complete(self, words: Words) -> None:
        """Derive further rules from the present ones, by `words.add_consequence`."""

    def inverse(self, normaliser: Normaliser, matrix: Matrix) -> Matrix | None:
        """The inverse, written in simpler ones."""

    def determinant(self, normaliser: Normaliser, matrix: Matrix) -> tuple[Expr, Expr, Expr, Expr] | None:
        """A, U, C and V with matrix = A + U*C*V, where the determinant lemma will lead to something known."""
