"""From a claim to its verdict."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import lru_cache, partial
from itertools import islice
from typing import Literal

from derivant.errors import (
    DerivantError,
    DomainError,
    LimitError,
    NotationError,
    NotDerivedError,
    ShapeError,
    UnsupportedError,
)
from derivant.kernel import proof as kernel
from derivant.kernel.expectation.moments import AVERAGES, Moments
from derivant.kernel.outcome import Contradiction, Unproved
from derivant.kernel.ranges import has_bound_variable, without_marks
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import ZERO, Expr, ops, symbols, walk
from derivant.notation.context import Context
from derivant.notation.declarations import entrywise
from derivant.notation.ties import with_tied_random
from derivant.proving.collector import collecting_afterwards
from derivant.proving.exclusions import poles
from derivant.proving.verdict import Verdict
from derivant.search.certificates.allowance import Postponed, postponing
from derivant.search.certificates.proposer import SEARCH, workspace
from derivant.search.counterexamples import Finding, search, witness
from derivant.tactics.presenting import present_fact

MAX_RESCUES = 20
_UNMET = "no point was found that meets the assumptions"


@collecting_afterwards()
def decide(claim: Expr, context: Context, given: frozenset[Expr] | None = None, samples: bool = True) -> Verdict:
    """Raises DomainError if the assumptions contradict each other. `given` is the kernel's hint."""
    if not isinstance(claim, (ops.Relation, ops.Property, ops.Connective)):
        raise NotationError(f"`{claim}` is not a claim: it needs one of == != < <= > >=")
    context = with_tied_random(context, claim)
    check_consistent(context)
    context = context.about(claim)
    try:
        with postponing() if samples and isinstance(claim, ops.Relation) else nullcontext():
            attempt = _attempt(claim, context, given)
    except Postponed:  # SymPy may search for a second, where quadrature refutes in a hundredth
        if (found := _search(claim, context, None, quick=True)).status == "refuted":
            rescue = partial(_rescue, claim, context, None)
            return Verdict(
                "refuted", found.reason, context.facts, counterexample=found.counterexample, find_rescue=rescue
            )
        attempt = _attempt(claim, context, given)
    if isinstance(attempt, Verdict):
        return attempt
    reason = without_marks(str(attempt))
    if not isinstance(claim, ops.Relation):
        return Verdict("undecided", f"{claim} did not follow", context.facts)
    if not samples:
        return Verdict("undecided", reason, context.facts)
    found = _search(claim, context, attempt if isinstance(attempt, kernel.NotShown) else None)
    return Verdict(
        found.status,
        f"{reason}; {found.reason}" if found.status == "undecided" else found.reason,
        context.facts,
        counterexample=found.counterexample,
        poles=tuple(poles(claim, context, _follows)) if found.status == "tested" else (),
        find_rescue=None
        if found.status == "tested"
        else partial(_rescue, claim, context, getattr(attempt, "needs", None)),
    )


def _search(claim: Expr, context: Context, failure: kernel.NotShown | None, quick: bool = False) -> Finding:
    """Sampled points cannot honour a law, so they are tried only once the kernel has worked out every average."""
    if claim.has(ops.Information, ops.Conditional) or any(fact.has(ops.Follows) for fact in context.facts):
        try:
            claim = Moments(workspace(context), claim).worked(claim)
        except (Unproved, DerivantError):
            return Finding("undecided", "sampled points cannot stand for a law")
        if claim.has(*AVERAGES) or any(fact.has(*AVERAGES) for fact in context.facts):
            return Finding("undecided", "sampled points cannot stand for a law")
        context = context.without_laws()
    difference, values = (failure.difference, failure.values) if failure else (None, {})
    found = search(claim, context, _resolve, difference, quick=quick, values=values)
    if found.status == "tested":  # a random size may be 0, which no sampled array has
        for fact in Context().with_dimensions_of(claim, *context.facts).facts:
            if fact.free <= claim.free and fact not in context.facts and not _follows(fact, context):
                return Finding("undecided", f"points were sampled only where {fact}")
    return found


def _resolve(binder: Expr) -> Expr | Literal["diverges"] | None:
    with suppress(Postponed), postponing():
        return kernel.resolve(binder, SEARCH)
    return None


@collecting_afterwards()
def prove_only(claim: Expr, context: Context, given: frozenset[Expr] | None = None) -> Verdict | None:
    """The kernel's proof if there is one, with no search for a counterexample."""
    attempt = _attempt(claim, with_tied_random(context.about(claim), claim), given)
    return attempt if isinstance(attempt, Verdict) else None


def almost_surely(fact: Expr, context: Context) -> Verdict | None:
    """A proof of a fact, in which a strict inequality may fail on a null set."""
    theorem = Prover(SEARCH, context).almost_surely(fact)
    return (theorem and verdict_of(theorem, context.about(fact))) or None


def verdict_of(theorem: Theorem, context: Context) -> Verdict:
    """`proved`, if a point shows that the theorem is not vacuous. The context is the one that it was proved in."""
    # The sampler cannot draw an unknown function, and one can always be chosen so that a quantity is not zero.
    if witness(context, [proviso for proviso in theorem.provisos if not proviso.has(ops.Apply)]):
        return Verdict.of(theorem)
    wanted = " and ".join(map(str, theorem.provisos))
    reason = f"it follows if {wanted}, which was not seen to hold" if wanted else _UNMET
    return Verdict("undecided", reason, context.facts)


def _attempt(claim: Expr, context: Context, given: frozenset[Expr] | None = None) -> Verdict | Unproved | LimitError:
    """The kernel's proof, if a point shows that it is not vacuous."""
    try:
        theorem = kernel.prove(claim, context, SEARCH, given)
    except Contradiction as error:
        raise DomainError(str(error)) from None
    except (Unproved, LimitError) as failure:
        return failure
    except (NotDerivedError, ShapeError, UnsupportedError) as failure:
        return Unproved(str(failure))
    except RecursionError:
        return LimitError("the formula is nested too deeply for the kernel")
    return (verdict := verdict_of(theorem, context)) or Unproved(verdict.reason)


def _follows(fact: Expr, context: Context) -> bool:
    try:
        kernel.prove(fact, context.about(fact), SEARCH)
    except (Unproved, DerivantError, RecursionError):
        return False
    return True


@lru_cache(maxsize=256)
def check_consistent(context: Context) -> None:
    if not witness(context):
        try:
            workspace(context)
        except Contradiction as error:
            raise DomainError(str(error)) from None


def _rescue(claim: Expr, context: Context, needed: Expr | None) -> Expr | None:
    for fact in dict.fromkeys(islice(_likely_assumptions(claim, context, needed), MAX_RESCUES)):
        try:
            if prove_only(claim, context.assuming(fact)):
                return fact
        except DomainError:
            continue
    return None


def _likely_assumptions(claim: Expr, context: Context, needed: Expr | None) -> Iterator[Expr]:
    free = symbols(claim)
    scalars = [name for name in free if name.shape is None and not context.has(ops.IsInteger, name)]
    if needed is not None and not has_bound_variable(needed):
        yield present_fact(needed, context)
    yield from (entrywise(">", name, ZERO) for name in free if name.shape is None or name.is_vector)
    for part in walk(claim):
        if (
            isinstance(part, (ops.Abs, ops.Sqrt, ops.Log))
            and part.argument.shape is None
            and part.free
            and part.free <= claim.free
        ):
            inner = part.argument.base if isinstance(part.argument, ops.Pow) else part.argument
            inner = inner.argument - 1 if isinstance(inner, ops.Log) else inner
            yield from (present_fact(ops.operator(relation)(inner, 0), context) for relation in (">=", "<="))
    yield from (ops.IsSymmetric(name) for name in free if len(name.axes) == 2 and name.rows is name.cols)
    yield from (ops.IsInteger(name) for name in scalars)
    yield from (ops.AtMost(name, 1) for name in scalars)
    yield from (ops.Greater(a * b, 0) for k, b in enumerate(scalars) for a in scalars[:k])
