"""Tree to plain SymPy. The way back is `inward`. No text is ever handed to SymPy's parser."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement

from derivant.bridge.twins import BINDERS, PREDICATES, TWINS
from derivant.errors import LimitError, NotationError
from derivant.notation import ops
from derivant.notation.ops import is_unsized
from derivant.notation.rewrite import unfold
from derivant.notation.tree import ONE, Expr, walk

# SymPy works out exact numbers eagerly, and walks a formula as a tree even where its parts are shared.
MAX_BITS = 100_000
MAX_FACTORIAL = 5000
MAX_TIDIED_SIZE = 2000
MAX_BOUND_SIZE = 100_000

_OF_SCALARS = (ops.Function, ops.Add, ops.Mul, ops.Neg, ops.Div, ops.Pow, ops.Extreme, ops.OfMatrix, ops.Block)
_FACTORIALS = (ops.Gamma, ops.LogGamma, ops.Factorial, ops.Polygamma, ops.Binomial)

_IN_SYMPY = {*TWINS, ops.GammaIncC}  # these are not replaced by their meaning


def to_sympy(expr: Expr, symbols: Mapping[str, Any] | None = None) -> Any:
    """Plain SymPy, with abbreviations and densities written out. `symbols` holds the user's own, by name."""
    whole = unfold(expr)
    done: dict[Expr, Any] = {}
    sizes: dict[Expr, int] = {}

    def convert(root: Expr) -> Any:
        for part in walk(root, enter=lambda part: part not in done):
            if part in done:
                continue
            sizes[part] = 1 + sum(sizes[arg] for arg in part.args)
            is_plain = isinstance(part, _OF_SCALARS) and not part.shape and not any(arg.shape for arg in part.args)
            if sizes[part] > MAX_BOUND_SIZE and not is_plain:
                raise LimitError(f"with its abbreviations written out, this {part.spelling} is too large for SymPy")
            args = [done[arg] for arg in part.args]
            try:
                if isinstance(part, ops.Symbol):
                    done[part] = _symbol(part, args, symbols or {})
                elif type(part) not in _IN_SYMPY and (meaning := part.meaning()) is not None:
                    done[part] = convert(meaning)
                elif is_plain:
                    _refuse_huge(part, args)
                    done[part] = _plain(part, args, evaluate=sizes[part] <= MAX_TIDIED_SIZE)
                else:
                    done[part] = _structured(part, args)
            except (ValueError, TypeError, IndexError) as error:
                raise NotationError(f"SymPy cannot express {part}: {error}") from None
        return done[root]

    try:
        return _matrix(whole, convert(whole))
    except RecursionError:
        raise LimitError("with its abbreviations written out, this formula is nested too deeply for SymPy") from None


def _plain(part: Expr, args: list[Any], evaluate: bool) -> Any:
    """An operator on scalars, which may stand for 1x1 matrices."""
    match part:
        case ops.Neg():
            return sympy.Mul(-1, *args, evaluate=evaluate)
        case ops.Div():
            return sympy.Mul(args[0], sympy.Pow(args[1], -1, evaluate=evaluate), evaluate=evaluate)
        case ops.Inverse():
            return sympy.Pow(*args, -1, evaluate=evaluate)
        case ops.Norm():
            return sympy.Abs(*args, evaluate=evaluate)
        case ops.Transpose() | ops.Invariant() | ops.Diag() | ops.Block():
            return args[0]
        case ops.GammaInc() | ops.GammaIncC():
            incomplete = sympy.lowergamma if isinstance(part, ops.GammaInc) else sympy.uppergamma
            return incomplete(*args, evaluate=False) / sympy.gamma(args[0], evaluate=False)
        case ops.BetaInc():
            a, b, x = args
            return sympy.betainc_regularized(a, b, 0, x)
    return _twin(part)(*args, evaluate=evaluate)


def _twin(part: Expr) -> Any:
    if type(part) not in TWINS:
        raise NotationError(f"SymPy has no form for `{part}`")
    return TWINS[type(part)]


def _symbol(part: Expr, sizes: Sequence[Any], symbols: Mapping[str, Any]) -> Any:
    if part.plates:
        return sympy.IndexedBase(part.name, shape=tuple(sizes))
    own = symbols.get(part.name)
    if own is not None and bool(sizes) == isinstance(own, sympy.IndexedBase | sympy.MatrixSymbol):
        return own
    return sympy.MatrixSymbol(part.name, *sizes) if sizes else sympy.Symbol(part.name)


def _bits(value: Any) -> int:
    """The size of the exact numbers that SymPy would raise to a power along with this."""
    bases = (factor.as_base_exp()[0] for factor in sympy.Mul.make_args(value))
    return sum(max(abs(base.p), base.q).bit_length() - 1 for base in bases if base.is_Rational)


def _refuse_huge(part: Expr, args: Sequence[Any]) -> None:
    bits = 0
    if isinstance(part, ops.Mul | ops.Div):
        bits = sum(map(_bits, args))
    elif isinstance(part, ops.Pow):
        bits = _bits(args[0]) * abs(args[1].as_coeff_Add(rational=True)[0])
    elif isinstance(part, ops.Exp):  # exp(k*log(2)) becomes 2**k
        terms = (term.as_coeff_Mul() for term in sympy.Add.make_args(args[0]))
        bits = sum(abs(k) * _bits(rest.args[0]) for k, rest in terms if isinstance(rest, sympy.log))
    elif isinstance(part, _FACTORIALS):
        if isinstance(part, ops.Binomial) and args[1].is_Integer:  # a product of that many factors
            args = [min(args[1], abs(args[0] - args[1])) if args[0].is_Integer else args[1]]
        if any(arg.is_Rational and abs(arg) > MAX_FACTORIAL for arg in args):
            raise LimitError(f"SymPy would work out {part.spelling} exactly, which is refused past {MAX_FACTORIAL}")
    if bits > MAX_BITS:
        raise LimitError(f"SymPy would work out a number of more than {MAX_BITS} bits")


def _matrix(part: Expr, value: Any) -> Any:
    """An IndexedBase can only be indexed, so used whole it becomes a matrix."""
    if isinstance(value, sympy.IndexedBase) and not part.plates:
        return sympy.MatrixSymbol(value.name, to_sympy(part.rows), to_sympy(part.cols))
    return value


def _scalar(one_by_one: Any) -> Any:
    scale, matrix = _apart(one_by_one)
    return scale * MatrixElement(matrix, 0, 0)


def _apart(matrix: Any) -> tuple[Any, Any]:
    """A scalar and a matrix. Left among matrices of fixed size, SymPy would write it out entry by entry to print it."""
    if not isinstance(matrix, sympy.MatMul):
        return sympy.S.One, matrix
    scale, factors = matrix.as_coeff_matrices()
    return scale, _times(*factors)


def _structured(part: Expr, args: list[Any]) -> Any:
    if isinstance(part, ops.Entry):
        whole, *indices = args
        if isinstance(whole, sympy.IndexedBase):
            return whole[tuple(indices)]
        if len(indices) == 1:
            indices.insert(part.whole.is_vector, 1)
        return MatrixElement(whole, indices[0] - 1, indices[1] - 1)
    args = [_matrix(arg, value) for arg, value in zip(part.args, args, strict=True)]
    match part:
        case ops.Number(value):
            return sympy.Rational(value.numerator, value.denominator)
        case ops.Pi():
            return sympy.pi
        case ops.EulerGamma():
            return sympy.EulerGamma
        case ops.Infinity():
            return sympy.oo
        case ops.AnySize():
            return sympy.Dummy("n")
        case ops.Slice():
            return _slice(part, *args)
        case ops.Binder():
            return _bound(part, *args)
        case ops.Derivative():
            return sympy.Derivative(*args)
        case ops.Moment():
            return sympy.Function(part.spelling)(*args)
        case ops.Apply():
            return sympy.Function(part.function)(*args)
        case ops.Relation():
            return sympy.Rel(*args, part.spelling, evaluate=False)
        case ops.Indicator():
            return sympy.Piecewise((1, *args), (0, True))
        case ops.Property() if type(part) in PREDICATES:
            return PREDICATES[type(part)](*args)
    return _linear_algebra(part, args)


def _slice(part: ops.Slice, whole: Any, index: Any) -> Any:
    """A stack is an IndexedBase that counts from 0, as a matrix does."""
    if not part.whole.plates:
        return sympy.Transpose(sympy.MatrixSlice(whole, (index - 1, index), (0, whole.cols)))
    base, indices = (whole.base, whole.indices) if isinstance(whole, sympy.Indexed) else (whole, ())
    if not isinstance(base, sympy.IndexedBase):
        raise NotationError(f"SymPy has no form for `{part}`")
    chosen = sympy.Indexed(sympy.IndexedBase(base.label), *indices, index - 1)
    if part.plates:
        return chosen
    place = sympy.Dummy("i"), sympy.Dummy("j")
    entry = chosen.base[(*chosen.indices, *place[: len(part.axes)])]
    return sympy.FunctionMatrix(to_sympy(part.rows), to_sympy(part.cols), sympy.Lambda(place, entry))


def _bound(part: ops.Binder, body: Any, variable: Any, lower: Any, upper: Any) -> Any:
    match part:
        case ops.Integral() if part.variable.shape:
            raise NotationError(f"SymPy has no integral over the vector {variable}")
        case ops.Integral() | ops.Sum() if part.shape and not part.plates:  # SymPy takes a Sum for a scalar
            place = sympy.Dummy("i"), sympy.Dummy("j")
            entry = BINDERS[type(part)](MatrixElement(body, *place), (variable, lower, upper))
            return sympy.FunctionMatrix(*body.shape, sympy.Lambda(place, entry))
        case ops.Integral() | ops.Sum() | ops.Product():
            return BINDERS[type(part)](body, (variable, lower, upper))
        case ops.Between():
            return sympy.Limit(body, variable, upper, "-") - sympy.Limit(body, variable, lower, "+")
        case ops.Vector() if not part.body.shape:
            row = sympy.Dummy(variable.name, integer=True)  # an inner sum or vector may bind the same name
            entry = sympy.Lambda((row, sympy.Dummy("j")), body.subs(variable, row + 1))
            return sympy.FunctionMatrix(upper, 1, entry) if part.shape else entry(0, 0)
    raise NotationError(f"SymPy has no form for `{part}`")


def _linear_algebra(part: Expr, args: list[Any]) -> Any:
    match part:
        case ops.Add():
            return _tidied(sympy.MatAdd(*(term for arg in args for term in sympy.Add.make_args(arg))))
        case ops.Mul():
            return _product(part, args)
        case ops.Neg():
            return _times(sympy.S.NegativeOne, *args)
        case ops.Div():
            return _times(1 / args[1], args[0])
        case ops.Inverse():
            scale, matrix = _apart(*args)
            is_known = isinstance(matrix, sympy.Identity | sympy.Inverse)
            return _times(1 / scale, matrix.inverse() if is_known else sympy.Inverse(matrix))
        case ops.Det():
            scale, matrix = _apart(*args)
            return scale**matrix.rows * (1 if isinstance(matrix, sympy.Identity) else sympy.Determinant(matrix))
        case ops.Pow():
            return sympy.MatPow(*args)
        case ops.Sqrt():
            return sympy.MatPow(*args, sympy.S.Half)
        case ops.Ones():
            return sympy.OneMatrix(*args, 1)
        case ops.Norm(matrix):
            sides = [sympy.Transpose(*args), *args]
            return sympy.sqrt(_scalar(_times(*sides[:: 1 if matrix.is_vector else -1])))
        case ops.Extreme() | ops.Median():
            return sympy.Function(f"{part.spelling.lower()}_entry", real=True)(*args)
        case ops.Block():
            nested = any(cell.shape for cell in part.args)
            cells = [sympy.ImmutableMatrix([cell]) if nested and not cell.is_Matrix else cell for cell in args]
            rows = [cells[start : start + part.data] for start in range(0, len(cells), part.data)]
            return sympy.BlockMatrix(rows) if nested else sympy.ImmutableMatrix(rows)
    return _twin(part)(*args)


def _product(part: ops.Mul, args: list[Any]) -> Any:
    """Each run of factors from a row to a column is closed into a scalar."""
    run: list[Any] = []
    scalars, opened_by_row = [], False
    for factor, value in zip(part.factors, args, strict=True):
        if factor.shape is None:
            scalars.append(value)
        elif not (is_unsized(factor) and run):
            opened_by_row = opened_by_row if run else factor.rows is ONE
            run.append(value)
            if opened_by_row and factor.is_vector:
                scalars.append(_scalar(_times(*run)))
                run = []
    return _times(*scalars, *run)


def _times(*factors: Any) -> Any:
    flat = [part for factor in factors for part in sympy.Mul.make_args(factor)]
    scale = sympy.Mul(*(part for part in flat if not part.is_Matrix))
    kept = [*[scale] * (scale != 1), *(part for part in flat if part.is_Matrix)]
    return _tidied(sympy.MatMul(*kept)) if kept[1:] else kept[0] if kept else scale


def _tidied(matrix: Any) -> Any:
    """SymPy's arithmetic on matrices searches for a closed form of every sum inside, which may never end."""
    return matrix if matrix.has(*BINDERS.values(), sympy.Derivative, sympy.Limit) else matrix.doit(deep=False)
