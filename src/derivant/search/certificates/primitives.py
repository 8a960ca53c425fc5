"""Antiderivatives.

Those of the usual densities are found here, fast: guess a piece whose derivative removes the leading part, and go on
with what is left. SymPy is asked for the others.
"""

from __future__ import annotations

from fractions import Fraction

from derivant.kernel.outcome import NEGATIVE, POSITIVE, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import Expr, ops
from derivant.notation.rewrite import transform
from derivant.search.certificates.anatomy import Anatomy, Variable

MAX_PIECES = 60
HALF = Fraction(1, 2)


def primitive(x: Variable, form: Form) -> Form | None:
    found, rest = reduce(x, form)
    if rest and x.is_rational(rest):
        more = proposed(x, rest)
        return None if more is None else found + more
    return None if rest else found


def proposed(x: Variable, form: Form) -> Form | None:
    """The first of SymPy's answers that is defined throughout the range, and has the right derivative."""
    from derivant.search.certificates import sympy_search

    def real(part: Expr) -> Expr:  # SymPy's logarithms are complex
        return ops.Log(ops.Abs(part.argument)) if isinstance(part, ops.Log) else part

    for answer in sympy_search.antiderivatives(x, form):
        try:
            found = x.varying(x.normaliser.scalar(transform(answer, real)))
            if x.normaliser.is_zero((x.derivative(found) - form).tree()):
                return found
        except Unproved:
            continue
    return None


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
    if factor := next((atom for atom in special if _simplifies(atom.tree)), None):
        [(powers, rational)] = term.terms.items()
        *lower, top = rational.coefficients(factor)
        cofactor, function = Form.of(top / rational.denominator, powers), algebra.form_of(factor)
        if not depth:
            return None
        outer, rest = reduce(x, cofactor, keep_gaussians, depth - 1)  # by parts
        return outer * function ** len(lower) if outer and (keep_gaussians or not rest) else None
    if parts.exponent:
        return _against_exponential(x, term, parts, keep_gaussians)
    return _against_powers(x, term, parts)


def _simplifies(function: Expr) -> bool:
    """Whether its derivative is of a simpler kind, as for log, erf and the inverse circular functions."""
    return isinstance(function, ops.Log) or (isinstance(function, ops.Function) and function.is_odd_increasing)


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
    return x.ratio(height, root * 2) * x.normaliser.scalar(ops.Erf((root * (x.form - centre)).tree()))


def _against_powers(x: Variable, term: Form, parts: Anatomy) -> Form | None:
    """A polynomial times a power of a linear function, by its leading term about the root; or Cauchy's kernel."""
    singular = [(b, e) for b, e in parts.bases.items() if e.value is None or e.value < 0 or e.value.denominator != 1]
    if len(singular) != 1:
        return None
    [(base, exponent)] = singular
    if x.within(exponent):
        return None
    if (root := x.root(base)) is None:
        return _arctangent(x, term * base, base)
    raised = x.power(base, exponent)
    if x.polynomial(factor := x.ratio(term, raised)) is None:
        return None
    return _power_rule(x, x.ratio(x.at(factor, root) * raised, x.derivative(base)), base, exponent)


def _arctangent(x: Variable, top: Form, bottom: Form) -> Form | None:
    """For a constant over a quadratic with no real root."""
    quadratic = x.polynomial(bottom)
    if x.within(top) or quadratic is None or len(quadratic) != 3:
        return None
    c, b, a = quadratic
    if x.algebra.sign(gap := a * c * 4 - b * b) != POSITIVE:
        return None
    scale = x.algebra.power(gap, x.algebra.constant(-HALF))
    return top * scale * 2 * x.normaliser.scalar(ops.Atan(((a * x.form * 2 + b) * scale).tree()))
