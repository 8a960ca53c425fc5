"""Standard inequalities, stated at the subformulas of a claim for the sign search to build on."""

from __future__ import annotations

from collections.abc import Iterator

from derivant.notation.build import make
from derivant.notation.tree import BINDERS, TWO, Expr, symbols, walk

MAX_LEMMAS = 12


def lemmas(claim: Expr) -> Iterator[tuple[str, Expr]]:
    """Each is an axiom's name and an instance, which holds wherever the claim is defined."""
    for part in walk(claim, enter=lambda part: part.op not in BINDERS):
        if part.op == "exp":
            yield "the tangent-line bounds", make(">=", part, 1 + part.args[0])
        elif part.op == "log":
            yield "the tangent-line bounds", make("<=", part, part.args[0] - 1)
            yield "the tangent-line bounds", make(">=", part, 1 - make("div", 1, part.args[0]))
    vectors = [name for name in symbols(claim) if name.is_vector]
    vectors += dict.fromkeys(make("ones", vector.rows) for vector in vectors)
    for k, v in enumerate(vectors):
        for u in (u for u in vectors[:k] if u.shape == v.shape):
            yield "the Cauchy-Schwarz inequality", make("<=", (u.T * v) ** 2, (u.T * u) * (v.T * v))
    # A second moment is known to be finite only if the claim has one.
    written = {part.args[0] for part in walk(claim) if part.op == "Var" and part.shape is None}
    written |= {
        part.args[0].args[0]
        for part in walk(claim)
        if part.op == "E" and part.args[0].op == "pow" and part.args[0].args[1] is TWO
    }
    variables = [part for part in walk(claim) if part in written and part.shape is None and part.free <= claim.free]
    for k, y in enumerate(variables):
        yield "the Cauchy-Schwarz inequality", make(">=", make("E", y**2), make("E", y) ** 2)
        for x in variables[:k]:
            yield "the Cauchy-Schwarz inequality", make("<=", make("Cov", x, y) ** 2, make("Var", x) * make("Var", y))
