"""Substitution that never captures a bound variable, and the unfolding of names."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from itertools import count

from derivant.notation import build
from derivant.notation.shapes import node
from derivant.notation.tree import BINDERS, ZERO, Expr, walk


def fresh_name(preferred: str, taken: Collection[str], *others: str) -> str:
    """The first of these names that is not taken; failing that, the preferred one with a number."""
    for name in (preferred, *others):
        if name not in taken:
            return name
    joint = "" if "_" in preferred else "_"
    return next(name for k in count(1) if (name := f"{preferred}{joint}{k}") not in taken)


def substitute(expr: Expr, values: Mapping[str, Expr], tidy: bool = False) -> Expr:
    """Replace free symbols by name, all at once. An abbreviation whose definition changes loses its name.

    With `tidy` the result goes through `build`, which drops 0*x even where x is undefined: it is for tactics.
    """
    done: dict[Expr, Expr] = {}

    def visit(part: Expr) -> Expr:
        if part.free.isdisjoint(values):
            return part
        if part not in done:
            done[part] = replaced(part)
        return done[part]

    def replaced(part: Expr) -> Expr:
        if part.op == "symbol" and part.name in values:
            return values[part.name]
        if part.op == "let":
            return visit(part.args[0])
        if part.op in BINDERS:
            body, variable, lower, upper = part.args
            inner = {name: value for name, value in values.items() if name in body.free and name != variable.name}
            incoming = frozenset[str]().union(*(value.free for value in inner.values()))
            name = fresh_name(variable.name, incoming | (body.free - {variable.name}))
            renamed = node("symbol", *map(visit, variable.args), data=name)
            body = substitute(body, inner | {variable.name: renamed}, tidy)
            return node(part.op, body, renamed, visit(lower), visit(upper))
        if part.op == "diff":
            return _derivative_at(part, values, visit, tidy)
        args = [visit(arg) for arg in part.args]
        return build.rebuild(part, args) if tidy else node(part.op, *args, data=part.data)

    values = {name: value for name, value in values.items() if not _is_itself(name, value, expr)}
    return visit(expr)


def _is_itself(name: str, value: Expr, expr: Expr) -> bool:
    """Replacing a symbol by itself must not dissolve the abbreviations that mention it."""
    return value.op == "symbol" and value.name == name and (not value.args or value in walk(expr))


def _derivative_at(part: Expr, values: Mapping[str, Expr], visit: Callable[[Expr], Expr], tidy: bool) -> Expr:
    """A derivative's variable is both bound and free, so f'(x) at x = g cannot be had by writing g for x."""
    body, variable = part.args
    name = (variable.args[0] if variable.op == "entry" else variable).name
    incoming = [key for key in part.free if key in values and key != name and name in values[key].free]
    target = values.get(name)
    if not incoming and target is None:
        return node("diff", visit(body), visit(variable))
    others = frozenset[str]().union(
        part.free - {name}, *(values[key].free for key in part.free - {name} if key in values)
    )
    if target is not None and target.op == "symbol" and target.name not in others:
        return node("diff", visit(body), visit(variable))
    from derivant.notation.calculus import derivative

    slope = visit(derivative(body, variable))
    return slope if tidy else node("add", slope, node("mul", ZERO, visit(body)))  # f must have a value there


def transform(expr: Expr, change: Callable[[Expr], Expr], tidy: bool = False) -> Expr:
    """Apply `change` to every node, children first. It sees bound variables as ordinary symbols."""
    done: dict[Expr, Expr] = {}
    for part in walk(expr):
        args = tuple(done[arg] for arg in part.args)
        if args == part.args:
            done[part] = change(part)
        else:
            done[part] = change(build.rebuild(part, args) if tidy else node(part.op, *args, data=part.data))
    return done[expr]


def replace(expr: Expr, parts: Mapping[Expr, Expr], tidy: bool = False) -> Expr:
    """Swap whole subtrees, outermost first, without looking inside abbreviations or minding binders."""
    done = dict(parts)
    for part in walk(expr, enter=lambda part: part not in parts and part.op != "let"):
        if part not in done:
            args = part.args if part.op == "let" else tuple(done[arg] for arg in part.args)
            rebuilt = build.rebuild if tidy else lambda old, new: node(old.op, *new, data=old.data)
            done[part] = part if args == part.args else rebuilt(part, args)
    return done[expr]


@lru_cache(maxsize=1024)
def density_formula(density: Expr) -> Expr:
    x, law = density.args
    formula: Expr = law.data.density(x, law.args)
    return formula


@lru_cache(maxsize=1024)
def density_requirements(density: Expr) -> tuple[Expr, ...]:
    x, law = density.args
    facts: tuple[Expr, ...] = law.data.requirements(x, law.args)
    return facts


def unfold(expr: Expr) -> Expr:
    """Write out every abbreviation and named density."""

    def meaning(part: Expr) -> Expr:
        return part.args[0] if part.op == "let" else density_formula(part) if part.op == "density" else part

    return transform(expr, meaning) if expr.ops & {"let", "density"} else expr
