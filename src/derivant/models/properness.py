"""Whether a density proposed for a variable is worth proving, and what would mend an improper one."""

from __future__ import annotations

from derivant.errors import NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.models.rounds import EXTREMES, Round
from derivant.notation import Expr, abbreviations, ops
from derivant.notation.context import Context
from derivant.search.certificates.proposer import workspace
from derivant.search.counterexamples import witness
from derivant.tactics.presenting import present_fact


def is_proper(round_: Round, density: ops.Density) -> bool:
    """Raises NotDerivedError where the kernel's integral is finite only under a condition that was not declared."""
    derivation, x, law = round_.derivation, density.at, density.law
    family, context = law.family, derivation.context
    if not round_.is_range_of(density):
        return False
    if x.shape is None:  # a range that the data have narrowed, as for the end of a uniform
        context = context.assuming(*(fact for fact in family.membership(x, law.parameters) if fact.has(*EXTREMES)))
    for fact in family.constraints(x, law.parameters):
        if not any(_follows(fact, context, folded) for folded in (frozenset(abbreviations(fact)), frozenset[Expr]())):
            if not round_.may_diverge or round_.support.is_finite:
                return False
            wanted = present_fact(fact, context)
            cause = f"unless {wanted}, which was not declared" if wanted.free else f"here, since {fact} fails"
            problem = f"the kernel in {x} is that of {law}, with no finite integral {cause}"
            raise NotDerivedError(f"the posterior {'may be' if wanted.free else 'is'} improper: {problem}", derivation)
    derivation.context = context
    return True


def _follows(fact: Expr, context: Context, folded: frozenset[Expr]) -> bool:
    """But for a null set, as a sum of squared residuals is positive."""
    context = context.about(fact)
    try:
        normaliser = workspace(context, folded)
        normaliser.require(fact, "")
    except Unproved:
        return False
    return witness(context, tuple(normaliser.provisos.added))
