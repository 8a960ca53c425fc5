"""Which class computes for a law, by what its family declares."""

from __future__ import annotations

import numpy as np

from derivant.notation import ops
from derivant.notation.context import Context
from derivant.numeric.arguments import Values
from derivant.numeric.frozen.arrays import ArrayLaw
from derivant.numeric.frozen.continuous import ContinuousLaw
from derivant.numeric.frozen.counts import CategoricalLaw, CountLaw
from derivant.numeric.frozen.edges import WithAtoms, WithEmptyCells, atoms
from derivant.numeric.frozen.methods import NumericLaw, form_of
from derivant.numeric.frozen.quadrature import IntegratedLaw


def numeric_law(node: ops.Law, context: Context, values: Values) -> NumericLaw:
    """Raises DomainError if the values are not valid."""
    form, family = form_of(node, context), node.family
    form.require(values)
    if family.axes:
        has_zeros = family.edges and not np.all(values[node.parameters[-1].name])
        return (WithEmptyCells if has_zeros else ArrayLaw)(form, values)
    if not family.discrete:
        return (ContinuousLaw if family.cdf else IntegratedLaw)(form, values)
    if form.is_shaped:
        return CategoricalLaw(form, values)
    return CountLaw(form, values) if (points := atoms(form, values)) is None else WithAtoms(form, values, points)
