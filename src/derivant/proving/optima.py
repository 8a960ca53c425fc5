"""When a point is a minimum or a maximum. The theorems of calculus are trusted; the kernel proves their premises."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from derivant.errors import NotDerivedError
from derivant.notation import Expr, ops, walk
from derivant.notation.build import block, inverse, symbol
from derivant.notation.context import Context
from derivant.notation.ops import fresh_name
from derivant.notation.rewrite import substitute
from derivant.proving.decide import almost_surely, prove_only
from derivant.proving.verdict import Verdict, jointly

Grid = Sequence[Sequence[Expr]]
Simplifier = Callable[[Expr], Expr]  # untrusted: what it gives is proved equal to what it was given
Ground = Literal["convexity", "monotony"]
_STEPS = frozenset({"floor", "sign", "delta"})
_STRICT = {"<": "<", "<=": "<", ">": ">", ">=": ">", "!=": "!="}


@dataclass(frozen=True)
class Candidate:
    """What the search proposes. None of it is believed."""

    objective: Expr
    sign: int  # 1 for a minimum, -1 for a maximum
    point: Mapping[Expr, Expr]  # each variable's value
    gradient: Sequence[Expr]  # in the order of `point`, as functions of the variables
    hessian: Grid

    @property
    def values(self) -> dict[str, Expr]:
        return {x.name: value for x, value in self.point.items()}

    def varies(self, expr: Expr) -> bool:
        return any(x.name in expr.free for x in self.point)


@dataclass(frozen=True)
class Optimum:
    verdict: Verdict
    ground: Ground | None  # why it is the optimum over the whole range; None if it is known only to be local


def second_derivative(gradient: Expr, x: Expr) -> Expr:
    """A cell of the Hessian, whose rows go with the gradient's."""
    return ops.Derivative(gradient, x).T if gradient.shape is None else ops.Derivative(gradient, x)


def prove_optimum(candidate: Candidate, context: Context, simplify: Simplifier) -> Optimum:
    """The facts on the variables are their range. Raises NotDerivedError unless the point is a local optimum in it."""
    values = candidate.values
    if any(map(candidate.varies, values.values())):
        raise NotDerivedError("the point must be free of the variables")
    region, smooth = _smooth_region(candidate, context)
    inside = [fact for fact in (*context.facts, *region.facts, *smooth.provisos) if candidate.varies(fact)]
    proofs = [_shown(substitute(fact, values), context) for fact in dict.fromkeys(inside)]
    proofs += [_shown(ops.Equal(substitute(slope, values), 0), context) for slope in candidate.gradient]
    at_the_point = [[substitute(cell, values) for cell in row] for row in candidate.hessian]
    proofs += _definite(at_the_point, candidate.sign, context, simplify)
    ground, whole = _globally(candidate, context, simplify) or (None, [])
    joint = jointly([smooth, *proofs, *whole])
    provisos: tuple[Expr, ...] = ()
    for proviso in joint.provisos:  # those on the variables have been shown at the point
        if not candidate.varies(proviso) and not _follows(proviso, context.assuming(*provisos)):
            provisos += (proviso,)
    assumptions = context.about(candidate.objective).facts
    return Optimum(Verdict("proved", "", assumptions, provisos, joint.axioms), ground)


def _shown(fact: Expr, context: Context) -> Verdict:
    fact = ops.Greater(*reversed(fact.args)) if isinstance(fact, ops.Less) else fact
    if (verdict := almost_surely(fact, context)) is None:
        raise NotDerivedError(f"the stationary point may be no optimum: {fact} was not shown")
    return verdict


def _follows(fact: Expr, context: Context) -> bool:
    return (proof := prove_only(fact, context)) is not None and not proof.provisos


def _open_regions(candidate: Candidate, context: Context, kept: Callable[[Expr], bool]) -> Iterator[Context]:
    """Open sets: one that holds the range, and then one that holds all of it but its edge. `kept` picks the bounds."""
    fixed = Context(context.named, tuple(fact for fact in context.facts if not candidate.varies(fact)))
    bounds = {fact: strict for fact in context.facts if candidate.varies(fact) and (strict := _strict(fact))}
    bounds = {fact: strict for fact, strict in bounds.items() if kept(fact)}
    yield fixed.assuming(*(fact for fact, strict in bounds.items() if fact is strict))
    if any(fact is not strict for fact, strict in bounds.items()):
        yield fixed.assuming(*bounds.values())


def _strict(fact: Expr) -> Expr | None:
    if isinstance(fact, ops.Every):
        return (body := _strict(fact.body)) and ops.Every(body, *fact.args[1:])
    return ops.operator(_STRICT[fact.op])(*fact.args) if fact.op in _STRICT and not fact.ops & _STEPS else None


def _derivatives(candidate: Candidate, region: Context) -> Verdict | None:
    """The gradient and the Hessian exist, and are as proposed, wherever in this open region the provisos hold."""
    claims = []
    for x, slope, row in zip(candidate.point, candidate.gradient, candidate.hessian, strict=True):
        claims.append(ops.Equal(ops.Derivative(candidate.objective, x), slope))
        claims += [ops.Equal(second_derivative(slope, y), cell) for y, cell in zip(candidate.point, row, strict=True)]
    proofs = [proof for claim in claims if (proof := prove_only(claim, region))]
    return jointly(proofs) if len(proofs) == len(claims) else None


def _smooth_region(candidate: Candidate, context: Context) -> tuple[Context, Verdict]:
    for region in _open_regions(candidate, context, lambda _: True):
        if proof := _derivatives(candidate, region):
            return region, proof
    raise NotDerivedError("the objective was not shown to have two derivatives all around the stationary point")


def _definite(hessian: Grid, sign: int, context: Context, simplify: Simplifier) -> list[Verdict]:
    """By Sylvester's criterion, or for blocks by their Schur complements."""
    if all(cell.shape is None for row in hessian for cell in row):
        corners = (block([row[:k] for row in hessian[:k]]) for k in range(2, len(hessian) + 1))
        tests = [sign**k * minor for k, minor in enumerate((hessian[0][0], *(ops.Det(c) for c in corners)), 1)]
    else:
        tests = []
        while hessian:
            (pivot, *top), *rows = hessian
            tests.append(sign * pivot)
            hessian = [
                [cell - row[0] * inverse(pivot) * t for t, cell in zip(top, row[1:], strict=True)] for row in rows
            ]
    proofs = []
    for test in tests:
        if proof := almost_surely(_positive(test), context):
            proofs.append(proof)
        else:
            simple = simplify(test)
            proofs += [_shown(ops.Equal(test, simple), context), _shown(_positive(simple), context)]
    return proofs


def _positive(expr: Expr) -> Expr:
    return ops.IsDefinite(expr) if expr.shape else ops.Greater(expr, 0)


def _globally(candidate: Candidate, context: Context, simplify: Simplifier) -> tuple[Ground, list[Verdict]] | None:
    """On a convex region with no pole or kink in it, that holds the point."""

    def throughout(proofs: Sequence[Verdict]) -> bool:
        return not any(map(candidate.varies, jointly(proofs).provisos))

    for k, region in enumerate(_open_regions(candidate, context, lambda fact: _is_half_space(fact, candidate))):
        smooth = _derivatives(candidate, region)
        if smooth is None or not throughout([smooth]) or (k and _may_jump_at_the_edge(candidate)):
            continue
        with suppress(NotDerivedError):
            bounds = (substitute(fact, candidate.values) for fact in region.facts if candidate.varies(fact))
            proofs = [smooth, *(_shown(bound, context) for bound in bounds)]
            with suppress(NotDerivedError):
                if throughout(convex := _definite(candidate.hessian, candidate.sign, region, simplify)):
                    return "convexity", proofs + convex
            if throughout(monotone := _monotone(candidate, region)):
                return "monotony", proofs + monotone
    return None


def _is_half_space(fact: Expr, candidate: Candidate) -> bool:
    """Whether a fact is an inequality, or one for each entry, between formulas that are affine as written."""

    def is_affine(expr: Expr) -> bool:
        varying = [arg for arg in expr.args if candidate.varies(arg)]
        if not varying or isinstance(expr, (ops.Add, ops.Neg, ops.Transpose, ops.Let)):
            return all(map(is_affine, varying))
        is_linear = isinstance(expr, ops.Mul) or (
            isinstance(expr, (ops.Div, ops.Entry, ops.Sum)) and varying[0] is expr.args[0]
        )
        return is_linear and len(varying) == 1 and is_affine(varying[0])

    if isinstance(fact, ops.Every):
        return not any(map(candidate.varies, fact.args[2:])) and _is_half_space(fact.body, candidate)
    return not isinstance(fact, ops.Unequal) and all(map(is_affine, fact.args))


def _may_jump_at_the_edge(candidate: Candidate) -> bool:
    """As sign(x) does at 0, and x**y where both are 0."""
    parts = (part for part in walk(candidate.objective) if candidate.varies(part))
    return any(
        part.op in (*_STEPS, "density", "apply")
        or (isinstance(part, ops.Pow) and all(map(candidate.varies, part.args)))
        for part in parts
    )


def _monotone(candidate: Candidate, region: Context) -> list[Verdict]:
    """In some order, each variable can be moved to its value with the objective improving all the way."""
    names = set(candidate.values)
    if any(x.shape for x in candidate.point) or any(len(fact.free & names) > 1 for fact in region.facts):
        raise NotDerivedError("the region is not a product of intervals")
    slopes, proofs = dict(zip(candidate.point, candidate.gradient, strict=True)), list[Verdict]()
    while slopes:
        for x, slope in slopes.items():
            above = _rises(slope * candidate.sign, x, candidate.point[x], 1, region)
            if above and (below := _rises(slope * candidate.sign, x, candidate.point[x], -1, region)):
                proofs += [above, below]
                break
        else:
            raise NotDerivedError("a derivative may change sign elsewhere")
        slopes = {y: substitute(slope, {x.name: candidate.point[x]}) for y, slope in slopes.items() if y is not x}
    return proofs


def _rises(slope: Expr, x: Expr, value: Expr, direction: int, region: Context) -> Verdict | None:
    """Whether a function with this slope never falls as x leaves this value, upwards (1) or downwards (-1)."""
    claim, beyond = ops.AtLeast(direction * slope, 0), ">" if direction > 0 else "<"
    if proof := prove_only(claim, region.assuming(ops.operator(beyond)(x, value))):
        return proof
    if not _follows(ops.Greater(value, 0), region):
        return None
    # As a multiple of a positive value, x clears a root from the slope: c - x**2 becomes c*(1 - t**2).
    t = symbol(fresh_name("t", claim.free.union(value.free, *(fact.free for fact in region.facts))))
    scaled = {x.name: value * t}
    facts = (ops.operator(beyond)(t, 1), *(substitute(fact, scaled) for fact in region.facts))
    proof = prove_only(substitute(claim, scaled), Context(region.named).assuming(*facts))
    return proof if proof and not any(t.name in proviso.free for proviso in proof.provisos) else None
