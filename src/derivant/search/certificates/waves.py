"""Products of sines and cosines as sums of them. Normal forms go the other way, and hold sin(2x) as 2 sin(x) cos(x)."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from derivant.kernel.normaliser import Normaliser
from derivant.kernel.scalar.forms import Form
from derivant.kernel.scalar.linear import separate
from derivant.kernel.scalar.rational import Atom
from derivant.notation import Expr, ops
from derivant.search.certificates.anatomy import Variable

MAX_FACTORS = 12
HALF = Fraction(1, 2)
Waves = dict[Form, tuple[Form, Form]]  # for each angle, the weights of its cosine and of its sine


def is_wave(atom: Atom) -> bool:
    return isinstance(atom.tree, ops.Sin | ops.Cos)


def has_waves(x: Variable, form: Form) -> bool:
    return any(is_wave(atom) and x.moves(atom) for atom in form.atoms())


def in_waves(normaliser: Normaliser, form: Form, chosen: Callable[[Atom], bool]) -> Waves | None:
    """For a form that is a polynomial in the chosen sines and cosines."""
    zero, found = normaliser.algebra.zero, Waves()
    for part, weight in separate(form, lambda atom: is_wave(atom) and chosen(atom)).items():
        factors = [atom for atom, degree in part.monomial for _ in range(degree)]
        if part.powers or part.denominator.value is None or len(factors) > MAX_FACTORS:
            return None
        waves = {zero: (weight * (1 / part.denominator.value), zero)}
        for factor in factors:
            waves = _times(waves, factor)
        for angle, weights in waves.items():
            _add(found, angle, *weights)
    return {angle: weights for angle, weights in found.items() if any(weights)}


def _times(waves: Waves, factor: Atom) -> Waves:
    product = Waves()
    for angle, (of_cos, of_sin) in waves.items():
        for side in (1, -1):
            weights = (of_cos, of_sin) if isinstance(factor.tree, ops.Cos) else (of_sin * -side, of_cos * side)
            _add(product, angle + factor.data[0] * side, weights[0] * HALF, weights[1] * HALF)
    return product


def _add(waves: Waves, angle: Form, of_cos: Form, of_sin: Form) -> None:
    if not angle:
        of_sin = angle
    elif angle not in waves and (-angle in waves or next(iter(angle.terms.values())).leading < 0):
        angle, of_sin = -angle, -of_sin
    waves[angle] = (waves[angle][0] + of_cos, waves[angle][1] + of_sin) if angle in waves else (of_cos, of_sin)


def terms_of(waves: Waves, write: Callable[[Form], Expr]) -> list[Expr]:
    return [
        write(weight) * function(write(angle)) if angle else write(weight)
        for angle, weights in waves.items()
        for function, weight in zip((ops.Cos, ops.Sin), weights, strict=True)
        if weight
    ]
