"""From a claim to its verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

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
from derivant.kernel.outcome import Contradiction, Unproved
from derivant.kernel.ranges import has_bound_variable, without_marks
from derivant.notation.build import make
from derivant.notation.context import Context
from derivant.notation.declarations import entrywise
from derivant.notation.rewrite import fresh_name, substitute
from derivant.notation.ties import with_tied_random
from derivant.notation.tree import PROPERTIES, RELATIONS, ZERO, Expr, symbols, walk
from derivant.proving.exclusions import forced_dimensions, poles
from derivant.proving.verdict import Verdict
from derivant.sampling import search, witness
from derivant.tactics.presenting import present_fact
from derivant.tactics.search import SEARCH, workspace

MAX_RESCUES = 16


def decide(claim: Expr, context: Context, given: frozenset[Expr] | None = None) -> Verdict:
    """Raises DomainError if the assumptions contradict each other. `given` is the kernel's hint."""
    if claim.op not in RELATIONS | PROPERTIES:
        raise NotationError(f"`{claim}` is not a claim: it needs one of == != < <= > >=")
    context = with_tied_random(context, claim)
    check_consistent(context)
    context = context.about(claim)
    attempt = _attempt(claim, context, given)
    if isinstance(attempt, Verdict):
        return attempt
    reason = without_marks(str(attempt))
    if claim.op in PROPERTIES:
        return Verdict("undecided", f"{claim} did not follow", context.facts)
    difference = attempt.difference if isinstance(attempt, kernel.NotShown) else None
    found = search(claim, context, partial(kernel.resolve, search=SEARCH), difference)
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


def prove_only(claim: Expr, context: Context, given: frozenset[Expr] | None = None) -> Verdict | None:
    """The kernel's proof if there is one, with no search for a counterexample."""
    attempt = _attempt(claim, with_tied_random(context.about(claim), claim), given)
    return attempt if isinstance(attempt, Verdict) else None


def almost_surely(fact: Expr, context: Context) -> Verdict | None:
    """A proof of a fact, in which a strict inequality may fail on a null set: its logarithm is then defined."""
    if fact.op in ("<", ">", "!=") and fact.args[0].shape is None:
        gap = make("add", fact.args[fact.op == "<"], make("neg", fact.args[fact.op != "<"]))
        gap = fact.args[0] if fact.op != "<" and fact.args[1] is ZERO else gap
        defined = make("div", 1, gap) if fact.op == "!=" else make("log", gap)
        return prove_only(make("==", defined, defined), context)
    return prove_only(fact, context)


def _attempt(claim: Expr, context: Context, given: frozenset[Expr] | None = None) -> Verdict | Unproved | LimitError:
    """The kernel's proof, if a point shows that it is not vacuous."""
    try:
        proof = kernel.prove(claim, context, SEARCH, given)
    except Contradiction as error:
        raise DomainError(str(error)) from None
    except (Unproved, LimitError) as failure:
        return failure
    except (NotDerivedError, ShapeError, UnsupportedError) as failure:
        return Unproved(str(failure))
    except RecursionError:
        return LimitError("the formula is nested too deeply for the kernel")
    # The sampler cannot draw an unknown function, and one can always be chosen so that a quantity is not zero.
    if not witness(context, [proviso for proviso in proof.provisos if "apply" not in proviso.ops]):
        wanted = " and ".join(map(str, proof.provisos))
        return Unproved(
            f"it follows if {wanted}, which was not seen to hold"
            if wanted
            else "no point was found that meets the assumptions"
        )
    provisos = (*proof.provisos, *forced_dimensions(proof.provisos, context))
    return Verdict("proved", assumptions=context.facts, provisos=provisos, axioms=proof.axioms)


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
    for fact in list(dict.fromkeys(_likely_assumptions(claim, context, needed)))[:MAX_RESCUES]:
        try:
            if prove_only(claim, context.assuming(fact)):
                return fact
        except DomainError:
            continue
    return None


def _likely_assumptions(claim: Expr, context: Context, needed: Expr | None) -> Iterator[Expr]:
    free = symbols(claim)
    scalars = [name for name in free if name.shape is None and not context.has("integer", name)]
    if needed is not None and not has_bound_variable(needed):
        yield present_fact(needed, context)
    yield from (entrywise(">", name, ZERO) for name in free if name.shape is None or name.is_vector)
    for part in walk(claim):
        if part.op in ("Abs", "sqrt", "log") and part.args[0].shape is None and part.free and part.free <= claim.free:
            inner = part.args[0].args[0] if part.args[0].op == "pow" else part.args[0]
            inner = inner.args[0] - 1 if inner.op == "log" else inner
            yield from (present_fact(make(relation, inner, 0), context) for relation in (">=", "<="))
    yield from (make("symmetric", name) for name in free if name.shape and name.rows is name.cols)
    yield from (make("integer", name) for name in scalars)
    yield from (make("<=", name, 1) for name in scalars)
    yield from (make(">", a * b, 0) for k, b in enumerate(scalars) for a in scalars[:k])


def decide_proportional(
    left: Expr, right: Expr, varying: Sequence[Expr], context: Context, given: frozenset[Expr] | None = None
) -> Verdict:
    """left = c*right with c not zero and free of these variables: the ratio is the same at any two of their values."""
    taken = set(left.free | right.free).union(*(fact.free for fact in context.facts))
    copies = {}
    for variable in varying:
        copies[variable.name] = make("symbol", *variable.args, data=fresh_name(f"{variable.name}_other", taken))
    other = context.assuming(*(substitute(fact, copies) for fact in context.facts))
    ratio = make("div", left, right)
    verdict = decide(make("==", ratio, substitute(ratio, copies)), other, given)
    if (
        verdict.accepted
        and not (nonzero := decide(make("==", make("div", 1, left), make("div", 1, left)), context)).accepted
    ):
        return nonzero
    names = {copy.name for copy in copies.values()}
    provisos = tuple(proviso for proviso in verdict.provisos if names.isdisjoint(proviso.free))
    passed = tuple(pole for pole in verdict.poles if names.isdisjoint(pole.free))
    assumptions = context.about(left, right).facts
    return replace(verdict, assumptions=assumptions, provisos=provisos, poles=passed, find_rescue=None)
