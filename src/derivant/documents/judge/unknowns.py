"""Which unknown functions are probability laws, and proofs that use what is true of any such."""

from __future__ import annotations

from dataclasses import replace

from derivant.documents.judge.antiderivatives import loose_integrals
from derivant.documents.meaning.definitions import DENSITIES, is_density
from derivant.documents.meaning.reading import PLACE
from derivant.documents.syntax.vocabulary import bare
from derivant.errors import DerivantError
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability import unknowns
from derivant.notation import Expr, ops, walk
from derivant.notation.context import Context
from derivant.proving.decide import verdict_of
from derivant.proving.verdict import Verdict
from derivant.search.certificates.proposer import SEARCH


def premises_of(*formulas: Expr) -> unknowns.Premises:
    """A law is known by its letter, and an integral without limits runs over all values."""
    densities = sorted({part.function for part in walk(*formulas) if is_density(part)})
    # An accent or a star may mark a density without its normaliser, and an index is no variable of a law.
    laws = [name for name in densities if bare(name.partition("_")[0]) in DENSITIES and not {PLACE, "^"} & set(name)]
    return unknowns.Premises(laws, densities, loose_integrals(*formulas))


def with_unknowns(claim: Expr, context: Context) -> Verdict | None:
    """A proof by the kernel's rules for unknown functions. Its reason says what they suppose."""
    if not claim.has(ops.Apply):
        return None
    given = premises_of(claim)
    for premises in (given._replace(laws=()), given) if given.laws and given.totals else (given,):
        try:
            theorem = unknowns.prove_with_unknowns(claim, context, SEARCH, premises)
        except (Unproved, DerivantError):
            continue
        notes = [axiom for axiom in theorem.axioms if axiom.startswith(("by ", "wherever "))]
        return replace(verdict_of(theorem, context), reason="; ".join(notes)) or None
    return None
