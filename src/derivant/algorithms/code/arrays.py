"""Arrays with named axes, as a graph of NumPy calls in which each call stands once."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from math import prod
from string import ascii_letters
from typing import NamedTuple

_LONG, _SHORT = 10_000, 6  # the sizes supposed when the order of a contraction is chosen


@dataclass(eq=False)
class Node:
    """One expression of Python: a template, with its operands as {0}, {1}, ..."""

    template: str
    operands: tuple[Node, ...] = ()
    varies: bool = False  # from sweep to sweep
    is_view: bool = False  # it costs nothing, so it needs no variable
    is_array: bool = False
    has_rows: bool = False  # its last axis, and no other, runs over the data
    rows: Node | None = None  # their number, if it can be computed from a block of them at a time
    width: tuple[Node, ...] = ()  # the sizes of its other axes
    name: str | None = None  # the name that it has on the page
    rearranges: bool = False  # it is its operand, with the axes in another order or with new ones

    @property
    def base(self) -> Node:
        return self.operands[0].base if self.rearranges else self

    @property
    def is_wide(self) -> bool:
        """Whether it has a matrix for each row, and so is better never held whole."""
        return self.rows is not None and self.has_rows and len(self.width) > 1


@dataclass(eq=False)
class Axis:
    size: Node
    is_long: bool = False  # it runs over the data


class Array(NamedTuple):
    node: Node
    axes: tuple[Axis, ...] = ()


def layout(axes: Iterable[Axis]) -> tuple[Axis, ...]:
    """The data's axis goes last, so that NumPy's inner loops are long."""
    return tuple(sorted(dict.fromkeys(axes), key=lambda axis: axis.is_long))


def axes_of(*arrays: Array) -> tuple[Axis, ...]:
    """In the order that the largest has them, or a parameter where it meets data: x[i] - m[k] has k first."""
    ranked = sorted(arrays, key=lambda array: (-len(array.axes), array.node.has_rows))
    return layout(axis for array in ranked for axis in array.axes)


def _count(axes: Iterable[Axis]) -> int:
    return prod(_LONG if axis.is_long else _SHORT for axis in axes)


def slots(count: int, first: int = 0) -> list[str]:
    return [f"{{{k}}}" for k in range(first, first + count)]


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[tuple[str, tuple[Node, ...]], Node] = {}

    def call(
        self,
        template: str,
        operands: Sequence[Array] = (),
        axes: Sequence[Axis] = (),
        *,
        by_rows: bool = False,
        is_view: bool = False,
        is_random: bool = False,
    ) -> Array:
        """`by_rows` says that it treats each row of the data apart, or sums over them."""
        key = template, tuple(operand.node for operand in operands)
        if is_random or key not in self._nodes:
            node = self.variable(template, axes, is_random or any(part.varies for part in key[1])).node
            node.operands, node.is_view = key[1], is_view
            node.is_array |= any(part.is_array for part in key[1])
            long = {axis for operand in operands for axis in operand.axes if axis.is_long}
            placed = all(part.node.base.has_rows for part in operands if long & set(part.axes))
            if by_rows and len(long) == 1 and placed and node.has_rows == any(axis.is_long for axis in axes):
                node.rows = long.pop().size
            self._nodes[key] = node
        return Array(self._nodes[key], tuple(axes))

    @staticmethod
    def variable(name: str, axes: Sequence[Axis] = (), varies: bool = False) -> Array:
        has_rows = [axis for axis in axes if axis.is_long] == list(axes[-1:]) != []
        width = tuple(axis.size for axis in axes if not axis.is_long)
        return Array(Node(name, (), varies, True, bool(axes), has_rows, None, width), tuple(axes))

    def constant(self, text: str) -> Array:
        return self.call(text, is_view=True)

    def shape(self, axes: Sequence[Axis]) -> Array:
        sizes = [Array(axis.size) for axis in axes]
        return self.call(f"({''.join(f'{slot}, ' for slot in slots(len(axes)))})", sizes, is_view=True)

    def positions(self, axis: Axis) -> Array:
        """0, 1, 2, ..."""
        return self.call("np.arange({0})", [Array(axis.size)], [axis])

    def arranged(self, array: Array, axes: Sequence[Axis]) -> Array:
        """A view that broadcasts along these axes, in this order."""
        own = tuple(axis for axis in axes if axis in array.axes)
        if own != array.axes:
            order = [array.axes.index(axis) for axis in own]
            swapped = [*range(len(own) - 2), len(own) - 1, len(own) - 2]
            call = "T" if len(own) == 2 else "mT" if order == swapped else f"transpose{tuple(order)}"
            array = self._rearranged(f"{{0}}.{call}", array, own)
        spanned = axes[axes.index(own[0]) :] if own else ()
        if len(spanned) == len(own):
            return array
        index = ", ".join(":" if axis in own else "None" for axis in spanned)
        return self._rearranged(f"{{0}}[{index}]", array, own)

    def _rearranged(self, template: str, array: Array, axes: Sequence[Axis]) -> Array:
        view = self.call(template, [array], axes, is_view=True)
        view.node.rearranges = True
        return view

    def filled(self, array: Array, axes: Sequence[Axis]) -> Array:
        """With exactly these axes."""
        view = self.arranged(array, axes)
        if len(array.axes) == len(axes):
            return view
        return self.call("np.broadcast_to({0}, {1})", [view, self.shape(axes)], axes, is_view=True)

    def entrywise(self, template: str, *operands: Array) -> Array:
        axes = axes_of(*operands)
        return self.call(template, [self.arranged(operand, axes) for operand in operands], axes, by_rows=True)

    def of_matrices(self, template: str, array: Array, square: Sequence[Axis], keeps: bool) -> Array:
        """A function of each matrix in a batch; it `keeps` the matrix's axes, or gives a scalar."""
        axes = (*(axis for axis in array.axes if axis not in square), *square)
        return self.call(template, [self.filled(array, axes)], axes if keeps else axes[:-2])

    def taken(self, array: Array, indices: Sequence[Axis | Array]) -> Array:
        """The array with each axis renamed, or indexed by an array of positions."""
        named = [index for index in indices if isinstance(index, Axis)]
        labels = [index for index in indices if isinstance(index, Array)]
        every = [*named, *(axis for label in labels for axis in label.axes)]
        if len(set(every)) == len(every) and len(labels) < 2:
            axes = [axis for index in indices for axis in ((index,) if isinstance(index, Axis) else index.axes)]
            if not labels:
                return Array(array.node, tuple(axes))
            place = indices.index(labels[0])
            found = self.call(f"{{0}}.take({{1}}, axis={place})", [array, *labels], axes)
            if found.node.has_rows or not any(axis.is_long for axis in axes) or array.node.has_rows:
                return found
            order = [*(axis for axis in array.axes if axis is not array.axes[place]), array.axes[place]]
            operands = [self.arranged(array, order), *labels]
            return self.call("{0}.take({1}, axis=-1)", operands, [*named, *labels[0].axes], by_rows=True)
        arrays = [self.positions(index) if isinstance(index, Axis) else index for index in indices]
        spanned = axes_of(*arrays)
        template = f"{{0}}[{', '.join(slots(len(arrays), 1))}]"
        return self.call(template, [array, *(self.arranged(index, spanned) for index in arrays)], spanned)

    def grouped(self, terms: Array, labels: Array, group: Axis) -> Array:
        """The sums over the labels' one axis, by label."""
        others = [axis for axis in terms.axes if axis not in labels.axes]
        operands = [self.filled(terms, [*others, *labels.axes]), labels, Array(group.size)]
        return self.call("grouped({0}, {1}, {2})", operands, [*others, group], by_rows=not group.is_long)

    def contracted(self, factors: Sequence[Array], summed: Collection[Axis]) -> Array:
        """The sum of a product, two factors at a time, the cheapest pair first."""
        left = list(factors)
        for k, factor in enumerate(left):
            if alone := set(summed) & set(factor.axes) - set(axes_of(*left[:k], *left[k + 1 :])):
                places = tuple(place for place, axis in enumerate(factor.axes) if axis in alone)
                kept = [axis for axis in factor.axes if axis not in alone]
                over = f"axis={places if places[1:] else places[0]}" if kept else ""
                left[k] = self.call(f"{{0}}.sum({over})", [factor], kept, by_rows=True)

        def inner(pair: tuple[int, int]) -> set[Axis]:
            others = axes_of(*(factor for k, factor in enumerate(left) if k not in pair))
            return set(summed) & set(axes_of(*(left[k] for k in pair))) - set(others)

        def cost(pair: tuple[int, int]) -> float:
            first, second = left[pair[0]], left[pair[1]]
            work, size = _count(axes := axes_of(first, second)), _count(set(axes) - inner(pair))
            is_hoisted = not (first.node.varies or second.node.varies) and size <= _count(first.axes)
            return size + (0 if is_hoisted else work)

        while len(left) > 1:
            pair = min(combinations(range(len(left)), 2), key=cost)
            left[pair[0]] = self._product(left[pair[0]], left[pair[1]], inner(pair))
            del left[pair[1]]
        return left[0]

    def _squares_by_group(self, gaps: Array) -> Array | None:
        """For fixed y and g, Σ (y[i] - t[g[i]])² is the squares within the groups plus Σ N[j] (ȳ[j] - t[j])².

        No term cancels, and a sweep then costs the number of groups, not of rows.
        """
        for data, picked in permutations(gaps.node.operands, 2) if gaps.node.template == "{0} - {1}" else ():
            if picked.template != "{0}.take({1}, axis=0)" or not data.has_rows or data.varies:
                continue
            centres, labels = picked.operands
            if labels.has_rows and not labels.varies and len(centres.width) == 1:
                group, y, g = Axis(centres.width[0]), Array(data, gaps.axes), Array(labels, gaps.axes)
                counts = self.grouped(self.constant("1"), g, group)
                means = self.entrywise("{0} / np.maximum({1}, 1)", self.grouped(y, g, group), counts)
                within = self.call("np.square({0} - {1}.take({2})).sum()", [y, means, g])
                between = self.entrywise("({0} - {1})**2", means, Array(centres, (group,)))
                return self.call("{0} + {1} @ {2}", [within, counts, between])
        return None

    def _product(self, first: Array, second: Array, inner: set[Axis]) -> Array:
        if not inner:
            return self.entrywise("{0} * {1}", first, second)
        if first == second and len(first.axes) == 1 and (total := self._squares_by_group(first)):
            return total
        if any(axis.is_long and axis not in second.axes for axis in first.axes):
            first, second = second, first
        batch = [axis for axis in first.axes if axis in second.axes and axis not in inner]
        rows = [axis for axis in first.axes if axis not in second.axes]
        cols = [axis for axis in second.axes if axis not in first.axes]
        is_plain = not batch and len(rows) < 2 and len(cols) < 2
        if len(inner) == 1 and (is_plain or (rows and cols and not any(axis.is_long for axis in batch))):
            outer = [*batch, *rows[:-1], *cols[:-1]]
            orders = [*outer, *rows[-1:], *inner], [*outer, *inner, *cols[-1:]]
            operands = list(map(self.arranged, (first, second), orders))
            return self.call("{0} @ {1}", operands, [*outer, *rows[-1:], *cols[-1:]], by_rows=True)
        kept = layout((*batch, *rows, *cols))
        letters = dict(zip(dict.fromkeys((*first.axes, *second.axes)), ascii_letters, strict=False))
        spelled = ("".join(letters[axis] for axis in axes) for axes in (first.axes, second.axes, kept))
        return self.call("np.einsum('{},{}->{}', {{0}}, {{1}})".format(*spelled), [first, second], kept, by_rows=True)
