"""Standard inequalities, stated at the subformulas of a claim for the sign search to build on."""

from __future__ import annotations

from collections.abc import Iterator

from derivant.notation import TWO, Expr, ops, symbols, walk

MAX_LEMMAS = 12


def lemmas(claim: Expr) -> Iterator[tuple[str, Expr]]:
    """Each is an axiom's name and an instance, which holds wherever the claim is defined."""
    for part in walk(claim, enter=lambda part: not isinstance(part, ops.Binder)):
        if isinstance(part, ops.Exp):
            yield "the tangent-line bounds", ops.AtLeast(part, 1 + part.argument)
        elif isinstance(part, ops.Log):
            yield "the tangent-line bounds", ops.AtMost(part, part.argument - 1)
            yield "the tangent-line bounds", ops.AtLeast(part, 1 - ops.Div(1, part.argument))
    vectors = [name for name in symbols(claim) if name.is_vector]
    vectors += dict.fromkeys(ops.Ones(vector.rows) for vector in vectors)
    for k, v in enumerate(vectors):
        for u in (u for u in vectors[:k] if u.shape == v.shape):
            yield "the Cauchy-Schwarz inequality", ops.AtMost((u.T * v) ** 2, (u.T * u) * (v.T * v))
    # A second moment is known to be finite only if the claim has one.
    written = {part.subject for part in walk(claim) if isinstance(part, ops.Variance) and part.shape is None}
    written |= {
        part.subject.base
        for part in walk(claim)
        if isinstance(part, ops.Expectation) and isinstance(part.subject, ops.Pow) and part.subject.exponent is TWO
    }
    variables = [part for part in walk(claim) if part in written and part.shape is None and part.free <= claim.free]
    for k, y in enumerate(variables):
        yield "the Cauchy-Schwarz inequality", ops.AtLeast(ops.Expectation(y**2), ops.Expectation(y) ** 2)
        for x in variables[:k]:
            yield (
                "the Cauchy-Schwarz inequality",
                ops.AtMost(ops.Covariance(x, y) ** 2, ops.Variance(x) * ops.Variance(y)),
            )
