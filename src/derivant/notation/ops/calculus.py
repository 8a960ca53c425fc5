"""Derivatives. Each operator has its own rule; here they are put to work."""

from __future__ import annotations

from typing import Any

from derivant.errors import NotDerivedError, UnsupportedError
from derivant.notation.ops.binders import Vector
from derivant.notation.ops.elementary import Delta
from derivant.notation.ops.indexing import Entry, Indexed, Slice
from derivant.notation.tree import ONE, Args, Checked, Differential, Expr, Symbol, describe, fresh_name


class Derivative(Expr):
    """A gradient has the shape of its variable. Of a vector in a vector, it is the Jacobian."""

    spelling = "diff"
    __match_args__ = ("body", "variable")
    body: Expr
    variable: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        body, variable = args
        if variable.shape is None or body.shape is None:
            return args, body.shape or variable.shape
        if body.is_vector and variable.is_vector:
            return args, (body.rows, variable.rows)
        raise UnsupportedError(f"the derivative of {describe(body)} in {describe(variable)} is not a matrix")

    @property
    def symbol(self) -> Expr:
        """The variable, or the array of which it is a part."""
        return self.variable.path[0] if isinstance(self.variable, Indexed) else self.variable

    def differential(self, d: Differential) -> Expr | None:
        return None if self.variable.shape else d(derivative(self.body, self.variable))


def unit_vector(index: Expr, size: Expr) -> Expr:
    k = Symbol(data=fresh_name("k", index.free | size.free))
    return Vector(Delta(k, index), k, 1, size)


def derivative(body: Expr, variable: Expr) -> Expr:
    """In a scalar symbol, or in one entry of a vector or matrix."""
    if isinstance(variable, Entry):
        whole, indices = variable.whole, variable.indices
        sides = [side for side in (whole.rows, whole.cols) if side is not ONE or len(indices) == 2]
        units = [unit_vector(at, size) for at, size in zip(indices, sides, strict=True)]
        direction = units[0] * units[1].T if len(units) == 2 else units[0] if whole.is_vector else units[0].T
        return differential(body, whole, direction)
    if variable.shape:
        raise NotDerivedError(f"the gradient in {variable} cannot be taken at another point: write it out first")
    return differential(body, variable, ONE)


def differential(body: Expr, variable: Expr, direction: Expr) -> Expr:
    """The derivative of body(variable + t*direction) in t, at 0."""
    if isinstance(variable, Slice) and not variable.plates:  # the whole array moves, in this part alone
        whole, path = variable.path
        direction, taken = direction if whole.plates else direction.T, variable.free | direction.free
        if not variable.whole.plates:
            direction = unit_vector(path[0], whole.rows) * direction
        for at, size in reversed(list(zip(path, whole.plates, strict=False))):
            k = Symbol(data=fresh_name("k", taken))
            direction = Vector(_within(direction, Delta(k, at)), k, 1, size)
            taken |= {k.name}
        if isinstance(whole, Symbol):
            return Differential(whole, direction)(body)
    if not isinstance(variable, Symbol) or variable.plates:
        raise NotDerivedError(f"a derivative is taken in a symbol, and {variable} is not one")
    return Differential(variable, direction)(body)


def _within(stack: Expr, factor: Expr) -> Expr:
    """Each of its matrices times a scalar."""
    return (
        stack.with_body(_within(stack.body, factor)) if isinstance(stack, Vector) and stack.plates else factor * stack
    )
