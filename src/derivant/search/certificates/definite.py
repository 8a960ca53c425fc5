"""Certificates for integrals: match an axiom, or cut, substitute or find a primitive until one matches."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from fractions import Fraction
from functools import reduce
from itertools import chain, islice
from operator import mul

from derivant.kernel.certificates import ByParts, Certificate, Cut, Even, Known, Mirror, Parts, Range, Substitution
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import NEGATIVE, NONNEGATIVE, NONPOSITIVE, POSITIVE, Unproved, within
from derivant.kernel.scalar.forms import Form
from derivant.kernel.signs.written import is_bounded
from derivant.notation import INFINITE, INFINITY, MINUS_INFINITY, ONE, PI, ZERO, Expr, build, ops, walk
from derivant.notation.build import exp, log, symbol
from derivant.notation.rewrite import substitute, unfold
from derivant.search.certificates import incomplete, parameters, primitives, standard
from derivant.search.certificates.anatomy import Anatomy, Variable
from derivant.search.certificates.standard import HALF_LINE, LINE, UNIT
from derivant.search.certificates.waves import has_waves, is_wave

MAX_SUBSTITUTIONS = 3
_TANGENTS: dict[object, Expr] = {-2: MINUS_INFINITY, -1: -ONE, 0: ZERO, 1: ONE, 2: INFINITY}  # of k/2 quarter turns
_S_SHAPED = (ops.Sigmoid, ops.Tanh, ops.Atan)
_SINGULAR = (ops.Div, ops.Sqrt, ops.Log, ops.Pow)

Change = tuple[Expr, tuple[Expr, Expr]]  # the old variable in terms of `NEW`, and the range of `NEW`
NEW = symbol("the new variable")


def certificate(normaliser: Normaliser, body: Expr, over: Range, depth: int = MAX_SUBSTITUTIONS) -> Certificate | None:
    if (symmetry := mirror(normaliser, body, over)) is not None:
        return symmetry
    if (point := cut(normaliser, body, over)) is not None:
        return Cut(point)
    x, form, span = Variable(normaliser, over.variable), normaliser.scalar(body), _range_of(normaliser, over)
    terms, is_outermost = form.summands(), depth == MAX_SUBSTITUTIONS
    if span == UNIT and (known := standard.over_one_less(x, form)) is not None:
        return known
    if len(terms) in (1, 2) and _has_a_pole(x, terms[0]) and (exchanged := _in_a_parameter(x, form, over, depth)):
        return exchanged
    found = [(term, _of_term(x, term, over, depth)) for term in terms]
    if is_outermost and not over.lower.has(ops.Infinity):
        found = [(term, each or _incomplete(x, term)) for term, each in found]
    parts = [(term, each) for term, each in found if each is not None]
    if len(parts) < len(found):
        whole = primitives.primitive(x, form) if len(found) > 1 else None
        if whole is None and is_outermost:
            whole = last_resort(x, form)
        return None if whole is None else Known(primitive=whole.tree())
    return combined(parts)


def mirror(normaliser: Normaliser, body: Expr, over: Range) -> Mirror | None:
    """For a bounded factor that is a constant and an odd part, as sigmoid is, about the axis of the other factors."""
    if (over.lower, over.upper) != LINE or not body.has(*_S_SHAPED):
        return None
    x, factors = Variable(normaliser, over.variable), ops.factors_of(body.top if isinstance(body, ops.Div) else body)
    steps = [part for part in factors if part.has(*_S_SHAPED) and is_bounded(part, {x.symbol.name})]
    factor, weight = build.times(*steps), build.times(*(part for part in factors if part not in steps))
    weight = weight / body.bottom if isinstance(body, ops.Div) else weight
    for call in (part for part in walk(factor) if isinstance(part, _S_SHAPED)):
        with suppress(Unproved), normaliser.tentatively():
            if (centre := x.root(normaliser.scalar(call.argument))) is not None:
                image = substitute(body, {x.symbol.name: 2 * centre.tree() - x.symbol})
                for share in (ZERO, substitute(factor, {x.symbol.name: centre.tree()})):
                    if normaliser.is_zero(body + image - 2 * share * weight):
                        return Mirror(centre.tree(), factor, weight, normaliser.scalar(share).tree())
    return None


def _has_a_pole(x: Variable, term: Form) -> bool:
    """Whether it may be at 1/x or 1/log(x), so that it diverges unless another term cancels it."""
    bases = x.anatomy(term).bases
    return any(power.value == -1 and (base == x.form or base.tree().has(ops.Log)) for base, power in bases.items())


def _in_a_parameter(x: Variable, form: Form, over: Range, depth: int) -> Certificate | None:
    for exchange, rest in parameters.exchanges(x, form, over) if depth == MAX_SUBSTITUTIONS else ():
        if not rest:
            return exchange
        if (then := certificate(x.normaliser, rest.tree(), over)) is not None:
            return Parts(((rest.tree(), then), ((form - rest).tree(), exchange)))
    return None


def _by_parts(x: Variable, term: Form, over: Range, depth: int) -> Certificate | None:
    """Where a primitive takes away a factor such as erf or log, and leaves an integral that is known."""
    normaliser = x.normaliser
    with suppress(Unproved), normaliser.tentatively():
        found, rest = primitives.reduce(x, term, keep_gaussians=True)
        if not found and (
            base := next((b for b, k in x.anatomy(term).bases.items() if b == x.form and (k.value or 0) < -1), None)
        ):
            found = x.ratio(term * base, x.anatomy(term).bases[base] + 1)  # and this lowers the order of a pole
            rest = normaliser.special.reduce_squares(term - x.derivative(found))
        if found and rest and depth:
            normaliser.integrals.check(x.derivative(found).tree(), over, Known(primitive=found.tree()))
            if (then := certificate(normaliser, rest.tree(), over, depth - 1)) is not None:
                return ByParts(found.tree(), then)
    return None


def _is_half_of_an_instance(x: Variable, term: Form, parts: Anatomy, span: tuple[Expr, Expr]) -> bool:
    is_double_exponential = (
        span == HALF_LINE and not parts.bases and parts.exponent.tree().has(ops.Exp)
    )  # as cosh gives
    if span[0] is not ZERO or not (is_double_exponential or has_waves(x, term)) or x.at(term, -x.form) != term:
        return False
    return is_double_exponential or standard.instances(x, term, parts, (-span[1], span[1])) is not None


def last_resort(x: Variable, form: Form) -> Form | None:
    """SymPy's primitive. At a kink or a step the kernel could not check one, and cases or a cut are the way."""
    if any(isinstance(part, ops.Sum) and part.has(ops.Indexed) for part in walk(form.tree())):
        return None  # a likelihood's statistics stand in its exponents, where SymPy searches long and in vain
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
    if (found := standard.instances(x, term, parts, span)) is not None:
        return found
    with suppress(Unproved):
        if _is_half_of_an_instance(x, term, parts, span):
            return Even()
    # On a range of its own a primitive is the natural way, unless its form would hinge on an exponent.
    gaussian = len(x.polynomial(parts.exponent) or ()) == 3 or any(atom.kind == "erf" for atom in term.atoms())
    poles = [power for power in parts.bases.values() if (power.value or 0) < 0]
    first = ((finite or gaussian) and span not in (LINE, HALF_LINE)) or has_waves(x, term)
    if span == LINE and len(poles) > 1 and x.is_rational(term):
        return _primitive(x, term, tentative=False)
    if first and (whole := _primitive(x, term, tentative=True)) is not None:
        return whole
    calls = [atom for atom in term.atoms() if isinstance(atom.tree, ops.Function) and x.moves(atom)]
    is_plain = any(
        atom.kind in ("erf", "atan", "gammainc", "betainc") and not atom.tree.has(ops.Log, ops.Exp) for atom in calls
    )
    if is_plain and (indirect := _by_parts(x, term, over, depth) or _in_a_parameter(x, term, over, depth)):
        return indirect  # no substitution would simplify such a function
    if span == LINE and (centre := _centre(x, parts)) is not None:
        return Cut(centre.tree())
    for value, limits in chain(_of_circular(x, term, parts, span), _changes(x, parts, span)) if depth else ():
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
    if (depth == MAX_SUBSTITUTIONS or finite) and (whole := _primitive(x, term, tentative=False)) is not None:
        return whole
    if calls and not is_plain and depth >= MAX_SUBSTITUTIONS - 1:
        return _by_parts(x, term, over, depth) or _in_a_parameter(x, term, over, depth)
    return None


def _renamed(value: Expr, variable: Expr) -> Expr:
    return substitute(value, {NEW.name: variable})


def _primitive(x: Variable, term: Form, tentative: bool) -> Known | None:
    with x.normaliser.tentatively() if tentative else nullcontext():
        whole = primitives.primitive(x, term)
    return None if whole is None else Known(primitive=whole.tree())


def _incomplete(x: Variable, term: Form) -> Known | None:
    return None if (whole := incomplete.primitive(x, term)) is None else Known(primitive=whole.tree())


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
    sums = [x.written_out(base) for base in parts.bases]
    for power in dict.fromkeys(parts.bases.values()):  # normal forms hold 1 + x**3 in its factors
        if len(alike := [base for base, own in parts.bases.items() if own == power and base != x.form]) > 1:
            sums.append(reduce(mul, alike))
    logs = [atom for form in (parts.exponent, *sums) for atom in form.atoms() if atom.kind == "log" and x.moves(atom)]
    inside = (
        x.polynomial(x.anatomy(part).exponent) or () for form in (parts.exponent, *sums) for part in x.parts(form)
    )
    rates = (rate[1] for rate in inside if len(rate) == 2 and x.is_nonzero(rate[1]))  # of exponentials within
    if span == LINE:
        for rate in islice(rates, 1):
            yield log(t) / rate.tree(), HALF_LINE
    elif span == HALF_LINE:
        yield from _of_powers(x, parts, sums)
        if logs:
            yield exp(t), LINE
        own = x.polynomial(parts.exponent) or ()
        for rate in dict.fromkeys(
            [*islice(rates, bool(own)), *(own[1:] if len(own) == 2 and x.is_nonzero(own[1]) else ())]
        ):
            yield log(t) / (-rate if x.algebra.sign(rate) == POSITIVE else rate).tree(), UNIT
    elif span == UNIT:
        for constant, varying, power in filter(None, (x.binomial(form) for form in sums)):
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


def _of_circular(x: Variable, term: Form, parts: Anatomy, span: tuple[Expr, Expr]) -> Iterator[Change]:
    """For a function of sin(x) and cos(x) between quarter turns: sin(x)**2, or the tangent of the half angle."""
    moving = [atom for atom in term.atoms() if x.moves(atom)]
    if parts.exponent or set(span) & set(INFINITE) or not all(is_wave(a) and a.data == (x.form,) for a in moving):
        return
    turns = [x.normaliser.scalar(2 * end / PI).value for end in span]
    if turns == [0, 1] and any(power.value is None or power.value.denominator > 1 for power in parts.bases.values()):
        yield ops.Asin(ops.Sqrt(NEW)), UNIT
    elif turns == [0, 4]:
        yield PI + 2 * ops.Atan(NEW), LINE
    elif all(turn in _TANGENTS for turn in turns):
        yield 2 * ops.Atan(NEW), (_TANGENTS[turns[0]], _TANGENTS[turns[1]])


def _of_powers(x: Variable, parts: Anatomy, sums: list[Form]) -> Iterator[Change]:
    t, rates = NEW, x.parts(parts.exponent)
    powers = [(power, -rate) for part, rate in rates.items() if (power := x.degree(part)) is not None]
    if len(powers) == len(rates) == 1 and x.algebra.sign(powers[0][1]) != NEGATIVE:  # exp(-b*x**p) becomes exp(-t)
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
        for c, d, power in filter(None, (x.binomial(form) for form in sums)):
            if within(x.algebra.sign(c * d), NONNEGATIVE) and x.is_nonzero(c * d * power):
                yield (x.ratio(c, d).tree() * t / (1 - t)) ** (1 / power.tree()), UNIT
