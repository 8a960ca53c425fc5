"""Stationary points: the gradient, the solution of its equations, and the conditions of second order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product

from derivant.errors import NotDerivedError
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import NEGATIVE, NULL, POSITIVE, Unproved, signs_of, within
from derivant.kernel.scalar.forms import Form
from derivant.notation import TWO, ZERO, Expr, abbreviations, ops, walk
from derivant.notation.build import inverse, sqrt
from derivant.notation.context import Context
from derivant.notation.ops import derivative
from derivant.notation.rewrite import replace, substitute
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.proposer import keeping_names, workspace
from derivant.tactics.factoring import Product, written_out
from derivant.tactics.holding import Held, is_statistic
from derivant.tactics.presenting import Presenter, shortest
from derivant.tactics.products import HALF


@dataclass(frozen=True)
class Solved:
    """The equation `left == right` gives `variable` this value."""

    variable: Expr
    left: Expr
    right: Expr
    value: Expr


Solver = Callable[[Normaliser, Presenter, Expr, Expr], Solved | None]


def presented(expr: Expr, context: Context, *variables: Expr, like: Expr = ZERO, unfold: Sequence[Expr] = ()) -> Expr:
    """The formula worked out, with its names kept and its second moments written as Var and Cov."""
    for name in reversed(abbreviations(expr)):
        expr = replace(expr, {name: name.definition}) if name in unfold else expr
    held = Held(expr, *variables, chosen=lambda part: bool(variables) and is_statistic(part))
    normaliser = keeping_names(held.expr, context, *variables)
    present = Presenter(normaliser, held.expr, like, expr)
    return held.released(present.of(held.expr) if expr.shape else present.in_moments(normaliser.scalar(held.expr)))


def gradient(objective: Expr, variable: Expr, context: Context) -> list[Expr]:
    """The derivative multiplied out; for an expectation, first as the chain rule gives it."""
    expanded = presented(ops.Derivative(objective, variable), context, variable, like=objective)
    if variable.shape or not isinstance(objective, ops.Expectation):
        return [expanded]
    inner = Product.of(derivative(objective.subject, variable), distribute=False)
    random, constant = inner.partition(workspace(context).facts.is_random)
    return [constant.tree() * ops.Expectation(random.tree()), expanded]


def solve(
    gradients: dict[Expr, Expr], context: Context, objective: Expr, name: Callable[[Expr, Expr], Expr], kind: str
) -> Iterator[Solved]:
    """One variable at a time. A value may mention the variables solved after it; one that does not is named."""
    equations = dict(gradients)
    while equations:
        for of_scalar in (_in_one_power, partial(_among_roots, curvature=POSITIVE if kind == "minimum" else NEGATIVE)):
            attempts = (_solve_for(x, equation, context, objective, of_scalar) for x, equation in equations.items())
            if found := [solved for solved in attempts if solved is not None]:
                break
        else:
            raise NotDerivedError(f"no closed form is in reach for {' == 0, '.join(map(str, equations.values()))} == 0")
        solved = min(found, key=lambda each: sum(x.name in each.value.free for x in equations))
        del equations[solved.variable]
        value = _in_sums_of_squares(solved.value, objective, context)
        value = value if any(x.name in value.free for x in equations) else name(solved.variable, value)
        yield Solved(solved.variable, solved.left, solved.right, value)
        objective = substitute(objective, {solved.variable.name: value})
        equations = {x: substitute(equation, {solved.variable.name: value}) for x, equation in equations.items()}


def _in_sums_of_squares(value: Expr, objective: Expr, context: Context) -> Expr:
    """With the objective's sums of squares put together again, since multiplied out they do not show their sign."""
    if not value.has(ops.Sum):
        return value
    totals = (part for part in walk(written_out(objective)) if isinstance(part, ops.Sum))
    squares = [
        total.with_body(part)
        for total in totals
        for part in walk(total.body)
        if isinstance(part, ops.Pow) and part.exponent is TWO and total.variable.name in part.free and not part.shape
    ]
    found: dict[Expr, Expr] = {}
    for part, square in product(walk(value, enter=lambda part: not isinstance(part, ops.Sum | ops.Let)), squares):
        if isinstance(part, ops.Add) and part.has(ops.Sum) and not part.shape and square.free <= value.free:
            with suppress(Unproved):
                normaliser = workspace(context)
                whole, unit = normaliser.scalar(part), normaliser.scalar(square)
                if unit and not (multiple := whole * normaliser.algebra.inverse(unit)).tree().has(ops.Sum):
                    found[part] = Presenter(normaliser)(multiple) * square
    return replace(value, found, tidy=True)


def _solve_for(x: Expr, equation: Expr, context: Context, objective: Expr, of_scalar: Solver) -> Solved | None:
    held = Held(equation, x)
    try:
        normaliser = keeping_names(held.expr, context, x)
        present = Presenter(normaliser, held.expr, objective)
        solved = (_for_a_vector if x.shape else of_scalar)(normaliser, present, x, held.expr)
    except Unproved:
        return None
    return solved and Solved(x, *map(held.released, (solved.left, solved.right, solved.value)))


def _in_one_power(normaliser: Normaliser, present: Presenter, x: Expr, equation: Expr) -> Solved | None:
    """The numerator must be linear in one power of x, as it is for the usual likelihoods."""
    variable, algebra = Variable(normaliser, x), normaliser.algebra
    top = algebra.cleared(normaliser.scalar(equation))[0]
    parts = variable.parts(
        top * present.common_factor(top) ** -1 if len(top.terms) > 1 else _without_units(variable, top)
    )
    constant = parts.pop(algebra.one, algebra.zero)
    if len(parts) != 1:
        return None
    [(part, slope)] = parts.items()
    value, anatomy = -variable.ratio(constant, slope), variable.anatomy(part)
    if isinstance(present(slope), ops.Neg):
        slope, constant = -slope, -constant
    shown = present.in_moments(value)
    if part != variable.form:
        if list(anatomy.bases) != [variable.form] or anatomy.exponent or algebra.sign(variable.form) != POSITIVE:
            return None
        root = algebra.inverse(anatomy.bases[variable.form])
        if algebra.sign(value) == POSITIVE:
            shown = present.in_moments(algebra.power(value, root))
        else:  # a normal form would take the root of its size
            shown = sqrt(shown) if root.value == HALF else shown ** present(root)
    return Solved(x, present.in_moments(slope) * present(part), present.in_moments(-constant), shown)


def _among_roots(normaliser: Normaliser, present: Presenter, x: Expr, equation: Expr, curvature: int) -> Solved | None:
    """Of the roots that SymPy proposes, the one that best shows itself to be in range and of the wanted kind."""
    from derivant.search.certificates import sympy_search

    variable, algebra = Variable(normaliser, x), normaliser.algebra
    slope = normaliser.scalar(equation)
    bounds = [fact for fact in normaliser.context.facts if x.name in fact.free and isinstance(fact, ops.Relation)]
    wanted = [(fact.left - fact.right, signs_of(fact)) for fact in bounds]
    wanted += [(slope.tree(), NULL), (variable.derivative(slope).tree(), curvature)]
    doubts: dict[Expr, int] = {}
    for root in sympy_search.roots(variable, algebra.cleared(slope)[0]):
        try:
            signs = [(normaliser.sign(substitute(gap, {x.name: root})), allowed) for gap, allowed in wanted]
            if all(sign & allowed for sign, allowed in signs):
                doubts[present.of(root)] = sum(not within(sign, allowed) for sign, allowed in signs)
        except Unproved as failure:
            if failure.needs is not None and failure.needs.free:  # the page will ask for that assumption
                doubts[root] = len(wanted) + 1
    return Solved(x, equation, ZERO, min(doubts, key=doubts.__getitem__)) if doubts else None


def _without_units(x: Variable, term: Form) -> Form:
    """Only the factors that involve x and can vanish."""
    kept = x.algebra.one
    for rational in term.terms.values():
        for factor, _ in rational.factors()[1]:
            if x.within(Form.of(factor)) and not x.is_nonzero(Form.of(factor)):
                kept = kept * Form.of(factor)
    return kept


def _for_a_vector(normaliser: Normaliser, present: Presenter, x: Expr, equation: Expr) -> Solved | None:
    if not x.is_vector:
        return None
    slope = normaliser.matrix(ops.Derivative(equation, x))
    if not slope.terms or x.name in slope.tree().free:
        return None
    scale = shortest(*(coefficient.tree() for coefficient in slope.terms.values()))
    a = present.of(slope.tree() / scale)
    b = present.of(a * x - equation / scale)
    return Solved(x, a * x, b, inverse(a) * b)
