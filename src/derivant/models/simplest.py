"""The form in which a normal answer is stated: the one that the style asks for, or else the one with fewest marks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from derivant.derivation.derivation import Derivation
from derivant.errors import DerivantError
from derivant.kernel.outcome import Unproved
from derivant.kernel.theorem import Theorem
from derivant.models.showing import restated
from derivant.notation import Expr, abbreviations, ops, walk
from derivant.notation.build import plus, symbol
from derivant.notation.context import Context
from derivant.notation.rewrite import replace, transform
from derivant.tactics.factoring import inverted, split_scale
from derivant.tactics.holding import Held
from derivant.tactics.presenting import size
from derivant.tactics.stationary import presented
from derivant.tactics.woodbury import in_gain_form

_MOST_OPENED = 7  # abbreviations; those of a recursion grow exponentially when they are written out
_WORTHWHILE = 2 / 3  # of the marks, since another form costs the reader a step


def simplest(page: Derivation, density: Theorem, declared: Context) -> Theorem:
    """`p(x | y) == density` again, in the expected form. The author's own names are never opened."""
    match density.statement:
        case ops.Equal(ops.Apply(_, [_]), ops.Density(_, law)) if law.family.name == "Normal":
            with suppress(DerivantError, Unproved), page.attempt():
                parameters = _styled(page, *law.parameters) or _shortest(page, law, declared)
                if (other := ops.Law(*parameters, data=law.family)) is not law:
                    return restated(page, density, other)
    return density


def _styled(page: Derivation, mean: Expr, spread: Expr) -> tuple[Expr, Expr] | None:
    style = page.appearance
    if style.spread == "precision":
        scale, matrix = split_scale(spread) if spread.shape else (None, spread)
        if isinstance(matrix, ops.Let | ops.Add):
            precision = inverted(matrix.definition if isinstance(matrix, ops.Let) else matrix)
            name = inverted(page.names.abbreviate(precision, *(("Lambda", "L") if spread.shape else ("lambda", "tau"))))
            spread = scale * name if scale else name
    elif style.form == "gain":
        spread = in_gain_form(spread, page.names) if spread.shape else spread
    return (mean, spread) if style.form or style.spread == "precision" else None


def _shortest(page: Derivation, law: ops.Law, declared: Context) -> tuple[Expr, ...]:
    ours = [name for name in abbreviations(law) if name not in declared.named]
    if len(ours) > _MOST_OPENED or not any(name.definition.has(ops.Inverse) for name in ours):
        return law.parameters
    best = min(product(*(_forms(page, parameter, ours) for parameter in law.parameters)), key=lambda ps: _marks(*ps))
    return best if _marks(*best) <= _WORTHWHILE * _marks(*law.parameters) else law.parameters


def _forms(page: Derivation, parameter: Expr, ours: list[ops.Let]) -> Iterator[Expr]:
    """As it was derived; written out; and multiplied out, before and after Woodbury's identity."""
    yield parameter
    yield (whole := _opened(parameter, ours))
    for form in dict.fromkeys((whole, _opened(in_gain_form(whole, page.names), ours))):
        held = Held(
            form, chosen=lambda part: isinstance(part, ops.Add) and part.is_vector and not part.has(ops.Inverse)
        )
        terms = ops.terms_of(held.released(presented(held.expr, page.context)))  # a residual y - m stays whole
        yield plus(*sorted(terms, key=lambda term: isinstance(term, ops.Neg)))


def _opened(expr: Expr, names: list[ops.Let]) -> Expr:
    mine = {name.name for name in names}
    return transform(expr, lambda p: p.definition if isinstance(p, ops.Let) and p.name in mine else p, tidy=True)


def _marks(*exprs: Expr) -> int:
    """The symbols and signs in these formulas and in the definitions that they need. An inverse counts once."""
    parts = walk(*exprs, enter=lambda part: not isinstance(part, ops.Let))
    found: list[Expr] = [part for part in parts if isinstance(part, ops.Inverse)]
    inverses = {part: symbol("an inverse", *part.shape or ()) for part in found}
    own = sum(size(replace(expr, inverses)) for expr in exprs) + sum(size(part) - 1 for part in inverses)
    return own + sum(2 + size(name.definition) for name in abbreviations(*exprs))
