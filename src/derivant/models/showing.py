"""`show x ~ law`: an answer in the author's own form, which is proved to be the one that was derived."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from derivant.derivation.authors import at_line
from derivant.derivation.derivation import Derivation
from derivant.distributions.families import FAMILIES
from derivant.errors import NotationError, NotDerivedError
from derivant.kernel.probability.network import Network
from derivant.kernel.rules import chains
from derivant.kernel.theorem import Theorem
from derivant.notation import Expr, abbreviations, ops, walk
from derivant.notation.build import inverse, symbol
from derivant.notation.context import Context
from derivant.notation.plates import opened_product, read_indexed_name, read_plates
from derivant.notation.reader import Reader
from derivant.notation.rewrite import by_definition, substitute, unfold
from derivant.proving.decide import decide, prove_only
from derivant.tactics.woodbury import in_gain_form


@dataclass(frozen=True)
class Shown:
    line: int
    subject: str
    given: tuple[str, ...]  # beyond the data
    law: ops.Law


def read_shown(number: int, line: str, network: Network, declared: Context, observed: list[str]) -> Shown:
    reader = Reader(line, declared, FAMILIES)
    reader.expect("show")
    subject, indices = read_indexed_name(reader)
    names = [subject]
    while reader.accept("," if names[1:] else "|"):
        names.append(read_indexed_name(reader)[0])
    reader.expect("~")
    place, law = reader.peek(), reader.expression()
    read_plates(reader)  # they only repeat the model's
    reader.finish()
    if not isinstance(law, ops.Law):
        reader.fail(f"expected a distribution ({', '.join(FAMILIES)})", place)
    if unknown := [name for name in names if name not in network.variables]:
        raise NotationError(f"{unknown[0]} is not a variable of the model")
    if names[0] in (*observed, *names[1:]):
        raise NotationError(f"{names[0]} is known, so it has no law to show")
    variable = network.variables[subject]
    if indices and len(indices) != len(variable.plates):
        raise NotationError(f"the model draws {variable.element}, so a law is shown for that")
    own = {index.name: plate[0] for index, plate in zip(indices, variable.plates, strict=False)}
    parameters = [substitute(parameter, own) for parameter in law.parameters]
    law = law.family.law_of(variable.element if indices else variable.symbol, parameters)
    return Shown(number, names[0], tuple(name for name in names[1:] if name not in observed), law)


def in_authors_names(value: Expr, lets: Sequence[ops.Let], page: Derivation) -> Expr | None:
    """How to write a value, if a `let` equals it or its inverse. No second name is then made for it.

    It stands as it is where the `let` would hide a matrix identity, or a sign that later steps need.
    """
    is_square, context = value.rows is value.cols, page.context
    arrays = (name for name in lets if isinstance(name.definition, ops.Vector))
    parts = (ops.indexed(name, symbol(k)) for name in arrays for k in value.free - name.free if k not in context.names)
    for name in (name for name in (*lets, *parts) if name.shape == value.shape and value.free <= name.free):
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
    with at_line(shown.line):
        return restated(page, density, shown.law)


def restated(page: Derivation, density: Theorem, law: ops.Law) -> Theorem:
    """From `p(x | y) == density`, the same with this law. Each parameter that differs is a step on the page."""
    label, whole = density.statement.args
    (derived, plates), context = opened_product(whole), page.context
    if not isinstance(derived, ops.Density) or derived.law.family is not law.family:
        raise NotDerivedError(f"{label} was derived as {whole}, and not as a {law.family.title} density", page)
    page.context = context.assuming(*(fact for index, *span in plates for fact in ops.Integers(*span).facts(index)))
    equations = []
    for name, old, new in zip(law.family.parameters, derived.law.parameters, law.parameters, strict=True):
        steps = [] if _opened(old) is _opened(new) else _rearrange(page, old, _opened(new), _PARAMETERS.get(name, name))
        equations.append(chains.chained([*steps, _equal(page, _opened(new) if steps else old, new)]))
    page.context = Context(page.context.named, context.facts)
    if not plates:
        return chains.with_parameters(density, equations)
    other: Expr = ops.Density(derived.at, law)
    for plate in reversed(plates):
        other = ops.Product(other, *plate)
    return chains.chained([density, _equal(page, whole, other)])


def _equal(page: Derivation, left: Expr, right: Expr) -> Theorem:
    if (verdict := decide(ops.Equal(left, right), page.context)).theorem is None:
        raise NotDerivedError(f"that {left} equals {right} is {verdict}", page)
    return verdict.theorem


def _rearrange(page: Derivation, old: Expr, new: Expr, parameter: str) -> list[Theorem]:
    """By way of the gain form, if that takes away an inverse that the new form has not."""
    page.start(old)
    left_behind = _inverses(old) - _inverses(new)
    if left_behind - _inverses(gain := in_gain_form(_opened(old), page.names)):
        page.step(gain, f"by Woodbury's identity, the {parameter} is").require_proof()
    page.step(new, f"rearrange the {parameter}" if page.line is old else "multiply out").require_proof()
    return list(filter(None, [page.last_theorem]))


def _inverses(expr: Expr) -> set[Expr]:
    return {part for part in walk(unfold(expr)) if isinstance(part, ops.Inverse) and isinstance(part.matrix, ops.Add)}


_PARAMETERS = {"var": "variance", "cov": "covariance", "dof": "degrees of freedom"}


def _opened(parameter: Expr) -> Expr:
    if isinstance(parameter, ops.Indexed) and isinstance(parameter.path[0], ops.Let):
        return by_definition(parameter) or parameter
    return parameter.definition if isinstance(parameter, ops.Let) else parameter
