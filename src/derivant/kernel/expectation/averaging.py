"""The expectation over one draw, given all the random variables that do not descend from it.

Given those, the parts of a plate are independent. The rules work on the formula as written, so its sums and squares
stay as they are; the normal form is tried only on a part that no rule fits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations, pairwise

from derivant.distributions.families import NORMAL
from derivant.kernel.certificates import Range
from derivant.kernel.expectation.one_draw import MAX_DEGREE, OneDraw, WholePlate, degree
from derivant.kernel.expectation.scope import Scope, is_finite
from derivant.kernel.expectation.slack import Slack
from derivant.kernel.outcome import Unproved
from derivant.notation import ONE, TWO, Expr, build, ops, rewrite, walk
from derivant.notation.draws import Draw

Indices = tuple[Expr, ...]


class Averaging:
    def __init__(self, scope: Scope, draw: Draw, slack: Slack | None = None) -> None:
        """With a `slack`, each mean is moved so that nothing cancels."""
        self.scope, self.attempt, self.draw, self.slack = scope, scope.attempt, draw, slack
        self._normalised: set[Expr] = set()

    def varies(self, expr: Expr) -> bool:
        return self.draw.name in expr.free

    def mean(self, expr: Expr) -> Expr:
        if not self.varies(expr):
            return expr
        try:
            return self.linear(expr) or self._nonlinear(expr)
        except Unproved as failure:
            if expr in self._normalised or (normal := self.attempt.matrix(expr).tree()) is expr:
                raise
            self._normalised |= {expr, normal}
            try:
                return self.scope.value(self.mean(self.scope.checked(normal, expr)))
            except Unproved:
                raise failure from None
            finally:
                self._normalised -= {expr, normal}

    def linear(self, expr: Expr) -> Expr | None:
        moving = [arg for arg in expr.args if self.varies(arg)]
        match expr:
            case ops.Let(definition):
                return self.mean(definition)
            case ops.Sum() | ops.Vector() if is_finite(expr) and not any(map(self.varies, expr.args[1:])):
                return self._inside(expr, self.mean)
            case ops.Add() | ops.Neg() | ops.Transpose() | ops.Trace() | ops.Diag() | ops.Block():
                pass
            case ops.Mul() if len(moving) == 1:
                pass
            case ops.Div(_, bottom) if not self.varies(bottom):
                pass
            case ops.Indexed(whole, indices) if not self._is_part(whole) and not any(map(self.varies, indices)):
                pass
            case _:
                return None
        return expr.with_args([self.mean(arg) for arg in expr.args])

    def _inside(self, binder: ops.Binder, average: Callable[[Expr], Expr]) -> Expr:
        averages = self.scope.inside(binder, average)
        return self.slack.termwise(averages) if self.slack else averages

    def _nonlinear(self, expr: Expr) -> Expr:
        parts = self._parts(expr)
        is_of_one = parts is not None and len(parts) == 1
        if (not is_of_one or degree(expr, self.draw.name) == 2) and (product := self.of_two(expr)) is not None:
            return product
        if is_of_one and parts:
            with self._one(parts[0]) as one:
                return one.mean(self._in_terms_of(one, expr, parts[0]))
        if self._is_normal_polynomial(expr):
            with suppress(Unproved):
                return self._of_independent(expr, parts)
            with self._one(()) as one:
                return one.mean(self._in_terms_of(one, expr, ()))
        return self._of_independent(expr, parts)

    def _is_normal_polynomial(self, *factors: Expr) -> bool:
        """A plate of normal scalars is a normal vector, whose higher moments are known."""
        order = sum(degree(factor, self.draw.name) for factor in factors)
        return self.draw.law.family is NORMAL and self.draw.whole.is_vector and 2 < order <= MAX_DEGREE

    def _is_part(self, expr: Expr) -> bool:
        while isinstance(expr, ops.Indexed):
            expr = expr.whole
        return expr is self.draw.whole

    def _uses(self, expr: Expr) -> dict[Expr, Indices]:
        """Each place where the draw stands, with its indices there."""
        uses: dict[Expr, Indices] = {}
        for part in walk(expr, enter=lambda part: self.varies(part) and not self._is_part(part)):
            if self._is_part(inner := part):
                uses[part] = ()
                while isinstance(inner, ops.Indexed):
                    uses[part], inner = (*inner.indices, *uses[part]), inner.whole
        return uses

    def _parts(self, expr: Expr) -> list[Indices] | None:
        """The parts of the plate that a formula involves, if they can be listed. () stands for the whole."""
        count, uses = len(self.draw.plates), self._uses(expr).values()
        if any(self.varies(index) for indices in uses for index in indices) and count:
            raise Unproved(f"{self.draw.name} is its own index in {expr}")
        if any(len(indices) < count for indices in uses):
            return [()]
        parts = list(dict.fromkeys(indices[:count] for indices in uses))
        bound = {part.variable.name for part in walk(expr) if isinstance(part, ops.Binder)}
        return parts if all(bound.isdisjoint(index.free) for part in parts for index in part) else None

    @contextmanager
    def _one(self, part: Indices) -> Iterator[OneDraw]:
        """One part of the plate, under a name of its own; or a whole plate of scalars, as a vector."""
        draw = self.draw
        if len(part) < len(draw.plates):
            if not draw.whole.is_vector:
                raise Unproved(f"the kernel takes the expectation of the plate {draw.name} only part by part")
            with self.scope.variable(
                Range(draw.whole, ops.REALS.lower, ops.REALS.upper, False), draw.statement
            ) as over:
                yield WholePlate(self.scope, over.variable, draw, self.slack)
            return
        self.attempt.matrix(element := ops.indexed(draw.whole, *part))  # the indices are in range
        law = draw.at(draw.law, part)
        assert isinstance(law, ops.Law)
        with self.scope.drawn(ops.Symbol(*element.shape or (), data=draw.name), law) as over:
            yield OneDraw(self.scope, over.variable, law, self.slack)

    def _in_terms_of(self, one: OneDraw, expr: Expr, part: Indices) -> Expr:
        expr = rewrite.transform(expr, lambda e: e.definition if isinstance(e, ops.Let) and self.varies(e) else e)
        if not self.draw.plates or not part:
            return rewrite.substitute(expr, {self.draw.name: one.x})
        uses = self._uses(expr).items()
        return rewrite.replace(expr, {use: ops.indexed(one.x, *indices[len(part) :]) for use, indices in uses})

    def _of_independent(self, expr: Expr, parts: Sequence[Indices] | None) -> Expr:
        """A product of functions of different parts."""
        if isinstance(expr, ops.Exp) and not isinstance(product := self._exponential(expr.argument), ops.Exp):
            return self.mean(product)
        if isinstance(expr, ops.Product) and is_finite(expr) and not any(map(self.varies, expr.args[1:])):
            inner = {part.variable for part in walk(expr.body) if isinstance(part, ops.Binder)}
            own = self._parts(expr.body) or []
            if len(own) == 1 and expr.variable in own[0] and expr.variable not in inner:
                return self.scope.inside(expr, self.mean)
        if isinstance(expr, ops.Mul) and expr.is_of_scalars and parts:
            groups: dict[Indices | None, list[Expr]] = {}
            for factor in expr.factors:
                own = self._parts(factor) or []
                groups.setdefault(own[0] if len(own) == 1 else () if own else None, []).append(factor)
            if () not in groups and all(self.attempt.is_zero(_same(*pair)) for pair in combinations(parts, 2)):
                return ops.Mul(*(self.mean(build.side_by_side(*group)) for group in groups.values()))
        raise Unproved(f"no rule gives the expectation of {expr}, which ties several of the {self.draw.name} together")

    def _exponential(self, exponent: Expr, scale: Expr = ONE) -> Expr:
        """exp(scale*exponent), as a product over the terms of the exponent."""
        match exponent:
            case ops.Add(terms):
                return build.side_by_side(*(self._exponential(term, scale) for term in terms))
            case ops.Neg(operand):
                return self._exponential(operand, -scale)
            case ops.Div(top, bottom) if not self.varies(bottom):
                return self._exponential(top, scale / bottom)
            case ops.Mul(factors) if exponent.is_of_scalars and len(moving := [*filter(self.varies, factors)]) == 1:
                return self._exponential(moving[0], build.times(scale, *(f for f in factors if f is not moving[0])))
            case ops.Sum(body, index, lower, upper) if is_finite(exponent) and index.name not in scale.free:
                return ops.Product(self._exponential(body, scale), index, lower, upper)
        return ops.Exp(scale * exponent)

    def of_two(self, expr: Expr) -> Expr | None:
        """A product of two random factors is the product of their means, plus a term in their covariance."""
        match expr:
            case ops.Pow(ops.Norm(u), two) if two is TWO and u.cols is ONE:
                return ops.Add(ops.Pow(ops.Norm(self.mean(u)), 2), _trace(self.covariance(u, u)))
            case ops.Pow(u, two) if two is TWO and u.shape is None:
                return ops.Add(ops.Pow(self.mean(u), 2), self.covariance(u, u))
            case ops.Mul(factors) if len(places := [k for k, f in enumerate(factors) if self.varies(f)]) == 2:
                first, last = places
            case _:
                return None
        u, v, before, after = factors[first], factors[last], factors[:first], factors[last + 1 :]
        scalars = [factor for factor in factors[first + 1 : last] if not factor.shape]
        between = [factor for factor in factors[first + 1 : last] if factor.shape]
        if not u.shape and not v.shape:
            extra = [self.covariance(u, v), *between]
        elif u.is_vector and v.shape and v.rows is ONE and not between:
            extra = [self.covariance(u, v.T)]
        elif u.shape and u.rows is ONE and v.is_vector and all(a.cols is b.rows for a, b in pairwise([u, *between, v])):
            extra = [_trace(build.times(*between, self.covariance(v, u.T)))]
        else:
            return None
        return ops.Add(ops.Mul(*map(self.mean, factors)), build.times(*before, *scalars, *extra, *after))

    def covariance(self, u: Expr, v: Expr) -> Expr:
        """Of two scalars or columns."""
        if not (self.varies(u) and self.varies(v)):
            return ops.Zero(u.rows, v.rows)
        left, right = self._parts(u), self._parts(v)
        if any(each is None or len(each) > 1 for each in (left, right)) and self._is_normal_polynomial(u, v):
            left = right = [()]
        if left is None or len(left) > 1:
            return self._termwise(u, lambda term: self.covariance(term, v))
        if right is None or len(right) > 1:
            return self._termwise(v, lambda term: self.covariance(u, term).T).T
        [i], [j] = left, right
        if not i or not j:
            i = j = ()
        with self._one(i) as one:
            return _same(i, j) * one.covariance(self._in_terms_of(one, u, i), self._in_terms_of(one, v, j))

    def _termwise(self, u: Expr, linear: Callable[[Expr], Expr]) -> Expr:
        """A function of a scalar or a column that commutes with sums, and with constant factors on the left."""
        match u:
            case ops.Let(definition):
                return linear(definition)
            case ops.Add(terms):
                return build.plus(*map(linear, terms))
            case ops.Neg(operand):
                return -linear(operand)
            case ops.Div(top, bottom) if not self.varies(bottom):
                return linear(top) / bottom
            case ops.Sum() if is_finite(u) and not any(map(self.varies, u.args[1:])):
                is_plain = self.slack is None or self.slack.has_fixed_shape(self.draw.law)
                return self.scope.inside(u, linear) if is_plain else self._inside(u, linear)
            case ops.Mul(factors) if len(places := [k for k, f in enumerate(factors) if self.varies(f)]) == 1:
                before, (moving, *after) = factors[: places[0]], factors[places[0] :]
                if not any(factor.shape for factor in (after if moving.shape else factors)):
                    return build.times(*after, *before, linear(moving))
        raise Unproved(f"no rule gives the covariance of {u}, which ties several of the {self.draw.name} together")


def _same(these: Indices, those: Indices) -> Expr:
    """1 if the indices are those of one part, and else 0."""
    return build.times(*(ops.Delta(i, j) for i, j in zip(these, those, strict=True) if i is not j))


def _trace(matrix: Expr) -> Expr:
    return ops.Trace(matrix) if matrix.shape else matrix
