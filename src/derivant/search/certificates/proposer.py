"""The search, as the kernel calls on it."""

from __future__ import annotations

from contextvars import ContextVar
from functools import lru_cache

from derivant.kernel.certificates import (
    Answer,
    Certificate,
    Cut,
    FindCut,
    FindInverse,
    FindOverlaps,
    FindPrimitive,
    FindUpdate,
    Known,
    OfBody,
    Question,
    Range,
    Situation,
)
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import Unproved
from derivant.notation import Expr, abbreviations, ops
from derivant.notation.context import Context
from derivant.search.certificates import completion, definite, primitives, series, shaped
from derivant.search.certificates.anatomy import Variable

_UNDER_WAY = ContextVar[tuple[object, ...]]("the problems being searched", default=())


class _Search:
    """The kernel calls `answer`. The other methods are for a tactic, with a workspace of its own."""

    cut, mirror = staticmethod(definite.cut), staticmethod(definite.mirror)

    def answer(self, question: Question) -> object:
        if not isinstance(question, OfBody):
            return _answer(question)
        # The search tries the kernel's rules, which ask in turn. An exchange of integrals may lead back to its start.
        if (problem := (type(question), question.body, question.over)) in _UNDER_WAY.get():
            return Answer(None)
        token = _UNDER_WAY.set((*_UNDER_WAY.get(), problem))
        try:
            return _answer(question)
        finally:
            _UNDER_WAY.reset(token)

    def evaluate(self, normaliser: Normaliser, body: Expr, over: Range) -> Certificate | None:
        if over.variable.shape:
            return shaped.certificate(normaliser, body, over)
        return (series.certificate if over.discrete else definite.certificate)(normaliser, body, over)

    def primitive(self, normaliser: Normaliser, body: Expr, over: Range) -> Expr | None:
        x, form = Variable(normaliser, over.variable), normaliser.scalar(body)
        found = primitives.primitive(x, form) or definite.last_resort(x, form)
        return None if found is None else found.tree()


SEARCH = _Search()


@lru_cache(maxsize=2048)
def _answer(question: Question) -> object:
    """One derivation asks for the same integral at several of its steps."""
    try:
        match question:
            case OfBody():
                return _of_body(question)
            case FindOverlaps():
                return tuple(completion.overlaps(question))
            case FindInverse(situation, terms) if completion.has_outer_product(terms):
                normaliser = _workspace_in(situation)
                return completion.inverse(normaliser, completion.summed(normaliser, terms))
            case FindUpdate(situation) if completion.may_be_an_update(question):
                return completion.determinant(_workspace_in(situation), question)
    except Unproved as failure:
        return Answer(None, str(failure), failure.needs) if isinstance(question, OfBody) else None
    return None


def _of_body(question: OfBody) -> Answer:
    normaliser, body, over = _workspace_in(question.situation), question.body, question.over
    found: Certificate | None
    try:
        if isinstance(question, FindCut):
            found = None if (point := SEARCH.cut(normaliser, body, over)) is None else Cut(point)
        elif isinstance(question, FindPrimitive):
            found = None if (primitive := SEARCH.primitive(normaliser, body, over)) is None else Known((), primitive)
        else:
            found = SEARCH.evaluate(normaliser, body, over)
    except Unproved as failure:
        return Answer(None, str(failure), failure.needs, tuple(normaliser.unsettled))
    return Answer(found, unsettled=tuple(normaliser.unsettled))


def _workspace_in(situation: Situation) -> Normaliser:
    normaliser = workspace(Context((), situation.facts), situation.folded)
    for proviso in situation.provisos:
        if not (isinstance(proviso, ops.Unequal) and isinstance(proviso.left, ops.Det)):  # that only permits an inverse
            normaliser.assume(proviso)
        normaliser.provisos.added[proviso] = None
    for over in situation.ranges:
        normaliser.ranges.enter(over)
    normaliser.provisos.tentative = not situation.may_add_provisos
    return normaliser


def workspace(context: Context, folded: frozenset[Expr] = frozenset()) -> Normaliser:
    """A normaliser for a tactic to compute with. Nothing that it finds counts as proved."""
    return Normaliser(context, SEARCH, folded)


def keeping_names(expr: Expr, context: Context, *variables: Expr) -> Normaliser:
    """A workspace that has met the formula, and treats as symbols its abbreviations that are free of the variables."""
    fixed = (name for name in abbreviations(expr) if not any(variable.name in name.free for variable in variables))
    normaliser = workspace(context, frozenset(name for name in fixed if not name.has(ops.Block)))
    normaliser.matrix(expr)
    return normaliser
