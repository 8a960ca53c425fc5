"""The text of what is said of random variables: a label such as p(y | x), or y | x ~ Normal(x, var=1)."""

from __future__ import annotations

import re

from derivant.derivation.inputs import understand
from derivant.errors import NotationError
from derivant.notation import Expr, ops
from derivant.notation.build import probability
from derivant.notation.context import Context

_LABEL = re.compile(r"\s*p\(([\w\s,]+)(?:\|([\w\s,]+))?\)\s*")
_DRAW = re.compile(r"([^|~]+)(?:\|([^|~]+))?~(.+)")


def _listed(text: str | None, context: Context) -> list[Expr]:
    return list(understand(text.split(","), context).exprs) if text else []


def read_label(text: str, context: Context) -> Expr:
    if not (found := _LABEL.fullmatch(text)):
        raise NotationError(f"a label is written as p(y) or p(a, b | y) is, and `{text}` is not")
    return probability(_listed(found[1], context), _listed(found[2], context))


def read_mention(text: str, context: Context) -> Expr:
    """What may stand between backticks: a formula, or a draw."""
    if not (found := _DRAW.fullmatch(text)):
        return understand([text], context).exprs[0]
    subject, law = understand([found[1], found[3]], context).exprs
    if not isinstance(law, ops.Law):
        raise NotationError(f"{law} is not a distribution")
    return ops.Follows(subject, law, *_listed(found[2], context))
