"""A model's log likelihood, or log posterior, as a function of the parameters that are named."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from derivant.derivation.derivation import Derivation
from derivant.errors import DerivantError, NotDerivedError
from derivant.estimation.terms import Expansion, merged, termwise, with_logs_expanded
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.network import Network
from derivant.kernel.rules.premises import Prover
from derivant.notation import ONE, Expr, build, ops, symbols
from derivant.notation.context import Context
from derivant.notation.rewrite import transform
from derivant.search.certificates.proposer import SEARCH
from derivant.tactics.moves import Move, prose
from derivant.tactics.stationary import presented


class LatentError(NotDerivedError):
    """There is no likelihood to work on, since a latent variable is in the way."""


@dataclass(frozen=True)
class Likelihood:
    network: Network
    observed: Sequence[str]
    parameters: Sequence[Expr]
    with_priors: bool = True
    # Writes on a page how the latent variables are integrated out, given these names; and returns the factors left.
    integrate: Callable[[Derivation, Sequence[str]], Sequence[Expr]] | None = None

    @staticmethod
    def of(network: Network, observed: Sequence[str], names: str | Sequence[str]) -> Likelihood:
        """Raises unless the names are those of real parameters on which the data depend."""
        listed = [str(name).strip() for name in (names.split(",") if isinstance(names, str) else names)]
        if not observed:
            raise DerivantError("there is no likelihood without data: add a line such as `observe y`")
        drawn = network.ancestors(observed)
        parts = symbols(*network.joint(drawn, observed).factors, *(network.variables[name].symbol for name in drawn))
        real = {x.name: x for x in parts if x.name not in observed and not network.context.has(ops.IsInteger, x)}
        choice = f"the data depend on {', '.join(sorted(real))}" if real else "this model has none"
        for name in listed or [""]:
            if name not in real:
                known = "is observed" if name in observed else "is no real parameter of the model"
                raise DerivantError(f"{f'{name!r} {known}' if name else 'name a parameter'}: {choice}")
        return Likelihood(network, observed, [real[name] for name in dict.fromkeys(listed)])

    @property
    def names(self) -> list[str]:
        return [x.name for x in self.parameters]

    @property
    def has_prior(self) -> bool:
        return self.with_priors and any(name in self.network.variables for name in self.names)

    def of_the_data_alone(self) -> Likelihood:
        return replace(self, with_priors=False)

    @property
    def latent(self) -> list[str]:
        drawn, known = self.network.ancestors(self.observed), (*self.observed, *self.names)
        return [name for name in self.network.variables if name in drawn and name not in known]

    def _factors(self, page: Derivation) -> Sequence[Expr]:
        if not self.latent:
            drawn = self.network.ancestors(self.observed) if self.with_priors else self.observed
            return self.network.joint(drawn, self.observed).factors
        unnamed, variables = f"{self.latent[0]} is neither observed nor named", self.network.variables
        varying = {*self.latent, *self.names}
        if self.integrate is None or any(fact.free & varying for x in self.observed for fact in variables[x].support):
            raise LatentError(f"{unnamed}: name it too")
        try:
            return self.integrate(page, [*self.observed, *(name for name in self.names if name in variables)])
        except (NotDerivedError, Unproved):
            raise LatentError(
                f"{unnamed}, and was not integrated out: name it too, or use EM (`Model.em`, `derivant fit --em`)"
            ) from None

    def _logarithm(self, page: Derivation) -> Expr:
        factors = self._factors(page)
        mine = [factor for factor in factors if not factor.free.isdisjoint(self.names)]
        if not mine:
            raise LatentError(f"the data's law does not depend on {', '.join(self.names)}")
        return build.plus(*map(_log, sorted(mine, key=lambda factor: factor.free.isdisjoint(self.observed))))

    @cached_property
    def edges(self) -> list[Expr]:
        """The conditions of support that tie a parameter to the data, or to a constant of its prior."""
        variables, own = self.network.variables, set(self.names)
        facts = [fact for name in self.observed for fact in variables[name].support if fact.free & own]
        drawn = (variables[x.name] for x in self.parameters if self.with_priors and x.name in variables and not x.shape)
        facts += [fact for x in drawn if x.law for fact in x.support if fact.free - own]
        return [fact for fact in facts if fact.has(ops.Order)]

    def _unnamed(self, expr: Expr) -> Expr:
        """Integration names its constants, and those names would hide the parameters."""
        return expr.definition if isinstance(expr, ops.Let) and not expr.free.isdisjoint(self.names) else expr

    def write(self, page: Derivation) -> Derivation:
        """The logarithm, term by term."""
        kind = "marginal likelihood" if self.latent else "likelihood"
        what = "up to a constant, the log posterior" if self.has_prior else f"the log {kind}"
        logarithm = self._logarithm(page)
        shown = transform(logarithm, self._unnamed) if self.latent else logarithm
        written = termwise(with_logs_expanded(shown), self.names)
        return page.start(logarithm).follow([Move(written, prose(f"{what} is"))])

    def closed_range(self, context: Context) -> tuple[Context, list[Expr]]:
        """With each edge as a bound on a parameter by the largest or the smallest datum; and those bounds."""
        prover, bounds, known = Prover(SEARCH, context), list[Expr](), list[Expr]()
        for edge in self.edges:
            fact = edge.body if isinstance(edge, ops.Every) else edge
            if not isinstance(fact, ops.Order):
                raise NotDerivedError(f"no rule finds a maximum under the condition {edge}")
            datum, end, is_above = fact.left, fact.right, 1 in fact.signs
            extreme = (ops.Min if is_above else ops.Max)(datum.whole) if isinstance(datum, ops.Entry) else datum
            if isinstance(edge, ops.Every):
                if edge.variable.name in end.free or not isinstance(datum, ops.Entry):
                    raise NotDerivedError(f"no rule finds a maximum under the condition {edge}")
                known.append(edge.with_body((ops.AtLeast if is_above else ops.AtMost)(datum, extreme)))
                if prover.follows(positive := edge.with_body(ops.Greater(datum, 0))):
                    known += [positive, ops.Greater(extreme, 0)]
            else:
                known += filter(prover.follows, [ops.Greater(datum, 0)])
            bound = (ops.AtMost if is_above else ops.AtLeast)(end, extreme)
            bounds.append(bound.mirrored() if datum in self.parameters else self._solved(bound, prover))
        bounds = _tightest(bounds)
        others = (fact for fact in context.facts if fact not in self.edges)
        return Context(context.named).assuming(*others, *known, *bounds), bounds

    def _solved(self, bound: ops.Order, prover: Prover) -> Expr:
        """For its parameter, if it is linear in just one."""
        inside = [x for x in self.parameters if x.name in bound.free]
        parts = {term.core: term.coefficient for term in merged(Expansion(inside[0]).terms(bound.left))}
        x, slope, offset = inside[0], parts.pop(inside[0], None), parts.pop(ONE, build.number(0))
        if inside[1:] or slope is None or parts or bound.left is x:
            return bound
        end = presented((bound.right - offset) / slope, prover.context)
        if prover.follows(ops.Less(slope, 0)):
            return bound.allowing(-sign for sign in bound.signs)(x, end)
        return type(bound)(x, end) if prover.follows(ops.Greater(slope, 0)) else bound


def _tightest(bounds: list[Expr]) -> list[Expr]:
    """One bound on each side of each parameter."""
    ends: dict[tuple[type[Expr], Expr], list[Expr]] = {}
    for bound in bounds:
        assert isinstance(bound, ops.Order)
        ends.setdefault((type(bound), bound.left), []).append(bound.right)
    return [
        order(left, (ops.Min if order is ops.AtMost else ops.Max)(*rights) if rights[1:] else rights[0])
        for (order, left), rights in ends.items()
    ]


def _log(factor: Expr) -> Expr:
    return ops.Sum(_log(factor.body), *factor.args[1:]) if isinstance(factor, ops.Product) else ops.Log(factor)
