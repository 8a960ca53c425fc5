"""Tree to plain SymPy. The way back is `bridge_back`. No text is ever handed to SymPy's parser."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import mul
from typing import Any

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement

from derivant.errors import LimitError, NotationError
from derivant.notation import ops
from derivant.notation.ops import RELATIONS, is_unsized
from derivant.notation.rewrite import unfold
from derivant.notation.tree import ONE, Expr, walk

# SymPy works out exact numbers eagerly, and walks a formula as a tree even where its parts are shared.
MAX_BITS = 100_000
MAX_FACTORIAL = 5000
MAX_TIDIED_SIZE = 2000
MAX_BOUND_SIZE = 100_000

SAME_NAME = (
    *("exp", "log", "Abs", "sign", "floor", "gamma", "loggamma", "factorial", "erf", "erfc", "polygamma"),
    *("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "beta", "binomial", "Max", "Min"),
)
_FACTORIALS = ("gamma", "loggamma", "factorial", "polygamma", "binomial")
_PLAIN: dict[str, Callable[..., Any]] = {
    **{name: getattr(sympy, name) for name in SAME_NAME},
    "add": sympy.Add,
    "mul": sympy.Mul,
    "pow": sympy.Pow,
    "sqrt": sympy.sqrt,
    "neg": lambda a, evaluate: sympy.Mul(-1, a, evaluate=evaluate),
    "div": lambda a, b, evaluate: sympy.Mul(a, sympy.Pow(b, -1, evaluate=evaluate), evaluate=evaluate),
    "inv": lambda a, evaluate: sympy.Pow(a, -1, evaluate=evaluate),
    "norm": sympy.Abs,
    "delta": lambda a, b, evaluate: sympy.KroneckerDelta(a, b, evaluate=evaluate),
    "gammainc": lambda a, x, evaluate: sympy.lowergamma(a, x, evaluate=False) / sympy.gamma(a, evaluate=False),
    "gammaincc": lambda a, x, evaluate: sympy.uppergamma(a, x, evaluate=False) / sympy.gamma(a, evaluate=False),
    "betainc": lambda a, b, x, evaluate: sympy.betainc_regularized(a, b, 0, x),
    **dict.fromkeys(("T", "det", "trace", "diag", "block"), lambda a, evaluate: a),
}


def to_sympy(expr: Expr, symbols: Mapping[str, Any] | None = None) -> Any:
    """Plain SymPy, with abbreviations and densities written out. `symbols` holds the user's own, by name."""
    whole = unfold(expr)
    done: dict[Expr, Any] = {}
    sizes: dict[Expr, int] = {}
    try:
        for part in walk(whole):
            sizes[part] = 1 + sum(sizes[arg] for arg in part.args)
            if sizes[part] > MAX_BOUND_SIZE and not _is_plain(part):
                raise LimitError(f"with its abbreviations written out, this {part.op} is too large for SymPy")
            args = [done[arg] for arg in part.args]
            if isinstance(part, ops.Symbol):
                done[part] = _symbol(part, args, symbols or {})
            elif _is_plain(part):
                _refuse_huge(part.op, args)
                done[part] = _PLAIN[part.op](*args, evaluate=sizes[part] <= MAX_TIDIED_SIZE)
            else:
                done[part] = _structured(part, args)
    except RecursionError:
        raise LimitError("with its abbreviations written out, this formula is nested too deeply for SymPy") from None
    except (ValueError, TypeError, IndexError) as error:
        raise NotationError(f"SymPy cannot express {part}: {error}") from None
    return _matrix(whole, done[whole])


def _is_plain(part: Expr) -> bool:
    return part.op in _PLAIN and not part.shape and not any(arg.shape for arg in part.args)


def _symbol(part: Expr, shape: Sequence[Any], symbols: Mapping[str, Any]) -> Any:
    own = symbols.get(part.name)
    if own is not None and bool(shape) == isinstance(own, sympy.IndexedBase | sympy.MatrixSymbol):
        return own
    return sympy.MatrixSymbol(part.name, *shape) if shape else sympy.Symbol(part.name)


def _bits(value: Any) -> int:
    """The size of the exact numbers that SymPy would raise to a power along with this."""
    bases = (factor.as_base_exp()[0] for factor in sympy.Mul.make_args(value))
    return sum(max(abs(base.p), base.q).bit_length() - 1 for base in bases if base.is_Rational)


def _refuse_huge(op: str, args: Sequence[Any]) -> None:
    bits = 0
    if op in ("mul", "div"):
        bits = sum(map(_bits, args))
    elif op == "pow":
        bits = _bits(args[0]) * abs(args[1].as_coeff_Add(rational=True)[0])
    elif op == "exp":  # exp(k*log(2)) becomes 2**k
        terms = (term.as_coeff_Mul() for term in sympy.Add.make_args(args[0]))
        bits = sum(abs(k) * _bits(rest.args[0]) for k, rest in terms if isinstance(rest, sympy.log))
    elif op in _FACTORIALS:
        if op == "binomial" and args[1].is_Integer:  # a product of that many factors
            args = [min(args[1], abs(args[0] - args[1])) if args[0].is_Integer else args[1]]
        if any(arg.is_Rational and abs(arg) > MAX_FACTORIAL for arg in args):
            raise LimitError(f"SymPy would work out {op} exactly, which is refused past {MAX_FACTORIAL}")
    if bits > MAX_BITS:
        raise LimitError(f"SymPy would work out a number of more than {MAX_BITS} bits")


def _matrix(part: Expr, value: Any) -> Any:
    """An IndexedBase can only be indexed, so used whole it becomes a matrix."""
    if isinstance(value, sympy.IndexedBase):
        return sympy.MatrixSymbol(value.name, to_sympy(part.rows), to_sympy(part.cols))
    return value


def _scalar(one_by_one: Any) -> Any:
    return MatrixElement(one_by_one, 0, 0)


def _structured(part: Expr, args: list[Any]) -> Any:
    op = part.op
    if op == "entry":
        whole, *indices = args
        if isinstance(whole, sympy.IndexedBase):
            return whole[tuple(indices)]
        if len(indices) == 1:
            indices.insert(part.args[0].is_vector, 1)
        return MatrixElement(whole, indices[0] - 1, indices[1] - 1)
    args = [_matrix(arg, value) for arg, value in zip(part.args, args, strict=True)]
    if op in RELATIONS:
        return sympy.Rel(*args, op, evaluate=False)
    if isinstance(part, ops.Binder):
        return _bound(part, *args)
    match op:
        case "number":
            return sympy.Rational(part.data[0].numerator, part.data[0].denominator)
        case "pi" | "oo":
            return getattr(sympy, op)
        case "any size":
            return sympy.Dummy("n")
        case "diff":
            return sympy.Derivative(*args)
        case "E" | "Var" | "Cov":
            return sympy.Function(op)(*args)
        case "apply":
            return sympy.Function(part.data[0])(*args)
        case "integer":
            return sympy.Q.integer(*args)
        case "symmetric" | "spd" | "full rank":
            return {"symmetric": sympy.Q.symmetric, "spd": sympy.Q.positive_definite}.get(op, sympy.Q.fullrank)(*args)
    return _linear_algebra(part, args)


def _bound(part: Expr, body: Any, variable: Any, lower: Any, upper: Any) -> Any:
    match part:
        case ops.Integral() if part.variable.shape:
            raise NotationError(f"SymPy has no integral over the vector {variable}")
        case ops.Integral() | ops.Sum() | ops.Product():
            return getattr(sympy, part.op)(body, (variable, lower, upper))
        case ops.Between():
            return sympy.Limit(body, variable, upper, "-") - sympy.Limit(body, variable, lower, "+")
        case ops.Vector():
            entry = sympy.Lambda((variable, sympy.Dummy("j")), body.xreplace({variable: variable + 1}))
            return sympy.FunctionMatrix(upper, 1, entry) if part.shape else entry(0, 0)
    raise NotationError(f"SymPy has no form for `{part}`")


def _linear_algebra(part: Expr, args: list[Any]) -> Any:
    first = args[0] if args else None
    match part:
        case ops.Add():
            return sympy.MatAdd(*args).doit(deep=False)
        case ops.Mul():
            return _product(part, args)
        case ops.Neg():
            return -args[0]
        case ops.Div():
            return args[0] / args[1]
        case ops.Pow() | ops.Sqrt():
            return sympy.MatPow(first, args[1] if isinstance(part, ops.Pow) else sympy.S.Half)
        case ops.Transpose() | ops.Inverse() | ops.Det() | ops.Trace() | ops.Diag() | ops.Identity() | ops.Zero():
            names = {"T": "Transpose", "inv": "Inverse", "det": "Determinant", "trace": "Trace"}
            names |= {"diag": "DiagMatrix", "identity": "Identity", "zero": "ZeroMatrix"}
            return getattr(sympy, names[part.op])(*args)
        case ops.Ones():
            return sympy.OneMatrix(first, 1)
        case ops.Norm():
            return sympy.sqrt(_scalar(args[0].T * first if part.matrix.is_vector else first * args[0].T))
        case ops.Extreme():
            return sympy.Function(f"{part.op.lower()}_entry")(first)
        case ops.Block():
            nested = any(cell.shape for cell in part.args)
            cells = [sympy.ImmutableMatrix([cell]) if nested and not cell.is_Matrix else cell for cell in args]
            rows = [cells[start : start + part.data] for start in range(0, len(cells), part.data)]
            return sympy.BlockMatrix(rows) if nested else sympy.ImmutableMatrix(rows)
    raise NotationError(f"SymPy has no form for `{part}`")


def _product(part: Expr, args: list[Any]) -> Any:
    """Each run of factors from a row to a column is closed into a scalar."""
    run: list[Any] = []
    scalars, opened_by_row = [], False
    for factor, value in zip(part.args, args, strict=True):
        if factor.shape is None:
            scalars.append(value)
        elif not (is_unsized(factor) and run):
            opened_by_row = opened_by_row if run else factor.rows is ONE
            run.append(value)
            if opened_by_row and factor.is_vector:
                scalars.append(_scalar(reduce(mul, run)))
                run = []
    return reduce(mul, run, sympy.Mul(*scalars))
