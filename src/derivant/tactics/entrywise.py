"""Vectors that a normal form gives by their entries, written again with whole vectors, hadamard and functions."""

from __future__ import annotations

from derivant.notation import Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import at, replace
from derivant.tactics.presenting import simplify


def without_entries(expr: Expr) -> Expr:
    """Vector(s[k]*(1 - s[k])*y[k]/s[k], ...) is hadamard(ones - s, y). What has no such form is left as it is."""
    if not expr.has(ops.Vector) or isinstance(expr, ops.Let):
        return expr
    if isinstance(expr, (ops.Vector, ops.Add)) and expr.is_vector:
        k = build.symbol(ops.fresh_name("the index", expr.free))
        entry = _entry(expr, k)
        entries = [part for part in walk(entry) if isinstance(part, ops.Entry) and part.indices == (k,)]
        held: dict[Expr, Expr] = {part: build.symbol(f"entry {place}") for place, part in enumerate(entries)}
        tidy = replace(simplify(replace(entry, held), Context()), {name: part for part, name in held.items()})
        if (whole := _whole(tidy, k, expr.rows)) is not None and not whole.has(ops.Vector):
            return whole
    return expr.with_args([without_entries(arg) for arg in expr.args])


def _entry(vector: Expr, k: Expr) -> Expr:
    """Down to the entries of those vectors that are not themselves made entry by entry."""
    match vector:
        case ops.Add() | ops.Neg():
            return vector.with_args([_entry(arg, k) for arg in vector.args])
        case ops.Hadamard(left, right):
            return _entry(left, k) * _entry(right, k)
        case ops.Ones():
            return build.number(1)
        case ops.Vector():
            body = at(vector, k)
            entries = (part for part in walk(body) if isinstance(part, ops.Entry) and part.indices == (k,))
            return replace(body, {part: _entry(part.whole, k) for part in entries if part.whole.is_vector})
    return ops.Entry(vector, k)


def _whole(entry: Expr, k: Expr, size: Expr) -> Expr | None:
    if k.name not in entry.free:
        return entry * ops.Ones(size)
    if isinstance(entry, ops.Entry):
        is_plain = entry.indices == (k,) and k.name not in entry.whole.free
        return (entry.whole if entry.whole.is_vector else entry.whole.T) if is_plain else None
    if entry.has(ops.Binder) or any(arg.shape for arg in entry.args):
        return None
    moving = [arg for arg in entry.args if k.name in arg.free or isinstance(entry, ops.Add)]
    parts = [part for arg in moving if (part := _whole(arg, k, size)) is not None]
    match entry:
        case _ if len(parts) < len(moving):
            return None
        case ops.Add() | ops.Neg():
            return entry.with_args(parts)
        case ops.Mul(factors):
            return build.times(*(factor for factor in factors if factor not in moving), ops.Hadamard(*parts))
        case ops.Div(top, bottom) if moving == [top]:
            return parts[0] / bottom
        case ops.Pow(_, ops.Number(2)):
            return ops.Hadamard(parts[0], parts[0])
        case ops.Exp() | ops.Log() | ops.Sigmoid():
            return ops.Entrywise(*parts, data=type(entry))
    return None
