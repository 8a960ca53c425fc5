"""The operators of linear algebra. Wherever a matrix is square, a scalar stands for a 1x1 one."""

from __future__ import annotations

from typing import Any, ClassVar

from derivant.errors import ShapeError, UnsupportedError
from derivant.notation.ops.arithmetic import Add, Div, Mul, rational, total_size
from derivant.notation.ops.sizing import fit, is_unsized, require_sized, require_square
from derivant.notation.tree import ONE, ZERO, Args, Binding, Checked, Differential, Expr, describe, listed, operator
from derivant.reals import matrices


class OfMatrix(Expr):
    """A function of one matrix or vector."""

    arity: ClassVar[int | None] = 1
    __match_args__ = ("matrix",)
    matrix: Expr


class Bilinear(Expr):
    """An associative product of two matrices. Of more, it is taken from the left."""

    arity = 0
    __match_args__ = ("left", "right")
    left: Expr
    right: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        if len(args) != 2:
            return cls(cls(*args[:-1]), args[-1]) if args[1:] else args[0]
        return cls.of_two(*args)

    @classmethod
    def of_two(cls, left: Expr, right: Expr) -> Checked:
        raise NotImplementedError

    def differential(self, d: Differential) -> Expr | None:
        kind, left, right = type(self), self.left, self.right
        through_left = [kind(d(left), right)] if d.moves(left) else []
        return Add.tidy(*through_left, *([kind(left, d(right))] if d.moves(right) else []))


class Transpose(OfMatrix):
    spelling, arity, sympy, ball = "T", None, "Transpose", staticmethod(matrices.transpose)

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, (args[0].cols, args[0].rows)

    def text(self) -> str:
        return f"{self.matrix.text_within(Binding.ATOM)}.T"

    def differential(self, d: Differential) -> Expr | None:
        return d(self.matrix).T


class Inverse(OfMatrix):
    spelling, sympy, ball = "inv", "Inverse", staticmethod(matrices.inverse)

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        require_square(cls.spelling, args[0])
        return args, args[0].shape

    def differential(self, d: Differential) -> Expr | None:
        return -(self * d(self.matrix) * self)


class Pinv(OfMatrix):
    """The Moore-Penrose inverse, which every matrix has."""

    spelling, ball = "pinv", staticmethod(matrices.pseudoinverse)

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, (args[0].cols, args[0].rows)

    def meaning(self) -> Expr | None:
        """For a scalar, a column or a row."""
        if ONE not in (self.rows, self.cols):
            return None
        flipped = self.matrix.T
        square = Mul(flipped, self.matrix) if self.rows is ONE else Mul(self.matrix, flipped)
        return Div(flipped, Add(square, operator("delta")(square, 0)))

    def differential(self, d: Differential) -> Expr | None:
        """Where the columns are independent; or the rows, if they are seen to be fewer."""
        a, height, width = self.matrix, rational(self.cols), rational(self.rows)
        is_wide = self.cols is ONE or (height and width and height < width)
        return d(a.T * Inverse(a * a.T) if is_wide else Inverse(a.T * a) * a.T)


class Invariant(OfMatrix):
    """A scalar function of a square matrix."""

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        require_square(cls.spelling, args[0])
        require_sized(cls.spelling, *args)
        return args, None


class Trace(Invariant):
    spelling, sympy, ball = "trace", "Trace", staticmethod(matrices.trace)

    def differential(self, d: Differential) -> Expr | None:
        return Trace(d(self.matrix))


class Det(Invariant):
    spelling, sympy, ball = "det", "Determinant", staticmethod(matrices.determinant)

    def differential(self, d: Differential) -> Expr | None:
        return self * Trace(Inverse.tidy(self.matrix) * d(self.matrix))


class Norm(OfMatrix):
    """Of a column or a row."""

    spelling, ball = "norm", staticmethod(matrices.norm)

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        if ONE not in (args[0].rows, args[0].cols):
            raise UnsupportedError(f"norm takes vectors, not {describe(args[0])}")
        return args, None

    @property
    def column(self) -> Expr:
        return self.matrix if self.matrix.cols is ONE else self.matrix.T

    def differential(self, d: Differential) -> Expr | None:
        return self.column.T * d(self.column) / self


class Median(OfMatrix):
    """Of the entries of a vector. Of an even number, it is midway between the middle two."""

    spelling, ball = "median", staticmethod(matrices.median)

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        if args[0].cols is not ONE:
            raise UnsupportedError(f"median takes a vector, not {describe(args[0])}")
        return (args, None) if args[0].shape else args[0]


class Diag(OfMatrix):
    """The diagonal matrix with a vector's entries."""

    spelling, sympy, ball = "diag", "DiagMatrix", staticmethod(matrices.diagonal)

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        if args[0].shape and args[0].rows is args[0].cols:
            return operator("diagonal")(*args)
        if args[0].cols is not ONE:
            raise UnsupportedError(f"diag takes vectors and square matrices, not {describe(args[0])}")
        return args, (args[0].rows, args[0].rows)

    def differential(self, d: Differential) -> Expr | None:
        return Diag(d(self.matrix))


class Block(Expr):
    """Its operands are the blocks, row by row, and its data is the number in each row."""

    spelling = "block"

    @classmethod
    def checked(cls, args: Args, width: int) -> Checked:
        def size(line: Args, side: int) -> Expr | None:
            known = [(cell.rows, cell.cols)[side] for cell in line if cell is not ZERO and not is_unsized(cell)]
            return known[0] if known else None

        heights = [size(args[start : start + width], 0) for start in range(0, len(args), width)]
        widths = [size(args[start::width], 1) for start in range(width)]
        for k, cell in enumerate(args):
            if is_unsized(cell):  # an identity is square, so it carries a size from its row to its column
                row, col = divmod(k, width)
                heights[row], widths[col] = heights[row] or widths[col], widths[col] or heights[row]
        rows, cols = [height or ONE for height in heights], [breadth or ONE for breadth in widths]
        cells = tuple(fit(cell, rows[k // width], cols[k % width]) for k, cell in enumerate(args))
        for k, cell in enumerate(cells):
            if (cell.rows, cell.cols) != (rows[k // width], cols[k % width]):
                raise ShapeError(f"the block {describe(cell)} stands where {rows[k // width]} x {cols[k % width]} fits")
        return cells, (total_size(rows), total_size(cols))

    @property
    def grid(self) -> list[list[Expr]]:
        return [list(self.args[start : start + self.data]) for start in range(0, len(self.args), self.data)]

    def text(self) -> str:
        return "[" + ", ".join(f"[{listed(row)}]" for row in self.grid) + "]"

    def differential(self, d: Differential) -> Expr | None:
        return self.with_args([d(cell) for cell in self.args])
