"""The kernel's entry points. `prove` is the only maker of a Proof."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeVar

from derivant.errors import DerivantError, LimitError
from derivant.kernel.blocks import is_blocked
from derivant.kernel.certificates import Search
from derivant.kernel.forms import rational_tree
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import NULL, Contradiction, Unproved
from derivant.kernel.polynomial_signs import BOUND_MARK
from derivant.notation.build import make
from derivant.notation.context import Context
from derivant.notation.tree import Expr, abbreviations, walk

MAX_CASES = 48
T = TypeVar("T")


@dataclass(frozen=True)
class Proof:
    """The claim is defined and true wherever the context's facts and these provisos hold."""

    provisos: tuple[Expr, ...]
    axioms: tuple[str, ...]


class NotShown(Unproved):
    """Both sides are defined, and the relation did not follow. `difference` is left minus right, simplified."""

    def __init__(self, difference: Expr | None) -> None:
        super().__init__("the sides were not brought to the same form")
        self.difference = difference


def prove(claim: Expr, context: Context, search: Search, given: frozenset[Expr] | None = None) -> Proof:
    """Raises Contradiction if the facts cannot hold, and otherwise Unproved or LimitError if there is no proof.

    `given` is a hint: the abbreviations that the proof is not expected to look into.
    """
    *earlier, last = _foldings(claim, context)
    if given is not None and earlier:
        hinted = earlier[0] - (frozenset(abbreviations(claim)) - given)
        place = int(
            len({frozenset(abbreviations(side)) - given for side in claim.args}) == 1
        )  # no new names: fold all first
        earlier = list(dict.fromkeys([*earlier[:place], hinted, *earlier]))
    for folded in earlier:
        try:
            return _Cases(claim, search, folded, limit=0).prove(context)
        except Contradiction:
            raise
        except (Unproved, LimitError):
            continue
    return _Cases(claim, search, last, MAX_CASES).prove(context)


def _foldings(claim: Expr, context: Context) -> Iterator[frozenset[Expr]]:
    """Sets of abbreviations to treat as symbols, largest first. A step seldom needs more than the newest unfolded."""
    every = frozenset(a for a in abbreviations(claim, *context.facts) if "block" not in a.ops)
    written = [{a for a in walk(side, enter=lambda e: e.op != "let") if a.op == "let"} for side in claim.args]
    shared = every.intersection(*(abbreviations(side) for side in claim.args)) if len(claim.args) == 2 else every
    outermost = {a for a in written[0].union(*written) if a not in shared}
    tried = []
    for folded in (every, every - outermost, shared | (every - frozenset(abbreviations(claim)))):
        if folded and folded not in tried:
            tried.append(folded)
            yield folded
    for _ in range(2):
        inner = frozenset(a for outer in folded & frozenset(abbreviations(claim)) for a in abbreviations(outer.args[0]))
        if (folded := folded & inner) and folded not in tried:
            tried.append(folded)
            yield folded
    yield frozenset()


class _Cases:
    """A proof, by cases on the signs that the normal forms could not settle."""

    def __init__(self, claim: Expr, search: Search, folded: frozenset[Expr], limit: int) -> None:
        self.claim, self.search, self.folded, self.left = claim, search, folded, limit

    def prove(self, context: Context) -> Proof:
        normaliser = Normaliser(context, self.search, self.folded)
        try:
            settle(normaliser, lambda: self._check(normaliser))
            if normaliser.leaves_points_out and self.claim.op in ("<", ">", "!="):
                # A strict claim is apt to fail on just such a null set, and is then simply false.
                raise Unproved(
                    f"it follows only where {' and '.join(map(str, normaliser.provisos))}",
                    next(iter(normaliser.provisos), None),
                )
            return Proof(tuple(normaliser.provisos), tuple(sorted(normaliser.axioms)))
        except Unproved as failure:
            cases = self._split(normaliser)
            self.left -= len(cases)
            if not cases or self.left < 0:
                raise _as_unproved(failure) from None
            proofs = []
            for case in cases:
                try:
                    proofs.append(self.prove(context.assuming(case)))
                except Contradiction:
                    continue
                except Unproved:
                    raise _as_unproved(failure) from None
            if not proofs:
                raise Contradiction("the assumptions contradict each other") from None
            provisos = {**normaliser.provisos, **{proviso: None for proof in proofs for proviso in proof.provisos}}
            return Proof(tuple(provisos), tuple(sorted({axiom for proof in proofs for axiom in proof.axioms})))

    def _check(self, normaliser: Normaliser) -> None:
        claim = self.claim
        if normaliser.holds(claim):
            return
        if normaliser.special.can_duplicate() and not normaliser.special.duplicating:
            normaliser.special.duplicating = True
            normaliser.reload()
            if normaliser.holds(claim):
                return
        gap = make("add", claim.args[0], make("neg", claim.args[1])) if len(claim.args) == 2 else None
        raise NotShown(None if gap is None or self.folded or is_blocked(gap) else normaliser.matrix(gap).tree())

    def _split(self, normaliser: Normaliser) -> list[Expr]:
        algebra = normaliser.algebra
        unsigned = [(rational_tree(base.polynomial), False) for base in algebra.bases.values() if base.kind == "abs"]
        for subject, strictly in normaliser.unsettled + unsigned if self.left else ():
            if any(BOUND_MARK in name for name in subject.free) or normaliser.is_random(subject):
                continue
            cases = [make(relation, subject, 0) for relation in ((">", "<", "==") if strictly else (">=", "<="))]
            if not any(case in normaliser.context.facts for case in cases):
                # Where a proviso rules 0 out, its case is not needed; the proviso stays in the proof.
                return cases[:2] if not normaliser.sign(subject) & NULL else cases
        for atom in algebra.ring.atoms if self.left else ():  # an integer with only two values
            if (
                atom.integer
                and atom.tree.op == "symbol"
                and atom.tree.name in self.claim.free
                and atom not in algebra.values
            ):
                if (
                    not normaliser.is_random(atom.tree)
                    and normaliser.holds(make(">=", atom.tree, 0))
                    and normaliser.holds(make("<=", atom.tree, 1))
                ):
                    cases = [make("==", atom.tree, value) for value in (0, 1)]
                    if not any(case in normaliser.context.facts for case in cases):
                        return cases
        return []


def _as_unproved(failure: Unproved) -> Unproved:
    """A contradiction met after the facts were taken in may rest on a proviso, so it does not condemn them."""
    return Unproved(str(failure)) if isinstance(failure, Contradiction) else failure


def settle(normaliser: Normaliser, work: Callable[[], T]) -> T:
    """Do some work, and again if it failed after making matrix rules that its earlier forms had not seen."""
    for _ in range(2):
        rules = normaliser.matrices.words.rules_made
        try:
            return work()
        except Unproved:
            if normaliser.matrices.words.rules_made == rules:
                raise
            normaliser.reload()
    return work()


def resolve(binder: Expr, search: Search) -> Expr | Literal["diverges"] | None:
    """The closed form of an integral or a series with no free symbols, or the knowledge that it diverges."""
    try:
        normaliser = Normaliser(Context(), search)
        with normaliser.tentatively():
            try:
                return normaliser.scalar(binder).tree()
            except Unproved:
                return (
                    "diverges" if binder.op in ("Integral", "Sum") and normaliser.integrals.diverges(binder) else None
                )
    except (Unproved, DerivantError):
        return None
