"""Formulas for a derivation's next lines. These add nothing to its page, and prove nothing: a step that uses one does.

Each takes text, SymPy or a Formula, in which the derivation's names have their meanings.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from derivant.derivation.derivation import Derivation
from derivant.derivation.inputs import understand
from derivant.errors import NotationError, NotDerivedError
from derivant.kernel.matrix.blocks import grid
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, abbreviations, ops
from derivant.notation.build import side_by_side
from derivant.notation.rewrite import replace, substitute
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.proposer import keeping_names
from derivant.tactics import gaussians
from derivant.tactics.factoring import written_out as _written_out
from derivant.tactics.presenting import Presenter, simplify
from derivant.tactics.stationary import presented

Formula = Expr


def _read(d: Derivation, formula: object) -> Formula:
    """A Formula may come from another derivation, so its names are not taken up."""
    return formula if isinstance(formula, Expr) else d.formula(formula)


def definition(d: Derivation, name: object) -> Formula:
    """What an abbreviation stands for. Any other formula stands for itself."""
    return found.definition if isinstance(found := _read(d, name), ops.Let) else found


def named(d: Derivation, formula: object, name: str) -> Formula:
    """An abbreviation, under this name or a free one like it, which text may use once a line has.

    A numeral or a symbol needs none.
    """
    return d.names.abbreviate(_read(d, formula), name)


def new_symbol(d: Derivation, *names: str) -> Formula:
    """Under the first of these names that is free."""
    return d.formula(d.names.variable(*names))


def in_names(d: Derivation, formula: object) -> Formula:
    """With the abbreviations in place of what they stand for."""
    return d.names.used(_read(d, formula))


def substituted(d: Derivation, formula: object, values: Mapping[Any, Any]) -> Formula:
    """A value may be for a symbol, or for any part as it is written."""
    parts = {understand([old], d.context).exprs[0]: _read(d, new) for old, new in values.items()}
    symbols = {old.name: parts.pop(old) for old in list(parts) if isinstance(old, ops.Symbol)}
    return substitute(replace(_read(d, formula), parts), symbols)


def simplified(d: Derivation, formula: object, keep_names: bool = True) -> Formula:
    """Of a law or a density, each argument is simplified."""
    if isinstance(expr := _read(d, formula), (ops.Law, ops.Density)):
        return expr.with_args([simplified(d, part, keep_names) for part in expr.args])
    return simplify(expr, d.context.about(expr), frozenset(abbreviations(expr) if keep_names else ()))


def _presenter(d: Derivation, expr: Expr, x: Expr) -> Presenter:
    return Presenter(keeping_names(expr, d.context.about(expr), x))


def factored(d: Derivation, formula: object, variable: object) -> Formula:
    """A scalar as one product. Only the abbreviations that involve the variable are opened."""
    present = _presenter(d, expr := _read(d, formula), _read(d, variable))
    return present.as_product(present.normaliser.scalar(expr))


def coefficients(d: Derivation, polynomial: object, variable: object) -> list[Formula]:
    """From the constant upwards."""
    present = _presenter(d, expr := _read(d, polynomial), x := _read(d, variable))
    if (found := Variable(present.normaliser, x).polynomial(present.normaliser.scalar(expr))) is None:
        raise NotDerivedError(f"{expr} is not a polynomial in {x}", d)
    return list(map(present, found))


def blocks(d: Derivation, matrix: object) -> list[list[Formula]]:
    """The cells of a formula in block matrices, worked out."""
    return [[presented(cell, d.context) for cell in row] for row in grid(_read(d, matrix))]


def product(d: Derivation, *factors: object) -> Formula:
    """Side by side, so that a fraction stays in front of the rest."""
    return side_by_side(*(_read(d, factor) for factor in factors))


def integral(d: Derivation, body: object, variable: object, lower: object = "-oo", upper: object = "oo") -> Formula:
    return ops.Integral(*(_read(d, part) for part in (body, variable, lower, upper)))


def written_out(d: Derivation, formula: object) -> Formula:
    """With each density's formula for its name."""
    return _written_out(_read(d, formula))


def law(d: Derivation, formula: object) -> ops.Law:
    """The law that is named, or whose density this is. Its `.parameters` are formulas."""
    match definition(d, formula):
        case (ops.Law() as found) | ops.Density(_, ops.Law() as found):
            return found
    raise NotationError(f"{formula} is neither a distribution nor its density")


def density(d: Derivation, at: object, of: object) -> Formula:
    x, own = _read(d, at), law(d, of)
    return ops.Density(x, own.family.law_of(x, own.parameters))


def normal(d: Derivation, mean: object, variance: object) -> ops.Law:
    return gaussians.normal(_read(d, mean), _read(d, variance))


def normal_of_kernel(d: Derivation, kernel: object, variable: object) -> ops.Law:
    """The normal law whose density is a multiple of the kernel."""
    try:
        return gaussians.law_of_kernel(expr := _read(d, kernel), _read(d, variable), d.context.about(expr))
    except Unproved as failure:
        raise NotDerivedError(str(failure), d) from None


def normal_of_map(d: Derivation, formula: object, noise: Mapping[Any, Any]) -> ops.Law:
    """The law of an affine function of independent symbols with these normal laws."""
    laws = {_read(d, x): law(d, own) for x, own in noise.items()}
    if wrong := [own for own in laws.values() if own.family.name != "Normal"]:
        raise NotationError(f"{wrong[0]} is not a normal law")
    return gaussians.law_of_affine(_read(d, formula), laws, d.context, d.names)


def slope(d: Derivation, formula: object, variable: object) -> Formula:
    """The B of B*x + a."""
    return d.names.used(gaussians.slope_in(_read(d, formula), _read(d, variable), d.context))
