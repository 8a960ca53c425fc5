"""A draw from a law, at every index of its plates at once."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.algorithms.code.arrays import Array, Axis, slots
from derivant.algorithms.code.lowering import Lowering
from derivant.algorithms.code.terms import Indices, Stored
from derivant.errors import NotDerivedError
from derivant.notation import Expr, ops

# By the name of a family's twin in scipy.stats: the same draw without SciPy's overhead, in the twin's arguments.
_DIRECT = {
    "norm": "{loc} + {scale} * rng.standard_normal({size})",
    "gamma": "rng.standard_gamma({a}, {size}) * {scale}",
    "invgamma": "{scale} / rng.standard_gamma({a}, {size})",
    "expon": "rng.exponential({scale}, {size})",
    "beta": "rng.beta({a}, {b}, {size})",
    "poisson": "rng.poisson({mu}, {size})",
    "bernoulli": "rng.binomial(1, {p}, {size})",
    "truncnorm": "{loc} + {scale} * truncated_normal(rng, {size}, {a}, {b})",
}


def drawn(lowering: Lowering, law: ops.Law, variable: Expr, plates: Sequence[Axis], indices: Indices) -> Stored:
    """`variable` is one part of the plate."""
    graph, family = lowering.graph, law.family
    axes = (*plates, *map(lowering.axis, variable.axes))
    if family.sampler:
        wholes = (lowering.whole(parameter, indices) for parameter in law.parameters)
        operands = [
            graph.filled(array, [*(plates if set(array.axes) & set(plates) else ()), *own]) for array, own in wholes
        ]
        arguments = ", ".join(f"np.asarray({slot})" for slot in slots(len(operands), 1))
        template, size = f"{family.sampler.__name__}(rng, {{0}}, {arguments})", graph.shape(plates)
    elif family.scipy and not variable.shape:
        twin, formulas = family.scipy
        values = (
            lowering.value(family.instance(text, variable, law.parameters), (), indices) for text in formulas.values()
        )
        operands = [graph.arranged(value, plates) for value in values]
        named = dict(zip(formulas, slots(len(operands), 1), strict=True))
        keywords = ", ".join(f"{name}={slot}" for name, slot in named.items())
        by_scipy = f"stats.{twin}.rvs({keywords}, size={{0}}, random_state=rng)"
        template = _DIRECT[twin].format(size="{0}", **named) if twin in _DIRECT else by_scipy
        size = graph.shape(plates) if plates else graph.constant("None")
    else:
        raise NotDerivedError(f"nothing draws from a {family.title} law")
    return Stored(Array(graph.call(template, [size, *operands], axes, is_random=True).node, axes), axes)
