"""`show m[k] = formula`: an update in the author's own form, which is proved equal to the one that was derived.

The box states the author's form. A run keeps the derived one, which is defined even where a count is 0.
`show E[...] = formula` adds an expectation under the factors.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace as changed

from derivant.algorithms.derive.appendix import Appendix
from derivant.algorithms.scheme import Block, Update
from derivant.derivation.authors import at_line
from derivant.distributions.families import FAMILIES
from derivant.errors import NotationError, NotDerivedError, RefutedError, ShapeError
from derivant.kernel.probability.logarithms import near
from derivant.notation import Expr, abbreviations, build, ops
from derivant.notation.context import Context
from derivant.notation.draws import Draw
from derivant.notation.plates import read_indexed_name, read_plates
from derivant.notation.reader import Reader
from derivant.notation.rewrite import at, replace, substitute
from derivant.proving.decide import decide
from derivant.tactics.moves import Prose, prose

_EXPECTATION = re.compile(r"\s*show\s+E\s*\[")


def restated(appendix: Appendix, blocks: Sequence[Block], factors: Sequence[Draw]) -> list[Block]:
    """The blocks as they are to be boxed."""
    page, shown = appendix.page, dict[Update, Update]()
    updates = [update for block in blocks for update in block.updates]
    names = appendix.context(factors)
    for name in (*(update.target for update in updates), *abbreviations(*(update.value for update in updates))):
        names = names if name.name in names.names or not name.args else names.naming(name)
    plain = {u.target.name: u for u in updates if not u.is_log_weight and not isinstance(u.value, ops.Law)}
    if page.restatements.updates:
        page.section("The updates in another form")
    for number, line in page.restatements.updates.items():
        names = page.restatements.for_line(line, names)
        with at_line(number):
            if _EXPECTATION.match(line) and "E" not in plain:
                _expectation(appendix, line, names, factors)
                continue
            update, value = _read(line, names, plain)
            own = next(block.updates for block in blocks if update in block.updates)
            _prove(appendix, update, value, [u for u in own[: own.index(update)] if u.target.name in plain], factors)
        shown[update] = changed(update, value=value)
    named = abbreviations(*(update.value for update in updates))
    boxed = {update: shown.get(update) or _in_names(update, named) for update in updates}
    return [changed(block, updates=tuple(boxed[update] for update in block.updates)) for block in blocks]


def _in_names(update: Update, named: Sequence[ops.Let]) -> Update:
    """With N[k] for its sum, if another line has that name already."""
    arrays = [(name, name.definition) for name in named if isinstance(name.definition, ops.Vector)]
    sums = {
        at(array, k): ops.indexed(name, k)
        for name, array in arrays
        for k, _, last in update.plates
        if last is array.upper
    }
    return changed(
        update, value=replace(update.value, {old: new for old, new in sums.items() if isinstance(old, ops.Sum)})
    )


def _read(line: str, names: Context, updates: dict[str, Update]) -> tuple[Update, Expr]:
    reader = Reader(line, names, FAMILIES)
    reader.expect("show")
    name, indices = read_indexed_name(reader)
    if name not in updates:
        raise NotationError(f"this algorithm has no update of {name} to show, but of {', '.join(updates)}")
    reader.expect("=")
    value, update = reader.expression(), updates[name]
    reader.finish()
    if len(indices) != len(update.plates) or value.shape != update.value.shape:
        raise ShapeError(f"the update is {_part(update)} = {update.value}, so its other form must have that shape")
    return update, substitute(value, {own.name: plate[0] for own, plate in zip(indices, update.plates, strict=True)})


def _expectation(appendix: Appendix, line: str, names: Context, factors: Sequence[Draw]) -> None:
    if not factors:
        raise NotationError("a sampler has no factors to take an expectation under")
    reader = Reader(line, names, FAMILIES)
    reader.expect("show")
    left = reader.expression()
    reader.expect("=")
    claim, given = ops.Equal(left, reader.expression()), read_plates(reader)
    reader.finish()
    known = (plate for variable in appendix.joint.variables.values() for plate in variable.plates)
    plates = list({plate[0]: plate for plate in (*known, *given) if plate[0].name in claim.free}.values())
    _add(appendix, claim, appendix.context(factors, plates), f"that {left}", prose("under the factors,"))


def _part(update: Update) -> Expr:
    return ops.indexed(update.target, *(index for index, _, _ in update.plates))


def _prove(appendix: Appendix, update: Update, value: Expr, earlier: list[Update], factors: Sequence[Draw]) -> None:
    """The block's earlier lines stand for their values."""
    known: dict[Expr, Expr] = {}
    for line in earlier:
        known[_part(line)] = build.let(str(_part(line)).replace(" ", "").replace("][", ","), replace(line.value, known))
    old, new, subject = replace(update.value, known), replace(value, known), _part(update)
    if isinstance(old, ops.Inverse) and isinstance(new, ops.Inverse):
        old, new, subject = old.matrix, new.matrix, ops.Inverse(subject)
    context = appendix.context(factors, update.plates)
    _add(
        appendix,
        ops.Equal(old, new),
        context,
        f"the update of {subject} is {old}, and that it",
        prose("for {},", subject),
    )


def _add(appendix: Appendix, claim: ops.Equal, context: Context, subject: str, reason: Prose) -> None:
    verdict = decide(claim, context := near(claim, context))
    if verdict.status == "refuted":
        raise RefutedError(f"{subject} equals {claim.right} is {verdict}", verdict)
    if verdict.theorem is None:
        raise NotDerivedError(f"{subject} equals {claim.right} is {verdict}", appendix.page)
    appendix.chain(context, (verdict.theorem, reason))
