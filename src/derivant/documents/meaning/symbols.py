"""The one table of a document's symbols."""

from __future__ import annotations

from dataclasses import dataclass, field

from derivant.notation import Expr
from derivant.notation.build import symbol
from derivant.notation.context import Context


@dataclass
class Lexicon:
    """The names that a document has introduced so far."""

    context: Context = field(default_factory=Context)
    declared: set[str] = field(default_factory=set)
    defined: dict[str, Expr] = field(default_factory=dict)  # by a display or in prose: the symbol, with its shape
    functions: set[str] = field(default_factory=set)
    stacks: set[str] = field(default_factory=set)  # declared member by member, as in `vector x_i : p for i in 1..n`
    words: set[str] = field(default_factory=set)  # names typed as several plain letters, such as SSE

    def knows(self, name: str) -> bool:
        return name in self.declared or name in self.defined

    def lookup(self, name: str) -> Expr:
        return self.context.names.get(name) or self.defined.get(name) or symbol(name)
