"""When a point is a minimum or a maximum. The theorems of calculus are trusted, and their premises are proved."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from derivant.errors import NotDerivedError
from derivant.kernel.outcome import Unproved
from derivant.kernel.rules.premises import Prover
from derivant.kernel.seal import inferred, sealed
from derivant.kernel.theorem import Theorem
from derivant.notation import INFINITE, Expr, ops, walk
from derivant.notation.build import block, inverse, symbol
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute

Grid = Sequence[Sequence[Expr]]
Simplifier = Callable[[Expr], Expr]  # untrusted: what it gives is proved equal to what it was given
LOCAL = "the second-derivative test"
CONVEXITY = "the optimum of a convex function"
MONOTONY = "the first-derivative test"
_CONTINUOUS = (
    *(ops.Symbol, ops.Let, ops.Add, ops.Neg, ops.Mul, ops.Div, ops.Pow, ops.Function, ops.Extreme, ops.Indexed),
    *(ops.Transpose, ops.Inverse, ops.Trace, ops.Det, ops.Norm, ops.Diag, ops.Block, ops.Kron, ops.Hadamard),
    *(ops.Vec, ops.Softmax, ops.LogSumExp),
)


@dataclass(frozen=True)
class Candidate:
    """What the search proposes. None of it is believed."""

    objective: Expr
    sign: int  # 1 for a minimum, -1 for a maximum
    point: Mapping[Expr, Expr]  # each variable's value
    gradient: Sequence[Expr]  # in the order of `point`, as functions of the variables
    hessian: Grid

    def at_the_point(self, expr: Expr) -> Expr:
        return substitute(expr, {x.name: value for x, value in self.point.items()})

    def varies(self, expr: Expr) -> bool:
        return any(x.name in expr.free for x in self.point)

    def holds_throughout(self, theorems: Sequence[Theorem]) -> bool:
        return not any(self.varies(proviso) for theorem in theorems for proviso in theorem.provisos)


def second_derivative(gradient: Expr, x: Expr) -> Expr:
    """A cell of the Hessian, whose rows go with the gradient's."""
    return ops.Derivative(gradient, x).T if gradient.shape is None else ops.Derivative(gradient, x)


def optimal(candidate: Candidate, prover: Prover, simplify: Simplifier) -> Theorem:
    """The facts on the variables are their range. Raises NotDerivedError unless the point is a local optimum in it."""
    context, there = prover.context, candidate.at_the_point
    if any(not isinstance(x, ops.Symbol) or candidate.varies(value) for x, value in candidate.point.items()):
        raise NotDerivedError("the point must be free of the variables")
    region, smooth = _smooth_region(candidate, prover)
    inside = [*context.facts, *region.facts, *(proviso for theorem in smooth for proviso in theorem.provisos)]
    premises = [*smooth, *(shown(there(fact), prover) for fact in dict.fromkeys(inside) if candidate.varies(fact))]
    premises += [shown(ops.Equal(there(slope), 0), prover) for slope in candidate.gradient]
    premises += _definite([list(map(there, row)) for row in candidate.hessian], candidate.sign, prover, simplify)
    ground, whole = _globally(candidate, prover, simplify) or (LOCAL, [])
    premises += whole
    provisos: list[Expr] = []
    for proviso in dict.fromkeys(proviso for premise in premises for proviso in premise.provisos):
        if not candidate.varies(proviso) and not prover.assuming(*provisos).follows(
            proviso
        ):  # the rest hold at the point
            provisos.append(proviso)
    kind = "local " * (ground is LOCAL) + ("minimum" if candidate.sign > 0 else "maximum")
    statement = ops.Optimum(candidate.objective, *candidate.point, *candidate.point.values(), data=kind)
    axioms = (ground, *(axiom for premise in premises for axiom in premise.axioms))
    return sealed(statement, context.about(statement).facts, provisos, axioms)


def optimal_value(optimum: Theorem, evaluated: Theorem | None) -> Theorem:
    """The optimum with an equation for its value: the objective at the point, as `evaluated` or else as it stands."""
    if not isinstance(statement := optimum.statement, ops.Optimum):
        raise Unproved(f"{statement} is not an optimum")
    value = substitute(statement.objective, {x.name: there for x, there in statement.point.items()})
    equation = evaluated.statement if evaluated else ops.Equal(value, value)
    if not isinstance(equation, ops.Equal) or equation.left is not value:
        raise Unproved(f"{equation} does not give the value of {statement}")
    return inferred(ops.And(statement, equation), [optimum, *filter(None, [evaluated])])


def shown(fact: Expr, prover: Prover) -> Theorem:
    if (theorem := prover.almost_surely(fact)) is None:
        raise NotDerivedError(f"the point may be no optimum: {fact} was not shown")
    return theorem


def closed_ends(x: Expr, context: Context) -> dict[Expr, ops.Order]:
    """Each fact that reads x <= e or x >= e, with x on the left."""
    weak = (fact for fact in context.facts if isinstance(fact, ops.AtMost | ops.AtLeast))
    turned = ((fact, fact if fact.left is x else fact.mirrored()) for fact in weak)
    return {
        fact: end
        for fact, end in turned
        if isinstance(end, ops.Order) and end.left is x and x.name not in end.right.free
    }


def clamped(candidate: Candidate, prover: Prover, simplify: Simplifier) -> Theorem:
    """A function of one variable that worsens all the way from a point is best as near to it as the range allows."""
    [(x, value)], context = candidate.point.items(), prover.context
    ends = closed_ends(x, context)
    wider = Context(context.named, tuple(fact for fact in context.facts if fact not in ends))
    free = optimal(candidate, prover.within(wider), simplify)
    if x.shape or free.axioms[0] is LOCAL or not isinstance(statement := free.statement, ops.Optimum):
        raise NotDerivedError("the objective was not shown to worsen all the way from the stationary point")
    for end in ends.values():
        value = (ops.Min if isinstance(end, ops.AtMost) else ops.Max)(end.right, value)
    inside = [shown(substitute(fact, {x.name: value}), prover) for fact in context.facts if candidate.varies(fact)]
    if not candidate.holds_throughout(inside):
        raise NotDerivedError(f"{value} was not shown to lie in the range")
    statement = ops.Optimum(candidate.objective, x, value, data=statement.kind)
    return inferred(statement, [free, *inside], assuming=context.about(statement).facts)


def at_the_edge(objective: Expr, x: Expr, fact: Expr, slope: Expr, prover: Prover) -> Theorem:
    """Where the range ends in a fact x <= e or x >= e, the maximum is at e if the objective rises towards it."""
    context = prover.context
    if (bound := closed_ends(x, context).get(fact)) is None:
        raise NotDerivedError(f"{fact} is not an end of the range of {x}")
    candidate = Candidate(objective, -1, {x: bound.right}, [slope], [])
    if not isinstance(x, ops.Symbol) or x.shape:
        raise NotDerivedError(f"{x} is not a scalar variable")
    region = next(_open_regions(candidate, context, lambda fact: _is_half_space(fact, candidate)))  # an interval
    rising = ops.AtLeast(slope, 0) if isinstance(bound, ops.AtMost) else ops.AtMost(slope, 0)
    premises = [shown(fact, prover.within(region)) for fact in (ops.Equal(ops.Derivative(objective, x), slope), rising)]
    premises += [shown(candidate.at_the_point(fact), prover) for fact in context.facts if candidate.varies(fact)]
    if not candidate.holds_throughout(premises):
        raise NotDerivedError(f"the objective was not shown to rise all the way to {bound.right}")
    statement = ops.Optimum(objective, x, bound.right, data="maximum")
    return inferred(statement, premises, MONOTONY, assuming=context.about(statement).facts)


def _open_regions(candidate: Candidate, context: Context, kept: Callable[[Expr], bool]) -> Iterator[Context]:
    """Open sets: one that holds the range, and then one that holds all of it but its edge. `kept` picks the bounds."""
    fixed = Context(context.named, tuple(fact for fact in context.facts if not candidate.varies(fact)))
    bounds = {fact: strict for fact in context.facts if candidate.varies(fact) and (strict := _strict(fact))}
    bounds = {fact: strict for fact, strict in bounds.items() if kept(fact)}
    yield fixed.assuming(*(fact for fact, strict in bounds.items() if fact is strict))
    if any(fact is not strict for fact, strict in bounds.items()):
        yield fixed.assuming(*bounds.values())


def _strict(fact: Expr) -> Expr | None:
    match fact:
        case ops.Every(body):
            return (strict := _strict(body)) and fact.with_body(strict)
        case ops.Order(left, right) | ops.Unequal(left, right) if not ops.may_jump(fact):
            return fact.allowing(fact.signs - {0})(left, right)
    return None


def _derivatives(candidate: Candidate, prover: Prover) -> list[Theorem] | None:
    """The gradient and the Hessian exist, and are as proposed, wherever in this open region the provisos hold."""
    claims = []
    for x, slope, row in zip(candidate.point, candidate.gradient, candidate.hessian, strict=True):
        claims.append(ops.Equal(ops.Derivative(candidate.objective, x), slope))
        claims += [ops.Equal(second_derivative(slope, y), cell) for y, cell in zip(candidate.point, row, strict=True)]
    theorems = [theorem for claim in claims if (theorem := prover(claim))]
    return theorems if len(theorems) == len(claims) else None


def _smooth_region(candidate: Candidate, prover: Prover) -> tuple[Context, list[Theorem]]:
    for region in _open_regions(candidate, prover.context, lambda _: True):
        if theorems := _derivatives(candidate, prover.within(region)):
            return region, theorems
    raise NotDerivedError("the objective was not shown to have two derivatives all around the stationary point")


def _definite(hessian: Grid, sign: int, prover: Prover, simplify: Simplifier) -> list[Theorem]:
    """By Sylvester's criterion, or for blocks by their Schur complements."""
    if all(cell.shape is None for row in hessian for cell in row):
        corners = (block([row[:k] for row in hessian[:k]]) for k in range(2, len(hessian) + 1))
        tests = [sign**k * minor for k, minor in enumerate((hessian[0][0], *map(ops.Det, corners)), 1)]
    else:
        tests = []
        while hessian:
            (pivot, *top), *rows = hessian
            tests.append(sign * pivot)
            hessian = [[c - row[0] * inverse(pivot) * t for t, c in zip(top, row[1:], strict=True)] for row in rows]
    theorems = []
    for test in tests:
        if theorem := prover.almost_surely(_positive(test)):
            theorems.append(theorem)
        else:
            simple = simplify(test)
            theorems += [shown(ops.Equal(test, simple), prover), shown(_positive(simple), prover)]
    return theorems


def _positive(expr: Expr) -> Expr:
    return ops.IsDefinite(expr) if expr.shape else ops.Greater(expr, 0)


def _globally(candidate: Candidate, prover: Prover, simplify: Simplifier) -> tuple[str, list[Theorem]] | None:
    """On a convex region with no pole or kink in it, that holds the point."""
    for k, region in enumerate(_open_regions(candidate, prover.context, lambda fact: _is_half_space(fact, candidate))):
        inside = prover.within(region)
        smooth = _derivatives(candidate, inside)
        if smooth is None or not candidate.holds_throughout(smooth) or (k and not _is_continuous(candidate, prover)):
            continue
        with suppress(NotDerivedError):
            bounds = (candidate.at_the_point(fact) for fact in region.facts if candidate.varies(fact))
            theorems = [*smooth, *(shown(bound, prover) for bound in bounds)]
            with suppress(NotDerivedError):
                if candidate.holds_throughout(convex := _definite(candidate.hessian, candidate.sign, inside, simplify)):
                    return CONVEXITY, theorems + convex
            if candidate.holds_throughout(monotone := _monotone(candidate, inside)):
                return MONOTONY, theorems + monotone
    return None


def _is_half_space(fact: Expr, candidate: Candidate) -> bool:
    """Whether a fact is an inequality, or one for each entry, between formulas that are affine as written."""

    def is_affine(expr: Expr) -> bool:
        varying = [arg for arg in expr.args if candidate.varies(arg)]
        match expr:
            case ops.Add() | ops.Neg() | ops.Transpose() | ops.Let():
                return all(map(is_affine, varying))
            case ops.Div(linear) | ops.Entry(linear) | ops.Sum(linear) if varying:
                return varying == [linear] and is_affine(linear)
            case ops.Mul() if len(varying) == 1:
                return is_affine(varying[0])
        return not varying

    if isinstance(fact, ops.Every):
        return not any(map(candidate.varies, (fact.lower, fact.upper))) and _is_half_space(fact.body, candidate)
    return isinstance(fact, ops.Order) and is_affine(fact.left) and is_affine(fact.right)


def _is_continuous(candidate: Candidate, prover: Prover) -> bool:
    """Wherever it has a value. At 0, sign(x), pinv(x*A), 0**x and the integral of x*exp(-x*t) over t > 0 are not."""

    def is_continuous(part: Expr) -> bool:
        if isinstance(part, ops.Pow | ops.Binomial) and candidate.varies(part.args[1]):
            return prover.follows(ops.Greater(part.args[0], 0))
        if isinstance(part, ops.Termwise):
            return part.lower not in INFINITE and part.upper not in INFINITE
        return isinstance(part, _CONTINUOUS) and not part.has_steps

    return all(is_continuous(part) for part in walk(candidate.objective) if candidate.varies(part))


def _monotone(candidate: Candidate, prover: Prover) -> list[Theorem]:
    """In some order, each variable can be moved to its value with the objective improving all the way."""
    names = {x.name for x in candidate.point}
    if any(x.shape for x in candidate.point) or any(len(fact.free & names) > 1 for fact in prover.context.facts):
        raise NotDerivedError("the region is not a product of intervals")
    slopes, theorems = dict(zip(candidate.point, candidate.gradient, strict=True)), list[Theorem]()
    while slopes:
        for x, slope in slopes.items():
            above = _rises(slope * candidate.sign, x, candidate.point[x], 1, prover)
            if above and (below := _rises(slope * candidate.sign, x, candidate.point[x], -1, prover)):
                theorems += [above, below]
                break
        else:
            raise NotDerivedError("a derivative may change sign elsewhere")
        slopes = {y: substitute(slope, {x.name: candidate.point[x]}) for y, slope in slopes.items() if y is not x}
    return theorems


def _rises(slope: Expr, x: Expr, value: Expr, direction: int, prover: Prover) -> Theorem | None:
    """Whether a function with this slope never falls as x leaves this value, upwards (1) or downwards (-1)."""
    claim, beyond = ops.AtLeast(direction * slope, 0), ops.Relation.allowing([direction])
    if positive := prover.almost_surely(ops.Greater(value, 0)):
        # As a multiple of a positive value, x clears a root from the slope: c - x**2 becomes c*(1 - t**2).
        region = prover.context.assuming(*positive.provisos)
        t = symbol(ops.fresh_name("t", claim.free.union(value.free, *(fact.free for fact in region.facts))))
        scaled = {x.name: value * t}
        facts = (beyond(t, 1), *(substitute(fact, scaled) for fact in region.facts))
        theorem = prover.within(Context(region.named).assuming(*facts))(substitute(claim, scaled))
        if theorem and not any(t.name in proviso.free for proviso in theorem.provisos):
            return inferred(theorem.statement, [theorem, positive])
    return prover.assuming(beyond(x, value))(claim)
