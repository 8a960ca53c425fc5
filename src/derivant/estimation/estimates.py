"""Maximum likelihood estimates and posterior modes: each parameter is maximised out in turn."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.estimation.likelihood import LatentError, Likelihood
from derivant.estimation.newton import require_smooth, write_newton
from derivant.estimation.one_parameter import maximise_in
from derivant.estimation.stage import NoMaximumError, Stage
from derivant.kernel.rules import stages
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, ops
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute
from derivant.proving.decide import verdict_of
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics.moves import Prose, listing, prose


def estimate(likelihood: Likelihood, open_page: Callable[[Prose], Derivation]) -> Derivation:
    several = "s" * (len(likelihood.parameters) > 1)
    kind = "posterior mode" if likelihood.has_prior else f"maximum likelihood estimate{several}"
    title = prose(f"The {kind} of {{}}", listing(likelihood.parameters))
    try:
        return _in_closed_form(open_page(title), likelihood)
    except NotDerivedError as error:
        if isinstance(error, NoMaximumError | LatentError) or likelihood.of_the_data_alone().edges:
            raise
        page = open_page(title)
        objective = likelihood.write(page).line
        advice = ", so try `em`" * bool(likelihood.latent)
        require_smooth(objective, likelihood.parameters, page.context, f"{error}{advice}; and Newton's method")
        return write_newton(page, objective, likelihood.parameters)


def _in_closed_form(page: Derivation, likelihood: Likelihood) -> Derivation:
    objective = likelihood.write(page).line
    written = page.last_theorem if page.steps else None
    bounds = _close_the_range(page, likelihood) if likelihood.edges else []
    whole, left, optimum = page.context, _in_order(likelihood.parameters, page.context, bounds), None
    while left:
        optimum = _next(page, objective, left, optimum)
    assert optimum is not None
    # With an edge, the theorem is on the density's formula, which holds at the ends of the support by convention.
    optimum = optimum if bounds or written is None else stages.shifted(optimum, written)
    page.context = Context(page.context.named, whole.facts).assuming(*optimum.assumptions)
    if not (verdict := verdict_of(optimum, page.context.about(optimum.statement))):
        raise NotDerivedError(f"there may be no maximum: {verdict.reason}", page)
    statement = stages.statement_of(optimum)
    is_global = statement.kind == "maximum"
    page.box(
        [optimum], "So the maximum is at" if is_global else "So a local maximum, perhaps not the global one, is at"
    )
    for x in likelihood.parameters:
        page.keep(x.name, statement.point[x], optimum, optimum.hypotheses)
    return page


def _close_the_range(page: Derivation, likelihood: Likelihood) -> list[Expr]:
    page.context, bounds = likelihood.closed_range(page.context)
    page.say(
        prose("That holds where {}, if a support includes its ends. Elsewhere the likelihood is 0.", listing(bounds))
    )
    lowers, uppers = ([b for b in bounds if isinstance(b, order)] for order in (ops.AtLeast, ops.AtMost))
    for lower, upper in ((lower, upper) for lower in lowers for upper in uppers if lower.left is not upper.left):
        if isinstance(upper.right, ops.Min) and lower.right is ops.Max(*upper.right.choices):
            page.assume(ops.Less(upper.right, lower.right))
    return bounds


def _in_order(parameters: Sequence[Expr], context: Context, bounds: Sequence[Expr]) -> list[Expr]:
    """First those at an edge, then those that range freely: as a rule a location does not depend on a spread."""
    return sorted(
        parameters,
        key=lambda x: (all(x.name not in b.free for b in bounds), any(x.name in fact.free for fact in context.facts)),
    )


def _next(page: Derivation, objective: Expr, left: list[Expr], optimum: Theorem | None) -> Theorem:
    """Maximises out the first of the parameters `left` that has a closed form, and strikes it off."""
    point = {x.name: value for x, value in stages.statement_of(optimum).point.items()} if optimum else {}
    profile, names, failures = substitute(objective, point), {x.name for x in left}, list[NotDerivedError]()
    for x in left:
        try:
            with page.attempt():
                if point:
                    page.say(prose("Put that in, and turn to {}.", x))
                value, own = maximise_in(page, profile, x, names)
                own = stages.in_turn(optimum, own, Prover(SEARCH, page.context)) if optimum else own
        except NotDerivedError as error:
            failures.append(error)
            continue
        left.remove(x)
        names.remove(x.name)
        tied = (substitute(fact, {x.name: value}) for fact in page.context.facts if x.name in fact.free)
        kept = (fact for fact in page.context.facts if x.name not in fact.free)
        page.context = Context(page.context.named).assuming(*kept, *(fact for fact in tied if fact.free & names))
        return _with_names(page, own, names)
    raise failures[0]


def _with_names(page: Derivation, optimum: Theorem, pending: set[str]) -> Theorem:
    """A value loses its name when a later estimate is put into it."""
    point = stages.statement_of(optimum).point
    unnamed = {x: value for x, value in point.items() if not isinstance(value, ops.Let)}
    names = {x: Stage(page, x, frozenset(pending)).value(value).name for x, value in unnamed.items()}
    return stages.named(optimum, names) if names else optimum
