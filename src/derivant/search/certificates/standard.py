"""Integrands that are instances of the axioms as they stand, on the line, the half-line, (0, 1) or a period."""

from __future__ import annotations

from fractions import Fraction
from math import factorial

from derivant.kernel.certificates import Instance, Known
from derivant.kernel.scalar.forms import Form
from derivant.notation import INFINITE, INFINITY, MINUS_INFINITY, ONE, PI, ZERO, Expr, ops
from derivant.search.certificates import primitives
from derivant.search.certificates.anatomy import Anatomy, Variable
from derivant.search.certificates.waves import has_waves, in_waves

MAX_DERIVATIVES = 6
HALF = Fraction(1, 2)
LINE, HALF_LINE, UNIT = (MINUS_INFINITY, INFINITY), (ZERO, INFINITY), (ZERO, ONE)


def instances(x: Variable, term: Form, parts: Anatomy, span: tuple[Expr, Expr]) -> Known | None:
    if has_waves(x, term):
        return _of_waves(x, term, parts, span)
    matcher = {LINE: _on_the_line, HALF_LINE: _on_the_half_line, UNIT: _on_the_unit_interval}.get(span)
    return matcher(x, term, parts) if matcher else None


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


def over_one_less(x: Variable, form: Form) -> Known | None:
    """On (0, 1): powers of x and of log(x) over 1 - x. The terms diverge one by one, and their poles must cancel."""
    algebra, t, found, residue = x.algebra, x.form, [], x.algebra.zero
    for term in form.summands():
        bases = x.anatomy(term).bases
        if bases.get(-t + 1, bases.get(t - 1, algebra.zero)).value != -1 or x.within(
            power := bases.get(t, algebra.zero)
        ):
            return None
        if (monomials := x.monomials(x.ratio(term * (-t + 1), x.power(t, power)), t, algebra.log(t))) is None:
            return None
        for (degree, logs), c in monomials.items():
            found.append(Instance((-c).tree(), "digamma", ((power + degree + 1).tree(),), ("a",) * logs))
            residue = residue if logs else residue + c
    return None if residue or any(len(each.derivatives) > MAX_DERIVATIVES for each in found) else Known(tuple(found))


def _of_waves(x: Variable, term: Form, parts: Anatomy, span: tuple[Expr, Expr]) -> Known | None:
    """Sines and cosines of multiples of x, times a kernel whose Fourier transform is an axiom."""
    algebra, found = x.algebra, list[Instance]()
    exponential = algebra.exp(parts.exponent)
    for angle, weights in (in_waves(x.normaliser, x.ratio(term, exponential), x.moves) or {}).items():
        frequency = x.ratio(angle, x.form)
        cosines, sines = (x.parts(weight) for weight in weights)
        for part in dict.fromkeys([*cosines, *sines]):
            wave = (frequency, cosines.get(part, algebra.zero), sines.get(part, algebra.zero))
            instance = None if x.within(frequency) else _transform(x, part * exponential, span, wave)
            if instance is None:
                return None
            found.append(instance)
    return Known(tuple(found)) if found else None


def _transform(x: Variable, kernel: Form, span: tuple[Expr, Expr], wave: tuple[Form, Form, Form]) -> Instance | None:
    algebra, parts, trees = x.algebra, x.anatomy(kernel), tuple(each.tree() for each in wave)
    power, exponent = parts.bases.get(x.form, algebra.zero), x.polynomial(parts.exponent) or []
    if parts.bases.keys() <= {x.form} and not x.within(power):
        is_whole = power.value in range(MAX_DERIVATIVES + 1)
        if span == LINE and len(exponent) == 3 and is_whole:
            rates = (-exponent[2]).tree(), exponent[1].tree()
            return Instance(ONE, "Gauss with a wave", (*rates, *trees), ("b",) * int(power.value or 0))
        if span == HALF_LINE and len(exponent) == 2 and (power.value is None or power.value.denominator > 1):
            return Instance(ONE, "Gamma with a wave", ((power + 1).tree(), (-exponent[1]).tree(), *trees))
        if span == HALF_LINE and not parts.exponent and power.value == -1 and not wave[1]:
            return Instance(trees[2], "sine", trees[:1])
    if span == LINE and not parts.exponent and len(parts.bases) == 1:
        [(base, order)] = parts.bases.items()
        if len(quadratic := x.polynomial(base) or []) == 3 and order.value in range(-MAX_DERIVATIVES, 0):
            monic, k = x.ratio(base, quadratic[2]), -int(order.value or 0)
            centre = x.ratio(quadratic[1], quadratic[2] * -2)
            weight = kernel * monic**k * Fraction((-1) ** (k - 1), factorial(k - 1))
            parameters = (centre.tree(), x.at(monic, centre).tree(), *trees)
            return Instance(weight.tree(), "Cauchy with a wave", parameters, ("b",) * (k - 1))
    is_period = not set(span) & set(INFINITE) and x.normaliser.is_zero(span[1] - span[0] - 2 * PI)
    if is_period and not parts.bases and (peak := _peak(x, parts.exponent)) is not None:
        return Instance(ONE, "von Mises", (peak[0], span[0], peak[1], *trees))
    return None


def _peak(x: Variable, exponent: Form) -> tuple[Expr, Expr] | None:
    """The k and m for which the exponent is k*cos(x - m)."""
    angles = [atom.data[0] for atom in exponent.atoms() if atom.kind == "cos" and not x.moves(atom)]
    places = (x.algebra.zero, x.algebra.pi * HALF, *angles, *(-angle for angle in angles))
    for place in places if exponent else ():
        height = x.normaliser.special.reduce_squares(x.at(exponent, place)).tree()
        if x.normaliser.is_zero(exponent.tree() - height * ops.Cos(x.symbol - place.tree())):
            return height, place.tree()
    return None
