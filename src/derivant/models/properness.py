"""That a density proposed for a variable really is one: valid parameters, the variable's own range, and mass 1."""

from __future__ import annotations

from functools import cache

from derivant.distributions.family import Family
from derivant.errors import NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.models.rounds import Round
from derivant.notation.build import equal, make
from derivant.notation.context import Context
from derivant.notation.declarations import read_declarations
from derivant.notation.tree import Expr, abbreviations
from derivant.proving.decide import prove_only
from derivant.sampling import witness
from derivant.tactics.presenting import present_fact
from derivant.tactics.search import workspace


def require_proper(round_: Round, density: Expr) -> None:
    derivation, (x, law) = round_.derivation, density.args
    family, context = law.data, derivation.context
    for fact in family.constraints(x, law.args):
        if not any(_follows(fact, context, folded) for folded in (frozenset(abbreviations(fact)), frozenset[Expr]())):
            wanted = present_fact(fact, context)
            may_hold = wanted.free and witness(context.about(wanted).assuming(wanted))
            cause = f"unless {wanted}, which was not declared" if may_hold else f"here, since {fact} fails"
            problem = f"the kernel in {x} is that of {law}, with no finite integral {cause}"
            raise NotDerivedError(f"the posterior is improper: {problem}", derivation)
    ends = zip(family.limits(x, law.args), (round_.support.lower, round_.support.upper), strict=True)
    if any(own is not end and not prove_only(equal(own, end), context) for own, end in ends):
        raise NotDerivedError(f"{law} does not have the range of {x}", derivation)
    if not has_mass_one(family):
        raise NotDerivedError(f"the {family.title} density was not shown to have mass 1", derivation)
    if x.shape is None:  # a range that the data have narrowed, as for the end of a uniform
        derivation.assume(*(fact for fact in family.membership(x, law.args) if "let" in fact.ops))


def _follows(fact: Expr, context: Context, folded: frozenset[Expr]) -> bool:
    """But for a null set, as a sum of squared residuals is positive."""
    context = context.about(fact)
    try:
        normaliser = workspace(context, folded)
        normaliser.require(fact, "")
    except Unproved:
        return False
    return witness(context, tuple(normaliser.provisos.added))


@cache
def has_mass_one(family: Family) -> bool:
    x, parameters = family.generic()
    density = make("density", x, family.of(*parameters))
    total = make("Sum" if family.discrete else "Integral", density, x, *family.limits(x, parameters))
    return prove_only(equal(total, 1), read_declarations(family.valid)) is not None
