"""Straight-line programs in floating point, and their compilation by `sympy.lambdify`.

Each operation is printed exactly as it stands, because the bound on rounding errors depends on the order.
Users' names never reach the generated code, except those that `source` has found harmless.
"""

from __future__ import annotations

import inspect
import keyword
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import sympy
from sympy.printing.pycode import PythonCodePrinter

from derivant.notation import ops
from derivant.notation.ops import fresh_name

Term: TypeAlias = "Step | float"

# Each operator's spelling, how tightly it binds, and how tightly each operand must.
_OPERATORS = {
    "if": ("{1} if {0} else {2}", 0, (1, 1, 0)),
    "and": ("{} and {}", 1, (1, 2)),
    **{mark: (f"{{}} {mark} {{}}", 2, (3, 3)) for mark in "&|"},
    "is": ("{} is {}", 2, (3, 3)),
    **{mark: (f"{{}} {mark} {{}}", 2, (3, 3)) for mark in ("<", "<=", ">", ">=", "==", "!=")},
    **dict.fromkeys(("+", "plus", "pad"), ("{} + {}", 3, (3, 4))),
    "-": ("{} - {}", 3, (3, 4)),
    **dict.fromkeys(("*", "times"), ("{}*{}", 4, (4, 5))),
    "/": ("{}/{}", 4, (4, 5)),
    "%": ("{} % {}", 4, (4, 5)),
    "neg": ("-{}", 5, (6,)),
    "item": ("{}[{}]", 6, (6, 0)),
}
_DECLARED = [kind for kind in ops.OPERATORS.values() if issubclass(kind, ops.Function) and kind is not ops.Abs]
_TWINS = {kind.numpy.path: kind for kind in _DECLARED if kind.numpy}
_PATHS = {  # of the functions that steps call, by name
    **{name: f"numpy.{name}" for name in ("expm1", "log1p", "power", "maximum", "minimum", "where")},
    **{name: f"scipy.special.{name}" for name in ("digamma", "betaincc", "betaln")},
    **{path.rpartition(".")[2]: path for path in _TWINS},
}
_ON_FLOATS: dict[str, Any] = {
    **{path.rpartition(".")[2]: getattr(math, kind.spelling, None) for path, kind in _TWINS.items()},
    "expm1": math.expm1,
    "log1p": math.log1p,
    "power": math.pow,
    "gammaln": math.lgamma,
    "maximum": max,
    "minimum": min,
    "floor": lambda x: x // 1,
    "where": lambda test, yes, no: yes if test else no,
}
_MAX_INLINED = 12  # operations on one line


class Step:
    """One operation, interned. A `name` step is an identifier of ours. Constants are plain floats.

    The operators are for error bounds, which are never negative: they make `plus` and `times` steps, and fold
    constants, which `step` never does. A bound's constant part stays outermost, as `pad`.
    """

    __slots__ = ("__weakref__", "args", "is_underflow", "op")
    op: str
    args: tuple[Any, ...]
    is_underflow: bool

    def __add__(self, other: Term) -> Term:
        (left, constant), (right, more) = unpadded(self), unpadded(other)
        rest = step("plus", left, right) if right else left
        return step("pad", rest, constant + more) if constant + more else rest

    def __mul__(self, other: Term) -> Term:
        if isinstance(other, Step):
            return step("times", self, other)
        rest, constant = unpadded(self)
        return (rest if other == 1 else step("times", other, rest)) + constant * other if other else 0.0

    def __truediv__(self, other: Term) -> Term:
        return step("/", self, other) if isinstance(other, Step) else self * (1 / other if other else math.inf)

    def __rtruediv__(self, other: float) -> Term:
        return step("/", other, self) if other else 0.0

    __radd__, __rmul__ = __add__, __mul__


_STEPS: WeakValueDictionary[tuple[str, tuple[Any, ...]], Step] = WeakValueDictionary()


def step(op: str, *args: Term | str) -> Step:
    made = Step()
    made.op, made.args = op, args
    tiny = map(is_underflow, args[:1] if op == "/" else args)
    made.is_underflow = all(tiny) if op in ("plus", "pad") else op in ("times", "/") and any(tiny)
    return _STEPS.setdefault((op, args), made)


def is_underflow(bound: Any) -> bool:
    """Whether each term of a bound is a multiple of the error of an underflow."""
    return bool(bound.is_underflow if isinstance(bound, Step) else bound < 1e-200)


def unpadded(term: Term) -> tuple[Term, float]:
    """A bound as what varies and what is constant."""
    if not isinstance(term, Step):
        return 0.0, term
    return (term.args[0], term.args[1]) if term.op == "pad" else (term, 0.0)


class _Printer(PythonCodePrinter):  # type: ignore[misc]
    def _print_Function(self, call: Any) -> str:
        name = call.func.__name__
        if name not in _OPERATORS:
            return f"{name}({', '.join(map(self._print, call.args))})"
        spelling, _, needs = _OPERATORS[name]
        return spelling.format(*map(self._operand, call.args, needs))

    def _operand(self, operand: Any, need: int) -> str:
        _, binding, _ = _OPERATORS.get(operand.func.__name__, ("", 6, ()))
        return f"({self._print(operand)})" if binding < need else str(self._print(operand))

    def _print_Symbol(self, symbol: Any) -> str:
        return str(symbol.name)

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))

    def _print_Infinity(self, _: Any) -> str:
        return "1e999"

    def _print_NegativeInfinity(self, _: Any) -> str:
        return "-1e999"

    def _print_NaN(self, _: Any) -> str:
        return "nan"


def in_order(outputs: Sequence[Term]) -> tuple[list[Step], Counter[Term]]:
    """The steps, each after its operands, and how often each is used."""
    order: list[Step] = []
    uses: Counter[Term] = Counter()
    stack = [(output, False) for output in reversed(outputs)]
    while stack:
        term, expanded = stack.pop()
        if isinstance(term, Step) and expanded:
            order.append(term)
        elif isinstance(term, Step):
            uses[term] += 1
            if uses[term] == 1:
                stack += [(term, True), *((arg, False) for arg in reversed(term.args))]
    return order, uses


def compiled(
    parameters: Sequence[str],
    outputs: Term | Sequence[Term],
    names: Mapping[str, Any] | None = None,
    on_floats: bool = False,
    inline: bool = True,
) -> Callable[..., Any]:
    """The function from these parameters to one output or a tuple of them. `names` are its globals."""
    several = isinstance(outputs, Sequence)
    terms = list(outputs) if isinstance(outputs, Sequence) else [outputs]
    order, uses = in_order(terms)
    called = {one.op for one in order} & _PATHS.keys()
    namespace = {name: (_on_floats if on_floats else on_arrays)(name) for name in called}
    namespace |= {"nan": math.nan, **(names or {})}

    lines: list[tuple[Any, Any]] = []
    done: dict[Term, Any] = {}
    sizes: Counter[Term] = Counter()

    def lowered(term: Term) -> Any:
        return done[term] if isinstance(term, Step) else sympy.Float(term, precision=53)

    for one in order:
        if one.op == "name":
            done[one] = sympy.Symbol(one.args[0])
            continue
        done[one] = sympy.Function(one.op)(*map(lowered, one.args))
        sizes[one] = 1 + sum(sizes[arg] for arg in one.args)
        if uses[one] > 1 or sizes[one] > _MAX_INLINED or not inline:
            temporary = sympy.Symbol(f"t{len(lines) + 1}")
            lines.append((temporary, done[one]))
            done[one], sizes[one] = temporary, 0
    results = tuple(map(lowered, terms))
    function: Callable[..., Any] = sympy.lambdify(
        [sympy.Symbol(name) for name in parameters],
        results if several else results[0],
        modules=[namespace],
        printer=_Printer(),
        use_imps=False,
        cse=lambda result: (lines, result),
        docstring_limit=0,
    )
    function.__globals__.update(namespace)  # lambdify rebinds the names that it sees as symbols
    return function


def on_arrays(name: str) -> Any:
    """The function of NumPy or SciPy that a step of this name calls, if any."""
    return resolve_name(_PATHS[name]) if name in _PATHS else None


def _on_floats(name: str) -> Any:
    """Python's floats raise where NumPy's would warn, so no NumPy scalar is let in."""
    if own := _ON_FLOATS.get(name):
        return own
    function = on_arrays(name)
    return lambda *args: float(function(*args))


def identifiers(names: Sequence[str]) -> dict[str, str]:
    """For each of the user's names, a plain identifier that shadows nothing: the name itself if it is one."""
    taken = {*keyword.kwlist, *_PATHS, "abs", "nan", "f"}
    chosen = {}
    for name in names:
        plain = "_".join(re.findall(r"[A-Za-z0-9]+", name))
        plain = plain if plain[:1].isalpha() else "x" + plain
        clashes = plain in taken or re.fullmatch(r"t\d+", plain)
        chosen[name] = fresh_name(plain + "_" if clashes else plain, taken)
        taken.add(chosen[name])
    return chosen


def source(parameters: Mapping[str, str], output: Term) -> str:
    """A module that defines `f`. `parameters` maps the user's names to the identifiers that the steps use."""
    libraries: dict[str, list[str]] = {}
    for path in sorted({_PATHS[one.op] for one in in_order([output])[0] if one.op in _PATHS}):
        library, _, name = path.rpartition(".")
        libraries.setdefault(library, []).append(name)
    imports = "".join(f"from {library} import {', '.join(used)}\n" for library, used in libraries.items())
    renamed = "".join(f"# {plain} is {name!r}\n" for name, plain in parameters.items() if plain != name)
    body = inspect.getsource(compiled(list(parameters.values()), output)).replace("_lambdifygenerated", "f", 1)
    return f"{imports}\n\n{renamed}{body}".lstrip()
