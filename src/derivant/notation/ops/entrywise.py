"""Operators on vectors and matrices that are defined by their entries."""

from __future__ import annotations

from typing import Any

from derivant.errors import UnsupportedError
from derivant.notation.ops.arithmetic import Div, Mul
from derivant.notation.ops.binders import Sum, Vector
from derivant.notation.ops.elementary import Exp, Function, Log, Sigmoid
from derivant.notation.ops.indexing import Entry
from derivant.notation.ops.matrices import Bilinear, Diag, Inverse, OfMatrix
from derivant.notation.ops.sizing import Ones, alike, require_sized, require_square
from derivant.notation.tree import ONE, Args, Checked, Differential, Expr, Symbol, describe, fresh_name


class ByEntries(Expr):
    """Its `meaning` gives its entries. Proofs and evaluators need nothing else."""

    def index(self, name: str = "k") -> Expr:
        return Symbol(data=fresh_name(name, self.free))


class Entrywise(ByEntries, OfMatrix):
    """What a scalar function makes of a vector, as in exp(v). Its data is the function."""

    spelling, arity = "entrywise", None
    data: type[Function]

    @classmethod
    def checked(cls, args: Args, data: type[Function]) -> Checked:
        [vector] = args
        if vector.shape is None:
            return data(vector)
        return (args, vector.shape) if vector.is_vector else cls(vector.T, data=data).T

    def text(self) -> str:
        return f"{self.data.spelling}({self.matrix})"

    def meaning(self) -> Expr:
        return Vector(self.data(Entry(self.matrix, self.index())), self.index(), 1, self.rows)

    def differential(self, d: Differential) -> Expr | None:
        if self.data is Log:
            return Inverse(Diag(self.matrix)) * d(self.matrix)
        if self.data in (Exp, Sigmoid):
            return Diag(self if self.data is Exp else Hadamard(self, Ones(self.rows) - self)) * d(self.matrix)
        return d(self.meaning())


class Hadamard(ByEntries, Bilinear):
    """The product, entry by entry."""

    spelling, sympy = "hadamard", "HadamardProduct"

    @classmethod
    def of_two(cls, left: Expr, right: Expr) -> Checked:
        args = alike((left, right), "multiply the entries of")
        require_sized(cls.spelling, *args)
        return (args, args[0].shape) if args[0].shape else Mul(*args)

    def meaning(self) -> Expr:
        i, j = self.index("i"), self.index("j")
        if self.is_vector:
            return Vector(Mul(Entry(self.left, i), Entry(self.right, i)), i, 1, self.rows)
        if self.rows is ONE:
            return Hadamard(self.left.T, self.right.T).T
        return Vector(Vector(Mul(Entry(self.left, i, j), Entry(self.right, i, j)), j, 1, self.cols), i, 1, self.rows)


class Diagonal(ByEntries, OfMatrix):
    """What `diag` makes of a square matrix: the vector of its diagonal entries."""

    spelling, arity = "diagonal", None

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        require_square(Diag.spelling, args[0])
        require_sized(Diag.spelling, *args)
        return (args, (args[0].rows, ONE)) if args[0].shape else args[0]

    def text(self) -> str:
        return f"diag({self.matrix})"

    def meaning(self) -> Expr:
        return Vector(Entry(self.matrix, self.index(), self.index()), self.index(), 1, self.rows)

    def differential(self, d: Differential) -> Expr | None:
        return Diagonal(d(self.matrix))


class OfExponentials(ByEntries, OfMatrix):
    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        if not args[0].is_vector:
            raise UnsupportedError(f"{cls.spelling} takes a vector, not {describe(args[0])}")
        return args, args[0].shape if cls is Softmax else None

    @property
    def total(self) -> Expr:
        return Sum(Exp(Entry(self.matrix, self.index("j"))), self.index("j"), 1, self.matrix.rows)


class Softmax(OfExponentials):
    spelling = "softmax"

    def meaning(self) -> Expr:
        return Vector(Div(Exp(Entry(self.matrix, self.index())), self.total), self.index(), 1, self.rows)

    def differential(self, d: Differential) -> Expr | None:
        return (Diag(self) - self * self.T) * d(self.matrix)


class LogSumExp(OfExponentials):
    spelling = "logsumexp"

    def meaning(self) -> Expr:
        return Log(self.total)

    def differential(self, d: Differential) -> Expr | None:
        return Softmax(self.matrix).T * d(self.matrix)
