"""The one immutable tree that keeps a formula as it was written.

Nodes are interned, so equal trees are the same object and `is` compares them. By `op`:

    number                   data = (Fraction >= 0, its decimal spelling or None); -3/4 is neg(div(3, 4))
    pi, oo
    symbol                   data = name; args = () for a scalar, (rows, cols) for a matrix; a vector is (n, 1)
    let                      data = name; args = (definition,): printed as the name, means the definition
    add, neg, mul, div, pow  a - b is add(a, neg(b)); mul keeps its order; A**(1/2) is the symmetric root
    each name in FUNCTIONS   Max(v) and Min(v) of one vector range over its entries
    T, inv, det, trace, norm, diag
    identity (n,), zero (rows, cols), ones (n,)
    block                    data = the number of columns; args = the blocks, row by row
    entry                    (v, i) or (A, i, j), counted from 1
    Integral, Sum, Product   (body, variable, lower, upper); over a vector, -oo..oo is all space and 0..1 the simplex
    between, Vector, every   the same arguments: [F]_a^b; the vector with those entries; a fact for each index
    diff                     (body, variable): a gradient has the shape of its variable; of a vector, the Jacobian
    E, Var, Cov
    law                      data = its Family; args = the parameters
    density                  (x, law)
    follows                  (x, law, *given): the statement x | given ~ law
    apply                    data = (name, how many arguments stand before the bar): an unknown function, p(y | x)
    RELATIONS                (left, right)
    PROPERTIES               (subject,)
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, Protocol, TypeAlias
from weakref import WeakValueDictionary

from derivant.errors import LimitError

# Each function's number of arguments; None is one or more. The incomplete functions are the regularised ones,
# with SciPy's order of arguments, and delta is Kronecker's.
FUNCTIONS: dict[str, int | None] = {
    **dict.fromkeys(("exp", "log", "sqrt", "Abs", "sign", "floor", "gamma", "loggamma", "factorial"), 1),
    **dict.fromkeys(("erf", "erfc", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh"), 1),
    **dict.fromkeys(("polygamma", "beta", "binomial", "gammainc", "gammaincc", "delta"), 2),
    "betainc": 3,
    "Max": None,
    "Min": None,
}
BINDERS = frozenset({"Integral", "Sum", "Product", "between", "Vector", "every"})
RELATIONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
PROPERTIES = frozenset({"integer", "random", "symmetric", "spd", "full rank"})
MAX_DEPTH = 500

Shape: TypeAlias = "tuple[Expr, Expr] | None"
Operand: TypeAlias = "Expr | int | Fraction"


class Family(Protocol):
    """What the tree needs to know of a family of distributions."""

    @property
    def name(self) -> str: ...

    def law(self, positional: Sequence[Expr], named: Mapping[str, Expr]) -> Expr:
        """The `law` node for arguments as a user writes them."""

    def keywords(self) -> Sequence[str | None]:
        """For each parameter, the keyword under which it is written, if any."""

    def density(self, x: Expr, parameters: Sequence[Expr]) -> Expr:
        """The density's formula, which is its meaning wherever `requirements` hold."""

    def requirements(self, x: Expr, parameters: Sequence[Expr]) -> tuple[Expr, ...]:
        """The facts that make the parameters valid and put x in the support."""


class Expr:
    """A node. Make one with `build` or `shapes.node`; the operators here are those of `build`."""

    __slots__ = ("__weakref__", "args", "data", "depth", "free", "op", "ops", "shape")
    op: str
    args: tuple[Expr, ...]
    data: Any
    shape: Shape  # None for a scalar, which includes every 1x1 product
    depth: int
    free: frozenset[str]  # the free symbols' names, through abbreviations, dimensions included
    ops: frozenset[str]  # every op in the tree

    @property
    def name(self) -> str:
        """The name of a symbol or an abbreviation."""
        return str(self.data)

    @property
    def rows(self) -> Expr:
        return self.shape[0] if self.shape else ONE

    @property
    def cols(self) -> Expr:
        return self.shape[1] if self.shape else ONE

    @property
    def is_vector(self) -> bool:
        return self.shape is not None and self.shape[1] is ONE

    @property
    def T(self) -> Expr:
        return build.transpose(self)

    def __add__(self, other: Operand) -> Expr:
        return build.plus(self, other)

    def __radd__(self, other: Operand) -> Expr:
        return build.plus(other, self)

    def __sub__(self, other: Operand) -> Expr:
        return build.plus(self, build.minus(other))

    def __rsub__(self, other: Operand) -> Expr:
        return build.plus(other, build.minus(self))

    def __neg__(self) -> Expr:
        return build.minus(self)

    def __mul__(self, other: Operand) -> Expr:
        return build.times(self, other)

    def __rmul__(self, other: Operand) -> Expr:
        return build.times(other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return build.over(self, other)

    def __rtruediv__(self, other: Operand) -> Expr:
        return build.over(other, self)

    def __pow__(self, other: Operand) -> Expr:
        return build.power(self, other)

    def __rpow__(self, other: Operand) -> Expr:
        return build.power(other, self)

    def __repr__(self) -> str:
        from derivant.notation.writer import write

        return write(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return intern, (self.op, self.args, self.data, self.shape)


_NODES: WeakValueDictionary[tuple[str, tuple[Expr, ...], Any], Expr] = WeakValueDictionary()


def existing(op: str, args: tuple[Expr, ...], data: Any) -> Expr | None:
    return _NODES.get((op, args, data))


def intern(op: str, args: tuple[Expr, ...], data: Any, shape: Shape) -> Expr:
    """The unique node with these parts. Nothing is checked: that is the job of `shapes.node`."""
    if found := existing(op, args, data):
        return found
    made = Expr()
    made.op, made.args, made.data, made.shape = op, args, data, shape
    depth, free, ops = 0, frozenset((data,) if op == "symbol" else ()), frozenset((op,))
    for arg in args:
        depth, free, ops = max(depth, arg.depth), free | arg.free, ops | arg.ops
    if op in BINDERS:
        body, variable, lower, upper = args
        free = ((body.free | variable.free) - {variable.name}) | lower.free | upper.free
    if depth >= MAX_DEPTH:
        raise LimitError(f"a formula may be nested {MAX_DEPTH} deep at most, abbreviations included")
    made.depth, made.free, made.ops = depth + 1, free, ops
    return _NODES.setdefault((op, args, data), made)


def walk(*roots: Expr, enter: Callable[[Expr], bool] | None = None) -> Iterator[Expr]:
    """Each distinct node once, children first, left to right. Nodes that fail `enter` count as leaves."""
    seen: set[Expr] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        expr, expanded = stack.pop()
        if expanded:
            yield expr
        elif expr not in seen:
            seen.add(expr)
            stack.append((expr, True))
            if enter is None or enter(expr):
                stack.extend((arg, False) for arg in reversed(expr.args))


def symbols(*roots: Expr) -> list[Expr]:
    """The free symbols, in order of first appearance, each dimension before its matrix."""
    free = frozenset[str]().union(*(root.free for root in roots))
    return [expr for expr in walk(*roots) if expr.op == "symbol" and expr.name in free]


def abbreviations(*roots: Expr) -> list[Expr]:
    """The `let` nodes, each after those that it uses."""
    return [expr for expr in walk(*roots, enter=lambda expr: "let" in expr.ops) if expr.op == "let"]


ZERO = intern("number", (), (Fraction(0), None), None)
ONE = intern("number", (), (Fraction(1), None), None)
TWO = intern("number", (), (Fraction(2), None), None)
PI = intern("pi", (), None, None)
INFINITY = intern("oo", (), None, None)
MINUS_INFINITY = intern("neg", (INFINITY,), None, None)
INFINITE = (INFINITY, MINUS_INFINITY)
ANY_SIZE = intern("any size", (), None, None)  # the dimension of an `I` that has not yet met a matrix

from derivant.notation import build  # noqa: E402  (the operators above use it, and it uses this module)
