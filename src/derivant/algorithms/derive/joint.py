"""The log joint density as a list of terms, each summed over its plates, with indicators for the latent labels."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from derivant.distributions.families import CATEGORICAL
from derivant.kernel.probability.entries import whole_of
from derivant.kernel.probability.network import Variable
from derivant.notation import ONE, Expr, build, ops, walk
from derivant.notation.plates import Plate
from derivant.notation.rewrite import at, replace, substitute
from derivant.tactics.gaussians import by_entries
from derivant.tactics.monomials import Monomial, logarithm, product, summands, summed, tidy, total
from derivant.tactics.statistics import NotLinear, uses


@dataclass(frozen=True)
class Term:
    plates: tuple[Plate, ...]
    body: Expr

    @property
    def tree(self) -> Expr:
        return summed(self.body, *self.plates)


def is_label(variable: Variable) -> bool:
    return variable.law is not None and variable.law.family is CATEGORICAL


class Terms:
    """Writes log densities as terms. Each size has one index, so that the terms of different lines can be gathered."""

    def __init__(self, variables: Iterable[Variable], latent: Collection[str], constants: Collection[str]) -> None:
        variables = list(variables)
        self._labels = [variable for variable in variables if variable.name in latent and is_label(variable)]
        self._plated = [variable.symbol for variable in variables if variable.name in latent and variable.plates]
        self._taken, self._indices = set(constants), dict[Expr, Expr]()
        for index, _, size in (plate for variable in variables for plate in variable.plates):
            self._name_index(size, index.name)
        for label in self._labels:
            self._name_index(categories(label), "k")

    def _name_index(self, size: Expr, preferred: str) -> Expr:
        if size not in self._indices:
            self._indices[size] = build.symbol(ops.fresh_name(preferred, self._taken, *"kjlihtc"))
            self._taken.add(self._indices[size].name)
        return self._indices[size]

    @property
    def indices(self) -> Collection[Expr]:
        return self._indices.values()

    def plate(self, size: Expr, beside: Iterable[Plate] = ()) -> Plate:
        index, used = self._name_index(size, "j"), {plate[0].name for plate in beside}
        return (build.symbol(ops.fresh_name("l", self._taken | used)) if index.name in used else index), ONE, size

    def plates_of(self, variable: Variable) -> tuple[Plate, ...]:
        plates: tuple[Plate, ...] = ()
        for _, _, size in variable.plates:
            plates += (self.plate(size, plates),)
        return plates

    def of(self, line: Expr, plates: tuple[Plate, ...] = ()) -> list[Term]:
        """The terms of the logarithm of a density, or of a sum of those over plates."""
        if isinstance(line, ops.Sum):
            plate = self.plate(line.upper, plates)
            return self.of(at(line, plate[0]), (*plates, plate))
        assert isinstance(line, ops.Log)
        density = reduce(by_entries, self._plated, line.argument)
        if isinstance(density, ops.Product) and density is not line.argument:
            return self.of(ops.Sum(ops.Log(density.body), *density.args[1:]), plates)
        if isinstance(density, ops.Density) and density.law.family is CATEGORICAL:
            parts: list[Expr] = [ops.Log(ops.Entry(density.law.parameters[0], density.at))]
        else:
            parts = logarithm(density.formula if isinstance(density, ops.Density) else density)
        return [self._indicated(term) for part in parts for term in self._opened(part, plates)]

    def _opened(self, body: Expr, plates: tuple[Plate, ...]) -> Iterator[Term]:
        sign, inner = (-1, body.operand) if isinstance(body, ops.Neg) else (1, body)
        if isinstance(inner, ops.Sum) and inner.lower is ONE:
            plate = self.plate(inner.upper, plates)
            for term in summands(sign * at(inner, plate[0])):
                yield from self._opened(term, (*plates, plate))
        else:
            yield Term(plates, tidy(body))

    def _indicated(self, term: Term) -> Term:
        """f(z) is the sum of δ(z, k) f(k)."""
        plates, body, weights = term.plates, term.body, list[Expr]()
        for label in self._labels:
            for use in uses(body, label.symbol):
                if use.shape or any(isinstance(p, ops.Binder) and p.variable.name in use.free for p in walk(body)):
                    raise NotLinear(body)
                plates += (plate := self.plate(categories(label), plates),)
                body = replace(body, {use: plate[0]})
                weights.append(ops.Delta(use, plate[0]))
        return Term(plates, product(*weights, body))


def categories(label: Variable) -> Expr:
    assert label.law is not None
    return label.law.parameters[0].rows


def at_one_index(term: Term, wholes: Sequence[Expr], plates: Sequence[Plate]) -> Term:
    """The share of a term that involves these arrays at the plates' own indices. The term is the sum of its shares."""
    found = {use: indices[: len(plates)] for whole in wholes for use, indices in uses(term.body, whole).items()}
    bound = {part.variable.name for part in walk(term.body) if isinstance(part, ops.Binder)}
    [indices, *others] = dict.fromkeys(found.values())
    if others or len(indices) < len(plates) or any(index.free & bound for index in indices):
        raise NotLinear(term.tree)
    body, left, renamed, weights = term.body, list(term.plates), dict[str, Expr](), list[tuple[Expr, Expr]]()
    for index, (own, *span) in zip(indices, plates, strict=True):
        if (index, *span) in left:
            left.remove((index, span[0], span[1]))
            renamed[index.name] = own
        else:
            weights.append((index, own))
    for k, (index, *span) in enumerate(left):  # an index that stays bound must not be one of the block's
        if index in (plate[0] for plate in plates):
            renamed[index.name] = build.symbol(ops.fresh_name("l", body.free | {p[0].name for p in (*plates, *left)}))
            left[k] = (renamed[index.name], span[0], span[1])
    body = substitute(body, renamed)
    own_indices = [plate[0] for plate in plates]
    parts = {
        use: ops.indexed(whole, *own_indices, *whole_of(use)[1][len(plates) :])
        for whole in wholes
        for use in uses(body, whole)
    }
    deltas = (ops.Delta(substitute(index, renamed), own) for index, own in weights)
    return Term(tuple(left), product(*deltas, replace(body, parts)))


def gathered(terms: Iterable[Term]) -> Expr:
    """As one formula, in which the terms that share their plates and their indicators stand in one sum."""
    groups: dict[tuple[tuple[Plate, ...], tuple[Expr, ...]], list[Expr]] = {}
    for term in terms:
        each = Monomial.of(term.body)
        weights = tuple(scalar for scalar in each.powers if isinstance(scalar, ops.Delta) and each.powers[scalar] == 1)
        if weights:
            groups.setdefault((term.plates, weights), []).append(
                product(term.body, *(1 / weight for weight in weights))
            )
        else:
            groups.setdefault(((), ()), []).append(term.tree)
    return total(*(summed(product(*weights, total(*bodies)), *plates) for (plates, weights), bodies in groups.items()))
