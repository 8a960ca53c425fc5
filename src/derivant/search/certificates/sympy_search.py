"""SymPy as a proposer: of antiderivatives, partial fractions, Gosper sums and roots. No answer is trusted.

Importing SymPy takes longer than most derivations, so this module is imported only when there is a question for it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from math import lcm
from typing import Any

import sympy
from sympy.concrete.gosper import gosper_term
from sympy.integrals import manualintegrate
from sympy.integrals.heurisch import heurisch
from sympy.integrals.rationaltools import ratint
from sympy.simplify.fu import sincos_to_sum

from derivant.bridge.inward import SympyReader
from derivant.bridge.outward import to_sympy
from derivant.errors import DerivantError
from derivant.kernel.outcome import NEGATIVE, POSITIVE, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.rewrite import replace, substitute
from derivant.search.certificates.allowance import Spent, allowance
from derivant.search.certificates.anatomy import Variable

MAX_NODES = 80
MAX_RATE = 24  # arithmetic on polynomials is done in FLINT, where no calls are counted
MAX_CALLS = 500_000
_OPEN = (ops.Add, ops.Neg, ops.Mul, ops.Div, ops.Pow, ops.Sin, ops.Cos)  # SymPy sees inside these constants

Method = Callable[[Any, Any], list[Any]]  # SymPy's answers, for a formula and its variable


def antiderivatives(x: Variable, form: Form) -> Iterator[Expr]:
    if x.is_rational(form):
        return _answers(x, form, _by_partial_fractions)
    has_roots = any(x.moves(atom) for powers in form.terms for base, _ in powers for atom in base.polynomial.atoms)
    return _answers(x, form, *((_by_hand, _by_ansatz) if has_roots else (_by_ansatz, _by_hand)))


def partial_fractions(x: Variable, form: Form) -> Iterator[Expr]:
    """The terms of a rational function."""
    return _answers(x, form, _apart)


def gosper_multiples(k: Variable, term: Form) -> Iterator[tuple[Expr, Expr]]:
    """Polynomials p and q, if there are any, for which the term is the forward difference of term*p/q."""
    for found in _answers(k, term, _gosper):
        sign, size = (-1, found.operand) if isinstance(found, ops.Neg) else (1, found)
        yield (sign * size.top, size.bottom) if isinstance(size, ops.Div) else (found, ONE)


def roots(x: Variable, form: Form) -> Iterator[Expr]:
    return _answers(x, form, _solved)


def _by_partial_fractions(f: Any, x: Any) -> list[Any]:
    return [sympy.Add(*(_of_fraction(term, x) for term in _apart(f, x)))]


def _of_fraction(term: Any, x: Any) -> Any:
    constant, varying = term.factor().as_independent(x, as_Add=False)
    return constant * ratint(varying, x, real=True)


def _by_hand(f: Any, x: Any) -> list[Any]:
    """Substitutions and parts."""
    try:
        return _branches(manualintegrate.manualintegrate(sympy.Add(*_as_written(f, x)), x))
    finally:  # if it was stopped, these would tell the user's next call that the integrals under way have no answer
        for cache in ("_integral_cache", "_parts_u_cache"):
            getattr(manualintegrate, cache, {}).clear()


def _as_written(f: Any, x: Any) -> list[Any]:
    """The terms of an integrand, in the shape that SymPy's patterns expect."""
    waves = f.atoms(sympy.sin, sympy.cos)
    are_whole = all(wave.args[0].as_coeff_Mul()[0].is_Integer for wave in waves)  # the kernel relates only such angles
    if waves and are_whole and f.is_polynomial(*waves):
        return list(sympy.Add.make_args(_summed(f)))
    return [_under_one_root(f, x)]


def _summed(f: Any) -> Any:
    while (summed := sympy.expand_mul(sincos_to_sum(f))) != f:
        f = summed
    return f


def _under_one_root(f: Any, x: Any) -> Any:
    """Normal forms hold sqrt(1 - x**2) as sqrt(1 - x)*sqrt(1 + x), in which SymPy sees no pattern."""
    powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(f))
    bases = [base for base, k in powers if base.has(x) and k.is_Rational and k.q == 2 and base.is_polynomial(x)]
    if len(bases) < 2:
        return f
    radicand, power = sympy.expand(sympy.Mul(*bases)), sympy.S.Half
    rest = sympy.cancel(f / sympy.Mul(*map(sympy.sqrt, bases)))
    while sympy.denom(rest).is_polynomial(x) and sympy.rem(sympy.denom(rest), radicand, x) == 0:
        rest, power = sympy.cancel(rest * radicand), power - 1
    return rest * radicand**power


def _by_ansatz(f: Any, x: Any) -> list[Any]:
    """The heuristic Risch algorithm."""
    found = [heurisch(term, x) for term in _as_written(f, x)]
    return [] if None in found else _branches(sympy.Add(*found))


def _apart(f: Any, x: Any) -> list[Any]:
    return list(sympy.Add.make_args(sympy.apart(f, x)))


def _gosper(f: Any, k: Any) -> list[Any]:
    found = gosper_term(sympy.factor(f), k)
    return [] if found is None else [sympy.factor(found)]


def _solved(f: Any, x: Any) -> list[Any]:
    return list(sympy.solve(f, x, check=False, simplify=False, cubics=False, quartics=False))


def _branches(answer: Any) -> list[Any]:
    """The first case of each Piecewise, and then the last. The kernel finds out which holds."""
    cases = (answer.replace(sympy.Piecewise, lambda *pieces, k=k: pieces[k][0]) for k in (0, -1))
    return list(dict.fromkeys(cases))


def _in_known_functions(answer: Any) -> Any:
    answer = answer.rewrite([sympy.asinh, sympy.acosh, sympy.atanh, sympy.acoth], sympy.log)
    return answer.rewrite(sympy.acos, sympy.asin).rewrite([sympy.sec, sympy.csc, sympy.cot], "sincos")


@lru_cache(maxsize=256)
def _ask(method: Method, f: Any, x: Any) -> tuple[Any, ...]:
    """The search and the page ask the same question several times, and must get the same answer."""
    try:
        with allowance(MAX_CALLS, "sympy"):
            return tuple(map(_in_known_functions, method(f, x)))
    except (Spent, Exception):  # SymPy gives up with errors of many kinds
        return ()


def _answers(x: Variable, form: Form, *methods: Method) -> Iterator[Expr]:
    """SymPy sees plain symbols, with their signs, for the variable and for each constant of another kind."""
    tree = form.tree()

    def is_open(part: Expr) -> bool:
        return isinstance(part, _OPEN) and not any(a.shape for a in part.args)

    parts = list(walk(tree, enter=lambda part: x.symbol.name in part.free or is_open(part)))
    if len(parts) > MAX_NODES or any(part.shape for part in parts):
        return
    if not all(_is_smooth(part) for part in parts if x.symbol.name in part.free):
        return
    constants = [part for part in parts if part.free and x.symbol.name not in part.free and not is_open(part)]
    names = {part: symbol(f"c{k}") for k, part in enumerate([x.symbol, *constants, *_high_degrees(parts)])}
    try:
        own = {name.name: _signed(name.name, x.normaliser.sign(part)) for part, name in names.items()}
        f = to_sympy(replace(tree, names), own)
    except (DerivantError, Unproved):
        return
    for method in methods:
        for answer in _ask(method, f, own["c0"]):
            with suppress(DerivantError):  # it may be complex, or in functions that we lack
                found = SympyReader([answer], Context()).read(answer)
                if found.free <= own.keys() and not found.has(ops.Binder):
                    yield substitute(found, {name.name: part for part, name in names.items()})


def _is_smooth(part: Expr) -> bool:
    """At a kink or a step the range is cut instead; and of data, moments and unknown functions SymPy knows nothing."""
    if isinstance(part, ops.Function):
        return not (part.has_steps or isinstance(part, ops.Abs))
    return isinstance(part, (ops.Symbol, *_OPEN))


def _high_degrees(parts: list[Expr]) -> list[Expr]:
    """The numerals to hide, lest SymPy read exp(1000*x) + exp(x/7) as a polynomial of degree 7000."""
    rates = [part.exponent for part in parts if isinstance(part, ops.Pow)]
    rates += [part.argument for part in parts if isinstance(part, ops.Exp | ops.Sin | ops.Cos)]
    numerals = [part for part in walk(*rates) if isinstance(part, ops.Number)]
    divisors = [part for part in numerals if any(isinstance(it, ops.Div) and it.bottom is part for it in walk(*rates))]
    is_fine = lcm(*(divisor.value.numerator for divisor in divisors)) > MAX_RATE
    return [
        part
        for part in numerals
        if part.value.numerator * part.value.denominator > MAX_RATE or (is_fine and part in divisors)
    ]


def _signed(name: str, sign: int) -> Any:
    return sympy.Symbol(name, **{{POSITIVE: "positive", NEGATIVE: "negative"}.get(sign, "real"): True})
