"""Proposals for the law of a new observation, where a plate is averaged over."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derivant.derivation.derivation import Derivation
from derivant.derivation.up_to_constant import entry_symbol
from derivant.kernel.probability.network import Variable
from derivant.notation import Expr, abbreviations, ops
from derivant.notation.build import side_by_side
from derivant.notation.plates import Plate, opened_product
from derivant.notation.rewrite import replace, substitute
from derivant.tactics.moves import Move, Names, naming
from derivant.tactics.sufficient import Kernel


def at_labels(law: ops.Law, plates: Sequence[Plate], labels: Sequence[Expr], names: Names) -> ops.Law:
    """The law of one entry, in which a name such as N_j becomes N_h."""
    values, renamed = {plate[0].name: label for plate, label in zip(plates, labels, strict=True)}, dict[Expr, Expr]()
    suffix = "".join(filter(str.isalnum, "".join(map(str, labels))))

    def moved(expr: Expr) -> Expr:
        return substitute(replace(expr, renamed), values)

    for name in abbreviations(law):
        if not name.free.isdisjoint(values):
            renamed[name] = names.abbreviate(moved(name.definition), f"{name.name.partition('_')[0]}_{suffix}")
    return ops.Law(*map(moved, law.parameters), data=law.family)


def entry_by_entry(derivation: Derivation, x: Variable) -> Iterator[Move]:
    """From products over the plates of x to a named law for each of its entries."""
    bodies, ranges = zip(*map(opened_product, ops.factors_of(derivation.line)), strict=True)
    if x.law is None or not x.plates or any(tuple(plates) != x.plates for plates in ranges):
        return
    one, indices = entry_symbol(derivation, x.symbol, x.plates), [index for index, _, _ in x.plates]
    context = derivation.context.assuming(*(fact for k, *ends in x.plates for fact in ops.Integers(*ends).facts(k)))
    each, domain = replace(side_by_side(*bodies), {x.element: one}), x.law.family.domain(one, x.law.parameters)
    if found := Kernel([each], one, domain, context, derivation.names, indices).proposal():
        yield Move(x.density(found.density.law), naming(found.density.law, "density", x.element))
