"""Parts of a formula held whole under passing names, so that normal forms do not multiply them out."""

from __future__ import annotations

from collections.abc import Callable

from derivant.notation.build import let
from derivant.notation.rewrite import replace, transform
from derivant.notation.tree import Expr, abbreviations, walk


def is_statistic(part: Expr) -> bool:
    """Whether this is a scalar made of vectors or matrices, such as a sum of data or a quadratic form."""
    if part.shape or part.op in ("let", "entry", "density"):
        return False
    over_data = part.op in ("Sum", "Product") and "entry" in part.ops
    return over_data or any(arg.shape or arg.op == "norm" for arg in part.args if part.op != "Integral")


class Held:
    """`expr` is the formula with its statistics named, and `folded` all its names that are free of the variables."""

    def __init__(self, formula: Expr, *variables: Expr, chosen: Callable[[Expr], bool] = is_statistic) -> None:
        def is_held(part: Expr) -> bool:
            return chosen(part) and part.op != "diff" and not any(x.name in part.free for x in variables)

        def is_open(part: Expr) -> bool:
            return not (part.op in ("let", "Sum", "Product") or is_held(part))

        parts = [part for part in walk(formula, enter=is_open) if is_held(part)]
        self._names = {part: let(f"held {k}", part) for k, part in enumerate(parts)}
        self.expr = replace(formula, self._names)
        fixed = (name for name in abbreviations(self.expr) if not any(x.name in name.free for x in variables))
        self.folded = frozenset(name for name in fixed if "block" not in name.ops)

    def released(self, expr: Expr) -> Expr:
        names = set(self._names.values())
        return transform(expr, lambda part: part.args[0] if part in names else part) if names else expr
