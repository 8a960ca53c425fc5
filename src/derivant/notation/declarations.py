"""Declarations such as `positive a, b` and `matrix X : n x p`, read into a Context and written back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from derivant.errors import NotationError, ShapeError
from derivant.notation import ops
from derivant.notation.build import let, symbol
from derivant.notation.context import Context
from derivant.notation.ops import Family, describe, fresh_name, total_size
from derivant.notation.reader import Reader
from derivant.notation.rewrite import substitute
from derivant.notation.ties import shared_size, with_equal_dimensions
from derivant.notation.tree import ONE, ZERO, Expr, walk

_SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonzero": "!="}
_SQUARE = ("symmetric", "spd")
QUALITIES = (*_SIGNS, "real", "integer", "random", "vector", "matrix", *_SQUARE, "full rank")


def declare(context: Context, qualities: Sequence[str], name: str, sizes: Sequence[Expr] = ()) -> Context:
    """Give one name these QUALITIES, and the shape that the sizes after the colon spell."""
    subject = context.lookup(name)
    if sizes:
        shape = _shape(qualities, name, [shared_size(size, context) for size in sizes])
        if name not in context.names:
            if any(name in expr.free for expr in (*context.facts, *context.named, *sizes)):
                raise NotationError(f"{name} is already in use as a scalar: declare its shape first")
            subject = symbol(name, *shape)
            context = context.naming(subject)
        elif (subject.rows, subject.cols) != shape:
            raise ShapeError(f"{describe(subject)} cannot also be {shape[0]} x {shape[1]}")
    elif name not in context.names and (shaped := {"vector", "matrix", "full rank", *_SQUARE} & set(qualities)):
        example = f"matrix {name} : n x p" if shaped & {"matrix", "full rank"} else f"{min(shaped)} {name} : n"
        raise NotationError(f"{name} needs a size, as in `{example}`")
    for quality in qualities:
        if quality in _SIGNS:
            context = context.assuming(entrywise(_SIGNS[quality], subject, ZERO))
        elif quality not in ("real", "vector", "matrix"):
            if quality == "random" and not isinstance(subject, ops.Symbol):
                raise NotationError(f"{name} is an abbreviation: declare as random the symbols in it")
            context = context.assuming(ops.operator(quality)(subject))
    return context


def define(context: Context, name: str, definition: Expr) -> Context:
    """`let name = definition`. The name may have been given its shape, and facts, beforehand."""
    old = context.lookup(name)
    if isinstance(old, ops.Let):
        raise NotationError(f"{name} is already defined, as {old.definition}")
    if name in definition.free:
        raise NotationError(f"{name} cannot be defined in terms of itself")
    if any(name in known.free for known in context.named if known is not old):
        raise NotationError(f"{name} is used before it is defined: move this definition up")
    if name in context.names and old.shape != definition.shape:
        raise ShapeError(f"{describe(old)} cannot be defined as {describe(definition)}")
    named = let(name, definition)
    return Context(context.named, tuple(substitute(fact, {name: named}) for fact in context.facts)).naming(named)


def entrywise(relation: str, left: Expr, right: Expr) -> Expr:
    """A relation that holds for each entry, where a side is a vector."""
    vector = left if left.shape else right
    if vector.shape is None:
        return ops.operator(relation)(left, right)
    if not vector.is_vector:
        raise ShapeError(f"{describe(vector)} has no sign; a positive definite matrix is declared with `spd`")
    index = symbol(fresh_name("i", left.free | right.free, "j", "k"))
    sides = (ops.Entry(side, index) if side.shape else side for side in (left, right))
    return ops.Every(ops.operator(relation)(*sides), index, 1, vector.rows)


def _shape(qualities: Sequence[str], name: str, sizes: Sequence[Expr]) -> tuple[Expr, Expr]:
    for size in sizes:
        for part in size.terms if isinstance(size, ops.Add) else (size,):
            whole = isinstance(part, ops.Number) and part.decimal is None and part is not ZERO
            if not whole and (not isinstance(part, ops.Symbol) or part.shape):
                raise NotationError(f"a size is a name, a positive integer or a sum of those, and {size} is not")
    rows, *rest = (total_size([size]) for size in sizes)
    if "vector" in qualities:
        if rest and rest != [ONE]:
            raise NotationError(f"a vector has one size, as in `vector {name} : n`")
        return rows, ONE
    if len(rest) > 1 or not (rest or set(qualities) & set(_SQUARE)):
        raise NotationError(f"write the shape as `vector {name} : n` or `matrix {name} : n x p`")
    return rows, rest[0] if rest else rows


def read_declarations(
    lines: Iterable[str], context: Context | None = None, families: Mapping[str, Family] | None = None
) -> Context:
    context = context or Context()
    for line in lines:
        context = read_declaration(line, context, families)
    return context


def read_declaration(line: str, context: Context, families: Mapping[str, Family] | None = None) -> Context:
    reader = Reader(re.sub(r"(?<=\d)x(?=\d)", " x ", line) if ":" in line else line, context, families)
    start = reader.peek()
    update = _definition(reader) or _qualities(reader) or _relations(reader)
    reader.finish()
    try:
        return with_equal_dimensions(update())
    except (NotationError, ShapeError) as error:
        reader.fail(str(error), start, type(error))


def _definition(reader: Reader) -> Callable[[], Context] | None:
    if reader.peek(1).kind != "name" or not reader.accept("let"):
        return None
    name = reader.name()
    reader.expect("=")
    definition = reader.expression()
    return lambda: define(reader.context, name, definition)


def _qualities(reader: Reader) -> Callable[[], Context] | None:
    qualities = []
    while reader.peek().kind == reader.peek(1).kind == "name":
        word = next((word for word in QUALITIES if reader.accept(*word.split())), None)
        if word is None:
            reader.fail(
                f"unknown declaration `{reader.peek().text}` (use {', '.join(QUALITIES)} or let)", reader.peek()
            )
        qualities.append(word)
    if not qualities:
        return None
    names = [reader.name()]
    while reader.accept(","):
        names.append(reader.name())
    sizes = []
    if reader.accept(":"):
        sizes.append(reader.expression())
        while reader.accept("x") or reader.accept("×"):
            sizes.append(reader.expression())

    def update() -> Context:
        context = reader.context
        for name in names:
            context = declare(context, qualities, name, sizes)
        return context

    return update


def _relations(reader: Reader) -> Callable[[], Context]:
    """`0 < p < 1`, or `t[i] > 0 for i in 1..n`."""
    condition = reader.relation()
    facts = list(ops.conjuncts(condition))
    if not isinstance(condition, ops.Condition):
        reader.unexpected("a relation such as `> 0`")
    if plate := read_plate(reader):
        facts = [ops.Every(fact, *plate) for fact in facts]
    return lambda: reader.context.assuming(*facts)


def read_plate(reader: Reader) -> tuple[Expr, Expr, Expr] | None:
    """`for i in 1..n`, as index and limits."""
    if not reader.accept("for"):
        return None
    index = symbol(reader.name())
    reader.expect("in")
    lower = reader.expression()
    reader.expect("..")
    return index, lower, shared_size(reader.expression(), reader.context)


def write_declarations(context: Context, write: Callable[[Expr], str] = str) -> list[str]:
    """Lines that declare this context again, with formulas spelled by `write`."""
    lines = []
    for expr in context.named:
        if isinstance(expr, ops.Let):
            lines.append(f"let {write(expr)} = {write(expr.definition)}")
        elif expr.is_vector:
            lines.append(f"vector {write(expr)} : {write(expr.rows)}")
        elif expr.shape:
            lines.append(f"matrix {write(expr)} : {write(expr.rows)} x {write(expr.cols)}")
    sizes = [size for expr in context.named if isinstance(expr, ops.Symbol) for size in expr.args]
    implied = Context().with_dimensions(*(part for part in walk(*sizes) if isinstance(part, ops.Symbol))).facts
    for fact in context.facts:
        if isinstance(fact, ops.Every):
            relation, index, lower, upper = map(write, fact.args)
            lines.append(f"{relation} for {index} in {lower}..{upper}")
        elif fact not in implied:
            lines.append(write(fact) if isinstance(fact, ops.Relation) else f"{fact.op} {write(fact.args[0])}")
    return lines
