"""The expectation of a log density under one factor, in the quantities that the factor passes on.

A label passes on its probabilities, and a normal variable its mean and variance. Any other passes on E[statistic].
"""

from __future__ import annotations

from dataclasses import dataclass

from derivant.algorithms.derive.naming import NORMALS
from derivant.distributions.families import BERNOULLI, CATEGORICAL
from derivant.kernel.probability.entries import whole_of
from derivant.notation import ONE, Expr, build, ops
from derivant.notation.draws import Draw
from derivant.notation.rewrite import replace
from derivant.tactics.monomials import Monomial, product, summands, tidy, total
from derivant.tactics.statistics import NotLinear, Statistics, uses

_AXIS = build.symbol("an entry")


@dataclass(frozen=True)
class Mean:
    factor: Draw

    def _moves(self, expr: Expr) -> bool:
        return self.factor.name in expr.free

    def __call__(self, expr: Expr) -> Expr:
        moving = [arg for arg in expr.args if self._moves(arg)]
        match expr:
            case _ if not self._moves(expr):
                return expr
            case ops.Add() | ops.Neg() | ops.Sum() | ops.Vector() | ops.Diag() | ops.Transpose():
                pass
            case ops.Mul() if len(moving) == 1:
                pass
            case ops.Trace(matrix) if sum(map(self._moves, Monomial.of(matrix).matrices)) == 1:
                pass
            case ops.Div(_, bottom) if not self._moves(bottom):
                pass
            case ops.Delta(label, category) if self.factor.law.family is CATEGORICAL and not self._moves(category):
                return ops.Entry(self.factor.at(self.factor.law.parameters[0], whole_of(label)[1]), category)
            case _:
                return self._of_function(expr)
        return expr.with_args([self(arg) for arg in expr.args])

    def _of_function(self, expr: Expr) -> Expr:
        factor, found = self.factor, uses(expr, self.factor.whole)
        parts = {indices[: len(factor.plates)] for indices in found.values()}
        if len(parts) > 1 or len(indices := parts.pop()) < len(factor.plates):
            raise NotLinear(expr)
        x = next(iter(found)) if len(found) == 1 else ops.indexed(factor.whole, *indices)
        if factor.law.family in NORMALS:
            mean, variance = (factor.at(parameter, indices) for parameter in factor.law.parameters)
            within = whole_of(x)[1][len(indices) :]
            return self._of_quadratic(expr, x, ops.indexed(mean, *within), ops.indexed(variance, *within * 2), found)
        if expr is x or (isinstance(expr, ops.Inverse) and expr.matrix is x):
            return ops.Expectation(expr)
        statistics = Statistics(x, _AXIS, is_binary=factor.law.family is BERNOULLI)
        coefficients = statistics.of(expr)
        if any(key.free - x.free or key.has(ops.Transpose) for key in coefficients):
            raise NotLinear(expr)
        return total(
            *(
                value
                if key is ONE
                else replace(statistics.paired(key, value), {key: ops.Expectation(key)})
                if key.shape
                else product(value, ops.Expectation(key))
                for key, value in coefficients.items()
            )
        )

    def _of_quadratic(
        self, expr: Expr, x: Expr, mean: Expr, variance: Expr, found: dict[Expr, tuple[Expr, ...]]
    ) -> Expr:
        """E[f(x)] is f at the mean, plus tr(A Var[x]) if x'Ax is its part of degree two."""
        if expr is x:
            return mean
        statistics = Statistics(x, _AXIS)
        coefficients = statistics.of(expr)
        if not coefficients.keys() <= {ONE, x, statistics.square}:
            raise NotLinear(expr)
        depth = len(whole_of(x)[1])
        at_mean = replace(expr, {use: ops.indexed(mean, *indices[depth:]) for use, indices in found.items()})
        spread = summands(coefficients[statistics.square]) if statistics.square in coefficients else []
        return total(at_mean, *(tidy(ops.Trace(product(term, variance))) for term in spread))
