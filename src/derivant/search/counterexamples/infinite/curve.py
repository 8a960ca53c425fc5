"""The body of an integral or a series, as a function of its variable alone."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache, reduce

from flint import acb, arb, ctx, fmpq

from derivant.balls import NoValue, Scalar, Scope, Undefined, is_exact
from derivant.balls.binding import whole_limit
from derivant.errors import NotDerivedError
from derivant.notation import Expr, ops, walk
from derivant.notation.build import number, symbol
from derivant.notation.ops import derivative
from derivant.notation.rewrite import at
from derivant.reals.values import exponent_of
from derivant.search.counterexamples.infinite.expand import EXPANSIONS, by_monotony
from derivant.search.counterexamples.infinite.growth import Expansion, Tail, Unsettled, constant, up_to
from derivant.search.counterexamples.linear import degree

MAX_UNROLLED = 60  # terms of a finite sum or product inside the body
_FUNCTIONS = [kind for kind in ops.OPERATORS.values() if issubclass(kind, ops.Function)]
_NAN = acb(arb.nan(), arb.nan())


def _on_right(function: Callable[[acb], acb]) -> Callable[[bool, acb], acb]:
    """Analytic, and real on the real line, to the right of the imaginary axis."""
    return lambda _, z: function(z) if z.real > 0 else _NAN


def _power(_: bool, base: acb, exponent: acb) -> acb:
    if base.real > 0:
        return base**exponent
    if not (exponent.is_exact() and exponent.real.is_integer() and exponent.imag.is_zero()):
        return _NAN
    if base.contains(0) and exponent.real > 0:
        bound = base.abs_upper() ** exponent.real
        return acb(arb(0, bound), 0 if base.imag.is_zero() else arb(0, bound))
    return base**exponent


def _meromorphic(name: str) -> Callable[[bool, acb], acb]:
    method = getattr(acb, name)
    return lambda _, z: method(z)


# Given True, each must be analytic all over the ball or else return no finite value.
_COMPLEX: dict[type[Expr], Callable[..., acb]] = {
    **{kind: _meromorphic(kind.analytic) for kind in _FUNCTIONS if kind.analytic},
    ops.Add: lambda _, *terms: reduce(operator.add, terms),
    ops.Mul: lambda _, *factors: reduce(operator.mul, factors),
    ops.Neg: lambda _, z: -z,
    ops.Div: lambda _, top, bottom: top / bottom,
    ops.Pow: _power,
    ops.Sqrt: _on_right(acb.sqrt),
    ops.Log: _on_right(acb.log),
    ops.LogGamma: _on_right(acb.lgamma),
    ops.Atan: lambda _, z: z.atan() if abs(z.imag) < 1 or z.real != 0 else _NAN,
    ops.Factorial: lambda _, z: (z + 1).gamma(),
    ops.Beta: lambda _, a, b: a.gamma() * b.gamma() * (a + b).rgamma(),
    ops.Binomial: lambda _, n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
    ops.Abs: lambda analytic, z: z.real_abs(analytic),
    ops.Sign: lambda analytic, z: z.real_sgn(analytic),
    ops.Floor: lambda analytic, z: z.real_floor(analytic),
    ops.Max: lambda analytic, *zs: reduce(lambda a, b: a.real_max(b, analytic), zs),
    ops.Min: lambda analytic, *zs: reduce(lambda a, b: a.real_min(b, analytic), zs),
}


class _FromSlope:
    """A function known only by its real values and its derivative: f(x + iy) lies in f(x) + iy·f'(x + i[0, y])."""

    def __init__(self, kind: type[Expr]) -> None:
        assert issubclass(kind, ops.Function)
        call = kind(symbol("x"))
        self._call, self._slope = call, Curve(derivative(call, call.argument), call.argument, Scope({}))

    def _real(self, x: Scalar) -> Scalar:
        return Scope({"x": x}).value(self._call)

    def __call__(self, analytic: bool, z: acb) -> acb:
        try:
            value = acb(arb(self._real(z.real))) if z.is_finite() else _NAN
        except NoValue:
            return _NAN
        if z.imag.is_zero() and not analytic:
            return value
        return value + acb(0, z.imag) * self._slope.complex(acb(z.real, up_to(z.imag)), True)

    def expansion(self, tail: Tail, f: Expansion) -> Expansion:
        """By the mean value theorem, unless the slope is unbounded there."""
        growing, level, small = tail.split(f)
        if not growing and (slope := self._slope.complex(acb(level + up_to(tail.values(small))), True)).is_finite():
            return tail.add(constant(self._real(level)), tail.scaled(small, slope.real))
        if not self._call.is_odd_increasing:
            raise Unsettled(f"{self._call.spelling} is not bounded at the end of a range")
        return by_monotony(self._real, tail, f)


def _truth(condition: Expr) -> Expr:
    """A formula that is 1 where the condition holds and 0 elsewhere: a polynomial in the signs of its gaps."""
    match condition:
        case ops.Relation(left, right) if not left.shape:
            s = ops.Sign(left - right)
            selectors = {-1: s * (s - 1) / 2, 0: 1 - s * s, 1: s * (s + 1) / 2}
            return ops.Add.tidy(*(selectors[side] for side in sorted(condition.signs)))
        case ops.And(parts):
            return ops.Mul(*map(_truth, parts))
        case ops.Or(parts):
            return 1 - ops.Mul(*(1 - _truth(part) for part in parts))
        case ops.Not([denied]):
            return 1 - _truth(denied)
    raise Unsettled(f"the condition {condition} inside it is not evaluated numerically")


class Curve:
    def __init__(self, body: Expr, variable: Expr, scope: Scope) -> None:
        if body.shape or variable.shape:
            raise Unsettled("only scalar integrals and series are evaluated numerically")
        self.scope, self.body, self._variable = scope, body, variable
        self.conditions: list[Expr] = []  # those of its densities that involve the variable
        formula = self._written_out(body, {})
        parts = list(walk(formula, enter=self._varies))
        self._fixed = {part: scope.value(part) for part in parts if not self._varies(part)}
        self._steps = [part for part in parts if self._varies(part) and part is not variable]
        self._rules = {part: _COMPLEX.get(type(part)) or _FromSlope(type(part)) for part in self._steps}
        self._formula = formula
        self._sums = [part for part in self._steps if isinstance(part, ops.Add)]
        self.size = arb(0)  # the largest contribution that a probe has met
        self._shares: dict[tuple[Expr, Expr], arb] = {}  # the same for each term of each sum in the body
        self._complex = {part: acb(arb(value)) for part, value in self._fixed.items()}

    def _varies(self, part: Expr) -> bool:
        return self._variable.name in part.free

    def _written_out(self, part: Expr, done: dict[Expr, Expr]) -> Expr:
        """In arithmetic and scalar functions only."""
        if not self._varies(part) or part is self._variable:
            return part
        if part not in done:
            self.scope.spend(10)
            has_only_slope = (
                isinstance(part, ops.Function) and part.arity == 1 and not part.meaning() and part.slope() is not None
            )
            if (type(part) in _COMPLEX or has_only_slope) and not any(arg.shape for arg in part.args):
                done[part] = type(part)(*[self._written_out(arg, done) for arg in part.args])
            else:
                done[part] = self._written_out(self._meaning(part), done)
        return done[part]

    def _meaning(self, part: Expr) -> Expr:
        if isinstance(part, ops.Let):
            return part.definition
        if isinstance(part, ops.Indicator):
            return _truth(part.condition)
        if isinstance(part, ops.Function) and not part.shape and (meaning := part.meaning()):
            return meaning
        if isinstance(part, ops.Density):
            for fact in part.requirements:
                if self._varies(fact):
                    self.conditions.append(fact)
                elif not self.scope.value(fact):
                    raise Unsettled(f"a density in it needs {fact}")
            return part.formula
        if isinstance(part, ops.Derivative) and part.variable.shape is None:
            try:
                return derivative(part.body, part.variable)
            except NotDerivedError as error:
                raise Unsettled(str(error)) from None
        if isinstance(part, (ops.Sum, ops.Product)) and not any(
            self._varies(end) or end.has(ops.Infinity) for end in (part.lower, part.upper)
        ):
            lower, upper = (whole_limit(end, self.scope) for end in (part.lower, part.upper))
            if upper - lower < MAX_UNROLLED:
                return _unrolled(part, lower, upper)
        raise Unsettled(f"the {part.spelling} inside it is not evaluated numerically")

    def real(self, x: Scalar) -> Scalar:
        return self.scope.at({self._variable.name: x}).value(self.body)

    def probe(self, x: fmpq, weight: Scalar) -> Scalar:
        """The value at x, noting its contribution to an integral or a sum in which it has this weight."""
        self.scope.spend(2 * self.cost)
        value = self.complex(acb(arb(x)), False).real
        if not value.is_finite():
            return self.real(x)
        contribution = abs(value * weight)
        self.size = self.size.max(contribution.lower())
        for whole in self._sums:
            sizes = [abs(self._complex[term].real) for term in whole.terms]
            for term, size in zip(whole.terms, sizes, strict=True):
                if (share := contribution * size / sum(sizes)).is_finite():
                    self._shares[whole, term] = share.upper().max(self._shares.get((whole, term), arb(0)))
        return value

    @property
    def hidden_bits(self) -> int:
        """How far below the whole lies the term that matters least, such as a small bump far out."""
        shares = [exponent_of(share) for share in self._shares.values() if share > 0]
        return max(exponent_of(self.size) - min(shares), 0) if shares and self.size > 0 else 0

    def aim(self, bits: int) -> int:
        """The accuracy that also shows the hidden terms, if the working precision allows it."""
        return bits + self.hidden_bits if bits + self.hidden_bits < ctx.prec else bits

    def complex(self, z: acb, analytic: bool) -> acb:
        known = self._complex
        known[self._variable] = z
        for part, rule in self._rules.items():
            known[part] = rule(analytic, *[known[arg] for arg in part.args])
        return known[self._formula]

    @property
    def cost(self) -> int:
        return len(self._steps) // 2 + 3

    def expansion(self, tail: Tail, variable: Expansion) -> Expansion:
        known = {part: constant(value) for part, value in self._fixed.items()} | {self._variable: variable}

        def expanded(part: Expr) -> Expansion:
            if part not in known:
                rule = self._rules.get(part)
                expand = rule.expansion if isinstance(rule, _FromSlope) else EXPANSIONS.get(type(part))
                if not self._varies(part):
                    known[part] = constant(self.scope.value(part))
                elif expand:
                    known[part] = expand(tail, *map(expanded, part.args))
                elif meaning := part.meaning():
                    known[part] = expanded(meaning)
                else:
                    raise Unsettled(f"{part.spelling} is not bounded at the end of a range")
            return known[part]

        try:
            for part in self._steps:
                expanded(part)
        except Undefined as failure:  # of a coefficient, which says little about the formula
            raise Unsettled(f"its tail could not be bounded: {failure}") from None
        finally:
            self.scope.spend(tail.operations)
            tail.operations = 0
        return known[self._formula]

    def linear(self, part: Expr) -> tuple[Scalar, Scalar] | None:
        """The value at 0 and the slope, if the part is linear in the variable."""
        if degree(part, frozenset([self._variable.name])) != 1:
            return None
        try:
            at_0, at_1 = (self.scope.at({self._variable.name: fmpq(k)}).value(part) for k in (0, 1))
        except NoValue:
            return None
        return at_0, at_1 - at_0

    def zeros(self) -> list[fmpq]:
        """Where a linear part vanishes: the likely places of kinks, poles and peaks."""
        lines = (
            self.linear(part) for part in (self._variable, *self._steps) if isinstance(part, (ops.Symbol, ops.Add))
        )
        roots = (-line[0] / line[1] for line in lines if line and line[1] != 0)
        return sorted({root for root in roots if is_exact(root)})

    def require_support(self, lower: Scalar | None, upper: Scalar | None, discrete: bool) -> None:
        """Its densities must be defined all over the range, or its formula says nothing. None is an infinite end."""
        for fact in self.conditions:
            if not self._holds_throughout(fact, lower, upper, discrete):
                raise Unsettled(f"a density in it needs {fact}")

    def _holds_throughout(self, fact: Expr, lower: Scalar | None, upper: Scalar | None, discrete: bool) -> bool:
        if isinstance(fact, ops.IsInteger):
            return discrete and fact.subject is self._variable
        if not isinstance(fact, ops.Order) or (line := self.linear(fact.left - fact.right)) is None:
            return False
        level, slope = (-line[0], -line[1]) if -1 in fact.signs else line
        end = lower if slope > 0 else upper if slope < 0 else None
        if end is None:
            return False
        least = level + slope * end
        return bool(least > 0 if discrete and isinstance(fact, (ops.Less, ops.Greater)) else least >= 0)


@lru_cache(maxsize=256)
def _unrolled(binder: ops.Binder, lower: int, upper: int) -> Expr:
    terms = [at(binder, number(k)) for k in range(lower, upper + 1)]
    return ops.Add(0, *terms) if isinstance(binder, ops.Sum) else ops.Mul(1, *terms)
