"""Rewrites that keep a formula within the range and the precision of floats.

Each goes one way only: wherever the new form has a real value, the old has the same. So log(a*b) may become
log(a) + log(b) with no knowledge of signs, and a point at which that fails is left to the formula as written.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache

from derivant.notation import ONE, ZERO, Expr, ops, walk
from derivant.notation.build import minus, number
from derivant.notation.ops import derivative, rational
from derivant.notation.rewrite import at, transform
from derivant.numeric.trees import joined, outside_binders

MAX_SMALL_POWER = 16  # is multiplied out
MAX_UNROLLED = 64  # terms of a sum or product
_MAX_FLATTENED = 64  # shared parts would otherwise be copied without bound


def written_out(expr: Expr) -> Expr:
    """Without abbreviations, derivatives, and short sums and products over numerals. Densities are kept."""

    def meaning(part: Expr) -> Expr:
        if isinstance(part, ops.Let):
            return part.definition
        if isinstance(part, ops.Derivative):
            return derivative(part.body, part.variable)
        if isinstance(part, (ops.Sum, ops.Product)) and not part.body.has(ops.Binder):
            lower, upper = rational(part.lower), rational(part.upper)
            whole = lower is not None and upper is not None and lower.denominator == upper.denominator == 1
            if whole and lower is not None and upper is not None and 0 <= upper - lower < MAX_UNROLLED:
                terms = [at(part, number(k)) for k in range(int(lower), int(upper) + 1)]
                return joined(ops.Add if isinstance(part, ops.Sum) else ops.Mul, terms)
        return part

    return expr if not expr.has(ops.Let, ops.Derivative, ops.Sum, ops.Product) else transform(expr, meaning)


def without_densities(expr: Expr) -> Expr:
    """Each density as its formula. Those under a sum stay, since balls check their requirements term by term."""
    opened = {part for part in outside_binders(expr) if isinstance(part, ops.Density)}
    if not opened:
        return expr
    return without_densities(transform(expr, lambda part: part.formula if part in opened else part))


class Signs:
    """Weak signs that hold of a formula and of its computed value alike: 1 for ≥ 0, -1 for ≤ 0, 0 for unknown."""

    def __init__(self, facts: Iterable[Expr] = ()) -> None:
        self._known: dict[Expr, int] = {}
        for fact in facts:
            if isinstance(fact, ops.Order):
                low, high = (fact.left, fact.right) if -1 in fact.signs else (fact.right, fact.left)
                if isinstance(high, ops.Symbol) and (bound := rational(low)) is not None and bound >= 0:
                    self._known[high] = 1

    def __call__(self, expr: Expr) -> int:
        for part in walk(expr, enter=lambda part: part not in self._known):
            if part not in self._known:
                self._known[part] = _sign(part, [self._known[arg] for arg in part.args])
        return self._known[expr]


def _sign(part: Expr, signs: list[int]) -> int:
    match part:
        case ops.Number() | ops.Pi() | ops.Sqrt() | ops.Abs() | ops.Indicator() | ops.Delta():
            return 1
        case ops.Function() if part.is_positive:
            return 1
        case ops.Neg():
            return -signs[0]
        case ops.Add():
            return signs[0] if len(set(signs)) == 1 else 0
        case ops.Mul() | ops.Div():
            return 0 if 0 in signs else (-1) ** signs.count(-1)
        case ops.Pow():
            return int(signs[0] == 1 or _is_even(part.exponent))
        case ops.Gamma() | ops.Factorial() | ops.Beta():
            return int(set(signs) == {1})
    return 0


def _is_even(exponent: Expr) -> bool:
    return (value := rational(exponent)) is not None and value % 2 == 0


def small_power(exponent: Expr) -> int | None:
    """Twice the exponent, if that is a small whole number other than 0."""
    value = rational(exponent)
    return int(2 * value) if value and abs(value) <= MAX_SMALL_POWER and value.denominator <= 2 else None


@lru_cache(maxsize=4096)
def is_steep(expr: Expr) -> bool:
    """Whether this factor overflows or underflows at modest arguments."""
    if isinstance(expr, (ops.Mul, ops.Div, ops.Neg, ops.Sqrt)) or (
        isinstance(expr, ops.Pow) and small_power(expr.exponent)
    ):
        return any(map(is_steep, expr.args))
    return isinstance(expr, (ops.Exp, ops.Pow, ops.Gamma, ops.Factorial, ops.Beta, ops.Binomial))


def signed_terms(expr: Expr) -> list[Expr]:
    """The terms of a sum, through its brackets."""
    terms: list[Expr] = []
    pending = [expr]
    while pending:
        term = pending.pop()
        negated = isinstance(term, ops.Neg)
        inner = term.operand if isinstance(term, ops.Neg) else term
        if isinstance(inner, ops.Add) and (term is expr or len(terms) + len(pending) < _MAX_FLATTENED):
            pending += [minus(part) if negated else part for part in reversed(inner.terms)]
        else:
            terms.append(term)
    return terms


Factor = tuple[Expr, bool]  # and whether it stands above the bar


def flat_factors(expr: Expr) -> tuple[bool, list[Factor]]:
    """Whether there is a minus sign in front, and the factors. A divisor's own divisor stays where it is."""
    factors: list[Factor] = []
    negative, pending = False, [(expr, True)]
    while pending:
        part, above = pending.pop()
        has_room = part is expr or len(factors) + len(pending) < _MAX_FLATTENED
        if isinstance(part, ops.Neg):
            negative = not negative
            pending.append((part.operand, above))
        elif isinstance(part, ops.Mul) and has_room:
            pending += [(arg, above) for arg in reversed(part.factors)]
        elif isinstance(part, ops.Div) and above and has_room:
            pending += [(part.bottom, False), (part.top, True)]
        elif part is not ONE:
            factors.append((part, above))
    return negative, factors


def quotient(factors: Sequence[Factor], negative: bool = False) -> Expr:
    top, bottom = (joined(ops.Mul, [part for part, above in factors if above is side]) for side in (True, False))
    whole = top if bottom is ONE else ops.Div(top, bottom)
    return minus(whole) if negative else whole


def _sum_of_logs(factors: Sequence[Factor]) -> list[Expr]:
    return [_log_of(part) if above else minus(_log_of(part)) for part, above in factors]


@lru_cache(maxsize=4096)
def _log_of(expr: Expr) -> Expr:
    """log(expr), with no steep factor left to compute."""
    args = expr.args
    match expr:
        case ops.Exp():
            return expr.argument
        case ops.Gamma():
            return ops.LogGamma(expr.argument)
        case ops.Binomial():
            n, k, rest = (_log_of(ops.Factorial(arg)) for arg in (*args, ops.Add(expr.n, minus(expr.k))))
            return ops.Add(n, minus(k), minus(rest))
        case ops.Sqrt():
            return ops.Div(_log_of(expr.argument), 2)
        case ops.Pow():
            return ops.Mul(expr.exponent, _log_of(ops.Abs(expr.base) if _is_even(expr.exponent) else expr.base))
        case ops.Mul() | ops.Div() if is_steep(expr):
            negative, factors = flat_factors(expr)
            gentle = quotient([factor for factor in factors if not is_steep(factor[0])], negative)
            steep = _sum_of_logs([factor for factor in factors if is_steep(factor[0])])
            return joined(ops.Add, steep if gentle is ONE else [_log_of(gentle), *steep])
        case ops.Div() if expr.top is ONE:
            return minus(_log_of(expr.bottom))
        case ops.Add() if any(map(is_steep, args)) and not any(isinstance(term, ops.Neg) for term in args):
            # A mixture: take the largest term out.
            logs = [_log_of(term) for term in args]
            top = ops.Max(*logs)
            if len(logs) == 2:
                ratios = [ONE, ops.Exp(minus(ops.Abs(ops.Add(logs[0], minus(logs[1])))))]
            else:
                ratios = [ops.Exp(ops.Add(log, minus(top))) for log in logs]
            return ops.Add(top, ops.Log(ops.Add(*ratios)))
        case ops.Function() if (meaning := expr.meaning()) and not isinstance(log := _log_of(meaning), ops.Log):
            return log
    return ZERO if expr is ONE else ops.Log(expr)


def in_log_space(expr: Expr, signs: Signs, varying: frozenset[str] | None = None) -> Expr:
    """Logarithms pushed inwards, and the steep factors of a product gathered under one exponential.

    Positive factors that do not vary go under it too, so that the exponential underflows only if the product does.
    So does a factor whose logarithm is computed there anyway.
    """

    def rewritten(part: Expr) -> Expr:
        if isinstance(part, ops.Log):
            return _log_of(part.argument)
        match part:  # Φ(b) - Φ(a) is also Φ(-a) - Φ(-b), and the pair that is further left cancels less
            case ops.Add([ops.NormalCdf(b), ops.Neg(ops.NormalCdf(a))]):
                return ops.Add(ops.NormalCdf(ops.Min(b, minus(a))), minus(ops.NormalCdf(ops.Min(a, minus(b)))))
        if isinstance(part, ops.Pow) and not small_power(part.exponent) and ONE in signed_terms(part.base):
            return ops.Exp(_log_of(part))
        if not isinstance(part, (ops.Mul, ops.Div)) or not is_steep(part):
            return part
        negative, factors = flat_factors(part)
        steep = [factor for factor in factors if is_steep(factor[0])]
        if len(steep) == 1 and not isinstance(steep[0][0], ops.Exp):
            return part
        if varying is not None:
            logged = {inner.argument for inner in walk(*_sum_of_logs(steep)) if isinstance(inner, ops.Log)}
            steep += [
                (factor, above)
                for factor, above in factors
                if (varying.isdisjoint(factor.free) or factor in logged) and not is_steep(factor) and signs(factor) > 0
            ]
        gentle = [factor for factor in factors if factor not in steep]
        return quotient([*gentle, (ops.Exp(joined(ops.Add, _sum_of_logs(steep))), True)], negative)

    return transform(expr, rewritten)


def with_constants_gathered(expr: Expr, varying: frozenset[str]) -> Expr:
    """In each sum and product, what does not vary is brought together, to be computed once and precisely."""

    def is_constant(part: Expr) -> bool:
        return varying.isdisjoint(part.free)

    def gathered(part: Expr) -> Expr:
        if is_constant(part):
            return part
        if isinstance(part, ops.Add):
            terms = signed_terms(part)
            if len(constant := [term for term in terms if is_constant(term)]) > 1 and ONE not in constant:
                return ops.Add(*(term for term in terms if not is_constant(term)), ops.Add(*constant))
        elif isinstance(part, (ops.Mul, ops.Div, ops.Neg)):
            negative, factors = flat_factors(part)
            rest = [factor for factor in factors if not is_constant(factor[0])]
            if len(rest) < len(factors):
                scale = quotient([factor for factor in factors if is_constant(factor[0])], negative)
                return quotient([(scale, True), *rest])
        return part

    return transform(expr, gathered)
