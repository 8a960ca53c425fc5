"""Kronecker's product and the stacking of columns, whose sizes are products."""

from __future__ import annotations

from typing import Any

from derivant.notation.ops.arithmetic import Mul, product_size
from derivant.notation.ops.binders import Vector
from derivant.notation.ops.elementary import Floor
from derivant.notation.ops.indexing import Entry
from derivant.notation.ops.matrices import Bilinear, OfMatrix
from derivant.notation.ops.sizing import require_sized
from derivant.notation.tree import ONE, Args, Checked, Differential, Expr, Symbol, fresh_name
from derivant.reals import matrices


class Kron(Bilinear):
    spelling, sympy, ball = "kron", "KroneckerProduct", staticmethod(matrices.kronecker)

    @classmethod
    def of_two(cls, left: Expr, right: Expr) -> Checked:
        require_sized(cls.spelling, left, right)
        if not (left.shape and right.shape):
            return Mul(left, right)
        return (left, right), (product_size(left.rows, right.rows), product_size(left.cols, right.cols))


class Vec(OfMatrix):
    """The columns, one below another."""

    spelling, ball = "vec", staticmethod(matrices.stacked)

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        require_sized(cls.spelling, *args)
        return (args, (product_size(args[0].rows, args[0].cols), ONE)) if args[0].shape else args[0]

    def meaning(self) -> Expr:
        k, height = Symbol(data=fresh_name("k", self.free)), self.matrix.rows
        before = Floor((k - 1) / height)
        return Vector(Entry(self.matrix, k - height * before, before + 1), k, 1, self.rows)

    def differential(self, d: Differential) -> Expr | None:
        return Vec(d(self.matrix))
