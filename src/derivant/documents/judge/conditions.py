"""The few declarations under which a link would hold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import combinations

from derivant.documents.meaning.guesses import Problem
from derivant.documents.meaning.knowledge import Knowledge
from derivant.documents.meaning.wording import shown
from derivant.errors import DerivantError
from derivant.notation import ZERO, Expr, ops, symbols, walk
from derivant.notation.build import number, symbol
from derivant.notation.declarations import entrywise
from derivant.notation.ops import rational
from derivant.notation.rewrite import substitute, unfold
from derivant.proving.decide import prove_only
from derivant.proving.verdict import Verdict
from derivant.render.latex import latex

_BRANCHING: tuple[type[Expr], ...] = (ops.Abs, ops.Sqrt, ops.Extreme, ops.Norm, ops.Integral, ops.Factorial)
_MOST_RANGES = 4
_MOST_SPECIAL = 4  # symbols that are given special values


def sufficient(
    problem: Problem, verdict: Verdict, decide: Callable[[Problem], Verdict], relation: str, known: Knowledge
) -> tuple[list[Expr], Verdict]:
    """What authors take for granted, and the verdict given that. If it accepts, only the facts that are needed."""
    facts: list[Expr] = []
    has_density = any(side.has(ops.Density) for side in problem.sides)  # it may have been tried off its support
    if (
        relation in ("==", "propto")
        and not (has_density or is_about_domain(verdict))
        and not _has_branches(problem, verdict)
    ):
        return facts, verdict
    for more in (customary(problem, known), _ranges(problem)):
        if new := [fact for fact in dict.fromkeys(more) if fact not in problem.context.facts]:
            facts += new
            verdict = decide(problem.assuming(*facts))
        if verdict.accepted:
            return _needed(problem, [], facts, decide), verdict
        if verdict.status == "refuted" and not (has_density or is_about_domain(verdict)):
            break
    return [], verdict


def is_about_domain(verdict: Verdict) -> bool:
    found = verdict.counterexample
    return found is not None and (found.left is None or found.right is None)


def _has_branches(problem: Problem, verdict: Verdict) -> bool:
    """Whether more assumptions could matter. Analytic formulas that differ at a point differ almost everywhere."""
    marks = _BRANCHING if verdict.status == "refuted" else (*_BRANCHING, ops.Log, ops.Gamma, ops.Density, ops.Beta)
    for part in walk(*problem.sides):
        is_square = isinstance(part, ops.Symbol) and part.shape and part.rows is part.cols
        has_steps = isinstance(part, ops.Function) and (part.has_steps or (part.is_odd_increasing and part.supremum()))
        if isinstance(part, marks) or is_square or has_steps or _is_root(part):
            return True
    return verdict.status != "refuted" and not problem.has(ops.Apply)


def _is_root(part: Expr) -> bool:
    exponent = rational(part.exponent) if isinstance(part, ops.Pow) else 0
    return exponent is None or exponent.denominator != 1


def customary(problem: Problem, known: Knowledge) -> list[Expr]:
    """Quantities are positive, counts are whole, and square matrices are covariances."""
    free, is_indexed = problem.free, any(side.has(ops.Entry) for side in problem.sides)
    scalars = [part for part in symbols(*problem.sides) if not part.shape or (part.is_vector and is_indexed)]
    facts = [entrywise(">", part, ZERO) for part in scalars]
    squares = [part for part in symbols(*problem.sides) if part.shape and part.rows is part.cols and not part.plates]
    facts += [ops.IsDefinite(part) for part in squares if known.lexicon.may_be_symmetric(part.name)]
    for part in walk(*map(unfold, problem.sides)):
        if isinstance(part, (ops.Factorial, ops.Binomial)):
            facts += [ops.IsInteger(name) for name in symbols(part) if name.name in free and not name.shape]
    return facts


def _ranges(problem: Problem) -> list[Expr]:
    """That the differences under a root or a logarithm are positive, as 1 - p is."""
    facts: list[Expr] = []
    for part in walk(*map(unfold, problem.sides)):
        if isinstance(part, ops.Pow) and _is_root(part):
            facts += [ops.Greater(base, 0) for base in _differences(part.base)]
        elif isinstance(part, (ops.Log, ops.Sqrt, ops.Gamma, ops.Factorial)):
            facts += [ops.Greater(base, 0) for base in _differences(part.argument)]
        elif isinstance(part, ops.Sum) and part.upper.has(ops.Infinity):  # the ratio of a geometric series
            powers = (
                inner for inner in walk(part.body) if isinstance(inner, ops.Pow) and inner.exponent is part.variable
            )
            facts += [ops.Less(power.base, 1) for power in powers if not (part.has(ops.Factorial) or power.shape)]
        elif isinstance(part, ops.Binomial):
            facts.append(ops.AtLeast(*part.args))
    free = problem.free
    plain = (
        fact
        for fact in facts
        if fact.free and fact.free <= free and not fact.has(ops.Apply, ops.Sum, ops.Transpose, ops.Expectation)
    )
    return sorted(dict.fromkeys(plain), key=lambda fact: fact.depth)[:_MOST_RANGES]


def _differences(base: Expr) -> list[Expr]:
    """The factors of a base that positive symbols do not make positive."""
    if isinstance(base, (ops.Mul, ops.Div)):
        return [found for arg in base.args for found in _differences(arg)]
    return (
        [base]
        if isinstance(base, ops.Add) and any(isinstance(term, ops.Neg) for term in base.terms) and not base.shape
        else []
    )


def _needed(problem: Problem, kept: list[Expr], facts: list[Expr], decide: Callable[[Problem], Verdict]) -> list[Expr]:
    """Those of `facts` that the link needs besides `kept`, found by halving (Junker's QuickXplain)."""
    if kept and decide(problem.assuming(*kept)).accepted:
        return []
    if len(facts) == 1:
        return facts
    first, second = facts[: len(facts) // 2], facts[len(facts) // 2 :]
    later = _needed(problem, kept + first, second, decide)
    return _needed(problem, kept + later, first, decide) + later


def as_declarations(facts: Sequence[Expr]) -> tuple[str, ...]:
    """The text of the comments that would declare these facts."""
    named: dict[str, list[str]] = {}
    others = []
    for fact in facts:
        plain = fact.body if isinstance(fact, ops.Every) else fact
        subject = (
            plain.subject
            if isinstance(plain, ops.Property)
            else plain.left
            if isinstance(plain, ops.Relation)
            else plain
        )
        if isinstance(fact, ops.Every) and isinstance(subject, ops.Entry):
            subject = subject.whole
        quality = "positive" if isinstance(plain, ops.Greater) and plain.right is ZERO else plain.spelling
        if not isinstance(subject, ops.Symbol) or not quality.isalpha():
            is_typed = plain.has(ops.Apply) or any("^" in name for name in plain.free)  # the printer has no such names
            others.append(shown(plain) if is_typed else latex(plain, inline=True))
        elif subject.shape:
            others.append(f"{quality}{' vector' * subject.is_vector} {subject} : {subject.rows}")
        else:
            named.setdefault(quality, []).append(subject.name)
    return (*(f"{quality} {', '.join(names)}" for quality, names in named.items()), *others)


def gap_depends_on(problem: Problem, names: Sequence[Expr]) -> bool:
    """If the difference of the sides does not, no fact about these symbols can make them equal."""
    others = {part.name: symbol(f"{part.name}^*", *(part.shape or ())) for part in names}
    try:
        gap = problem.left - problem.right
        return not prove_only(ops.Equal(gap, substitute(gap, others)), problem.context)
    except DerivantError:
        return True


def holds_in_a_special_case(problem: Problem, names: Sequence[Expr]) -> bool:
    """Whether the sides are equal for such values as words often single out. Nearly any slip vanishes at 0."""
    scalars = [part for part in names if not part.shape][:_MOST_SPECIAL]
    cases = [{part.name: number(value)} for part in scalars for value in (1, -1, 2)]
    cases += [{a.name: value} for a, b in combinations(scalars, 2) for value in (b, -b, 1 - b, 1 / b)]
    for case in [*cases, {part.name: number(1) for part in scalars}]:
        with suppress(DerivantError):
            if prove_only(ops.Equal(*(substitute(side, case) for side in problem.sides)), problem.context):
                return True
    return False
