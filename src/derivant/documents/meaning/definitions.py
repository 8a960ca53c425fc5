"""The document's own definitions: what counts as one, and how a claim is rewritten with them."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterator
from string import ascii_lowercase
from typing import NamedTuple, TypeGuard

from derivant.documents.meaning.claims import Claim
from derivant.documents.meaning.grammar.derivatives import DERIVATIVE, untaken
from derivant.documents.meaning.reading import PLACE
from derivant.documents.meaning.symbols import Lexicon
from derivant.documents.syntax.vocabulary import GREEK, bare, letter_of
from derivant.errors import DerivantError
from derivant.notation import ONE, Expr, ops, walk
from derivant.notation.context import Context
from derivant.notation.rewrite import replace, substitute

DENSITIES = ("p", "q", "P", "Pr", "pi")  # told apart by their arguments: p(x) is not p(y) at another point
_VARIABLES = (*ascii_lowercase, *(letter[1:] for letter in GREEK if letter[1].islower()))
_ROUNDS = 7
_MAX_NODES = 1500


class Definition(NamedTuple):
    label: Expr
    value: Expr
    line: int
    facts: tuple[Expr, ...] = ()
    doubts: tuple[str, ...] = ()
    ahead: bool = False  # it stands in a "where" clause that has not been reached


def _key(label: Expr) -> Hashable:
    """A function is found by its name, and anything else as it stands."""
    if not isinstance(label, ops.Apply):
        return label
    name, before = label.function, len(label.subjects)
    is_functional = name.startswith("\\math") and any(bare(str(arg))[:1].isupper() for arg in label.args)
    if before < len(label.args) or not label.args or bare(name) in DENSITIES or name == DERIVATIVE or is_functional:
        return label
    return name, before


def _parameters(label: Expr) -> list[str] | None:
    names = [arg.name for arg in label.args if isinstance(arg, ops.Symbol)]
    return names if _key(label) is not label and len(set(names)) == len(label.args) else None


class Definitions:
    def __init__(self) -> None:
        self._known: dict[Hashable, Definition] = {}
        self._present: set[Expr] = set()  # the names defined in this section
        self._past: dict[str, set[Expr]] = {}  # and those of earlier sections, by their letters

    def end_section(self) -> None:
        for label in self._present:
            self._past.setdefault(letter_of(label.name), set()).add(label)
        self._present = set()

    def mention(self, letter: str) -> None:
        """A later section that speaks of a name in words may be giving it a new meaning."""
        for label in self._past.pop(letter, set()) - self._present:
            if found := self._known.get(label):
                doubt = f"{label} may no longer mean what line {found.line} says, in an earlier section"
                self._known[label] = found._replace(doubts=(*found.doubts, doubt))

    def add(self, definition: Definition) -> None:
        label, value = definition.label, definition.value
        self._present.update([label] * (isinstance(label, ops.Symbol)))
        if isinstance(label, ops.Entry) and label.whole.is_vector and isinstance(label.indices[0], ops.Symbol):
            whole, index = label.whole, label.indices[0]
            if index.name in value.free and index is not whole.rows:  # z_i = ... defines all of z
                definition = definition._replace(label=whole, value=ops.Vector(value, index, ONE, whole.rows))
        self._known[_key(definition.label) if _parameters(label) else definition.label] = definition

    def forget(self, label: Expr) -> None:
        self._known.pop(label, None)

    def of(self, label: Expr) -> Definition | None:
        """The definition that gives this very quantity, with its arguments filled in."""
        if found := self._known.get(label):
            return found
        if not isinstance(label, ops.Apply):
            return None
        name, before = label.function, len(label.subjects)
        primes = len(name) - len(name.rstrip("'"))
        found = self._known.get(_key(label))
        if found is None and primes and before == len(label.args) == 1:
            found = self._known.get((name[:-primes], 1))
        else:
            primes = 0
        if found is None or any(new.shape != old.shape for new, old in zip(label.args, found.label.args, strict=True)):
            return None
        try:
            value = found.value
            for _ in range(primes):
                value = ops.Derivative(value, *found.label.args)
            values = dict(zip(_parameters(found.label) or (), label.args, strict=True))
            return found._replace(value=substitute(value, values))
        except DerivantError:
            return None

    def rewritings(self, claim: Claim, lexicon: Lexicon) -> Iterator[Claim]:
        """The claim as written, then with more and more definitions written out: first those on one side only."""
        done: dict[Expr, set[Expr]] = {}  # each label written out, with the parts of its value
        for _ in range(_ROUNDS):
            usable = {label: found for label, found in self._within(claim).items() if not _recurs(label, done)}
            chosen = {label: found for label, found in usable.items() if _varies(label, found, claim, lexicon)}
            for label in [label for label, found in chosen.items() if _is_data(label, found)]:
                del chosen[label], usable[label]
            if not chosen:
                yield claim
                chosen = _next_to_write_out(claim, usable)
                claim = dataclasses.replace(claim, presumed=(*claim.presumed, *_presumed(claim, chosen)))
            if not chosen:
                return
            done |= {label: set(walk(found.value)) for label, found in chosen.items()}
            try:
                claim = _rewritten(claim, chosen, lexicon.context)
            except DerivantError:
                return
            if sum(1 for _ in walk(*claim.sides)) > _MAX_NODES:
                return
        yield claim

    def ties(self, claim: Claim) -> Definition | None:
        """A definition that still bears on the claim, because it could not be written out."""
        for part in walk(*claim.sides):
            labels = [part]
            if isinstance(part, ops.Symbol) and part.rows is part.cols:
                labels += [ops.Inverse(part)] if part.shape else [ops.Log(part), ops.Pow(part, -1)]
                labels.append(ops.Pow(part, 2))
            for label in labels:
                if found := self.of(label):
                    return found
        return None

    def _within(self, claim: Claim) -> dict[Expr, Definition]:
        fixed = _bound_names(claim) | {
            name for part in walk(*claim.sides) for size in part.shape or () for name in size.free
        }
        if claim.relation == "propto":
            fixed |= frozenset[str]().union(*(part.free for part in claim.varying or [claim.label or ONE]))
        parts = walk(*claim.sides, enter=lambda part: not isinstance(part, ops.Let))
        found = {part: self.of(part) for part in parts if not (isinstance(part, ops.Symbol) and part.name in fixed)}
        return {part: given for part, given in found.items() if given and given.value.shape == part.shape}


def _varies(label: Expr, found: Definition, claim: Claim, lexicon: Lexicon) -> bool:
    """Whether a name changes with the variable of a derivative, integral or sum, and so cannot stand as a constant.

    Under an integral a declared symbol is a constant, whatever was once put in its place.
    """
    is_declared = isinstance(label, ops.Symbol) and label.name in lexicon.declared
    varying = _bound_names(claim, () if is_declared else ops.Binder)
    return not varying.isdisjoint(found.value.free - label.free)


def _is_data(label: Expr, found: Definition) -> bool:
    """Observations are held fixed as β varies, although the model says y = Xβ + ε."""
    return is_sequence(label) or (isinstance(label, ops.Symbol) and any("epsilon" in name for name in found.value.free))


def _next_to_write_out(claim: Claim, usable: dict[Expr, Definition]) -> dict[Expr, Definition]:
    """Functions on one side, which hide other names; then names on one side; then the rest."""
    left, right = (set(walk(side)) for side in claim.sides)
    lone = {label: found for label, found in usable.items() if (label in left) != (label in right)}
    # In b = a + 1, writing out a as well would keep the sides a step apart for ever.
    beneath = {
        part
        for label, found in lone.items()
        for part in walk(found.value)
        if part in left | right and (part in left) != (label in left)
    }
    lone = {label: found for label, found in lone.items() if label not in beneath} or lone
    functions: dict[Expr, Definition] = {
        label: found for label, found in lone.items() if isinstance(label, ops.Apply) and not is_sequence(label)
    }
    # A number given to a name is often an example, and would make a false identity true.
    return functions or lone or {label: found for label, found in usable.items() if found.value.free}


def _presumed(claim: Claim, chosen: dict[Expr, Definition]) -> list[Expr]:
    """After x = μ, which may be a root rather than a definition, an identity in x and μ must not pass unremarked."""
    shared = claim.left.free & claim.right.free
    letters = (label for label in chosen if isinstance(label, ops.Symbol) and bare(label.name) in _VARIABLES)
    doubtful = (label for label in letters if {label.name, *chosen[label].value.free} <= shared)
    return [ops.Equal(label, chosen[label].value) for label in doubtful if not chosen[label].ahead]


def _recurs(label: Expr, done: dict[Expr, set[Expr]]) -> bool:
    """Whether writing a label out has led back to it, as with y = g(x) and x = h(y)."""
    reached = set(done.get(label, ()))
    for _ in done:
        reached = reached.union(*(parts for other, parts in done.items() if other in reached))
    return label in reached


def _bound_names(claim: Claim, binders: type[Expr] | tuple[()] = ops.Binder) -> frozenset[str]:
    parts = list(walk(*claim.sides))
    variables = [
        part.variable
        for part in parts
        if isinstance(part, (ops.Binder, ops.Derivative)) and isinstance(part, (binders, ops.Derivative))
    ]
    variables += [pair[1] for part in parts if (pair := untaken(part))]
    return frozenset(variable.name for variable in variables if isinstance(variable, ops.Symbol))


def _rewritten(claim: Claim, chosen: dict[Expr, Definition], context: Context) -> Claim:
    values = {label: found.value for label, found in chosen.items()}

    def rewrite(side: Expr) -> Expr:
        side = replace(side, values)
        taken: dict[Expr, Expr] = {
            part: ops.Derivative(*pair)
            for part in walk(side)
            if (pair := untaken(part)) and isinstance(pair[1], ops.Symbol) and pair[1].name in pair[0].free
        }
        return replace(side, taken)

    return dataclasses.replace(
        claim,
        left=rewrite(claim.left),
        right=rewrite(claim.right),
        facts=(
            *(replace(fact, values) if isinstance(fact, ops.Relation) else fact for fact in claim.facts),
            *(fact for found in chosen.values() for fact in found.facts),
            *(
                new
                for fact in context.facts
                if isinstance(fact, ops.Relation) and (new := replace(fact, values)) is not fact
            ),
        ),
        doubts=(*claim.doubts, *(doubt for found in chosen.values() for doubt in found.doubts)),
        used=(*claim.used, *(f"{shown(found.label)} from line {found.line}" for found in chosen.values())),
    )


def is_sequence(part: Expr) -> TypeGuard[ops.Apply]:
    """An unknown function of nothing but its indices, such as x_i."""
    return bool(isinstance(part, ops.Apply) and part.function.count(PLACE) == len(part.args) > 0)


def shown(expr: Expr) -> str:
    """For a message, with the indices of a sequence back in their places."""
    if is_sequence(expr):
        pieces = expr.function.split(PLACE)
        indices = [str(arg).replace(" ", "") for arg in expr.args]
        return "".join(piece + index for piece, index in zip(pieces, [*indices, ""], strict=True))
    return str(expr)
