"""The family whose log density has given coefficients. Each family's own formula is collected in the same way."""

from __future__ import annotations

from collections.abc import Callable

from derivant.distributions.families import ALL, MATRIX_NORMAL
from derivant.distributions.family import Family
from derivant.notation import ONE, ZERO, Expr, build, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import substitute
from derivant.tactics.monomials import Monomial, factored, logarithm, product, scaled, summands, tidy, total
from derivant.tactics.recognition import by_score
from derivant.tactics.statistics import Coefficients, NotLinear, Statistics

Naming = Callable[[Expr, str], Expr]  # a value and its parameter's name in the family, to the value as it is written


def log_density(x: Expr, law: ops.Law) -> Expr:
    return total(*map(tidy, logarithm(ops.Density(x, law).formula)))


def _families_for(x: Expr, domain: ops.Domain, first: Family | None) -> list[tuple[Family, list[Expr]]]:
    """Those with this support, each with its parameters: unknowns, but for the ends of the support."""
    found = []
    for family in dict.fromkeys(filter(None, (first, *ALL))):
        own_x, own = family.generic()
        if len(own_x.axes) != len(x.axes) or family.over is not type(domain):
            continue
        sizes = {size.name: given for size, given in zip(own_x.axes, x.axes, strict=True)}
        ends = dict(zip(family.support, (domain.lower, domain.upper), strict=True))
        if all(size.free <= sizes.keys() for parameter in own for size in parameter.axes):
            parameters = [
                ends.get(p.name) or ops.Symbol(*(substitute(size, sizes) for size in p.args), data=f"unknown {p.name}")
                for p in own
            ]
            if family.domain(x, parameters) == domain:
                found.append((family, parameters))
    return found


def recognised(
    coefficients: Coefficients,
    statistics: Statistics,
    domain: ops.Domain,
    context: Context,
    named: Naming,
    first: Family | None = None,
) -> ops.Law:
    """By equating coefficients, or else by the score. Raises NotLinear, with a statistic that the nearest family lacks.

    The parameters may be invalid. Of two families that fit, the `first` is taken.
    """
    given, lacking = {key: value for key, value in coefficients.items() if key is not ONE}, list[list[Expr]]()
    x, is_count = statistics.x, domain.discrete and not statistics.is_binary  # its rate is clearer from the score
    for family, parameters in () if is_count else _families_for(x, domain, first):
        if family is MATRIX_NORMAL and (across := next(filter(None, map(statistics.across, given)), None)):
            parameters[-1] = ops.Identity(x.cols) if across is ONE else build.inverse(across)
        try:
            own = statistics.of(log_density(x, family.of(*parameters)))
        except NotLinear:
            continue
        own.pop(ONE, None)
        if any(name.startswith("unknown ") for key in own for name in key.free):
            continue  # it is no exponential family
        if extra := [key for key in given if key not in own]:
            lacking.append(extra)
        elif _solved(own, given, parameters, statistics, lambda value, _: value) is not None:
            return family.of(*_solved(own, given, parameters, statistics, named) or ())
    if not x.shape and (law := by_score(kernel_of(given, statistics), x, domain, context)):
        return ops.Law(*map(named, law.parameters, law.family.parameters), data=law.family)
    raise NotLinear(min(lacking, key=len, default=list(given) or [ZERO])[0])


def kernel_of(coefficients: Coefficients, statistics: Statistics) -> Expr:
    """The product whose logarithm has these coefficients."""
    x, powers, exponents = statistics.x, list[Expr](), list[Expr]()
    for key, value in coefficients.items():
        if isinstance(key, (ops.Log, ops.LogGamma)):
            power = (key.argument if isinstance(key, ops.Log) else ops.Gamma(key.argument)) ** value
            is_of_entries = statistics.axis.name in key.free - x.free
            powers.append(ops.Product(power, statistics.axis, 1, x.rows) if is_of_entries else power)
        elif key.shape and key.rows is key.cols:
            exponents.append(-statistics.paired(key, scaled(-2, value)) / 2)
        else:
            exponents.append(statistics.paired(key, value) if key.shape else -(scaled(-1, value) * key))
    return build.side_by_side(*powers, build.exp(build.plus(*exponents)))


def _solved(
    own: Coefficients, given: Coefficients, parameters: list[Expr], statistics: Statistics, named: Naming
) -> list[Expr] | None:
    """Each equation between coefficients in turn gives one parameter."""
    unknown = {p.name: p for p in parameters if isinstance(p, ops.Symbol) and p.name.startswith("unknown ")}
    plain, written, equations = dict[str, Expr](), dict[str, Expr](), dict(own)
    while equations:
        key = min(equations, key=lambda key: len(equations[key].free & unknown.keys()))
        left = equations.pop(key)
        right = given.get(key, ops.Zero(left.rows, left.cols))
        names = left.free & unknown.keys()
        if not names and ops.is_zero(total(tidy(substitute(left, plain)), -right)):
            continue
        if len(names) != 1:
            return None
        parameter = unknown.pop(*names)
        values = [
            _isolated(tidy(substitute(left, known)), parameter, right, statistics.axis) for known in (written, plain)
        ]
        if values[0] is None or values[1] is None:
            return None
        plain[parameter.name] = values[1]
        best = min(values[0], values[1], key=_size)
        written[parameter.name] = named(best, parameter.name.removeprefix("unknown "))
    return None if unknown else [written.get(p.name, p) for p in parameters]


def _size(expr: Expr) -> int:
    return sum(1 for _ in walk(expr, enter=lambda part: not isinstance(part, ops.Let)))


def _isolated(left: Expr, unknown: Expr, right: Expr, axis: Expr) -> Expr | None:
    """The value of the unknown at which the two sides are equal."""
    if left is unknown:
        return right
    if isinstance(left, ops.Entry) and left.whole is unknown:
        return ops.Vector(right, axis, 1, unknown.rows)
    moving = [term for term in summands(left) if unknown.name in term.free]
    right = total(right, *(-term for term in summands(left) if term not in moving))
    if not unknown.shape and set(moving) == {ops.Log(unknown), -ops.Log(1 - unknown)}:
        return ops.Sigmoid(right)
    if len(moving) != 1:
        return None
    constant, inner = Monomial.of(*moving).apart([unknown.name])
    right = scaled(1 / constant.number, right)
    if constant.powers:
        right = product(1 / Monomial(powers=constant.powers).tree(), factored(right))
    match [*inner.powers.items(), *((matrix, 1) for matrix in inner.matrices)]:
        case [(part, -1)] | [(ops.Inverse(part), 1)]:
            return (
                None if ops.is_zero(right) else _isolated(part, unknown, product(build.inverse(factored(right))), axis)
            )
        case [(ops.Log(part), 1)]:
            return _isolated(part, unknown, ops.Exp(right), axis)
        case [(part, 1)] if part is unknown or isinstance(part, (ops.Add, ops.Entry)):
            return _isolated(part, unknown, right, axis)
        case [(matrix, 1), (part, 1)] if part is unknown:
            return product(build.inverse(matrix), factored(right))
        case [*before, (matrix, 1)] if inner.matrices[1:] and unknown.name not in matrix.free:
            rest = product(*(part for part, _ in before))
            return _isolated(rest, unknown, total(*(product(t, build.inverse(matrix)) for t in summands(right))), axis)
    return None
