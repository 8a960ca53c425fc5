"""The search, as the kernel calls on it."""

from __future__ import annotations

from derivant.kernel.certificates import Certificate, Range
from derivant.kernel.normaliser import Normaliser
from derivant.notation import Expr, abbreviations, ops
from derivant.notation.context import Context
from derivant.search.certificates import completion, definite, primitives, series
from derivant.search.certificates.anatomy import Variable


class _Search:
    complete = staticmethod(completion.complete)
    inverse = staticmethod(completion.inverse)
    determinant = staticmethod(completion.determinant)
    cut = staticmethod(definite.cut)

    def evaluate(self, normaliser: Normaliser, body: Expr, over: Range) -> Certificate | None:
        if over.variable.shape:
            return definite.over_vectors(normaliser, body, over)
        return (series.certificate if over.discrete else definite.certificate)(normaliser, body, over)

    def primitive(self, normaliser: Normaliser, body: Expr, over: Range) -> Expr | None:
        found = primitives.primitive(Variable(normaliser, over.variable), normaliser.scalar(body))
        return None if found is None else found.tree()


SEARCH = _Search()


def workspace(context: Context, folded: frozenset[Expr] = frozenset()) -> Normaliser:
    """A normaliser for a tactic to compute with. Nothing that it finds counts as proved."""
    return Normaliser(context, SEARCH, folded)


def keeping_names(expr: Expr, context: Context, *variables: Expr) -> Normaliser:
    """A workspace that has met the formula, and treats as symbols its abbreviations that are free of the variables."""
    fixed = (name for name in abbreviations(expr) if not any(variable.name in name.free for variable in variables))
    normaliser = workspace(context, frozenset(name for name in fixed if not name.has(ops.Block)))
    normaliser.matrix(expr)
    return normaliser
