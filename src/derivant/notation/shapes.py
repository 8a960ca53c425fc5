"""The checked constructor: it infers each node's shape, and sizes `I` and `0` to fit their neighbours."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

from derivant.errors import ShapeError, UnsupportedError
from derivant.notation import tree
from derivant.notation.tree import (
    ANY_SIZE,
    BINDERS,
    FUNCTIONS,
    INFINITY,
    MINUS_INFINITY,
    ONE,
    RELATIONS,
    ZERO,
    Expr,
    Shape,
)

Shaped = tuple[tuple[Expr, ...], Shape]


def node(op: str, *args: Expr, data: Any = None) -> Expr:
    """The node exactly as given, with nothing simplified. Raises ShapeError or UnsupportedError."""
    if found := tree.existing(op, args, data):
        return found
    if op in ("identity", "ones") and args[0] is ONE:
        return ONE
    if op == "zero" and args == (ONE, ONE):
        return ZERO
    if op == "symbol" and args == (ONE, ONE):
        args = ()
    args, shape = _infer(op, args, data)
    return tree.intern(op, args, data, None if shape == (ONE, ONE) else shape)


def describe(expr: Expr) -> str:
    """A formula with its shape, for an error."""
    return f"{expr} (a scalar)" if expr.shape is None else f"{expr} ({expr.rows} x {expr.cols})"


def total_size(sizes: list[Expr]) -> Expr:
    """A sum of dimensions, in one fixed order so that equal sizes are the same node."""
    parts = [part for size in sizes for part in (size.args if size.op == "add" else (size,))]
    terms = sorted((part for part in parts if part.op != "number"), key=str)
    if count := sum(part.data[0] for part in parts if part.op == "number"):
        terms.append(node("number", data=(Fraction(count), None)))
    return terms[0] if len(terms) == 1 else node("add", *terms)


def is_unsized(expr: Expr) -> bool:
    return expr.rows is ANY_SIZE


def fit(expr: Expr, rows: Expr, cols: Expr) -> Expr:
    """Give a bare `0`, or a formula in an unsized `I`, this shape. Anything else is returned as it is."""
    if expr is ZERO:
        return node("zero", rows, cols)
    if not is_unsized(expr) or rows is not cols:
        return expr
    if expr.op == "identity":
        return node("identity", rows)
    return node(expr.op, *(fit(arg, rows, cols) if is_unsized(arg) else arg for arg in expr.args), data=expr.data)


def _infer(op: str, args: tuple[Expr, ...], data: Any) -> Shaped:
    if FUNCTIONS.get(op) not in (None, len(args)):
        raise UnsupportedError(f"{op} cannot take {len(args)} arguments")
    if op in ("symbol", "zero"):
        return args, (args[0], args[1]) if args else None
    if op in ("identity", "ones"):
        return args, (args[0], args[0] if op == "identity" else ONE)
    if op == "Vector":
        _require_scalars(op, args)
        if args[2] is not ONE:
            raise UnsupportedError(f"a vector's entries are counted from 1, not from {args[2]}")
        return args, (args[3], ONE)
    if op == "block":
        return _block(args, data)
    if op == "entry":
        return _entry(args)
    if op in BINDERS:
        _check_binder(op, *args)
    if all(arg.shape is None for arg in args):
        return args, None
    first = args[0]
    match op:
        case "add":
            args = _alike(args, "add")
            return args, args[0].shape
        case "==" | "!=":
            return _alike(args, "compare"), None
        case "mul":
            return _product(args)
        case "neg" | "let" | "E":
            return args, first.shape
        case "div" | "Sum" | "between":
            _require_scalars(op, args[1:])
            return args, first.shape
        case "Integral":
            _require_scalars(op, args[2:])
            return args, first.shape
        case "pow" | "inv" | "sqrt" | "det" | "trace" | "symmetric" | "spd":
            _require_scalars(op, args[1:])
            if first.rows is not first.cols:
                is_entrywise = op in ("pow", "sqrt") and ONE in (first.rows, first.cols)
                kind = UnsupportedError if is_entrywise else ShapeError
                raise kind(f"{op} needs a square matrix, not {describe(first)}")
            if op in ("det", "trace") and is_unsized(first):
                raise UnsupportedError(f"nothing fixes the size of I in {op}({first}): write eye(n)")
            return args, first.shape if op in ("pow", "inv", "sqrt") else None
        case "T":
            return args, (first.cols, first.rows)
        case "diag" | "Var" if first.is_vector:
            return args, (first.rows, first.rows)
        case "Cov" if all(arg.cols is ONE for arg in args):
            return args, (first.rows, args[1].rows)
        case "Max" | "Min" if len(args) == 1 and first.is_vector:
            return args, None
        case "norm" if ONE in (first.rows, first.cols):
            return args, None
        case "diff":
            return args, _derivative(*args)
    if op in FUNCTIONS or op in RELATIONS or op in ("Product", "diag", "Var", "Cov", "norm"):
        wanted = "vectors" if op in ("diag", "Var", "Cov", "norm") else "scalars"
        raise UnsupportedError(f"{op} takes {wanted}, not {describe(next(arg for arg in args if arg.shape))}")
    return args, None


def _require_scalars(op: str, args: tuple[Expr, ...]) -> None:
    role = {"div": "a divisor", "pow": "an exponent", "entry": "an index"}.get(op, f"this part of {op}")
    for arg in args:
        if arg.shape:
            raise UnsupportedError(f"{role} must be a scalar, not {describe(arg)}")


def _check_binder(op: str, body: Expr, variable: Expr, lower: Expr, upper: Expr) -> None:
    if variable.shape and (op != "Integral" or (lower, upper) not in ((MINUS_INFINITY, INFINITY), (ZERO, ONE))):
        raise UnsupportedError(
            f"the vector {variable} can only be integrated, over all space (-oo, oo) or the simplex (0, 1)"
        )
    if op != "every" and body.ops & {"entry", "T", "det", "trace", "norm"} and not variable.shape:
        for part in tree.walk(body, enter=lambda part: variable.name in part.free):
            if part.op == "symbol" and part.args and variable.name in part.free:
                raise UnsupportedError(f"{variable} is a dimension of {part}, so {op} cannot run over it")


def _alike(args: tuple[Expr, ...], verb: str) -> tuple[Expr, ...]:
    model = next((arg for arg in args if arg is not ZERO and not is_unsized(arg)), None)
    model = model if model is not None and model.shape else next(arg for arg in args if arg.shape)
    fitted = tuple(fit(arg, model.rows, model.cols) for arg in args)
    for arg in fitted:
        if arg.shape != model.shape:
            raise ShapeError(f"cannot {verb} {describe(model)} and {describe(arg)}")
    return fitted


def _product(args: tuple[Expr, ...]) -> Shaped:
    factors = list(args)
    sized = [k for k, factor in enumerate(factors) if factor.shape and not is_unsized(factor)]
    if not sized:
        return args, (ANY_SIZE, ANY_SIZE)
    rows = cols = ONE
    for k, factor in enumerate(factors):
        if factor.shape is None:
            continue
        if rows is ONE and cols is ONE:  # what came before is a scalar
            following = next((factors[j] for j in sized if j >= k), None)
            if following is None:
                return tuple(factors), (ANY_SIZE, ANY_SIZE)
            rows = cols = following.rows
        factors[k] = factor = fit(factor, cols, cols)
        if factor.rows is not cols:
            # In A*x.T*y the row x.T does not continue A: it opens a 1x1 product.
            end = next((j for j in sized if j > k and factors[j].is_vector), None)
            if factor.rows is ONE and end is not None:
                return _product((*factors[:k], node("mul", *factors[k : end + 1]), *factors[end + 1 :]))
            before = factors[0] if k == 1 else node("mul", *factors[:k])
            raise ShapeError(f"cannot multiply {describe(before)} by {describe(factor)}")
        cols = factor.cols
    return tuple(factors), (rows, cols)


def _block(args: tuple[Expr, ...], width: int) -> Shaped:
    def size(line: tuple[Expr, ...], side: int) -> Expr | None:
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


def _entry(args: tuple[Expr, ...]) -> Shaped:
    matrix, indices = args[0], args[1:]
    _require_scalars("entry", indices)
    if matrix.shape is None:
        raise UnsupportedError(f"{matrix} is a scalar, so it has no entries: declare it, as in `vector {matrix} : n`")
    if is_unsized(matrix):
        raise UnsupportedError(f"nothing fixes the size of I in {matrix}: write eye(n)")
    if len(indices) != 2 and not (len(indices) == 1 and ONE in matrix.shape):
        raise UnsupportedError(f"an entry of {describe(matrix)} takes {1 if ONE in matrix.shape else 2} indices")
    return args, None


def _derivative(body: Expr, variable: Expr) -> Shape:
    if variable.shape is None or body.shape is None:
        return body.shape or variable.shape
    if body.is_vector and variable.is_vector:
        return body.rows, variable.rows
    raise UnsupportedError(f"the derivative of {describe(body)} in {describe(variable)} is not a matrix")
