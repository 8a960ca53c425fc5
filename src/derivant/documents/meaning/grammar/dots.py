"""Sums and products with dots, such as x_1 + ... + x_n."""

from __future__ import annotations

from derivant.documents.meaning.members import as_member
from derivant.documents.meaning.reading import Reading, unknown
from derivant.errors import NotationError
from derivant.notation import Expr, ops
from derivant.notation.build import symbol

DOTS = unknown("\\ldots")


def without_dots(parts: list[Expr], kind: type[ops.Termwise], reading: Reading) -> list[Expr]:
    """The parts on both sides of the dots must differ in one index alone, and those before must count up to them."""
    while DOTS in parts:
        k = parts.index(DOTS)
        index = symbol(ops.fresh_name("i", frozenset(reading.bound).union(*(part.free for part in parts)), "j", "l"))
        found = _pattern(parts[k - 1], parts[k + 1], index) if 0 < k < len(parts) - 1 else None
        if found is None or not all(map(_is_limit, found[1:])) or (found[0] is index and found[1].free):
            raise NotationError("cannot tell what the `\\ldots` stand for")
        (body, first, last), start = found, k - 1
        step = -1 if first.free and not last.free else 1
        while start and (earlier := _pattern(parts[start - 1], parts[k + 1], index)) and earlier[0] is body:
            if earlier[1] is not first - step:
                raise NotationError("cannot tell the step between the terms before the `\\ldots`")
            start, first = start - 1, earlier[1]
        lower, upper = (first, last)[::step]
        reading.counts(symbol(name) for name in sorted(lower.free | upper.free))
        reading.facts += [ops.AtLeast(upper, lower)] * bool(upper.free)
        parts = [*parts[:start], kind(body, index, lower, upper), *parts[k + 2 :]]
    return parts


def _is_limit(end: Expr) -> bool:
    """Such as 1, n or n - 1."""
    first, *rest = ops.terms_of(end)
    return isinstance(first, (ops.Number, ops.Symbol)) and not first.shape and not any(part.free for part in rest)


def _pattern(first: Expr, last: Expr, index: Expr) -> tuple[Expr, Expr, Expr] | None:
    """The formula in the index that gives both, with the two values of the index."""
    ends: set[tuple[Expr, Expr]] = set()

    def common(a: Expr, b: Expr) -> Expr:
        if a is b:
            return a
        if (one := as_member(a)) and (other := as_member(b)) and not a.shape:
            a, b = one, other
        if (type(a), a.data, len(a.args)) == (type(b), b.data, len(b.args)) and a.args and not _is_limit(b):
            return a.with_args([common(*pair) for pair in zip(a.args, b.args, strict=True)])
        ends.add((a, b))
        return a if a.shape or b.shape else index

    body = common(first, last)
    return (body, *ends.pop()) if len(ends) == 1 and index.name in body.free else None
