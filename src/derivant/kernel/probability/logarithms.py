"""Equations between log densities, exact or up to a constant, and the product rule on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from derivant.kernel.outcome import Unproved
from derivant.kernel.rules.premises import Prover
from derivant.kernel.seal import inferred
from derivant.kernel.theorem import Theorem
from derivant.notation import ZERO, Expr, build, ops, rewrite, symbols, walk
from derivant.notation.context import Context
from derivant.notation.draws import ancestors, draws_of
from derivant.notation.plates import Plate


def over(plates: Sequence[Plate], body: Expr) -> Expr:
    for plate in reversed(plates):
        body = ops.Sum(body, *plate)
    return body


def array_of(part: Expr) -> Expr:
    return part.path[0] if isinstance(part, ops.Indexed) else part


def indices_of(part: Expr) -> tuple[Expr, ...]:
    return part.path[1] if isinstance(part, ops.Indexed) else ()


def equal(left: Expr, right: Expr, prover: Prover, given: frozenset[Expr] | None = None) -> Theorem:
    """`given` is a hint: the abbreviations that the proof need not look into."""
    claim = ops.Equal(left, right)
    closer, (held, names) = prover.within(near(claim, prover.context)), _with_inverted_sums_named(claim)
    for each, form, hint in dict.fromkeys(
        [(closer, held, given if given is None else given | names), (prover, claim, given)]
    ):
        if theorem := each(form, hint):
            return inferred(claim, [theorem])
    raise Unproved(f"{left} was not shown to equal {right}")


def _with_inverted_sums_named(claim: Expr) -> tuple[Expr, frozenset[Expr]]:
    """The same claim, with abbreviations that keep the proof from working out the inverse of a sum of matrices."""
    bound = {part.variable.name for part in walk(claim) if isinstance(part, ops.Binder)} - claim.free
    sums = {part.matrix for part in walk(claim) if isinstance(part, ops.Inverse) and isinstance(part.matrix, ops.Add)}
    names: dict[Expr, Expr] = {
        part: build.let(f"sum {k}", part) for k, part in enumerate(sorted(sums, key=str)) if bound.isdisjoint(part.free)
    }
    return rewrite.transform(claim, lambda part: names.get(part, part)), frozenset(names.values())


def near(claim: Expr, context: Context) -> Context:
    """Without the facts on other arrays. Their shared sizes link them to every claim, and they are slow to take in."""
    names = ancestors(claim.free, draws_of(context.facts))
    facts = (
        fact
        for fact in context.facts
        if all(x.name in names for x in symbols(fact) if x.args or context.has(ops.IsRandom, x))
    )
    return Context(context.named, tuple(facts))


def regrouped(defined: Sequence[Expr], others: Sequence[Expr], prover: Prover) -> Theorem:
    """What makes two sums equal, if the first is known to be defined: an equation between the terms that differ."""
    ours, theirs = (Counter(term for part in side for term in ops.terms_of(part)) for side in (defined, others))
    return equal(
        ops.Add(ZERO, ZERO, *(ours - theirs).elements()), ops.Add(ZERO, ZERO, *(theirs - ours).elements()), prover
    )


def equated(theorem: Theorem) -> tuple[Expr, Expr]:
    if not isinstance(claim := theorem.statement, ops.Equal):
        raise Unproved(f"{claim} is no equation")
    return claim.left, claim.right


def in_expectation(equation: Theorem, value: Expr, prover: Prover) -> Theorem:
    """E[f] == value, from f == g and E[g] == value."""
    left, right = equated(equation)
    premises = [equation, equal(ops.Expectation(right), value, prover)]
    # An equation without moments holds point by point, and so for a random variable that has cancelled from it.
    cancelled = frozenset[str]() if left.has(ops.Moment) else left.free - right.free
    random = [ops.IsRandom(x) for x in prover.context.having(ops.IsRandom) if x.name in cancelled]
    return inferred(ops.Equal(ops.Expectation(left), value), premises, assuming=random)


def up_to_constant(
    left: Expr,
    right: Expr,
    constant: Expr,
    varying: Sequence[Expr],
    prover: Prover,
    given: frozenset[Expr] | None = None,
) -> Theorem:
    """From left == right + constant."""
    if any(not isinstance(array_of(x), ops.Symbol) or array_of(x).name in constant.free for x in varying):
        raise Unproved(f"{constant} is not free of {ops.listed(varying)}")
    return inferred(ops.UpToConstant(left, right, *varying), [equal(left, ops.Add(right, constant), prover, given)])


def joined(first: Theorem, *others: Theorem) -> Theorem:
    """The two ends of a chain of lines that differ by constants."""
    label, line, varying = sides(first)
    for theorem in others:
        left, right, own = sides(theorem)
        if left is not line or not set(varying) <= set(own):
            raise Unproved(f"{theorem.statement} does not go on from {line}")
        line = right
    return inferred(ops.UpToConstant(label, line, *varying), [first, *others])


def sides(theorem: Theorem) -> tuple[Expr, Expr, tuple[Expr, ...]]:
    if not isinstance(claim := theorem.statement, ops.UpToConstant):
        raise Unproved(f"{claim} is no equation up to a constant")
    return claim.left, claim.right, claim.varying


def logarithm_of(theorem: Theorem) -> tuple[ops.Apply, Expr]:
    """The label whose logarithm it gives, up to a constant in that label's subjects; and the right side."""
    match sides(theorem):
        case ops.Log(ops.Apply() as label), right, varying if set(label.subjects) <= set(varying):
            return label, right
    raise Unproved(f"{theorem.statement} does not give the logarithm of a density")


def given_the_rest(theorem: Theorem) -> Theorem:
    """From the log density of several variables, that of the first given the others."""
    label, right = logarithm_of(theorem)
    first, *others = label.subjects
    return inferred(
        ops.UpToConstant(ops.Log(build.probability([first], [*others, *label.given], label.function)), right, first),
        [theorem],
    )


def of_the_rest(theorem: Theorem, conditional: Theorem, point: Expr) -> Theorem:
    """q(b) = q(a, b)/q(a | b) wherever a lies in the support, so also at this point."""
    label, right = logarithm_of(theorem)
    first, *others = label.subjects
    match conditional.statement:
        case ops.Equal(left, ops.Density(x, _) as density) if (
            x is first and ops.Log(left) is sides(given_the_rest(theorem))[0]
        ):
            bound = {
                part.variable.name
                for part in walk(right)
                if isinstance(part, ops.Binder) and array_of(x).name in part.free
            }
            there = rewrite.replace(ops.Add(right, ops.Neg(ops.Log(density))), {x: point})
            if bound.isdisjoint(point.free | x.free) and array_of(x).name not in there.free and point.shape == x.shape:
                rest = ops.Log(build.probability(others, label.given, label.function))
                return inferred(ops.UpToConstant(rest, there, *others), [theorem, conditional], "the product rule")
    raise Unproved(f"{conditional.statement} does not take {first} out of {label}")
