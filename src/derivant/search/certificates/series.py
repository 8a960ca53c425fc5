"""Certificates for sums: telescope, match an axiom by the ratio of successive terms, or else ask SymPy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import product
from math import factorial

from derivant.kernel.analysis.axioms import instantiate, statement
from derivant.kernel.certificates import Certificate, Cut, Instance, Known, Parts, Range, Substitution
from derivant.kernel.normaliser import Normaliser
from derivant.kernel.outcome import POSITIVE, Unproved
from derivant.kernel.scalar.forms import Form, ordered
from derivant.notation import INFINITY, ONE, ZERO, Expr, build, ops, walk
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.definite import combined

MAX_DEGREE = 24
MAX_MOMENT = 6


def certificate(normaliser: Normaliser, body: Expr, over: Range, asks_sympy: bool = True) -> Certificate | None:
    k, form = Variable(normaliser, over.variable), normaliser.scalar(body)
    parts = []
    for term in form.summands():
        found = _of_term(k, term, over) or (_proposed(k, term) if asks_sympy else None)
        if found is None:
            return None
        parts.append((term, found))
    return combined(parts)


def _of_term(k: Variable, term: Form, over: Range) -> Certificate | None:
    normaliser = k.normaliser
    has_gamma = any(atom.kind in ("gamma", "binomial") and k.moves(atom) for atom in term.atoms())
    if not has_gamma and (over.upper is not INFINITY or k.is_rational(term)):
        return _telescoped(k, term)
    if has_gamma and (earlier := _earlier_start(k, term, over)) is not None:
        return earlier
    if normaliser.scalar(over.lower):
        upper = over.upper if over.upper is INFINITY else normaliser.scalar(over.upper - over.lower).tree()
        taken = term.tree() + over.variable + over.lower + (ZERO if upper is INFINITY else over.upper)
        new = normaliser.bind(taken, ZERO, upper, discrete=True, name="j")
        change = Substitution(new.variable + over.lower, new, Known())
        then = certificate(
            normaliser, normaliser.integrals.substituted(term.tree(), over, change), new, asks_sympy=False
        )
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
            return None
        degree = len(coefficients) - 1
        if x.value == 1:
            piece = k.ratio(coefficients[-1], algebra.constant(degree + 1)) * k.form ** (degree + 1)
        else:
            piece = coefficients[-1] * k.normaliser.reciprocal(x - 1) * k.form**degree
        found, rest = found + piece, rest - (k.at(piece, k.form + 1) * x - piece)
    return None


def _proposed(k: Variable, term: Form) -> Known | None:
    """For a hypergeometric term: Gosper's sum, and for a rational one its partial fractions."""
    moving = (part for part in walk(term.tree()) if k.symbol.name in part.free)
    if not all(k.is_arithmetic(part) or isinstance(part, ops.Pow | ops.Exp | ops.Gamma) for part in moving):
        return None
    with suppress(Unproved):
        if k.is_rational(term) and (single := _of_fraction(k, term)) is not None:
            return Known(primitive=k.normaliser.scalar(single).tree())
    from derivant.search.certificates import sympy_search

    with suppress(Unproved):
        if k.is_rational(term):
            pieces = [_of_fraction(k, k.normaliser.scalar(part)) for part in sympy_search.partial_fractions(k, term)]
            if pieces and None not in pieces:
                return Known(primitive=k.normaliser.scalar(ops.Add(ZERO, *filter(None, pieces))).tree())
        for multiple in sympy_search.gosper_multiples(k, term):
            top, bottom = map(k.normaliser.scalar, multiple)  # a factor of the term may cancel a pole of the multiple
            return Known(primitive=k.ratio(term * top, bottom).tree())
    return None


def _of_fraction(k: Variable, fraction: Form) -> Expr | None:
    """c/(k + a)**m is the difference of a polygamma function; those of poles a whole step apart cancel."""
    if known := _telescoped(k, fraction):
        return known.primitive
    [(base, power), *others] = k.anatomy(fraction).bases.items()
    if others or (root := k.root(base)) is None:
        return None
    order, shifted = -int(power.value or 0) - 1, k.form - root
    height = fraction * shifted ** (order + 1) * Fraction((-1) ** order, factorial(order))
    return height.tree() * ops.Polygamma(order, shifted.tree())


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
        below = [atom.data for atom in rational.denominator.atoms if atom.kind == "gamma" and k.moves(atom)]
        whole = [atom.data[0] for atom in rational.numerator.atoms if atom.kind == "binomial" and k.moves(atom)]
        firsts = [a for z in below if not k.within(a := z + k.form - 1)] + whole
        seconds = [b for z in below if not k.within(b := z - k.form + n - 1)] + whole
        for a, b in product(firsts, seconds):
            yield "hypergeometric", (a.tree(), b.tree(), over.upper)
        return
    yield "exponential", (x.tree(),)
    for a in rising:
        yield from (("negative binomial", ((a - shift).tree(), x.tree())) for shift in (0, 1, -1))
    yield "negative binomial", (ONE, x.tree())
    yield "logarithmic", (x.tree(),)
    if power := k.anatomy(term).bases.get(k.form + 1):
        yield "zeta", ((-power).tree(),)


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
        elif name == "hypergeometric":  # and here in falling powers of a - k
            falling = build.times(*(j - parameters[0] for j in range(degree)))
            instance = Instance(coefficients[-1].tree() * falling, name, (parameters[0] - degree, *parameters[1:]))
        else:
            instance = Instance(coefficients[-1].tree() * parameters[-1] ** degree, name, parameters, ("x",) * degree)
        instances.append(instance)
        rest = rest - normaliser.scalar(instance.coefficient) * summand(instance.derivatives, instance.parameters)
    return Known(tuple(instances))
