"""A formula as a linear function of one variable's sufficient statistics."""

from __future__ import annotations

from dataclasses import dataclass

from derivant.kernel.probability.entries import whole_of
from derivant.notation import ONE, ZERO, Expr, build, ops, walk
from derivant.notation.rewrite import at, replace, transform
from derivant.tactics.monomials import (
    Monomial,
    logarithm,
    product,
    scaled,
    summands,
    summed,
    tidy,
    total,
    traced,
    transposed,
)

Coefficients = dict[Expr, Expr]  # by statistic. What is free of the variable stands under 1.


class NotLinear(Exception):
    """In any statistics of the variable."""

    def __init__(self, part: Expr) -> None:
        self.part = part


def uses(expr: Expr, whole: Expr) -> dict[Expr, tuple[Expr, ...]]:
    """Each part of an array that a formula mentions, with its indices."""
    parts = walk(expr, enter=lambda part: whole.name in part.free and whole_of(part)[0] is not whole)
    return {part: whole_of(part)[1] for part in parts if whole_of(part)[0] is whole}


@dataclass(frozen=True)
class Statistics:
    """Of x, which is a symbol or one part of a plate. A function of each entry of a vector is written at `axis`."""

    x: Expr
    axis: Expr
    is_binary: bool = False  # then any function of x is linear in it
    takes_any: bool = False  # whether a term that cannot be taken apart is a statistic of its own

    @property
    def square(self) -> Expr:
        return ops.Mul(self.x, self.x.T) if self.x.shape else ops.Pow(self.x, 2)

    def across(self, statistic: Expr) -> Expr | None:
        """The C of a statistic xCx' of degree two, which only for a matrix may be other than 1."""
        if statistic is self.square:
            return ONE
        match ops.factors_of(statistic):
            case [self.x, *between, last] if last is self.x.T and not any(map(self.moves, between)):
                return build.times(*between)
        return None

    def moves(self, expr: Expr) -> bool:
        return whole_of(self.x)[0].name in expr.free

    def of(self, expr: Expr) -> Coefficients:
        found: dict[Expr, list[Expr]] = {}
        for statistic, coefficient in self._pairs(expr):
            found.setdefault(statistic, []).append(coefficient)
        return {key: value for key, terms in found.items() if not ops.is_zero(value := total(*terms))}

    def paired(self, statistic: Expr, coefficient: Expr) -> Expr:
        """The term that a statistic and its coefficient make."""
        x = self.x
        if x.shape and (across := self.across(statistic)):
            return traced(product(across, x.T, coefficient, x))
        if statistic is x and x.shape and x.rows is not x.cols:
            return traced(product(x.T, coefficient))
        if self.axis.name in statistic.free - x.free:
            return ops.Sum(product(coefficient, statistic), self.axis, 1, x.rows)
        return traced(product(coefficient, statistic))

    def _pairs(self, expr: Expr) -> list[tuple[Expr, Expr]]:
        if not self.moves(expr):
            return [(ONE, expr)]
        if len(terms := summands(expr)) > 1:
            return [pair for term in terms for pair in self._pairs(term)]
        constant, moving = Monomial.of(expr).apart([whole_of(self.x)[0].name])
        try:
            pairs = self._of_product(moving)
        except NotLinear:
            if not (self.takes_any or self.is_binary):
                raise
            pairs = [(moving.tree(), ONE)]
        return [(key, product(constant.tree(), value)) for pair in pairs for key, value in self._by_cases(*pair)]

    def _by_cases(self, statistic: Expr, coefficient: Expr) -> list[tuple[Expr, Expr]]:
        """f(b) is b*f(1) + (1 - b)*f(0), where b is an indicator in the statistic, or x itself if that is 0 or 1."""
        x, inside = self.x, walk(statistic, enter=lambda part: not isinstance(part, (ops.Binder, ops.Let)))
        if self.is_binary and statistic not in (ONE, x):
            at_0, at_1 = (_with_values(statistic, {x: value}) for value in (ZERO, ONE))
            return [(ONE, product(coefficient, at_0)), (x, product(coefficient, total(at_1, -at_0)))]
        holds = next((part for part in inside if isinstance(part, ops.Indicator) and not self.moves(part)), None)
        if holds is None:
            return [(statistic, coefficient)]
        fails = ops.Indicator(ops.negation(holds.condition))
        return [
            (key, product(coefficient, true, value))
            for true, false in ((holds, fails), (fails, holds))
            for key, value in self._pairs(_with_values(statistic, {true: ONE, false: ZERO}))
        ]

    def _of_product(self, moving: Monomial) -> list[tuple[Expr, Expr]]:
        match list(moving.powers.items()):
            case powers if sums := [part for part, power in powers if isinstance(part, ops.Add) and power == 1]:
                others = product(moving.tree(), 1 / sums[0])
                return [pair for term in summands(sums[0]) for pair in self._pairs(product(others, term))]
            case powers if series := [part for part, power in powers if isinstance(part, ops.Sum) and power == 1]:
                others = product(moving.tree(), 1 / series[0])
                if series[0].variable.name not in others.free:
                    return self._of_sum(ops.Sum(product(others, series[0].body), *series[0].args[1:]))
            case [(ops.Trace(ops.Add(terms)), 1)]:
                return [pair for term in terms for pair in self._pairs(traced(term))]
            case [(ops.Trace(inner) | (ops.Mul() as inner), 1)]:
                return self._of_cycle(Monomial.of(inner).matrices if inner.shape else list(ops.factors_of(inner)))
            case [(inner, 2)]:
                return self._of_square(inner.matrix if isinstance(inner, ops.Norm) else inner, [], [])
        whole, x = moving.tree(), self.x
        entries = [use for use, _ in uses(whole, whole_of(x)[0]).items() if use is not x]
        if not entries:
            return [(whole, ONE)]
        if len(entries) > 1 or not x.is_vector:
            raise NotLinear(whole)
        return self._of_entry(
            replace(whole, {entries[0]: ops.Entry(x, self.axis)}), ops.Delta(whole_of(entries[0])[1][-1], self.axis)
        )

    def _of_sum(self, series: ops.Sum) -> list[tuple[Expr, Expr]]:
        x, plate = self.x, (series.variable, series.lower, series.upper)
        entry, is_over_entries = ops.indexed(x, self.axis) if x.is_vector else x, plate[1:] == (ONE, x.rows)
        if x.is_vector and is_over_entries and [*uses(body := at(series, self.axis), whole_of(x)[0])] == [entry]:
            each = Statistics(entry, self.axis, takes_any=self.takes_any).of(body)
            constant = summed(each.pop(ONE, ZERO), (self.axis, *plate[1:]))
            return [(ONE, constant), *(pair for item in each.items() for pair in self._of_entry(*item))]
        if plate[0].name in x.free:
            raise NotLinear(series)
        if plate[0] is self.axis:
            plate = (build.symbol(ops.fresh_name("j", series.free | x.free | {self.axis.name}, "l")), *plate[1:])
        pairs = self._pairs(at(series, plate[0]))
        if not self.takes_any and any(plate[0].name in key.free for key, _ in pairs):
            raise NotLinear(series)
        return [
            (summed(self.paired(key, value), plate), ONE) if plate[0].name in key.free else (key, summed(value, plate))
            for key, value in pairs
        ]

    def _of_entry(self, statistic: Expr, coefficient: Expr) -> list[tuple[Expr, Expr]]:
        """From a statistic of the vector's entry at `axis`, which is summed over."""
        x, entry = self.x, ops.Entry(self.x, self.axis)
        if statistic not in (entry, ops.Pow(entry, 2)):
            return [(statistic, coefficient)]
        if statistic is entry:
            return [(x, self.vector(coefficient))]
        outside, inside = Monomial.of(coefficient).apart([self.axis.name])
        diagonal = ops.Diag(self.vector(inside.tree())) if inside.powers else ops.Identity(x.rows)
        return [(self.square, product(outside.tree(), diagonal))]

    def vector(self, entry: Expr) -> Expr:
        """The vector that has this at `axis`."""
        (outside, inside), size = Monomial.of(entry).apart([self.axis.name]), self.x.rows
        whole, indices = whole_of(entry := inside.tree())
        vector = ops.indexed(whole, *indices[:-1])
        if indices[-1:] != (self.axis,) or vector.rows is not size or self.axis.name in vector.free:
            vector = ops.Ones(size) if entry is ONE else ops.Vector(entry, self.axis, 1, size)
        return product(outside.tree(), vector)

    def _of_cycle(self, chain: list[Expr]) -> list[tuple[Expr, Expr]]:
        """The trace of a product."""
        x, places = self.x, [k for k, factor in enumerate(chain) if self.moves(factor)]
        first, last = places[0], places[-1]
        rest = [*chain[last + 1 :], *chain[:first]]
        if len(places) == 2 and chain[first] is transposed(chain[last]):
            return self._of_square(chain[last], chain[first + 1 : last], rest)
        if len(places) > 1:
            raise NotLinear(traced(product(*chain)))
        moving = chain[first]
        if x.rows is x.cols and x.shape and moving in (x, ops.Inverse(x)):
            return [(moving, product(*rest) if rest else ops.Identity(x.rows))]
        if isinstance(moving, ops.Add):
            return [
                pair
                for term in moving.terms
                for pair in self._pairs(traced(product(*chain[:first], term, *chain[first + 1 :])))
            ]
        around = product(*rest) if rest else ops.Identity(moving.rows)
        if isinstance(moving, ops.Transpose):
            moving, around = moving.matrix, transposed(around)
        offset, left, right = self.affine(moving)
        slope = product(transposed(left), transposed(around), transposed(right))
        return [(ONE, traced(product(around, offset))), (x, slope)]

    def _of_square(self, inner: Expr, between: list[Expr], after: list[Expr]) -> list[tuple[Expr, Expr]]:
        """tr(u'AuC), for symmetric A and C, where u = a + LxR."""
        if self.x.cols is not ONE and self.x.T in walk(inner):  # it is tr(uCu'A) too
            inner, between, after = total(*map(transposed, summands(inner))), after, between
        x, (offset, left, right) = self.x, self.affine(inner)
        if all(Monomial.of(term).number < 0 for term in summands(offset)):  # as in (x - a - b)**2
            offset, left = scaled(-1, offset), product(-1, left)
        weight = product(transposed(left), *between, left) if left.shape or between else product(left**2)
        spread = product(right, *after, transposed(right))
        linear = [product(2, transposed(left), *between, offset, *after, transposed(right))]
        pairs = [(ONE, traced(product(transposed(offset), *between, offset, *after))), *((x, term) for term in linear)]
        if x.shape and not weight.shape:
            weight = product(weight, ops.Identity(x.rows))
        if x.cols is ONE:
            return [*pairs, (self.square, product(spread, weight))]
        each = Monomial.of(spread)
        across, each.matrices = each.matrices, []
        return [*pairs, (build.times(x, *across, x.T), product(each.tree(), weight))]

    def affine(self, expr: Expr) -> tuple[Expr, Expr, Expr]:
        """a, L and R, where the formula is a + LxR."""
        x, zero = self.x, ops.Zero(expr.rows, expr.cols)
        if expr is x or not self.moves(expr):
            return (zero, ONE, ONE) if expr is x else (expr, ZERO, ONE)
        if len(terms := summands(expr)) > 1:
            parts = [self.affine(term) for term in terms]
            slopes = [(left, right) for _, left, right in parts if left is not ZERO]
            if len({right for _, right in slopes}) > 1:
                raise NotLinear(expr)
            lefts = [left for left, _ in slopes]
            if any(left.shape for left in lefts):
                lefts = [left if left.shape else product(left, ops.Identity(x.rows)) for left in lefts]
            return total(*(offset for offset, _, _ in parts)), total(*lefts), slopes[0][1]
        if isinstance(expr, ops.Sum) and expr.shape:
            if x.cols is not ONE or expr.cols is not ONE or expr.variable.name in x.free:
                raise NotLinear(expr)
            offset, left, right = self.affine(expr.body)
            plate = (expr.variable, expr.lower, expr.upper)
            return offset if ops.is_zero(offset) else summed(offset, plate), summed(left, plate), right
        constant, moving = Monomial.of(expr).apart([whole_of(x)[0].name])
        offset, left, right = self._affine_product(moving, zero)
        return product(constant.tree(), offset), product(constant.tree(), left), right

    def _affine_product(self, moving: Monomial, zero: Expr) -> tuple[Expr, Expr, Expr]:
        x, chain = self.x, moving.matrices
        match list(moving.powers.items()):
            case []:
                pass
            case [(ops.Mul(factors), 1)] if not chain:
                chain = list(factors)
                if any(isinstance(factor, ops.Transpose) and self.moves(factor) for factor in chain):
                    chain = [transposed(factor) for factor in reversed(chain)]
            case [(ops.Entry() as entry, 1)] if x.is_vector and whole_of(entry)[0] is whole_of(x)[0]:
                return zero, product(*chain, ops.unit_vector(entry.indices[-1], x.rows).T), ONE
            case [(ops.Sum() as series, 1)] if not chain and (pairs := self.of(series)).keys() <= {ONE, x}:
                return pairs.get(ONE, ZERO), transposed(pairs[x]), ONE
            case [(inner, 1)] if (inner is x or isinstance(inner, ops.Add)) and not any(map(self.moves, chain)):
                offset, left, right = self.affine(inner)
                return product(*chain, offset), product(*chain, left), right
            case _:
                raise NotLinear(moving.tree())
        places = [k for k, factor in enumerate(chain) if self.moves(factor)]
        if len(places) != 1 or not (chain[places[0]] is x or isinstance(chain[places[0]], (ops.Add, ops.Sum))):
            raise NotLinear(moving.tree())
        before, (inner, *after) = chain[: places[0]], chain[places[0] :]
        offset, left, right = self.affine(inner)
        return tidy(product(*before, offset, *after)), product(*before, left), product(right, *after)


def _with_values(expr: Expr, values: dict[Expr, Expr]) -> Expr:
    """With the logarithm of each product that results taken apart."""
    expr = tidy(replace(expr, values, tidy=True))
    return tidy(transform(expr, lambda part: total(*logarithm(part.argument)) if isinstance(part, ops.Log) else part))
