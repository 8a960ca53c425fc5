"""The simpler of two forms of a normal answer: as it was derived, or with its abbreviations multiplied out."""

from __future__ import annotations

from contextlib import suppress

from derivant.derivation.derivation import Derivation
from derivant.errors import DerivantError
from derivant.kernel.outcome import Unproved
from derivant.kernel.theorem import Theorem
from derivant.models.showing import restated
from derivant.notation import Expr, abbreviations, ops
from derivant.notation.context import Context
from derivant.notation.rewrite import unfold
from derivant.tactics.presenting import size
from derivant.tactics.stationary import presented

_MOST_OPENED = 5  # abbreviations; those of a recursion grow exponentially when they are written out
_WORTHWHILE = 0.5  # of the marks, since another form costs the reader a step


def simplest(page: Derivation, density: Theorem, declared: Context) -> Theorem:
    """`p(x | y) == density` again, in a much shorter form if there is one. The author's own names are never opened."""
    match density.statement:
        case ops.Equal(ops.Apply(_, [_]), ops.Density(_, law)) if (
            "cov" in law.family.parameters or "var" in law.family.parameters
        ):
            with suppress(DerivantError, Unproved), page.attempt():
                parameters = [_shorter(parameter, page.context, declared) for parameter in law.parameters]
                if (shorter := ops.Law(*parameters, data=law.family)) is not law:
                    return restated(page, density, shorter)
    return density


def _shorter(parameter: Expr, context: Context, declared: Context) -> Expr:
    names = abbreviations(parameter)
    inverts = any(name.definition.has(ops.Inverse) for name in names)
    if not inverts or not 1 < len(names) <= _MOST_OPENED or any(name in declared.named for name in names):
        return parameter
    other = presented(unfold(parameter), context)
    return other if _marks(other) <= _WORTHWHILE * _marks(parameter) else parameter


def _marks(expr: Expr) -> int:
    """The symbols and signs in a formula and in the definitions that it needs."""
    return size(expr) + sum(2 + size(name.definition) for name in abbreviations(expr))
