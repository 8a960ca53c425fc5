"""The text of a model, read into its variables and the context in which they live."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from derivant.distributions.families import FAMILIES
from derivant.errors import DerivantError, DomainError, LimitError, NotationError, ShapeError
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.network import Network, Variable
from derivant.notation import ONE, Expr, ops
from derivant.notation.build import symbol
from derivant.notation.context import Context
from derivant.notation.declarations import read_declaration
from derivant.notation.ops import describe
from derivant.notation.plates import read_plates
from derivant.notation.reader import NAME, Reader
from derivant.proving.decide import almost_surely, check_consistent
from derivant.search.certificates.proposer import workspace
from derivant.tactics.presenting import present_fact

MAX_LINES = 400
_DRAW = re.compile(rf"\s*({NAME})\s*(\[[^\]]*\])?\s*~")
_KEYWORD = re.compile(rf"\s*(prior|observe|let)\s+({NAME}(?:\s*,\s*{NAME})*)")
_SHAPED = re.compile(rf"[^~=<>]*?((?:{NAME}\s*,\s*)*{NAME})\s*:")


@dataclass
class Specification:
    declared: Context = field(default_factory=Context)  # the declarations, and every variable's shape
    variables: dict[str, Variable] = field(default_factory=dict)  # each after those that it depends on
    priors: list[tuple[tuple[str, ...], Expr]] = field(default_factory=list)  # names, and a density up to a constant
    observed: list[str] = field(default_factory=list)

    @property
    def context(self) -> Context:
        return self.declared.assuming(*(fact for variable in self.variables.values() for fact in variable.support))

    @property
    def network(self) -> Network:
        return Network(self.declared, self.variables, self.priors)


def parse(text: str) -> Specification:
    numbered = enumerate(text.removeprefix("\ufeff").splitlines(), 1)
    lines = {number: line for number, raw in numbered if (line := raw.partition("#")[0].rstrip()).strip()}
    if len(lines) > MAX_LINES:
        raise LimitError(f"a model may have {MAX_LINES} lines at most, and this has {len(lines)}")
    model, order = Specification(), _in_order(lines)
    for stage in (_read, _check):
        for number in order:
            try:
                stage(model, lines[number])
            except DerivantError as error:
                raise type(error)(f"line {number}: {error}") from None
        if stage is _read:
            _confine_priors(model)
            check_consistent(model.context)
    if not model.variables:
        raise NotationError("the model has no random variable: write one as in `y ~ Normal(m, var=v)`")
    model.observed += [
        name for name in dict.fromkeys(model.network.lengths(model.observed)) if name not in model.observed
    ]
    return model


def _introduced(line: str) -> list[str]:
    """The names that a line draws, defines or gives a shape to."""
    if found := _DRAW.match(line):
        return [found[1]]
    if found := _KEYWORD.match(line):
        return [] if found[1] == "observe" else re.findall(NAME, found[2])
    return re.findall(NAME, found[1]) if (found := _SHAPED.match(line)) else []


def _in_order(lines: dict[int, str]) -> list[int]:
    """Line numbers, each after the lines that introduce the names in it, and otherwise as written."""
    introduced = {number: _introduced(line) for number, line in lines.items()}
    is_shape = {number: not (_DRAW.match(line) or _KEYWORD.match(line)) for number, line in lines.items()}
    needs: dict[int, list[int]] = {}
    for number, line in lines.items():
        used = set(re.findall(rf"(?<![\w.])({NAME})\b(?!\s*(?:\(|=(?!=)))", line)) - set(introduced[number])
        needs[number] = [
            other
            for other, names in introduced.items()
            if (used.intersection(names) and not (is_shape[number] and introduced[number]))
            or (is_shape[other] and not is_shape[number] and set(names) & set(introduced[number]))
        ]
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        _, cycle = error.args
        names = " -> ".join(introduced[number][0] for number in cycle)
        raise NotationError(f"line {cycle[0]}: the model has a cycle, {names}") from None
    order: dict[int, None] = {}

    def place(number: int) -> None:
        if number not in order:
            for earlier in needs[number]:
                place(earlier)
            order[number] = None

    for number in lines:
        place(number)
    return list(order)


def _read(model: Specification, line: str) -> None:
    reader, keyword = Reader(line, model.declared, FAMILIES), _KEYWORD.match(line)
    if "~" in line:
        _add(model, _draw(model, reader))
    elif keyword and keyword[1] != "let":
        reader.take()
        names = [reader.name()]
        while reader.accept(","):
            names.append(reader.name())
        if keyword[1] == "prior":
            reader.expect(":")
            model.priors.append((tuple(names), kernel := reader.expression()))
            if kernel.shape:
                raise ShapeError(f"a prior density is a scalar, not {describe(kernel)}")
            for name in names:
                _add(model, Variable(model.declared.lookup(name), None))
        elif unknown := [name for name in names if name not in model.variables]:
            raise NotationError(f"{unknown[0]} is observed, but no line gives it a distribution")
        else:
            model.observed += [name for name in dict.fromkeys(names) if name not in model.observed]
        reader.finish()
    else:
        model.declared = read_declaration(line, model.declared, FAMILIES)


def _add(model: Specification, variable: Variable) -> None:
    if variable.name in model.variables or not isinstance(variable.symbol, ops.Symbol):
        raise NotationError(f"{variable.name} already has a distribution or a definition")
    model.variables[variable.name] = variable


def _draw(model: Specification, reader: Reader) -> Variable:
    name, index = reader.name(), None
    if reader.accept("["):
        index = reader.name()
        reader.expect("]")
    reader.expect("~")
    place, law = reader.peek(), reader.expression()
    plate = next(iter(read_plates(reader)), None)
    reader.finish()
    if not isinstance(law, ops.Law):
        reader.fail(f"expected a distribution ({', '.join(FAMILIES)})", place)
    if name in law.free:
        raise NotationError(f"the model has a cycle: the law of {name} mentions {name}")
    if index != (plate and plate[0].name) or (plate and plate[1] is not ONE):
        raise NotationError(f"repeated draws are written `{name}[i] ~ ... for i in 1..n`")
    family, known = law.family, model.declared.names.get(name)
    if plate and family.over_vectors:
        raise ShapeError(f"each {name}[{index}] would be a vector, and a plate holds scalars")
    size = (
        plate[2] if plate else (family.size(law.parameters) or (known and known.rows)) if family.over_vectors else ONE
    )
    if size is None:
        raise ShapeError(f"nothing fixes the length of {name}: declare it, as in `vector {name} : n`")
    if not isinstance(size, (ops.Symbol, ops.Number, ops.Add)):
        raise ShapeError(f"the number of draws must be a name or a whole number, not {size}")
    whole = symbol(name, size)
    if known is not None and isinstance(known, ops.Symbol) and known is not whole:
        raise ShapeError(f"{describe(known)} cannot have a law that makes it {describe(whole)}")
    if whole.shape and known is None:
        model.declared = model.declared.naming(whole)
    plate = plate if whole.shape else None
    element = Variable(whole, law, plate).element
    law = family.law_of(element, law.parameters)
    return Variable(known if known and isinstance(known, ops.Let) else whole, law, plate)


def _confine_priors(model: Specification) -> None:
    """A variable under a `prior` lies where its declarations say. One with a law may not be confined further."""
    declared = model.declared
    for fact in declared.facts:
        names = [name for name in model.variables if name in fact.free]
        if names and (variable := model.variables[names[-1]]).law is None:
            model.variables[variable.name] = Variable(variable.symbol, None, None, (*variable.support, fact))
    kept = tuple(fact for fact in declared.facts if fact.free.isdisjoint(model.variables))
    model.declared = Context(declared.named, kept)
    for fact in declared.facts:
        if fact not in model.context.facts and not workspace(model.context).holds(fact):
            raise DomainError(f"`{fact}` would cut the support of a law short, and truncated laws are not supported")


def _check(model: Specification, line: str) -> None:
    """A law's parameters must be valid wherever its parents may lie."""
    if (found := _KEYWORD.match(line)) and found[1] == "prior":
        kernel = next(kernel for names, kernel in model.priors if names[0] == _introduced(line)[0])
        if not almost_surely(ops.Greater(kernel, 0), model.context):
            raise DomainError(
                f"the prior density {kernel} may be negative or undefined: declare the range of its variables"
            )
    if not (found := _DRAW.match(line)):
        return
    variable = model.variables[found[1]]
    assert variable.law is not None
    context = model.declared.assuming(
        *(
            fact
            for other in model.variables.values()
            if other is not variable
            for fact in other.support
            if variable.name not in fact.free
        )
    )
    normaliser = workspace(context.about(variable.law, variable.symbol))
    for fact in variable.law.family.constraints(variable.element, variable.law.parameters):
        try:
            normaliser.require(variable.for_each(fact), "")
        except Unproved:
            wanted = present_fact(fact, context)
            raise DomainError(
                f"{variable.law} is a law only if {wanted}, which may fail: declare what ensures it"
            ) from None
