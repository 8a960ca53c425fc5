"""Declarations such as `positive a, b` and `matrix X : n x p`, read into a Context and written back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from derivant.errors import NotationError, ShapeError
from derivant.notation import ops
from derivant.notation.build import let, symbol
from derivant.notation.context import Context
from derivant.notation.draws import with_draw
from derivant.notation.ops import Family, describe, fresh_name
from derivant.notation.plates import (
    Plate,
    array,
    checked_size,
    for_all,
    in_order,
    read_indexed_name,
    read_plates,
    with_array,
    write_plates,
)
from derivant.notation.reader import NAME, Reader
from derivant.notation.rewrite import substitute
from derivant.notation.ties import shared_size, with_equal_dimensions
from derivant.notation.tree import ONE, ZERO, Expr, walk

_SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonzero": "!="}
_SQUARE = ("symmetric", "spd")
_OF_VECTORS = ("vector", "simplex")
_OF_ARRAYS = {*_OF_VECTORS, "matrix", "full rank", *_SQUARE}
_WORDS = {"in", "for", "not", "and", "or"}
_LABELS = re.compile(rf"\s*{NAME}\s*\[\s*{NAME}(\s*,\s*{NAME})*\s*\]\s*in\b")
SETTING = re.compile(rf"\s*(?:write\s+(?P<name>{NAME})\s+as\b|(?P<key>style|title)\s*:)\s*(?P<value>.*)", re.DOTALL)
QUALITIES = (*_SIGNS, "real", "integer", "random", *_OF_VECTORS, "matrix", *_SQUARE, "full rank")


def declare(
    context: Context, qualities: Sequence[str], name: str, sizes: Sequence[Expr] = (), plates: Sequence[Plate] = ()
) -> Context:
    """Give a name, or its part at each index of the plates, these QUALITIES and the shape that the sizes spell."""
    if name not in context.names and not sizes and (shaped := _OF_ARRAYS.intersection(qualities)):
        example = f"matrix {name} : n x p" if shaped & {"matrix", "full rank"} else f"{min(shaped)} {name} : n"
        raise NotationError(f"{name} needs a size, as in `{example}`")
    if sizes or (plates and name not in context.names):
        shape = _shape(qualities, name, [shared_size(size, context) for size in sizes]) if sizes else (ONE, ONE)
        context = with_array(context, array(name, *shape, plates))
    whole = context.lookup(name)
    each = ops.indexed(whole, *(index for index, _, _ in plates))
    for quality in qualities:
        if quality == "random" and not isinstance(whole, ops.Symbol):
            raise NotationError(f"{name} is an abbreviation: declare as random the symbols in it")
        if quality in _SIGNS:
            context = context.assuming(for_all(entrywise(_SIGNS[quality], each, ZERO), plates))
        elif quality == "simplex":
            context = context.assuming(*(for_all(fact, plates) for fact in ops.SIMPLEX.facts(each)))
        elif quality in ("integer", "random"):
            context = context.assuming(ops.operator(quality)(whole))
        elif quality not in ("real", "vector", "matrix"):
            context = context.assuming(for_all(ops.operator(quality)(each), plates))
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
    facts = tuple(substitute(fact, {name: named}) for fact in context.facts)
    return Context(context.named, facts, context.settings).naming(named)


def with_labels(context: Context, name: str, labels: ops.Integers, plates: Sequence[Plate]) -> Context:
    context = declare(context, ["integer"], name, plates=plates)
    if labels.lower is ONE and isinstance(labels.upper, ops.Symbol):
        context = context.with_dimensions(labels.upper)
    _, *bounds = labels.facts(ops.indexed(context.lookup(name), *(index for index, _, _ in plates)))
    return context.assuming(*(for_all(bound, plates) for bound in bounds))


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
    rows, *rest = map(checked_size, sizes)
    if {*qualities} & {*_OF_VECTORS}:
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
    if SETTING.fullmatch(line):
        return Context(context.named, context.facts, (*context.settings, line.strip()))
    reader = Reader(re.sub(r"(?<=\d)x(?=\d)", " x ", line) if ":" in line else line, context, families)
    start = reader.peek()
    update = _draw(reader) or _definition(reader) or _qualities(reader) or _labels(reader) or _relations(reader)
    reader.finish()
    try:
        return with_equal_dimensions(update())
    except (NotationError, ShapeError) as error:
        reader.fail(str(error), start, type(error))


def _draw(reader: Reader) -> Callable[[], Context] | None:
    """`x[i] ~ Normal(m, var=v) for i in 1..n`."""
    if "~" not in reader.text:
        return None
    name, indices = read_indexed_name(reader)
    while reader.accept("|") or reader.accept(","):  # Y | X ~ ... only repeats what the law mentions
        read_indexed_name(reader)
    reader.expect("~")
    place, law = reader.peek(), reader.law()
    if not isinstance(law, ops.Law):
        reader.fail(f"expected a distribution ({', '.join(reader.families)})", place)
    plates = read_plates(reader)
    return lambda: with_draw(reader.context, name, law, in_order(name, indices, plates))


def _definition(reader: Reader) -> Callable[[], Context] | None:
    if reader.peek(1).kind != "name" or not reader.accept("let"):
        return None
    name = reader.name()
    reader.expect("=")
    definition = reader.expression()
    return lambda: define(reader.context, name, definition)


def _qualities(reader: Reader) -> Callable[[], Context] | None:
    qualities = []
    while all(token.kind == "name" and token.text not in _WORDS for token in (reader.peek(), reader.peek(1))):
        word = next((word for word in QUALITIES if reader.accept(*word.split())), None)
        if word is None:
            reader.fail(
                f"unknown declaration `{reader.peek().text}` (use {', '.join(QUALITIES)} or let)", reader.peek()
            )
        qualities.append(word)
    if not qualities:
        return None
    names = [read_indexed_name(reader)]
    while reader.accept(","):
        names.append(read_indexed_name(reader))
    sizes = []
    if reader.accept(":"):
        sizes.append(reader.expression())
        while reader.accept("x") or reader.accept("×"):
            sizes.append(reader.expression())
    plates = read_plates(reader)

    def update() -> Context:
        context = reader.context
        for name, indices in names:
            context = declare(context, qualities, name, sizes, in_order(name, indices, plates))
        return context

    return update


def _labels(reader: Reader) -> Callable[[], Context] | None:
    """`g[i] in 1..m for i in 1..n`, which also gives g its shape, and makes m a count."""
    if not _LABELS.match(reader.text):
        return None
    name, indices = read_indexed_name(reader)
    reader.expect("in")
    labels, plates = ops.Integers(*reader.limits()), read_plates(reader)
    return lambda: with_labels(reader.context, name, labels, in_order(name, indices, plates))


def _relations(reader: Reader) -> Callable[[], Context]:
    """`0 < p < 1`, or `t[i] > 0 for i in 1..n`."""
    condition = reader.relation()
    facts = list(ops.conjuncts(condition))
    if not isinstance(condition, ops.Condition):
        reader.unexpected("a relation such as `> 0`")
    plates = read_plates(reader)
    return lambda: reader.context.assuming(*(for_all(fact, plates) for fact in facts))


def write_declarations(context: Context, write: Callable[[Expr], str] = str) -> list[str]:
    """Lines that declare this context again, with formulas spelled by `write`."""
    lines = []
    for expr in context.named:
        if isinstance(expr, ops.Let):
            lines.append(f"let {write(expr)} = {write(expr.definition)}")
        elif expr.plates:
            indices = [symbol(fresh_name("klmn"[k % 4] * (1 + k // 4), expr.free)) for k in range(len(expr.plates))]
            ranges = write_plates([(index, ONE, size) for index, size in zip(indices, expr.plates, strict=True)], write)
            part = f"{write(expr)}[{ops.listed(indices)}]"
            lines.append(f"matrix {part} : {write(expr.rows)} x {write(expr.cols)}{ranges}")
        elif expr.is_vector:
            lines.append(f"vector {write(expr)} : {write(expr.rows)}")
        elif expr.shape:
            lines.append(f"matrix {write(expr)} : {write(expr.rows)} x {write(expr.cols)}")
    sizes = [size for expr in context.named if isinstance(expr, ops.Symbol) for size in expr.args]
    implied = Context().with_dimensions(*(part for part in walk(*sizes) if isinstance(part, ops.Symbol))).facts
    return lines + [_written(fact, write) for fact in context.facts if fact not in implied]


def _written(fact: Expr, write: Callable[[Expr], str]) -> str:
    fact, plates = fact.opened() if isinstance(fact, ops.Every) else (fact, [])
    match fact:
        case ops.Property(whole) if plates:
            indices: tuple[Expr, ...] = ()
            while isinstance(whole, ops.Indexed):
                indices, whole = whole.indices + indices, whole.whole
            part = write(whole) + f"[{', '.join(map(write, indices))}]" * bool(indices)
            return f"{fact.spelling} {part}{write_plates(plates, write)}"
        case ops.Property(subject):
            return f"{fact.spelling} {write(subject)}"
    return write(fact) + write_plates(plates, write)
