"""The opening of a model's page: its premises, and its draws in words."""

from __future__ import annotations

from functools import partial
from typing import TypeVar

from derivant.derivation.derivation import Derivation, Text
from derivant.models.parsing import Specification
from derivant.models.showing import in_authors_names
from derivant.notation import Expr, abbreviations, ops
from derivant.notation.build import probability
from derivant.notation.context import Context
from derivant.notation.rewrite import at
from derivant.render.diagrams import Diagram, Node
from derivant.render.page import Premises
from derivant.tactics.moves import listing, prose
from derivant.typesetting.appearance import Appearance

Page = TypeVar("Page", bound=Derivation)


def stated(model: Specification, title: Text, name: str, kind: type[Page]) -> Page:
    variables, network = model.variables.values(), model.network
    laws = [own for variable in variables if (own := variable.law or variable.definition)]
    derivation = kind(None, _premises(model), title=title, name=name)
    derivation.context = context = model.context
    derivation.names.reserve(*context.named, *context.facts, *laws, *(variable.symbol for variable in variables))
    derivation.names.reserve(*(kernel for _, kernel in model.priors))
    if lets := abbreviations(*model.declared.named, *(shown.law for shown in model.shown)):
        derivation.names.as_authors = partial(in_authors_names, lets=lets, page=derivation)
    derivation.restatements = model.restatements
    derivation.names.taken |= model.restatements.lets.keys()
    derivation.accepts = set(derivation.names.taken)

    clauses = []
    for names, kernel in model.priors:
        label = probability([model.variables[name].symbol for name in names])
        clauses.append(prose("{} is proportional to {}", label, kernel) if kernel.free else prose("{} is flat", label))
    draws = [x.for_each(ops.Follows(x.element, x.law, *network.given(x))) for x in variables if x.law]
    if draws:
        derivation.say("The model\xa0is").add(Premises(tuple(draws)))
    clauses += [(x.for_each(ops.Equal(x.element, x.definition)),) for x in variables if x.definition]
    if named := abbreviations(*draws):
        derivation.say("where").display(*named)
    if clauses:
        derivation.say(
            prose("Here {}." if named else "where {}." if draws else "In the model, {}.", listing(clauses, comma=True))
        )
    if any(x.law and x.plates for x in variables):
        derivation.say("The draws are independent given their parameters.")
    if model.observed:
        derivation.say(prose("We observe\xa0{}.", listing(model.variables[name].symbol for name in model.observed)))
    return derivation


def drawn(model: Specification) -> Diagram:
    nodes = [
        Node(
            variable.name,
            variable.element,
            [name for name in model.variables if name in variable.mentioned],
            tuple(last for _, _, last in variable.plates),
            is_observed=variable.name in model.observed,
            is_function=variable.definition is not None,
        )
        for variable in model.variables.values()
    ]
    return Diagram(nodes, Appearance().following(model.settings))


def _premises(model: Specification) -> Context:
    """The declarations, but for what the draws themselves say."""
    drawn = [variable.symbol for variable in model.variables.values() if not variable.is_under_prior]
    implied = Context().with_dimensions_of(*drawn).facts
    ranges = (fact for variable in model.variables.values() if variable.is_under_prior for fact in variable.support)
    named = tuple(name for name in model.declared.named if name not in drawn)
    facts = tuple(fact for fact in model.declared.facts if fact not in implied)
    indices = {last: index for variable in model.variables.values() for index, _, last in variable.plates}
    spare = (fact for fact in facts if isinstance(fact, ops.Every) and fact.variable not in indices.values())
    indices = {fact.upper: fact.variable for fact in spare} | indices
    return Context(named, tuple(_indexed(fact, indices) for fact in facts), model.settings).assuming(*ranges)


def _indexed(fact: Expr, indices: dict[Expr, Expr]) -> Expr:
    """A fact about each entry, in the index that the model's own lines have for that range."""
    if isinstance(fact, ops.Every) and (index := indices.get(fact.upper)) and not fact.body.has(ops.Every):
        return fact if index.name in fact.free else ops.Every(at(fact, index), index, fact.lower, fact.upper)
    return fact
