"""The logarithm of a kernel as a list of summands, each a weight times a function of the variable, summed over data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from derivant.kernel.probability.entries import root_and_indices, selected
from derivant.notation import ONE, ZERO, Expr, build, ops, rewrite, walk
from derivant.notation.build import symbol
from derivant.notation.plates import Plate
from derivant.tactics.factoring import HALF, Product, written_out

Name = Callable[[ops.Sum], Expr]  # gives a sum over data the name that a reader expects


@dataclass(frozen=True)
class Summand:
    weight: Expr  # a scalar, free of the variable
    core: Expr = ONE
    plates: tuple[Plate, ...] = ()  # outermost first

    def of(self, core: Expr, weight: Expr = ONE) -> Summand:
        return Summand(self.weight * weight, core, self.plates)

    def within(self, binder: ops.Binder) -> tuple[Summand, Expr]:
        """With one more plate, and the body of the sum or the product over it."""
        taken = binder.free.union(self.weight.free, (index.name for index, _, _ in self.plates))
        index = symbol(ops.fresh_name(binder.variable.name, taken, *"ijl"))
        return replace(self, plates=(*self.plates, (index, binder.lower, binder.upper))), rewrite.at(binder, index)

    def total(self, value: Expr = ONE, name: Name = lambda total: total) -> Expr:
        """The sum over the plates of the weight times a scalar or a matrix, with all that is constant taken out."""
        if ops.is_zero(value) or self.weight is ZERO:
            return ops.Zero(value.rows, value.cols)
        indices = {index.name for index, _, _ in self.plates}
        scale, matrices = _scalar_and_matrices(value)
        moving, fixed = Product.of(self.weight * scale, distribute=False).partition(lambda p: bool(p.free & indices))
        places = [k for k, factor in enumerate(matrices) if factor.free & indices] or [0, -1]
        before, inner, after = matrices[: places[0]], matrices[places[0] : places[-1] + 1], matrices[places[-1] + 1 :]
        body, count = build.times(moving.tree(), *inner), ONE
        for plate in reversed(self.plates):
            if plate[0].name in body.free:
                body = ops.Sum(body, *plate)
            else:
                count = count * (plate[2] - plate[1] + 1 if plate[1] is not ONE else plate[2])
        body = name(body) if isinstance(body, ops.Sum) and indices else body
        scale, rest = _scalar_and_matrices(body)
        return scaled(count * fixed.tree() * scale, build.times(*before, *rest, *after))

    def tree(self) -> Expr:
        return self.total(self.core)

    def at(self, labels: Sequence[Expr], plates: Sequence[Plate]) -> Summand:
        """What it adds where these labels equal the plates' indices. Those must be new to it."""
        weight, core, around = self.weight, self.core, list(self.plates)
        renamed = dict[str, Expr]()
        for label, (index, first, last) in zip(labels, plates, strict=True):
            if (label, first, last) in around:
                around.remove((label, first, last))
                renamed[label.name] = index
            else:
                weight = selected(weight, label, index) * ops.Indicator(ops.Equal(label, index))
                core = selected(core, label, index)
        return Summand(rewrite.substitute(weight, renamed), rewrite.substitute(core, renamed), tuple(around))

    def avoiding(self, names: Iterable[str]) -> Summand:
        """With other indices than these."""
        taken = {*names, *self.weight.free, *self.core.free, *(index.name for index, _, _ in self.plates)}
        new: dict[str, Expr] = {}
        for index in (index for index, _, _ in self.plates if index.name in names):
            new[index.name] = symbol(ops.fresh_name(index.name, taken, *"ijl"))
            taken.add(new[index.name].name)
        weight, core = (rewrite.substitute(part, new) for part in (self.weight, self.core))
        plates = ((rewrite.substitute(part, new) for part in plate) for plate in self.plates)
        return Summand(weight, core, tuple((index, first, last) for index, first, last in plates))

    def for_entry(self, whole: Expr, plates: Sequence[Plate], one: Expr) -> Summand | None:
        """Its share in the entry of `whole` at the plates' indices, called `one`; None if it ties entries together."""
        own = self.avoiding([index.name for index, _, _ in plates])
        found = {part: root_and_indices(part) for part in walk(own.core)}
        parts = {part: at for part, (root, at) in found.items() if root is whole and len(at) >= len(plates)}
        core = rewrite.replace(own.core, {part: ops.indexed(one, *at[len(plates) :]) for part, at in parts.items()})
        if len(places := {at[: len(plates)] for at in parts.values()}) != 1 or whole.name in core.free:
            return None
        return replace(own, core=core).at(places.pop(), plates)


def scaled(scale: Expr, matrix: Expr) -> Expr:
    """With a fraction in front of a product of matrices, and never around it."""
    if isinstance(scale, ops.Neg):
        return -scaled(scale.operand, matrix)
    if matrix.shape and isinstance(scale, ops.Div):
        return ops.Mul(scale, *ops.factors_of(matrix))
    return scale * matrix


def _scalar_and_matrices(value: Expr) -> tuple[Expr, list[Expr]]:
    match value:
        case ops.Neg(operand):
            scale, matrices = _scalar_and_matrices(operand)
            return -scale, matrices
        case _ if value.shape is None:
            return value, []
        case ops.Div(top, bottom):
            scale, matrices = _scalar_and_matrices(top)
            return scale / bottom, matrices
        case ops.Mul(factors):
            parts = [_scalar_and_matrices(factor) for factor in factors]
            return build.times(*(scale for scale, _ in parts)), [each for _, matrices in parts for each in matrices]
    return ONE, [value]


def summands(kernel: Product, x: Expr) -> list[Summand]:
    """Of the logarithm of a product whose factors are positive."""
    powers = (each for base, k in kernel.powers.items() for each in _of_power(base, k, Summand(ONE), x))
    return [*powers, *(each for exponent in kernel.exponents for each in _of_sum(exponent, Summand(ONE), x))]


def _of_power(base: Expr, exponent: Expr, around: Summand, x: Expr) -> Iterator[Summand]:
    if x.name not in exponent.free:
        yield from _of_log(base, around.of(ONE, exponent), x)
    elif x.name not in base.free:
        yield from _of_sum(exponent, around.of(ONE, ops.Log(base)), x)
    else:
        yield around.of(exponent * ops.Log(base))


def _of_log(expr: Expr, around: Summand, x: Expr) -> Iterator[Summand]:
    if expr is ONE:
        return
    match expr:
        case ops.Exp(exponent):
            yield from _of_sum(exponent, around, x)
        case _ if x.name not in expr.free:
            yield around.of(ops.Log(expr))
        case ops.Let(inner):
            yield from _of_log(inner, around, x)
        case ops.Density():
            yield from _of_log(written_out(expr), around, x)
        case ops.Mul(factors) if expr.is_of_scalars:
            yield from (each for factor in factors for each in _of_log(factor, around, x))
        case ops.Div(top, bottom):
            yield from (*_of_log(top, around, x), *_of_power(bottom, -ONE, around, x))
        case ops.Sqrt(inner):
            yield from _of_power(inner, HALF, around, x)
        case ops.Pow(base, exponent) if base is x or (ops.rational(exponent) or 1) % 2:
            yield from _of_power(base, exponent, around, x)
        case ops.Product():
            around, body = around.within(expr)
            yield from _of_log(body, around, x)
        case _:
            yield from _by_cases(around.of(ops.Log(expr)), x)


def _of_sum(expr: Expr, around: Summand, x: Expr) -> Iterator[Summand]:
    match expr:
        case _ if x.name not in expr.free:
            yield around.of(expr)
        case ops.Let(inner):
            yield from _of_sum(inner, around, x)
        case ops.Add(terms):
            yield from (each for term in terms for each in _of_sum(term, around, x))
        case ops.Sum():
            around, body = around.within(expr)
            yield from _of_sum(body, around, x)
        case ops.Log(inner):
            yield from _of_log(inner, around, x)
        case _:
            moving, fixed = Product.of(expr, distribute=False).partition(lambda part: x.name in part.free)
            around, core = around.of(ONE, fixed.tree()), moving.tree()
            sums = [base for base, k in moving.powers.items() if k is ONE and isinstance(base, ops.Add)]
            if len(moving.powers) == 1 and not moving.exponents and core in moving.powers and core is not expr:
                yield from _of_sum(core, around, x)
            elif sums:
                rest = Product({b: k for b, k in moving.powers.items() if b is not sums[0]}, moving.exponents).tree()
                yield from (each for term in ops.terms_of(sums[0]) for each in _of_sum(term * rest, around, x))
            else:
                yield from _by_cases(around.of(core), x)


def _by_cases(summand: Summand, x: Expr) -> Iterator[Summand]:
    """A function of an indicator is its value at 1 where the condition holds, and at 0 elsewhere."""
    inside = walk(summand.core, enter=lambda part: not isinstance(part, (ops.Binder, ops.Let)))
    holds = next((part for part in inside if isinstance(part, ops.Indicator) and x.name not in part.free), None)
    if holds is None:
        yield summand
        return
    fails = ops.Indicator(ops.negation(holds.condition))
    for true, false in ((holds, fails), (fails, holds)):
        core = rewrite.replace(summand.core, {true: ONE, false: ZERO}, tidy=True)
        yield from _of_sum(core, summand.of(ONE, true), x)
