"""What shows that a polynomial in random vectors and their random covariance matrices has an expectation.

A quantity is light if all its moments are finite. Sums and products of light quantities are light. An inverse Wishart
matrix is not: its norm H has just the moments of order below (dof - d + 1)/2. A formula has order w if it is at most
something light times (1 + H)**w. By Hölder's inequality it then has an expectation if dof > d - 1 + 2w.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise

from derivant.distributions.families import INVERSE_WISHART, MULTIVARIATE_NORMAL, NORMAL, WISHART
from derivant.kernel.expectation.scope import is_finite
from derivant.kernel.outcome import Unproved
from derivant.notation import INFINITE, ONE, Expr, build, ops
from derivant.notation.draws import Draw
from derivant.notation.plates import for_all

LIGHT = Fraction(0)
_LINEAR = (ops.Add, ops.Neg, ops.Transpose, ops.Trace, ops.Diag, ops.Block, ops.Let, ops.Norm, ops.Abs)


class Growth:
    def __init__(self, draws: Mapping[str, Draw]) -> None:
        """Everything but these draws is held fixed. No fixed variable may descend from them."""
        self.draws = draws
        self.heavy: dict[str, Draw] = {}  # those whose norms make up H

    def needs(self, expr: Expr) -> list[Expr]:
        """Facts under which the formula has an expectation."""
        order = self.order(expr)
        return [
            for_all(ops.Greater(draw.law.parameters[0], draw.element.rows + build.number(2 * order - 1)), draw.plates)
            for draw in self.heavy.values()
            if order
        ]

    def _is_fixed(self, *parts: Expr) -> bool:
        return all(part.free.isdisjoint(self.draws) for part in parts)

    def order(self, expr: Expr) -> Fraction:
        if self._is_fixed(expr) or isinstance(expr, ops.Indicator | ops.Delta):
            return LIGHT
        if (law := self._law_of(expr)) is not None:
            return self._of_draw(expr, law)
        match expr:
            case ops.Indexed(whole):
                return self.order(whole)
            case ops.Sum(body) | ops.Vector(body) if is_finite(expr) and self._is_fixed(*expr.args[1:]):
                if not any(expr.args[1].name in draw.mentions for draw in self.draws.values()):  # or it is captured
                    return self.order(body)
            case ops.Mul(factors):
                return self._of_product(factors)
            case ops.Div(top, bottom) if self._is_fixed(bottom):
                return self.order(top)
            case ops.Pow(base, ops.Number(power)) if power > 0:
                return power * self.order(base)
            case ops.Inverse() if found := self._definite(expr):
                matrix, is_precision = found
                return LIGHT if is_precision else self._heavy(matrix)
            case ops.Log(ops.Det(matrix)) if self._definite(matrix):
                return LIGHT
            case ops.Log(part) if (law := self._law_of(part)) and law.family.expected and self._is_plain(part, law):
                return LIGHT  # near 0 these densities are at most powers, and they have a moment
            case _ if isinstance(expr, _LINEAR):
                return max(map(self.order, expr.args))
        raise Unproved(f"no bound is known for {expr}")

    def _draw_of(self, expr: Expr) -> tuple[Draw | None, tuple[Expr, ...]]:
        indices: tuple[Expr, ...] = ()
        if isinstance(expr, ops.Indexed):
            expr, indices = expr.path
        return self.draws.get(expr.name) if isinstance(expr, ops.Symbol) else None, indices

    def _law_of(self, expr: Expr) -> ops.Law | None:
        """If it is all or part of a draw: the law of that part of the plate, or of any part."""
        draw, indices = self._draw_of(expr)
        if draw is None or not self._is_fixed(*draw.whole.args):
            return None
        law = draw.at(draw.law, indices[: len(draw.plates)]) if len(indices) >= len(draw.plates) else draw.law
        assert isinstance(law, ops.Law)
        return law

    def _is_plain(self, part: Expr, law: ops.Law) -> bool:
        """Whether it is a scalar from a law with fixed parameters that is not over matrices."""
        return not part.shape and self._is_fixed(law) and law.family.axes < 2

    def _of_draw(self, part: Expr, law: ops.Law) -> Fraction:
        family = law.family
        if family in (NORMAL, MULTIVARIATE_NORMAL):
            mean, variance = law.parameters
            return max(self.order(mean), self.order(variance) / 2)
        if family is INVERSE_WISHART and self._is_fixed(law):
            return self._heavy(part)
        if family.mean is not None and not family.moments_need and self._is_fixed(law):
            return LIGHT
        if (x := family.variable(law.parameters)) is not None and family.axes < 2:
            ends = family.limits(x, law.parameters)
            if self._is_fixed(*ends) and not any(end in INFINITE for end in ends):
                return LIGHT
        raise Unproved(f"no bound is known for {part}")

    def _heavy(self, matrix: Expr) -> Fraction:
        draw, _ = self._draw_of(matrix)
        assert draw is not None
        self.heavy[draw.name] = draw
        return Fraction(1)

    def _definite(self, expr: Expr) -> tuple[Expr, bool] | None:
        """For a fixed multiple of a Wishart matrix or its inverse: the draw, and whether this is the light one."""
        match expr:
            case ops.Let(inner):
                return self._definite(inner)
            case ops.Div(inner, bottom) if self._is_fixed(bottom):
                return self._definite(inner)
            case ops.Mul([*scalars, inner]) if self._is_fixed(*scalars) and not any(each.shape for each in scalars):
                return self._definite(inner)
            case ops.Inverse(inner) if found := self._definite(inner):
                return found[0], not found[1]
        law = self._law_of(expr)
        if law is None or law.family not in (WISHART, INVERSE_WISHART) or not self._is_fixed(law):
            return None
        return (expr, law.family is WISHART) if len(expr.axes) == 2 else None

    def _of_product(self, factors: tuple[Expr, ...]) -> Fraction:
        """Beside its own precision L a normal vector is light, since sqrt(L) and sqrt(L)*x are."""
        chain = [factor for factor in factors if factor.shape]
        tamed = set()
        for place, (left, right) in enumerate(pairwise(chain)):
            if right.is_vector and (found := self._definite(left)) and self._is_tamed(right, found):
                tamed.add(place + 1)
            if left.rows is ONE and (found := self._definite(right)) and self._is_tamed(left.T, found):
                tamed.add(place)
        rest = [*(f for f in factors if not f.shape), *(f for place, f in enumerate(chain) if place not in tamed)]
        return sum(map(self.order, rest), LIGHT)

    def _is_tamed(self, vector: Expr, precision: tuple[Expr, bool]) -> bool:
        matrix, is_light = precision
        if not is_light:
            return False
        if isinstance(vector, ops.Add | ops.Neg | ops.Let):
            return all(self._is_tamed(term, precision) for term in vector.args)
        draw, indices = self._draw_of(vector)
        law = self._law_of(vector) if draw and len(indices) == len(draw.plates) else None
        if law and law.family is MULTIVARIATE_NORMAL and self._definite(law.parameters[1]) == (matrix, False):
            return self._is_tamed(law.parameters[0], precision)
        return not self.order(vector)
