"""What the vectoriser reads off an indexed formula: which terms count, what repeats, and how large a term is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.build import symbol
from derivant.notation.ops import fresh_name, rational
from derivant.numeric.trees import meaning

Equations = frozenset[frozenset[Expr]]  # each is its two sides


def selectors(term: Expr, size_only: bool = False) -> Equations:
    """The equations without which the term is 0, as z[i] == k is for delta(z[i], k)*y[i].

    With `size_only` the term is a logarithm, and it is -∞ without them.
    """
    vanishes: dict[Expr, Equations] = {}
    is_one: dict[Expr, Equations] = {}
    none: Equations = frozenset()
    for part in walk(term, enter=lambda part: part.has(ops.Delta, ops.Indicator)):
        zeros, ones = ([known.get(arg, none) for arg in part.args] for known in (vanishes, is_one))
        match part:
            case ops.Delta(left, right) | ops.Equal(left, right):
                sides = frozenset(map(meaning, (left, right)))
                is_exact = all(isinstance(side, (ops.Symbol, ops.Entry)) and not side.shape for side in sides)
                vanishes[part] = frozenset({sides}) if is_exact and len(sides) == 2 else none
            case ops.Mul() | ops.And() | ops.Indicator() | ops.Let() | ops.Neg() | ops.Abs() | ops.Transpose():
                vanishes[part] = none.union(*zeros)
                is_one[part] = none if isinstance(part, ops.Neg) else frozenset.intersection(*ones)
            case ops.Div():
                vanishes[part], is_one[part] = zeros[0], frozenset.intersection(*ones)
            case ops.Add():
                vanishes[part] = frozenset.intersection(*zeros)
            case ops.Pow(_, exponent):
                vanishes[part], is_one[part] = zeros[0] if (rational(exponent) or 0) > 0 else none, zeros[1] | ones[0]
            case ops.Exp():
                is_one[part] = zeros[0]
            case ops.Log():
                vanishes[part] = ones[0]
            case ops.Sum(_, index):
                vanishes[part] = frozenset(pair for pair in zeros[0] if all(index.name not in x.free for x in pair))
    return vanishes.get(term.argument if size_only and isinstance(term, ops.Log) else term, none)


def matches(equations: Equations, index: Expr, varying: frozenset[str]) -> list[tuple[Expr, Expr]]:
    """Those that set a label, which depends on the index alone, equal to a key, which depends on the loops outside."""
    outside = varying - {index.name}
    pairs = (pair for one, other in map(tuple, equations) for pair in ((one, other), (other, one)))
    return sorted(
        (
            (label, key)
            for label, key in pairs
            if index.name in label.free - key.free and outside.isdisjoint(label.free) and outside & key.free
        ),
        key=str,
    )


def through_label(
    part: Expr, varying: frozenset[str], sizes: Mapping[Expr, Expr]
) -> tuple[Expr, Expr, Expr, Expr] | None:
    """If the part varies only through one label: it in a new index, that index, the label, and how many there are.

    A label is an index that is itself data, or one of `sizes`, which says how many values each takes.
    """
    for label, size in (*sizes.items(), *_labels(part, varying)):
        index = symbol(fresh_name("k", {inner.name for inner in walk(part) if isinstance(inner, ops.Symbol)}))
        body = _replaced(part, label, index, varying)
        if varying.isdisjoint(body.free | size.free) and size is not ONE:
            return body, index, label, size
    return None


def picking_label(binder: ops.Binder, varying: frozenset[str]) -> tuple[Expr, Expr] | None:
    """A label by which the terms pick a matrix, as z[i] in S[z[i]], and the term as it is while that stays the same."""
    own, body = binder.variable.free, binder.body
    for part in varying_parts(body, own):
        if not isinstance(part, ops.Slice) or len(part.axes) != 2 or own & part.whole.free:
            continue
        (label,) = part.indices
        if label.has(ops.Indexed) and label.free & (varying | own) == own and label.free <= body.free:
            return label, _replaced(body, label, symbol(fresh_name("k", body.free)), own)
    return None


def tabulated(part: Expr, varying: frozenset[str], sizes: Mapping[Expr, Expr]) -> ops.Indexed | None:
    """A part such as inv(S[z[i]]) as a look-up in the table of its few values."""
    if (found := through_label(part, varying, sizes)) is None:
        return None
    body, index, label, size = found
    table = ops.Vector(ops.Indicator(body) if isinstance(body, ops.Condition) else body, index, ONE, size)
    return (ops.Slice if part.shape else ops.Entry)(table, label)


def _labels(part: Expr, varying: frozenset[str]) -> Iterator[tuple[Expr, Expr]]:
    for inner in varying_parts(part, varying):
        if isinstance(inner, ops.Indexed):
            for index, size in indexed_axes(inner):
                if index.has(ops.Indexed) and index.free <= part.free:
                    yield index, size


def _replaced(part: Expr, label: Expr, index: Expr, varying: frozenset[str]) -> Expr:
    def is_open(inner: Expr) -> bool:
        rebinds = isinstance(inner, ops.Binder) and inner.variable.name in label.free
        return inner is not label and not rebinds and not varying.isdisjoint(inner.free)

    done = {label: index}
    for inner in walk(part, enter=is_open):
        if inner.args and is_open(inner):
            done[inner] = inner.with_args([done.get(arg, arg) for arg in inner.args])
    return done.get(part, part)


def indexed_axes(part: ops.Indexed) -> list[tuple[Expr, Expr]]:
    """Each index, with the length of the axis along which it runs."""
    whole = part.whole
    is_in_row = isinstance(part, ops.Entry) and whole.rows is ONE and len(part.indices) == 1
    return list(
        zip(part.indices, (whole.cols,) if is_in_row else (*whole.plates, whole.rows, whole.cols), strict=False)
    )


def varying_parts(expr: Expr, names: frozenset[str]) -> Iterator[Expr]:
    """The parts that mention one of these names."""
    return (part for part in walk(expr, enter=lambda part: bool(names & part.free)) if names & part.free)


def varying_shapes(roots: tuple[Expr, ...], names: frozenset[str], fixed: frozenset[str]) -> list[ops.Args] | None:
    """The axes of the matrices that differ with these names, or None if such matrices cannot be stacked.

    Their sizes may mention only the `fixed` names.
    """
    shapes: dict[ops.Args, None] = {}
    for part in (part for root in roots for part in varying_parts(root, names)):
        if isinstance(part, ops.HasFullRank) or (
            isinstance(part, ops.Pow) and part.shape and names & part.exponent.free
        ):
            return None
        if part.shape:
            if not all(axis.free <= fixed - names for axis in part.axes):
                return None
            shapes[part.axes] = None
    return list(shapes)


def outer_factors(term: Expr) -> tuple[Expr, ...]:
    """A column and a row whose product is this prepared matrix, or else the matrix alone."""
    coefficient, matrix = term.factors if isinstance(term, ops.Mul) and not term.factors[0].shape else (ONE, term)
    factors = ops.factors_of(meaning(matrix))
    if not (cut := next((k for k, factor in enumerate(factors) if k and factor.rows is ONE), 0)):
        return (term,)
    column, row = (ops.Mul(*side) if len(side) > 1 else side[0] for side in (factors[:cut], factors[cut:]))
    return column if coefficient is ONE else ops.Mul(coefficient, column), row
