"""Verdicts on what needs one of the kernel's rules: proportions, rewriting and laws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from derivant.kernel.outcome import Unproved
from derivant.kernel.probability import laws
from derivant.kernel.rules import factors, proportion
from derivant.kernel.rules.premises import Prover
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, ops
from derivant.notation.context import Context
from derivant.proving.decide import decide, verdict_of
from derivant.proving.verdict import Verdict
from derivant.search.certificates.proposer import SEARCH, workspace
from derivant.search.counterexamples import witness


def decide_proportional(
    left: Expr,
    right: Expr,
    varying: Sequence[Expr],
    context: Context,
    given: frozenset[Expr] | None = None,
    samples: bool = True,
) -> Verdict:
    """Whether the ratio of the sides is constant in these symbols. `given` is the kernel's hint."""
    claim = ops.Proportional(left, right, *varying)
    premises, facts = proportion.Premises(claim, context), context.about(left, right).facts
    constant = decide(premises.constant, premises.at_both, given, samples)
    if constant.status == "refuted" and len(premises.tied) > 1:
        names = ", ".join(map(str, premises.tied))
        return Verdict("undecided", f"equations tie {names} to what varies: say which of them vary too", facts)
    if not constant.accepted:
        return replace(constant, facts=facts, find_rescue=None)
    for x in filter(lambda x: _may_be_pinned(x, context), varying):  # if it cannot vary, any two formulas pass
        drawable = (proviso for proviso in constant.provisos if not proviso.has(ops.Apply))
        if not witness(premises.at_both.assuming(*drawable, ops.Unequal(x, premises.copies[x.name])).about(x)):
            return Verdict("undecided", f"the conditions were not seen to leave {x} room to vary", facts)
    if not (nonzero := decide(premises.nonzero, context, samples=samples)).accepted:
        return nonzero
    if constant.theorem and nonzero.theorem:
        return Verdict.of(proportion.proportional(claim, context, constant.theorem, nonzero.theorem))
    poles = tuple(premises.at_the_first_point((*constant.poles, *constant.provisos)))
    return Verdict("tested", (nonzero if constant.theorem else constant).reason, facts, poles=poles)


def _may_be_pinned(x: Expr, context: Context) -> bool:
    """Strict inequalities between continuous functions leave a real symbol room."""
    closing = (ops.Equal, ops.AtMost, ops.AtLeast, ops.IsInteger)
    return any(x.name in fact.free and (fact.has(*closing) or ops.may_jump(fact)) for fact in context.facts)


def decide_by_rewriting(left: Expr, right: Expr, equations: Sequence[Theorem], context: Context) -> Verdict:
    try:
        return verdict_of(factors.rewritten(ops.Equal(left, right), equations, Prover(SEARCH, context)), context)
    except Unproved as failure:
        return Verdict("undecided", str(failure))


def decide_law(subject: Expr, law: Expr, noise: laws.Noise, context: Context, via: Sequence[Expr] = ()) -> Verdict:
    """Whether `subject` follows `law`. For Student's t, `via` is its standard normal and its chi-squared variable."""

    def worked_out(expr: Expr) -> Expr:
        return workspace(context).matrix(expr).tree()

    try:
        return verdict_of(laws.distributed(subject, law, noise, via, Prover(SEARCH, context), worked_out), context)
    except Unproved as failure:
        return Verdict("undecided", str(failure), context.about(subject).facts)
