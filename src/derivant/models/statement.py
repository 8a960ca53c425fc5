"""The opening of a model's page: its premises, and its draws in words."""

from __future__ import annotations

from typing import Any

from derivant.derivation.derivation import Derivation, Text
from derivant.kernel.probability.network import Network, Variable
from derivant.models.parsing import Specification
from derivant.notation import Expr, ops
from derivant.notation.build import probability
from derivant.notation.context import Context
from derivant.tactics.factoring import written_out
from derivant.tactics.moves import Prose, listing, prose


class _Page(Derivation):
    def sympy(self, expr: Expr) -> Any:
        """With scalars outside inverses and determinants: SymPy works a matrix's scalar factors out entry by entry."""
        return super().sympy(written_out(expr))


def stated(model: Specification, title: Text, name: str) -> Derivation:
    variables, network = model.variables.values(), model.network
    laws = [variable.law for variable in variables if variable.law is not None]
    derivation = _Page(None, _premises(model), title=title, name=name)
    derivation.context = context = model.context
    derivation.names.reserve(*context.named, *context.facts, *laws, *(variable.symbol for variable in variables))
    derivation.names.reserve(*(kernel for _, kernel in model.priors))
    derivation.accepts = set(derivation.names.taken)

    clauses = []
    for names, kernel in model.priors:
        label = probability([model.variables[name].symbol for name in names])
        clauses.append(prose("{} is proportional to {}", label, kernel) if kernel.free else prose("{} is flat", label))
    clauses += [_draw(variable, network) for variable in variables if variable.law is not None]
    derivation.say(prose("In the model, {}.", listing(clauses, comma=True)))
    if model.observed:
        derivation.say(prose("We observe {}.", listing(model.variables[name].symbol for name in model.observed)))
    return derivation


def _premises(model: Specification) -> Context:
    """The declarations, but for what the draws themselves say."""
    drawn = [variable.symbol for variable in model.variables.values() if variable.law is not None]
    implied = Context().with_dimensions_of(*drawn).facts
    ranges = (fact for variable in model.variables.values() if variable.law is None for fact in variable.support)
    named = tuple(name for name in model.declared.named if name not in drawn)
    return Context(named, tuple(fact for fact in model.declared.facts if fact not in implied)).assuming(*ranges)


def _draw(variable: Variable, network: Network) -> Prose:
    assert variable.law is not None
    line = ops.Follows(variable.element, variable.law, *network.given(variable))
    if variable.plate is None:
        return (line,)
    return prose("{} independently for {} from 1 to {}", line, variable.plate[0], variable.plate[2])
