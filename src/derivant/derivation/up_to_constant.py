"""From a density that is known up to a constant to its law, in proved steps."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.notation import Expr, ops
from derivant.notation.plates import Plate
from derivant.tactics.sufficient import Kernel, Proposal


def law_up_to_a_constant(
    derivation: Derivation, x: Expr, domain: ops.Domain, indices: Sequence[Expr] = (), proposal: Proposal | None = None
) -> ops.Density:
    """The last line is a kernel in the symbol x over this domain, where the page's context must put it.

    This adds the proportions that lead to a named density. If x is one entry of a plate, `indices` say which.
    """
    factors = ops.factors_of(derivation.line) if not any(p.shape for p in derivation.line.args) else [derivation.line]
    kernel = Kernel(factors, x, domain, derivation.context, derivation.names, indices)
    with derivation.names.hiding_none_of([x.name]):
        if (proposal := proposal or kernel.proposal()) is None:
            raise NotDerivedError(f"{kernel.collected} is the kernel of no known family in {x}", derivation)
    for move in (*proposal.kernels, proposal.last):
        if move.right is not derivation.line:
            derivation.proportional(move.right, [x], move.reason).require_proof()
    return proposal.density


def entry_symbol(derivation: Derivation, whole: Expr, plates: Sequence[Plate]) -> Expr:
    """A new symbol that is printed like the entry at the plates' indices."""
    indices = [index for index, _, _ in plates]
    entry, name = ops.indexed(whole, *indices), f"{whole.name}_{''.join(index.name for index in indices)}"
    if name in derivation.accepts or name in derivation.context.names:
        return ops.Symbol(*entry.shape or (), data=derivation.names.variable(name).name)
    derivation.names.reserve(ops.Symbol(data=name))  # no abbreviation may look like it
    return ops.Symbol(*entry.shape or (), data=str(entry))
