"""A prepared tree to Python source: one statement for each matrix or reduction, and a nested function for each sum.

Each such function is called on a block of its indices at once, as `ranges` describes. What does not depend on an index
is computed outside its function, and what depends on it only through a label is looked up in a table.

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
from derivant.numeric.shaped import indices, reductions
from derivant.numeric.shaped.prepare import gram_parts, is_finite_range
from derivant.numeric.trees import meaning

MAX_NESTING = 40
_CALLS: dict[type[Expr], str] = {
    **{
        kind: kind.spelling
        for kind in (ops.Add, ops.Diag, ops.Identity, ops.Ones, ops.Zero, ops.Trace, ops.Kron, ops.Pinv)
    },
    **{kind: kind.spelling for kind in (reductions.Inner, reductions.SquaredNorm, reductions.LeastSquares)},
    reductions.LogShares: "log_shares",
    ops.IsSymmetric: "is_symmetric",
    ops.IsDefinite: "is_spd",
    ops.HasFullRank: "has_full_rank",
    ops.Pow: "power",
}
_STEMS: dict[type[Expr], str] = {ops.Mul: "product", ops.Add: "sum", ops.Inverse: "solver"}
_RESERVED = ("la", "ranges", "dv", "evaluate", "pi", "oo", "I", "self", "max", "float")


class Lowering:
    """`lines` define evaluate(*parameters). The scalars named in `arrays` may be 1-D arrays of one length."""

    def __init__(self, expr: Expr, arrays: Collection[str]) -> None:
        self.formulas: dict[str, Expr] = {}  # the scalar formulas that the source calls
        self.terms: set[str] = set()  # those of them whose values go straight into one sum
        self.taken = set(_RESERVED)
        self.labels = {meaning(named): named.name for named in abbreviations(expr)}
        self.tables: dict[Expr, float] = {}  # each with a depth that is less than that of all it stands for
        block = _Block(self, None, expr.free, frozenset(arrays))
        names = {free: self.fresh(free.name) for free in symbols(expr)}
        shaped = {free: name for free, name in names.items() if free.shape}
        sizes = {size: f"{name}.shape[{side}]" for free, name in shaped.items() for side, size in enumerate(free.args)}
        self.parameters = [free for free in names if free not in sizes]
        opening = [f"{name} = la.column({name})" for free, name in shaped.items() if len(free.axes) == 1]
        opening += [f"{name} = la.column({name}).T" for free, name in shaped.items() if free.axes == (ONE, free.cols)]
        opening += [f"{name} = {sizes[free]}" for free, name in names.items() if free in sizes]
        block.names = dict(names)
        result = block.name(expr)
        result = f"la.dense({result}){'.ravel()' * (ONE in expr.shape and not expr.plates)}" if expr.shape else result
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

    def __init__(self, whole: Lowering, parent: _Block | None, local: frozenset[str], varying: frozenset[str]) -> None:
        self.whole, self.parent, self.local, self.varying = whole, parent, local, varying
        self.depth: int = parent.depth + 1 if parent else 0
        if self.depth > MAX_NESTING:
            raise LimitError(f"sums over vectors and matrices may nest {MAX_NESTING} deep at most")
        self.names: dict[Expr, str] = {}
        self.operands: dict[str, None] = {}  # the scalars that vary, which the enclosing function passes in
        self.counts: dict[Expr, Expr] = dict(parent.counts) if parent else {}  # of the indices that run from 1
        self.labels: dict[Expr, Expr] = {}  # those of them that repeat here
        self.is_paired = False  # each point has its own indices, so the matrices that vary outside are of no use
        self.term: Expr | None = None  # what it returns, if the values are all added up and used no further
        self._pending: list[Expr] = []

    def name(self, part: Expr) -> str:
        """The variable that holds this value. Its statement is written later, so deep formulas need no recursion."""
        part = meaning(part)
        if part in self.names:
            return self.names[part]
        if (value := rational(part)) is not None and (not value or 1e-300 < abs(value) < 1e300):
            return repr(int(value) if value.denominator == 1 and abs(value) < 2**53 else float(value))
        own = self.varying if self.is_paired and part.shape else self.local
        if self.parent and (isinstance(part, ops.Symbol) or own.isdisjoint(part.free)):
            self.names[part] = self.parent.name(part)
            if part.shape is None and self.varying & part.free:
                self.operands[self.names[part]] = None
        else:
            self.names[part] = self._variable(part)
            self._pending.append(part)
        return self.names[part]

    def _variable(self, part: Expr) -> str:
        if part in self.whole.labels:
            return self.whole.fresh(self.whole.labels[part])
        match part:
            case ops.Indexed(ops.Symbol() | ops.Let() as whole, places):
                words = (index.name if isinstance(index, ops.Symbol) else "at" for index in places)
                return self.whole.fresh("_".join([whole.name, *words]))
            case ops.Inverse(ops.Symbol() | ops.Let() as matrix) | ops.Transpose(ops.Symbol() | ops.Let() as matrix):
                return self.whole.fresh(f"{matrix.name}_{_STEMS.get(type(part), 'T')}")
        stem = "table" if part in self.whole.tables else _STEMS.get(type(part), part.spelling.lower())
        return self.whole.fresh(stem if part.shape or _is_leaf(part) else "scalar", numbered=True)

    def statements(self) -> list[str]:
        written: dict[Expr, list[str]] = {}
        while self._pending:
            part = self._pending.pop()
            *definitions, value = self._computation(part)
            written[part] = [*definitions, f"{self.names[part]} = {value}"]
        order = sorted(written, key=lambda part: self.whole.tables.get(part, part.depth))
        return [line for part in order for line in written[part]]

    def _computation(self, part: Expr) -> list[str]:
        """Any function that the value needs, and then the value."""
        if part.shape is None and not _is_leaf(part):
            return [self._formula(part)]
        varying = self.varying & part.free
        is_dear = varying and not isinstance(part, (ops.Indexed, ops.Transpose))
        if is_dear and (entry := indices.tabulated(part, self.varying, self.labels)):
            self.whole.tables[entry.whole] = min(part.depth - 0.5, self.whole.tables.get(entry.whole, part.depth))
            return [self._operation(entry)]
        if not self.parent and any(inner.shape for inner in indices.varying_parts(part, varying)):
            return self._at_each_point(part, varying)
        if isinstance(binder := part.total if isinstance(part, reductions.Largest) else part, ops.Termwise):
            return self._over_range(binder, part is not binder)
        return [self._operation(part)]

    def _operation(self, part: Expr) -> str:
        match part:
            case ops.Transpose(matrix):
                return self._call("transpose", matrix) if self.varying & part.free else f"{self.name(matrix)}.T"
            case reductions.DetSign(inverse) | reductions.LogAbsDet(inverse):
                return f"{self.name(inverse)}.{part.spelling}"
            case ops.Extreme([vector]):
                return f"la.dense({self.name(vector)}).{part.spelling.lower()}((-2, -1))"
            case ops.Median(vector):
                return self._call("median", vector)
            case ops.Inverse(matrix):
                return (
                    self._call("gram_solver", *parts) if (parts := gram_parts(matrix)) else self._call("solver", matrix)
                )
            case ops.Mul(factors):
                return self._call("product" if factors[0].shape else "scale", *factors)
            case ops.Add([first, ops.Mul([sign, second])]) if rational(sign) == -1:
                return self._call("subtract", first, second)
            case ops.Sqrt(matrix):
                return f"la.power({self.name(matrix)}, 0.5)"
            case ops.Entry(whole, places):
                return self._call("entries", whole, *([ONE] if whole.rows is ONE and len(places) == 1 else []), *places)
            case ops.Slice(whole, [index]) if whole.plates:
                return f"la.layer({self._list((whole, index))}, axes={len(whole.plates) + 2})"
            case ops.Slice(whole, [index]):
                return self._call("row", whole, index)
            case ops.Block():
                rows = (", ".join(self.name(x) if x.shape else self._call("cell", x) for x in row) for row in part.grid)
                return f"la.block({', '.join(f'[{row}]' for row in rows)})"
        if type(part) not in _CALLS:
            raise DerivantError(f"{part.spelling} of a vector or a matrix has no numerical value here")
        return self._call(_CALLS[type(part)], *part.args)

    def _call(self, function: str, *args: Expr) -> str:
        return f"la.{function}({self._list(args)})"

    def _list(self, parts: Iterable[Expr]) -> str:
        return ", ".join(map(self.name, parts))

    def _width(self, roots: tuple[Expr, ...], names: frozenset[str], fixed: frozenset[str]) -> list[str]:
        """The argument that says how large the matrices are that differ with these names."""
        if (shapes := indices.varying_shapes(roots, names, fixed)) is None:
            return ['width=float("inf")']
        sizes = list(dict.fromkeys("*".join(self.name(x) for x in shape if x is not ONE) for shape in shapes))
        return [f"width=max({', '.join(sizes)})"] if sizes[1:] else [f"width={size}" for size in sizes]

    def _defined(self, stem: str, results: Iterable[Expr], index: Expr | None = None) -> tuple[str, list[str]]:
        """This block as a function of its index and its operands: the name, and the lines."""
        first = [] if index is None else [self.names.setdefault(index, self.whole.fresh(index.name))]
        result = self._list(results)
        lines, name = self.statements(), self.whole.fresh(stem, numbered=True)
        return name, _function(name, ", ".join([*first, *self.operands]), lines, result)

    def _at_each_point(self, part: Expr, varying: frozenset[str]) -> list[str]:
        inner = _Block(self.whole, self, varying, varying)
        name, lines = inner._defined("point", [part])
        return [*lines, f"ranges.each({', '.join([name, *inner.operands, *self._width((part,), varying, part.free)])})"]

    def _inside(self, binder: ops.Termwise) -> _Block:
        index = binder.variable
        inner = _Block(self.whole, self, frozenset({index.name}), self.varying | {index.name})
        inner.counts.pop(index, None)
        if binder.lower is ONE and self.varying.isdisjoint(binder.upper.free):
            inner.counts[index] = binder.upper
        return inner

    def _over_range(self, binder: ops.Termwise, wants_largest: bool) -> list[str]:
        body, index, limits = binder.body, binder.variable, (binder.lower, binder.upper)
        if isinstance(binder, ops.Sum) and not is_finite_range(binder):
            raise DerivantError("an infinite sum of vectors or matrices has no numerical value: derive its closed form")
        inner, is_ragged = self._inside(binder), any(self.varying & limit.free for limit in limits)
        can_select = isinstance(binder, ops.Sum) and not is_ragged
        matches = indices.matches(indices.selectors(body, wants_largest), index, self.varying) if can_select else []
        inner.is_paired = is_ragged or bool(matches)
        inner.labels = {side: inner.counts[side] for match in matches for side in match if side in inner.counts}
        inner.term = (
            meaning(body) if isinstance(binder, ops.Sum) and not (self.varying & binder.free or wants_largest) else None
        )
        for free in sorted(self.varying & body.free - {index.name}):  # they give the shape of the points
            inner.name(symbol(free))
        results = indices.outer_factors(body) if isinstance(binder, ops.Sum) and body.shape else (body,)
        name, lines = inner._defined("term", results, index)
        options = self._width(results, inner.varying if inner.is_paired else inner.local, binder.free)

        where = []
        for label, key in matches:
            function, definition = self._inside(binder)._defined("label", [label], index)
            lines += definition
            where.append(f"({function}, {self.name(key)})")
        options += [f"where=[{', '.join(where)}]"] * bool(where)
        if not inner.is_paired and (picking := indices.picking_label(binder, self.varying)):
            label, term = picking
            function, definition = self._inside(binder)._defined("label", [label], index)
            narrow = self._width(indices.outer_factors(term) if results[1:] else (term,), inner.local, binder.free)
            lines += definition
            options.append(f"by=ranges.Groups({', '.join([function, *narrow])})")

        arguments = [name, self._list(limits), *inner.operands]
        if isinstance(binder, ops.Vector):
            call = "stack" if binder.plates else "rows" if body.shape else "vector"
            options += [f"shape=({self._list((*body.plates, *body.shape))})"] if body.shape else []
        elif body.shape:
            call, arguments = "matrix_total", [self._call("zero", *body.shape), *arguments]
            options = options if any(option.startswith("width") for option in options) else [*options, "width=1"]
        else:
            call = (
                "product" if isinstance(binder, ops.Product) else "log_total" if isinstance(body, ops.Log) else "total"
            )
            call = "largest" if wants_largest else call
        return [*lines, f"ranges.{call}({', '.join([*arguments, *options])})"]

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
        self.whole.terms |= {name} if expr is self.term else set()
        return f"{name}({', '.join(f'{free}={free}' for free in symbols(done[expr]))})"


def _is_leaf(part: Expr) -> bool:
    """Whether a scalar formula takes this as an argument."""
    if isinstance(part, (ops.Extreme, ops.Median, ops.Property)):
        return any(arg.shape for arg in part.args)
    return isinstance(part, (ops.Symbol, ops.Entry, ops.Trace, reductions.Reduction)) or is_finite_range(part)


def _is_opaque(part: Expr) -> bool:
    """Integrals, series and expectations: the scalar evaluator has them, or says why not."""
    return not _is_leaf(part) and (isinstance(part, ops.Binder) or any(arg.shape for arg in part.args))


def _function(name: str, signature: str, lines: list[str], result: str) -> list[str]:
    if lines and lines[-1].startswith(f"{result} = "):
        lines, result = lines[:-1], lines[-1].removeprefix(f"{result} = ")
    return [f"def {name}({signature}):", *(f"    {line}" for line in (*lines, f"return {result}"))]
