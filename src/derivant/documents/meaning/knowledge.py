"""All that a document has said so far, in comments, displays and prose."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from derivant.documents.meaning.definitions import Definitions
from derivant.documents.meaning.hearsay import Hearsay
from derivant.documents.meaning.symbols import Lexicon
from derivant.documents.syntax.tokens import Token
from derivant.notation import Expr

_REMEMBERED = 20  # constraints for each name, which keeps the time linear in the document's length


@dataclass
class Knowledge:
    complete: bool = False  # the file has a declaration, so its declarations are all that may be assumed
    lexicon: Lexicon = field(default_factory=Lexicon)
    definitions: Definitions = field(default_factory=Definitions)
    varying: list[tuple[Token, tuple[Expr, ...]]] = field(default_factory=list)  # each comment, and what it names
    # Signs of what the author has not declared:
    hearsay: Hearsay = field(default_factory=Hearsay)
    shaped: set[str] = field(default_factory=set)  # names that were transposed, or the like
    random: set[str] = field(default_factory=set)  # names that stood before \sim
    covariances: set[str] = field(default_factory=set)
    stated: dict[str, tuple[Expr, ...]] = field(default_factory=dict)  # what a law asks of this parameter
    _constraints: dict[str, deque[tuple[frozenset[str], int]]] = field(
        default_factory=lambda: defaultdict(lambda: deque(maxlen=_REMEMBERED))
    )

    def varying_at(self, mark: Token) -> tuple[Expr, ...]:
        """The variables of a proportion. The comments of a whole display are read first, so some may lie below it."""
        above = (
            named
            for comment, named in reversed(self.varying)
            if comment.source is not mark.source or comment.line < mark.line
        )
        return next(above, ())

    def constrain(self, names: frozenset[str], line: int) -> None:
        """An equation that is no identity ties these names together."""
        if names:
            self._constraints[min(names)].append((names, line))

    def constraint_on(self, names: Iterable[str]) -> int | None:
        """The line of an equation that ties some of these names together."""
        present = frozenset(names)
        ties = (tie for name in sorted(present) for tie in self._constraints.get(name, ()))
        return next((line for tied, line in ties if tied <= present), None)
