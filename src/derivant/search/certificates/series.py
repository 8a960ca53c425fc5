"""Certificates for sums: telescope, or match one of the axioms by the ratio of successive terms."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from math import factorial

from derivant.kernel.analysis.axioms import instantiate, statement
from derivant.kernel.certificates import Certificate, Cut, Instance, Known, Parts, Range, Substitution
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import POSITIVE, Unproved
from derivant.kernel.scalar.forms import Form, ordered
from derivant.notation import INFINITY, ONE, ZERO, Expr, ops
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.definite import combined

MAX_DEGREE = 24
MAX_MOMENT = 6


def certificate(normaliser: Normaliser, body: Expr, over: Range) -> Certificate | None:
    k, form = Variable(normaliser, over.variable), normaliser.scalar(body)
    parts = []
    for term in form.summands():
        found = _of_term(k, term, over)
        if found is None:
            return None
        parts.append((term, found))
    return combined(parts)


def _of_term(k: Variable, term: Form, over: Range) -> Certificate | None:
    normaliser = k.normaliser
    has_gamma = any(atom.kind == "gamma" and k.moves(atom) for atom in term.atoms())
    if not has_gamma and (over.upper is not INFINITY or _growth_factor(k, term).value == 1):
        return _telescoped(k, term)
    if has_gamma and (earlier := _earlier_start(k, term, over)) is not None:
        return earlier
    if normaliser.scalar(over.lower):
        upper = over.upper if over.upper is INFINITY else normaliser.scalar(over.upper - over.lower).tree()
        taken = term.tree() + over.variable + over.lower + (ZERO if upper is INFINITY else over.upper)
        new = normaliser.bind(taken, ZERO, upper, discrete=True, name="j")
        change = Substitution(new.variable + over.lower, new, Known())
        then = certificate(normaliser, normaliser.integrals.substituted(term.tree(), over, change), new)
        return None if then is None else Substitution(change.value, new, then)
    for name, parameters in _candidates(k, term, over):
        try:
            with normaliser.tentatively():
                found = _as_moments(k, term, name, parameters)
        except Unproved:
            continue
        if found is not None:
            return found
    return None


def _earlier_start(k: Variable, term: Form, over: Range) -> Certificate | None:
    """Each axiom's terms have j! below, from j = 0. If the first terms are missing, put them in."""
    algebra, [rational] = k.algebra, term.terms.values()
    for atom in rational.denominator.atoms:
        if atom.kind == "gamma" and k.moves(atom) and not k.within(atom.data - k.form):
            argument = atom.data  # take in the factors z, z + 1, ... that stand below beside Γ(z), or z - 1 above
            while argument.rational and not rational.denominator.divide(argument.rational)[1]:
                argument = argument + 1
            while (
                (lower := (argument - 1).rational)
                and not rational.divide(lower)[1]
                and algebra.sign(argument - 1) == POSITIVE
            ):
                argument = argument - 1
            missing = (k.at(argument, k.normaliser.scalar(over.lower)) - 1).value
            if missing is not None and missing in range(1, 4):
                gamma = ops.Gamma(argument.tree())
                body = ops.Div((term * k.normaliser.scalar(gamma)).tree(), gamma)
                return Parts(((body, Cut(k.normaliser.scalar(over.lower - missing).tree())),))
    return None


def _growth_factor(k: Variable, term: Form) -> Form:
    """The x of the term's factor x**k."""
    [powers] = term.terms
    pairs = [(base, power) for base, power in ordered(powers) if k.within(power)]
    if not pairs:
        return k.algebra.one
    factor = Form.product(k.algebra.ring.constant(1), pairs)
    return k.ratio(k.at(factor, k.form + 1), factor)


def _telescoped(k: Variable, term: Form) -> Known | None:
    """A polynomial times x**k is the difference of another such, found from the top degree down."""
    algebra, x = k.algebra, _growth_factor(k, term)
    [powers] = term.terms
    geometric = Form.product(algebra.ring.constant(1), [pair for pair in ordered(powers) if k.within(pair[1])])
    found, rest = algebra.zero, k.ratio(term, geometric)
    if k.within(x):
        return None
    for _ in range(MAX_DEGREE + 2):
        if not rest:
            return Known(primitive=(found * geometric).tree())
        coefficients = k.polynomial(rest)
        if coefficients is None:
            return _partial_fractions(k, term) if x.value == 1 else None
        degree = len(coefficients) - 1
        if x.value == 1:
            piece = k.ratio(coefficients[-1], algebra.constant(degree + 1)) * k.form ** (degree + 1)
        else:
            piece = coefficients[-1] * k.normaliser.reciprocal(x - 1) * k.form**degree
        found, rest = found + piece, rest - (k.at(piece, k.form + 1) * x - piece)
    return None


def _partial_fractions(k: Variable, term: Form) -> Known | None:
    """c/(k + a)**m is the difference of a polygamma function; those of poles a whole step apart cancel."""
    found, rest = k.algebra.zero, term
    for _ in range(MAX_DEGREE):
        if not rest:
            break
        poles = (
            [(k.root(base), power.value or 0) for base, power in k.anatomy(rest).bases.items()]
            if len(rest.terms) == 1
            else []
        )
        root, power = next(((root, power) for root, power in poles if root is not None and power < 0), (None, 0))
        if root is None or power.denominator != 1:
            return None
        order, shifted = -int(power) - 1, k.form - root
        height = k.at(rest * shifted ** (order + 1), root)
        found = found + k.ratio(height, k.algebra.constant((-1) ** order * factorial(order))) * k.normaliser.scalar(
            ops.Polygamma(order, shifted.tree())
        )
        rest = rest - k.ratio(height, shifted ** (order + 1))
    return None if rest else Known(primitive=found.tree())


def _candidates(k: Variable, term: Form, over: Range) -> Iterator[tuple[str, tuple[Expr, ...]]]:
    x = _growth_factor(k, term)
    if k.within(x):
        return
    [rational] = term.terms.values()
    above = [atom.data for atom in rational.numerator.atoms if atom.kind == "gamma" and k.moves(atom)]
    rising = [argument - k.form for argument in above if not k.within(argument - k.form)]
    if over.upper is not INFINITY:
        n = k.normaliser.scalar(over.upper)
        falling = [argument + k.form - n for argument in above if not k.within(argument + k.form)]
        yield "binomial", (over.upper, x.tree())
        for a, b, (i, j) in product(rising, falling, product((0, 1, -1), repeat=2)):
            yield "Vandermonde", ((a - i).tree(), (b - j).tree(), over.upper)
        return
    yield "exponential", (x.tree(),)
    for a in rising:
        yield from (("negative binomial", ((a - shift).tree(), x.tree())) for shift in (0, 1, -1))
    yield "negative binomial", (ONE, x.tree())


def _as_moments(k: Variable, term: Form, name: str, parameters: tuple[Expr, ...]) -> Known | None:
    """The term as a polynomial times the axiom's own. In falling powers of k, those are its derivatives in x."""
    normaliser = k.normaliser

    def summand(derivatives: tuple[str, ...], values: tuple[Expr, ...] = parameters) -> Form:
        return normaliser.scalar(instantiate(statement(name, derivatives)[0].body, name, values, k.symbol))

    instances, rest = list[Instance](), term
    while rest:
        coefficients = k.polynomial(k.ratio(rest, summand(())))
        if coefficients is None or len(instances) > MAX_MOMENT or len(coefficients) > MAX_MOMENT + 1:
            return None
        degree = len(coefficients) - 1
        if name == "Vandermonde":  # in rising powers of a + k instead, which shift a
            instance = Instance(coefficients[-1].tree(), name, (parameters[0] + degree, *parameters[1:]))
        else:
            instance = Instance(coefficients[-1].tree() * parameters[-1] ** degree, name, parameters, ("x",) * degree)
        instances.append(instance)
        rest = rest - normaliser.scalar(instance.coefficient) * summand(instance.derivatives, instance.parameters)
    return Known(tuple(instances))
