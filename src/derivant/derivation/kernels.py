"""From a density that is known up to a constant to its law, in proved steps."""

from __future__ import annotations

from collections.abc import Sequence

from derivant.derivation.derivation import Derivation
from derivant.errors import NotDerivedError
from derivant.notation import Expr, ops
from derivant.notation.build import exp, plus
from derivant.notation.plates import Plate
from derivant.notation.rewrite import substitute
from derivant.tactics.factoring import Product, written_out
from derivant.tactics.moves import listing, prose
from derivant.tactics.sufficient import Kernel, Proposal
from derivant.tactics.summands import summands


def law_up_to_a_constant(
    derivation: Derivation, x: Expr, domain: ops.Domain, indices: Sequence[Expr] = (), proposal: Proposal | None = None
) -> ops.Density:
    """The entry point for a full conditional, a mean-field factor and an E step.

    The last line is a kernel in the symbol x over this domain: a product of densities, or exp of a log density. Every
    other symbol is opaque, so a weight may be an indicator or a responsibility r[i, k]. This collects the sufficient
    statistics, recognises the family, and adds the proportions that lead to the density that it gives. The page's
    context must put x in the domain. For one entry of a plate, begin with `take_entry`, and pass the plate's indices.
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


def take_entry(derivation: Derivation, whole: Expr, plates: Sequence[Plate], domain: ops.Domain) -> Expr:
    """Prove that the last line, a kernel in a whole plate, is a product over its entries; then start from one factor.

    It gives the symbol for that entry. The context then puts it in the domain, and the indices in their ranges.
    """
    one, indices = entry_symbol(derivation, whole, plates), [index for index, _, _ in plates]
    kernel = Product.of(written_out(derivation.line)).partition(lambda part: whole.name in part.free)[0]
    varying = [each for each in summands(kernel, whole) if whole.name in each.core.free]
    shares = [share for each in varying if (share := each.for_entry(whole, plates, one))]
    if len(shares) < len(varying):
        raise NotDerivedError(f"the entries of {whole} are tied together in {derivation.line}", derivation)
    factor = exp(plus(*(share.tree() for share in shares)))
    product = substitute(factor, {one.name: ops.indexed(whole, *indices)})
    for plate in reversed(plates):
        product = ops.Product(product, *plate)
    derivation.proportional(product, [whole], prose("this is a product over {}", listing(indices))).require_proof()
    spans = (fact for index, *span in plates for fact in ops.Integers(*span).facts(index))
    derivation.context = derivation.context.assuming(*spans, *domain.facts(one))
    derivation.start(factor)
    return one
