"""A prepared tree to Python source: one statement for each matrix or reduction, and a nested function for each sum.

No text of the user's reaches the source: names are made into identifiers of ours, and numerals are printed afresh.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Collection, Iterable
from itertools import count

from derivant.errors import DerivantError, LimitError
from derivant.notation import ONE, Expr, abbreviations, build, ops, symbols, walk
from derivant.notation.build import symbol
from derivant.notation.ops import rational
from derivant.notation.rewrite import substitute
from derivant.numeric.shaped.prepare import gram_parts, is_finite_range
from derivant.numeric.trees import meaning

MAX_NESTING = 40
_CALLS = {
    **{op: op for op in ("add", "diag", "identity", "ones", "zero", "inner", "trace", "squared_norm", "least_squares")},
    **{op: f"is_{op}" for op in ("integer", "symmetric", "spd")},
    "full rank": "has_full_rank",
    "pow": "power",
}
_REDUCTIONS = ("inner", "trace", "squared_norm", "det_sign", "log_abs_det", "largest")
_RESERVED = ("la", "ranges", "dv", "evaluate", "pi", "oo", "I", "self")


class Lowering:
    """`lines` define evaluate(*parameters). The scalars named in `arrays` may be 1-D arrays of one length."""

    def __init__(self, expr: Expr, arrays: Collection[str]) -> None:
        self.formulas: dict[str, Expr] = {}  # the scalar formulas that the source calls
        self.taken = set(_RESERVED)
        self.labels = {meaning(named): named.name for named in abbreviations(expr)}
        block = _Block(self, None, expr.free, frozenset(arrays))
        names = {free: self.fresh(free.name) for free in symbols(expr)}
        shaped = {free: name for free, name in names.items() if free.shape}
        sizes = {size: f"{name}.shape[{side}]" for free, name in shaped.items() for side, size in enumerate(free.args)}
        self.parameters = [free for free in names if free not in sizes]
        opening = [f"{name} = la.column({name})" for free, name in shaped.items() if free.is_vector]
        opening += [f"{name} = la.column({name}).T" for free, name in shaped.items() if free.rows is ONE]
        opening += [f"{name} = {sizes[free]}" for free, name in names.items() if free in sizes]
        block.names = dict(names)
        result = block.name(expr)
        result = f"la.dense({result}){'.ravel()' * (ONE in expr.shape)}" if expr.shape else result
        signature = ", ".join(names[free] for free in self.parameters)
        self.lines = _function("evaluate", signature, [*opening, *block.statements()], result)

    def fresh(self, wanted: str, numbered: bool = False) -> str:
        stem = re.sub(r"^\d|[^A-Za-z0-9]+", "_", wanted).strip("_") or "v"
        stem = f"v{stem}" if stem[0].isdigit() else f"{stem}_" if keyword.iskeyword(stem) else stem
        name = next(name for k in count(numbered) if (name := f"{stem}_{k}" if k else stem) not in self.taken)
        self.taken.add(name)
        return name


class _Block:
    """One function's body. What mentions none of its `local` names is left to the enclosing function."""

    def __init__(self, whole: Lowering, parent: _Block | None, local: frozenset[str], arrays: frozenset[str]) -> None:
        self.whole, self.parent, self.local, self.arrays = whole, parent, local, arrays
        self.depth: int = parent.depth + 1 if parent else 0
        if self.depth > MAX_NESTING:
            raise LimitError(f"sums over vectors and matrices may nest {MAX_NESTING} deep at most")
        self.names: dict[Expr, str] = {}
        self.operands: dict[str, None] = {}  # the scalars that the enclosing function passes in
        self._pending: list[Expr] = []

    def name(self, part: Expr) -> str:
        """The variable that holds this value. Its statement is written later, so deep formulas need no recursion."""
        part = meaning(part)
        if part in self.names:
            return self.names[part]
        if (value := rational(part)) is not None and (not value or 1e-300 < abs(value) < 1e300):
            return repr(int(value) if value.denominator == 1 and abs(value) < 2**53 else float(value))
        if self.parent and (isinstance(part, ops.Symbol) or self.local.isdisjoint(part.free)):
            self.names[part] = self.parent.name(part)
            if part.shape is None:
                self.operands[self.names[part]] = None
        else:
            self.names[part] = self._variable(part)
            self._pending.append(part)
        return self.names[part]

    def _variable(self, part: Expr) -> str:
        if part in self.whole.labels:
            return self.whole.fresh(self.whole.labels[part])
        first = part.args[0] if part.args else part
        if isinstance(part, (ops.Entry, ops.Inverse, ops.Transpose)) and isinstance(first, (ops.Symbol, ops.Let)):
            indices = "_".join(index.name if isinstance(index, ops.Symbol) else "at" for index in part.args[1:])
            return self.whole.fresh(f"{first.name}_{indices or ('T' if isinstance(part, ops.Transpose) else 'solver')}")
        stem = {"mul": "product", "add": "sum", "inv": "solver", "Sum": "sum"}.get(part.spelling, part.spelling)
        return self.whole.fresh(stem if part.shape or _is_leaf(part) else "scalar", numbered=True)

    def statements(self) -> list[str]:
        written: list[tuple[int, list[str]]] = []
        while self._pending:
            part = self._pending.pop()
            *definitions, value = self._computation(part)
            written.append((part.depth, [*definitions, f"{self.names[part]} = {value}"]))
        return [line for _, lines in sorted(written, key=lambda item: item[0]) for line in lines]

    def _computation(self, part: Expr) -> list[str]:
        """Any function that the value needs, and then the value."""
        if part.shape is None and not _is_leaf(part):
            return [self._formula(part)]
        varying = self.arrays & part.free
        if varying and any(_is_built(inner) and varying & inner.free for inner in walk(part)):
            return self._at_each_point(part, varying)
        if part.spelling in ("Sum", "Product", "Vector", "largest"):
            return self._over_range(part)
        return [self._operation(part)]

    def _operation(self, part: Expr) -> str:
        first, *rest = part.args
        match part.spelling:
            case "T":
                return f"{self.name(first)}.T"
            case "det_sign" | "log_abs_det":
                return f"{self.name(first)}.{part.spelling}"
            case "Max" | "Min":
                return f"la.dense({self.name(first)}).{part.spelling.lower()}()"
            case "inv":
                return (
                    self._call("gram_solver", *parts) if (parts := gram_parts(first)) else self._call("solver", first)
                )
            case "mul":
                return self._call("product" if first.shape else "scale", *part.args)
            case "add" if len(rest) == 1 and isinstance(rest[0], ops.Mul) and rational(rest[0].factors[0]) == -1:
                return self._call("subtract", first, rest[0].factors[1])
            case "sqrt":
                return f"la.power({self.name(first)}, 0.5)"
            case "entry":
                return self._call("entries", first, *([ONE] if first.rows is ONE and len(rest) == 1 else []), *rest)
        if isinstance(part, ops.Block):
            return f"la.block({', '.join(f'[{self._list(row)}]' for row in part.grid)})"
        if part.spelling not in _CALLS:
            raise DerivantError(
                f"{part.spelling} of a vector or a matrix has no numerical value: derive its closed form"
            )
        return self._call(_CALLS[part.spelling], *part.args)

    def _call(self, function: str, *args: Expr) -> str:
        return f"la.{function}({self._list(args)})"

    def _list(self, parts: Iterable[Expr]) -> str:
        return ", ".join(map(self.name, parts))

    def _at_each_point(self, part: Expr, varying: frozenset[str]) -> list[str]:
        inner = _Block(self.whole, self, varying, frozenset())
        result = inner.name(part)
        lines, name = inner.statements(), self.whole.fresh("point", numbered=True)
        operands = ", ".join(inner.operands)
        return [*_function(name, operands, lines, result), f"ranges.each({name}, {operands})"]

    def _over_range(self, part: Expr) -> list[str]:
        body, index, lower, upper = (part.args[0] if part.spelling == "largest" else part).args
        if isinstance(part, ops.Sum) and not is_finite_range(part):
            raise DerivantError("an infinite sum of vectors or matrices has no numerical value: derive its closed form")
        arrays = frozenset() if body.shape else self.arrays | {index.name}
        inner = _Block(self.whole, self, frozenset({index.name}), arrays)
        inner.names[index] = self.whole.fresh(index.name)
        result = inner.name(body)
        lines, name = inner.statements(), self.whole.fresh("term", numbered=True)
        arguments = ", ".join([name, self._list((lower, upper)), *inner.operands])
        if body.shape:
            call = f"matrix_total({self._call('zero', body.rows, body.cols)}, {arguments})"
        else:
            call = f"{'total' if isinstance(part, ops.Sum) else part.spelling.lower()}({arguments})"
        return [*_function(name, ", ".join([inner.names[index], *inner.operands]), lines, result), f"ranges.{call}"]

    def _formula(self, expr: Expr) -> str:
        """A call of the scalar formula that surrounds the reductions."""
        done: dict[Expr, Expr] = {}
        for part in walk(expr, enter=lambda part: not _is_leaf(part) and not _is_opaque(part)):
            if _is_opaque(part):
                if any(inner.shape for inner in walk(part)):
                    raise DerivantError(f"{part.spelling} has no numerical value here: derive its closed form first")
                done[part] = substitute(part, {free.name: symbol(self.name(free)) for free in symbols(part)})
            elif _is_leaf(part):
                value = symbol(self.name(part))
                done[part] = ops.Equal(value, ONE) if isinstance(part, ops.Condition) else value
            elif isinstance(part, ops.Let):
                inner = done[part.definition]
                done[part] = build.let(self.whole.fresh(part.name), inner) if inner.args else inner
            else:
                done[part] = part.with_args([done[arg] for arg in part.args])
        name = self.whole.fresh("formula", numbered=True)
        self.whole.formulas[name] = done[expr]
        return f"{name}({', '.join(f'{free}={free}' for free in symbols(done[expr]))})"


def _is_leaf(part: Expr) -> bool:
    """Whether a scalar formula takes this as an argument."""
    if isinstance(part, (ops.Extreme, ops.Property)):
        return part.args[0].shape is not None
    return part.spelling in ("symbol", "entry", *_REDUCTIONS) or is_finite_range(part)


def _is_opaque(part: Expr) -> bool:
    """Integrals, series and expectations: the scalar evaluator has them, or says why not."""
    return not _is_leaf(part) and (isinstance(part, ops.Binder) or any(arg.shape for arg in part.args))


def _is_built(part: Expr) -> bool:
    return part.shape is not None and not isinstance(part, ops.Symbol)


def _function(name: str, signature: str, lines: list[str], result: str) -> list[str]:
    if lines and lines[-1].startswith(f"{result} = "):
        lines, result = lines[:-1], lines[-1].removeprefix(f"{result} = ")
    return [f"def {name}({signature}):", *(f"    {line}" for line in (*lines, f"return {result}"))]
