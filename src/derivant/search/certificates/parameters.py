"""Integrals found by differentiating in a parameter, which the integrand need not have had.

A factor that is hard to integrate, such as erf(c*x) or (exp(-a*x) - exp(-b*x))/x, is the integral over a parameter of
one that is easy. The two integrals are then exchanged.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from derivant.kernel.certificates import Exchange, Range
from derivant.kernel.outcome import NEGATIVE, Unproved
from derivant.kernel.scalar.forms import Form
from derivant.kernel.signs.written import is_bounded
from derivant.notation import ZERO, Expr, build, ops
from derivant.notation.rewrite import at, replace
from derivant.search.certificates.anatomy import Variable
from derivant.search.certificates.waves import is_wave

PARAMETER = build.symbol("the parameter")


def exchanges(x: Variable, form: Form, over: Range) -> Iterator[tuple[Exchange, Form]]:
    """Each that the kernel's rule accepts, with the part of the form that it leaves: that at the parameter's start."""
    normaliser = x.normaliser
    if any(name.startswith(PARAMETER.name) for name in form.tree().free):  # one parameter is enough
        return
    for difference in (*_of_two_rates(x, form), *_of_scales(x, form)):
        with suppress(Unproved):
            moving = normaliser.integrals.around(difference).variable
            slope = normaliser.scalar(ops.Derivative(at(difference, moving), moving))
            if len(slope.terms) == 1:
                factor, weight = (replace(each, {moving: PARAMETER}) for each in _bounded_apart(x, slope, moving))
                found = Exchange(difference, ops.Integral(ops.Mul(factor, weight), *difference.args[1:]))
                part = normaliser.scalar(difference)
                normaliser.integrals.check(part.tree(), over, found)
                yield found, form - part


def _bounded_apart(x: Variable, term: Form, parameter: Expr) -> tuple[Expr, Expr]:
    [rational], bounded = term.terms.values(), x.algebra.one
    for factor, k in rational.factors()[1]:
        if k > 0 and is_bounded(Form.of(factor).tree(), {x.symbol.name, parameter.name}):
            bounded = bounded * Form.of(factor) ** k
    return bounded.tree(), x.ratio(term, bounded).tree()


def _of_two_rates(x: Variable, form: Form) -> Iterator[ops.Between]:
    """f*(g(a) - g(b)), where g(s) is exp(-s*u) or x**(s - 1), and f has a pole at which the two agree."""
    if len(terms := form.summands()) != 2:
        return
    first, second = map(x.anatomy, terms)
    families: list[tuple[Expr, list[Form]]] = [
        (
            ops.Exp(-PARAMETER * part.tree()),
            [-x.parts(each.exponent).get(part, x.algebra.zero) for each in (first, second)],
        )
        for part in x.parts(first.exponent - second.exponent)
    ] or [(x.symbol ** (PARAMETER - 1), [each.bases.get(x.form, x.algebra.zero) + 1 for each in (first, second)])]
    for family, (upper, lower) in families[:1] if first.bases.keys() & second.bases.keys() else ():
        between = ops.Between(family, PARAMETER, lower.tree(), upper.tree())
        with suppress(Unproved):
            factor = x.ratio(terms[0], x.normaliser.scalar(at(between, between.upper)))
            if lower != upper and x.algebra.is_zero(factor * x.normaliser.scalar(between) - form):
                yield ops.Between(-factor.tree() * family, PARAMETER, between.upper, between.lower)


def _of_scales(x: Variable, form: Form) -> Iterator[ops.Between]:
    """With s for the c of erf(c*u), atan(c*u) or a wave. It starts from 0, or from the c of an opposite term."""
    calls = [
        atom for atom in dict.fromkeys(form.atoms()) if atom.kind in ("erf", "atan", "sin", "cos") and x.moves(atom)
    ]
    scaled = [(atom, *parts.popitem()) for atom in calls if len(parts := x.parts(atom.data[0])) == 1]
    root = x.normaliser.scalar(ops.Sqrt(2))  # erf(c*u/sqrt(2)) comes from Phi(c*u)
    scaled = [(atom, x.ratio(u, root), c * root) if (c * root).rational else (atom, u, c) for atom, u, c in scaled]
    for atom, part, scale in scaled[:2]:
        if not is_wave(atom) or any(
            x.algebra.sign(k) == NEGATIVE for term in form.summands() for k in x.anatomy(term).bases.values()
        ):
            others = [
                (other.tree, c)
                for other, same, c in scaled
                if other is not atom and (other.kind, same) == (atom.kind, part)
            ]
            family = replace(form.tree(), {atom.tree: type(atom.tree)(PARAMETER * part.tree())})
            for other, start in others[:1]:
                between = ops.Between(replace(family, {other: ZERO}), PARAMETER, start.tree(), scale.tree())
                if x.normaliser.scalar(between) == form:
                    yield between
            yield ops.Between(family, PARAMETER, ZERO, scale.tree())
