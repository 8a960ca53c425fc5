"""The text of a model, read into its variables and the context in which they live."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from derivant.derivation.authors import Restatements, at_line
from derivant.distributions.families import FAMILIES
from derivant.errors import DerivantError, DomainError, LimitError, NotationError, ShapeError
from derivant.kernel.outcome import Unproved
from derivant.kernel.probability.entries import whole_of
from derivant.kernel.probability.network import Network, Variable
from derivant.kernel.probability.supports import follows
from derivant.kernel.ranges import without_marks
from derivant.models.showing import Shown, read_shown
from derivant.models.validity import check_line, check_prior
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.context import Context
from derivant.notation.declarations import SETTING, define, read_declaration
from derivant.notation.ops import describe
from derivant.notation.plates import Plate, array, for_all, in_order, read_indexed_name, read_plates, write_plates
from derivant.notation.reader import NAME, Reader
from derivant.notation.rewrite import at, replace
from derivant.proving.decide import check_consistent
from derivant.search.certificates.proposer import SEARCH
from derivant.typesetting.appearance import Appearance

MAX_LINES = 400
_DRAW = re.compile(rf"\s*({NAME})\s*(\[[^\]]*\])?\s*(?:~|=(?!=))")  # or a definition
_KEYWORD = re.compile(rf"\s*(prior|observe|let)\s+({NAME}(?:\s*,\s*{NAME})*)")
_PART = rf"{NAME}(?:\s*\[[^\]]*\])?"
_SHAPED = re.compile(rf"[^~=<>\[]*?((?:{_PART}\s*,\s*)*{_PART})\s*(?::|(?<=\])\s*(?:in|for)\b)")


@dataclass
class Specification:
    declared: Context = field(default_factory=Context)  # the declarations, and every variable's shape
    variables: dict[str, Variable] = field(default_factory=dict)  # each after those that it depends on
    priors: list[tuple[tuple[str, ...], Expr]] = field(default_factory=list)  # names, and a density up to a constant
    observed: list[str] = field(default_factory=list)
    abbreviated: frozenset[str] = frozenset()  # the names that other lines use, and that are not observed
    settings: tuple[str, ...] = ()  # the lines on how to print
    shown: list[Shown] = field(default_factory=list)
    restatements: Restatements = field(default_factory=Restatements)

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
    _refuse_lookalikes(lines)
    settings = _take_settings(lines)
    restatements = Restatements.taken_from(lines)
    model, order = Specification(abbreviated=_used_unobserved(lines.values()), settings=settings), _in_order(lines)
    for stage in (_read, _check):
        for number in order:
            try:
                stage(model, lines[number])
            except DerivantError as error:
                raise type(error)(f"line {number}: {error}") from None
            except Unproved as failure:
                raise DomainError(f"line {number}: {without_marks(str(failure))}") from None
        if stage is _read:
            _confine_priors(model)
            check_consistent(model.context)
    if not model.variables:
        raise NotationError("the model has no random variable: write one as in `y ~ Normal(m, var=v)`")
    model.observed += [
        name for name in dict.fromkeys(model.network.lengths(model.observed)) if name not in model.observed
    ]
    model.restatements = restatements
    for number, line in restatements.laws.items():
        declared = restatements.for_line(line, model.declared)
        with at_line(number):
            model.shown.append(read_shown(number, line, model.network, declared, model.observed))
    return model


def _refuse_lookalikes(lines: dict[int, str]) -> None:
    """A keyboard's micro sign looks just like the Greek letter, and would silently name another variable."""
    names = {name: number for number, line in lines.items() for name in re.findall(NAME, line)}
    for name, number in names.items():
        if (greek := name.replace("\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}")) != name and greek in names:
            raise NotationError(
                f"line {number}: {name} is typed with the micro sign, and {greek} in line {names[greek]} with the "
                "Greek letter: use one of them throughout, or write mu"
            )


def _take_settings(lines: dict[int, str]) -> tuple[str, ...]:
    """Remove the lines on how to print, which have no place in the order of the others."""
    settings = {number: lines.pop(number) for number, line in list(lines.items()) if SETTING.fullmatch(line)}
    appearance = Appearance()
    for number, line in settings.items():
        try:
            appearance = appearance.following([line])
        except NotationError as error:
            raise NotationError(f"line {number}: {error}") from None
    return tuple(settings.values())


def _introduced(line: str) -> list[str]:
    """The names that a line draws, defines or gives a shape to."""
    if found := _DRAW.match(line):
        return [found[1]]
    if found := _KEYWORD.match(line):
        return [] if found[1] == "observe" else re.findall(NAME, found[2])
    return re.findall(NAME, re.sub(r"\[.*?\]", "", found[1])) if (found := _SHAPED.match(line)) else []


def _used(line: str) -> set[str]:
    """The names in a line, but for those that it introduces, its functions and keywords, and its plates' indices."""
    names = re.findall(rf"(?:(?<![\w.])|(?<=\.\.))({NAME})\b(?!\s*(?:\(|=(?!=)))", line)
    return set(names) - {*_introduced(line), *re.findall(rf"(?:\bfor|,)\s+({NAME})\s+in\b", line)}


def _used_unobserved(lines: Collection[str]) -> frozenset[str]:
    observing = {line for line in lines if (found := _KEYWORD.match(line)) and found[1] == "observe"}
    used, observed = (set[str]().union(*map(_used, some)) for some in ({*lines} - observing, observing))
    return frozenset(used - observed)


def _in_order(lines: dict[int, str]) -> list[int]:
    """Line numbers, each after the lines that introduce the names in it, and otherwise as written."""
    introduced = {number: _introduced(line) for number, line in lines.items()}
    is_shape = {number: not (_DRAW.match(line) or _KEYWORD.match(line)) for number, line in lines.items()}
    needs: dict[int, list[int]] = {}
    for number, line in lines.items():
        used = _used(line)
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
    if "~" in line or (_DRAW.match(line) and not keyword):
        _draw(model, reader)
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
            if isinstance(model.declared.lookup(unknown[0]), ops.Let):
                raise NotationError(
                    f"{unknown[0]} is a function of other variables, and can be observed only if it is a whole number "
                    "such as an indicator: give it a law of its own, with that function in a parameter"
                )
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


def _draw(model: Specification, reader: Reader) -> None:
    """`y[i] ~ law for i in 1..n`, or `y[i] = formula for i in 1..n`."""
    name, indices = read_indexed_name(reader)
    if not (is_defined := reader.accept("=")):
        reader.expect("~")
    for index in indices:
        if index.name in {name, *model.declared.names}:
            raise NotationError(f"{index} has a meaning in this model already, so it cannot be an index")
    if any(
        token.text == name and reader.peek(k + 1).text == "["
        for k, token in enumerate(reader.tokens[reader.position :])
    ):
        raise NotationError(f"the model has a cycle: an entry of {name} may not depend on {name}")
    place, right = reader.peek(), _with_entries_opened(reader.expression() if is_defined else reader.law())
    plates = read_plates(reader)
    reader.finish()
    if isinstance(right, (ops.Law, ops.Condition)) if is_defined else not isinstance(right, ops.Law):
        wanted = "a formula (a draw is written with ~)" if is_defined else f"a distribution ({', '.join(FAMILIES)})"
        reader.fail(f"expected {wanted}", place)
    if name in right.free:
        raise NotationError(
            f"the model has a cycle: the {'formula' if is_defined else 'law'} of {name} mentions {name}"
        )
    if len(indices) == 1 >= len(plates) and [(*indices, ONE)] != [plate[:2] for plate in plates]:
        raise NotationError(f"repeated draws are written `{name}[i] ~ ... for i in 1..n`")
    plates = in_order(name, indices, plates)
    if isinstance(right, ops.Law):
        whole = _declare(model, name, right.family.shape(right.parameters), plates)
        own = tuple(plates) if whole.shape else ()
        law = right.family.law_of(Variable(whole, None, own).element, right.parameters)
        _add(model, Variable(whole, law, own))
    elif name not in model.abbreviated and _is_whole(right, plates, model.context):
        whole = _declare(model, name, (ONE, ONE), plates)
        _add(model, Variable(whole, None, tuple(plates) if whole.shape else (), definition=right))
    else:
        for plate in reversed(plates):
            right = ops.Vector(right, *plate)
        model.declared = define(model.declared, name, right)


def _is_whole(formula: Expr, plates: list[Plate], context: Context) -> bool:
    return formula.shape is None and follows(for_all(ops.IsInteger(formula), plates), context, SEARCH)


def _with_entries_opened(formula: Expr) -> Expr:
    """With the formula for m[i] in its place, where m is defined entry by entry."""
    opened = {}
    for part in walk(formula, enter=lambda part: not isinstance(part, ops.Let)):
        root, indices = whole_of(part)
        if indices and isinstance(root, ops.Let) and isinstance(value := root.definition, ops.Vector):
            while indices and isinstance(value, ops.Vector):
                value, indices = at(value, _with_entries_opened(indices[0])), indices[1:]
            opened[part] = ops.indexed(value, *indices)
    return replace(formula, opened)


def _declare(model: Specification, name: str, shape: tuple[Expr, Expr] | None, plates: list[Plate]) -> Expr:
    """The symbol that has a draw of this shape at each index. An earlier declaration may give the shape."""
    known = model.declared.names.get(name)
    if isinstance(known, ops.Let):
        raise NotationError(f"{name} already has a distribution or a definition")
    if shape is None and known is not None and len(known.axes) > len(plates):
        each = Variable(known, None, tuple(plates)).element
        shape = each.rows, each.cols
    if shape is None:
        indices = f"[{ops.listed(index for index, _, _ in plates)}]" * bool(plates)
        example = f"vector {name}{indices} : {'d' if plates else 'n'}{write_plates(plates, str)}"
        raise ShapeError(f"nothing fixes the length of {name}: declare it, as in `{example}`")
    for _, _, last in plates:
        if not isinstance(last, (ops.Symbol, ops.Number, ops.Add)):
            raise ShapeError(f"the number of draws must be a name or a whole number, not {last}")
    whole = array(name, *shape, plates)
    if known is not None and known is not whole:
        raise ShapeError(f"{describe(known)} cannot have a law that makes it {describe(whole)}")
    if whole.shape and known is None:
        model.declared = model.declared.naming(whole)
    return whole


def _confine_priors(model: Specification) -> None:
    """A variable under a `prior` lies where its declarations say. One with a law may not be confined further."""
    declared = model.declared
    for fact in declared.facts:
        names = [name for name in model.variables if name in fact.free]
        if names and (variable := model.variables[names[-1]]).is_under_prior:
            model.variables[variable.name] = Variable(variable.symbol, None, (), (*variable.support, fact))
    kept = tuple(fact for fact in declared.facts if fact.free.isdisjoint(model.variables))
    model.declared = Context(declared.named, kept)
    for fact in declared.facts:
        if fact not in model.context.facts and not follows(fact, model.context, SEARCH):
            raise DomainError(
                f"`{fact}` would cut the support of a law short, so use a truncated law such as TruncatedNormal"
            )


def _check(model: Specification, line: str) -> None:
    if (found := _KEYWORD.match(line)) and found[1] == "prior":
        check_prior(next(kernel for names, kernel in model.priors if names[0] == _introduced(line)[0]), model.context)
    elif (found := _DRAW.match(line)) and found[1] in model.variables:
        check_line(model.variables[found[1]], model.declared, model.variables.values())
