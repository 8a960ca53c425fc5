"""A formula in indices as arrays. It is put in index notation, where sums and matrix products are both contractions."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce

from derivant.algorithms.code.arrays import Array, Axis, Graph, axes_of, layout, slots
from derivant.algorithms.code.forms import ALONG, diagonal, in_logarithms
from derivant.algorithms.code.terms import Factor, Index, Indices, Stored, Term, axes_in
from derivant.errors import NotDerivedError
from derivant.notation import ONE, Expr, ops
from derivant.notation.ops import rational

_TEMPLATES: dict[type[Expr], str] = {
    ops.Pi: "np.pi",
    ops.Infinity: "np.inf",
    ops.Indicator: "1.0 * {0}",
    ops.Not: "np.logical_not({0})",
    ops.Delta: "1.0 * ({0} == {1})",
}
_PAIRWISE: dict[type[Expr], str] = {
    ops.And: "{0} & {1}",
    ops.Or: "{0} | {1}",
    ops.Max: "np.maximum({0}, {1})",
    ops.Min: "np.minimum({0}, {1})",
}


class Lowering:
    def __init__(self, long: Collection[Expr]) -> None:
        self.graph, self._long = Graph(), long
        self.stored: dict[str, Stored] = {}
        self.logarithms: dict[str, Stored] = {}  # of the probabilities, which may have underflowed to 0

    def axis(self, size: Expr) -> Axis:
        return Axis(self.value(size).node, size in self._long)

    def value(self, expr: Expr, at: Sequence[Index] = (), indices: Indices | None = None) -> Array:
        return self._total(self._term(expr, tuple(at), indices or {}))

    def whole(self, expr: Expr, indices: Indices) -> Stored:
        axes = tuple(map(self.axis, expr.axes))
        return Stored(self.value(expr, axes, indices), axes)

    def normalised(self, log_weights: Array, over: Axis) -> tuple[Array, Array]:
        """The probabilities along an axis, and the logarithm of the weights' total."""
        axes = log_weights.axes if over in log_weights.axes else layout((over, *log_weights.axes))
        both = self.graph.call(f"normalised({{0}}, axis={axes.index(over)})", [self.graph.filled(log_weights, axes)])
        others = [axis for axis in axes if axis is not over]
        return self.graph.call("{0}[0]", [both], axes, is_view=True), self.graph.call(
            "{0}[1]", [both], others, is_view=True
        )

    # From a formula to a term.

    def _term(self, expr: Expr, at: tuple[Index, ...], indices: Indices) -> Term:
        match expr:
            case ops.Neg():
                return Term(is_negative=True) * self._term(expr.args[0], at, indices)
            case ops.Div(top, ops.Mul(factors)) if expr.has(ops.NormalCdf) and not any(part.shape for part in factors):
                return self._term(reduce(ops.Div, factors, top), at, indices)  # so that each Φ can meet its φ
            case ops.Div(top, ops.Pow(ops.NormalCdf() as base, exponent)) if rational(exponent) == 2:
                return self._term(ops.Div(ops.Div(top, base), base), at, indices)
            case ops.Div(top, bottom):
                return self._term(top, at, indices) * Term((Factor(bottom, (), indices, divides=True),))
            case ops.Mul(factors):
                return self._product(factors, at, indices)
            case ops.Pow(ops.Norm() as norm, exponent) if rational(exponent) == 2:
                return self._term(norm.column.T * norm.column, (), indices)
            case ops.Pow(base, exponent) if not base.shape and rational(exponent) == 2:
                return Term((Factor(base, (), indices), Factor(base, (), indices)))
            case ops.Pow(base, exponent) if not base.shape and rational(exponent) == -1:
                return Term((Factor(base, (), indices, divides=True),))
            case ops.Pow(base, exponent) if base.shape and (power := rational(exponent)) and power.denominator == 1:
                return self._product([base if power > 0 else ops.Inverse(base)] * abs(int(power)), at, indices)
            case ops.Sum(body, variable, lower, upper):
                axis, index = self._range(expr, lower, upper, indices)
                return Term(summed=(axis,)) * self._term(body, at, {**indices, variable.name: index})
            case ops.Vector(body, variable):
                inner = at[1:] if expr.axes[0] is expr.upper else at
                return self._term(body, inner[: len(body.axes)], {**indices, variable.name: at[0]})
            case ops.Indexed(whole, own):
                return self._entry(whole, (*(self._index(index, indices) for index in own), *at), indices)
            case ops.Transpose(matrix):
                row, col = self._sides(expr, at)
                return self._matrix(matrix, col, row, indices)
            case ops.Trace(matrix) if matrix.shape:
                axis = self.axis(matrix.rows)
                return Term(summed=(axis,)) * self._term(matrix, (axis, axis), indices)
            case ops.Trace(matrix) | ops.Det(matrix) | ops.Diag(matrix) if not matrix.shape:
                return self._term(matrix, (), indices)
            case ops.Inverse(matrix) if not matrix.shape:
                return Term((Factor(matrix, (), indices, divides=True),))
            case ops.Ones() | ops.Number() if expr is ONE or expr.shape:
                return Term()
            case ops.Let(definition) if self._is_looked_through(expr):
                return self._term(definition, at, indices)
            case ops.Indicator(condition=ops.Equal()) | ops.Delta() if pair := self._labelled(expr, indices):
                return Term(equal=(pair,))
        if len(at) == 2 and (entry := diagonal(expr)):
            return Term(equal=((at[0], at[1]),)) * self._term(entry, (), {**indices, ALONG.name: at[0]})
        return Term((Factor(expr, at, indices),))

    def _range(self, binder: Expr, lower: Expr, upper: Expr, indices: Indices) -> tuple[Axis, Index]:
        if (lower.free | upper.free) & indices.keys() or upper.has(ops.Infinity):
            raise NotDerivedError(f"{binder} cannot be run, since its range is not fixed and finite")
        if lower is ONE:
            return (axis := self.axis(upper)), axis
        axis = Axis(self.value(upper - lower + 1).node)
        return axis, self.graph.entrywise("{0} + {1}", self.graph.positions(axis), self._positions(lower, {}))

    def _entry(self, whole: Expr, at: tuple[Index, ...], indices: Indices) -> Term:
        if len(at) != len(whole.axes):  # a row with one index, or a column with two
            return self._term(whole, at[:-1] if len(at) > len(whole.axes) else (self._first, *at), indices)
        return self._term(whole, at, indices)

    @property
    def _first(self) -> Array:
        return self.graph.constant("0")

    def _sides(self, expr: Expr, at: tuple[Index, ...]) -> tuple[Index | None, Index | None]:
        row, col = (*at, None, None)[:2]
        return None if expr.rows is ONE else row, col

    def _matrix(self, expr: Expr, row: Index | None, col: Index | None, indices: Indices) -> Term:
        at = () if not expr.shape else (row or self._first,) if col is None else (row or self._first, col)
        return self._term(expr, at, indices)

    def _product(self, factors: Sequence[Expr], at: tuple[Index, ...], indices: Indices) -> Term:
        """A stretch of matrices whose product is a scalar is contracted alone, so that each use of it is one array."""
        matrices = [factor for factor in factors if factor.shape]
        term = reduce(Term.__mul__, (self._term(part, (), indices) for part in factors if not part.shape), Term())
        chain: list[Expr] = []
        rest: list[Expr] = []
        for factor in matrices:
            (chain if chain or factor.rows is ONE else rest).append(factor)
            if chain and factor.cols is ONE:
                term, chain = term * Term((Factor(ops.Mul(*chain), (), indices),)), []
        rest += chain
        return term * self._chain(rest, *self._sides(ops.Mul.tidy(*rest), at), indices) if rest else term

    def _chain(self, matrices: Sequence[Expr], row: Index | None, last: Index | None, indices: Indices) -> Term:
        term = Term()
        for k, factor in enumerate(matrices, 1):
            inner = self.axis(factor.cols) if k < len(matrices) and factor.cols is not ONE else None
            col = last if k == len(matrices) else inner
            term, row = term * Term(summed=(inner,) if inner else ()) * self._matrix(factor, row, col, indices), col
        return term

    def _is_looked_through(self, name: ops.Let) -> bool:
        """An abbreviation is an array of its own, unless that would be far larger than the data."""
        long = sum(size in self._long for size in name.axes)
        return long > 1 or (long == 1 and len(name.axes) > (1 if name.has(ops.Indicator, ops.Delta) else 2))

    def _labelled(self, selector: Expr, indices: Indices) -> tuple[Index, Index] | None:
        """The sides of indicator(g[i] == j), if j is an index and g is data."""
        sides = selector.condition.args if isinstance(selector, ops.Indicator) else selector.args
        for index, label in (sides, sides[::-1]):
            is_index = isinstance(index, ops.Symbol) and index.name in indices and index.name not in label.free
            if (
                is_index
                and isinstance(label, ops.Entry | ops.Symbol)
                and not self.value(label, (), indices).node.varies
            ):
                return indices[index.name], self._index(label, indices)
        return None

    def _index(self, index: Expr, indices: Indices) -> Index:
        is_bound = isinstance(index, ops.Symbol) and index.name in indices
        return indices[index.name] if is_bound else self._positions(index, indices)

    def _positions(self, index: Expr, indices: Indices) -> Array:
        return self.graph.entrywise("np.intp({0}) - 1", self.value(index, (), indices))

    # From a term to an array.

    def _total(self, term: Term) -> Array:
        signed = sorted(self._summands(term), key=lambda pair: (pair[1].node.varies, len(pair[1].axes)))
        is_negative, total = signed.pop(0)
        for subtracts, array in signed:
            if is_negative and not subtracts:
                is_negative, total = False, self.graph.entrywise("{0} - {1}", array, total)
            else:
                total = self.graph.entrywise(f"{{0}} {'+' if subtracts == is_negative else '-'} {{1}}", total, array)
        return self.graph.entrywise("-{0}", total) if is_negative else total

    def _summands(self, term: Term) -> list[tuple[bool, Array]]:
        """A sum is split over a lone bracket that spans the data. One that comes twice would cancel if expanded."""
        sums = [factor for factor in term.factors if isinstance(factor.expr, ops.Add) and not factor.divides]
        if len(term.factors) > 1 or term.equal:
            spanning = [factor for factor in sums if any(axis.is_long for axis in axes_in(factor) & set(term.summed))]
            sums = [factor for factor in spanning if len(spanning) == 1 or sum(a.is_long for a in axes_in(factor)) > 1]
        if not sums:
            return [(term.is_negative, self._monomial(term))]
        rest = replace(term, factors=tuple(factor for factor in term.factors if factor is not sums[0]))
        parts = (rest * self._term(part, sums[0].at, sums[0].indices) for part in sums[0].expr.args)
        return [summand for part in parts for summand in self._summands(part)]

    def _monomial(self, term: Term) -> Array:
        for pair in term.equal:  # Σ_j [j = g] f(j) is f(g)
            for old, new in (pair, pair[::-1]):
                if isinstance(old, Axis) and (old is new or (old in term.summed and not self._labels_use(old, term))):
                    rest = replace(term, equal=tuple(other for other in term.equal if other is not pair))
                    return self._monomial(rest if old is new else rest.with_index(old, new))
        group = next((pair for pair in term.equal if self._is_grouping(pair, term)), None)
        if group and isinstance(group[0], Axis) and isinstance(group[1], Array):  # Σ_i [g_i = j] f(i, j)
            others = tuple(pair for pair in term.equal if pair is not group)
            summed = tuple(axis for axis in term.summed if axis not in group[1].axes)
            inside = [factor for factor in term.factors if axes_in(factor) & set(term.summed)]
            terms = self._monomial(Term(tuple(inside), summed, equal=others).with_index(group[0], group[1]))
            total = self.graph.grouped(terms, group[1], group[0])
            return self._times([total], [factor for factor in term.factors if factor not in inside])
        inner = [factor for factor in term.factors if axes_in(factor) & set(term.summed)]
        arrays = [self._reciprocal(self._factor(part)) if part.divides else self._factor(part) for part in inner]
        arrays += [self.graph.entrywise("1.0 * ({0} == {1})", *map(self._as_array, pair)) for pair in term.equal]
        counts = [Array(axis.size) for axis in term.summed if axis not in axes_of(*arrays)]
        totals = [self.graph.contracted(arrays, term.summed)] if arrays else []
        return self._times([*counts, *totals], [factor for factor in term.factors if factor not in inner])

    @staticmethod
    def _labels_use(axis: Axis, term: Term) -> bool:
        """Whether an array of labels already runs along this axis, which then cannot be renamed."""
        indices = [index for factor in term.factors for index in (*factor.at, *factor.indices.values())]
        indices += [index for pair in term.equal for index in pair]
        return any(isinstance(index, Array) and axis in index.axes for index in indices)

    def _is_grouping(self, pair: tuple[Index, Index], term: Term) -> bool:
        group, labels = pair
        if not (isinstance(group, Axis) and isinstance(labels, Array) and len(labels.axes) == 1):
            return False
        return labels.axes[0] in term.summed and group not in term.summed and not self._labels_use(group, term)

    def _as_array(self, index: Index) -> Array:
        return self.graph.positions(index) if isinstance(index, Axis) else index

    def _reciprocal(self, array: Array) -> Array:
        return self.graph.entrywise("1 / {0}", array)

    def _times(self, arrays: Sequence[Array], factors: Sequence[Factor]) -> Array:
        """The smallest arrays are combined first."""
        ratios, factors = self._mills_ratios(factors)
        arrays = [*arrays, *ratios]
        parts = [*((self._factor(factor), factor.divides) for factor in factors), *((part, False) for part in arrays)]
        parts.sort(key=lambda part: (sum(axis.is_long for axis in part[0].axes), part[1], len(part[0].axes)))
        if not parts:
            return self.graph.constant("1")
        total, is_under = parts.pop(0)
        for array, divides in parts:
            if is_under and not divides:
                total, is_under = self.graph.entrywise("{0} / {1}", array, total), False
            else:
                total = self.graph.entrywise("{0} * {1}" if divides == is_under else "{0} / {1}", total, array)
        return self._reciprocal(total) if is_under else total

    def _mills_ratios(self, factors: Sequence[Factor]) -> tuple[list[Array], list[Factor]]:
        """Each φ/Φ as one array, since far in the tail both underflow; and the other factors."""
        tops = [k for k, part in enumerate(factors) if isinstance(part.expr, ops.NormalPdf) and not part.divides]
        bottoms = [k for k, part in enumerate(factors) if isinstance(part.expr, ops.NormalCdf) and part.divides]
        pairs, ratios = list(zip(tops, bottoms, strict=False)), []
        for pair in pairs:
            z, w = (self.value(factors[k].expr.args[0], (), factors[k].indices) for k in pair)
            left = self.graph.entrywise("np.minimum({0}, 0)", w)  # both are multiplied by exp(left²/2)
            top = self.graph.entrywise("np.exp((np.square({0}) - np.square({1})) / 2)", left, z)
            bottom = self.graph.entrywise("special.erfcx({0} / -np.sqrt(2))", left)
            right = self.graph.entrywise("special.ndtr(np.maximum({0}, 0))", w)
            ratios.append(self.graph.entrywise("{0} / ({1} * {2} * np.sqrt(2 * np.pi))", top, bottom, right))
        return ratios, [part for k, part in enumerate(factors) if not any(k in pair for pair in pairs)]

    def _read(self, stored: Stored, at: Sequence[Index]) -> Array:
        place = dict(zip(stored.axes, at, strict=True))
        return self.graph.taken(stored.array, [place.get(axis, axis) for axis in stored.array.axes])

    def _factor(self, factor: Factor) -> Array:
        expr, at, indices, _ = factor

        def scalar(part: Expr) -> Array:
            return self.value(part, at if part.shape else (), indices)

        match expr:
            case ops.Symbol() if expr.name in indices:
                return self.graph.entrywise("{0} + 1", self._as_array(indices[expr.name]))
            case ops.Symbol():
                return self._read(self.stored[expr.name], at)
            case ops.Number(value):
                return self.graph.constant(
                    repr(int(value) if value.denominator == 1 and value < 2**31 else float(value))
                )
            case ops.Zero():
                return self.graph.constant("0.0")
            case ops.Let(definition):
                named = self.whole(definition, indices)
                named.array.node.name = named.array.node.name or expr.name
                return self._read(named, at)
            case ops.Mul(factors) if not expr.shape and all(part.shape for part in factors):
                return self._total(self._chain(factors, None, None, indices))
            case ops.Inverse(matrix):
                return self._linear_algebra("np.linalg.inv({0})", matrix, at, indices)
            case ops.Log(ops.Det(matrix)) if matrix.shape and not diagonal(matrix):
                return self._linear_algebra("log_det({0})", matrix, (), indices)
            case ops.Log(ops.Sum(body, variable, lower, upper)) if body.has(ops.Exp, ops.Density):
                axis, index = self._range(expr, lower, upper, indices)
                return self.normalised(self.value(ops.Log(body), (), {**indices, variable.name: index}), axis)[1]
            case ops.Log(ops.Entry(ops.Symbol() as whole, own)) if whole.name in self.logarithms:
                return self._read(self.logarithms[whole.name], [self._index(index, indices) for index in own])
            case ops.Log(ops.NormalCdf(argument)):
                return self.graph.entrywise("special.log_ndtr({0})", scalar(argument))
            case ops.Log(argument) if (expanded := in_logarithms(argument)) is not expr:
                return scalar(expanded)
            case ops.Det(matrix):
                return self._linear_algebra("np.linalg.det({0})", matrix, (), indices)
            case ops.Density():
                return scalar(ops.Exp(ops.Log(expr)))
            case ops.Product(body, variable, lower, upper):
                axis, index = self._range(expr, lower, upper, indices)
                array = self.value(body, (), {**indices, variable.name: index})
                others = [other for other in array.axes if other is not axis]
                return self.graph.call("{0}.prod(axis=-1)", [self.graph.filled(array, [*others, axis])], others)
            case ops.Polygamma() if rational(expr.args[0]) == 0:
                return self.graph.entrywise("special.digamma({0})", scalar(expr.args[1]))
            case ops.Pow(base, exponent) if not base.shape and rational(exponent) != 2:
                return self.graph.entrywise("np.float_power({0}, {1})", scalar(base), scalar(exponent))
            case ops.Norm():
                return scalar(ops.Sqrt(expr.column.T * expr.column))
            case ops.Block():
                return self._read(self._literal(expr, indices), at)
            case ops.Relation(left, right):
                return self.graph.entrywise(f"{{0}} {expr.spelling} {{1}}", scalar(left), scalar(right))
            case ops.Function() if expr.numpy:
                function = expr.numpy.path.replace("numpy.", "np.").removeprefix("scipy.")
                return self.graph.entrywise(f"{function}({', '.join(slots(len(expr.args)))})", *map(scalar, expr.args))
        if type(expr) in _TEMPLATES:
            return self.graph.entrywise(_TEMPLATES[type(expr)], *map(scalar, expr.args))
        if type(expr) in _PAIRWISE:
            return reduce(lambda a, b: self.graph.entrywise(_PAIRWISE[type(expr)], a, b), map(scalar, expr.args))
        term = self._term(expr, at, indices)
        if isinstance(expr, ops.Add) or [part.expr for part in term.factors] != [expr]:
            return self._total(term)
        if (meaning := expr.meaning()) is None:
            raise NotDerivedError(f"{expr} has no code on NumPy, so the algorithm cannot be run")
        return self.value(meaning, at, indices)

    def _linear_algebra(self, template: str, matrix: Expr, at: Sequence[Index], indices: Indices) -> Array:
        square = self.whole(matrix, indices)
        found = self.graph.of_matrices(template, square.array, square.axes, keeps=bool(at))
        return self._read(Stored(found, square.axes), at) if at else found

    def _literal(self, block: ops.Block, indices: Indices) -> Stored:
        if any(cell.shape or cell.free & indices.keys() for cell in block.args):
            raise NotDerivedError(f"{block} has no code on NumPy: only a matrix of fixed scalars has")
        axes = tuple(map(self.axis, block.axes))
        cells = [self.value(cell) for cell in block.args]
        template = f"np.array([{', '.join(slots(len(cells), 1))}], float).reshape({{0}})"
        return Stored(self.graph.call(template, [self.graph.shape(axes), *cells], axes), axes)
