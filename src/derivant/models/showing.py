"""`show x ~ law`: an answer in the author's own form, which is proved to be the one that was derived."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from derivant.derivation.derivation import Derivation
from derivant.distributions.families import FAMILIES
from derivant.errors import NotationError, NotDerivedError, RefutedError
from derivant.kernel.probability.network import Network
from derivant.kernel.rules import chains
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, abbreviations, ops, walk
from derivant.notation.build import inverse
from derivant.notation.context import Context
from derivant.notation.reader import NAME, Reader
from derivant.notation.rewrite import unfold
from derivant.proving.decide import decide, prove_only
from derivant.tactics.woodbury import in_gain_form

SHOW = re.compile(rf"\s*show\s+{NAME}.*~")


@dataclass(frozen=True)
class Shown:
    line: int
    subject: str
    given: tuple[str, ...]  # beyond the data
    law: ops.Law


def read_shown(number: int, line: str, network: Network, declared: Context, observed: list[str]) -> Shown:
    reader = Reader(line, declared, FAMILIES)
    reader.expect("show")
    names = [reader.name()]
    while reader.accept("," if names[1:] else "|"):
        names.append(reader.name())
    reader.expect("~")
    place, law = reader.peek(), reader.expression()
    reader.finish()
    if not isinstance(law, ops.Law):
        reader.fail(f"expected a distribution ({', '.join(FAMILIES)})", place)
    if unknown := [name for name in names if name not in network.variables]:
        raise NotationError(f"{unknown[0]} is not a variable of the model")
    if names[0] in (*observed, *names[1:]):
        raise NotationError(f"{names[0]} is known, so it has no law to show")
    law = law.family.law_of(network.variables[names[0]].symbol, law.parameters)
    return Shown(number, names[0], tuple(name for name in names[1:] if name not in observed), law)


def in_authors_names(value: Expr, lets: Sequence[ops.Let], context: Context) -> Expr | None:
    """How to write a value, if a `let` equals it or its inverse. No second name is then made for it.

    It stands as it is where the `let` would hide a matrix identity, or a sign that later steps need.
    """
    is_square = value.rows is value.cols
    for name in (name for name in lets if (name.shape, name.free) == (value.shape, value.free)):
        for own in (name, inverse(name)) if is_square else (name,):
            if prove_only(ops.Equal(value, own), context):
                ours = (each for each in abbreviations(value) if each not in lets)
                hides = any(each.has(ops.Inverse) for each in ours)
                hides |= is_square and _is_positive(value, context) and not _is_positive(own, context)
                return own if not hides else value if own is name else None
    return None


def _is_positive(value: Expr, context: Context) -> bool:
    verdict = prove_only(ops.IsDefinite(value) if value.shape else ops.Greater(value, 0), context)
    return verdict is not None and not verdict.provisos


def as_shown(page: Derivation, density: Theorem, shown: Shown) -> Theorem:
    try:
        return restated(page, density, shown.law)
    except (NotDerivedError, RefutedError) as error:
        error.args = (f"line {shown.line}: {error}",)
        raise


def restated(page: Derivation, density: Theorem, law: ops.Law) -> Theorem:
    """From `p(x | y) == density`, the same with this law. Each parameter that differs is a step on the page."""
    label, derived = density.statement.args
    if not isinstance(derived, ops.Density) or derived.law.family is not law.family:
        raise NotDerivedError(f"{label} was derived as {derived}, and not as a {law.family.title} density", page)
    for name, old, new in zip(law.family.parameters, derived.law.parameters, law.parameters, strict=True):
        if _opened(old) is not _opened(new):
            _rearrange(page, old, _opened(new), _PARAMETERS.get(name, name))
    verdict = decide(ops.Equal(derived, ops.Density(derived.at, law)), page.context)
    if verdict.theorem is None:
        raise NotDerivedError(f"that this law has the density {derived} is {verdict}", page)
    return chains.chained([density, verdict.theorem])


def _rearrange(page: Derivation, old: Expr, new: Expr, parameter: str) -> None:
    """By way of the gain form, if that takes away an inverse that the new form has not."""
    page.start(old)
    left_behind = _inverses(old) - _inverses(new)
    if left_behind - _inverses(gain := in_gain_form(_opened(old), page.names)):
        page.step(gain, f"by Woodbury's identity, the {parameter} is").require_proof()
    page.step(new, f"rearrange the {parameter}" if page.line is old else "multiply out").require_proof()


def _inverses(expr: Expr) -> set[Expr]:
    return {part for part in walk(unfold(expr)) if isinstance(part, ops.Inverse) and isinstance(part.matrix, ops.Add)}


_PARAMETERS = {"var": "variance", "cov": "covariance", "dof": "degrees of freedom"}


def _opened(parameter: Expr) -> Expr:
    return parameter.definition if isinstance(parameter, ops.Let) else parameter
