"""A graph of NumPy calls as lines of Python: a variable for what is used twice, and invariants before the loop."""

from __future__ import annotations

import ast
import builtins
import inspect
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import count

from derivant.algorithms.code import routines
from derivant.algorithms.code.arrays import Node
from derivant.distributions import draws
from derivant.notation.ops import fresh_name

_LONGEST_INLINE = 70
_IMPORTS = {"np": "import numpy as np"} | {name: f"from scipy import {name}" for name in ("sparse", "special", "stats")}


@cache
def _routines() -> dict[str, ast.FunctionDef]:
    """Without their annotations."""
    found = {}
    for module in (routines, draws):
        for function in ast.parse(inspect.getsource(module)).body:
            if isinstance(function, ast.FunctionDef):
                function.returns = None
                for argument in function.args.args:
                    argument.annotation = None
                found[function.name] = function
    return found


def module(summary: str, function: str) -> str:
    """The function, after the imports and the routines that it needs."""
    needed: dict[str, None] = {}
    waiting: list[ast.AST] = [ast.parse(function)]
    while waiting:
        for node in ast.walk(waiting.pop()):
            if isinstance(node, ast.Name) and node.id not in needed:
                needed[node.id] = None
                waiting += [_routines()[node.id]] if node.id in _routines() else []
    imports = "\n".join(line for name, line in _IMPORTS.items() if name in needed)
    called = [ast.unparse(routine) for name, routine in _routines().items() if name in needed]
    return "\n\n\n".join([f'"""{summary}"""\n\n{imports}', function, *called]) + "\n"


class Names:
    """Python's names for the page's. Only letters, digits and underscores of a user's text reach the code."""

    def __init__(self) -> None:
        self._taken = {*keyword.kwlist, *vars(builtins), *_routines(), *_IMPORTS, "rng", "rows", "sweeps"}
        self._of: dict[str, str] = {}

    def __getitem__(self, name: str) -> str:
        if name not in self._of:
            self._of[name] = self.fresh(name)
        return self._of[name]

    def fresh(self, wanted: str) -> str:
        plain = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", wanted))
        plain = plain if plain.isidentifier() else "value"
        self._taken.add(name := fresh_name(plain, self._taken, f"{plain}_"))
        return name


class Listing:
    """Lines are added to `lines`, and to `hoisted` if they are the same in every sweep."""

    def __init__(self, names: Names, roots: Iterable[Node]) -> None:
        self.hoisted: list[str] = []
        self.lines: list[str] = []
        self._names, self._held, self._uses = names, dict[Node, str](), Counter[Node]()
        self._numbers = count(1)
        for root in roots:
            self._count(root)

    def _count(self, node: Node) -> None:
        self._uses[node] += 1
        if node.is_view or self._uses[node] == 1:
            for operand in node.operands:
                self._count(operand)

    def assign(self, name: str, node: Node, remark: str = "") -> None:
        code = self._held.get(node) or (self._written(node) if node.varies else self.expression(node))
        self.lines.append(f"{name} = {tidy(code)}{remark and '  # '}{remark}")
        if node.varies and self._uses[node] > 1:
            self._held.setdefault(node, name)

    def expression(self, node: Node, is_hoisted: bool = False) -> str:
        """`is_hoisted` says that whatever uses it stands before the loop too."""
        if node not in self._held:
            code = self._written(node)
            is_shared = self._uses[node] > 1 and node.is_array
            is_invariant = node.is_array and not (node.varies or is_hoisted)
            if node.is_view or not (node.name or is_shared or is_invariant or len(tidy(code)) > _LONGEST_INLINE):
                return code
            self._held[node] = self._names.fresh(node.name) if node.name else self._temporary()
            (self.lines if node.varies else self.hoisted).append(f"{self._held[node]} = {tidy(code)}")
        return self._held[node]

    def _temporary(self) -> str:
        return self._names.fresh(f"t{next(self._numbers)}")

    def _written(self, node: Node) -> str:
        if node.rows and not node.is_wide and any(operand.base.is_wide for operand in node.operands):
            return self._by_blocks(node, node.rows)
        return _filled(node, [self.expression(operand, not node.varies) for operand in node.operands])

    def _by_blocks(self, node: Node, rows: Node) -> str:
        body: list[str] = []
        local: dict[Node, str] = {}

        def within(part: Node) -> str:
            if part.rearranges:
                return _filled(part, [within(operand) for operand in part.operands])
            if not part.is_wide:
                return f"({self.expression(part)})[..., rows]" if part.has_rows else self.expression(part)
            if part not in local:
                code = _filled(part, [within(operand) for operand in part.operands])
                local[part] = self._temporary()
                body.append(f"    {local[part]} = {tidy(code)}")
            return local[part]

        for part in _narrow_operands(node):  # each is computed once, not once a block
            self._uses[part] += 1
        result = tidy(_filled(node, [within(operand) for operand in node.operands]))
        width = " * ".join(f"({self.expression(size)})" for size in max(local, key=lambda wide: len(wide.width)).width)
        name = self._names.fresh("part")
        (self.lines if node.varies else self.hoisted).extend([f"def {name}(rows):", *body, f"    return {result}"])
        return f"{'joined' if node.has_rows else 'totalled'}({name}, {self.expression(rows)}, {width})"


def _narrow_operands(node: Node) -> list[Node]:
    return [
        found
        for part in node.operands
        for found in (_narrow_operands(part) if part.is_wide or part.rearranges else [part])
    ]


def _filled(node: Node, operands: list[str]) -> str:
    return node.template.format(*(f"({operand})" for operand in operands))


def tidy(code: str) -> str:
    """Without needless brackets."""
    return ast.unparse(ast.parse(code, mode="eval"))
