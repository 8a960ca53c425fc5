"""Antiderivatives.

Those of the usual densities are found here, fast: guess a piece whose derivative removes the leading part, and go on
with what is left. SymPy is asked for the others.
"""

from __future__ import annotations

from fractions import Fraction

from derivant.kernel.outcome import NEGATIVE, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.notation import Expr, build, ops
from derivant.notation.rewrite import transform
from derivant.search.certificates.allowance import before_a_long_search
from derivant.search.certificates.anatomy import Anatomy, Variable, square_root
from derivant.search.certificates.waves import Waves, has_waves, in_waves, terms_of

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
    if not x.is_rational(form):
        before_a_long_search()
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
    met: dict[Form, tuple[Form, Form]] = {}
    for _ in range(MAX_PIECES):
        if x.algebra.is_zero(form):
            return found, stuck
        if form in met:  # the steps have gone round in a circle
            return met[form][0], met[form][1] + form
        met[form], term = (found, stuck), form.summands()[0]
        try:
            piece = _piece(x, term, keep_gaussians, depth)
        except Unproved:
            piece = None
        if piece is None:
            form, stuck = form - term, stuck + term
        else:
            found, form = found + piece, x.normaliser.special.reduce_squares(form - x.derivative(piece))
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
        brought = {atom for atom in outer.atoms() if atom.kind == factor.kind and x.moves(atom)} - {factor}
        if brought and not any(atom.kind == factor.kind and x.moves(atom) for atom in cofactor.atoms()):
            return None  # the next step would undo this one
        return outer * function ** len(lower) if outer and (keep_gaussians or not rest) else None
    if has_waves(x, term):
        return _against_waves(x, term, parts)
    if parts.exponent:
        return _against_exponential(x, term, parts, keep_gaussians)
    return _against_powers(x, term, parts)


def _simplifies(function: Expr) -> bool:
    """Whether its derivative is of a simpler kind, as for log, erf, gammainc and the inverse circular functions."""
    return isinstance(function, ops.Log | ops.GammaInc | ops.BetaInc) or (
        isinstance(function, ops.Function) and function.is_odd_increasing
    )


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


def _against_waves(x: Variable, term: Form, parts: Anatomy) -> Form | None:
    """A polynomial p times exp(r*x) and a wave: by parts, the real part of exp(z*x) * (p/z - p'/z**2 + ...)."""
    algebra, exponential, rate = x.algebra, x.algebra.exp(parts.exponent), x.derivative(parts.exponent)
    waves, found = in_waves(x.normaliser, x.ratio(term, exponential), x.moves), Waves()
    for angle, (p, q) in (waves or {}).items():
        frequency = x.derivative(angle)
        if x.within(rate) or x.within(frequency) or x.polynomial(p) is None or x.polynomial(q) is None:
            return None
        if not angle:
            found[angle] = reduce(x, p * exponential)[0] * exponential**-1, algebra.zero
            continue
        scale, found[angle] = x.normaliser.reciprocal(rate**2 + frequency**2), (algebra.zero, algebra.zero)
        while p or q:
            p, q = (p * rate - q * frequency) * scale, (q * rate + p * frequency) * scale
            found[angle] = found[angle][0] + p, found[angle][1] + q
            p, q = -x.derivative(p), -x.derivative(q)
    whole = x.normaliser.scalar(build.plus(*terms_of(found, Form.tree))) * exponential
    return whole if found and x.normaliser.is_zero((x.derivative(whole) - term).tree()) else None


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
    """The leading term about the roots of one base, linear or quadratic. In turn these give the partial fractions."""
    singular = [(b, e) for b, e in parts.bases.items() if e.value is None or e.value < 0 or e.value.denominator != 1]
    roots = [(base, exponent) for base, exponent in singular if (exponent.value or HALF).denominator != 1]
    if len(singular) == 2 and len(roots) == 1 and (roots[0][1].value or 0) == -HALF:
        return _beside_a_root(x, term, *(base for base, _ in sorted(singular, key=roots.__contains__)))
    if not singular or (roots and singular[1:]) or x.within(singular[0][1]):
        return None
    (base, exponent), degree = singular[0], len(x.polynomial(singular[0][0]) or ()) - 1
    raised, slope = x.power(base, exponent), x.derivative(base)
    if not x.is_rational(factor := x.ratio(term, raised)):
        return None
    if degree == 1 and (root := x.root(base)) is not None:
        return _power_rule(x, x.ratio(x.at(factor, root) * raised, slope), base, exponent)
    if degree != 2 or exponent.value is None or exponent.value > -1:
        return None
    if exponent.value < -1:  # Hermite's reduction
        return _power_rule(x, _modulo(x, x.ratio(factor, slope), base) * raised, base, exponent)
    remainder = _modulo(x, factor, base)
    weight = x.ratio(x.derivative(remainder), x.derivative(slope))
    angle = _arctangent(x, remainder - weight * slope, base)
    return None if angle is None else weight * x.algebra.log(base) + angle


def _modulo(x: Variable, fraction: Form, quadratic: Form) -> Form:
    """The linear polynomial that agrees with a rational function at the roots of a quadratic."""
    c, b, a = x.polynomial(quadratic) or []
    total, product = -x.ratio(b, a), x.ratio(c, a)  # of the roots

    def reduced(polynomial: Form) -> tuple[Form, Form]:
        low = high = x.algebra.zero
        for coefficient in reversed(x.polynomial(polynomial) or ()):
            low, high = coefficient - high * product, low + high * total
        return low, high

    bottom = Form.of(x.algebra.single(fraction)[0].denominator)
    low, high = reduced(bottom)
    conjugate = low + high * (total - x.form)
    top, norm = reduced(fraction * bottom * conjugate), reduced(bottom * conjugate)[0]
    return (top[0] + top[1] * x.form) * x.normaliser.reciprocal(norm)


def _arctangent(x: Variable, top: Form, bottom: Form) -> Form | None:
    """For a constant over a quadratic with no real root."""
    c, b, a = x.polynomial(bottom) or []
    if (root := square_root(x.algebra, a * c * 4 - b * b)) is None:
        return None
    return x.ratio(top * 2, root) * _atan(x, x.ratio(a * x.form * 2 + b, root))


def _beside_a_root(x: Variable, term: Form, pole: Form, radicand: Form) -> Form | None:
    """For (u + v*x)/((p + x**2)*sqrt(r + w*x**2)), as in Owen's integrals: an arctangent for each of u and v."""
    root = x.algebra.power(radicand, x.algebra.constant(HALF))
    match x.polynomial(pole), x.polynomial(radicand), x.polynomial(term * pole * root):
        case [p, b, a], [r, e, w], [_] | [_, _] as tops if not b and not e:
            p, u, v = x.ratio(p, a), x.ratio(tops[0], a), x.ratio(tops[-1], a)
            if len(tops) == 1 and (k := square_root(x.algebra, x.ratio(r - w * p, p))):
                return x.ratio(u, p * k) * _atan(x, x.ratio(k * x.form, root))
            if not u and (k := square_root(x.algebra, w * p - r)):
                return x.ratio(v, k) * _atan(x, x.ratio(root, k))
    return None


def _atan(x: Variable, argument: Form) -> Form:
    return x.normaliser.scalar(ops.Atan(argument.tree()))
