"""Certificates for integrals: match an axiom, or cut, substitute or find a primitive until one matches."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from fractions import Fraction

from derivant.kernel.certificates import Certificate, Cut, Instance, Known, Parts, Range, Substitution
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import NEGATIVE, NONNEGATIVE, NONPOSITIVE, POSITIVE, Unproved, within
from derivant.kernel.scalar.forms import Form
from derivant.notation import INFINITE, INFINITY, MINUS_INFINITY, ONE, ZERO, Expr, ops, walk
from derivant.notation.build import exp, log, symbol
from derivant.notation.rewrite import substitute, unfold
from derivant.search.certificates import primitives
from derivant.search.certificates.anatomy import Anatomy, Variable

MAX_SUBSTITUTIONS = 3
MAX_DERIVATIVES = 6
HALF = Fraction(1, 2)
LINE, HALF_LINE, UNIT = (MINUS_INFINITY, INFINITY), (ZERO, INFINITY), (ZERO, ONE)
_SINGULAR = (ops.Div, ops.Sqrt, ops.Log, ops.Pow)

Change = tuple[Expr, tuple[Expr, Expr]]  # the old variable in terms of `NEW`, and the range of `NEW`
NEW = symbol("the new variable")


def certificate(normaliser: Normaliser, body: Expr, over: Range, depth: int = MAX_SUBSTITUTIONS) -> Certificate | None:
    if (point := cut(normaliser, body, over)) is not None:
        return Cut(point)
    x, form = Variable(normaliser, over.variable), normaliser.scalar(body)
    found = [(term, _of_term(x, term, over, depth)) for term in form.summands()]
    parts = [(term, each) for term, each in found if each is not None]
    if len(parts) < len(found):
        whole = primitives.primitive(x, form) if len(found) > 1 else None
        if whole is None and depth == MAX_SUBSTITUTIONS:
            whole = last_resort(x, form)
        return None if whole is None else Known(primitive=whole.tree())
    return combined(parts)


def last_resort(x: Variable, form: Form) -> Form | None:
    """SymPy's primitive. At a kink or a step the kernel could not check one, and cases or a cut are the way."""
    kinks = (part for part in walk(form.tree()) if isinstance(part, (ops.Abs, ops.Sign, ops.Indicator)))
    return None if any(x.symbol.name in kink.free for kink in kinks) else primitives.proposed(x, form)


def combined(parts: list[tuple[Form, Certificate]]) -> Certificate:
    """One certificate for a sum of terms."""
    known = [each for _, each in parts if isinstance(each, Known)]
    if len(known) == len(parts):
        return Known(tuple(i for each in known for i in each.instances), sum((each.primitive for each in known), ZERO))
    return parts[0][1] if len(parts) == 1 else Parts(tuple((term.tree(), each) for term, each in parts))


def cut(normaliser: Normaliser, body: Expr, over: Range) -> Expr | None:
    """A point inside the range at which an absolute value turns, or a denominator or a root vanishes."""
    x = Variable(normaliser, over.variable)
    for part in walk(unfold(body), enter=lambda part: over.variable.name in part.free):
        for subject in _turning(part) if over.variable.name in part.free else ():
            if subject.shape is None and subject.free <= body.free and over.variable.name in subject.free:
                for point in _zeros(x, subject):
                    if _is_inside(normaliser, point, over, ask=not isinstance(part, _SINGULAR)):
                        return point
    return None


def _turning(part: Expr) -> list[Expr]:
    """The formulas at whose zeros this one has a kink, a step or a pole."""
    match part:
        case ops.Pow(_, ops.Number(value)) if value.denominator == 1:
            return []
        case ops.Abs(u) | ops.Sign(u) | ops.Sqrt(u) | ops.Log(u) | ops.Pow(u) | ops.Div(_, u):
            return [u]
        case ops.Extreme(choices):
            return [a - b for k, a in enumerate(choices) for b in choices[:k]]
        case ops.Relation(left, right):
            return [left - right]
    return []


def _zeros(x: Variable, subject: Expr) -> Iterator[Expr]:
    try:
        sign = x.normaliser.sign(subject)
        terms = x.normaliser.scalar(subject).summands()
    except Unproved:
        return
    for base in x.anatomy(terms[0]).bases if len(terms) == 1 and sign not in (POSITIVE, NEGATIVE) else ():
        atom = next(base.atoms())
        base = Form.of(atom.data.polynomial) - 1 if atom.kind == "log" and base == x.algebra.form_of(atom) else base
        if (root := x.root(base)) is not None:
            yield root.tree()


def _is_inside(normaliser: Normaliser, point: Expr, over: Range, ask: bool) -> bool:
    gaps = ((over.lower, point), (point, over.upper))
    orders = [normaliser.integrals.order(*gap) for gap in gaps]
    if ask and not any(within(order, NONPOSITIVE) for order in orders):
        normaliser.unsettled += [(b - a, True) for (a, b), order in zip(gaps, orders, strict=True) if order != POSITIVE]
    return orders == [POSITIVE, POSITIVE]


def _range_of(normaliser: Normaliser, over: Range) -> tuple[Expr, Expr]:
    """The limits, with those that equal 0 or 1 written so."""
    lower, upper = (
        next((plain for plain in (ZERO, ONE) if end not in INFINITE and normaliser.is_zero(end - plain)), end)
        for end in (over.lower, over.upper)
    )
    return lower, upper


def _of_term(x: Variable, term: Form, over: Range, depth: int) -> Certificate | None:
    normaliser, parts = x.normaliser, x.anatomy(term)
    span = _range_of(normaliser, over)
    finite = not any(end in INFINITE for end in span)
    if finite and x.polynomial(term) is not None:
        return Known(primitive=primitives.reduce(x, term)[0].tree())
    matcher = {LINE: _on_the_line, HALF_LINE: _on_the_half_line, UNIT: _on_the_unit_interval}.get(span)
    if matcher and (found := matcher(x, term, parts)) is not None:
        return found
    # On a range of its own a primitive is the natural way, unless its form would hinge on an exponent.
    gaussian = len(x.polynomial(parts.exponent) or ()) == 3 or any(atom.kind == "erf" for atom in term.atoms())
    first = (finite or gaussian) and (not matcher or span == UNIT)
    if first and (whole := _primitive(x, term, tentative=True)) is not None:
        return whole
    if span == LINE and (centre := _centre(x, parts)) is not None:
        return Cut(centre.tree())
    for value, limits in _changes(x, parts, span) if depth else ():
        new = normaliser.bind(
            term.tree() + value + sum((e for e in span if e not in INFINITE), x.symbol), *limits, False, name="t"
        )
        change = Substitution(_renamed(value, new.variable), new, Known())
        try:
            with normaliser.tentatively():
                body = normaliser.integrals.substituted(term.tree(), over, change)
                normaliser.scalar(body)
        except Unproved:
            continue
        if (then := certificate(normaliser, body, new, depth - 1)) is not None:
            return Substitution(change.value, new, then)
    return _primitive(x, term, tentative=False) if depth == MAX_SUBSTITUTIONS or finite else None


def _renamed(value: Expr, variable: Expr) -> Expr:
    return substitute(value, {NEW.name: variable})


def _primitive(x: Variable, term: Form, tentative: bool) -> Known | None:
    with x.normaliser.tentatively() if tentative else nullcontext():
        whole = primitives.primitive(x, term)
    return None if whole is None else Known(primitive=whole.tree())


def _on_the_line(x: Variable, term: Form, parts: Anatomy) -> Known | None:
    """A polynomial, perhaps with an erf in it, times a Gaussian."""
    exponent = x.polynomial(parts.exponent)
    if exponent is None or len(exponent) != 3:
        return None
    algebra = x.algebra
    if not x.is_nonzero(exponent[2]):
        x.normaliser.require(
            ops.Greater((-exponent[2]).tree(), 0), f"the Gaussian integral converges only if {-exponent[2]} > 0"
        )
    found, rest = primitives.reduce(x, term, keep_gaussians=True)
    instances = []
    for piece in rest.summands():
        own = x.anatomy(piece).exponent
        quadratic = x.polynomial(own)
        erfs = [atom for atom in dict.fromkeys(piece.atoms()) if atom.kind == "erf" and x.moves(atom)]
        monomials = x.monomials(x.ratio(piece, algebra.exp(own)), x.form, *map(algebra.form_of, erfs[:1]))
        inner = x.polynomial(erfs[0].data[0]) if erfs else [algebra.zero] * 2
        if quadratic is None or len(quadratic) != 3 or monomials is None or inner is None or len(inner) != 2:
            return None
        a, b = (-quadratic[2]).tree(), quadratic[1].tree()
        for (degree, *of_erf), c in monomials.items():
            if degree > MAX_DERIVATIVES or sum(of_erf) > 1:
                return None
            extra = (inner[1].tree(), inner[0].tree()) if any(of_erf) else ()
            instances.append(Instance(c.tree(), "probit" if extra else "Gauss", (a, b, *extra), ("b",) * degree))
    return Known(tuple(instances), found.tree())


def _on_the_half_line(x: Variable, term: Form, parts: Anatomy) -> Known | None:
    """x**(a - 1) * exp(-b*x), with a polynomial in x and log(x), or with exp(-c/x)."""
    algebra, t = x.algebra, x.form
    power, rates = parts.bases.get(t, algebra.zero), x.parts(parts.exponent)
    if t not in rates or not rates.keys() <= {t, t**-1} or x.within(power):
        return None
    monomials = x.monomials(x.ratio(term, x.power(t, power) * algebra.exp(parts.exponent)), t, algebra.log(t))
    if monomials is None or any(logs > MAX_DERIVATIVES for _, logs in monomials):
        return None
    instances, rate = [], (-rates[t]).tree()
    for (degree, logs), c in monomials.items():
        if len(rates) == 1:
            instances.append(Instance(c.tree(), "Gamma", ((power + degree + 1).tree(), rate), ("a",) * logs))
        elif not logs and (excess := (power + degree + HALF).value) in range(MAX_DERIVATIVES):
            order = int(excess or 0)
            parameters = (rate, (-rates[t**-1]).tree())
            instances.append(Instance((c * (-1 if order % 2 else 1)).tree(), "Schlömilch", parameters, ("a",) * order))
        elif not logs:
            instances.append(Instance(c.tree(), "Bessel", (rate, (-rates[t**-1]).tree(), (power + degree + 1).tree())))
        else:
            return None
    return Known(tuple(instances))


def _on_the_unit_interval(x: Variable, term: Form, parts: Anatomy) -> Known | None:
    """x**(a - 1) * (1 - x)**(b - 1), with a polynomial in x and the two logarithms."""
    algebra, t, rest = x.algebra, x.form, -x.form + 1
    first, second = parts.bases.get(t, algebra.zero), parts.bases.get(rest, parts.bases.get(-rest, algebra.zero))
    if parts.exponent or x.within(first) or x.within(second):
        return None
    kernel = algebra.power(t, first) * algebra.power(rest, second)
    monomials = x.monomials(x.ratio(term, kernel), t, algebra.log(t), algebra.log(rest))
    if monomials is None or any(j + k > MAX_DERIVATIVES for _, j, k in monomials):
        return None
    return Known(
        tuple(
            Instance(c.tree(), "Beta", ((first + degree + 1).tree(), (second + 1).tree()), ("a",) * j + ("b",) * k)
            for (degree, j, k), c in monomials.items()
        )
    )


def _centre(x: Variable, parts: Anatomy) -> Form | None:
    """The axis of a quadratic base, as in Student's kernel; or 0 for an exponent such as -x**4."""
    for base in parts.bases:
        quadratic = x.polynomial(base) if (parts.bases[base].value or -1) < 0 else None
        if quadratic is not None and len(quadratic) == 3 and x.is_nonzero(quadratic[2]):
            return x.ratio(quadratic[1], quadratic[2] * -2)
    return x.algebra.zero if len(x.polynomial(parts.exponent) or ()) > 3 else None


def _changes(x: Variable, parts: Anatomy, span: tuple[Expr, Expr]) -> Iterator[Change]:
    """Substitutions that the integrand's shape suggests, each leading to one of the three standard ranges."""
    (lower, upper), t = span, NEW
    sums = [_written_out(x, base) for base in parts.bases]
    logs = [atom for form in (parts.exponent, *sums) for atom in form.atoms() if atom.kind == "log" and x.moves(atom)]
    if span == LINE:
        inside = (part for form in (parts.exponent, *sums) for part in x.parts(form))
        for rate in (x.polynomial(x.anatomy(part).exponent) for part in inside):
            if rate is not None and len(rate) == 2 and x.is_nonzero(rate[1]):
                yield log(t) / rate[1].tree(), HALF_LINE
                return
    elif span == HALF_LINE:
        yield from _of_powers(x, parts, sums)
        if logs:
            yield exp(t), LINE
        if (rate := x.polynomial(parts.exponent)) is not None and len(rate) == 2 and x.is_nonzero(rate[1]):
            yield log(t) / rate[1].tree(), UNIT
    elif span == UNIT:
        for constant, varying, power in filter(None, (_binomial(x, form) for form in sums)):
            if not constant + varying and power.value != 1:
                yield t ** (1 / power.tree()), UNIT
        if logs:
            yield exp(-t), HALF_LINE
            yield 1 / (1 + exp(-t)), LINE
    elif upper is INFINITY:
        positive = x.normaliser.sign(lower) == POSITIVE
        if positive and logs and parts.exponent:
            yield exp(t), (log(lower), INFINITY)
        if positive and not parts.exponent and x.form in parts.bases:
            yield lower / t, UNIT
        yield lower + t, HALF_LINE
    elif lower is MINUS_INFINITY:
        yield upper - t, HALF_LINE
    else:
        if logs and parts.exponent and x.normaliser.holds(ops.AtLeast(lower, 0)):
            yield exp(t), (MINUS_INFINITY if lower is ZERO else log(lower), log(upper))
        yield lower + (upper - lower) * t, UNIT


def _written_out(x: Variable, base: Form) -> Form:
    atom = next(base.atoms())
    return atom.data if atom.kind == "sum" and base in (x.algebra.form_of(atom), -x.algebra.form_of(atom)) else base


def _monomial(x: Variable, part: Form) -> Form | None:
    """The p for which this part is x**p."""
    anatomy = x.anatomy(part)
    return anatomy.bases.get(x.form) if len(anatomy.bases) == 1 and not anatomy.exponent else None


def _binomial(x: Variable, form: Form) -> tuple[Form, Form, Form] | None:
    """c, d and p, where the form is a power of x times c + d*x**p."""
    parts = list(x.parts(form).items())
    powers = [_monomial(x, part) if x.within(part) else x.algebra.zero for part, _ in parts]
    if len(parts) != 2 or powers[0] is None or powers[1] is None:
        return None
    (_, c), (_, d), power = *parts, powers[1] - powers[0]
    return (d, c, -power) if within(x.algebra.sign(power), NONPOSITIVE) else (c, d, power)


def _of_powers(x: Variable, parts: Anatomy, sums: list[Form]) -> Iterator[Change]:
    t, rates = NEW, x.parts(parts.exponent)
    powers = [(power, -rate) for part, rate in rates.items() if (power := _monomial(x, part)) is not None]
    if len(powers) == len(rates) == 1:  # exp(-b*x**p) becomes exp(-t)
        [(power, rate)] = powers
        x.normaliser.require(ops.Greater(rate.tree(), 0), f"the Gamma integral converges only if {rate} > 0")
        if power.value != 1:
            inverted = x.algebra.sign(power) == NEGATIVE
            inner = rate.tree() / t if inverted else t / rate.tree()
            yield inner ** (1 / (-power if inverted else power).tree()), HALF_LINE
    elif len(powers) == len(rates) == 2 and not powers[0][0] + powers[1][0]:  # as in exp(-a*x**2 - b/x**2)
        degree = abs(powers[0][0].value or Fraction(1))
        if degree != 1:
            yield t ** (1 / degree), HALF_LINE
    elif not rates:
        for c, d, power in filter(None, (_binomial(x, form) for form in sums)):
            if within(x.algebra.sign(c * d), NONNEGATIVE) and x.is_nonzero(c * d * power):
                yield (x.ratio(c, d).tree() * t / (1 - t)) ** (1 / power.tree()), UNIT
