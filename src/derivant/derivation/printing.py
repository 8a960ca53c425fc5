"""A SymPy value that prints as its formula does on the page.

SymPy turns 1/sqrt(2*pi) into sqrt(2)/(2*sqrt(pi)) as it builds it. Left unevaluated, it would no longer compare equal
to what a user types. So the value is SymPy's own, and only its printing, where it stands alone, is ours.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import sympy
from sympy import S
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from derivant.bridge.outward import to_sympy
from derivant.notation import Expr, ops, walk
from derivant.notation.build import symbol
from derivant.notation.rewrite import replace, transform, unfold
from derivant.render.latex import latex
from derivant.tactics.presenting import size

_LONGEST = 200  # marks
# Our text for these is also SymPy's.
_ARITHMETIC = (ops.Symbol, ops.Number, ops.Pi, ops.Add, ops.Neg, ops.Mul, ops.Div, ops.Pow)
_SHARED = (*_ARITHMETIC, ops.Sqrt, ops.Exp, ops.Log, ops.Gamma, ops.Factorial)


def as_sympy(formula: Expr, symbols: Mapping[str, Any]) -> Any:
    """`symbols` are the user's own."""
    value = to_sympy(formula, symbols)
    if type(value) not in (sympy.Add, sympy.Mul, sympy.Pow) or formula.shape:
        return value
    twin = sympy.Basic.__new__(_printing(value.func), *value.args)
    twin.is_commutative, twin.plain, twin.formula, twin.own = value.is_commutative, value, formula, symbols
    return twin


def _shown(value: Any, printer: Any) -> Any:
    return _rooted(value.plain) if printer._print_level == 1 else value.plain


def _written(value: Any, printer: Any) -> tuple[Expr, list[Expr]] | None:
    """The formula with its names written out, if that is no longer; and its parts that are in SymPy's text."""
    if printer._print_level > 1 or printer._settings.get("order") or printer._settings.get("symbol_names"):
        return None
    if size(whole := transform(value.formula, _opened, tidy=True)) > _LONGEST:
        return None
    foreign = [part for part in walk(whole, enter=_is_shared) if not _is_shared(part)]
    values = {part: _rooted(to_sympy(part, value.own)) for part in foreign}
    texts = {part: symbol(StrPrinter().parenthesize(own, PRECEDENCE["Pow"])) for part, own in values.items()}
    whole = replace(whole, texts)
    return (whole, foreign) if len(str(whole)) <= len(str(_rooted(value.plain))) else None


class _Radicand(sympy.UnevaluatedExpr):  # type: ignore[misc]
    is_commutative = True  # or it would not be put under the bar


@lru_cache(256)  # parts are shared
def _rooted(value: Any) -> Any:
    """For printing, with 1/sqrt(2*pi*u) for sqrt(2)/(2*sqrt(pi)*sqrt(u)). Only positive numbers join a root."""
    if not isinstance(value, sympy.Add | sympy.Mul | sympy.Pow | sympy.Function) or not value.is_commutative:
        return value
    args = [_rooted(arg) for arg in value.args]
    above = (
        next((arg for arg in args if arg.is_Pow and arg.exp == S.Half and arg.base.is_Integer), None)
        if value.is_Mul
        else None
    )
    if above is not None and args[0].is_Rational and args[0].q % above.base == 0:
        below = [arg for arg in args if arg.is_Pow and arg.exp == -S.Half]
        below = [f for f in below if f.base.is_number and f.base.is_positive] + [f for f in below if f.free_symbols][:1]
        bases = (part for factor in (above, *below) for part in sympy.Mul.make_args(factor.base))
        root = sympy.Pow(_Radicand(sympy.Mul(*bases)), -S.Half, evaluate=False)
        others = (arg for arg in args[1:] if arg not in (above, *below))
        args = [arg for arg in (args[0] * above.base, *others, root) if arg is not S.One]
    return value if tuple(args) == value.args else value.func(*args, evaluate=False)


def _is_shared(part: Expr) -> bool:
    is_decimal = isinstance(part, ops.Number) and part.decimal is not None
    return isinstance(part, _SHARED) and not is_decimal and not any(arg.shape for arg in part.args)


def _opened(part: Expr) -> Expr:
    return unfold(part) if isinstance(part, ops.Let | ops.Density) else part


@cache
def _printing(kind: Any) -> Any:
    """It has SymPy's own class's name, by which SymPy orders and prints. Whatever is built from it is plain."""

    class Printing(kind):  # type: ignore[misc]
        def __new__(cls, *args: Any, **options: Any) -> Any:
            return kind(*args, **options)

        @classmethod
        def _from_args(cls, *args: Any, **options: Any) -> Any:
            return kind._from_args(*args, **options)

        @property
        def func(self) -> Any:
            return kind

        def __eq__(self, other: object) -> Any:
            return self.plain == getattr(other, "plain", other)

        def __hash__(self) -> int:
            return hash(self.plain)

        def __reduce_ex__(self, protocol: Any) -> Any:
            return sympy.sympify, (self.plain,)

        def _sympystr(self, printer: Any) -> Any:
            return str(found[0]) if (found := _written(self, printer)) else printer._print(_shown(self, printer))

        def _latex(self, printer: Any, **options: Any) -> Any:
            found = None if options else _written(self, printer)
            return latex(found[0]) if found and not found[1] else printer._print(_shown(self, printer), **options)

    Printing.__name__ = kind.__name__
    return Printing
