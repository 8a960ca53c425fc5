"""Rewrites that keep a formula within the range and the precision of floats.

Each goes one way only: wherever the new form has a real value, the old has the same. So log(a*b) may become
log(a) + log(b) with no knowledge of signs, and a point at which that fails is left to the formula as written.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache

from derivant.notation.build import make, minus, number, rational
from derivant.notation.calculus import derivative
from derivant.notation.rewrite import density_formula, substitute, transform
from derivant.notation.tree import BINDERS, ONE, ZERO, Expr, walk

MAX_SMALL_POWER = 16  # is multiplied out
MAX_UNROLLED = 64  # terms of a sum or product
_MAX_FLATTENED = 64  # shared parts would otherwise be copied without bound


def outside_binders(expr: Expr) -> Iterable[Expr]:
    return walk(expr, enter=lambda part: part.op not in BINDERS)


def written_out(expr: Expr) -> Expr:
    """Without abbreviations, derivatives, and short sums and products over numerals. Densities are kept."""

    def meaning(part: Expr) -> Expr:
        if part.op == "let":
            return part.args[0]
        if part.op == "diff":
            return derivative(*part.args)
        if part.op in ("Sum", "Product") and part.args[0].ops.isdisjoint(BINDERS):
            body, index, *limits = part.args
            lower, upper = map(rational, limits)
            whole = lower is not None and upper is not None and lower.denominator == upper.denominator == 1
            if whole and lower is not None and upper is not None and 0 <= upper - lower < MAX_UNROLLED:
                terms = [substitute(body, {index.name: number(k)}) for k in range(int(lower), int(upper) + 1)]
                return _joined("add" if part.op == "Sum" else "mul", terms)
        return part

    return expr if expr.ops.isdisjoint(("let", "diff", "Sum", "Product")) else transform(expr, meaning)


def without_densities(expr: Expr) -> Expr:
    """Each density as its formula. Those under a sum stay, since balls check their requirements term by term."""
    opened = {part for part in outside_binders(expr) if part.op == "density"}
    if not opened:
        return expr
    return without_densities(transform(expr, lambda part: density_formula(part) if part in opened else part))


class Signs:
    """Weak signs that hold of a formula and of its computed value alike: 1 for ≥ 0, -1 for ≤ 0, 0 for unknown."""

    def __init__(self, facts: Iterable[Expr] = ()) -> None:
        self._known: dict[Expr, int] = {}
        for fact in facts:
            if fact.op in ("<", "<=", ">", ">="):
                low, high = fact.args if fact.op[0] == "<" else fact.args[::-1]
                if high.op == "symbol" and (bound := rational(low)) is not None and bound >= 0:
                    self._known[high] = 1

    def __call__(self, expr: Expr) -> int:
        for part in walk(expr, enter=lambda part: part not in self._known):
            if part not in self._known:
                self._known[part] = _sign(part, [self._known[arg] for arg in part.args])
        return self._known[expr]


def _sign(part: Expr, signs: list[int]) -> int:
    match part.op:
        case "number" | "pi" | "exp" | "sqrt" | "Abs" | "cosh" | "erfc":
            return 1
        case "neg":
            return -signs[0]
        case "add":
            return signs[0] if len(set(signs)) == 1 else 0
        case "mul" | "div":
            return 0 if 0 in signs else (-1) ** signs.count(-1)
        case "pow":
            return int(signs[0] == 1 or _is_even(part.args[1]))
        case "gamma" | "factorial" | "beta":
            return int(set(signs) == {1})
    return 0


def _is_even(exponent: Expr) -> bool:
    return (value := rational(exponent)) is not None and value % 2 == 0


def small_power(exponent: Expr) -> int | None:
    """Twice the exponent, if that is a small whole number other than 0."""
    value = rational(exponent)
    return int(2 * value) if value and abs(value) <= MAX_SMALL_POWER and value.denominator <= 2 else None


@lru_cache(maxsize=4096)
def _is_steep(expr: Expr) -> bool:
    """Whether this factor overflows or underflows at modest arguments."""
    if expr.op in ("mul", "div", "neg", "sqrt") or (expr.op == "pow" and small_power(expr.args[1])):
        return any(map(_is_steep, expr.args))
    return expr.op in ("exp", "pow", "gamma", "factorial", "beta", "binomial")


def _joined(op: str, parts: Sequence[Expr]) -> Expr:
    return make(op, *parts) if len(parts) > 1 else parts[0] if parts else ONE if op == "mul" else ZERO


def signed_terms(expr: Expr) -> list[Expr]:
    """The terms of a sum, through its brackets."""
    terms: list[Expr] = []
    pending = [expr]
    while pending:
        term = pending.pop()
        negated = term.op == "neg"
        inner = term.args[0] if negated else term
        if inner.op == "add" and (term is expr or len(terms) + len(pending) < _MAX_FLATTENED):
            pending += [minus(part) if negated else part for part in reversed(inner.args)]
        else:
            terms.append(term)
    return terms


Factor = tuple[Expr, bool]  # and whether it stands above the bar


def _factors(expr: Expr) -> tuple[bool, list[Factor]]:
    """Whether there is a minus sign in front, and the factors. A divisor's own divisor stays where it is."""
    factors: list[Factor] = []
    negative, pending = False, [(expr, True)]
    while pending:
        part, above = pending.pop()
        has_room = part is expr or len(factors) + len(pending) < _MAX_FLATTENED
        if part.op == "neg":
            negative = not negative
            pending.append((part.args[0], above))
        elif part.op == "mul" and has_room:
            pending += [(arg, above) for arg in reversed(part.args)]
        elif part.op == "div" and above and has_room:
            pending += [(part.args[1], False), (part.args[0], True)]
        elif part is not ONE:
            factors.append((part, above))
    return negative, factors


def _quotient(factors: Sequence[Factor], negative: bool = False) -> Expr:
    top, bottom = (_joined("mul", [part for part, above in factors if above is side]) for side in (True, False))
    whole = top if bottom is ONE else make("div", top, bottom)
    return minus(whole) if negative else whole


def _sum_of_logs(factors: Sequence[Factor]) -> list[Expr]:
    return [_log_of(part) if above else minus(_log_of(part)) for part, above in factors]


@lru_cache(maxsize=4096)
def _log_of(expr: Expr) -> Expr:
    """log(expr), with no steep factor left to compute."""
    args = expr.args
    match expr.op:
        case "exp":
            return args[0]
        case "gamma":
            return make("loggamma", args[0])
        case "factorial":
            return make("loggamma", make("add", args[0], 1))
        case "beta":
            a, b, both = (make("loggamma", arg) for arg in (*args, make("add", *args)))
            return make("add", a, b, minus(both))
        case "binomial":
            n, k, rest = (_log_of(make("factorial", arg)) for arg in (*args, make("add", args[0], minus(args[1]))))
            return make("add", n, minus(k), minus(rest))
        case "sqrt":
            return make("div", _log_of(args[0]), 2)
        case "pow":
            return make("mul", args[1], _log_of(make("Abs", args[0]) if _is_even(args[1]) else args[0]))
        case "mul" | "div" if _is_steep(expr):
            negative, factors = _factors(expr)
            gentle = _quotient([factor for factor in factors if not _is_steep(factor[0])], negative)
            steep = _sum_of_logs([factor for factor in factors if _is_steep(factor[0])])
            return _joined("add", steep if gentle is ONE else [_log_of(gentle), *steep])
        case "div" if args[0] is ONE:
            return minus(_log_of(args[1]))
        case "add" if any(map(_is_steep, args)) and not any(term.op == "neg" for term in args):
            # A mixture: take the largest term out.
            logs = [_log_of(term) for term in args]
            top = make("Max", *logs)
            if len(logs) == 2:
                ratios = [ONE, make("exp", minus(make("Abs", make("add", logs[0], minus(logs[1])))))]
            else:
                ratios = [make("exp", make("add", log, minus(top))) for log in logs]
            return make("add", top, make("log", make("add", *ratios)))
    return ZERO if expr is ONE else make("log", expr)


def in_log_space(expr: Expr, signs: Signs, varying: frozenset[str] | None = None) -> Expr:
    """Logarithms pushed inwards, and the steep factors of a product gathered under one exponential.

    Positive factors that do not vary go under it too, so that the exponential underflows only if the product does.
    So does a factor whose logarithm is computed there anyway.
    """

    def rewritten(part: Expr) -> Expr:
        if part.op == "log":
            return _log_of(part.args[0])
        if part.op == "pow" and not small_power(part.args[1]) and ONE in signed_terms(part.args[0]):
            return make("exp", _log_of(part))
        if part.op not in ("mul", "div") or not _is_steep(part):
            return part
        negative, factors = _factors(part)
        steep = [factor for factor in factors if _is_steep(factor[0])]
        if len(steep) == 1 and steep[0][0].op != "exp":
            return part
        if varying is not None:
            logged = {inner.args[0] for inner in walk(*_sum_of_logs(steep)) if inner.op == "log"}
            steep += [
                (factor, above)
                for factor, above in factors
                if (varying.isdisjoint(factor.free) or factor in logged) and not _is_steep(factor) and signs(factor) > 0
            ]
        gentle = [factor for factor in factors if factor not in steep]
        return _quotient([*gentle, (make("exp", _joined("add", _sum_of_logs(steep))), True)], negative)

    return transform(expr, rewritten)


def with_constants_gathered(expr: Expr, varying: frozenset[str]) -> Expr:
    """In each sum and product, what does not vary is brought together, to be computed once and precisely."""

    def is_constant(part: Expr) -> bool:
        return varying.isdisjoint(part.free)

    def gathered(part: Expr) -> Expr:
        if is_constant(part):
            return part
        if part.op == "add":
            terms = signed_terms(part)
            if len(constant := [term for term in terms if is_constant(term)]) > 1 and ONE not in constant:
                return make("add", *(term for term in terms if not is_constant(term)), make("add", *constant))
        elif part.op in ("mul", "div", "neg"):
            negative, factors = _factors(part)
            rest = [factor for factor in factors if not is_constant(factor[0])]
            if len(rest) < len(factors):
                scale = _quotient([factor for factor in factors if is_constant(factor[0])], negative)
                return _quotient([(scale, True), *rest])
        return part

    return transform(expr, gathered)
