"""A derivation's premises, in words."""

from __future__ import annotations

from typing import NamedTuple

from derivant.notation import ONE, Expr, ops
from derivant.notation.context import Context
from derivant.notation.draws import Draw, draws_of
from derivant.notation.plates import for_all
from derivant.render.page import Prose
from derivant.tactics.moves import listing, prose

_ADJECTIVES: dict[type[ops.Property], str] = {ops.IsDefinite: "positive definite ", ops.IsSymmetric: "symmetric "}
_ADJECTIVES |= {ops.IsRandom: "random ", ops.IsInteger: "integer ", ops.HasFullRank: ""}


class _Kind(NamedTuple):
    one: str
    several: str
    details: Prose


def premises(context: Context, known: Context | None = None, verb: str = "Assume") -> Prose:
    """The declarations that go beyond those `known`, as a sentence or two; empty if there are none."""
    known = known or Context()
    shaped = [name for name in context.named if isinstance(name, ops.Symbol) and name not in known.named]
    said = {*known.facts, *Context().with_dimensions_of(*shaped).facts}
    draws = [draw for draw in draws_of(context.facts) if draw.statement not in said]
    said |= {fact for draw in draws for fact in (draw.statement, ops.IsRandom(draw.whole), *draw.support)}
    said |= {fact for draw in draws for fact in draw.constraints if not isinstance(fact.args[0], ops.Symbol)}
    valid = [fact for draw in draws for fact in draw.constraints if isinstance(fact, ops.Order)]
    bounded = {fact.left for fact in context.facts if isinstance(fact, ops.Greater) and fact not in valid}
    said |= {fact for fact in valid if fact.left in bounded and 1 in fact.signs}
    shaped = [name for name in shaped if all(name is not draw.whole for draw in draws)]
    kinds: dict[_Kind, list[Expr]] = {}
    for name in shaped:
        qualities = [quality for quality in _ADJECTIVES if context.has(quality, name)]
        said |= {quality(name) for quality in qualities}
        kinds.setdefault(_kind(name, qualities), []).append(name)
    facts = [fact for fact in context.facts if fact not in said]
    for quality, noun in ((ops.IsInteger, "integer"), (ops.IsRandom, "random variable")):
        for fact in [fact for fact in facts if isinstance(fact, quality)]:
            kinds.setdefault(_Kind(noun, f"{noun}s", ()), []).append(fact.subject)
            facts.remove(fact)
    clauses = [_clause(names, kind, first=not k) for k, (kind, names) in enumerate(kinds.items())]
    facts = _as_ranges([f for k, f in enumerate(facts) if not (isinstance(f, ops.Order) and f.mirrored() in facts[:k])])
    facts.sort(key=lambda fact: isinstance(fact, ops.Property))
    sentences = [prose("Let {}.", listing(clauses, comma=True))] * bool(clauses)
    sentences += [prose(f"{verb} {{}}.", listing(facts))] * bool(facts)
    sentences += [_laws(draws)] if draws else []
    return prose(" ".join(["{}"] * len(sentences)), *sentences)


def _as_ranges(facts: list[Expr]) -> list[Expr]:
    """With a lower and an upper bound that follow each other as one statement, as in 0 < p < 1."""
    joined = facts[:1]
    for fact in facts[1:]:
        (first, plates), (second, own) = (
            f.opened() if isinstance(f, ops.Every) else (f, []) for f in (joined[-1], fact)
        )
        low, high = (f.mirrored() if isinstance(f, ops.Greater | ops.AtLeast) else f for f in (first, second))
        is_range = isinstance(low, ops.Order) and isinstance(high, ops.Order) and low.right is high.left
        if is_range and list(plates) == list(own) and high.args[0].free:
            joined[-1] = for_all(ops.And(low, high), plates)
        else:
            joined.append(fact)
    return joined


def _laws(draws: list[Draw]) -> Prose:
    parents = [[other.whole for other in draws if other.name in draw.mentions] for draw in draws]
    lines = [for_all(ops.Follows(d.element, d.law, *given), d.plates) for d, given in zip(draws, parents, strict=True)]
    is_several = not any(parents) and (len(draws) > 1 or bool(draws[0].plates))
    return prose("Let {}" + ", independently" * is_several + ".", listing(lines))


def _kind(name: Expr, qualities: list[type[ops.Property]]) -> _Kind:
    adjectives = "".join(_ADJECTIVES[quality] for quality in qualities)
    if name.plates:
        count = prose("\xa0×\xa0".join(["{}"] * len(name.plates)), *name.plates)
        return _Kind("list", "lists", prose(" of {} matrices ({}\xa0×\xa0{})", count, name.rows, name.cols))
    if name.is_vector or name.rows is ONE:
        noun = adjectives + ("vector" if name.is_vector else "row")
        return _Kind(noun, f"{noun}s", prose(" of length {}", name.rows if name.is_vector else name.cols))
    rank = " of full rank" * (ops.HasFullRank in qualities)
    return _Kind(f"{adjectives}matrix", f"{adjectives}matrices", prose(" ({}\xa0×\xa0{})" + rank, name.rows, name.cols))


def _clause(names: list[Expr], kind: _Kind, first: bool) -> Prose:
    noun = kind.several if names[1:] else f"{'an' if kind.one[0] in 'aeiou' else 'a'} {kind.one}"
    return prose(f"{{}} {'be ' * first}{noun}{{}}", listing(names), kind.details)
