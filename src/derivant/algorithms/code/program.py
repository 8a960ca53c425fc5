"""Updates as one function of Python."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import indent
from typing import Any

from derivant.algorithms.code.arrays import Graph, Node, layout
from derivant.algorithms.code.listing import Listing, Names, module, tidy
from derivant.algorithms.code.lowering import Lowering
from derivant.algorithms.code.sampling import drawn
from derivant.algorithms.code.terms import Stored
from derivant.algorithms.scheme import Update
from derivant.notation import ONE, Expr, ops, symbols
from derivant.notation.ops import indexed


@dataclass(frozen=True)
class Report:
    """The place in a sweep where the objective and these symbols' values are yielded."""

    objective: Expr | None
    shown: tuple[Expr, ...]


Statement = Update | Report | str  # a string is a comment


def reads(statement: Statement) -> list[Expr]:
    """The symbols that it needs."""
    if isinstance(statement, Report):
        return symbols(*filter(None, [statement.objective]), *statement.shown)
    if isinstance(statement, str):
        return []
    bound = {index.name for index, _, _ in statement.plates}
    found = symbols(statement.value, *(last for _, _, last in statement.plates), *statement.target.args)
    return [symbol for symbol in found if symbol.name not in bound]


def unwritten(statements: Iterable[Statement]) -> dict[str, Expr]:
    """The symbols that are read before any statement has written them."""
    found, written = dict[str, Expr](), set[str]()
    for statement in statements:
        found |= {symbol.name: symbol for symbol in reads(statement) if symbol.name not in written}
        written |= {statement.target.name} if isinstance(statement, Update) else set()
    return found


@dataclass
class Program:
    """A generator that runs `first` once and then `sweep` for ever. `long` has the sizes that count rows of data."""

    summary: str
    first: Sequence[Statement]
    sweep: Sequence[Statement]
    long: Collection[Expr]
    _names: Names = field(default_factory=Names)

    @cached_property
    def inputs(self) -> dict[str, Expr]:
        return unwritten([*self.first, *self.sweep])

    @cached_property
    def _sizes(self) -> dict[str, tuple[str, int]]:
        """The dimensions that an input's shape gives."""
        shapes = [(size, name, k) for name, symbol in self.inputs.items() for k, size in enumerate(symbol.axes)]
        return {size.name: (name, k) for size, name, k in reversed(shapes) if isinstance(size, ops.Symbol)}

    @cached_property
    def source(self) -> str:
        arguments = [self._names[name] for name in self.inputs if name not in self._sizes]
        sizes = [f"{self._names[size]} = {self._names[name]}.shape[{k}]" for size, (name, k) in self._sizes.items()]
        writer = _Writer(self)
        entry, first, sweep = writer.entry(), writer.section(self.first), writer.loop(self.sweep)
        listing = Listing(self._names, (node for _, nodes, _ in (*entry, *first, *sweep) for node in nodes))
        lines = []
        for section in (entry, first, sweep):
            listing.lines = []
            for name, nodes, remark in section:
                _write(listing, name, nodes, remark)
            lines.append(listing.lines)
        body = [*sizes, *lines[0], *listing.hoisted, *lines[1], "while True:", indent("\n".join(lines[2]), "    ")]
        head = f"def sweeps({', '.join([*arguments, 'rng=None'])}):"
        return module(self.summary, head + "\n" + indent("\n".join(body), "    "))

    @cached_property
    def _function(self) -> Callable[..., Any]:
        scope: dict[str, Any] = {}
        exec(compile(self.source, "<derived algorithm>", "exec"), scope)
        function: Callable[..., Any] = scope["sweeps"]
        return function

    def __call__(self, values: Mapping[str, Any], rng: Any = None) -> Any:
        return self._function(*(values[name] for name in self.inputs if name not in self._sizes), rng)


_Line = tuple[str | list[str], list[Node], str]  # a variable or the names reported, the values, and a remark


def _write(listing: Listing, name: str | list[str], nodes: list[Node], remark: str) -> None:
    if isinstance(name, list):
        objective, *shown = (tidy(listing.expression(node)) for node in nodes)
        listing.lines.append(f"yield {objective}, {{{', '.join(map('{!r}: {}'.format, name, shown))}}}")
    elif nodes:
        listing.assign(name, nodes[0], remark)
    else:
        listing.lines.append(f"# {' '.join(remark.split())}")


class _Writer:
    """It keeps each symbol's current array as the statements are lowered in turn."""

    def __init__(self, program: Program) -> None:
        self._program, self._names, self._lowering = program, program._names, Lowering(program.long)
        self._graph = self._lowering.graph
        self._written = {part.target.name for part in (*program.first, *program.sweep) if isinstance(part, Update)}
        self._carried = {name: symbol for name, symbol in unwritten(program.sweep).items() if name in self._written}

    def entry(self) -> list[_Line]:
        """Arrays are copied so that the data's axis is last."""
        lines = []
        for name, symbol in sorted(self._program.inputs.items(), key=lambda item: bool(item[1].shape)):
            axes = tuple(map(self._lowering.axis, symbol.axes))
            given = Graph.variable(self._names[name], axes, varies=True)
            if layout(axes) != axes:
                copy = self._graph.call("{0}.copy()", [self._graph.arranged(given, layout(axes))], layout(axes))
                lines.append(self._line(symbol, Stored(copy, axes)))
            held = Graph.variable(self._names[name], layout(axes), varies=name in self._written)
            self._lowering.stored[name] = Stored(held, axes)
        return lines

    def loop(self, statements: Sequence[Statement]) -> list[_Line]:
        self._lowering.logarithms.clear()
        for name in self._carried:
            array, axes = self._lowering.stored[name]
            self._lowering.stored[name] = Stored(Graph.variable(self._names[name], array.axes, varies=True), axes)
        return self.section(statements)

    def section(self, statements: Sequence[Statement]) -> list[_Line]:
        return [
            self._update(part)
            if isinstance(part, Update)
            else self._report(part)
            if isinstance(part, Report)
            else ("", [], part)
            for part in statements
        ]

    def _report(self, report: Report) -> _Line:
        objective = self._lowering.value(report.objective) if report.objective else self._graph.constant("None")
        shown = [self._graph.filled(*self._lowering.stored[symbol.name]) for symbol in report.shown]
        return [symbol.name for symbol in report.shown], [array.node for array in (objective, *shown)], ""

    def _update(self, update: Update) -> _Line:
        lowering, target = self._lowering, update.target
        indices = {index.name: lowering.axis(last) for index, _, last in update.plates}
        plates, logarithm = tuple(indices.values()), None
        if update.is_log_weight:
            log_weights = self._graph.filled(lowering.value(update.value, (), indices), layout(plates))
            array, log_total = lowering.normalised(log_weights, plates[-1])
            if len(target.axes) < len(plates):
                template, plates = f"category(rng, {{0}}, axis={array.axes.index(plates[-1])})", plates[:-1]
                array = self._graph.call(template, [array], layout(plates), is_random=True)
            else:
                logarithm = Stored(self._graph.entrywise("{0} - {1}", log_weights, log_total), plates)
            stored = Stored(array, plates)
        elif isinstance(update.value, ops.Law):
            part = indexed(target, *(index for index, _, _ in update.plates))
            stored = drawn(lowering, update.value, part, plates, indices)
        else:
            array, own = lowering.whole(update.value, indices)
            stored = Stored(array, (*plates, *own))
        lowering.logarithms.pop(target.name, None)
        lowering.logarithms |= {target.name: logarithm} if logarithm else {}
        # What the next sweep reads has all its axes. Anything else lacks those along which it is constant.
        axes = [axis for axis in layout(stored.axes) if target.name in self._carried or axis in stored.array.axes]
        stored = Stored(self._graph.filled(stored.array, axes), stored.axes)
        lowering.stored[target.name] = Stored(Graph.variable(self._names[target.name], axes, varies=True), stored.axes)
        return self._line(target, stored, update.equation)

    def _line(self, target: Expr, stored: Stored, equation: int | None = None) -> _Line:
        sizes = dict(zip(stored.axes, (size for size in target.axes if size is not ONE), strict=False))
        shape = " x ".join(str(sizes.get(axis, 1)) for axis in stored.array.axes)
        remark = ", ".join(filter(None, [f"equation ({equation})" if equation else "", shape]))
        return self._names[target.name], [stored.array.node], remark
