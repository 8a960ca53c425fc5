"""A formula compiled for floats: the source that a user can read, and the function that it defines."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from derivant.notation import Expr, abbreviations
from derivant.notation.context import Context
from derivant.notation.declarations import write_declarations
from derivant.numeric.scalars.formula import Formula
from derivant.numeric.shaped import linalg, ranges
from derivant.numeric.shaped.lowering import Lowering
from derivant.numeric.shaped.prepare import prepare

_IMPORTS = ["import derivant as dv", "from derivant.numeric.shaped import linalg as la, ranges", ""]


class Program:
    """Unguarded: `Quantity` decides whether its answer can be trusted."""

    def __init__(self, expr: Expr, arrays: Collection[str] = (), sign_only: bool = False) -> None:
        self._lowering = Lowering(prepare(expr, sign_only), arrays)
        self._code = compile("\n".join(self._lowering.lines), "<derivant>", "exec")
        self._formulas = {
            name: Formula(formula, is_term=name in self._lowering.terms)
            for name, formula in self._lowering.formulas.items()
        }
        self._functions = {name: _function(formula) for name, formula in self._formulas.items()}

    def fine_formulas(self) -> dict[str, Any]:
        """As `modules`, these round each scalar formula once. Otherwise each is only within its own tolerance."""
        return {name: _function(formula.finely) for name, formula in self._formulas.items()}

    def __call__(self, values: Mapping[str, Any], modules: Mapping[str, Any] | None = None) -> Any:
        namespace = {"la": linalg, "ranges": ranges, **self._functions, **(modules or {})}
        exec(self._code, namespace)
        with np.errstate(all="ignore"):
            return namespace["evaluate"](*(values[parameter.name] for parameter in self._lowering.parameters))

    @property
    def source(self) -> str:
        formulas = [_definition(name, formula) for name, formula in self._lowering.formulas.items()]
        return "\n".join([*_IMPORTS, *formulas, *[""] * (1 + bool(formulas)), *self._lowering.lines, ""])


def _function(formula: Callable[[dict[str, Any]], Any]) -> Callable[..., Any]:
    return lambda **values: formula({name: value if np.ndim(value) else float(value) for name, value in values.items()})


def _definition(name: str, formula: Expr) -> str:
    declarations = write_declarations(Context(tuple(abbreviations(formula))))
    return f"{name} = dv.evaluator({str(formula)!r}{f', assume={declarations!r}' * bool(declarations)})"
