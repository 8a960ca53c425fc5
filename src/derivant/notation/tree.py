"""The one immutable tree that keeps a formula as it was written: what every node has, and the leaves.

Each operator is a subclass of `Expr`, declared once in `ops`. Calling it gives the node exactly as written, with its
shape checked. Nodes are interned, so equal trees are the same object and `is` compares them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from fractions import Fraction
from functools import lru_cache
from itertools import count
from threading import RLock
from typing import Any, ClassVar, NoReturn, Self, TypeAlias
from weakref import ref

from flint import arb, fmpz

from derivant.errors import LimitError, NotationError, NotDerivedError, UnsupportedError

MAX_DEPTH = 500

Operand: TypeAlias = "Expr | int | Fraction"
Args: TypeAlias = "tuple[Expr, ...]"
Shape: TypeAlias = "tuple[Expr, Expr] | None"
Checked: TypeAlias = "tuple[Args, Shape] | Expr"  # the operands, sized to fit, with the shape; or an equal node

OPERATORS: dict[str, type[Expr]] = {}  # by spelling
_CALLS: dict[str, type[Expr]] = {}  # by each name that text calls them by
TIDY: dict[str, Callable[..., Expr]] = {}  # by spelling, the constructors in `build` that drop a stray 0 or 1
_NODES: dict[tuple[type[Expr], tuple[Any, ...], Any], ref[Expr]] = {}
_LOCK = RLock()
_NO_NAMES: frozenset[str] = frozenset()


class Binding(IntEnum):
    """How tightly a formula's text holds together."""

    EITHER, BOTH, RELATION, SUM, PRODUCT, POWER, ATOM = range(7)


class Expr:
    """A node. A subclass names its operands in `__match_args__`, and overrides the facets that it has."""

    spelling: ClassVar[str]  # in text
    binding: ClassVar[Binding] = Binding.ATOM
    arity: ClassVar[int | None] = None  # where `name(...)` is read as a call: how many operands, or 0 for any number
    synonyms: ClassVar[tuple[str, ...]] = ()  # other names for that call
    ball: ClassVar[Callable[..., Any] | None] = None  # its rigorous value, from its operands' values
    sympy: ClassVar[str | None] = None  # the class in SymPy that has the same operands and meaning
    is_tall: ClassVar[bool] = False  # it stands beside a fraction, not on its bar
    has_steps: ClassVar[bool] = False  # it is constant between its jumps
    takes_stacks: ClassVar[bool] = False
    _lineage: ClassVar[frozenset[Any]]
    _fields: ClassVar[tuple[str, ...]]

    args: Args  # all the operands, for work that does not depend on the operator
    data: Any  # what is not an operand, such as a name
    shape: Shape  # None for a scalar, which includes every 1x1 product
    plates: Args = ()  # the sizes of any axes before the rows: a stack of matrices can only be indexed
    depth: int
    free: frozenset[str]  # the free symbols' names, through abbreviations, dimensions included
    kinds: frozenset[Any]  # every operator in the tree, with its base classes

    def __init_subclass__(cls) -> None:
        cls._lineage, cls._fields = frozenset(cls.__mro__[:-2]), getattr(cls, "__match_args__", ())
        if "spelling" in vars(cls):
            OPERATORS[cls.spelling] = cls
            _CALLS.update(dict.fromkeys(cls.names(), cls) if cls.arity is not None else {})

    def __new__(cls, *operands: Operand, data: Any = None) -> Self:
        """Raises ShapeError or UnsupportedError. Python's numbers may stand for numerals."""
        if (known := _NODES.get((cls, operands, data))) and (found := known()):
            return found  # type: ignore[return-value]
        args: Any = operands
        for arg in args:
            if not isinstance(arg, Expr):
                return cls(*map(TIDY["number"], operands), data=data)
            if arg.plates and not cls.takes_stacks:
                raise UnsupportedError(f"{arg} is a stack of matrices, so it needs an index, as in {arg}[k]")
        if cls.arity and len(args) != cls.arity:
            raise UnsupportedError(f"{cls.spelling} cannot take {len(args)} arguments: it takes {cls.arity}")
        checked = cls.checked(args, data)
        if isinstance(checked, Expr):
            return checked  # type: ignore[return-value]  # eye(1), ones(1) and a 1x1 zero are numerals
        args, shape = checked
        return _interned(cls, args, data, None if shape == (ONE, ONE) else shape)  # type: ignore[return-value]

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a formula cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        return _interned, (type(self), self.args, self.data, self.shape)

    # The facets of an operator.

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        """The rule for its shape. By default it takes scalars, and gives one."""
        for arg in args:
            if arg.shape:
                raise UnsupportedError(f"{cls.spelling} takes scalars, not {describe(arg)}")
        return args, None

    def parts(self) -> Iterable[Any]:
        """The values of its named fields."""
        return self.args

    def free_names(self, of_operands: frozenset[str]) -> frozenset[str]:
        return of_operands

    def axes_before_rows(self) -> Args:
        return ()

    def text(self) -> str:
        """In the notation that the reader reads."""
        return f"{self.spelling}({listed(self.args)})"

    def meaning(self) -> Expr | None:
        """Its definition, if it is defined through other operators. The two have a value at the same points."""
        return None

    def differential(self, d: Differential) -> Expr | None:
        """Its rule of differentiation, if one applies. A result is right wherever it and the node are both defined."""
        return None

    # What every node can do.

    @classmethod
    def tidy(cls, *operands: Operand) -> Expr:
        """The node as an author would write it. It drops 0*x even where x is undefined, so readers do not use it."""
        return TIDY.get(cls.spelling, cls)(*operands)

    @classmethod
    def names(cls) -> tuple[str, ...]:
        return cls.spelling, *cls.synonyms

    @classmethod
    def existing(cls, *args: Expr) -> Expr | None:
        """The node, if it has been made."""
        return known() if (known := _NODES.get((cls, args, None))) else None

    def with_args(self, args: Sequence[Expr], tidy: bool = False) -> Expr:
        """The same operator on other operands."""
        if tidy and self.spelling in TIDY and self.args:
            return TIDY[self.spelling](*args)
        return type(self)(*args, data=self.data)

    def has(self, *kinds: type[Expr]) -> bool:
        """Whether one of these operators occurs anywhere in the tree."""
        return not self.kinds.isdisjoint(kinds)

    def text_within(self, binding: Binding) -> str:
        return self.text() if self.binding >= binding else f"({self.text()})"

    def __repr__(self) -> str:
        return self.text()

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
    def axes(self) -> Args:
        """Its sizes as an array: none for a scalar, one for a vector, and so on."""
        return (*self.plates, *(self.shape or ())[: 1 if self.is_vector else 2])

    @property
    def is_vector(self) -> bool:
        return self.shape is not None and self.shape[1] is ONE

    @property
    def T(self) -> Expr:
        return TIDY["T"](self)

    def __add__(self, other: Operand) -> Expr:
        return TIDY["add"](self, other)

    def __radd__(self, other: Operand) -> Expr:
        return TIDY["add"](other, self)

    def __sub__(self, other: Operand) -> Expr:
        return TIDY["add"](self, TIDY["neg"](other))

    def __rsub__(self, other: Operand) -> Expr:
        return TIDY["add"](other, -self)

    def __neg__(self) -> Expr:
        return TIDY["neg"](self)

    def __mul__(self, other: Operand) -> Expr:
        return TIDY["mul"](self, other)

    def __rmul__(self, other: Operand) -> Expr:
        return TIDY["mul"](other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return TIDY["div"](self, other)

    def __rtruediv__(self, other: Operand) -> Expr:
        return TIDY["div"](other, self)

    def __pow__(self, other: Operand) -> Expr:
        return TIDY["pow"](self, other)

    def __rpow__(self, other: Operand) -> Expr:
        return TIDY["pow"](other, self)


def _interned(cls: type[Expr], args: Args, data: Any, shape: Shape) -> Expr:
    if (known := _NODES.get(key := (cls, args, data))) and (found := known()):
        return found
    depth, free, kinds = 0, _NO_NAMES, cls._lineage
    for arg in args:  # most operands add nothing new, and then the sets are shared
        depth = arg.depth if arg.depth > depth else depth
        kinds = kinds if arg.kinds <= kinds else arg.kinds if kinds <= arg.kinds else kinds | arg.kinds
        if not arg.free <= free and len(args) <= 8:
            free = free | arg.free if free else arg.free
    if len(args) > 8:
        free = free.union(*(arg.free for arg in args))
    if depth >= MAX_DEPTH:
        raise LimitError(f"a formula may be nested {MAX_DEPTH} deep at most, abbreviations included")
    made = object.__new__(cls)
    own = made.__dict__
    own.update(args=args, data=data, shape=shape, depth=depth + 1, kinds=kinds)
    own.update(zip(cls._fields, made.parts(), strict=False))
    own["free"] = made.free_names(free)
    if cls.takes_stacks:
        own["plates"] = made.axes_before_rows()
    with _LOCK:
        if (known := _NODES.get(key)) and (found := known()):
            return found
        _NODES[key] = ref(made)
        if len(_NODES) > _Table.room:
            _Table.sweep()
    return made


class _Table:
    """The entries of dead nodes are dropped in batches, which costs far less than a callback for each."""

    room = 1 << 14

    @classmethod
    def sweep(cls) -> None:
        keys = list(_NODES)
        while keys:  # newest first, since a key keeps its operands alive
            if _NODES[key := keys.pop()]() is None:
                del _NODES[key]
        cls.room = max(2 * len(_NODES), 1 << 14)


def operator(spelling: str) -> type[Expr]:
    """The operator with this spelling."""
    if spelling not in OPERATORS:
        raise NotationError(f"there is no operator `{spelling}`")
    return OPERATORS[spelling]


def callable_by(name: str) -> type[Expr] | None:
    """The operator that text calls by this name."""
    return _CALLS.get(name)


def describe(expr: Expr) -> str:
    """A formula with its shape, for an error."""
    return f"{expr} ({' x '.join(map(str, (*expr.plates, *expr.shape))) if expr.shape else 'a scalar'})"


def listed(exprs: Iterable[Expr]) -> str:
    return ", ".join(expr.text() for expr in exprs)


def fresh_name(preferred: str, taken: Collection[str], *others: str) -> str:
    """The first of these names that is not taken; failing that, the preferred one with a number."""
    for name in (preferred, *others):
        if name not in taken:
            return name
    joint = "" if "_" in preferred else "_"
    return next(name for k in count(1) if (name := f"{preferred}{joint}{k}") not in taken)


class Differential:
    """Called on f, it gives the derivative of f(variable + t*direction) in t, at 0, by each operator's own rule."""

    def __init__(self, variable: Expr, direction: Expr) -> None:
        self.variable, self.direction = variable, direction
        self._done = {variable: direction}

    def moves(self, expr: Expr) -> bool:
        return self.variable.name in expr.free

    def __call__(self, expr: Expr) -> Expr:
        if expr not in self._done:
            found = expr.differential(self) if self.moves(expr) else OPERATORS["zero"](expr.rows, expr.cols)
            if found is None:
                raise NotDerivedError(f"no rule differentiates {expr} in {self.variable}")
            self._done[expr] = found
        return self._done[expr]


class Number(Expr):
    """A numeral, which is never negative and may keep its decimal spelling: -3/4 is Neg(Div(3, 4))."""

    spelling = "number"
    __match_args__ = ("value", "decimal")
    value: Fraction
    decimal: str | None

    def parts(self) -> Iterable[Any]:
        return tuple(self.data)

    def text(self) -> str:
        return self.decimal or str(fmpz(self.value.numerator))  # Python refuses to print very long integers


class Constant(Expr):
    def text(self) -> str:
        return self.spelling


class Pi(Constant):
    spelling, ball = "pi", staticmethod(arb.pi)


class Infinity(Constant):
    spelling = "oo"


class AnySize(Constant):
    """The dimension of an `I` that has not yet met a matrix."""

    spelling = "any size"


class Symbol(Expr):
    """Its operands are its sizes: none for a scalar, (n, 1) for a vector, and more than two for a stack."""

    spelling, takes_stacks = "symbol", True

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        if args[-2:] == (ONE, ONE):
            return cls(*args[:-2], *(ONE,) * (len(args) == 3), data=data)
        return args, (args[-2], args[-1]) if args else None

    def free_names(self, of_operands: frozenset[str]) -> frozenset[str]:
        return of_operands | {self.name}

    def axes_before_rows(self) -> Args:
        return self.args[:-2]

    def text(self) -> str:
        return self.name


class Let(Expr):
    """An abbreviation: it is printed as its name, and means its definition."""

    spelling, takes_stacks, ball = "let", True, staticmethod(lambda value: value)
    __match_args__ = ("definition",)
    definition: Expr

    @classmethod
    def checked(cls, args: Args, data: Any) -> Checked:
        return args, args[0].shape

    def axes_before_rows(self) -> Args:
        return self.definition.plates

    def text(self) -> str:
        return self.name

    def differential(self, d: Differential) -> Expr | None:
        return d(self.definition)


def walk(*roots: Expr, enter: Callable[[Expr], bool] | None = None) -> Iterator[Expr]:
    """Each distinct node once, children first, left to right. Nodes that fail `enter` count as leaves."""
    seen: set[Expr] = set()
    stack: list[tuple[Expr | None, Iterator[Expr]]] = [(None, iter(roots))]
    while stack:
        for expr in stack[-1][1]:
            if expr not in seen:
                seen.add(expr)
                if expr.args and (enter is None or enter(expr)):
                    stack.append((expr, iter(expr.args)))
                    break
                yield expr
        else:
            if (finished := stack.pop()[0]) is not None:
                yield finished


def may_jump(expr: Expr) -> bool:
    """Whether an operator with jumps occurs anywhere in it."""
    return any(getattr(kind, "has_steps", False) for kind in expr.kinds)


def symbols(*roots: Expr) -> list[Expr]:
    """The free symbols, in order of first appearance, each dimension before its matrix."""
    free = frozenset[str]().union(*(root.free for root in roots))
    return [expr for expr in walk(*roots) if isinstance(expr, Symbol) and expr.data in free]


def abbreviations(*roots: Expr) -> list[Let]:
    """Each after those that it uses."""
    return [*{name: None for root in roots if Let in root.kinds for name in _abbreviations(root)}]


@lru_cache(maxsize=4096)
def _abbreviations(root: Expr) -> list[Let]:
    return [expr for expr in walk(root, enter=lambda expr: Let in expr.kinds) if isinstance(expr, Let)]


ZERO, ONE, TWO = (_interned(Number, (), (Fraction(k), None), None) for k in range(3))
PI, INFINITY, ANY_SIZE = (_interned(constant, (), None, None) for constant in (Pi, Infinity, AnySize))
