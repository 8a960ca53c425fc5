"""The `derivant:` comments through which a generated page can be checked again from its text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from derivant.notation.context import Context
from derivant.notation.declarations import write_declarations
from derivant.notation.tree import Expr, walk
from derivant.render.printer import Printer, Style

# Scalars that a reader could take for a constant, a function, an entry or a transpose.
_MISREAD = re.compile(r"[deBEIT]|\\(Gamma|psi|delta)|\\mathit.*|.*[_'].*")


class Declarer:
    """Follows a page from block to block, and gives only the comments that change what is declared."""

    def __init__(self, printer: Printer) -> None:
        self._printer = printer
        self._lines: set[str] | None = None
        self._scalars: set[str] = set()
        self._varying: tuple[Expr, ...] = ()

    def block(self, context: Context, formulas: Sequence[Expr]) -> list[str]:
        nodes = [node for node in walk(*context.named, *context.facts, *formulas) if node.op in ("symbol", "let")]
        named = {node.name: node for node in nodes if node.args}  # a formula's own node wins over the context's
        ordered = (node for node in walk(*named.values()) if node.op in ("symbol", "let"))
        whole = Context(tuple(node for node in ordered if named.get(node.name) is node), context.facts)
        lines, comments = write_declarations(whole, self._write), []
        if self._lines is None or not self._lines.issubset(lines) or not self._scalars.isdisjoint(named):
            self._lines, self._scalars, self._varying, comments = set(), set(), (), ["reset"]
        scalars = [node for node in nodes if node.name not in named and node.name not in self._scalars]
        if doubtful := [tex for tex in map(self._write, scalars) if _MISREAD.fullmatch(tex)]:
            comments.append(f"real {', '.join(doubtful)}")
        comments += [line for line in lines if line not in self._lines]
        self._lines.update(lines)
        self._scalars.update(node.name for node in scalars)
        return comments

    def varying(self, variables: tuple[Expr, ...]) -> list[str]:
        if not variables or variables == self._varying:
            return []
        self._varying = variables
        return [f"varying {', '.join(map(self._write, variables))}"]

    def finish(self) -> list[str]:
        """So that nothing leaks into a document that includes the page."""
        return [] if self._lines is None else ["reset"]

    def _write(self, expr: Expr) -> str:
        return self._printer.box(expr, Style.INLINE).tex
