"""The few declarations under which a link would hold."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from derivant.documents.guesses import Problem
from derivant.notation.build import make, rational
from derivant.notation.declarations import entrywise
from derivant.notation.rewrite import unfold
from derivant.notation.tree import ZERO, Expr, symbols, walk
from derivant.proving.verdict import Verdict

_MOST = 14  # conditions that are tried for need, one at a time


def plausible(problem: Problem) -> list[Expr]:
    """What authors take for granted: positive quantities, whole counts, and symmetric positive definite matrices."""
    free = problem.left.free | problem.right.free
    facts = []
    for part in symbols(*problem.sides):
        if part.shape is None or (part.is_vector and "entry" in problem.left.ops | problem.right.ops):
            facts.append(entrywise(">", part, ZERO))
        elif part.rows is part.cols:
            facts.append(make("spd", part))
    for part in walk(*map(unfold, problem.sides)):
        if part.op == "apply" and part.free <= free:
            facts.append(make(">", part, 0))
        elif part.op in ("factorial", "binomial"):
            facts += [make("integer", name) for name in symbols(part) if name.name in free and not name.shape]
            facts += [make(">=", *part.args)] * (part.op == "binomial" and part.free <= free)
        is_root = part.op == "pow" and (rational(part.args[1]) or 0.5) % 1
        if is_root or part.op in ("log", "sqrt", "gamma", "factorial"):
            facts += [make(">", base, 0) for base in _differences(part.args[0]) if base.free and base.free <= free]
    return [fact for fact in dict.fromkeys(facts) if fact not in problem.context.facts]


def _differences(base: Expr) -> list[Expr]:
    """The factors of a base that positive symbols do not make positive."""
    if base.op in ("mul", "div"):
        return [found for arg in base.args for found in _differences(arg)]
    return [base] if base.op == "add" and "neg" in base.ops and not base.shape else []


def needed(problem: Problem, facts: Sequence[Expr], decide: Callable[[Problem], Verdict]) -> list[Expr]:
    """Of facts that suffice, those that cannot be dropped."""
    kept = list(facts)
    for fact in reversed(facts[-_MOST:]):
        fewer = [other for other in kept if other is not fact]
        if fewer and decide(problem.assuming(*fewer)).accepted:
            kept = fewer
    return kept


def as_declarations(facts: Sequence[Expr], write: Callable[[Expr], str]) -> tuple[str, ...]:
    named: dict[str, list[str]] = {}
    others = []
    for fact in facts:
        subject = fact.args[0].args[0].args[0] if fact.op == "every" else fact.args[0]
        if (
            subject.op == "symbol"
            and (fact.op != ">" or fact.args[1] is ZERO)
            and fact.op in (">", "every", "integer", "spd")
        ):
            quality = "positive" if fact.op in (">", "every") else fact.op
            shape = f"{quality}{' vector' * subject.is_vector} {subject} : {subject.rows}"
            others.append(shape) if subject.shape else named.setdefault(quality, []).append(subject.name)
        else:
            others.append(write(fact))
    return (*(f"{quality} {', '.join(names)}" for quality, names in named.items()), *others)
