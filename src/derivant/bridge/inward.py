"""SymPy to the tree, written as a person would: terms in SymPy's printed order, fractions on one bar, roots."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import count
from typing import Any

import sympy
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from derivant.bridge.flags import SIGNS, flag_facts
from derivant.bridge.outward import MAX_TIDIED_SIZE
from derivant.bridge.python_numbers import from_number
from derivant.bridge.twins import BINDERS, PREDICATES, TWINS, backwards
from derivant.errors import DomainError, LimitError, NotationError, ShapeError
from derivant.notation import build, ops
from derivant.notation.context import Context
from derivant.notation.declarations import entrywise
from derivant.notation.ops import MINUS_INFINITY, describe, fresh_name
from derivant.notation.tree import INFINITY, ONE, PI, ZERO, Expr

_KINDS = backwards(TWINS) | {sympy.Adjoint: ops.Transpose, sympy.MatPow: ops.Pow}
_BINDERS, _PROPERTIES = backwards(BINDERS), backwards(PREDICATES)
_CONSTANTS = {
    sympy.pi: PI,
    sympy.oo: INFINITY,
    -sympy.oo: MINUS_INFINITY,
    sympy.E: ops.Exp(1),
    sympy.EulerGamma: ops.EulerGamma(),
}
_RANKS = {ops.Number: 0, ops.Pi: 1, ops.Symbol: 2, ops.Exp: 4}


def _parts(roots: Iterable[Any]) -> Iterator[Any]:
    """Each distinct subexpression once; a matrix or an indexed name counts as a leaf above its sizes."""
    seen, stack = set(), list(roots)[::-1]
    while stack:
        if (part := stack.pop()) not in seen:
            seen.add(part)
            yield part
            named = isinstance(part, sympy.MatrixSymbol | sympy.IndexedBase)
            stack.extend(reversed((part.shape or ()) if named else part.args))


def _immutable(value: Any) -> Any:
    return value.as_immutable() if isinstance(value, sympy.MatrixBase) else value


class SympyReader:
    """Reads expressions that share their symbols. `context` grows by the shapes that those symbols have."""

    def __init__(self, values: Iterable[Any], context: Context) -> None:
        self.context = context
        self.symbols: dict[str, Any] = {}
        self._names: dict[Any, str] = {}
        self._done: dict[Any, Expr] = {}
        self._from_zero: set[Any] = set()  # the IndexedBases whose first entry is [0]
        self._parts = list(_parts(map(_immutable, values)))
        named = [
            part for part in self._parts if isinstance(part, sympy.Symbol | sympy.MatrixSymbol | sympy.IndexedBase)
        ]
        for own in sorted(named, key=lambda own: own.is_Dummy):
            self._adopt(own)
        for own in named:
            if isinstance(own, sympy.MatrixSymbol):
                self._declare(own, [self.read(size) for size in own.shape])

    def _taken(self) -> set[str]:
        return {*self.symbols, *self.context.names}.union(*(fact.free for fact in self.context.facts))

    def _adopt(self, own: Any) -> None:
        name = fresh_name(own.name, self._taken()) if own.is_Dummy else own.name
        if self.symbols.setdefault(name, own) != own:
            raise NotationError(f"two different SymPy symbols are named {name}: make it once, and use that one")
        if own.is_Symbol and (own.is_real is False or not own.is_commutative):
            raise NotationError(f"every quantity is real, and the SymPy symbol {name} is declared not to be")
        self._names[own] = name

    def _declare(self, own: Any, shape: list[Expr]) -> None:
        made = build.symbol(own.name, *shape)
        known = self.context.names.get(own.name)
        if known is None and made.shape:
            self.context = self.context.naming(made)
        elif known is not None and known.shape != made.shape:
            raise ShapeError(f"{describe(known)} cannot also be {made.rows} x {made.cols}")

    def flags(self, *exprs: Expr) -> list[Expr]:
        """The facts that the free symbols of these formulas carry, as in Symbol("n", integer=True)."""
        free = frozenset[str]().union(*(expr.free for expr in exprs))
        facts = []
        for own, name in self._names.items():
            if name in free and not isinstance(own, sympy.MatrixSymbol):
                facts += flag_facts(own, self.context.lookup(name))
        return facts

    def assumption(self, value: Any) -> list[Expr]:
        """The facts in a relation, a predicate such as Q.positive(x), or those joined by And, Or and Not."""
        if value is sympy.false:
            raise DomainError("an assumption is false, given the flags of its SymPy symbols")
        if value is sympy.true or isinstance(value, sympy.And):
            return [fact for part in value.args for fact in self.assumption(part)]
        if not (value.is_Relational or isinstance(value, sympy.AppliedPredicate | sympy.Or | sympy.Not)):
            raise NotationError(f"an assumption is a relation such as x > 0, and {value} is not")
        return list(ops.conjuncts(self.read(value)))

    def read(self, value: Any) -> Expr:
        try:
            return self._read(_immutable(value))
        except RecursionError:
            raise LimitError("this SymPy expression is nested too deeply") from None

    def _read(self, value: Any) -> Expr:
        if value not in self._done:
            self._done[value] = self._convert(value)
        return self._done[value]

    def _convert(self, value: Any) -> Expr:
        read = self._read
        if value in self._names and not isinstance(value, sympy.IndexedBase):
            return self.context.lookup(self._names[value])
        if value.is_Rational:
            return build.number(Fraction(int(value.p), int(value.q)))
        if value.is_Float:
            return _float(value)
        if isinstance(value, sympy.log) and len(value.args) == 2:
            return ops.Div(*(ops.Log(read(arg)) for arg in value.args))
        if isinstance(value, sympy.beta) and len(value.args) == 1:
            return ops.Beta(read(value.args[0]), read(value.args[0]))
        if isinstance(value, sympy.Transpose) and isinstance(value.arg, sympy.MatrixSlice):
            return read(value.arg).T
        if isinstance(value, sympy.DiagMatrix) and read(value.args[0]).rows is ONE:
            return ops.Diag(read(value.args[0]).T)
        if value in _CONSTANTS:
            return _CONSTANTS[value]
        if value.is_Add:
            return self._sum(value)
        if value.is_Mul or value.is_Pow:
            return self._product(value)
        if isinstance(value, sympy.Inverse):  # its operands include the exponent
            return ops.Inverse(read(value.arg))
        if type(value) in _KINDS:
            return _KINDS[type(value)](*map(read, value.args))
        if value.is_Relational:
            return ops.RELATIONS[value.rel_op](read(value.lhs), read(value.rhs))
        if isinstance(value, sympy.AppliedPredicate):
            return self._predicate(value)
        if isinstance(value, sympy.Piecewise):
            return self._pieces(value)
        if type(value) in _BINDERS:
            body = read(value.function)
            for limit in value.limits:
                if len(limit) != 3:
                    raise NotationError(f"{value} needs both limits for {limit[0]}")
                body = self._over(_BINDERS[type(value)], body, *limit)
            return body
        if isinstance(value, sympy.Derivative):
            body = read(value.expr)
            if not all(order.is_Integer and order <= 12 for _, order in value.variable_count):
                raise NotationError(f"the order of {value} must be a numeral, 12 at most")
            for variable in value.variables:
                body = ops.Derivative(body, read(variable))
            return body
        return self._shaped(value) or self._special(value)

    def _predicate(self, value: Any) -> Expr:
        name, subject = str(value.function.name), self._read(value.arguments[0])
        if name in SIGNS:
            return entrywise(SIGNS[name], subject, ZERO)
        if value.function not in _PROPERTIES:
            raise NotationError(f"an assumption is a relation such as x > 0, and {value} is not")
        return _PROPERTIES[value.function](subject)

    def _pieces(self, value: Any) -> Expr:
        """Each piece times an indicator. A product needs both its factors, so each piece must be defined everywhere."""
        if value.args[-1].cond is not sympy.true or not all(piece.is_polynomial() for piece, _ in value.args):
            raise NotationError(
                f"derivant has no counterpart of SymPy's Piecewise in `{str(value)[:60]}`: "
                "its pieces must be polynomials, and its last condition True"
            )
        terms, passed = [], list[Expr]()
        for piece, condition in value.args:
            own = [] if condition is sympy.true else [self._read(condition)]
            facts = [*passed, *own]
            terms.append(self._read(piece) * ops.Indicator(ops.And(*facts) if facts[1:] else facts[0]))
            passed += map(ops.negation, own)
        return build.plus(*terms)

    def _over(self, kind: type[Expr], body: Expr, variable: Any, lower: Any, upper: Any) -> Expr:
        """Here a sum from 5 to 2 is empty. In SymPy it is minus the sum from 3 to 4, after Karr."""
        terms = sympy.S.One if kind is ops.Integral else upper - lower + 1
        if terms.is_extended_negative:
            turned = kind(body, *map(self._read, (variable, upper + 1, lower - 1)))
            return ops.Neg(turned) if kind is ops.Sum else ops.Div(1, turned)
        if not terms.is_extended_nonnegative and not terms.has(sympy.oo):
            self.context = self.context.assuming(self._ordered(terms))  # the two meanings agree there
        return kind(body, *map(self._read, (variable, lower, upper)))

    def _ordered(self, terms: Any) -> Expr:
        """The fact that a number of terms is not negative, for each value of the indices of the sums around it."""
        fact: Expr = ops.AtLeast(self._read(terms), ZERO)
        for part in reversed(self._parts):
            for limit in part.limits if isinstance(part, sympy.Sum | sympy.Product) else ():
                if self._read(limit[0]).name in fact.free and limit[0] in terms.free_symbols:
                    fact = ops.Every(fact, *map(self._read, limit))
        return fact

    def _sum(self, value: Any) -> Expr:
        terms = [self._read(term) for term in value.args]
        # Sorting walks shared parts again and again, so a huge sum keeps the order in which SymPy stores it.
        if not value.is_Matrix and 2 ** max(term.depth for term in terms) <= MAX_TIDIED_SIZE:
            terms = [self._read(term) for term in value.as_ordered_terms()]
        if isinstance(terms[0], ops.Neg) and (
            first := next((term for term in terms if not isinstance(term, ops.Neg)), None)
        ):
            terms.remove(first)  # 1 - p, not -p + 1
            terms.insert(0, first)
        return ops.Add(*terms)

    def _product(self, value: Any) -> Expr:
        """Nothing is cancelled or dropped here, so that an unevaluated x/x still says that x is not 0."""
        above: list[Expr] = []
        below: list[Expr] = []
        negative = False
        for factor in sympy.Mul.make_args(value):
            if factor.is_Rational or (factor.is_Number and factor.is_extended_negative):
                negative ^= bool(factor.is_extended_negative)
                top, bottom = abs(factor).as_numer_denom()
                above.append(self._read(top))
                below.append(self._read(bottom))
            elif factor.is_Pow:
                base, exponent = map(self._read, factor.args)
                inverted = isinstance(exponent, ops.Neg) and ops.rational(exponent) is not None
                (below if inverted else above).append(_power(base, -exponent if inverted else exponent))
            else:
                above.append(self._read(factor))
        whole = _joined(above) if _joined(below) is ONE else ops.Div(_joined(above), _joined(below))
        return ops.Neg(whole) if negative else whole

    def _shaped(self, value: Any) -> Expr | None:
        if isinstance(value, sympy.IndexedBase):
            if value.name not in self.context.names:
                self._declare(value, self._extent(value))
            return self.context.lookup(value.name)
        if isinstance(value, sympy.Indexed | MatrixElement):
            whole, indices = self._read(value.args[0]), value.args[1:]
            shift = isinstance(value, MatrixElement) or value.base in self._from_zero
            indices = [self._read(index + 1 if shift else index) for index in indices]
            return ops.Entry(whole, *indices[: 1 if whole.is_vector else None]) if whole.shape else whole
        if isinstance(value, sympy.MatrixSlice) and value.rowslice[2] == value.colslice[2] == 1:
            whole = self._read(value.parent)
            if value.shape == (1, value.parent.cols):
                return ops.indexed(whole, self._read(value.rowslice[1])).T
            if value.shape == (value.parent.rows, 1):
                return ops.indexed(whole.T, self._read(value.colslice[1]))
        if isinstance(value, sympy.OneMatrix):
            return ops.Ones(self._read(value.rows)) * ops.Ones(self._read(value.cols)).T
        if isinstance(value, sympy.MatrixBase | sympy.BlockMatrix):
            grid = value.blocks if isinstance(value, sympy.BlockMatrix) else value
            if 0 not in grid.shape:
                return build.block([[self._read(cell) for cell in row] for row in grid.tolist()])
        return None

    def _extent(self, base: Any) -> list[Expr]:
        """The shape of an IndexedBase: its own, or else the range of the sums that run over its entries."""
        uses = [part.indices for part in self._parts if isinstance(part, sympy.Indexed) and part.base == base]
        limits = [limit for part in self._parts if isinstance(part, sympy.Sum | sympy.Product) for limit in part.limits]
        if {len(indices) for indices in uses} not in ({1}, {2}):
            raise ShapeError(f"{base} must always take one index, or always two")
        axes = list(zip(*uses, strict=True))
        ranges = [{limit[1:] for limit in limits if limit[0] in axis} for axis in axes]
        if any(0 in axis for axis in axes) or any(
            index.xreplace({limit[0]: limit[1]}) == 0 for axis in axes for index in axis for limit in limits
        ):
            self._from_zero.add(base)
            del self.symbols[base.name]  # it goes back as a MatrixSymbol, which also counts from 0
        if base.shape:
            return [self._read(size) for size in base.shape]
        ends = [{upper + int(base in self._from_zero) for _, upper in spans} for spans in ranges]
        for axis, end in zip(axes, ends, strict=True):
            if not set(axis) <= {limit[0] for limit in limits}:
                end.clear()  # x[i + 1] or x[5] may lie past the end of the sums
        own = (fresh_name(f"{size}_{base.name}", self.symbols) for size in "nm")
        return [
            self._read(*end) if len(end) == 1 and all(size.is_Symbol for size in end) else build.symbol(name)
            for end, name in zip(ends, own, strict=False)
        ]

    def _special(self, value: Any) -> Expr:
        """Functions that the tree spells in another way."""
        name = type(value).__name__
        if isinstance(value, AppliedUndef) and name not in ("E", "Var", "Cov"):
            raise NotationError(f"`{str(value)[:60]}` is an undefined SymPy function, which derivant cannot read")
        if name == "Idx" and len(value.args) > 1:
            raise NotationError(
                f"the range of the Idx {value} would be lost: use a Symbol, and give the sum its limits"
            )
        if name in ("UnevaluatedExpr", "re", "conjugate", "Idx"):
            return self._read(value.args[0])
        if name in ("lowergamma", "uppergamma"):
            a, x = map(self._read, value.args)
            return ops.Gamma(a) * (ops.GammaInc if name == "lowergamma" else ops.GammaIncC)(a, x)
        if name == "betainc_regularized" and value.args[2] == 0:
            return ops.BetaInc(*(self._read(value.args[k]) for k in (0, 1, 3)))
        if name == "ceiling":
            return -ops.Floor(-self._read(value.args[0]))
        if name in ("E", "Var", "Cov") and len(value.args) == 1 + (name == "Cov"):
            return ops.operator(name)(*map(self._read, value.args))
        if value is sympy.true or value is sympy.false:
            raise NotationError(f"SymPy has already reduced this relation to {value}: write Eq(a, b, evaluate=False)")
        raise NotationError(f"derivant has no counterpart of SymPy's {name}, in `{str(value)[:60]}`")


def _float(value: Any) -> Expr:
    """The shortest decimal that gives this very Float back, so 0.1 is one tenth and no digit is cut."""
    for digits in count(value._prec * 3 // 10):
        text = sympy.sstr(sympy.Float(value, digits), full_prec=False)
        if sympy.Float(text, precision=value._prec) == value:
            break
    return from_number(Decimal(text))


def _power(base: Expr, exponent: Expr) -> Expr:
    if ops.rational(exponent) == Fraction(1, 2):
        return ops.Sqrt(base)
    return base if exponent is ONE else ops.Pow(base, exponent)


def _joined(factors: list[Expr]) -> Expr:
    """Numerals, then π, then the other scalars with exponentials last; matrices keep their order."""
    kept = [factor for factor in factors if factor is not ONE]
    kept.sort(key=lambda factor: 5 if factor.shape else _RANKS.get(type(factor), 3))
    return ops.Mul(*kept) if len(kept) > 1 else kept[0] if kept else ONE
