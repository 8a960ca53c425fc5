"""Indices, which count from 1. Each one takes away the first axis that is left."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from derivant.errors import UnsupportedError
from derivant.notation.ops.sizing import is_unsized, require_scalars
from derivant.notation.tree import ONE, Args, Binding, Checked, Differential, Expr, describe, listed
from derivant.reals import matrices


class Indexed(Expr):
    __match_args__ = ("whole", "indices")
    whole: Expr
    indices: Args

    @classmethod
    def require_indexable(cls, whole: Expr, *indices: Expr) -> None:
        require_scalars("an index", *indices)
        if whole.shape is None:
            raise UnsupportedError(f"{whole} is a scalar, so it has no entries: declare it, as in `vector {whole} : n`")
        if is_unsized(whole):
            raise UnsupportedError(f"nothing fixes the size of I in {whole}: write eye(n)")

    def parts(self) -> Iterable[Any]:
        return self.args[0], self.args[1:]

    @property
    def path(self) -> tuple[Expr, Args]:
        """The array, and all the indices that lead from it to here: S and (k, a, b) for S[k][a, b]."""
        array, before = self.whole.path if isinstance(self.whole, Slice) else (self.whole, ())
        return array, (*before, *self.indices)

    def text(self) -> str:
        return f"{self.whole.text_within(Binding.ATOM)}[{listed(self.indices)}]"

    def differential(self, d: Differential) -> Expr | None:
        return None if any(map(d.moves, self.indices)) else self.with_args([d(self.whole), *self.indices])


class Entry(Indexed):
    """A scalar: v[i] or A[i, j]."""

    spelling, ball = "entry", staticmethod(matrices.entry)

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        whole, *indices = args
        cls.require_indexable(whole, *indices)
        if isinstance(whole, Slice) and not whole.whole.plates and len(indices) == 1:
            return Entry(whole.whole, *whole.indices, *indices)
        is_line = ONE in (whole.rows, whole.cols)
        if len(indices) != 2 and not (len(indices) == 1 and is_line):
            raise UnsupportedError(f"an entry of {describe(whole)} takes {'1 index' if is_line else '2 indices'}")
        return args, None


class Slice(Indexed):
    """X[i], which is a matrix's row i as a column; or S[k], which is one of a stack of matrices."""

    spelling, takes_stacks, ball = "slice", True, staticmethod(matrices.sliced)

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        whole, index = args
        cls.require_indexable(whole, index)
        return args, whole.shape if whole.plates else (whole.cols, ONE)

    def axes_before_rows(self) -> Args:
        return self.whole.plates[1:]


def indexed(whole: Expr, *indices: Expr) -> Expr:
    """whole[indices], whatever its number of axes."""
    while indices and (whole.plates or (len(indices) == 1 and ONE not in (whole.rows, whole.cols))):
        whole, indices = Slice(whole, indices[0]), indices[1:]
    return Entry(whole, *indices) if indices else whole
