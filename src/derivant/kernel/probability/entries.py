"""A product over data, as a product over the entries of one plate.

It rests on two facts: finite products exchange, and f(x[z]) is the product over k of f(x[k])**indicator(z == k).
"""

from __future__ import annotations

from collections.abc import Sequence

from derivant.errors import NoClosedFormError
from derivant.notation import Expr, ops, walk
from derivant.notation.build import side_by_side, symbol
from derivant.notation.plates import Plate, opened_product
from derivant.notation.rewrite import at, replace, substitute


class Tied(NoClosedFormError):
    """A factor or a condition involves several entries of a plate at once."""


def whole_of(part: Expr) -> tuple[Expr, tuple[Expr, ...]]:
    """The array of which this is a part, and the indices of that part: S and (k, i, j), of S[k][i, j]."""
    return part.path if isinstance(part, ops.Indexed) else (part, ())


def share_of_entry(part: Expr, whole: Expr, plates: Sequence[Plate], one: Expr) -> Expr:
    """The factor or condition on the entry of `whole` at the plates' indices, which is called `one`.

    The part is the product, or the conjunction, of these over the plates. It must not mention their indices.
    """
    tied = Tied(f"the entries of {whole} are tied together by {part}")
    indices = [index for index, _, _ in plates]
    if part is ops.IsInteger(whole):
        return ops.IsInteger(one)
    kind = ops.Every if isinstance(part, ops.Condition) else ops.Product
    body, around = part, list[Plate]()
    taken = {*part.free, one.name, *(index.name for index in indices)}
    if len(taken) < len(part.free) + 1 + len(indices):
        raise tied
    if (own := _over_the_same_plates(part, whole, plates, one)) is not None:
        return own
    while isinstance(body, kind):
        index = symbol(ops.fresh_name(body.variable.name, taken, *"ijlm"))
        taken.add(index.name)
        around.append((index, body.lower, body.upper))
        body = at(body, index)
    if len(places := _places(body, whole, len(plates))) != 1:
        raise tied
    [place] = places
    inner = {each.variable.name for each in walk(body) if isinstance(each, ops.Binder)}
    if any(not label.free.isdisjoint({*inner, whole.name}) for label in place):
        raise tied
    body = replace(body, _as_one(body, whole, len(plates), one))
    if whole.name in body.free or any(whole.name in end.free for plate in around for end in plate):
        raise tied
    renamed, labels = dict[str, Expr](), dict[Expr, Expr]()
    for label, (index, first, last) in zip(place, plates, strict=True):
        if (label, first, last) in around:
            around.remove((label, first, last))
            renamed[label.name] = index
        else:
            labels[index] = label
    for index, label in labels.items():
        body = body if index.name in inner else selected(body, label, index)
    if labels and kind is ops.Every:
        body = ops.Or(*(ops.Unequal(label, k) for k, label in labels.items()), body)
    elif labels:
        if isinstance(body, ops.Density) and any(one.name in end.free for end in _ends(body)):
            body = body.formula  # data with another label may lie outside this support
        body = ops.Pow(body, side_by_side(*(ops.Indicator(ops.Equal(label, k)) for k, label in labels.items())))
    for plate in reversed(around):
        body = kind(body, *plate)
    return substitute(body, renamed)


def _over_the_same_plates(part: Expr, whole: Expr, plates: Sequence[Plate], one: Expr) -> Expr | None:
    """The share of a product with one factor for each entry. No index is renamed, so its abbreviations stay."""
    body, around = opened_product(part)
    return in_one_entry(body, whole, [index for index, _, _ in plates], one) if around == list(plates) else None


def in_one_entry(body: Expr, whole: Expr, place: Sequence[Expr], one: Expr) -> Expr | None:
    """With `one` for the entry at this place, if it involves no other entry of the array."""
    bound = {whole.name, *(each.variable.name for each in walk(body) if isinstance(each, ops.Binder))}
    if any(part.free & bound for part in (*place, one)) or _places(body, whole, len(place)) != {tuple(place)}:
        return None
    body = replace(body, _as_one(body, whole, len(place), one))
    return None if whole.name in body.free else body


def _ends(density: ops.Density) -> tuple[Expr, Expr]:
    domain = density.law.family.domain(density.at, density.law.parameters)
    return domain.lower, domain.upper


def _outermost_indexed(body: Expr) -> list[ops.Indexed]:
    parts = walk(body, enter=lambda part: not isinstance(part, (ops.Indexed, ops.Let)))
    return [part for part in parts if isinstance(part, ops.Indexed)]


def _as_one(body: Expr, whole: Expr, depth: int, one: Expr) -> dict[Expr, Expr]:
    """For each part of an entry of `whole` that stands in the body, that part of `one`."""
    found = ((part, *whole_of(part)) for part in walk(body, enter=lambda part: not isinstance(part, ops.Let)))
    return {part: ops.indexed(one, *own[depth:]) for part, root, own in found if root is whole and len(own) >= depth}


def _places(body: Expr, whole: Expr, depth: int) -> set[tuple[Expr, ...]]:
    found = map(whole_of, walk(body))
    return {own[:depth] for root, own in found if root is whole and len(own) >= depth}


def selected(body: Expr, label: Expr, index: Expr) -> Expr:
    """With the index in place of the label, wherever that picks a part of an array. The two are taken to be equal."""
    found = ((part, *whole_of(part)) for part in _outermost_indexed(body))
    return replace(
        body,
        {
            part: ops.indexed(root, *(index if k is label else k for k in own))
            for part, root, own in found
            if label in own
        },
    )
