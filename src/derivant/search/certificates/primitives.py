"""Antiderivatives, by guessing a piece whose derivative removes the leading part and going on with what is left."""

from __future__ import annotations

from fractions import Fraction

from derivant.kernel.outcome import NEGATIVE, POSITIVE, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import ops
from derivant.search.certificates.anatomy import Anatomy, Variable

MAX_PIECES = 60
HALF = Fraction(1, 2)


def primitive(x: Variable, form: Form) -> Form | None:
    found, rest = reduce(x, form)
    return None if rest else found


def reduce(x: Variable, form: Form, keep_gaussians: bool = False, depth: int = 4) -> tuple[Form, Form]:
    """F and r with form = F' + r. With `keep_gaussians`, what would give an erf stays in r."""
    found = stuck = x.algebra.zero
    for _ in range(MAX_PIECES):
        if x.algebra.is_zero(form):
            return found, stuck
        term = form.summands()[0]
        try:
            piece = _piece(x, term, keep_gaussians, depth)
        except Unproved:
            piece = None
        if piece is None:
            form, stuck = form - term, stuck + term
        else:
            found, form = found + piece, form - x.derivative(piece)
    return found, stuck + form


def _piece(x: Variable, term: Form, keep_gaussians: bool, depth: int) -> Form | None:
    algebra = x.algebra
    if (coefficients := x.polynomial(term)) is not None:
        return sum((c * x.form ** (k + 1) * Fraction(1, k + 1) for k, c in enumerate(coefficients)), algebra.zero)
    parts = x.anatomy(term)
    if (piece := _chain_rule(x, term, parts)) is not None:
        return piece
    special = [atom for rational in term.terms.values() for atom in rational.numerator.atoms if x.moves(atom)]
    if factor := next((atom for atom in special if atom.kind in ("log", "erf", "atan", "sin", "cos")), None):
        [(powers, rational)] = term.terms.items()
        *lower, top = rational.coefficients(factor)
        cofactor, function = Form.of(top / rational.denominator, powers), algebra.form_of(factor)
        if factor.kind in ("sin", "cos") and len(lower) == 1:  # the function is minus its second derivative, scaled
            rate = x.derivative(factor.data[0])
            other = normal(x, "cos" if factor.kind == "sin" else "sin", factor.data[0])
            whole = x.polynomial(cofactor) is not None and not x.within(rate) and x.is_nonzero(rate)
            return x.ratio(cofactor * other, -rate if factor.kind == "sin" else rate) if whole else None
        if not depth:
            return None
        outer, rest = reduce(x, cofactor, keep_gaussians, depth - 1)  # by parts
        return outer * function ** len(lower) if outer and (keep_gaussians or not rest) else None
    if parts.exponent:
        return _against_exponential(x, term, parts, keep_gaussians)
    return _against_powers(x, term, parts)


def normal(x: Variable, function: str, argument: Form) -> Form:
    return x.normaliser.scalar(ops.operator(function)(argument.tree()))


def _chain_rule(x: Variable, term: Form, parts: Anatomy) -> Form | None:
    """c * u**s * u', or c * exp(u) * u'."""
    algebra = x.algebra
    if parts.exponent and (slope := x.derivative(parts.exponent)):
        constant = x.ratio(term, slope * algebra.exp(parts.exponent))
        if not x.within(constant):
            return constant * algebra.exp(parts.exponent)
    for base, exponent in parts.bases.items():
        if not x.within(exponent) and (slope := x.derivative(base)):
            raised = x.power(base, exponent)
            if not x.within(x.ratio(term, slope * raised)):
                return _power_rule(x, x.ratio(term, slope), base, exponent)
    return None


def _power_rule(x: Variable, multiple: Form, base: Form, exponent: Form) -> Form | None:
    """The integral in `base` of a multiple of base**exponent."""
    if exponent.value == -1:
        return multiple * base * x.algebra.log(base) if x.is_nonzero(base) else None
    return multiple * base * x.normaliser.reciprocal(exponent + 1)


def _against_exponential(x: Variable, term: Form, parts: Anatomy, keep_gaussians: bool) -> Form | None:
    """A polynomial times exp of a linear or a quadratic polynomial."""
    algebra, exponential = x.algebra, x.algebra.exp(parts.exponent)
    factor, exponent = x.polynomial(x.ratio(term, exponential)), x.polynomial(parts.exponent)
    if factor is None or exponent is None or len(exponent) > 3:
        return None
    degree = len(factor) - len(exponent) + 1
    if degree >= 0:
        return factor[-1] * x.form**degree * exponential * x.normaliser.reciprocal(exponent[-1] * (len(exponent) - 1))
    _, b, minus_a = exponent
    if keep_gaussians or algebra.sign(minus_a) != NEGATIVE:
        return None
    root, centre = algebra.power(-minus_a, algebra.constant(HALF)), x.ratio(b, minus_a * -2)
    height = factor[0] * algebra.exp(b * centre * HALF) * algebra.power(algebra.pi, algebra.constant(HALF))
    return x.ratio(height, root * 2) * normal(x, "erf", root * (x.form - centre))


def _against_powers(x: Variable, term: Form, parts: Anatomy) -> Form | None:
    """A polynomial times a power of a linear function, or a rational function by partial fractions."""
    algebra = x.algebra
    singular = [(b, e) for b, e in parts.bases.items() if e.value is None or e.value < 0 or e.value.denominator != 1]
    if not singular or any(x.within(exponent) for _, exponent in singular):
        return None
    if all(exponent.is_integer and exponent.value is not None for _, exponent in singular) and term.rational:
        [rational] = term.terms.values()
        top, bottom = x.polynomial(Form.of(rational.numerator)), x.polynomial(Form.of(rational.denominator))
        if top is None or bottom is None:
            return None
        if (degree := len(top) - len(bottom) + 1) > 0:
            return x.ratio(top[-1], bottom[-1] * degree) * x.form**degree
    elif len(singular) > 1:
        return None
    for base, exponent in singular:
        if (root := x.root(base)) is not None:  # the leading term about the root
            raised = x.power(base, exponent)
            height = x.at(x.ratio(term, raised), root)
            return _power_rule(x, x.ratio(height * raised, x.derivative(base)), base, exponent)
    [(base, exponent), *others] = singular
    quadratic, top = x.polynomial(base), x.polynomial(term * base)
    if others or exponent.value != -1 or quadratic is None or len(quadratic) != 3 or top is None:
        return None
    c, b, a = quadratic
    if len(top) == 2:
        return x.ratio(top[1], a * 2) * algebra.log(base)
    if algebra.sign(gap := a * c * 4 - b * b) != POSITIVE:
        return None
    scale = algebra.power(gap, algebra.constant(-HALF))
    return top[0] * scale * 2 * normal(x, "atan", (a * x.form * 2 + b) * scale)
