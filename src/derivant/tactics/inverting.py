"""What a change of variables needs: the solution for one variable, and the points at which the ranges end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cmp_to_key
from itertools import permutations, product

from derivant.errors import DerivantError
from derivant.kernel.analysis.limits import Approach
from derivant.kernel.expectation.one_draw import degree
from derivant.kernel.outcome import NEGATIVE, NULL, POSITIVE, Unproved
from derivant.kernel.probability.transformations import Branch
from derivant.kernel.scalar.forms import Form
from derivant.notation import INFINITE, INFINITY, MINUS_INFINITY, ONE, ZERO, Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.draws import Draw
from derivant.notation.rewrite import substitute
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.proposer import workspace
from derivant.tactics.presenting import Presenter, shortest, simplify

_INVERSES: dict[type[Expr], type[Expr]] = {
    ops.Exp: ops.Log,
    ops.Log: ops.Exp,
    ops.Sin: ops.Asin,
    ops.Asin: ops.Sin,
    ops.Cos: ops.Acos,
    ops.Acos: ops.Cos,
    ops.Tan: ops.Atan,
    ops.Atan: ops.Tan,
    ops.NormalCdf: ops.NormalQuantile,
    ops.NormalQuantile: ops.NormalCdf,
    ops.Erf: ops.ErfInv,
    ops.ErfInv: ops.Erf,
}


def solutions(expr: Expr, value: Expr, x: Expr, context: Context) -> tuple[list[Expr], Expr | None]:
    """The x at which a formula has this value. If there are two, also the part whose sign tells them apart."""
    if expr is x:
        return [value], None
    moving = [arg for arg in expr.args if x.name in arg.free]
    if len(moving) != 1:
        if degree(expr, x.name) == 2 and (square := _as_square(expr, x, context)) is not None:
            return solutions(square, value, x, context)
        return [root(expr - value, x, context)], None
    [inner] = moving
    rest = [arg for arg in expr.args if arg is not inner]
    match expr:
        case ops.Let():
            pass
        case ops.Add():
            value = build.plus(value, *(-term for term in rest))
        case ops.Neg():
            value = -value
        case ops.Mul():
            value = value / build.times(*rest)
        case ops.Div(top, bottom):
            value = value * bottom if inner is top else top / value
        case ops.Sqrt():
            value = value**2
        case ops.Sigmoid():
            value = ops.Log(value / (1 - value))
        case ops.Log(ops.Div(top, bottom)) if workspace(context).is_zero(top + bottom - 1):
            inner, value = top, 1 / (1 + ops.Exp(-value))  # the logit's inverse, in the form that shows its range
        case ops.Pow(base, exponent) if inner is exponent:
            value = ops.Log(value) / ops.Log(base)
        case ops.Pow() | ops.Abs():
            value = value if not rest else ops.Sqrt(value) if ops.rational(rest[0]) == 2 else value ** (1 / rest[0])
            if (sign := workspace(context).sign(inner)) & NEGATIVE:
                above, below = (solutions(inner, each, x, context)[0][0] for each in (value, -value))
                return ([above, below], inner) if sign & POSITIVE else ([below], None)
        case _ if type(expr) in _INVERSES:
            value = _INVERSES[type(expr)](value)
        case _:
            raise Unproved(f"no inverse is known for {expr}")
    return solutions(inner, value, x, context)


def _as_square(quadratic: Expr, x: Expr, context: Context) -> Expr | None:
    """As a*(x - h)**2 + c."""
    normaliser, slope = workspace(context), ops.Derivative(quadratic, x)
    present = Presenter(normaliser, quadratic).of
    if ops.is_zero(a := present(ops.Derivative(slope, x) / 2)):
        return None
    h = root(slope, x, context)
    return a * (x - h) ** 2 + present(substitute(quadratic, {x.name: h}))


def root(expr: Expr, x: Expr, context: Context) -> Expr:
    """Of a formula whose numerator is linear in x."""
    normaliser = workspace(context)
    top = normaliser.algebra.cleared(normaliser.scalar(expr))[0]
    variable = Variable(normaliser, x)
    parts, zero = variable.parts(top), normaliser.algebra.zero
    constant, slope = parts.pop(normaliser.algebra.one, zero), parts.pop(variable.form, zero)
    if parts or not slope:
        raise Unproved(f"{expr} == 0 was not solved for {x}")
    return Presenter(normaliser, expr).of(ops.Div(-constant.tree(), slope.tree()))


def corners(subject: Expr, draws: Sequence[Draw], context: Context) -> Iterator[Expr]:
    """The finite limits of a formula as its variables go, one after another, to the ends of their ranges."""
    for order in permutations(draws):
        for sides in product((1, -1), repeat=len(order)):
            with suppress(Unproved, DerivantError):
                normaliser = workspace(context)
                value: Form | int = normaliser.scalar(subject)
                for draw, side in zip(order, sides, strict=True):
                    end = draw.law.family.limits(draw.whole, draw.law.parameters)[side < 0]
                    if isinstance(value, Form):
                        value = Approach(normaliser, draw.whole, end, side).limit(value)
                if isinstance(value, Form) and not any(value.mentions(draw.name) for draw in draws):
                    yield Presenter(normaliser, subject)(value)


def kinks(subject: Expr, draws: Sequence[Draw], context: Context) -> Iterator[Expr]:
    """The values of a formula where each of its variables is at a kink of its density or at a finite end."""
    choices, bends = [], []
    for draw in draws:
        family, x, parameters = draw.law.family, draw.whole, draw.law.parameters
        bent = (
            part for part in walk(family.density(x, parameters)) if isinstance(part, ops.Abs) and x.name in part.free
        )
        bends.append([root(part.argument, x, context) for part in bent])
        choices.append([*bends[-1], *(end for end in family.limits(x, parameters) if end not in INFINITE)])
    for point in product(*choices) if any(bends) else ():
        with suppress(Unproved, DerivantError):
            value = substitute(subject, {draw.name: at for draw, at in zip(draws, point, strict=True)})
            yield Presenter(workspace(context), subject).of(value)


def in_order(points: Sequence[Expr], context: Context) -> list[Expr]:
    """From -oo to oo, each once. Unproved says which two may be in either order."""
    order = workspace(context).ranges.order

    def compare(a: Expr, b: Expr) -> int:
        if (sign := order(b, a)) not in (NEGATIVE, NULL, POSITIVE):
            raise Unproved(f"the density's formula depends on the order of {a} and {b}", ops.Less(b, a))
        return (sign == POSITIVE) - (sign == NEGATIVE)

    line = sorted(dict.fromkeys([MINUS_INFINITY, *points, INFINITY]), key=cmp_to_key(compare))
    return [point for k, point in enumerate(line) if not k or compare(line[k - 1], point)]


def branches(inverse: Expr, u: Expr, x: Draw, others: Sequence[Draw], context: Context) -> Iterator[Branch]:
    """A solution for x, with each of the ranges that the other variable may be left with."""
    inverse = shortest(simplify(inverse, context), inverse)
    for limits in _limits(inverse, x, others[0], context) if others else [None]:
        with suppress(Unproved):
            normaliser = workspace(context.assuming(*(limits.facts(others[0].whole) if limits else ())))
            jacobian = ONE if x.law.family.discrete else ops.Abs(ops.Derivative(inverse, u))
            yield Branch(inverse, limits, Presenter(normaliser, inverse).of(jacobian))


def _limits(inverse: Expr, x: Draw, y: Draw, context: Context) -> Iterator[ops.Domain]:
    """The range of y, cut where x meets an end of its own."""
    own, cuts = y.law.family.domain(y.whole, y.law.parameters), []
    for end in x.law.family.limits(x.whole, x.law.parameters):
        with suppress(Unproved):
            cuts += [] if end in INFINITE else [root(inverse - end, y.whole, context)]
    for lower, upper in product(dict.fromkeys([own.lower, *cuts]), dict.fromkeys([own.upper, *cuts])):
        if lower is not upper:
            yield type(own)(lower, upper)


def at_fold(subject: Expr, fold: Expr, x: Expr, context: Context) -> Expr:
    """The value of the subject where its two branches meet."""
    value = substitute(subject, {x.name: solutions(fold, ZERO, x, context)[0][0]})
    return Presenter(workspace(context), subject).of(value)
