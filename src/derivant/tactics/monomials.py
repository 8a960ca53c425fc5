"""Light algebra on formulas as they are written. It cancels and gathers, but never multiplies a square out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache

from derivant.notation import ONE, ZERO, Expr, build, ops
from derivant.notation.plates import Plate

_ORDER = {
    ops.Delta: -1,
    ops.Log: 2,
    ops.LogGamma: 2,
    ops.Mul: 2,
    ops.Trace: 2,
    ops.Add: 1,
    ops.Sum: 3,
}  # of the factors in a product


@dataclass
class Monomial:
    """A number, times whole powers of scalars, times matrices in order. A 1x1 product of matrices is one scalar."""

    number: Fraction = Fraction(1)
    powers: dict[Expr, int] = field(default_factory=dict)
    matrices: list[Expr] = field(default_factory=list)

    @staticmethod
    def of(*factors: Expr) -> Monomial:
        made = Monomial()
        for factor in factors:
            made._take(factor, 1)
        return made

    def _take(self, factor: Expr, power: int) -> None:
        match factor:
            case _ if (value := ops.rational(factor)) is not None and (value or power > 0):
                self.number *= value**power
            case ops.Neg(operand):
                self.number *= Fraction(-1) ** power
                self._take(operand, power)
            case ops.Div(top, bottom):
                self._take(top, power)
                self._take(bottom, -power)
            case ops.Pow(base, exponent) if not base.shape and (k := ops.rational(exponent)) and k.denominator == 1:
                self._take(base, power * int(k))
            case ops.Inverse(matrix):
                self._take(matrix, -power)
            case ops.Mul(factors) if not factor.shape and not factor.is_of_scalars:
                inner = Monomial.of(*factors)
                self.number *= inner.number**power
                for scalar, own in inner.powers.items():
                    self._raise(scalar, own * power)
            case ops.Mul(factors) if power > 0 or all(part.rows is part.cols for part in factors):
                for part in factors if power > 0 else reversed(factors):
                    self._take(part, power)
            case _ if factor.shape:
                self.number *= not ops.is_zero(factor)
                self._append(factor if power > 0 else build.inverse(factor))
            case _:
                self._raise(factor, power)

    def _raise(self, scalar: Expr, power: int) -> None:
        self.powers[scalar] = self.powers.get(scalar, 0) + power
        if not self.powers[scalar]:
            del self.powers[scalar]

    def _append(self, matrix: Expr) -> None:
        chain = [*self.matrices, matrix]
        if len(chain) > 1 and matrix.rows is matrix.cols and chain[-2] is build.inverse(matrix):
            chain[-2:] = [ops.Identity(matrix.rows)]
        chain = [part for part in chain if not isinstance(part, ops.Identity)] or chain[:1]
        if chain[0].rows is ONE and chain[-1].cols is ONE:
            self._raise(ops.Mul(*chain), 1)
            chain = []
        self.matrices = chain

    def apart(self, names: Iterable[str]) -> tuple[Monomial, Monomial]:
        """The number and the scalars that are free of these names; and the other scalars, with the matrices."""
        free = {scalar: power for scalar, power in self.powers.items() if scalar.free.isdisjoint(names)}
        others = {scalar: power for scalar, power in self.powers.items() if scalar not in free}
        return Monomial(self.number, free), Monomial(Fraction(1), others, self.matrices)

    def tree(self) -> Expr:
        ordered = sorted(self.powers.items(), key=lambda pair: _ORDER.get(type(pair[0]), 0))
        top = (scalar**power for scalar, power in ordered if power > 0)
        bottom = (scalar**-power for scalar, power in ordered if power < 0)
        return build.times(self.number, *top, *self.matrices) / build.times(*bottom)


def product(*factors: Expr | int | Fraction) -> Expr:
    return Monomial.of(*map(build.number, factors)).tree()


def summands(expr: Expr) -> list[Expr]:
    """Its terms, through any brackets that only a sign stands before."""
    if isinstance(expr, ops.Neg):
        return [-term for term in summands(expr.operand)]
    return [part for term in expr.terms for part in summands(term)] if isinstance(expr, ops.Add) else [expr]


def total(*terms: Expr) -> Expr:
    """With like terms added up, and the numerals last."""
    like: dict[object, Monomial] = {}
    for each in (Monomial.of(part) for term in terms for part in summands(term)):
        if (first := like.setdefault((frozenset(each.powers.items()), *each.matrices), each)) is not each:
            first.number += each.number
    trees = [each.tree() for each in like.values()]
    return build.plus(*sorted(trees, key=lambda tree: not tree.free and isinstance(tree, ops.Neg)))


def scaled(factor: Expr | int | Fraction, expr: Expr) -> Expr:
    """Term by term."""
    return total(*(product(factor, term) for term in summands(expr)))


def summed(body: Expr, *plates: Plate) -> Expr:
    """With the factors that are free of each index outside its sum."""
    for index, first, last in reversed(plates):
        outside, inside = Monomial.of(body).apart([index.name])
        moving = [k for k, matrix in enumerate(inside.matrices) if index.name in matrix.free] or [0, -1]
        chain, inside.matrices = inside.matrices, inside.matrices[moving[0] : moving[-1] + 1]
        term = inside.tree()
        whole = ops.Sum(term, index, first, last) if index.name in term.free else total(last, -first, ONE)
        body = product(outside.tree(), *chain[: moving[0]], whole, *chain[moving[-1] + 1 :])
    return body


def shared_powers(terms: Sequence[Monomial]) -> dict[Expr, int]:
    return {base: k for base, k in terms[0].powers.items() if all(term.powers.get(base) == k for term in terms)}


def factored(expr: Expr) -> Expr:
    """With the scalars, and the matrices on the left, that all its terms share."""
    first, *others = terms = [Monomial.of(term) for term in summands(expr)]
    if not others:
        return expr
    shared = Monomial(powers=shared_powers(terms))
    while first.matrices and all(term.matrices[:1] == first.matrices[:1] for term in others):
        if isinstance(first.matrices[0], ops.Identity) or first.matrices[0].rows is not first.matrices[0].cols:
            break
        shared.matrices.append(first.matrices[0])
        for term in terms:
            term.matrices = term.matrices[1:]
    if len({bool(term.matrices) for term in terms}) > 1:
        for term in terms:
            term.matrices = term.matrices or [ops.Identity(expr.cols)]
    for term in terms:
        term.powers = {scalar: power for scalar, power in term.powers.items() if scalar not in shared.powers}
    if all(term.number < 0 for term in terms):
        shared.number = Fraction(-1)
    return product(shared.tree(), total(*(product(shared.number, term.tree()) for term in terms)))


def transposed(expr: Expr) -> Expr:
    if not expr.shape or isinstance(expr, ops.Diag):
        return expr
    each = Monomial.of(expr)
    each.matrices = [matrix.T for matrix in reversed(each.matrices)]
    return each.tree()


def traced(expr: Expr) -> Expr:
    if not expr.shape:
        return expr
    each = Monomial.of(expr)
    chain, each.matrices = each.matrices, []
    if (turn := next((k for k, matrix in enumerate(chain) if matrix.rows is ONE), None)) is not None:
        return product(each.tree(), product(*chain[turn:], *chain[:turn]))
    inside = build.times(*chain)
    return product(each.tree(), inside.rows if isinstance(inside, ops.Identity) else ops.Trace(inside))


@lru_cache(maxsize=4096)
def tidy(expr: Expr) -> Expr:
    """All through, but not inside abbreviations and expectations."""
    if not expr.args or isinstance(expr, (ops.Let, ops.Symbol, ops.Expectation)):
        return expr
    if isinstance(expr, ops.Binder):
        body = tidy(expr.body)
        return (
            summed(body, (expr.variable, expr.lower, expr.upper)) if isinstance(expr, ops.Sum) else expr.with_body(body)
        )
    match expr := expr.with_args([tidy(arg) for arg in expr.args]):
        case ops.Add(terms):
            return total(*terms)
        case ops.Mul() | ops.Div() | ops.Neg() | ops.Inverse() | ops.Pow():
            return product(expr)
        case ops.Transpose(matrix):
            return transposed(matrix)
        case ops.Trace(matrix):
            return traced(matrix)
        case ops.Entry(whole) if ops.is_zero(whole):
            return ZERO
    return expr


def logarithm(expr: Expr) -> list[Expr]:
    """The terms of the logarithm of a product of positive factors."""
    match expr:
        case ops.Exp(argument):
            return summands(tidy(argument))
        case ops.Sqrt(argument):
            return [product(Fraction(1, 2), term) for term in logarithm(argument)]
        case ops.Pow(base, exponent) if not isinstance(base, ops.Add) or (ops.rational(exponent) or 1) % 2:
            return [product(tidy(exponent), term) for term in logarithm(base)]
        case ops.Div(top, bottom):
            return [*logarithm(top), *(-term for term in logarithm(bottom))]
        case ops.Mul(factors) if expr.is_of_scalars and expr.free:
            numerals = build.times(*(factor for factor in factors if not factor.free))
            return [term for part in (numerals, *(f for f in factors if f.free)) for term in logarithm(part)]
        case ops.Product(body):
            return [ops.Sum(term, expr.variable, expr.lower, expr.upper) for term in logarithm(body)]
        case ops.Gamma(argument):
            return [ops.LogGamma(tidy(argument))]
        case ops.Det(matrix):
            return _log_determinant(Monomial.of(matrix), matrix.rows)
    return [] if expr is ONE else [ops.Log(tidy(expr))]


def _log_determinant(matrix: Monomial, size: Expr) -> list[Expr]:
    terms = [product(size, term) for term in logarithm(Monomial(matrix.number, matrix.powers).tree())]
    match build.times(*matrix.matrices):
        case ops.Identity():
            return terms
        case ops.Inverse(inner):
            return [*terms, *(-term for term in _log_determinant(Monomial.of(inner), size))]
        case ops.Diag(vector):
            k = build.symbol(ops.fresh_name("j", vector.free))
            return [*terms, ops.Sum(ops.Log(ops.Entry(vector, k)), k, 1, size)]
        case other:
            return [*terms, ops.Log(ops.Det(other))] if other.shape else terms
